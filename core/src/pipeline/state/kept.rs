//! The rows that an operator keeps. A change rewrites only the files that lose a row.

use std::slice;

use datafusion::arrow::datatypes::DataType;
use futures::TryStreamExt;
use itertools::Itertools;
use lakeloom_sql::diagnostic::{Result, bail};
use lakeloom_sql::relation::{Column, Relation};
use lakeloom_sql::resolve::Arrivals;
use lakeloom_sql::value::Value;

use crate::engine::Engine;
use crate::location::Location;
use crate::storage::progress::OperatorState;
use crate::storage::table::compaction::due_for_merging;
use crate::storage::table::{
    ColumnMeta, DataFile, Edit, Metadata, StoredRows, Vectors, Writer, scan,
};

pub(super) struct KeptRows {
    engine: Engine,
    root: Location,
    /// The columns under which the rows are read.
    shape: Relation,
    metadata: Metadata,
    pub files: Vec<DataFile>,
    /// The paths of the files that this batch has written.
    written: Vec<String>,
}

impl KeptRows {
    pub(super) fn new(
        engine: &Engine,
        root: &Location,
        shape: &Relation,
        files: Vec<DataFile>,
    ) -> Self {
        Self {
            engine: engine.clone(),
            root: root.clone(),
            shape: shape.clone(),
            metadata: by_position(shape.columns.iter().map(|column| &column.ty)),
            files,
            written: Vec::new(),
        }
    }

    /// The rows of a state that has the names of its columns. A new column is NULL in them.
    pub(super) async fn by_name(
        engine: &Engine,
        root: &Location,
        shape: &Relation,
        state: &OperatorState,
    ) -> Result<Self> {
        let mut kept = Self::new(engine, root, shape, Vec::new());
        let wanted = kept.named_columns();
        if state.columns == wanted {
            kept.files.clone_from(&state.files);
            return Ok(kept);
        }
        let old = scan::read(
            root,
            &by_position(state.columns.iter().map(|column| &column.ty)),
            &state.files,
        )?;
        let mut unused = state.columns.iter().zip(old.values()).collect_vec();
        let mut values = Vec::new();
        for new in &wanted {
            let Some(index) = unused.iter().position(|(old, _)| old.name == new.name) else {
                values.push(Value::null(&new.ty));
                continue;
            };
            let (old, value) = unused.remove(index);
            if old.ty != new.ty {
                bail!(
                    Progress,
                    "the stream has kept rows in which `{}` has type {}, and that is now {}",
                    old.name,
                    old.type_name(),
                    new.type_name()
                );
            }
            values.push(value);
        }
        kept.add(old.select(values.into_iter().map(|value| ("", value)))?)
            .await?;
        Ok(kept)
    }

    /// Has new files sorted by these columns, so that a search for some keys can skip the others.
    pub(super) fn sorted_by(mut self, keys: &[Column]) -> Self {
        let positions = keys
            .iter()
            .filter_map(|key| self.shape.columns.iter().position(|own| own.id == key.id));
        self.metadata.clustered_by = positions.unique().map(name_at).collect();
        self
    }

    pub(super) fn named_columns(&self) -> Vec<ColumnMeta> {
        let named =
            |column: &Column| ColumnMeta::new(column.name.to_lowercase(), column.ty.clone());
        self.shape.columns.iter().map(named).collect()
    }

    /// The rows as they are now, whatever happens to them later in the batch.
    pub(super) fn rows(&self) -> Result<Relation> {
        self.rows_in(&self.files)
    }

    pub(super) fn nothing(&self) -> Result<Relation> {
        self.rows_in(&[])
    }

    fn rows_in(&self, files: &[DataFile]) -> Result<Relation> {
        self.shape
            .with_rows_of(scan::read(&self.root, &self.metadata, files)?.plan)
    }

    /// Adds rows, whose columns count by position.
    pub(super) async fn add(&mut self, rows: Relation) -> Result<()> {
        let mut edit = self.edit();
        let mut batches = self.engine.ordered().run(&rows.plan).await?;
        while let Some(batch) = batches.try_next().await? {
            edit.insert(&batch).await?;
        }
        self.settle(edit).await?;
        // Merging is an edit of its own, so that the merged rows stay in their order of arrival.
        let mut edit = self.edit();
        edit.rewrite(&due_for_merging(&self.files));
        self.settle(edit).await
    }

    /// Removes the rows that `choose` picks, and gives them.
    pub(super) async fn take(
        &mut self,
        choose: impl FnOnce(Relation) -> Result<Relation>,
    ) -> Result<Relation> {
        if self.files.is_empty() {
            return self.nothing();
        }
        let mut edit = self.edit();
        let address = Column::new("", DataType::Int64);
        let shape = self
            .shape
            .clone()
            .extend([(address.clone(), Value::literal(0i64))])?;
        let chosen = choose(shape.with_rows_of(edit.rows_with_addresses()?.plan)?)?;
        let chosen = self.engine.computed(&chosen).await?;
        let addresses = chosen.clone().keep(slice::from_ref(&address))?;
        let mut batches = self.engine.run(&addresses.plan).await?;
        while let Some(batch) = batches.try_next().await? {
            edit.delete(&StoredRows::of(&batch)?.addresses);
        }
        self.settle(edit).await?;
        chosen.keep(&self.shape.columns)
    }

    /// Removes the rows of an `input` that a watermark has passed, and gives them.
    pub(super) async fn take_expired(
        &mut self,
        input: &Arrivals,
        watermark: Option<i64>,
    ) -> Result<Relation> {
        let (Some(expiry), Some(time)) = (&input.expiry, watermark) else {
            return self.nothing();
        };
        self.take(|rows| rows.filter(expiry.is_passed_by(time)))
            .await
    }

    /// The files that were written and replaced within the batch.
    pub(super) fn spare_paths(&self) -> impl Iterator<Item = String> {
        let is_spare = |path: &&String| self.files.iter().all(|file| file.path != **path);
        self.written.iter().filter(is_spare).cloned()
    }

    fn edit(&self) -> Edit {
        let writer = Writer::for_state(&self.root, &self.metadata);
        Edit::new(&self.engine, &self.metadata, self.files.clone(), writer)
    }

    async fn settle(&mut self, mut edit: Edit) -> Result<()> {
        self.files = edit.settle(Vectors::Never).await?;
        self.written.extend(edit.written_paths());
        Ok(())
    }
}

/// Columns as the files of a state have them, named by their positions.
pub(crate) fn by_position<'a>(types: impl Iterator<Item = &'a DataType>) -> Metadata {
    let column = |(index, ty): (usize, &DataType)| ColumnMeta::new(name_at(index), ty.clone());
    Metadata::new(types.enumerate().map(column).collect())
}

fn name_at(position: usize) -> String {
    format!("_{position}")
}
