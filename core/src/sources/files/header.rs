//! Which row of a CSV file is its header, and what its columns are called.

use itertools::Itertools;
use lakeloom_sql::diagnostic::remedy::Fix;
use lakeloom_sql::diagnostic::{Kind, Result, count};
use lakeloom_sql::kernels::csv::type_of;
use lakeloom_sql::kernels::number::parse_float;
use lakeloom_sql::name::same;

use super::options::Reader;
use super::sniff::{SampleRow, usual_width};
use super::{ReadOptions, Reading};

/// The header's place among the `rows`, if there is one, and the name of each column.
pub(super) fn find(rows: &[SampleRow], reading: &Reading) -> Result<(Option<usize>, Vec<String>)> {
    let options = &reading.options;
    let titles = title_rows(rows, options);
    let is_header = |row: &SampleRow| options.schema.is_none() || names_a_column(row, options);
    if !rows
        .get(titles)
        .is_some_and(|row| options.csv.header.unwrap_or_else(|| is_header(row)))
    {
        let names = match options.schema {
            Some(_) => declared_names(&[], reading),
            None => (0..rows.first().map_or(0, |row| row.cells.len()))
                .map(unnamed)
                .collect(),
        };
        return Ok((None, names));
    }
    let index = skipped_titles(rows, titles, reading);
    let header = &rows[index];
    let data = &rows[index + 1..];
    let syntax = &options.csv.syntax;
    if header.cells.iter().any(|name| name != name.trim())
        && !(syntax.trims_start || syntax.trims_end)
    {
        let option = "ignoreLeadingWhiteSpace => true, ignoreTrailingWhiteSpace => true";
        reading.found("Header", "its names have spaces around them", Some(option));
    }
    if is_plainly_data(header, data) {
        let problem = reading.error(
            index as u64 + 1,
            "this row is taken for the header, but it looks like data",
        );
        reading.warn_once(
            "header",
            problem.remedy(
                "read it as data",
                Fix::ReadOption {
                    option: "header => false".into(),
                },
            ),
        );
    }
    if is_second_header(data) {
        let problem = reading.error(
            index as u64 + 2,
            "this row is read as data, but it looks like names or units",
        );
        let option = format!("skipRows => {}", index + 1);
        let problem = if header.cells.iter().any(|name| name.trim().is_empty()) {
            problem.remedy("take it for the header", Fix::ReadOption { option })
        } else {
            problem.help("remove it from the file")
        };
        reading.warn_once("header", problem);
    }
    Ok((
        Some(index),
        under_schema(own_names(header, data, options), reading)?,
    ))
}

fn unnamed(index: usize) -> String {
    format!("_c{index}")
}

fn names_a_column(row: &SampleRow, options: &ReadOptions) -> bool {
    let declared = options.schema.iter().flatten().chain(&options.hints);
    row.cells
        .iter()
        .cartesian_product(declared)
        .any(|(name, column)| same(&column.name, name.trim()))
}

fn is_text(row: &SampleRow) -> bool {
    row.cells.iter().all(|cell| {
        !cell.contains(|c: char| c.is_ascii_digit())
            || parse_float::<f64>(&cell.replace(['-', '/', ':', ','], "")).is_none()
    })
}

/// Short rows before a full row of names look like a title, if something besides their length says so.
pub(crate) fn title_rows(rows: &[SampleRow], options: &ReadOptions) -> usize {
    if options.csv.header == Some(false) || options.csv.skip_rows.is_some() {
        return 0;
    }
    let (width, _) = usual_width(rows);
    let single_cells = rows
        .iter()
        .take_while(|row| row.filled() == 1 && width > 1)
        .count();
    let short_rows = rows.iter().take_while(|row| row.filled() < width).count();
    let reads_like_a_title = |row: &SampleRow| {
        row.filled() == 1 && (row.cells.len() == width || row.cells[0].trim().contains(' '))
    };
    let is_header = |at: &usize| {
        let (titles, [header, data @ ..]) = rows.split_at(*at) else {
            return false;
        };
        let mut later_names = header.cells.iter().take(header.filled()).skip(1);
        let is_names = is_text(header) && later_names.all(|name| !name.trim().is_empty());
        let are_short = titles.iter().all(|row| row.filled() * 2 <= width + 1);
        !titles.iter().any(|row| names_a_column(row, options))
            && (names_a_column(header, options)
                || titles.iter().all(reads_like_a_title)
                || (is_names && are_short && !data.iter().all(is_text)))
    };
    [single_cells, short_rows]
        .into_iter()
        .filter(|rows| *rows > 0)
        .rfind(is_header)
        .unwrap_or(0)
}

/// How many of the rows that look like a title are passed over. `header => true` says that the first row is the header:
/// Spark's reader keeps to that, and the others unless the file marks the title as one.
fn skipped_titles(rows: &[SampleRow], titles: usize, reading: &Reading) -> usize {
    if titles == 0 {
        return 0;
    }
    let options = &reading.options;
    let header = &rows[titles];
    let is_padded =
        rows[0].cells.len() == header.cells.len() && rows[0].filled() == 1 && is_text(header);
    let is_marked = header.follows_gap || is_padded || names_a_column(header, options);
    let option = format!("skipRows => {titles}");
    let title = count(titles as u64, "row");
    if options.csv.header.is_none() || (is_marked && options.reader != Reader::Spark) {
        reading.found(
            "Title",
            format!("it has {title} above its header, taken for a title"),
            Some(&option),
        );
        return titles;
    }
    let problem = reading.error(
        1,
        "this row is taken for the header, but it looks like a title",
    );
    reading.warn_once(
        "header",
        problem.remedy(format!("skip {title}"), Fix::ReadOption { option }),
    );
    0
}

