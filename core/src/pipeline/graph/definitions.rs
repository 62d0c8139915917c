//! Reads a pipeline's files into datasets and their flows.

use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;
use itertools::Itertools;
use lakeloom_sql::diagnostic::remedy::Fix;
use lakeloom_sql::diagnostic::span::Span;
use lakeloom_sql::diagnostic::{
    Concern, Diagnostics, Error, Kind, Platform, Result, Severity, bail,
};
use lakeloom_sql::name::{SchemaName, TableName, identifier};
use lakeloom_sql::syntax::ast::{Container, ObjectKind, Statement, StatementKind};
use lakeloom_sql::syntax::{lexer, script};

use super::dataset::{Dataset, Flow};
use crate::project::code::{self, Cell, Language};
use crate::request::Request;

/// Databricks' own limit.
const MAX_DATASETS: usize = 1000;

#[derive(Default)]
pub(crate) struct Definitions {
    pub files: Vec<String>,
    /// The files were found by their content.
    pub guessed: bool,
    /// The first words of every CREATE, among which is the name of a dataset whose definition has an error.
    declared: HashSet<String>,
    pub datasets: IndexMap<TableName, Dataset>,
    flows: Vec<LooseFlow>,
    /// Each file's Python cells, which have not run yet.
    pub python: Vec<(String, Vec<Span>)>,
    /// The statements that each of Python's datasets has become.
    pub generated: HashMap<TableName, Vec<String>>,
    /// Datasets that Python could not define. The error is kept if it may only repeat one further up.
    pub left_out: IndexMap<TableName, Option<Error>>,
    /// A Python file has failed, so any unknown name may be one that it would have declared.
    pub is_incomplete: bool,
}

/// A flow that is defined apart from its table.
struct LooseFlow {
    target: TableName,
    /// Where it names its table.
    mention: Span,
    flow: Flow,
    later_snapshots: Vec<Flow>,
}

impl Definitions {
    /// Reports every error, and gives what is free of them. [`Self::finish`] follows once Python has added its own.
    pub(crate) async fn load(request: &Request) -> Result<Self> {
        let sources = code::discover(
            &request.paths.folder,
            &request.lakehouse.folder,
            &request.settings.libraries,
        )
        .await?;
        let mut definitions = Self {
            guessed: sources.guessed,
            ..Self::default()
        };
        for path in &sources.passed_over {
            request.diagnostics.push(code::passed_over(path));
        }
        let mut others = Vec::new();
        for path in sources.paths {
            match code::read_document(&request.paths.folder, &path)
                .await
                .and_then(code::cells)
            {
                Ok(cells) if !sources.guessed || cells.iter().any(defines_a_dataset) => {
                    let cells = request
                        .diagnostics
                        .check(code::with_included(&request.paths.folder, cells).await);
                    definitions.add_file(path, cells.unwrap_or_default(), request);
                }
                Err(mut error) if sources.guessed => {
                    error.severity = Severity::Warning;
                    request.diagnostics.push(error.help("the file is left out"));
                }
                other => others.extend(request.diagnostics.check(other).map(|cells| (path, cells))),
            }
        }
        definitions.add_views(others, request);
        Ok(definitions)
    }

    /// Of the files that define no dataset of their own, adds those that only publish views over the pipeline's.
    fn add_views(&mut self, others: Vec<(String, Vec<Cell>)>, request: &Request) {
        let mut candidates = others
            .into_iter()
            .filter(|(_, cells)| only_publishes_views(cells, request))
            .collect::<Vec<_>>();
        while let Some(index) = candidates
            .iter()
            .position(|(_, cells)| self.is_read_by(cells))
        {
            let (path, cells) = candidates.remove(index);
            self.add_file(path, cells, request);
        }
    }

    /// By their words alone, because Python has yet to declare its datasets.
    fn is_read_by(&self, cells: &[Cell]) -> bool {
        let words = |text: &str| {
            text.split(|c: char| !c.is_alphanumeric() && c != '_')
                .map(str::to_lowercase)
                .collect::<Vec<_>>()
        };
        let mut known: HashSet<String> = self
            .datasets
            .keys()
            .map(|name| name.table.clone())
            .collect();
        known.extend(
            self.python
                .iter()
                .flat_map(|(_, cells)| cells)
                .flat_map(|cell| words(cell.text())),
        );
        let statements = cells
            .iter()
            .filter(|cell| cell.language == Language::Sql)
            .flat_map(|cell| script::split(&cell.code));
        statements
            .map(|statement| {
                lexer::normalize(&statement)
                    .replace(" . ", ".")
                    .replace('`', "")
            })
            .any(|text| {
                let read = text
                    .split(' ')
                    .tuple_windows()
                    .filter(|(before, _)| ["from", "join"].contains(before));
                read.filter_map(|(_, name)| name.rsplit('.').next())
                    .any(|table| known.contains(table))
            })
    }

