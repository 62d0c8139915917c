//! Spark's `hash`: 32-bit Murmur3, with each value's hash as the seed of the next.
//!
//! Spark mixes a string's last bytes one at a time, so no standard implementation agrees with it.

use datafusion::arrow::array::{Array, ArrayRef, AsArray};
use datafusion::arrow::datatypes::*;

use super::nested::ranges;
use crate::diagnostic::{Result, bail};
use crate::types;

pub const SEED: u32 = 42;

fn mix(state: u32, word: u32) -> u32 {
    let word = word
        .wrapping_mul(0xcc9e_2d51)
        .rotate_left(15)
        .wrapping_mul(0x1b87_3593);
    (state ^ word)
        .rotate_left(13)
        .wrapping_mul(5)
        .wrapping_add(0xe654_6b64)
}

pub fn bytes(bytes: &[u8], seed: u32) -> u32 {
    let (words, tail) = bytes.as_chunks::<4>();
    let words = words
        .iter()
        .map(|word| u32::from_le_bytes(*word))
        .chain(tail.iter().map(|byte| *byte as i8 as u32));
    let state = words.fold(seed, mix) ^ bytes.len() as u32;
    let state = (state ^ (state >> 16)).wrapping_mul(0x85eb_ca6b);
    let state = (state ^ (state >> 13)).wrapping_mul(0xc2b2_ae35);
    state ^ (state >> 16)
}

/// As Java's `BigInteger` has a number, which is what Spark hashes of a decimal with more than 18 digits.
pub(crate) fn shortest_bytes(value: i128) -> Vec<u8> {
    let spare_bits = if value < 0 {
        value.leading_ones()
    } else {
        value.leading_zeros()
    } - 1;
    value.to_be_bytes()[spare_bits as usize / 8..].to_vec()
}

pub(crate) fn murmur3(array: &ArrayRef, row: usize, seed: u32) -> Result<u32> {
    let int = |value: i32| bytes(&value.to_le_bytes(), seed);
    let long = |value: i64| bytes(&value.to_le_bytes(), seed);
    Ok(match array.data_type() {
        DataType::Null => seed,
        _ if array.is_null(row) => seed,
        DataType::Boolean => int(array.as_boolean().value(row).into()),
        DataType::Int8 => int(array.as_primitive::<Int8Type>().value(row).into()),
        DataType::Int16 => int(array.as_primitive::<Int16Type>().value(row).into()),
        DataType::Int32 => int(array.as_primitive::<Int32Type>().value(row)),
        DataType::Date32 => int(array.as_primitive::<Date32Type>().value(row)),
        DataType::Int64 => long(array.as_primitive::<Int64Type>().value(row)),
        ty if types::is_interval(ty) => {
            let count = array.as_primitive::<TimestampNanosecondType>().value(row);
            if types::counts_months(ty) {
                int(count as i32)
            } else {
                long(count)
            }
        }
        DataType::Timestamp(..) => {
            long(array.as_primitive::<TimestampMicrosecondType>().value(row))
        }
        // Adding zero turns -0.0 into 0.0.
        DataType::Float32 => {
            int((array.as_primitive::<Float32Type>().value(row) + 0.0).to_bits() as i32)
        }
        DataType::Float64 => {
            long((array.as_primitive::<Float64Type>().value(row) + 0.0).to_bits() as i64)
        }
        DataType::Decimal128(..=18, _) => {
            long(array.as_primitive::<Decimal128Type>().value(row) as i64)
        }
        DataType::Decimal128(..) => bytes(
            &shortest_bytes(array.as_primitive::<Decimal128Type>().value(row)),
            seed,
        ),
        DataType::Utf8 => bytes(array.as_string::<i32>().value(row).as_bytes(), seed),
        DataType::Binary => bytes(array.as_binary::<i32>().value(row), seed),
        DataType::Struct(_) => array
            .as_struct()
            .columns()
            .iter()
            .try_fold(seed, |seed, member| murmur3(member, row, seed))?,
        DataType::List(_) => {
            let mut items = ranges(&array.slice(row, 1)).into_iter().flatten().flatten();
            items.try_fold(seed, |seed, item| {
                murmur3(array.as_list::<i32>().values(), item, seed)
            })?
        }
        other => bail!(
            Type,
            "a value of type {} cannot be hashed",
            types::name(other)
        ),
    })
}
