//! The format `binaryFile`: one row, with all bytes of the file.

use datafusion::scalar::ScalarValue;
use lakeloom_sql::diagnostic::{Result, bail};
use lakeloom_sql::types;

use super::decode::{DecodedBatch, DecodedBatches, DecodedColumn};
use super::reading::{MAX_ROW_BYTES, Reading};

pub(super) const SCHEMA: &str =
    "path STRING, modificationTime TIMESTAMP, length BIGINT, content BINARY";

pub(super) async fn decode(reading: &Reading) -> Result<DecodedBatches> {
    let file = &reading.file;
    if file.size > MAX_ROW_BYTES as u64 {
        let most = MAX_ROW_BYTES >> 20;
        bail!(Limit at reading.options.place, "{} is larger than {most} MB, the most for one row", file.shown);
    }
    let content = file.location.read().await?;
    let values = [
        ("path", ScalarValue::from(file.shown.as_str())),
        (
            "modificationTime",
            types::timestamp_value(file.modified_micros),
        ),
        ("length", ScalarValue::from(content.len() as i64)),
        ("content", ScalarValue::Binary(Some(content.into()))),
    ];
    let mut columns = Vec::new();
    for (name, value) in values {
        columns.push(DecodedColumn {
            name: name.to_owned(),
            values: value.to_array()?,
        });
    }
    let batch = DecodedBatch {
        columns,
        lines: vec![1],
        row_texts: Vec::new(),
    };
    Ok(Box::new(std::iter::once(Ok(batch))))
}
