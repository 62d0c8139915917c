//! OPTIMIZE, which puts the same rows into better files. Readers of changes see none.

use itertools::Itertools;
use lakeloom_sql::diagnostic::{At, Result, bail, count};
use lakeloom_sql::syntax::ast::{Ident, Path};
use lakeloom_sql::types;

use super::Execution;
use super::modify::TargetTable;
use crate::storage::table::compaction::is_large;
use crate::storage::table::{DataFile, Metadata, Snapshot};

impl Execution<'_> {
    /// Merges each partition's small files. With an `order`, or in a clustered table, it sorts all
    /// rows.
    pub(super) async fn optimize(&self, path: &Path, order: &[Ident]) -> Result<String> {
        let TargetTable { name, table } = self.open_for_upkeep(path).await?;
        let mut transaction = self.request.tables.begin_on(&table, "OPTIMIZE");
        if !order.is_empty() {
            let positions = order
                .iter()
                .map(|column| position_of(column, &table.metadata));
            *transaction.order() = positions.try_collect()?;
        }
        let files = if transaction.order().is_empty() {
            files_to_compact(&table)
        } else {
            table.files.to_vec()
        };
        if files.is_empty() {
            return Ok(format!("{name} has no files to merge"));
        }

        let rewritten = transaction.rewrite(&files).await;
        let after = transaction.unless_failed(rewritten).await?;
        self.request.tables.commit(transaction).await?;
        let before = count(files.len() as u64, "file");
        Ok(format!("Rewrote {before} of {name} as {after}"))
    }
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
fn files_to_compact(table: &Snapshot) -> Vec<DataFile> {
    let is_candidate = |file: &&DataFile| file.deleted.is_some() || !is_large(file);
    let candidates = table.files.iter().filter(is_candidate);
    let per_partition = candidates.clone().counts_by(|file| &file.partition_values);
    candidates
        .filter(|file| file.deleted.is_some() || per_partition[&file.partition_values] > 1)
        .cloned()
        .collect()
}
