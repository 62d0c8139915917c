//! The relation that reads files while its query runs.

use std::sync::Arc;

use datafusion::arrow::array::RecordBatch;
use datafusion::common::runtime::SpawnedTask;
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt, stream};
use itertools::Itertools;
use lakeloom_sql::diagnostic::{Diagnostics, Error, Result};
use lakeloom_sql::plan::scan::{Opener, scan_streams};
use lakeloom_sql::relation::Relation;

use super::decode::{self, Piece};
use super::listing::InputFile;
use super::reading::Reading;
use super::schema::{self, Layout};
use crate::engine::joined;

/// So many pieces are decoded ahead, on the threads that are free. Their rows keep their order.
const PIECES_AT_ONCE: usize = 16;

/// The rows of `files`, in `parts` parts that can be read at once.
pub(crate) fn read(
    files: &[InputFile],
    layout: Arc<Layout>,
    parts: usize,
    diagnostics: &Diagnostics,
) -> Result<Relation> {
    let groups = if files.is_empty() {
        vec![files]
    } else {
        files.chunks(files.len().div_ceil(parts)).collect()
    };
    let openers = groups.into_iter().map(|group| -> Opener {
        let files = group.to_vec();
        let layout = layout.clone();
        let diagnostics = diagnostics.clone();
        Box::new(move || read_part(&files, layout.clone(), &diagnostics))
    });
    let mut rows = Relation::of(scan_streams(layout.schema(), openers)?)?;
    if let Some(metadata) = rows.columns.last_mut() {
        metadata.hidden = true;
    }
    Ok(rows)
}

/// The rows of one part, file after file.
fn read_part(
    files: &[InputFile],
    layout: Arc<Layout>,
    diagnostics: &Diagnostics,
) -> BoxStream<'static, Result<RecordBatch>> {
    let readings = files
        .iter()
        .map(|file| Reading::new(file, &layout.options, diagnostics))
        .collect_vec();
    let pieces_of = |reading: Reading| async move {
        if let Some(settling) = reading.file.settling.clone() {
            settling.await?;
        }
        let pieces = decode::pieces(&reading).await?;
        Ok::<_, Error>(pieces.map_ok(move |piece| (piece, reading.clone())))
    };
    stream::iter(readings)
        .then(pieces_of)
        .try_flatten()
        .map_ok(move |(piece, reading)| spawn_piece(piece, reading, layout.clone()))
        .try_buffered(PIECES_AT_ONCE)
        .boxed()
}

/// Starts a task that decodes a piece and fits it to the layout.
fn spawn_piece(
    piece: Piece,
    reading: Reading,
    layout: Arc<Layout>,
) -> impl Future<Output = Result<RecordBatch>> {
    let task = SpawnedTask::spawn(async move {
        let batch = piece()?;
        let plain = layout.in_plain_spelling(&batch, &reading).await?;
        schema::conform(batch, &plain, &layout, &reading)
    });
    joined(task)
}
