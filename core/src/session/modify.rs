//! INSERT, UPDATE, DELETE, MERGE and TRUNCATE. They are written once, for both table stores.

use datafusion::arrow::array::{AsArray, Int8Array, RecordBatch};
use datafusion::arrow::compute::filter_record_batch;
use datafusion::arrow::compute::kernels::cmp::{eq, neq};
use datafusion::arrow::datatypes::UInt64Type;
use futures::TryStreamExt;
use itertools::Itertools;
use lakeloom_sql::conf;
use lakeloom_sql::conf::AUTO_MERGE;
use lakeloom_sql::diagnostic::{At, Kind, Result, bail, count};
use lakeloom_sql::name::{TableName, same};
use lakeloom_sql::plan::position;
use lakeloom_sql::relation::{Column, Relation};
use lakeloom_sql::resolve::{Rewrite, RowChange};
use lakeloom_sql::syntax::ast::{Insert, Merge, MergeAction, ObjectKind, Path};
use lakeloom_sql::value::Value;

use super::Command;
use crate::bind::Binder;
use crate::engine;
use crate::storage::table::changes::ChangeType;
use crate::storage::table::{
    ColumnMeta, DataFile, Metadata, Snapshot, Transaction, row_count, scan,
};

#[derive(Default)]
struct Counts {
    inserted: u64,
    updated: u64,
    deleted: u64,
}

