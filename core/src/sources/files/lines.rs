//! The format `text`: one column, with a row for each line.

use std::sync::Arc;

use datafusion::arrow::array::StringArray;
use itertools::Itertools;
use lakeloom_sql::name::same;

use super::decode::{DecodedBatch, DecodedBatches, DecodedColumn, rows_per_batch};
use super::options::ReadOptions;

const USUAL_COLUMN: &str = "value";

pub(super) fn decode(text: &str, options: &ReadOptions) -> DecodedBatches {
    let lines = split(text, options);
    let name = column_name(options);
    let rows = rows_per_batch(lines.len(), text.len());
    let batches = lines
        .chunks(rows)
        .zip((1..).step_by(rows))
        .map(|(lines, first)| Ok(batch_of(lines, first, name)))
        .collect_vec();
    Box::new(batches.into_iter())
}

fn split<'a>(text: &'a str, options: &ReadOptions) -> Vec<&'a str> {
    if options.whole_text {
        return vec![text];
    }
    if let Some(line_end) = &options.line_end {
        return text.split_terminator(line_end).collect();
    }
    // A carriage return ends a line too, also without a line feed.
    text.lines()
        .flat_map(|line| line.strip_suffix('\r').unwrap_or(line).split('\r'))
        .collect()
}

/// The name of the one column, which a schema may give.
fn column_name(options: &ReadOptions) -> &str {
    let declared = options.schema.as_deref().unwrap_or_default();
    let usual = declared
        .iter()
        .find(|column| same(&column.name, USUAL_COLUMN));
    match usual.or(declared.first()) {
        Some(column) => &column.name,
        None => USUAL_COLUMN,
    }
}

fn batch_of(lines: &[&str], first_line: u64, name: &str) -> DecodedBatch {
    let column = DecodedColumn {
        name: name.to_owned(),
        values: Arc::new(StringArray::from(lines.to_vec())),
    };
    DecodedBatch {
        columns: vec![column],
        lines: (first_line..).take(lines.len()).collect(),
        row_texts: Vec::new(),
    }
}
