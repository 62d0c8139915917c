//! Where a stream's batches go, and how each kind of sink gets over a failure in the middle of one.
//!
//! | Sink | Gets a batch | Because |
//! | --- | --- | --- |
//! | A Delta table | Once | Its commit has the record's token |
//! | Plain files | Once | They are written beside the record, and then copied under the same names |
//! | Python | At least once | The rows lie beside the record, so a batch's number keeps its rows |
//! | A topic, or memory | At least once | It is sent before the record is planned |

use std::collections::BTreeMap;

use lakeloom_sql::diagnostic::{Kind, Result, bail};
use lakeloom_sql::relation::{Delivery, Relation};
use lakeloom_sql::resolve::OutputMode;
use serde::Deserialize;

use super::checkpoint::{Checkpoint, Record, StoredOutput};
use super::{StreamQuery, StreamStep};
use crate::digest::digest;
use crate::pipeline::state::by_position;
use crate::session::save::Attempt;
use crate::session::write::{FileSet, Target};
use crate::session::{Destination, Execution};
use crate::sources::topic;
use crate::storage::table::{ColumnMeta, Metadata, Writer, scan};

/// How many of a stream's batches Python can still read, after it has dealt with them.
const KEPT_BATCHES: u64 = 20;

#[derive(Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub(super) enum Sink {
    /// A table or a path.
    Save(Destination),
    Kafka {
        options: BTreeMap<String, String>,
    },
    /// The session keeps the rows under this name.
    Memory {
        name: String,
    },
    Python,
}

/// A batch that is ready for its sink.
pub(super) struct Batch {
    pub rows: Relation,
    pub record: Record,
    pub definition: String,
    /// What [`Sink::Save`] leads to.
    pub target: Option<Target>,
}

impl Sink {
    pub(super) fn check_mode(&self, mode: OutputMode) -> Result<()> {
        match (self, mode) {
            (Self::Save(to), OutputMode::Update) if to.is_delta() => {
                let error = Kind::Invalid
                    .error("a Delta table takes no stream in the output mode `update`");
                Err(error.help("use the mode `complete`, or MERGE each batch in `foreachBatch`"))
            }
            (Self::Save(to), OutputMode::Update | OutputMode::Complete) if !to.is_delta() => {
                bail!(
                    Invalid,
                    "plain files take a stream only in the output mode `append`"
                )
            }
            _ => Ok(()),
        }
    }
}

