//! `sequence`: an array of evenly spaced numbers, dates or timestamps.
//!
//! It works on 64-bit integers: numbers as they are, and dates and timestamps as microseconds.

use datafusion::arrow::array::{Array, ArrayRef, AsArray, Int64Array};
use datafusion::arrow::compute::cast;
use datafusion::arrow::datatypes::DataType::{self, Int64};
use datafusion::arrow::datatypes::Int64Type;
use itertools::Itertools;

use super::MAX_ITEMS;
use crate::diagnostic::{Result, bail};
use crate::functions::{Args, Function, scalar};
use crate::kernels::calendar::{self, DAY};
use crate::kernels::interval::{Extent, IntervalField};
use crate::kernels::nested;
use crate::types;
use crate::value::Value;

const SHORTEST_MONTH: u64 = 28 * DAY as u64;

pub(super) fn functions() -> Vec<Function> {
    vec![scalar("sequence", 2..=3, sequence)]
}

fn sequence(args: Args) -> Result<Value> {
    let dialect = args.dialect;
    let (ends, item_type) = Value::unify(args.values[..2].to_vec(), dialect)?;
    let is_time = types::is_datetime(&item_type);
    let (carrier, step_type) = carrier_and_step_types(&args, &item_type)?;
    let mut values = ends
        .into_iter()
        .map(|end| end.cast(&carrier, dialect))
        .collect_vec();
    if args.count() == 3 {
        let step = args.get(2, &step_type)?;
        values.push(if is_time { step.count() } else { step });
    }
    let ty = types::array(carrier.clone());
    let stepping = Stepping {
        carrier,
        default_step: if is_time { DAY } else { 1 },
        by_months: types::counts_months(&step_type),
    };
    let name = format!("sequence_{}", stepping.by_months);
    let sequences = Value::kernel_with(name, stepping, values, ty, Stepping::make_arrays);
    Ok(sequences.cast(&types::array(item_type), dialect))
}

/// The type that the items are computed in, and the type that the step is read as.
fn carrier_and_step_types(args: &Args, item_type: &DataType) -> Result<(DataType, DataType)> {
    if item_type.is_integer() {
        return Ok((Int64, Int64));
    }
    if !types::is_datetime(item_type) {
        return Err(args.mismatch(0, "whole numbers, dates or timestamps"));
    }
    if let Some(step) = args.values.get(2) {
        if types::counts_months(&step.ty) {
            return Ok((types::TIMESTAMP_NTZ, types::months()));
        }
        // Whole days move the clock on the wall, and anything shorter is time that passes.
        let counts_days = types::extent(&step.ty) == Some(Extent::of(IntervalField::Day));
        if *item_type == types::timestamp() && !counts_days {
            return Ok((types::timestamp(), types::micros()));
        }
    }
    Ok((types::TIMESTAMP_NTZ, types::micros()))
}

/// How a sequence gets from one item to the next.
#[derive(PartialEq, Hash)]
struct Stepping {
    /// The type that the items are computed in.
    carrier: DataType,
    /// The size of the step where none is given.
    default_step: i64,
    /// Whether the step counts months.
    by_months: bool,
}

impl Stepping {
    /// An array for each row of starts, stops and perhaps steps.
    fn make_arrays(&self, columns: &[ArrayRef]) -> Result<ArrayRef> {
        let columns: Vec<_> = columns
            .iter()
            .map(|column| cast(column, &Int64))
            .try_collect()?;
        let starts = columns[0].as_primitive::<Int64Type>();
        let stops = columns[1].as_primitive::<Int64Type>();
        let steps = columns
            .get(2)
            .map(|steps| steps.as_primitive::<Int64Type>());
        let mut items = Vec::new();
        let mut lengths = Vec::new();
        for row in 0..starts.len() {
            if columns.iter().any(|column| column.is_null(row)) {
                lengths.push(None);
                continue;
            }
            let start = starts.value(row);
            let stop = stops.value(row);
            let step = match steps {
                Some(steps) => steps.value(row),
                None if start <= stop => self.default_step,
                None => -self.default_step,
            };
            let before = items.len();
            self.append(&mut items, start, stop, step)?;
            lengths.push(Some(items.len() - before));
        }
        nested::lists(cast(&Int64Array::from(items), &self.carrier)?, &lengths)
    }

    /// Adds the items of one sequence to those of the rows before it.
    fn append(&self, items: &mut Vec<i64>, start: i64, stop: i64, step: i64) -> Result<()> {
        if start != stop && (step == 0 || (step > 0) != (start < stop)) {
            bail!(
                Data,
                "the step of `sequence` does not lead from its start to its stop"
            );
        }
        let unit = if self.by_months { SHORTEST_MONTH } else { 1 };
        let most_steps = stop.abs_diff(start) / step.unsigned_abs().max(1) / unit;
        let most_items = most_steps.saturating_add(1);
        if most_items > (MAX_ITEMS - items.len()) as u64 {
            bail!(Limit, "`sequence` would make more than {MAX_ITEMS} items");
        }
        let bounds = start.min(stop)..=start.max(stop);
        let candidates =
            (0..most_items as i64).map_while(|index| self.advance(start, step.checked_mul(index)?));
        items.extend(candidates.take_while(|item| bounds.contains(item)));
        Ok(())
    }

    fn advance(&self, start: i64, distance: i64) -> Option<i64> {
        if self.by_months {
            calendar::add_months(start, distance)
        } else {
            start.checked_add(distance)
        }
    }
}
