//! What the values of a column have in common, as a condition that the optimizer understands. It
//! can skip files by that, and move it below a join, which it cannot do with a fingerprint.

use datafusion::arrow::array::{Array, ArrayRef};
use datafusion::arrow::datatypes::DataType;
use datafusion::common::ScalarValue;
use datafusion::functions_aggregate::min_max::{MaxAccumulator, MinAccumulator};
use datafusion::logical_expr::{Accumulator, Expr, lit};
use itertools::Itertools;
use lakeloom_sql::diagnostic::Result;

/// The most values that are listed.
const MAX_LISTED: usize = 16;
/// More rows than this are not searched for their distinct values, which takes longer than it saves.
const MAX_LISTED_ROWS: usize = 1000;

#[derive(Clone)]
pub(super) enum Extent {
    Listed(Vec<ScalarValue>),
    Between {
        least: ScalarValue,
        most: ScalarValue,
    },
    Any,
}

impl Extent {
    /// Grows to take in these values too.
    pub(super) fn widen(&mut self, column: &ArrayRef) -> Result<()> {
        if !compares_plainly(column.data_type()) || column.logical_null_count() > 0 {
            *self = Self::Any;
        }
        let known = match self {
            Self::Any => return Ok(()),
            Self::Between { least, most } => vec![least.clone(), most.clone()],
            Self::Listed(list) => {
                if column.len() <= MAX_LISTED_ROWS && list_all(list, column)? {
                    return Ok(());
                }
                std::mem::take(list)
            }
        };
        let mut least = MinAccumulator::try_new(column.data_type())?;
        let mut most = MaxAccumulator::try_new(column.data_type())?;
        let known: Vec<_> = known.iter().map(ScalarValue::to_array).try_collect()?;
        for values in known.iter().chain([column]) {
            least.update_batch(std::slice::from_ref(values))?;
            most.update_batch(std::slice::from_ref(values))?;
        }
        *self = Self::Between {
            least: least.evaluate()?,
            most: most.evaluate()?,
        };
        Ok(())
    }

    /// A condition that holds wherever `value` is one of those that were taken in.
    pub(super) fn condition(self, value: Expr) -> Option<Expr> {
        match self {
            Self::Listed(list) => Some(value.in_list(list.into_iter().map(lit).collect(), false)),
            Self::Between { least, most } => Some(value.between(lit(least), lit(most))),
            Self::Any => None,
        }
    }
}

fn compares_plainly(ty: &DataType) -> bool {
    ty.is_integer()
        || matches!(
            ty,
            DataType::Utf8 | DataType::Date32 | DataType::Timestamp(..)
        )
}

/// Adds a column's values to a list, and tells whether there was room for all.
fn list_all(list: &mut Vec<ScalarValue>, column: &ArrayRef) -> Result<bool> {
    for row in 0..column.len() {
        let value = ScalarValue::try_from_array(column, row)?;
        if !list.contains(&value) {
            list.push(value);
        }
        if list.len() > MAX_LISTED {
            return Ok(false);
        }
    }
    Ok(true)
}
