//! What the statements of a script show, as plain data.

use async_trait::async_trait;
use futures::TryStreamExt;
use lakeloom_sql::diagnostic::{Diagnostic, Result};
use lakeloom_sql::rows;
use serde::Serialize;
use ts_rs::TS;

use super::listings::{Column, columns};
use crate::report::{Event, Observer};
use crate::session::{Media, Outcome, Output, Rows};
use crate::workspace::{CellOutput, CellReport};

/// One thing that a statement or a cell has shown: a message, printed text, media, or else rows.
#[derive(Default, Serialize, TS)]
#[ts(rename = "Outcome")]
pub struct ShownOutcome {
    /// What a statement without rows did, such as "Inserted 3 rows into main.raw.orders".
    pub message: Option<String>,
    pub columns: Vec<Column>,
    /// Values as `CAST(x AS STRING)` gives them, up to `max_rows`.
    pub rows: Vec<Vec<Option<String>>>,
    pub total_rows: usize,
    /// Text that Python has printed.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[ts(optional)]
    pub printed: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[ts(optional)]
    pub media: Option<Media>,
}

/// The outcomes of a script, up to where it fails.
pub struct Outcomes {
    /// How many rows of each query are shown. The others are only counted.
    max_rows: Option<usize>,
    /// The observer, which is told of printed text at once.
    observer: Observer,
    all: Vec<ShownOutcome>,
    /// The diagnostics of the cells that have ended.
    pub(super) diagnostics: Vec<Diagnostic>,
}

#[async_trait(?Send)]
impl Output for Outcomes {
    async fn show(&mut self, outcome: Outcome) -> Result<()> {
        let mut shown = ShownOutcome::default();
        match outcome {
            Outcome::Done(summary) | Outcome::Changed { summary, .. } => {
                shown.message = Some(summary)
            }
            Outcome::Media(media) => shown.media = Some(media),
            Outcome::Rows(rows) => shown = self.of_rows(rows).await?,
            Outcome::Printed(text) => {
                (self.observer)(Event::Printed { text: text.clone() });
                if let Some(before) = self.all.last_mut().and_then(|last| last.printed.as_mut()) {
                    *before += &text;
                    return Ok(());
                }
                shown.printed = Some(text);
            }
        }
        self.all.push(shown);
        Ok(())
    }
}

impl CellOutput for Outcomes {
    fn end_cell(&mut self, cell: CellReport) {
        self.diagnostics.extend(cell.diagnostics);
    }
}

impl Outcomes {
    pub fn new(max_rows: Option<usize>, observer: Observer) -> Self {
        Self {
            max_rows,
            observer,
            all: Vec::new(),
            diagnostics: Vec::new(),
        }
    }

    /// The outcomes since the last call.
    pub fn take(&mut self) -> Vec<ShownOutcome> {
        std::mem::take(&mut self.all)
    }

    async fn of_rows(&self, mut result: Rows) -> Result<ShownOutcome> {
        let mut shown = ShownOutcome {
            columns: columns(&result.schema),
            ..ShownOutcome::default()
        };
        while let Some(batch) = result.batches.try_next().await? {
            let room = self.max_rows.unwrap_or(usize::MAX) - shown.rows.len();
            let fitting = batch.slice(0, batch.num_rows().min(room));
            shown.rows.extend(rows::texts(&fitting, result.dialect)?);
            shown.total_rows += batch.num_rows();
        }
        Ok(shown)
    }
}
