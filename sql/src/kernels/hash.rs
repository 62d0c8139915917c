//! Spark's `hash`: 32-bit Murmur3, with each value's hash as the seed of the next.
//!
//! Spark mixes a string's last bytes one at a time, so no standard implementation agrees with it.

use datafusion::arrow::array::{Array, ArrayRef, AsArray};
use datafusion::arrow::datatypes::{
    ArrowPrimitiveType, DataType, Date32Type, Decimal128Type, Float32Type, Float64Type, Int8Type,
    Int16Type, Int32Type, Int64Type, TimestampMicrosecondType, TimestampNanosecondType,
};

use super::nested;
use crate::diagnostic::{Result, bail};
use crate::types;

/// The seed for the first value of a row.
pub const SEED: u32 = 42;

/// One round of Murmur3.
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

/// The hash of some bytes.
pub fn bytes(bytes: &[u8], seed: u32) -> u32 {
    let (words, tail) = bytes.as_chunks::<4>();
    let mut state = seed;
    for word in words {
        state = mix(state, u32::from_le_bytes(*word));
    }
    for byte in tail {
        // Java's bytes have a sign.
        state = mix(state, *byte as i8 as u32);
    }
    avalanche(state ^ bytes.len() as u32)
}

/// The last step of Murmur3, which spreads each bit over all others.
fn avalanche(state: u32) -> u32 {
    let state = (state ^ (state >> 16)).wrapping_mul(0x85eb_ca6b);
    let state = (state ^ (state >> 13)).wrapping_mul(0xc2b2_ae35);
    state ^ (state >> 16)
}

/// The bytes of a number as Java's `BigInteger` has them, which is what Spark hashes of a decimal
/// with more than 18 digits.
pub(crate) fn shortest_bytes(value: i128) -> Vec<u8> {
    let sign_bits = if value < 0 {
        value.leading_ones()
    } else {
        value.leading_zeros()
    };
    let spare_bytes = (sign_bits - 1) as usize / 8;
    value.to_be_bytes()[spare_bytes..].to_vec()
}

/// The hash of one row's value. NULL leaves the seed as it is.
pub(crate) fn murmur3(array: &ArrayRef, row: usize, seed: u32) -> Result<u32> {
    if array.data_type().is_null() || array.is_null(row) {
        return Ok(seed);
    }
    let int = |value: i32| bytes(&value.to_le_bytes(), seed);
    let long = |value: i64| bytes(&value.to_le_bytes(), seed);
    Ok(match array.data_type() {
        DataType::Boolean => int(array.as_boolean().value(row).into()),
        DataType::Int8 => int(value::<Int8Type>(array, row).into()),
        DataType::Int16 => int(value::<Int16Type>(array, row).into()),
        DataType::Int32 => int(value::<Int32Type>(array, row)),
        DataType::Date32 => int(value::<Date32Type>(array, row)),
        DataType::Int64 => long(value::<Int64Type>(array, row)),
        ty if types::is_interval(ty) => {
            let count = value::<TimestampNanosecondType>(array, row);
            if types::counts_months(ty) {
                int(count as i32)
            } else {
                long(count)
            }
        }
        DataType::Timestamp(..) => long(value::<TimestampMicrosecondType>(array, row)),
        // Adding zero turns -0.0 into 0.0.
        DataType::Float32 => int((value::<Float32Type>(array, row) + 0.0).to_bits() as i32),
        DataType::Float64 => long((value::<Float64Type>(array, row) + 0.0).to_bits() as i64),
        DataType::Decimal128(..=18, _) => long(value::<Decimal128Type>(array, row) as i64),
        DataType::Decimal128(..) => {
            bytes(&shortest_bytes(value::<Decimal128Type>(array, row)), seed)
        }
        DataType::Utf8 => bytes(array.as_string::<i32>().value(row).as_bytes(), seed),
        DataType::Binary => bytes(array.as_binary::<i32>().value(row), seed),
        DataType::Struct(_) => hash_struct(array, row, seed)?,
        DataType::List(_) => hash_list(array, row, seed)?,
        other => bail!(
            Type,
            "a value of type {} cannot be hashed",
            types::name(other)
        ),
    })
}

fn hash_struct(structs: &ArrayRef, row: usize, seed: u32) -> Result<u32> {
    let mut hash = seed;
    for member in structs.as_struct().columns() {
        hash = murmur3(member, row, hash)?;
    }
    Ok(hash)
}

fn hash_list(lists: &ArrayRef, row: usize, seed: u32) -> Result<u32> {
    let offsets = lists.as_list::<i32>().value_offsets();
    let items = nested::items(lists);
    let mut hash = seed;
    for item in offsets[row]..offsets[row + 1] {
        hash = murmur3(items, item as usize, hash)?;
    }
    Ok(hash)
}

fn value<T: ArrowPrimitiveType>(array: &ArrayRef, row: usize) -> T::Native {
    array.as_primitive::<T>().value(row)
}
