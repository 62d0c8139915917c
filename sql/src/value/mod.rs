//! An expression together with the type that Spark gives it.
//!
//! This file makes a [`Value`], compares it, and computes one that is constant. [`cast`] changes
//! its type, and [`condition`] builds `CASE`, `AND` and `OR`.

mod cast;
mod condition;

use std::hash::Hash;
use std::sync::Arc;

pub(crate) use condition::may_fail;
pub use condition::{balanced, is_repeatable};
use datafusion::arrow::array::{ArrayRef, AsArray};
use datafusion::arrow::datatypes::{DataType, Float64Type};
use datafusion::logical_expr::{Expr, Operator, ScalarUDF, binary_expr, lit};
use datafusion::scalar::ScalarValue;

use crate::diagnostic::{Result, bail};
use crate::dialect::Dialect;
use crate::formula::{Formula, FormulaFn, Trend, Uncompared};
use crate::kernels::{interval, nested, number};
use crate::plan::correlation;
use crate::plan::evaluate::evaluate;

/// An expression of DataFusion's, with its type as one of Spark's [`types`](crate::types).
#[derive(Debug, Clone, PartialEq)]
pub struct Value {
    pub expr: Expr,
    pub ty: DataType,
}

// Making values.
impl Value {
    pub fn new(expr: Expr, ty: DataType) -> Self {
        Self { expr, ty }
    }

    pub fn literal(value: impl Into<ScalarValue>) -> Self {
        let value = value.into();
        let ty = value.data_type();
        Self::new(lit(value), ty)
    }

    pub fn null(ty: &DataType) -> Self {
        let null = ScalarValue::try_new_null(ty).unwrap_or(ScalarValue::Null);
        Self::new(lit(null), ty.clone())
    }

    pub fn boolean(expr: Expr) -> Self {
        Self::new(expr, DataType::Boolean)
    }

    /// Runs our own code over whole arrays.
    #[track_caller]
    pub fn kernel(
        name: impl Into<String>,
        args: impl IntoIterator<Item = Self>,
        ty: DataType,
        run: fn(&[ArrayRef]) -> Result<ArrayRef>,
    ) -> Self {
        Formula::new(name, Uncompared(run), |Uncompared(run), columns| {
            run(columns)
        })
        .call(args, ty)
    }

    /// A [`Self::kernel`] for code that needs more than the arrays. It is also given `held`.
    #[track_caller]
    pub fn kernel_with<Held: PartialEq + Hash + Send + Sync + 'static>(
        name: impl Into<String>,
        held: Held,
        args: impl IntoIterator<Item = Self>,
        ty: DataType,
        run: FormulaFn<Held>,
    ) -> Self {
        Formula::new(name, held, run).call(args, ty)
    }

    /// Calls a function of DataFusion's that gives Spark's value, though perhaps not its type.
    pub fn library(
        function: Arc<ScalarUDF>,
        args: impl IntoIterator<Item = Self>,
        ty: DataType,
    ) -> Self {
        let args = args.into_iter().map(|arg| arg.expr).collect();
        Self::retyped(function.call(args), ty)
    }

    /// Applies an operator of DataFusion's, between values of one type.
    pub fn apply(self, op: Operator, right: Self) -> Self {
        Self::new(binary_expr(self.expr, op, right.expr), self.ty)
    }
}

// Intervals.
impl Value {
    /// An interval's count of months or microseconds.
    pub fn count(self) -> Self {
        Self::kernel("count", [self], DataType::Int64, |columns| {
            Ok(interval::counts(&columns[0]))
        })
    }

    /// Computes with an interval's [count](Self::count), and gives an interval of type `ty`.
    pub(crate) fn map_count(
        self,
        ty: &DataType,
        change: impl FnOnce(Self) -> Result<Self>,
    ) -> Result<Self> {
        let count = change(self.count())?.cast(&DataType::Int64, Dialect::DEFAULT);
        let value = Self::kernel_with(
            "interval",
            ty.clone(),
            [count],
            ty.clone(),
            |ty, columns| Ok(interval::of_counts(&columns[0], ty)),
        );
        Ok(value)
    }
}

// Comparing.
impl Value {
    /// The value with only one zero and one NaN, as a DOUBLE if it is a floating-point number.
    /// Arrow tells -0.0 from 0.0, and one NaN from another. Spark does not.
    pub fn without_negative_zero(self) -> Self {
        if !self.ty.is_floating() {
            return self;
        }
        let double = self.cast(&DataType::Float64, Dialect::DEFAULT);
        let formula = Formula::new("one_zero", (), |(), columns| {
            let doubles = columns[0].as_primitive::<Float64Type>();
            // -0.0 + 0.0 is 0.0.
            let normal = doubles.unary::<_, Float64Type>(|double| number::one_nan(double + 0.0));
            Ok(Arc::new(normal))
        });
        let formula = formula.with_trend(Trend::Level);
        formula.call([double], DataType::Float64)
    }

    /// Bytes that compare as the value does, with NULL first. They are never NULL themselves.
    pub fn key(self) -> Self {
        Self::kernel("key", [self], DataType::Binary, |columns| {
            Ok(Arc::new(nested::comparable(columns)?.try_into_binary()?))
        })
    }

    /// The condition `<=>`, between values of one type.
    pub(crate) fn same_as(self, other: Self) -> Expr {
        if self.reads_columns() && other.reads_columns() {
            // Given `<=>` in a join, DataFusion lets NULLs match in `=` too.
            self.key().expr.eq(other.key().expr)
        } else {
            binary_expr(self.expr, Operator::IsNotDistinctFrom, other.expr)
        }
    }

    /// The condition `IS NULL`.
    pub fn is_null(&self) -> Expr {
        self.expr.clone().is_null()
    }

    /// Whether it reads a column, of its own row or of the row around its subquery.
    fn reads_columns(&self) -> bool {
        self.expr.any_column_refs() || self.expr.contains_outer()
    }
}

// Constants.
impl Value {
    /// Computes a value that depends on no row.
    pub fn constant(&self) -> Result<ScalarValue> {
        if let Expr::Literal(value, _) = &self.expr {
            return Ok(value.clone());
        }
        if self.reads_columns() || correlation::has_subquery(&self.expr) {
            bail!(Invalid, "this must be a constant");
        }
        evaluate(self.expr.clone())
    }

    /// Computes a constant of any type, as text.
    pub fn constant_text(&self, dialect: Dialect) -> Result<String> {
        match self.clone().cast(&DataType::Utf8, dialect).constant()? {
            ScalarValue::Utf8(Some(text)) => Ok(text),
            _ => bail!(Invalid, "this must not be NULL"),
        }
    }

    /// Computes a constant whose text is a whole number.
    pub(crate) fn constant_integer(&self) -> Result<i64> {
        match self.constant_text(Dialect::DEFAULT)?.parse() {
            Ok(number) => Ok(number),
            Err(_) => bail!(Type, "this must be a whole number"),
        }
    }
}
