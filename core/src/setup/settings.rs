//! Works out the settings that the platform's user has typed in: catalog, schema and parameters.

use itertools::Itertools;
use lakeloom_sql::conf::Conf;
use lakeloom_sql::name::{SchemaName, identifier};
use serde_json::Value;

use super::choice::{Candidate, Chooser, has_any, standing};
use super::naming::{mentioned_catalogs, spellings};
use super::plan::{Line, Plan, Setting};
use super::reading::{Reading, UNKNOWN, unset};
use super::survey::Survey;
use crate::project::settings::Settings;

/// The rank of what an export or the pipeline's own names prove, above any count of mentions.
const PROVEN: i64 = 1 << 20;

/// The settings so far.
pub(super) struct Guess<'a> {
    pub schema: SchemaName,
    pub conf: Conf,
    survey: &'a Survey,
    export: Option<&'a (String, Value)>,
}

impl<'a> Guess<'a> {
    pub(super) fn of(
        survey: &'a Survey,
        stated: &Settings,
        is_settled: bool,
        chooser: &mut Chooser,
        plan: &mut Plan,
    ) -> Self {
        let exports = survey.exports.iter().map(|export| Candidate {
            label: export.0.clone(),
            rank: standing(&export.0),
            value: export,
        });
        let mut guess = Self {
            schema: stated.schema.clone(),
            conf: stated.conf.clone(),
            survey,
            export: chooser.choose(
                "Which file has the pipeline's settings?".into(),
                exports.collect(),
            ),
        };
        guess.take_stated_parameters(chooser, plan);
        if !is_settled && !stated.names_its_schema {
            guess.choose_schema(chooser, plan);
        }
        guess.make_up_parameters(chooser, plan);
        guess
    }

