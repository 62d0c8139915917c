//! A change to a set of files, in which rows arrive and the rows at some addresses go.
//!
//! This is the only code that removes rows, from a table and from a view's state alike. At the end,
//! each file that has lost some meets its [`Fate`].

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use datafusion::arrow::array::{BooleanArray, Int64Array, RecordBatch};
use datafusion::arrow::compute::{filter_record_batch, not};
use futures::TryStreamExt;
use lakeloom_sql::diagnostic::Result;
use lakeloom_sql::relation::Relation;
use roaring::RoaringTreemap;

use super::address::{RowAddress, StoredRows};
use super::fate::{self, Fate, Vectors};
use super::sorting_writer::SortingWriter;
use super::vector::VectorFile;
use super::{DataFile, Metadata, Writer, scan, statistics};
use crate::engine::Engine;
use crate::location::Location;

/// Some files, while they are changed.
pub(crate) struct Edit {
    /// An engine that keeps rows in their order.
    engine: Engine,
    metadata: Arc<Metadata>,
    /// The earlier files that still count. An address has an index into these.
    kept: Vec<DataFile>,
    /// The positions of the rows that go, by the index of their file.
    deleted: BTreeMap<usize, RoaringTreemap>,
    /// The paths of the files that are rewritten whatever they lose.
    due: HashSet<String>,
    output: SortingWriter,
    /// The earlier files that no longer count as they were.
    removed: Vec<DataFile>,
    /// The files that count anew though they were not written now, such as with another vector.
    readded: Vec<DataFile>,
    /// The paths of the files of vectors that have been written.
    vector_files: Vec<String>,
}

impl Edit {
    pub(crate) fn new(
        engine: &Engine,
        metadata: &Metadata,
        files: Vec<DataFile>,
        writer: Writer,
    ) -> Self {
        Self {
            engine: engine.ordered(),
            metadata: Arc::new(metadata.clone()),
            kept: files,
            deleted: BTreeMap::new(),
            due: HashSet::new(),
            output: SortingWriter::new(engine, metadata, writer),
            removed: Vec::new(),
            readded: Vec::new(),
            vector_files: Vec::new(),
        }
    }

    pub(super) fn root(&self) -> &Location {
        &self.output.writer.root
    }

    pub(super) fn engine(&self) -> &Engine {
        &self.engine
    }

    pub(super) fn output(&mut self) -> &mut SortingWriter {
        &mut self.output
    }

    /// The earlier files that have not been removed.
    pub(super) fn kept(&self) -> &[DataFile] {
        &self.kept
    }

    /// The rows of those files, with their addresses in a hidden last column. The addresses hold
    /// until a file is removed.
    pub(crate) fn rows_with_addresses(&self) -> Result<Relation> {
        self.read_with_addresses(0..self.kept.len())
    }

    pub(super) fn read_with_addresses(
        &self,
        indexes: impl IntoIterator<Item = usize>,
    ) -> Result<Relation> {
        let files = indexes.into_iter().map(|index| (index, &self.kept[index]));
        scan::read_with_addresses(self.root(), &self.metadata, files)
    }

    pub(crate) async fn insert(&mut self, rows: &RecordBatch) -> Result<()> {
        if !self.deleted.is_empty() {
            self.output.hold_back();
        }
        self.output.append(rows).await
    }

    pub(crate) fn delete(&mut self, addresses: &Int64Array) {
        for number in addresses.values() {
            let RowAddress { file, position } = RowAddress::from_number(*number);
            self.deleted.entry(file).or_default().insert(position);
        }
    }

    /// Gives the rows at these addresses new values. In a file that is rewritten, they keep their
    /// places.
    pub(super) async fn update(&mut self, addresses: &Int64Array, new: &RecordBatch) -> Result<()> {
        self.delete(addresses);
        self.output.hold_back();
        self.output.put(new, addresses).await
    }

    /// Takes whole files out, and puts others in that are stored already.
    pub(super) fn replace_files(&mut self, old: &[DataFile], new: Vec<DataFile>) {
        let paths: HashSet<_> = old.iter().map(|file| &file.path).collect();
        let is_old = |file: &mut DataFile| paths.contains(&file.path);
        self.removed.extend(self.kept.extract_if(.., is_old));
        self.kept.extend(new.iter().cloned());
        self.readded.extend(new);
    }

