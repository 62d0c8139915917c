//! The options of `read_files` and `cloud_files`.

use std::collections::BTreeMap;

use datafusion::arrow::datatypes::DataType;
use encoding_rs::Encoding;

use crate::error::{At, Kind, Result, bail};
use crate::name::same;
use crate::span::Span;
use crate::sql::dialect::Dialect;
use crate::sql::kernels::calendar::{self, Zone};
use crate::sql::kernels::pattern::Pattern;
use crate::sql::parser;
use crate::table::ColumnMeta;

/// Options that tune a cluster's work, or ask for what is done anyway.
const NO_EFFECT: &str = "backfillInterval checkpointLocation escapeQuotes maxBytesPerTrigger maxCharsPerColumn \
    maxColumns maxFileAge maxFilesPerTrigger mergeSchema quoteAll recursiveFileLookup samplingRatio \
    schemaLocation useIncrementalListing useManagedFileEvents useNotifications validateOptions";
/// Options that would change a result. Where a value follows, that one asks for what is done anyway.
const NOT_BUILT: &str = "allowComments=false allowSingleQuotes=false allowUnquotedFieldNames=false badRecordsPath \
    cleanSource=OFF emptyValue enforceSchema=false ignoreCorruptFiles=false \
    ignoreMissingFiles=false lineSep locale=en-US nanValue=NaN prefersDecimal=false primitivesAsString=false rowTag \
    singleVariantColumn unescapedQuoteHandling";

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
            "xlsx" | "xls" | "excel" => bail!(Unsupported, "Excel workbooks are not supported; save the sheet as CSV"),
            _ => bail!(Unsupported, "the format `{name}` is not supported; there are csv, json, parquet and text"),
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
pub struct Options {
    pub place: Span,
    pub dialect: Dialect,
    /// All options as they were given, for telling two readers apart.
    pub text: String,
    pub format: Format,
    pub schema: Option<Vec<ColumnMeta>>,
    pub hints: Vec<ColumnMeta>,
    /// Hints such as `address.zip STRING`.
    pub field_hints: Vec<(Vec<String>, DataType)>,
    pub infer_types: bool,
    pub evolution: Evolution,
    pub rescued_column: Option<String>,
    /// Holds the text of malformed rows, if the schema has declared it.
    pub corrupt_column: Option<ColumnMeta>,
    pub malformed: Option<Malformed>,
    pub partition_columns: Option<Vec<String>>,
    pub name_pattern: Option<String>,
    pub modified: std::ops::Range<i64>,
    pub strict_globs: bool,
    pub include_existing: bool,
    pub allow_overwrites: bool,
    pub encoding: Option<&'static Encoding>,
    /// These two change nothing here, only whether Databricks would read the files in the same way.
    pub multi_line: bool,
    pub minds_case: bool,
    pub header: Option<bool>,
    pub separator: Option<String>,
    pub quote: Option<u8>,
    pub escape: Option<u8>,
    pub comment: Option<u8>,
    pub skip_rows: Option<usize>,
    pub null_value: String,
    pub trim_start: bool,
    pub trim_end: bool,
    pub date_format: Option<String>,
    pub timestamp_format: Option<String>,
    pub whole_text: bool,
}

/// Options that have not been taken yet, by their names in lower case and without `cloudFiles.`.
pub struct Given {
    values: BTreeMap<String, (String, Span)>,
    known: Vec<&'static str>,
}

impl Given {
    pub fn new(pairs: impl IntoIterator<Item = (String, String, Span)>) -> Self {
        let keyed = |(key, value, place): (String, String, Span)| {
            (key.to_lowercase().trim_start_matches("cloudfiles.").to_owned(), (value, place))
        };
        Self { values: pairs.into_iter().map(keyed).collect(), known: Vec::new() }
    }

    /// Each option's name, in lower case, and its value.
    pub fn pairs(&self) -> Vec<(String, String)> {
        self.values.iter().map(|(name, (value, _))| (name.clone(), value.clone())).collect()
    }

