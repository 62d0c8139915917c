//! Errors, warnings and notes: one model for the terminal, the editor and the event log.

use std::fmt;
use std::sync::Arc;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use datafusion::arrow::error::ArrowError;
use datafusion::error::DataFusionError;
use datafusion::parquet::errors::ParquetError;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::remedy::{Fix, Remedy};
use crate::secrets::Secrets;
use crate::span::Span;

/// A folder of a thousand odd files should not give a thousand warnings.
const MAX_WARNINGS_AT_A_PLACE: usize = 20;

pub type Error = Box<Diagnostic>;
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, sorted by what the user can do about it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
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
    /// The input is past a stated limit.
    Limit,
    /// The work needs more memory than it may take.
    Memory,
    /// The disk or object store failed, or holds something unreadable.
    Storage,
    /// The user's Python code raised an exception, or Python could not run.
    Python,
    /// The query engine failed while it planned or ran a query.
    Engine,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    Error,
    Warning,
    Note,
}

/// Where a pipeline may be taken.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Platform {
    Databricks,
    Fabric,
    /// Apache Spark, by way of an export.
    Spark,
}

/// Whom a note on portability is about.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Concern {
    RefusedBy(&'static [Platform]),
    DiffersOn(&'static [Platform]),
}

#[derive(Debug, Clone, thiserror::Error)]
#[error("{message}")]
pub struct Diagnostic {
    pub severity: Severity,
    pub kind: Kind,
    pub message: String,
    pub span: Option<Span>,
    pub related: Vec<(Span, String)>,
    pub help: Vec<String>,
    pub remedies: Vec<Remedy>,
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
    pub fn note(self, message: impl Into<String>) -> Error {
        Box::new(Diagnostic {
            concern: Some(self),
            ..*Kind::Portability.note(message)
        })
    }

    pub fn is_about(self, platform: Platform) -> bool {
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

    /// Moves the diagnostic from code that the user has not written.
    pub fn placed(mut self: Box<Self>, span: &Span) -> Error {
        self.span = Some(span.clone());
        self
    }

    pub fn related(mut self: Box<Self>, span: &Span, label: impl Into<String>) -> Error {
        self.related.push((span.clone(), label.into()));
        self
    }

    pub fn help(mut self: Box<Self>, help: impl Into<String>) -> Error {
        self.help.push(help.into());
        self
    }

    /// `text` says what the fix does, and names no command.
    pub fn remedy(mut self: Box<Self>, text: impl Into<String>, fix: Fix) -> Error {
        self.remedies.push(Remedy {
            text: text.into(),
            fix,
        });
        self
    }

    /// Help in the language of the code that the diagnostic points at.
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

    /// As the terminal shows it, with each remedy as a command.
    pub fn render(&self, colour: bool) -> String {
        self.render_with(
            &self.remedies,
            if colour {
                Renderer::styled()
            } else {
                Renderer::plain()
            },
        )
    }

    /// Without the remedies, for a front end that has buttons for them.
    pub fn excerpt(&self) -> String {
        self.render_with(&[], Renderer::plain())
    }

    fn render_with(&self, remedies: &[Remedy], renderer: Renderer) -> String {
        let level = match self.severity {
            Severity::Error => Level::ERROR,
            Severity::Warning => Level::WARNING,
            Severity::Note => Level::NOTE,
        };
        let primary = self
            .span
            .iter()
            .map(|span| (span, AnnotationKind::Primary.span(span.origin())));
        let related = self.related.iter().map(|(span, label)| {
            (
                span,
                AnnotationKind::Context.span(span.origin()).label(label),
            )
        });
        let snippets = primary.chain(related).map(|(span, mark)| {
            Snippet::source(&span.document().text)
                .path(span.document().title())
                .annotation(mark)
        });
        let report = Group::with_title(level.primary_title(&self.message))
            .elements(snippets)
            .elements(self.help.iter().map(|help| Level::HELP.message(help)))
            .elements(
                remedies
                    .iter()
                    .map(|remedy| Level::HELP.message(remedy.to_string())),
            );
        renderer.render(&[report])
    }
}

/// The known name that `wrong` is most likely a slip for.
pub fn closest(wrong: &str, known: impl IntoIterator<Item: AsRef<str>>) -> Option<String> {
    let wrong = wrong.to_lowercase();
    let distances = known.into_iter().map(|name| {
        let name = name.as_ref();
        (
            strsim::osa_distance(&wrong, &name.to_lowercase()),
            name.to_owned(),
        )
    });
    let (distance, name) = distances.min()?;
    (distance <= wrong.len().div_ceil(3).min(3) && distance < wrong.len()).then_some(name)
}

pub trait At<T> {
    /// Places an error that has no place yet.
    fn at(self, span: &Span) -> Result<T>;
}

impl<T, E: Into<Error>> At<T> for Result<T, E> {
    fn at(self, span: &Span) -> Result<T> {
        self.map_err(|error| error.into().at(span))
    }
}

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

impl From<DataFusionError> for Error {
    fn from(error: DataFusionError) -> Self {
        let mut causes = std::iter::successors(Some(&error as &dyn std::error::Error), |cause| {
            cause.source()
        });
        if let Some(ours) = causes.find_map(|cause| cause.downcast_ref::<Diagnostic>()) {
            return Box::new(ours.clone());
        }
        let root = error.find_root();
        let kind = match root {
            _ if root.message().to_lowercase().contains("offset overflow") => return too_wide(),
            _ if root
                .message()
                .contains("index overflow decoding byte array") =>
            {
                return too_wide();
            }
            DataFusionError::ResourcesExhausted(_) => {
                let error = Kind::Memory.error("the query needs more memory than it may take");
                return error.remedy(
                    "allow it more",
                    Fix::set_parameter("lakeloom.memory", Some("4g")),
                );
            }
            DataFusionError::NotImplemented(_) => Kind::Unsupported,
            DataFusionError::ObjectStore(_) | DataFusionError::IoError(_) => Kind::Storage,
            DataFusionError::ParquetError(_) => Kind::Storage,
            _ => Kind::Engine,
        };
        // The file that a failure is about is often named only further up.
        let context = std::iter::successors(Some(&error as &dyn std::error::Error), |cause| {
            cause.source()
        });
        let mut context = context.filter_map(|cause| match cause.downcast_ref() {
            Some(DataFusionError::Context(context, _)) if kind == Kind::Storage => Some(context),
            _ => None,
        });
        context
            .next()
            .into_iter()
            .fold(kind.error(root.message()), |error, context| {
                error.help(context)
            })
    }
}

impl From<Error> for DataFusionError {
    fn from(error: Error) -> Self {
        Self::External(error)
    }
}

impl From<ArrowError> for Error {
    fn from(error: ArrowError) -> Self {
        Kind::Engine.error(error.to_string())
    }
}

impl From<ParquetError> for Error {
    fn from(error: ParquetError) -> Self {
        Kind::Storage.error(error.to_string())
    }
}

impl From<object_store::Error> for Error {
    fn from(error: object_store::Error) -> Self {
        let kind = match error {
            object_store::Error::AlreadyExists { .. } => Kind::Conflict,
            object_store::Error::NotFound { .. } => Kind::NotFound,
            _ => Kind::Storage,
        };
        kind.error(error.to_string())
    }
}

/// A batch holds more text than it can. The engine tries again with fewer rows to a batch.
pub fn too_wide() -> Error {
    Kind::Limit.error("these rows have too much text to be handled together")
}

/// Returns an error of a [`Kind`], with or without a place: `bail!(NotFound at span, "no {name}")`.
macro_rules! bail {
    ($kind:ident at $span:expr, $($message:tt)+) => {
        return Err($crate::error::Kind::$kind.error(format!($($message)+)).at(&$span))
    };
    ($kind:ident, $($message:tt)+) => {
        return Err($crate::error::Kind::$kind.error(format!($($message)+)))
    };
}
pub(crate) use bail;

/// "1 row", "2 rows".
pub fn count(number: u64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
