//! All that a project holds: its code, its data, and the settings of an exported pipeline.

use itertools::Itertools;
use lakeloom_sql::diagnostic::Result;
use serde_json::Value;

use super::data::DataFile;
use super::reading::CodeFile;
use crate::location::Location;
use crate::pipeline::graph::defines_a_dataset;
use crate::project::code;
use crate::project::settings::Settings;
use crate::request::Request;

const MAX_EXPORT_BYTES: u64 = 1 << 16;

pub(super) struct Survey {
    pub code: Vec<CodeFile>,
    pub data: Vec<DataFile>,
    /// Pipelines' settings as Databricks exports them, each with its path.
    pub exports: Vec<(String, Value)>,
    /// Whether nothing says which files are the pipeline's.
    pub sources_are_guessed: bool,
}

impl Survey {
    pub(super) async fn of(request: &Request) -> Result<Self> {
        let project = &request.paths.folder;
        let storage = &request.lakehouse.folder;
        let sources = code::discover(project, storage, &request.settings.libraries).await?;
        let mut survey = Self {
            code: Vec::new(),
            data: Vec::new(),
            exports: Vec::new(),
            sources_are_guessed: sources.guessed,
        };
        for path in code::all_files(project, storage).await? {
            if code::is_code(&path) {
                // `run` and `exec` say why a file cannot be read.
                let Ok(mut file) = read_code(project, &path, &request.settings).await else {
                    continue;
                };
                let has_datasets = file.cells.iter().any(defines_a_dataset);
                file.is_source =
                    sources.paths.contains(&path) && (has_datasets || !sources.guessed);
                if file.is_source || !has_datasets {
                    survey.code.push(file);
                }
            } else if let Some(export) = read_export(project, &path).await {
                survey.exports.push((path, export));
            } else {
                survey.data.extend(DataFile::at(path));
            }
        }
        survey.link_imports();
        Ok(survey)
    }

    fn link_imports(&mut self) {
        let mut modules = Vec::new();
        for file in &self.code {
            let name = file
                .document
                .path
                .rsplit('/')
                .next()
                .and_then(|name| name.strip_suffix(".py"));
            modules.extend(name.map(|name| (name.to_owned(), file.document.clone())));
        }
        for file in &mut self.code {
            let lines = file.cells.iter().flat_map(|cell| cell.code.text().lines());
            let imports = lines
                .filter(|line| line.starts_with("import ") || line.starts_with("from "))
                .join("\n");
            let imported = modules
                .iter()
                .filter(|(name, _)| code::mentions(&imports, name));
            file.imports = imported.cloned().collect();
        }
    }
}

async fn read_code(project: &Location, path: &str, settings: &Settings) -> Result<CodeFile> {
    let document = code::read_document(project, path).await?;
    let own_cells = code::cells(document.clone())?;
    let cells = code::with_included(project, own_cells.clone()).await;
    Ok(CodeFile {
        start: code::starting_schema(&document, settings),
        document,
        cells: cells.unwrap_or(own_cells),
        imports: Vec::new(),
        is_source: false,
    })
}

async fn read_export(project: &Location, path: &str) -> Option<Value> {
    let file = project
        .join(path)
        .ok()
        .filter(|_| path.ends_with(".json"))?;
    if file.metadata().await.ok()??.size > MAX_EXPORT_BYTES {
        return None;
    }
    let json: Value = serde_json::from_slice(&file.read().await.ok()?).ok()?;
    let spec = json.get("spec").unwrap_or(&json);
    let is_pipeline = spec["libraries"].is_array() && spec["name"].is_string();
    is_pipeline.then(|| spec.clone())
}
