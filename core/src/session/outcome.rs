//! What a statement gives back to the front end.

use async_trait::async_trait;
use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::datatypes::SchemaRef;
use futures::{StreamExt, stream};
use lakeloom_sql::diagnostic::Result;
use lakeloom_sql::dialect::Dialect;
use lakeloom_sql::plan::scan::Batches;
use lakeloom_sql::secrets::Secrets;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

/// Where the outcomes of a script go.
#[async_trait(?Send)]
pub trait Output {
    /// Presents one outcome to the user.
    async fn show(&mut self, outcome: Outcome) -> Result<()>;
}

/// The result of one statement, or of a piece of Python code.
pub enum Outcome {
    /// The rows of a query, or of a listing such as SHOW TABLES.
    Rows(Rows),
    /// What a statement without rows did. It is empty if that changed only the session.
    Done(String),
    /// What a statement did that also has a row of counts, which Python gets.
    Changed {
        summary: String,
        counts: Rows,
    },
    /// What Python code has printed.
    Printed(String),
    Media(Media),
}

/// HTML or a picture that Python code has displayed.
#[derive(Clone, Serialize, Deserialize, TS)]
pub struct Media {
    /// What stands for it where only text can be shown.
    pub text: String,
    pub html: Option<String>,
    /// A PNG file, in Base64.
    pub png: Option<String>,
}

impl Outcome {
    pub(super) fn of_batch(batch: RecordBatch, dialect: Dialect) -> Self {
        Self::Rows(Rows::of_batch(batch, dialect))
    }

    /// The same outcome, with every secret in it hidden.
    pub fn redacted(self, secrets: &Secrets) -> Self {
        if secrets.is_empty() {
            return self;
        }
        match self {
            Self::Done(text) => Self::Done(secrets.redacted(&text)),
            Self::Changed { summary, counts } => Self::Changed {
                summary: secrets.redacted(&summary),
                counts,
            },
            Self::Printed(text) => Self::Printed(secrets.redacted(&text)),
            Self::Media(mut media) => {
                secrets.redact(media.html.iter_mut().chain([&mut media.text]));
                Self::Media(media)
            }
            Self::Rows(rows) => Self::Rows(rows.redacted(secrets)),
        }
    }
}

/// A stream of rows, with what it takes to show them.
pub struct Rows {
    pub schema: SchemaRef,
    /// The rows, which are computed as they are taken.
    pub batches: Batches,
    /// The dialect in whose time zone to show them.
    pub dialect: Dialect,
}

impl Rows {
    pub(super) fn of_batch(batch: RecordBatch, dialect: Dialect) -> Self {
        Self {
            schema: batch.schema(),
            batches: stream::iter([Ok(batch)]).boxed(),
            dialect,
        }
    }
    /// The same rows, with every secret hidden in their values and in their columns' names.
    pub fn redacted(self, secrets: &Secrets) -> Self {
        if secrets.is_empty() {
            return self;
        }
        let schema = secrets.redacted_names(&self.schema);
        let secrets = secrets.clone();
        let batches = self
            .batches
            .map(move |batch| secrets.redacted_rows(&batch?));
        Self {
            schema,
            batches: batches.boxed(),
            dialect: self.dialect,
        }
    }
}