    /// SET and USE last until the end of their file.
    fn add_file(&mut self, path: String, cells: Vec<Cell>, request: &Request) {
        let (mut conf, mut schema) = (
            request.settings.conf.clone(),
            request.settings.schema.clone(),
        );
        let mut python = Vec::new();
        for cell in cells
            .into_iter()
            .filter(|cell| cell.language != Language::Inert)
        {
            let is_taken = !cell.is_foreign || defines_a_dataset(&cell);
            if cell.is_foreign && is_taken {
                let note = Concern::RefusedBy(&[Platform::Databricks]).note(
                    "in a pipeline, Databricks skips a cell that is not in its notebook's language",
                );
                request.diagnostics.push(
                    note.at(&code::first_line(&cell.code))
                        .help("move it to a file of its own"),
                );
            }
            match cell.language {
                Language::Python if is_taken => python.push(cell.code),
                Language::Sql if is_taken => {
                    self.declared
                        .extend(script::split(&cell.code).iter().flat_map(heading));
                    for statement in
                        script::parse_script(&cell.code, &mut conf, &request.diagnostics)
                    {
                        request.diagnostics.check(self.add(statement, &mut schema));
                    }
                }
                _ => {
                    let message = "this cell is skipped: it is not in its notebook's language, and defines no dataset";
                    request.diagnostics.push(
                        Kind::Unsupported
                            .warning(message)
                            .at(&code::first_line(&cell.code)),
                    );
                }
            }
        }
        self.python
            .extend((!python.is_empty()).then(|| (path.clone(), python)));
        self.files.push(path);
    }

    pub(crate) fn add(&mut self, statement: Statement, schema: &mut SchemaName) -> Result<()> {
        match statement.kind {
            StatementKind::Set { .. } => {}
            StatementKind::Use {
                kind: Some(Container::Catalog),
                name,
            } => {
                *schema = SchemaName {
                    catalog: identifier(name.last())?,
                    schema: "default".into(),
                };
            }
            StatementKind::Use { name, .. } => *schema = name.schema_in(schema)?,
            StatementKind::CreateFlow(flow) => {
                let (target, mention) = (flow.target.table_in(schema)?, flow.target.span);
                let (name, place) = flow
                    .name
                    .map_or((target.to_string(), mention.clone()), |it| {
                        (it.name, it.span)
                    });
                let flow = Flow::new(name, &flow.body, &statement.inputs, schema, &place);
                self.flows.push(LooseFlow {
                    target,
                    mention,
                    flow,
                    later_snapshots: Vec::new(),
                });
            }
            StatementKind::Create(create)
                if !matches!(
                    create.kind,
                    ObjectKind::Table | ObjectKind::MaterializedLakeView
                ) =>
            {
                let dataset = Dataset::new(&create, &statement.inputs, schema)?;
                let is_twin = |other: &&Dataset| {
                    other.is_local() && dataset.is_local() && other.name.table == dataset.name.table
                };
                if let Some(first) = self
                    .datasets
                    .get(&dataset.name)
                    .or_else(|| self.datasets.values().find(is_twin))
                {
                    return Err(defined_twice(
                        "dataset",
                        &dataset.name.table,
                        &first.place,
                        &dataset.place,
                    ));
                }
                self.datasets.insert(dataset.name.clone(), dataset);
            }
            _ => {
                let error = Kind::Invalid.error(
                    "a pipeline's files only define its datasets, and this statement is a command",
                );
                return Err(error.at(&code::first_line(&statement.span)).remedy(
                    "move it to a script outside the pipeline's sources, and execute that",
                    Fix::Execute { path: None },
                ));
            }
        }
        Ok(())
    }

    /// Adds one statement, or one flow that is stated again for each snapshot of a series.
    pub(crate) fn add_series(
        &mut self,
        statements: Vec<Statement>,
        schema: &SchemaName,
    ) -> Result<()> {
        let before = self.flows.len();
        statements
            .into_iter()
            .try_for_each(|statement| self.add(statement, &mut schema.clone()))?;
        if self.flows.len() > before {
            self.flows[before].later_snapshots = self
                .flows
                .drain(before + 1..)
                .map(|later| later.flow)
                .collect();
        }
        Ok(())
    }

    pub(crate) fn check_count(datasets: usize) -> Result<()> {
        if datasets > MAX_DATASETS {
            bail!(
                Limit,
                "the pipeline has {datasets} datasets, and the limit is {MAX_DATASETS}"
            );
        }
        Ok(())
    }

    /// A dataset with the flows that have been defined for it so far.
    pub(crate) fn preview(&self, name: &TableName) -> Option<Dataset> {
        let mut dataset = self.datasets.get(name)?.clone();
        dataset.flows.extend(
            self.flows
                .iter()
                .filter(|loose| loose.target == *name)
                .map(|loose| loose.flow.clone()),
        );
        Some(dataset)
    }

