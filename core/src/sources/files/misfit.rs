//! A value that does not fit its column, and how to read it after all.

use datafusion::arrow::datatypes::DataType;
use itertools::Itertools;
use lakeloom_sql::diagnostic::remedy::{Fix, Remedy};
use lakeloom_sql::diagnostic::{Error, Kind};
use lakeloom_sql::kernels::csv;
use lakeloom_sql::name::quote;
use lakeloom_sql::syntax::lexer::escape;
use lakeloom_sql::types;

use super::ReadOptions;
use crate::storage::progress::{DateStyle, Misfit, Point};
use crate::storage::table::ColumnMeta;

impl Misfit {
    pub fn new(
        file: &str,
        line: u64,
        column: &ColumnMeta,
        value: &str,
        options: &ReadOptions,
    ) -> Self {
        let wider =
            types::evolve(&column.ty, &csv::type_of(value)).filter(|wider| *wider != column.ty);
        let wider = wider.unwrap_or(DataType::Utf8);
        let (option, stated) = match &options.schema {
            Some(schema) => ("schema", schema),
            None => ("schemaHints", &options.hints),
        };
        let mut columns = stated.clone();
        match columns.iter_mut().find(|other| other.name == column.name) {
            Some(own) => own.ty = wider.clone(),
            None => columns.push(ColumnMeta::new(&column.name, wider.clone())),
        }
        let declare =
            |column: &ColumnMeta| format!("{} {}", quote(&column.name), types::ddl(&column.ty));
        let columns = columns.iter().map(declare).collect::<Vec<_>>().join(", ");
        let remedy = Remedy {
            text: format!("read `{}` as {}", column.name, types::name(&wider)),
            fix: Fix::ReadOption {
                option: format!("{option} => {}", escape(&columns)),
            },
        };
        Self {
            file: file.to_owned(),
            line,
            column: column.name.clone(),
            remedy,
        }
    }

    /// For as long as the dataset has the rows that were read then.
    pub(crate) fn reminder(&self, dataset: &str) -> Error {
        let Self {
            file,
            line,
            column,
            remedy,
        } = self;
        let message = format!(
            "{file}:{line}: a value did not fit the column `{column}`, so `{dataset}` lacks it"
        );
        Kind::Data
            .warning(message)
            .remedy(&remedy.text, remedy.fix.clone())
    }
}

/// Adds the ways to read `value` as what its column is meant to hold.
pub(crate) fn with_readings(
    mut problem: Error,
    column: &ColumnMeta,
    value: &str,
    options: &ReadOptions,
) -> Error {
    if column.ty.is_numeric() && value.parse::<f64>().is_err() {
        return Point::ALL
            .iter()
            .fold(problem, |problem, point| point.offer(problem, value));
    }
    let (option, so_far) = match column.ty {
        DataType::Date32 => (
            "dateFormat",
            options.date_format.as_deref().unwrap_or("yyyy-MM-dd"),
        ),
        DataType::Timestamp(..) => (
            "timestampFormat",
            options
                .timestamp_format
                .as_deref()
                .unwrap_or("yyyy-MM-dd['T'][ ]HH:mm:ss[.SSS][XXX]"),
        ),
        _ => return problem,
    };
    for style in DateStyle::all_of(value)
        .into_iter()
        .unique_by(|style| style.parser()(value))
    {
        // The values that fit now must go on fitting.
        let pattern = format!("[{so_far}][{}]", style.pattern());
        problem = style.offer(problem, value, format!("{option} => {}", escape(&pattern)));
    }
    problem
}
