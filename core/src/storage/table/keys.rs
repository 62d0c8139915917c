//! "Among these keys", as a condition. The optimizer carries it down to the scans, which then skip files and row groups.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use datafusion::arrow::array::{Array, ArrayRef, AsArray, BooleanArray};
use datafusion::arrow::compute::{cast, filter, sort};
use datafusion::arrow::datatypes::{DataType, Int64Type};
use datafusion::common::HashSet;
use datafusion::logical_expr::{
    ColumnarValue, Expr, Operator, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature,
    Volatility, ident, lit,
};
use datafusion::scalar::ScalarValue;
use itertools::Itertools;
use lakeloom_sql::diagnostic::Result;
use lakeloom_sql::value::balanced;

use super::multiset::{RowId, row_ids};

/// Row groups are skipped by this many ranges, which together cover the keys.
const RANGES: usize = 16;

struct Among {
    /// DataFusion tells functions apart by their names.
    name: String,
    ids: HashSet<RowId>,
    types: Vec<DataType>,
    /// The distinct values of the first column.
    values: ArrayRef,
    signature: Signature,
}

/// Whether `exprs` have the values of one of the rows of `keys`. NULL equals NULL.
pub(crate) fn is_one_of(exprs: Vec<Expr>, keys: &[ArrayRef]) -> Result<Expr> {
    let mut ids = HashSet::new();
    let is_first = row_ids(keys, keys[0].len())?
        .into_iter()
        .map(|id| ids.insert(id))
        .collect_vec();
    let (name, values) = (
        format!("among_{}", uuid::Uuid::new_v4().simple()),
        filter(&keys[0], &is_first.into())?,
    );
    let types = keys.iter().map(|key| key.data_type().clone()).collect();
    Ok(ScalarUDF::from(Among {
        name,
        ids,
        types,
        values,
        signature: Signature::variadic_any(Volatility::Immutable),
    })
    .call(exprs))
}

/// The values that a condition allows in one column.
pub(crate) struct Wanted {
    pub column: String,
    pub values: ArrayRef,
}

impl Wanted {
    /// None unless the condition is [`is_one_of`], on a column or on a wider integer made of one.
    pub(crate) fn of(condition: &Expr) -> Option<Self> {
        let Expr::ScalarFunction(call) = condition else {
            return None;
        };
        let values = call.func.inner().downcast_ref::<Among>()?.values.clone();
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

    /// The same for a column of this type, if a cast from it loses nothing.
    pub(crate) fn in_column_of(self, ty: &DataType) -> Option<Self> {
        let given = self.values.data_type();
        let is_narrower =
            ty.is_integer() && given.is_integer() && ty.primitive_width() < given.primitive_width();
        (ty == given || is_narrower).then_some(Self {
            values: cast(&self.values, ty).ok()?,
            ..self
        })
    }

    pub(crate) fn holds(
        &self,
        values: impl ExactSizeIterator<Item = ScalarValue>,
    ) -> Result<Vec<bool>> {
        if values.len() == 0 {
            return Ok(Vec::new());
        }
        let ids = |values: &ArrayRef| row_ids(std::slice::from_ref(values), values.len());
        let wanted: HashSet<_> = ids(&self.values)?.into_iter().collect();
        Ok(ids(&ScalarValue::iter_to_array(values)?)?
            .iter()
            .map(|id| wanted.contains(id))
            .collect())
    }

    /// A wider condition that Parquet's statistics can answer. Its ranges end at the widest gaps between the values.
    pub(crate) fn ranges(&self) -> Result<Expr> {
        let (nulls, column) = (self.values.null_count(), ident(&self.column));
        let sorted = sort(&self.values, None)?.slice(nulls, self.values.len() - nulls);
        let starts = gaps(&sorted)?
            .into_iter()
            .zip(1..)
            .k_largest(RANGES - 1)
            .map(|(_, start)| start);
        let bounds = starts.chain([0, sorted.len()]).sorted().dedup();
        let value = |index| ScalarValue::try_from_array(&sorted, index).map(lit);
        let range = |(start, end): (usize, usize)| {
            Ok(column
                .clone()
                .gt_eq(value(start)?)
                .and(column.clone().lt_eq(value(end - 1)?)))
        };
        let null = (nulls > 0).then(|| Ok(column.clone().is_null()));
        Ok(balanced(
            bounds
                .tuple_windows()
                .map(range)
                .chain(null)
                .collect::<Result<_>>()?,
            Operator::Or,
        ))
    }
}

/// How far each value is from the next. Texts are the further apart, the sooner they differ.
fn gaps(sorted: &ArrayRef) -> Result<Vec<u64>> {
    if let Some(texts) = sorted.as_string_opt::<i32>() {
        let shared = |(a, b): (&str, &str)| {
            a.bytes().zip(b.bytes()).take_while(|(a, b)| a == b).count() as u64
        };
        return Ok(texts
            .iter()
            .flatten()
            .tuple_windows()
            .map(|pair| u64::MAX - shared(pair))
            .collect());
    }
    let numbers = cast(sorted, &DataType::Int64)?;
    Ok(numbers
        .as_primitive::<Int64Type>()
        .values()
        .iter()
        .tuple_windows()
        .map(|(a, b)| a.abs_diff(*b))
        .collect())
}

impl ScalarUDFImpl for Among {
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
        let found = row_ids(&columns, call.number_rows)?
            .iter()
            .map(|id| self.ids.contains(id))
            .collect_vec();
        Ok(ColumnarValue::Array(Arc::new(BooleanArray::from(found))))
    }
}

impl PartialEq for Among {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Eq for Among {}

impl Hash for Among {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}

impl fmt::Debug for Among {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}
