//! `run`, once or continuously, and its summary.

use std::time::Duration;

use anstyle::{AnsiColor, Style};
use itertools::Itertools;
use lakeloom_core::error::{Diagnostic, Result, count};
use lakeloom_core::protocol;
use lakeloom_core::refresh::Selection;
use lakeloom_core::report::{DatasetReport, Refresh, Report, Status, word};
use serde_json::json;

use super::arguments::Run;
use super::{Context, init, terminal};

/// How long a continuous run waits before it looks for new files and commits.
const PAUSE: Duration = Duration::from_millis(500);

pub async fn run(context: &Context, arguments: Run) -> Result<()> {
    let Run { refresh, full_refresh, full_refresh_all, json, continuous, verify } = arguments;
    let selection = Selection { refresh, full_refresh, full_refresh_all, verify };
    if continuous {
        return run_continuously(context, selection, json).await;
    }
    let report = context.terminal.diagnostics.check(update(context, &selection).await);
    show(context, report.as_ref(), &context.terminal.diagnostics.take(), json)
}

async fn update(context: &Context, selection: &Selection) -> Result<Report> {
    init::set_up(context).await?;
    context.open().await?.run(selection).await
}

/// Ctrl-C lets the update under way finish. A failure is shown once, and tried again until it is mended.
async fn run_continuously(context: &Context, mut selection: Selection, json: bool) -> Result<()> {
    let mut interrupted = tokio::spawn(tokio::signal::ctrl_c());
    let mut last_round: Option<Vec<Diagnostic>> = None;
    loop {
        let report = context.terminal.diagnostics.check(update(context, &selection).await);
        let diagnostics = context.terminal.diagnostics.take();
        let is_among = |others: &[Diagnostic], it: &Diagnostic| others.iter().any(|other| other.message == it.message);
        let says_something_new = last_round.is_none_or(|last| {
            let is_mended = last.iter().any(|old| old.is_error() && !is_among(&diagnostics, old));
            is_mended || diagnostics.iter().any(|new| !is_among(&last, new))
        });
        if says_something_new || report.iter().flat_map(|report| &report.datasets).any(DatasetReport::did_work) {
            context.terminal.forgive();
            show(context, report.as_ref(), &diagnostics, json)?;
            context.terminal.say("Waiting for new data. Ctrl-C stops.");
        }
        last_round = Some(diagnostics);
        if report.is_some_and(|report| !report.datasets.is_empty()) {
            let refresh = [selection.refresh, selection.full_refresh].concat();
            selection = Selection { refresh, verify: selection.verify, ..Selection::default() };
        }
        tokio::select! {
            _ = &mut interrupted => return Ok(()),
            () = tokio::time::sleep(PAUSE) => {}
        }
    }
}

fn show(context: &Context, report: Option<&Report>, diagnostics: &[Diagnostic], json: bool) -> Result<()> {
    context.terminal.show(diagnostics);
    if json {
        let mut object = report.map_or_else(|| json!({"datasets": []}), |report| json!(report));
        object["status"] = json!(if context.terminal.has_shown_errors() { Status::Failed } else { Status::Completed });
        object["diagnostics"] = diagnostics.iter().map(protocol::diagnostic).collect();
        return terminal::print(&format!("{object}\n"));
    }
    match report.filter(|report| !report.datasets.is_empty() || report.status == Status::Completed) {
        Some(report) => terminal::print(&summary(report)),
        None => {
            context.terminal.say("No dataset was refreshed.");
            Ok(())
        }
    }
}

fn seconds(millis: u64) -> String {
    format!("{:.2} s", millis as f64 / 1000.0)
}

fn rows(dataset: &DatasetReport) -> String {
    let counts = [
        (dataset.rows_deleted * u64::from(dataset.refresh != Refresh::Full), "deleted"),
        (dataset.rows_dropped, "dropped"),
    ];
    let more = counts.iter().filter(|(rows, _)| *rows > 0).map(|(rows, what)| format!(", {rows} {what}")).join("");
    if dataset.did_work() { format!("{}{more}", dataset.rows_written) } else { String::new() }
}

fn summary(report: &Report) -> String {
    let use_colour = anstream::AutoStream::choice(&std::io::stdout()) != anstream::ColorChoice::Never;
    let paint = |style: Style, text: &str| if use_colour { format!("{style}{text}{style:#}") } else { text.to_owned() };
    let line = |dataset: &DatasetReport| {
        let mode = if dataset.status == Status::Completed { word(dataset.refresh) } else { word(dataset.status) };
        vec![
            dataset.name.clone(),
            mode,
            rows(dataset),
            seconds(dataset.duration_ms),
            terminal::harmless(&dataset.reason),
        ]
    };
    let header = ["dataset", "refresh", "rows", "time", "reason"].map(String::from).to_vec();
    let table = terminal::columns([header].into_iter().chain(report.datasets.iter().map(line)));
    let mut lines = table.lines();
    let mut text = format!(" {}\n", paint(Style::new().bold(), lines.next().unwrap_or_default()));
    for (line, dataset) in lines.zip(&report.datasets) {
        let (mark, style) = match (dataset.status, dataset.refresh) {
            (Status::Failed, _) => ("✗", AnsiColor::Red.on_default()),
            (Status::Skipped, _) => ("-", AnsiColor::Yellow.on_default()),
            (_, Refresh::None) => ("·", Style::new().dimmed()),
            _ => ("✓", AnsiColor::Green.on_default()),
        };
        text += &format!("{}{line}\n", paint(style, mark));
        for rule in dataset.expectations.iter().filter(|rule| rule.failed > 0) {
            let note = format!(
                "    {} of {} broke `{}` ({})",
                rule.failed,
                count(rule.passed + rule.failed, "row"),
                rule.name,
                word(rule.action)
            );
            text += &format!("{}\n", paint(AnsiColor::Yellow.on_default(), &note));
        }
    }
    for name in &report.inactive {
        text += &format!(
            "{}\n",
            paint(
                Style::new().dimmed(),
                &format!("  {name} is inactive: it is not defined any more, and keeps its rows until it is dropped")
            )
        );
    }
    if let verified @ 1.. = report.datasets.iter().filter(|dataset| dataset.verified == Some(true)).count() {
        text += &format!("\nVerified {} against a full recompute", count(verified as u64, "view"));
    }
    let sources = if report.files.is_empty() { String::new() } else { format!(", from {}", report.files.join(", ")) };
    let verdict = if report.status == Status::Completed { "Completed" } else { "Failed" };
    text + &format!("\n{} in {}{sources}\n", paint(Style::new().bold(), verdict), seconds(report.duration_ms))
}
