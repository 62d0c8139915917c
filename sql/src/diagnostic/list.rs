//! The diagnostics of work that goes on after each of them.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use parking_lot::Mutex;

use super::span::Span;
use super::{Concern, Diagnostic, Error, Platform, Result, Severity};
use crate::secrets::Secrets;

/// A folder of a thousand odd files should not give a thousand warnings.
const MAX_WARNINGS_AT_A_PLACE: usize = 20;

/// A collector of diagnostics from work that goes on after them. Clones share one list.
#[derive(Clone, Default)]
pub struct Diagnostics {
    all: Arc<Mutex<Vec<Diagnostic>>>,
    secrets: Arc<Mutex<Secrets>>,
}

impl Diagnostics {
    /// Keeps these secrets out of every diagnostic that is taken from now on.
    pub fn hide(&self, secrets: Secrets) {
        *self.secrets.lock() = secrets;
    }

    /// Adds a diagnostic. A view is resolved once for each of its readers, so repeats are dropped.
    pub fn push(&self, new: Error) {
        let mut all = self.all.lock();
        if let Some(old) = all.iter_mut().find(|old| is_repeat(&new, old)) {
            // Datasets run at once, so the first to report is not always the first in the file.
            if start(&new) < start(old) {
                *old = *new;
            }
            return;
        }
        let is_alike = |old: &&Diagnostic| old.kind == new.kind && place(old) == place(&new);
        if new.is_error() || all.iter().filter(is_alike).count() < MAX_WARNINGS_AT_A_PLACE {
            all.push(*new);
        }
    }

    /// Runs work whose failure the caller handles: its first error is returned, and none is kept.
    pub async fn divert<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let errors_before = self.error_count();
        let result = work.await;
        match self.remove_errors_after(errors_before).into_iter().next() {
            Some(first) => Err(Box::new(first)),
            None => result,
        }
    }

    fn error_count(&self) -> usize {
        let all = self.all.lock();
        all.iter().filter(|found| found.is_error()).count()
    }

    /// Removes all errors but the first `kept`, and returns them.
    fn remove_errors_after(&self, kept: usize) -> Vec<Diagnostic> {
        let mut seen = 0;
        let is_later_error = |diagnostic: &mut Diagnostic| {
            if !diagnostic.is_error() {
                return false;
            }
            seen += 1;
            seen > kept
        };
        self.all.lock().extract_if(.., is_later_error).collect()
    }

    /// The value of a result. An error is added to the list instead.
    pub fn check<T>(&self, result: Result<T>) -> Option<T> {
        match result {
            Ok(value) => Some(value),
            Err(error) => {
                self.push(error);
                None
            }
        }
    }

    /// Drops the notes about other platforms, and makes an error of what this one refuses.
    pub fn judge_for(&self, platform: Platform) {
        self.all.lock().retain_mut(|diagnostic| {
            let Some(concern) = diagnostic.concern else {
                return true;
            };
            if let Concern::RefusedBy(_) = concern {
                diagnostic.severity = Severity::Error;
            }
            concern.is_about(platform)
        });
    }

    pub fn has_errors(&self) -> bool {
        self.all.lock().iter().any(Diagnostic::is_error)
    }

    /// Empties the list, and returns what it held without the secrets.
    pub fn take(&self) -> Vec<Diagnostic> {
        let mut all = std::mem::take(&mut *self.all.lock());
        let secrets = self.secrets.lock();
        if !secrets.is_empty() {
            for diagnostic in &mut all {
                redact(diagnostic, &secrets);
            }
        }
        all
    }
}

impl fmt::Debug for Diagnostics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Diagnostics")
    }
}

/// Whether `new` says what `old` does: an error at the same place, or else in the same file.
fn is_repeat(new: &Diagnostic, old: &Diagnostic) -> bool {
    if old.message != new.message || old.help != new.help {
        return false;
    }
    if new.is_error() {
        place(old) == place(new)
    } else {
        file(old) == file(new)
    }
}

/// The file that a diagnostic points at, and the bytes in it.
fn place(diagnostic: &Diagnostic) -> Option<(String, Range<usize>)> {
    let span = diagnostic.span.as_ref()?;
    Some((span.document().title(), span.origin()))
}

fn file(diagnostic: &Diagnostic) -> Option<String> {
    Some(diagnostic.span.as_ref()?.document().title())
}

fn start(diagnostic: &Diagnostic) -> Option<usize> {
    Some(diagnostic.span.as_ref()?.origin().start)
}

/// Takes secrets out of a diagnostic's texts, and drops each span whose excerpt would show one.
fn redact(diagnostic: &mut Diagnostic, secrets: &Secrets) {
    let shows_secret = |span: &Span| secrets.keys_in(whole_lines(span)).next().is_some();
    diagnostic.span.take_if(|span| shows_secret(span));
    diagnostic.related.retain(|(span, _)| !shows_secret(span));
    secrets.redact([&mut diagnostic.message]);
    secrets.redact(&mut diagnostic.help);
    for remedy in &mut diagnostic.remedies {
        secrets.redact([&mut remedy.text]);
    }
}

/// The lines that a span touches, which is what an excerpt shows of the code.
fn whole_lines(span: &Span) -> &str {
    let text = &span.document().text;
    let origin = span.origin();
    let start = match text[..origin.start].rfind('\n') {
        Some(line_break) => line_break + 1,
        None => 0,
    };
    let end = match text[origin.end..].find('\n') {
        Some(distance) => origin.end + distance,
        None => text.len(),
    };
    &text[start..end]
}
