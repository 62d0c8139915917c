//! MERGE, and UPDATE and DELETE, which are merges without a source.
//!
//! One query gives the rows that change, with their addresses, and another those to insert.

use datafusion::arrow::array::{BooleanArray, Int8Array, RecordBatch};
use datafusion::arrow::compute::kernels::cmp::eq;
use datafusion::arrow::compute::{concat_batches, filter_record_batch, or};
use datafusion::logical_expr::{Expr, LogicalPlanBuilder};
use futures::TryStreamExt;
use itertools::Itertools;
use lakeloom_sql::diagnostic::{At, Result, bail, count};
use lakeloom_sql::name::same;
use lakeloom_sql::relation::Relation;
use lakeloom_sql::resolve::{MergeKey, MergeQueries, RowChange};
use lakeloom_sql::syntax::ast::{AstNode, Match, Merge, MergeAction};
use serde_json::json;

use super::{Execution, Outcome};
use crate::bind::Binder;
use crate::engine;
use crate::storage::about::About;
use crate::storage::reference::TableRef;
use crate::storage::table::keys::are_among;
use crate::storage::table::{ColumnMeta, Metadata, StoredRows, Transaction};

/// The column of [`MergeQueries::changed`] that has each row's [`RowChange`].
const CHANGE_COLUMN: usize = 0;
/// The first column of the old values. The address follows them, and then the new values.
const FIRST_OLD_COLUMN: usize = 1;

/// The most rows of a source by whose keys the target is searched.
const MAX_KEYS: usize = 100_000;

const MERGE_RESULT: &str = "num_affected_rows BIGINT, num_updated_rows BIGINT, \
    num_deleted_rows BIGINT, num_inserted_rows BIGINT";
/// The parameter in the history that lists the clauses for each kind of row.
const CLAUSE_PARAMETERS: [(Match, &str); 3] = [
    (Match::Both, "matchedPredicates"),
    (Match::SourceOnly, "notMatchedPredicates"),
    (Match::TargetOnly, "notMatchedBySourcePredicates"),
];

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
    /// Those among the updated rows that no row of the source has matched.
    updated_unmatched: u64,
    /// The same among the deleted rows.
    deleted_unmatched: u64,
}

impl MergeCounts {
    fn total(self) -> u64 {
        self.inserted + self.updated + self.deleted
    }

    /// The counts under Delta's names.
    fn metrics(self, kind: MergeKind) -> Vec<(&'static str, u64)> {
        match kind {
            MergeKind::Update => vec![("numUpdatedRows", self.updated)],
            MergeKind::Delete => vec![("numDeletedRows", self.deleted)],
            MergeKind::Merge => vec![
                ("numTargetRowsInserted", self.inserted),
                ("numTargetRowsUpdated", self.updated),
                ("numTargetRowsDeleted", self.deleted),
                (
                    "numTargetRowsMatchedUpdated",
                    self.updated - self.updated_unmatched,
                ),
                (
                    "numTargetRowsMatchedDeleted",
                    self.deleted - self.deleted_unmatched,
                ),
                (
                    "numTargetRowsNotMatchedBySourceUpdated",
                    self.updated_unmatched,
                ),
                (
                    "numTargetRowsNotMatchedBySourceDeleted",
                    self.deleted_unmatched,
                ),
            ],
        }
    }

