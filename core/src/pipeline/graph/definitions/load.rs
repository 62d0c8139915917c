//! Decides which files and cells belong to a pipeline, and adds their statements.

use std::collections::HashSet;

use lakeloom_sql::diagnostic::span::{Document, Span};
use lakeloom_sql::diagnostic::{Concern, Error, Kind, Platform, Result, Severity};
use lakeloom_sql::dialect::Dialect;
use lakeloom_sql::syntax::{lexer, parser, script};

use super::{Definitions, defines_a_dataset, skim};
use crate::project::code::{self, Cell, Language};
use crate::project::settings::Settings;
use crate::request::Request;

/// A file of the project that holds code.
struct SourceFile {
    path: String,
    cells: Vec<Cell>,
}

impl Definitions {
    /// Reads a pipeline's files. It reports every error, and gives what is free of them.
    /// [`Self::finish`] follows once Python has added its own.
    pub(crate) async fn load(request: &Request) -> Result<Self> {
        request.settings.require_one_pipeline()?;
        let project = &request.paths.folder;
        let libraries = &request.settings.libraries;
        let sources = code::discover(project, &request.lakehouse.folder, libraries).await?;
        for path in &sources.passed_over {
            request.report(code::passed_over(path));
        }
        let mut definitions = Self {
            guessed: sources.guessed,
            ..Self::default()
        };
        let mut without_datasets = Vec::new();
        for path in sources.paths {
            let document = code::read_document(project, &path).await;
            match document.and_then(code::cells) {
                Ok(cells) if sources.guessed && !cells.iter().any(defines_a_dataset) => {
                    without_datasets.push(SourceFile { path, cells });
                }
                Ok(cells) => {
                    let cells = code::with_included(project, cells).await;
                    let cells = request.diagnostics.check(cells).unwrap_or_default();
                    definitions.add_file(SourceFile { path, cells }, request);
                }
                Err(mut error) if sources.guessed => {
                    error.severity = Severity::Warning;
                    request.report(error.help("the file is left out"));
                }
                Err(error) => request.report(error),
            }
        }
        definitions.add_view_files(without_datasets, request);
        definitions.add_event_log(&request.settings)?;
        Ok(definitions)
    }

    /// Publishes the event log as a view, if the settings ask for that.
    fn add_event_log(&mut self, settings: &Settings) -> Result<()> {
        let Some(name) = &settings.event_log else {
            return Ok(());
        };
        let text = format!(
            "CREATE VIEW {} AS SELECT * FROM event_log({})",
            name.quoted(),
            lexer::escape(&settings.name)
        );
        let code = Span::whole(Document::new("the setting event_log", text));
        self.add(
            parser::statement(code, Dialect::of(&settings.conf)?)?,
            &mut settings.schema.clone(),
        )
    }

    /// Adds those `files` that only publish views over the pipeline's datasets, or over each other.
    fn add_view_files(&mut self, mut files: Vec<SourceFile>, request: &Request) {
        let catalog = request.lakehouse.catalog();
        files.retain(|file| skim::only_publishes_views(&file.cells, &catalog));
        while let Some(index) = files.iter().position(|file| self.is_read_by(file)) {
            self.add_file(files.remove(index), request);
        }
    }

    /// Whether a file reads one of the datasets. That is judged by words alone, because Python has
    /// yet to declare its own.
    fn is_read_by(&self, file: &SourceFile) -> bool {
        let names = self.datasets.keys();
        let mut known: HashSet<_> = names.map(|name| name.table.clone()).collect();
        for cell in self.python.iter().flat_map(|(_, cells)| cells) {
            known.extend(skim::words(cell.text()));
        }
        skim::reads_any(&file.cells, &known)
    }

    /// Adds a file's SQL, and keeps its Python for later. SET and USE last until the file's end.
    fn add_file(&mut self, file: SourceFile, request: &Request) {
        let diagnostics = &request.diagnostics;
        let mut conf = request.settings.conf.clone();
        let mut schema = request.settings.schema.clone();
        let mut python = Vec::new();
        for cell in file.cells {
            if !cell.is_code() {
                continue;
            }
            if !cell.arguments.values.is_empty() {
                diagnostics.push(has_arguments(&cell));
                continue;
            }
            if cell.is_foreign {
                if !defines_a_dataset(&cell) {
                    diagnostics.push(skipped(&cell));
                    continue;
                }
                diagnostics.push(skipped_on_databricks(&cell));
            }
            match cell.language {
                Language::Python => python.push(cell.code),
                Language::Sql => {
                    for statement in script::split(&cell.code) {
                        self.heading_words.extend(skim::heading(&statement));
                    }
                    for statement in script::parse_script(&cell.code, &mut conf, diagnostics) {
                        diagnostics.check(self.add(statement, &mut schema));
                    }
                }
                _ => diagnostics.push(skipped(&cell)),
            }
        }
        if !python.is_empty() {
            self.python.push((file.path.clone(), python));
        }
        self.files.push(file.path);
    }
}

fn has_arguments(cell: &Cell) -> Error {
    Kind::Unsupported
        .error("in a pipeline, the `%run` that includes this cell cannot give it arguments")
        .at(&code::first_line(&cell.code))
        .help("put them under `configuration` in pipeline.yml")
}

fn skipped(cell: &Cell) -> Error {
    let warning = Kind::Unsupported.warning(
        "this cell is skipped: it is not in its notebook's language, and defines no dataset",
    );
    warning.at(&code::first_line(&cell.code))
}

fn skipped_on_databricks(cell: &Cell) -> Error {
    Concern::RefusedBy(&[Platform::Databricks])
        .note("in a pipeline, Databricks skips a cell that is not in its notebook's language")
        .at(&code::first_line(&cell.code))
        .help("move it to a file of its own")
}
