//! Converting a value for a column of a table.

use datafusion::arrow::datatypes::DataType;

use crate::diagnostic::{Kind, Result};
use crate::dialect::Dialect;
use crate::kernels::cast::CastMode;
use crate::kernels::nested;
use crate::name::same;
use crate::types;
use crate::value::Value;

impl Value {
    /// Fails on a value that does not fit. A struct's fields go by name, and one that it lacks is NULL.
    pub fn assign(self, column: &str, to: &DataType, dialect: Dialect) -> Result<Self> {
        let arranged = arranged_like(&self.ty, to, column)?;
        if arranged == self.ty {
            return self.assign_by_position(column, to, dialect);
        }
        let value = Self::kernel_with(
            "by_name",
            arranged.clone(),
            [self],
            arranged,
            |arranged, columns| nested::by_name(&columns[0], arranged, &|leaf, _| Ok(leaf.clone())),
        );
        value.assign_by_position(column, to, dialect)
    }

    /// The same, but the first field goes into the first, as in an INSERT without BY NAME.
    pub fn assign_by_position(self, column: &str, to: &DataType, dialect: Dialect) -> Result<Self> {
        if !types::converts_implicitly(&self.ty, to, dialect) {
            let from = types::name(&self.ty);
            let to = types::name(to);
            let error = Kind::Type.error(format!(
                "the column `{column}` has type {to}, and the value has type {from}"
            ));
            return Err(error.help(format!(
                "convert it with CAST(... AS {})",
                to.to_uppercase()
            )));
        }
        Ok(self.cast_with(
            to,
            CastMode::Strict {
                column: column.to_owned(),
            },
            dialect,
        ))
    }
}

/// The type `from`, with the fields of `to` in their order.
fn arranged_like(from: &DataType, to: &DataType, column: &str) -> Result<DataType> {
    match (from, to) {
        (DataType::List(from), DataType::List(to)) => Ok(types::array(arranged_like(
            from.data_type(),
            to.data_type(),
            column,
        )?)),
        (DataType::Struct(given), DataType::Struct(wanted)) => {
            if let Some(extra) = given
                .iter()
                .find(|field| !wanted.iter().any(|known| same(known.name(), field.name())))
            {
                let message = format!(
                    "`{column}` has type {}, and so no field `{}`",
                    types::name(to),
                    extra.name()
                );
                let error = Kind::Type
                    .error(message)
                    .suggest(extra.name(), wanted.iter().map(|field| field.name()));
                return Err(
                    error.help("fields are matched by name; `named_struct` gives them theirs")
                );
            }
            let mut members = Vec::new();
            for field in wanted {
                let ty = match given.iter().find(|own| same(own.name(), field.name())) {
                    Some(own) => arranged_like(
                        own.data_type(),
                        field.data_type(),
                        &format!("{column}.{}", field.name()),
                    )?,
                    None => field.data_type().clone(),
                };
                members.push((field.name(), ty));
            }
            Ok(types::structure(members))
        }
        _ => match types::map_parts(from).zip(types::map_parts(to)) {
            Some(((key, value), (to_key, to_value))) => Ok(types::map(
                arranged_like(key, to_key, column)?,
                arranged_like(value, to_value, column)?,
            )),
            None => Ok(from.clone()),
        },
    }
}