    fn readings(&self) -> Vec<Reading<'a>> {
        self.survey
            .code
            .iter()
            .map(|file| file.read(&self.conf))
            .collect()
    }

    /// The parameters that a source needs, and that have no value, each with that file.
    fn lacking(&self, readings: &[Reading]) -> Vec<(String, String)> {
        let mut lacking = Vec::new();
        for source in readings.iter().filter(|it| it.file.is_source) {
            for (key, is_optional) in &source.parameters {
                let has_value = self.conf.contains_key(key) || source.own_values.contains_key(key);
                if !is_optional && !has_value && !key.starts_with("spark.") {
                    lacking.push((key.clone(), source.path().to_owned()));
                }
            }
        }
        lacking
            .into_iter()
            .unique_by(|(key, _)| key.clone())
            .collect()
    }

    fn set(&mut self, key: &str, value: String, reason: String, plan: &mut Plan) {
        plan.settings
            .push(Setting::new(Some("configuration"), key, &value, reason));
        self.conf.insert(key.to_owned(), value);
    }

    /// Takes the values that an export has, or a widget as its default.
    fn take_stated_parameters(&mut self, chooser: &mut Chooser, plan: &mut Plan) {
        if let Some((path, export)) = self.export {
            for (key, value) in export["configuration"].as_object().into_iter().flatten() {
                let is_platforms = key.starts_with("spark.") || key.starts_with("pipelines.");
                if let Some(value) = value.as_str()
                    && !is_platforms
                    && !self.conf.contains_key(key)
                {
                    self.set(key, value.to_owned(), format!("{path} says so"), plan);
                }
            }
        }
        let readings = self.readings();
        for (key, _) in self.lacking(&readings) {
            let defaults = readings.iter().filter_map(|it| {
                let value = it
                    .own_values
                    .get(&key)
                    .filter(|it| !it.is_empty() && !it.contains(UNKNOWN))?;
                Some(Candidate {
                    label: value.clone(),
                    rank: standing(it.path()),
                    value: (value, it.path()),
                })
            });
            if let Some((value, path)) =
                chooser.choose(format!("What is `{key}`?"), defaults.collect())
            {
                self.set(
                    &key,
                    value.clone(),
                    format!("{path} gives it that value"),
                    plan,
                );
            }
        }
    }

    fn choose_schema(&mut self, chooser: &mut Chooser, plan: &mut Plan) {
        let readings = self.readings();
        // A catalog in the settings would take the place of each notebook's own lakehouse.
        let starts = self
            .survey
            .code
            .iter()
            .filter_map(|file| file.start.as_ref());
        if starts
            .filter(|start| start.schema == "dbo")
            .unique()
            .count()
            > 1
        {
            return;
        }
        let mut catalogs = mentioned_catalogs(&readings);
        let mut schemas = Vec::new();
        let mut note = |catalog: Option<&str>, schema: Option<&str>, rank, reason: String| {
            for (list, part) in [(&mut catalogs, catalog), (&mut schemas, schema)] {
                if let Some(Ok(part)) = part.map(identifier) {
                    list.push(Candidate {
                        label: part.clone(),
                        rank,
                        value: (part, reason.clone()),
                    });
                }
            }
        };
        if let Some((path, export)) = self.export {
            let schema = export["schema"].as_str().or(export["target"].as_str());
            note(
                export["catalog"].as_str(),
                schema,
                2 * PROVEN,
                format!("{path} says so"),
            );
        }
        for file in &self.survey.code {
            if let Some(start) = &file.start {
                let schema = Some(start.schema.as_str()).filter(|it| *it == "dbo");
                note(
                    Some(&start.catalog),
                    schema,
                    PROVEN / 2,
                    format!("{} starts there", file.document.path),
                );
            }
        }
        for (short, long) in spellings(&readings) {
            let added = long[..long.len() - short.len()]
                .iter()
                .map(String::as_str)
                .collect_vec();
            let catalog = added.first().copied().filter(|_| long.len() == 3);
            let schema = added.last().copied().filter(|_| short.len() == 1);
            note(
                catalog,
                schema,
                PROVEN,
                format!("`{}` is also called `{}`", short.join("."), long.join(".")),
            );
        }
        for (key, candidates, own) in [
            ("catalog", catalogs, &mut self.schema.catalog),
            ("schema", schemas, &mut self.schema.schema),
        ] {
            if let Some((name, reason)) =
                chooser.choose(format!("Which is the pipeline's {key}?"), candidates)
            {
                plan.settings.push(Setting::new(None, key, &name, reason));
                *own = name;
            }
        }
    }

    /// Gives a value to each parameter that stands for the catalog, the schema or a folder.
    fn make_up_parameters(&mut self, chooser: &mut Chooser, plan: &mut Plan) {
        let readings = self.readings();
        for (key, path) in self.lacking(&readings) {
            let mut paths = readings.iter().flat_map(|it| it.all(|it| &it.paths_read));
            if paths.any(|path| path.starts_with(&unset(&key))) {
                let (folder, reason) = self.volume_for(&key, &readings, chooser);
                self.set(&key, folder, reason, plan);
            } else if has_any(&key, &["catalog"]) {
                self.set(
                    &key,
                    self.schema.catalog.clone(),
                    "it names a catalog".into(),
                    plan,
                );
            } else if has_any(&key, &["schema", "database"]) {
                self.set(
                    &key,
                    self.schema.schema.clone(),
                    "it names a schema".into(),
                    plan,
                );
            } else {
                plan.missing.push(Line::new(
                    format!("A value for `{key}`"),
                    format!("{path} reads it"),
                ));
            }
        }
    }

    /// The volume that a script makes, or else a new one, with the reason.
    fn volume_for(
        &self,
        key: &str,
        readings: &[Reading],
        chooser: &mut Chooser,
    ) -> (String, String) {
        let mut volumes = Vec::new();
        for script in readings {
            for name in script
                .all(|it| &it.volumes_made)
                .filter_map(|name| self.schema.complete(name).ok())
            {
                let folder = format!("/Volumes/{}", name.to_string().replace('.', "/"));
                let reason = format!("{} makes that volume", script.path());
                let rank = standing(script.path())
                    - i64::from(has_any(&name.table, &["checkpoint", "checkpoints"]));
                volumes.push(Candidate {
                    label: folder.clone(),
                    rank,
                    value: (folder, reason),
                });
            }
        }
        chooser
            .choose(format!("Which volume is `{key}`?"), volumes)
            .unwrap_or_else(|| {
                let SchemaName { catalog, schema } = &self.schema;
                let volume = key.replace(|c: char| !c.is_alphanumeric(), "_");
                (
                    format!("/Volumes/{catalog}/{schema}/{volume}"),
                    "it starts a path, and any folder will do".into(),
                )
            })
    }
}
