//! `run`, once or on a schedule.

use lakeloom_core::Selection;
use lakeloom_core::protocol::ShownDiagnostic;
use lakeloom_core::report::{DatasetReport, Report, Status};
use lakeloom_sql::diagnostic::{Diagnostic, Result};
use serde_json::json;

use super::arguments::RunArguments;
use super::schedule::Schedule;
use super::summary::summary;
use super::{Invocation, bundle, ctrl_c, init, setup, terminal};
use crate::python::Subprocess;

/// Runs updates, and shows how each went.
struct Runner<'a> {
    invocation: &'a Invocation,
    /// The datasets of the next update.
    selection: Selection,
    /// The address of the Spark cluster that does the work, if one does.
    remote: Option<String>,
    prints_json: bool,
}

/// What one update has come to.
struct Round {
    /// The report, unless the update failed before it had one.
    report: Option<Report>,
    diagnostics: Vec<Diagnostic>,
}

pub(super) async fn run(invocation: &Invocation, arguments: RunArguments) -> Result<()> {
    let schedule = Schedule::of(&arguments, invocation).await?;
    let selection = Selection {
        refresh: arguments.refresh,
        full_refresh: arguments.full_refresh,
        full_refresh_all: arguments.full_refresh_all,
        verify: arguments.verify,
        focus: None,
    };
    let runner = Runner {
        invocation,
        selection,
        remote: arguments.remote,
        prints_json: arguments.json,
    };
    match schedule {
        Some(schedule) => runner.repeat(schedule).await,
        None => runner.once().await,
    }
}

impl Runner<'_> {
    /// One update of the pipeline, or of each of a bundle's.
    async fn once(&self) -> Result<()> {
        let mut pipelines = Vec::new();
        if self.selection.refresh.is_empty() && self.selection.full_refresh.is_empty() {
            pipelines = bundle::unchosen_pipelines(self.invocation).await?;
        }
        if pipelines.is_empty() {
            return self.update_and_show().await;
        }
        for pipeline in &pipelines {
            self.invocation
                .terminal
                .say(&format!("Pipeline {}", pipeline.key));
            let runner = Runner {
                invocation: &pipeline.invocation,
                selection: self.selection.clone(),
                remote: self.remote.clone(),
                prints_json: self.prints_json,
            };
            runner.update_and_show().await?;
        }
        Ok(())
    }

    async fn update_and_show(&self) -> Result<()> {
        let mut round = self.round().await;
        setup::advise(self.invocation, &mut round.diagnostics).await;
        self.show(&round)
    }

    /// Updates until Ctrl-C, which lets the update under way finish. A failed one is tried again,
    /// and a continuous run shows its failure once.
    async fn repeat(mut self, mut schedule: Schedule) -> Result<()> {
        let terminal = &self.invocation.terminal;
        let mut interrupted = ctrl_c::listen(terminal.clone())?;
        let mut last_round: Option<Round> = None;
        let starts_at_once = !matches!(schedule, Schedule::Cron(_));
        if !starts_at_once {
            self.announce(&schedule)?;
        }
        loop {
            if last_round.is_some() || !starts_at_once {
                tokio::select! {
                    biased;
                    _ = &mut interrupted => return Ok(()),
                    due = schedule.wait() => due?,
                }
            }
            let round = self.round().await;
            let is_shown = match &last_round {
                Some(last) if self.invocation.options.continuous => round.has_news_since(last),
                _ => true,
            };
            if is_shown {
                terminal.forgive();
                self.show(&round)?;
                self.announce(&schedule)?;
            }
            if !round.datasets().is_empty() {
                self.selection = without_full_refresh(self.selection);
            }
            last_round = Some(round);
        }
    }

    /// Runs one update, and takes its diagnostics.
    async fn round(&self) -> Round {
        let diagnostics = &self.invocation.terminal.diagnostics;
        let report = diagnostics.check(self.update().await);
        Round {
            report,
            diagnostics: diagnostics.take(),
        }
    }

    async fn update(&self) -> Result<Report> {
        init::set_up(self.invocation).await?;
        let workspace = self.invocation.open().await?;
        let Some(address) = &self.remote else {
            return workspace.run(&self.selection).await;
        };
        let client = Subprocess::spark_client(address, self.invocation.ctrl_c)?;
        workspace.run_on_spark(&self.selection, &client).await
    }

    /// Says what the run waits for.
    fn announce(&self, schedule: &Schedule) -> Result<()> {
        let next = schedule.describe()?;
        self.invocation
            .terminal
            .say(&format!("{next} Ctrl-C stops."));
        Ok(())
    }

    fn show(&self, round: &Round) -> Result<()> {
        let terminal = &self.invocation.terminal;
        terminal.show(&round.diagnostics);
        if self.prints_json {
            return self.print_json(round);
        }
        if let Some(report) = &round.report
            && (!report.datasets.is_empty() || report.status == Status::Completed)
        {
            return terminal::print(&summary(report));
        }
        terminal.say("No dataset was refreshed.");
        Ok(())
    }

    fn print_json(&self, round: &Round) -> Result<()> {
        let mut object = match &round.report {
            Some(report) => json!(report),
            None => json!({"datasets": []}),
        };
        object["status"] = json!(self.invocation.terminal.status());
        object["diagnostics"] = json!(ShownDiagnostic::all(&round.diagnostics));
        terminal::print(&format!("{object}\n"))
    }
}

impl Round {
    fn datasets(&self) -> &[DatasetReport] {
        match &self.report {
            Some(report) => &report.datasets,
            None => &[],
        }
    }

    /// Whether an error is gone, a diagnostic is new, or a dataset did work.
    fn has_news_since(&self, last: &Self) -> bool {
        let is_mended = |old: &Diagnostic| old.is_error() && !self.has_message_of(old);
        last.diagnostics.iter().any(is_mended)
            || self.diagnostics.iter().any(|new| !last.has_message_of(new))
            || self.datasets().iter().any(DatasetReport::did_work)
    }

    fn has_message_of(&self, other: &Diagnostic) -> bool {
        self.diagnostics
            .iter()
            .any(|own| own.message == other.message)
    }
}

/// The same datasets, for the later updates of a run: only the first builds them anew.
fn without_full_refresh(selection: Selection) -> Selection {
    Selection {
        refresh: [selection.refresh, selection.full_refresh].concat(),
        verify: selection.verify,
        ..Selection::default()
    }
}
