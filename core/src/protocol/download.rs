//! The rows of a query as one file, for the user to take away.

use datafusion::arrow::datatypes::DataType;
use futures::TryStreamExt;
use lakeloom_sql::diagnostic::Result;
use lakeloom_sql::plan::scan::relabel;
use lakeloom_sql::rows;
use serde::Deserialize;
use ts_rs::TS;

use crate::session::Rows;
use crate::storage::table::Encoder;

/// The format of such a file.
#[derive(Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub(super) enum ExportFormat {
    Csv,
    Parquet,
}

impl ExportFormat {
    pub(super) async fn encode(self, result: Rows) -> Result<Vec<u8>> {
        match self {
            Self::Csv => csv(result).await,
            Self::Parquet => parquet(result).await,
        }
    }
}

/// CSV with a header, which is safe to open in a spreadsheet.
async fn csv(mut result: Rows) -> Result<Vec<u8>> {
    let fields = result.schema.fields();
    let header: Vec<_> = fields
        .iter()
        .map(|field| Some(inert(field.name())))
        .collect();
    let mut csv = line(&header);
    while let Some(batch) = result.batches.try_next().await? {
        for mut row in rows::texts(&batch, result.dialect)? {
            for (value, field) in row.iter_mut().zip(fields) {
                if matches!(field.data_type(), DataType::Utf8 | DataType::Binary) {
                    *value = value.as_deref().map(inert);
                }
            }
            csv += &line(&row);
        }
    }
    Ok(csv.into_bytes())
}

fn line(values: &[Option<String>]) -> String {
    rows::csv_line(values.iter().map(Option::as_deref))
}

/// Text that a spreadsheet does not run. It runs what starts like a formula, unless an apostrophe
/// comes first.
fn inert(text: &str) -> String {
    if text.starts_with(['=', '+', '-', '@', '\t', '\r']) {
        format!("'{text}")
    } else {
        text.to_owned()
    }
}

async fn parquet(mut result: Rows) -> Result<Vec<u8>> {
    let mut encoder = Encoder::new(result.schema.clone());
    while let Some(batch) = result.batches.try_next().await? {
        encoder.write(relabel(&result.schema, &batch)?)?;
    }
    let (bytes, _footer) = encoder.finish().await?;
    Ok(bytes)
}
