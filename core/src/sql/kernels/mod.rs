//! Spark's values, computed on Arrow arrays. Nothing here knows about SQL text or plans.

pub mod calendar;
pub mod cast;
pub mod csv;
pub mod decimal;
pub mod hash;
pub mod interval;
pub mod json;
pub mod json_path;
pub mod nested;
pub mod number;
pub mod number_format;
pub mod pattern;
pub mod printf;
pub mod regex;
pub mod rowwise;
pub mod text;
pub mod wire;

use std::cell::RefCell;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::rc::Rc;
use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, NullBufferBuilder, PrimitiveArray, new_null_array};
use datafusion::arrow::datatypes::{ArrowPrimitiveType, DataType};
use datafusion::logical_expr::{ColumnarValue, ScalarFunctionArgs, ScalarUDFImpl, Signature, Volatility};
use datafusion::scalar::ScalarValue;

use super::dialect::Dialect;
use crate::error::Result;

pub type Run = Box<dyn Fn(&[ArrayRef]) -> Result<ArrayRef> + Send + Sync>;

/// A closure as a DataFusion function. The resolver has settled its types.
pub struct Kernel {
    name: String,
    takes: Vec<DataType>,
    returns: DataType,
    run: Run,
    dialect: Dialect,
    signature: Signature,
}

impl Kernel {
    pub fn new(name: String, takes: Vec<DataType>, returns: DataType, volatility: Volatility, run: Run) -> Self {
        let dialect = Dialect::current();
        // DataFusion tells expressions apart by their printed names.
        let name = format!("{name}<{}>{}", super::types::name(&returns), dialect.label());
        Self { name, takes, returns, run, dialect, signature: Signature::variadic_any(volatility) }
    }

    /// In ANSI mode most kernels fail on some values. So does an assertion, which is volatile.
    pub fn may_fail(&self) -> bool {
        self.dialect.ansi || self.signature.volatility == Volatility::Volatile
    }
}

impl ScalarUDFImpl for Kernel {
    fn name(&self) -> &str {
        &self.name
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, _: &[DataType]) -> datafusion::error::Result<DataType> {
        Ok(self.returns.clone())
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> datafusion::error::Result<ColumnarValue> {
        let is_constant = self.signature.volatility == Volatility::Immutable
            && call.args.iter().all(|arg| matches!(arg, ColumnarValue::Scalar(_)));
        let rows = if is_constant { 1 } else { call.number_rows };
        let columns = arguments(call.args, &self.takes, rows)?;
        let result = self.dialect.apply(|| (self.run)(&columns))?;
        if is_constant {
            return Ok(ColumnarValue::Scalar(ScalarValue::try_from_array(&result, 0)?));
        }
        Ok(ColumnarValue::Array(result))
    }
}

/// To learn whether a condition rejects the rows that an outer join pads, the optimizer tries it on a NULL of no type.
pub fn arguments(
    args: Vec<ColumnarValue>,
    types: &[DataType],
    rows: usize,
) -> datafusion::error::Result<Vec<ArrayRef>> {
    let typed = |(arg, ty): (ColumnarValue, &DataType)| {
        if arg.data_type().is_null() { Ok(new_null_array(ty, rows)) } else { arg.into_array(rows) }
    };
    args.into_iter().zip(types).map(typed).collect()
}

impl PartialEq for Kernel {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Eq for Kernel {}

impl Hash for Kernel {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}

impl fmt::Debug for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

fn build<T: ArrowPrimitiveType>(values: impl Iterator<Item = Option<T::Native>>, to: &DataType) -> ArrayRef {
    let mut nulls = NullBufferBuilder::new(values.size_hint().0);
    let values: Vec<_> = values.inspect(|value| nulls.append(value.is_some())).map(Option::unwrap_or_default).collect();
    Arc::new(PrimitiveArray::<T>::new(values.into(), nulls.finish()).with_data_type(to.clone()))
}

/// Remembers the last things compiled. A pattern is an argument like any other, yet nearly always constant.
pub struct Latest<T>(RefCell<Vec<(String, Rc<T>)>>);

impl<T> Latest<T> {
    const KEPT: usize = 8;

    const fn new() -> Self {
        Self(RefCell::new(Vec::new()))
    }

    fn get(&self, text: &str, compile: fn(&str) -> Result<T>) -> Result<Rc<T>> {
        let mut latest = self.0.borrow_mut();
        if let Some((_, compiled)) = latest.iter().find(|(known, _)| known == text) {
            return Ok(compiled.clone());
        }
        let compiled = Rc::new(compile(text)?);
        latest.truncate(Self::KEPT - 1);
        latest.insert(0, (text.to_owned(), compiled.clone()));
        Ok(compiled)
    }
}