    pub fn has(&self, name: &str) -> bool {
        self.values.contains_key(&name.to_lowercase())
    }

    pub fn or(mut self, name: &str, default: &str, place: &Span) -> Self {
        self.values.entry(name.to_lowercase()).or_insert((default.to_owned(), place.clone()));
        self
    }

    /// `names` are the spellings of one option, separated by spaces.
    pub fn take<T>(&mut self, names: &'static str, parse: impl Fn(&str) -> Result<T>) -> Result<Option<T>> {
        self.known.extend(names.split(' '));
        let given: Vec<_> = names.split(' ').filter_map(|name| self.values.remove(&name.to_lowercase())).collect();
        given.first().map(|(value, place)| parse(value).at(place)).transpose()
    }

    pub fn flag(&mut self, names: &'static str) -> Result<Option<bool>> {
        self.choice(names, &[("true", true), ("false", false)])
    }

    fn choice<T: Copy>(&mut self, names: &'static str, choices: &[(&str, T)]) -> Result<Option<T>> {
        self.take(names, |value| match choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(value)) {
            Some((_, chosen)) => Ok(*chosen),
            None => bail!(
                Invalid,
                "'{value}' is none of {}",
                choices.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(", ")
            ),
        })
    }

    pub fn text(&mut self, names: &'static str) -> Result<Option<String>> {
        self.take(names, |value| Ok(value.to_owned()))
    }

    fn character(&mut self, names: &'static str) -> Result<Option<u8>> {
        self.take(names, |value| match value.as_bytes() {
            br"\t" => Ok(b'\t'),
            [] => Ok(0),
            [only] => Ok(*only),
            _ => bail!(Unsupported, "this option takes one ASCII character"),
        })
    }

    /// Fails if an option is left that is not among those with `no_effect`.
    pub fn finish(mut self, no_effect: &'static str) -> Result<()> {
        self.text(no_effect)?;
        for (name, (value, place)) in &self.values {
            let mut unbuilt = NOT_BUILT
                .split(' ')
                .map(|option| option.split_once('=').map_or((option, None), |(key, built)| (key, Some(built))));
            match unbuilt.find(|(key, _)| same(key, name)) {
                Some((_, Some(built))) if same(built, value) => {}
                Some((name, _)) => bail!(Unsupported at place, "the option `{name} = {value}` is not supported"),
                None => {
                    return Err(Kind::NotFound
                        .error(format!("there is no option `{name}`"))
                        .at(place)
                        .suggest(name, self.known));
                }
            }
        }
        Ok(())
    }
}

fn columns(text: &str) -> Result<Vec<ColumnMeta>> {
    match parser::schema(text)? {
        DataType::Struct(fields) => {
            Ok(fields.iter().map(|field| ColumnMeta::new(field.name(), field.data_type().clone())).collect())
        }
        _ => bail!(Syntax, "a schema is a list of columns, such as 'id INT, name STRING'"),
    }
}

