//! A Databricks bundle as a project's settings: one of its pipelines, for one of its targets.
//!
//! The bundle's files are merged into one JSON tree, and the chosen target is merged over that.
//! A reference such as `${var.catalog}` is then a path in the tree.

use globset::GlobBuilder;
use itertools::Itertools;
use lakeloom_sql::conf::Conf;
use lakeloom_sql::diagnostic::remedy::Fix;
use lakeloom_sql::diagnostic::span::Span;
use lakeloom_sql::diagnostic::{At, Error, Kind, Result, bail};
use serde_json::{Map, Value, json};

use super::file::{Library, SettingsFile, Unchosen, yaml_error};
use crate::location::Location;
use crate::project::code::read_document;
use crate::project::glob;

const ROOT_FILES: [&str; 2] = ["databricks.yml", "databricks.yaml"];
/// The user's name in a workspace, for bundles that refer to it.
const USER: &str = "local";
const USER_ID: &str = "1";
/// How deep references may nest before they are taken for a cycle.
const MAX_DEPTH: usize = 12;
const MAX_VALUE_BYTES: usize = 1 << 16;

/// The settings of a bundle's pipeline, or none if there is no bundle or no pipeline in it.
/// `choices` may name the target, the pipeline and variables.
pub(super) async fn pipeline(project: &Location, choices: &Conf) -> Result<Option<SettingsFile>> {
    let Some(mut bundle) = Bundle::load(project).await? else {
        return Ok(None);
    };
    let start = bundle.start();
    bundle.apply_target(choices).at(&start)?;
    let pipelines = &bundle.tree["resources"]["pipelines"];
    match choose(pipelines, "pipeline", choices).at(&start) {
        Ok(Some(key)) => Ok(Some(bundle.settings_of(&key, &pipelines[&key])?)),
        Ok(None) => Ok(None),
        Err(error) if choices.contains_key("bundle.pipeline") => Err(error),
        Err(error) => {
            let keys = members(pipelines).map(|(key, _)| key.clone()).collect();
            Ok(Some(SettingsFile {
                unchosen: Some(Unchosen { keys, error }),
                ..bundle.shared_settings(pipelines)
            }))
        }
    }
}

/// The content of a bundle's files.
struct Bundle {
    /// All files as one, with the target's overrides.
    tree: Value,
    /// The text of each file, for errors to point at. The root file is the first.
    files: Vec<Span>,
}

impl Bundle {
    /// Reads the root file, if there is one, and the files that it includes.
    async fn load(project: &Location) -> Result<Option<Self>> {
        let Some(root) = find_root_file(project).await? else {
            return Ok(None);
        };
        let mut bundle = Self {
            tree: json!({}),
            files: Vec::new(),
        };
        bundle.add_file(project, root).await?;
        let mut included = Vec::new();
        for pattern in items(&bundle.tree["include"]).filter_map(scalar) {
            included.extend(matching(project, pattern.trim_start_matches("./")).await?);
        }
        for path in included.iter().unique() {
            if !ROOT_FILES.contains(&path.as_str()) {
                bundle.add_file(project, path).await?;
            }
        }
        Ok(Some(bundle))
    }

    async fn add_file(&mut self, project: &Location, path: &str) -> Result<()> {
        let whole = Span::whole(read_document(project, path).await?);
        let mut tree = parse_yaml(&whole)?;
        let folder = glob::folder_of(path);
        normalize(&mut tree, folder);
        for target in members_mut(&mut tree, "/targets") {
            normalize(target, folder);
        }
        merge(&mut self.tree, tree);
        self.files.push(whole);
        Ok(())
    }

    /// Merges in the chosen target, and then the values that Databricks supplies on deployment.
    fn apply_target(&mut self, choices: &Conf) -> Result<()> {
        let target = choose(&self.tree["targets"], "target", choices)?;
        let target = target.as_deref().unwrap_or("default");
        let mut variables = Map::new();
        for (key, value) in choices {
            if let Some(name) = key.strip_prefix("var.") {
                variables.insert(name.to_owned(), json!(value));
            }
        }
        let user = json!({
            "id": USER_ID,
            "short_name": USER,
            "userName": USER,
            "domain_friendly_name": USER,
        });
        let supplied = json!({
            "bundle": {"target": target, "environment": target},
            "workspace": {"file_path": ".", "current_user": user},
            "var": variables,
        });
        let overrides = self.tree["targets"][target].clone();
        merge(&mut self.tree, overrides);
        merge(&mut self.tree, supplied);
        Ok(())
    }

