//! Collects a pipeline's statements into datasets and their flows.
//!
//! [`load`] chooses the files and adds their SQL, with the help of [`skim`]. Python then adds what
//! its code declares, and [`Definitions::finish`] gives each flow to its table. [`focus`]
//! finds a part of the whole.

mod focus;
mod load;
mod skim;

use std::collections::{HashMap, HashSet};

pub(crate) use focus::{Direction, has_stand_in};
use indexmap::IndexMap;
use lakeloom_sql::diagnostic::remedy::Fix;
use lakeloom_sql::diagnostic::span::Span;
use lakeloom_sql::diagnostic::{Diagnostics, Error, Kind, Result, bail};
use lakeloom_sql::name::{SchemaName, TableName, identifier};
use lakeloom_sql::syntax::ast::{
    Container, CreateFlow, Input, ObjectKind, Statement, StatementKind,
};
pub(crate) use skim::defines_a_dataset;

use super::{Dataset, Flow};
use crate::project::code;

/// Databricks' own limit.
const MAX_DATASETS: usize = 1000;

/// What a pipeline's code defines, before any of it is resolved.
#[derive(Default)]
pub(crate) struct Definitions {
    /// The paths of the source files.
    pub files: Vec<String>,
    /// Whether the files were found by their content.
    pub guessed: bool,
    /// The first words of every CREATE, among which is the name of a dataset whose definition has
    /// an error.
    heading_words: HashSet<String>,
    pub datasets: IndexMap<TableName, Dataset>,
    loose_flows: Vec<LooseFlow>,
    /// Each file's Python cells, which have not run yet.
    pub python: Vec<(String, Vec<Span>)>,
    /// The statements that each of Python's datasets has become.
    pub generated: HashMap<TableName, Vec<String>>,
    /// Datasets that Python could not define. The error is kept if it may only repeat one further
    /// up.
    pub left_out: IndexMap<TableName, Option<Error>>,
    /// Whether a Python file has failed, so that any unknown name may be one that it would have
    /// declared.
    pub is_incomplete: bool,
}

/// A flow that is defined apart from its table, which may come later or in another file.
struct LooseFlow {
    target: TableName,
    /// The place where it names its table.
    mention: Span,
    flow: Flow,
    later_snapshots: Vec<Flow>,
}

impl Definitions {
    /// Adds what a statement defines. A USE changes `schema` for the statements after it.
    pub(crate) fn add(&mut self, statement: Statement, schema: &mut SchemaName) -> Result<()> {
        if let Some(name) = statement.computed_names.first() {
            bail!(Unsupported at name.span, "in a pipeline, IDENTIFIER takes only text and parameters");
        }
        match statement.kind {
            // The parser has applied it.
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
            StatementKind::CreateFlow(create) => {
                self.add_flow(&create, &statement.inputs, schema)?
            }
            StatementKind::Create(create) if is_for_pipelines(create.kind) => {
                self.add_dataset(Dataset::new(&create, &statement.inputs, schema)?)?;
            }
            _ => return Err(not_a_definition(&statement.span)),
        }
        Ok(())
    }

    /// Adds one statement, or one flow that is stated again for each snapshot of a series.
    pub(crate) fn add_series(
        &mut self,
        statements: Vec<Statement>,
        schema: &SchemaName,
    ) -> Result<()> {
        let first = self.loose_flows.len();
        for statement in statements {
            self.add(statement, &mut schema.clone())?;
        }
        if first < self.loose_flows.len() {
            let later = self.loose_flows.drain(first + 1..);
            self.loose_flows[first].later_snapshots = later.map(|loose| loose.flow).collect();
        }
        Ok(())
    }

    fn add_dataset(&mut self, dataset: Dataset) -> Result<()> {
        if let Some(first) = self.namesake_of(&dataset) {
            let name = &dataset.name.table;
            return Err(defined_twice("dataset", name, &first.place, &dataset.place));
        }
        self.datasets.insert(dataset.name.clone(), dataset);
        Ok(())
    }

    /// The dataset that already has this one's name. Local names clash whatever their schemas.
    fn namesake_of(&self, dataset: &Dataset) -> Option<&Dataset> {
        let namesake = self.datasets.get(&dataset.name);
        if namesake.is_some() || !dataset.is_local() {
            return namesake;
        }
        let mut local = self.datasets.values().filter(|other| other.is_local());
        local.find(|other| other.name.table == dataset.name.table)
    }

