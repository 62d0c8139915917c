//! Arithmetic and comparison, with Spark's implicit casts and result types.

use datafusion::arrow::compute::kernels::numeric::neg_wrapping;
use datafusion::arrow::datatypes::DataType::{self, *};
use datafusion::arrow::datatypes::Fields;
use datafusion::logical_expr::{Expr, Operator, binary_expr, lit};
use datafusion::scalar::ScalarValue;

use super::datetime::interval_arithmetic;
use super::{Args, rowwise};
use crate::diagnostic::{Error, Kind, Result};
use crate::dialect::Dialect;
use crate::kernels::{decimal, number};
use crate::syntax::ast::BinaryOp;
use crate::types;
use crate::value::Value;

pub(super) const OVERFLOW: &str = "the result does not fit its type";
pub(super) const BY_ZERO_OR_OVERFLOW: &str =
    "a division by zero, or a result that does not fit its type";
const BY_ZERO: &str = "a division by zero";

/// A comparison, or an operator of arithmetic.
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
    let left = beside_decimal(left, &right.ty);
    let right = beside_decimal(right, &left.ty);
    let Some(ty) = compared_as(&left.ty, &right.ty, dialect) else {
        return Err(mismatch(&left.ty, op, &right.ty));
    };
    let left = left.cast(&ty, dialect).without_negative_zero();
    let right = right.cast(&ty, dialect).without_negative_zero();
    if op == BinaryOp::NullSafeEqual {
        return Ok(Value::boolean(left.same_as(right)));
    }
    Ok(Value::boolean(left.apply(comparison, right).expr))
}

/// Whether a condition is true, and not false or NULL.
pub fn holds(condition: Expr) -> Expr {
    binary_expr(condition, Operator::IsNotDistinctFrom, lit(true))
}

/// The error for an operator that does not take operands of these types.
pub(super) fn mismatch(left: &DataType, op: BinaryOp, right: &DataType) -> Error {
    let symbol = op.symbol();
    let left = types::name(left);
    let right = types::name(right);
    Kind::Type.error(format!("`{symbol}` does not work on {left} and {right}"))
}

/// Makes a decimal of a whole number that is compared with one.
fn beside_decimal(value: Value, other: &DataType) -> Value {
    if other.is_decimal() && value.ty.is_integer() {
        as_decimal(value)
    } else {
        value
    }
}

/// The type in which two values are compared. Unlike in CASE or UNION, text takes the type of what
/// it is compared with.
fn compared_as(left: &DataType, right: &DataType, dialect: Dialect) -> Option<DataType> {
    let ty = match (left, right) {
        (Null, Null) => Boolean,
        (Utf8 | Boolean, _) | (_, Utf8 | Boolean) if dialect.ansi => {
            types::common(left, right, dialect)?
        }
        (Utf8, Decimal128(_, 1..)) | (Decimal128(_, 1..), Utf8) => Float64,
        (Utf8, other) | (other, Utf8) if *other != Null => {
            if !types::can_cast(&Utf8, other, dialect) || types::is_interval(other) {
                return None;
            }
            other.clone()
        }
        (Boolean, other) | (other, Boolean) if other.is_numeric() => other.clone(),
        (Struct(left), Struct(right)) if left.len() == right.len() => {
            common_struct(left, right, dialect)?
        }
        _ => types::common(left, right, dialect)?,
    };
    types::is_orderable(&ty).then_some(ty)
}

/// The type that holds two structs whose members are paired by position. It has the left names.
fn common_struct(left: &Fields, right: &Fields, dialect: Dialect) -> Option<DataType> {
    let mut members = Vec::new();
    for (left, right) in left.iter().zip(right) {
        let ty = types::common(left.data_type(), right.data_type(), dialect)?;
        members.push((left.name(), ty));
    }
    Some(types::structure(members))
}

