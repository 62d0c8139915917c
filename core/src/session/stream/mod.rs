//! A notebook's own streams. Each is a flow whose owner is a [`checkpoint`], and not a pipeline.
//!
//! Nothing runs in the background: Python asks for one batch after another, and each goes to the
//! stream's [`sink`].

mod checkpoint;
mod sink;

use std::sync::Arc;
use std::sync::atomic::Ordering;

use datafusion::common::JoinType;
use itertools::Itertools;
use lakeloom_sql::diagnostic::{Error, Kind, Result, bail};
use lakeloom_sql::relation::{Delivery, Relation};
use lakeloom_sql::resolve::{Effects, Operator, OutputMode};
use lakeloom_sql::syntax::ast::{AstNode, Query, Statement, StatementKind};
use object_store::memory::InMemory;
use serde::{Deserialize, Serialize};
use url::Url;

use self::checkpoint::{Checkpoint, Record};
use self::sink::Sink;
use super::{Execution, Session};
use crate::bind::{Purpose, Reads};
use crate::digest::digest;
use crate::location::Location;
use crate::pipeline::state;
use crate::request::Request;
use crate::storage::progress::Offset;
use crate::storage::table::discard;

/// What `writeStream` was told.
#[derive(Deserialize)]
pub(crate) struct StreamQuery {
    /// The id of this start of the stream.
    run: String,
    /// Without one, the progress lasts as long as the session.
    checkpoint: Option<String>,
    mode: OutputMode,
    sink: Sink,
    /// Whether to take all that is new as one batch, whatever the sources' limits.
    is_once: bool,
    /// The first step has none.
    known: Option<Known>,
}

/// What Python knows of a stream that is running.
#[derive(Clone, Copy, Deserialize)]
struct Known {
    /// The number of the query's columns.
    width: usize,
    batches: u64,
}

/// What one look at a stream's sources has led to.
#[derive(Default, Serialize)]
pub(crate) struct StreamStep {
    id: String,
    /// The number of the batch, from 0, if there was one.
    batch: Option<u64>,
    /// How many batches there have been, with this one.
    batches: u64,
    /// Whether the checkpoint has been deleted under the stream, which then does nothing.
    is_orphaned: bool,
    /// The name of each source, with the number of its rows that were read.
    sources: Vec<(String, u64)>,
    rows_written: u64,
    rows_late: u64,
    has_more: bool,
    /// The watermark, in microseconds.
    watermark: Option<i64>,
    /// For a sink in Python: the name of the batch's rows, and the token to commit it with.
    handed_over: Option<(String, i64)>,
}

/// A stream's query over the new rows of its sources.
struct BoundStream {
    rows: Relation,
    reads: Reads,
    effects: Effects,
}

/// Runs the next batch of the stream whose query is `statement`, if there is one.
pub(crate) async fn step_stream(
    request: Arc<Request>,
    session: &mut Session,
    statement: &Statement,
    stream: StreamQuery,
) -> Result<StreamStep> {
    let statement = &session.with_names(&request, statement)?;
    let StatementKind::Query(query) = &statement.kind else {
        bail!(Invalid, "only a query's rows can be streamed")
    };
    let mut execution = Execution {
        request: request.clone(),
        session,
        statement,
    };
    match Box::pin(execution.step(query, &stream)).await {
        Err(error) if error.kind == Kind::Progress => {
            Err(error.help("a new checkpoint starts the stream over"))
        }
        Err(error) => Err(request.tables.explain(error).await),
        stepped => stepped,
    }
}

/// Commits a batch that Python has dealt with.
pub(crate) async fn commit_stream(session: &Session, run: &str, token: i64) -> Result<()> {
    let Some(root) = session.checkpoints.get(run) else {
        bail!(Engine, "there is no such stream");
    };
    let mut checkpoint = Checkpoint::open(root).await?;
    let record = checkpoint.planned(token).await?;
    checkpoint.commit(record).await
}

