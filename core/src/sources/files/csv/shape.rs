//! How a CSV file is laid out, where no option says: its separator, and where its data starts.

use csv_nose::Sniffer;
use itertools::Itertools;
use lakeloom_sql::diagnostic::Result;

use super::grammar::Grammar;
use super::sample::{Sample, SampleRow, UsualWidth, has_no_values, is_blank_line};
use super::{header, names};
use crate::sources::files::options::ReadOptions;
use crate::sources::files::reading::Reading;

/// How much of a file is searched for its separator.
const SNIFFED_BYTES: usize = 1 << 18;

const COMMA: Separator = Separator::new(",", "commas");
const SEPARATORS: [Separator; 4] = [
    COMMA,
    Separator::new(";", "semicolons"),
    Separator::new("\t", "tabs"),
    Separator::new("|", "pipes"),
];

/// All that has to be known about a CSV file before its data can be decoded.
#[derive(Clone)]
pub(crate) struct CsvShape {
    pub grammar: Grammar,
    /// The cells of its header row, if it has one.
    pub header: Option<Vec<String>>,
    /// The names of its columns.
    pub names: Vec<String>,
    /// Whether a title, a skipped row or a row of empty cells comes before the header or the data.
    pub has_preamble: bool,
    /// The byte at which its data starts.
    pub(super) data_start: usize,
    /// The byte at which the row ends that gave the width.
    pub(super) first_row_end: usize,
}

impl CsvShape {
    /// The shape of the file that starts with `text`.
    pub(in crate::sources::files) fn sniff(text: &str, reading: &Reading) -> Result<Self> {
        let options = &reading.options;
        let mut grammar = Grammar::new(separator_of(text, reading), options);
        let Sample { rows, skipped_end } = Sample::of(text, &grammar, options);

        let Some(index) = header::find(&rows, reading) else {
            let names = names::without_header(&rows, reading);
            grammar.width = Some(names.len());
            return Ok(Self {
                grammar,
                header: None,
                names,
                has_preamble: skipped_end > 0,
                data_start: skipped_end,
                first_row_end: rows.first().map_or(text.len(), |row| row.end),
            });
        };
        let header = &rows[index];
        let names = names::from_header(header, &rows[index + 1..], reading)?;
        let has_preamble = skipped_end > 0 || index > 0 || starts_with_empty_cells(text, &grammar);
        grammar.width = Some(header.cells.len());
        Ok(Self {
            grammar,
            header: Some(header.cells.clone()),
            names,
            has_preamble,
            data_start: header.end,
            first_row_end: header.end,
        })
    }
}

fn starts_with_empty_cells(text: &str, grammar: &Grammar) -> bool {
    let first = grammar
        .rows(text)
        .find(|parsed| !is_blank_line(&parsed.row));
    first.is_some_and(|parsed| has_no_values(&parsed.row))
}

/// A separator that is tried if none is given.
#[derive(Clone, Copy)]
struct Separator {
    text: &'static str,
    /// What messages call it.
    name: &'static str,
}

impl Separator {
    const fn new(text: &'static str, name: &'static str) -> Self {
        Self { text, name }
    }
}

/// The separator that is given, or else the one that `text` seems to have.
fn separator_of<'a>(text: &str, reading: &'a Reading) -> &'a str {
    if let Some(stated) = &reading.options.csv.separator {
        return stated;
    }
    let separator = guess_separator(text, &reading.options);
    let finding = format!("its values are separated by {}", separator.name);
    if separator.text == COMMA.text {
        reading.note("Separator", finding, None);
    } else {
        let option = format!("sep => '{}'", separator.text.escape_default());
        reading.note("Separator", finding, Some(&option));
    }
    separator.text
}

/// The separator that splits the header and lines up the most rows, and then the most columns.
/// The sniffer decides a tie.
fn guess_separator(text: &str, options: &ReadOptions) -> Separator {
    let start = &text[..text.floor_char_boundary(SNIFFED_BYTES)];
    let rows_with = |separator: &Separator| {
        let grammar = Grammar::new(separator.text, options);
        Sample::of(start, &grammar, options).rows
    };
    if commas_will_do(&rows_with(&COMMA), start) {
        return COMMA;
    }
    let best = SEPARATORS
        .into_iter()
        .filter(|separator| start.contains(separator.text))
        .filter(|separator| has_several_columns(&rows_with(separator), options))
        .max_set_by_key(|separator| UsualWidth::of(&rows_with(separator)).rank());
    if best.len() > 1
        && let Ok(sniffed) = Sniffer::new().sniff_bytes(start.as_bytes())
    {
        let delimiter = [sniffed.dialect.delimiter];
        if let Some(chosen) = best.iter().find(|tied| tied.text.as_bytes() == delimiter) {
            return *chosen;
        }
    }
    best.first().copied().unwrap_or(COMMA)
}

/// Whether the header has several cells, and so has the usual row unless there are too few to tell.
fn has_several_columns(rows: &[SampleRow], options: &ReadOptions) -> bool {
    let Some(header) = rows.get(header::title_rows(rows, options)) else {
        return false;
    };
    header.cells.len() > 1 && (UsualWidth::of(rows).cells > 1 || rows.len() < 3)
}

/// Whether Spark's default holds. It does if it lines up all rows, unless each comma could be part
/// of a number or of a phrase.
fn commas_will_do(rows: &[SampleRow], start: &str) -> bool {
    let is_separating_comma = |&[before, byte, after]: &[u8; 3]| {
        let is_in_number = before.is_ascii_digit() && after.is_ascii_digit();
        byte == b',' && after != b' ' && !is_in_number
    };
    let usual = UsualWidth::of(rows);
    let mut triples = start.as_bytes().array_windows();
    usual.cells > 1 && usual.rows == rows.len() && triples.any(is_separating_comma)
}
