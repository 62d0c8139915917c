//! What a writer in Python was told.

use std::collections::BTreeMap;

use lakeloom_sql::diagnostic::{Kind, Result, bail};
use lakeloom_sql::name::same;
use serde::Deserialize;

use crate::session::write::Target;

/// The options that say how to write, and not how a file looks.
const OF_THE_WRITE: [&str; 8] = [
    "txnAppId",
    "txnVersion",
    "mergeSchema",
    "overwriteSchema",
    "partitionOverwriteMode",
    "path",
    "replaceWhere",
    "userMetadata",
];
/// Where and how to save rows, as a writer in Python was told.
#[derive(Deserialize)]
pub(crate) struct Destination {
    pub(super) method: Method,
    /// A path for [`Method::Save`], and otherwise a table's name.
    pub(super) target: String,
    pub(super) format: Option<String>,
    pub(super) mode: SaveMode,
    pub(super) options: BTreeMap<String, String>,
    pub(super) partition_by: Vec<String>,
    pub(super) cluster_by: Vec<String>,
    properties: BTreeMap<String, String>,
    /// Whether the rows are a batch of a stream.
    #[serde(default)]
    pub(super) is_stream: bool,
}

/// A write that a table remembers, by the name of its writer.
pub(in crate::session) struct Attempt {
    pub application: String,
    pub version: i64,
}

/// The method of PySpark that writes.
#[derive(Deserialize, Clone, Copy, PartialEq, Eq)]
#[serde(rename_all = "camelCase")]
pub(super) enum Method {
    Save,
    SaveAsTable,
    InsertInto,
    WriteTo,
}

/// What to do if the target is there already.
#[derive(Deserialize, Clone, Copy, PartialEq, Eq)]
#[serde(rename_all = "camelCase")]
pub(super) enum SaveMode {
    Append,
    Overwrite,
    Ignore,
    Error,
    Replace,
    CreateOrReplace,
}

impl Destination {
    pub(in crate::session) fn is_delta(&self) -> bool {
        self.format
            .as_ref()
            .is_none_or(|format| same(format, "delta"))
    }

    /// Whether the write fails unless its table is there.
    pub(super) fn needs_table(&self) -> bool {
        let creates = matches!(self.mode, SaveMode::Error | SaveMode::CreateOrReplace);
        self.method == Method::InsertInto || (self.method == Method::WriteTo && !creates)
    }

    pub(super) fn option(&self, name: &str) -> Option<&String> {
        let (_, value) = self.options.iter().find(|(key, _)| same(key, name))?;
        Some(value)
    }

    /// What `txnAppId` and `txnVersion` say.
    pub(super) fn attempt(&self) -> Result<Option<Attempt>> {
        match (
            self.option("txnAppId"),
            self.option("txnVersion").map(|text| text.parse()),
        ) {
            (None, None) => Ok(None),
            (Some(application), Some(Ok(version))) => Ok(Some(Attempt {
                application: application.clone(),
                version,
            })),
            _ => bail!(
                Invalid,
                "`txnAppId` and `txnVersion` go together, and the version is a whole number"
            ),
        }
    }

    /// The options that are left for the format.
    pub(super) fn format_options(&self) -> BTreeMap<String, String> {
        let mut options = self.options.clone();
        options
            .retain(|key, _| !is_property(key) && !OF_THE_WRITE.iter().any(|own| same(own, key)));
        options
    }

    /// The properties that a write gives a new table, as such or as options.
    pub(super) fn own_properties(&self) -> BTreeMap<String, String> {
        let mut properties = self.options.clone();
        properties.retain(|key, _| is_property(key));
        properties.extend(self.properties.clone());
        properties
    }

    /// A write to a table that exists may only repeat its format, its partitions and its clustering.
    pub(super) fn check_layout(&self, target: &Target) -> Result<()> {
        let own_format = match target {
            Target::Files(files) => &files.table.format,
            _ => "delta",
        };
        if let Some(format) = &self.format
            && !same(format, own_format)
        {
            bail!(
                Invalid,
                "the table has the format {own_format}, and this writes {format}"
            );
        }
        let table = target.metadata();
        let differs = |given: &[String], own: &[String]| {
            !given.is_empty() && !same(&given.join(", "), &own.join(", "))
        };
        let (how, given, own) = if differs(&self.partition_by, &table.partitioned_by) {
            ("partitioned", &self.partition_by, &table.partitioned_by)
        } else if differs(&self.cluster_by, &table.clustered_by) && !table.clustered_by.is_empty() {
            ("clustered", &self.cluster_by, &table.clustered_by)
        } else {
            return Ok(());
        };
        let own = if own.is_empty() {
            "nothing".to_owned()
        } else {
            own.join(", ")
        };
        let error = Kind::Invalid.error(format!(
            "the table is {how} by {own}, and not by {}",
            given.join(", ")
        ));
        Err(error.help(r#"leave that out, or overwrite with `.option("overwriteSchema", "true")`"#))
    }
}

fn is_property(option: &str) -> bool {
    option.to_lowercase().starts_with("delta.")
}
