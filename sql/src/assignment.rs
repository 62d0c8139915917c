//! Converts a value for the column of a table that it is stored in.

use datafusion::arrow::datatypes::{DataType, FieldRef, Fields};

use crate::diagnostic::{Kind, Result};
use crate::dialect::Dialect;
use crate::kernels::cast::CastMode;
use crate::kernels::nested;
use crate::name::same;
use crate::types;
use crate::value::Value;

impl Value {
    /// Converts the value for a column of type `to`, so that one which does not fit fails. A
    /// struct's fields go by name, and one that it lacks is NULL.
    pub fn assign(self, column: &str, to: &DataType, dialect: Dialect) -> Result<Self> {
        let arranged = arranged_like(&self.ty, to, column)?;
        let value = self.rearrange(arranged);
        value.assign_by_position(column, to, dialect)
    }

    /// Does [`Self::assign`], but a struct's first field goes into the first, as in an INSERT
    /// without BY NAME.
    pub fn assign_by_position(self, column: &str, to: &DataType, dialect: Dialect) -> Result<Self> {
        if !types::converts_implicitly(&self.ty, to, dialect) {
            let from = types::name(&self.ty);
            let to = types::name(to);
            let message =
                format!("the column `{column}` has type {to}, and the value has type {from}");
            let help = format!("convert it with CAST(... AS {})", to.to_uppercase());
            return Err(Kind::Type.error(message).help(help));
        }
        let column = column.to_owned();
        Ok(self.cast_with(to, CastMode::Strict { column }, dialect))
    }

    /// Converts the value for a parameter, a result or a variable of type `to`, which errors call
    /// `what`.
    pub fn convert_for(self, what: &str, to: &DataType, dialect: Dialect) -> Result<Self> {
        if !types::converts_implicitly(&self.ty, to, dialect) {
            let from = types::name(&self.ty);
            let to = types::name(to);
            let message = format!("{what} has type {to}, and this value has type {from}");
            let help = format!("convert it with CAST(... AS {})", to.to_uppercase());
            return Err(Kind::Type.error(message).help(help));
        }
        Ok(self.cast(to, dialect))
    }

    /// Moves the fields of structs to the places that their names have in `ty`.
    fn rearrange(self, ty: DataType) -> Self {
        if ty == self.ty {
            return self;
        }
        Self::kernel_with("by_name", ty.clone(), [self], ty, |ty, columns| {
            nested::by_name(&columns[0], ty, &|leaf, _| Ok(leaf.clone()))
        })
    }
}

/// The type `from`, with the fields of `to` in their order.
fn arranged_like(from: &DataType, to: &DataType, column: &str) -> Result<DataType> {
    match (from, to) {
        (DataType::List(from), DataType::List(to)) => {
            let item = arranged_like(from.data_type(), to.data_type(), column)?;
            Ok(types::array(item))
        }
        (DataType::Struct(given), DataType::Struct(wanted)) => {
            check_no_extra_field(given, wanted, column)?;
            arranged_struct(given, wanted, column)
        }
        _ if let Some((from_key, from_value)) = types::map_parts(from)
            && let Some((to_key, to_value)) = types::map_parts(to) =>
        {
            let key = arranged_like(from_key, to_key, column)?;
            let value = arranged_like(from_value, to_value, column)?;
            Ok(types::map(key, value))
        }
        _ => Ok(from.clone()),
    }
}

/// A struct with the `wanted` fields, each of the type that it is `given` with, if it is.
fn arranged_struct(given: &Fields, wanted: &Fields, column: &str) -> Result<DataType> {
    let mut members = Vec::new();
    for field in wanted {
        let ty = match field_named(given, field.name()) {
            Some(own) => {
                let path = format!("{column}.{}", field.name());
                arranged_like(own.data_type(), field.data_type(), &path)?
            }
            None => field.data_type().clone(),
        };
        members.push((field.name(), ty));
    }
    Ok(types::structure(members))
}

/// Fails if a `given` field has no place among the `wanted` ones.
fn check_no_extra_field(given: &Fields, wanted: &Fields, column: &str) -> Result<()> {
    let mut names = given.iter().map(|field| field.name());
    let Some(extra) = names.find(|name| field_named(wanted, name).is_none()) else {
        return Ok(());
    };
    let ty = types::name(&DataType::Struct(wanted.clone()));
    let error = Kind::Type.error(format!(
        "`{column}` has type {ty}, and so no field `{extra}`"
    ));
    let error = error.suggest(extra, wanted.iter().map(|field| field.name()));
    Err(error.help("fields are matched by name; `named_struct` gives them theirs"))
}

fn field_named<'a>(fields: &'a Fields, name: &str) -> Option<&'a FieldRef> {
    fields.iter().find(|field| same(field.name(), name))
}
