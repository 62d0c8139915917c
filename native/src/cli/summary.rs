//! The report of an update, as the table that `run` prints.

use anstream::{AutoStream, ColorChoice};
use anstyle::{AnsiColor, Style};
use lakeloom_core::report::{DatasetReport, ExpectationReport, Refresh, Report, Status, word};
use lakeloom_sql::diagnostic::count;

use super::terminal;

const HEADER: [&str; 5] = ["dataset", "refresh", "rows", "time", "reason"];

const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();
const GREEN: Style = AnsiColor::Green.on_default();
const RED: Style = AnsiColor::Red.on_default();
const YELLOW: Style = AnsiColor::Yellow.on_default();

/// A line for each dataset, then those that are inactive, then the verdict.
pub(super) fn summary(report: &Report) -> String {
    let mut text = table(&report.datasets);
    for name in &report.inactive {
        let note = format!(
            "  {name} is inactive: it is not defined any more, and keeps its rows until it is \
             dropped"
        );
        text += &format!("{}\n", paint(DIM, &note));
    }
    let is_verified = |dataset: &&DatasetReport| dataset.verified == Some(true);
    let verified = report.datasets.iter().filter(is_verified).count();
    if verified > 0 {
        let views = count(verified as u64, "view");
        text += &format!("\nVerified {views} against a full recompute");
    }
    text + &format!("\n{}\n", verdict(report))
}

/// The datasets in aligned columns, each with the expectations that its rows broke below it.
fn table(datasets: &[DatasetReport]) -> String {
    let mut rows = vec![HEADER.map(String::from).to_vec()];
    rows.extend(datasets.iter().map(cells));
    let aligned = terminal::columns(rows);
    let mut lines = aligned.lines();
    let header = lines.next().unwrap_or_default();
    let mut text = format!(" {}\n", paint(BOLD, header));
    for (line, dataset) in lines.zip(datasets) {
        text += &format!("{}{line}\n", mark(dataset));
        for expectation in &dataset.expectations {
            if expectation.failed > 0 {
                text += &format!("{}\n", paint(YELLOW, &violations(expectation)));
            }
        }
    }
    text
}

/// A dataset's values under the [`HEADER`].
fn cells(dataset: &DatasetReport) -> Vec<String> {
    let refresh = match dataset.status {
        Status::Completed => word(dataset.refresh),
        status => word(status),
    };
    vec![
        dataset.name.clone(),
        refresh,
        row_counts(dataset),
        seconds(dataset.duration_ms),
        terminal::harmless(&dataset.reason),
    ]
}

/// The rows that were written, and any that were deleted or dropped, as in "7, 2 dropped".
fn row_counts(dataset: &DatasetReport) -> String {
    if !dataset.did_work() {
        return String::new();
    }
    let mut text = dataset.rows_written.to_string();
    if dataset.rows_deleted > 0 && dataset.refresh != Refresh::Full {
        text += &format!(", {} deleted", dataset.rows_deleted);
    }
    if dataset.rows_dropped > 0 {
        text += &format!(", {} dropped", dataset.rows_dropped);
    }
    if dataset.rows_late > 0 {
        text += &format!(", {} dropped as late", dataset.rows_late);
    }
    text
}

/// The sign at the start of a dataset's line.
fn mark(dataset: &DatasetReport) -> String {
    match (dataset.status, dataset.refresh) {
        (Status::Failed, _) => paint(RED, "✗"),
        (Status::Skipped, _) => paint(YELLOW, "-"),
        (_, Refresh::None) => paint(DIM, "·"),
        _ => paint(GREEN, "✓"),
    }
}

fn violations(expectation: &ExpectationReport) -> String {
    let ExpectationReport { name, failed, .. } = expectation;
    let checked = count(expectation.passed + failed, "row");
    let action = word(expectation.action);
    format!("    {failed} of {checked} broke `{name}` ({action})")
}

/// The last line: how the update ended, how long it took, and from which source files.
fn verdict(report: &Report) -> String {
    let ending = match report.status {
        Status::Completed => "Completed",
        _ => "Failed",
    };
    let mut text = format!("{} in {}", paint(BOLD, ending), seconds(report.duration_ms));
    if !report.files.is_empty() {
        text += &format!(", from {}", report.files.join(", "));
    }
    text
}

fn seconds(millis: u64) -> String {
    format!("{:.2} s", millis as f64 / 1000.0)
}

/// The text in a style, if standard output takes colours.
fn paint(style: Style, text: &str) -> String {
    match AutoStream::choice(&std::io::stdout()) {
        ColorChoice::Never => text.to_owned(),
        _ => format!("{style}{text}{style:#}"),
    }
}
