//! MERGE, and UPDATE and DELETE, which are merges without a source.
//!
//! A first pass finds the files that hold a changed row, and a second rewrites only those.

use datafusion::arrow::array::{AsArray, Int8Array, RecordBatch};
use datafusion::arrow::compute::filter_record_batch;
use datafusion::arrow::compute::kernels::cmp::{eq, neq};
use datafusion::arrow::datatypes::UInt64Type;
use futures::TryStreamExt;
use itertools::Itertools;
use lakeloom_sql::conf::{self, AUTO_MERGE};
use lakeloom_sql::diagnostic::{Kind, Result, count};
use lakeloom_sql::name::TableName;
use lakeloom_sql::plan::position;
use lakeloom_sql::relation::Relation;
use lakeloom_sql::resolve::{Rewrite, RowChange};
use lakeloom_sql::syntax::ast::{Merge, MergeAction};

use super::Execution;
use super::modify::TargetTable;
use crate::bind::Binder;
use crate::engine;
use crate::storage::table::changes::ChangeType;
use crate::storage::table::{ColumnMeta, DataFile, Metadata, Snapshot, Transaction, scan};

/// The column of [`Rewrite::rows`] that has each row's [`RowChange`].
const CHANGE_COLUMN: usize = 0;
/// The column that has the index of each row's file.
const FILE_COLUMN: usize = 1;
/// The first column of the old values. As many columns of new values follow them.
const FIRST_OLD_COLUMN: usize = 2;

/// Which of the three statements a [`Merge`] was written as.
#[derive(Clone, Copy, PartialEq, Eq)]
enum MergeKind {
    Merge,
    Update,
    Delete,
}

impl MergeKind {
    fn of(merge: &Merge) -> Self {
        match (&merge.source, &merge.clauses[0].action) {
            (Some(_), _) => Self::Merge,
            (None, MergeAction::Delete) => Self::Delete,
            (None, _) => Self::Update,
        }
    }

    /// Its name in a table's history.
    fn operation(self) -> &'static str {
        match self {
            Self::Merge => "MERGE",
            Self::Update => "UPDATE",
            Self::Delete => "DELETE",
        }
    }
}

/// How many rows a merge has changed.
#[derive(Clone, Copy, Default)]
struct MergeCounts {
    inserted: u64,
    updated: u64,
    deleted: u64,
}

impl MergeCounts {
    fn total(self) -> u64 {
        self.inserted + self.updated + self.deleted
    }

    fn add_to_metrics(self, transaction: &mut Transaction) {
        let metrics = [
            ("numInsertedRows", self.inserted),
            ("numUpdatedRows", self.updated),
            ("numDeletedRows", self.deleted),
        ];
        for (metric, rows) in metrics {
            if rows > 0 {
                transaction.count(metric, rows);
            }
        }
    }

    fn summary(self, kind: MergeKind, name: &TableName) -> String {
        let Self {
            inserted,
            updated,
            deleted,
        } = self;
        match kind {
            MergeKind::Merge => format!(
                "Merged into {name}: {inserted} inserted, {updated} updated, {deleted} deleted"
            ),
            MergeKind::Update => format!("Updated {} of {name}", count(updated, "row")),
            MergeKind::Delete => format!("Deleted {} from {name}", count(deleted, "row")),
        }
    }
}

