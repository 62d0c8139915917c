//! A live line for each dataset while it refreshes. Nothing is drawn unless standard error is a
//! terminal.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use indicatif::{MultiProgress, ProgressBar, ProgressStyle};
use lakeloom_core::report::{Event, Observer, Refresh, word};
use lakeloom_sql::diagnostic::count;
use parking_lot::Mutex;

const OVERALL_TEMPLATE: &str = "{bar:24.green/dim} {pos} of {len} datasets";
const DATASET_TEMPLATE: &str = "{spinner:.green} {prefix} {msg:.dim} {elapsed:.dim}";
const SPINNER_TICK: Duration = Duration::from_millis(80);

/// The live lines of an update.
#[derive(Default)]
struct ProgressDisplay {
    screen: MultiProgress,
    /// The bar that counts finished datasets, if the update has several.
    overall: Option<ProgressBar>,
    /// The spinner of each dataset that is being refreshed, by its name.
    running: HashMap<String, ProgressBar>,
}

/// An observer that draws the events of updates.
pub(super) fn observer() -> Observer {
    let display = Mutex::new(ProgressDisplay::default());
    Arc::new(move |event| display.lock().show(event))
}

impl ProgressDisplay {
    fn show(&mut self, event: Event) {
        match event {
            Event::Printed { text } => self.screen.suspend(|| eprint!("{text}")),
            _ if self.screen.is_hidden() => {}
            Event::UpdateStarted { datasets } => self.start_update(datasets.len() as u64),
            Event::DatasetStarted { name, refresh, .. } => self.start_dataset(name, refresh),
            Event::RowsWritten { name, rows } => {
                if let Some(spinner) = self.running.get(&name) {
                    spinner.set_message(count(rows, "row"));
                }
            }
            Event::DatasetFinished(report) => self.finish_dataset(&report.name),
        }
    }

    fn start_update(&mut self, datasets: u64) {
        let bar = ProgressBar::new(datasets).with_style(style(OVERALL_TEMPLATE));
        self.overall = if datasets > 1 {
            Some(self.screen.add(bar))
        } else {
            None
        };
    }

    fn start_dataset(&mut self, name: String, refresh: Refresh) {
        if refresh == Refresh::None {
            return;
        }
        let spinner = ProgressBar::new_spinner()
            .with_style(style(DATASET_TEMPLATE))
            .with_prefix(format!("{name}  {}", word(refresh)));
        let spinner = self.screen.insert(self.running.len(), spinner);
        spinner.enable_steady_tick(SPINNER_TICK);
        self.running.insert(name, spinner);
    }

    fn finish_dataset(&mut self, name: &str) {
        if let Some(spinner) = self.running.remove(name) {
            spinner.finish_and_clear();
        }
        let Some(overall) = &self.overall else {
            return;
        };
        overall.inc(1);
        if overall.length() == Some(overall.position()) {
            overall.finish_and_clear();
            self.overall = None;
        }
    }
}

fn style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_spinner())
}
