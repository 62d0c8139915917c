//! How a CSV file is laid out, where no option says: its separator, and where its data starts.

use csv_nose::Sniffer;
use itertools::Itertools;
use lakeloom_sql::diagnostic::Result;
use lakeloom_sql::kernels::csv_syntax::{Field, Row};

use super::csv_grammar::Grammar;
use super::{ReadOptions, Reading, header};

const SEPARATORS: [(&str, &str); 4] = [
    (",", "commas"),
    (";", "semicolons"),
    ("\t", "tabs"),
    ("|", "pipes"),
];
const SNIFFED_BYTES: usize = 1 << 18;
const SAMPLE_ROWS: usize = 100;

#[derive(Clone)]
pub(crate) struct CsvShape {
    pub grammar: Grammar,
    /// The cells of its header row, if it has one.
    pub header: Option<Vec<String>>,
    pub names: Vec<String>,
    /// A title, a skipped row or a row of empty cells comes before the header or the data.
    pub has_preamble: bool,
    /// In bytes.
    pub data_start: usize,
    /// Of the row that gave the width.
    pub first_row_end: usize,
}

/// One of the first rows of a file that has something in it.
pub(super) struct SampleRow {
    pub cells: Vec<String>,
    /// An empty row stands above it.
    pub follows_gap: bool,
    /// In bytes, with its line end.
    pub end: usize,
}

impl SampleRow {
    /// How many cells it has without the empty ones at its end.
    pub(crate) fn filled(&self) -> usize {
        self.cells.len()
            - self
                .cells
                .iter()
                .rev()
                .take_while(|cell| cell.trim().is_empty())
                .count()
    }
}

pub(super) fn is_empty(field: &Field) -> bool {
    !field.is_quoted && field.text.trim().is_empty()
}

/// Also a comment.
pub(crate) fn is_blank_line(row: &Row) -> bool {
    row.fields.len() <= 1 && row.fields.iter().all(is_empty)
}

fn sample(text: &str, grammar: &Grammar) -> impl Iterator<Item = SampleRow> {
    let mut end = 0;
    let mut is_after_gap = false;
    grammar.rows(text).filter_map(move |parsed| {
        let fields = parsed.row.fields;
        end += parsed.row.length;
        let follows_gap = std::mem::replace(&mut is_after_gap, fields.iter().all(is_empty));
        let cells = fields.into_iter().map(|field| field.text.into_owned());
        (!is_after_gap).then(|| SampleRow {
            cells: cells.collect(),
            follows_gap,
            end,
        })
    })
}

/// The most usual number of cells, and how many rows have it.
pub(crate) fn usual_width(rows: &[SampleRow]) -> (usize, usize) {
    let widths = rows.iter().map(|row| row.cells.len()).counts();
    widths
        .into_iter()
        .max_by_key(|(width, rows)| (*rows, *width))
        .unwrap_or_default()
}

/// `text` is the start of a file.
pub(super) fn shape(text: &str, reading: &Reading) -> Result<CsvShape> {
    let options = &reading.options;
    let separator = options.csv.separator.as_deref().unwrap_or_else(|| {
        let (separator, name) = sniff_separator(text, options);
        let option = (separator != ",").then(|| format!("sep => '{}'", separator.escape_default()));
        reading.found(
            "Separator",
            format!("its values are separated by {name}"),
            option.as_deref(),
        );
        separator
    });
    let mut grammar = Grammar::new(&options.csv, separator, options.multi_line);
    let mut all_rows = sample(text, &grammar);
    let skipped_end = all_rows
        .by_ref()
        .take(options.csv.skip_rows.unwrap_or(0))
        .last()
        .map_or(0, |row| row.end);
    let rows = all_rows.take(SAMPLE_ROWS).collect_vec();

    let (header_index, names) = header::find(&rows, reading)?;
    let header = header_index.map(|index| &rows[index]);
    let starts_with_cells = grammar
        .rows(text)
        .find(|parsed| !is_blank_line(&parsed.row));
    let starts_empty =
        starts_with_cells.is_some_and(|parsed| parsed.row.fields.iter().all(is_empty));
    grammar.width = Some(header.map_or(names.len(), |header| header.cells.len()));
    Ok(CsvShape {
        grammar,
        header: header.map(|row| row.cells.clone()),
        names,
        has_preamble: skipped_end > 0
            || header_index.is_some_and(|index| index > 0 || starts_empty),
        data_start: header.map_or(skipped_end, |row| row.end),
        first_row_end: header.or(rows.first()).map_or(text.len(), |row| row.end),
    })
}

/// Of the separators that split the header, the one that lines up the most rows, and then the most columns.
/// The sniffer decides a tie.
fn sniff_separator(text: &str, options: &ReadOptions) -> (&'static str, &'static str) {
    let start = &text[..text.floor_char_boundary(SNIFFED_BYTES)];
    let sample_with = |separator: &str| {
        let grammar = Grammar::new(&options.csv, separator, options.multi_line);
        sample(start, &grammar)
            .skip(options.csv.skip_rows.unwrap_or(0))
            .take(SAMPLE_ROWS)
            .collect_vec()
    };
    if commas_will_do(&sample_with(","), start) {
        return SEPARATORS[0];
    }
    let splits_header = |(separator, _): &(&str, &str)| {
        let rows = sample_with(separator);
        let header = rows.get(header::title_rows(&rows, options));
        header.is_some_and(|header| header.cells.len() > 1)
            && (usual_width(&rows).0 > 1 || rows.len() < 3)
    };
    let present = SEPARATORS
        .into_iter()
        .filter(|(separator, _)| start.contains(separator));
    let possible = present
        .filter(splits_header)
        .max_set_by_key(|(separator, _)| {
            let (width, rows) = usual_width(&sample_with(separator));
            (rows, width)
        });
    let sniffed = (possible.len() > 1)
        .then(|| Sniffer::new().sniff_bytes(start.as_bytes()).ok())
        .flatten();
    let chosen = sniffed.and_then(|sniffed| {
        possible
            .iter()
            .find(|it| it.0.as_bytes() == [sniffed.dialect.delimiter])
    });
    *chosen.or(possible.first()).unwrap_or(&SEPARATORS[0])
}

/// Spark's default holds if it lines up all rows, unless each comma could be part of a number or of a phrase.
fn commas_will_do(rows: &[SampleRow], start: &str) -> bool {
    let is_within_a_value = |around: &[u8]| {
        around[2] == b' ' || (around[0].is_ascii_digit() && around[2].is_ascii_digit())
    };
    let mut commas = start
        .as_bytes()
        .windows(3)
        .filter(|around| around[1] == b',');
    let (width, lined_up) = usual_width(rows);
    width > 1 && lined_up == rows.len() && !commas.all(is_within_a_value)
}
