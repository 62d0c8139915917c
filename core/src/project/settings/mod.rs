//! `pipeline.yml`.

mod bundle;

use std::collections::BTreeMap;
use std::sync::Arc;

use lakeloom_sql::conf::{Conf, check_spark_setting};
use lakeloom_sql::diagnostic::span::{Document, Span};
use lakeloom_sql::diagnostic::{Diagnostics, Error, Kind, Result, bail};
use lakeloom_sql::name::{SchemaName, identifier};
use lakeloom_sql::secrets::Secrets;
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::digest::digest;
use crate::location::Location;
use crate::project::code::read_document;

pub const SPARK_SPEC: &str = "spark-pipeline.yml";
const FILES: [&str; 4] = [
    "pipeline.yml",
    "pipeline.yaml",
    SPARK_SPEC,
    "spark-pipeline.yaml",
];
const KEYS: [&str; 9] = [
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
const PLATFORM_KEYS: &str = "allow_duplicate_names budget_policy_id channel clusters continuous development edition \
    environment id notifications permissions photon pipeline_type restart_window root_path run_as serverless tags";
/// The name of a pipeline that has none and keeps its lakehouse to itself, so that its folder can move.
const UNNAMED: &str = "pipeline";

pub(crate) const MEMORY: &str = "lakeloom.memory";
const DEFAULT_MEMORY: usize = 1 << 30;
const MIN_MEMORY: usize = 64 << 20;

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct SettingsFile {
    name: Option<String>,
    catalog: Option<String>,
    #[serde(alias = "database", alias = "target")]
    schema: Option<String>,
    storage: Option<String>,
    libraries: Option<Vec<Library>>,
    configuration: Option<Conf>,
    paths: Option<BTreeMap<String, String>>,
}

impl SettingsFile {
    /// Takes from `base` what it does not say itself.
    fn over(self, base: Self) -> Self {
        Self {
            name: self.name.or(base.name),
            catalog: self.catalog.or(base.catalog),
            schema: self.schema.or(base.schema),
            libraries: self.libraries.or(base.libraries),
            configuration: Some(
                [base.configuration, self.configuration]
                    .into_iter()
                    .flatten()
                    .flatten()
                    .collect(),
            ),
            ..self
        }
    }
}

#[derive(Debug, Deserialize)]
#[serde(
    untagged,
    expecting = "`glob: {include: ...}`, `file: {path: ...}` or `notebook: {path: ...}`"
)]
enum Library {
    Pattern(String),
    Entry {
        #[serde(alias = "file", alias = "notebook")]
        glob: Include,
    },
}

#[derive(Debug, Deserialize)]
struct Include {
    #[serde(alias = "path")]
    include: String,
}

#[derive(Clone)]
pub struct Settings {
    pub name: String,
    /// Of a pipeline that is named after its folder: a digest of where that is, since other folders may have its name.
    pub home: Option<String>,
    pub secrets: Secrets,
    pub schema: SchemaName,
    pub storage: Option<String>,
    /// Globs of source files. Empty when the sources are to be found.
    pub libraries: Vec<String>,
    pub conf: Conf,
    /// Prefixes of platform paths, and the folders that stand for them.
    pub paths: BTreeMap<String, String>,
    /// In bytes.
    pub memory: usize,
}

