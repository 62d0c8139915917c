//! Turns one dataset into Spark's statements.
//!
//! `prepare` resolves its flows, and `refusals` looks for what Spark cannot do. `flow` writes each
//! flow's query, with the columns from `conform`, and `define` wraps the queries in statements.

mod conform;
mod define;
mod flow;
mod prepare;
mod refusals;

use datafusion::arrow::datatypes::DataType;
use lakeloom_sql::diagnostic::Result;
use lakeloom_sql::name::TableName;
use lakeloom_sql::relation::Delivery;
use lakeloom_sql::resolve::Operator;
use lakeloom_sql::syntax::ast::{Cdc, ObjectKind};

use super::inputs::QueryContext;
use super::tables::schema_name;
use super::{Translated, Translator, cdc};
use crate::pipeline::graph::{self, Dataset, Prepared, PreparedFlow};
use crate::storage::table::ColumnMeta;

/// A dataset while its flows are translated.
struct Draft<'a> {
    dataset: &'a Dataset,
    /// Its name in Lakeloom's catalog.
    stored: TableName,
    context: QueryContext,
    /// Whether its flows are streams on Spark.
    is_stream: bool,
    /// The columns that its flows give: its own, or the payload of its events.
    columns: Vec<ColumnMeta>,
    /// The type of its events' sequence, if it is a CDC target.
    sequence: Option<DataType>,
    /// The flows that write its rows, or its events.
    row_flows: Vec<SparkFlow>,
    /// The flows that write its table of checks.
    check_flows: Vec<SparkFlow>,
    translated: Translated,
}

/// A query that writes one of the dataset's tables.
struct SparkFlow {
    /// Its name, unless it is named after its table.
    name: Option<String>,
    /// The user's comments, to go above its statement.
    comments: String,
    query: String,
}

impl Translator<'_> {
    pub(super) async fn translate_dataset(
        &mut self,
        dataset: &Dataset,
        is_reset: bool,
    ) -> Result<Translated> {
        let prepared = match dataset.as_view() {
            Some(view) => self.prepare_view(dataset, &view).await?,
            None => self.prepare_table(dataset, is_reset).await?,
        };
        let mut draft = self.start_draft(dataset, &prepared);
        self.check_dataset(&draft, &prepared.metadata);
        for flow in &prepared.flows {
            self.check_flow(flow, &draft);
            self.variant_paths
                .extend_from_slice(&flow.effects.variant_paths);
            self.translate_flow(flow, &mut draft).await?;
        }
        Ok(self.define(draft, &prepared.metadata))
    }

    /// Decides what kind of thing the dataset is on Spark, and under which name.
    fn start_draft<'d>(&mut self, dataset: &'d Dataset, prepared: &Prepared) -> Draft<'d> {
        let Prepared { metadata, flows } = prepared;
        let stored = if dataset.is_local() {
            graph::private_name(&dataset.name, &self.request.settings.name)
        } else {
            dataset.name.clone()
        };
        let context = QueryContext {
            schema: schema_name(&dataset.name.schema, self.request),
            is_published: dataset.kind == ObjectKind::View && dataset.body.is_some(),
            is_batch: dataset.kind.has_rows() && flows.iter().any(remembers_all_rows),
        };
        let appends =
            |flow: &PreparedFlow| flow.flow.once || flow.rows.delivery == Delivery::Append;
        let is_stream = !context.is_batch && flows.iter().any(appends);

        let mut translated = Translated::default();
        if dataset.kind.has_rows() || context.is_published {
            translated.schema = Some(context.schema.clone());
            translated.name = stored.table.clone();
        } else if dataset.kind == ObjectKind::TemporaryView {
            translated.name = dataset.name.table.clone();
        } else {
            translated.name = self.new_view_name(&dataset.name.table, "view");
        }
        let columns = match cdc_of(dataset) {
            Some(cdc) => cdc::payload(cdc, &metadata.columns),
            None => metadata.columns.clone(),
        };
        Draft {
            dataset,
            stored,
            context,
            is_stream,
            columns,
            sequence: sequence_type(dataset, prepared),
            row_flows: Vec::new(),
            check_flows: Vec::new(),
            translated,
        }
    }
}

/// The clauses of the dataset's first CDC flow, if it is a CDC target.
fn cdc_of(dataset: &Dataset) -> Option<&Cdc> {
    dataset.flows.iter().find_map(|flow| flow.cdc.as_deref())
}

fn sequence_type(dataset: &Dataset, prepared: &Prepared) -> Option<DataType> {
    if cdc_of(dataset).is_some_and(|cdc| cdc.keeps_history)
        && let Ok(start) = prepared.metadata.column(graph::cdc::START_AT)
    {
        return Some(start.ty.clone());
    }
    let events = prepared
        .flows
        .iter()
        .find_map(|flow| flow.events.as_ref())?;
    Some(events.sequence.ty.clone())
}

/// Whether a flow's result depends on all rows so far, so that Spark cannot run it as a stream.
///
/// Spark's pipelines only append to a table, and their SQL takes DISTINCT for an aggregate that is
/// never complete.
fn remembers_all_rows(flow: &PreparedFlow) -> bool {
    let mut operators = flow.effects.stateful.iter();
    flow.rows.delivery == Delivery::Complete
        || operators.any(|stateful| matches!(stateful.operator, Operator::Distinct(_)))
}
