//! INSERT INTO and INSERT OVERWRITE.

use itertools::Itertools;
use lakeloom_sql::diagnostic::{At, Kind, Result, bail, count};
use lakeloom_sql::name::same;
use lakeloom_sql::relation::{Column, Relation};
use lakeloom_sql::syntax::ast::{Expr, Insert};
use lakeloom_sql::value::Value;

use super::Execution;
use super::modify::TargetTable;
use crate::project::code;
use crate::storage::table::{ColumnMeta, Metadata, row_count, scan};

/// A partition column, and the value that `PARTITION (column = value)` gives it in every row.
type StaticPartition = (Column, Value);

impl Execution<'_> {
    pub(super) async fn insert(&self, insert: &Insert) -> Result<String> {
        let TargetTable { name, table } = self.open_for_write(&insert.table).await?;

        // An overwrite replaces the files that have all of the static partitions' values.
        let mut replaced = Vec::new();
        if insert.overwrite {
            replaced = table.files.to_vec();
        }
        let mut partitions = Vec::new();
        for (column, expr) in &insert.partition {
            let column = table.metadata.column(&column.name).at(&column.span)?;
            let value = self.partition_value(&table.metadata, column, expr)?;
            let constant = value.constant().at(&expr.span)?;
            replaced.retain(|file| {
                scan::partition_value(file, column).is_ok_and(|stored| stored == constant)
            });
            partitions.push((Column::new(&column.name, column.ty.clone()), value));
        }

        let mut rows = self.resolve_query(&insert.query).await?;
        if !insert.by_name {
            let targets = target_columns(insert, &table.metadata, &partitions)?;
            check_column_count(insert, &targets, &rows)?;
            rows = self.name_by_position(insert, &targets, rows)?;
        }
        let mut metadata = Metadata::clone(&table.metadata);
        if insert.evolves {
            metadata.take_on(&ColumnMeta::all_of(&rows))?;
        }
        let rows = self.conform(rows.extend(partitions)?, &metadata)?;

        let tables = &self.request.tables;
        let mut transaction = tables.begin(&table.root, Some(table.clone()), metadata, "WRITE");
        let removed = count(row_count(&replaced), "row");
        transaction.replace_files(&replaced, Vec::new());
        let written = count(self.write(transaction, &rows).await?, "row");
        if insert.overwrite {
            Ok(format!("Replaced {removed} of {name} with {written}"))
        } else {
            Ok(format!("Inserted {written} into {name}"))
        }
    }

    /// The value of a static partition, as its column would store it.
    fn partition_value(&self, table: &Metadata, column: &ColumnMeta, expr: &Expr) -> Result<Value> {
        if !table.partitioned_by.contains(&column.name) {
            bail!(Invalid at expr.span, "`{}` is not a partition column", column.name);
        }
        let value =
            self.resolve_without_inputs(|resolver| resolver.scalar(expr, &[], "PARTITION"))?;
        let assigned = value.assign(&column.name, &column.ty, self.statement.dialect);
        Ok(column.restrictions.fit(assigned.at(&expr.span)?))
    }

    /// Gives each column, and each field of a struct, the name of the one in its place among the
    /// `targets`. A column beyond those is new to the table, and keeps its name.
    fn name_by_position(
        &self,
        insert: &Insert,
        targets: &[&ColumnMeta],
        rows: Relation,
    ) -> Result<Relation> {
        let mut outputs = Vec::new();
        for (index, column) in rows.columns.iter().enumerate() {
            let mut value = column.value();
            let Some(target) = targets.get(index) else {
                outputs.push((column.name.clone(), value));
                continue;
            };
            // With a list of columns, Spark matches their fields by name.
            if insert.columns.is_empty() && column.ty.is_nested() {
                value =
                    value.assign_by_position(&target.name, &target.ty, self.statement.dialect)?;
            }
            outputs.push((target.name.clone(), value));
        }
        rows.select(outputs)
    }
}

/// The columns that the query fills: those that are listed, or else all but the static partitions.
fn target_columns<'a>(
    insert: &Insert,
    table: &'a Metadata,
    partitions: &[StaticPartition],
) -> Result<Vec<&'a ColumnMeta>> {
    if !insert.columns.is_empty() {
        let listed = insert.columns.iter();
        return listed
            .map(|name| table.column(&name.name).at(&name.span))
            .collect();
    }
    let is_static = |name: &str| {
        partitions
            .iter()
            .any(|(column, _)| same(&column.name, name))
    };
    let columns = table.columns.iter();
    Ok(columns.filter(|column| !is_static(&column.name)).collect())
}

fn check_column_count(insert: &Insert, targets: &[&ColumnMeta], rows: &Relation) -> Result<()> {
    let given = rows.columns.len();
    let adds_columns = insert.evolves && insert.columns.is_empty() && targets.len() < given;
    if targets.len() == given || adds_columns {
        return Ok(());
    }
    let wanted = count(targets.len() as u64, "column");
    let names = targets.iter().map(|column| &column.name).join(", ");
    Err(Kind::Invalid
        .error(format!(
            "the insert fills {wanted}, and each row has {given}"
        ))
        .at(&code::first_line(&insert.query.span))
        .help(format!("the columns are {names}")))
}
