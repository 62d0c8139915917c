//! The table properties that Delta and the pipelines know. A misspelt one would leave its table
//! unprotected.

use std::collections::BTreeMap;

use chrono::TimeDelta;
use itertools::Itertools;
use lakeloom_sql::diagnostic::{Kind, Result, bail, closest};
use lakeloom_sql::kernels::interval::{self, IntervalField};
use lakeloom_sql::name::same;

use super::{CHECK_PREFIX, MAPPING_MODE, MAX_COLUMN_ID, Metadata, Vectors};

/// The property that shows a table's changes to its readers.
pub const CHANGE_FEED: &str = "delta.enableChangeDataFeed";
/// The property that lets a table's files have deletion vectors.
pub const DELETION_VECTORS: &str = "delta.enableDeletionVectors";
const AUTO_COMPACT: &str = "delta.autoOptimize.autoCompact";
const APPEND_ONLY: &str = "delta.appendOnly";
/// The property that says whether a full refresh may empty a table.
pub(crate) const RESET_ALLOWED: &str = "pipelines.reset.allowed";
const FILE_RETENTION: &str = "delta.deletedFileRetentionDuration";
const LOG_RETENTION: &str = "delta.logRetentionDuration";

/// The properties of Delta Lake, Databricks and Fabric, without `delta.` before them.
const OF_DELTA: &str = "\
    appendOnly autoOptimize autoOptimize.autoCompact autoOptimize.optimizeWrite \
    castIcebergTimeType checkpoint.writeStatsAsJson checkpoint.writeStatsAsStruct \
    checkpointInterval checkpointPolicy checkpointRetentionDuration columnMapping.maxColumnId \
    columnMapping.mode compatibility.symlinkFormatManifest.enabled dataSkippingNumIndexedCols \
    dataSkippingStatsColumns dataSkippingStringPrefixLength deletedFileRetentionDuration \
    dropFeatureTruncateHistory.retentionDuration enableChangeDataCapture enableChangeDataFeed \
    enableDeletionVectors enableExpiredLogCleanup enableFullRetentionRollback \
    enableIcebergCompatV1 enableIcebergCompatV2 enableIcebergCompatV3 enableInCommitTimestamps \
    enableRowTracking enableTypeWidening enableVariantShredding ignoreProtocolDefaults \
    inCommitTimestampEnablementTimestamp inCommitTimestampEnablementVersion isolationLevel \
    lastCommitTimestamp lastUpdateVersion logRetentionDuration minReaderVersion minWriterVersion \
    randomizeFilePrefixes randomPrefixLength sampleRetentionDuration \
    setTransactionRetentionDuration targetFileSize tuneFileSizesForRewrites \
    workloadBasedColumns.optimizerStatistics writePartitionColumnsToParquet";
/// The prefixes after `delta.` that take any further name.
const FAMILIES: [&str; 6] = [
    "feature.",
    "universalformat.",
    "rowtracking.",
    "parquet.",
    "coordinatedcommits.",
    "targetfilesize.",
];

/// The property's own spelling, if it and its value are sound.
fn check(key: &str, value: &str) -> Result<String> {
    let key = own_spelling(key)?;
    let is_refused = if key == DELETION_VECTORS {
        !same(value, "true") && !same(value, "false")
    } else {
        let is_boolean = [CHANGE_FEED, APPEND_ONLY, RESET_ALLOWED].contains(&key.as_str());
        is_boolean && value != "true" && value != "false"
    };
    if is_refused {
        bail!(Invalid, "`{key}` is true or false, not '{value}'");
    }
    if [FILE_RETENTION, LOG_RETENTION].contains(&key.as_str()) {
        duration(&key, value)?;
    }
    Ok(key)
}

