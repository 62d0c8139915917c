//! The options of `read_files`, of Auto Loader and of Spark's readers.

use datafusion::arrow::datatypes::DataType;
use encoding_rs::Encoding;
use lakeloom_sql::diagnostic::span::Span;
use lakeloom_sql::diagnostic::{Kind, Result, bail};
use lakeloom_sql::dialect::Dialect;
use lakeloom_sql::kernels::calendar::{self, Zone};
use lakeloom_sql::kernels::csv_syntax::{Field, StrayQuotes, Syntax};
use lakeloom_sql::kernels::json_syntax::Liberties;
use lakeloom_sql::kernels::pattern::Pattern;
use lakeloom_sql::syntax::parser;
use lakeloom_sql::types;

use super::StatedOptions;
use super::months::Months;
use crate::storage::progress::Point;
use crate::storage::table::ColumnMeta;

/// Options that tune a cluster's work, or are for writing.
const NO_EFFECT: &str = "backfillInterval checkpointLocation columnPruning compression escapeQuotes extension \
    ignoreNullFields maxBytesPerTrigger maxFileAge maxFilesPerTrigger maxMalformedLogPerPartition quoteAll samplingRatio \
    schemaLocation sortKeys timeFormat useIncrementalListing useManagedFileEvents useNotifications useUnsafeRow \
    validateOptions";

/// Whose defaults hold.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reader {
    ReadFiles,
    AutoLoader,
    /// `spark.read`, and `` csv.`path` ``.
    Spark,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Csv,
    Json,
    Parquet,
    Text,
}

impl Format {
    pub fn parse(name: &str) -> Result<Self> {
        Ok(match name.to_lowercase().as_str() {
            "csv" | "tsv" => Self::Csv,
            "json" | "jsonl" | "ndjson" => Self::Json,
            "parquet" => Self::Parquet,
            "text" | "txt" => Self::Text,
            "xlsx" | "xls" | "excel" => bail!(
                Unsupported,
                "Excel workbooks are not supported; save the sheet as CSV"
            ),
            _ => bail!(
                Unsupported,
                "the format `{name}` is not supported; there are csv, json, parquet and text"
            ),
        })
    }
}

/// What a stream does about a column that its schema lacks.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Evolution {
    AddNewColumns,
    AddAndWiden,
    Rescue,
    Fail,
    Ignore,
}

/// What becomes of a row that cannot be read or rescued.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Malformed {
    Fail,
    Keep,
    Drop,
}

/// None stands for an option that is found out from the file.
#[derive(Debug, Clone)]
pub struct ReadOptions {
    pub place: Span,
    pub dialect: Dialect,
    /// All options as they were given, by their names in lower case.
    pub stated: Vec<(String, String)>,
    pub reader: Reader,
    pub format: Format,
    pub schema: Option<Vec<ColumnMeta>>,
    pub hints: Vec<ColumnMeta>,
    /// Hints such as `address.zip STRING`.
    pub field_hints: Vec<(Vec<String>, DataType)>,
    pub infer_types: bool,
    /// Without it, the first file alone gives the columns.
    pub merges_schemas: bool,
    pub evolution: Evolution,
    pub rescued_column: Option<String>,
    pub corrupt_name: String,
    /// Holds the text of malformed rows, if the schema has declared it.
    pub corrupt_column: Option<ColumnMeta>,
    pub malformed: Option<Malformed>,
    pub partition_columns: Option<Vec<String>>,
    /// The `key=value` folders below this one are partitions, also above the path.
    pub base_path: Option<String>,
    /// Whether folders that are no partitions are read.
    pub is_recursive: bool,
    pub name_pattern: Option<String>,
    pub modified: std::ops::Range<i64>,
    pub strict_globs: bool,
    pub include_existing: bool,
    pub allow_overwrites: bool,
    pub skips_corrupt_files: bool,
    pub skips_missing_files: bool,
    pub encoding: Option<&'static Encoding>,
    pub line_end: Option<String>,
    pub multi_line: Option<bool>,
    /// It changes nothing here, only whether Databricks would read the files in the same way.
    pub minds_case: bool,
    pub point: Option<Point>,
    pub months: Months,
    pub date_format: Option<String>,
    pub timestamp_format: Option<String>,
    pub local_timestamp_format: Option<String>,
    /// Whether a time that does not fit its pattern is read as CAST would.
    pub falls_back_to_cast: bool,
    /// Parquet's times are not known to be of today's calendar, which matters for very old ones.
    pub doubts_calendar: bool,
    pub whole_text: bool,
    pub csv: CsvOptions,
    pub json: JsonOptions,
}

