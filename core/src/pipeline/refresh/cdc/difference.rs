//! Applies to a target what its new events change:
//!
//! ```text
//! target' = target − (deleted + preimages) + (postimages + inserted)
//! ```

use datafusion::arrow::array::RecordBatch;
use itertools::Itertools;
use lakeloom_sql::diagnostic::Result;
use lakeloom_sql::relation::Relation;
use lakeloom_sql::syntax::ast::Cdc;

use super::EventColumns;
use super::files::{FILE_ROWS, FileSplit, gather_keys, sorted_by};
use crate::pipeline::graph::cdc::START_AT;
use crate::pipeline::refresh::batches::rows_in;
use crate::pipeline::refresh::job::Job;
use crate::storage::table::changes::ChangeType;
use crate::storage::table::{Metadata, Transaction, scan};

/// The rows of a target that change. They stay in batches, because one batch can neither spill nor
/// hold more than 2 GiB of text in a column.
#[derive(Default)]
pub(super) struct Difference {
    pub deleted: Vec<RecordBatch>,
    /// The updated rows as they were.
    pub preimages: Vec<RecordBatch>,
    /// The updated rows as they are now.
    pub postimages: Vec<RecordBatch>,
    pub inserted: Vec<RecordBatch>,
}

impl Difference {
    /// The rows that the target loses.
    fn leaving(&self) -> Vec<RecordBatch> {
        [&self.deleted[..], &self.preimages].concat()
    }

    /// The rows that the target gains.
    fn arriving(&self) -> Vec<RecordBatch> {
        [&self.postimages[..], &self.inserted].concat()
    }

    /// Writes the rows to the commit's change files.
    async fn record_in(self, transaction: &mut Transaction) -> Result<()> {
        let changes = [
            (ChangeType::Delete, self.deleted),
            (ChangeType::UpdatePreimage, self.preimages),
            (ChangeType::UpdatePostimage, self.postimages),
            (ChangeType::Insert, self.inserted),
        ];
        for (change, batches) in changes {
            for rows in &batches {
                transaction.record(change, rows).await?;
            }
        }
        Ok(())
    }
}

impl Job<'_> {
    /// Rewrites the files that hold a changed row, sorted by key so that their statistics stay
    /// narrow.
    pub(super) async fn apply_difference(
        &mut self,
        difference: Difference,
        columns: &EventColumns,
        cdc: &Cdc,
    ) -> Result<()> {
        let arriving = difference.arriving();
        self.report.rows_written += rows_in(&arriving);
        self.report.rows_deleted += rows_in(&difference.deleted);

        let transaction = &mut self.transaction;
        let schema = transaction.metadata.schema();
        let primary_key = primary_key(&transaction.metadata, columns, cdc)?;
        let leaving = gather_keys(&schema, &difference.leaving(), &primary_key)?;
        let touched = if leaving.num_rows() == 0 {
            Vec::new()
        } else {
            FileSplit::by_keys(&transaction.files(), &leaving)?.touched
        };

        let stored = scan::read(&transaction.root, &transaction.metadata, &touched)?;
        let keys = primary_key.iter().map(|key| stored.columns[*key].clone());
        let keys = keys.collect_vec();
        let leaving = Relation::of_batches(leaving.schema(), vec![leaving])?;
        let survivors = stored.anti_join(&keys, leaving)?;
        let rows = survivors.union([Relation::of_batches(schema, arriving)?])?;
        let rows = sorted_by(rows, &primary_key)?;

        transaction.rows.max_file_rows = FILE_ROWS;
        let batches = self.ordered_engine.run(&rows.plan).await?;
        transaction.add_all(batches).await?;
        // If no file is rewritten, the added files are the change.
        if !touched.is_empty() {
            difference.record_in(transaction).await?;
        }
        transaction.commit.removed.extend(touched);
        Ok(())
    }
}

/// The positions of the columns that tell a target's rows apart: its keys and, in type 2, the
/// start.
fn primary_key(target: &Metadata, columns: &EventColumns, cdc: &Cdc) -> Result<Vec<usize>> {
    let schema = target.schema();
    let position = |name: &str| -> Result<_> { Ok(schema.index_of(&target.column(name)?.name)?) };
    let mut positions = Vec::new();
    for key in &columns.keys {
        positions.push(position(&columns.payload()[*key].name)?);
    }
    if cdc.keeps_history {
        positions.push(position(START_AT)?);
    }
    Ok(positions)
}
