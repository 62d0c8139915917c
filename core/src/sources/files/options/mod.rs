//! The options of `read_files`, of Auto Loader and of Spark's readers.
//!
//! [`StatedOptions`] are the names and texts that the user gave. [`parse`] turns them into
//! [`ReadOptions`], with the defaults of the [`Reader`].

mod parse;
mod stated;

use std::ops::Range;

use datafusion::arrow::datatypes::DataType;
use encoding_rs::Encoding;
use lakeloom_sql::diagnostic::span::Span;
use lakeloom_sql::diagnostic::{Result, bail};
use lakeloom_sql::dialect::Dialect;
use lakeloom_sql::kernels::csv_syntax::{CsvField, Syntax};
use lakeloom_sql::kernels::json_syntax::JsonExtensions;

use lakeloom_sql::types;
pub(crate) use stated::StatedOptions;

use super::spelling::Months;
use super::workbook::Address;
use crate::sources::stream::FileLimit;
use crate::storage::progress::Point;
use crate::storage::table::ColumnMeta;

/// The reader whose defaults hold.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reader {
    ReadFiles,
    AutoLoader,
    /// `spark.read`, and `` csv.`path` ``.
    Spark,
}

/// A file format that can be read.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Format {
    Csv,
    Json,
    Parquet,
    Text,
    Xml,
    Excel,
    Binary,
}

impl Format {
    /// The format that has this name or extension.
    pub(crate) fn parse(name: &str) -> Result<Self> {
        Ok(match name.to_lowercase().as_str() {
            "csv" | "tsv" => Self::Csv,
            "json" | "jsonl" | "ndjson" => Self::Json,
            "parquet" => Self::Parquet,
            "text" | "txt" => Self::Text,
            "xml" => Self::Xml,
            "excel" | "xlsx" | "xlsm" | "xls" => Self::Excel,
            "binaryfile" => Self::Binary,
            _ => bail!(
                Unsupported,
                "the format `{name}` is not supported; \
                 there are csv, json, parquet, xml, excel, text and binaryFile"
            ),
        })
    }

    /// Whether its decoder gives each value as JSON.
    pub(super) fn decodes_as_json(self) -> bool {
        matches!(self, Self::Json | Self::Xml)
    }
}

/// What a stream does about a column that its schema lacks.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Evolution {
    AddNewColumns,
    /// Adds the column, and also lets the types of numbers grow.
    AddAndWiden,
    /// Puts its values in the rescued data.
    Rescue,
    Fail,
    Ignore,
}

/// What becomes of a row that cannot be read or rescued.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Malformed {
    Fail,
    Keep,
    Drop,
}

/// How to read the files of one input. Where an option is None, the file is left to tell.
#[derive(Debug, Clone)]
pub(crate) struct ReadOptions {
    /// The code that reads the files, at which their diagnostics point.
    pub place: Span,
    pub dialect: Dialect,
    /// All options as they were given, by their names in lower case.
    pub stated: Vec<(String, String)>,
    pub reader: Reader,
    /// The format that is decoded, which is CSV for a workbook.
    pub format: Format,
    /// The cells to read, if the files are workbooks.
    pub sheet: Option<Address>,

    // The columns.
    /// All columns, if they are declared and so not inferred.
    pub schema: Option<Vec<ColumnMeta>>,
    /// Columns whose types are declared, among others that are inferred.
    pub hints: Vec<ColumnMeta>,
    /// Hints such as `address.zip STRING`.
    pub field_hints: Vec<(Vec<String>, DataType)>,
    /// Whether the columns of CSV and JSON get types other than STRING.
    pub infer_types: bool,
    /// Whether all files give columns, and not the first alone.
    pub merges_schemas: bool,
    pub evolution: Evolution,
    /// Whether letter case matters in names. It changes nothing here, only whether Databricks
    /// would read the files in the same way.
    pub minds_case: bool,

    // What does not fit the columns.
    /// The name of the column that takes, as JSON, the values that no other column can.
    pub rescued_column: Option<String>,
    /// The name of the column for corrupt records, whether or not there is one.
    pub corrupt_name: String,
    /// The column that holds the text of malformed rows, if the schema has declared it.
    pub corrupt_column: Option<ColumnMeta>,
    pub malformed: Option<Malformed>,

    // Which files are read.
    pub partition_columns: Option<Vec<String>>,
    /// The folder below which `key=value` folders are partitions, also above the path.
    pub base_path: Option<String>,
    /// Whether folders that are no partitions are read.
    pub is_recursive: bool,
    /// A glob that the name of each file has to match.
    pub name_pattern: Option<String>,
    /// The times, in microseconds, at which a file may have been modified last.
    pub modified: Range<i64>,
    /// Whether `*` stays within one folder.
    pub strict_globs: bool,
    /// Whether a stream reads the files that are there when it first runs.
    pub include_existing: bool,
    /// Whether a stream reads a file again that has changed.
    pub allow_overwrites: bool,
    pub limit: FileLimit,
    /// Whether a stream takes its newest files first, if the limit makes it choose.
    pub is_latest_first: bool,
    /// The name of a further column, with the path of each row's file.
    pub path_column: Option<String>,
    pub skips_corrupt_files: bool,
    pub skips_missing_files: bool,

