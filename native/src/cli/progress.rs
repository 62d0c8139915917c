//! A live line for each dataset while it refreshes. Nothing is drawn unless standard error is a terminal.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use indicatif::{MultiProgress, ProgressBar, ProgressStyle};
use lakeloom_core::report::{Event, Observer, Refresh, word};
use lakeloom_sql::diagnostic::count;
use parking_lot::Mutex;

#[derive(Default)]
struct Bars {
    screen: MultiProgress,
    overall: Option<ProgressBar>,
    running: HashMap<String, ProgressBar>,
}

pub(super) fn bars() -> Observer {
    let bars = Mutex::new(Bars::default());
    Arc::new(move |event| bars.lock().show(event))
}

fn style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_spinner())
}

impl Bars {
    fn show(&mut self, event: Event) {
        match event {
            Event::Printed { text } => self.screen.suspend(|| eprint!("{text}")),
            _ if self.screen.is_hidden() => {}
            Event::UpdateStarted { datasets } => {
                let overall = ProgressBar::new(datasets.len() as u64)
                    .with_style(style("{bar:24.green/dim} {pos} of {len} datasets"));
                self.overall = (datasets.len() > 1).then(|| self.screen.add(overall));
            }
            Event::DatasetStarted {
                refresh: Refresh::None,
                ..
            } => {}
            Event::DatasetStarted { name, refresh, .. } => {
                let bar = ProgressBar::new_spinner()
                    .with_style(style("{spinner:.green} {prefix} {msg:.dim} {elapsed:.dim}"));
                let bar = self.screen.insert(
                    self.running.len(),
                    bar.with_prefix(format!("{name}  {}", word(refresh))),
                );
                bar.enable_steady_tick(Duration::from_millis(80));
                self.running.insert(name, bar);
            }
            Event::RowsWritten { name, rows } => self
                .running
                .get(&name)
                .into_iter()
                .for_each(|bar| bar.set_message(count(rows, "row"))),
            Event::DatasetFinished(report) => {
                self.running
                    .remove(&report.name)
                    .iter()
                    .for_each(ProgressBar::finish_and_clear);
                self.overall.iter().for_each(|overall| overall.inc(1));
                self.overall
                    .take_if(|overall| overall.length() == Some(overall.position()))
                    .iter()
                    .for_each(ProgressBar::finish_and_clear);
            }
        }
    }
}
