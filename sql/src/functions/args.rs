//! A call's arguments, and the errors about them.

use std::hash::Hash;
use std::sync::Arc;

use datafusion::arrow::array::{Array, ArrayRef, AsArray};
use datafusion::arrow::datatypes::DataType;
use datafusion::logical_expr::ScalarUDF;
use datafusion::scalar::ScalarValue;

use crate::diagnostic::span::Span;
use crate::diagnostic::{At, Error, Kind, Result};
use crate::dialect::Dialect;
use crate::formula::{Failure, Formula, FormulaFn, Nature, Trend, Uncompared};
use crate::kernels::cast::CastMode;
use crate::types;
use crate::value::Value;

/// One call of a function, with its arguments resolved.
#[derive(Clone)]
pub struct Args {
    /// The name that the function is called by. Errors show it, and formulas are named after it.
    pub name: String,
    pub values: Vec<Value>,
    /// Where the user wrote each value. Defaults have no place.
    pub spans: Vec<Span>,
    /// The cause to report where arguments that are not NULL give NULL. Without one, NULL stands.
    pub failure: Option<&'static str>,
    pub trend: Trend,
    pub dialect: Dialect,
}

/// Making a call, and making one call of another.
impl Args {
    pub fn new(name: &str, values: impl IntoIterator<Item = Value>, dialect: Dialect) -> Self {
        Self {
            name: name.to_owned(),
            values: values.into_iter().collect(),
            spans: Vec::new(),
            failure: None,
            trend: Trend::Unknown,
            dialect,
        }
    }

    /// Arguments for this function to pass to another.
    pub fn call(&self, name: &str, values: impl IntoIterator<Item = Value>) -> Self {
        Self::new(name, values, self.dialect)
    }

    /// The same call with other values.
    pub fn with(&self, values: impl IntoIterator<Item = Value>) -> Self {
        Self {
            values: values.into_iter().collect(),
            ..self.clone()
        }
    }

    /// The same values under another name, which tells one kernel of a function from another.
    pub fn named(self, name: &str) -> Self {
        Self {
            name: name.to_owned(),
            ..self
        }
    }

    /// The same call, of a kernel whose result has this trend.
    pub(super) fn with_trend(self, trend: Trend) -> Self {
        Self { trend, ..self }
    }

    /// The same call in another dialect.
    pub(super) fn in_dialect(self, dialect: Dialect) -> Self {
        Self { dialect, ..self }
    }

    /// Fills in the argument at `index` if the call ends just before it.
    pub fn or(mut self, index: usize, default: impl Into<ScalarValue>) -> Self {
        if self.count() == index {
            self.values.push(Value::literal(default));
        }
        self
    }
}

/// Choosing between an error and NULL.
impl Args {
    /// Whether the name starts with `try_`. Such a function gives NULL where its namesake fails.
    pub(crate) fn is_try(&self) -> bool {
        self.name.starts_with("try_")
    }

    /// Makes it an error for the formula to give NULL, unless this is a `try_` function.
    pub(crate) fn or_fail(mut self, cause: &'static str) -> Self {
        self.failure = if self.is_try() { None } else { Some(cause) };
        self
    }

    /// Does what [`Self::or_fail`] does, but only in ANSI mode.
    pub(crate) fn or_fail_in_ansi(self, cause: &'static str) -> Self {
        if self.dialect.ansi {
            self.or_fail(cause)
        } else {
            self
        }
    }

    /// How the arguments are converted: a `try_` function takes a bad one for NULL.
    pub(crate) fn cast_mode(&self) -> CastMode {
        if self.is_try() {
            CastMode::Try
        } else {
            CastMode::Plain
        }
    }
}

/// Reading the arguments.
impl Args {
    pub fn count(&self) -> usize {
        self.values.len()
    }

    pub fn value(&self, index: usize) -> Value {
        self.values[index].clone()
    }

    pub fn ty(&self, index: usize) -> &DataType {
        &self.values[index].ty
    }

    /// The argument, converted as Spark would.
    pub fn get(&self, index: usize, ty: &DataType) -> Result<Value> {
        if !types::converts_implicitly(self.ty(index), ty, self.dialect) {
            return Err(self.mismatch(index, &types::name(ty)));
        }
        // Text may name its own zone, so it is first read as an instant.
        let is_local_text = *ty == types::TIMESTAMP_NTZ && *self.ty(index) == DataType::Utf8;
        let via = if is_local_text {
            &types::timestamp()
        } else {
            ty
        };
        let value = self
            .value(index)
            .cast_with(via, self.cast_mode(), self.dialect);
        Ok(value.cast(ty, self.dialect))
    }

    /// The arguments as these types. The last type serves for all further arguments.
    pub fn all(&self, types: &[DataType]) -> Result<Vec<Value>> {
        (0..self.count())
            .map(|index| self.get(index, &types[index.min(types.len() - 1)]))
            .collect()
    }

    /// A number of any type. Text counts as a double.
    pub fn number(&self, index: usize) -> Result<Value> {
        match self.ty(index) {
            DataType::Utf8 | DataType::Null => self.get(index, &DataType::Float64),
            ty if ty.is_numeric() => Ok(self.value(index)),
            _ => Err(self.mismatch(index, "a number")),
        }
    }

    /// Text or bytes, as bytes.
    pub fn bytes(&self, index: usize) -> Result<Value> {
        self.get(index, &DataType::Binary)
            .map_err(|error| error.help("convert it with CAST(... AS STRING)"))
    }