impl Options {
    /// `auto_loader` chooses the defaults of `cloud_files` over those of `read_files`.
    pub fn new(mut given: Given, auto_loader: bool, session: Dialect, place: &Span) -> Result<Self> {
        use Evolution::*;
        let text =
            format!("{auto_loader}{:?}", given.values.iter().map(|(key, (value, _))| (key, value)).collect::<Vec<_>>());
        let mut schema = given.take("schema", columns)?;
        let corrupt_name = given.text("columnNameOfCorruptRecord")?.unwrap_or("_corrupt_record".into());
        let corrupt_column = schema.as_mut().and_then(|all| all.extract_if(.., |it| it.name == corrupt_name).next());
        let zone = given.take("timeZone", Zone::named)?.unwrap_or(session.zone);
        let modes = [
            ("addNewColumns", AddNewColumns),
            ("addNewColumnsWithTypeWidening", AddAndWiden),
            ("rescue", Rescue),
            ("failOnNewColumns", Fail),
            ("none", Ignore),
        ];
        let evolution = given.choice("schemaEvolutionMode", &modes)?.unwrap_or(if schema.is_some() {
            Ignore
        } else {
            AddNewColumns
        });
        if schema.is_some() && matches!(evolution, AddNewColumns | AddAndWiden) {
            bail!(Invalid at place, "new columns cannot be added to a full `schema`; give it as `schemaHints`");
        }
        let format = given.take("format", Format::parse)?.unwrap_or(Format::Csv);
        let rescues = evolution == Rescue || (schema.is_none() && evolution != Ignore && format != Format::Text);
        let pattern = |text: &str| Pattern::get(text).map(|_| text.to_owned());
        let encoding = |label: &str| {
            Encoding::for_label(label.as_bytes())
                .ok_or_else(|| Kind::NotFound.error(format!("there is no encoding '{label}'")))
        };
        let list = |text: &str| {
            Ok(text.split(',').map(str::trim).filter(|name| !name.is_empty()).map(str::to_owned).collect())
        };
        let instant = |text: &str| Ok(calendar::instant(text, zone)?.timestamp_micros());
        let whole_number = |text: &str| text.parse().map_err(|_| Kind::Type.error("this must be a whole number"));
        let (hints, field_hints): (Vec<_>, _) =
            given.take("schemaHints", parser::hints)?.into_iter().flatten().partition(|(path, _)| path.len() == 1);
        let options = Self {
            place: place.clone(),
            dialect: session.for_files(zone),
            text,
            format,
            schema,
            hints: hints.into_iter().map(|(path, ty)| ColumnMeta::new(path.concat(), ty)).collect(),
            field_hints,
            infer_types: given.flag("inferColumnTypes inferSchema")?.unwrap_or(!auto_loader),
            evolution,
            rescued_column: given.text("rescuedDataColumn")?.or(rescues.then(|| super::RESCUED_DATA.into())),
            malformed: given
                .choice(
                    "mode",
                    &[
                        ("PERMISSIVE", Malformed::Keep),
                        ("DROPMALFORMED", Malformed::Drop),
                        ("FAILFAST", Malformed::Fail),
                    ],
                )?
                .or(corrupt_column.as_ref().map(|_| Malformed::Keep)),
            corrupt_column: corrupt_column.map(|column| ColumnMeta::new(column.name, DataType::Utf8)),
            partition_columns: given.take("partitionColumns", list)?,
            name_pattern: given.text("pathGlobFilter fileNamePattern")?,
            modified: given.take("modifiedAfter", instant)?.map_or(i64::MIN, |after| after + 1)
                ..given.take("modifiedBefore", instant)?.unwrap_or(i64::MAX),
            strict_globs: given.flag("useStrictGlobber")?.unwrap_or(!auto_loader),
            include_existing: given.flag("includeExistingFiles")?.unwrap_or(true),
            allow_overwrites: given.flag("allowOverwrites")?.unwrap_or(false),
            encoding: given.take("encoding charset", encoding)?,
            multi_line: given.flag("multiLine")?.unwrap_or(false),
            minds_case: given.flag("readerCaseSensitive")?.unwrap_or(true),
            header: given.flag("header")?,
            separator: given.text("sep delimiter")?.filter(|it| !it.is_empty()).map(|it| it.replace(r"\t", "\t")),
            quote: Some(given.character("quote")?.unwrap_or(b'"')).filter(|quote| *quote != 0),
            escape: given.character("escape")?,
            comment: given.character("comment")?,
            skip_rows: given.take("skipRows", whole_number)?,
            null_value: given.text("nullValue")?.unwrap_or_default(),
            trim_start: given.flag("ignoreLeadingWhiteSpace")?.unwrap_or(false),
            trim_end: given.flag("ignoreTrailingWhiteSpace")?.unwrap_or(false),
            date_format: given.take("dateFormat", pattern)?,
            timestamp_format: given.take("timestampFormat", pattern)?,
            whole_text: given.flag("wholeText")?.unwrap_or(false),
        };
        given.finish(NO_EFFECT).map(|()| options)
    }
}
