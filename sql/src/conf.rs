//! Spark's and Delta's settings.
//!
//! One that can change a result takes effect or is an error, and any other is ignored.

use std::collections::BTreeMap;

use crate::diagnostic::{Result, bail};
use crate::dialect::{Dialect, TIME_PARSER};
use crate::name::same;

/// Settings and `${parameters}`, by key.
pub type Conf = BTreeMap<String, String>;

/// The setting that lets an append add the columns that its table lacks.
pub const AUTO_MERGE: &str = "spark.databricks.delta.schema.autoMerge.enabled";
/// The setting that fills in `${name}`. When it is off, that is plain text.
pub(crate) const SUBSTITUTE: &str = "spark.sql.variable.substitute";
/// The prefixes of the settings that give new tables their properties.
const PROPERTY_DEFAULTS: [&str; 2] = [
    "spark.databricks.delta.properties.defaults.",
    "spark.microsoft.delta.properties.defaults.",
];

/// The settings of which only some values are built, with those values. The first value is how
/// Lakeloom works.
const FIXED: &[(&str, &[&str])] = &[
    ("pipelines.dropInactiveTables", &["false"]),
    (
        "spark.databricks.delta.changeDataFeed.timestampOutOfRange.enabled",
        &["false"],
    ),
    (
        "spark.databricks.delta.constraints.allowUnenforcedNotNull.enabled",
        &["false"],
    ),
    (
        "spark.databricks.delta.resolveMergeUpdateStructsByName.enabled",
        &["true"],
    ),
    (
        "spark.databricks.delta.timeTravel.resolveOnIdentifier.enabled",
        &["true"],
    ),
    (
        "spark.databricks.delta.updateAndMergeCastingFollowsAnsiEnabledFlag",
        &["false"],
    ),
    ("spark.databricks.delta.write.txnAppId", &[""]),
    ("spark.databricks.delta.write.txnVersion", &[""]),
    (
        "spark.sql.analyzer.lowerEmptyGroupingSetToGlobalAggregate.enabled",
        &["true"],
    ),
    (
        "spark.sql.analyzer.preferColumnOverLcaInArrayIndex",
        &["true"],
    ),
    ("spark.sql.ansi.doubleQuotedIdentifiers", &["false"]),
    ("spark.sql.ansi.enforceReservedKeywords", &["false"]),
    ("spark.sql.ansi.relationPrecedence", &["false"]),
    ("spark.sql.caseSensitive", &["false"]),
    ("spark.sql.charAsVarchar", &["false"]),
    ("spark.sql.chunkBase64String.enabled", &["true"]),
    ("spark.sql.columnNameOfCorruptRecord", &["_corrupt_record"]),
    ("spark.sql.crossJoin.enabled", &["true"]),
    ("spark.sql.decimalOperations.allowPrecisionLoss", &["true"]),
    ("spark.sql.defaultCatalog", &["spark_catalog"]),
    (
        "spark.sql.defaultColumn.useNullsForMissingDefaultValues",
        &["true"],
    ),
    ("spark.sql.execution.pandas.structHandlingMode", &["legacy"]),
    ("spark.sql.execution.pyspark.binaryAsBytes", &["true"]),
    (
        "spark.sql.execution.pythonUDF.pandas.preferIntExtensionDtype",
        &["false"],
    ),
    ("spark.sql.files.ignoreCorruptFiles", &["false"]),
    ("spark.sql.files.ignoreInvalidPartitionPaths", &["false"]),
    ("spark.sql.function.concatBinaryAsString", &["false"]),
    ("spark.sql.function.eltOutputAsString", &["false"]),
    ("spark.sql.groupByAliases", &["true"]),
    ("spark.sql.groupByOrdinal", &["true"]),
    ("spark.sql.icu.caseMappings.enabled", &["true"]),
    ("spark.sql.json.enableExactStringParsing", &["true"]),
    ("spark.sql.json.enablePartialResults", &["true"]),
    (
        "spark.sql.lateralColumnAlias.enableImplicitResolution",
        &["true"],
    ),
    ("spark.sql.legacy.ctePrecedencePolicy", &["CORRECTED"]),
    (
        "spark.sql.legacy.execution.pandas.groupedMap.assignColumnsByName",
        &["true"],
    ),
    (
        "spark.sql.legacy.followThreeValuedLogicInArrayExists",
        &["true"],
    ),
    ("spark.sql.legacy.literal.pickMinimumPrecision", &["true"]),
    (
        "spark.sql.legacy.parquet.datetimeRebaseModeInRead",
        &["CORRECTED", "EXCEPTION"],
    ),
    (
        "spark.sql.legacy.parquet.int96RebaseModeInRead",
        &["CORRECTED", "EXCEPTION"],
    ),
    ("spark.sql.legacy.sizeOfNull", &["true"]),
    ("spark.sql.legacy.viewSchemaBindingMode", &["true"]),
    ("spark.sql.legacy.viewSchemaCompensation", &["true"]),
    (
        "spark.sql.optimizer.decorrelateExistsSubqueryLegacyIncorrectCountHandling.enabled",
        &["false"],
    ),
    (
        "spark.sql.optimizer.decorrelateSubqueryLegacyIncorrectCountHandling.enabled",
        &["false"],
    ),
    ("spark.sql.orderByOrdinal", &["true"]),
    ("spark.sql.parquet.binaryAsString", &["false"]),
    (
        "spark.sql.parquet.datetimeRebaseModeInRead",
        &["CORRECTED", "EXCEPTION"],
    ),
    ("spark.sql.parquet.fieldId.read.enabled", &["false"]),
    ("spark.sql.parquet.inferTimestampNTZ.enabled", &["true"]),
    ("spark.sql.parquet.int96AsTimestamp", &["true"]),
    (
        "spark.sql.parquet.int96RebaseModeInRead",
        &["CORRECTED", "EXCEPTION"],
    ),
    ("spark.sql.parquet.int96TimestampConversion", &["false"]),
    ("spark.sql.parser.quotedRegexColumnNames", &["false"]),
    ("spark.sql.preserveCharVarcharTypeInfo", &["false"]),
    (
        "spark.sql.prioritizeOrdinalResolutionInSort.enabled",
        &["true"],
    ),
    ("spark.sql.runSQLOnFiles", &["true"]),
    ("spark.sql.selfJoinAutoResolveAmbiguity", &["true"]),
    (
        "spark.sql.sources.partitionColumnTypeInference.enabled",
        &["true"],
    ),
    (
        "spark.sql.sources.partitionOverwriteMode",
        &["static", "dynamic"],
    ),
    ("spark.sql.stableDerivedColumnAlias.enabled", &["false"]),
    ("spark.sql.storeAssignmentPolicy", &["ANSI"]),
    ("spark.sql.streaming.multipleWatermarkPolicy", &["min"]),
    ("spark.sql.timeTravelTimestampKey", &["timestampAsOf"]),
    ("spark.sql.timeTravelVersionKey", &["versionAsOf"]),
    ("spark.sql.timestampType", &["TIMESTAMP_LTZ"]),
];

