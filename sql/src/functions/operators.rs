//! Arithmetic and comparison, with Spark's implicit casts and result types.

use datafusion::arrow::compute::kernels::numeric::neg_wrapping;
use datafusion::arrow::datatypes::DataType;
use datafusion::logical_expr::{Expr, Operator, binary_expr, lit};
use datafusion::scalar::ScalarValue;

use super::{Args, intervals, rowwise};
use crate::diagnostic::{Error, Kind, Result};
use crate::dialect::Dialect;
use crate::kernels::{decimal, number};
use crate::syntax::ast::BinaryOp;
use crate::types;
use crate::value::Value;

pub(crate) const OVERFLOW: &str = "the result does not fit its type";
pub(crate) const BY_ZERO: &str = "a division by zero";

pub fn binary(left: Value, op: BinaryOp, right: Value, dialect: Dialect) -> Result<Value> {
    let comparison = match op {
        BinaryOp::Equal => Operator::Eq,
        BinaryOp::NullSafeEqual => Operator::IsNotDistinctFrom,
        BinaryOp::Less => Operator::Lt,
        BinaryOp::LessOrEqual => Operator::LtEq,
        BinaryOp::Greater => Operator::Gt,
        BinaryOp::GreaterOrEqual => Operator::GtEq,
        _ => return arithmetic(Args::new(op.symbol(), [left, right], dialect), op),
    };
    let (left, right) = (beside_decimal(left, &right.ty), right);
    let right = beside_decimal(right, &left.ty);
    let ty =
        compared_as(&left.ty, &right.ty, dialect).ok_or_else(|| mismatch(&left, op, &right))?;
    let left = left.cast(&ty, dialect).one_zero();
    let right = right.cast(&ty, dialect).one_zero();
    Ok(Value::boolean(if op == BinaryOp::NullSafeEqual {
        left.same_as(right)
    } else {
        left.apply(comparison, right).expr
    }))
}

fn beside_decimal(value: Value, other: &DataType) -> Value {
    if other.is_decimal() && value.ty.is_integer() {
        as_decimal(value)
    } else {
        value
    }
}

pub(crate) fn mismatch(left: &Value, op: BinaryOp, right: &Value) -> Error {
    let (left, right) = (types::name(&left.ty), types::name(&right.ty));
    Kind::Type.error(format!(
        "`{}` does not work on {left} and {right}",
        op.symbol()
    ))
}

/// Unlike in CASE or UNION, text takes the type of what it is compared with.
pub(crate) fn compared_as(left: &DataType, right: &DataType, dialect: Dialect) -> Option<DataType> {
    use DataType::*;
    match (left, right) {
        (Null, Null) => Some(Boolean),
        (Utf8 | Boolean, _) | (_, Utf8 | Boolean) if dialect.ansi => {
            types::common(left, right, dialect)
        }
        (Utf8, Decimal128(_, 1..)) | (Decimal128(_, 1..), Utf8) => Some(Float64),
        (Utf8, other) | (other, Utf8) if *other != Null => (types::can_cast(&Utf8, other, dialect)
            && !types::is_interval(other))
        .then(|| other.clone()),
        (Boolean, other) | (other, Boolean) if other.is_numeric() => Some(other.clone()),
        (Struct(left), Struct(right)) if left.len() == right.len() => {
            let members = left.iter().zip(right).map(|(a, b)| {
                Some((
                    a.name(),
                    types::common(a.data_type(), b.data_type(), dialect)?,
                ))
            });
            Some(types::structure(members.collect::<Option<Vec<_>>>()?))
        }
        _ => types::common(left, right, dialect),
    }
    .filter(types::is_orderable)
}

