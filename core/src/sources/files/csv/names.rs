//! What the columns of a CSV file are called, by its header or by a schema.

use itertools::Itertools;
use lakeloom_sql::diagnostic::{Kind, Result};
use lakeloom_sql::name::same;

use super::sample::SampleRow;
use crate::sources::files::options::{ReadOptions, Reader};
use crate::sources::files::reading::Reading;

/// The names in a file that has no header: the schema's, or else `_c0`, `_c1` and so on.
pub(super) fn without_header(rows: &[SampleRow], reading: &Reading) -> Vec<String> {
    if reading.options.schema.is_some() {
        return declared_names(&[], reading);
    }
    match rows.first() {
        Some(first) => (0..first.cells.len()).map(unnamed).collect(),
        None => Vec::new(),
    }
}

/// The names in a file that has a header. A schema goes by position, unless the header has the
/// schema's own names in another order.
pub(super) fn from_header(
    header: &SampleRow,
    data: &[SampleRow],
    reading: &Reading,
) -> Result<Vec<String>> {
    let options = &reading.options;
    let own = own_names(header, data, options);
    let declared = declared_names(&own, reading);
    let mut pairs = own.iter().zip(&declared);
    let Some((found, wanted)) = pairs.find(|(found, wanted)| !same(found, wanted)) else {
        return Ok(own);
    };
    match options.csv.enforces_schema {
        Some(true) => {}
        Some(false) => {
            let cause = format!(
                "the header has `{found}` where the schema has `{wanted}`, \
                 and `enforceSchema` is false"
            );
            return Err(reading.error(1, cause));
        }
        None if is_subset(&declared, &own) || is_subset(&own, &declared) => {
            if options.reader == Reader::Spark {
                let finding = "its columns are taken by their names";
                reading.note_difference("Columns", finding, "they go by position");
            }
            return Ok(own);
        }
        None => warn_of_moved_column(&own, &declared, reading),
    }
    Ok(by_position(own, &declared))
}

/// The names that the header gives. As on Spark, a blank or repeated name gets its position.
fn own_names(header: &SampleRow, data: &[SampleRow], options: &ReadOptions) -> Vec<String> {
    let width = if options.reader == Reader::Spark {
        header.cells.len()
    } else {
        // A spreadsheet fills its rows up with separators.
        let used = data.iter().chain([header]).map(SampleRow::filled);
        used.max().unwrap_or_default()
    };
    let names = header.cells.iter().take(width).map(|name| name.trim());
    let uses = names.clone().counts_by(str::to_lowercase);
    let unique_name = |(index, name): (usize, &str)| {
        if name.is_empty() || name == options.csv.null_value {
            unnamed(index)
        } else if uses[&name.to_lowercase()] > 1 {
            format!("{name}{index}")
        } else {
            name.to_owned()
        }
    };
    names.enumerate().map(unique_name).collect()
}

/// The names of the schema's columns that the file is to give, and not its folders.
fn declared_names(own: &[String], reading: &Reading) -> Vec<String> {
    let is_from_folder = |name: &str| {
        reading.file.partitions().any(|(key, _)| same(key, name)) && position(own, name).is_none()
    };
    let declared = reading.options.schema.iter().flatten();
    declared
        .filter(|column| !is_from_folder(&column.name))
        .map(|column| column.name.clone())
        .collect()
}

/// Gives the columns the `declared` names. Any beyond those keep their own, made unique.
fn by_position(mut names: Vec<String>, declared: &[String]) -> Vec<String> {
    for (index, name) in names.iter_mut().enumerate() {
        if let Some(declared) = declared.get(index) {
            name.clone_from(declared);
        } else if position(declared, name).is_some() {
            *name = format!("{name}{index}");
        }
    }
    names
}

/// Warns of the first declared column that the header has at another position.
fn warn_of_moved_column(own: &[String], declared: &[String], reading: &Reading) {
    let is_moved =
        |(index, name): &(usize, &String)| position(own, name).is_some_and(|at| at != *index);
    let Some((index, name)) = declared.iter().enumerate().find(is_moved) else {
        return;
    };
    let shown = &reading.file.shown;
    let message = format!(
        "the schema goes by position, so `{name}` is column {} of {shown}, \
         whose header has it elsewhere",
        index + 1
    );
    let warning = Kind::Data.warning(message).at(&reading.options.place);
    reading
        .diagnostics
        .push(warning.help("give the schema the header's names"));
}

fn unnamed(index: usize) -> String {
    format!("_c{index}")
}

/// Where `name` is among the `names`, in any letter case.
fn position(names: &[String], name: &str) -> Option<usize> {
    names.iter().position(|other| same(other, name))
}

fn is_subset(some: &[String], all: &[String]) -> bool {
    some.iter().all(|name| position(all, name).is_some())
}