/// The `legacy` settings that change no answer here. Each other one that [`FIXED`] lacks brings an
/// old answer back, and must be off.
const HARMLESS_LEGACY: [&str; 7] = [
    "allowCreatingManagedTableUsingNonemptyLocation",
    "createHiveTableByDefault",
    "datetimeRebaseModeInWrite",
    "histogramNumericPropagateInputType",
    "int96RebaseModeInWrite",
    "replaceDatabricksSparkAvro.enabled",
    "setCommandRejectsSparkCoreConfs",
];

/// Refuses a setting that would change results in a way that is not built.
pub fn check_spark_setting(key: &str, value: &str) -> Result<()> {
    let Some(built) = built_values(key) else {
        Dialect::DEFAULT.with(key, value)?;
        return Ok(());
    };
    if built.iter().any(|known| same(known, value.trim())) {
        return Ok(());
    }
    let fixed = match built[0] {
        "" => "not set",
        first => first,
    };
    bail!(
        Unsupported,
        "`{key} = {value}` is not supported: Lakeloom works as if it were {fixed}"
    )
}

/// The values that a setting may have, if only some are built.
fn built_values(key: &str) -> Option<&'static [&'static str]> {
    match FIXED.iter().find(|(known, _)| same(known, key)) {
        Some((_, built)) => Some(built),
        None if brings_old_answers_back(key) => Some(&["false"]),
        None => None,
    }
}

fn brings_old_answers_back(key: &str) -> bool {
    let key = key.to_lowercase();
    let is_legacy =
        key.starts_with("spark.sql.") && key.contains(".legacy.") && !same(&key, TIME_PARSER);
    let ends_the_key = |name: &&str| key.ends_with(&name.to_lowercase());
    is_legacy && !HARMLESS_LEGACY.iter().any(ends_the_key)
}

/// The value of a boolean setting. None if it has no value, or one that is neither true nor false.
pub fn flag(conf: &Conf, key: &str) -> Option<bool> {
    let (_, value) = conf.iter().find(|(known, _)| same(known, key))?;
    value.trim().to_lowercase().parse().ok()
}

/// The properties that a new table has unless its definition says otherwise.
pub fn default_properties(conf: &Conf) -> impl Iterator<Item = (String, String)> {
    conf.iter()
        .filter_map(|(key, value)| default_property(key, value))
}

/// The table property that a setting gives a default to, if it does, with that default.
fn default_property(key: &str, value: &str) -> Option<(String, String)> {
    let name = PROPERTY_DEFAULTS
        .iter()
        .find_map(|prefix| key.strip_prefix(prefix))?;
    let is_flag = same(value, "true") || same(value, "false");
    let value = if is_flag {
        value.to_lowercase()
    } else {
        value.to_owned()
    };
    Some((format!("delta.{name}"), value))
}
