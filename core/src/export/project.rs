//! Puts the translated datasets into the files of a project.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use lakeloom_sql::diagnostic::{Result, bail};
use lakeloom_sql::name::quote;
use lakeloom_sql::secrets::Secrets;

use super::tables::{self, Role, Table, schema_name};
use super::text::{comments_above, enclosed, string};
use super::{Translator, rules};
use crate::digest::digest;
use crate::pipeline::graph::Dataset;
use crate::project::settings::SPARK_SPEC;
use crate::storage::on_spark;

/// In the first line of every file.
pub const GENERATED: &str =
    "Written by `lakeloom export`, which replaces this file when it runs again.";

const README: &str = include_str!("python/README.md");
const READING: &str = include_str!("python/reading.py");
const REGISTERING: &str = include_str!("python/registering.py");

const ROOTS: &str = r#"
sys.path.insert(0, str(Path(__file__).parent / "support"))

LAKEHOUSE = spark.conf.get("lakeloom.request")
PROJECT = spark.conf.get("lakeloom.project")
"#;

impl Translator<'_> {
    pub(super) fn project(&self) -> Result<BTreeMap<String, String>> {
        let mut files = self.scripts();
        files.extend(self.summary().map(|text| ("expectations.sql".into(), text)));
        files.extend(self.sources().map(|text| ("sources.py".into(), text)));
        let libraries = ["tables.py".to_owned()]
            .into_iter()
            .chain(files.keys().cloned())
            .collect_vec();
        files.extend([
            (SPARK_SPEC.into(), self.spec(&libraries)?),
            ("tables.py".into(), self.tables()?),
            ("support/registering.py".into(), REGISTERING.into()),
            ("README.md".into(), README.into()),
        ]);
        files.extend(
            self.reads_files()
                .then(|| ("support/reading.py".into(), READING.into())),
        );
        for (path, text) in &mut files {
            *text = match path.rsplit('.').next() {
                Some("sql") => format!("-- {GENERATED}\n\n{text}"),
                Some("md") => format!("<!-- {GENERATED} -->\n\n{text}"),
                _ => format!("# {GENERATED}\n\n{text}"),
            };
        }
        Ok(files)
    }

    /// One for each source file, with its datasets in their order.
    fn scripts(&self) -> BTreeMap<String, String> {
        let datasets = self.graph.datasets.values().map(|(dataset, _)| &**dataset);
        let in_order =
            datasets.sorted_by_key(|it| (it.place.document().title(), it.place.origin().start));
        let mut scripts = BTreeMap::<_, (Option<String>, String)>::new();
        for dataset in in_order {
            let (current, text) = scripts.entry(script_of(dataset)).or_default();
            let schema = schema_name(&dataset.name.schema, self.request);
            if current.replace(schema.clone()).as_ref() != Some(&schema) {
                *text += &format!("USE SCHEMA {};\n\n", quote(&schema));
            }
            *text += &comments_above(&dataset.place, "");
            *text += &self.done[&dataset.name]
                .statements
                .iter()
                .map(|statement| format!("{statement};\n\n"))
                .join("");
        }
        scripts
            .into_iter()
            .map(|(path, (_, text))| (path, text.trim_end().to_owned() + "\n"))
            .collect()
    }

    /// The view with the counts of every rule.
    fn summary(&self) -> Option<String> {
        let counts = self.graph.datasets.values().filter_map(|(dataset, _)| {
            Some(rules::summary(dataset, self.done[&dataset.name].checks()?))
        });
        let (counts, settings) = (
            counts.collect_vec().join("\nUNION ALL\n"),
            &self.request.settings,
        );
        let pipeline = settings
            .name
            .to_lowercase()
            .replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        let name = format!(
            "{}.{}",
            quote(&settings.schema.schema),
            quote(&format!("{pipeline}__expectations"))
        );
        let comment = "-- A streaming table's counts are of all its rows so far, and a view's of its last update.";
        (!counts.is_empty()).then(|| format!("{comment}\nCREATE VIEW {name}\nAS {counts};\n"))
    }

    fn reads_files(&self) -> bool {
        self.sources
            .keys()
            .any(|reader| reader.starts_with("Files("))
    }

    fn sources(&self) -> Option<String> {
        let views = self.sources.iter().map(|(reader, name)| {
            format!("\n\n@dp.temporary_view\ndef {name}():\n    return {reader}\n")
        });
        let import = if self.reads_files() {
            "\nfrom reading import Files\n"
        } else {
            ""
        };
        let head = "\"\"\"What the pipeline reads from outside.\"\"\"\n\nimport sys\nfrom pathlib import Path\n\nfrom pyspark import pipelines as dp";
        (!self.sources.is_empty()).then(|| format!("{head}\n{ROOTS}{import}{}", views.format("")))
    }

    fn tables(&self) -> Result<String> {
        let entry = |table: &Table| {
            let (name, place) = (
                string(&table.full_name()),
                self.place(&self.request.lakehouse.folder.join(&table.folder)?),
            );
            let query = match table.role {
                Role::Once => string("SELECT true AS once"),
                _ => format!("empty({})", string(&table.column_list())),
            };
            let clauses = table.clauses().map(|clauses| string(&clauses));
            Ok(enclosed(
                "Table(",
                [name, place, query].into_iter().chain(clauses),
                ")",
                4,
            ))
        };
        let tables = self
            .done
            .values()
            .flat_map(|dataset| &dataset.tables)
            .map(entry)
            .collect::<Result<Vec<_>>>()?;
        let schemas = self
            .graph
            .datasets
            .keys()
            .map(|name| &name.schema)
            .chain([&self.request.settings.schema]);
        let schemas = schemas
            .map(|schema| string(&schema_name(schema, self.request)))
            .unique();
        let head =
            "\"\"\"Where the pipeline's tables are.\"\"\"\n\nimport sys\nfrom pathlib import Path";
        Ok(format!(
            "{head}\n{ROOTS}\nfrom registering import Table, empty, register\n\nSCHEMAS = {}\nTABLES = {}\n\nregister(spark, SCHEMAS, TABLES)\n",
            enclosed("[", schemas, "]", 0),
            enclosed("[", tables, "]", 0)
        ))
    }

    /// It names no `database`, which would have to exist before the pipeline could make it.
    fn spec(&self, libraries: &[String]) -> Result<String> {
        let lakehouse = tables::url(&self.request.lakehouse.folder);
        let mut fixed = vec![
            ("lakeloom.lakehouse", lakehouse.clone()),
            ("lakeloom.project", tables::url(&self.request.paths.folder)),
            ("spark.sql.sources.default", "delta".into()),
        ];
        fixed.extend(self.dialect.settings());
        // A broken rule would only be broken again. Other settings than these may hold credentials.
        let mut conf = BTreeMap::from([("spark.sql.pipelines.maxFlowRetryAttempts", "0")]);
        let tuning = self.request.settings.conf.iter().filter(|(key, _)| {
            key.starts_with("spark.sql.") && !key.starts_with("spark.sql.catalog")
        });
        conf.extend(
            tuning
                .chain(&self.conf)
                .map(|(key, value)| (&**key, &**value)),
        );
        conf.extend(fixed.iter().map(|(key, value)| (*key, &**value)));
        Ok(format!(
            "name: {}\nstorage: {}\nconfiguration:\n{}libraries:\n{}",
            string(&self.request.settings.name),
            string(&format!(
                "{lakehouse}/{}",
                on_spark::pipeline_folder(&self.request.settings.schema)
            )),
            conf.iter()
                .map(|(key, value)| format!("  {}: {}\n", string(key), string(value)))
                .join(""),
            libraries
                .iter()
                .map(|path| format!("  - glob: {{include: {}}}\n", string(path)))
                .join("")
        ))
    }
}

