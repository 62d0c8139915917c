//! Puts the translated datasets into the files of a project.

use std::collections::BTreeMap;

use itertools::Itertools;
use lakeloom_sql::diagnostic::Result;
use lakeloom_sql::name::quote;

use super::tables::{self, Role, SparkTable, schema_name};
use super::text::{INDENT, comments_above, enclosed, snake_case, string};
use super::translator::datasets_of;
use super::{Translator, rules};
use crate::location::Location;
use crate::pipeline::graph::Dataset;
use crate::project::settings::SPARK_SPEC;
use crate::storage::on_spark;

/// The sentence in the first line of every exported file.
pub const GENERATED: &str =
    "Written by `lakeloom export`, which replaces this file when it runs again.";

const README: &str = include_str!("python/README.md");
const READING: &str = include_str!("python/reading.py");
const REGISTERING: &str = include_str!("python/registering.py");

const SOURCES_HEAD: &str = r#""""What the pipeline reads from outside."""

import sys
from pathlib import Path

from pyspark import pipelines as dp
"#;

const TABLES_HEAD: &str = r#""""Where the pipeline's tables are."""

import sys
from pathlib import Path
"#;

/// What follows either head: the way to the support files, and the two roots of all URLs.
const ROOTS: &str = r#"
sys.path.insert(0, str(Path(__file__).parent / "support"))

LAKEHOUSE = spark.conf.get("lakeloom.lakehouse")
PROJECT = spark.conf.get("lakeloom.project")
"#;

/// One SQL file while it is written.
#[derive(Default)]
struct ScriptDraft {
    /// The schema of its last `USE SCHEMA`.
    schema: Option<String>,
    text: String,
}