    // Text.
    pub encoding: Option<&'static Encoding>,
    /// What ends a line, unless that is the usual LF or CRLF.
    pub line_end: Option<String>,
    /// Whether a record may span lines.
    pub multi_line: Option<bool>,
    /// Whether the format `text` gives one row for a whole file.
    pub whole_text: bool,

    // Numbers and times.
    /// The decimal point of the option `locale`.
    pub point: Option<Point>,
    /// The names of months in the language of the option `locale`.
    pub months: Months,
    pub date_format: Option<String>,
    pub timestamp_format: Option<String>,
    /// The pattern of TIMESTAMP_NTZ.
    pub local_timestamp_format: Option<String>,
    /// Whether a time that does not fit its pattern is read as CAST would.
    pub falls_back_to_cast: bool,
    /// Whether Parquet's times may be of an older calendar, which matters for very old ones.
    pub doubts_calendar: bool,

    pub csv: CsvOptions,
    pub json: JsonOptions,
    pub xml: XmlOptions,
}

impl ReadOptions {
    /// The pattern that is given for dates or times of this type.
    pub(crate) fn pattern_for(&self, ty: &DataType) -> Option<&String> {
        let of_timestamps = self.timestamp_format.as_ref();
        match ty {
            DataType::Date32 => self.date_format.as_ref(),
            DataType::Timestamp(_, None) => self.local_timestamp_format.as_ref().or(of_timestamps),
            DataType::Timestamp(..) => of_timestamps,
            _ => None,
        }
    }

    /// The type of the first given pattern that reads `text`.
    pub(super) fn time_type_of(&self, text: &str) -> Option<DataType> {
        let fits = |pattern: &Option<String>| {
            pattern
                .as_ref()
                .is_some_and(|pattern| self.pattern_reads(pattern, text))
        };
        if text.is_empty() {
            None
        } else if fits(&self.date_format) {
            Some(DataType::Date32)
        } else if fits(&self.timestamp_format) {
            Some(types::timestamp())
        } else if fits(&self.local_timestamp_format) {
            Some(types::TIMESTAMP_NTZ)
        } else {
            None
        }
    }

    fn pattern_reads(&self, pattern: &str, text: &str) -> bool {
        let Ok(parser) = self.dialect.patterns().for_files().compile(pattern) else {
            return false;
        };
        let text = self.months.in_english(text, pattern);
        parser.parse(&text, self.dialect.zone).is_some()
    }
}

/// The options that only CSV has.
#[derive(Debug, Clone)]
pub(crate) struct CsvOptions {
    /// Whether the first row holds the names of the columns.
    pub header: Option<bool>,
    pub separator: Option<String>,
    /// The syntax of rows, but for the separator, which may differ from file to file.
    pub syntax: Syntax,
    /// Whether the option `escape` is given.
    pub has_escape: bool,
    pub skip_rows: Option<usize>,
    /// The text that stands for NULL.
    pub null_value: String,
    /// What `""` stands for.
    pub empty_value: String,
    /// The user's words for NaN and the infinities, each with SQL's.
    pub non_numbers: Vec<(String, &'static str)>,
    /// Whether a schema goes by position, whatever the header says. If false, the two must agree.
    pub enforces_schema: Option<bool>,
    /// Whether dates are inferred as DATE, and not as TIMESTAMP.
    pub prefers_dates: bool,
    pub max_columns: Option<usize>,
    /// The most characters that a value may have.
    pub max_characters: Option<usize>,
}

impl CsvOptions {
    /// The value that a field stands for. None stands for NULL.
    pub(super) fn value_of<'a>(&'a self, field: &'a CsvField) -> Option<&'a str> {
        let text = match &*field.text {
            "" if field.is_quoted => &self.empty_value,
            "" => return None,
            text => text,
        };
        (text != self.null_value).then_some(text)
    }
}

/// The options that only JSON has.
#[derive(Debug, Clone)]
pub(crate) struct JsonOptions {
    /// What is allowed beyond standard JSON.
    pub liberties: JsonExtensions,
    /// Whether numbers and truth values are inferred as STRING.
    pub primitives_as_text: bool,
    /// Whether numbers with a fraction are inferred as DECIMAL, and not as DOUBLE.
    pub prefers_decimals: bool,
    pub infers_timestamps: bool,
    /// Whether inference leaves out the fields that no row fills.
    pub drops_null_fields: bool,
    /// The one column, if each record is read whole as a variant.
    pub variant_column: Option<String>,
}

/// The options that only XML has.
#[derive(Debug, Clone, Default)]
pub(crate) struct XmlOptions {
    /// The name of the elements that are rows.
    pub row_tag: String,
    /// What stands before an attribute's name in that of its column.
    pub attribute_prefix: String,
    /// The name of the field for the text of an element that has attributes or children too.
    pub value_tag: String,
    pub excludes_attributes: bool,
    /// Whether the spaces around a text are dropped.
    pub trims: bool,
}
