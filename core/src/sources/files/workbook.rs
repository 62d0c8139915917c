//! Excel workbooks. A sheet becomes the CSV that Excel would save, with its numbers and dates in
//! SQL's spelling, so that its header and its types are found as those of a CSV file are.

use std::io::Cursor;
use std::ops::RangeInclusive;

use bytes::Bytes;
use calamine::{DataRef, ExcelDateTime, Reader, Xlsx, XlsxError};
use chrono::NaiveTime;
use itertools::Itertools;
use lakeloom_sql::diagnostic::{Error, Kind, Result, bail};
use lakeloom_sql::name::same;
use lakeloom_sql::rows::csv_line;

use super::reading::{MAX_FILE_BYTES, Reading};

/// The start of the format before 2007, and of a workbook with a password.
pub(super) const XLS_SIGNATURE: &[u8] = b"\xd0\xcf\x11\xe0";

/// The cells that the option `dataAddress` names.
#[derive(Debug, Clone)]
pub(crate) struct Address {
    /// None stands for the first sheet.
    sheet: Option<String>,
    /// Both count from 0.
    rows: RangeInclusive<u32>,
    columns: RangeInclusive<u32>,
}

impl Address {
    pub(super) const FIRST_SHEET: Self = Self {
        sheet: None,
        rows: 0..=u32::MAX,
        columns: 0..=u32::MAX,
    };

    /// Reads `Sheet`, `C5:H10`, `Sheet!C5:H10` or `'A sheet'!C5`. One cell is where the data starts.
    pub(super) fn parse(text: &str) -> Result<Self> {
        let (sheet, cells) = match text.rsplit_once('!') {
            Some((sheet, cells)) if !text.ends_with('\'') => (sheet, cells),
            _ if text.contains(':') => ("", text),
            _ => (text, "A1"),
        };
        let quoted = sheet
            .strip_prefix('\'')
            .and_then(|rest| rest.strip_suffix('\''));
        let sheet = quoted.map_or(sheet.to_owned(), |name| name.replace("''", "'"));
        let corners = match cells.split_once(':') {
            Some((first, last)) => cell_at(first).zip(cell_at(last)),
            None => cell_at(cells).zip(Some((u32::MAX, u32::MAX))),
        };
        let Some(((top, left), (bottom, right))) = corners else {
            bail!(
                Syntax,
                "'{text}' is no sheet, and no range such as Sheet1!C5:H10"
            );
        };
        Ok(Self {
            sheet: (!sheet.is_empty()).then_some(sheet),
            rows: top..=bottom,
            columns: left..=right,
        })
    }
}

/// The row and the column of a cell such as `C5`.
fn cell_at(name: &str) -> Option<(u32, u32)> {
    let name = name.replace('$', "").to_ascii_uppercase();
    let (letters, digits) = name.split_at(name.find(|c: char| !c.is_ascii_uppercase())?);
    let add_letter = |column: u32, letter: u8| {
        column
            .checked_mul(26)?
            .checked_add(u32::from(letter - b'A') + 1)
    };
    let column = letters.bytes().try_fold(0, add_letter)?;
    Some((
        digits.parse::<u32>().ok()?.checked_sub(1)?,
        column.checked_sub(1)?,
    ))
}

/// The cells at an `address` as CSV.
pub(super) async fn as_csv(reading: &Reading, address: &Address) -> Result<Bytes> {
    reading.check_file_size()?;
    let bytes = reading.file.location.read().await?;
    if bytes.starts_with(XLS_SIGNATURE) {
        let message = format!(
            "{}: a workbook in the older format .xls, or with a password, is not supported",
            reading.file.shown
        );
        return Err(Kind::Unsupported
            .error(message)
            .at(&reading.options.place)
            .help("save it as .xlsx"));
    }
    let damaged = |cause: XlsxError| -> Error {
        let message = format!(
            "{} cannot be read as an Excel workbook: {cause}",
            reading.file.shown
        );
        Kind::Data.error(message).at(&reading.options.place)
    };
    let mut workbook = Xlsx::new(Cursor::new(bytes)).map_err(damaged)?;
    let sheet = chosen_sheet(&workbook.sheet_names(), address, reading)?;
    let mut reader = workbook.worksheet_cells_reader(&sheet).map_err(damaged)?;
    let mut cells = Vec::new();
    let mut size = 0;
    while let Some(cell) = reader.next_cell().map_err(damaged)? {
        let (row, column) = cell.get_position();
        if address.rows.contains(&row)
            && address.columns.contains(&column)
            && let Some(text) = text_of(cell.get_value())
        {
            size += text.len() as u64;
            check_size(size, reading)?;
            cells.push((row, column, text));
        }
    }
    lines_of(cells, reading)
}

