//! Writes to the terminal, or to whatever stands in for it.

use std::io::{ErrorKind, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use comfy_table::{Table, presets};
use itertools::Itertools;
use lakeloom_sql::diagnostic::{Diagnostic, Diagnostics, Result};

use crate::machine::io_error;

#[derive(Clone, Default)]
pub(super) struct Terminal {
    pub diagnostics: Diagnostics,
    has_shown_errors: Arc<AtomicBool>,
}

impl Terminal {
    /// Shows the diagnostics that have come since the last call.
    pub(super) fn flush(&self) {
        self.show(&self.diagnostics.take());
    }

    pub(super) fn show(&self, diagnostics: &[Diagnostic]) {
        for diagnostic in diagnostics {
            self.has_shown_errors
                .fetch_or(diagnostic.is_error(), Ordering::Relaxed);
            self.say(&format!("{}\n", diagnostic.render(true)));
        }
    }

    /// Colours are left out where they are not wanted.
    pub(super) fn say(&self, line: &str) {
        writeln!(anstream::stderr(), "{line}").ok();
    }

    pub(super) fn has_shown_errors(&self) -> bool {
        self.has_shown_errors.load(Ordering::Relaxed)
    }

    /// At a prompt or in a continuous run, an error that was dealt with is not the command's failure.
    pub(super) fn forgive(&self) {
        self.has_shown_errors.store(false, Ordering::Relaxed);
    }
}

static IS_UNREAD: AtomicBool = AtomicBool::new(false);

/// Writes a result. When its reader has had enough, as `head` does, the command still does the rest of its work.
pub(super) fn print(text: &str) -> Result<()> {
    match std::io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => {
            IS_UNREAD.store(true, Ordering::Relaxed)
        }
        written => written.map_err(io_error)?,
    }
    Ok(())
}

/// Whether nothing reads the results any more.
pub(super) fn is_unread() -> bool {
    IS_UNREAD.load(Ordering::Relaxed)
}

/// Aligned columns without lines.
pub(super) fn columns(rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let mut table = Table::new();
    table.load_preset(presets::NOTHING).add_rows(rows);
    table
        .lines()
        .map(|line| format!("{}\n", line.trim_end()))
        .join("")
}

/// Text from a user's data must not be able to command the terminal.
pub(super) fn harmless(text: &str) -> String {
    text.chars()
        .map(|c| {
            if c.is_control() && c != '\n' {
                c.escape_default().to_string()
            } else {
                c.to_string()
            }
        })
        .collect()
}
