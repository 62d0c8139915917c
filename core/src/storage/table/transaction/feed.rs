//! Writes a commit's change files.
//!
//! A commit that only adds and removes whole files needs none, because those files are its change.
//! Any other records every row that arrives or goes.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, RecordBatch, StringArray};
use futures::TryStreamExt;
use lakeloom_sql::diagnostic::Result;

use super::Transaction;
use crate::engine::Engine;
use crate::location::Location;
use crate::storage::table::changes::{ChangeType, change_type_column};
use crate::storage::table::multiset::{Multiset, Sign};
use crate::storage::table::{
    CHANGE_FEED, DataFile, Metadata, PRIVATE_FOLDER, Writer, row_count, scan, statistics,
};

/// The writer of the change files.
pub(super) struct Recorder {
    writer: Writer,
    /// Whether the commit has change files, and so must record its inserts too.
    pub is_on: bool,
}

impl Recorder {
    pub(super) fn new(root: &Location, table: &Metadata, version: u64) -> Self {
        // Changes are always kept. Only a change feed that was asked for is shown to other engines.
        let folder = if table.is_on(CHANGE_FEED) {
            "_change_data/".into()
        } else {
            format!("{PRIVATE_FOLDER}changes/")
        };
        let mut table = table.clone();
        table.columns.push(change_type_column());
        Self {
            writer: Writer::new(root, &folder, version, &table),
            is_on: false,
        }
    }

    pub(super) async fn write(&mut self, change: ChangeType, rows: &RecordBatch) -> Result<()> {
        let labels = std::iter::repeat_n(change.name(), rows.num_rows());
        let labels: ArrayRef = Arc::new(StringArray::from_iter_values(labels));
        let columns = rows.columns().iter().cloned().chain([labels]).enumerate();
        // The writer gives the columns their names.
        let numbered = columns.map(|(index, column)| (index.to_string(), column));
        let batch = RecordBatch::try_from_iter(numbered)?;
        self.writer.write(&batch).await
    }

    pub(super) async fn finish(&mut self) -> Result<Vec<DataFile>> {
        let files = self.writer.finish().await?;
        Ok(files.into_iter().map(without_ranges).collect())
    }

    pub(super) fn written_paths(&self) -> Vec<String> {
        self.writer.written_paths()
    }
}

/// A change file with no statistics but its number of rows. The least and greatest values of a few
/// deleted rows are those rows, and the log would keep them.
fn without_ranges(file: DataFile) -> DataFile {
    let stats = statistics::row_count(&file).map(|rows| format!(r#"{{"numRecords":{rows}}}"#));
    DataFile { stats, ..file }
}

impl Transaction {
    /// Turns the recorder on, and catches up on the rows that have been inserted so far.
    pub(super) async fn start_recording(&mut self) -> Result<()> {
        if self.recorder.is_on {
            return Ok(());
        }
        self.recorder.is_on = true;
        let files = self.edit.output().flush().await?;
        if files.is_empty() {
            return Ok(());
        }
        let inserted = scan::read(self.root(), &self.metadata, &files)?;
        let mut batches = self.edit.engine().run(&inserted.plan).await?;
        while let Some(batch) = batches.try_next().await? {
            self.recorder.write(ChangeType::Insert, &batch).await?;
        }
        Ok(())
    }

    /// Ends a transaction that has replaced all rows. It compares the new with the old, and records
    /// only the net change.
    pub(crate) async fn record_difference(&mut self, engine: &Engine) -> Result<()> {
        let Some(base) = self.base.clone() else {
            return Ok(());
        };
        if base.files.is_empty() || base.metadata.schema() != self.metadata.schema() {
            return Ok(());
        }
        let files = self.edit.output().flush().await?;
        let old = base.read()?.plan;
        let new = scan::read(&base.root, &self.metadata, &files)?.plan;
        let old_count = row_count(&base.files);
        let new_count = row_count(&files);
        let difference = Multiset::between(engine, &old, &new, old_count.max(new_count)).await;
        // A full refresh also mends a view whose files are lost. The commit's own files then tell
        // the change.
        let Ok(Some(difference)) = difference else {
            return Ok(());
        };
        self.commit.keeps_rows = difference.is_empty();
        if difference.is_empty() || difference.rows() == old_count + new_count {
            return Ok(());
        }
        let mut rows = difference.into_rows(engine.run(&old).await?, engine.run(&new).await?);
        while let Some((sign, batch)) = rows.try_next().await? {
            let change = match sign {
                Sign::Added => ChangeType::Insert,
                Sign::Removed => ChangeType::Delete,
            };
            self.recorder.write(change, &batch).await?;
        }
        Ok(())
    }
}