impl Settings {
    pub async fn load(
        project: &Location,
        overrides: Conf,
        diagnostics: &Diagnostics,
    ) -> Result<Self> {
        let mut found = Vec::new();
        for name in FILES {
            if project.join(name)?.metadata().await?.is_some() {
                found.push(name);
            }
        }
        let file = match found[..] {
            [] => SettingsFile::default(),
            [name] => parse(read_document(project, name).await?, diagnostics)?,
            [first, second, ..] => bail!(
                Duplicate,
                "the project has both {first} and {second}; keep one"
            ),
        };
        let mut choices = file.configuration.clone().unwrap_or_default();
        choices.extend(overrides.clone());
        let file = match bundle::pipeline(project, &choices).await? {
            Some(bundled) => file.over(bundled),
            None => file,
        };
        let mut conf = file.configuration.unwrap_or_default();
        conf.extend(overrides);
        let secrets = Secrets::among(&conf);
        diagnostics.hide(secrets.clone());
        conf.iter()
            .try_for_each(|(key, value)| check_spark_setting(key, value))?;
        let folder = project.path.filename().filter(|_| file.storage.is_some());
        let patterns = file
            .libraries
            .into_iter()
            .flatten()
            .map(|library| match library {
                Library::Pattern(include)
                | Library::Entry {
                    glob: Include { include },
                } => include,
            });
        Ok(Self {
            home: folder
                .filter(|_| file.name.is_none())
                .map(|_| digest([project.to_string()])),
            secrets,
            name: file
                .name
                .unwrap_or_else(|| folder.unwrap_or(UNNAMED).to_owned()),
            schema: SchemaName {
                catalog: identifier(file.catalog.as_deref().unwrap_or("main"))?,
                schema: identifier(file.schema.as_deref().unwrap_or("default"))?,
            },
            storage: file.storage,
            libraries: patterns.collect(),
            memory: conf
                .get(MEMORY)
                .map_or(Ok(DEFAULT_MEMORY), |size| memory(size))?,
            conf,
            paths: file.paths.unwrap_or_default(),
        })
    }

    /// Whether this pipeline may write what `owner` made. Naming a pipeline keeps its datasets.
    pub fn owns(&self, owner: &str) -> bool {
        owner == self.name || (owner == UNNAMED && self.storage.is_none())
    }
}

/// A size as Spark spells it: `512m`, `4g` or `4GB`.
fn memory(size: &str) -> Result<usize> {
    let text = size.to_lowercase();
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let unit = match unit.trim_end_matches(['i', 'b']) {
        "m" => Some(1 << 20),
        "g" => Some(1 << 30),
        _ => None,
    };
    match number
        .trim()
        .parse::<f64>()
        .ok()
        .zip(unit)
        .map(|(number, unit)| (number * f64::from(unit)) as usize)
    {
        Some(bytes @ MIN_MEMORY..) => Ok(bytes),
        _ => bail!(
            Invalid,
            "`{MEMORY}` is a size of at least {}m, such as 512m or 4g, not '{size}'",
            MIN_MEMORY >> 20
        ),
    }
}

pub(crate) fn yaml_error(error: serde_norway::Error, whole: &Span) -> Error {
    let start = whole
        .text()
        .floor_char_boundary(error.location().map_or(0, |place| place.index()));
    Kind::Syntax
        .error(error.to_string())
        .at(&whole.slice(start..whole.text().ceil_char_boundary(start + 1)))
}

fn parse(document: Arc<Document>, diagnostics: &Diagnostics) -> Result<SettingsFile> {
    let whole = Span::whole(document);
    let text = whole.text();
    let placed = |error| yaml_error(error, &whole);
    let keys: Option<BTreeMap<String, IgnoredAny>> =
        serde_norway::from_str(text).map_err(placed)?;
    for key in keys.unwrap_or_default().keys() {
        if !KEYS
            .into_iter()
            .chain(PLATFORM_KEYS.split(' '))
            .any(|known| known == key)
        {
            let place = format!("\n{text}")
                .find(&format!("\n{key}"))
                .map_or(0..0, |start| start..start + key.len());
            let error = match key.as_str() {
                "event_log" => Kind::Unsupported.error(
                    "publishing the event log is not supported; read it with `event_log(...)`",
                ),
                _ => Kind::NotFound.error(format!("there is no setting `{key}`")),
            };
            diagnostics.push(error.at(&whole.slice(place)).suggest(key, KEYS));
        }
    }
    Ok(serde_norway::from_str::<Option<_>>(text)
        .map_err(placed)?
        .unwrap_or_default())
}
