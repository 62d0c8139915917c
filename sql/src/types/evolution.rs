//! Schema evolution: how the type of a stored column changes for new values, and which it accepts.

use datafusion::arrow::datatypes::DataType::{self, List, Null, Struct};
use datafusion::arrow::datatypes::Fields;
use itertools::Itertools;

use super::{array, map, map_parts, structure, widens};
use crate::name::same;

/// The type that a stored column takes on to hold new values: a wider number, or a struct with
/// more fields at its end.
pub fn evolve(old: &DataType, new: &DataType) -> Option<DataType> {
    match (old, new) {
        _ if widens(new, old) => Some(old.clone()),
        _ if widens(old, new) => Some(new.clone()),
        (List(old), List(new)) => Some(array(evolve(old.data_type(), new.data_type())?)),
        (Struct(old), Struct(new)) => {
            let mut members = members_of(old);
            for field in new {
                match type_of_member(&mut members, field.name()) {
                    Some(ty) => *ty = evolve(ty, field.data_type())?,
                    None => members.push((field.name(), field.data_type().clone())),
                }
            }
            Some(structure(members))
        }
        _ => {
            let (old_key, old_value) = map_parts(old)?;
            let (new_key, new_value) = map_parts(new)?;
            let key = evolve(old_key, new_key)?;
            let value = evolve(old_value, new_value)?;
            Some(map(key, value))
        }
    }
}

/// The type `old`, with the fields that only the structs of `new` have. Every type in it stays.
pub fn with_fields_of(old: &DataType, new: &DataType) -> DataType {
    match (old, new) {
        (List(old), List(new)) => array(with_fields_of(old.data_type(), new.data_type())),
        (Struct(old), Struct(new)) => {
            let mut members = members_of(old);
            for field in new {
                match type_of_member(&mut members, field.name()) {
                    Some(ty) => *ty = with_fields_of(ty, field.data_type()),
                    None => members.push((field.name(), field.data_type().clone())),
                }
            }
            structure(members)
        }
        _ if let Some((key, old_value)) = map_parts(old)
            && let Some((_, new_value)) = map_parts(new) =>
        {
            map(key.clone(), with_fields_of(old_value, new_value))
        }
        _ => old.clone(),
    }
}

/// Whether Delta takes a DataFrame's column into a stored one. Of all conversions, it makes only
/// a whole number wider.
pub fn can_append(given: &DataType, stored: &DataType) -> bool {
    match (given, stored) {
        (Null, _) => true,
        (List(given), List(stored)) => can_append(given.data_type(), stored.data_type()),
        (Struct(given), Struct(stored)) => given
            .iter()
            .cartesian_product(stored)
            .filter(|(given, stored)| same(given.name(), stored.name()))
            .all(|(given, stored)| can_append(given.data_type(), stored.data_type())),
        _ if let Some((given_key, given_value)) = map_parts(given)
            && let Some((stored_key, stored_value)) = map_parts(stored) =>
        {
            can_append(given_key, stored_key) && can_append(given_value, stored_value)
        }
        _ => given == stored || (stored.is_integer() && widens(given, stored)),
    }
}

/// The names and types of a struct's fields, while they are changed.
type Members<'a> = Vec<(&'a str, DataType)>;

fn members_of(fields: &Fields) -> Members<'_> {
    fields
        .iter()
        .map(|field| (field.name().as_str(), field.data_type().clone()))
        .collect()
}

fn type_of_member<'a>(members: &'a mut Members<'_>, name: &str) -> Option<&'a mut DataType> {
    let (_, ty) = members.iter_mut().find(|(own, _)| same(own, name))?;
    Some(ty)
}
