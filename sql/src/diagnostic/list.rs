//! The diagnostics of work that goes on after each of them.

use std::fmt;
use std::sync::Arc;

use parking_lot::Mutex;

use super::{Concern, Diagnostic, Error, Platform, Result, Severity};
use crate::diagnostic::span::Span;
use crate::secrets::Secrets;
/// A folder of a thousand odd files should not give a thousand warnings.
const MAX_WARNINGS_AT_A_PLACE: usize = 20;

/// Collects diagnostics from work that goes on after them. Clones share one list.
#[derive(Clone, Default)]
pub struct Diagnostics {
    all: Arc<Mutex<Vec<Diagnostic>>>,
    secrets: Arc<Mutex<Secrets>>,
}

impl Diagnostics {
    /// From now on, no diagnostic that is taken shows one of these.
    pub fn hide(&self, secrets: Secrets) {
        *self.secrets.lock() = secrets;
    }
    /// A view is resolved once for each of its readers, so repeats are dropped.
    pub fn push(&self, new: Error) {
        let place = |it: &Diagnostic| {
            it.span
                .as_ref()
                .map(|span| (span.document().title(), span.origin()))
        };
        let mut all = self.all.lock();
        let file = |it: &Diagnostic| place(it).map(|(file, _)| file);
        let here = all
            .iter()
            .filter(|old| old.kind == new.kind && place(old) == place(&new))
            .count();
        let repeats = |old: &Diagnostic| {
            (&old.message, &old.help) == (&new.message, &new.help)
                && if new.is_error() {
                    place(old) == place(&new)
                } else {
                    file(old) == file(&new)
                }
        };
        let start = |it: &Diagnostic| place(it).map(|(_, range)| range.start);
        match all.iter().position(repeats) {
            // Datasets run at once, so the first to report is not always the first in the file.
            Some(old) if start(&new) < start(&all[old]) => all[old] = *new,
            None if new.is_error() || here < MAX_WARNINGS_AT_A_PLACE => all.push(*new),
            _ => {}
        }
    }

    /// For work whose failure someone else deals with: its first error is returned, and none is kept.
    pub async fn divert<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let before = self.all.lock().iter().filter(|it| it.is_error()).count();
        let result = work.await;
        let mut errors = 0;
        let is_new = |it: &mut Diagnostic| {
            errors += usize::from(it.is_error());
            it.is_error() && errors > before
        };
        let diverted: Vec<_> = self.all.lock().extract_if(.., is_new).collect();
        diverted
            .into_iter()
            .next()
            .map_or(result, |first| Err(Box::new(first)))
    }

    pub fn check<T>(&self, result: Result<T>) -> Option<T> {
        result.map_err(|error| self.push(error)).ok()
    }

    /// Drops the notes about other platforms, and makes an error of what this one refuses.
    pub fn judge_for(&self, platform: Platform) {
        self.all.lock().retain_mut(|it| {
            if let Some(Concern::RefusedBy(_)) = it.concern {
                it.severity = Severity::Error;
            }
            it.concern.is_none_or(|concern| concern.is_about(platform))
        });
    }

    pub fn has_errors(&self) -> bool {
        self.all.lock().iter().any(Diagnostic::is_error)
    }

    pub fn take(&self) -> Vec<Diagnostic> {
        let mut all = std::mem::take(&mut *self.all.lock());
        let secrets = self.secrets.lock();
        let shows_one = |span: &Span| secrets.keys_in(whole_lines(span)).next().is_some();
        for diagnostic in all.iter_mut().filter(|_| !secrets.is_empty()) {
            diagnostic.span.take_if(|span| shows_one(span));
            diagnostic.related.retain(|(span, _)| !shows_one(span));
            secrets.redact(
                [&mut diagnostic.message]
                    .into_iter()
                    .chain(&mut diagnostic.help),
            );
            secrets.redact(
                diagnostic
                    .remedies
                    .iter_mut()
                    .map(|remedy| &mut remedy.text),
            );
        }
        all
    }
}

/// What an excerpt shows of the code.
fn whole_lines(span: &Span) -> &str {
    let text = &span.document().text;
    let place = span.origin();
    let start = text[..place.start].rfind('\n').map_or(0, |end| end + 1);
    let end = text[place.end..]
        .find('\n')
        .map_or(text.len(), |end| place.end + end);
    &text[start..end]
}

impl fmt::Debug for Diagnostics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Diagnostics")
    }
}
