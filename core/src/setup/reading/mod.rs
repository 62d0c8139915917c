//! Reads a file of code for what it needs and what it makes, without running any of it.

mod python;
mod sql;
mod statement;
mod words;

use std::collections::BTreeMap;
use std::sync::Arc;

use itertools::Itertools;
use lakeloom_sql::conf::Conf;
use lakeloom_sql::diagnostic::span::Document;
use lakeloom_sql::name::SchemaName;
use lakeloom_sql::syntax::script;

use self::statement::Scope;
pub(super) use self::statement::{Name, Statement, last};
use self::words::Values;
pub(super) use self::words::{UNKNOWN, unset};
use crate::project::code::{Cell, Language};

/// How many of a file's strings are tried in a name with an unknown part.
const MAX_ITEMS: usize = 200;

/// A file of the project with code.
#[derive(Clone)]
pub(super) struct CodeFile {
    pub document: Arc<Document>,
    /// Its cells, with each `%run` written out.
    pub cells: Vec<Cell>,
    /// The project's modules that it imports, each with its name.
    pub imports: Vec<(String, Arc<Document>)>,
    /// Whether it is one of the pipeline's sources.
    pub is_source: bool,
    /// The schema in which it starts, if that is not the default one.
    pub start: Option<SchemaName>,
}

/// What a file seems to do with certain parameters.
pub(super) struct Reading<'a> {
    pub file: &'a CodeFile,
    /// The least parts that can be run by themselves: Python's cells, and SQL's statements.
    pub steps: Vec<Cell>,
    pub statements: Vec<Statement>,
    /// The parameters that it reads, each with whether it can do without.
    pub parameters: BTreeMap<String, bool>,
    /// The defaults of its widgets, and what it sets itself.
    pub own_values: Conf,
}

impl CodeFile {
    pub(super) fn read(&self, conf: &Conf) -> Reading<'_> {
        let mut values = Values::new(conf.clone());
        for (name, module) in &self.imports {
            values.python(&module.text);
            values.modules.push(name.clone());
        }
        let mut scope = Scope::default();
        if let Some(start) = self.start.as_ref().filter(|_| !self.is_source) {
            scope.catalog = Some(start.catalog.clone());
            scope.schema = Some(start.schema.clone());
        }
        let steps: Vec<Cell> = self.cells.iter().flat_map(steps_of).collect();
        let mut statements = Vec::new();
        for (step, cell) in steps.iter().enumerate() {
            let skimmed = if cell.language == Language::Python {
                python::skim(cell.code.text(), &mut scope, &mut values)
            } else {
                let mut statement = Statement::default();
                sql::skim(cell.code.text(), &mut statement, &mut scope, &mut values);
                vec![statement]
            };
            statements.extend(skimmed.into_iter().map(|it| Statement { step, ..it }));
        }
        let items = statements.iter().flat_map(|it| it.items.clone());
        let items: Vec<String> = items
            .filter(|it| !it.contains(UNKNOWN))
            .unique()
            .take(MAX_ITEMS)
            .collect();
        for statement in &mut statements {
            statement.spell_out_names(&items);
        }
        values.conf.retain(|key, _| !conf.contains_key(key));
        values.conf.extend(values.widgets);
        Reading {
            file: self,
            steps,
            statements,
            parameters: values.parameters,
            own_values: values.conf,
        }
    }
}

fn steps_of(cell: &Cell) -> Vec<Cell> {
    match cell.language {
        Language::Python => vec![cell.clone()],
        Language::Sql => {
            let statements = script::split(&cell.code).into_iter();
            statements
                .map(|code| Cell {
                    code,
                    ..cell.clone()
                })
                .collect()
        }
        _ => Vec::new(),
    }
}

impl Reading<'_> {
    pub(super) fn path(&self) -> &str {
        &self.file.document.path
    }

    /// All that one of the statements' lists has.
    pub(super) fn all<'a, T: 'a>(
        &'a self,
        list: impl Fn(&'a Statement) -> &'a Vec<T>,
    ) -> impl Iterator<Item = &'a T> {
        self.statements.iter().flat_map(list)
    }

    /// The paths that a statement reads. One that goes through a function's argument or a dict may
    /// be any that the file has.
    pub(super) fn paths_read<'a>(&'a self, statement: &'a Statement) -> Vec<&'a String> {
        if !statement.paths_read.iter().any(|path| path == UNKNOWN) {
            return statement.paths_read.iter().collect();
        }
        let named = || self.all(|it| &it.paths_named);
        let is_whole =
            |path: &&String| !named().any(|other| other != *path && other.starts_with(*path));
        let is_input = |path: &&String| !path.contains("checkpoint") && !path.contains("schema");
        named().filter(is_input).filter(is_whole).collect()
    }
}
