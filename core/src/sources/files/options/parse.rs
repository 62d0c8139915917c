//! Turns the options that the user stated into [`ReadOptions`], with the reader's defaults.
//!
//! The order in which options are taken decides which of several errors is reported.

use std::ops::Range;

use datafusion::arrow::datatypes::DataType;
use encoding_rs::Encoding;
use lakeloom_sql::diagnostic::span::Span;
use lakeloom_sql::diagnostic::{Result, bail};
use lakeloom_sql::dialect::Dialect;
use lakeloom_sql::kernels::calendar::{self, Zone};
use lakeloom_sql::kernels::csv_syntax::{StrayQuotes, Syntax};
use lakeloom_sql::kernels::json_syntax::JsonExtensions;
use lakeloom_sql::name::quote;
use lakeloom_sql::syntax::parser;

use super::{
    CsvOptions, Evolution, Format, JsonOptions, Malformed, ReadOptions, Reader, StatedOptions,
    XmlOptions,
};
use crate::sources::files::spelling::Months;
use crate::sources::files::whole;
use crate::sources::files::workbook::Address;
use crate::sources::stream::FileLimit;
use crate::storage::progress::Point;
use crate::storage::table::ColumnMeta;

const RESCUED_DATA: &str = "_rescued_data";

/// Options that tune a cluster's work, or are for writing.
const NO_EFFECT: &str = "backfillInterval checkpointLocation columnPruning compression \
    escapeQuotes extension ignoreNullFields maxFileAge \
    maxMalformedLogPerPartition quoteAll rootTag samplingRatio schemaLocation sortKeys timeFormat \
    useIncrementalListing useManagedFileEvents useNotifications useUnsafeRow validateOptions";

const EVOLUTION_MODES: [(&str, Evolution); 5] = [
    ("addNewColumns", Evolution::AddNewColumns),
    ("addNewColumnsWithTypeWidening", Evolution::AddAndWiden),
    ("rescue", Evolution::Rescue),
    ("failOnNewColumns", Evolution::Fail),
    ("none", Evolution::Ignore),
];

const MALFORMED_MODES: [(&str, Malformed); 3] = [
    ("PERMISSIVE", Malformed::Keep),
    ("DROPMALFORMED", Malformed::Drop),
    ("FAILFAST", Malformed::Fail),
];

const STRAY_QUOTE_MODES: [(&str, StrayQuotes); 5] = [
    ("STOP_AT_DELIMITER", StrayQuotes::StopAtSeparator),
    ("STOP_AT_CLOSING_QUOTE", StrayQuotes::StopAtClosingQuote),
    ("BACK_TO_DELIMITER", StrayQuotes::BackToSeparator),
    ("SKIP_VALUE", StrayQuotes::SkipValue),
    ("RAISE_ERROR", StrayQuotes::Fail),
];

/// The modes of rebasing Parquet's times, each with whether it doubts their calendar.
const REBASE_MODES: [(&str, bool); 3] =
    [("CORRECTED", false), ("EXCEPTION", true), ("LEGACY", true)];

/// The options that give words for NaN and the infinities, each with SQL's word.
const NON_NUMBER_OPTIONS: [(&str, &str); 3] = [
    ("nanValue", "NaN"),
    ("positiveInf", "Infinity"),
    ("negativeInf", "-Infinity"),
];

