//! Which row of a CSV file is its header. A title may stand above it.

use itertools::Itertools;
use lakeloom_sql::diagnostic::count;
use lakeloom_sql::kernels::csv::type_of;
use lakeloom_sql::kernels::number::parse_float;
use lakeloom_sql::name::same;

use super::sample::{SampleRow, UsualWidth, is_blank};
use crate::sources::files::options::{ReadOptions, Reader};
use crate::sources::files::reading::{Reading, Subject, add_option};

/// What people write in a cell that has no value.
const NO_VALUE: [&str; 7] = ["", "-", "na", "n/a", "null", "none", "nan"];

/// The header's place among the `rows`, if there is one. It warns if that choice looks wrong.
pub(super) fn find(rows: &[SampleRow], reading: &Reading) -> Option<usize> {
    let options = &reading.options;
    let titles = title_rows(rows, options);
    let candidate = rows.get(titles)?;
    let has_header = match options.csv.header {
        Some(stated) => stated,
        None => options.schema.is_none() || names_a_column(candidate, options),
    };
    if !has_header {
        return None;
    }
    let index = skipped_titles(rows, titles, reading);
    note_spaces(&rows[index], reading);
    warn_of_doubtful_header(rows, index, reading);
    Some(index)
}

/// How many rows look like a title. Short rows before a full row of names do, if something besides
/// their length says so.
pub(super) fn title_rows(rows: &[SampleRow], options: &ReadOptions) -> usize {
    if options.csv.header == Some(false) || options.csv.skip_rows.is_some() {
        return 0;
    }
    let width = UsualWidth::of(rows).cells;
    let is_single_cell = |row: &&SampleRow| row.filled() == 1 && width > 1;
    let single_cells = rows.iter().take_while(is_single_cell).count();
    let short_rows = rows.iter().take_while(|row| row.filled() < width).count();
    for titles in [short_rows, single_cells] {
        if titles > 0 && starts_with_title(rows, titles, width, options) {
            return titles;
        }
    }
    0
}

/// Whether the first `count` rows are a title above a header, in a file of this usual `width`.
fn starts_with_title(
    rows: &[SampleRow],
    count: usize,
    width: usize,
    options: &ReadOptions,
) -> bool {
    let (titles, [header, data @ ..]) = rows.split_at(count) else {
        return false;
    };
    if titles.iter().any(|row| names_a_column(row, options)) {
        return false;
    }
    let reads_like_a_title = |row: &SampleRow| {
        row.filled() == 1 && (row.cells.len() == width || row.cells[0].trim().contains(' '))
    };
    if names_a_column(header, options) || titles.iter().all(reads_like_a_title) {
        return true;
    }
    let mut later_names = header.cells.iter().take(header.filled()).skip(1);
    let is_names = is_text(header) && later_names.all(|name| !is_blank(name));
    let are_short = titles.iter().all(|row| row.filled() * 2 <= width + 1);
    is_names && are_short && !data.iter().all(is_text)
}

/// How many of the rows that look like a title are passed over.
///
/// `header => true` says that the first row is the header. Spark's reader keeps to that, and so do
/// the others unless the file marks the title as one.
fn skipped_titles(rows: &[SampleRow], titles: usize, reading: &Reading) -> usize {
    if titles == 0 {
        return 0;
    }
    let options = &reading.options;
    let first = &rows[0];
    let header = &rows[titles];
    let is_padded =
        first.cells.len() == header.cells.len() && first.filled() == 1 && is_text(header);
    let is_marked = header.follows_gap || is_padded || names_a_column(header, options);
    let option = format!("skipRows => {titles}");
    let title = count(titles as u64, "row");
    if options.csv.header.is_none() || (is_marked && options.reader != Reader::Spark) {
        let finding = format!("it has {title} above its header, taken for a title");
        reading.note("Title", finding, Some(&option));
        return titles;
    }
    let message = "this row is taken for the header, but it looks like a title";
    let problem = reading
        .error(1, message)
        .remedy(format!("skip {title}"), add_option(option));
    reading.warn_once(Subject::Header, problem);
    0
}

fn note_spaces(header: &SampleRow, reading: &Reading) {
    let syntax = &reading.options.csv.syntax;
    let is_trimmed = syntax.trims_start || syntax.trims_end;
    if !is_trimmed && header.cells.iter().any(|name| name != name.trim()) {
        let option = "ignoreLeadingWhiteSpace => true, ignoreTrailingWhiteSpace => true";
        reading.note("Header", "its names have spaces around them", Some(option));
    }
}

