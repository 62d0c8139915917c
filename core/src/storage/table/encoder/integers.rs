//! Encodes a column that Parquet stores as integers, as the differences between its values.
//!
//! Those are smaller than a dictionary's indexes. The `parquet` crate has this encoding too, but
//! takes twice as long.

use std::borrow::Cow;

use datafusion::arrow::array::{Array, ArrayRef, AsArray, Int64Array};
use datafusion::arrow::compute::cast;
use datafusion::arrow::datatypes::{DataType, Decimal128Type, Int32Type, Int64Type};
use datafusion::parquet::basic::{Encoding, Type};
use datafusion::parquet::data_type as physical;
use datafusion::parquet::schema::types::ColumnDescPtr;
use lakeloom_sql::diagnostic::Result;
use lakeloom_sql::types;

use super::pages::{PACK, PageWriter, Pages, append_packed, append_varint};
use super::ranges::{self, PageRange};

/// So many differences have one width.
const MINIBLOCK: usize = PACK;
/// So many miniblocks count from one least difference.
const MINIBLOCKS_IN_BLOCK: usize = 4;
const BLOCK: usize = MINIBLOCK * MINIBLOCKS_IN_BLOCK;

/// Whether Parquet stores this type as a signed integer.
pub(super) fn is_integer(ty: &DataType) -> bool {
    ty.is_signed_integer() || types::is_datetime(ty) || matches!(ty, DataType::Decimal128(..=18, _))
}

pub(super) fn encode(column: &ColumnDescPtr, pages: &[ArrayRef]) -> Result<Pages> {
    let physical_type = column.physical_type();
    let mut writer = PageWriter::new(column, Encoding::DELTA_BINARY_PACKED);
    let mut ranges = Vec::new();
    for values in pages {
        let stored = as_stored(values)?;
        let numbers = without_nulls(&stored);
        ranges.push(PageRange::of(&numbers, values.null_count()));
        writer.add(values, |page| {
            append_differences(&numbers, physical_type, page)
        })?;
    }
    let pages = writer.finish()?;
    if physical_type == Type::INT32 {
        let narrowed = |number| number as i32;
        return Ok(ranges::record::<_, physical::Int32Type>(
            pages, &ranges, narrowed,
        )?);
    }
    Ok(ranges::record::<_, physical::Int64Type>(
        pages,
        &ranges,
        i64::from,
    )?)
}

/// The integers that stand for the values.
fn as_stored(values: &dyn Array) -> Result<Int64Array> {
    if let Some(decimals) = values.as_primitive_opt::<Decimal128Type>() {
        return Ok(decimals.unary(|digits| digits as i64));
    }
    if values.data_type().primitive_width() == Some(size_of::<i64>()) {
        let numbers = cast(values, &DataType::Int64)?;
        return Ok(numbers.as_primitive::<Int64Type>().clone());
    }
    // A cast would check that each one fits.
    let numbers = cast(values, &DataType::Int32)?;
    Ok(numbers.as_primitive::<Int32Type>().unary(i64::from))
}

fn without_nulls(numbers: &Int64Array) -> Cow<'_, [i64]> {
    if numbers.null_count() == 0 {
        return Cow::Borrowed(numbers.values());
    }
    numbers.iter().flatten().collect()
}

/// Parquet's `DELTA_BINARY_PACKED`: a header with the first number, and blocks of differences.
fn append_differences(numbers: &[i64], physical_type: Type, page: &mut Vec<u8>) {
    append_varint(BLOCK as u64, page);
    append_varint(MINIBLOCKS_IN_BLOCK as u64, page);
    append_varint(numbers.len() as u64, page);
    append_zigzag(numbers.first().copied().unwrap_or(0), page);
    let later = numbers.get(1..).unwrap_or_default();
    let pairs = numbers.iter().zip(later);
    // A difference wraps around in the width of its type.
    let differences: Vec<i64> = if physical_type == Type::INT32 {
        let difference = |(number, next): (&i64, &i64)| i64::from((next - number) as i32);
        pairs.map(difference).collect()
    } else {
        let difference = |(number, next): (&i64, &i64)| next.wrapping_sub(*number);
        pairs.map(difference).collect()
    };
    for block in differences.chunks(BLOCK) {
        append_block(block, page);
    }
}

/// The least difference, the width of each miniblock, and how far each difference is above the
/// least.
fn append_block(differences: &[i64], page: &mut Vec<u8>) {
    let least = differences.iter().copied().min().unwrap_or(0);
    append_zigzag(least, page);
    let first_width = page.len();
    page.extend([0; MINIBLOCKS_IN_BLOCK]);
    for (index, miniblock) in differences.chunks(MINIBLOCK).enumerate() {
        let mut excesses = [0; MINIBLOCK];
        let mut used_bits = 0;
        for (excess, difference) in excesses.iter_mut().zip(miniblock) {
            *excess = difference.wrapping_sub(least) as u64;
            used_bits |= *excess;
        }
        let width = u64::BITS - used_bits.leading_zeros();
        page[first_width + index] = width as u8;
        if width > 0 {
            append_packed(&excesses, width, page);
        }
    }
}

/// A signed number as 0, -1, 1, -2 and so on are counted, so that a small one is short.
fn append_zigzag(number: i64, page: &mut Vec<u8>) {
    append_varint(((number << 1) ^ (number >> 63)) as u64, page);
}
