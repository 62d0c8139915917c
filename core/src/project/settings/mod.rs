//! A pipeline's settings.
//!
//! They come from three places, each of which overrides the one before: a Databricks [`bundle`],
//! the project's `pipeline.yml` ([`mod@file`]), and the parameters that the front end passes.

mod bundle;
mod file;

use std::collections::BTreeMap;

pub use file::SPARK_SPEC;
pub(crate) use file::yaml_error;
use file::{Library, SettingsFile, Unchosen};
use lakeloom_sql::conf::{Conf, check_spark_setting};
use lakeloom_sql::diagnostic::{Diagnostics, Result, bail};
use lakeloom_sql::name::{SchemaName, TableName, identifier};
use lakeloom_sql::secrets::Secrets;

use crate::digest::digest;
use crate::location::Location;

/// The name of a pipeline that has none and keeps its lakehouse to itself, so that its folder can
/// move.
const UNNAMED: &str = "pipeline";

/// The parameter that limits the memory of queries.
const MEMORY: &str = "lakeloom.memory";
const DEFAULT_MEMORY: usize = 1 << 30;
const MIN_MEMORY: usize = 64 << 20;

/// A pipeline's settings, with defaults for those that the user has left out.
#[derive(Clone)]
pub struct Settings {
    pub name: String,
    /// A digest of where the project is, if the pipeline is named after its folder. Other folders
    /// may have the same name.
    pub home: Option<String>,
    /// The parameters whose values must not be shown.
    pub secrets: Secrets,
    /// The schema that completes names until a USE says otherwise.
    pub schema: SchemaName,
    /// Whether the user has chosen a part of it.
    pub names_its_schema: bool,
    /// Whether the project has a settings file.
    pub has_file: bool,
    pub unchosen: Option<Unchosen>,
    /// The lakehouse's folder, if the user has chosen one.
    pub storage: Option<String>,
    /// The folder that stands in for the lakehouse during a test. Every schema exists in it, and no
    /// dataset has a LOCATION outside it.
    pub scratch: Option<String>,
    /// The folder from which Python imports the project's own modules.
    pub root_path: Option<String>,
    /// Globs of source files. Empty when the sources are to be found.
    pub libraries: Vec<String>,
    /// The pipeline's parameters and Spark's settings.
    pub conf: Conf,
    /// Prefixes of platform paths, and the folders that stand for them.
    pub paths: BTreeMap<String, String>,
    /// The name under which the event log is published.
    pub event_log: Option<TableName>,
    /// The memory that queries may take, in bytes.
    pub memory: usize,
}

impl Settings {
    /// Reads a project's settings, and has `diagnostics` hide the secrets among them.
    pub async fn load(
        project: &Location,
        overrides: Conf,
        diagnostics: &Diagnostics,
    ) -> Result<Self> {
        let mut file = SettingsFile::load(project, diagnostics).await?;
        let mut choices = file.configuration.clone().unwrap_or_default();
        choices.extend(overrides.clone());
        if let Some(bundled) = bundle::pipeline(project, &choices).await? {
            file = file.over(bundled);
        }

        file.follow(&overrides);
        let mut conf = file.configuration.unwrap_or_default();
        conf.extend(overrides);
        let secrets = Secrets::among(&conf);
        diagnostics.hide(secrets.clone());
        for (key, value) in &conf {
            check_spark_setting(key, value)?;
        }

        let (name, home) = match (file.name, project.path.filename()) {
            (Some(name), _) => (name, None),
            (None, Some(folder)) if file.storage.is_some() => {
                (folder.to_owned(), Some(digest([project.to_string()])))
            }
            (None, _) => (UNNAMED.to_owned(), None),
        };
        let schema = SchemaName {
            catalog: identifier(file.catalog.as_deref().unwrap_or("main"))?,
            schema: identifier(file.schema.as_deref().unwrap_or("default"))?,
        };
        let mut event_log = None;
        if let Some(log) = &file.event_log {
            let own = SchemaName {
                catalog: identifier(log.catalog.as_ref().unwrap_or(&schema.catalog))?,
                schema: identifier(log.schema.as_ref().unwrap_or(&schema.schema))?,
            };
            event_log = Some(own.table(&identifier(&log.name)?));
        }
        let libraries = file.libraries.unwrap_or_default();
        Ok(Self {
            name,
            home,
            secrets,
            schema,
            names_its_schema: file.catalog.is_some() || file.schema.is_some(),
            has_file: file.exists,
            unchosen: file.unchosen,
            storage: file.storage,
            scratch: None,
            root_path: file.root_path,
            event_log,
            libraries: libraries.into_iter().map(Library::into_pattern).collect(),
            memory: memory_limit(&conf)?,
            conf,
            paths: file.paths.unwrap_or_default(),
        })
    }

    /// Fails if these are the settings of a whole bundle, and not of one pipeline.
    pub(crate) fn require_one_pipeline(&self) -> Result<()> {
        match &self.unchosen {
            Some(unchosen) => Err(unchosen.error.clone()),
            None => Ok(()),
        }
    }

    /// Whether this pipeline may write what `owner` made. Naming a pipeline keeps its datasets.
    pub fn owns(&self, owner: &str) -> bool {
        owner == self.name || (owner == UNNAMED && self.storage.is_none())
    }
}

fn memory_limit(conf: &Conf) -> Result<usize> {
    let Some(size) = conf.get(MEMORY) else {
        return Ok(DEFAULT_MEMORY);
    };
    match parse_size(size) {
        Some(bytes @ MIN_MEMORY..) => Ok(bytes),
        _ => bail!(
            Invalid,
            "`{MEMORY}` is a size of at least {}m, such as 512m or 4g, not '{size}'",
            MIN_MEMORY >> 20
        ),
    }
}

/// The bytes in a size as Spark spells it: `512m`, `4g` or `4GB`.
fn parse_size(size: &str) -> Option<usize> {
    let text = size.to_lowercase();
    let (number, unit) = text.split_at(text.find(char::is_alphabetic)?);
    let bytes_per_unit = match unit.trim_end_matches(['i', 'b']) {
        "m" => 1 << 20,
        "g" => 1 << 30,
        _ => return None,
    };
    let number: f64 = number.trim().parse().ok()?;
    Some((number * f64::from(bytes_per_unit)) as usize)
}
