//! An expression together with the type that Spark gives it.

use std::hash::Hash;
use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, AsArray};
use datafusion::arrow::datatypes::{DataType, Float64Type};
use datafusion::common::tree_node::TreeNode;
use datafusion::logical_expr::expr::Case;
use datafusion::logical_expr::{Expr, Operator, ScalarUDF, binary_expr, cast, lit};
use datafusion::scalar::ScalarValue;
use itertools::Itertools;

use crate::diagnostic::{Kind, Result, bail};
use crate::dialect::Dialect;
use crate::formula::{Aside, Formula, Nature, Run};
use crate::kernels::cast::CastMode;
use crate::kernels::{self, interval, nested, number};
use crate::plan::correlation;
use crate::plan::evaluate::evaluate;
use crate::types;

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
        Self {
            ty: value.data_type(),
            expr: lit(value),
        }
    }

    pub fn null(ty: &DataType) -> Self {
        Self::new(
            lit(ScalarValue::try_new_null(ty).unwrap_or(ScalarValue::Null)),
            ty.clone(),
        )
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
        Formula::new(name, Aside(run), |Aside(run), columns| run(columns)).call(args, ty)
    }

    /// The same for code that needs more than the arrays. It is given what it `held`.
    #[track_caller]
    pub fn kernel_with<Held: PartialEq + Hash + Send + Sync + 'static>(
        name: impl Into<String>,
        held: Held,
        args: impl IntoIterator<Item = Self>,
        ty: DataType,
        run: Run<Held>,
    ) -> Self {
        Formula::new(name, held, run).call(args, ty)
    }

    /// Calls a function of DataFusion's that gives Spark's value, though perhaps not its type.
    pub fn library(
        function: Arc<ScalarUDF>,
        args: impl IntoIterator<Item = Self>,
        ty: DataType,
    ) -> Self {
        Self::retyped(
            function.call(args.into_iter().map(|arg| arg.expr).collect()),
            ty,
        )
    }

    /// Takes an expression of DataFusion's, whatever its type, as a `ty`.
    pub fn retyped(expr: Expr, ty: DataType) -> Self {
        Self::new(cast(expr, ty.clone()), ty)
    }

    /// `CAST`, for types that [`types::can_cast`] allows.
    pub fn cast(self, to: &DataType, dialect: Dialect) -> Self {
        self.cast_with(to, CastMode::Plain, dialect)
    }

    pub(crate) fn cast_with(self, to: &DataType, mode: CastMode, dialect: Dialect) -> Self {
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
        let name = format!("cast_{mode:?}");
        let formula = Formula::new(
            name,
            (to.clone(), mode, dialect),
            |(to, mode, dialect), columns| kernels::cast::cast(&columns[0], to, mode, *dialect),
        );
        formula
            .with_nature(Nature::in_dialect(dialect))
            .call([self], to.clone())
    }

    /// Even a cast that changes nothing makes a literal count with all digits of its type.
    pub(crate) fn cast_explicitly(self, to: &DataType, mode: CastMode, dialect: Dialect) -> Self {
        if self.ty == *to && to.is_integer() {
            return Self::retyped(self.expr, self.ty);
        }
        self.cast_with(to, mode, dialect)
    }

    /// Casts all values to the type that holds them all.
    pub(crate) fn unify(values: Vec<Self>, dialect: Dialect) -> Result<(Vec<Self>, DataType)> {
        // Text holds any number and any date, even where those two have nothing in common.
        let has_text = values.iter().any(|value| value.ty == DataType::Utf8) && !dialect.ansi;
        let mut ty = if has_text {
            DataType::Utf8
        } else {
            DataType::Null
        };
        for value in &values {
            match types::common(&ty, &value.ty, dialect) {
                Some(both) => ty = both,
                None => bail!(
                    Type,
                    "{} and {} have no type in common",
                    types::name(&ty),
                    types::name(&value.ty)
                ),
            }
        }
        Ok((
            values
                .into_iter()
                .map(|value| value.cast(&ty, dialect))
                .collect(),
            ty,
        ))
    }

    /// The same where Spark turns nothing into text, as in VALUES and `greatest`.
    pub(crate) fn unify_strictly(
        values: Vec<Self>,
        dialect: Dialect,
    ) -> Result<(Vec<Self>, DataType)> {
        let other = values
            .iter()
            .find(|value| !matches!(value.ty, DataType::Utf8 | DataType::Null));
        if let Some(other) = other.filter(|_| values.iter().any(|value| value.ty == DataType::Utf8))
        {
            let error = Kind::Type.error(format!(
                "string and {} have no type in common here",
                types::name(&other.ty)
            ));
            return Err(error.help("CAST one of them"));
        }
        Self::unify(values, dialect)
    }

    /// `CASE WHEN`, over results of one type.
    pub fn case(branches: impl IntoIterator<Item = (Expr, Self)>, otherwise: Self) -> Self {
        let branches = branches.into_iter().collect_vec();
        if branches.is_empty() {
            return otherwise;
        }
        // The optimizer turns a CASE of booleans into AND and OR, which compute both of their sides.
        let is_guard =
            || may_fail(&otherwise.expr) || branches.iter().any(|(_, then)| may_fail(&then.expr));
        if otherwise.ty == DataType::Boolean && is_guard() {
            return Self::disguised(|hide| {
                let branches = branches
                    .into_iter()
                    .map(|(when, then)| (when, hide(then.expr)))
                    .collect_vec();
                Self::case(branches, hide(otherwise.expr))
            });
        }
        let branches = branches
            .into_iter()
            .map(|(when, then)| (Box::new(when), Box::new(then.expr)))
            .collect();
        Self::new(
            Expr::Case(Case::new(None, branches, Some(Box::new(otherwise.expr)))),
            otherwise.ty,
        )
    }

    /// A boolean that the optimizer leaves alone, because `build` makes it of conditions that are hidden as numbers.
    pub(crate) fn disguised(build: impl FnOnce(fn(Expr) -> Self) -> Self) -> Self {
        Self::retyped(
            build(|condition| Self::retyped(condition, DataType::Int8)).expr,
            DataType::Boolean,
        )
    }

    /// This value, or NULL where `condition` holds.
    pub fn null_if(self, condition: Expr) -> Self {
        Self::case([(condition, Self::null(&self.ty))], self)
    }

    /// Computes with an interval's count of months or microseconds, and gives an interval of type `ty`.
    pub(crate) fn map_count(
        self,
        ty: &DataType,
        change: impl FnOnce(Self) -> Result<Self>,
    ) -> Result<Self> {
        let count = change(self.count())?.cast(&DataType::Int64, Dialect::DEFAULT);
        Ok(Self::kernel_with(
            "interval",
            ty.clone(),
            [count],
            ty.clone(),
            |ty, columns| Ok(interval::of_counts(&columns[0], ty)),
        ))
    }

    /// An interval's count of months or microseconds.
    pub fn count(self) -> Self {
        Self::kernel("count", [self], DataType::Int64, |columns| {
            Ok(interval::counts(&columns[0]))
        })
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
        Self::kernel(
            "one_zero",
            [self.cast(&DataType::Float64, Dialect::DEFAULT)],
            DataType::Float64,
            |columns| {
                Ok(Arc::new(
                    columns[0]
                        .as_primitive::<Float64Type>()
                        .unary::<_, Float64Type>(|x| number::one_nan(x + 0.0)),
                ))
            },
        )
    }

    /// Bytes that compare as the value does, with NULL first. They are never NULL themselves.
    pub fn key(self) -> Self {
        Self::kernel("key", [self], DataType::Binary, |columns| {
            Ok(Arc::new(nested::comparable(columns)?.try_into_binary()?))
        })
    }

    /// `<=>`, between values of one type. Given that operator in a join, DataFusion lets NULLs match in `=` too.
    pub(crate) fn same_as(self, other: Self) -> Expr {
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
            expr if expr.any_column_refs()
                || expr.contains_outer()
                || correlation::has_subquery(expr) =>
            {
                bail!(Invalid, "this must be a constant")
            }
            expr => evaluate(expr.clone()),
        }
    }

    pub fn constant_text(&self, dialect: Dialect) -> Result<String> {
        match self.clone().cast(&DataType::Utf8, dialect).constant()? {
            ScalarValue::Utf8(Some(text)) => Ok(text),
            _ => bail!(Invalid, "this must not be NULL"),
        }
    }

    pub(crate) fn constant_integer(&self) -> Result<i64> {
        match self.constant_text(Dialect::DEFAULT)?.parse() {
            Ok(number) => Ok(number),
            Err(_) => bail!(Type, "this must be a whole number"),
        }
    }
}

/// Whether an expression has at most so many nodes, and may be computed twice. Random values are the same both times.
pub fn is_repeatable(expr: &Expr, max_size: usize) -> bool {
    let mut nodes = 0..max_size;
    let is_python =
        |part: &Expr| Formula::of(part).is_some_and(|formula| formula.nature == Nature::Python);
    matches!(
        expr.exists(|part| Ok(nodes.next().is_none() || is_python(part))),
        Ok(false)
    )
}

pub(crate) fn may_fail(expr: &Expr) -> bool {
    let is_risky = |part: &Expr| {
        Ok(match Formula::of(part).map(|formula| formula.nature) {
            None | Some(Nature::Pure | Nature::Random) => false,
            Some(Nature::Fallible) => part.any_column_refs() || part.is_volatile(),
            Some(Nature::Assertion | Nature::Python) => true,
        })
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
