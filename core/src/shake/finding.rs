//! A dataset that ends with other rows after a shaken delivery: the least input that shows it, and
//! the code that is the likely cause.

use datafusion::common::tree_node::TreeNode;
use datafusion::logical_expr::{Expr, LogicalPlan};
use itertools::Itertools;
use lakeloom_sql::diagnostic::span::Span;
use lakeloom_sql::diagnostic::{Error, Kind, Result, count};
use lakeloom_sql::name::TableName;
use lakeloom_sql::resolve::Code;

use super::trial::{Delivery, Ending, Setting, Stage, Table};
use crate::explain::Past;
use crate::request::Request;
use crate::user_tests::RowDifference;

/// The most attempts to leave out some of the input.
const MAX_ATTEMPTS: usize = 60;
/// The most pieces that a report lists.
const MAX_SHOWN: usize = 20;

/// A dataset, and the columns by which its endings are compared.
pub(super) struct Comparison {
    dataset: TableName,
    columns: Vec<String>,
}

impl Comparison {
    /// Leaves out the columns that differ in the `control`, which had the same batch at another time.
    pub(super) fn all(plain: &Ending, control: &Ending, request: &Request) -> Vec<Self> {
        let mut comparisons = Vec::new();
        for ((dataset, table), other) in plain.iter().zip(control.values()) {
            if table.rows.len() != other.rows.len() {
                let message =
                    format!("`{dataset}` has other rows on another day, so it is not compared");
                request.report(Kind::Data.note(message));
                continue;
            }
            let values =
                |table, column: &String| lines(table, std::slice::from_ref(column)).sorted();
            let mut columns = table.columns.clone();
            columns.retain(|column| values(table, column).eq(values(other, column)));
            comparisons.push(Self {
                dataset: dataset.clone(),
                columns,
            });
        }
        comparisons
    }

    /// How the dataset differs after a `shaken` delivery, if it does.
    pub(super) fn difference(&self, plain: &Ending, shaken: &Ending) -> Option<String> {
        let plain = plain.get(&self.dataset)?;
        let shaken = shaken.get(&self.dataset)?;
        match (&plain.failure, &shaken.failure) {
            (Some(_), _) => return None,
            (None, Some(error)) => return Some(format!("it fails: {error}")),
            (None, None) => {}
        }
        let rows = |table| lines(table, &self.columns).collect();
        let difference = RowDifference::between(rows(plain), rows(shaken));
        let heading = self.columns.join(", ");
        (!difference.is_empty()).then(|| format!(
            "it lacks (-) or gains (+) these rows, compared with one update of all in their own order:\n  {heading}\n{}",
            difference.listing()
        ))
    }
}

/// Each row's values in these columns.
fn lines<'a>(table: &'a Table, columns: &[String]) -> impl Iterator<Item = String> + use<'a> {
    let position = |name| table.columns.iter().position(|own| own == name);
    let positions = columns.iter().filter_map(position).collect_vec();
    table.rows.iter().map(move |row| {
        let mut values = positions
            .iter()
            .map(|index| row[*index].as_deref().unwrap_or("NULL"));
        values.join(", ")
    })
}

/// The error for a dataset that this delivery gives other rows.
pub(super) async fn report(
    stage: &Stage<'_>,
    comparison: &Comparison,
    delivery: Delivery,
) -> Result<Error> {
    let delivery = shrunk(stage, comparison, delivery).await;
    let difference = difference_after(stage, comparison, &delivery)
        .await
        .unwrap_or_default();
    let (cause, place) = cause(stage.past, &comparison.dataset).await?;

    let mut listing = Vec::new();
    for (number, batch) in (1..).zip(&delivery) {
        let shown = batch.iter().map(|piece| &stage.input.pieces[*piece].shown);
        listing.extend(shown.map(|piece| format!("  update {number}: {piece}")));
    }
    let size = count(listing.len() as u64, "piece");
    listing.truncate(MAX_SHOWN);
    let error = Kind::Violation.error(format!(
        "`{}` depends on how its rows arrive",
        comparison.dataset
    ));
    Ok(error
        .at(&place)
        .help(format!(
            "this input of {size} shows it:\n{}",
            listing.join("\n")
        ))
        .help(difference)
        .help(cause))
}

