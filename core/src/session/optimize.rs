//! OPTIMIZE, which puts the same rows into better files. Readers of changes see none.

use itertools::Itertools;
use lakeloom_sql::diagnostic::{At, Result, bail, count};
use lakeloom_sql::syntax::ast::{AstNode, Expr, Ident, Path};
use lakeloom_sql::types;
use serde_json::{Value, json};

use super::target::TargetTable;
use super::{Execution, Outcome};
use crate::storage::table::compaction::is_large;
use crate::storage::table::{DataFile, Metadata, Snapshot, bytes_of};

const SIZES: &str =
    "STRUCT<min: BIGINT, max: BIGINT, avg: DOUBLE, totalFiles: BIGINT, totalSize: BIGINT>";

impl Execution<'_> {
    /// Merges each partition's small files. With an `order`, or in a clustered table, it sorts all
    /// rows.
    pub(super) async fn optimize(
        &self,
        path: &Path,
        filter: Option<&Expr>,
        order: &[Ident],
    ) -> Result<Outcome> {
        let TargetTable { name, table, .. } = self.open_for_upkeep(path).await?;
        let mut transaction = self.begin_on(&table, "OPTIMIZE");
        transaction.describe("predicate", self.predicates(filter));
        transaction.describe(
            "zOrderBy",
            json!(order.iter().map(|column| &column.name).collect_vec()),
        );
        if !order.is_empty() {
            let positions = order
                .iter()
                .map(|column| position_of(column, &table.metadata));
            *transaction.order() = positions.try_collect()?;
        }
        let considered = match filter {
            Some(filter) => self.files_where(&table, filter)?,
            None => table.files.to_vec(),
        };
        let files = if transaction.order().is_empty() {
            files_to_compact(&considered)
        } else {
            considered.clone()
        };

        let mut summary = format!("{name} has no files to merge");
        let mut added = Vec::new();
        if !files.is_empty() {
            let rewritten = transaction.rewrite(&files).await;
            let after = transaction.unless_failed(rewritten).await?;
            added = self
                .request
                .tables
                .commit(transaction)
                .await?
                .files_not_in(&table);
            summary = format!(
                "Rewrote {} of {name} as {after}",
                count(files.len() as u64, "file")
            );
        }
        let columns = format!(
            "path STRING, metrics STRUCT<numFilesAdded: BIGINT, numFilesRemoved: BIGINT, \
             filesAdded: {SIZES}, filesRemoved: {SIZES}, partitionsOptimized: BIGINT, \
             totalConsideredFiles: BIGINT, totalFilesSkipped: BIGINT>"
        );
        let metrics = json!({
            "numFilesAdded": added.len(),
            "numFilesRemoved": files.len(),
            "filesAdded": sizes(&added),
            "filesRemoved": sizes(&files),
            "partitionsOptimized": files.iter().unique_by(|file| &file.partition_values).count(),
            "totalConsideredFiles": considered.len(),
            "totalFilesSkipped": considered.len() - files.len(),
        });
        self.changed(summary, &columns, json!([table.root.to_string(), metrics]))
    }

    /// The files of the partitions that meet a `condition`.
    fn files_where(&self, table: &Snapshot, condition: &Expr) -> Result<Vec<DataFile>> {
        let metadata = &table.metadata;
        let partitions = metadata.partitions();
        for name in AstNode::Expr(condition).names() {
            if metadata.column(&name[0]).is_ok() && partitions.column(&name[0]).is_err() {
                bail!(Invalid at condition.span, "OPTIMIZE chooses whole partitions, and `{}` is no partition column", name[0]);
            }
        }
        let dialect = self.statement.dialect.at(self.request.now);
        let test = partitions.constraint(String::new(), condition, dialect)?;
        let verdicts = test.verdicts(&metadata.partition_rows(&table.files)?)?;
        let judged = table.files.iter().zip(&verdicts);
        Ok(judged
            .filter(|(_, holds)| *holds == Some(true))
            .map(|(file, _)| file.clone())
            .collect())
    }
}

fn sizes(files: &[DataFile]) -> Value {
    let sizes = files.iter().map(|file| file.size);
    json!({
        "min": sizes.clone().min(),
        "max": sizes.max(),
        "avg": bytes_of(files) as f64 / files.len().max(1) as f64,
        "totalFiles": files.len(),
        "totalSize": bytes_of(files),
    })
}

/// The position of a column that rows are to be sorted by.
fn position_of(name: &Ident, table: &Metadata) -> Result<usize> {
    let column = table.column(&name.name).at(&name.span)?;
    if !types::is_orderable(&column.ty) {
        bail!(Type at name.span, "values of type {} have no order", column.type_name());
    }
    Ok(table.schema().index_of(&column.name)?)
}

/// The files with deleted rows, and each small file that has another to merge with in its
/// partition.
fn files_to_compact(files: &[DataFile]) -> Vec<DataFile> {
    let is_candidate = |file: &&DataFile| file.deleted.is_some() || !is_large(file);
    let candidates = files.iter().filter(is_candidate);
    let per_partition = candidates.clone().counts_by(|file| &file.partition_values);
    candidates
        .filter(|file| file.deleted.is_some() || per_partition[&file.partition_values] > 1)
        .cloned()
        .collect()
}
