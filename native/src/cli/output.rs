//! A query's rows as a table, as CSV or as JSON.

use comfy_table::{CellAlignment, Table, presets};
use datafusion::arrow::array::RecordBatch;
use futures::TryStreamExt;
use lakeloom_core::Rows;
use lakeloom_sql::diagnostic::{Result, count};
use lakeloom_sql::plan::scan::relabel;
use lakeloom_sql::rows;

use super::arguments::RowFormat;
use super::terminal::{harmless, print};

/// A table is for reading. CSV and JSON give every row.
const TABLE_ROWS: usize = 1000;

pub(super) async fn print_rows(
    Rows {
        schema,
        mut batches,
        dialect,
    }: Rows,
    format: RowFormat,
) -> Result<()> {
    let names = || schema.fields().iter().map(|field| field.name().as_str());
    // A query that fails at once prints nothing.
    let mut next = batches.try_next().await?;
    let (mut table, mut total) = (Table::new(), 0);
    match format {
        RowFormat::Table => {
            _ = table
                .load_preset(presets::UTF8_FULL_CONDENSED)
                .set_header(names().map(harmless))
        }
        RowFormat::Csv => print(&rows::csv_line(names().map(Some)))?,
        RowFormat::Json => print("[")?,
    }
    let texts = |batch: &RecordBatch| rows::texts(batch, dialect);
    while let Some(batch) = next.filter(|_| !super::terminal::is_unread()) {
        match format {
            RowFormat::Table => {
                let shown =
                    texts(&batch.slice(0, batch.num_rows().min(TABLE_ROWS.saturating_sub(total))))?;
                table.add_rows(shown.iter().map(|row| {
                    row.iter()
                        .map(|value| harmless(value.as_deref().unwrap_or("NULL")))
                }));
            }
            RowFormat::Csv => print(
                &texts(&batch)?
                    .iter()
                    .map(|row| rows::csv_line(row.iter().map(Option::as_deref)))
                    .collect::<String>(),
            )?,
            RowFormat::Json => {
                let objects = rows::objects(&relabel(&schema, &batch)?, true, dialect)?
                    .into_iter()
                    .zip(total..);
                print(
                    &objects
                        .map(|(object, number)| {
                            format!("{}\n  {object}", if number > 0 { "," } else { "" })
                        })
                        .collect::<String>(),
                )?;
            }
        }
        total += batch.num_rows();
        next = batches.try_next().await?;
    }
    match format {
        RowFormat::Csv => Ok(()),
        RowFormat::Json => print(if total > 0 { "\n]\n" } else { "]\n" }),
        RowFormat::Table => {
            let numbers = table
                .column_iter_mut()
                .zip(schema.fields())
                .filter(|(_, field)| field.data_type().is_numeric());
            numbers.for_each(|(column, _)| column.set_cell_alignment(CellAlignment::Right));
            let cut = if total > TABLE_ROWS {
                format!(", of which {TABLE_ROWS} are shown; --format csv gives them all")
            } else {
                String::new()
            };
            print(&format!("{table}\n{}{cut}\n", count(total as u64, "row")))
        }
    }
}
