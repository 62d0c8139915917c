//! Auto Loader: which files a flow has not read yet.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use async_trait::async_trait;

use itertools::Itertools;
use lakeloom_sql::diagnostic::{Concern, Error, Kind, Platform, Result, bail, count};

use super::files::FileSource;
use super::settling::Watch;
use super::{Purpose, file_schema};
use crate::request::Request;
use crate::sources::files::{self, InputFile, ReadOptions, Selector};
use crate::sources::stream::{FileLimit, Size, StreamBatch, StreamSource};
use crate::storage::progress::{Ingested, Offset, SMALL_FILE_BYTES, Stamp};

/// How often a stream looks again at a changing file, if no other can give it its columns.
const MAX_SETTLING_ROUNDS: usize = 30;
/// So much input is worth reading while a file after it settles, though that may be in vain.
const BACKLOG_BYTES: u64 = 16 << 20;

/// What one look at a stream's files has found.
#[derive(Default)]
struct Arrivals {
    /// The files to read.
    files: Vec<InputFile>,
    /// The stamps to store, by file name, of other files that are renewed or renamed.
    stamps: Vec<(String, Stamp)>,
}

/// The files that were read and are no longer listed, by their time. Renaming a file keeps that.
#[derive(Default)]
struct Departed<'a>(HashMap<i64, Vec<(&'a str, &'a Stamp)>>);

impl<'a> Departed<'a> {
    fn of(known: &'a Ingested, listed: &[InputFile]) -> Self {
        let names: HashSet<_> = listed.iter().map(|file| &file.name).collect();
        let gone = known
            .files
            .all()
            .into_iter()
            .filter(|(name, _)| !names.contains(name));
        let by_time = gone.filter_map(|(name, stamp)| {
            let (modified_micros, _) = stamp.content.as_ref()?;
            Some((*modified_micros, (name.as_str(), stamp)))
        });
        Self(by_time.into_group_map())
    }

    /// The name and the stamp under which this very file was read.
    async fn former_self(&self, file: &InputFile) -> Result<Option<(&'a str, &'a Stamp)>> {
        for (name, stamp) in self.0.get(&file.modified_micros).into_iter().flatten() {
            if stamp.has_content_of(&file.location, file.size).await? {
                return Ok(Some((name, stamp)));
            }
        }
        Ok(None)
    }
}

/// The files that are `listed` at a path, as a stream. A file counts as read by its name, whatever
/// its age.
pub(super) struct FileStream<'a> {
    pub request: &'a Request,
    pub purpose: Purpose,
    /// It has the stream's offset already, since that decides the files' format.
    pub source: &'a FileSource,
    pub listed: Vec<InputFile>,
    pub limit: FileLimit,
    pub may_start_over: bool,
}

#[async_trait]
impl StreamSource for FileStream<'_> {
    /// The columns come from the files that are yet to be read.
    async fn preview(&self, from: Option<&Offset>) -> Result<StreamBatch> {
        self.next_batch(from).await
    }

    async fn next_batch(&self, _: Option<&Offset>) -> Result<StreamBatch> {
        let Self {
            request,
            source,
            listed,
            ..
        } = self;
        let selector = Selector::of(&self.request.files, &source.path).await?;
        let folder = self.request.lakehouse.locate(selector.folder)?;
        let place = self.request.paths.shown(&folder);
        if let Some(known) = &source.known
            && !known.place.is_empty()
            && known.place != place
        {
            check_moved(&source.path, &place, known, listed).await?;
        }

        let Arrivals {
            mut files,
            mut stamps,
        } = self.arrivals().await?;
        let skips_all = source.known.is_none() && !source.options.include_existing;
        let news = (!files.is_empty() && !skips_all).then(|| count(files.len() as u64, "new file"));
        let mut admitted = files.len();
        if self.limit.is_set() && !skips_all {
            files.sort_by_key(|file| file.modified_micros);
            if source.options.is_latest_first {
                files.reverse();
            }
            admitted = self.limit.admits(files.iter().map(|file| file.size));
        }
        // All first files decide the columns, so that a limit changes no type.
        let examined = if source.known.is_none() {
            files.len()
        } else {
            admitted
        };
        let mut ingested = source
            .schema_after(&files[..examined], request, self.purpose)
            .await?;
        let later = files.split_off(admitted);
        ingested.batches += u32::from(!files.is_empty());
        let batch = if skips_all {
            Stamp::NO_BATCH
        } else {
            ingested.batches
        };
        for file in &files {
            stamps.push((file.name.clone(), self.stamp(file, batch).await?));
        }
        ingested.format.clone_from(&source.inferred_format);
        ingested.place = place;
        ingested.files.extend(stamps);
        if let Some(file) = files.first() {
            ingested.folder = file.shown[..file.shown.len() - file.name.len()].to_owned();
        }
        if skips_all {
            files.clear();
        }

        let layout = Arc::new(file_schema::layout(source, ingested.clone())?);
        let threads = request.ordered_engine.threads();
        Ok(StreamBatch {
            rows: files::read(&files, layout.clone(), threads, &request.diagnostics)?,
            end: Some(Offset::Files(ingested)),
            news,
            size: Size::OfFiles(layout),
            has_more: !later.is_empty(),
        })
    }
}