#[derive(Debug, Clone)]
pub struct CsvOptions {
    pub header: Option<bool>,
    pub separator: Option<String>,
    pub syntax: Syntax,
    pub has_escape: bool,
    pub skip_rows: Option<usize>,
    pub null_value: String,
    /// What `""` stands for.
    pub empty_value: String,
    /// The user's words for NaN and the infinities, each with SQL's.
    pub non_numbers: Vec<(String, &'static str)>,
    pub enforces_schema: Option<bool>,
    pub prefers_dates: bool,
    pub max_columns: Option<usize>,
    pub max_characters: Option<usize>,
}

#[derive(Debug, Clone)]
pub struct JsonOptions {
    pub liberties: Liberties,
    pub primitives_as_text: bool,
    pub prefers_decimals: bool,
    pub infers_timestamps: bool,
    pub drops_null_fields: bool,
}

fn columns(text: &str) -> Result<Vec<ColumnMeta>> {
    match parser::schema(text)? {
        DataType::Struct(fields) => Ok(fields
            .iter()
            .map(|field| ColumnMeta::new(field.name(), field.data_type().clone()))
            .collect()),
        _ => bail!(
            Syntax,
            "a schema is a list of columns, such as 'id INT, name STRING'"
        ),
    }
}

impl ReadOptions {
    /// Python asks for Spark's reader with `defaults => 'spark'`.
    pub fn new(
        mut given: StatedOptions,
        reader: Reader,
        session: Dialect,
        place: &Span,
    ) -> Result<Self> {
        use Evolution::*;
        let stated = given.pairs();
        let reader = given
            .choice("defaults", &[("spark", Reader::Spark)])?
            .unwrap_or(reader);
        let is_spark = reader == Reader::Spark;
        let format = given.take("format", Format::parse)?.unwrap_or(Format::Csv);
        let zone = given.take("timeZone", Zone::named)?.unwrap_or(session.zone);

        let mut schema = given.take("schema", columns)?;
        let corrupt_name = given
            .text("columnNameOfCorruptRecord")?
            .unwrap_or("_corrupt_record".into());
        let corrupt_column = schema
            .as_mut()
            .and_then(|all| all.extract_if(.., |it| it.name == corrupt_name).next());
        if let Some([line]) = schema.as_deref().filter(|_| format == Format::Text)
            && line.ty != DataType::Utf8
        {
            bail!(Type at place, "a line of text is a string, and `{}` is declared otherwise", line.name);
        }
        let (hints, field_hints): (Vec<_>, _) = given
            .take("schemaHints", parser::hints)?
            .into_iter()
            .flatten()
            .partition(|(path, _)| path.len() == 1);
        let modes = [
            ("addNewColumns", AddNewColumns),
            ("addNewColumnsWithTypeWidening", AddAndWiden),
            ("rescue", Rescue),
            ("failOnNewColumns", Fail),
            ("none", Ignore),
        ];
        let usual_evolution = if schema.is_some() || is_spark {
            Ignore
        } else {
            AddNewColumns
        };
        let evolution = given
            .choice("schemaEvolutionMode", &modes)?
            .unwrap_or(usual_evolution);
        if schema.is_some() && matches!(evolution, AddNewColumns | AddAndWiden) {
            bail!(Invalid at place, "new columns cannot be added to a full `schema`; give it as `schemaHints`");
        }
        let rescues = evolution == Rescue
            || (schema.is_none() && evolution != Ignore && format != Format::Text);
        let modes = [
            ("PERMISSIVE", Malformed::Keep),
            ("DROPMALFORMED", Malformed::Drop),
            ("FAILFAST", Malformed::Fail),
        ];
        let malformed = given
            .choice("mode", &modes)?
            .or(corrupt_column.as_ref().map(|_| Malformed::Keep));

        let list = |text: &str| {
            Ok(text
                .split(',')
                .map(str::trim)
                .filter(|name| !name.is_empty())
                .map(str::to_owned)
                .collect())
        };
        let looks_into_folders = given.flag("recursiveFileLookup")?.unwrap_or(false);
        let no_partitions = (is_spark && looks_into_folders).then(Vec::new);
        let instant = |text: &str| Ok(calendar::instant(text, zone)?.timestamp_micros());
        let modified_from = given
            .take("modifiedAfter", instant)?
            .map_or(i64::MIN, |after| after + 1);
        let modified_before = given.take("modifiedBefore", instant)?.unwrap_or(i64::MAX);

        let encoding = |label: &str| {
            let error =
                || Kind::Unsupported.error(format!("the encoding '{label}' is not supported"));
            Encoding::for_label(label.as_bytes()).ok_or_else(error)
        };
        let line_end = given
            .text("lineSep")?
            .filter(|end| !["", "\n", "\r\n"].contains(&end.as_str()));
        let locale = given.take("locale", |tag| {
            Ok((Months::of_locale(tag), Point::of_locale(tag)?))
        })?;
        let months = locale.map_or(Months::English, |(months, _)| months);
        let pattern = |text: &str| checked_pattern(text, months);
        let falls_back = given.flag("enableDateTimeParsingFallback")?;
        let strict_dates = (falls_back == Some(false)).then(|| "yyyy-MM-dd".to_owned());
        let calendars = [("CORRECTED", false), ("EXCEPTION", true), ("LEGACY", true)];
        let doubts_dates = given
            .choice("datetimeRebaseMode", &calendars)?
            .unwrap_or(false);
        let doubts_instants = given
            .choice("int96RebaseMode", &calendars)?
            .unwrap_or(false);

        let options = Self {
            place: place.clone(),
            dialect: session.for_files(zone),
            stated,
            reader,
            format,
            schema,
            hints: hints
                .into_iter()
                .map(|(path, ty)| ColumnMeta::new(path.concat(), ty))
                .collect(),
            field_hints,
            infer_types: given
                .flag("inferColumnTypes inferSchema")?
                .unwrap_or(match reader {
                    Reader::ReadFiles => true,
                    Reader::AutoLoader => false,
                    Reader::Spark => format != Format::Csv,
                }),
            merges_schemas: given.flag("mergeSchema")?.unwrap_or(true)
                || !is_spark
                || format != Format::Parquet,
            evolution,
            rescued_column: given
                .text("rescuedDataColumn")?
                .or(rescues.then(|| super::RESCUED_DATA.into())),
            corrupt_name,
            corrupt_column: corrupt_column
                .map(|column| ColumnMeta::new(column.name, DataType::Utf8)),
            malformed,
            partition_columns: given.take("partitionColumns", list)?.or(no_partitions),
            base_path: given.text("basePath")?,
            is_recursive: looks_into_folders || !is_spark,
            name_pattern: given.text("pathGlobFilter fileNamePattern")?,
            modified: modified_from..modified_before,
            strict_globs: given
                .flag("useStrictGlobber")?
                .unwrap_or(reader != Reader::AutoLoader),
            include_existing: given.flag("includeExistingFiles")?.unwrap_or(true),
            allow_overwrites: given.flag("allowOverwrites")?.unwrap_or(false),
            skips_corrupt_files: given.flag("ignoreCorruptFiles")?.unwrap_or(false),
            skips_missing_files: given.flag("ignoreMissingFiles")?.unwrap_or(false),
            encoding: given.take("encoding charset", encoding)?,
            multi_line: given.flag("multiLine")?,
            minds_case: given.flag("readerCaseSensitive")?.unwrap_or(true),
            point: locale.map(|(_, point)| point),
            months,
            date_format: given.take("dateFormat", pattern)?.or(strict_dates),
            timestamp_format: given.take("timestampFormat", pattern)?,
            local_timestamp_format: given.take("timestampNTZFormat", pattern)?,
            falls_back_to_cast: falls_back == Some(true),
            doubts_calendar: doubts_dates || doubts_instants,
            whole_text: given.flag("wholeText")?.unwrap_or(false),
            csv: CsvOptions::new(&mut given, reader, line_end.clone())?,
            json: JsonOptions::new(&mut given)?,
            line_end,
        };
        given.finish(NO_EFFECT).map(|()| options)
    }

