//! Errors, warnings and notes: one model for the terminal, the editor and the event log.
//!
//! A [`Diagnostic`] starts from its [`Kind`], and gains a place and advice on its way up:
//! `Kind::NotFound.error(message).at(span).suggest(name, known)`. A [`span`] is a place in the
//! user's files, and a [`remedy`] is a fix as data. Work that goes on after an error collects its
//! diagnostics in [`Diagnostics`].

mod libraries;
mod list;
pub mod remedy;
mod render;
pub mod span;

pub use libraries::too_wide;
pub use list::Diagnostics;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use self::remedy::{Fix, Remedy};
use self::span::Span;

/// A diagnostic of any severity. It is boxed so that a [`Result`] stays small.
pub type Error = Box<Diagnostic>;
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, sorted by what the user can do about it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// The text is not SQL, YAML or a notebook.
    Syntax,
    /// A table, column, function, parameter or file does not exist.
    NotFound,
    /// A name is taken or ambiguous.
    Duplicate,
    /// A value's type does not suit its place.
    Type,
    /// The statement is well formed, yet breaks a rule of the language.
    Invalid,
    /// The vendors do this, and Lakeloom does not.
    Unsupported,
    /// Lakeloom accepts this, and a vendor would refuse it or act differently.
    Portability,
    /// A file or value cannot be read as asked.
    Data,
    /// A row broke a constraint or an expectation.
    Violation,
    /// A stream cannot go on from where it stopped.
    Progress,
    /// Another writer came first.
    Conflict,
    /// An input file was still being written when its turn came.
    Unfinished,
    /// The input is past a stated limit.
    Limit,
    /// The work needs more memory than it may take.
    Memory,
    /// The disk or object store failed, or holds something unreadable.
    Storage,
    /// The user's Python code raised an exception, or Python could not run.
    Python,
    /// The user has stopped the work.
    Interrupted,
    /// The query engine failed while it planned or ran a query.
    Engine,
}

/// How grave a diagnostic is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    Error,
    Warning,
    Note,
}

/// A platform that a pipeline may be taken to.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Platform {
    Databricks,
    Fabric,
    /// Apache Spark, by way of an export.
    Spark,
}

/// The platforms that a note on portability is about, and what they would do.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Concern {
    RefusedBy(&'static [Platform]),
    DiffersOn(&'static [Platform]),
}

/// An error, warning or note, with its place and what to do about it.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{message}")]
pub struct Diagnostic {
    pub severity: Severity,
    pub kind: Kind,
    pub message: String,
    /// The code that it points at.
    pub span: Option<Span>,
    /// Other places that bear on it, each with a label.
    pub related: Vec<(Span, String)>,
    pub help: Vec<String>,
    pub remedies: Vec<Remedy>,
    /// The platforms that it is about, if it is a note on portability.
    pub concern: Option<Concern>,
}

impl Kind {
    pub fn error(self, message: impl Into<String>) -> Error {
        self.report(Severity::Error, message.into())
    }

    pub fn warning(self, message: impl Into<String>) -> Error {
        self.report(Severity::Warning, message.into())
    }

    pub fn note(self, message: impl Into<String>) -> Error {
        self.report(Severity::Note, message.into())
    }

    fn report(self, severity: Severity, message: String) -> Error {
        Box::new(Diagnostic {
            severity,
            kind: self,
            message,
            span: None,
            related: Vec::new(),
            help: Vec::new(),
            remedies: Vec::new(),
            concern: None,
        })
    }
}

impl Concern {
    /// A note on portability, which [`Diagnostics::judge_for`] may drop or make an error of.
    pub fn note(self, message: impl Into<String>) -> Error {
        let mut note = Kind::Portability.note(message);
        note.concern = Some(self);
        note
    }

    fn is_about(self, platform: Platform) -> bool {
        let (Self::RefusedBy(platforms) | Self::DiffersOn(platforms)) = self;
        platforms.contains(&platform)
    }
}

impl Diagnostic {
    /// Places the diagnostic, unless it already has a more exact place.
    pub fn at(mut self: Box<Self>, span: &Span) -> Error {
        self.span.get_or_insert_with(|| span.clone());
        self
    }

    /// Moves the diagnostic to `span`, away from code that the user has not written.
    pub fn placed(mut self: Box<Self>, span: &Span) -> Error {
        self.span = Some(span.clone());
        self
    }

    /// Points at a second place, with a label that says what is there.
    pub fn related(mut self: Box<Self>, span: &Span, label: impl Into<String>) -> Error {
        self.related.push((span.clone(), label.into()));
        self
    }

    pub fn help(mut self: Box<Self>, help: impl Into<String>) -> Error {
        self.help.push(help.into());
        self
    }

    /// Offers a fix. `text` says what it does, and names no command.
    pub fn remedy(mut self: Box<Self>, text: impl Into<String>, fix: Fix) -> Error {
        self.remedies.push(Remedy {
            text: text.into(),
            fix,
        });
        self
    }

    /// Adds help in the language of the code that the diagnostic points at.
    pub fn help_in(self: Box<Self>, sql: impl Into<String>, python: &str) -> Error {
        if self.span.as_ref().is_some_and(Span::is_generated) {
            self.help(python)
        } else {
            self.help(sql)
        }
    }

    /// Adds a "did you mean" if one of the `known` names is close to the `wrong` one.
    pub fn suggest(
        self: Box<Self>,
        wrong: &str,
        known: impl IntoIterator<Item: AsRef<str>>,
    ) -> Error {
        match closest(wrong, known) {
            Some(name) => self.help(format!("did you mean `{name}`?")),
            None => self,
        }
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }
}

/// The known name that `wrong` is most likely a slip for.
pub fn closest(wrong: &str, known: impl IntoIterator<Item: AsRef<str>>) -> Option<String> {
    let wrong = wrong.to_lowercase();
    let distances = known.into_iter().map(|name| {
        let name = name.as_ref();
        let distance = strsim::osa_distance(&wrong, &name.to_lowercase());
        (distance, name.to_owned())
    });
    let (distance, name) = distances.min()?;
    let most_slips = wrong.len().div_ceil(3).min(3);
    let is_close = distance <= most_slips && distance < wrong.len();
    is_close.then_some(name)
}

/// [`Diagnostic::at`] for a result.
pub trait At<T> {
    /// Places an error that has no place yet.
    fn at(self, span: &Span) -> Result<T>;
}

impl<T, E: Into<Error>> At<T> for Result<T, E> {
    fn at(self, span: &Span) -> Result<T> {
        self.map_err(|error| error.into().at(span))
    }
}

/// Returns an error of a [`Kind`], with or without a place: `bail!(NotFound at span, "no {name}")`.
#[macro_export]
macro_rules! bail {
    ($kind:ident at $span:expr, $($message:tt)+) => {
        return Err($crate::diagnostic::Kind::$kind.error(format!($($message)+)).at(&$span))
    };
    ($kind:ident, $($message:tt)+) => {
        return Err($crate::diagnostic::Kind::$kind.error(format!($($message)+)))
    };
}
pub use bail;

/// A number with its noun, as in "1 row" and "2 rows".
pub fn count(number: u64, noun: &str) -> String {
    let plural = if number == 1 { "" } else { "s" };
    format!("{number} {noun}{plural}")
}
