//! When the next update is due. It is waited for only after the last one has ended, so updates never overlap.

use std::time::{Duration, Instant};

use chrono::{DateTime, Local};
use croner::Cron;
use lakeloom_sql::diagnostic::{Kind, Result};
use tokio::time::sleep;

use super::Invocation;
use super::arguments::Run;
use crate::project_files::{ProjectFile, ProjectFiles};

/// How long a run waits before it looks again for new files, for commits, or at the clock.
const PAUSE: Duration = Duration::from_millis(500);
const WATCH_PAUSE: Duration = Duration::from_millis(150);

pub(super) enum Schedule {
    Continuous,
    Every {
        interval: Duration,
        first: Instant,
    },
    Cron(Box<Cron>),
    Watch {
        files: ProjectFiles,
        seen: Vec<ProjectFile>,
    },
}

impl Schedule {
    /// None for a single update.
    pub(super) async fn of(run: &Run, invocation: &Invocation) -> Result<Option<Self>> {
        Ok(Some(match run {
            Run {
                continuous: true, ..
            } => Self::Continuous,
            Run {
                every: Some(interval),
                ..
            } => Self::Every {
                interval: *interval,
                first: Instant::now(),
            },
            Run {
                cron: Some(cron), ..
            } => Self::Cron(cron.clone()),
            Run { watch: true, .. } => {
                let files = invocation.files().await?;
                Self::Watch {
                    seen: files.list(),
                    files,
                }
            }
            _ => return Ok(None),
        }))
    }

    /// Times that passed during an update are left out.
    fn next_time(&self) -> Result<Option<DateTime<Local>>> {
        match self {
            Self::Every { interval, first } => {
                let into_interval = first.elapsed().as_millis() % interval.as_millis();
                Ok(Some(
                    Local::now() + *interval - Duration::from_millis(into_interval as u64),
                ))
            }
            Self::Cron(cron) => {
                let next = cron.find_next_occurrence(&Local::now(), false);
                next.map(Some)
                    .map_err(|_| Kind::Invalid.error("the schedule has no further time"))
            }
            Self::Continuous | Self::Watch { .. } => Ok(None),
        }
    }

    pub(super) fn describe(&self) -> Result<String> {
        Ok(match (self, self.next_time()?) {
            (_, Some(time)) => format!("The next update is at {}.", time.format("%F %T")),
            (Self::Watch { .. }, _) => "Waiting for a file to be saved.".into(),
            _ => "Waiting for new data.".into(),
        })
    }

    pub(super) async fn wait(&mut self) -> Result<()> {
        match (self.next_time()?, self) {
            // In short steps, because the machine may sleep meanwhile.
            (Some(time), _) => {
                while let Ok(left) = (time - Local::now()).to_std() {
                    sleep(left.min(PAUSE)).await;
                }
            }
            // Until something has changed and then rested, so that no file is read half written.
            (_, Self::Watch { files, seen }) => {
                let mut has_changed = false;
                loop {
                    sleep(WATCH_PAUSE).await;
                    let now = files.list();
                    if has_changed && now == *seen {
                        break;
                    }
                    (has_changed, *seen) = (now != *seen, now);
                }
            }
            _ => sleep(PAUSE).await,
        }
        Ok(())
    }
}
