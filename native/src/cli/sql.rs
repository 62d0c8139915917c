//! `sql`, which runs statements and shows what each gives.

use std::io::{self, IsTerminal};

use lakeloom_core::Workspace;
use lakeloom_sql::diagnostic::span::Document;
use lakeloom_sql::diagnostic::{Error, Kind, Result};
use lakeloom_sql::syntax::script;
use rustyline::DefaultEditor;
use rustyline::error::ReadlineError;

use super::arguments::RowFormat;
use super::screen::Screen;
use super::{Invocation, ctrl_c};
use crate::machine::io_error;

/// Runs the `statements`. Without any, it runs its standard input, or opens a prompt.
pub(super) async fn sql(
    invocation: &Invocation,
    statements: Option<String>,
    format: RowFormat,
) -> Result<()> {
    let mut workspace = invocation.open().await?;
    let mut screen = Screen::new(&invocation.terminal, format);
    let text = match statements {
        Some(text) => text,
        None if io::stdin().is_terminal() => {
            return prompt(invocation, &mut workspace, &mut screen).await;
        }
        None => io::read_to_string(io::stdin()).map_err(io_error)?,
    };
    workspace
        .run_cell(Document::new("sql", text), "sql", &mut screen)
        .await?;
    Ok(())
}

/// Runs statements as the user types them. One that fails or is interrupted does not end the prompt.
async fn prompt(
    invocation: &Invocation,
    workspace: &mut Workspace,
    screen: &mut Screen<'_>,
) -> Result<()> {
    let terminal = &invocation.terminal;
    ctrl_c::forward_to(invocation.interrupt.clone(), terminal.clone())?;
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
            let result = workspace
                .run_cell(Document::new("sql", text), "sql", screen)
                .await;
            invocation.interrupt.clear();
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