impl Execution<'_> {
    async fn step(&mut self, query: &Query, stream: &StreamQuery) -> Result<StreamStep> {
        let mut checkpoint = Checkpoint::open(&self.checkpoint_folder(stream)?).await?;
        let batches = checkpoint.committed.batches;
        if stream.known.is_some_and(|known| batches < known.batches) {
            return Ok(StreamStep {
                is_orphaned: true,
                ..StreamStep::default()
            });
        }
        self.finish_delivery(&stream.sink, &mut checkpoint).await?;
        let bound = self
            .bind_stream(query, stream, &checkpoint.committed)
            .await?;
        let BoundStream { reads, effects, .. } = &bound;
        let definition = digest(
            reads
                .definition
                .iter()
                .chain(&effects.fingerprints)
                .map(String::as_str)
                .chain([self.statement.span.text()]),
        );
        if let Some(step) = self
            .hand_over_again(stream, &checkpoint, &definition)
            .await?
        {
            return Ok(step);
        }

        let mut record = checkpoint.next();
        record.flow.offsets.clone_from(&reads.offsets);
        let mut step = StreamStep {
            id: record.id.clone(),
            has_more: reads.has_more,
            ..StreamStep::default()
        };
        if reads.arrivals.is_empty() {
            if stream.known.is_none() {
                self.open_sink(stream, &bound.rows).await?;
            }
            if record.flow != checkpoint.committed.flow {
                checkpoint.plan(&mut record).await?;
                checkpoint.commit(record.clone()).await?;
            }
        } else {
            step.batch = Some(record.batches);
            record.batches += 1;
            let target = self
                .target_of(&stream.sink, &bound.rows, &checkpoint)
                .await?;
            let rows = self
                .run_batch(&bound, &checkpoint.root, &mut record, &mut step)
                .await?;
            let batch = sink::Batch {
                rows,
                record: record.clone(),
                definition,
                target,
            };
            step.handed_over = self.deliver(stream, batch, &mut checkpoint).await?;
        }
        step.batches = record.batches;
        let operators = record.flow.operators.iter();
        step.watermark = operators.filter_map(|state| state.watermark).min();
        let counted = reads
            .rows
            .iter()
            .filter(|(name, _)| !reads.inputs.contains_key(*name));
        step.sources = counted
            .map(|(name, rows)| (name.clone(), rows.load(Ordering::Relaxed)))
            .collect();
        Ok(step)
    }

    /// The stream's folder, which the session knows from its first batch on.
    fn checkpoint_folder(&mut self, stream: &StreamQuery) -> Result<Location> {
        if let Some(root) = self.session.checkpoints.get(&stream.run) {
            return Ok(root.clone());
        }
        let root = match &stream.checkpoint {
            Some(path) => self.locate_for_writing(path)?,
            None if matches!(stream.sink, Sink::Save(_) | Sink::Kafka { .. }) => {
                let error = Kind::Invalid.error("this stream needs a folder for its progress");
                return Err(
                    error.help(r#"add `.option("checkpointLocation", "checkpoints/name")`"#)
                );
            }
            None => {
                let url = Url::parse("memory://checkpoint/stream")
                    .map_err(|error| Kind::Engine.error(error.to_string()))?;
                Location::new(Arc::new(InMemory::new()), &url)?
            }
        };
        self.session
            .checkpoints
            .insert(stream.run.clone(), root.clone());
        Ok(root)
    }

    async fn bind_stream(
        &self,
        query: &Query,
        stream: &StreamQuery,
        committed: &Record,
    ) -> Result<BoundStream> {
        let schema = &self.session.schema;
        let mut binder =
            self.session
                .binder(&self.request, Purpose::Refresh, self.statement.dialect);
        binder.engine = self.request.ordered_engine.clone();
        binder.offsets = committed.flow.offsets.clone();
        binder.output_mode = stream.mode;
        binder.minds_limits = !stream.is_once;
        let inputs = binder
            .inputs_of(&[AstNode::Query(query)], &self.statement.inputs, schema)
            .await?;
        let rows = binder.resolve(&inputs, schema, |resolver| resolver.query(query))?;
        check_mode(stream, rows.delivery, &binder.effects)?;
        if committed.steps > 0
            && !committed
                .flow
                .offsets
                .keys()
                .eq(binder.reads.offsets.keys())
        {
            let old = committed.flow.offsets.keys().join(", ");
            let new = binder.reads.offsets.keys().join(", ");
            bail!(
                Progress,
                "the checkpoint is of a stream that reads {old}, and this reads {new}"
            );
        }
        // Python may have spelt out the columns, and a new one must not be left behind unnoticed.
        let keeps_columns = stream.known.is_some_and(|Known { width, .. }| {
            width == rows.columns.len() || matches!(stream.sink, Sink::Python)
        });
        if keeps_columns && let Some(name) = new_column(committed, &binder.reads) {
            let error = Kind::Invalid.error(format!("the files have a new column, `{name}`"));
            return Err(error.help(
                "run the code that defines the stream again; it goes on from its checkpoint",
            ));
        }
        if committed.batches > 0 {
            state::check_fit(&binder.effects.stateful, &committed.flow.operators)?;
        }
        Ok(BoundStream {
            rows,
            reads: binder.reads,
            effects: binder.effects,
        })
    }

    /// Computes a batch's rows, and gives the `record` the operators' new states.
    async fn run_batch(
        &self,
        stream: &BoundStream,
        root: &Location,
        record: &mut Record,
        step: &mut StreamStep,
    ) -> Result<Relation> {
        let engine = &self.request.ordered_engine;
        let mut batch = state::Batch::new(&self.request, root);
        record.flow.operators = batch
            .run(
                &stream.effects.stateful,
                &record.flow.operators,
                &stream.rows,
            )
            .await?;
        let rows = engine
            .computed(&Relation {
                delivery: Delivery::Batch,
                ..stream.rows.clone()
            })
            .await?;
        for check in &stream.reads.checks {
            check.tally.verdict()?;
        }
        step.rows_late = batch.rows_late;
        step.rows_written = engine.count(&rows).await?;
        discard(root, batch.spare_paths).await;
        Ok(rows)
    }
}

