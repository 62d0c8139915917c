//! OPTIMIZE, which puts the same rows into better files. Readers of changes see none.

use itertools::Itertools;
use lakeloom_sql::diagnostic::{Result, count};
use lakeloom_sql::syntax::ast::{Ident, Path};

use super::Execution;
use super::modify::TargetTable;
use crate::storage::table::{DataFile, Snapshot, Transaction, Writer, scan};

impl Execution<'_> {
    /// Merges each partition's small files, or with an `order` sorts all rows.
    pub(super) async fn optimize(&self, path: &Path, order: &[Ident]) -> Result<String> {
        let TargetTable { name, table } = self.open_for_upkeep(path).await?;
        let mut transaction = Transaction::on(&table, "OPTIMIZE");
        let files = if order.is_empty() {
            files_to_compact(&table, &transaction.rows)
        } else {
            table.files.to_vec()
        };
        let rows = scan::read(&table.root, &table.metadata, &files)?;
        let mut keys = Vec::new();
        for column in order {
            let ascending = true;
            let nulls_first = true;
            keys.push(rows.column(column)?.expr().sort(ascending, nulls_first));
        }
        if files.is_empty() {
            return Ok(format!("{name} has no files to merge"));
        }

        let sorted = rows.sort(keys)?;
        let batches = self.request.ordered_engine.run(&sorted.plan).await?;
        let written = transaction.rows.write_all(batches).await;
        transaction.unless_failed(written).await?;
        let before = count(files.len() as u64, "file");
        let after = transaction.rows.finish().await?.len();
        transaction.commit.removed = files;
        transaction.commit.keeps_rows = true;
        self.request.tables.commit(&mut transaction).await?;
        Ok(format!("Rewrote {before} of {name} as {after}"))
    }
}

/// The files with deleted rows, and each small file that has another to merge with in its
/// partition.
fn files_to_compact(table: &Snapshot, writer: &Writer) -> Vec<DataFile> {
    let is_candidate = |file: &&DataFile| file.deleted.is_some() || !writer.is_large(file);
    let candidates = table.files.iter().filter(is_candidate);
    let per_partition = candidates.clone().counts_by(|file| &file.partition_values);
    candidates
        .filter(|file| file.deleted.is_some() || per_partition[&file.partition_values] > 1)
        .cloned()
        .collect()
}