impl ReadOptions {
    /// Takes all `given` options. Python asks for Spark's reader with `defaults => 'spark'`.
    pub(crate) fn new(
        mut given: StatedOptions,
        reader: Reader,
        session: Dialect,
        place: &Span,
    ) -> Result<Self> {
        let stated = given.pairs();
        let asked_reader = given.choice("defaults", &[("spark", Reader::Spark)])?;
        let reader = asked_reader.unwrap_or(reader);
        let is_spark = reader == Reader::Spark;
        let stated_format = given.take("format", Format::parse)?;
        let mut format = stated_format.unwrap_or_else(|| implied_format(&given));
        let mut sheet = None;
        let mut variant_column = None;
        match format {
            Format::Excel => {
                sheet = Some(
                    given
                        .take("dataAddress sheetName", Address::parse)?
                        .unwrap_or(Address::FIRST_SHEET),
                );
                given = as_options_of_csv(given, place)?;
                format = Format::Csv;
            }
            Format::Binary => given = given.or("schema", whole::SCHEMA, place),
            Format::Json if let Some(name) = given.text("singleVariantColumn")? => {
                given = given.or("schema", &format!("{} VARIANT", quote(&name)), place);
                variant_column = Some(name);
            }
            _ => {}
        }
        let zone = given.take("timeZone", Zone::named)?.unwrap_or(session.zone);

        let declared = DeclaredColumns::take(&mut given, format, place)?;
        let evolution = take_evolution(&mut given, &declared, reader, place)?;
        let usual_malformed = declared.corrupt_column.is_some().then_some(Malformed::Keep);
        let malformed = given.choice("mode", &MALFORMED_MODES)?.or(usual_malformed);
        let rescues = evolution == Evolution::Rescue
            || (declared.schema.is_none()
                && evolution != Evolution::Ignore
                && format != Format::Text);
        let usual_rescued_column = rescues.then(|| RESCUED_DATA.to_owned());

        let looks_into_folders = given.flag_or_off("recursiveFileLookup")?;
        let usual_partitions = (is_spark && looks_into_folders).then(Vec::new);
        let modified = take_modified(&mut given, zone)?;
        let line_end = take_line_end(&mut given)?;

        let locale = given
            .take("locale", Locale::parse)?
            .unwrap_or(Locale::UNSTATED);
        let pattern = |text: &str| checked_pattern(text, locale.months, session);
        let falls_back = given.flag("enableDateTimeParsingFallback")?;
        let usual_date_format = (falls_back == Some(false)).then(|| "yyyy-MM-dd".to_owned());
        let doubts_calendar = take_doubts_calendar(&mut given)?;

        let infer_types = given.flag("inferColumnTypes inferSchema")?;
        let merges_schemas = given.flag_or_on("mergeSchema")?;
        let rescued_column = given.text("rescuedDataColumn")?;
        let partition_columns = given.take("partitionColumns", |text| Ok(names_in(text)))?;
        let options = Self {
            place: place.clone(),
            dialect: session.for_files(zone),
            stated,
            reader,
            format,
            schema: declared.schema,
            xml: XmlOptions::take(&mut given, format, place)?,
            hints: declared.hints,
            field_hints: declared.field_hints,
            infer_types: infer_types
                .unwrap_or(usually_infers_types(reader, format) || sheet.is_some()),
            sheet,
            merges_schemas: merges_schemas || !is_spark || format != Format::Parquet,
            evolution,
            rescued_column: rescued_column
                .or(usual_rescued_column)
                .filter(|name| !name.is_empty()),
            corrupt_name: declared.corrupt_name,
            corrupt_column: declared.corrupt_column,
            malformed,
            partition_columns: partition_columns.or(usual_partitions),
            base_path: given.text("basePath")?,
            is_recursive: looks_into_folders || !is_spark,
            name_pattern: given.text("pathGlobFilter fileNamePattern")?,
            modified,
            strict_globs: given
                .flag("useStrictGlobber")?
                .unwrap_or(reader != Reader::AutoLoader),
            include_existing: given.flag_or_on("includeExistingFiles")?,
            allow_overwrites: given.flag_or_off("allowOverwrites")?,
            limit: FileLimit::take(&mut given)?,
            is_latest_first: given.flag_or_off("latestFirst")?,
            path_column: given.text("filePathColumn")?,
            skips_corrupt_files: given.flag_or_off("ignoreCorruptFiles")?,
            skips_missing_files: given.flag_or_off("ignoreMissingFiles")?,
            encoding: given.take("encoding charset", encoding_named)?,
            multi_line: given.flag("multiLine")?,
            minds_case: given.flag_or_on("readerCaseSensitive")?,
            point: locale.point,
            months: locale.months,
            date_format: given.take("dateFormat", pattern)?.or(usual_date_format),
            timestamp_format: given.take("timestampFormat", pattern)?,
            local_timestamp_format: given.take("timestampNTZFormat", pattern)?,
            falls_back_to_cast: falls_back == Some(true),
            doubts_calendar,
            whole_text: given.flag_or_off("wholeText")?,
            csv: CsvOptions::take(&mut given, reader, line_end.clone())?,
            json: JsonOptions::take(&mut given, variant_column)?,
            line_end,
        };
        given.finish(NO_EFFECT)?;
        Ok(options)
    }
}

/// The format that options are read for until the files' extension is known.
fn implied_format(given: &StatedOptions) -> Format {
    if given.has("rowTag") {
        Format::Xml
    } else if ["dataAddress", "sheetName", "headerRows"]
        .iter()
        .any(|name| given.has(name))
    {
        Format::Excel
    } else if given.has("singleVariantColumn") {
        Format::Json
    } else {
        Format::Csv
    }
}

/// The options of a workbook, with those that read the CSV which its sheet becomes.
fn as_options_of_csv(mut given: StatedOptions, place: &Span) -> Result<StatedOptions> {
    if let Some(has_header) = given.choice("headerRows", &[("0", "false"), ("1", "true")])? {
        given = given.or("header", has_header, place);
    }
    // The cells have types, whatever these would say of text.
    given.text("sep delimiter quote escape encoding charset multiLine")?;
    let own = [
        ("sep", ","),
        ("escape", "\""),
        ("multiLine", "true"),
        ("locale", "en-US"),
    ];
    Ok(own
        .into_iter()
        .fold(given, |given, (name, value)| given.or(name, value, place)))
}

