//! What the values of a column have in common, as a condition that the optimizer understands. It
//! can skip files by that, and move it below a join, which it cannot do with a fingerprint.

use datafusion::arrow::array::{Array, ArrayRef};
use datafusion::common::ScalarValue;
use datafusion::logical_expr::{Expr, lit};
use lakeloom_sql::diagnostic::Result;

use crate::engine::Bounds;

/// The most values that are listed.
const MAX_LISTED: usize = 16;
/// More rows than this are not searched for their distinct values, which takes longer than it saves.
const MAX_LISTED_ROWS: usize = 1000;

#[derive(Clone)]
pub(super) enum Extent {
    Listed(Vec<ScalarValue>),
    Between(Bounds),
    Any,
}

impl Extent {
    /// Grows to take in these values too.
    pub(super) fn widen(&mut self, column: &ArrayRef) -> Result<()> {
        if !Bounds::exist_for(column) {
            *self = Self::Any;
        }
        let known = match self {
            Self::Any => return Ok(()),
            Self::Between(known) => Some(known.clone()),
            Self::Listed(list) => {
                if column.len() <= MAX_LISTED_ROWS && list_all(list, column)? {
                    return Ok(());
                }
                bounds_of_list(list)?
            }
        };
        let mut bounds = Bounds::of(column)?;
        if let Some(known) = known {
            bounds = bounds.united(known)?;
        }
        *self = Self::Between(bounds);
        Ok(())
    }

    /// A condition that holds wherever `value` is one of those that were taken in.
    pub(super) fn condition(self, value: Expr) -> Option<Expr> {
        match self {
            Self::Listed(list) => Some(value.in_list(list.into_iter().map(lit).collect(), false)),
            Self::Between(bounds) => Some(bounds.condition(value)),
            Self::Any => None,
        }
    }
}

fn bounds_of_list(list: &[ScalarValue]) -> Result<Option<Bounds>> {
    if list.is_empty() {
        return Ok(None);
    }
    let values = ScalarValue::iter_to_array(list.iter().cloned())?;
    Ok(Some(Bounds::of(&values)?))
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
