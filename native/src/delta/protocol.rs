//! Delta's `protocol`: what a reader and a writer must be able to do to use a table.
//!
//! Up to reader version 2 and writer version 6, each version stands for a fixed set of features.
//! The next versions list their features by name.

use std::collections::BTreeSet;

use deltalake::kernel::Protocol;
use itertools::Itertools;
use lakeloom_core::table_log::{self, CHANGE_FEED, ColumnMeta, DELETION_VECTORS, Metadata};
use lakeloom_sql::diagnostic::{Result, bail};
use lakeloom_sql::syntax::ast::Generated;
use lakeloom_sql::types;
use serde_json::{Value, json};

const READER_WITH_FEATURES: usize = 3;
const WRITER_WITH_FEATURES: usize = 7;

/// The features that each writer version up to 6 added.
const LEGACY_FEATURES: [&[&str]; WRITER_WITH_FEATURES] = [
    &[],
    &[],
    &["appendOnly", "invariants"],
    &["checkConstraints"],
    &["changeDataFeed", "generatedColumns"],
    &["columnMapping"],
    &["identityColumns"],
];

/// The features that Lakeloom reads. See [`check_variants`] for those of shredding.
const READABLE: [&str; 11] = [
    "columnMapping",
    "deletionVectors",
    "timestampNtz",
    "typeWidening",
    "typeWidening-preview",
    "v2Checkpoint",
    "vacuumProtocolCheck",
    "variantShredding",
    "variantShredding-preview",
    "variantType",
    "variantType-preview",
];

/// The features that it writes. Some it takes only while the table's metadata makes no use of them.
const WRITABLE: [&str; 16] = [
    COLUMN_DEFAULTS,
    "typeWidening",
    "typeWidening-preview",
    "appendOnly",
    "changeDataFeed",
    "checkConstraints",
    CHECKPOINT_PROTECTION,
    "columnMapping",
    "deletionVectors",
    "generatedColumns",
    "invariants",
    "timestampNtz",
    "v2Checkpoint",
    "vacuumProtocolCheck",
    "variantType",
    "variantType-preview",
];

const COLUMN_DEFAULTS: &str = "allowColumnDefaults";
const COLUMN_MAPPING: &str = "columnMapping";
const CHECKPOINT_PROTECTION: &str = "checkpointProtection";

pub(super) fn check_readable(protocol: &Protocol) -> Result<()> {
    let version = protocol.min_reader_version();
    if version as usize > READER_WITH_FEATURES {
        bail!(
            Unsupported,
            "Delta's reader version {version} is not supported"
        );
    }
    let protocol = json!(protocol);
    check_known(
        listed_features(&protocol["readerFeatures"]),
        &READABLE,
        "reading",
    )
}

/// Fails if a table's variants may be shredded: stored in part as columns of their own.
pub(super) fn check_variants(protocol: &Protocol, table: &Metadata) -> Result<()> {
    let is_shredding = |feature: &&str| feature.starts_with("variantShredding");
    if table.has_variants()
        && listed_features(&json!(protocol)["readerFeatures"])
            .iter()
            .any(is_shredding)
    {
        bail!(
            Unsupported,
            "reading a table with Delta's `variantShredding` is not supported"
        );
    }
    Ok(())
}

pub(super) fn check_writable(protocol: &Protocol) -> Result<()> {
    let version = protocol.min_writer_version() as usize;
    if version > WRITER_WITH_FEATURES {
        bail!(
            Unsupported,
            "Delta's writer version {version} is not supported"
        );
    }
    check_known(writer_features(&json!(protocol)), &WRITABLE, "writing to")
}

pub(super) fn summary(protocol: &Protocol) -> table_log::Protocol {
    table_log::Protocol {
        reader_version: protocol.min_reader_version(),
        writer_version: protocol.min_writer_version(),
        features: writer_features(&json!(protocol))
            .into_iter()
            .map(str::to_owned)
            .collect(),
    }
}

/// The features that a protocol lists for writers, or that its version stands for.
fn writer_features(protocol: &Value) -> BTreeSet<&str> {
    let version = protocol["minWriterVersion"].as_u64().unwrap_or(0) as usize;
    match LEGACY_FEATURES.get(..=version) {
        Some(legacy) => legacy.concat().into_iter().collect(),
        None => listed_features(&protocol["writerFeatures"]),
    }
}

