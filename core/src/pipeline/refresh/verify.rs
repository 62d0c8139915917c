//! `run --verify`: computes a view anew, and compares that with what is stored.

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::compute::concat_batches;
use futures::TryStreamExt;
use itertools::Itertools;
use lakeloom_sql::diagnostic::{Error, Kind, Result, count};
use lakeloom_sql::dialect::Dialect;
use lakeloom_sql::plan::scan::relabel;
use lakeloom_sql::relation::Relation;

use super::Update;
use super::batches::as_json;
use super::rounding::{self, TOLERANCE, Unexplained};
use crate::engine::{self, Engine};
use crate::location::Location;
use crate::pipeline::graph::{self, Checkpoint, Dataset, PreparedFlow};
use crate::pipeline::incremental;
use crate::storage::table::multiset::{Multiset, Sign};
use crate::storage::table::{Metadata, PRIVATE_FOLDER, Snapshot, Writer, discard, row_count, scan};

/// How many differing rows of each side an error shows.
const SAMPLES: usize = 3;

/// The end of a verification that has found no fault.
enum Verdict {
    Same,
    NotCompared,
}

/// The rows in which a view and its query differ, without identity columns.
struct Mismatch {
    only_stored: RecordBatch,
    only_computed: RecordBatch,
}

impl Update {
    /// Whether a view has the rows that its query gives, if the two can be compared. A difference
    /// is also reported as an error.
    pub(super) async fn verify(&self, dataset: &Dataset, root: &Location) -> Option<bool> {
        match self.compare_with_query(dataset, root).await {
            Ok(Verdict::Same) => Some(true),
            Ok(Verdict::NotCompared) => None,
            Err(error) => {
                self.request.report(error);
                Some(false)
            }
        }
    }

    async fn compare_with_query(&self, dataset: &Dataset, root: &Location) -> Result<Verdict> {
        let Some(table) = self.request.tables.snapshot(root).await? else {
            return Ok(Verdict::NotCompared);
        };
        let prepared = self.prepare(dataset, &Checkpoint::default()).await?;
        let flow = &prepared.flows[0];
        if let Some(name) = varying_function(flow) {
            let message = format!(
                "{} is not verified, because {name} may give other values each time",
                dataset.name
            );
            self.request
                .report(Kind::Progress.note(message).at(&dataset.place));
            return Ok(Verdict::NotCompared);
        }
        let mismatch = compute_and_compare(flow, &table, root).await?;
        if let Some(mismatch) = &mismatch
            && is_only_rounding(mismatch, flow, &table).await?
        {
            return Ok(Verdict::Same);
        }
        Err(describe(dataset, mismatch, flow.flow.defined.dialect)?)
    }
}

/// Names a function that need not give the same value twice, also below the flow's expectations.
fn varying_function(flow: &PreparedFlow) -> Option<String> {
    let hidden_plans = flow.reads.checks.iter().map(|check| &check.verdicts);
    let mut plans = hidden_plans.chain([&flow.rows.plan]);
    plans.find_map(incremental::varying_function)
}

/// Runs the query, and compares its rows with the table's. They are written down meanwhile, because
/// a second run of the query might break a tie in another way.
async fn compute_and_compare(
    flow: &PreparedFlow,
    table: &Snapshot,
    root: &Location,
) -> Result<Option<Mismatch>> {
    let folder = format!("{PRIVATE_FOLDER}verify/");
    let unpartitioned = Metadata::new(table.metadata.columns.clone());
    let mut writer = Writer::new(root, &folder, 0, &unpartitioned);
    let compare = async {
        let batches = flow.engine.run(&flow.rows.plan).await?;
        writer.write_all(batches).await?;

        let computed = scan::read(root, &unpartitioned, &writer.finish().await?)?;
        find_mismatch(&flow.engine, table, computed).await
    };
    let mismatch = compare.await;
    discard(root, writer.written_paths()).await;
    mismatch
}

/// The rows in which a table and the `computed` ones differ, unless they are too many to hold.
async fn find_mismatch(
    engine: &Engine,
    table: &Snapshot,
    computed: Relation,
) -> Result<Option<Mismatch>> {
    let stored = without_identities(table.read()?, table)?;
    let computed = without_identities(computed, table)?;
    let rows = row_count(&table.files);
    let Some(difference) = Multiset::between(engine, &stored.plan, &computed.plan, rows).await?
    else {
        return Ok(None);
    };
    let schema = stored.schema();
    let mut only_stored = Vec::new();
    let mut only_computed = Vec::new();
    if !difference.is_empty() {
        let old = engine.run(&stored.plan).await?;
        let new = engine.run(&computed.plan).await?;
        let mut batches = difference.into_rows(old, new);
        let mut bytes = 0;
        while let Some((sign, batch)) = batches.try_next().await? {
            bytes += engine::size_of(&batch);
            if bytes > engine.memory() / 2 {
                return Ok(None);
            }
            let batch = relabel(&schema, &batch)?;
            match sign {
                Sign::Removed => only_stored.push(batch),
                Sign::Added => only_computed.push(batch),
            }
        }
    }
    Ok(Some(Mismatch {
        only_stored: concat_batches(&schema, &only_stored)?,
        only_computed: concat_batches(&schema, &only_computed)?,
    }))
}

/// The positions of all columns but identity columns, whose values no query gives.
fn compared_columns(table: &Snapshot) -> Vec<usize> {
    let columns = table.metadata.columns.iter();
    columns
        .positions(|column| column.identity().is_none())
        .collect()
}

fn without_identities(rows: Relation, table: &Snapshot) -> Result<Relation> {
    let compared = compared_columns(table).into_iter();
    let columns = compared.map(|index| rows.columns[index].clone());
    let columns = columns.collect_vec();
    rows.keep(&columns)
}

/// Whether the order in which doubles were added explains all rows of a mismatch, if it has any.
async fn is_only_rounding(
    mismatch: &Mismatch,
    flow: &PreparedFlow,
    table: &Snapshot,
) -> Result<bool> {
    if mismatch.only_stored.num_rows() != mismatch.only_computed.num_rows() {
        return Ok(false);
    }
    let mut unexplained = Unexplained::new(&mismatch.only_stored, &mismatch.only_computed)?;
    let compared = compared_columns(table);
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

/// The error for a view that differs, with samples if the differing rows could be held.
fn describe(dataset: &Dataset, mismatch: Option<Mismatch>, dialect: Dialect) -> Result<Error> {
    let message = format!("{} differs from what its query gives", dataset.name);
    let mut error = Kind::Data.error(message).at(&dataset.place);
    if let Some(mismatch) = mismatch {
        let sides = [
            ("only stored", mismatch.only_stored),
            ("only computed", mismatch.only_computed),
        ];
        for (side, rows) in sides {
            let samples = as_json(&rows.slice(0, rows.num_rows().min(SAMPLES)), dialect)?;
            if !samples.is_empty() {
                let number = count(rows.num_rows() as u64, "row");
                error = error.help(format!("{side}: {number}, such as\n{}", samples.join("\n")));
            }
        }
    }
    let error = error.help(
        "a query that picks among equal rows, as `first` and `row_number` do, \
         may differ in its picks",
    );
    Ok(graph::needs_full_refresh(error, dataset))
}
