//! Work that is done once for each key.

use std::collections::HashMap;

use lakeloom_sql::diagnostic::Result;
use parking_lot::Mutex;

/// Results, remembered by key.
pub(crate) struct Memo<T>(Mutex<HashMap<String, T>>);

impl<T> Default for Memo<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T: Clone> Memo<T> {
    /// Replaces what is remembered for `key`.
    pub(crate) fn set(&self, key: String, value: T) {
        self.0.lock().insert(key, value);
    }

    /// What is remembered for `key`, or else the result of `make`. An error is not remembered. If
    /// two callers make a value at once, both get the one that was done first.
    pub(crate) async fn get(
        &self,
        key: String,
        make: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        if let Some(known) = self.0.lock().get(&key) {
            return Ok(known.clone());
        }
        let made = make.await?;
        Ok(self.0.lock().entry(key).or_insert(made).clone())
    }
}
