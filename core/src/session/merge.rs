//! MERGE, and UPDATE and DELETE, which are merges without a source.
//!
//! One query gives the rows that change, with their addresses, and another those to insert.

use datafusion::arrow::array::{Int8Array, RecordBatch};
use datafusion::arrow::compute::kernels::cmp::eq;
use datafusion::arrow::compute::{concat_batches, filter_record_batch};
use datafusion::logical_expr::{Expr, LogicalPlanBuilder};
use futures::TryStreamExt;
use itertools::Itertools;
use lakeloom_sql::conf::{self, AUTO_MERGE};
use lakeloom_sql::diagnostic::{Kind, Result, count};
use lakeloom_sql::name::TableName;
use lakeloom_sql::relation::Relation;
use lakeloom_sql::resolve::{MergeKey, MergeQueries, RowChange};
use lakeloom_sql::syntax::ast::{Merge, MergeAction};

use super::Execution;
use super::modify::TargetTable;
use crate::bind::Binder;
use crate::engine;
use crate::storage::table::keys::are_among;
use crate::storage::table::{ColumnMeta, Metadata, StoredRows, Transaction};

/// The column of [`MergeQueries::changed`] that has each row's [`RowChange`].
const CHANGE_COLUMN: usize = 0;
/// The first column of the old values. The address follows them, and then the new values.
const FIRST_OLD_COLUMN: usize = 1;

/// The most rows of a source by whose keys the target is searched.
const MAX_KEYS: usize = 100_000;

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
        let mut transaction = self.request.tables.begin_on(&table, kind.operation());
        let mut target = transaction.rows_with_addresses()?.qualified(&qualifier);
        if let Some(source) = &source
            && table.files.len() > 1
        {
            let keys = binder.resolve(&inputs, schema, |resolver| {
                resolver.merge_keys(target.clone(), source, merge)
            })?;
            // A key that fails may be guarded by another condition. If not, the MERGE fails too.
            if let Ok(Some(condition)) = self.has_key_of(source, keys).await {
                target = target.filter(condition)?;
            }
        }
        let queries = binder.resolve(&inputs, schema, |resolver| {
            resolver.merge(target, &table.metadata.blank_row(), source, merge)
        })?;

        let applied = self.apply(&queries, &mut transaction).await;
        let counts = transaction.unless_failed(applied).await?;
        if counts.total() == 0 {
            return Ok(counts.summary(kind, &name));
        }
        counts.add_to_metrics(&mut transaction);
        if kind == MergeKind::Delete && self.is_streaming_table(&name)? {
            self.commit_erasure(&table, transaction).await?;
        } else {
            self.request.tables.commit(transaction).await?;
        }
        Ok(counts.summary(kind, &name))
    }

    /// The condition that a row of the target has one of the source's keys, by which its scan skips
    /// files and pages. There is none for a large source, which is likely to touch them all.
    async fn has_key_of(&self, source: &Relation, keys: Vec<MergeKey>) -> Result<Option<Expr>> {
        if keys.is_empty() {
            return Ok(None);
        }
        let values = keys.iter().map(|key| ("", key.of_source.clone()));
        let values = LogicalPlanBuilder::new(source.clone().select(values)?.plan);
        let values = values.limit(0, Some(MAX_KEYS + 1))?.build()?;
        let batches = self.request.engine.collect(&values).await?;
        let Some(first) = batches.first() else {
            return Ok(None);
        };
        let values = concat_batches(first.schema_ref(), &batches)?;
        if !(1..=MAX_KEYS).contains(&values.num_rows()) {
            return Ok(None);
        }
        let columns = keys.into_iter().map(|key| key.of_target).collect();
        are_among(columns, values.columns()).map(Some)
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

    /// Runs the queries, and hands their rows to the transaction.
    async fn apply(
        &self,
        queries: &MergeQueries,
        transaction: &mut Transaction,
    ) -> Result<MergeCounts> {
        let mut counts = MergeCounts::default();
        let mut batches = self.compute(&queries.changed.rows).await?;
        while let Some(batch) = batches.try_next().await? {
            let new_positions = &queries.changed.new_positions;
            let (deleted, _) = rows_with(RowChange::Delete, &batch, new_positions)?;
            let (updated, new) = rows_with(RowChange::Update, &batch, new_positions)?;
            transaction.delete(&deleted).await?;
            transaction.update(&updated, &new).await?;
            counts.deleted += deleted.values.num_rows() as u64;
            counts.updated += new.num_rows() as u64;
        }
        if let Some(inserts) = &queries.inserts {
            let batches = self.compute(inserts).await?;
            counts.inserted = transaction.insert_all(batches).await?;
        }
        Ok(counts)
    }
}

/// The old rows and the new values of one kind of change, in a batch of [`MergeQueries::changed`].
fn rows_with(
    change: RowChange,
    batch: &RecordBatch,
    new_positions: &[usize],
) -> Result<(StoredRows, RecordBatch)> {
    let is_wanted = eq(
        batch.column(CHANGE_COLUMN),
        &Int8Array::new_scalar(change as i8),
    )?;
    let rows = filter_record_batch(batch, &is_wanted)?;
    let address_column = FIRST_OLD_COLUMN + new_positions.len();
    let old = rows.project(&(FIRST_OLD_COLUMN..=address_column).collect_vec())?;
    let new = rows.project(new_positions)?;
    Ok((StoredRows::of(&old)?, new))
}
