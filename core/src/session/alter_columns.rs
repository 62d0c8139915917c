//! ALTER of a table's columns, and of the fields of its structs.

use datafusion::arrow::datatypes::DataType;
use lakeloom_sql::diagnostic::{At, Kind, Result, bail};
use lakeloom_sql::name::same;
use lakeloom_sql::restriction::Restrictions;
use lakeloom_sql::syntax::ast::{Alteration, AstNode, ColumnChange, Generated, NewColumn, Path};
use lakeloom_sql::syntax::parser;
use lakeloom_sql::types;

use super::Execution;
use crate::storage::about::About;
use crate::storage::table::{ColumnMeta, MAPPING_MODE, Metadata};

impl Execution<'_> {
    /// Makes a change that is about columns, in the table and in the notes `about` it.
    pub(super) fn change_columns(
        &self,
        change: &Alteration,
        table: &mut Metadata,
        about: &mut About,
    ) -> Result<()> {
        match change {
            Alteration::AddColumns(columns) => {
                for column in columns {
                    add_column(column, table).at(&column.definition.name.span)?;
                }
            }
            Alteration::ChangeColumns(changes) => {
                for (path, change) in changes {
                    self.change_column(path, change, table, about)
                        .at(&path.span)?;
                }
            }
            Alteration::DropColumns { columns, if_exists } => {
                for path in columns {
                    if !if_exists || column_at(path, table).is_ok() {
                        self.drop_column(path, table, about).at(&path.span)?;
                    }
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn change_column(
        &self,
        path: &Path,
        change: &ColumnChange,
        table: &mut Metadata,
        about: &mut About,
    ) -> Result<()> {
        let old = column_at(path, table)?;
        let parent = parent_of(path);
        match change {
            ColumnChange::Rename(new) => {
                check_unread(path, table, about)?;
                self.start_mapping(table, path);
                if parent.is_empty() {
                    let listed = table
                        .partitioned_by
                        .iter_mut()
                        .chain(&mut table.clustered_by);
                    for name in listed.filter(|name| **name == old.name) {
                        name.clone_from(&new.name);
                    }
                    if let Some(notes) = about.columns.remove(&old.name.to_lowercase()) {
                        *about.column(&new.name) = notes;
                    }
                }
            }
            ColumnChange::Type(ty, _) if *ty != old.ty => {
                check_unread(path, table, about)?;
                check_widens(&old, ty)?;
            }
            ColumnChange::Type(..) | ColumnChange::Move(_) => {}
            _ if !parent.is_empty() => {
                bail!(
                    Unsupported,
                    "a field of a struct can only be renamed, moved or given a wider type"
                )
            }
            _ => {}
        }
        table.edit_at(parent, |mut siblings| {
            let column = siblings.get(&old.name)?;
            match change {
                ColumnChange::Rename(new) => column.name.clone_from(&new.name),
                ColumnChange::Type(ty, restrictions) => retype(column, ty, restrictions),
                ColumnChange::Comment(comment) => column.comment.clone_from(comment),
                ColumnChange::SetNotNull => column.not_null = true,
                ColumnChange::DropNotNull => column.not_null = false,
                ColumnChange::Default(default) => column.set_default(default.as_ref())?,
                ColumnChange::Move(position) => siblings.move_to(&old.name, position)?,
            }
            Ok(())
        })
    }

    fn drop_column(&self, path: &Path, table: &mut Metadata, about: &mut About) -> Result<()> {
        let name = column_at(path, table)?.name;
        check_unread(path, table, about)?;
        let parent = parent_of(path);
        if parent.is_empty() {
            if table.partitioned_by.contains(&name) || table.clustered_by.contains(&name) {
                bail!(
                    Invalid,
                    "the table is partitioned or clustered by `{name}`, so that cannot be dropped"
                );
            }
            if table.columns.len() == table.partitioned_by.len() + 1 {
                bail!(
                    Invalid,
                    "`{name}` is the last column that is no partition, so it cannot be dropped"
                );
            }
            about.columns.remove(&name.to_lowercase());
        }
        self.start_mapping(table, path);
        table.edit_at(parent, |mut siblings| siblings.remove(&name))
    }

    /// Lets the files keep a column under its old name, which no later column gets.
    fn start_mapping(&self, table: &mut Metadata, column: &Path) {
        let mode = table.properties.get(MAPPING_MODE);
        if mode.is_none_or(|mode| same(mode, "none")) {
            let note = Kind::Portability
                .note("the table now has column mapping, which its readers must know");
            let help = format!("on Spark, set its property `{MAPPING_MODE} = name` first");
            self.request.report(note.at(&column.span).help(help));
        }
        table.start_mapping();
    }
}

fn parent_of(path: &Path) -> &[String] {
    &path.parts[..path.parts.len() - 1]
}

/// The column or the field that a `path` names.
fn column_at(path: &Path, table: &mut Metadata) -> Result<ColumnMeta> {
    table.edit_at(parent_of(path), |mut siblings| {
        siblings.get(path.last()).cloned()
    })
}

fn add_column(new: &NewColumn, table: &mut Metadata) -> Result<()> {
    let definition = &new.definition;
    if definition.not_null || definition.generated.is_some() || definition.default.is_some() {
        bail!(
            Invalid,
            "a new column is NULL in the rows that are there, \
             so it cannot be NOT NULL, GENERATED or have a DEFAULT"
        );
    }
    if definition.mask.is_some() {
        bail!(
            Unsupported,
            "a new column takes its mask afterwards, with ALTER COLUMN ... SET MASK"
        );
    }
    let column = ColumnMeta::declared(definition)?;
    table.edit_at(&new.parent, |mut siblings| {
        siblings.push(column);
        Ok(())
    })?;
    // A field is mapped while it is the last.
    table.complete_mapping(None);
    match &new.position {
        Some(position) => table.edit_at(&new.parent, |mut siblings| {
            siblings.move_to(&definition.name.name, position)
        }),
        None => Ok(()),
    }
}

fn check_widens(old: &ColumnMeta, new: &DataType) -> Result<()> {
    let gains_time = old.ty == DataType::Date32 && *new == types::TIMESTAMP_NTZ;
    let may_round = old.ty == DataType::Int64 && new.is_floating();
    if (types::widens(&old.ty, new) && !may_round && old.generated.is_none()) || gains_time {
        return Ok(());
    }
    let error = Kind::Type.error(format!(
        "`{}` cannot go from {} to {}: a type can only become wider",
        old.name,
        old.type_name(),
        types::name(new)
    ));
    Err(error.help("write the table again with CREATE OR REPLACE TABLE ... AS SELECT, and a CAST"))
}

fn retype(column: &mut ColumnMeta, ty: &DataType, restrictions: &Restrictions) {
    column.ty = ty.clone();
    column.restrictions = restrictions.clone();
}

/// Fails if a check, a generated column, the row filter or a mask reads what `path` names.
fn check_unread(path: &Path, table: &Metadata, about: &About) -> Result<()> {
    let mut readers = Vec::new();
    for (name, text) in table.checks() {
        readers.push((format!("the constraint `{name}`"), text.clone()));
    }
    for column in &table.columns {
        if let Some(Generated::Expression(text)) = &column.generated {
            readers.push((
                format!("the generated column `{}`", column.name),
                text.clone(),
            ));
        }
    }
    for guard in about.guards() {
        readers.push((
            format!("the function `{}`", guard.function),
            guard.call(None),
        ));
    }
    let overlaps = |parts: &[String]| {
        parts
            .iter()
            .zip(&path.parts)
            .all(|(one, other)| same(one, other))
    };
    for (reader, text) in readers {
        if AstNode::Expr(&parser::expression(&text)?)
            .names()
            .any(overlaps)
        {
            bail!(
                Invalid,
                "{reader} reads `{}`; drop that first",
                path.parts.join(".")
            );
        }
    }
    Ok(())
}