impl FileStream<'_> {
    /// Sorts out the files that were read before, and those that are still being written.
    async fn arrivals(&self) -> Result<Arrivals> {
        let Self { source, listed, .. } = self;
        let options = &source.options;
        let known = source.known.as_ref();
        let has_columns = known.is_some() || options.schema.is_some();
        let departed = known.map(|known| Departed::of(known, listed));
        let departed = departed.unwrap_or_default();
        let mut new = Arrivals::default();
        let mut bytes_ahead = 0;
        for file in listed.iter().cloned() {
            if let Some(before) = known.and_then(|known| known.files.get(&file.name)) {
                let has_changed = before
                    .differs_from(&file.location, file.size, file.modified_micros)
                    .await?;
                if !has_changed {
                    if is_worth_renewing(before, &file, options) {
                        let stamp = self.stamp(&file, before.batch).await?;
                        new.stamps.push((file.name, stamp));
                    }
                    continue;
                }
                if !options.allow_overwrites {
                    self.request.report(changed(&file).at(&options.place));
                    continue;
                }
            } else if let Some((old_name, stamp)) = departed.former_self(&file).await? {
                let note = renamed(&file, old_name);
                self.request.report(note.at(&options.place));
                new.stamps.push((file.name, stamp.clone()));
                continue;
            }
            let can_do_without = has_columns || !new.files.is_empty();
            let rounds = if can_do_without {
                1
            } else {
                MAX_SETTLING_ROUNDS
            };
            let shown = file.shown.clone();
            let Some(file) = self.settled(file, rounds, bytes_ahead).await? else {
                self.request.report(unfinished(&shown).at(&options.place));
                continue;
            };
            bytes_ahead += file.size;
            new.files.push(file);
        }
        Ok(new)
    }

    /// A file's stamp. Only a refresh stores it, so nothing else reads the file for its digest.
    async fn stamp(&self, file: &InputFile, batch: u32) -> Result<Stamp> {
        if self.purpose != Purpose::Refresh {
            return Ok(Stamp {
                size: file.size,
                content: None,
                batch,
            });
        }
        let is_exact = self.source.options.allow_overwrites;
        let stamp = Stamp::of(&file.location, file.size, file.modified_micros, is_exact).await;
        // A file that has not stood still yet may be gone, which is no failure.
        if let (Err(_), Some(settling)) = (&stamp, &file.settling) {
            settling.clone().await?;
        }
        Ok(Stamp { batch, ..stamp? })
    }

    /// The file, unless it is gone or has changed in every round. `bytes_ahead` are read before it.
    async fn settled(
        &self,
        file: InputFile,
        rounds: usize,
        bytes_ahead: u64,
    ) -> Result<Option<InputFile>> {
        let Some(watch) = Watch::over(&file, self.request) else {
            return Ok(Some(file));
        };
        self.request.expect_commit();
        let is_read_later = self.source.has_fixed_columns() && !self.limit.is_set();
        if self.may_start_over && is_read_later {
            let has_backlog = bytes_ahead >= BACKLOG_BYTES;
            if self.purpose == Purpose::Planning || (has_backlog && watch.is_early()) {
                return Ok(Some(watch.left_to_reader()));
            }
        }
        watch.settled(rounds).await
    }
}

/// Whether an unchanged file should get a new stamp. With its present time in the stamp, it need
/// not be read again to be compared.
fn is_worth_renewing(stamp: &Stamp, file: &InputFile, options: &ReadOptions) -> bool {
    match &stamp.content {
        Some((time, _)) if *time == file.modified_micros => false,
        Some(_) => options.allow_overwrites || file.size > SMALL_FILE_BYTES,
        None => options.allow_overwrites,
    }
}

/// Checks a path that now leads elsewhere. It may go on only if the files that were read have
/// moved with it.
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

fn changed(file: &InputFile) -> Error {
    let warning = Kind::Progress.warning(format!(
        "{} has changed since it was read, and a file is read only once",
        file.shown
    ));
    warning.help("put new rows in a new file, or read all files again with a full refresh")
}

fn renamed(file: &InputFile, old_name: &str) -> Error {
    let note = Concern::DiffersOn(&[Platform::Databricks]).note(format!(
        "{} was read when its name was {old_name}, so it is not read again",
        file.shown
    ));
    note.help("Databricks would add its rows again; for that, land a copy of it")
}

fn unfinished(path: &str) -> Error {
    let message = format!("{path} is still being written, so it is left for a later update");
    Kind::Data.warning(message)
}