    /// What statements and notebooks go by when none of several `pipelines` is chosen: the catalog
    /// and the schema that all have, and the parameters and sources of each. What is wrong with a
    /// pipeline shows when it runs.
    fn shared_settings(&self, pipelines: &Value) -> SettingsFile {
        let each =
            members(pipelines).filter_map(|(key, pipeline)| self.settings_of(key, pipeline).ok());
        let mut each = each.collect_vec();
        let catalog = each.iter().map(|it| it.catalog.clone()).all_equal_value();
        let schema = each.iter().map(|it| it.schema.clone()).all_equal_value();
        SettingsFile {
            catalog: catalog.ok().flatten(),
            schema: schema.ok().flatten(),
            libraries: Some(
                each.iter_mut()
                    .filter_map(|it| it.libraries.take())
                    .flatten()
                    .collect(),
            ),
            configuration: Some(
                each.into_iter()
                    .filter_map(|it| it.configuration)
                    .flatten()
                    .collect(),
            ),
            ..SettingsFile::default()
        }
    }

    /// The settings of the `pipeline` that the bundle has under `key`.
    fn settings_of(&self, key: &str, pipeline: &Value) -> Result<SettingsFile> {
        let mut libraries = Vec::new();
        for library in items(&pipeline["libraries"]) {
            if let Some(path) = self.text(library)? {
                libraries.push(Library::Pattern(without_dots(&path)));
            }
        }
        let name = self.text(&pipeline["name"])?;
        let catalog = self.text(&pipeline["catalog"])?;
        let schema = self.text(&pipeline["schema"])?;
        let target_schema = self.text(&pipeline["target"])?;
        let mut configuration = Conf::new();
        for section in ["parameters", "configuration"] {
            for (parameter, value) in members(&pipeline[section]) {
                configuration.insert(parameter.clone(), self.text(value)?.unwrap_or_default());
            }
        }
        Ok(SettingsFile {
            name: Some(name.unwrap_or_else(|| key.to_owned())),
            catalog,
            schema: schema.or(target_schema),
            libraries: (!libraries.is_empty()).then_some(libraries),
            configuration: Some(configuration),
            root_path: self
                .text(&pipeline["root_path"])?
                .map(|path| without_dots(&path)),
            ..SettingsFile::default()
        })
    }

    /// A scalar's text, with its references replaced.
    fn text(&self, value: &Value) -> Result<Option<String>> {
        match scalar(value) {
            Some(text) => Ok(Some(self.substitute(&text, 0)?)),
            None => Ok(None),
        }
    }

    /// Replaces each `${a.b}` with the value at that place of the bundle.
    fn substitute(&self, text: &str, depth: usize) -> Result<String> {
        let mut result = String::new();
        let mut rest = text;
        while let Some((before, opened)) = rest.split_once("${")
            && let Some((reference, after)) = opened.split_once('}')
        {
            let place = self.place_of(reference);
            if depth == MAX_DEPTH || result.len() > MAX_VALUE_BYTES {
                bail!(Limit at place, "`${{{reference}}}` refers to itself, or to too much");
            }
            let pointer = format!("/{}", reference.replace('.', "/"));
            let Some(value) = self.tree.pointer(&pointer).and_then(scalar) else {
                return Err(no_value(reference).at(&place));
            };
            result.push_str(before);
            result.push_str(&self.substitute(&value, depth + 1)?);
            rest = after;
        }
        Ok(result + rest)
    }

    /// The first place where a reference is written.
    fn place_of(&self, reference: &str) -> Span {
        let written = format!("${{{reference}}}");
        for file in &self.files {
            if let Some(start) = file.text().find(&written) {
                return file.slice(start..start + written.len());
            }
        }
        self.start()
    }

    /// The start of the root file, where an error goes that has no better place.
    fn start(&self) -> Span {
        self.files[0].slice(0..0)
    }
}

async fn find_root_file(project: &Location) -> Result<Option<&'static str>> {
    for name in ROOT_FILES {
        if project.join(name)?.metadata().await?.is_some() {
            return Ok(Some(name));
        }
    }
    Ok(None)
}

/// The files that a pattern of `include` names. Databricks matches one folder at a time, so `**` is
/// no more than `*`.
async fn matching(project: &Location, pattern: &str) -> Result<Vec<String>> {
    let parts = pattern.split('/').collect_vec();
    let mut paths = vec![String::new()];
    for (index, part) in parts.iter().enumerate() {
        let matcher = glob::compile(&GlobBuilder::new(part))?;
        let names_files = index + 1 == parts.len();
        let separator = if names_files { "" } else { "/" };
        for folder in std::mem::take(&mut paths) {
            let listing = glob::list(project, &folder).await?;
            let entries = if names_files {
                listing
                    .objects
                    .into_iter()
                    .map(|file| file.location)
                    .collect()
            } else {
                listing.common_prefixes
            };
            let names = entries.iter().filter_map(|path| path.filename());
            for name in names.filter(|name| matcher.is_match(name)).sorted() {
                paths.push(format!("{folder}{name}{separator}"));
            }
        }
    }
    Ok(paths)
}

