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
use crate::formula::{Aside, Failure, Formula, Nature, Run};
use crate::kernels::cast::CastMode;
use crate::types;
use crate::value::Value;

#[derive(Clone)]
pub struct Args {
    pub name: String,
    pub values: Vec<Value>,
    /// Where the user wrote each value. Defaults have no place.
    pub spans: Vec<Span>,
    /// If set, a NULL from arguments that are not NULL is an error with this cause.
    pub failure: Option<&'static str>,
    pub dialect: Dialect,
}

impl Args {
    pub fn new(name: &str, values: impl IntoIterator<Item = Value>, dialect: Dialect) -> Self {
        Self {
            name: name.to_owned(),
            values: values.into_iter().collect(),
            spans: Vec::new(),
            failure: None,
            dialect,
        }
    }

    /// Arguments for this function to pass to another.
    pub fn call(&self, name: &str, values: impl IntoIterator<Item = Value>) -> Self {
        Self::new(name, values, self.dialect)
    }

    pub fn count(&self) -> usize {
        self.values.len()
    }

    pub fn value(&self, index: usize) -> Value {
        self.values[index].clone()
    }

    pub fn ty(&self, index: usize) -> &DataType {
        &self.values[index].ty
    }

    /// Fills in the argument at `index` if the call ends just before it.
    pub fn or(mut self, index: usize, default: impl Into<ScalarValue>) -> Self {
        if self.count() == index {
            self.values.push(Value::literal(default));
        }
        self
    }

    /// A function whose name starts with `try_` gives NULL where its namesake fails.
    pub(crate) fn is_try(&self) -> bool {
        self.name.starts_with("try_")
    }

    pub(crate) fn or_fail(self, cause: &'static str) -> Self {
        Self {
            failure: (!self.is_try()).then_some(cause),
            ..self
        }
    }

    pub(crate) fn or_fail_in_ansi(self, cause: &'static str) -> Self {
        if self.dialect.ansi {
            self.or_fail(cause)
        } else {
            self
        }
    }

    pub(crate) fn cast_mode(&self) -> CastMode {
        if self.is_try() {
            CastMode::Try
        } else {
            CastMode::Plain
        }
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

    pub fn place<T>(&self, index: usize, result: Result<T>) -> Result<T> {
        match self.spans.get(index) {
            Some(span) => result.at(span),
            None => result,
        }
    }

    pub(crate) fn mismatch(&self, index: usize, wanted: &str) -> Error {
        let found = types::name(self.ty(index));
        let mut error =
            Kind::Type.error(format!("`{}` needs {wanted} here, not {found}", self.name));
        error.span = self.spans.get(index).cloned();
        error
    }

    /// The argument, converted as Spark would.
    pub fn get(&self, index: usize, ty: &DataType) -> Result<Value> {
        if !types::converts_implicitly(self.ty(index), ty, self.dialect) {
            return Err(self.mismatch(index, &types::name(ty)));
        }
        // Text may name its own zone, so it is first read as an instant.
        let is_local_text = *ty == types::TIMESTAMP_NTZ && *self.ty(index) == DataType::Utf8;
        let step = if is_local_text {
            &types::timestamp()
        } else {
            ty
        };
        Ok(self
            .value(index)
            .cast_with(step, self.cast_mode(), self.dialect)
            .cast(ty, self.dialect))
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
            Err(self.mismatch(index, wanted))
        } else {
            Ok(self)
        }
    }

    /// Text or bytes, as bytes.
    pub fn bytes(&self, index: usize) -> Result<Value> {
        self.get(index, &DataType::Binary)
            .map_err(|error| error.help("convert it with CAST(... AS STRING)"))
    }

    pub(crate) fn orderable(&self, index: usize) -> Result<Value> {
        if types::is_orderable(self.ty(index)) {
            Ok(self.value(index))
        } else {
            Err(self.mismatch(index, "a type with an order"))
        }
    }

    /// An array, and the type of its items.
    pub fn array(&self, index: usize) -> Result<(Value, DataType)> {
        match self.ty(index) {
            DataType::List(item) => Ok((self.value(index), item.data_type().clone())),
            DataType::Null => Ok((Value::null(&types::array(DataType::Null)), DataType::Null)),
            _ => Err(self.mismatch(index, "an array")),
        }
    }

    pub fn constant_text(&self, index: usize) -> Result<String> {
        self.place(index, self.values[index].constant_text(self.dialect))
    }

    pub(crate) fn is_null_constant(&self, index: usize) -> bool {
        self.values[index]
            .constant()
            .is_ok_and(|value| value.is_null())
    }

    pub(crate) fn constant_integer(&self, index: usize) -> Result<i64> {
        self.place(index, self.values[index].constant_integer())
    }

    /// Checks a pattern now if it is a constant, so that the error has a place and comes before any write.
    pub fn checked<T>(self, index: usize, compile: fn(&str) -> Result<T>) -> Result<Self> {
        if let Some(Ok(pattern)) = self
            .values
            .get(index)
            .map(|value| value.constant_text(self.dialect))
        {
            self.place(index, compile(&pattern))?;
        }
        Ok(self)
    }

    /// Runs our own code over the arguments, as these `types`.
    #[track_caller]
    pub fn kernel(
        &self,
        types: &[DataType],
        returns: DataType,
        run: fn(&[ArrayRef]) -> Result<ArrayRef>,
    ) -> Result<Value> {
        self.kernel_with(Aside(run), types, returns, |Aside(run), columns| {
            run(columns)
        })
    }

    /// The same for code that needs more than the arguments. It is given what it `held`.
    #[track_caller]
    pub fn kernel_with<Held: PartialEq + Hash + Send + Sync + 'static>(
        &self,
        held: Held,
        types: &[DataType],
        returns: DataType,
        run: Run<Held>,
    ) -> Result<Value> {
        let failure = self.failure.map(|cause| Failure {
            cause,
            dialect: self.dialect,
        });
        let formula =
            Formula::new(&self.name, held, run).with_nature(Nature::in_dialect(self.dialect));
        Ok(formula
            .with_failure(failure)
            .call(self.all(types)?, returns))
    }

    /// A map, and the types of its keys and values.
    pub fn map(&self, index: usize) -> Result<(Value, DataType, DataType)> {
        let (key, value) =
            types::map_parts(self.ty(index)).ok_or_else(|| self.mismatch(index, "a map"))?;
        Ok((self.value(index), key.clone(), value.clone()))
    }

    /// The entries of a constant map of options, if there is one at `index`.
    pub fn options(&self, index: usize) -> Result<Vec<(String, String)>> {
        if index >= self.count() {
            return Ok(Vec::new());
        }
        let map = self
            .place(
                index,
                self.map(index)?
                    .0
                    .cast(&types::map(DataType::Utf8, DataType::Utf8), self.dialect)
                    .constant(),
            )?
            .to_array()?;
        let keys = map.as_map().keys().as_string::<i32>();
        let values = map.as_map().values().as_string::<i32>();
        Ok((0..keys.len())
            .map(|at| (keys.value(at).to_owned(), values.value(at).to_owned()))
            .collect())
    }

    pub fn library(
        &self,
        function: Arc<ScalarUDF>,
        types: &[DataType],
        returns: DataType,
    ) -> Result<Value> {
        Ok(Value::library(function, self.all(types)?, returns))
    }
}
