//! Spark's types as Arrow types, and how two of them meet.
//!
//! Each Spark type has one Arrow form, so types compare with `==`.

use std::sync::Arc;

use datafusion::arrow::datatypes::{DataType, Field, FieldRef, Fields, IntervalUnit, TimeUnit};
use datafusion::scalar::ScalarValue;
use itertools::Itertools;

use crate::dialect::Dialect;
use crate::kernels::interval::{self, Extent};
use crate::name::{quote, same};

pub const TIMESTAMP_NTZ: DataType = DataType::Timestamp(TimeUnit::Microsecond, None);
/// What `make_interval` gives: months, days and a time together.
pub const CALENDAR_INTERVAL: DataType = DataType::Interval(IntervalUnit::MonthDayNano);

/// A count of months or of microseconds. Arrow's own intervals have no place for the fields, so this borrows a type
/// that Spark has no other use for, a timestamp in nanoseconds, and writes the first and last field as its offset.
pub fn interval(extent: Extent) -> DataType {
    interval_value(0, extent).data_type()
}

pub(crate) fn interval_value(count: i64, Extent { first, last }: Extent) -> ScalarValue {
    ScalarValue::TimestampNanosecond(
        Some(count),
        Some(format!("+0{}:0{}", first as u8, last as u8).into()),
    )
}

pub(crate) fn extent(data_type: &DataType) -> Option<Extent> {
    let DataType::Timestamp(TimeUnit::Nanosecond, Some(offset)) = data_type else {
        return None;
    };
    let [b'+', b'0', first, b':', b'0', last] = *offset.as_bytes() else {
        return None;
    };
    Some(Extent {
        first: interval::Field::nth(first - b'0')?,
        last: interval::Field::nth(last - b'0')?,
    })
}

pub fn months() -> DataType {
    interval(Extent::MONTHS)
}

pub fn micros() -> DataType {
    interval(Extent::MICROS)
}

pub(crate) fn counts_months(data_type: &DataType) -> bool {
    extent(data_type).is_some_and(Extent::counts_months)
}

pub fn timestamp() -> DataType {
    DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into()))
}

pub fn timestamp_value(micros: i64) -> ScalarValue {
    ScalarValue::TimestampMicrosecond(Some(micros), Some("UTC".into()))
}

pub fn element(of: DataType) -> FieldRef {
    Arc::new(Field::new_list_field(of, true))
}

pub fn array(of: DataType) -> DataType {
    DataType::List(element(of))
}

pub fn fields(fields: impl IntoIterator<Item = (impl Into<String>, DataType)>) -> Fields {
    fields
        .into_iter()
        .map(|(name, data_type)| Field::new(name, data_type, true))
        .collect()
}

pub fn structure(members: impl IntoIterator<Item = (impl Into<String>, DataType)>) -> DataType {
    DataType::Struct(fields(members))
}

pub fn map(key: DataType, value: DataType) -> DataType {
    let entry = vec![
        Field::new("key", key, false),
        Field::new("value", value, true),
    ];
    DataType::Map(
        Arc::new(Field::new_struct("key_value", entry, false)),
        false,
    )
}

/// The key and value types of a map.
pub fn map_parts(data_type: &DataType) -> Option<(&DataType, &DataType)> {
    let DataType::Map(entry, _) = data_type else {
        return None;
    };
    let DataType::Struct(parts) = entry.data_type() else {
        return None;
    };
    parts.iter().map(|part| part.data_type()).collect_tuple()
}

/// The one form of a type that came from a file or another engine.
pub fn canonical(data_type: &DataType) -> DataType {
    use DataType::*;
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
        Struct(members) => structure(
            members
                .iter()
                .map(|member| (member.name(), canonical(member.data_type()))),
        ),
        other => map_parts(other).map_or_else(
            || other.clone(),
            |(key, value)| map(canonical(key), canonical(value)),
        ),
    }
}

/// As `typeof` spells it.
pub fn name(data_type: &DataType) -> String {
    spell(data_type, str::to_owned)
}

/// As the parser reads it back.
pub fn ddl(data_type: &DataType) -> String {
    spell(data_type, quote)
}