/// A YAML file as JSON, with its merge keys (`<<`) applied.
fn parse_yaml(whole: &Span) -> Result<Value> {
    let placed = |error| yaml_error(error, whole);
    let mut yaml: serde_norway::Value = serde_norway::from_str(whole.text()).map_err(placed)?;
    yaml.apply_merge().map_err(placed)?;
    serde_json::to_value(yaml)
        .map_err(|error| Kind::Syntax.error(error.to_string()).at(&whole.slice(0..0)))
}

/// The key of a target or a pipeline: the one that the parameter `bundle.{noun}` names, or the only
/// one, or the default one.
fn choose(among: &Value, noun: &str, choices: &Conf) -> Result<Option<String>> {
    let parameter = format!("bundle.{noun}");
    let names = members(among).map(|(name, _)| name).collect_vec();
    let is_default = |name: &&String| names.len() == 1 || among[name]["default"] == true;
    let default = names.iter().copied().find(is_default);
    let error = match choices.get(&parameter).or(default) {
        Some(name) if names.contains(&name) => return Ok(Some(name.clone())),
        None if names.is_empty() => return Ok(None),
        Some(name) => Kind::NotFound.error(format!("the bundle has no {noun} `{name}`")),
        None => Kind::Invalid.error(format!("the bundle has several {noun}s")),
    };
    let example = names.first().map(|name| name.as_str());
    Err(error.remedy(
        format!("choose one of {}", names.iter().join(", ")),
        Fix::set_parameter(&parameter, example),
    ))
}

fn no_value(reference: &str) -> Error {
    let error = Kind::NotFound.error(format!("the bundle has no value for `${{{reference}}}`"));
    if reference.starts_with("var.") {
        return error.remedy("give it one", Fix::set_parameter(reference, None));
    }
    error
}

/// Readies a file or a target for merging: puts the values of `variables` under `var`, and makes
/// each library and `root_path` a path from the bundle's root. `folder` is that of the file.
fn normalize(part: &mut Value, folder: &str) {
    let mut values = Map::new();
    for (name, variable) in members(&part["variables"]) {
        let value = if variable.is_object() {
            &variable["default"]
        } else {
            variable
        };
        values.insert(name.clone(), value.clone());
    }
    merge(part, json!({"var": values}));

    for pipeline in members_mut(part, "/resources/pipelines") {
        if let Some(Value::Array(libraries)) = pipeline.get_mut("libraries") {
            for library in libraries {
                *library = json!(library_path(library, folder));
            }
        }
        if let Some(Value::String(root)) = pipeline.get_mut("root_path") {
            *root = from_bundle_root(root, folder);
        }
    }
}

fn library_path(library: &Value, folder: &str) -> Option<String> {
    let path = ["/notebook/path", "/file/path", "/glob/include"]
        .iter()
        .find_map(|pointer| scalar(library.pointer(pointer)?))?;
    Some(from_bundle_root(&path, folder))
}

fn from_bundle_root(path: &str, folder: &str) -> String {
    if path.starts_with("${workspace.") {
        return path.to_owned();
    }
    format!("{folder}{path}")
}

/// The path without `.`, and with each `..` followed as far as it can be.
fn without_dots(path: &str) -> String {
    let mut parts = Vec::new();
    for part in path.split('/') {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|last| *last != "..") => {
                parts.pop();
            }
            _ => parts.push(part),
        }
    }
    parts.join("/")
}

/// Merges as Databricks does: members are merged, lists are joined, and anything else is replaced.
fn merge(base: &mut Value, more: Value) {
    match (base, more) {
        (Value::Object(base), Value::Object(more)) => {
            for (key, value) in more {
                merge(base.entry(key).or_insert(Value::Null), value);
            }
        }
        (Value::Array(base), Value::Array(more)) => base.extend(more),
        (_, Value::Null) => {}
        (base, more) => *base = more,
    }
}

/// The text of a string, a number or a boolean.
fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Bool(_) | Value::Number(_) => Some(value.to_string()),
        _ => None,
    }
}

/// The items of a list. Any other value has none.
fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// The keys and values of an object. Any other value has none.
fn members(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

/// The values of the object that `pointer` leads to, if it leads to one.
fn members_mut<'a>(tree: &'a mut Value, pointer: &str) -> impl Iterator<Item = &'a mut Value> {
    let object = tree.pointer_mut(pointer).and_then(Value::as_object_mut);
    object.into_iter().flat_map(Map::values_mut)
}
