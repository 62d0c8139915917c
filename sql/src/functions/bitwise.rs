//! Functions of the bits and digits of whole numbers.

use std::ops::RangeInclusive;

use datafusion::arrow::datatypes::DataType::{Boolean, Int8, Int64};

use super::{Args, Function, rowwise, scalar};
use crate::diagnostic::{Result, bail};
use crate::value::Value;

/// The bases that `conv` reads and writes.
const BASES: RangeInclusive<u32> = 2..=36;

#[rustfmt::skip]
pub(super) fn functions() -> Vec<Function> {
    vec![
        scalar("shiftleft <<", 2..=2, |args| shift(args, i32::wrapping_shl, i64::wrapping_shl)),
        scalar("shiftright >>", 2..=2, |args| shift(args, i32::wrapping_shr, i64::wrapping_shr)),
        scalar("shiftrightunsigned >>>", 2..=2, shift_right_unsigned),
        scalar("bit_count", 1..=1, bit_count),
        scalar("bit_get getbit", 2..=2, bit_get),
        scalar("bin", 1..=1, binary_digits),
        scalar("conv", 3..=3, convert_base),
    ]
}

/// Shifts a bigint or an int. As in Java, only the low bits of the distance count.
fn shift(args: Args, of_int: fn(i32, u32) -> i32, of_long: fn(i64, u32) -> i64) -> Result<Value> {
    if *args.ty(0) == Int64 {
        rowwise!(args, [of_long] fn(x: Long, bits: Int) -> Long { Some(of_long(x, bits as u32)) })
    } else {
        rowwise!(args, [of_int] fn(x: Int, bits: Int) -> Int { Some(of_int(x, bits as u32)) })
    }
}

fn shift_right_unsigned(args: Args) -> Result<Value> {
    shift(
        args,
        |x, bits| (x as u32).wrapping_shr(bits) as i32,
        |x, bits| (x as u64).wrapping_shr(bits) as i64,
    )
}

fn bit_count(args: Args) -> Result<Value> {
    let mut value = args.value(0);
    if value.ty == Boolean {
        value = value.cast(&Int64, args.dialect);
    }
    rowwise!(args.with([value]), fn(x: Long) -> Int { Some(x.count_ones() as i32) })
}

fn bit_get(args: Args) -> Result<Value> {
    let width = 8 * args.ty(0).primitive_width().unwrap_or(8) as i32;
    let args = args.named(&format!("bit_get_{width}"));
    let args = args.or_fail("the number has no such bit");
    let bit = rowwise!(args, [width] fn(x: Long, at: Int) -> Long {
        if (0..width).contains(&at) { Some((x >> at) & 1) } else { None }
    })?;
    Ok(bit.cast(&Int8, args.dialect))
}

fn binary_digits(args: Args) -> Result<Value> {
    rowwise!(args, fn(x: Long) -> Text { Some(format!("{x:b}")) })
}

fn convert_base(args: Args) -> Result<Value> {
    let is_strict = args.dialect.ansi;
    rowwise!(args, [is_strict] fn(text: Text, from: Int, to: Int) -> Result<Text> {
        let number = text.trim();
        let from = u32::try_from(from).unwrap_or(0);
        if number.is_empty() || !BASES.contains(&from) {
            return Ok(None);
        }
        let is_negative = number.starts_with('-');
        let digits = number.strip_prefix('-').unwrap_or(number);
        let magnitude = match read_digits(digits, from) {
            Some(magnitude) => magnitude,
            None if is_strict => bail!(Data, "'{text}' does not fit 64 bits, in `conv`"),
            None => u64::MAX,
        };
        Ok(write_digits(magnitude, is_negative, to))
    })
}

/// The number up to the first character that is no digit, or None if it overflows 64 bits.
fn read_digits(text: &str, base: u32) -> Option<u64> {
    let mut value = 0u64;
    for digit in text.chars().map_while(|c| c.to_digit(base)) {
        value = value.checked_mul(base.into())?.checked_add(digit.into())?;
    }
    Some(value)
}

/// A number's digits, if the base is valid. Only a negative base writes a sign.
fn write_digits(magnitude: u64, is_negative: bool, signed_base: i32) -> Option<String> {
    let base = signed_base.unsigned_abs();
    if !BASES.contains(&base) {
        return None;
    }
    let has_high_bit = (magnitude as i64) < 0;
    let has_sign = signed_base < 0 && (is_negative || has_high_bit);
    let mut rest = match signed_base {
        1.. if is_negative && has_high_bit => u64::MAX,
        1.. if is_negative => magnitude.wrapping_neg(),
        ..=0 if has_high_bit => magnitude.wrapping_neg(),
        _ => magnitude,
    };
    let mut backwards = String::new();
    loop {
        let digit = char::from_digit((rest % u64::from(base)) as u32, base)?;
        backwards.push(digit.to_ascii_uppercase());
        rest /= u64::from(base);
        if rest == 0 {
            break;
        }
    }
    if has_sign {
        backwards.push('-');
    }
    Some(backwards.chars().rev().collect())
}
