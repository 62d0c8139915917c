//! Which types convert to which: where two meet, in a `CAST`, and without being asked.
//!
//! In each `match` here, the first rule that applies wins.

use datafusion::arrow::datatypes::DataType::{self, *};
use datafusion::arrow::datatypes::Fields;

use super::{
    TIMESTAMP_NTZ, VARIANT, array, contains, counts_months, digits, extent, fitted_decimal,
    interval, is_datetime, is_interval, map, map_parts, structure, timestamp,
};
use crate::dialect::Dialect;
use crate::name::same;

/// The one form of a type that came from a file or another engine.
pub fn canonical(data_type: &DataType) -> DataType {
    match data_type {
        LargeUtf8 | Utf8View => Utf8,
        LargeBinary | BinaryView | FixedSizeBinary(_) => Binary,
        UInt8 => Int16,
        UInt16 => Int32,
        UInt32 => Int64,
        UInt64 => Decimal128(20, 0),
        Float16 => Float32,
        Decimal32(precision, scale) | Decimal64(precision, scale) => Decimal128(*precision, *scale),
        Date64 => Date32,
        Timestamp(_, Some(_)) => timestamp(),
        Timestamp(_, None) => TIMESTAMP_NTZ,
        Dictionary(_, values) => canonical(values),
        List(item) | LargeList(item) | FixedSizeList(item, _) => array(canonical(item.data_type())),
        Struct(members) => {
            let members = members.iter();
            structure(members.map(|member| (member.name(), canonical(member.data_type()))))
        }
        _ if let Some((key, value)) = map_parts(data_type) => map(canonical(key), canonical(value)),
        other => other.clone(),
    }
}

/// The type that holds both, as in CASE, UNION and `coalesce`.
pub fn common(a: &DataType, b: &DataType, dialect: Dialect) -> Option<DataType> {
    match (a, b) {
        _ if a == b => Some(a.clone()),
        (Null, other) | (other, Null) => Some(other.clone()),
        _ if a.is_numeric() && b.is_numeric() => Some(common_number(a, b, dialect)),
        (Date32, Timestamp(_, None)) | (Timestamp(_, None), Date32) => Some(TIMESTAMP_NTZ),
        _ if is_datetime(a) && is_datetime(b) => Some(timestamp()),
        _ if let Some((a, b)) = extent(a).zip(extent(b)) => Some(interval(a.join(b)?)),
        (Utf8, other) | (other, Utf8) => common_with_text(other, dialect),
        (List(a), List(b)) => Some(array(common(a.data_type(), b.data_type(), dialect)?)),
        (Struct(a), Struct(b)) => common_struct(a, b, dialect),
        _ => {
            let (a_key, a_value) = map_parts(a)?;
            let (b_key, b_value) = map_parts(b)?;
            let key = common(a_key, b_key, dialect)?;
            let value = common(a_value, b_value, dialect)?;
            Some(map(key, value))
        }
    }
}

/// The type that holds numbers of two different types.
fn common_number(a: &DataType, b: &DataType, dialect: Dialect) -> DataType {
    if a.is_integer() && b.is_integer() {
        let a_is_wider = a.primitive_width() > b.primitive_width();
        return if a_is_wider { a.clone() } else { b.clone() };
    }
    if let (Float32, other) | (other, Float32) = (a, b)
        && other.is_integer()
        && !dialect.ansi
    {
        return Float32;
    }
    let (Some((a_precision, a_scale)), Some((b_precision, b_scale))) = (digits(a), digits(b))
    else {
        return Float64;
    };
    let whole_digits = (a_precision - a_scale).max(b_precision - b_scale);
    let scale = a_scale.max(b_scale);
    fitted_decimal(whole_digits + scale, scale, 0)
}

/// The type that holds text and `other`. In ANSI mode, text gives way to the type that it meets.
fn common_with_text(other: &DataType, dialect: Dialect) -> Option<DataType> {
    if !dialect.ansi {
        let becomes_text = other.is_numeric() || is_datetime(other) || is_interval(other);
        return becomes_text.then_some(Utf8);
    }
    if other.is_integer() {
        Some(Int64)
    } else if other.is_numeric() {
        Some(Float64)
    } else if other.is_nested() || is_interval(other) || *other == VARIANT {
        None
    } else {
        Some(other.clone())
    }
}