impl Translator<'_> {
    /// The text of every file, by path.
    pub(super) fn project_files(&self) -> Result<BTreeMap<String, String>> {
        let mut files = self.scripts();
        if let Some(text) = self.expectations_sql() {
            files.insert("expectations.sql".into(), text);
        }
        if !self.sources.is_empty() {
            files.insert("sources.py".into(), self.sources_py());
        }
        let mut libraries = vec!["tables.py"];
        libraries.extend(files.keys().map(String::as_str));
        let spec = self.pipeline_spec(&libraries);

        files.insert(SPARK_SPEC.into(), spec);
        files.insert("tables.py".into(), self.tables_py()?);
        files.insert("support/registering.py".into(), REGISTERING.into());
        files.insert("README.md".into(), README.into());
        if self.reads_files() {
            files.insert("support/reading.py".into(), READING.into());
        }
        for (path, text) in &mut files {
            *text = match path.rsplit('.').next() {
                Some("sql") => format!("-- {GENERATED}\n\n{text}"),
                Some("md") => format!("<!-- {GENERATED} -->\n\n{text}"),
                _ => format!("# {GENERATED}\n\n{text}"),
            };
        }
        Ok(files)
    }

    /// A SQL file for each source file, with its datasets in their order there.
    fn scripts(&self) -> BTreeMap<String, String> {
        let in_source_order = datasets_of(self.graph).sorted_by_key(|dataset| {
            let place = &dataset.place;
            (place.document().title(), place.origin().start)
        });
        let mut scripts = BTreeMap::<String, ScriptDraft>::new();
        for dataset in in_source_order {
            let script = scripts.entry(script_path(dataset)).or_default();
            let schema = schema_name(&dataset.name.schema, self.request);
            if script.schema.as_ref() != Some(&schema) {
                script.text += &format!("USE SCHEMA {};\n\n", quote(&schema));
                script.schema = Some(schema);
            }
            script.text += &comments_above(&dataset.place, "");
            for statement in &self.done[&dataset.name].statements {
                script.text += &format!("{statement};\n\n");
            }
        }
        scripts
            .into_iter()
            .map(|(path, script)| (path, format!("{}\n", script.text.trim_end())))
            .collect()
    }

    /// The view with the counts of every rule, if there are rules.
    fn expectations_sql(&self) -> Option<String> {
        let mut summaries = Vec::new();
        for dataset in datasets_of(self.graph) {
            if let Some(checks) = self.done[&dataset.name].table(Role::Checks) {
                summaries.push(rules::summary_query(dataset, checks));
            }
        }
        if summaries.is_empty() {
            return None;
        }
        let settings = &self.request.settings;
        let schema = quote(&settings.schema.schema);
        let name = quote(&format!("{}__expectations", snake_case(&settings.name)));
        let query = summaries.join("\nUNION ALL\n");
        Some(format!(
            "-- A streaming table's counts are of all its rows so far, \
             and a view's of its last update.\n\
             CREATE VIEW {schema}.{name}\n\
             AS {query};\n"
        ))
    }

    fn reads_files(&self) -> bool {
        self.sources
            .keys()
            .any(|reader| reader.starts_with("Files("))
    }

    /// A temporary view for each thing that the pipeline reads from outside.
    fn sources_py(&self) -> String {
        let mut code = format!("{SOURCES_HEAD}{ROOTS}");
        if self.reads_files() {
            code += "\nfrom reading import Files\n";
        }
        for (reader, name) in &self.sources {
            code += &format!("\n\n@dp.temporary_view\ndef {name}():\n    return {reader}\n");
        }
        code
    }

    /// The code that adds the pipeline's schemas and tables to Spark's catalog.
    fn tables_py(&self) -> Result<String> {
        let tables = self.done.values().flat_map(|dataset| &dataset.tables);
        let tables: Vec<_> = tables.map(|table| self.table_entry(table)).try_collect()?;
        let used = self.graph.datasets.keys().map(|name| &name.schema);
        let schemas = used
            .chain([&self.request.settings.schema])
            .map(|schema| string(&schema_name(schema, self.request)))
            .unique();
        let schemas = enclosed("[", schemas, "]", 0);
        let tables = enclosed("[", tables, "]", 0);
        Ok(format!(
            "{TABLES_HEAD}{ROOTS}\n\
             from registering import Table, empty, register\n\n\
             SCHEMAS = {schemas}\n\
             TABLES = {tables}\n\n\
             register(spark, SCHEMAS, TABLES)\n"
        ))
    }

    /// A `Table` of python/registering.py.
    fn table_entry(&self, table: &SparkTable) -> Result<String> {
        let root = self.request.lakehouse.folder.join(&table.folder)?;
        let first_rows = match table.role {
            Role::Once => string("SELECT true AS once"),
            _ => format!("empty({})", string(&table.column_list())),
        };
        let name = string(&table.full_name());
        let mut arguments = vec![name, self.url_expression(&root), first_rows];
        let clauses = table.clauses();
        if !clauses.is_empty() {
            arguments.push(string(&clauses));
        }
        Ok(enclosed("Table(", arguments, ")", INDENT))
    }

    /// A Python expression for a URL, which follows the two roots in the pipeline's configuration.
    pub(super) fn url_expression(&self, location: &Location) -> String {
        let roots = [
            ("LAKEHOUSE", &self.request.lakehouse.folder),
            ("PROJECT", &self.request.paths.folder),
        ];
        for (variable, root) in roots {
            if !root.holds(location) {
                continue;
            }
            match root.relative(&location.path) {
                Some("") => return variable.to_owned(),
                Some(rest) => return format!("{variable} + {}", string(&format!("/{rest}"))),
                None => {}
            }
        }
        string(&tables::url(location))
    }

    /// The pipeline's YAML file. It names no `database`, which would have to exist before the
    /// pipeline could make it.
    fn pipeline_spec(&self, libraries: &[&str]) -> String {
        let settings = &self.request.settings;
        let lakehouse = tables::url(&self.request.lakehouse.folder);
        let storage = format!(
            "{lakehouse}/{}",
            on_spark::pipeline_folder(&settings.schema)
        );
        let mut yaml = format!("name: {}\n", string(&settings.name));
        yaml += &format!("storage: {}\n", string(&storage));
        yaml += "configuration:\n";
        for (key, value) in self.configuration() {
            yaml += &format!("  {}: {}\n", string(key), string(&value));
        }
        yaml += "libraries:\n";
        for path in libraries {
            yaml += &format!("  - glob: {{include: {}}}\n", string(path));
        }
        yaml
    }

    /// Spark's settings for the pipeline. Each group here overrides those before it.
    fn configuration(&self) -> BTreeMap<&str, String> {
        // A broken rule would only be broken again.
        let mut conf = BTreeMap::from([("spark.sql.pipelines.maxFlowRetryAttempts", "0".into())]);
        // Other settings than these may hold credentials.
        let is_tuning =
            |key: &str| key.starts_with("spark.sql.") && !key.starts_with("spark.sql.catalog");
        let tuning = self
            .request
            .settings
            .conf
            .iter()
            .filter(|(key, _)| is_tuning(key));
        for (key, value) in tuning.chain(&self.conf) {
            conf.insert(key.as_str(), value.clone());
        }
        conf.extend([
            (
                "lakeloom.lakehouse",
                tables::url(&self.request.lakehouse.folder),
            ),
            ("lakeloom.project", tables::url(&self.request.paths.folder)),
            ("spark.sql.sources.default", "delta".into()),
        ]);
        conf.extend(self.dialect.settings());
        conf
    }
}

/// The path of a dataset's SQL file. It follows the source file, or for a definition that lives in
/// the catalog, the schema.
fn script_path(dataset: &Dataset) -> String {
    let stem = if dataset.body.is_some() {
        let source = dataset
            .place
            .document()
            .path
            .trim_start_matches("transformations/");
        match source.rsplit_once('.') {
            Some((stem, _extension)) => stem,
            None => source,
        }
    } else {
        &dataset.name.schema.schema
    };
    // Spark would take some characters for a glob, and a path must stay inside the project.
    let stem = stem.replace(|c: char| !c.is_alphanumeric() && !"/-".contains(c), "_");
    format!("transformations/{}.sql", stem.trim_start_matches('/'))
}
