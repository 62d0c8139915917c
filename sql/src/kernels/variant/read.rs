//! Takes variants to JSON, and to columns of other types.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use datafusion::arrow::array::{Array, ArrayRef, StringArray, StructArray, new_null_array};
use datafusion::arrow::compute::interleave;
use datafusion::arrow::datatypes::{DataType, Fields};
use datafusion::scalar::ScalarValue;
use indexmap::IndexMap;
use itertools::Itertools;
use parquet_variant::Variant;

use crate::diagnostic::{Kind, Result};
use crate::dialect::Dialect;
use crate::kernels::cast::{CastMode, cast};
use crate::kernels::{calendar, json, nested, number};
use crate::types;

type Rows<'r, 'a> = &'r [Option<Variant<'a, 'a>>];

/// What a variant holds, unless that is null, an array or an object. A decimal has the fewest
/// digits that hold it.
pub(super) fn scalar_of(variant: &Variant) -> Option<ScalarValue> {
    let local = |micros| ScalarValue::TimestampMicrosecond(Some(micros), None);
    Some(match variant {
        Variant::Null | Variant::List(_) | Variant::Object(_) => return None,
        Variant::BooleanTrue => true.into(),
        Variant::BooleanFalse => false.into(),
        Variant::Int8(_) | Variant::Int16(_) | Variant::Int32(_) | Variant::Int64(_) => {
            variant.as_int64()?.into()
        }
        Variant::Float(number) => (*number).into(),
        Variant::Double(number) => (*number).into(),
        Variant::Decimal4(number) => decimal(number.integer().into(), number.scale()),
        Variant::Decimal8(number) => decimal(number.integer().into(), number.scale()),
        Variant::Decimal16(number) => decimal(number.integer(), number.scale()),
        Variant::String(_) | Variant::ShortString(_) => variant.as_string()?.into(),
        Variant::Binary(bytes) => ScalarValue::Binary(Some(bytes.to_vec())),
        Variant::Date(date) => ScalarValue::Date32(Some(calendar::days(*date))),
        Variant::TimestampMicros(time) | Variant::TimestampNanos(time) => {
            types::timestamp_value(time.timestamp_micros())
        }
        Variant::TimestampNtzMicros(time) | Variant::TimestampNtzNanos(time) => {
            local(calendar::micros(*time))
        }
        Variant::Time(time) => time.to_string().into(),
        Variant::Uuid(id) => id.to_string().into(),
    })
}

fn decimal(mut digits: i128, mut scale: u8) -> ScalarValue {
    while scale > 0 && digits % 10 == 0 {
        digits /= 10;
        scale -= 1;
    }
    let precision = digits.unsigned_abs().checked_ilog10().unwrap_or(0) as u8 + 1;
    ScalarValue::Decimal128(Some(digits), precision.max(scale), scale as i8)
}

/// A variant as JSON, with the keys of each object in their order.
pub(crate) fn to_json(variant: &Variant, dialect: Dialect) -> String {
    match variant {
        Variant::List(items) => format!(
            "[{}]",
            items.iter().map(|item| to_json(&item, dialect)).join(",")
        ),
        Variant::Object(members) => {
            let member =
                |(key, value)| format!("{}:{}", json::quoted(key), to_json(&value, dialect));
            format!("{{{}}}", members.iter().map(member).join(","))
        }
        _ => scalar_json(scalar_of(variant), dialect),
    }
}

fn scalar_json(value: Option<ScalarValue>, dialect: Dialect) -> String {
    let float = |text: String| {
        if number::is_nan_or_infinity(&text) {
            json::quoted(&text)
        } else {
            text
        }
    };
    let text = match value {
        None => return "null".to_owned(),
        Some(ScalarValue::Float32(Some(number))) => return float(number::format_float(number)),
        Some(ScalarValue::Float64(Some(number))) => return float(number::format_float(number)),
        Some(ScalarValue::Decimal128(Some(digits), _, scale)) => {
            return number::format_decimal(digits, scale);
        }
        Some(ScalarValue::Utf8(Some(text))) => text,
        Some(ScalarValue::Binary(Some(bytes))) => BASE64_STANDARD.encode(bytes),
        Some(ScalarValue::Date32(Some(days))) => calendar::format_date(days),
        Some(ScalarValue::TimestampMicrosecond(Some(local), None)) => {
            calendar::format_timestamp(local)
        }
        Some(ScalarValue::TimestampMicrosecond(Some(instant), Some(_))) => {
            let local = dialect.zone.to_local(instant).unwrap_or(instant);
            calendar::format_timestamp(local) + &calendar::format_offset(local - instant)
        }
        Some(boolean_or_integer) => return boolean_or_integer.to_string(),
    };
    json::quoted(&text)
}

