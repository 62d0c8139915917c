//! Spark's sources `rate` and `rate-micro-batch`, which count.

use std::ops::Range;
use std::sync::Arc;

use async_trait::async_trait;
use chrono::{DateTime, Utc};
use datafusion::arrow::array::{ArrayRef, Int64Array, RecordBatch, TimestampMicrosecondArray};
use lakeloom_sql::diagnostic::{Result, bail};
use lakeloom_sql::relation::Relation;
use lakeloom_sql::types;
use serde::{Deserialize, Serialize};

use super::files::StatedOptions;
use super::stream::{StreamBatch, StreamSource, offset_at, position_in};
use crate::storage::progress::Offset;

const SECOND: i64 = 1_000_000;
const MAX_BATCH_ROWS: i64 = 1_000_000;

pub(crate) struct Rate {
    pace: Pace,
    /// The rows of one second, or of one batch.
    rows: i64,
}

enum Pace {
    /// By the clock, which now shows these microseconds.
    Clock { now: i64 },
    /// By batches, whose time goes on from a `start` by a `step`.
    Batches { start: i64, step: i64 },
}

/// Where the count stands.
#[derive(Serialize, Deserialize)]
struct Position {
    /// The time of the next row, in microseconds.
    time: i64,
    value: i64,
}

impl Rate {
    pub(crate) fn new(mut given: StatedOptions, now: DateTime<Utc>) -> Result<Self> {
        let per_batch = given.positive("rowsPerBatch")?;
        let pace = if per_batch.is_some() {
            let start: i64 = given.number("startTimestamp")?.unwrap_or(0);
            let step: i64 = given.number("advanceMillisPerBatch")?.unwrap_or(1000);
            Pace::Batches {
                start: start.saturating_mul(1000),
                step: step.saturating_mul(1000),
            }
        } else {
            Pace::Clock {
                now: now.timestamp_micros(),
            }
        };
        let rows = per_batch.or(given.positive("rowsPerSecond")?).unwrap_or(1);
        given.finish("numPartitions")?;
        if rows > MAX_BATCH_ROWS as u64 {
            bail!(Limit, "a rate is at most {MAX_BATCH_ROWS} rows");
        }
        Ok(Self {
            pace,
            rows: rows as i64,
        })
    }
}

#[async_trait]
impl StreamSource for Rate {
    async fn preview(&self, _: Option<&Offset>) -> Result<StreamBatch> {
        Ok(StreamBatch::of(counted(0..0, |_| 0)?, 0, "row", None))
    }

    async fn next_batch(&self, from: Option<&Offset>) -> Result<StreamBatch> {
        let first_time = match self.pace {
            // Nobody waits for a new stream, so it has been running for a second already.
            Pace::Clock { now } => now - SECOND,
            Pace::Batches { start, .. } => start,
        };
        let Position { time, value } = position_in(from)?.unwrap_or(Position {
            time: first_time,
            value: 0,
        });
        let (due, step, spread) = match self.pace {
            Pace::Clock { now } => ((now - time).max(0) / SECOND, SECOND, SECOND),
            Pace::Batches { step, .. } => (1, step, 0),
        };
        let steps = due.min(MAX_BATCH_ROWS / self.rows);
        let size = steps * self.rows;
        let end = Position {
            time: time.saturating_add(steps * step),
            value: value + size,
        };
        let rows = counted(value..end.value, |own| {
            time + (own - value) * spread / self.rows
        })?;
        let batch = StreamBatch::of(rows, size as u64, "row", offset_at(&end));
        Ok(StreamBatch {
            has_more: steps < due,
            ..batch
        })
    }
}

fn counted(values: Range<i64>, time_of: impl Fn(i64) -> i64) -> Result<Relation> {
    let times = TimestampMicrosecondArray::from_iter_values(values.clone().map(time_of));
    let columns: [(&str, ArrayRef); 2] = [
        (
            "timestamp",
            Arc::new(times.with_data_type(types::timestamp())),
        ),
        ("value", Arc::new(Int64Array::from_iter_values(values))),
    ];
    let batch = RecordBatch::try_from_iter(columns)?;
    Relation::of_batches(batch.schema(), vec![batch])
}
