//! When the next update is due. It is waited for only after the last one has ended, so updates
//! never overlap.

use std::time::{Duration, Instant};

use chrono::{DateTime, Local};
use croner::Cron;
use lakeloom_sql::diagnostic::{Result, bail};
use tokio::time::sleep;

use super::Invocation;
use super::arguments::RunArguments;
use crate::project_files::{ProjectFile, ProjectFiles};

/// How long a run waits before it looks again for new files, for commits, or at the clock.
const PAUSE: Duration = Duration::from_millis(500);
/// How long `--watch` waits between two listings of the project.
const WATCH_PAUSE: Duration = Duration::from_millis(150);

/// What starts each update of a run that repeats.
pub(super) enum Schedule {
    /// The end of the last update, after a short pause.
    Continuous,
    /// A whole number of intervals since the `first` update.
    Every { interval: Duration, first: Instant },
    /// A time that the expression names.
    Cron(Box<Cron>),
    /// A change of the project's files from how they were last `seen`.
    Watch {
        files: ProjectFiles,
        seen: Vec<ProjectFile>,
    },
}

impl Schedule {
    /// The schedule that the arguments ask for. A single update has none.
    pub(super) async fn of(run: &RunArguments, invocation: &Invocation) -> Result<Option<Self>> {
        let schedule = if run.continuous {
            Self::Continuous
        } else if let Some(interval) = run.every {
            let first = Instant::now();
            Self::Every { interval, first }
        } else if let Some(cron) = &run.cron {
            Self::Cron(cron.clone())
        } else if run.watch {
            let files = invocation.files().await?;
            let seen = files.list();
            Self::Watch { files, seen }
        } else {
            return Ok(None);
        };
        Ok(Some(schedule))
    }

    /// A sentence that says what the next update waits for.
    pub(super) fn describe(&self) -> Result<String> {
        if let Some(time) = self.next_time()? {
            return Ok(format!("The next update is at {}.", time.format("%F %T")));
        }
        match self {
            Self::Watch { .. } => Ok("Waiting for a file to be saved.".into()),
            _ => Ok("Waiting for new data.".into()),
        }
    }

    /// Waits until the next update is due.
    pub(super) async fn wait(&mut self) -> Result<()> {
        if let Some(time) = self.next_time()? {
            wait_until(time).await;
        } else if let Self::Watch { files, seen } = self {
            wait_for_change(files, seen).await;
        } else {
            sleep(PAUSE).await;
        }
        Ok(())
    }

    /// The time of the next update, if the clock decides it. Times that passed during an update
    /// are left out.
    fn next_time(&self) -> Result<Option<DateTime<Local>>> {
        match self {
            Self::Every { interval, first } => {
                let into_interval = first.elapsed().as_millis() % interval.as_millis();
                let into_interval = Duration::from_millis(into_interval as u64);
                Ok(Some(Local::now() + *interval - into_interval))
            }
            Self::Cron(cron) => match next_occurrence(cron) {
                Some(time) => Ok(Some(time)),
                None => bail!(Invalid, "the schedule has no further time"),
            },
            Self::Continuous | Self::Watch { .. } => Ok(None),
        }
    }
}

/// The first time after now that a cron expression names.
pub(super) fn next_occurrence(cron: &Cron) -> Option<DateTime<Local>> {
    let includes_now = false;
    cron.find_next_occurrence(&Local::now(), includes_now).ok()
}

/// Waits in short steps, because the machine may sleep meanwhile.
async fn wait_until(time: DateTime<Local>) {
    while let Ok(left) = (time - Local::now()).to_std() {
        sleep(left.min(PAUSE)).await;
    }
}

/// Waits until something has changed and then rested, so that no file is read half written.
async fn wait_for_change(files: &ProjectFiles, seen: &mut Vec<ProjectFile>) {
    let mut has_changed = false;
    loop {
        sleep(WATCH_PAUSE).await;
        let listing = files.list();
        if listing != *seen {
            has_changed = true;
            *seen = listing;
        } else if has_changed {
            return;
        }
    }
}