    pub(crate) fn pattern_for(&self, ty: &DataType) -> Option<&String> {
        match ty {
            DataType::Date32 => self.date_format.as_ref(),
            DataType::Timestamp(_, None) => self
                .local_timestamp_format
                .as_ref()
                .or(self.timestamp_format.as_ref()),
            DataType::Timestamp(..) => self.timestamp_format.as_ref(),
            _ => None,
        }
    }

    /// The type of the first given pattern that reads `text`.
    pub(crate) fn time_type_of(&self, text: &str) -> Option<DataType> {
        let reads = |pattern: &String| {
            Pattern::get(pattern).is_ok_and(|it| {
                it.parse(&self.months.in_english(text, pattern), self.dialect.zone)
                    .is_some()
            })
        };
        match text {
            "" => None,
            _ if self.date_format.as_ref().is_some_and(reads) => Some(DataType::Date32),
            _ if self.timestamp_format.as_ref().is_some_and(reads) => Some(types::timestamp()),
            _ => self
                .local_timestamp_format
                .as_ref()
                .is_some_and(reads)
                .then_some(types::TIMESTAMP_NTZ),
        }
    }
}

fn checked_pattern(text: &str, months: Months) -> Result<String> {
    Pattern::get(text)?;
    if months == Months::Unknown && text.contains("MMM") {
        bail!(
            Unsupported,
            "the names of months in the language of this `locale` are not supported"
        );
    }
    Ok(text.to_owned())
}

impl CsvOptions {
    fn new(given: &mut StatedOptions, reader: Reader, line_end: Option<String>) -> Result<Self> {
        let usual = Syntax::default();
        let escape = given.character("escape")?;
        let handlings = [
            ("STOP_AT_DELIMITER", StrayQuotes::StopAtSeparator),
            ("STOP_AT_CLOSING_QUOTE", StrayQuotes::StopAtClosingQuote),
            ("BACK_TO_DELIMITER", StrayQuotes::BackToSeparator),
            ("SKIP_VALUE", StrayQuotes::SkipValue),
            ("RAISE_ERROR", StrayQuotes::Fail),
        ];
        let syntax = Syntax {
            quote: given.character("quote")?.unwrap_or(usual.quote),
            escape: escape.unwrap_or(usual.escape),
            escape_of_escape: given.character("charToEscapeQuoteEscaping")?.flatten(),
            comment: given.character("comment")?.flatten(),
            line_end,
            trims_start: given.flag("ignoreLeadingWhiteSpace")?.unwrap_or(false),
            trims_end: given.flag("ignoreTrailingWhiteSpace")?.unwrap_or(false),
            stray_quotes: given
                .choice("unescapedQuoteHandling", &handlings)?
                .unwrap_or(usual.stray_quotes),
            ..usual
        };
        let mut non_numbers = Vec::new();
        for (option, plain) in [
            ("nanValue", "NaN"),
            ("positiveInf", "Infinity"),
            ("negativeInf", "-Infinity"),
        ] {
            non_numbers.extend(given.text(option)?.map(|stated| (stated, plain)));
        }
        Ok(Self {
            header: given
                .flag("header")?
                .or((reader == Reader::Spark).then_some(false)),
            separator: given
                .text("sep delimiter")?
                .filter(|it| !it.is_empty())
                .map(|it| it.replace(r"\t", "\t")),
            syntax,
            has_escape: escape.is_some(),
            skip_rows: given.number("skipRows")?,
            null_value: given.text("nullValue")?.unwrap_or_default(),
            empty_value: given.text("emptyValue")?.unwrap_or_default(),
            non_numbers,
            enforces_schema: given.flag("enforceSchema")?,
            prefers_dates: given.flag("preferDate")?.unwrap_or(true),
            max_columns: given.number("maxColumns")?,
            // -1 stands for no limit.
            max_characters: given
                .number::<i64>("maxCharsPerColumn")?
                .and_then(|most| most.try_into().ok()),
        })
    }

