//! "One of these keys", as a condition. The optimizer carries it down to the scans, which then
//! skip files and pages.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use datafusion::arrow::array::{Array, ArrayRef, BooleanArray, BooleanBufferBuilder, UInt32Array};
use datafusion::arrow::compute::{cast, filter, take_arrays};
use datafusion::arrow::datatypes::DataType;
use datafusion::common::HashSet;
use datafusion::logical_expr::{
    ColumnarValue, Expr, Operator, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature,
    Volatility,
};
use datafusion::physical_optimizer::pruning::MAX_IN_LIST_SIZE;
use datafusion::scalar::ScalarValue;
use lakeloom_sql::diagnostic::Result;
use lakeloom_sql::value::balanced;

use super::multiset::{RowId, row_ids};
use crate::engine::Sieve;

/// How many of a key's columns are also tested one by one. A key may be a whole wide row.
const SINGLE_COLUMNS: usize = 16;

/// The function that says whether its arguments are one of a set of keys.
struct IsOneOf {
    /// A name of its own, because DataFusion tells functions apart by their names.
    name: String,
    ids: HashSet<RowId>,
    /// A quick test that comes before the exact one.
    sieve: Option<Sieve>,
    types: Vec<DataType>,
    /// The distinct values of the first column.
    values: ArrayRef,
    signature: Signature,
}

/// Whether `exprs` have the values of one of the rows of `keys`. NULL equals NULL.
pub(crate) fn is_one_of(exprs: Vec<Expr>, keys: &[ArrayRef]) -> Result<Expr> {
    let first_column = &keys[0];
    let mut ids = HashSet::new();
    let mut is_new = Vec::with_capacity(first_column.len());
    for id in row_ids(keys, first_column.len())? {
        is_new.push(ids.insert(id));
    }
    let function = IsOneOf {
        name: format!("among_{}", uuid::Uuid::new_v4().simple()),
        ids,
        sieve: Sieve::of(keys)?,
        types: keys.iter().map(|key| key.data_type().clone()).collect(),
        values: filter(first_column, &is_new.into())?,
        signature: Signature::variadic_any(Volatility::Immutable),
    };
    Ok(ScalarUDF::from(function).call(exprs))
}

/// The same test, in the form that serves skipping best. Keys of no columns allow all rows.
pub(crate) fn are_among(exprs: Vec<Expr>, keys: &[ArrayRef]) -> Result<Expr> {
    let mut conditions = Vec::new();
    // A condition on one column can pass into one side of a join, and skip files there.
    for (expr, values) in exprs.iter().zip(keys).take(SINGLE_COLUMNS) {
        conditions.push(is_one_of(vec![expr.clone()], std::slice::from_ref(values))?);
    }
    if exprs.len() > 1 {
        conditions.push(is_one_of(exprs, keys)?);
    }
    Ok(balanced(conditions, Operator::And))
}

/// Whether a condition is [`is_one_of`] on a column.
pub(crate) fn asks_for_keys(condition: &Expr) -> bool {
    Wanted::of_keys(condition).is_some()
}

/// Whether a condition is [`is_one_of`] on several values at once.
pub(crate) fn asks_for_whole_keys(condition: &Expr) -> bool {
    let Expr::ScalarFunction(call) = condition else {
        return false;
    };
    call.args.len() > 1 && call.func.inner().downcast_ref::<IsOneOf>().is_some()
}

/// The values that a condition allows in one column.
pub(crate) struct Wanted {
    pub column: String,
    pub values: ArrayRef,
}

impl Wanted {
    pub(crate) fn of(condition: &Expr) -> Option<Self> {
        Self::of_keys(condition).or_else(|| Self::of_long_list(condition))
    }

    /// What `column IN (constants)` allows, if DataFusion would not skip anything by so many.
    fn of_long_list(condition: &Expr) -> Option<Self> {
        let Expr::InList(test) = condition else {
            return None;
        };
        if test.negated || test.list.len() <= MAX_IN_LIST_SIZE {
            return None;
        }
        let constants = test.list.iter().map(|item| item.as_literal().cloned());
        Some(Self {
            column: test.expr.try_as_col()?.name.clone(),
            values: ScalarValue::iter_to_array(constants.collect::<Option<Vec<_>>>()?).ok()?,
        })
    }

    /// What [`is_one_of`] allows, on a column or on a wider integer made of one.
    fn of_keys(condition: &Expr) -> Option<Self> {
        let Expr::ScalarFunction(call) = condition else {
            return None;
        };
        let values = call.func.inner().downcast_ref::<IsOneOf>()?.values.clone();
        let column = match &call.args[..] {
            [Expr::Cast(wider)] if values.data_type().is_integer() => &*wider.expr,
            [key] => key,
            _ => return None,
        };
        Some(Self {
            column: column.try_as_col()?.name.clone(),
            values,
        })
    }

    /// These values for a column of this type, if a cast from it loses nothing.
    pub(crate) fn in_column_of(self, ty: &DataType) -> Option<Self> {
        let given = self.values.data_type();
        let is_narrower =
            ty.is_integer() && given.is_integer() && ty.primitive_width() < given.primitive_width();
        if ty != given && !is_narrower {
            return None;
        }
        let values = cast(&self.values, ty).ok()?;
        Some(Self { values, ..self })
    }
}

impl ScalarUDFImpl for IsOneOf {
    fn name(&self) -> &str {
        &self.name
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
        let columns = lakeloom_sql::formula::arguments(call.args, &self.types, call.number_rows)?;
        let rows = call.number_rows;
        let candidates = match &self.sieve {
            Some(sieve) => UInt32Array::from_iter_values(sieve.passes(&columns)?.set_indices_u32()),
            None => UInt32Array::from_iter_values(0..rows as u32),
        };
        let keys = take_arrays(&columns, &candidates, None)?;
        let mut found = BooleanBufferBuilder::new(rows);
        found.append_n(rows, false);
        for (row, id) in candidates
            .values()
            .iter()
            .zip(row_ids(&keys, candidates.len())?)
        {
            found.set_bit(*row as usize, self.ids.contains(&id));
        }
        Ok(ColumnarValue::Array(Arc::new(BooleanArray::from(
            found.finish(),
        ))))
    }
}

impl PartialEq for IsOneOf {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Eq for IsOneOf {}

impl Hash for IsOneOf {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}

impl fmt::Debug for IsOneOf {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}