/// A known property as Delta spells it, or a user's own as it is.
fn own_spelling(key: &str) -> Result<String> {
    let lower = key.to_lowercase();
    if lower.starts_with(CHECK_PREFIX) {
        bail!(
            Invalid,
            "a constraint is no property to set; use ALTER TABLE ... ADD CONSTRAINT"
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
        let error = Kind::NotFound.error(format!("there is no table property `{key}`"));
        let help = "a property of your own needs a name that does not start with `delta.`";
        return Err(error.suggest(key, known).help(help));
    }
    Ok(key.to_owned())
}

/// The time that `text` gives for the property `key`.
fn duration(key: &str, text: &str) -> Result<TimeDelta> {
    let Some(micros) = micros_of(text) else {
        bail!(
            Invalid,
            "`{key}` is a time such as 'interval 7 days', not '{text}'"
        );
    };
    Ok(TimeDelta::microseconds(micros))
}

/// The microseconds in a time such as `interval 7 days`, `365 days` or `1 week 2 days`.
fn micros_of(text: &str) -> Option<i64> {
    let words = text
        .split_whitespace()
        .skip_while(|word| word.eq_ignore_ascii_case("interval"))
        .collect_vec();
    if words.is_empty() {
        return None;
    }
    let mut sum: i64 = 0;
    for part in words.chunks(2) {
        let [number, unit] = part else { return None };
        let (field, size) = interval::unit(unit)?;
        if matches!(field, IntervalField::Year | IntervalField::Month) {
            return None;
        }
        let number: u32 = number.parse().ok()?;
        sum = sum.checked_add(size.checked_mul(number.into())?)?;
    }
    Some(sum)
}

impl Metadata {
    /// Checks each property, and sets it under its own spelling.
    pub(crate) fn set_properties(&mut self, properties: &BTreeMap<String, String>) -> Result<()> {
        for (key, value) in properties {
            let key = check(key, value)?;
            if self.properties.get(&key) != Some(value) {
                self.check_may_change(&key)?;
            }
            self.properties.insert(key, value.clone());
        }
        Ok(())
    }

    pub(crate) fn unset_properties(&mut self, keys: &[String]) -> Result<()> {
        for key in keys {
            self.check_may_change(key)?;
            self.properties.remove(key);
        }
        Ok(())
    }

    fn check_may_change(&self, key: &str) -> Result<()> {
        if self.is_mapped() && [MAPPING_MODE, MAX_COLUMN_ID].contains(&key) {
            bail!(
                Unsupported,
                "the table's columns are mapped, so `{key}` cannot change"
            );
        }
        Ok(())
    }

    /// Whether a property is set to true.
    pub fn is_on(&self, property: &str) -> bool {
        let value = self.properties.get(property);
        value.is_some_and(|value| value.eq_ignore_ascii_case("true"))
    }

    pub fn is_append_only(&self) -> bool {
        self.is_on(APPEND_ONLY)
    }

    pub(crate) fn vectors(&self) -> Vectors {
        if !self.properties.contains_key(DELETION_VECTORS) {
            Vectors::WhereTheyPay
        } else if self.is_on(DELETION_VECTORS) {
            Vectors::Always
        } else {
            Vectors::Never
        }
    }

    /// Goes on with deletion vectors if the `earlier` version had them, and this one is silent.
    pub(crate) fn keep_vectors_of(&mut self, earlier: &Self) {
        if self.vectors() == Vectors::WhereTheyPay && earlier.vectors() == Vectors::Always {
            self.properties
                .insert(DELETION_VECTORS.into(), "true".into());
        }
    }

    pub(crate) fn merges_small_files(&self) -> bool {
        let value = self.properties.get(AUTO_COMPACT);
        value.is_none_or(|value| !value.eq_ignore_ascii_case("false"))
    }

    /// How long a removed file is kept.
    pub(crate) fn file_retention(&self) -> Result<TimeDelta> {
        self.duration_or(FILE_RETENTION, TimeDelta::weeks(1))
    }

    /// How long an entry of the log is kept.
    pub fn log_retention(&self) -> Result<TimeDelta> {
        self.duration_or(LOG_RETENTION, TimeDelta::days(30))
    }

    fn duration_or(&self, property: &str, default: TimeDelta) -> Result<TimeDelta> {
        match self.properties.get(property) {
            Some(text) => duration(property, text),
            None => Ok(default),
        }
    }
}
