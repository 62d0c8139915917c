//! INSERT INTO, INSERT OVERWRITE and TRUNCATE.

use itertools::Itertools;
use lakeloom_sql::diagnostic::{At, Kind, Result, bail, count};
use lakeloom_sql::dialect::Dialect;
use lakeloom_sql::name::same;
use lakeloom_sql::relation::{Column, Relation};
use lakeloom_sql::syntax::ast::{Expr, Ident, Insert, ObjectKind, Path, Query, QueryBody};
use lakeloom_sql::syntax::parser;
use lakeloom_sql::value::Value;

use super::Execution;
use super::write::{Replaces, SchemaPolicy, Write};
use crate::project::code;
use crate::storage::table::{ColumnMeta, Metadata};

/// A partition column, and the value that `PARTITION (column = value)` gives it in every row.
type StaticPartition<'a> = (&'a ColumnMeta, Value);

impl Execution<'_> {
    pub(super) async fn insert(&self, insert: &Insert) -> Result<String> {
        let name = self.reference(&insert.table)?;
        let target = self
            .write_target(name.clone())
            .await
            .at(&insert.table.span)?;
        let table = &target.metadata().clone();
        let mut partitions = Vec::new();
        for (column, expr) in &insert.partition {
            let column = table.column(&column.name).at(&column.span)?;
            partitions.push((column, self.partition_value(table, column, expr)?));
        }

        let mut write = Write::append(target);
        write.replaces = self.replaced_by_insert(insert, &partitions)?;
        if insert.evolves {
            write.schema = SchemaPolicy::Merge;
        }
        let replaces_rows = !matches!(write.replaces, Replaces::Nothing);
        let rows = self.inserted_rows(insert, table, &partitions).await?;
        let named = |(column, value): StaticPartition| {
            (Column::new(&column.name, column.ty.clone()), value)
        };
        let rows = rows.extend(partitions.into_iter().map(named))?;

        let written = self.write(write, rows).await?;
        let added = count(written.added, "row");
        Ok(match written.removed {
            _ if !replaces_rows => format!("Inserted {added} into {name}"),
            Some(removed) => format!("Replaced {} of {name} with {added}", count(removed, "row")),
            None => format!("Replaced files of {name} with {added}"),
        })
    }

    fn replaced_by_insert(
        &self,
        insert: &Insert,
        partitions: &[StaticPartition],
    ) -> Result<Replaces> {
        if let Some(condition) = &insert.replace_where {
            return Ok(Replaces::Where(condition.clone()));
        }
        if !insert.overwrite {
            return Ok(Replaces::Nothing);
        }
        if self.overwrites_dynamically() {
            return Ok(Replaces::WrittenPartitions);
        }
        let mut values = Vec::new();
        for (column, value) in partitions {
            values.push((ColumnMeta::clone(column), value.constant()?));
        }
        Ok(Replaces::Partitions(values))
    }

    /// The value of a static partition, as its column would store it.
    fn partition_value(&self, table: &Metadata, column: &ColumnMeta, expr: &Expr) -> Result<Value> {
        if !table.partitioned_by.contains(&column.name) {
            bail!(Invalid at expr.span, "`{}` is not a partition column", column.name);
        }
        let value =
            self.resolve_without_inputs(|resolver| resolver.scalar(expr, &[], "PARTITION"))?;
        let assigned = value.assign(&column.name, &column.ty, self.statement.dialect);
        let fitted = column.restrictions.fit(assigned.at(&expr.span)?);
        fitted.constant().at(&expr.span)?;
        Ok(fitted)
    }

    /// The rows of the query, under the names of the columns that they fill.
    async fn inserted_rows(
        &self,
        insert: &Insert,
        table: &Metadata,
        partitions: &[StaticPartition<'_>],
    ) -> Result<Relation> {
        if insert.by_name {
            return self.resolve_query(&insert.query).await;
        }
        let mut targets = target_columns(&insert.columns, table)?;
        if insert.columns.is_empty() {
            targets.retain(|column| {
                !partitions
                    .iter()
                    .any(|(fixed, _)| same(&fixed.name, &column.name))
            });
        }
        let rows = self
            .resolve_query(&with_defaults(&insert.query, &targets)?)
            .await?;
        let may_add_columns = insert.evolves && insert.columns.is_empty();
        check_column_count(&targets, &rows, may_add_columns)
            .at(&code::first_line(&insert.query.span))?;
        if insert.columns.is_empty() {
            return by_position(&targets, rows, self.statement.dialect);
        }
        // With a list of columns, Spark matches their fields by name.
        let names = targets.iter().map(|column| &column.name);
        let values = rows.values();
        rows.select(names.zip(values))
    }

    pub(super) async fn truncate(&self, path: &Path) -> Result<String> {
        let target = self
            .open_for_write(self.reference(path)?)
            .await
            .at(&path.span)?;
        if target.kind == ObjectKind::StreamingTable {
            let note = Kind::Portability.note("Databricks does not truncate a streaming table");
            self.request.report(note.at(&path.span));
        }
        let mut transaction = self.begin_on(&target.table, "TRUNCATE");
        let removed = transaction.remove_all();
        transaction.count("numDeletedRows", removed);
        self.commit_rows(&target, transaction).await?;
        Ok(format!(
            "Deleted {} from {}",
            count(removed, "row"),
            target.name
        ))
    }
}

