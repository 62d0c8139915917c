//! The terminal as the place where the outcomes of statements and cells go.

use async_trait::async_trait;
use lakeloom_core::report::Status;
use lakeloom_core::{CellOutput, CellReport, Outcome, Output};
use lakeloom_sql::diagnostic::Result;

use super::arguments::RowFormat;
use super::output;
use super::terminal::{self, Terminal};

pub(super) struct Screen<'a> {
    terminal: &'a Terminal,
    format: RowFormat,
    /// The numbers of the cells that have failed.
    pub failed: Vec<usize>,
}

impl<'a> Screen<'a> {
    pub(super) fn new(terminal: &'a Terminal, format: RowFormat) -> Self {
        Self {
            terminal,
            format,
            failed: Vec::new(),
        }
    }
}

#[async_trait(?Send)]
impl Output for Screen<'_> {
    async fn show(&mut self, outcome: Outcome) -> Result<()> {
        self.terminal.flush();
        match outcome {
            Outcome::Rows(rows) => output::print_rows(rows, self.format).await?,
            Outcome::Printed(text) => terminal::print(&text)?,
            Outcome::Media(media) => terminal::print(&(terminal::harmless(&media.text) + "\n"))?,
            Outcome::Done(message) if message.is_empty() => {}
            Outcome::Done(message)
            | Outcome::Changed {
                summary: message, ..
            } => self.terminal.say(&message),
        }
        Ok(())
    }
}

impl CellOutput for Screen<'_> {
    fn end_cell(&mut self, cell: CellReport) {
        self.terminal.show(&cell.diagnostics);
        if cell.status == Status::Failed {
            self.failed.push(cell.number);
        }
    }
}