/// Warns if the header at `index` looks like data, or the row below it like a second header.
fn warn_of_doubtful_header(rows: &[SampleRow], index: usize, reading: &Reading) {
    let header = &rows[index];
    let data = &rows[index + 1..];
    let line = index as u64 + 1;
    if is_plainly_data(header, data) || resembles_the_rows(header, data) {
        let message = "this row is taken for the header, but it looks like data";
        let fix = add_option("header => false");
        let problem = reading.error(line, message).remedy("read it as data", fix);
        reading.warn_once(Subject::Header, problem);
    }
    if starts_with_second_header(data) {
        let message = "this row is read as data, but it looks like names or units";
        let problem = reading.error(line + 1, message);
        let problem = if header.cells.iter().any(|name| is_blank(name)) {
            let fix = add_option(format!("skipRows => {line}"));
            problem.remedy("take it for the header", fix)
        } else {
            problem.help("remove it from the file")
        };
        reading.warn_once(Subject::Header, problem);
    }
}

/// Whether the header has a number or a date above each column of those. Years are names too.
fn is_plainly_data(header: &SampleRow, data: &[SampleRow]) -> bool {
    let mut is_data_somewhere = false;
    for (index, name) in header.cells.iter().enumerate() {
        if is_blank(name) {
            continue;
        }
        let below = filled_cells(data, index);
        if !below.iter().all(|cell| is_value(cell)) || (below.is_empty() && !is_value(name)) {
            continue;
        }
        if !is_value(name) {
            return false;
        }
        let is_above_years = !below.is_empty() && below.iter().all(|cell| is_year(cell));
        is_data_somewhere |= !is_year(name) || is_above_years;
    }
    is_data_somewhere
}

/// Whether a cell of the header is also a value in its column, or is an address. A row that repeats
/// the whole header, as in files that were joined, says nothing.
fn resembles_the_rows(header: &SampleRow, data: &[SampleRow]) -> bool {
    let others = || data.iter().filter(|row| row.cells != header.cells);
    let mut names = header.cells.iter().enumerate();
    names.any(|(index, name)| {
        let recurs = || others().any(|row| row.cells.get(index) == Some(name));
        is_address(name) || (!is_blank(name) && !is_value(name) && recurs())
    })
}

/// Whether a cell is an address of mail or of the web.
fn is_address(cell: &str) -> bool {
    let cell = cell.trim();
    let is_mail = cell
        .split_once('@')
        .is_some_and(|(user, host)| !user.is_empty() && host.contains('.'));
    (is_mail && !cell.contains(' ')) || cell.starts_with("https://") || cell.starts_with("http://")
}

/// Whether the first row has words above the columns of numbers or dates, and no such value.
fn starts_with_second_header(data: &[SampleRow]) -> bool {
    let [first, rest @ ..] = data else {
        return false;
    };
    let mut has_words = false;
    for (index, cell) in first.cells.iter().enumerate() {
        let below = filled_cells(rest, index);
        let is_above_values = below.len() > 1 && below.iter().all(|cell| is_value(cell));
        let cell = cell.trim().to_lowercase();
        if !is_above_values || NO_VALUE.contains(&cell.as_str()) {
            continue;
        }
        if is_value(&cell) {
            return false;
        }
        has_words = true;
    }
    has_words
}

/// The cells of the column at `index` that are not blank.
fn filled_cells(rows: &[SampleRow], index: usize) -> Vec<&String> {
    rows.iter()
        .filter_map(|row| row.cells.get(index))
        .filter(|cell| !is_blank(cell))
        .collect()
}

/// Whether a cell of the row has the name of a column that the schema or a hint declares.
fn names_a_column(row: &SampleRow, options: &ReadOptions) -> bool {
    let declared = options.schema.iter().flatten().chain(&options.hints);
    row.cells
        .iter()
        .cartesian_product(declared)
        .any(|(name, column)| same(&column.name, name.trim()))
}

/// Whether no cell of the row looks like a number, a date or a time.
fn is_text(row: &SampleRow) -> bool {
    let is_numeric = |cell: &String| {
        cell.contains(|c: char| c.is_ascii_digit())
            && parse_float::<f64>(&cell.replace(['-', '/', ':', ','], "")).is_some()
    };
    !row.cells.iter().any(is_numeric)
}

/// Whether a cell is a number, a date or a truth value, in any country's spelling.
fn is_value(cell: &str) -> bool {
    let cell = cell.trim();
    if !type_of(cell).is_string() {
        return true;
    }
    let without_marks = cell.replace([',', '.', '/'], "");
    type_of(without_marks.trim_start_matches('0')).is_numeric()
}

fn is_year(cell: &str) -> bool {
    matches!(cell.trim().parse::<u32>(), Ok(1900..2100))
}
