//! Making structs, and reading their members.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, AsArray, ListArray, StructArray};
use datafusion::arrow::datatypes::DataType::{self, List, Map, Null, Struct, Utf8};
use datafusion::arrow::datatypes::Fields;
use datafusion::scalar::ScalarValue;
use itertools::Itertools;

use super::{Args, Function, MANY, arrays, scalar};
use crate::diagnostic::{Error, Kind, Result, bail};
use crate::dialect::Dialect;
use crate::kernels::nested;
use crate::name::same;
use crate::types;
use crate::value::Value;

pub(super) fn functions() -> Vec<Function> {
    vec![scalar("named_struct", 2..=MANY, named_struct)]
}

fn named_struct(args: Args) -> Result<Value> {
    let mut members = Vec::new();
    for index in pair_starts(&args)? {
        members.push((args.constant_text(index)?, args.value(index + 1)));
    }
    Ok(make(members))
}

/// The index of the first argument of each pair.
pub(super) fn pair_starts(args: &Args) -> Result<impl Iterator<Item = usize>> {
    let name = &args.name;
    let count = args.count();
    if !count.is_multiple_of(2) {
        bail!(
            Invalid,
            "`{name}` takes its arguments in pairs, and has {count}"
        );
    }
    Ok((0..count).step_by(2))
}

/// A struct of these named values.
pub fn make(members: Vec<(String, Value)>) -> Value {
    if members.is_empty() {
        let empty = StructArray::new_empty_fields(1, None);
        return Value::literal(ScalarValue::Struct(Arc::new(empty)));
    }
    let fields = types::fields(members.iter().map(|(name, value)| (name, value.ty.clone())));
    let values = members.into_iter().map(|(_, value)| value);
    let ty = Struct(fields.clone());
    Value::kernel_with("struct", fields, values, ty, |fields, columns| {
        of_columns(fields, columns.to_vec())
    })
}

/// A column of structs that are never NULL, from a column for each member.
pub(super) fn of_columns(fields: &Fields, members: Vec<ArrayRef>) -> Result<ArrayRef> {
    let structs = StructArray::try_new(fields.clone(), members, None)?;
    Ok(Arc::new(structs))
}

/// `value.name`: a struct's member, that member of each struct in an array, or a map's value.
pub fn member(value: Value, name: &str, dialect: Dialect) -> Result<Value> {
    let fields = match &value.ty {
        Struct(fields) => fields,
        List(item) if let Struct(fields) = item.data_type() => fields,
        Null => return Ok(value),
        Map(..) => return arrays::element(Args::new("[]", [value, Value::literal(name)], dialect)),
        other => return Err(has_no_members(other, name)),
    };
    let index = find_member(fields, name, &value.ty)?;
    let mut ty = fields[index].data_type().clone();
    if matches!(value.ty, List(_)) {
        ty = types::array(ty);
    }
    Ok(member_at(value, index, ty))
}

/// The error for asking a member of a type that has none.
fn has_no_members(ty: &DataType, name: &str) -> Error {
    let shown = types::name(ty);
    let error = Kind::Type.error(format!("a value of type {shown} has no field `{name}`"));
    if *ty == Utf8 {
        return error.help(format!("read JSON text with a colon: column:{name}"));
    }
    error
}

/// The index of the one field called `name`. Errors show the type of the `owner`.
fn find_member(fields: &Fields, name: &str, owner: &DataType) -> Result<usize> {
    let mut found = fields.iter().positions(|field| same(field.name(), name));
    let Some(index) = found.next() else {
        let owner = types::name(owner);
        let error = Kind::NotFound.error(format!("there is no field `{name}` in {owner}"));
        return Err(error.suggest(name, fields.iter().map(|field| field.name())));
    };
    if found.next().is_some() {
        let owner = types::name(owner);
        bail!(Duplicate, "the field `{name}` is ambiguous in {owner}");
    }
    Ok(index)
}

/// The member at `index` of a struct, or of each struct in an array.
fn member_at(value: Value, index: usize, ty: DataType) -> Value {
    let name = format!("member_{index}");
    Value::kernel_with(name, index, [value], ty, |&index, columns| {
        let Some(lists) = columns[0].as_list_opt::<i32>() else {
            return Ok(nested::members(&columns[0])?.swap_remove(index));
        };
        let (_, offsets, structs, nulls) = lists.clone().into_parts();
        let members = nested::members(&structs)?.swap_remove(index);
        let item = types::element(members.data_type().clone());
        Ok(Arc::new(ListArray::try_new(item, offsets, members, nulls)?))
    })
}

/// Each member of a struct, with its name.
pub fn members(value: &Value) -> Result<Vec<(String, Value)>> {
    let Struct(fields) = &value.ty else {
        let ty = types::name(&value.ty);
        bail!(Type, "a value of type {ty} has no fields")
    };
    let mut members = Vec::new();
    for (index, field) in fields.iter().enumerate() {
        let member = member_at(value.clone(), index, field.data_type().clone());
        members.push((field.name().clone(), member));
    }
    Ok(members)
}