/// The setting from which Spark fills a secret in. It would fill in `(redacted)` from one with a telling name.
fn setting_for(secret: &str) -> String {
    format!("lakeloom.hidden.{:.8}", digest([secret]))
}

/// An export stops on Spark unless it is given the secrets that its queries use.
pub(crate) fn without_secrets(
    mut files: BTreeMap<String, String>,
    secrets: &Secrets,
) -> Result<BTreeMap<String, String>> {
    let mut checks = BTreeSet::new();
    for (path, text) in &mut files {
        if !path.ends_with(".sql") {
            let is_ours = path.starts_with("support/") || path.ends_with(".md");
            if let Some(key) = secrets.keys_in(text).next().filter(|_| !is_ours) {
                bail!(
                    Unsupported,
                    "an export cannot leave out `{key}`, which is part of a path, an option or a table's clauses"
                );
            }
            continue;
        }
        let filled_in = secrets.replace_in_sql(text, |key| format!("${{{}}}", setting_for(key)));
        let used = secrets
            .keys_in(text)
            .filter(|key| filled_in.contains(&setting_for(key)));
        checks.extend(used.map(|key| {
            format!(
                "require_secret(spark, {}, {})\n",
                string(key),
                string(&setting_for(key))
            )
        }));
        *text = filled_in;
    }
    if let Some(tables) = files.get_mut("tables.py").filter(|_| !checks.is_empty()) {
        *tables = tables.replace("empty, register\n", "empty, register, require_secret\n")
            + "\n"
            + &checks.iter().join("");
    }
    Ok(files)
}

fn script_of(dataset: &Dataset) -> String {
    let source = match dataset.body {
        Some(_) => dataset
            .place
            .document()
            .path
            .trim_start_matches("transformations/")
            .to_owned(),
        None => format!("{}.sql", dataset.name.schema.schema),
    };
    let stem = source.rsplit_once('.').map_or(&*source, |(stem, _)| stem);
    // Spark would take some characters for a glob, and a path must stay inside the project.
    format!(
        "transformations/{}.sql",
        stem.replace(|c: char| !c.is_alphanumeric() && !"/-".contains(c), "_")
            .trim_start_matches('/')
    )
}