impl Execution<'_> {
    pub(super) async fn merge(&self, merge: &Merge) -> Result<String> {
        let kind = MergeKind::of(merge);
        let TargetTable { name, table } = match kind {
            MergeKind::Delete => self.open_for_delete(&merge.target).await?,
            MergeKind::Merge | MergeKind::Update => self.open_for_write(&merge.target).await?,
        };
        let schema = &self.session.schema;
        let mut binder = self.binder();
        let inputs = binder.inputs(&self.statement.inputs, schema).await?;
        let source = self
            .merge_source(merge, &table.metadata, &mut binder, &inputs)
            .await?;
        let qualifier = [&name.schema.catalog, &name.schema.schema, &name.table].map(String::clone);
        let mut rewrite_of = |files: &[DataFile]| {
            let target = scan::read_with_file_index(&table, files)?.qualified(&qualifier);
            binder.resolve(&inputs, schema, |resolver| {
                resolver.merge(target, &table.metadata.blank_row(), source.clone(), merge)
            })
        };

        let Rewrite { rows, inserts } = rewrite_of(&table.files)?;
        let touched = self.touched_files(merge, rows, &table).await?;

        let mut transaction = Transaction::on(&table, kind.operation());
        let rewrite = Rewrite {
            rows: rewrite_of(&touched)?.rows,
            inserts,
        };
        let written = self
            .write_rewrite(&mut transaction, &rewrite, &touched)
            .await;
        let counts = transaction.unless_failed(written).await?;
        if counts.total() == 0 {
            transaction.abandon().await;
            return Ok(counts.summary(kind, &name));
        }

        transaction.commit.removed = touched;
        counts.add_to_metrics(&mut transaction);
        if kind == MergeKind::Delete && self.is_streaming_table(&name)? {
            self.commit_erasure(&table, &mut transaction).await?;
        } else {
            self.request.tables.commit(&mut transaction).await?;
        }
        Ok(counts.summary(kind, &name))
    }

    /// The rows after `USING`. A MERGE reads them several times, so unless they only pass on
    /// stored rows, they are computed first.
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
        let schema = &self.session.schema;
        let rows = binder.resolve(inputs, schema, |resolver| resolver.table(source))?;
        if self.would_evolve_schema(merge, table, &rows)? {
            let error = Kind::Unsupported.error(format!(
                "a MERGE that adds columns, as `{AUTO_MERGE}` asks, is not supported"
            ));
            let help = "add them first, with ALTER TABLE ... ADD COLUMNS";
            return Err(error.at(&source.span).help(help));
        }
        if engine::is_repeatable(&rows.plan)? {
            return Ok(Some(rows));
        }
        Ok(Some(self.materialize(&rows).await?))
    }

    /// Whether Delta, with the session's settings, would add columns of the source to the table.
    fn would_evolve_schema(
        &self,
        merge: &Merge,
        table: &Metadata,
        source: &Relation,
    ) -> Result<bool> {
        let mut actions = merge.clauses.iter().map(|clause| &clause.action);
        let assigns_all = actions.any(|action| matches!(action, MergeAction::AssignAll));
        if !assigns_all || conf::flag(&self.session.conf, AUTO_MERGE) != Some(true) {
            return Ok(false);
        }
        let mut evolved = table.clone();
        evolved.take_on(&ColumnMeta::all_of(source))?;
        Ok(evolved != *table)
    }

    /// The files to rewrite, in the table's order. `rows` are [`Rewrite::rows`] of the whole table.
    async fn touched_files(
        &self,
        merge: &Merge,
        rows: Relation,
        table: &Snapshot,
    ) -> Result<Vec<DataFile>> {
        // Chance would choose other rows among the touched files than it has among all.
        let has_condition = merge
            .clauses
            .iter()
            .any(|clause| clause.condition.is_some());
        if has_condition && position::matters_to(&rows.plan)? {
            return Ok(table.files.to_vec());
        }
        let change = rows.columns[CHANGE_COLUMN].expr();
        let file = rows.columns[FILE_COLUMN].clone();
        let changed = rows.filter(change.not_eq(RowChange::Keep.value().expr))?;
        let files = changed.keep(&[file])?.then(|plan| plan.distinct())?;
        let batches = self.request.engine.collect(&files.plan).await?;
        let indexes = batches
            .iter()
            .flat_map(|batch| batch.column(0).as_primitive::<UInt64Type>().values())
            .sorted();
        Ok(indexes
            .map(|index| table.files[*index as usize].clone())
            .collect())
    }

    /// Writes the rows that take the place of the `touched` files, and then the inserted ones.
    async fn write_rewrite(
        &self,
        transaction: &mut Transaction,
        rewrite: &Rewrite,
        touched: &[DataFile],
    ) -> Result<MergeCounts> {
        let mut counts = MergeCounts::default();
        let mut batches = self.request.ordered_engine.run(&rewrite.rows.plan).await?;
        while let Some(batch) = batches.try_next().await? {
            rewrite_batch(transaction, &batch, &mut counts).await?;
        }
        let Some(inserts) = &rewrite.inserts else {
            return Ok(counts);
        };
        let mut batches = self.compute(inserts).await?;
        while let Some(batch) = batches.try_next().await? {
            let inserted = transaction.add(&batch).await?;
            // If no file is rewritten, the added files are the changes, and need no recording.
            if !touched.is_empty() {
                transaction.record(ChangeType::Insert, &inserted).await?;
            }
            counts.inserted += inserted.num_rows() as u64;
        }
        Ok(counts)
    }
}

/// Writes the rows that survive in a batch of [`Rewrite::rows`], and records its changes.
async fn rewrite_batch(
    transaction: &mut Transaction,
    batch: &RecordBatch,
    counts: &mut MergeCounts,
) -> Result<()> {
    let width = transaction.metadata.columns.len();
    let values_from = |first: usize| batch.project(&(first..first + width).collect_vec());
    let old = values_from(FIRST_OLD_COLUMN)?;
    let new = values_from(FIRST_OLD_COLUMN + width)?;

    let changes = batch.column(CHANGE_COLUMN);
    let update = Int8Array::new_scalar(RowChange::Update as i8);
    let delete = Int8Array::new_scalar(RowChange::Delete as i8);
    let survivors = filter_record_batch(&new, &neq(changes, &delete)?)?;
    transaction.add(&survivors).await?;

    let is_updated = eq(changes, &update)?;
    let deleted = filter_record_batch(&old, &eq(changes, &delete)?)?;
    let preimages = filter_record_batch(&old, &is_updated)?;
    let postimages = filter_record_batch(&new, &is_updated)?;
    transaction.record(ChangeType::Delete, &deleted).await?;
    transaction
        .record(ChangeType::UpdatePreimage, &preimages)
        .await?;
    transaction
        .record(ChangeType::UpdatePostimage, &postimages)
        .await?;
    counts.updated += postimages.num_rows() as u64;
    counts.deleted += deleted.num_rows() as u64;
    Ok(())
}
