//! Writes to the terminal, or to whatever stands in for it.

use std::io::{ErrorKind, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use comfy_table::{Table, presets};
use itertools::Itertools;
use lakeloom_core::report::Status;
use lakeloom_sql::diagnostic::{Diagnostic, Diagnostics, Result};

use crate::machine::io_error;

/// Standard error, where diagnostics and remarks go. Its clones share their state.
#[derive(Clone, Default)]
pub(super) struct Terminal {
    /// The diagnostics that wait to be shown.
    pub diagnostics: Diagnostics,
    has_shown_errors: Arc<AtomicBool>,
}

impl Terminal {
    /// Shows the diagnostics that have come since the last call.
    pub(super) fn flush(&self) {
        self.show(&self.diagnostics.take());
    }

    pub(super) fn show(&self, diagnostics: &[Diagnostic]) {
        // `say` takes the colours out again where they are not wanted.
        let in_colour = true;
        for diagnostic in diagnostics {
            if diagnostic.is_error() {
                self.has_shown_errors.store(true, Ordering::Relaxed);
            }
            self.say(&format!("{}\n", diagnostic.render(in_colour)));
        }
    }

    /// Writes a line that is no result. Colours are left out where they are not wanted.
    pub(super) fn say(&self, line: &str) {
        writeln!(anstream::stderr(), "{line}").ok();
    }

    pub(super) fn has_shown_errors(&self) -> bool {
        self.has_shown_errors.load(Ordering::Relaxed)
    }

    /// How the command has gone so far.
    pub(super) fn status(&self) -> Status {
        if self.has_shown_errors() {
            Status::Failed
        } else {
            Status::Completed
        }
    }

    /// Forgets the errors that were shown. At a prompt or in a continuous run, one that was dealt
    /// with is not the command's failure.
    pub(super) fn forgive(&self) {
        self.has_shown_errors.store(false, Ordering::Relaxed);
    }
}

/// Whether the reader of standard output has closed it.
static IS_UNREAD: AtomicBool = AtomicBool::new(false);

/// Writes a result. When its reader has had enough, as `head` does, the command still does the
/// rest of its work.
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

/// The rows as aligned columns, without lines between them.
pub(super) fn columns(rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let mut table = Table::new();
    table.load_preset(presets::NOTHING).add_rows(rows);
    table
        .lines()
        .map(|line| format!("{}\n", line.trim_end()))
        .join("")
}

/// The text with its control characters escaped. A user's data must not be able to command the
/// terminal.
pub(super) fn harmless(text: &str) -> String {
    let mut escaped = String::new();
    for character in text.chars() {
        if character.is_control() && character != '\n' {
            escaped.extend(character.escape_default());
        } else {
            escaped.push(character);
        }
    }
    escaped
}

/// The line that the user types after a prompt.
pub(super) fn ask(prompt: &str) -> Result<String> {
    eprint!("{prompt} ");
    let mut answer = String::new();
    std::io::stdin().read_line(&mut answer).map_err(io_error)?;
    Ok(answer.trim().to_owned())
}

pub(super) fn confirms(question: &str) -> Result<bool> {
    let answer = ask(&format!("{question} [y/N]"))?.to_lowercase();
    Ok(answer == "y" || answer == "yes")
}
