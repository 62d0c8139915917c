//! Functions of the bits and digits of whole numbers.

use datafusion::arrow::datatypes::DataType::{Boolean, Int8, Int64};

use super::{Args, Function, rowwise, scalar};
use crate::diagnostic::{Result, bail};
use crate::value::Value;

pub(super) fn functions() -> Vec<Function> {
    vec![
        scalar("shiftleft <<", 2..=2, |args| {
            shift(args, i32::wrapping_shl, i64::wrapping_shl)
        }),
        scalar("shiftright >>", 2..=2, |args| {
            shift(args, i32::wrapping_shr, i64::wrapping_shr)
        }),
        scalar("shiftrightunsigned >>>", 2..=2, |args| {
            shift(
                args,
                |x, bits| (x as u32).wrapping_shr(bits) as i32,
                |x, bits| (x as u64).wrapping_shr(bits) as i64,
            )
        }),
        scalar("bit_count", 1..=1, |args| {
            let value = if *args.ty(0) == Boolean {
                args.value(0).cast(&Int64, args.dialect)
            } else {
                args.value(0)
            };
            rowwise!(args.with([value]), |x: Long| -> Int {
                Some(x.count_ones() as i32)
            })
        }),
        scalar("bit_get getbit", 2..=2, |args| {
            let width = 8 * args.ty(0).primitive_width().unwrap_or(8) as i32;
            let args = args
                .named(&format!("bit_get_{width}"))
                .or_fail("the number has no such bit");
            Ok(rowwise!(args, [width] |x: Long, at: Int| -> Long { (0..width).contains(&at).then(|| x >> at & 1) })?
                .cast(&Int8, args.dialect))
        }),
        scalar("bin", 1..=1, |args| {
            rowwise!(args, |x: Long| -> Text { Some(format!("{x:b}")) })
        }),
        scalar("conv", 3..=3, |args| {
            let is_strict = args.dialect.ansi;
            rowwise!(args, [is_strict] |text: Text, from: Int, to: Int| -> Result<Text> {
                let Some((value, overflows)) = read_digits(text.trim(), from) else { return Ok(None) };
                if overflows && is_strict {
                    bail!(Data, "'{text}' does not fit 64 bits, in `conv`");
                }
                Ok(write_digits(value, text.trim().starts_with('-'), to))
            })
        }),
    ]
}

/// As in Java, only the low bits of the distance count.
fn shift(args: Args, of_int: fn(i32, u32) -> i32, of_long: fn(i64, u32) -> i64) -> Result<Value> {
    match args.ty(0) {
        Int64 => {
            rowwise!(args, [of_long] |x: Long, bits: Int| -> Long { Some(of_long(x, bits as u32)) })
        }
        _ => rowwise!(args, [of_int] |x: Int, bits: Int| -> Int { Some(of_int(x, bits as u32)) }),
    }
}

/// Reads digits up to the first that is none, and says whether they overflow 64 bits.
fn read_digits(text: &str, base: i32) -> Option<(u64, bool)> {
    let base = u32::try_from(base)
        .ok()
        .filter(|base| (2..=36).contains(base) && !text.is_empty())?;
    let mut digits = text
        .strip_prefix('-')
        .unwrap_or(text)
        .chars()
        .map_while(|c| c.to_digit(base));
    let value = digits.try_fold(0u64, |value, digit| {
        value.checked_mul(base.into())?.checked_add(digit.into())
    });
    Some((value.unwrap_or(u64::MAX), value.is_none()))
}

/// Only a negative base writes a sign.
fn write_digits(size: u64, is_negative: bool, to: i32) -> Option<String> {
    let base = Some(to.unsigned_abs()).filter(|base| (2..=36).contains(base))?;
    let has_high_bit = (size as i64) < 0;
    let has_sign = to < 0 && (is_negative || has_high_bit);
    let value = match (to > 0, has_high_bit) {
        (true, true) if is_negative => u64::MAX,
        (true, false) if is_negative => size.wrapping_neg(),
        (false, true) => size.wrapping_neg(),
        _ => size,
    };
    let rests = std::iter::successors(Some(value), |rest| {
        Some(rest / u64::from(base)).filter(|rest| *rest > 0)
    });
    let digits = rests.filter_map(|rest| char::from_digit((rest % u64::from(base)) as u32, base));
    Some(
        digits
            .chain(has_sign.then_some('-'))
            .collect::<String>()
            .to_uppercase()
            .chars()
            .rev()
            .collect(),
    )
}
