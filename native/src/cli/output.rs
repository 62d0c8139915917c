//! A query's rows as a table, as CSV or as JSON.

use comfy_table::{CellAlignment, Table, presets};
use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::datatypes::SchemaRef;
use futures::TryStreamExt;
use lakeloom_core::Rows;
use lakeloom_sql::diagnostic::{Result, count};
use lakeloom_sql::dialect::Dialect;
use lakeloom_sql::plan::scan::relabel;
use lakeloom_sql::rows;

use super::arguments::RowFormat;
use super::terminal::{harmless, is_unread, print};

/// The most rows that a table shows, since it is for reading. CSV and JSON give every row.
pub(super) const TABLE_ROWS: usize = 1000;

/// Prints one result. CSV and JSON go out batch by batch, and a table at the end.
struct RowPrinter {
    format: RowFormat,
    schema: SchemaRef,
    dialect: Dialect,
    /// The rows that wait to be shown as a table.
    table: Table,
    rows_seen: usize,
}

pub(super) async fn print_rows(mut rows: Rows, format: RowFormat) -> Result<()> {
    // A query that fails at once prints nothing.
    let mut next = rows.batches.try_next().await?;
    let mut printer = RowPrinter {
        format,
        schema: rows.schema,
        dialect: rows.dialect,
        table: Table::new(),
        rows_seen: 0,
    };
    printer.begin()?;
    while let Some(batch) = next
        && !is_unread()
    {
        printer.add(&batch)?;
        next = rows.batches.try_next().await?;
    }
    printer.end()
}

impl RowPrinter {
    fn begin(&mut self) -> Result<()> {
        let fields = self.schema.fields().iter();
        let names = fields.map(|field| field.name().as_str());
        match self.format {
            RowFormat::Table => {
                self.table.load_preset(presets::UTF8_FULL_CONDENSED);
                self.table.set_header(names.map(harmless));
                Ok(())
            }
            RowFormat::Csv => print(&rows::csv_line(names.map(Some))),
            RowFormat::Json => print("["),
        }
    }

    fn add(&mut self, batch: &RecordBatch) -> Result<()> {
        match self.format {
            RowFormat::Table => self.add_to_table(batch)?,
            RowFormat::Csv => self.print_csv(batch)?,
            RowFormat::Json => self.print_json(batch)?,
        }
        self.rows_seen += batch.num_rows();
        Ok(())
    }

    fn end(self) -> Result<()> {
        match self.format {
            RowFormat::Table => self.print_table(),
            RowFormat::Csv => Ok(()),
            RowFormat::Json if self.rows_seen > 0 => print("\n]\n"),
            RowFormat::Json => print("]\n"),
        }
    }

    fn add_to_table(&mut self, batch: &RecordBatch) -> Result<()> {
        let room = TABLE_ROWS.saturating_sub(self.rows_seen);
        let shown = batch.slice(0, batch.num_rows().min(room));
        for row in rows::texts(&shown, self.dialect)? {
            let values = row.iter().map(|value| value.as_deref().unwrap_or("NULL"));
            self.table.add_row(values.map(harmless));
        }
        Ok(())
    }

    fn print_table(mut self) -> Result<()> {
        for (column, field) in self.table.column_iter_mut().zip(self.schema.fields()) {
            if field.data_type().is_numeric() {
                column.set_cell_alignment(CellAlignment::Right);
            }
        }
        let mut total = count(self.rows_seen as u64, "row");
        if self.rows_seen > TABLE_ROWS {
            total += &format!(", of which {TABLE_ROWS} are shown; --format csv gives them all");
        }
        print(&format!("{}\n{total}\n", self.table))
    }

    fn print_csv(&self, batch: &RecordBatch) -> Result<()> {
        let mut text = String::new();
        for row in &rows::texts(batch, self.dialect)? {
            text += &rows::csv_line(row.iter().map(Option::as_deref));
        }
        print(&text)
    }

    fn print_json(&self, batch: &RecordBatch) -> Result<()> {
        let keep_nulls = true;
        let objects = rows::objects(&relabel(&self.schema, batch)?, keep_nulls, self.dialect)?;
        let mut text = String::new();
        for (index, object) in (self.rows_seen..).zip(objects) {
            let comma = if index > 0 { "," } else { "" };
            text += &format!("{comma}\n  {object}");
        }
        print(&text)
    }
}
