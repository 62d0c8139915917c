//! Adds, changes and drops the columns of a table's definition, and the fields of its structs.

use datafusion::arrow::datatypes::DataType;
use lakeloom_sql::diagnostic::{At, Kind, Result, bail};
use lakeloom_sql::name::{check_distinct_columns, same};
use lakeloom_sql::restriction::TypePart;
use lakeloom_sql::syntax::ast::Position;
use lakeloom_sql::types;

use super::{ColumnMeta, Metadata};

/// The columns of a table, or the fields of one struct in the form of columns.
pub(crate) struct Siblings<'a>(&'a mut Vec<ColumnMeta>);

impl Metadata {
    /// Edits the fields of the struct at `path`, or without a path the table's own columns. A path
    /// goes into an array by `element`.
    pub(crate) fn edit_at<T>(
        &mut self,
        path: &[String],
        edit: impl FnOnce(Siblings) -> Result<T>,
    ) -> Result<T> {
        let outcome = Siblings(&mut self.columns).edit_at(path, edit)?;
        self.check_columns()?;
        Ok(outcome)
    }
}

impl Siblings<'_> {
    fn edit_at<T>(self, path: &[String], edit: impl FnOnce(Siblings) -> Result<T>) -> Result<T> {
        let Some((name, rest)) = path.split_first() else {
            return edit(self);
        };
        let index = self.index_of(name)?;
        edit_inside(&mut self.0[index], rest, edit)
    }

    pub(crate) fn index_of(&self, name: &str) -> Result<usize> {
        if let Some(index) = self.0.iter().position(|column| same(&column.name, name)) {
            return Ok(index);
        }
        let error = Kind::NotFound.error(format!("there is no column `{name}`"));
        Err(error.suggest(name, self.0.iter().map(|column| &column.name)))
    }

    pub(crate) fn get(&mut self, name: &str) -> Result<&mut ColumnMeta> {
        let index = self.index_of(name)?;
        Ok(&mut self.0[index])
    }

    pub(crate) fn push(&mut self, column: ColumnMeta) {
        self.0.push(column);
    }

    pub(crate) fn remove(&mut self, name: &str) -> Result<()> {
        self.0.remove(self.index_of(name)?);
        if self.0.is_empty() {
            bail!(
                Invalid,
                "`{name}` is the last column, so it cannot be dropped"
            );
        }
        Ok(())
    }

    pub(crate) fn move_to(&mut self, name: &str, position: &Position) -> Result<()> {
        let column = self.0.remove(self.index_of(name)?);
        let index = match position {
            Position::First => 0,
            Position::After(other) => self.index_of(&other.name).at(&other.span)? + 1,
        };
        self.0.insert(index, column);
        Ok(())
    }
}

/// Edits the struct that lies at `path` inside a column.
fn edit_inside<T>(
    column: &mut ColumnMeta,
    path: &[String],
    edit: impl FnOnce(Siblings) -> Result<T>,
) -> Result<T> {
    let mut restrictions = column.restrictions.at_the_top();
    let outcome;
    match (&column.ty, path) {
        (DataType::Struct(_), _) => {
            let mut members = members_of(column);
            outcome = Siblings(&mut members).edit_at(path, edit)?;
            check_distinct_columns(members.iter().map(|member| &member.name))?;
            column.ty = types::structure(members.iter().map(|one| (&one.name, one.ty.clone())));
            if let Some(mapping) = &mut column.mapping {
                mapping.fields = members.iter().flat_map(|one| one.mapping.clone()).collect();
            }
            for member in members {
                restrictions.nest(TypePart::Field(member.name), member.restrictions);
            }
        }
        (DataType::List(item), [element, rest @ ..]) if same(element, "element") => {
            let mut items = ColumnMeta {
                ty: item.data_type().clone(),
                restrictions: column.restrictions.below(&TypePart::Item),
                ..column.clone()
            };
            outcome = edit_inside(&mut items, rest, edit)?;
            column.ty = types::array(items.ty);
            column.mapping = items.mapping;
            restrictions.nest(TypePart::Item, items.restrictions);
        }
        _ => bail!(
            Unsupported,
            "only the fields of a struct, or of an array's `element`, can be changed, and `{}` is {}",
            column.name,
            column.type_name()
        ),
    }
    column.restrictions = restrictions;
    Ok(outcome)
}

/// The fields of a column that is a struct.
fn members_of(column: &ColumnMeta) -> Vec<ColumnMeta> {
    let DataType::Struct(fields) = &column.ty else {
        return Vec::new();
    };
    let mut members = Vec::new();
    for (index, field) in fields.iter().enumerate() {
        let name = field.name();
        let mapping = column.mapping.as_ref();
        let restrictions = column.restrictions.below(&TypePart::Field(name.clone()));
        members.push(ColumnMeta {
            restrictions,
            mapping: mapping.and_then(|mapping| mapping.fields.get(index).cloned()),
            ..ColumnMeta::new(name, field.data_type().clone())
        });
    }
    members
}
