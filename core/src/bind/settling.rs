//! Waits until a new file has stood still, since until then it may be half written.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use lakeloom_sql::diagnostic::{Result, bail};

use crate::host::Host;
use crate::request::Request;
use crate::sources::files::InputFile;

/// How long a file must stand still before a stream takes it.
const SETTLING_MICROS: i64 = 1_000_000;
/// The same, at least, for a file that the host takes for finished.
const LEAST_SETTLING_MICROS: i64 = 200_000;

/// The watch over one file.
pub(super) struct Watch {
    host: Arc<dyn Host>,
    /// As it was last seen.
    file: InputFile,
}

impl Watch {
    /// None if the file is known to be whole.
    pub(super) fn over(file: &InputFile, request: &Request) -> Option<Self> {
        // Unless the clock is fixed, the update's time is from before the file was listed.
        let was_still = request.context.fixed_now.is_none()
            && file.modified_micros < request.now.timestamp_micros() - SETTLING_MICROS;
        if was_still || !request.host.shows_unfinished(&file.location) {
            return None;
        }
        Some(Self {
            host: request.host.clone(),
            file: file.clone(),
        })
    }

    /// The file once it has stood still, or none if it is gone or has changed in every round.
    pub(super) async fn settled(mut self, rounds: usize) -> Result<Option<InputFile>> {
        for _ in 0..rounds {
            // The host can tell more of a file that is not brand new.
            self.wait_for_age(LEAST_SETTLING_MICROS).await;
            self.wait_for_age(self.needed_age()).await;
            let Some(latest) = self.file.location.metadata().await? else {
                return Ok(None);
            };
            let modified_micros = latest.last_modified.timestamp_micros();
            if latest.size == self.file.size && modified_micros == self.file.modified_micros {
                return Ok(Some(self.file));
            }
            self.file.size = latest.size;
            self.file.modified_micros = modified_micros;
        }
        Ok(None)
    }

    /// Whether [`Self::settled`] would have to wait.
    pub(super) fn is_early(&self) -> bool {
        ages_below(self.needed_age()).contains(&self.age())
    }

    /// The file at once, for which its reader has to wait. That fails if it does not stand still.
    pub(super) fn left_to_reader(self) -> InputFile {
        let file = self.file.clone();
        let shown = file.shown.clone();
        let wait = async move {
            if self.settled(1).await?.is_none() {
                bail!(Unfinished, "{shown} is still being written");
            }
            Ok(())
        };
        InputFile {
            settling: Some(wait.boxed().shared()),
            ..file
        }
    }

    /// The microseconds since the file was last seen to change.
    fn age(&self) -> i64 {
        self.host.now().timestamp_micros() - self.file.modified_micros
    }

    fn needed_age(&self) -> i64 {
        if self.age() < SETTLING_MICROS
            && let Some(time) = self.host.settling_time(&self.file.location)
        {
            return (time.as_micros() as i64).clamp(LEAST_SETTLING_MICROS, SETTLING_MICROS);
        }
        SETTLING_MICROS
    }

    async fn wait_for_age(&self, micros: i64) {
        let age = self.age();
        if ages_below(micros).contains(&age) {
            let remaining = Duration::from_micros((micros - age.max(0)) as u64);
            self.host.wait(remaining).await;
        }
    }
}

/// Some are negative, since a disk's clock may be a little ahead.
fn ages_below(micros: i64) -> Range<i64> {
    -SETTLING_MICROS..micros
}
