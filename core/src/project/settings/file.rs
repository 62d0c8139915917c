//! `pipeline.yml` as the user has written it.

use std::collections::BTreeMap;

use lakeloom_sql::conf::Conf;
use lakeloom_sql::diagnostic::span::Span;
use lakeloom_sql::diagnostic::{Diagnostics, Error, Kind, Result, bail};
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::location::Location;
use crate::project::code::read_document;

/// Apache Spark's name for a pipeline's settings file.
pub const SPARK_SPEC: &str = "spark-pipeline.yml";
const FILES: [&str; 4] = [
    "pipeline.yml",
    "pipeline.yaml",
    SPARK_SPEC,
    "spark-pipeline.yaml",
];
/// The keys of a [`SettingsFile`], with their aliases.
const KEYS: [&str; 11] = [
    "root_path",
    "event_log",
    "name",
    "catalog",
    "schema",
    "database",
    "target",
    "storage",
    "libraries",
    "configuration",
    "paths",
];
/// Keys that configure a vendor's platform and mean nothing here.
const PLATFORM_KEYS: &str = "allow_duplicate_names budget_policy_id channel clusters continuous \
    development edition environment id notifications permissions photon pipeline_type \
    restart_window run_as serverless tags";

/// The settings that one file, or a bundle, states.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(super) struct SettingsFile {
    pub name: Option<String>,
    pub catalog: Option<String>,
    #[serde(alias = "database", alias = "target")]
    pub schema: Option<String>,
    pub storage: Option<String>,
    pub libraries: Option<Vec<Library>>,
    pub configuration: Option<Conf>,
    pub paths: Option<BTreeMap<String, String>>,
    pub event_log: Option<EventLog>,
    pub root_path: Option<String>,
    /// Whether the project has such a file.
    #[serde(skip)]
    pub exists: bool,
    #[serde(skip)]
    pub unchosen: Option<Unchosen>,
}

/// The pipelines of a bundle that has several, while none is chosen.
#[derive(Debug, Clone)]
pub struct Unchosen {
    pub keys: Vec<String>,
    /// The error for what needs one.
    pub error: Error,
}

/// The name under which the event log is published. The pipeline's schema completes it.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct EventLog {
    pub catalog: Option<String>,
    pub schema: Option<String>,
    pub name: String,
}

impl SettingsFile {
    /// Reads the project's settings file, if it has one. Unknown keys are reported.
    pub(super) async fn load(project: &Location, diagnostics: &Diagnostics) -> Result<Self> {
        let mut found = Vec::new();
        for name in FILES {
            if project.join(name)?.metadata().await?.is_some() {
                found.push(name);
            }
        }
        match found[..] {
            [] => Ok(Self::default()),
            [name] => {
                let whole = Span::whole(read_document(project, name).await?);
                Self::parse(&whole, diagnostics)
            }
            [first, second, ..] => bail!(
                Duplicate,
                "the project has both {first} and {second}; keep one"
            ),
        }
    }

    fn parse(whole: &Span, diagnostics: &Diagnostics) -> Result<Self> {
        let placed = |error| yaml_error(error, whole);
        // An empty file is YAML's null, hence the options.
        let keys: Option<BTreeMap<String, IgnoredAny>> =
            serde_norway::from_str(whole.text()).map_err(placed)?;
        for key in keys.unwrap_or_default().keys() {
            let mut known_keys = KEYS.into_iter().chain(PLATFORM_KEYS.split(' '));
            if !known_keys.any(|known| known == key) {
                diagnostics.push(unknown_key(key, whole));
            }
        }
        let file: Option<Self> = serde_norway::from_str(whole.text()).map_err(placed)?;
        Ok(Self {
            exists: true,
            ..file.unwrap_or_default()
        })
    }

    /// Lets `--conf catalog=` and `--conf schema=` choose those, unless `configuration` has that key
    /// for another one.
    pub(super) fn follow(&mut self, overrides: &Conf) {
        for (key, own) in [("catalog", &mut self.catalog), ("schema", &mut self.schema)] {
            let parameter = self.configuration.as_ref().and_then(|conf| conf.get(key));
            if let Some(chosen) = overrides.get(key)
                && (parameter.is_none() || parameter == own.as_ref())
            {
                *own = Some(chosen.clone());
            }
        }
    }

    /// Takes from `base` what it does not say itself.
    pub(super) fn over(self, base: Self) -> Self {
        let mut configuration = base.configuration.unwrap_or_default();
        configuration.extend(self.configuration.unwrap_or_default());
        Self {
            name: self.name.or(base.name),
            catalog: self.catalog.or(base.catalog),
            schema: self.schema.or(base.schema),
            event_log: self.event_log.or(base.event_log),
            libraries: self.libraries.or(base.libraries),
            root_path: self.root_path.or(base.root_path),
            configuration: Some(configuration),
            unchosen: base.unchosen,
            ..self
        }
    }
}

/// An item of `libraries`: a bare pattern, or one in the form that Databricks and Spark use.
#[derive(Debug, Deserialize)]
#[serde(
    untagged,
    expecting = "`glob: {include: ...}`, `file: {path: ...}` or `notebook: {path: ...}`"
)]
pub(super) enum Library {
    Pattern(String),
    Entry {
        #[serde(alias = "file", alias = "notebook")]
        glob: Include,
    },
}

/// The inner part of a [`Library::Entry`].
#[derive(Debug, Deserialize)]
pub(super) struct Include {
    #[serde(alias = "path")]
    include: String,
}

impl Library {
    pub(super) fn into_pattern(self) -> String {
        match self {
            Self::Pattern(pattern) => pattern,
            Self::Entry { glob } => glob.include,
        }
    }
}

/// The error for an unknown key, placed at the first line of the file that starts with it.
fn unknown_key(key: &str, whole: &Span) -> Error {
    let place = match format!("\n{}", whole.text()).find(&format!("\n{key}")) {
        Some(start) => start..start + key.len(),
        None => 0..0,
    };
    let error = Kind::NotFound.error(format!("there is no setting `{key}`"));
    error.at(&whole.slice(place)).suggest(key, KEYS)
}

/// An error of the YAML parser, placed at its character in the file `whole`.
pub(crate) fn yaml_error(error: serde_norway::Error, whole: &Span) -> Error {
    let index = error.location().map_or(0, |place| place.index());
    let start = whole.text().floor_char_boundary(index);
    let end = whole.text().ceil_char_boundary(start + 1);
    let place = whole.slice(start..end);
    Kind::Syntax.error(error.to_string()).at(&place)
}
