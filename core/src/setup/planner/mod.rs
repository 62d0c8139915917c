//! Follows what the pipeline reads back to the scripts and the data files that supply it.

mod paths;
mod runs;
mod tables;

use std::collections::BTreeSet;

use indexmap::IndexMap;
use itertools::Itertools;
use lakeloom_sql::diagnostic::Result;
use lakeloom_sql::name::{SchemaName, TableName};

use super::choice::Chooser;
use super::data::DataFile;
use super::plan::{Line, Plan};
use super::reading::{Reading, Statement, last};
use super::scripts::Script;
use crate::request::Request;

/// How many of a query's words are shown as the columns that it may expect.
const MAX_COLUMNS_SHOWN: usize = 20;

pub(super) struct Planner<'a, 'b> {
    pub request: &'a Request,
    pub readings: &'a [Reading<'a>],
    pub data: &'a [DataFile],
    pub default: &'a SchemaName,
    pub chooser: &'a mut Chooser<'b>,
    pub plan: &'a mut Plan,
    pub found: Found<'a>,
}

/// What the planner has come across so far.
#[derive(Default)]
pub(super) struct Found<'a> {
    tables: BTreeSet<TableName>,
    paths: BTreeSet<String>,
    /// The scripts by their paths, each after those that it needs.
    scripts: IndexMap<&'a str, Part<'a>>,
    mapped: BTreeSet<String>,
}

/// How far a script has to run, and for what.
struct Part<'a> {
    script: Script<'a>,
    last_step: usize,
    gives: Vec<String>,
}

/// A statement in its file.
#[derive(Clone, Copy)]
struct Reader<'a> {
    file: &'a Reading<'a>,
    statement: &'a Statement,
}

impl<'a> Planner<'a, '_> {
    pub(super) async fn plan(mut self) -> Result<()> {
        let sources = self
            .readings
            .iter()
            .filter(|it| it.file.is_source)
            .collect_vec();
        for file in &sources {
            self.supply(file, usize::MAX).await?;
        }
        if sources.is_empty() {
            for reader in self.readers() {
                for view in self.complete(&reader.statement.lake_views) {
                    self.supply_table(view, reader).await?;
                }
            }
        }
        self.plan_runs();
        Ok(())
    }

    fn readers(&self) -> impl Iterator<Item = Reader<'a>> + use<'a> {
        let readers = |file: &'a Reading| {
            file.statements
                .iter()
                .map(move |statement| Reader { file, statement })
        };
        self.readings.iter().flat_map(readers)
    }

    fn scripts(&self) -> impl Iterator<Item = Script<'a>> + use<'a> {
        let default = self.default;
        let scripts = self.readings.iter().filter(|it| !it.file.is_source);
        scripts.map(move |reading| Script { reading, default })
    }

    fn complete(&self, names: &[Vec<String>]) -> Vec<TableName> {
        names
            .iter()
            .filter_map(|name| self.default.complete(name).ok())
            .collect()
    }

    /// Plans for all that a file reads up to a step.
    async fn supply(&mut self, file: &'a Reading<'a>, last_step: usize) -> Result<()> {
        let is_beside = |other: &Reader| {
            std::ptr::eq(other.file, file) || (file.file.is_source && other.file.file.is_source)
        };
        let mut own_tables = BTreeSet::new();
        let mut locals = BTreeSet::new();
        for Reader { statement, .. } in self.readers().filter(is_beside) {
            for names in [
                &statement.defines,
                &statement.may_define,
                &statement.creates,
                &statement.lake_views,
            ] {
                own_tables.extend(self.complete(names));
            }
            locals.extend(&statement.locals);
        }
        for statement in file.statements.iter().filter(|it| it.step <= last_step) {
            let reader = Reader { file, statement };
            let mut tables = self.complete(&statement.may_read);
            tables.retain(|table| self.scripts().any(|it| it.creation_of(table).is_some()));
            tables.extend(self.complete(&statement.reads));
            for table in tables {
                let is_local = locals.contains(&table.table) && !self.is_qualified(&table, file);
                if !own_tables.contains(&table) && !is_local {
                    Box::pin(self.supply_table(table, reader)).await?;
                }
            }
            for path in self.paths_of(reader) {
                if self.found.paths.insert(path.clone()) {
                    Box::pin(self.supply_path(&path, reader)).await?;
                }
            }
        }
        Ok(())
    }

    /// Whether a table lies outside each schema in which the file's plain names are looked up.
    fn is_qualified(&self, table: &TableName, file: &Reading) -> bool {
        let is_used = file
            .all(|it| &it.schemas_used)
            .any(|name| last(name) == table.schema.schema);
        table.schema != *self.default && Some(&table.schema) != file.file.start.as_ref() && !is_used
    }

    /// The words of a statement, and of those that read what it defines.
    fn vocabulary(&self, Reader { statement, .. }: Reader<'a>) -> BTreeSet<String> {
        let reads_it = |other: &Statement| {
            other.reads.iter().any(|read| {
                statement
                    .defines
                    .iter()
                    .any(|name| last(name) == last(read))
            })
        };
        let users = self
            .readers()
            .map(|it| it.statement)
            .filter(|other| reads_it(other));
        users
            .chain([statement])
            .flat_map(|it| it.vocabulary.clone())
            .collect()
    }

    fn miss(&mut self, what: String, reader: Reader<'a>) {
        let mut reason = format!("{} reads that", reader.file.path());
        let columns = reader
            .statement
            .columns
            .iter()
            .unique()
            .take(MAX_COLUMNS_SHOWN)
            .join(", ");
        if !columns.is_empty() {
            reason += &format!(", and its query names: {columns}");
        }
        self.plan.missing.push(Line::new(what, reason));
    }
}
