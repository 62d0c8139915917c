//! Functions whose lambda is given each item of an array, and its index.

use std::sync::Arc;

use datafusion::arrow::array::{Array, ArrayRef, AsArray, BooleanArray, Int32Array};
use datafusion::arrow::datatypes::DataType;
use itertools::Itertools;

use super::lambda::{Lambda, LambdaBody};
use crate::diagnostic::Result;
use crate::kernels::nested::{self, items, ranges};
use crate::types;
use crate::value::Value;

/// An array of the lambda's results.
pub(crate) fn transform(array: Value, lambda: Lambda) -> Value {
    let ty = types::array(lambda.ty.clone());
    lambda.call("transform", vec![array], ty, |body, columns| {
        let (arrays, results) = run_over_items(body, columns)?;
        nested::gather(&results, ranges(&arrays))
    })
}

/// An array of the items for which the lambda is true.
pub(crate) fn filter(array: Value, lambda: Lambda) -> Value {
    lambda.call("filter", vec![array.clone()], array.ty, |body, columns| {
        let (arrays, results) = run_over_items(body, columns)?;
        let passes = |at: &usize| results.is_valid(*at) && results.as_boolean().value(*at);
        let rows = ranges(&arrays).into_iter();
        let kept = rows.map(|range| Some(range?.filter(passes)));
        nested::gather(items(&arrays), kept)
    })
}

/// Whether the lambda is true for any item. If it is for none, and NULL for some, so is this.
pub(crate) fn exists(array: Value, lambda: Lambda) -> Value {
    lambda.call("exists", vec![array], DataType::Boolean, |body, columns| {
        let (arrays, results) = run_over_items(body, columns)?;
        let verdicts = ranges(&arrays).into_iter().map(|range| {
            let range = range?;
            any_true(&results.as_boolean().slice(range.start, range.len()))
        });
        Ok(Arc::new(verdicts.collect::<BooleanArray>()))
    })
}

fn any_true(results: &BooleanArray) -> Option<bool> {
    if results.true_count() > 0 {
        Some(true)
    } else if results.null_count() > 0 {
        None
    } else {
        Some(false)
    }
}

/// The arrays of the first column, and the body's results for their items and indexes.
fn run_over_items(body: &LambdaBody, columns: &[ArrayRef]) -> Result<(ArrayRef, ArrayRef)> {
    // A copy has no items but those of its rows, so that the body runs over no others.
    let arrays = nested::gather(items(&columns[0]), ranges(&columns[0]))?;
    let lengths = ranges(&arrays)
        .into_iter()
        .map(|range| range.unwrap_or_default().len())
        .collect_vec();
    let indexes = lengths.iter().flat_map(|length| 0..*length as i32);
    let indexes: ArrayRef = Arc::new(indexes.collect::<Int32Array>());
    let rows = lengths
        .iter()
        .enumerate()
        .flat_map(|(row, length)| std::iter::repeat_n(row, *length));
    let results = body.run([items(&arrays).clone(), indexes], &columns[1..], rows)?;
    Ok((arrays, results))
}
