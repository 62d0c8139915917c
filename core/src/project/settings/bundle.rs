//! A Databricks bundle as a project's settings: one of its pipelines, for one of its targets.

use globset::GlobBuilder;
use itertools::Itertools;
use lakeloom_sql::conf::Conf;
use lakeloom_sql::diagnostic::remedy::Fix;
use lakeloom_sql::diagnostic::span::Span;
use lakeloom_sql::diagnostic::{At, Kind, Result, bail};
use serde_json::{Value, json};

use super::{Library, SettingsFile, yaml_error};
use crate::location::Location;
use crate::project::code::read_document;

const FILES: [&str; 2] = ["databricks.yml", "databricks.yaml"];
const TARGET: &str = "bundle.target";
const PIPELINE: &str = "bundle.pipeline";
/// Stands for the user's name in a workspace.
const USER: &str = "local";
/// References within references, beyond which they are taken for a cycle.
const MAX_DEPTH: usize = 12;
const MAX_VALUE_BYTES: usize = 1 << 16;

struct Bundle {
    /// All files as one, with the target's overrides.
    tree: Value,
    files: Vec<Span>,
}

/// None if there is no bundle, or no pipeline in it. `choices` may name the target, the pipeline and variables.
pub(super) async fn pipeline(project: &Location, choices: &Conf) -> Result<Option<SettingsFile>> {
    let Some(mut bundle) = Bundle::load(project).await? else {
        return Ok(None);
    };
    let start = bundle.files[0].slice(0..0);
    bundle.choose_target(choices).at(&start)?;
    let Some(key) = choose(&bundle.tree["resources"]["pipelines"], PIPELINE, choices).at(&start)?
    else {
        return Ok(None);
    };
    let pipeline = &bundle.tree["resources"]["pipelines"][&key];
    let text = |value: &Value| scalar(value).map(|text| bundle.fill(&text, 0)).transpose();

    let libraries = pipeline["libraries"]
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(|library| text(library).transpose());
    let libraries = libraries
        .map_ok(|path| Library::Pattern(from_project(&path)))
        .collect::<Result<Vec<_>>>()?;
    let values = ["parameters", "configuration"]
        .into_iter()
        .filter_map(|it| pipeline[it].as_object())
        .flatten();
    let configuration =
        values.map(|(key, value)| Ok((key.clone(), text(value)?.unwrap_or_default())));
    Ok(Some(SettingsFile {
        name: text(&pipeline["name"])?.or(Some(key.clone())),
        catalog: text(&pipeline["catalog"])?,
        schema: text(&pipeline["schema"])?.or(text(&pipeline["target"])?),
        libraries: Some(libraries).filter(|libraries| !libraries.is_empty()),
        configuration: Some(configuration.collect::<Result<_>>()?),
        ..SettingsFile::default()
    }))
}

impl Bundle {
    async fn load(project: &Location) -> Result<Option<Self>> {
        let mut bundle = Self {
            tree: json!({}),
            files: Vec::new(),
        };
        for name in FILES {
            if bundle.files.is_empty() && project.join(name)?.metadata().await?.is_some() {
                bundle.add(project, name).await?;
            }
        }
        let patterns = bundle.tree["include"]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(scalar)
            .collect_vec();
        let mut paths = Vec::new();
        for pattern in patterns {
            paths.extend(matching(project, pattern.trim_start_matches("./")).await?);
        }
        for path in paths
            .iter()
            .unique()
            .filter(|path| !FILES.contains(&path.as_str()))
        {
            bundle.add(project, path).await?;
        }
        Ok((!bundle.files.is_empty()).then_some(bundle))
    }

    async fn add(&mut self, project: &Location, path: &str) -> Result<()> {
        let whole = Span::whole(read_document(project, path).await?);
        let mut yaml: serde_norway::Value =
            serde_norway::from_str(whole.text()).map_err(|it| yaml_error(it, &whole))?;
        yaml.apply_merge()
            .map_err(|error| yaml_error(error, &whole))?;
        let mut tree = serde_json::to_value(yaml)
            .map_err(|error| Kind::Syntax.error(error.to_string()))
            .at(&whole.slice(0..0))?;
        let folder = &path[..path.rfind('/').map_or(0, |slash| slash + 1)];
        flatten(&mut tree, folder);
        members(&mut tree, "/targets").for_each(|target| flatten(target, folder));
        merge(&mut self.tree, tree);
        self.files.push(whole);
        Ok(())
    }

    fn choose_target(&mut self, choices: &Conf) -> Result<()> {
        let target =
            choose(&self.tree["targets"], TARGET, choices)?.unwrap_or_else(|| "default".into());
        let variables = choices
            .iter()
            .filter_map(|(key, value)| Some((key.strip_prefix("var.")?.to_owned(), json!(value))));
        let user = json!({"short_name": USER, "userName": USER, "domain_friendly_name": USER});
        let facts = json!({
            "bundle": {"target": target, "environment": target},
            "workspace": {"file_path": ".", "current_user": user},
            "var": Value::Object(variables.collect()),
        });
        [self.tree["targets"][&target].clone(), facts]
            .into_iter()
            .for_each(|more| merge(&mut self.tree, more));
        Ok(())
    }

