//! `exec`, which runs a script or a notebook, and shows or records what each cell gives.

use std::fs;
use std::sync::Arc;

use async_trait::async_trait;
use itertools::Itertools;
use lakeloom_core::protocol::{Outcomes, ShownDiagnostic, ShownOutcome};
use lakeloom_core::report::{Event, Observer, Status};
use lakeloom_core::{CellOutput, CellReport, ExecOptions, Outcome, Output};
use lakeloom_sql::diagnostic::{Diagnostic, Result, bail, count};
use serde_json::{Value, json};

use super::arguments::ExecArguments;
use super::output::TABLE_ROWS;
use super::screen::Screen;
use super::terminal::{self, Terminal};
use super::{Invocation, ctrl_c, jupyter};
use crate::embedded;
use crate::machine::io_error;

/// A cell with all that it has shown.
pub(super) struct RecordedCell {
    pub report: CellReport,
    pub outcomes: Vec<ShownOutcome>,
}

/// An output that keeps each cell's outcomes, and shows only its diagnostics.
struct Recorder<'a> {
    terminal: &'a Terminal,
    outcomes: Outcomes,
    cells: Vec<RecordedCell>,
}

pub(super) async fn exec(invocation: &Invocation, arguments: ExecArguments) -> Result<()> {
    let terminal = &invocation.terminal;
    ctrl_c::forward_to(invocation.interrupt.clone(), terminal.clone())?;
    let failed = if arguments.json || arguments.output.is_some() {
        record(invocation, &arguments).await?
    } else {
        let mut screen = Screen::new(terminal, arguments.format);
        let result = run(invocation, &arguments, &mut screen).await;
        terminal.diagnostics.check(result);
        screen.failed
    };
    terminal.flush();
    if arguments.keep_going && !failed.is_empty() {
        let cells = count(failed.len() as u64, "cell");
        terminal.say(&format!("{cells} failed: {}", failed.iter().join(", ")));
    }
    Ok(())
}

async fn run(
    invocation: &Invocation,
    arguments: &ExecArguments,
    output: &mut dyn CellOutput,
) -> Result<()> {
    let options = ExecOptions {
        cells: arguments.cells.clone(),
        variables: arguments.set.iter().cloned().collect(),
        keep_going: arguments.keep_going,
    };
    let mut workspace = invocation.open().await?;
    workspace.exec(&arguments.file, options, output).await
}

/// Runs the file for `--json` or `-o`, and gives the numbers of the cells that have failed.
async fn record(invocation: &Invocation, arguments: &ExecArguments) -> Result<Vec<usize>> {
    if let Some(path) = &arguments.output
        && path
            .extension()
            .is_none_or(|extension| extension != "ipynb")
    {
        bail!(
            Invalid,
            "`-o` writes a Jupyter notebook, so its name ends in .ipynb"
        );
    }
    let terminal = &invocation.terminal;
    let mut recorder = Recorder {
        terminal,
        outcomes: Outcomes::new(Some(TABLE_ROWS), printing(!arguments.json)),
        cells: Vec::new(),
    };
    // The notebook's own code may change its file.
    let original = fs::read(invocation.folder.join(&arguments.file)).unwrap_or_default();
    let result = run(invocation, arguments, &mut recorder).await;
    terminal.diagnostics.check(result);
    let of_file = terminal.diagnostics.take();
    terminal.show(&of_file);

    let cells = recorder.cells;
    if arguments.json {
        terminal::print(&format!("{}\n", report(&cells, &of_file, terminal)))?;
    }
    if let Some(path) = arguments.output.as_ref().filter(|_| !cells.is_empty()) {
        let notebook = jupyter::notebook(&original, &cells);
        let text = format!("{notebook:#}\n");
        embedded::write(&invocation.folder.join(path), text.as_bytes()).map_err(io_error)?;
        terminal.say(&format!("Saved {}", path.display()));
    }
    let reports = cells.iter().map(|cell| &cell.report);
    let failed = reports.filter(|report| report.status == Status::Failed);
    Ok(failed.map(|report| report.number).collect())
}

/// An observer that passes on what Python prints, if that `is_wanted`.
fn printing(is_wanted: bool) -> Observer {
    Arc::new(move |event| {
        if is_wanted && let Event::Printed { text } = event {
            terminal::print(&text).ok();
        }
    })
}

/// What `--json` prints.
fn report(cells: &[RecordedCell], of_file: &[Diagnostic], terminal: &Terminal) -> Value {
    let describe = |RecordedCell { report, outcomes }: &RecordedCell| {
        json!({
            "number": report.number,
            "language": report.language,
            "status": report.status,
            "duration_ms": report.duration.as_secs_f64() * 1000.0,
            "outputs": outcomes,
            "diagnostics": ShownDiagnostic::all(&report.diagnostics),
        })
    };
    json!({
        "status": terminal.status(),
        "cells": cells.iter().map(describe).collect_vec(),
        "diagnostics": ShownDiagnostic::all(of_file),
    })
}

#[async_trait(?Send)]
impl Output for Recorder<'_> {
    async fn show(&mut self, outcome: Outcome) -> Result<()> {
        match outcome {
            Outcome::Done(message) if message.is_empty() => Ok(()),
            outcome => self.outcomes.show(outcome).await,
        }
    }
}

impl CellOutput for Recorder<'_> {
    fn end_cell(&mut self, report: CellReport) {
        self.terminal.show(&report.diagnostics);
        let outcomes = self.outcomes.take();
        self.cells.push(RecordedCell { report, outcomes });
    }
}