/// A column that a source's files have gained since the last batch.
fn new_column<'a>(committed: &Record, reads: &'a Reads) -> Option<&'a str> {
    reads.offsets.iter().find_map(|(key, offset)| {
        let before = committed.flow.offsets.get(key)?;
        let (Offset::Files(old), Offset::Files(new)) = (before, offset) else {
            return None;
        };
        let mut names = new.columns.iter().map(|column| column.name.as_str());
        names.find(|name| old.columns.iter().all(|column| column.name != *name))
    })
}

/// Fails unless the query and the sink allow the stream's output mode.
fn check_mode(stream: &StreamQuery, delivery: Delivery, effects: &Effects) -> Result<()> {
    let operators = effects
        .stateful
        .iter()
        .map(|stateful| &stateful.operator)
        .collect_vec();
    let is_aggregate = |operator: &&Operator| matches!(operator, Operator::Aggregate(_));
    let has_aggregate = operators.iter().any(is_aggregate);
    // The rows of an inner join alone are the same in the mode `update`.
    let needs_append = operators.iter().any(|operator| match operator {
        Operator::Join(join) => join.kind != JoinType::Inner || has_aggregate,
        _ => false,
    });
    let refuse = |message: &str, help: &str| -> Result<(), Error> {
        Err(Kind::Invalid.error(message).help(help))
    };
    match (stream.mode, delivery) {
        (_, Delivery::Batch) => refuse(
            "`writeStream` needs a stream",
            "read with `spark.readStream`, or use `write`",
        ),
        (OutputMode::Append, Delivery::Complete) => refuse(
            "without a watermark no group of this aggregate is ever final, so none can be appended",
            r#"add `.outputMode("complete")`, or group by a window of a column with a watermark"#,
        ),
        (OutputMode::Complete, Delivery::Append) => refuse(
            "the output mode `complete` needs an aggregate",
            "leave out `outputMode`",
        ),
        (OutputMode::Update | OutputMode::Complete, _) if needs_append => refuse(
            "this join of two streams needs the output mode `append`",
            "write the join to a table, and aggregate a stream of that",
        ),
        (OutputMode::Update, _) if operators.iter().rev().skip(1).any(is_aggregate) => refuse(
            "in the output mode `update`, an aggregate gives a group again and again, so nothing after it can remember rows",
            "use the mode `append` with a watermark, or `complete`",
        ),
        (mode, _) => stream.sink.check_mode(mode),
    }
}