/// An operator of arithmetic. `args` are the two operands, under the operator's symbol or the name
/// of a `try_` function.
pub(super) fn arithmetic(args: Args, op: BinaryOp) -> Result<Value> {
    if is_temporal(args.ty(0)) || is_temporal(args.ty(1)) {
        return interval_arithmetic::apply(args, op);
    }
    let dialect = args.dialect;
    let error = mismatch(args.ty(0), op, args.ty(1));
    let left = as_operand(args.value(0), op, args.ty(1), &args);
    let right = as_operand(args.value(1), op, args.ty(0), &args);
    let (Some(left), Some(right)) = (left, right) else {
        return Err(error);
    };
    let ty = types::common(&left.ty, &right.ty, dialect).unwrap_or(Float64);
    if is_bitwise(op) && !ty.is_integer() {
        return Err(error);
    }
    let args = args.with([left.clone(), right.clone()]);
    let operator = match op {
        BinaryOp::BitAnd => Operator::BitwiseAnd,
        BinaryOp::BitOr => Operator::BitwiseOr,
        BinaryOp::BitXor => return exclusive_or(args, &ty),
        _ if ty.is_decimal() => {
            return decimal_arithmetic(args.with([as_decimal(left), as_decimal(right)]), op);
        }
        BinaryOp::Divide => return divide(args),
        BinaryOp::IntegerDivide if ty.is_integer() => return divide_integers(args),
        BinaryOp::IntegerDivide => return Err(error),
        BinaryOp::Remainder => return remainder(args, &ty),
        _ if ty.is_integer() && (args.is_try() || dialect.ansi) => {
            return checked_arithmetic(args, op, &ty);
        }
        BinaryOp::Add => Operator::Plus,
        BinaryOp::Subtract => Operator::Minus,
        _ => Operator::Multiply,
    };
    let left = left.cast(&ty, dialect);
    Ok(left.apply(operator, right.cast(&ty, dialect)))
}

fn is_temporal(ty: &DataType) -> bool {
    types::is_datetime(ty) || types::is_interval(ty) || *ty == types::CALENDAR_INTERVAL
}

fn is_bitwise(op: BinaryOp) -> bool {
    matches!(op, BinaryOp::BitAnd | BinaryOp::BitOr | BinaryOp::BitXor)
}

/// One operand as a number, if it can be one. Text and NULL take a type that suits the `other`.
fn as_operand(value: Value, op: BinaryOp, other: &DataType, args: &Args) -> Option<Value> {
    let dialect = args.dialect;
    let ty = match &value.ty {
        Null if other.is_numeric() => other.clone(),
        Null if is_bitwise(op) || op == BinaryOp::IntegerDivide => Int64,
        Utf8 if dialect.ansi => {
            types::common(&Utf8, other, dialect).filter(DataType::is_numeric)?
        }
        Utf8 | Null => Float64,
        ty if ty.is_numeric() => ty.clone(),
        _ => return None,
    };
    Some(value.cast_with(&ty, args.cast_mode(), dialect))
}

/// `^`. DataFusion would take `x ^ x` for 0, also where `x` is NULL.
fn exclusive_or(args: Args, ty: &DataType) -> Result<Value> {
    let bits = rowwise!(args, fn(a: Long, b: Long) -> Long { Some(a ^ b) })?;
    Ok(Value::retyped(bits.expr, ty.clone()))
}

/// `+`, `-` or `*` of whole numbers that must not wrap around.
fn checked_arithmetic(args: Args, op: BinaryOp, ty: &DataType) -> Result<Value> {
    let bits = 8 * ty.primitive_width().unwrap_or(8);
    let bound = 1i128 << (bits - 1);
    let args = args.or_fail(OVERFLOW);
    let result = rowwise!(args, [op, bound] fn(a: Long, b: Long) -> Long {
        let exact = match op {
            BinaryOp::Add => i128::from(a) + i128::from(b),
            BinaryOp::Subtract => i128::from(a) - i128::from(b),
            _ => i128::from(a) * i128::from(b),
        };
        if (-bound..bound).contains(&exact) { Some(exact as i64) } else { None }
    })?;
    Ok(result.cast(ty, Dialect::DEFAULT))
}

fn divide(args: Args) -> Result<Value> {
    rowwise!(args.or_fail_in_ansi(BY_ZERO), fn(a: Double, b: Double) -> Double {
        if b == 0.0 { None } else { Some(number::one_nan(a / b)) }
    })
}

/// `div`. Its one overflow, of the least number by -1, wraps around outside ANSI mode.
fn divide_integers(args: Args) -> Result<Value> {
    let is_strict = args.dialect.ansi;
    rowwise!(args.or_fail_in_ansi(BY_ZERO), [is_strict] fn(a: Long, b: Long) -> Long {
        if is_strict || b == 0 { a.checked_div(b) } else { Some(a.wrapping_div(b)) }
    })
}

