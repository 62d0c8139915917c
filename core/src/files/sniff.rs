//! How a CSV file is laid out, where no option says: its separator, its escapes, a title, and its header.

use csv::{Reader, ReaderBuilder, StringRecord};
use csv_nose::Sniffer;
use itertools::Itertools;

use super::{Options, Reading};
use crate::error::{Result, count};
use crate::name::{repeated, same};
use crate::sql::kernels::number::parse_float;
use crate::table::ColumnMeta;

const SEPARATORS: [(u8, &str); 4] = [(b',', "commas"), (b';', "semicolons"), (b'\t', "tabs"), (b'|', "pipes")];
const SAMPLE_BYTES: usize = 1 << 18;
const SAMPLE_ROWS: usize = 100;

/// The parser takes one byte, so this stands in for a longer separator. ASCII has it for just that purpose.
pub const UNIT_SEPARATOR: &str = "\x1f";

pub struct Shape {
    pub separator: u8,
    pub escape: Option<u8>,
    /// The cells of its header row, if it has one.
    pub header: Option<Vec<String>>,
    pub names: Vec<String>,
    /// The rows before the data, not counting blank ones.
    pub skipped: usize,
}

pub fn reader<R: std::io::Read>(source: R, separator: u8, escape: Option<u8>, options: &Options) -> Reader<R> {
    let mut builder = ReaderBuilder::new();
    builder.has_headers(false).flexible(true).delimiter(separator).comment(options.comment).escape(escape);
    builder.quoting(options.quote.is_some()).quote(options.quote.unwrap_or_default()).from_reader(source)
}

pub fn is_blank(record: &StringRecord) -> bool {
    record.as_slice().trim().is_empty()
}

/// How many fields a row has without the empty ones at its end.
pub fn filled(row: &StringRecord) -> usize {
    row.len() - row.iter().rev().take_while(|field| field.trim().is_empty()).count()
}

/// The most usual number of fields, and how many rows have it.
fn usual_width(rows: &[StringRecord]) -> (usize, usize) {
    rows.iter()
        .map(StringRecord::len)
        .counts()
        .into_iter()
        .max_by_key(|(width, rows)| (*rows, *width))
        .unwrap_or_default()
}

/// Spark writes a quote inside a value as `\"`, and spreadsheets write it twice.
fn escapes_with_backslash(sample: &str) -> bool {
    let ends_a_field = |after: &str| after.bytes().next().is_none_or(|next| b",;\t|\r\n\"".contains(&next));
    sample.split("\\\"").skip(1).any(|after| !ends_a_field(after))
}

pub fn shorten_separators(text: &mut String, options: &Options) {
    if let Some(long) = options.separator.as_ref().filter(|separator| separator.len() > 1) {
        *text = text.replace(long, UNIT_SEPARATOR);
    }
}

pub fn shape(text: &str, reading: &Reading) -> Result<Shape> {
    let (options, start) = (&reading.options, &text[..text.floor_char_boundary(SAMPLE_BYTES)]);
    let escape = options.escape.or(escapes_with_backslash(start).then_some(b'\\'));
    let escape = escape.filter(|it| *it != 0 && Some(*it) != options.quote);
    let sample = |separator| {
        let rows = reader(start.as_bytes(), separator, escape, options).into_records().flatten();
        rows.filter(|row| !is_blank(row)).skip(options.skip_rows.unwrap_or(0)).take(SAMPLE_ROWS).collect_vec()
    };
    let given = options.separator.as_deref().map(|it| if it.len() > 1 { UNIT_SEPARATOR } else { it });
    let separator = given.and_then(|it| it.bytes().next()).unwrap_or_else(|| {
        let (separator, name) = sniff_separator(start, sample, options);
        let option = (separator != b',').then(|| format!("sep => '{}'", char::from(separator).escape_default()));
        reading.found("Separator", format!("its values are separated by {name}"), option.as_deref());
        separator
    });
    let (sample, declared) = (sample(separator), options.schema.as_deref().unwrap_or_default());
    if options.escape.or(escape).is_none()
        && sample.iter().any(|row| row.as_slice().contains('"'))
        && start.contains("\"\"")
    {
        reading.found("Quotes", "a quote inside a value is doubled", Some("escape => '\"'"));
    }
    let titles = title_rows(&sample, options);
    let names_a_column =
        |row: &StringRecord| row.iter().any(|name| declared.iter().any(|column| same(&column.name, name.trim())));
    let header =
        sample.get(titles).filter(|row| options.header.unwrap_or_else(|| declared.is_empty() || names_a_column(row)));
    if header.is_some() && titles > 0 {
        let found = format!("{} above its header, taken for a title", count(titles as u64, "row"));
        reading.found("Title", format!("it has {found}"), Some(&format!("skipRows => {titles}")));
    }
    if header.into_iter().flatten().any(|name| name != name.trim()) && !(options.trim_start || options.trim_end) {
        let option = "ignoreLeadingWhiteSpace => true, ignoreTrailingWhiteSpace => true";
        reading.found("Header", "its names have spaces around them", Some(option));
    }
    let names = match header {
        Some(header) => column_names(header, declared),
        None if declared.is_empty() => (0..usual_width(&sample).0).map(unnamed).collect(),
        None => declared.iter().map(|column| column.name.clone()).collect(),
    };
    if let Some(name) = repeated(&names) {
        let error = reading.error(titles as u64 + 1, format!("the header has two columns named `{name}`"));
        return Err(error.help("rename one, or give a `schema` with `header => false, skipRows => 1`"));
    }
    let skipped = header.map_or(0, |_| titles + 1) + options.skip_rows.unwrap_or(0);
    Ok(Shape { separator, escape, header: header.map(|row| row.iter().map(str::to_owned).collect()), names, skipped })
}