    /// None for NULL.
    pub(crate) fn value_of<'a>(&'a self, field: &'a Field) -> Option<&'a str> {
        let text = match &*field.text {
            "" if field.is_quoted => &self.empty_value,
            "" => return None,
            text => text,
        };
        (text != self.null_value).then_some(text)
    }
}

impl JsonOptions {
    fn new(given: &mut StatedOptions) -> Result<Self> {
        let mut flag = |names: &'static str, usual: bool| {
            given.flag(names).map(|stated| stated.unwrap_or(usual))
        };
        Ok(Self {
            liberties: Liberties {
                single_quotes: flag("allowSingleQuotes", true)?,
                non_numbers: flag("allowNonNumericNumbers", true)?,
                comments: flag("allowComments", false)?,
                bare_keys: flag("allowUnquotedFieldNames", false)?,
                // PySpark's keyword lacks the last letter.
                leading_zeros: flag("allowNumericLeadingZeros allowNumericLeadingZero", false)?,
                any_escape: flag("allowBackslashEscapingAnyCharacter", false)?,
                control_characters: flag("allowUnquotedControlChars", false)?,
            },
            primitives_as_text: flag("primitivesAsString", false)?,
            prefers_decimals: flag("prefersDecimal", false)?,
            infers_timestamps: flag("inferTimestamp", false)?,
            drops_null_fields: flag("dropFieldIfAllNull", false)?,
        })
    }
}
