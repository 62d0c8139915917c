//! A value that does not fit its column, and how to read it after all.

use datafusion::arrow::datatypes::DataType;
use itertools::Itertools;
use lakeloom_sql::diagnostic::remedy::Remedy;
use lakeloom_sql::diagnostic::{Error, Kind, Result};
use lakeloom_sql::kernels::{csv, json};
use lakeloom_sql::name::quote;
use lakeloom_sql::syntax::lexer::escape;
use lakeloom_sql::types;

use super::layout::Layout;
use crate::sources::files::options::ReadOptions;
use crate::sources::files::reading::{Defect, Reading, Subject, add_option};
use crate::storage::progress::{DateStyle, Misfit, Point};
use crate::storage::table::ColumnMeta;

/// How much of a value a message shows.
const SHOWN_BYTES: usize = 80;
/// Patterns for the dates and times that are read if no pattern is given.
const ISO_DATE: &str = "yyyy-MM-dd";
const ISO_TIMESTAMP: &str = "yyyy-MM-dd['T'][ ]HH:mm:ss[.SSS][XXX]";

/// Reports a value, given as JSON, and says whether to keep the rows with such values.
pub(super) fn report(
    value: &str,
    line: u64,
    column: &ColumnMeta,
    layout: &Layout,
    reading: &Reading,
) -> Result<bool> {
    let options = &layout.options;
    let name = &column.name;
    let shown = &value[..value.floor_char_boundary(SHOWN_BYTES)];
    let ty = types::name(&column.ty);
    let message = format!("{shown} does not fit the column `{name}`, of type {ty}");

    let text = json::unquoted(value).unwrap_or_default();
    let remedy = wider_type_remedy(text.trim(), column, options);
    let problem = offer_spellings(reading.error(line, message), text.trim(), column, options);
    let problem = problem.remedy(&remedy.text, remedy.fix.clone());

    let mut misfits = layout.misfits.lock();
    if misfits.iter().all(|known| known.column != *name) {
        misfits.push(Misfit {
            file: reading.file.shown.clone(),
            line,
            column: name.clone(),
            remedy,
        });
    }
    // With a column to rescue into, the vendors count no such row as malformed.
    if options.rescued_column.is_some() {
        reading.warn_of_kept_rows(Subject::Column(name.to_owned()), problem);
        return Ok(true);
    }
    reading.keeps_malformed(
        Subject::Column(name.to_owned()),
        problem,
        Defect::UnplacedValues,
    )
}

impl Misfit {
    /// The warning that a dataset gets for as long as it has the rows that were read then.
    pub(crate) fn reminder(&self, dataset: &str) -> Error {
        let message = format!(
            "{}:{}: a value did not fit the column `{}`, so `{dataset}` lacks it",
            self.file, self.line, self.column
        );
        let warning = Kind::Data.warning(message);
        warning.remedy(&self.remedy.text, self.remedy.fix.clone())
    }
}

/// The remedy that declares the column with a type that holds `value` too.
fn wider_type_remedy(value: &str, column: &ColumnMeta, options: &ReadOptions) -> Remedy {
    let wider = match types::evolve(&column.ty, &csv::type_of(value)) {
        Some(wider) if wider != column.ty => wider,
        _ => DataType::Utf8,
    };
    let (option, stated) = match &options.schema {
        Some(schema) => ("schema", schema),
        None => ("schemaHints", &options.hints),
    };
    let mut columns = stated.clone();
    match columns.iter_mut().find(|other| other.name == column.name) {
        Some(own) => own.ty = wider.clone(),
        None => columns.push(ColumnMeta::new(&column.name, wider.clone())),
    }
    let declarations = columns
        .iter()
        .map(|column| format!("{} {}", quote(&column.name), types::ddl(&column.ty)))
        .join(", ");
    Remedy {
        text: format!("read `{}` as {}", column.name, types::name(&wider)),
        fix: add_option(format!("{option} => {}", escape(&declarations))),
    }
}

/// Adds the ways to read `value` as what its column is meant to hold.
fn offer_spellings(
    mut problem: Error,
    value: &str,
    column: &ColumnMeta,
    options: &ReadOptions,
) -> Error {
    if column.ty.is_numeric() && value.parse::<f64>().is_err() {
        for point in Point::ALL {
            problem = point.offer(problem, value);
        }
        return problem;
    }
    let date_format = options.date_format.as_deref().unwrap_or(ISO_DATE);
    let timestamp_format = options.timestamp_format.as_deref().unwrap_or(ISO_TIMESTAMP);
    let (option, so_far) = match column.ty {
        DataType::Date32 => ("dateFormat", date_format),
        DataType::Timestamp(..) => ("timestampFormat", timestamp_format),
        _ => return problem,
    };
    let styles = DateStyle::all_of(value).into_iter();
    for style in styles.unique_by(|style| style.parser()(value)) {
        // The values that fit now must go on fitting.
        let pattern = format!("[{so_far}][{}]", style.pattern());
        problem = style.offer(problem, value, format!("{option} => {}", escape(&pattern)));
    }
    problem
}