fn spell(data_type: &DataType, field: fn(&str) -> String) -> String {
    use DataType::*;
    let name = |inner: &DataType| spell(inner, field);
    if let Some((key, value)) = map_parts(data_type) {
        return format!("map<{},{}>", name(key), name(value));
    }
    match data_type {
        Null => "void".into(),
        Int8 => "tinyint".into(),
        Int16 => "smallint".into(),
        Int32 => "int".into(),
        Int64 => "bigint".into(),
        Float32 => "float".into(),
        Float64 => "double".into(),
        Decimal128(precision, scale) => format!("decimal({precision},{scale})"),
        Utf8 => "string".into(),
        Date32 => "date".into(),
        _ if let Some(extent) = extent(data_type) => format!("interval {extent}"),
        Timestamp(_, Some(_)) => "timestamp".into(),
        Timestamp(_, None) => "timestamp_ntz".into(),
        Interval(_) => "interval".into(),
        List(item) => format!("array<{}>", name(item.data_type())),
        Struct(members) => {
            format!(
                "struct<{}>",
                members
                    .iter()
                    .map(|it| format!("{}:{}", field(it.name()), name(it.data_type())))
                    .join(",")
            )
        }
        other => other.to_string().to_lowercase(),
    }
}

/// As `schema_of_json` spells it.
pub(crate) fn as_schema(data_type: &DataType) -> String {
    match data_type {
        DataType::List(item) => format!("ARRAY<{}>", as_schema(item.data_type())),
        DataType::Struct(members) => {
            format!(
                "STRUCT<{}>",
                members
                    .iter()
                    .map(|it| format!("{}: {}", quote(it.name()), as_schema(it.data_type())))
                    .join(", ")
            )
        }
        other => name(other).to_uppercase(),
    }
}

/// The same shape, with each plain type in it changed.
pub(crate) fn map_leaves(data_type: &DataType, change: &dyn Fn(&DataType) -> DataType) -> DataType {
    match data_type {
        DataType::List(item) => array(map_leaves(item.data_type(), change)),
        DataType::Struct(members) => structure(
            members
                .iter()
                .map(|it| (it.name(), map_leaves(it.data_type(), change))),
        ),
        _ if let Some((key, value)) = map_parts(data_type) => {
            map(map_leaves(key, change), map_leaves(value, change))
        }
        leaf => change(leaf),
    }
}

/// The same type with its structs' fields known only by their positions.
pub(crate) fn without_names(data_type: &DataType) -> DataType {
    match data_type {
        DataType::List(item) => array(without_names(item.data_type())),
        DataType::Struct(members) => structure(
            members
                .iter()
                .map(|member| ("", without_names(member.data_type()))),
        ),
        _ if let Some((key, value)) = map_parts(data_type) => {
            map(without_names(key), without_names(value))
        }
        leaf => leaf.clone(),
    }
}

/// Whether `test` holds for the type or anything nested in it.
pub fn contains(data_type: &DataType, test: &dyn Fn(&DataType) -> bool) -> bool {
    test(data_type)
        || match data_type {
            DataType::List(item) | DataType::Map(item, _) => contains(item.data_type(), test),
            DataType::Struct(members) => members
                .iter()
                .any(|member| contains(member.data_type(), test)),
            _ => false,
        }
}

pub fn is_orderable(data_type: &DataType) -> bool {
    !contains(data_type, &|inner| {
        matches!(inner, DataType::Map(..) | DataType::Interval(_))
    })
}

pub fn is_interval(data_type: &DataType) -> bool {
    extent(data_type).is_some()
}

pub(crate) fn is_timestamp(data_type: &DataType) -> bool {
    matches!(data_type, DataType::Timestamp(TimeUnit::Microsecond, _))
}

pub fn is_datetime(data_type: &DataType) -> bool {
    *data_type == DataType::Date32 || is_timestamp(data_type)
}

/// The precision and scale that hold every value of an exact number type.
pub fn digits(data_type: &DataType) -> Option<(i32, i32)> {
    Some(match data_type {
        DataType::Int8 => (3, 0),
        DataType::Int16 => (5, 0),
        DataType::Int32 => (10, 0),
        DataType::Int64 => (20, 0),
        DataType::Decimal128(precision, scale) => ((*precision).into(), (*scale).into()),
        _ => return None,
    })
}

pub fn decimal(precision: i32, scale: i32) -> DataType {
    DataType::Decimal128(precision.clamp(1, 38) as u8, scale.clamp(0, 38) as i8)
}