async fn difference_after(
    stage: &Stage<'_>,
    comparison: &Comparison,
    delivery: &Delivery,
) -> Option<String> {
    let in_order = delivery.iter().flatten().copied().sorted().collect();
    let plain = stage.play(&vec![in_order], Setting::Usual).await.ok()?;
    let shaken = stage.play(delivery, Setting::Usual).await.ok()?;
    comparison.difference(&plain, &shaken)
}

/// Leaves out ever smaller parts of a delivery, for as long as the difference stays.
async fn shrunk(stage: &Stage<'_>, comparison: &Comparison, mut delivery: Delivery) -> Delivery {
    let mut kept = delivery.concat().into_iter().sorted().collect_vec();
    let mut size = kept.len().div_ceil(2);
    let mut start = 0;
    for _ in 0..MAX_ATTEMPTS {
        if start >= kept.len() {
            if size == 1 {
                break;
            }
            size = size.div_ceil(2);
            start = 0;
        }
        let mut fewer = kept.clone();
        fewer.drain(start..kept.len().min(start + size));
        let mut smaller = delivery.clone();
        for batch in &mut smaller {
            batch.retain(|piece| fewer.binary_search(piece).is_ok());
        }
        smaller.retain(|batch| !batch.is_empty());
        if !fewer.is_empty()
            && difference_after(stage, comparison, &smaller)
                .await
                .is_some()
        {
            kept = fewer;
            delivery = smaller;
        } else {
            start += size;
        }
    }
    delivery
}

/// The first code of a dataset that is known to heed the order of arrival, and what it does.
async fn cause(past: Past<'_>, name: &TableName) -> Result<(&'static str, Span)> {
    let dataset = &past.graph.datasets[name].dataset;
    for flow in &dataset.flows {
        let effects = past.over_sources(dataset, flow).await?.effects;
        let marks = effects.marks.unwrap_or_default();
        let has_state = !effects.stateful.is_empty();
        if let Some(place) = effects.watermark.filter(|_| has_state) {
            return Ok((
                "a watermark drops a row that comes after much later ones; a longer delay keeps more",
                place,
            ));
        }
        if let Some(mark) = marks.iter().find(|mark| mark.code == Code::Distinct) {
            return Ok((
                "of rows that agree in these keys, the first to arrive is kept; choose by a column instead",
                mark.place.clone(),
            ));
        }
        if let Some(sequence) = flow.cdc.as_ref().and_then(|cdc| cdc.sequence_by.as_ref()) {
            let cause = "this sequence follows the arrival, or has ties; sequence by a column that the source has filled";
            return Ok((cause, sequence.span.clone()));
        }
        if let Some(mark) = marks.iter().find(|mark| picks_by_order(&mark.plan)) {
            let cause = "this picks or lists rows in an order that has ties, and then their arrival decides";
            return Ok((cause, mark.place.clone()));
        }
    }
    let cause = "one cause of this is a stream that joins another dataset, which it sees only as that stands in the same update";
    Ok((cause, dataset.place.clone()))
}

/// Whether a plan has a window, a limit, or an aggregate that heeds the order of its rows.
fn picks_by_order(plan: &LogicalPlan) -> bool {
    const BY_ORDER: [&str; 6] = ["first", "last", "any_value", "collect", "array_agg", "_by"];
    let heeds_order = |call: &Expr| match call.clone().unalias() {
        Expr::AggregateFunction(call) => {
            BY_ORDER.iter().any(|word| call.func.name().contains(word))
        }
        _ => false,
    };
    let picks = |step: &LogicalPlan| match step {
        LogicalPlan::Aggregate(groups) => Ok(groups.aggr_expr.iter().any(heeds_order)),
        _ => Ok(matches!(
            step,
            LogicalPlan::Window(_) | LogicalPlan::Limit(_)
        )),
    };
    plan.exists(picks).unwrap_or(false)
}