    /// Adds a flow. One without a name has that of its table.
    fn add_flow(
        &mut self,
        create: &CreateFlow,
        inputs: &[Input],
        schema: &SchemaName,
    ) -> Result<()> {
        let target = create.target.table_in(schema)?;
        let mention = create.target.span.clone();
        let flow = match &create.name {
            Some(name) => Flow::new(name.name.clone(), &create.body, inputs, schema, &name.span),
            None => Flow::new(target.to_string(), &create.body, inputs, schema, &mention),
        };
        self.loose_flows.push(LooseFlow {
            target,
            mention,
            flow,
            later_snapshots: Vec::new(),
        });
        Ok(())
    }

    /// Checks that a pipeline may have so many datasets.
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
        for loose in &self.loose_flows {
            if loose.target == *name {
                dataset.flows.push(loose.flow.clone());
            }
        }
        Some(dataset)
    }

    /// Whether an error has kept a dataset of this name out. Whatever reads it would only repeat
    /// that error.
    pub(crate) fn is_broken(&self, name: &TableName, diagnostics: &Diagnostics) -> bool {
        let may_be_ours = self.is_incomplete || self.heading_words.contains(&name.table);
        self.left_out.contains_key(name)
            || (may_be_ours && !self.datasets.contains_key(name) && diagnostics.has_errors())
    }

    /// Gives each flow to its table.
    pub(crate) fn finish(&mut self, diagnostics: &Diagnostics) -> Result<()> {
        Self::check_count(self.datasets.len())?;
        self.datasets
            .retain(|name, _| !self.left_out.contains_key(name));
        let own_flows = self.datasets.values().flat_map(|dataset| &dataset.flows);
        let mut places = own_flows
            .map(|flow| (flow.name.clone(), flow.place.clone()))
            .collect();
        for loose in std::mem::take(&mut self.loose_flows) {
            if !self.is_broken(&loose.target, diagnostics) {
                diagnostics.check(self.attach(loose, &mut places));
            }
        }
        Ok(())
    }

    /// Gives one flow to its table. `places` has the place of each flow so far, by its name.
    fn attach(&mut self, loose: LooseFlow, places: &mut HashMap<String, Span>) -> Result<()> {
        let Some(target) = self.datasets.get_mut(&loose.target) else {
            return Err(self.no_such_target(&loose));
        };
        if target.kind != ObjectKind::StreamingTable {
            bail!(
                Invalid at loose.mention,
                "a flow writes to a streaming table, and `{}` is a {}",
                loose.target.table,
                target.kind
            );
        }
        let flow = loose.flow;
        if let Some(first) = places.insert(flow.name.clone(), flow.place.clone()) {
            let error = defined_twice("flow", &flow.name, &first, &flow.place);
            return Err(error.help_in(
                "CREATE FLOW gives each flow a name of its own",
                "give each flow its own `name`",
            ));
        }
        target.flows.push(flow);
        target.later_snapshots.extend(loose.later_snapshots);
        Ok(())
    }

    fn no_such_target(&self, loose: &LooseFlow) -> Error {
        let name = &loose.target.table;
        let written = loose.mention.text();
        Kind::NotFound
            .error(format!("the pipeline has no streaming table `{name}`"))
            .at(&loose.mention)
            .suggest(name, self.datasets.keys().map(|known| &known.table))
            .help_in(
                format!("declare it with: CREATE OR REFRESH STREAMING TABLE {written};"),
                &format!("declare it with: create_streaming_table({name:?})"),
            )
    }
}

/// Whether a pipeline's files may define this kind. The other kinds are created by scripts.
fn is_for_pipelines(kind: ObjectKind) -> bool {
    use ObjectKind::{FileTable, MaterializedLakeView, Table};
    !matches!(kind, Table | FileTable | MaterializedLakeView)
}

fn not_a_definition(statement: &Span) -> Error {
    Kind::Invalid
        .error("a pipeline's files only define its datasets, and this statement is a command")
        .at(&code::first_line(statement))
        .remedy(
            "move it to a script outside the pipeline's sources, and execute that",
            Fix::Execute { path: None },
        )
}

fn defined_twice(what: &str, name: &str, first: &Span, second: &Span) -> Error {
    Kind::Duplicate
        .error(format!("the {what} `{name}` is defined twice"))
        .at(second)
        .related(first, "first defined here")
}