/// What the user has declared about columns. The fields are those of [`ReadOptions`].
struct DeclaredColumns {
    schema: Option<Vec<ColumnMeta>>,
    corrupt_name: String,
    corrupt_column: Option<ColumnMeta>,
    hints: Vec<ColumnMeta>,
    field_hints: Vec<(Vec<String>, DataType)>,
}

impl DeclaredColumns {
    fn take(given: &mut StatedOptions, format: Format, place: &Span) -> Result<Self> {
        let mut schema = given.take("schema", parse_schema)?;
        let corrupt_name = given.text("columnNameOfCorruptRecord")?;
        let corrupt_name = corrupt_name.unwrap_or("_corrupt_record".into());
        let mut corrupt_column = None;
        if let Some(columns) = &mut schema
            && let Some(index) = columns
                .iter()
                .position(|column| column.name == corrupt_name)
        {
            let name = columns.remove(index).name;
            corrupt_column = Some(ColumnMeta::new(name, DataType::Utf8));
        }
        if format == Format::Text
            && let Some([ColumnMeta { name, ty, .. }]) = schema.as_deref()
            && *ty != DataType::Utf8
        {
            bail!(Type at place, "a line of text is a string, and `{name}` is declared otherwise");
        }

        let mut hints = Vec::new();
        let mut field_hints = Vec::new();
        for (path, ty) in given
            .take("schemaHints", parser::hints)?
            .unwrap_or_default()
        {
            match &path[..] {
                [name] => hints.push(ColumnMeta::new(name, ty)),
                _ => field_hints.push((path, ty)),
            }
        }
        Ok(Self {
            schema,
            corrupt_name,
            corrupt_column,
            hints,
            field_hints,
        })
    }
}

fn parse_schema(text: &str) -> Result<Vec<ColumnMeta>> {
    let DataType::Struct(fields) = parser::schema(text)? else {
        bail!(
            Syntax,
            "a schema is a list of columns, such as 'id INT, name STRING'"
        );
    };
    Ok(ColumnMeta::of_fields(&fields))
}

fn take_evolution(
    given: &mut StatedOptions,
    declared: &DeclaredColumns,
    reader: Reader,
    place: &Span,
) -> Result<Evolution> {
    let has_schema = declared.schema.is_some();
    match given.choice("schemaEvolutionMode", &EVOLUTION_MODES)? {
        Some(Evolution::AddNewColumns | Evolution::AddAndWiden) if has_schema => bail!(
            Invalid at place,
            "new columns cannot be added to a full `schema`; give it as `schemaHints`"
        ),
        Some(evolution) => Ok(evolution),
        None if has_schema || reader == Reader::Spark => Ok(Evolution::Ignore),
        None => Ok(Evolution::AddNewColumns),
    }
}

fn usually_infers_types(reader: Reader, format: Format) -> bool {
    match reader {
        Reader::ReadFiles => true,
        Reader::AutoLoader => false,
        Reader::Spark => format != Format::Csv,
    }
}

fn take_modified(given: &mut StatedOptions, zone: Zone) -> Result<Range<i64>> {
    let micros = |text: &str| Ok(calendar::instant(text, zone)?.timestamp_micros());
    let start = match given.take("modifiedAfter", micros)? {
        Some(after) => after + 1,
        None => i64::MIN,
    };
    let end = given.take("modifiedBefore", micros)?.unwrap_or(i64::MAX);
    Ok(start..end)
}

fn take_line_end(given: &mut StatedOptions) -> Result<Option<String>> {
    let line_end = given.text("lineSep")?;
    Ok(line_end.filter(|end| !["", "\n", "\r\n"].contains(&end.as_str())))
}

fn take_doubts_calendar(given: &mut StatedOptions) -> Result<bool> {
    let doubts_dates = given.choice("datetimeRebaseMode", &REBASE_MODES)?;
    let doubts_instants = given.choice("int96RebaseMode", &REBASE_MODES)?;
    Ok(doubts_dates == Some(true) || doubts_instants == Some(true))
}

/// The names in a list such as `year, month`.
fn names_in(list: &str) -> Vec<String> {
    list.split(',')
        .map(str::trim)
        .filter(|name| !name.is_empty())
        .map(str::to_owned)
        .collect()
}

fn encoding_named(label: &str) -> Result<&'static Encoding> {
    match Encoding::for_label(label.as_bytes()) {
        Some(encoding) => Ok(encoding),
        None => bail!(Unsupported, "the encoding '{label}' is not supported"),
    }
}

/// What the option `locale` says.
struct Locale {
    months: Months,
    point: Option<Point>,
}