/// Fails if some of a table's `features` are not among the `known` ones.
fn check_known(mut features: BTreeSet<&str>, known: &[&str], doing: &str) -> Result<()> {
    features.retain(|feature| !known.contains(feature));
    if !features.is_empty() {
        let names = features.iter().format("`, `");
        bail!(
            Unsupported,
            "{doing} a table with Delta's `{names}` is not supported"
        );
    }
    Ok(())
}

/// Whether the old files of the log may only be deleted all at once.
pub(super) fn protects_checkpoints(protocol: &Protocol) -> bool {
    listed_features(&json!(protocol)["writerFeatures"]).contains(CHECKPOINT_PROTECTION)
}

/// The lowest protocol that serves the table, and is not below the one `before`. That is null for
/// a new table.
pub(super) fn lowest(metadata: &Metadata, before: &Value) -> Value {
    let version = |key: &str| before[key].as_u64().unwrap_or(1) as usize;
    let reader = version("minReaderVersion");
    let writer = version("minWriterVersion").max(2);
    let of_writers = features_for_writers(metadata);
    let for_both = features_for_readers_too(metadata);
    let mut versions = of_writers
        .iter()
        .chain(&for_both)
        .map(|feature| first_version_with(feature));
    if let Some(needed) = versions.try_fold(writer, |needed, version| Some(needed.max(version?)))
        && needed < WRITER_WITH_FEATURES
    {
        // Column mapping is the one such feature that readers need, from their version 2 on.
        let reader = reader.max(1 + for_both.len());
        return json!({"minReaderVersion": reader, "minWriterVersion": needed});
    }

    let mut for_readers = listed_features(&before["readerFeatures"]);
    let mut for_writers = writer_features(before);
    if reader == 2 {
        for_readers.insert(COLUMN_MAPPING);
    }
    if writer < WRITER_WITH_FEATURES {
        for_writers.extend(LEGACY_FEATURES[..=writer].concat());
    }
    for_readers.extend(for_both);
    for_writers.extend(&for_readers);
    for_writers.extend(of_writers);
    if for_readers.is_empty() && reader < READER_WITH_FEATURES {
        return json!({
            "minReaderVersion": reader,
            "minWriterVersion": WRITER_WITH_FEATURES,
            "writerFeatures": for_writers,
        });
    }
    json!({
        "minReaderVersion": READER_WITH_FEATURES,
        "minWriterVersion": WRITER_WITH_FEATURES,
        "readerFeatures": for_readers,
        "writerFeatures": for_writers,
    })
}

/// The writer version below 7 that has brought a feature, if one has.
fn first_version_with(feature: &str) -> Option<usize> {
    LEGACY_FEATURES
        .iter()
        .position(|added| added.contains(&feature))
}

/// The features that the table uses, and that its readers must know as well.
fn features_for_readers_too(metadata: &Metadata) -> Vec<&'static str> {
    let mut features = Vec::new();
    if metadata.columns.iter().any(has_local_time) {
        features.push("timestampNtz");
    }
    if metadata.has_variants() {
        features.push("variantType");
    }
    if metadata.is_mapped() {
        features.push(COLUMN_MAPPING);
    }
    if metadata.is_on(DELETION_VECTORS) {
        features.push("deletionVectors");
    }
    features
}

/// The features that the table uses, and that only its writers must know.
fn features_for_writers(metadata: &Metadata) -> Vec<&'static str> {
    let mut features = Vec::new();
    if metadata.is_append_only() {
        features.push("appendOnly");
    }
    if metadata.checks().next().is_some() {
        features.push("checkConstraints");
    }
    if metadata
        .columns
        .iter()
        .any(|column| column.default.is_some())
    {
        features.push(COLUMN_DEFAULTS);
    }
    if metadata.is_on(CHANGE_FEED) {
        features.push("changeDataFeed");
    }
    if metadata.columns.iter().any(has_expression) {
        features.push("generatedColumns");
    }
    features
}

fn has_expression(column: &ColumnMeta) -> bool {
    matches!(column.generated, Some(Generated::Expression(_)))
}

fn has_local_time(column: &ColumnMeta) -> bool {
    types::contains(&column.ty, &|ty| *ty == types::TIMESTAMP_NTZ)
}

fn listed_features(list: &Value) -> BTreeSet<&str> {
    match list {
        Value::Array(names) => names.iter().filter_map(Value::as_str).collect(),
        _ => BTreeSet::new(),
    }
}
