//! An expression together with the type that Spark gives it.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, AsArray};
use datafusion::arrow::datatypes::{DataType, Float64Type};
use datafusion::common::tree_node::TreeNode;
use datafusion::logical_expr::expr::Case;
use datafusion::logical_expr::{Expr, Operator, ScalarUDF, Volatility, binary_expr, cast, lit};
use datafusion::scalar::ScalarValue;
use itertools::Itertools;

use super::kernels::cast::Mode;
use super::kernels::{self, Kernel, Run, interval, nested, number};
use super::{correlation, dialect, types};
use crate::engine;
use crate::error::{Kind, Result, bail};

#[derive(Debug, Clone, PartialEq)]
pub struct Value {
    pub expr: Expr,
    pub ty: DataType,
}

impl Value {
    pub fn new(expr: Expr, ty: DataType) -> Self {
        Self { expr, ty }
    }

    pub fn literal(value: impl Into<ScalarValue>) -> Self {
        let value = value.into();
        Self { ty: value.data_type(), expr: lit(value) }
    }

    pub fn null(ty: &DataType) -> Self {
        Self::literal(ScalarValue::Null).cast(ty)
    }

    pub fn boolean(expr: Expr) -> Self {
        Self::new(expr, DataType::Boolean)
    }

    /// Runs our own code over whole arrays. Kernels with one name and type must compute the same.
    pub fn kernel(
        name: impl Into<String>,
        args: impl IntoIterator<Item = Self>,
        ty: DataType,
        run: impl Fn(&[ArrayRef]) -> Result<ArrayRef> + Send + Sync + 'static,
    ) -> Self {
        Self::call(name.into(), args, ty, Volatility::Immutable, Box::new(run))
    }

    /// A kernel that must run once for each row. It is given the columns, and the number of rows.
    pub fn volatile(
        name: impl Into<String>,
        args: Vec<Self>,
        ty: DataType,
        run: impl Fn(&[ArrayRef], usize) -> Result<ArrayRef> + Send + Sync + 'static,
    ) -> Self {
        let run = Box::new(move |columns: &[ArrayRef]| run(&columns[1..], columns[0].len()));
        let args = [Self::literal(true)].into_iter().chain(args);
        Self::call(name.into(), args, ty, Volatility::Volatile, run)
    }

    fn call(
        name: String,
        args: impl IntoIterator<Item = Self>,
        ty: DataType,
        volatility: Volatility,
        run: Run,
    ) -> Self {
        let (args, takes) = args.into_iter().map(|arg| (arg.expr, arg.ty)).unzip();
        Self::new(ScalarUDF::from(Kernel::new(name, takes, ty.clone(), volatility, run)).call(args), ty)
    }

    /// Calls a function of DataFusion's that gives Spark's value, though perhaps not its type.
    pub fn library(function: Arc<ScalarUDF>, args: impl IntoIterator<Item = Self>, ty: DataType) -> Self {
        Self::retyped(function.call(args.into_iter().map(|arg| arg.expr).collect()), ty)
    }

    /// Takes an expression of DataFusion's, whatever its type, as a `ty`.
    pub fn retyped(expr: Expr, ty: DataType) -> Self {
        Self::new(cast(expr, ty.clone()), ty)
    }

    /// `CAST`, for types that [`types::can_cast`] allows.
    pub fn cast(self, to: &DataType) -> Self {
        self.cast_with(to, Mode::Plain)
    }

    pub fn cast_with(self, to: &DataType, mode: Mode) -> Self {
        if self.ty == *to {
            return self;
        }
        // An assertion is NULL too, and must still run.
        if self.ty == DataType::Null
            && !self.expr.is_volatile()
            && let Ok(null) = ScalarValue::try_new_null(to)
        {
            return Self::new(lit(null), to.clone());
        }
        // The optimizer sees through its own casts, which lets it skip files.
        if types::widens(&self.ty, to) && !self.ty.is_null() {
            return Self::retyped(self.expr, to.clone());
        }
        let target = to.clone();
        Self::kernel(format!("cast_{mode:?}"), [self], to.clone(), move |args| {
            kernels::cast::cast(&args[0], &target, &mode)
        })
    }

