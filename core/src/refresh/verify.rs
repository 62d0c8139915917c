//! `run --verify`: computes a view anew, and compares that with what is stored.

use datafusion::arrow::array::{Array, ArrayRef, AsArray, RecordBatch};
use datafusion::arrow::compute::{cast, concat_batches};
use datafusion::arrow::datatypes::{DataType, Float64Type};
use futures::TryStreamExt;
use itertools::Itertools;

use super::Update;
use crate::bind::Purpose;
use crate::engine::{self, Engine, relabel};
use crate::error::{Error, Kind, Result, count};
use crate::graph::{self, Dataset, Past};
use crate::incremental;
use crate::location::Location;
use crate::rows;
use crate::sql::kernels::nested;
use crate::sql::relation::Relation;
use crate::table::bag::{Bag, Sign};
use crate::table::{Metadata, PRIVATE_FOLDER, Snapshot, Writer, discard, row_count, scan};

/// Doubles that are added in another order differ by less than this share.
const TOLERANCE: f64 = 1e-9;
const SAMPLES: usize = 3;

impl Update {
    /// Says whether the view could be compared. A difference is an error.
    pub(super) async fn verify(&self, dataset: &Dataset, root: &Location) -> Result<bool> {
        let Some(table) = self.lakehouse.snapshot(root).await? else { return Ok(false) };
        let prepared =
            graph::prepare(&self.lakehouse, &self.names, dataset, &Past::default(), Purpose::Refresh).await?;
        let flow = &prepared.flows[0];
        let plans = flow.reads.checks.iter().map(|check| &check.verdicts).chain([&flow.rows.plan]);
        if let Some(name) = plans.into_iter().find_map(incremental::varying_function) {
            let note = format!("{} is not verified, because {name} may give other values each time", dataset.name);
            self.lakehouse.report(Kind::Progress.note(note).at(&dataset.place));
            return Ok(false);
        }
        // The rows are written down, because a second run of the query might break a tie in another way.
        let mut writer = Writer::new(root, &format!("{PRIVATE_FOLDER}verify/"), 0, table.metadata.schema(), &[]);
        let compare = async {
            writer.write_all(flow.engine.run(&flow.rows.plan).await?).await?;
            let unpartitioned = Metadata { partitioned_by: Vec::new(), ..(*table.metadata).clone() };
            let computed = scan::read(root, &unpartitioned, &writer.finish().await?)?;
            difference(&flow.engine, &table, computed).await
        };
        let difference = compare.await;
        discard(root, &writer.written).await;
        match difference? {
            Some([stored, computed]) if are_close(&stored, &computed)? => Ok(true),
            difference => Err(describe(dataset, difference)?),
        }
    }
}

/// The rows that only the table has, and those that only the query gives. None if they are too many to hold.
async fn difference(engine: &Engine, table: &Snapshot, computed: Relation) -> Result<Option<[RecordBatch; 2]>> {
    let without_identities = |rows: Relation| {
        let kept = rows.columns.iter().zip(&table.metadata.columns).filter(|(_, stored)| stored.identity().is_none());
        let kept = kept.map(|(column, _)| column.clone()).collect_vec();
        rows.keep(&kept)
    };
    let (stored, computed) = (without_identities(table.read()?)?, without_identities(computed)?);
    let Some(bag) = Bag::between(engine, &stored.plan, &computed.plan, row_count(&table.files)).await? else {
        return Ok(None);
    };
    let (schema, mut sides, mut bytes) = (stored.schema(), [Vec::new(), Vec::new()], 0);
    if !bag.is_empty() {
        let mut rows = bag.into_rows(engine.run(&stored.plan).await?, engine.run(&computed.plan).await?);
        while let Some((sign, batch)) = rows.try_next().await? {
            bytes += engine::size_of(&batch);
            if bytes > engine.memory() / 2 {
                return Ok(None);
            }
            sides[usize::from(sign == Sign::Added)].push(relabel(&schema, &batch)?);
        }
    }
    Ok(Some([concat_batches(&schema, &sides[0])?, concat_batches(&schema, &sides[1])?]))
}

/// Whether the rows pair up, and differ only in the last digits of their doubles.
fn are_close(left: &RecordBatch, right: &RecordBatch) -> Result<bool> {
    let sorted = |batch: &RecordBatch| -> Result<Vec<_>> {
        let (floats, exact): (Vec<ArrayRef>, Vec<_>) =
            batch.columns().iter().cloned().partition(|column| column.data_type().is_floating());
        let floats: Vec<_> = floats.iter().map(|column| cast(column, &DataType::Float64)).try_collect()?;
        let (order, keys) =
            (nested::comparable(&[exact.clone(), floats.clone()].concat())?, nested::comparable(&exact)?);
        let row = |row: usize| {
            let value = |it: &ArrayRef| it.is_valid(row).then(|| it.as_primitive::<Float64Type>().value(row));
            let key = if exact.is_empty() { Vec::new() } else { keys.row(row).data().to_vec() };
            (key, floats.iter().map(value).collect_vec())
        };
        Ok((0..batch.num_rows()).sorted_by_key(|row| order.row(*row)).map(row).collect())
    };
    let is_close = |(a, b): (&Option<f64>, &Option<f64>)| match a.zip(*b) {
        Some((a, b)) => a == b || (a.is_nan() && b.is_nan()) || (a - b).abs() <= TOLERANCE * a.abs().min(b.abs()),
        None => a == b,
    };
    Ok(left.num_rows() == right.num_rows()
        && sorted(left)?.iter().zip(&sorted(right)?).all(|(a, b)| a.0 == b.0 && a.1.iter().zip(&b.1).all(is_close)))
}

fn describe(dataset: &Dataset, difference: Option<[RecordBatch; 2]>) -> Result<Error> {
    let mut error = Kind::Data.error(format!("{} differs from what its query gives", dataset.name)).at(&dataset.place);
    for (rows, side) in difference.iter().flatten().zip(["only stored", "only computed"]) {
        let samples = rows::objects(&rows.slice(0, rows.num_rows().min(SAMPLES)), true)?;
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
