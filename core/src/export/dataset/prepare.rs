//! Resolves a dataset's flows, to learn their columns and what they read. No row is computed.

use lakeloom_sql::diagnostic::Result;

use crate::bind::{self, Binder, Purpose, View};
use crate::export::Translator;
use crate::pipeline::graph::{self, Checkpoint, Dataset, Prepared, PreparedFlow};
use crate::storage::table::{ColumnMeta, Metadata};

impl Translator<'_> {
    /// Resolves a dataset with rows, as an update would.
    pub(super) async fn prepare_table(
        &mut self,
        dataset: &Dataset,
        is_reset: bool,
    ) -> Result<Prepared> {
        let request = self.request;
        let mut checkpoint = if is_reset {
            Checkpoint::default()
        } else {
            graph::checkpoint_of(request, dataset).await?
        };
        if checkpoint.metadata.is_some() {
            let stored = dataset.stored_as(&request.settings.name);
            if request.lakehouse.entry(&stored)?.spark.is_none() {
                let name = &dataset.name.table;
                let difference =
                    format!("on Spark, `{name}` starts over with what its sources hold then");
                self.note(&dataset.place, difference);
            }
        }
        // A flow that has run once is still part of the project.
        for flow in dataset.flows.iter().filter(|flow| flow.once) {
            checkpoint.progress.flows.remove(&flow.name);
        }
        let names = &self.graph.planned;
        graph::prepare(request, names, dataset, &checkpoint, Purpose::Planning).await
    }

    /// Resolves a view as though it were a table with one flow.
    pub(super) async fn prepare_view(&self, dataset: &Dataset, view: &View) -> Result<Prepared> {
        let names = &self.graph.planned;
        let mut binder = Binder::new(self.request, names, Purpose::Planning).inside(&view.name);
        binder.offsets = self.graph.offsets.clone();
        let rows = binder.query(view).await?;
        let given = ColumnMeta::all_of(&rows);
        let rows = bind::renamed(rows, &view.spec, binder.dialect)?;
        let metadata = Metadata::new(ColumnMeta::all_of(&rows));
        let flow = PreparedFlow {
            flow: dataset.flows[0].clone(),
            given,
            unchecked: rows.clone(),
            rows,
            events: None,
            replacement: None,
            reads: binder.reads,
            effects: binder.effects,
            engine: binder.engine,
            dialect: binder.dialect,
        };
        Ok(Prepared {
            metadata,
            flows: vec![flow],
        })
    }
}