    fn summary(self, kind: MergeKind, name: &TableRef) -> String {
        let Self {
            inserted,
            updated,
            deleted,
            ..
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
    pub(super) async fn merge(&self, merge: &Merge) -> Result<Outcome> {
        let kind = MergeKind::of(merge);
        let target = self
            .open_for_write(self.reference(&merge.target)?)
            .await
            .at(&merge.target.span)?;
        let about = self.about(&target.name);
        check_reads_no_mask(merge, &about)?;
        let schema = &self.session.schema;
        let mut binder = self.binder();
        let inputs = binder
            .inputs_of(&merge.parts(), &self.statement.inputs, schema)
            .await?;
        let source = self.merge_source(merge, &mut binder, &inputs).await?;

        let metadata = evolved(&target.table.metadata, merge, source.as_ref())?;
        let mut transaction = self.begin_with(&target.table, metadata.clone(), kind.operation());
        let mut rows = binder
            .filtered(&about, transaction.rows_with_addresses()?)
            .await?;
        if let TableRef::Named(name) = &target.name {
            rows = rows.qualified(
                &[&name.schema.catalog, &name.schema.schema, &name.table].map(String::clone),
            );
        }
        if let Some(source) = &source
            && target.table.files.len() > 1
        {
            let keys = binder.resolve(&inputs, schema, |resolver| {
                resolver.merge_keys(rows.clone(), source, merge)
            })?;
            // A key that fails may be guarded by another condition. If not, the MERGE fails too.
            if let Ok(Some(condition)) = self.has_key_of(source, keys).await {
                rows = rows.filter(condition)?;
            }
        }
        let queries = binder.resolve(&inputs, schema, |resolver| {
            resolver.merge(rows, &metadata.blank_row(), source.clone(), merge)
        })?;

        let applied = self.apply(&queries, &mut transaction).await;
        let counts = transaction.unless_failed(applied).await?;
        if counts.total() > 0 || transaction.changes_metadata() {
            let described = self
                .describe_merge(merge, source, counts, &mut transaction)
                .await;
            transaction.unless_failed(described).await?;
            self.commit_rows(&target, transaction).await?;
        }
        let columns = match kind {
            MergeKind::Merge => MERGE_RESULT,
            _ => "num_affected_rows BIGINT",
        };
        let row = json!([
            counts.total(),
            counts.updated,
            counts.deleted,
            counts.inserted
        ]);
        self.changed(counts.summary(kind, &target.name), columns, row)
    }

    /// Sets what the history says of the statement.
    async fn describe_merge(
        &self,
        merge: &Merge,
        source: Option<Relation>,
        counts: MergeCounts,
        transaction: &mut Transaction,
    ) -> Result<()> {
        for (metric, rows) in counts.metrics(MergeKind::of(merge)) {
            transaction.count(metric, rows);
        }
        let Some((source, (_, on))) = source.zip(merge.source.as_ref()) else {
            transaction.describe("predicate", self.predicates(&merge.clauses[0].condition));
            return Ok(());
        };
        transaction.describe("predicate", self.predicates([on]));
        for (when, parameter) in CLAUSE_PARAMETERS {
            let mut listed = Vec::new();
            for clause in merge.clauses.iter().filter(|clause| clause.when == when) {
                let action = match clause.action {
                    MergeAction::Delete => "delete",
                    _ if when == Match::SourceOnly => "insert",
                    _ => "update",
                };
                let mut described = json!({"actionType": action});
                if let Some(condition) = &clause.condition {
                    described["predicate"] = self.without_secrets(condition.span.text()).into();
                }
                listed.push(described);
            }
            transaction.describe(parameter, json!(listed));
        }
        let mut batches = self.compute(&source.keep(&[])?).await?;
        let mut source_rows = 0;
        while let Some(batch) = batches.try_next().await? {
            source_rows += batch.num_rows() as u64;
        }
        transaction.count("numSourceRows", source_rows);
        Ok(())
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
        binder: &mut Binder<'_>,
        inputs: &[Relation],
    ) -> Result<Option<Relation>> {
        let Some((source, _)) = &merge.source else {
            return Ok(None);
        };
        let schema = &self.session.schema;
        let rows = binder.resolve(inputs, schema, |resolver| resolver.table(source))?;
        if engine::is_repeatable(&rows.plan)? {
            return Ok(Some(rows));
        }
        Ok(Some(self.materialize(&rows).await?))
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
            let is = |change: RowChange| {
                eq(
                    batch.column(CHANGE_COLUMN),
                    &Int8Array::new_scalar(change as i8),
                )
            };
            let deleted_unmatched = is(RowChange::DeleteUnmatched)?;
            let updated_unmatched = is(RowChange::UpdateUnmatched)?;
            counts.deleted_unmatched += deleted_unmatched.true_count() as u64;
            counts.updated_unmatched += updated_unmatched.true_count() as u64;
            let is_deleted = or(&is(RowChange::Delete)?, &deleted_unmatched)?;
            let is_updated = or(&is(RowChange::Update)?, &updated_unmatched)?;
            let (deleted, _) = rows_where(&is_deleted, &batch, new_positions)?;
            let (updated, new) = rows_where(&is_updated, &batch, new_positions)?;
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

/// The table with the columns and fields of the `source` that the clauses assign, if it may evolve.
fn evolved(table: &Metadata, merge: &Merge, source: Option<&Relation>) -> Result<Metadata> {
    let mut table = table.clone();
    let Some(source) = source.filter(|_| merge.evolves) else {
        return Ok(table);
    };
    let qualifier = merge
        .alias
        .as_ref()
        .map_or(merge.target.last(), |alias| &alias.name);
    let is_assigned = |column: &ColumnMeta| {
        let names_it = |parts: &[String]| match parts {
            [name] => same(name, &column.name),
            [own, name] => same(own, qualifier) && same(name, &column.name),
            _ => false,
        };
        merge.clauses.iter().any(|clause| match &clause.action {
            MergeAction::Delete => false,
            MergeAction::AssignAll => true,
            MergeAction::Assign(pairs) => pairs.iter().any(|(path, _)| names_it(&path.parts)),
        })
    };
    let mut columns = ColumnMeta::all_of(source);
    columns.retain(is_assigned);
    table.take_on(&columns)?;
    Ok(table)
}

/// Fails if a condition or a value may read a masked column of the target, and so give it away.
fn check_reads_no_mask(merge: &Merge, about: &About) -> Result<()> {
    for (column, _) in about.masks() {
        let mut names = merge.parts().into_iter().flat_map(AstNode::names);
        if names.any(|parts| parts.iter().any(|part| same(part, column))) {
            bail!(
                Unsupported,
                "`{column}` has a mask, so a statement that changes its table cannot read it"
            );
        }
    }
    Ok(())
}

/// The old rows and the new values of some changes, in a batch of [`MergeQueries::changed`].
fn rows_where(
    is_wanted: &BooleanArray,
    batch: &RecordBatch,
    new_positions: &[usize],
) -> Result<(StoredRows, RecordBatch)> {
    let rows = filter_record_batch(batch, is_wanted)?;
    let address_column = FIRST_OLD_COLUMN + new_positions.len();
    let old = rows.project(&(FIRST_OLD_COLUMN..=address_column).collect_vec())?;
    let new = rows.project(new_positions)?;
    Ok((StoredRows::of(&old)?, new))
}