    /// Even a cast that changes nothing makes a literal count with all digits of its type.
    pub fn cast_explicitly(self, to: &DataType, mode: Mode) -> Self {
        if self.ty == *to && to.is_integer() { Self::retyped(self.expr, self.ty) } else { self.cast_with(to, mode) }
    }

    /// Converts a value for a column, and fails on one that does not fit.
    pub fn assign(self, column: &str, to: &DataType) -> Result<Self> {
        if !types::converts_implicitly(&self.ty, to) {
            let (from, to) = (types::name(&self.ty), types::name(to));
            let error = Kind::Type.error(format!("the column `{column}` has type {to}, and the value has type {from}"));
            return Err(error.help(format!("convert it with CAST(... AS {})", to.to_uppercase())));
        }
        Ok(self.cast_with(to, Mode::Strict { column: column.to_owned() }))
    }

    /// Casts all values to the type that holds them all.
    pub fn unify(values: Vec<Self>) -> Result<(Vec<Self>, DataType)> {
        // Text holds any number and any date, even where those two have nothing in common.
        let has_text = values.iter().any(|value| value.ty == DataType::Utf8) && !dialect::ansi();
        let mut ty = if has_text { DataType::Utf8 } else { DataType::Null };
        for value in &values {
            match types::common(&ty, &value.ty) {
                Some(both) => ty = both,
                None => bail!(Type, "{} and {} have no type in common", types::name(&ty), types::name(&value.ty)),
            }
        }
        Ok((values.into_iter().map(|value| value.cast(&ty)).collect(), ty))
    }

    /// The same where Spark turns nothing into text, as in VALUES and `greatest`.
    pub fn unify_strictly(values: Vec<Self>) -> Result<(Vec<Self>, DataType)> {
        let other = values.iter().find(|value| !matches!(value.ty, DataType::Utf8 | DataType::Null));
        if let Some(other) = other.filter(|_| values.iter().any(|value| value.ty == DataType::Utf8)) {
            let error = Kind::Type.error(format!("string and {} have no type in common here", types::name(&other.ty)));
            return Err(error.help("CAST one of them"));
        }
        Self::unify(values)
    }

    /// `CASE WHEN`, over results of one type.
    pub fn case(branches: impl IntoIterator<Item = (Expr, Self)>, otherwise: Self) -> Self {
        let branches = branches.into_iter().collect_vec();
        if branches.is_empty() {
            return otherwise;
        }
        // The optimizer turns a CASE of booleans into AND and OR, which compute both of their sides.
        let is_guard = || may_fail(&otherwise.expr) || branches.iter().any(|(_, then)| may_fail(&then.expr));
        if otherwise.ty == DataType::Boolean && is_guard() {
            return Self::disguised(|hide| {
                let branches = branches.into_iter().map(|(when, then)| (when, hide(then.expr))).collect_vec();
                Self::case(branches, hide(otherwise.expr))
            });
        }
        let branches = branches.into_iter().map(|(when, then)| (Box::new(when), Box::new(then.expr))).collect();
        Self::new(Expr::Case(Case::new(None, branches, Some(Box::new(otherwise.expr)))), otherwise.ty)
    }

    /// A boolean that the optimizer leaves alone, because `build` makes it of conditions that are hidden as numbers.
    pub fn disguised(build: impl FnOnce(fn(Expr) -> Self) -> Self) -> Self {
        Self::retyped(build(|condition| Self::retyped(condition, DataType::Int8)).expr, DataType::Boolean)
    }

    /// This value, or NULL where `condition` holds.
    pub fn null_if(self, condition: Expr) -> Self {
        Self::case([(condition, Self::null(&self.ty))], self)
    }