fn chosen_sheet(names: &[String], address: &Address, reading: &Reading) -> Result<String> {
    let is_wanted = |name: &&String| {
        address
            .sheet
            .as_ref()
            .is_none_or(|wanted| same(wanted, name))
    };
    let Some(sheet) = names.iter().find(is_wanted) else {
        let wanted = address.sheet.clone().unwrap_or_default();
        let error = Kind::NotFound.error(format!("{} has no sheet '{wanted}'", reading.file.shown));
        return Err(error
            .at(&reading.options.place)
            .help(format!("its sheets are {}", names.join(", "))));
    };
    if address.sheet.is_none() && names.len() > 1 {
        let message = format!(
            "{}: only its first sheet is read, of {}",
            reading.file.shown,
            names.join(", ")
        );
        let note = Kind::Data.note(message).at(&reading.options.place);
        reading
            .diagnostics
            .push(note.help("the option `dataAddress` names another"));
    }
    Ok(sheet.clone())
}

/// A line for each row from the first with a value to the last, and likewise for columns.
fn lines_of(mut cells: Vec<(u32, u32, String)>, reading: &Reading) -> Result<Bytes> {
    let Some((left, right)) = cells
        .iter()
        .map(|(_, column, _)| *column)
        .minmax()
        .into_option()
    else {
        return Ok(Bytes::new());
    };
    cells.sort_by_key(|(row, ..)| *row);
    let width = (right - left) as usize + 1;
    let height = cells.iter().map(|(row, ..)| row).dedup().count();
    check_size(width as u64 * height as u64, reading)?;
    let mut text = String::new();
    let mut last_row = None;
    for (row, cells) in &cells.iter().chunk_by(|(row, ..)| *row) {
        // An empty line for each empty row keeps the numbers of lines apart as those of the rows.
        let empty_rows = last_row.replace(row).map_or(0, |last| row - last - 1);
        text += &"\n".repeat(empty_rows.min(1 << 20) as usize);
        let mut fields = vec![None; width];
        for (_, column, value) in cells {
            fields[(column - left) as usize] = Some(value.as_str());
        }
        text += &csv_line(fields);
    }
    Ok(text.into())
}

fn check_size(bytes: u64, reading: &Reading) -> Result<()> {
    if bytes > MAX_FILE_BYTES {
        bail!(
            Limit,
            "a sheet of {} is larger than {} GB",
            reading.file.shown,
            MAX_FILE_BYTES >> 30
        );
    }
    Ok(())
}

/// A cell's value. For a formula, that is what Excel has last computed.
fn text_of(cell: &DataRef) -> Option<String> {
    let text = match cell {
        DataRef::Empty => return None,
        DataRef::Int(number) => number.to_string(),
        // Excel shows 15 digits, and so hides what binary fractions get wrong.
        DataRef::Float(number) => format!("{number:.14e}").parse::<f64>().ok()?.to_string(),
        DataRef::Bool(flag) => flag.to_string(),
        DataRef::SharedString(text) => (*text).to_owned(),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => {
            text.clone()
        }
        DataRef::DateTime(time) => time_text(time).unwrap_or_else(|| time.as_f64().to_string()),
        DataRef::Error(error) => error.to_string(),
    };
    (!text.is_empty()).then_some(text)
}

fn time_text(cell: &ExcelDateTime) -> Option<String> {
    const LAST_DAY: f64 = 2_958_466.0;
    let days = cell.as_f64();
    if !(0.0..LAST_DAY).contains(&days) {
        return None;
    }
    if cell.is_duration() || days < 1.0 {
        let seconds = cell.as_duration()?.num_seconds();
        return Some(format!(
            "{:02}:{:02}:{:02}",
            seconds / 3600,
            seconds / 60 % 60,
            seconds % 60
        ));
    }
    let time = cell.as_datetime()?;
    if time.time() == NaiveTime::MIN {
        return Some(time.date().to_string());
    }
    Some(time.to_string())
}