/// `args` are the two operands, under the operator's symbol or the name of a `try_` function.
pub(crate) fn arithmetic(args: Args, op: BinaryOp) -> Result<Value> {
    let dialect = args.dialect;
    use DataType::{Float64, Int64, Null, Utf8};
    let (left, right) = (args.value(0), args.value(1));
    let is_calendar = |ty: &DataType| {
        types::is_datetime(ty) || types::is_interval(ty) || *ty == types::CALENDAR_INTERVAL
    };
    if is_calendar(&left.ty) || is_calendar(&right.ty) {
        return intervals::arithmetic(args, op);
    }
    let (error, is_bitwise) = (
        mismatch(&left, op, &right),
        matches!(op, BinaryOp::BitAnd | BinaryOp::BitOr | BinaryOp::BitXor),
    );
    let as_number = |value: &Value, other: &DataType| {
        let ty = match &value.ty {
            Null if other.is_numeric() => other.clone(),
            Null if is_bitwise || op == BinaryOp::IntegerDivide => Int64,
            Utf8 if dialect.ansi => {
                types::common(&Utf8, other, dialect).filter(DataType::is_numeric)?
            }
            Utf8 | Null => Float64,
            ty => ty.is_numeric().then(|| ty.clone())?,
        };
        Some(value.clone().cast_with(&ty, args.cast_mode(), dialect))
    };
    let Some((left, right)) = as_number(&left, &right.ty).zip(as_number(&right, &left.ty)) else {
        return Err(error);
    };
    let ty = types::common(&left.ty, &right.ty, dialect).unwrap_or(Float64);
    let args = args.with([left.clone(), right.clone()]);
    let operator = match op {
        _ if is_bitwise && !ty.is_integer() => return Err(error),
        BinaryOp::BitAnd => Operator::BitwiseAnd,
        BinaryOp::BitOr => Operator::BitwiseOr,
        BinaryOp::BitXor => return exclusive_or(args, &ty),
        _ if ty.is_decimal() => {
            return decimal_arithmetic(args.with([as_decimal(left), as_decimal(right)]), op);
        }
        BinaryOp::IntegerDivide if !ty.is_integer() => return Err(error),
        BinaryOp::Divide | BinaryOp::IntegerDivide | BinaryOp::Remainder => {
            return division(args, op, &ty);
        }
        _ if ty.is_integer() && (args.is_try() || dialect.ansi) => return checked(args, op, &ty),
        BinaryOp::Add => Operator::Plus,
        BinaryOp::Subtract => Operator::Minus,
        _ => Operator::Multiply,
    };
    Ok(left
        .cast(&ty, dialect)
        .apply(operator, right.cast(&ty, dialect)))
}

/// DataFusion would take `x ^ x` for 0, also where `x` is NULL.
fn exclusive_or(args: Args, ty: &DataType) -> Result<Value> {
    Ok(Value::retyped(
        rowwise!(args, |a: Long, b: Long| -> Long { Some(a ^ b) })?.expr,
        ty.clone(),
    ))
}

/// Whole numbers that must not wrap around.
fn checked(args: Args, op: BinaryOp, ty: &DataType) -> Result<Value> {
    let bound = 1i128 << (8 * ty.primitive_width().unwrap_or(8) - 1);
    let result = rowwise!(args.or_fail(OVERFLOW), [op, bound] |a: Long, b: Long| -> Long {
        let (a, b) = (i128::from(a), i128::from(b));
        let exact = match op {
            BinaryOp::Add => a + b,
            BinaryOp::Subtract => a - b,
            _ => a * b,
        };
        (-bound..bound).contains(&exact).then_some(exact as i64)
    });
    Ok(result?.cast(ty, Dialect::DEFAULT))
}

fn division(args: Args, op: BinaryOp, ty: &DataType) -> Result<Value> {
    let args = args.or_fail_in_ansi(BY_ZERO);
    let remainder = match (op, ty.is_integer()) {
        (BinaryOp::Divide, _) => {
            return rowwise!(args, |a: Double, b: Double| -> Double {
                (b != 0.0).then(|| number::one_nan(a / b))
            });
        }
        (BinaryOp::IntegerDivide, _) => {
            let is_strict = args.dialect.ansi;
            return rowwise!(args, [is_strict] |a: Long, b: Long| -> Long {
                a.checked_div(b).or((b != 0 && !is_strict).then_some(a))
            });
        }
        (_, true) => rowwise!(args, |a: Long, b: Long| -> Long {
            (b != 0).then(|| a.wrapping_rem(b))
        }),
        (_, false) => rowwise!(args, |a: Double, b: Double| -> Double {
            (b != 0.0).then(|| number::one_nan(a % b))
        }),
    };
    Ok(remainder?.cast(ty, args.dialect))
}

