//! Auto Loader: which files a flow has not read yet, and what they do to its schema.

use std::sync::Arc;
use std::time::Duration;

use datafusion::arrow::datatypes::DataType;
use lakeloom_sql::diagnostic::{Kind, Result, bail, count};
use lakeloom_sql::name::same;
use lakeloom_sql::types;

use super::{Binder, Purpose};
use crate::digest::digest;
use crate::sources::files::{self, Evolution, Inferred, InputFile, ReadOptions, Selector};
use crate::storage::progress::{Ingested, Offset, SMALL_FILE_BYTES, Stamp};
use crate::storage::table::ColumnMeta;

/// A stream takes a file only once it has stood still for so long: it may be half written.
const SETTLING_MICROS: i64 = 1_000_000;
/// How often a stream looks again at a changing file, if no other can give it its columns.
const MAX_SETTLING_ROUNDS: usize = 30;

impl Binder<'_> {
    pub(super) fn reader_key(&self, path: &str, options: &ReadOptions) -> String {
        let key = options
            .name_pattern
            .as_ref()
            .map_or_else(|| path.to_owned(), |pattern| format!("{path} ({pattern})"));
        self.unused_key(&key)
    }

    /// A file counts as read by its name, whatever its age.
    pub(super) async fn unread_files(
        &mut self,
        key: &str,
        path: &str,
        files: Vec<InputFile>,
        known: Option<Ingested>,
        format: Option<String>,
        options: &Arc<ReadOptions>,
    ) -> Result<(Vec<InputFile>, Ingested)> {
        let place = self.request.paths.shown(
            &self
                .request
                .lakehouse
                .locate(Selector::of(&self.request.files, path).await?.folder)?,
        );
        if let Some(known) = known
            .as_ref()
            .filter(|known| !known.place.is_empty() && known.place != place)
        {
            check_moved(path, &place, known, &files).await?;
        }
        let has_columns = known.is_some() || options.schema.is_some();
        let (mut new, mut stamps) = (Vec::new(), Vec::new());
        for file in files {
            if let Some(before) = known.as_ref().and_then(|known| known.files.get(&file.name)) {
                if !before
                    .differs_from(&file.location, file.size, file.modified_micros)
                    .await?
                {
                    // With its present time, it need not be read again to be compared.
                    let is_costly = options.allow_overwrites
                        || (file.size > SMALL_FILE_BYTES && before.content.is_some());
                    if is_costly
                        && before
                            .content
                            .as_ref()
                            .is_none_or(|(time, _)| *time != file.modified_micros)
                    {
                        stamps.push((file.name.clone(), self.stamp(&file, options).await?));
                    }
                    continue;
                }
                if !options.allow_overwrites {
                    let warning = Kind::Progress.warning(format!(
                        "{} has changed since it was read, and a file is read only once",
                        file.shown
                    ));
                    let help =
                        "put new rows in a new file, or read all files again with a full refresh";
                    self.request.report(warning.at(&options.place).help(help));
                    continue;
                }
            }
            let rounds = if has_columns || !new.is_empty() {
                1
            } else {
                MAX_SETTLING_ROUNDS
            };
            let shown = file.shown.clone();
            let Some(file) = self.settled(file, rounds).await? else {
                let warning = Kind::Data.warning(format!(
                    "{shown} is still being written, so it is left for a later update"
                ));
                self.request.report(warning.at(&options.place));
                continue;
            };
            stamps.push((file.name.clone(), self.stamp(&file, options).await?));
            new.push(file);
        }
        let mut ingested = Ingested {
            format,
            place,
            ..self.evolve(key, &new, known.as_ref(), options).await?
        };
        ingested.files.extend(stamps);
        ingested.folder = new.first().map_or(ingested.folder, |file| {
            file.shown[..file.shown.len() - file.name.len()].to_owned()
        });
        if known.is_none() && !options.include_existing {
            new.clear();
        }
        if !new.is_empty() {
            self.reads
                .news
                .push(format!("{} in {key}", count(new.len() as u64, "new file")));
        }
        self.reads
            .offsets
            .insert(key.to_owned(), Offset::Files(ingested.clone()));
        Ok((new, ingested))
    }

    async fn stamp(&self, file: &InputFile, options: &ReadOptions) -> Result<Stamp> {
        if self.purpose != Purpose::Refresh {
            return Ok(Stamp {
                size: file.size,
                content: None,
            });
        }
        Stamp::of(
            &file.location,
            file.size,
            file.modified_micros,
            options.allow_overwrites,
        )
        .await
    }

    /// The file once it has stood still. None if it has changed at each of so many looks.
    async fn settled(&self, mut file: InputFile, rounds: usize) -> Result<Option<InputFile>> {
        let host = &self.request.host;
        // Unless the clock is fixed, the update's time is from before the file was listed.
        let was_still = self.request.context.fixed_now.is_none()
            && file.modified_micros < self.request.now.timestamp_micros() - SETTLING_MICROS;
        if was_still || !host.shows_unfinished(&file.location) {
            return Ok(Some(file));
        }
        for _ in 0..rounds {
            let age = host.now().timestamp_micros() - file.modified_micros;
            // A disk's clock may be a little ahead.
            if age.abs() < SETTLING_MICROS {
                host.wait(Duration::from_micros((SETTLING_MICROS - age.max(0)) as u64))
                    .await;
            }
            let Some(now) = file.location.metadata().await? else {
                return Ok(None);
            };
            let modified_micros = now.last_modified.timestamp_micros();
            if now.size == file.size && modified_micros == file.modified_micros {
                return Ok(Some(file));
            }
            file.size = now.size;
            file.modified_micros = modified_micros;
        }
        Ok(None)
    }

    /// The schema after these files. The first files decide it, and later ones may add to it.
    pub(super) async fn evolve(
        &self,
        path: &str,
        files: &[InputFile],
        known: Option<&Ingested>,
        options: &Arc<ReadOptions>,
    ) -> Result<Ingested> {
        let mut next = known.cloned().unwrap_or_default();
        let is_first = next.columns.is_empty() && next.files.is_empty();
        if is_first {
            next.partitions = files::infer_partitions(files, options);
        }
        if let Some(schema) = &options.schema {
            next.columns.clone_from(schema);
        }
        let is_fixed = matches!(options.evolution, Evolution::Rescue | Evolution::Ignore);
        if files.is_empty() || (is_fixed && !next.columns.is_empty()) {
            return Ok(next);
        }
        let so_far = Inferred {
            columns: next.columns.clone(),
            spellings: next.spellings.clone(),
        };
        let reader = format!("{path}{:?}{:?}{so_far:?}", options.reader, options.stated);
        let key = digest(
            [reader]
                .into_iter()
                .chain(files.iter().map(InputFile::identity)),
        );
        let infer = files::infer_columns(files, options, &so_far, &self.request.diagnostics);
        let found = self
            .request
            .context
            .inferred
            .get(key, Box::pin(infer))
            .await?;
        next.spellings = found.spellings;
        let (old, added) = found.columns.split_at(next.columns.len());
        let unexpected = added
            .iter()
            .find(|column| declared(&column.name, options).is_none());
        if let (Some(column), Evolution::Fail, false) =
            (unexpected, options.evolution, next.columns.is_empty())
        {
            // The flow fails when its turn comes, so that the rest of the pipeline goes on.
            if self.purpose == Purpose::Planning {
                return Ok(next);
            }
            let error = Kind::Data.error(format!(
                "a file at {path} has the new column `{}`, and the mode is failOnNewColumns",
                column.name
            ));
            return Err(
                error.help("add the column to `schemaHints` or `schema`, or remove the file")
            );
        }
        for (column, seen) in next
            .columns
            .iter_mut()
            .zip(old)
            .filter(|_| options.evolution != Evolution::Fail)
        {
            column.ty = evolved(
                &column.ty,
                &seen.ty,
                options.evolution == Evolution::AddAndWiden,
            );
        }
        next.columns.extend_from_slice(added);
        Ok(next)
    }
}