fn remainder(args: Args, ty: &DataType) -> Result<Value> {
    let args = args.or_fail_in_ansi(BY_ZERO);
    let remainder = if ty.is_integer() {
        rowwise!(args, fn(a: Long, b: Long) -> Long {
            if b == 0 { None } else { Some(a.wrapping_rem(b)) }
        })?
    } else {
        rowwise!(args, fn(a: Double, b: Double) -> Double {
            if b == 0.0 { None } else { Some(number::one_nan(a % b)) }
        })?
    };
    Ok(remainder.cast(ty, args.dialect))
}

/// An exact number as a decimal. An integer literal counts with the digits that it has, not with
/// those of its type.
pub(super) fn as_decimal(value: Value) -> Value {
    if let Some(literal) = integer_literal(&value.expr) {
        let precision = number::digit_count(literal);
        return Value::literal(ScalarValue::Decimal128(Some(literal), precision, 0));
    }
    match types::digits(&value.ty) {
        Some((precision, scale)) => value.cast(&types::decimal(precision, scale), Dialect::DEFAULT),
        None => value,
    }
}

fn integer_literal(expr: &Expr) -> Option<i128> {
    match expr {
        Expr::Literal(ScalarValue::Int16(Some(number)), _) => Some(i128::from(*number)),
        Expr::Literal(ScalarValue::Int32(Some(number)), _) => Some(i128::from(*number)),
        Expr::Literal(ScalarValue::Int64(Some(number)), _) => Some(i128::from(*number)),
        _ => None,
    }
}

fn decimal_arithmetic(args: Args, op: BinaryOp) -> Result<Value> {
    let dialect = args.dialect;
    let args = args.or_fail_in_ansi(BY_ZERO_OR_OVERFLOW);
    if op == BinaryOp::IntegerDivide {
        let quotient = decimal_kernel(args, op, types::decimal(38, 0))?;
        return Ok(quotient.cast(&Int64, dialect));
    }
    let ty = decimal_result_type(args.ty(0), op, args.ty(1));
    decimal_kernel(args, op, ty)
}

/// The type that Spark gives a result, from the precision `p` and the scale `s` of each operand.
fn decimal_result_type(left: &DataType, op: BinaryOp, right: &DataType) -> DataType {
    let digits = types::digits(left).zip(types::digits(right));
    let ((p1, s1), (p2, s2)) = digits.unwrap_or_default();
    let (whole_digits, scale) = match op {
        BinaryOp::Multiply => (p1 - s1 + p2 - s2 + 1, s1 + s2),
        BinaryOp::Divide => (p1 - s1 + s2, (s1 + p2 + 1).max(6)),
        BinaryOp::Remainder => ((p1 - s1).min(p2 - s2), s1.max(s2)),
        _ => ((p1 - s1).max(p2 - s2) + 1, s1.max(s2)),
    };
    types::fitted_decimal(whole_digits + scale, scale, 6)
}

/// An operator between two decimals, with a result of type `ty`.
pub(super) fn decimal_kernel(args: Args, op: BinaryOp, ty: DataType) -> Result<Value> {
    let operands = [args.ty(0).clone(), args.ty(1).clone()];
    args.kernel_with((op, ty.clone()), &operands, ty, |(op, ty), columns| {
        decimal::arithmetic(&columns[0], *op, &columns[1], ty)
    })
}

/// `+x`, which makes a number of text.
pub(crate) fn positive(args: Args) -> Result<Value> {
    if types::is_interval(args.ty(0)) || *args.ty(0) == types::CALENDAR_INTERVAL {
        return Ok(args.value(0));
    }
    args.number(0)
}

/// `-x`.
pub(crate) fn negate(value: Value, dialect: Dialect) -> Result<Value> {
    if types::is_interval(&value.ty) {
        return negate_interval(value, dialect);
    }
    let value = positive(Args::new("-", [value], dialect))?;
    let ty = value.ty.clone();
    if ty == Float64 {
        let args = Args::new("negative", [value], dialect);
        return rowwise!(args, fn(x: Double) -> Double { Some(number::one_nan(-x)) });
    }
    if ty.is_integer() && dialect.ansi {
        return binary(Value::literal(0i8), BinaryOp::Subtract, value, dialect);
    }
    Ok(Value::kernel("negative", [value], ty, |columns| {
        Ok(neg_wrapping(&columns[0])?)
    }))
}

/// Negates an interval's count, whose overflow is an error in any mode.
fn negate_interval(interval: Value, dialect: Dialect) -> Result<Value> {
    let ty = interval.ty.clone();
    let count_type = if types::counts_months(&ty) {
        Int32
    } else {
        Int64
    };
    interval.map_count(&ty, |count| {
        negate(count.cast(&count_type, dialect), dialect.with_ansi())
    })
}
