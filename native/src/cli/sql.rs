//! `sql` and `exec`, which run statements and show what each gives.

use std::io::{self, IsTerminal};
use std::ops::RangeInclusive;

use async_trait::async_trait;
use lakeloom_core::{Outcome, Output, Workspace};
use lakeloom_sql::diagnostic::{Error, Kind, Result};
use lakeloom_sql::syntax::script;
use rustyline::DefaultEditor;
use rustyline::error::ReadlineError;

use super::arguments::RowFormat;
use super::terminal::{self, Terminal};
use super::{Invocation, output};
use crate::machine::io_error;

/// Runs the `statements`. Without any, it runs its standard input, or opens a prompt.
pub(super) async fn sql(
    invocation: &Invocation,
    statements: Option<String>,
    format: RowFormat,
) -> Result<()> {
    let mut workspace = invocation.open().await?;
    let terminal = &invocation.terminal;
    let mut screen = Screen { terminal, format };
    let text = match statements {
        Some(text) => text,
        None if io::stdin().is_terminal() => return prompt(&mut workspace, &mut screen).await,
        None => io::read_to_string(io::stdin()).map_err(io_error)?,
    };
    workspace.sql(&text, &mut screen).await
}

/// Runs a script or a notebook: the given `cells` of it, or all.
pub(super) async fn exec(
    invocation: &Invocation,
    file: &str,
    cells: Option<&[RangeInclusive<usize>]>,
    variables: Vec<(String, String)>,
    format: RowFormat,
) -> Result<()> {
    let mut workspace = invocation.open().await?;
    let terminal = &invocation.terminal;
    let mut screen = Screen { terminal, format };
    let variables = variables.into_iter().collect();
    workspace.exec(file, cells, &variables, &mut screen).await
}

/// The terminal as the place where the outcomes of statements go.
struct Screen<'a> {
    terminal: &'a Terminal,
    format: RowFormat,
}

#[async_trait(?Send)]
impl Output for Screen<'_> {
    async fn show(&mut self, outcome: Outcome) -> Result<()> {
        self.terminal.flush();
        match outcome {
            Outcome::Rows(rows) => output::print_rows(rows, self.format).await?,
            Outcome::Printed(text) => terminal::print(&text)?,
            Outcome::Done(message) if message.is_empty() => {}
            Outcome::Done(message)
            | Outcome::Changed {
                summary: message, ..
            } => self.terminal.say(&message),
        }
        Ok(())
    }
}

/// Runs statements as the user types them. One that fails does not end the prompt.
async fn prompt(workspace: &mut Workspace, screen: &mut Screen<'_>) -> Result<()> {
    let terminal = screen.terminal;
    let mut editor = DefaultEditor::new().map_err(editor_error)?;
    let mut typed = String::new();
    terminal.say("End a statement with a semicolon. Ctrl-D leaves.");
    loop {
        let prompt = if typed.is_empty() { "sql> " } else { "...> " };
        match editor.readline(prompt) {
            Ok(line) if typed.is_empty() && is_exit(&line) => return Ok(()),
            Ok(line) => typed += &(line + "\n"),
            Err(ReadlineError::Interrupted) => typed.clear(),
            Err(ReadlineError::Eof) => return Ok(()),
            Err(error) => return Err(editor_error(error)),
        }
        if script::is_complete(&typed) {
            let text = std::mem::take(&mut typed);
            editor
                .add_history_entry(text.trim_end())
                .map_err(editor_error)?;
            let result = workspace.sql(&text, screen).await;
            terminal.diagnostics.check(result);
            terminal.flush();
            terminal.forgive();
        }
    }
}

fn is_exit(line: &str) -> bool {
    matches!(line.trim().trim_end_matches(';'), "exit" | "quit")
}

fn editor_error(error: ReadlineError) -> Error {
    Kind::Storage.error(format!("the terminal failed: {error}"))
}