/// A path that now leads elsewhere may go on only if the files that were read have moved with it.
async fn check_moved(path: &str, place: &str, known: &Ingested, files: &[InputFile]) -> Result<()> {
    let mut has_moved = known.files.is_empty();
    for file in files {
        let Some(before) = known.files.get(&file.name) else {
            continue;
        };
        has_moved = before.has_content_of(&file.location, file.size).await?;
        if !has_moved {
            break;
        }
    }
    if !has_moved {
        bail!(
            Progress,
            "{path} has led to {}, and now leads to {place}, which has other files",
            known.place
        );
    }
    Ok(())
}

/// A struct gains fields at its end. Any other type stays, unless `widen` lets a number grow.
fn evolved(old: &DataType, seen: &DataType, widen: bool) -> DataType {
    match (old, seen) {
        (DataType::List(old), DataType::List(seen)) => {
            types::array(evolved(old.data_type(), seen.data_type(), widen))
        }
        (DataType::Struct(old), DataType::Struct(seen)) => {
            let kept = old.iter().map(|field| {
                let seen = seen.find(field.name()).map_or(field, |(_, seen)| seen);
                (
                    field.name(),
                    evolved(field.data_type(), seen.data_type(), widen),
                )
            });
            let added = seen
                .iter()
                .filter(|field| !old.iter().any(|known| same(known.name(), field.name())));
            types::structure(
                kept.chain(added.map(|field| (field.name(), field.data_type().clone()))),
            )
        }
        _ if widen && types::widens(old, seen) => seen.clone(),
        _ => old.clone(),
    }
}

pub(super) fn declared<'a>(name: &str, options: &'a ReadOptions) -> Option<&'a ColumnMeta> {
    options
        .schema
        .as_ref()
        .unwrap_or(&options.hints)
        .iter()
        .find(|column| same(&column.name, name))
}