/// The columns that are `listed`, or else all.
pub(super) fn target_columns<'a>(
    listed: &[Ident],
    table: &'a Metadata,
) -> Result<Vec<&'a ColumnMeta>> {
    if listed.is_empty() {
        return Ok(table.columns.iter().collect());
    }
    let column = |name: &Ident| table.column(&name.name).at(&name.span);
    listed.iter().map(column).collect()
}

/// The query with each `DEFAULT` among its values replaced by that of the column in its place.
fn with_defaults(query: &Query, targets: &[&ColumnMeta]) -> Result<Query> {
    let mut query = query.clone();
    let rows: Vec<Vec<&mut Expr>> = match &mut *query.body {
        QueryBody::Values(rows) => rows
            .iter_mut()
            .map(|row| row.iter_mut().collect())
            .collect(),
        QueryBody::Select(select) if select.from.is_none() => {
            vec![
                select
                    .items
                    .iter_mut()
                    .map(|item| &mut item.value)
                    .collect(),
            ]
        }
        _ => Vec::new(),
    };
    for (value, column) in rows
        .into_iter()
        .flat_map(|row| row.into_iter().zip(targets))
    {
        if value.is_default() {
            *value = parser::expression(&column.default_in_sql())?;
        }
    }
    Ok(query)
}

/// Gives each column, and each field of a struct, the name of the one in its place among the
/// `targets`. A column beyond those is new to the table, and keeps its name.
pub(super) fn by_position(
    targets: &[&ColumnMeta],
    rows: Relation,
    dialect: Dialect,
) -> Result<Relation> {
    let mut outputs = Vec::new();
    for (index, column) in rows.visible().enumerate() {
        let mut value = column.value();
        let Some(target) = targets.get(index) else {
            outputs.push((column.name.clone(), value));
            continue;
        };
        if column.ty.is_nested() {
            value = value.assign_by_position(&target.name, &target.ty, dialect)?;
        }
        outputs.push((target.name.clone(), value));
    }
    rows.select(outputs)
}

pub(super) fn check_column_count(
    targets: &[&ColumnMeta],
    rows: &Relation,
    may_add_columns: bool,
) -> Result<()> {
    let given = rows.visible().count();
    if targets.len() == given || (may_add_columns && targets.len() < given) {
        return Ok(());
    }
    let wanted = count(targets.len() as u64, "column");
    let names = targets.iter().map(|column| &column.name).join(", ");
    let error = Kind::Invalid.error(format!(
        "the insert fills {wanted}, and each row has {given}"
    ));
    Err(error.help(format!("the columns are {names}")))
}
