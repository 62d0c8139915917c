//! Decimal arithmetic: exact, then rounded half up to the result's scale. Overflow gives NULL.

use datafusion::arrow::array::{ArrayRef, AsArray};
use datafusion::arrow::datatypes::{DataType, Decimal128Type, i256};

use super::{build, number};
use crate::diagnostic::Result;
use crate::syntax::ast::BinaryOp;
use crate::types;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Rounding {
    HalfUp,
    HalfEven,
    Floor,
    Ceiling,
}

fn power(exponent: i32) -> Option<i256> {
    match small_power(exponent) {
        Some(small) => Some(i256::from_i128(small)),
        None => i256::from_i128(10).checked_pow(exponent.try_into().ok()?),
    }
}

fn small_power(exponent: i32) -> Option<i128> {
    10i128.checked_pow(exponent.try_into().ok()?)
}

fn divide(dividend: i256, divisor: i256, rounding: Rounding) -> Option<i256> {
    let quotient = match dividend.to_i128().zip(divisor.to_i128()) {
        Some((dividend, divisor)) => i256::from_i128(dividend.checked_div(divisor)?),
        None => dividend.checked_div(divisor)?,
    };
    let remainder = (dividend - quotient * divisor).wrapping_abs();
    let shortfall = divisor.wrapping_abs() - remainder;
    let negative = dividend.is_negative() != divisor.is_negative();
    let away = match rounding {
        _ if remainder == i256::ZERO => false,
        Rounding::HalfEven if remainder == shortfall => quotient & i256::ONE == i256::ONE,
        Rounding::HalfUp | Rounding::HalfEven => remainder >= shortfall,
        Rounding::Floor => negative,
        Rounding::Ceiling => !negative,
    };
    Some(
        quotient
            + i256::from_i128(if !away {
                0
            } else if negative {
                -1
            } else {
                1
            }),
    )
}

fn rescale(value: i256, from: i32, to: i32, rounding: Rounding) -> Option<i256> {
    match to - from {
        0 => Some(value),
        more @ 1.. => value.checked_mul(power(more)?),
        fewer => divide(value, power((-fewer).min(76))?, rounding),
    }
}

/// Rounds an unscaled value to `places`, which may be negative, and gives it at the scale `to`.
pub fn round(value: i128, scale: i32, places: i32, to: i32, rounding: Rounding) -> Option<i128> {
    let places = places.min(scale).max(-40);
    rescale(
        rescale(i256::from_i128(value), scale, places, rounding)?,
        places,
        to,
        rounding,
    )?
    .to_i128()
}

/// An unscaled value at the scale `to`, without the digits beyond it.
pub fn truncate(value: i128, scale: i32, to: i32) -> Option<i128> {
    let towards_zero = if value < 0 {
        Rounding::Ceiling
    } else {
        Rounding::Floor
    };
    rescale(i256::from_i128(value), scale, to, towards_zero)?.to_i128()
}

/// Spark rounds the digits that a double prints as, so 2.675 rounds up although it lies just below.
pub(crate) fn round_double(value: f64, places: i32, rounding: Rounding) -> f64 {
    let text = format!("{value:e}");
    let rounded = text.split_once('e').and_then(|(mantissa, exponent)| {
        let (digits, _, scale) = number::exact_decimal(mantissa)?;
        let scale = i32::from(scale) - exponent.parse::<i32>().ok()?;
        let places = places.clamp(-400, scale.max(-400));
        format!(
            "{}e{}",
            rescale(i256::from_i128(digits), scale, places, rounding)?,
            -places
        )
        .parse()
        .ok()
    });
    rounded.unwrap_or(value)
}

pub fn collect(values: impl Iterator<Item = Option<i128>>, to: &DataType) -> ArrayRef {
    let limit = 10u128.pow(types::digits(to).map_or(38, |(precision, _)| precision as u32));
    let fitting = values.map(|value| value.filter(|value| value.unsigned_abs() < limit));
    build::<Decimal128Type>(fitting, to)
}

pub(crate) fn arithmetic(
    left: &ArrayRef,
    op: BinaryOp,
    right: &ArrayRef,
    to: &DataType,
) -> Result<ArrayRef> {
    let (left, right) = (
        left.as_primitive::<Decimal128Type>(),
        right.as_primitive::<Decimal128Type>(),
    );
    let (s1, s2) = (i32::from(left.scale()), i32::from(right.scale()));
    let (scale, shared) = (types::digits(to).map_or(0, |(_, scale)| scale), s1.max(s2));
    let half_up = |value, from, to| rescale(value, from, to, Rounding::HalfUp);
    let compute = |a: i256, b: i256| {
        let aligned = || half_up(a, s1, shared).zip(half_up(b, s2, shared));
        match op {
            BinaryOp::Multiply => half_up(a.checked_mul(b)?, s1 + s2, scale),
            BinaryOp::Divide => {
                let shift = scale - s1 + s2;
                divide(
                    a.checked_mul(power(shift.max(0))?)?,
                    b.checked_mul(power((-shift).max(0))?)?,
                    Rounding::HalfUp,
                )
            }
            BinaryOp::IntegerDivide => aligned().and_then(|(a, b)| a.checked_div(b)),
            BinaryOp::Remainder => half_up(
                aligned().and_then(|(a, b)| a.checked_rem(b))?,
                shared,
                scale,
            ),
            BinaryOp::Subtract => half_up(
                aligned().and_then(|(a, b)| a.checked_sub(b))?,
                shared,
                scale,
            ),
            _ => half_up(
                aligned().and_then(|(a, b)| a.checked_add(b))?,
                shared,
                scale,
            ),
        }
    };
    // Most values are so small that 64 bits hold them, and 128 their exact result.
    let [p1, p2, cut] = [
        shared - s1,
        shared - s2,
        if op == BinaryOp::Multiply {
            s1 + s2
        } else {
            shared
        } - scale,
    ]
    .map(|exponent| {
        small_power(exponent)
            .and_then(|power| i64::try_from(power).ok())
            .map(i128::from)
    });
    let quickly = |a: i128, b: i128| {
        let (a, b) = (
            i128::from(i64::try_from(a).ok()?),
            i128::from(i64::try_from(b).ok()?),
        );
        let exact = match op {
            BinaryOp::Multiply => a * b,
            BinaryOp::Add => a * p1? + b * p2?,
            BinaryOp::Subtract => a * p1? - b * p2?,
            _ => return None,
        };
        Some(if cut? == 1 {
            exact
        } else {
            (exact + exact.signum() * (cut? / 2)) / cut?
        })
    };
    let result =
        |a, b| quickly(a, b).or_else(|| compute(i256::from_i128(a), i256::from_i128(b))?.to_i128());
    Ok(collect(
        left.iter().zip(right).map(|(a, b)| result(a?, b?)),
        to,
    ))
}