    /// Gives each flow to its table.
    pub(crate) fn finish(&mut self, diagnostics: &Diagnostics) -> Result<()> {
        Self::check_count(self.datasets.len())?;
        self.datasets
            .retain(|name, _| !self.left_out.contains_key(name));
        let own_flows = self.datasets.values().flat_map(|dataset| &dataset.flows);
        let mut places: HashMap<_, _> = own_flows
            .map(|flow| (flow.name.clone(), flow.place.clone()))
            .collect();
        for LooseFlow {
            target,
            mention,
            flow,
            later_snapshots,
        } in std::mem::take(&mut self.flows)
        {
            if self.is_broken(&target, diagnostics) {
                continue;
            }
            let attach = || {
                let target = self.target(&target, &mention)?;
                if let Some(first) = places.insert(flow.name.clone(), flow.place.clone()) {
                    let error = defined_twice("flow", &flow.name, &first, &flow.place);
                    return Err(error.help_in(
                        "CREATE FLOW gives each flow a name of its own",
                        "give each flow its own `name`",
                    ));
                }
                target.flows.push(flow);
                target.later_snapshots.extend(later_snapshots);
                Ok(())
            };
            diagnostics.check(attach());
        }
        Ok(())
    }

    /// Whether an error has kept a dataset of this name out. Whatever reads it would only repeat that error.
    pub(crate) fn is_broken(&self, name: &TableName, diagnostics: &Diagnostics) -> bool {
        let may_be_ours = self.is_incomplete || self.declared.contains(&name.table);
        self.left_out.contains_key(name)
            || (may_be_ours && !self.datasets.contains_key(name) && diagnostics.has_errors())
    }

    fn target(&mut self, name: &TableName, place: &Span) -> Result<&mut Dataset> {
        let missing = Kind::NotFound
            .error(format!(
                "the pipeline has no streaming table `{}`",
                name.table
            ))
            .at(place);
        let missing = missing.suggest(&name.table, self.datasets.keys().map(|known| &known.table));
        match self.datasets.get_mut(name) {
            Some(target) if target.kind == ObjectKind::StreamingTable => Ok(target),
            Some(other) => {
                bail!(Invalid at place, "a flow writes to a streaming table, and `{}` is a {}", name.table, other.kind)
            }
            None => Err(missing.help_in(
                format!(
                    "declare it with: CREATE OR REFRESH STREAMING TABLE {};",
                    place.text()
                ),
                &format!("declare it with: create_streaming_table({:?})", name.table),
            )),
        }
    }
}

fn defined_twice(what: &str, name: &str, first: &Span, second: &Span) -> Error {
    Kind::Duplicate
        .error(format!("the {what} `{name}` is defined twice"))
        .at(second)
        .related(first, "first defined here")
}

fn heading(statement: &Span) -> Vec<String> {
    let text = lexer::normalize(statement);
    let words = text
        .strip_prefix("create ")
        .filter(|rest| !rest.starts_with("flow "))
        .unwrap_or_default()
        .split(' ');
    words
        .take_while(|word| !["as", "(", "select"].contains(word))
        .take(12)
        .map(|word| word.trim_matches('`').to_owned())
        .collect()
}

/// A view that a script has already made outside the pipeline shows that the file is such a script.
fn only_publishes_views(cells: &[Cell], request: &Request) -> bool {
    let code = cells.iter().filter(|cell| cell.language != Language::Inert);
    if code.clone().any(|cell| cell.language != Language::Sql) {
        return false;
    }
    let catalog = request.lakehouse.catalog();
    let is_made = |word: &String| {
        catalog
            .tables
            .iter()
            .any(|(name, entry)| name.table == *word && entry.owner.is_none())
    };
    let mut publishes = false;
    for statement in code.flat_map(|cell| script::split(&cell.code)) {
        let words = heading(&statement);
        let has = |word: &str| words.iter().any(|it| it == word);
        let is_view = has("view") && !has("lake") && !words.iter().any(is_made);
        if !is_view
            && !["use ", "set "]
                .iter()
                .any(|start| lexer::normalize(&statement).starts_with(start))
        {
            return false;
        }
        publishes |= is_view && !has("temp") && !has("temporary");
    }
    publishes
}

/// Judged by the first words alone, so that a file with a syntax error still counts.
pub(crate) fn defines_a_dataset(cell: &Cell) -> bool {
    let declares = |statement: &Span| {
        let words = lexer::normalize(statement);
        let filler = ["or", "refresh", "replace", "private", "temporary", "temp"];
        let words: Vec<_> = words
            .split(' ')
            .filter(|word| !filler.contains(word))
            .take(3)
            .collect();
        matches!(
            words[..],
            ["create", "materialized", "view"]
                | ["create", "streaming" | "live" | "incremental" | "flow", _]
                | ["apply", "changes", _]
                | ["auto", "cdc", _]
        )
    };
    let declares_in_python = |line: &str| {
        let called = line
            .trim_start()
            .split('(')
            .next()
            .unwrap_or_default()
            .trim_end();
        let function = called.rsplit(['.', '@']).next().unwrap_or_default();
        let decorators = [
            "table",
            "view",
            "materialized_view",
            "temporary_view",
            "append_flow",
        ];
        ["@dlt.", "@dp.", "dlt.create_", "dp.create_"]
            .iter()
            .any(|start| called.starts_with(start))
            || (called.starts_with('@') && decorators.contains(&function))
            || (!called.contains(' ') && function == "create_streaming_table")
    };
    match cell.language {
        Language::Sql => script::split(&cell.code).iter().any(declares),
        Language::Python => cell.code.text().lines().any(declares_in_python),
        _ => false,
    }
}