/// Past 38 digits Spark gives up digits after the point, and keeps at least `min_scale` of them.
pub(crate) fn fitted_decimal(precision: i32, scale: i32, min_scale: i32) -> DataType {
    decimal(
        precision,
        if precision <= 38 {
            scale
        } else {
            (38 - (precision - scale)).max(scale.min(min_scale))
        },
    )
}

/// The type that holds both, as in CASE, UNION and `coalesce`.
pub fn common(a: &DataType, b: &DataType, dialect: Dialect) -> Option<DataType> {
    use DataType::*;
    Some(match (a, b) {
        _ if a == b => a.clone(),
        (Null, other) | (other, Null) => other.clone(),
        _ if a.is_integer() && b.is_integer() => if a.primitive_width() > b.primitive_width() {
            a
        } else {
            b
        }
        .clone(),
        (Float32, other) | (other, Float32) if other.is_integer() && !dialect.ansi => Float32,
        _ if a.is_numeric() && b.is_numeric() => match digits(a).zip(digits(b)) {
            Some(((p1, s1), (p2, s2))) => {
                fitted_decimal((p1 - s1).max(p2 - s2) + s1.max(s2), s1.max(s2), 0)
            }
            None => Float64,
        },
        (Date32, Timestamp(_, None)) | (Timestamp(_, None), Date32) => TIMESTAMP_NTZ,
        _ if is_datetime(a) && is_datetime(b) => timestamp(),
        _ if let Some((a, b)) = extent(a).zip(extent(b)) => interval(a.join(b)?),
        (Utf8, other) | (other, Utf8) if dialect.ansi => for_text_beside(other)?,
        (Utf8, other) | (other, Utf8)
            if other.is_numeric() || is_datetime(other) || is_interval(other) =>
        {
            Utf8
        }
        (List(a), List(b)) => array(common(a.data_type(), b.data_type(), dialect)?),
        (Struct(a), Struct(b)) if a.len() == b.len() => {
            let both = |(a, b): (&FieldRef, &FieldRef)| {
                same(a.name(), b.name()).then_some((
                    a.name().clone(),
                    common(a.data_type(), b.data_type(), dialect)?,
                ))
            };
            structure(a.iter().zip(b).map(both).collect::<Option<Vec<_>>>()?)
        }
        _ => {
            let ((key_a, value_a), (key_b, value_b)) = map_parts(a).zip(map_parts(b))?;
            map(
                common(key_a, key_b, dialect)?,
                common(value_a, value_b, dialect)?,
            )
        }
    })
}

/// In ANSI mode, text gives way to the type that it meets.
fn for_text_beside(other: &DataType) -> Option<DataType> {
    match other {
        _ if other.is_integer() => Some(DataType::Int64),
        _ if other.is_numeric() => Some(DataType::Float64),
        _ => (!other.is_nested() && !is_interval(other)).then(|| other.clone()),
    }
}

/// Whether `CAST` may be asked for this at all.
pub fn can_cast(from: &DataType, to: &DataType, dialect: Dialect) -> bool {
    use DataType::*;
    let is_number = |it: &DataType| it.is_numeric() || *it == Boolean;
    let is_seconds = |it: &DataType| it.is_numeric() || (*it == Boolean && !dialect.ansi);
    match (from, to) {
        _ if from == to => true,
        (Null, _) | (_, Utf8) => true,
        (Utf8, _) => !to.is_nested() && *to != Null,
        _ if is_interval(from) && is_interval(to) => counts_months(from) == counts_months(to),
        _ if is_interval(from) || is_interval(to) => digits(from).or(digits(to)).is_some(),
        (Date32, _) if is_number(to) => !dialect.ansi,
        (Timestamp(_, Some(_)), other) | (other, Timestamp(_, Some(_))) if is_seconds(other) => {
            true
        }
        (_, Binary) => from.is_integer() && !dialect.ansi,
        (List(from), List(to)) => can_cast(from.data_type(), to.data_type(), dialect),
        (Struct(from), Struct(to)) => {
            from.len() == to.len()
                && from
                    .iter()
                    .zip(to)
                    .all(|(from, to)| can_cast(from.data_type(), to.data_type(), dialect))
        }
        _ => match map_parts(from).zip(map_parts(to)) {
            Some(((key, value), (to_key, to_value))) => {
                can_cast(key, to_key, dialect) && can_cast(value, to_value, dialect)
            }
            None => (is_number(from) && is_number(to)) || (is_datetime(from) && is_datetime(to)),
        },
    }
}