/// Variants as a column of the type `to`. A part that does not fit is an error in either dialect,
/// unless the `mode` is to try.
pub(crate) fn to_column(
    rows: Rows,
    to: &DataType,
    mode: &CastMode,
    dialect: Dialect,
) -> Result<ArrayRef> {
    let converter = Converter { mode, dialect };
    let column = match to {
        &types::VARIANT => return Ok(super::column(rows.iter().cloned())),
        DataType::List(item) => converter.arrays(rows, item.data_type())?,
        DataType::Struct(fields) => converter.structs(rows, fields)?,
        _ if let Some((_, value)) = types::map_parts(to) => converter.maps(rows, value)?,
        _ => converter.scalars(rows, to)?,
    };
    for (row, variant) in rows.iter().enumerate() {
        if let Some(variant) = variant
            && column.is_null(row)
            && *variant != Variant::Null
            && *mode != CastMode::Try
        {
            let json = to_json(variant, dialect);
            let error = Kind::Data.error(format!(
                "the variant {json:.80} cannot be cast to {}",
                types::name(to)
            ));
            return Err(error.help("`try_variant_get` and `try_cast` give NULL for it"));
        }
    }
    Ok(column)
}

/// The conversions for each kind of type. Each gives NULL for a variant of another kind.
struct Converter<'c> {
    mode: &'c CastMode,
    dialect: Dialect,
}

impl Converter<'_> {
    fn arrays(&self, rows: Rows, item: &DataType) -> Result<ArrayRef> {
        let lists = rows.iter().map(|row| row.as_ref()?.as_list());
        let lengths = lists.clone().map(|list| Some(list?.len())).collect_vec();
        let items = lists
            .flatten()
            .flat_map(|list| list.iter())
            .map(Some)
            .collect_vec();
        nested::lists(to_column(&items, item, self.mode, self.dialect)?, &lengths)
    }

    fn maps(&self, rows: Rows, value: &DataType) -> Result<ArrayRef> {
        let objects = rows.iter().map(|row| row.as_ref()?.as_object());
        let lengths = objects
            .clone()
            .map(|object| Some(object?.len()))
            .collect_vec();
        let members = objects.flatten().flat_map(|object| object.iter());
        let (keys, values): (Vec<_>, Vec<_>) =
            members.map(|(key, value)| (key, Some(value))).unzip();
        let keys = nested::lists(Arc::new(StringArray::from(keys)), &lengths)?;
        let values = nested::lists(
            to_column(&values, value, self.mode, self.dialect)?,
            &lengths,
        )?;
        nested::map(&keys, &values)
    }

    fn structs(&self, rows: Rows, fields: &Fields) -> Result<ArrayRef> {
        let objects = rows
            .iter()
            .map(|row| row.as_ref()?.as_object())
            .collect_vec();
        let mut members = Vec::new();
        for field in fields {
            let values = objects
                .iter()
                .map(|object| (*object)?.get(field.name()))
                .collect_vec();
            members.push(to_column(
                &values,
                field.data_type(),
                self.mode,
                self.dialect,
            )?);
        }
        let validity = Some(objects.iter().map(Option::is_some).collect());
        Ok(Arc::new(StructArray::try_new_with_length(
            fields.clone(),
            members,
            validity,
            rows.len(),
        )?))
    }

    /// Casts the values of each type together, and puts them back in their order.
    fn scalars(&self, rows: Rows, to: &DataType) -> Result<ArrayRef> {
        let dialect = self.dialect.with_ansi();
        let mut by_type = IndexMap::from([(DataType::Null, vec![ScalarValue::Null])]);
        let mut places = Vec::new();
        for row in rows {
            let value = match row {
                Some(nested @ (Variant::List(_) | Variant::Object(_))) if *to == DataType::Utf8 => {
                    Some(to_json(nested, dialect).into())
                }
                _ => row.as_ref().and_then(scalar_of),
            };
            let Some(value) =
                value.filter(|value| types::can_cast(&value.data_type(), to, dialect))
            else {
                places.push((0, 0));
                continue;
            };
            let entry = by_type.entry(value.data_type());
            let group = entry.index();
            let values = entry.or_default();
            places.push((group, values.len()));
            values.push(value);
        }
        let mut groups = vec![new_null_array(to, 1)];
        for values in by_type.into_values().skip(1) {
            groups.push(cast(
                &ScalarValue::iter_to_array(values)?,
                to,
                &CastMode::Try,
                dialect,
            )?);
        }
        Ok(interleave(
            &groups.iter().map(AsRef::as_ref).collect_vec(),
            &places,
        )?)
    }
}