impl Command<'_> {
    /// A table that a statement may change. Streaming tables allow that, as on Databricks.
    async fn changeable(&self, path: &Path) -> Result<(TableName, Snapshot)> {
        let name = self.name(path)?;
        let kind = if self.session.names.views.contains_key(&name) {
            ObjectKind::TemporaryView
        } else {
            self.request.lakehouse.entry(&name).at(&path.span)?.kind
        };
        if !matches!(kind, ObjectKind::Table | ObjectKind::StreamingTable) {
            let error = Kind::Invalid.error(format!(
                "`{}` is a {kind}, so only its query decides its rows",
                name.table
            ));
            return Err(error.at(&path.span).help("change the tables that it reads"));
        }
        let table = self
            .request
            .tables
            .table_to_change(&name)
            .await
            .at(&path.span)?;
        Ok((name, table))
    }

    async fn is_filled_by_cdc(&self, name: &TableName, table: &Snapshot) -> Result<bool> {
        let is_stream = self.request.lakehouse.entry(name)?.kind == ObjectKind::StreamingTable;
        Ok(is_stream
            && self
                .request
                .tables
                .progress(Some(table))
                .await?
                .cdc
                .is_some())
    }

    /// The rows of a CDC target follow from its events, so it takes only DELETE, which erases those too.
    async fn target(&self, path: &Path) -> Result<(TableName, Snapshot)> {
        let (name, table) = self.changeable(path).await?;
        if self.is_filled_by_cdc(&name, &table).await? {
            bail!(
                Invalid at path.span,
                "`{}` is the target of a CDC flow; send the change through its source",
                name.table
            );
        }
        Ok((name, table))
    }

    pub(super) fn conform(&self, rows: Relation, table: &Metadata) -> Result<Relation> {
        self.binder()
            .resolve(&[], &self.session.schema, |resolver| {
                table.conform(resolver, rows)
            })
    }

    /// Adds the rows and commits, or leaves the table as it was.
    pub(super) async fn write(
        &self,
        transaction: &mut Transaction,
        rows: Option<&Relation>,
    ) -> Result<u64> {
        let mut written = 0;
        if let Some(rows) = rows {
            let result = transaction.add_all(self.rows(rows).await?).await;
            written = transaction.unless_failed(result).await?;
            transaction.count("numOutputRows", written);
        }
        self.request
            .tables
            .commit(transaction)
            .await
            .map(|_| written)
    }

    pub(super) async fn truncate(&self, path: &Path) -> Result<String> {
        let (name, table) = self.target(path).await?;
        if self.request.lakehouse.entry(&name)?.kind == ObjectKind::StreamingTable {
            self.request.report(
                Kind::Portability
                    .note("Databricks does not truncate a streaming table")
                    .at(&path.span),
            );
        }
        let mut transaction = Transaction::on(&table, "TRUNCATE");
        let removed = transaction.remove_all();
        transaction.count("numDeletedRows", removed);
        self.write(&mut transaction, None).await?;
        Ok(format!("Deleted {} from {name}", count(removed, "row")))
    }

    pub(super) async fn insert(&self, insert: &Insert) -> Result<String> {
        let (name, table) = self.target(&insert.table).await?;
        let dialect = self.statement.dialect;
        let (mut replaced, mut fixed) = (
            if insert.overwrite {
                table.files.to_vec()
            } else {
                Vec::new()
            },
            Vec::new(),
        );
        for (column, expr) in &insert.partition {
            let column = table.metadata.column(&column.name).at(&column.span)?;
            if !table.metadata.partitioned_by.contains(&column.name) {
                bail!(Invalid at expr.span, "`{}` is not a partition column", column.name);
            }
            let value = self
                .binder()
                .resolve(&[], &self.session.schema, |resolver| {
                    resolver.scalar(expr, &[], "PARTITION")
                })?;
            let value = column.restrictions.fit(
                value
                    .assign(&column.name, &column.ty, dialect)
                    .at(&expr.span)?,
            );
            let constant = value.constant().at(&expr.span)?;
            replaced.retain(|file| {
                scan::partition_value(file, column).is_ok_and(|own| own == constant)
            });
            fixed.push((Column::new(&column.name, column.ty.clone()), value));
        }
        let mut rows = self.query(&insert.query).await?;
        if !insert.by_name {
            rows = self.by_position(rows, insert, &table.metadata, &fixed)?;
        }
        let mut metadata = Metadata::clone(&table.metadata);
        if insert.evolves {
            metadata.take_on(&ColumnMeta::all_of(&rows))?;
        }
        let rows = self.conform(rows.extend(fixed)?, &metadata)?;
        let mut transaction = Transaction::new(&table.root, Some(table.clone()), metadata, "WRITE");
        let removed = row_count(&replaced);
        transaction.commit.removed = replaced;
        let written = count(self.write(&mut transaction, Some(&rows)).await?, "row");
        Ok(if insert.overwrite {
            format!(
                "Replaced {} of {name} with {written}",
                count(removed, "row")
            )
        } else {
            format!("Inserted {written} into {name}")
        })
    }

    /// Gives each column, and each field of a struct, the name of the one in its place. Some columns are `fixed`.
    fn by_position(
        &self,
        rows: Relation,
        insert: &Insert,
        table: &Metadata,
        fixed: &[(Column, Value)],
    ) -> Result<Relation> {
        let mut targets: Vec<_> = insert
            .columns
            .iter()
            .map(|name| table.column(&name.name).at(&name.span))
            .try_collect()?;
        if targets.is_empty() {
            let is_fixed = |column: &ColumnMeta| {
                fixed
                    .iter()
                    .any(|(fixed, _)| same(&fixed.name, &column.name))
            };
            targets = table
                .columns
                .iter()
                .filter(|column| !is_fixed(column))
                .collect();
        }
        let adds_columns =
            insert.evolves && insert.columns.is_empty() && targets.len() < rows.columns.len();
        if targets.len() != rows.columns.len() && !adds_columns {
            let wanted = count(targets.len() as u64, "column");
            let error = Kind::Invalid.error(format!(
                "the insert fills {wanted}, and each row has {}",
                rows.columns.len()
            ));
            let help = format!(
                "the columns are {}",
                targets.iter().map(|column| &column.name).join(", ")
            );
            return Err(error
                .at(&crate::project::code::first_line(&insert.query.span))
                .help(help));
        }
        let mut outputs = Vec::new();
        for (index, column) in rows.columns.iter().enumerate() {
            outputs.push(match targets.get(index) {
                // With a list of columns, Spark matches their fields by name.
                Some(target) if !insert.columns.is_empty() || !column.ty.is_nested() => {
                    (target.name.clone(), column.value())
                }
                Some(ColumnMeta { name, ty, .. }) => (
                    name.clone(),
                    column
                        .value()
                        .assign_by_position(name, ty, self.statement.dialect)?,
                ),
                None => (column.name.clone(), column.value()),
            });
        }
        rows.select(outputs)
    }

    /// A MERGE reads its source several times. So unless that only passes on stored rows, it is computed first.
    async fn merge_source(
        &self,
        merge: &Merge,
        table: &Metadata,
        binder: &mut Binder<'_>,
        inputs: &[Relation],
    ) -> Result<Option<Relation>> {
        let Some((source, _)) = &merge.source else {
            return Ok(None);
        };
        let rows = binder.resolve(inputs, &self.session.schema, |resolver| {
            resolver.table(source)
        })?;
        let takes_all = merge
            .clauses
            .iter()
            .any(|clause| matches!(clause.action, MergeAction::AssignAll));
        if takes_all && conf::flag(&self.session.conf, AUTO_MERGE) == Some(true) {
            let mut evolved = table.clone();
            evolved.take_on(&ColumnMeta::all_of(&rows))?;
            if evolved != *table {
                let error = Kind::Unsupported.error(format!(
                    "a MERGE that adds columns, as `{AUTO_MERGE}` asks, is not supported"
                ));
                return Err(error
                    .at(&source.span)
                    .help("add them first, with ALTER TABLE ... ADD COLUMNS"));
            }
        }
        if engine::is_repeatable(&rows.plan)? {
            Ok(Some(rows))
        } else {
            self.once(&rows).await.map(Some)
        }
    }

    /// Finds the files that hold a changed row, and then rewrites only those.
    pub(super) async fn merge(&self, merge: &Merge) -> Result<String> {
        let operation = match (&merge.source, &merge.clauses[0].action) {
            (Some(_), _) => "MERGE",
            (None, MergeAction::Delete) => "DELETE",
            (None, _) => "UPDATE",
        };
        let (name, table) = match operation {
            "DELETE" => self.changeable(&merge.target).await?,
            _ => self.target(&merge.target).await?,
        };
        let mut binder = self.binder();
        let inputs = binder
            .inputs(&self.statement.inputs, &self.session.schema)
            .await?;
        let source = self
            .merge_source(merge, &table.metadata, &mut binder, &inputs)
            .await?;
        let qualifier = [
            name.schema.catalog.clone(),
            name.schema.schema.clone(),
            name.table.clone(),
        ];
        let mut rewrite_of = |files: &[DataFile]| {
            let target = scan::read_with_file_index(&table, files)?.qualified(&qualifier);
            binder.resolve(&inputs, &self.session.schema, |resolver| {
                resolver.merge(target, &table.metadata.blank_row(), source.clone(), merge)
            })
        };
        let Rewrite { rows, inserts } = rewrite_of(&table.files)?;
        // Chance would choose other rows among the touched files than it has among all.
        let is_by_chance = merge
            .clauses
            .iter()
            .any(|clause| clause.condition.is_some())
            && position::matters_to(&rows.plan)?;
        let touched = if is_by_chance {
            table.files.to_vec()
        } else {
            self.touched_files(rows, &table).await?
        };
        let mut transaction = Transaction::on(&table, operation);
        let result = self
            .rewrite(
                &mut transaction,
                &rewrite_of(&touched)?.rows,
                inserts.as_ref(),
                !touched.is_empty(),
            )
            .await;
        let Counts {
            inserted,
            updated,
            deleted,
        } = transaction.unless_failed(result).await?;
        if inserted + updated + deleted > 0 {
            transaction.commit.removed = touched;
            let metrics = [
                ("numInsertedRows", inserted),
                ("numUpdatedRows", updated),
                ("numDeletedRows", deleted),
            ];
            metrics
                .into_iter()
                .filter(|(_, rows)| *rows > 0)
                .for_each(|(metric, rows)| transaction.count(metric, rows));
            if operation == "DELETE"
                && self.request.lakehouse.entry(&name)?.kind == ObjectKind::StreamingTable
            {
                self.commit_erasure(&table, &mut transaction).await?;
            } else {
                self.request.tables.commit(&mut transaction).await?;
            }
        } else {
            transaction.abandon().await;
        }
        Ok(match operation {
            "MERGE" => format!(
                "Merged into {name}: {inserted} inserted, {updated} updated, {deleted} deleted"
            ),
            "DELETE" => format!("Deleted {} from {name}", count(deleted, "row")),
            _ => format!("Updated {} of {name}", count(updated, "row")),
        })
    }

    async fn touched_files(&self, rows: Relation, table: &Snapshot) -> Result<Vec<DataFile>> {
        let (change, file) = (rows.columns[0].expr(), rows.columns[1].clone());
        let files = rows
            .filter(change.not_eq(RowChange::Keep.value().expr))?
            .keep(&[file])?
            .then(|plan| plan.distinct())?;
        let batches = self.request.engine.collect(&files.plan).await?;
        let indexes = batches
            .iter()
            .flat_map(|batch| batch.column(0).as_primitive::<UInt64Type>().values())
            .sorted();
        Ok(indexes
            .map(|index| table.files[*index as usize].clone())
            .collect())
    }

    /// If no file is rewritten, the added files are the changes, and nothing needs recording.
    async fn rewrite(
        &self,
        transaction: &mut Transaction,
        rows: &Relation,
        inserts: Option<&Relation>,
        record: bool,
    ) -> Result<Counts> {
        let (width, mut counts) = (transaction.metadata.columns.len(), Counts::default());
        let mut batches = self.request.ordered_engine.run(&rows.plan).await?;
        while let Some(batch) = batches.try_next().await? {
            let (old, new) = (
                batch.project(&(2..2 + width).collect_vec())?,
                batch.project(&(2 + width..2 + 2 * width).collect_vec())?,
            );
            let with = |change: RowChange, rows: &RecordBatch| {
                filter_record_batch(
                    rows,
                    &eq(batch.column(0), &Int8Array::new_scalar(change as i8))?,
                )
            };
            transaction
                .add(&filter_record_batch(
                    &new,
                    &neq(
                        batch.column(0),
                        &Int8Array::new_scalar(RowChange::Delete as i8),
                    )?,
                )?)
                .await?;
            let (updated, deleted) = (
                with(RowChange::Update, &new)?,
                with(RowChange::Delete, &old)?,
            );
            transaction.record(ChangeType::Delete, &deleted).await?;
            transaction
                .record(ChangeType::UpdatePreimage, &with(RowChange::Update, &old)?)
                .await?;
            transaction
                .record(ChangeType::UpdatePostimage, &updated)
                .await?;
            counts.updated += updated.num_rows() as u64;
            counts.deleted += deleted.num_rows() as u64;
        }
        let Some(inserts) = inserts else {
            return Ok(counts);
        };
        let mut batches = self.rows(inserts).await?;
        while let Some(batch) = batches.try_next().await? {
            let batch = transaction.add(&batch).await?;
            if record {
                transaction.record(ChangeType::Insert, &batch).await?;
            }
            counts.inserted += batch.num_rows() as u64;
        }
        Ok(counts)
    }
}
