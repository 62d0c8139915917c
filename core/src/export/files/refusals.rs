//! Finds the options, globs and files that Spark cannot read as Lakeloom does.

use encoding_rs::UTF_8;
use lakeloom_sql::diagnostic::Result;
use lakeloom_sql::name::same;

use super::{FileRead, InspectedFile};
use crate::export::Translator;
use crate::sources::files::{self, Format, InputFile, Months, Packing, ReadOptions, Selector};

/// The options that python/reading.py has no way for.
const NOT_EXPORTED: [&str; 9] = [
    "singleVariantColumn",
    "basePath",
    "charToEscapeQuoteEscaping",
    "emptyValue",
    "enableDateTimeParsingFallback",
    "lineSep",
    "negativeInf",
    "positiveInf",
    "unescapedQuoteHandling",
];

impl Translator<'_> {
    pub(super) fn check_options(&mut self, read: &FileRead) {
        let options = &read.layout.options;
        let has_own_zone = options.dialect.zone != self.dialect.zone;
        let mut refuse = |what: &str| {
            let reason = format!("files cannot be read there with {what}");
            self.refuse_outright(&options.place, reason);
        };
        if options.months != Months::English && has_month_names(options) {
            refuse("the names of months in another language");
        }
        if matches!(options.format, Format::Xml | Format::Binary) || options.sheet.is_some() {
            refuse("the formats xml, excel and binaryFile");
        }
        if read.is_stream && options.allow_overwrites {
            refuse("`allowOverwrites`");
        }
        if read.is_stream && !options.include_existing {
            refuse("`includeExistingFiles = false`");
        }
        if read.is_stream && options.limit.files.is_some() && options.limit.bytes.is_some() {
            refuse("both `maxFilesPerTrigger` and `maxBytesPerTrigger`");
        }
        if options.corrupt_column.is_some() {
            refuse("a column for corrupt records");
        }
        if options
            .csv
            .non_numbers
            .iter()
            .any(|(stated, usual)| stated != usual)
        {
            refuse("their own word for NaN");
        }
        if options.skips_corrupt_files || options.skips_missing_files {
            refuse("an option that skips some");
        }
        if has_own_zone {
            refuse("a `timeZone` of their own");
        }
        for option in NOT_EXPORTED {
            if options.stated.iter().any(|(name, _)| same(name, option)) {
                refuse(&format!("`{option}`"));
            }
        }
    }

    /// Refuses a glob that has `found` files here which it would not find on Spark.
    pub(super) async fn check_glob(
        &mut self,
        selector: &Selector<'_>,
        found: &[InputFile],
        options: &ReadOptions,
    ) -> Result<()> {
        let Some(glob) = selector.glob else {
            return Ok(());
        };
        let strict = ReadOptions {
            strict_globs: true,
            ..options.clone()
        };
        let path = format!("{}{}", selector.folder, glob.replace("**", "*"));
        let found_on_spark = files::list(&self.request.files, &path, &strict).await?;
        if found_on_spark.len() < found.len() {
            let reason = "there, `*` does not reach into folders";
            let help = "name the folder, and the files with `pathGlobFilter`";
            self.refuse(&options.place, reason, help);
        }
        Ok(())
    }

    /// Refuses a compression or an encoding that Spark would not recognize.
    pub(super) fn check_bytes(&mut self, files: &[InspectedFile], options: &ReadOptions) {
        let is_misnamed = |InspectedFile { file, form }: &&InspectedFile| {
            form.packing != Packing::by_name(&file.name)
        };
        if let Some(InspectedFile { file, .. }) = files.iter().find(is_misnamed) {
            let reason = format!(
                "it tells a packed file by `.gz` or `.bz2`, which does not fit {}",
                file.shown
            );
            self.refuse(&options.place, reason, "rename the file");
        }
        let has_other_encoding = |inspected: &&InspectedFile| inspected.form.encoding != UTF_8;
        if options.format != Format::Csv
            && let Some(InspectedFile { file, form }) = files.iter().find(has_other_encoding)
        {
            let reason = format!("{} is {} text", file.shown, form.encoding.name());
            self.refuse(&options.place, reason, "save it as UTF-8");
        }
    }
}

/// Whether any of the stated patterns of times spells out the month.
fn has_month_names(options: &ReadOptions) -> bool {
    let patterns = [
        &options.date_format,
        &options.timestamp_format,
        &options.local_timestamp_format,
    ];
    patterns
        .into_iter()
        .flatten()
        .any(|pattern| pattern.contains("MMM"))
}
