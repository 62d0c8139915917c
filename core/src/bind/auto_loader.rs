//! Auto Loader: which files a flow has not read yet, and what they do to its schema.

use std::sync::Arc;

use datafusion::arrow::datatypes::DataType;

use super::{Binder, Purpose};
use crate::error::{Kind, Result, count};
use crate::files::{self, Evolution, InputFile, Options};
use crate::name::same;
use crate::progress::{Ingested, Offset, Stamp, digest};
use crate::sql::types;
use crate::table::ColumnMeta;

/// A continuous run leaves a file alone until it has stood still for so long: it may be half written.
const SETTLING_MICROS: i64 = 1_000_000;

/// A file up to this size gets a digest, which tells an edit that keeps its size. Such files are edited by hand.
const MAX_DIGESTED_BYTES: u64 = 1 << 20;

impl Binder<'_> {
    pub(super) fn reader_key(&self, path: &str, options: &Options) -> String {
        let key =
            options.name_pattern.as_ref().map_or_else(|| path.to_owned(), |pattern| format!("{path} ({pattern})"));
        self.unused_key(&key)
    }

    /// A file counts as read by its name, whatever its age.
    pub(super) async fn unread_files(
        &mut self,
        key: &str,
        files: Vec<InputFile>,
        known: Option<Ingested>,
        format: Option<String>,
        options: &Arc<Options>,
    ) -> Result<(Vec<InputFile>, Ingested)> {
        let project = &self.lakehouse.project;
        let age = |file: &InputFile| project.host.now().timestamp_micros() - file.modified_micros;
        let (mut new, mut stamps) = (Vec::new(), Vec::new());
        for file in files {
            let before = known.as_ref().and_then(|known| known.files.get(&file.name));
            if project.continuous && known.is_some() && (0..SETTLING_MICROS).contains(&age(&file)) {
                continue;
            }
            if let Some(before) = before {
                if !before.differs_from(&file.location, file.size, file.modified_micros).await? {
                    // With its present time, it need not be read again to be compared.
                    if options.allow_overwrites
                        && before.content.as_ref().is_none_or(|(time, _)| *time != file.modified_micros)
                    {
                        stamps.push((file.name.clone(), stamp(&file, true).await?));
                    }
                    continue;
                }
                if !options.allow_overwrites {
                    let warning = Kind::Progress
                        .warning(format!("{} has changed since it was read, and a file is read only once", file.shown));
                    let help = "put new rows in a new file, or read all files again with a full refresh";
                    self.lakehouse.report(warning.at(&options.place).help(help));
                    continue;
                }
            }
            let wants_digest = options.allow_overwrites || file.size <= MAX_DIGESTED_BYTES;
            stamps.push((file.name.clone(), stamp(&file, wants_digest && self.purpose == Purpose::Refresh).await?));
            new.push(file);
        }
        let mut ingested = Ingested { format, ..self.evolve(key, &new, known.as_ref(), options).await? };
        ingested.files.extend(stamps);
        ingested.folder =
            new.first().map_or(ingested.folder, |file| file.shown[..file.shown.len() - file.name.len()].to_owned());
        if known.is_none() && !options.include_existing {
            new.clear();
        }
        if !new.is_empty() {
            self.reads.news.push(format!("{} in {key}", count(new.len() as u64, "new file")));
        }
        self.reads.offsets.insert(key.to_owned(), Offset::Files(ingested.clone()));
        Ok((new, ingested))
    }

    /// The schema after these files. The first files decide it, and later ones may add to it.
    pub(super) async fn evolve(
        &self,
        path: &str,
        files: &[InputFile],
        known: Option<&Ingested>,
        options: &Arc<Options>,
    ) -> Result<Ingested> {
        let mut next = known.cloned().unwrap_or_default();
        let is_first = next.columns.is_empty() && next.files.is_empty();
        if is_first {
            next.partitions = files::infer_partitions(files, options)?;
        }
        if let Some(schema) = &options.schema {
            next.columns.clone_from(schema);
        }
        let is_fixed = matches!(options.evolution, Evolution::Rescue | Evolution::Ignore);
        if files.is_empty() || (is_fixed && !next.columns.is_empty()) {
            return Ok(next);
        }
        let reader = [path.to_owned(), options.text.clone(), format!("{:?}", next.columns)];
        let key = digest(reader.into_iter().chain(files.iter().map(InputFile::identity)));
        let infer = files::infer_columns(files, options, &next.columns, &self.lakehouse.project.diagnostics);
        let found = self.lakehouse.project.inferred.get(key, infer).await?;
        let (old, added) = found.split_at(next.columns.len());
        let unexpected = added.iter().find(|column| declared(&column.name, options).is_none());
        if let (Some(column), Evolution::Fail, false) = (unexpected, options.evolution, next.columns.is_empty()) {
            // The flow fails when its turn comes, so that the rest of the pipeline goes on.
            if self.purpose == Purpose::Planning {
                return Ok(next);
            }
            let error = Kind::Data.error(format!(
                "a file at {path} has the new column `{}`, and the mode is failOnNewColumns",
                column.name
            ));
            return Err(error.help("add the column to `schemaHints` or `schema`, or remove the file"));
        }
        for (column, seen) in next.columns.iter_mut().zip(old).filter(|_| options.evolution != Evolution::Fail) {
            column.ty = evolved(&column.ty, &seen.ty, options.evolution == Evolution::AddAndWiden);
        }
        next.columns.extend_from_slice(added);
        Ok(next)
    }
}

/// A struct gains fields at its end. Any other type stays, unless `widen` lets a number grow.
fn evolved(old: &DataType, seen: &DataType, widen: bool) -> DataType {
    match (old, seen) {
        (DataType::List(old), DataType::List(seen)) => types::array(evolved(old.data_type(), seen.data_type(), widen)),
        (DataType::Struct(old), DataType::Struct(seen)) => {
            let kept = old.iter().map(|field| {
                let seen = seen.find(field.name()).map_or(field, |(_, seen)| seen);
                (field.name(), evolved(field.data_type(), seen.data_type(), widen))
            });
            let added = seen.iter().filter(|field| !old.iter().any(|known| same(known.name(), field.name())));
            types::structure(kept.chain(added.map(|field| (field.name(), field.data_type().clone()))))
        }
        _ if widen && types::widens(old, seen) => seen.clone(),
        _ => old.clone(),
    }
}

pub fn declared<'a>(name: &str, options: &'a Options) -> Option<&'a ColumnMeta> {
    options.schema.as_ref().unwrap_or(&options.hints).iter().find(|column| same(&column.name, name))
}

async fn stamp(file: &InputFile, with_content: bool) -> Result<Stamp> {
    let mut content = None;
    if with_content {
        content = Some((file.modified_micros, digest([file.location.read().await?])));
    }
    Ok(Stamp { size: file.size, content })
}
