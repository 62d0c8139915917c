//! "May have a partner", as a condition on one column. It only saves work: the join that it comes
//! from still decides which rows meet.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use datafusion::arrow::array::{Array, ArrayRef, BooleanArray};
use datafusion::arrow::datatypes::DataType;
use datafusion::logical_expr::{
    ColumnarValue, Expr, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility,
};
use lakeloom_sql::diagnostic::Result;
use lakeloom_sql::formula;

use super::size::Values;
use crate::engine::{Bounds, Sieve};

/// The keys that one side of a join has.
pub(super) struct Keys {
    /// A name of their own, because DataFusion tells functions apart by their names.
    name: String,
    pub ty: DataType,
    sieve: Sieve,
    /// The least and the greatest, if statistics can be held against those.
    bounds: Option<Bounds>,
    /// The rows of the table that they come from.
    table_rows: f64,
}

impl Keys {
    /// The keys among `values`, which come from a table of so many rows. NULL is a key too.
    pub(super) fn of(values: &ArrayRef, table_rows: f64) -> Result<Option<Arc<Self>>> {
        let Some(sieve) = Sieve::of(std::slice::from_ref(values))? else {
            return Ok(None);
        };
        let mut bounds = None;
        if Bounds::exist_for(values) {
            bounds = Some(Bounds::of(values)?);
        }
        Ok(Some(Arc::new(Self {
            name: format!("has_partner_{}", uuid::Uuid::new_v4().simple()),
            ty: values.data_type().clone(),
            sieve,
            bounds,
            table_rows,
        })))
    }

    /// The share of rows that have one of these keys, in a column with such values.
    pub(super) fn share_of(&self, values: &Values) -> f64 {
        // A range with gaps says little. The column then likely refers to the keys' own table.
        let distinct = match &values.range {
            Some(range) if range.end().abs_diff(*range.start()) as f64 <= values.table_rows => {
                values.distinct
            }
            _ => values.distinct.min(self.table_rows),
        };
        self.sieve.count(values.range.as_ref()) as f64 / distinct
    }
}

/// The function that says whether its argument may be one of some keys.
pub(super) struct KeyFilter {
    keys: Arc<Keys>,
    /// The share of the rows that are expected to pass.
    pub share: f64,
    signature: Signature,
}

impl KeyFilter {
    pub(super) fn condition(keys: &Arc<Keys>, column: Expr, share: f64) -> Expr {
        let filter = Self {
            keys: keys.clone(),
            share,
            signature: Signature::variadic_any(Volatility::Immutable),
        };
        ScalarUDF::from(filter).call(vec![column])
    }

    /// The filter that a condition is, with the column that it tests.
    pub(super) fn of(condition: &Expr) -> Option<(&Self, &Expr)> {
        let Expr::ScalarFunction(call) = condition else {
            return None;
        };
        Some((call.func.inner().downcast_ref()?, call.args.first()?))
    }
}

/// A wider condition that statistics can answer, if `condition` tests for the keys of a join.
pub(crate) fn bounds_of_keys(condition: &Expr) -> Option<Expr> {
    let (filter, column) = KeyFilter::of(condition)?;
    Some(filter.keys.bounds.clone()?.condition(column.clone()))
}

impl ScalarUDFImpl for KeyFilter {
    fn name(&self) -> &str {
        &self.keys.name
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, _: &[DataType]) -> datafusion::error::Result<DataType> {
        Ok(DataType::Boolean)
    }

    fn invoke_with_args(
        &self,
        call: ScalarFunctionArgs,
    ) -> datafusion::error::Result<ColumnarValue> {
        let ty = std::slice::from_ref(&self.keys.ty);
        let columns = formula::arguments(call.args, ty, call.number_rows)?;
        let passes = BooleanArray::from(self.keys.sieve.passes(&columns)?);
        Ok(ColumnarValue::Array(Arc::new(passes)))
    }
}

impl PartialEq for KeyFilter {
    fn eq(&self, other: &Self) -> bool {
        self.name() == other.name()
    }
}

impl Eq for KeyFilter {}

impl Hash for KeyFilter {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name().hash(state);
    }
}

impl fmt::Debug for KeyFilter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "has_partner({:.4})", self.share)
    }
}