    /// Computes with an interval's count of months or microseconds, and gives an interval of type `ty`.
    pub fn map_count(self, ty: &DataType, change: impl FnOnce(Self) -> Result<Self>) -> Result<Self> {
        let (count, to) = (change(self.count())?.cast(&DataType::Int64), ty.clone());
        Ok(Self::kernel("interval", [count], ty.clone(), move |columns| Ok(interval::of_counts(&columns[0], &to))))
    }

    /// An interval's count of months or microseconds.
    pub fn count(self) -> Self {
        Self::kernel("count", [self], DataType::Int64, |columns| Ok(interval::counts(&columns[0])))
    }

    /// An operator of DataFusion's, between values of one type.
    pub fn apply(self, op: Operator, right: Self) -> Self {
        Self::new(binary_expr(self.expr, op, right.expr), self.ty)
    }

    /// Arrow tells -0.0 from 0.0, and one NaN from another. Spark does not.
    pub fn one_zero(self) -> Self {
        if !self.ty.is_floating() {
            return self;
        }
        Self::kernel("one_zero", [self.cast(&DataType::Float64)], DataType::Float64, |columns| {
            Ok(Arc::new(columns[0].as_primitive::<Float64Type>().unary::<_, Float64Type>(|x| number::one_nan(x + 0.0))))
        })
    }

    /// Bytes that compare as the value does, with NULL first. They are never NULL themselves.
    pub fn key(self) -> Self {
        Self::kernel("key", [self], DataType::Binary, |columns| {
            Ok(Arc::new(nested::comparable(columns)?.try_into_binary()?))
        })
    }

    /// `<=>`, between values of one type. Given that operator in a join, DataFusion lets NULLs match in `=` too.
    pub fn same_as(self, other: Self) -> Expr {
        let varies = |side: &Self| side.expr.any_column_refs() || side.expr.contains_outer();
        match varies(&self) && varies(&other) {
            true => self.key().expr.eq(other.key().expr),
            false => binary_expr(self.expr, Operator::IsNotDistinctFrom, other.expr),
        }
    }

    pub fn is_null(&self) -> Expr {
        self.expr.clone().is_null()
    }

    /// Computes a value that depends on no row.
    pub fn constant(&self) -> Result<ScalarValue> {
        match &self.expr {
            Expr::Literal(value, _) => Ok(value.clone()),
            expr if expr.any_column_refs() || expr.contains_outer() || correlation::has_subquery(expr) => {
                bail!(Invalid, "this must be a constant")
            }
            expr => engine::evaluate(expr.clone()),
        }
    }

    pub fn constant_text(&self) -> Result<String> {
        match self.clone().cast(&DataType::Utf8).constant()? {
            ScalarValue::Utf8(Some(text)) => Ok(text),
            _ => bail!(Invalid, "this must not be NULL"),
        }
    }

    pub fn constant_integer(&self) -> Result<i64> {
        match self.constant_text()?.parse() {
            Ok(number) => Ok(number),
            Err(_) => bail!(Type, "this must be a whole number"),
        }
    }
}

/// Whether an expression can be written out again: it is not random, and has at most so many nodes.
pub fn is_repeatable(expr: &Expr, max_size: usize) -> bool {
    let mut nodes = 0..max_size;
    !expr.is_volatile() && matches!(expr.exists(|_| Ok(nodes.next().is_none())), Ok(false))
}

pub fn may_fail(expr: &Expr) -> bool {
    let is_risky = |part: &Expr| match part {
        Expr::ScalarFunction(call) if let Some(kernel) = call.func.inner().downcast_ref::<Kernel>() => {
            Ok(kernel.may_fail() && (part.any_column_refs() || part.is_volatile()))
        }
        _ => Ok(false),
    };
    expr.exists(is_risky).unwrap_or(true)
}

/// Joins conditions as a balanced tree, so that a thousand of them are ten levels deep.
pub fn balanced(mut operands: Vec<Expr>, op: Operator) -> Expr {
    match operands.len() {
        0 | 1 => operands.pop().unwrap_or_else(|| lit(op == Operator::And)),
        length => {
            let right = operands.split_off(length / 2);
            binary_expr(balanced(operands, op), op, balanced(right, op))
        }
    }
}
