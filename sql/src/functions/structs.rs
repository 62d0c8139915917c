//! Making structs, and reading their members.

use std::sync::Arc;

use datafusion::arrow::array::{AsArray, ListArray, StructArray};
use datafusion::arrow::datatypes::DataType::{self, *};
use datafusion::scalar::ScalarValue;
use itertools::Itertools;

use super::{Args, Function, MANY, collection, scalar};
use crate::diagnostic::{Kind, Result, bail};
use crate::dialect::Dialect;
use crate::kernels::nested;
use crate::name::same;
use crate::types;
use crate::value::Value;

pub fn functions() -> Vec<Function> {
    vec![scalar("named_struct", 2..=MANY, |args| {
        let members =
            pairs(&args)?.map(|name| Ok((args.constant_text(name)?, args.value(name + 1))));
        Ok(make(members.collect::<Result<_>>()?))
    })]
}

/// The index of the first argument of each pair.
pub fn pairs(args: &Args) -> Result<impl Iterator<Item = usize>> {
    if !args.count().is_multiple_of(2) {
        bail!(
            Invalid,
            "`{}` takes its arguments in pairs, and has {}",
            args.name,
            args.count()
        );
    }
    Ok((0..args.count()).step_by(2))
}

pub fn make(members: Vec<(String, Value)>) -> Value {
    if members.is_empty() {
        return Value::literal(ScalarValue::Struct(Arc::new(
            StructArray::new_empty_fields(1, None),
        )));
    }
    let fields = types::fields(members.iter().map(|(name, value)| (name, value.ty.clone())));
    let values = members.into_iter().map(|(_, value)| value);
    Value::kernel_with(
        "struct",
        fields.clone(),
        values,
        Struct(fields),
        |fields, columns| {
            Ok(Arc::new(StructArray::try_new(
                fields.clone(),
                columns.to_vec(),
                None,
            )?))
        },
    )
}

/// `value.name`: a struct's member, that member of each struct in an array, or a map's value.
pub fn member(value: Value, name: &str, dialect: Dialect) -> Result<Value> {
    let (fields, in_array) = match &value.ty {
        Struct(fields) => (fields.clone(), false),
        List(item) if let Struct(fields) = item.data_type() => (fields.clone(), true),
        Null => return Ok(value),
        Map(..) => {
            return collection::element(Args::new("[]", [value, Value::literal(name)], dialect));
        }
        other => {
            let error = Kind::Type.error(format!(
                "a value of type {} has no field `{name}`",
                types::name(other)
            ));
            return Err(if *other == Utf8 {
                error.help(format!("read JSON text with a colon: column:{name}"))
            } else {
                error
            });
        }
    };
    let Some((index, field)) = fields
        .iter()
        .find_position(|field| same(field.name(), name))
    else {
        let error = Kind::NotFound.error(format!(
            "there is no field `{name}` in {}",
            types::name(&value.ty)
        ));
        return Err(error.suggest(name, fields.iter().map(|field| field.name())));
    };
    if fields
        .iter()
        .filter(|field| same(field.name(), name))
        .count()
        > 1
    {
        bail!(
            Duplicate,
            "the field `{name}` is ambiguous in {}",
            types::name(&value.ty)
        );
    }
    let ty = if in_array {
        types::array(field.data_type().clone())
    } else {
        field.data_type().clone()
    };
    Ok(nth(value, index, ty))
}

fn nth(value: Value, index: usize, ty: DataType) -> Value {
    Value::kernel_with(
        format!("member_{index}"),
        index,
        [value],
        ty,
        |&index, columns| {
            let Some(lists) = columns[0].as_list_opt::<i32>() else {
                return Ok(nested::members(&columns[0])?.swap_remove(index));
            };
            let (_, offsets, structs, nulls) = lists.clone().into_parts();
            let members = nested::members(&structs)?.swap_remove(index);
            Ok(Arc::new(ListArray::try_new(
                types::element(members.data_type().clone()),
                offsets,
                members,
                nulls,
            )?))
        },
    )
}

/// Each member of a struct, with its name.
pub fn members(value: &Value) -> Result<Vec<(String, Value)>> {
    let Struct(fields) = &value.ty else {
        bail!(
            Type,
            "a value of type {} has no fields",
            types::name(&value.ty)
        )
    };
    Ok(fields
        .iter()
        .enumerate()
        .map(|(index, it)| {
            (
                it.name().clone(),
                nth(value.clone(), index, it.data_type().clone()),
            )
        })
        .collect())
}