/// The type that holds two structs, which must have the same names in the same order.
fn common_struct(a: &Fields, b: &Fields, dialect: Dialect) -> Option<DataType> {
    if a.len() != b.len() {
        return None;
    }
    let mut members = Vec::new();
    for (a, b) in a.iter().zip(b) {
        if !same(a.name(), b.name()) {
            return None;
        }
        members.push((a.name(), common(a.data_type(), b.data_type(), dialect)?));
    }
    Some(structure(members))
}

/// Whether `CAST` may be asked for this at all.
pub fn can_cast(from: &DataType, to: &DataType, dialect: Dialect) -> bool {
    let is_number = |ty: &DataType| ty.is_numeric() || *ty == Boolean;
    let is_seconds = |ty: &DataType| ty.is_numeric() || (*ty == Boolean && !dialect.ansi);
    let is_exact_number = |ty: &DataType| digits(ty).is_some();
    match (from, to) {
        _ if from == to => true,
        (Null, _) | (_, Utf8) => true,
        (&VARIANT, _) => fits_variant(to) && *to != Null,
        // An object would not keep the order of its fields.
        (_, &VARIANT) => {
            fits_variant(from) && !contains(from, &|part| matches!(part, Struct(_) | Map(..)))
        }
        (Utf8, _) => !to.is_nested() && *to != Null,
        _ if is_interval(from) && is_interval(to) => counts_months(from) == counts_months(to),
        _ if is_interval(from) || is_interval(to) => is_exact_number(from) || is_exact_number(to),
        (Date32, _) if is_number(to) => !dialect.ansi,
        (Timestamp(_, Some(_)), _) if is_seconds(to) => true,
        (_, Timestamp(_, Some(_))) if is_seconds(from) => true,
        (_, Binary) => from.is_integer() && !dialect.ansi,
        (List(from), List(to)) => can_cast(from.data_type(), to.data_type(), dialect),
        (Struct(from), Struct(to)) => {
            let mut pairs = from.iter().zip(to);
            from.len() == to.len()
                && pairs.all(|(from, to)| can_cast(from.data_type(), to.data_type(), dialect))
        }
        _ if let Some((from_key, from_value)) = map_parts(from)
            && let Some((to_key, to_value)) = map_parts(to) =>
        {
            can_cast(from_key, to_key, dialect) && can_cast(from_value, to_value, dialect)
        }
        _ => (is_number(from) && is_number(to)) || (is_datetime(from) && is_datetime(to)),
    }
}

/// Whether a variant can hold the values of a type.
pub(crate) fn fits_variant(ty: &DataType) -> bool {
    let does_not = |part: &DataType| {
        let has_other_keys = map_parts(part).is_some_and(|(key, _)| *key != Utf8);
        has_other_keys || is_interval(part) || matches!(part, Interval(_))
    };
    !contains(ty, &does_not)
}

/// Whether Spark converts an argument, or a value for a column, without being asked.
pub(crate) fn converts_implicitly(from: &DataType, to: &DataType, dialect: Dialect) -> bool {
    match (from, to) {
        _ if from == to => true,
        (Null, _) => true,
        // Text would become a variant's string, where JSON is more likely meant.
        (_, &VARIANT) => false,
        (Utf8, _) => can_cast(from, to, dialect) && !is_interval(to),
        (_, Utf8) => !from.is_nested(),
        _ if from.is_nested() => can_cast(from, to, dialect),
        _ if is_interval(from) && is_interval(to) => can_cast(from, to, dialect),
        _ => (from.is_numeric() && to.is_numeric()) || (is_datetime(from) && is_datetime(to)),
    }
}

/// Whether every value of `from` is also a value of `to`.
pub fn widens(from: &DataType, to: &DataType) -> bool {
    if from == to || *from == Null {
        return true;
    }
    if let Decimal128(to_precision, to_scale) = *to
        && let Some((precision, scale)) = digits(from)
    {
        let to_whole_digits = i32::from(to_precision) - i32::from(to_scale);
        return scale <= i32::from(to_scale) && precision - scale <= to_whole_digits;
    }
    if from.is_integer() && to.is_integer() {
        return from.primitive_width() < to.primitive_width();
    }
    *to == Float64 && (from.is_integer() || from.is_floating())
}
