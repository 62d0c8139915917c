//! One reading of one file: its limits, what has been found out about it, and its warnings.

use std::collections::HashSet;
use std::fmt::Display;
use std::sync::{Arc, OnceLock};

use datafusion::arrow::array::ArrayRef;
use lakeloom_sql::diagnostic::remedy::Fix;
use lakeloom_sql::diagnostic::{
    Concern, Diagnostics, Error, Kind, Platform, Result, Severity, bail,
};
use parking_lot::Mutex;
use serde::Serialize;
use tokio::sync::OnceCell;
use ts_rs::TS;

use super::listing::InputFile;
use super::options::{Malformed, ReadOptions};
use super::spelling::Survey;

/// The limit for a file that is held in memory while it is read: any but a plain CSV file.
pub(super) const MAX_FILE_BYTES: u64 = 2 << 30;
pub(super) const MAX_ROW_BYTES: usize = 64 << 20;

/// What every decoder works with. Clones share their state, so pieces can go to other threads.
#[derive(Clone)]
pub(super) struct Reading {
    pub file: InputFile,
    pub options: Arc<ReadOptions>,
    pub diagnostics: Diagnostics,
    /// The subjects that this file has had a warning about, such as a column or [`Subject::Rows`].
    warned: Arc<Mutex<HashSet<Subject>>>,
    detected: Arc<Mutex<Vec<Detected>>>,
    /// The column `_metadata`, of which each batch takes a slice.
    pub metadata: Arc<Mutex<Option<ArrayRef>>>,
    /// The separator of a CSV file, once that has been opened.
    pub separator: Arc<OnceLock<String>>,
    /// The survey of a CSV file, which is made when a value first needs it.
    pub survey: Arc<OnceCell<Survey>>,
}

/// Something about a file that no option has said.
#[derive(Clone, Serialize, TS)]
pub(crate) struct Detected {
    label: &'static str,
    value: String,
    /// What Databricks would need to read the file in the same way.
    option: Option<String>,
}

/// What is wrong with a malformed row.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Defect {
    /// It lacks values, and gets NULLs for them.
    MissingValues,
    /// It has values that no column can take. They are lost unless they are rescued.
    UnplacedValues,
}

impl Reading {
    pub(super) fn new(
        file: &InputFile,
        options: &Arc<ReadOptions>,
        diagnostics: &Diagnostics,
    ) -> Self {
        Self {
            file: file.clone(),
            options: options.clone(),
            diagnostics: diagnostics.clone(),
            warned: Arc::default(),
            detected: Arc::default(),
            metadata: Arc::default(),
            separator: Arc::default(),
            survey: Arc::default(),
        }
    }

    /// Notes something that was detected. Databricks has to be told it by `option`, if any.
    pub(super) fn note(&self, label: &'static str, value: impl Into<String>, option: Option<&str>) {
        let help = option.map(|option| format!("on Databricks, add the option `{option}`"));
        let detected = Detected {
            label,
            value: value.into(),
            option: option.map(str::to_owned),
        };
        self.record(detected, help);
    }

    /// Notes something that no option can make Spark do.
    pub(super) fn note_difference(&self, label: &'static str, value: &str, on_spark: &str) {
        let detected = Detected {
            label,
            value: value.into(),
            option: None,
        };
        self.record(detected, Some(format!("on Databricks, {on_spark}")));
    }

    /// Keeps the first finding of each label, and reports it if it comes with `help`.
    fn record(&self, new: Detected, help: Option<String>) {
        let mut detected = self.detected.lock();
        if detected.iter().any(|known| known.label == new.label) {
            return;
        }
        if let Some(help) = help {
            let message = format!("{}: {}", self.file.shown, new.value);
            let note = Concern::DiffersOn(&[Platform::Databricks]).note(message);
            self.diagnostics
                .push(note.at(&self.options.place).help(help));
        }
        detected.push(new);
    }

    pub(super) fn take_detected(&self) -> Vec<Detected> {
        std::mem::take(&mut self.detected.lock())
    }

    /// An error in the data, on this line of the file.
    pub(super) fn error(&self, line: u64, message: impl Display) -> Error {
        let message = format!("{}:{line}: {message}", self.file.shown);
        Kind::Data.error(message).at(&self.options.place)
    }

    /// Reports a malformed row, and says whether to keep it. Unless the option `mode` says
    /// otherwise, a row that would lose values is an error.
    pub(super) fn keeps_malformed(
        &self,
        subject: Subject,
        problem: Error,
        defect: Defect,
    ) -> Result<bool> {
        let loses_values =
            defect == Defect::UnplacedValues && self.options.rescued_column.is_none();
        match self.options.malformed {
            Some(Malformed::Fail) => Err(problem),
            None if loses_values => Err(problem.help(
                "`rescuedDataColumn` keeps such values, \
                 and `mode => 'DROPMALFORMED'` drops their rows",
            )),
            Some(Malformed::Drop) => {
                self.warn_once(subject, problem.help("such rows are dropped"));
                Ok(false)
            }
            Some(Malformed::Keep) | None => {
                self.warn_of_kept_rows(subject, problem);
                Ok(true)
            }
        }
    }

    /// Warns that rows with this problem are kept, and says what becomes of their values.
    pub(super) fn warn_of_kept_rows(&self, subject: Subject, problem: Error) {
        let fate = match &self.options.rescued_column {
            Some(column) => format!("such rows are kept, with what does not fit in `{column}`"),
            None => "such rows are kept, with NULL for what does not fit".to_owned(),
        };
        self.warn_once(subject, problem.help(fate));
    }

    /// Reports the file's first problem about `subject`, as no more than a warning.
    pub(super) fn warn_once(&self, subject: Subject, mut problem: Error) {
        if problem.is_error() {
            problem.severity = Severity::Warning;
        }
        if self.warned.lock().insert(subject) {
            self.diagnostics.push(problem);
        }
    }

    pub(super) fn check_row_size(&self, line: u64, bytes: usize) -> Result<()> {
        if bytes > MAX_ROW_BYTES {
            let file = &self.file.shown;
            let most = MAX_ROW_BYTES >> 20;
            bail!(Limit at self.options.place, "{file}:{line}: the row is larger than {most} MB");
        }
        Ok(())
    }

    pub(super) fn check_file_size(&self) -> Result<()> {
        if self.file.size > MAX_FILE_BYTES {
            let file = &self.file.shown;
            let most = MAX_FILE_BYTES >> 30;
            bail!(Limit, "{file} is larger than {most} GB; split it");
        }
        Ok(())
    }
}

/// The fix that gives the reader an option, such as `header => false`.
pub(super) fn add_option(option: impl Into<String>) -> Fix {
    let option = option.into();
    Fix::ReadOption { option }
}

/// What a warning is about. A file gets one warning for each.
#[derive(PartialEq, Eq, Hash)]
pub(super) enum Subject {
    Rows,
    Header,
    Quotes,
    /// A last row that sums up the others.
    Total,
    Column(String),
}