/// An integer literal counts with the digits that it has, not with those of its type.
pub(crate) fn as_decimal(value: Value) -> Value {
    let literal = match &value.expr {
        Expr::Literal(ScalarValue::Int16(Some(number)), _) => Some(i128::from(*number)),
        Expr::Literal(ScalarValue::Int32(Some(number)), _) => Some(i128::from(*number)),
        Expr::Literal(ScalarValue::Int64(Some(number)), _) => Some(i128::from(*number)),
        _ => None,
    };
    match (literal, types::digits(&value.ty)) {
        (Some(number), _) => Value::literal(ScalarValue::Decimal128(
            Some(number),
            number::digit_count(number),
            0,
        )),
        (None, Some((precision, scale))) => {
            value.cast(&types::decimal(precision, scale), Dialect::DEFAULT)
        }
        (None, None) => value,
    }
}

fn decimal_arithmetic(args: Args, op: BinaryOp) -> Result<Value> {
    let ((p1, s1), (p2, s2)) = types::digits(args.ty(0))
        .zip(types::digits(args.ty(1)))
        .unwrap_or_default();
    let args = args.or_fail_in_ansi("a division by zero, or a result that does not fit its type");
    let (whole, scale) = match op {
        BinaryOp::Multiply => (p1 - s1 + p2 - s2 + 1, s1 + s2),
        BinaryOp::Divide => (p1 - s1 + s2, (s1 + p2 + 1).max(6)),
        BinaryOp::IntegerDivide => {
            return Ok(decimal_kernel(args.clone(), op, types::decimal(38, 0))?
                .cast(&DataType::Int64, args.dialect));
        }
        BinaryOp::Remainder => ((p1 - s1).min(p2 - s2), s1.max(s2)),
        _ => ((p1 - s1).max(p2 - s2) + 1, s1.max(s2)),
    };
    decimal_kernel(args, op, types::fitted_decimal(whole + scale, scale, 6))
}

pub(crate) fn decimal_kernel(args: Args, op: BinaryOp, ty: DataType) -> Result<Value> {
    let operands = [args.ty(0).clone(), args.ty(1).clone()];
    args.kernel_with((op, ty.clone()), &operands, ty, |(op, ty), columns| {
        decimal::arithmetic(&columns[0], *op, &columns[1], ty)
    })
}

pub(crate) fn positive(args: Args) -> Result<Value> {
    let is_interval = types::is_interval(args.ty(0)) || *args.ty(0) == types::CALENDAR_INTERVAL;
    if is_interval {
        Ok(args.value(0))
    } else {
        args.number(0)
    }
}

pub(crate) fn negate(value: Value, dialect: Dialect) -> Result<Value> {
    if types::is_interval(&value.ty) {
        let ty = value.ty.clone();
        let counted_as = if types::counts_months(&ty) {
            DataType::Int32
        } else {
            DataType::Int64
        };
        return value.map_count(&ty, |count| {
            negate(count.cast(&counted_as, dialect), dialect.with_ansi())
        });
    }
    let args = Args::new("-", [value], dialect);
    let value = positive(args.clone())?;
    match &value.ty {
        DataType::Float64 => {
            rowwise!(args.call("negative", [value]), |x: Double| -> Double {
                Some(number::one_nan(-x))
            })
        }
        ty if ty.is_integer() && dialect.ansi => {
            binary(Value::literal(0i8), BinaryOp::Subtract, value, dialect)
        }
        ty => Ok(Value::kernel(
            "negative",
            [value.clone()],
            ty.clone(),
            |columns| Ok(neg_wrapping(&columns[0])?),
        )),
    }
}

/// Whether a condition is true, and not false or NULL.
pub fn holds(condition: Expr) -> Expr {
    binary_expr(condition, Operator::IsNotDistinctFrom, lit(true))
}
