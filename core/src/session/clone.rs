//! CLONE and LIKE.
//!
//! A clone of either depth gets files of its own, so that nothing which happens to its source can
//! cost it a row. On one disk those are hard links, which take no time and no room.

use lakeloom_sql::diagnostic::{At, Result, bail, count};
use lakeloom_sql::syntax::ast::{Model, ModelUse, Spec};
use serde_json::json;

use super::create::Site;
use super::{Execution, Outcome};
use crate::storage::about::About;
use crate::storage::progress::Progress;
use crate::storage::table::{Metadata, Snapshot, Transaction, bytes_of, row_count, scan};

const RESULT: &str = "source_table_size BIGINT, source_num_of_files BIGINT, \
    num_removed_files BIGINT, num_copied_files BIGINT, removed_files_size BIGINT, \
    copied_files_size BIGINT";

impl Execution<'_> {
    /// The version of the table that a new one is made after.
    pub(super) async fn model(&self, model: &Model) -> Result<Snapshot> {
        let place = &model.table.span;
        let reference = self.reference(&model.table)?;
        let mut binder = self.binder();
        if let Some(name) = reference.name()
            && model.usage != ModelUse::Like
        {
            binder.refuse_guarded(name, "clone").at(place)?;
        }
        let latest = binder.open_reference(&reference).await.at(place)?;
        binder
            .travel(latest, model.as_of.as_ref(), &self.session.schema)
            .await
    }

    /// Makes a clone the first version of the table at a `site`, or the next one after `base`.
    pub(super) async fn clone_table(
        &self,
        model: &Model,
        spec: &Spec,
        site: &Site,
        base: Option<Snapshot>,
        about: &About,
    ) -> Result<Outcome> {
        let tables = &self.request.tables;
        let source = self.model(model).await?;
        let mut metadata = modelled_on(&source, spec)?;
        metadata.comment.clone_from(&spec.comment);
        self.check_guards(about, &metadata).await?;
        let old_files = base
            .as_ref()
            .map(|base| base.files.clone())
            .unwrap_or_default();
        if base.as_ref().is_some_and(|base| base.metadata.is_mapped()) {
            metadata.start_mapping();
        }
        let is_shallow = model.usage == ModelUse::ShallowClone;
        let mut progress = Progress::default();
        if !is_shallow {
            progress.copied = tables
                .progress(Some(&source))
                .await
                .unwrap_or_default()
                .copied;
        }
        let had_progress =
            tables.progress(base.as_ref()).await.unwrap_or_default() != Progress::default();

        let mut transaction = self.begin(&site.root, base, metadata, "CLONE");
        transaction.count_on_from(Some(&source.metadata));
        transaction.describe("source", self.reference(&model.table)?);
        transaction.describe("sourceVersion", source.version);
        transaction.describe("isShallow", is_shallow);
        transaction.count("sourceTableSize", bytes_of(&source.files));
        transaction.count("sourceNumOfFiles", source.files.len() as u64);
        transaction.remove_all();
        let copied = self.copy_files(&source, &mut transaction).await;
        transaction.unless_failed(copied).await?;
        let clone = if had_progress || !progress.copied.is_empty() {
            tables.commit_with_progress(transaction, &progress).await?
        } else {
            tables.commit(transaction).await?
        };

        let rows = count(row_count(&clone.files), "row");
        let counts = json!([
            bytes_of(&source.files),
            source.files.len(),
            old_files.len(),
            clone.files.len(),
            bytes_of(&old_files),
            bytes_of(&clone.files),
        ]);
        self.changed(
            format!("Created table {} with {rows}", site.name),
            RESULT,
            counts,
        )
    }

    /// Takes each file as it is, and of one with deleted rows the others.
    async fn copy_files(&self, source: &Snapshot, transaction: &mut Transaction) -> Result<()> {
        let (whole, marked): (Vec<_>, Vec<_>) = source
            .files
            .iter()
            .cloned()
            .partition(|file| file.deleted.is_none());
        for file in &whole {
            transaction.copy(&source.root, file).await?;
        }
        if !marked.is_empty() {
            let rows = scan::read(&source.root, &source.metadata, &marked)?;
            transaction.insert_all(self.compute(&rows).await?).await?;
        }
        Ok(())
    }
}

/// The definition of `source` for a new table, with the comment and the properties of `spec`.
pub(super) fn modelled_on(source: &Snapshot, spec: &Spec) -> Result<Metadata> {
    if !spec.partitioned_by.is_empty() || !spec.clustered_by.is_empty() || !spec.rules.is_empty() {
        bail!(
            Invalid,
            "a table that is made after another has its partitions, clustering and constraints"
        );
    }
    let mut metadata = Metadata {
        id: uuid::Uuid::new_v4().to_string(),
        comment: spec.comment.clone().or(source.metadata.comment.clone()),
        ..Metadata::clone(&source.metadata)
    };
    metadata.set_properties(&spec.properties)?;
    Ok(metadata)
}
