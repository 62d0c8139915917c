//! Decimal arithmetic: exact, then rounded half up to the result's scale. Overflow gives NULL.
//!
//! Values are unscaled: 1.50 is 150 at the scale 2. The steps in between have 256 bits.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, AsArray, Decimal128Array};
use datafusion::arrow::compute::binary;
use datafusion::arrow::datatypes::{DataType, Decimal128Type, i256};

use super::{build, number};
use crate::diagnostic::Result;
use crate::syntax::ast::BinaryOp;
use crate::types;

/// The way that a number goes when digits are dropped.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Rounding {
    /// To the nearest, and from halfway away from zero.
    HalfUp,
    /// To the nearest, and from halfway to the even one.
    HalfEven,
    Floor,
    Ceiling,
}

fn power_of_ten(exponent: i32) -> Option<i256> {
    match small_power_of_ten(exponent) {
        Some(small) => Some(i256::from_i128(small)),
        None => i256::from_i128(10).checked_pow(exponent.try_into().ok()?),
    }
}

fn small_power_of_ten(exponent: i32) -> Option<i128> {
    10i128.checked_pow(exponent.try_into().ok()?)
}

/// The rounded quotient. None for a division by zero.
fn divide(dividend: i256, divisor: i256, rounding: Rounding) -> Option<i256> {
    // A division of 128 bits is the faster one.
    let quotient = match (dividend.to_i128(), divisor.to_i128()) {
        (Some(dividend), Some(divisor)) => i256::from_i128(dividend.checked_div(divisor)?),
        _ => dividend.checked_div(divisor)?,
    };
    let remainder = (dividend - quotient * divisor).wrapping_abs();
    if remainder == i256::ZERO {
        return Some(quotient);
    }
    let shortfall = divisor.wrapping_abs() - remainder;
    let is_negative = dividend.is_negative() != divisor.is_negative();
    let goes_away_from_zero = match rounding {
        Rounding::HalfEven if remainder == shortfall => quotient & i256::ONE == i256::ONE,
        Rounding::HalfUp | Rounding::HalfEven => remainder >= shortfall,
        Rounding::Floor => is_negative,
        Rounding::Ceiling => !is_negative,
    };
    if !goes_away_from_zero {
        return Some(quotient);
    }
    let step = if is_negative {
        i256::MINUS_ONE
    } else {
        i256::ONE
    };
    Some(quotient + step)
}

/// Takes an unscaled value from one scale to another.
fn rescale(value: i256, from: i32, to: i32, rounding: Rounding) -> Option<i256> {
    match to - from {
        0 => Some(value),
        more @ 1.. => value.checked_mul(power_of_ten(more)?),
        fewer => divide(value, power_of_ten((-fewer).min(76))?, rounding),
    }
}