    /// Has the rows of some files written anew, without those that are deleted.
    pub(crate) fn rewrite(&mut self, files: &[DataFile]) {
        self.due.extend(files.iter().map(|file| file.path.clone()));
        self.output.hold_back_if_ordered();
    }

    /// Whether rewriting the files that lose rows would cost far more than the change itself.
    pub(super) fn would_gain_by_vectors(&self) -> bool {
        let losses = self.deleted.iter();
        fate::vectors_pay(losses.map(|(index, rows)| (&self.kept[*index], rows.len())))
    }

    /// Carries out the deletions, and completes all files. Gives those that count afterwards.
    pub(crate) async fn settle(&mut self, vectors: Vectors) -> Result<Vec<DataFile>> {
        let may_mark = match vectors {
            Vectors::Always => true,
            Vectors::Never => false,
            Vectors::WhereTheyPay => self.would_gain_by_vectors(),
        };
        let mut marked = Vec::new();
        let mut rewritten = Vec::new();
        let mut gone = Vec::new();
        for (index, file) in self.kept.iter().enumerate() {
            let fate = match self.deleted.get(&index) {
                _ if self.due.contains(&file.path) => Fate::Rewritten,
                Some(rows) => Fate::of(file, rows.len(), may_mark),
                None => continue,
            };
            match fate {
                Fate::Marked => {
                    marked.push(index);
                    continue;
                }
                Fate::Rewritten => rewritten.push(index),
                Fate::Dropped => {}
            }
            gone.push(file.clone());
        }
        self.copy_survivors(rewritten).await?;
        self.mark(marked).await?;
        self.deleted.clear();
        self.replace_files(&gone, Vec::new());
        let written = self.output.flush().await?;
        Ok([&self.kept[..], &written].concat())
    }

    /// Writes the rows that stay in the files at these indexes.
    async fn copy_survivors(&mut self, indexes: Vec<usize>) -> Result<()> {
        if indexes.is_empty() {
            return Ok(());
        }
        let rows = self.read_with_addresses(indexes)?;
        let mut batches = self.engine.run(&rows.plan).await?;
        while let Some(batch) = batches.try_next().await? {
            let goes = self.are_deleted(&StoredRows::of(&batch)?.addresses);
            let survivors = StoredRows::of(&filter_record_batch(&batch, &not(&goes)?)?)?;
            self.output
                .put(&survivors.values, &survivors.addresses)
                .await?;
        }
        Ok(())
    }

    fn are_deleted(&self, addresses: &Int64Array) -> BooleanArray {
        BooleanArray::from_unary(addresses, |number| {
            let RowAddress { file, position } = RowAddress::from_number(number);
            let of_file = self.deleted.get(&file);
            of_file.is_some_and(|rows| rows.contains(position))
        })
    }

    /// Gives the files at these indexes new vectors, which also have the rows of their old ones.
    async fn mark(&mut self, indexes: Vec<usize>) -> Result<()> {
        if indexes.is_empty() {
            return Ok(());
        }
        let mut vectors = VectorFile::new(&self.output.writer.folder);
        for index in indexes {
            let old = self.kept[index].clone();
            let mut rows = self.deleted.remove(&index).unwrap_or_default();
            if let Some(earlier) = &old.deleted {
                rows |= earlier.read(self.root()).await?;
            }
            let new = DataFile {
                deleted: Some(vectors.add(&rows)?),
                stats: statistics::with_wide_bounds(&old),
                ..old.clone()
            };
            self.kept[index] = new.clone();
            self.removed.push(old);
            self.readded.push(new);
        }
        self.vector_files.push(vectors.path());
        vectors.write(self.root()).await
    }

    /// The files that a commit of this edit removes.
    pub(super) fn removed(&self) -> &[DataFile] {
        &self.removed
    }

    /// The files that it adds.
    pub(super) fn added(&self) -> Vec<DataFile> {
        [&self.readded[..], &self.output.writer.written].concat()
    }

    /// The paths of all that has been written, which is of no use if the edit is given up.
    pub(crate) fn written_paths(&self) -> Vec<String> {
        [
            self.output.writer.written_paths(),
            self.vector_files.clone(),
        ]
        .concat()
    }
}
