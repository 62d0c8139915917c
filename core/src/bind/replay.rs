//! Binds a flow to the rows that it has read for an earlier commit, and notes where they enter its
//! plan.

use std::collections::BTreeMap;
use std::sync::Arc;

use chrono::DateTime;
use lakeloom_sql::diagnostic::{Result, bail};
use lakeloom_sql::relation::Relation;

use super::files::FileSource;
use super::{Binder, file_schema};
use crate::sources::files::{self, InputFile, ReadOptions};
use crate::storage::progress::{InputState, Intake, Offset, Stretch};
use crate::storage::table::Snapshot;

/// Which rows the inputs are to give.
#[derive(Clone)]
pub(crate) enum Replay {
    /// All that they have now.
    Everything,
    Of(Intake),
}

/// A place at which the rows of a table or of files enter a plan.
#[derive(Clone)]
pub(crate) struct Leaf {
    /// The input's name in the lineage.
    pub name: String,
    /// The rows as the plan has them.
    pub rows: Relation,
    pub is_stream: bool,
    pub origin: Origin,
}

#[derive(Clone)]
pub(crate) enum Origin {
    Table(Snapshot),
    Files {
        files: Vec<InputFile>,
        options: Arc<ReadOptions>,
        /// The same rows, with their `FILE:LINE` in a last, hidden column.
        placed: Relation,
    },
    /// A source whose rows have no address, such as an event log.
    Other,
}

impl Binder<'_> {
    /// Starts a replay. `offsets` are the flow's latest, which know the batch of each file.
    pub(crate) fn start_replay(&mut self, replay: Replay, offsets: BTreeMap<String, Offset>) {
        if let Replay::Of(intake) = &replay {
            self.now = DateTime::from_timestamp_micros(intake.clock).unwrap_or(self.now);
            self.offsets = offsets;
        }
        self.minds_limits = false;
        self.effects.marks = Some(Vec::new());
        self.replay = Some(replay);
    }

    pub(super) fn note_leaf(
        &mut self,
        name: &str,
        rows: &Relation,
        is_stream: bool,
        origin: Origin,
    ) {
        if self.replay.is_some() {
            self.reads.leaves.push(Leaf {
                name: name.to_owned(),
                rows: rows.clone(),
                is_stream,
                origin,
            });
        }
    }

    /// The version of a table that was read. Outside a replay, that is the given one.
    pub(super) async fn version_read(
        &mut self,
        name: &str,
        table: Snapshot,
        is_stream: bool,
    ) -> Result<Snapshot> {
        let Some(Replay::Of(intake)) = &self.replay else {
            return Ok(table);
        };
        let version = match intake.whole.get(name) {
            _ if is_stream => self.stretch(name)?.last,
            Some(InputState::Table { id, version }) if *id == table.metadata.id => *version,
            Some(_) => bail!(Progress, "`{name}` has been dropped and created again"),
            None => bail!(
                Progress,
                "no record says which version of `{name}` was read"
            ),
        };
        if version == table.version {
            return Ok(table);
        }
        match self
            .request
            .tables
            .store()
            .snapshot(&table.root, Some(version))
            .await?
        {
            Some(earlier) => Ok(earlier),
            None => bail!(
                Progress,
                "the log of `{name}` has forgotten version {version}"
            ),
        }
    }

    /// In a replay, puts a stream of a table back to where it then stood.
    pub(super) fn rewind(&mut self, name: &str, table: &Snapshot) -> Result<()> {
        if !matches!(self.replay, Some(Replay::Of(_))) {
            return Ok(());
        }
        let offset = self.stretch(name)?.after.map(|version| Offset::Table {
            id: table.metadata.id.clone(),
            version,
            mark: None,
            backlog: Vec::new(),
        });
        self.offsets.remove(name);
        self.offsets
            .extend(offset.map(|offset| (name.to_owned(), offset)));
        Ok(())
    }

    fn stretch(&self, key: &str) -> Result<Stretch> {
        if let Some(Replay::Of(intake)) = &self.replay
            && let Some(stretch) = intake.streams.get(key)
        {
            return Ok(*stretch);
        }
        bail!(Progress, "no record says what was read of {key}")
    }

    /// The rows of those of the `listed` files that were read, and are still as they were.
    pub(super) async fn replay_files(
        &mut self,
        source: &FileSource,
        listed: Vec<InputFile>,
        is_stream: bool,
    ) -> Result<Relation> {
        let files = match &source.known {
            Some(_) => self.files_taken(source, listed).await?,
            None if is_stream && matches!(self.replay, Some(Replay::Of(_))) => {
                bail!(Progress, "no record says what was read of {}", source.key)
            }
            None => listed,
        };
        let unseen = if source.known.is_some() {
            &[]
        } else {
            &files[..]
        };
        let ingested = source
            .schema_after(unseen, self.request, self.purpose)
            .await?;
        let mut layout = file_schema::layout(source, ingested.clone())?;
        layout.has_places = true;
        let threads = self.engine.threads();
        let mut placed = files::read(&files, Arc::new(layout), threads, &self.request.diagnostics)?;

        let mut columns = placed.columns.clone();
        let mut place = columns.remove(columns.len() - 2);
        place.hidden = true;
        let mut rows = placed.clone().keep(&columns)?;
        columns.push(place);
        placed = placed.keep(&columns)?;
        if is_stream {
            rows.delivery = self.stream_delivery();
            self.reads
                .offsets
                .insert(source.key.clone(), Offset::Files(ingested));
        } else {
            self.depend_on_files(&source.name, &files);
        }
        let options = source.options.clone();
        self.note_leaf(
            &source.name,
            &rows,
            is_stream,
            Origin::Files {
                files,
                options,
                placed,
            },
        );
        Ok(rows)
    }

    async fn files_taken(
        &self,
        source: &FileSource,
        listed: Vec<InputFile>,
    ) -> Result<Vec<InputFile>> {
        let stretch = self.stretch(&source.key)?;
        let mut taken = Vec::new();
        for file in listed {
            if let Some(known) = &source.known
                && let Some(stamp) = known.files.get(&file.name)
                && stretch.holds(stamp.batch.into())
                && !stamp
                    .differs_from(&file.location, file.size, file.modified_micros)
                    .await?
            {
                taken.push(file);
            }
        }
        Ok(taken)
    }
}