impl Execution<'_> {
    /// Makes a sink that has had no batch, so that it can be read. `rows` give it its columns.
    pub(super) async fn open_sink(&mut self, stream: &StreamQuery, rows: &Relation) -> Result<()> {
        let no_rows = rows.emptied()?;
        match &stream.sink {
            Sink::Save(to) => {
                if let target @ Target::NewTable { .. } =
                    self.open_destination(to, &no_rows).await?
                {
                    self.save_in(target, to, no_rows, None).await?;
                }
            }
            Sink::Memory { name } => drop(
                self.session
                    .names
                    .snapshots
                    .entry(name.clone())
                    .or_insert(no_rows),
            ),
            Sink::Kafka { .. } | Sink::Python => {}
        }
        Ok(())
    }

    pub(super) async fn target_of(
        &self,
        sink: &Sink,
        rows: &Relation,
        checkpoint: &Checkpoint,
    ) -> Result<Option<Target>> {
        let Sink::Save(to) = sink else {
            return Ok(None);
        };
        let target = self.open_destination(to, &rows.emptied()?).await?;
        if target.root().is(&checkpoint.root) {
            bail!(
                Invalid,
                "a checkpoint needs a folder of its own, and not that of its sink"
            );
        }
        Ok(Some(target))
    }

    /// Plans, delivers and commits a batch. One for Python is only planned: this then gives the
    /// name of its rows, and its token.
    pub(super) async fn deliver(
        &mut self,
        stream: &StreamQuery,
        batch: Batch,
        checkpoint: &mut Checkpoint,
    ) -> Result<Option<(String, i64)>> {
        let Batch {
            rows,
            mut record,
            definition,
            target,
        } = batch;
        let request = self.request.clone();
        let mut output = StoredOutput {
            definition,
            columns: ColumnMeta::all_of(&rows),
            files: Vec::new(),
        };
        match (&stream.sink, target) {
            (Sink::Save(to), Some(Target::Files(files))) => {
                self.check_holds_no_table(&files.root).await?;
                let root = checkpoint.root.join(&record.staging())?;
                let staged = Target::Files(FileSet {
                    name: None,
                    root,
                    table: files.table.clone(),
                });
                self.save_in(staged, to, rows, None).await?;
                record.output = Some(output);
                checkpoint.plan(&mut record).await?;
                copy_staged(&record, checkpoint, &files).await?;
            }
            (Sink::Save(to), Some(target)) => {
                checkpoint.plan(&mut record).await?;
                let attempt = Attempt {
                    application: self.application_of(checkpoint),
                    version: record.token,
                };
                self.save_in(target, to, rows, Some(attempt)).await?;
            }
            (Sink::Kafka { options }, _) => {
                let engine = &request.ordered_engine;
                topic::send(
                    request.host.as_ref(),
                    &request.lakehouse,
                    engine,
                    self.stated(options),
                    rows,
                )
                .await?;
                checkpoint.plan(&mut record).await?;
            }
            (Sink::Memory { name }, _) => {
                let kept = &mut self.session.names.snapshots;
                let all = match kept.get(name) {
                    Some(old) if stream.mode != OutputMode::Complete => {
                        request
                            .ordered_engine
                            .computed(&old.clone().union([rows])?)
                            .await?
                    }
                    _ => rows,
                };
                kept.insert(name.clone(), all);
                checkpoint.plan(&mut record).await?;
            }
            _ => {
                let mut writer = Writer::for_state(
                    &checkpoint.root,
                    &by_position(rows.columns.iter().map(|column| &column.ty)),
                );
                writer
                    .write_all(request.ordered_engine.run(&rows.plan).await?)
                    .await?;
                output.files = writer.finish().await?;
                // The record outlives the rows, so it must not hold their least and greatest values.
                for file in &mut output.files {
                    file.stats = None;
                }
                record.output = Some(output);
                checkpoint.plan(&mut record).await?;
                return Ok(Some(self.hand_over(stream, &record, rows)?));
            }
        }
        let staging = checkpoint.root.join(&record.staging())?;
        let is_staged = record.output.is_some();
        checkpoint.commit(record).await?;
        if is_staged {
            staging.delete_folder().await.ok();
        }
        Ok(None)
    }

    /// Commits a batch that was cut off on its way into a table or into files, if it has arrived or
    /// can still arrive. Any other is planned anew.
    pub(super) async fn finish_delivery(
        &self,
        sink: &Sink,
        checkpoint: &mut Checkpoint,
    ) -> Result<()> {
        let tokens = checkpoint.planned_tokens();
        let (Sink::Save(to), Some(first)) = (sink, tokens.first()) else {
            return Ok(());
        };
        let record = checkpoint.planned(*first).await?;
        if let Some(output) = &record.output {
            let no_rows = Metadata::new(output.columns.clone()).no_rows()?;
            if let Target::Files(files) = self.open_destination(to, &no_rows).await? {
                copy_staged(&record, checkpoint, &files).await?;
                checkpoint.commit(record).await?;
            }
            return Ok(());
        }
        match self
            .last_version(to, &self.application_of(checkpoint))
            .await?
        {
            Some(token) if tokens.contains(&token) => {
                checkpoint.commit(checkpoint.planned(token).await?).await
            }
            _ => Ok(()),
        }
    }

    /// The batch that Python has failed on, if there is one and the query is still the same.
    pub(super) async fn hand_over_again(
        &mut self,
        stream: &StreamQuery,
        checkpoint: &Checkpoint,
        definition: &str,
    ) -> Result<Option<StreamStep>> {
        if !matches!(stream.sink, Sink::Python) {
            return Ok(None);
        }
        for token in checkpoint.planned_tokens() {
            let record = checkpoint.planned(token).await?;
            let Some(output) = record
                .output
                .as_ref()
                .filter(|output| output.definition == definition)
            else {
                checkpoint.withdraw(&record).await?;
                continue;
            };
            let stored = scan::read(
                &checkpoint.root,
                &by_position(output.columns.iter().map(|column| &column.ty)),
                &output.files,
            )?;
            let rows = self.request.ordered_engine.computed(&stored).await?;
            return Ok(Some(StreamStep {
                id: record.id.clone(),
                batch: Some(record.batches - 1),
                batches: record.batches,
                has_more: true,
                handed_over: Some(self.hand_over(stream, &record, rows)?),
                ..StreamStep::default()
            }));
        }
        Ok(None)
    }

    /// The columns are named by their positions, since two may have one name.
    fn hand_over(
        &mut self,
        stream: &StreamQuery,
        record: &Record,
        rows: Relation,
    ) -> Result<(String, i64)> {
        let names = (0..).map(|position| format!("column_{position}"));
        let rows = rows.clone().select(names.zip(rows.values()))?;
        let name_of = |number: u64| format!("__batch_{}_{number}", &digest([&stream.run])[..8]);
        let kept = &mut self.session.names.snapshots;
        if let Some(old) = record.batches.checked_sub(KEPT_BATCHES) {
            kept.remove(&name_of(old));
        }
        kept.insert(
            name_of(record.batches),
            Relation {
                delivery: Delivery::Batch,
                ..rows
            },
        );
        Ok((name_of(record.batches), record.token))
    }

    /// The name under which a table remembers a checkpoint's last batch.
    fn application_of(&self, checkpoint: &Checkpoint) -> String {
        format!(
            "the stream at {}",
            self.request.paths.shown(&checkpoint.root)
        )
    }
}

async fn copy_staged(record: &Record, checkpoint: &Checkpoint, sink: &FileSet) -> Result<()> {
    let staging = checkpoint.root.join(&record.staging())?;
    for file in staging.list().await? {
        let target = sink
            .root
            .join(staging.relative(&file.location).unwrap_or_default())?;
        target
            .write(staging.at(file.location).read().await?)
            .await?;
    }
    Ok(())
}
