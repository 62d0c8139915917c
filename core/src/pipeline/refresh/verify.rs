//! `run --verify`: computes a view anew, and compares that with what is stored.

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::compute::concat_batches;
use futures::TryStreamExt;
use itertools::Itertools;
use lakeloom_sql::diagnostic::{Error, Kind, Result, count};
use lakeloom_sql::dialect::Dialect;
use lakeloom_sql::plan::scan::relabel;
use lakeloom_sql::relation::Relation;
use lakeloom_sql::rows;

use super::Update;
use super::rounding::{self, TOLERANCE, Unexplained};
use crate::bind::Purpose;
use crate::engine::{self, Engine};
use crate::location::Location;
use crate::pipeline::graph::{self, Checkpoint, Dataset, PreparedFlow};
use crate::pipeline::incremental;
use crate::storage::table::multiset::{Multiset, Sign};
use crate::storage::table::{Metadata, PRIVATE_FOLDER, Snapshot, Writer, discard, row_count, scan};

const SAMPLES: usize = 3;

impl Update {
    /// Says whether the view could be compared. A difference is an error.
    pub(super) async fn verify(&self, dataset: &Dataset, root: &Location) -> Result<bool> {
        let Some(table) = self.request.tables.snapshot(root).await? else {
            return Ok(false);
        };
        let prepared = graph::prepare(
            &self.request,
            &self.names,
            dataset,
            &Checkpoint::default(),
            Purpose::Refresh,
        )
        .await?;
        let flow = &prepared.flows[0];
        let plans = flow
            .reads
            .checks
            .iter()
            .map(|check| &check.verdicts)
            .chain([&flow.rows.plan]);
        if let Some(name) = plans.into_iter().find_map(incremental::varying_function) {
            let note = format!(
                "{} is not verified, because {name} may give other values each time",
                dataset.name
            );
            self.request
                .report(Kind::Progress.note(note).at(&dataset.place));
            return Ok(false);
        }
        // The rows are written down, because a second run of the query might break a tie in another way.
        let mut writer = Writer::new(
            root,
            &format!("{PRIVATE_FOLDER}verify/"),
            0,
            table.metadata.schema(),
            &[],
        );
        let compare = async {
            writer
                .write_all(flow.engine.run(&flow.rows.plan).await?)
                .await?;
            let unpartitioned = Metadata {
                partitioned_by: Vec::new(),
                ..(*table.metadata).clone()
            };
            let computed = scan::read(root, &unpartitioned, &writer.finish().await?)?;
            difference(&flow.engine, &table, computed).await
        };
        let difference = compare.await;
        discard(root, &writer.written).await;
        match difference? {
            Some([stored, computed])
                if is_only_rounding(flow, &table, &stored, &computed).await? =>
            {
                Ok(true)
            }
            difference => Err(describe(dataset, difference, flow.flow.defined.dialect)?),
        }
    }
}

/// The rows that only the table has, and those that only the query gives. None if they are too many to hold.
async fn difference(
    engine: &Engine,
    table: &Snapshot,
    computed: Relation,
) -> Result<Option<[RecordBatch; 2]>> {
    let without_identities = |rows: Relation| {
        let kept = rows
            .columns
            .iter()
            .zip(&table.metadata.columns)
            .filter(|(_, stored)| stored.identity().is_none());
        let kept = kept.map(|(column, _)| column.clone()).collect_vec();
        rows.keep(&kept)
    };
    let (stored, computed) = (
        without_identities(table.read()?)?,
        without_identities(computed)?,
    );
    let Some(multiset) = Multiset::between(
        engine,
        &stored.plan,
        &computed.plan,
        row_count(&table.files),
    )
    .await?
    else {
        return Ok(None);
    };
    let (schema, mut sides, mut bytes) = (stored.schema(), [Vec::new(), Vec::new()], 0);
    if !multiset.is_empty() {
        let mut rows = multiset.into_rows(
            engine.run(&stored.plan).await?,
            engine.run(&computed.plan).await?,
        );
        while let Some((sign, batch)) = rows.try_next().await? {
            bytes += engine::size_of(&batch);
            if bytes > engine.memory() / 2 {
                return Ok(None);
            }
            sides[usize::from(sign == Sign::Added)].push(relabel(&schema, &batch)?);
        }
    }
    Ok(Some([
        concat_batches(&schema, &sides[0])?,
        concat_batches(&schema, &sides[1])?,
    ]))
}

async fn is_only_rounding(
    flow: &PreparedFlow,
    table: &Snapshot,
    stored: &RecordBatch,
    computed: &RecordBatch,
) -> Result<bool> {
    if stored.num_rows() != computed.num_rows() {
        return Ok(false);
    }
    let mut unexplained = Unexplained::new(stored, computed)?;
    let compared = table
        .metadata
        .columns
        .iter()
        .positions(|column| column.identity().is_none())
        .collect_vec();
    for factor in [1.0 - TOLERANCE, 1.0 + TOLERANCE] {
        if !unexplained.is_empty()
            && let Some(plan) = rounding::nudged(&flow.rows.plan, &flow.reads, factor)?
        {
            let mut batches = flow.engine.run(&plan).await?;
            while let Some(batch) = batches.try_next().await? {
                unexplained.explain(&batch.project(&compared)?)?;
            }
        }
    }
    Ok(unexplained.is_empty())
}

fn describe(
    dataset: &Dataset,
    difference: Option<[RecordBatch; 2]>,
    dialect: Dialect,
) -> Result<Error> {
    let mut error = Kind::Data
        .error(format!(
            "{} differs from what its query gives",
            dataset.name
        ))
        .at(&dataset.place);
    for (rows, side) in difference
        .iter()
        .flatten()
        .zip(["only stored", "only computed"])
    {
        let samples = rows::objects(&rows.slice(0, rows.num_rows().min(SAMPLES)), true, dialect)?;
        if !samples.is_empty() {
            error = error.help(format!(
                "{side}: {}, such as\n{}",
                count(rows.num_rows() as u64, "row"),
                samples.join("\n")
            ));
        }
    }
    let error =
        error.help("a query that picks among equal rows, as `first` and `row_number` do, may differ in its picks");
    Ok(graph::needs_full_refresh(error, dataset))
}