/// Whether it has a number or a date above each column of those. Years are names too.
fn is_plainly_data(header: &SampleRow, data: &[SampleRow]) -> bool {
    let is_year = |cell: &String| {
        cell.trim()
            .parse()
            .is_ok_and(|year: u32| (1900..2100).contains(&year))
    };
    let mut is_data_somewhere = false;
    for (index, name) in header
        .cells
        .iter()
        .enumerate()
        .filter(|(_, name)| !name.trim().is_empty())
    {
        let below = filled_cells(data, index);
        if !below.iter().all(|cell| is_value(cell)) || (below.is_empty() && !is_value(name)) {
            continue;
        }
        if !is_value(name) {
            return false;
        }
        is_data_somewhere |=
            !is_year(name) || (!below.is_empty() && below.iter().copied().all(is_year));
    }
    is_data_somewhere
}

/// Whether the first row has words above the columns of numbers or dates, and no such value.
fn is_second_header(data: &[SampleRow]) -> bool {
    const NO_VALUE: [&str; 7] = ["", "-", "na", "n/a", "null", "none", "nan"];
    let [first, below @ ..] = data else {
        return false;
    };
    let is_above_values = |(index, _): &(usize, &String)| {
        let cells = filled_cells(below, *index);
        cells.len() > 1 && cells.iter().all(|cell| is_value(cell))
    };
    let above_values = first.cells.iter().enumerate().filter(is_above_values);
    let words = above_values
        .map(|(_, cell)| cell.trim().to_lowercase())
        .filter(|cell| !NO_VALUE.contains(&cell.as_str()));
    let words = words.collect_vec();
    !words.is_empty() && !words.iter().any(|word| is_value(word))
}

fn filled_cells(rows: &[SampleRow], index: usize) -> Vec<&String> {
    rows.iter()
        .filter_map(|row| row.cells.get(index))
        .filter(|cell| !cell.trim().is_empty())
        .collect()
}

/// A number, a date or a truth value, in any country's spelling.
fn is_value(cell: &str) -> bool {
    let cell = cell.trim();
    !type_of(cell).is_string()
        || type_of(cell.replace([',', '.', '/'], "").trim_start_matches('0')).is_numeric()
}

/// As on Spark, a blank name and a repeated one get their position.
fn own_names(header: &SampleRow, data: &[SampleRow], options: &ReadOptions) -> Vec<String> {
    // A spreadsheet fills its rows up with separators.
    let used = data
        .iter()
        .chain([header])
        .map(SampleRow::filled)
        .max()
        .unwrap_or_default();
    let width = if options.reader == Reader::Spark {
        header.cells.len()
    } else {
        used
    };
    let names = header
        .cells
        .iter()
        .take(width)
        .map(|name| name.trim())
        .collect_vec();
    let uses = names.iter().counts_by(|name| name.to_lowercase());
    let unique = |(index, name): (usize, &str)| match name {
        _ if name.is_empty() || name == options.csv.null_value => unnamed(index),
        _ if uses[&name.to_lowercase()] > 1 => format!("{name}{index}"),
        _ => name.to_owned(),
    };
    names.into_iter().enumerate().map(unique).collect()
}

/// Those of the schema that the file is to give, and not its folders.
fn declared_names(own: &[String], reading: &Reading) -> Vec<String> {
    let is_from_folder = |name: &str| {
        reading.file.partitions().any(|(key, _)| same(key, name)) && position(own, name).is_none()
    };
    let names = reading
        .options
        .schema
        .iter()
        .flatten()
        .map(|column| column.name.clone());
    names.filter(|name| !is_from_folder(name)).collect()
}

fn position(names: &[String], name: &str) -> Option<usize> {
    names.iter().position(|other| same(other, name))
}

/// A schema goes by position, unless the header has the schema's own names in another order.
fn under_schema(own: Vec<String>, reading: &Reading) -> Result<Vec<String>> {
    let options = &reading.options;
    let declared = declared_names(&own, reading);
    let Some((found, wanted)) = own
        .iter()
        .zip(&declared)
        .find(|(found, wanted)| !same(found, wanted))
    else {
        return Ok(own);
    };
    let is_within =
        |some: &[String], all: &[String]| some.iter().all(|name| position(all, name).is_some());
    match options.csv.enforces_schema {
        Some(false) => {
            let cause = format!(
                "the header has `{found}` where the schema has `{wanted}`, and `enforceSchema` is false"
            );
            return Err(reading.error(1, cause));
        }
        None if is_within(&declared, &own) || is_within(&own, &declared) => {
            if options.reader == Reader::Spark {
                reading.found_difference(
                    "Columns",
                    "its columns are taken by their names",
                    "they go by position",
                );
            }
            return Ok(own);
        }
        _ => {}
    }
    let is_moved =
        |(index, name): &(usize, &String)| position(&own, name).is_some_and(|at| at != *index);
    if let Some((index, name)) = declared
        .iter()
        .enumerate()
        .find(is_moved)
        .filter(|_| options.csv.enforces_schema.is_none())
    {
        let shown = &reading.file.shown;
        let message = format!(
            "the schema goes by position, so `{name}` is column {} of {shown}, whose header has it elsewhere",
            index + 1
        );
        reading.diagnostics.push(
            Kind::Data
                .warning(message)
                .at(&options.place)
                .help("give the schema the header's names"),
        );
    }
    let name_at = |(index, name): (usize, String)| match declared.get(index) {
        Some(declared) => declared.clone(),
        None if position(&declared, &name).is_some() => format!("{name}{index}"),
        None => name,
    };
    Ok(own.into_iter().enumerate().map(name_at).collect())
}
