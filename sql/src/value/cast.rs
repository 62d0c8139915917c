//! Gives a value another type, or several values one type.

use datafusion::arrow::datatypes::DataType;
use datafusion::logical_expr::{Expr, cast, lit};
use datafusion::scalar::ScalarValue;

use super::Value;
use crate::diagnostic::{Kind, Result, bail};
use crate::dialect::Dialect;
use crate::formula::{Formula, Nature, Trend};
use crate::kernels::cast::CastMode;
use crate::{kernels, types};

impl Value {
    /// Takes an expression of DataFusion's, whatever its type, as a `ty`. The cast is DataFusion's.
    pub fn retyped(expr: Expr, ty: DataType) -> Self {
        Self::new(cast(expr, ty.clone()), ty)
    }

    /// Spark's `CAST`, for types that [`types::can_cast`] allows.
    pub fn cast(self, to: &DataType, dialect: Dialect) -> Self {
        self.cast_with(to, CastMode::Plain, dialect)
    }

    /// A cast in which `mode` says what becomes of a value that does not fit.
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
        let held = (to.clone(), mode, dialect);
        let formula = Formula::new(name, held, |(to, mode, dialect), columns| {
            kernels::cast::cast(&columns[0], to, mode, *dialect)
        });
        let trend = if types::is_datetime(&self.ty) && types::is_datetime(to) {
            Trend::with_clocks_of(dialect.zone)
        } else {
            Trend::Unknown
        };
        let formula = formula.with_nature(Nature::in_dialect(dialect));
        formula.with_trend(trend).call([self], to.clone())
    }

    /// A cast that the user wrote. Even one that changes nothing makes a literal count with all
    /// digits of its type.
    pub(crate) fn cast_explicitly(self, to: &DataType, mode: CastMode, dialect: Dialect) -> Self {
        if self.ty == *to && to.is_integer() {
            return Self::retyped(self.expr, self.ty);
        }
        self.cast_with(to, mode, dialect)
    }

    /// Casts all values to the type that holds them all, and gives that type too.
    pub(crate) fn unify(values: Vec<Self>, dialect: Dialect) -> Result<(Vec<Self>, DataType)> {
        // Text holds any number and any date, even where those two have nothing in common.
        let is_text = has_text(&values) && !dialect.ansi;
        let mut ty = if is_text {
            DataType::Utf8
        } else {
            DataType::Null
        };
        for value in &values {
            let Some(common) = types::common(&ty, &value.ty, dialect) else {
                let so_far = types::name(&ty);
                let next = types::name(&value.ty);
                bail!(Type, "{so_far} and {next} have no type in common");
            };
            ty = common;
        }
        let unified = values.into_iter().map(|value| value.cast(&ty, dialect));
        Ok((unified.collect(), ty))
    }

    /// Does [`Self::unify`] where Spark turns nothing into text, as in VALUES and `greatest`.
    pub(crate) fn unify_strictly(
        values: Vec<Self>,
        dialect: Dialect,
    ) -> Result<(Vec<Self>, DataType)> {
        let is_not_text = |value: &&Self| !matches!(value.ty, DataType::Utf8 | DataType::Null);
        if has_text(&values)
            && let Some(other) = values.iter().find(is_not_text)
        {
            let other = types::name(&other.ty);
            let error = Kind::Type.error(format!("string and {other} have no type in common here"));
            return Err(error.help("CAST one of them"));
        }
        Self::unify(values, dialect)
    }
}

fn has_text(values: &[Value]) -> bool {
    values.iter().any(|value| value.ty == DataType::Utf8)
}
