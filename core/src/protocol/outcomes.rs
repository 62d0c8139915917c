//! What the statements of a script show, as JSON.

use async_trait::async_trait;
use futures::TryStreamExt;
use lakeloom_sql::diagnostic::Result;
use lakeloom_sql::rows;
use serde_json::{Value, json};

use super::listings::columns;
use crate::report::{Event, Observer};
use crate::session::{Outcome, Output, Rows};

/// The outcomes of a script, up to where it fails.
pub(super) struct Outcomes {
    /// How many rows of each query are shown. The others are only counted.
    max_rows: Option<usize>,
    /// The observer, which is told of printed text at once: a stopped script has no outcomes.
    observer: Observer,
    all: Vec<Value>,
}

#[async_trait(?Send)]
impl Output for Outcomes {
    async fn show(&mut self, outcome: Outcome) -> Result<()> {
        match outcome {
            Outcome::Done(message)
            | Outcome::Changed {
                summary: message, ..
            } => self.add_text("message", message),
            Outcome::Printed(text) => self.add_printed(text),
            Outcome::Rows(rows) => self.add_rows(rows).await?,
        }
        Ok(())
    }
}

impl Outcomes {
    pub(super) fn new(max_rows: Option<usize>, observer: Observer) -> Self {
        Self {
            max_rows,
            observer,
            all: Vec::new(),
        }
    }

    pub(super) fn into_json(self) -> Value {
        Value::Array(self.all)
    }

    /// Adds an outcome without rows, which has `text` under this key.
    fn add_text(&mut self, key: &str, text: String) {
        let mut outcome = json!({"message": null, "columns": [], "rows": [], "total_rows": 0});
        outcome[key] = text.into();
        self.all.push(outcome);
    }

    /// Adds printed text, to the last outcome if that is printed text too.
    fn add_printed(&mut self, text: String) {
        (self.observer)(Event::Printed { text: text.clone() });
        match self.all.last_mut().and_then(|last| last.get_mut("printed")) {
            Some(Value::String(before)) => *before += &text,
            _ => self.add_text("printed", text),
        }
    }

    async fn add_rows(&mut self, mut result: Rows) -> Result<()> {
        let mut shown = Vec::new();
        let mut total = 0;
        while let Some(batch) = result.batches.try_next().await? {
            let room = self.max_rows.unwrap_or(usize::MAX) - shown.len();
            let fitting = batch.slice(0, batch.num_rows().min(room));
            shown.extend(rows::texts(&fitting, result.dialect)?);
            total += batch.num_rows();
        }
        self.all.push(json!({
            "message": null,
            "columns": columns(&result.schema),
            "rows": shown,
            "total_rows": total,
        }));
        Ok(())
    }
}