    /// Replaces each `${a.b}` with the value at that place of the bundle.
    fn fill(&self, text: &str, depth: usize) -> Result<String> {
        let (mut filled, mut rest) = (String::new(), text);
        while let Some((before, (reference, after))) = rest
            .split_once("${")
            .and_then(|(a, b)| Some((a, b.split_once('}')?)))
        {
            let place = self.place_of(reference);
            if depth == MAX_DEPTH || filled.len() > MAX_VALUE_BYTES {
                bail!(Limit at place, "`${{{reference}}}` refers to itself, or to too much");
            }
            let Some(value) = self
                .tree
                .pointer(&format!("/{}", reference.replace('.', "/")))
                .and_then(scalar)
            else {
                let error = Kind::NotFound
                    .error(format!("the bundle has no value for `${{{reference}}}`"))
                    .at(&place);
                let is_variable = reference.starts_with("var.");
                return Err(if is_variable {
                    error.remedy("give it one", Fix::set_parameter(reference, None))
                } else {
                    error
                });
            };
            filled.extend([before, &self.fill(&value, depth + 1)?]);
            rest = after;
        }
        Ok(filled + rest)
    }

    fn place_of(&self, reference: &str) -> Span {
        let written = format!("${{{reference}}}");
        let in_file = |file: &Span| {
            file.text()
                .find(&written)
                .map(|start| file.slice(start..start + written.len()))
        };
        self.files
            .iter()
            .find_map(in_file)
            .unwrap_or_else(|| self.files[0].slice(0..0))
    }
}

/// The member that `setting` names, or the only one, or the default one.
fn choose(among: &Value, setting: &str, choices: &Conf) -> Result<Option<String>> {
    let (names, what) = (
        among
            .as_object()
            .into_iter()
            .flat_map(|it| it.keys())
            .collect_vec(),
        &setting["bundle.".len()..],
    );
    let default = names
        .iter()
        .find(|name| names.len() == 1 || among[name]["default"] == true)
        .copied();
    let error = match choices.get(setting).or(default) {
        Some(name) if names.contains(&name) => return Ok(Some(name.clone())),
        None if names.is_empty() => return Ok(None),
        Some(name) => Kind::NotFound.error(format!("the bundle has no {what} `{name}`")),
        None => Kind::Invalid.error(format!("the bundle has several {what}s")),
    };
    let example = names.first().map(|name| name.as_str());
    Err(error.remedy(
        format!("choose one of {}", names.iter().join(", ")),
        Fix::set_parameter(setting, example),
    ))
}

fn members<'a>(tree: &'a mut Value, pointer: &str) -> impl Iterator<Item = &'a mut Value> {
    tree.pointer_mut(pointer)
        .and_then(Value::as_object_mut)
        .into_iter()
        .flat_map(|members| members.values_mut())
}

/// Puts the values of `variables` under `var`, and makes each library a path from the bundle's root.
fn flatten(part: &mut Value, folder: &str) {
    let value = |(name, variable): (&String, &Value)| {
        (
            name.clone(),
            if variable.is_object() {
                variable["default"].clone()
            } else {
                variable.clone()
            },
        )
    };
    let variables = part["variables"]
        .as_object()
        .into_iter()
        .flatten()
        .map(value)
        .collect();
    merge(part, json!({"var": Value::Object(variables)}));
    for pipeline in members(part, "/resources/pipelines") {
        for library in pipeline
            .get_mut("libraries")
            .and_then(Value::as_array_mut)
            .into_iter()
            .flatten()
        {
            let path = ["/notebook/path", "/file/path", "/glob/include"]
                .iter()
                .find_map(|it| scalar(library.pointer(it)?));
            *library = json!(path.map(|path| if path.starts_with("${workspace.") {
                path
            } else {
                format!("{folder}{path}")
            }));
        }
    }
}

/// As Databricks does: members are merged, lists are joined, and anything else is replaced.
fn merge(base: &mut Value, more: Value) {
    match (base, more) {
        (Value::Object(base), Value::Object(more)) => {
            more.into_iter()
                .for_each(|(key, value)| merge(base.entry(key).or_insert(Value::Null), value));
        }
        (Value::Array(base), Value::Array(more)) => base.extend(more),
        (_, Value::Null) => {}
        (base, more) => *base = more,
    }
}

fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Bool(_) | Value::Number(_) => Some(value.to_string()),
        _ => None,
    }
}

/// Without `.`, and with each `..` followed as far as it can be.
fn from_project(path: &str) -> String {
    let mut parts = Vec::new();
    for part in path.split('/').filter(|part| !matches!(*part, "" | ".")) {
        if part != ".." || parts.pop_if(|last| *last != "..").is_none() {
            parts.push(part);
        }
    }
    parts.join("/")
}

/// Databricks matches one folder at a time, so `**` is no more than `*`.
async fn matching(project: &Location, pattern: &str) -> Result<Vec<String>> {
    let (mut paths, parts) = (vec![String::new()], pattern.split('/').collect_vec());
    for (index, part) in parts.iter().enumerate() {
        let glob = GlobBuilder::new(part)
            .build()
            .map_err(|error| Kind::Syntax.error(error.to_string()))?
            .compile_matcher();
        for folder in std::mem::take(&mut paths) {
            let listing = project
                .store
                .list_with_delimiter(Some(&project.join(&folder)?.path))
                .await?;
            let (found, end) = match index + 1 == parts.len() {
                true => (
                    listing
                        .objects
                        .into_iter()
                        .map(|file| file.location)
                        .collect(),
                    "",
                ),
                false => (listing.common_prefixes, "/"),
            };
            let names = found
                .iter()
                .filter_map(|path| path.filename())
                .filter(|name| glob.is_match(name));
            paths.extend(names.sorted().map(|name| format!("{folder}{name}{end}")));
        }
    }
    Ok(paths)
}
