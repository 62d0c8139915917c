//! The table properties that Delta and the pipelines know. A misspelt one would leave its table unprotected.

use chrono::TimeDelta;
use itertools::Itertools;
use lakeloom_sql::diagnostic::{Kind, Result, bail, closest};
use lakeloom_sql::kernels::interval::{self, Field};
use lakeloom_sql::name::same;

use super::{CHANGE_FEED, Metadata};

pub(crate) const APPEND_ONLY: &str = "delta.appendOnly";
pub(crate) const RESET_ALLOWED: &str = "pipelines.reset.allowed";
const FILE_RETENTION: &str = "delta.deletedFileRetentionDuration";
const LOG_RETENTION: &str = "delta.logRetentionDuration";

/// Those of Delta Lake, Databricks and Fabric, without `delta.` before them.
const OF_DELTA: &str = "appendOnly autoOptimize autoOptimize.autoCompact autoOptimize.optimizeWrite \
    castIcebergTimeType checkpoint.writeStatsAsJson checkpoint.writeStatsAsStruct checkpointInterval checkpointPolicy \
    checkpointRetentionDuration columnMapping.maxColumnId columnMapping.mode compatibility.symlinkFormatManifest.enabled \
    dataSkippingNumIndexedCols dataSkippingStatsColumns dataSkippingStringPrefixLength deletedFileRetentionDuration \
    dropFeatureTruncateHistory.retentionDuration enableChangeDataCapture enableChangeDataFeed enableDeletionVectors \
    enableExpiredLogCleanup enableFullRetentionRollback enableIcebergCompatV1 enableIcebergCompatV2 enableIcebergCompatV3 \
    enableInCommitTimestamps enableRowTracking enableTypeWidening enableVariantShredding ignoreProtocolDefaults \
    inCommitTimestampEnablementTimestamp inCommitTimestampEnablementVersion isolationLevel lastCommitTimestamp \
    lastUpdateVersion logRetentionDuration minReaderVersion minWriterVersion randomizeFilePrefixes randomPrefixLength \
    sampleRetentionDuration setTransactionRetentionDuration targetFileSize tuneFileSizesForRewrites \
    workloadBasedColumns.optimizerStatistics writePartitionColumnsToParquet";
/// These take any further name.
const FAMILIES: [&str; 6] = [
    "feature.",
    "universalformat.",
    "rowtracking.",
    "parquet.",
    "coordinatedcommits.",
    "targetfilesize.",
];

/// The property's own spelling, if it and its value are sound.
pub(crate) fn check(key: &str, value: &str) -> Result<String> {
    let key = own_spelling(key)?;
    if [CHANGE_FEED, APPEND_ONLY, RESET_ALLOWED].contains(&key.as_str())
        && value != "true"
        && value != "false"
    {
        bail!(Invalid, "`{key}` is true or false, not '{value}'");
    }
    if [FILE_RETENTION, LOG_RETENTION].contains(&key.as_str()) {
        duration(&key, value)?;
    }
    Ok(key)
}

fn own_spelling(key: &str) -> Result<String> {
    let lower = key.to_lowercase();
    if lower.starts_with("delta.constraints.") {
        bail!(
            Unsupported,
            "constraints on a plain table are not supported"
        );
    }
    let known = OF_DELTA
        .split(' ')
        .map(|name| format!("delta.{name}"))
        .chain([RESET_ALLOWED.to_owned()]);
    if let Some(own) = known.clone().find(|own| same(own, key)) {
        return Ok(own);
    }
    let is_unknown = match lower.strip_prefix("delta.") {
        Some(name) => !FAMILIES.iter().any(|family| name.starts_with(family)),
        None => closest(key, [RESET_ALLOWED, APPEND_ONLY]).is_some(),
    };
    if is_unknown {
        let error = Kind::NotFound
            .error(format!("there is no table property `{key}`"))
            .suggest(key, known);
        return Err(
            error.help("a property of your own needs a name that does not start with `delta.`")
        );
    }
    Ok(key.to_owned())
}

/// Such as `interval 7 days`, `365 days` or `1 week 2 days`.
fn duration(key: &str, text: &str) -> Result<TimeDelta> {
    let micros = |part: &[&str]| {
        let [number, unit] = part else { return None };
        match interval::unit(unit)? {
            (Field::Year | Field::Month, _) => None,
            (_, size) => size.checked_mul(number.parse::<u32>().ok()?.into()),
        }
    };
    let words = text
        .split_whitespace()
        .skip_while(|word| word.eq_ignore_ascii_case("interval"))
        .collect_vec();
    match words
        .chunks(2)
        .try_fold(0, |sum: i64, part| sum.checked_add(micros(part)?))
    {
        Some(micros) if !words.is_empty() => Ok(TimeDelta::microseconds(micros)),
        _ => bail!(
            Invalid,
            "`{key}` is a time such as 'interval 7 days', not '{text}'"
        ),
    }
}

impl Metadata {
    /// How long a removed file is kept.
    pub(crate) fn file_retention(&self) -> Result<TimeDelta> {
        self.properties
            .get(FILE_RETENTION)
            .map_or(Ok(TimeDelta::weeks(1)), |text| {
                duration(FILE_RETENTION, text)
            })
    }

    /// How long an entry of the log is kept.
    pub fn log_retention(&self) -> Result<TimeDelta> {
        self.properties
            .get(LOG_RETENTION)
            .map_or(Ok(TimeDelta::days(30)), |text| {
                duration(LOG_RETENTION, text)
            })
    }
}