/// Of the separators that split the header, the one that lines up the most rows, and then the most columns.
/// The sniffer decides a tie.
fn sniff_separator(start: &str, sample: impl Fn(u8) -> Vec<StringRecord>, options: &Options) -> (u8, &'static str) {
    let splits_header = |(separator, _): &(u8, &str)| {
        let rows = sample(*separator);
        rows.get(title_rows(&rows, options)).is_some_and(|header| header.len() > 1)
            && (usual_width(&rows).0 > 1 || rows.len() < 3)
    };
    let present = SEPARATORS.into_iter().filter(|it| start.as_bytes().contains(&it.0));
    let possible = present.filter(splits_header).max_set_by_key(|(separator, _)| {
        let (width, rows) = usual_width(&sample(*separator));
        (rows, width)
    });
    let sniffed = (possible.len() > 1).then(|| Sniffer::new().sniff_bytes(start.as_bytes()).ok()).flatten();
    let chosen = possible.iter().find(|it| sniffed.as_ref().is_some_and(|sniffed| sniffed.dialect.delimiter == it.0));
    *chosen.or(possible.first()).unwrap_or(&SEPARATORS[0])
}

fn unnamed(index: usize) -> String {
    format!("_c{index}")
}

fn is_text(row: &StringRecord) -> bool {
    row.iter().all(|field| {
        !field.contains(|c: char| c.is_ascii_digit())
            || parse_float::<f64>(&field.replace(['-', '/', ':', ','], "")).is_none()
    })
}

/// Short rows before a full row of names are a title, if something besides their length says so.
fn title_rows(sample: &[StringRecord], options: &Options) -> usize {
    let (width, _) = usual_width(sample);
    let single_cells = sample.iter().take_while(|row| filled(row) == 1 && width > 1).count();
    let short_rows = sample.iter().take_while(|row| filled(row) < width).count();
    let declared = options.schema.iter().flatten().chain(&options.hints);
    let is_header = |at: &usize| {
        let (titles, [header, data @ ..]) = sample.split_at(*at) else { return false };
        let names_a_column =
            |row: &StringRecord| row.iter().any(|name| declared.clone().any(|it| same(&it.name, name.trim())));
        let reads_like_a_title =
            |row: &StringRecord| filled(row) == 1 && (row.len() == width || row[0].trim().contains(' '));
        let is_names =
            is_text(header) && header.iter().skip(1).take(filled(header) - 1).all(|name| !name.trim().is_empty());
        !titles.iter().any(names_a_column)
            && (names_a_column(header)
                || titles.iter().all(reads_like_a_title)
                || (is_names && titles.iter().all(|row| filled(row) * 2 <= width + 1) && !data.iter().all(is_text)))
    };
    let may_have_title = options.header != Some(false) && options.skip_rows.is_none();
    [single_cells, short_rows].into_iter().filter(|rows| may_have_title && *rows > 0).rfind(is_header).unwrap_or(0)
}

/// A declared schema takes its columns by name. It may also rename them, as long as it moves none.
fn column_names(header: &StringRecord, declared: &[ColumnMeta]) -> Vec<String> {
    let named =
        |(index, name): (usize, &str)| if name.trim().is_empty() { unnamed(index) } else { name.trim().to_owned() };
    let width = filled(header);
    let names = header.iter().take(width).enumerate().map(named).collect_vec();
    let stays = |(index, column): (usize, &ColumnMeta)| {
        names.iter().position(|name| same(name, &column.name)).is_none_or(|at| at == index)
    };
    let shares_no_name = declared.iter().all(|column| !names.iter().any(|name| same(name, &column.name)));
    if shares_no_name || (declared.len() == names.len() && declared.iter().enumerate().all(stays)) {
        return names
            .iter()
            .enumerate()
            .map(|(index, name)| declared.get(index).map_or(name, |column| &column.name).clone())
            .collect();
    }
    names
}
