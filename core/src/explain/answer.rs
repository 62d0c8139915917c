//! The answers, as plain data.

use datafusion::arrow::array::RecordBatch;
use lakeloom_sql::diagnostic::Result;
use lakeloom_sql::diagnostic::span::Position;
use lakeloom_sql::dialect::Dialect;
use lakeloom_sql::rows;
use serde::Serialize;
use ts_rs::TS;

use crate::request::Request;

/// The name of the last column of a file's rows, which has `FILE:LINE`.
pub(super) const PLACE: &str = "_lakeloom_place";

/// The rows that have made some rows of a dataset.
#[derive(Serialize, TS)]
pub struct Explanation {
    /// The rows in question come first, and each layer before those that it was made from.
    pub layers: Vec<Layer>,
    /// What could not be traced, and why.
    pub gaps: Vec<String>,
}

/// The rows that one dataset has taken from one of its inputs.
#[derive(Serialize, TS)]
pub struct Layer {
    /// The input's name in the lineage.
    pub node: String,
    /// The dataset. The rows in question have none.
    pub reader: Option<String>,
    /// The version of a table that was read.
    pub version: Option<u64>,
    /// What they did to a row of a CDC target, such as "opened the version".
    pub role: Option<String>,
    pub sample: Sample,
}

/// What has become of some source rows on their way to a dataset.
#[derive(Serialize, TS)]
pub struct Fates {
    pub fates: Vec<Fate>,
    /// What could not be traced, and why.
    pub gaps: Vec<String>,
}

/// The source rows that have ended in one way. A row that has several paths may have several.
#[derive(Serialize, TS)]
pub struct Fate {
    pub has_arrived: bool,
    /// The dataset in which they have arrived, or were lost.
    pub dataset: String,
    pub reason: String,
    /// The code that has lost them.
    pub position: Option<Position>,
    pub sample: Sample,
}

/// The first of some rows, and their number.
#[derive(Serialize, TS)]
pub struct Sample {
    pub columns: Vec<String>,
    pub rows: Vec<Row>,
    pub total_rows: usize,
}

#[derive(Serialize, TS)]
#[ts(rename = "TracedRow")]
pub struct Row {
    /// As `CAST(x AS STRING)` gives them.
    pub values: Vec<Option<String>>,
    /// The file, from the project's folder if it lies there.
    pub file: Option<String>,
    /// The line on which the row starts. Parquet counts rows instead.
    pub line: Option<u64>,
}

impl Sample {
    /// Shows up to `max_rows` of a batch, whose last column may be the [`PLACE`].
    pub(super) fn of(
        batch: &RecordBatch,
        max_rows: Option<usize>,
        request: &Request,
    ) -> Result<Self> {
        let secrets = &request.settings.secrets;
        let fields = batch.schema_ref().fields().iter();
        let mut columns: Vec<_> = fields.map(|field| secrets.redacted(field.name())).collect();
        let has_place = columns.pop_if(|name| name == PLACE).is_some();
        let shown = batch.slice(0, batch.num_rows().min(max_rows.unwrap_or(usize::MAX)));
        let mut rows = Vec::new();
        for mut values in rows::texts(&shown, Dialect::of(&request.settings.conf)?)? {
            let place = if has_place {
                values.pop().flatten()
            } else {
                None
            };
            secrets.redact(values.iter_mut().flatten());
            let mut row = Row {
                values,
                file: None,
                line: None,
            };
            if let Some((file, line)) = place.as_ref().and_then(|place| place.rsplit_once(':')) {
                let file = request.paths.shown(&request.lakehouse.locate(file)?);
                row.file = Some(secrets.redacted(&file));
                row.line = line.parse().ok();
            }
            rows.push(row);
        }
        Ok(Self {
            columns,
            rows,
            total_rows: batch.num_rows(),
        })
    }
}
