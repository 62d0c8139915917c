//! `sql` and `exec`.

use std::io::IsTerminal;
use std::ops::RangeInclusive;

use async_trait::async_trait;
use lakeloom_core::{Outcome, Output, Workspace};
use lakeloom_sql::diagnostic::{Kind, Result};
use lakeloom_sql::syntax::script;
use rustyline::DefaultEditor;
use rustyline::error::ReadlineError;

use super::arguments::RowFormat;
use super::terminal::{self, Terminal};
use super::{Invocation, output};
use crate::machine::io_error;

pub(super) async fn sql(
    invocation: &Invocation,
    statements: Option<String>,
    format: RowFormat,
) -> Result<()> {
    let mut workspace = invocation.open().await?;
    let text = match statements {
        Some(text) => text,
        None if std::io::stdin().is_terminal() => {
            return prompt(invocation, &mut workspace, format).await;
        }
        None => std::io::read_to_string(std::io::stdin()).map_err(io_error)?,
    };
    workspace
        .sql(&text, &mut Screen(&invocation.terminal, format))
        .await
}

pub(super) async fn exec(
    invocation: &Invocation,
    file: &str,
    cells: Option<&[RangeInclusive<usize>]>,
    variables: Vec<(String, String)>,
    format: RowFormat,
) -> Result<()> {
    let mut workspace = invocation.open().await?;
    workspace
        .exec(
            file,
            cells,
            &variables.into_iter().collect(),
            &mut Screen(&invocation.terminal, format),
        )
        .await
}

struct Screen<'a>(&'a Terminal, RowFormat);

#[async_trait(?Send)]
impl Output for Screen<'_> {
    async fn show(&mut self, outcome: Outcome) -> Result<()> {
        self.0.flush();
        match outcome {
            Outcome::Rows(rows) => output::print_rows(rows, self.1).await?,
            Outcome::Printed(text) => terminal::print(&text)?,
            Outcome::Done(message) if message.is_empty() => {}
            Outcome::Done(message) => self.0.say(&message),
        }
        Ok(())
    }
}

async fn prompt(
    invocation: &Invocation,
    workspace: &mut Workspace,
    format: RowFormat,
) -> Result<()> {
    let broken =
        |error: ReadlineError| Kind::Storage.error(format!("the terminal failed: {error}"));
    let (mut editor, mut text) = (DefaultEditor::new().map_err(broken)?, String::new());
    invocation
        .terminal
        .say("End a statement with a semicolon. Ctrl-D leaves.");
    loop {
        match editor.readline(if text.is_empty() { "sql> " } else { "...> " }) {
            Ok(line)
                if text.is_empty()
                    && ["exit", "quit"].contains(&line.trim().trim_end_matches(';')) =>
            {
                return Ok(());
            }
            Ok(line) => text += &(line + "\n"),
            Err(ReadlineError::Interrupted) => text.clear(),
            Err(ReadlineError::Eof) => return Ok(()),
            Err(error) => return Err(broken(error)),
        }
        if script::is_complete(&text) {
            let text = std::mem::take(&mut text);
            editor.add_history_entry(text.trim_end()).map_err(broken)?;
            invocation.terminal.diagnostics.check(
                workspace
                    .sql(&text, &mut Screen(&invocation.terminal, format))
                    .await,
            );
            invocation.terminal.flush();
            invocation.terminal.forgive();
        }
    }
}
