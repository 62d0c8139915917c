//! `run`, once or on a schedule, and its summary.

use anstyle::{AnsiColor, Style};
use itertools::Itertools;
use lakeloom_core::report::{DatasetReport, Refresh, Report, Status, word};
use lakeloom_core::{Selection, protocol};
use lakeloom_sql::diagnostic::{Diagnostic, Result, count};
use serde_json::json;

use super::arguments::Run;
use super::schedule::Schedule;
use super::{Invocation, init, interrupt, terminal};
use crate::python::Subprocess;

pub(super) async fn run(invocation: &Invocation, arguments: Run) -> Result<()> {
    let schedule = Schedule::of(&arguments, invocation).await?;
    let Run {
        refresh,
        full_refresh,
        full_refresh_all,
        json,
        verify,
        remote,
        ..
    } = arguments;
    let selection = Selection {
        refresh,
        full_refresh,
        full_refresh_all,
        verify,
    };
    if let Some(schedule) = schedule {
        return run_on(schedule, invocation, selection, remote.as_deref(), json).await;
    }
    let report = invocation
        .terminal
        .diagnostics
        .check(update(invocation, &selection, remote.as_deref()).await);
    show(
        invocation,
        report.as_ref(),
        &invocation.terminal.diagnostics.take(),
        json,
    )
}

async fn update(
    invocation: &Invocation,
    selection: &Selection,
    remote: Option<&str>,
) -> Result<Report> {
    init::set_up(invocation).await?;
    let workspace = invocation.open().await?;
    match remote {
        Some(address) => {
            workspace
                .run_on_spark(
                    selection,
                    &Subprocess::spark_client(address, invocation.repeats)?,
                )
                .await
        }
        None => workspace.run(selection).await,
    }
}

/// Ctrl-C lets the update under way finish. A failed one is tried again, and a continuous run shows its failure once.
async fn run_on(
    mut schedule: Schedule,
    invocation: &Invocation,
    mut selection: Selection,
    remote: Option<&str>,
    json: bool,
) -> Result<()> {
    let mut interrupted = interrupt::listen(invocation.terminal.clone())?;
    let mut last_round: Option<Vec<Diagnostic>> = None;
    let mut waits = matches!(schedule, Schedule::Cron(_));
    if waits {
        invocation
            .terminal
            .say(&format!("{} Ctrl-C stops.", schedule.describe()?));
    }
    loop {
        if std::mem::replace(&mut waits, true) {
            tokio::select! {
                biased;
                _ = &mut interrupted => return Ok(()),
                due = schedule.wait() => due?,
            }
        }
        let report = invocation
            .terminal
            .diagnostics
            .check(update(invocation, &selection, remote).await);
        let diagnostics = invocation.terminal.diagnostics.take();
        let is_among = |others: &[Diagnostic], it: &Diagnostic| {
            others.iter().any(|other| other.message == it.message)
        };
        let says_something_new = last_round
            .filter(|_| invocation.options.continuous)
            .is_none_or(|last| {
                let is_mended = last
                    .iter()
                    .any(|old| old.is_error() && !is_among(&diagnostics, old));
                is_mended || diagnostics.iter().any(|new| !is_among(&last, new))
            });
        if says_something_new
            || report
                .iter()
                .flat_map(|report| &report.datasets)
                .any(DatasetReport::did_work)
        {
            invocation.terminal.forgive();
            show(invocation, report.as_ref(), &diagnostics, json)?;
            invocation
                .terminal
                .say(&format!("{} Ctrl-C stops.", schedule.describe()?));
        }
        last_round = Some(diagnostics);
        if report.is_some_and(|report| !report.datasets.is_empty()) {
            let refresh = [selection.refresh, selection.full_refresh].concat();
            selection = Selection {
                refresh,
                verify: selection.verify,
                ..Selection::default()
            };
        }
    }
}

fn show(
    invocation: &Invocation,
    report: Option<&Report>,
    diagnostics: &[Diagnostic],
    json: bool,
) -> Result<()> {
    invocation.terminal.show(diagnostics);
    if json {
        let mut object = report.map_or_else(|| json!({"datasets": []}), |report| json!(report));
        object["status"] = json!(if invocation.terminal.has_shown_errors() {
            Status::Failed
        } else {
            Status::Completed
        });
        object["diagnostics"] = diagnostics.iter().map(protocol::diagnostic).collect();
        return terminal::print(&format!("{object}\n"));
    }
    match report.filter(|report| !report.datasets.is_empty() || report.status == Status::Completed)
    {
        Some(report) => terminal::print(&summary(report)),
        None => {
            invocation.terminal.say("No dataset was refreshed.");
            Ok(())
        }
    }
}

fn seconds(millis: u64) -> String {
    format!("{:.2} s", millis as f64 / 1000.0)
}

fn rows(dataset: &DatasetReport) -> String {
    let counts = [
        (
            dataset.rows_deleted * u64::from(dataset.refresh != Refresh::Full),
            "deleted",
        ),
        (dataset.rows_dropped, "dropped"),
        (dataset.rows_late, "dropped as late"),
    ];
    let more = counts
        .iter()
        .filter(|(rows, _)| *rows > 0)
        .map(|(rows, what)| format!(", {rows} {what}"))
        .join("");
    if dataset.did_work() {
        format!("{}{more}", dataset.rows_written)
    } else {
        String::new()
    }
}

fn summary(report: &Report) -> String {
    let use_colour =
        anstream::AutoStream::choice(&std::io::stdout()) != anstream::ColorChoice::Never;
    let paint = |style: Style, text: &str| {
        if use_colour {
            format!("{style}{text}{style:#}")
        } else {
            text.to_owned()
        }
    };
    let line = |dataset: &DatasetReport| {
        let mode = if dataset.status == Status::Completed {
            word(dataset.refresh)
        } else {
            word(dataset.status)
        };
        vec![
            dataset.name.clone(),
            mode,
            rows(dataset),
            seconds(dataset.duration_ms),
            terminal::harmless(&dataset.reason),
        ]
    };
    let header = ["dataset", "refresh", "rows", "time", "reason"]
        .map(String::from)
        .to_vec();
    let table = terminal::columns([header].into_iter().chain(report.datasets.iter().map(line)));
    let mut lines = table.lines();
    let mut text = format!(
        " {}\n",
        paint(Style::new().bold(), lines.next().unwrap_or_default())
    );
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
                &format!(
                    "  {name} is inactive: it is not defined any more, and keeps its rows until it is dropped"
                )
            )
        );
    }
    if let verified @ 1.. = report
        .datasets
        .iter()
        .filter(|dataset| dataset.verified == Some(true))
        .count()
    {
        text += &format!(
            "\nVerified {} against a full recompute",
            count(verified as u64, "view")
        );
    }
    let sources = if report.files.is_empty() {
        String::new()
    } else {
        format!(", from {}", report.files.join(", "))
    };
    let verdict = if report.status == Status::Completed {
        "Completed"
    } else {
        "Failed"
    };
    text + &format!(
        "\n{} in {}{sources}\n",
        paint(Style::new().bold(), verdict),
        seconds(report.duration_ms)
    )
}