impl Locale {
    const UNSTATED: Self = Self {
        months: Months::English,
        point: None,
    };

    fn parse(tag: &str) -> Result<Self> {
        Ok(Self {
            months: Months::of_locale(tag),
            point: Some(Point::of_locale(tag)?),
        })
    }
}

/// A pattern of dates or times, if it is one that can be read.
fn checked_pattern(text: &str, months: Months, dialect: Dialect) -> Result<String> {
    dialect.patterns().compile(text)?;
    if months == Months::Unknown && text.contains("MMM") {
        bail!(
            Unsupported,
            "the names of months in the language of this `locale` are not supported"
        );
    }
    Ok(text.to_owned())
}

impl CsvOptions {
    fn take(given: &mut StatedOptions, reader: Reader, line_end: Option<String>) -> Result<Self> {
        let usual = Syntax::default();
        let escape = given.character("escape")?;
        let syntax = Syntax {
            quote: given.character("quote")?.unwrap_or(usual.quote),
            escape: escape.unwrap_or(usual.escape),
            escape_of_escape: given.character("charToEscapeQuoteEscaping")?.flatten(),
            comment: given.character("comment")?.flatten(),
            line_end,
            trims_start: given.flag_or_off("ignoreLeadingWhiteSpace")?,
            trims_end: given.flag_or_off("ignoreTrailingWhiteSpace")?,
            stray_quotes: given
                .choice("unescapedQuoteHandling", &STRAY_QUOTE_MODES)?
                .unwrap_or(usual.stray_quotes),
            ..usual
        };
        let mut non_numbers = Vec::new();
        for (option, plain) in NON_NUMBER_OPTIONS {
            if let Some(stated) = given.text(option)? {
                non_numbers.push((stated, plain));
            }
        }
        let usual_header = (reader == Reader::Spark).then_some(false);
        Ok(Self {
            header: given.flag("header")?.or(usual_header),
            separator: take_separator(given)?,
            syntax,
            has_escape: escape.is_some(),
            skip_rows: given.number("skipRows")?,
            null_value: given.text("nullValue")?.unwrap_or_default(),
            empty_value: given.text("emptyValue")?.unwrap_or_default(),
            non_numbers,
            enforces_schema: given.flag("enforceSchema")?,
            prefers_dates: given.flag_or_on("preferDate")?,
            max_columns: given.number("maxColumns")?,
            max_characters: take_max_characters(given)?,
        })
    }
}

fn take_separator(given: &mut StatedOptions) -> Result<Option<String>> {
    match given.text("sep delimiter")? {
        Some(separator) if !separator.is_empty() => Ok(Some(separator.replace(r"\t", "\t"))),
        _ => Ok(None),
    }
}

fn take_max_characters(given: &mut StatedOptions) -> Result<Option<usize>> {
    let most: Option<i64> = given.number("maxCharsPerColumn")?;
    // -1 stands for no limit.
    Ok(most.and_then(|most| most.try_into().ok()))
}

impl XmlOptions {
    fn take(given: &mut StatedOptions, format: Format, place: &Span) -> Result<Self> {
        if format != Format::Xml {
            return Ok(Self::default());
        }
        let Some(row_tag) = given.text("rowTag")? else {
            bail!(Invalid at place, "XML needs the option `rowTag`: the name of the elements that are rows");
        };
        Ok(Self {
            row_tag,
            attribute_prefix: given.text("attributePrefix")?.unwrap_or("_".into()),
            value_tag: given.text("valueTag")?.unwrap_or("_VALUE".into()),
            excludes_attributes: given.flag_or_off("excludeAttribute")?,
            trims: given.flag_or_on("ignoreSurroundingSpaces")?,
        })
    }
}

impl JsonOptions {
    fn take(given: &mut StatedOptions, variant_column: Option<String>) -> Result<Self> {
        let liberties = JsonExtensions {
            single_quotes: given.flag_or_on("allowSingleQuotes")?,
            non_numbers: given.flag_or_on("allowNonNumericNumbers")?,
            comments: given.flag_or_off("allowComments")?,
            bare_keys: given.flag_or_off("allowUnquotedFieldNames")?,
            // PySpark's keyword lacks the last letter.
            leading_zeros: given.flag_or_off("allowNumericLeadingZeros allowNumericLeadingZero")?,
            any_escape: given.flag_or_off("allowBackslashEscapingAnyCharacter")?,
            control_characters: given.flag_or_off("allowUnquotedControlChars")?,
        };
        Ok(Self {
            liberties,
            variant_column,
            primitives_as_text: given.flag_or_off("primitivesAsString")?,
            prefers_decimals: given.flag_or_off("prefersDecimal")?,
            infers_timestamps: given.flag_or_off("inferTimestamp")?,
            drops_null_fields: given.flag_or_off("dropFieldIfAllNull")?,
        })
    }
}