/// Whether Spark converts an argument, or a value for a column, without being asked.
pub(crate) fn converts_implicitly(from: &DataType, to: &DataType, dialect: Dialect) -> bool {
    use DataType::*;
    match (from, to) {
        _ if from == to => true,
        (Null, _) => true,
        (Utf8, _) => can_cast(from, to, dialect) && !is_interval(to),
        (_, Utf8) => !from.is_nested(),
        _ if from.is_nested() => can_cast(from, to, dialect),
        _ if is_interval(from) && is_interval(to) => can_cast(from, to, dialect),
        _ => (from.is_numeric() && to.is_numeric()) || (is_datetime(from) && is_datetime(to)),
    }
}

/// Whether every value of `from` is also a value of `to`.
pub fn widens(from: &DataType, to: &DataType) -> bool {
    match (digits(from), to) {
        _ if from == to || *from == DataType::Null => true,
        (Some((precision, scale)), DataType::Decimal128(p, s)) => {
            scale <= i32::from(*s) && precision - scale <= i32::from(*p) - i32::from(*s)
        }
        _ if from.is_integer() && to.is_integer() => from.primitive_width() < to.primitive_width(),
        _ => *to == DataType::Float64 && (from.is_integer() || from.is_floating()),
    }
}

/// The type that a stored column takes on to hold new values: a wider number, or a struct with more fields at its end.
pub fn evolve(old: &DataType, new: &DataType) -> Option<DataType> {
    match (old, new) {
        _ if widens(new, old) => Some(old.clone()),
        _ if widens(old, new) => Some(new.clone()),
        (DataType::List(old), DataType::List(new)) => {
            evolve(old.data_type(), new.data_type()).map(array)
        }
        (DataType::Struct(old), DataType::Struct(new)) => {
            let mut members = old
                .iter()
                .map(|field| (field.name(), field.data_type().clone()))
                .collect_vec();
            for field in new {
                match members
                    .iter_mut()
                    .find(|(name, _)| same(name, field.name()))
                {
                    Some((_, ty)) => *ty = evolve(ty, field.data_type())?,
                    None => members.push((field.name(), field.data_type().clone())),
                }
            }
            Some(structure(members))
        }
        _ if let Some(((old_key, old_value), (key, value))) =
            map_parts(old).zip(map_parts(new)) =>
        {
            Some(map(evolve(old_key, key)?, evolve(old_value, value)?))
        }
        _ => None,
    }
}

/// `old`, with the fields that only the structs of `new` have. Every type that it has stays.
pub fn with_fields_of(old: &DataType, new: &DataType) -> DataType {
    match (old, new) {
        (DataType::List(old), DataType::List(new)) => {
            array(with_fields_of(old.data_type(), new.data_type()))
        }
        (DataType::Struct(old), DataType::Struct(new)) => {
            let mut members = old
                .iter()
                .map(|field| (field.name(), field.data_type().clone()))
                .collect_vec();
            for field in new {
                match members
                    .iter_mut()
                    .find(|(name, _)| same(name, field.name()))
                {
                    Some((_, ty)) => *ty = with_fields_of(ty, field.data_type()),
                    None => members.push((field.name(), field.data_type().clone())),
                }
            }
            structure(members)
        }
        _ => match map_parts(old).zip(map_parts(new)) {
            Some(((key, value), (_, new_value))) => {
                map(key.clone(), with_fields_of(value, new_value))
            }
            None => old.clone(),
        },
    }
}

/// Whether Delta takes a DataFrame's column into a stored one. Of all conversions, it makes only a whole number wider.
pub fn can_append(given: &DataType, stored: &DataType) -> bool {
    match (given, stored) {
        (DataType::Null, _) => true,
        (DataType::List(given), DataType::List(stored)) => {
            can_append(given.data_type(), stored.data_type())
        }
        (DataType::Struct(given), DataType::Struct(stored)) => {
            let mut namesakes = given
                .iter()
                .cartesian_product(stored)
                .filter(|(a, b)| same(a.name(), b.name()));
            namesakes.all(|(given, stored)| can_append(given.data_type(), stored.data_type()))
        }
        _ if let Some(((key, value), (to_key, to_value))) =
            map_parts(given).zip(map_parts(stored)) =>
        {
            can_append(key, to_key) && can_append(value, to_value)
        }
        _ => given == stored || (stored.is_integer() && widens(given, stored)),
    }
}