/// Rounds an unscaled value to `places`, which may be negative, and gives it at the scale `to`.
pub fn round(value: i128, scale: i32, places: i32, to: i32, rounding: Rounding) -> Option<i128> {
    let places = places.min(scale).max(-40);
    let rounded = rescale(i256::from_i128(value), scale, places, rounding)?;
    rescale(rounded, places, to, rounding)?.to_i128()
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

/// Rounds a double to `places`. Spark rounds the digits that it prints as, so 2.675 rounds up
/// although it lies just below.
pub(crate) fn round_double(value: f64, places: i32, rounding: Rounding) -> f64 {
    round_scientific(&format!("{value:e}"), places, rounding).unwrap_or(value)
}

/// Rounds a number such as `2.675e0`.
fn round_scientific(text: &str, places: i32, rounding: Rounding) -> Option<f64> {
    let (mantissa, exponent) = text.split_once('e')?;
    let (digits, _, scale) = number::exact_decimal(mantissa)?;
    let scale = i32::from(scale) - exponent.parse::<i32>().ok()?;
    let places = places.clamp(-400, scale.max(-400));
    let rounded = rescale(i256::from_i128(digits), scale, places, rounding)?;
    format!("{rounded}e{}", -places).parse().ok()
}

/// An array of the decimal type `to`, with NULL for each value that has too many digits for it.
pub fn collect(values: impl Iterator<Item = Option<i128>>, to: &DataType) -> ArrayRef {
    let (precision, _) = types::digits(to).unwrap_or((38, 0));
    let limit = 10u128.pow(precision as u32);
    let fitting = values.map(|value| value.filter(|value| value.unsigned_abs() < limit));
    build::<Decimal128Type>(fitting, to)
}

/// Applies an operator to two columns of decimals, for a result of the type `to`.
pub(crate) fn arithmetic(
    left: &ArrayRef,
    op: BinaryOp,
    right: &ArrayRef,
    to: &DataType,
) -> Result<ArrayRef> {
    let left = left.as_primitive::<Decimal128Type>();
    let right = right.as_primitive::<Decimal128Type>();
    let (_, result_scale) = types::digits(to).unwrap_or((38, 0));
    let operation = DecimalOperation {
        op,
        left_scale: left.scale().into(),
        right_scale: right.scale().into(),
        result_scale,
    };
    let shortcut = Shortcut::of(&operation);
    if let Some(results) = shortcut.apply_to_all(left, right, to) {
        return Ok(Arc::new(results.with_data_type(to.clone())));
    }
    let apply = |a, b| match shortcut.apply(a, b) {
        Some(result) => Some(result),
        None => operation
            .apply(i256::from_i128(a), i256::from_i128(b))?
            .to_i128(),
    };
    let results = left.iter().zip(right).map(|(a, b)| apply(a?, b?));
    Ok(collect(results, to))
}

/// An operator, with the scales of its operands and of its result.
struct DecimalOperation {
    op: BinaryOp,
    left_scale: i32,
    right_scale: i32,
    result_scale: i32,
}

impl DecimalOperation {
    /// The least scale that holds both operands.
    fn common_scale(&self) -> i32 {
        self.left_scale.max(self.right_scale)
    }

    /// The scale of a sum, difference, product or remainder before it is rounded.
    fn exact_scale(&self) -> i32 {
        match self.op {
            BinaryOp::Multiply => self.left_scale + self.right_scale,
            _ => self.common_scale(),
        }
    }

    fn apply(&self, a: i256, b: i256) -> Option<i256> {
        let exact = match self.op {
            BinaryOp::Divide => return self.quotient(a, b),
            BinaryOp::IntegerDivide => return self.at_common_scale(a, b, i256::checked_div),
            BinaryOp::Multiply => a.checked_mul(b)?,
            BinaryOp::Remainder => self.at_common_scale(a, b, i256::checked_rem)?,
            BinaryOp::Subtract => self.at_common_scale(a, b, i256::checked_sub)?,
            _ => self.at_common_scale(a, b, i256::checked_add)?,
        };
        rescale(
            exact,
            self.exact_scale(),
            self.result_scale,
            Rounding::HalfUp,
        )
    }

    fn at_common_scale(
        &self,
        a: i256,
        b: i256,
        combine: impl Fn(i256, i256) -> Option<i256>,
    ) -> Option<i256> {
        let a = rescale(a, self.left_scale, self.common_scale(), Rounding::HalfUp)?;
        let b = rescale(b, self.right_scale, self.common_scale(), Rounding::HalfUp)?;
        combine(a, b)
    }

    /// Divides after scaling up one side, so that the quotient has the result's scale at once.
    fn quotient(&self, a: i256, b: i256) -> Option<i256> {
        let shift = self.result_scale - self.left_scale + self.right_scale;
        let dividend = a.checked_mul(power_of_ten(shift.max(0))?)?;
        let divisor = b.checked_mul(power_of_ten((-shift).max(0))?)?;
        divide(dividend, divisor, Rounding::HalfUp)
    }
}

/// The fast way to do a [`DecimalOperation`]. Most values are so small that 64 bits hold them, and
/// 128 their exact result.
///
/// Each factor is a power of ten, or None if 64 bits do not hold that.
struct Shortcut {
    op: BinaryOp,
    /// The factor that takes the left operand to the common scale.
    left_factor: Option<i128>,
    /// The factor that takes the right operand to the common scale.
    right_factor: Option<i128>,
    /// The factor between the exact result and the rounded one.
    divisor: Option<i128>,
}

impl Shortcut {
    fn of(operation: &DecimalOperation) -> Self {
        let factor = |exponent| within_64_bits(small_power_of_ten(exponent)?);
        Self {
            op: operation.op,
            left_factor: factor(operation.common_scale() - operation.left_scale),
            right_factor: factor(operation.common_scale() - operation.right_scale),
            divisor: factor(operation.exact_scale() - operation.result_scale),
        }
    }

    /// All results without a check for each, if none needs rounding and the largest would fit `to`.
    fn apply_to_all(
        &self,
        left: &Decimal128Array,
        right: &Decimal128Array,
        to: &DataType,
    ) -> Option<Decimal128Array> {
        let (precision, _) = types::digits(to)?;
        let limit = small_power_of_ten(precision)?;
        if self.divisor? != 1 {
            return None;
        }
        let most_left = magnitude(left)?;
        let most_right = magnitude(right)?;
        let narrow = |value: i128| i128::from(value as i64);
        if self.op == BinaryOp::Multiply && most_left * most_right < limit {
            return binary(left, right, |a, b| narrow(a) * narrow(b)).ok();
        }
        let left_factor = self.left_factor?;
        let right_factor = self.right_factor?;
        let signed_factor = match self.op {
            _ if most_left * left_factor + most_right * right_factor >= limit => return None,
            BinaryOp::Add => right_factor,
            BinaryOp::Subtract => -right_factor,
            _ => return None,
        };
        binary(left, right, |a, b| a * left_factor + b * signed_factor).ok()
    }

    /// The result, or None if it takes the long way.
    #[inline]
    fn apply(&self, a: i128, b: i128) -> Option<i128> {
        let a = within_64_bits(a)?;
        let b = within_64_bits(b)?;
        let exact = match self.op {
            BinaryOp::Multiply => a * b,
            BinaryOp::Add => a * self.left_factor? + b * self.right_factor?,
            BinaryOp::Subtract => a * self.left_factor? - b * self.right_factor?,
            _ => return None,
        };
        match self.divisor? {
            1 => Some(exact),
            divisor => Some((exact + exact.signum() * (divisor / 2)) / divisor),
        }
    }
}

#[inline]
fn within_64_bits(value: i128) -> Option<i128> {
    i64::try_from(value).ok().map(i128::from)
}

/// A bound on the size of all values, if 64 bits hold it.
fn magnitude(column: &Decimal128Array) -> Option<i128> {
    let values = column.values().iter();
    let bits = values.fold(0, |bits, value| bits | value.unsigned_abs());
    within_64_bits(bits.try_into().ok()?)
}