    /// A value of any type that can be sorted.
    pub(crate) fn orderable(&self, index: usize) -> Result<Value> {
        if !types::is_orderable(self.ty(index)) {
            return Err(self.mismatch(index, "a type with an order"));
        }
        Ok(self.value(index))
    }

    /// An array, and the type of its items.
    pub fn array(&self, index: usize) -> Result<(Value, DataType)> {
        match self.ty(index) {
            DataType::List(item) => Ok((self.value(index), item.data_type().clone())),
            DataType::Null => Ok((Value::null(&types::array(DataType::Null)), DataType::Null)),
            _ => Err(self.mismatch(index, "an array")),
        }
    }

    /// A map, and the types of its keys and values.
    pub fn map(&self, index: usize) -> Result<(Value, DataType, DataType)> {
        let Some((key_type, value_type)) = types::map_parts(self.ty(index)) else {
            return Err(self.mismatch(index, "a map"));
        };
        Ok((self.value(index), key_type.clone(), value_type.clone()))
    }

    pub fn constant_text(&self, index: usize) -> Result<String> {
        self.place(index, self.values[index].constant_text(self.dialect))
    }

    pub(crate) fn constant_integer(&self, index: usize) -> Result<i64> {
        self.place(index, self.values[index].constant_integer())
    }

    pub(crate) fn is_null_constant(&self, index: usize) -> bool {
        let constant = self.values[index].constant();
        constant.is_ok_and(|value| value.is_null())
    }

    /// The entries of a constant map of options, if there is one at `index`.
    pub fn options(&self, index: usize) -> Result<Vec<(String, String)>> {
        if index >= self.count() {
            return Ok(Vec::new());
        }
        let (map, _, _) = self.map(index)?;
        let map = map.cast(&types::map(DataType::Utf8, DataType::Utf8), self.dialect);
        let map = self.place(index, map.constant())?.to_array()?;
        let keys = map.as_map().keys().as_string::<i32>();
        let values = map.as_map().values().as_string::<i32>();
        let entry = |at| (keys.value(at).to_owned(), values.value(at).to_owned());
        Ok((0..keys.len()).map(entry).collect())
    }
}

/// Checking the arguments.
impl Args {
    /// Points an error at the argument at `index`.
    pub fn place<T>(&self, index: usize, result: Result<T>) -> Result<T> {
        match self.spans.get(index) {
            Some(span) => result.at(span),
            None => result,
        }
    }

    /// The error for an argument of the wrong type.
    pub(crate) fn mismatch(&self, index: usize, wanted: &str) -> Error {
        let found = types::name(self.ty(index));
        let message = format!("`{}` needs {wanted} here, not {found}", self.name);
        let mut error = Kind::Type.error(message);
        error.span = self.spans.get(index).cloned();
        error
    }

    /// Makes sure of an argument that Spark takes only as `ty`, or as NULL.
    pub fn exactly(self, index: usize, ty: &DataType) -> Result<Self> {
        match self.values.get(index) {
            Some(value) if value.ty != *ty && !value.ty.is_null() => {
                Err(self.mismatch(index, &types::name(ty)))
            }
            _ => Ok(self),
        }
    }

    /// Makes sure that an argument is not a bare NULL, where Spark needs a type.
    pub fn typed(self, index: usize, wanted: &str) -> Result<Self> {
        if self.ty(index).is_null() {
            return Err(self.mismatch(index, wanted));
        }
        Ok(self)
    }

    /// Checks a pattern now if it is a constant, so that the error has a place and comes before
    /// any write.
    pub fn checked<T>(self, index: usize, compile: impl Fn(&str) -> Result<T>) -> Result<Self> {
        if let Some(value) = self.values.get(index)
            && let Ok(pattern) = value.constant_text(self.dialect)
        {
            self.place(index, compile(&pattern))?;
        }
        Ok(self)
    }
}

/// Computing the result.
impl Args {
    /// Calls a function of DataFusion's on the arguments, as these `types`.
    pub fn library(
        &self,
        function: Arc<ScalarUDF>,
        types: &[DataType],
        returns: DataType,
    ) -> Result<Value> {
        Ok(Value::library(function, self.all(types)?, returns))
    }

    /// Runs our own code over the arguments, as these `types`.
    #[track_caller]
    pub fn kernel(
        &self,
        types: &[DataType],
        returns: DataType,
        run: fn(&[ArrayRef]) -> Result<ArrayRef>,
    ) -> Result<Value> {
        self.kernel_with(
            Uncompared(run),
            types,
            returns,
            |Uncompared(run), columns| run(columns),
        )
    }

    /// Runs code of our own that needs more than the arguments. It is given what it `held`.
    #[track_caller]
    pub fn kernel_with<Held: PartialEq + Hash + Send + Sync + 'static>(
        &self,
        held: Held,
        types: &[DataType],
        returns: DataType,
        run: FormulaFn<Held>,
    ) -> Result<Value> {
        let dialect = self.dialect;
        let failure = self.failure.map(|cause| Failure { cause, dialect });
        let formula = Formula::new(&self.name, held, run)
            .with_nature(Nature::in_dialect(dialect))
            .with_trend(self.trend)
            .with_failure(failure);
        Ok(formula.call(self.all(types)?, returns))
    }
}
