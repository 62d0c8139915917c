//! Makes variants of JSON, and of values of other types.

use chrono::{DateTime, NaiveDate};
use datafusion::arrow::array::{Array, ArrayRef, AsArray};
use datafusion::arrow::datatypes::DataType;
use datafusion::scalar::ScalarValue;
use itertools::Itertools;
use parquet_variant::{
    ObjectFieldBuilder, Variant, VariantBuilder, VariantBuilderExt, VariantDecimal4,
    VariantDecimal8, VariantDecimal16,
};
use serde_json::value::RawValue;

use super::{finish, of_bytes, values};
use crate::diagnostic::{Result, bail};
use crate::kernels::json;
use crate::types;

/// The variant that a text of JSON stands for. None if it is no JSON, or has a key twice.
pub(crate) fn from_json(text: &str) -> Option<Vec<u8>> {
    let whole: &RawValue = serde_json::from_str(text).ok()?;
    let mut builder = VariantBuilder::new();
    append_json(&mut builder, whole.get(), 0)?;
    Some(finish(builder))
}

fn append_json(builder: &mut impl VariantBuilderExt, text: &str, depth: usize) -> Option<()> {
    match text.as_bytes().first()? {
        b'{' | b'[' if depth == json::MAX_DEPTH => return None,
        b'{' => {
            let members = json::members(text)?;
            if !members.iter().map(|(key, _)| key).all_unique() {
                return None;
            }
            let mut object = builder.try_new_object().ok()?;
            for (key, value) in &members {
                append_json(
                    &mut ObjectFieldBuilder::new(key, &mut object),
                    value,
                    depth + 1,
                )?;
            }
            object.finish();
        }
        b'[' => {
            let mut list = builder.try_new_list().ok()?;
            for item in json::array(text)? {
                append_json(&mut list, item, depth + 1)?;
            }
            list.finish();
        }
        b'"' => builder.append_value(&*json::unquoted(text)?),
        b'n' => builder.append_value(Variant::Null),
        b't' | b'f' => builder.append_value(text == "true"),
        _ => builder.append_value(number(text)?),
    }
    Some(())
}

/// A number of JSON: whole, or else a decimal if it has no exponent and fits, or else a double.
fn number(text: &str) -> Option<Variant<'static, 'static>> {
    if let Ok(whole) = text.parse() {
        return Some(integer(whole));
    }
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    if let Ok(digits) = format!("{whole}{fraction}").parse()
        && let Ok(scale) = u8::try_from(fraction.len())
        && let Some(exact) = decimal(digits, scale)
    {
        return Some(exact);
    }
    Some(Variant::Double(text.parse().ok()?))
}

/// A whole number in the fewest bytes.
fn integer(value: i64) -> Variant<'static, 'static> {
    if let Ok(small) = value.try_into() {
        Variant::Int8(small)
    } else if let Ok(small) = value.try_into() {
        Variant::Int16(small)
    } else if let Ok(small) = value.try_into() {
        Variant::Int32(small)
    } else {
        Variant::Int64(value)
    }
}

/// A decimal in the fewest bytes, if it has at most 38 digits.
fn decimal(digits: i128, scale: u8) -> Option<Variant<'static, 'static>> {
    if let Ok(small) = digits.try_into()
        && let Ok(small) = VariantDecimal4::try_new(small, scale)
    {
        return Some(small.into());
    }
    if let Ok(small) = digits.try_into()
        && let Ok(small) = VariantDecimal8::try_new(small, scale)
    {
        return Some(small.into());
    }
    Some(VariantDecimal16::try_new(digits, scale).ok()?.into())
}

/// Each value as a variant. A struct or a map becomes an object.
pub(crate) fn from_column(column: &ArrayRef) -> Result<ArrayRef> {
    let mut rows = Vec::new();
    for row in 0..column.len() {
        if column.is_null(row) || column.data_type().is_null() {
            rows.push(None);
            continue;
        }
        let mut builder = VariantBuilder::new();
        append_row(&mut builder, column, row)?;
        rows.push(Some(finish(builder)));
    }
    Ok(of_bytes(rows))
}

fn append_row(builder: &mut impl VariantBuilderExt, column: &ArrayRef, row: usize) -> Result<()> {
    match column.data_type() {
        ty if ty.is_null() || column.is_null(row) => builder.append_value(Variant::Null),
        DataType::List(_) => {
            let items = column.as_list::<i32>().value(row);
            let mut list = builder.try_new_list()?;
            for index in 0..items.len() {
                append_row(&mut list, &items, index)?;
            }
            list.finish();
        }
        DataType::Struct(fields) => {
            let mut object = builder.try_new_object()?;
            for (field, member) in fields.iter().zip(column.as_struct().columns()) {
                append_row(
                    &mut ObjectFieldBuilder::new(field.name(), &mut object),
                    member,
                    row,
                )?;
            }
            object.finish();
        }
        DataType::Map(..) => {
            let entries = column.as_map().value(row);
            let keys = entries.column(0).as_string::<i32>().iter().flatten();
            let mut object = builder.try_new_object()?;
            for (index, key) in keys.enumerate() {
                append_row(
                    &mut ObjectFieldBuilder::new(key, &mut object),
                    entries.column(1),
                    index,
                )?;
            }
            object.finish();
        }
        &types::VARIANT => {
            let one = column.slice(row, 1);
            builder.append_value(values(&one)?.pop().flatten().unwrap_or(Variant::Null));
        }
        _ => {
            let value = ScalarValue::try_from_array(column, row)?;
            let Some(variant) = scalar(&value) else {
                bail!(
                    Data,
                    "a variant cannot hold this {}",
                    types::name(column.data_type())
                );
            };
            builder.append_value(variant);
        }
    }
    Ok(())
}

fn scalar(value: &ScalarValue) -> Option<Variant<'_, '_>> {
    Some(match value {
        ScalarValue::Boolean(flag) => (*flag)?.into(),
        ScalarValue::Int8(number) => integer((*number)?.into()),
        ScalarValue::Int16(number) => integer((*number)?.into()),
        ScalarValue::Int32(number) => integer((*number)?.into()),
        ScalarValue::Int64(number) => integer((*number)?),
        ScalarValue::Float32(number) => Variant::Float((*number)?),
        ScalarValue::Float64(number) => Variant::Double((*number)?),
        ScalarValue::Decimal128(digits, _, scale) => decimal((*digits)?, *scale as u8)?,
        ScalarValue::Utf8(text) => text.as_deref()?.into(),
        ScalarValue::Binary(bytes) => Variant::Binary(bytes.as_deref()?),
        ScalarValue::Date32(days) => Variant::Date(NaiveDate::from_epoch_days((*days)?)?),
        ScalarValue::TimestampMicrosecond(micros, zone) => {
            let time = DateTime::from_timestamp_micros((*micros)?)?;
            match zone {
                Some(_) => Variant::TimestampMicros(time),
                None => Variant::TimestampNtzMicros(time.naive_utc()),
            }
        }
        _ => return None,
    })
}
