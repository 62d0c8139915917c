//! Rewrites the files that have deletion vectors, since the deleted rows are still in them.

use datafusion::datasource::physical_plan::parquet::metadata::DFParquetMetadata;
use lakeloom_sql::diagnostic::{Result, bail};

use super::table::{ColumnMeta, DataFile, Edit, Metadata, Snapshot, Vectors, Writer, changes};
use super::tables::Tables;
use crate::location::Location;

impl Tables {
    /// Purges a table and the state of its view, in one commit if there is anything to do. Gives
    /// the table as it is afterwards. Another engine's table is left to that engine.
    pub(crate) async fn purge(&self, table: Snapshot) -> Result<Snapshot> {
        let mut progress = self.progress(Some(&table)).await?;
        let marked = with_vectors(&table.files);
        let has_marked_state = progress.state_files().any(|file| file.deleted.is_some());
        if (marked.is_empty() && !has_marked_state)
            || !changes::is_ours(self.store(), &table).await?
        {
            return Ok(table);
        }
        let mut transaction = self.begin_on(&table, "REORG");
        let rewritten = transaction.rewrite(&marked).await;
        transaction.unless_failed(rewritten).await?;
        if !has_marked_state {
            return self.commit(transaction).await;
        }
        for files in progress.steps.iter_mut().flat_map(|steps| &mut steps.kept) {
            *files = self.purge_state(&table.root, files).await?;
        }
        self.commit_with_progress(transaction, &progress).await
    }

    /// The files of one kept step, after those with vectors have been rewritten.
    async fn purge_state(&self, root: &Location, files: &[DataFile]) -> Result<Vec<DataFile>> {
        let marked = with_vectors(files);
        let Some(first) = marked.first() else {
            return Ok(files.to_vec());
        };
        let metadata = columns_in(&root.join(&first.path)?).await?;
        let writer = Writer::for_state(root, &metadata);
        let mut edit = Edit::new(&self.engine, &metadata, files.to_vec(), writer);
        edit.rewrite(&marked);
        edit.settle(Vectors::Never).await
    }
}

fn with_vectors(files: &[DataFile]) -> Vec<DataFile> {
    let marked = files.iter().filter(|file| file.deleted.is_some());
    marked.cloned().collect()
}

/// The columns of a Parquet file. Only a view's plan knows those of its steps otherwise.
async fn columns_in(file: &Location) -> Result<Metadata> {
    let Some(listed) = file.metadata().await? else {
        bail!(NotFound, "{file} is missing");
    };
    let schema = DFParquetMetadata::new(&*file.store, &listed)
        .fetch_schema()
        .await?;
    Ok(Metadata::new(ColumnMeta::of_fields(schema.fields())))
}
