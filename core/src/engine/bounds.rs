//! The least and the greatest of some values, as a condition that skips files.

use datafusion::arrow::array::{Array, ArrayRef};
use datafusion::functions_aggregate::min_max::{MaxAccumulator, MinAccumulator};
use datafusion::logical_expr::{Accumulator, Expr, lit};
use datafusion::scalar::ScalarValue;
use lakeloom_sql::diagnostic::Result;
use lakeloom_sql::types;

#[derive(Clone)]
pub(crate) struct Bounds {
    least: ScalarValue,
    greatest: ScalarValue,
}

impl Bounds {
    /// Whether all these values lie in a range that statistics can be held against.
    pub(crate) fn exist_for(values: &dyn Array) -> bool {
        let ty = values.data_type();
        let is_ordered = ty.is_integer() || types::is_datetime(ty) || ty.is_string();
        is_ordered && values.null_count() == 0
    }

    pub(crate) fn of(values: &ArrayRef) -> Result<Self> {
        let mut least = MinAccumulator::try_new(values.data_type())?;
        let mut greatest = MaxAccumulator::try_new(values.data_type())?;
        least.update_batch(std::slice::from_ref(values))?;
        greatest.update_batch(std::slice::from_ref(values))?;
        Ok(Self {
            least: least.evaluate()?,
            greatest: greatest.evaluate()?,
        })
    }

    /// The bounds of the values of both.
    pub(crate) fn united(self, other: Self) -> Result<Self> {
        let ends = [self.least, self.greatest, other.least, other.greatest];
        Self::of(&ScalarValue::iter_to_array(ends)?)
    }

    pub(crate) fn condition(self, value: Expr) -> Expr {
        let from_least = value.clone().gt_eq(lit(self.least));
        from_least.and(value.lt_eq(lit(self.greatest)))
    }
}
