//! Follows what the pipeline reads back to the scripts and the data files that supply it.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexMap;
use itertools::Itertools;
use lakeloom_sql::diagnostic::Result;
use lakeloom_sql::name::{SchemaName, TableName};

use super::choice::{Candidate, Chooser};
use super::data::{self, DataFile, Wanted};
use super::landing::{self, Landing};
use super::plan::{Line, Load, Plan, Run, Setting, listed};
use super::reading::{Reading, Statement, UNKNOWN, last};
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
                &statement.defines, &statement.may_define,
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

    fn paths_of(&self, Reader { file, statement }: Reader<'a>) -> Vec<String> {
        let items = file.all(|it| &it.items).collect();
        let paths = file.paths_read(statement).into_iter();
        paths
            .flat_map(|path| data::spell_out(path, &items, self.data))
            .collect()
    }

    async fn supply_table(&mut self, table: TableName, reader: Reader<'a>) -> Result<()> {
        let is_platforms =
            table.schema.catalog == "system" || table.schema.schema == "information_schema";
        if is_platforms
            || !self.found.tables.insert(table.clone())
            || self.request.lakehouse.entry(&table).is_ok()
        {
            return Ok(());
        }
        let creators = self
            .scripts()
            .filter_map(|it| Some(it.candidate(it.creation_of(&table)?)));
        if let Some((creator, step)) = self
            .chooser
            .choose(format!("Which script makes `{table}`?"), creators.collect())
        {
            let load = creator.first_load_of(&table);
            self.run(creator, step.max(load.unwrap_or(step)), table.to_string())
                .await?;
            let loader = self
                .scripts()
                .find_map(|it| Some((it, it.first_load_of(&table)?)));
            if let (None, Some((loader, step))) = (load, loader) {
                self.run(loader, step, format!("the rows of {table}"))
                    .await?;
            }
            return Ok(());
        }
        // Each pipeline of a bundle has its own schema, so a plain name may stand for this table.
        let mut defined = self.readers().flat_map(|it| &it.statement.defines);
        if self.request.settings.unchosen.is_some() && defined.any(|name| last(name) == table.table)
        {
            return Ok(());
        }
        let wanted = Wanted {
            folder: table.to_string().replace('.', "/"),
            pattern: None,
            formats: vec!["csv", "json", "parquet"],
            is_streamed: false,
            vocabulary: self.vocabulary(reader),
        };
        let candidates = wanted.candidates(self.data.iter().filter(|file| wanted.names(file)));
        let waves = self
            .chooser
            .choose(
                format!("Which files have the rows of `{table}`?"),
                candidates,
            )
            .unwrap_or_default();
        let mut paths = waves
            .iter()
            .map(|wave| wave.iter().map(|file| file.path.clone()).collect_vec());
        let (Some(first), Some(file)) = (paths.next(), waves.iter().flatten().next()) else {
            self.miss(format!("The table {table}"), reader);
            return Ok(());
        };
        let mut reason = format!("{} reads it, and no script makes it", reader.file.path());
        if waves.len() > 1 {
            reason += &format!("; {} would come later", listed(&paths.concat()));
        }
        self.plan.loads.push(Load {
            table,
            paths: first,
            format: file.format,
            reason,
        });
        Ok(())
    }

    fn wanted(&self, path: &str, reader: Reader<'a>) -> Wanted {
        let (folder, pattern) = data::split_path(path);
        Wanted {
            folder,
            pattern,
            formats: reader.statement.formats(),
            is_streamed: reader.statement.streams(),
            vocabulary: BTreeSet::new(),
        }
    }

    async fn supply_path(&mut self, path: &str, reader: Reader<'a>) -> Result<()> {
        let mut wanted = self.wanted(path, reader);
        wanted.vocabulary = self.vocabulary(reader);
        if wanted.folder.contains(UNKNOWN) {
            if !path.starts_with(UNKNOWN) {
                self.miss(format!("Files in {}", path.replace(UNKNOWN, "…")), reader);
            }
            return Ok(());
        }
        let project = &self.request.paths.folder;
        let located = self.request.lakehouse.locate(&wanted.folder);
        let present = match &located {
            Ok(folder) if !project.holds(folder) => return Ok(()),
            Ok(folder) => landing::files_in(folder, wanted.pattern.as_deref()).await?,
            Err(_) => Vec::new(),
        };
        let writers = self
            .scripts()
            .filter_map(|it| Some(it.candidate(it.writing_of(&wanted.folder)?)))
            .collect_vec();
        let (mut candidates, clue) = self.landings_for(&wanted, path, !writers.is_empty()).await;
        // The files that have landed show what an earlier set-up has chosen.
        candidates.retain(|it| !it.value.is_taken(&present));
        if !present.is_empty() {
            candidates = candidates
                .into_iter()
                .max_by_key(|it| it.rank)
                .into_iter()
                .collect();
        }
        if let Some(mut landing) = self
            .chooser
            .choose(format!("Which files belong in {path}?"), candidates)
        {
            landing.landed = landing.count_landed(&present);
            landing.is_for_script = !reader.file.file.is_source;
            landing.reason = format!("{} reads that, and {clue}", reader.file.path());
            self.plan.landings.push(landing);
        } else if !present.is_empty() {
            return Ok(());
        } else if let Some((writer, step)) = self
            .chooser
            .choose(format!("Which script writes {path}?"), writers)
        {
            self.run(writer, step, format!("the files in {}", wanted.folder))
                .await?;
        } else {
            self.miss(format!("Files in {path}"), reader);
            return Ok(());
        }
        if located.is_err() {
            self.map(&wanted.folder);
        }
        Ok(())
    }

    /// The groups of files that may belong in a path, and what speaks for them.
    async fn landings_for(
        &self,
        wanted: &Wanted,
        path: &str,
        has_writer: bool,
    ) -> (Vec<Candidate<Landing>>, &'static str) {
        let project = &self.request.paths.folder;
        let mut others = Vec::new();
        for reader in self.readers().filter(|it| it.file.file.is_source) {
            let paths = self
                .paths_of(reader)
                .into_iter()
                .filter(|other| other != path);
            others.extend(paths.map(|other| self.wanted(&other, reader)));
        }
        // `orders_new.csv` is no wave of `orders` if the code reads `orders_new` too.
        let is_anothers = |file: &DataFile| {
            others
                .iter()
                .any(|it| it.name().len() > wanted.name().len() && it.names(file))
        };
        let mut files = self
            .data
            .iter()
            .filter(|file| wanted.names(file) && !is_anothers(file))
            .collect_vec();
        let mut clue = "the name fits";
        if files.is_empty() && !has_writer {
            let unclaimed = self
                .data
                .iter()
                .filter(|file| !others.iter().any(|it| it.names(file)));
            files = wanted.by_header(project, unclaimed.collect()).await;
            clue = "the header has its columns";
        }
        let groups = wanted.candidates(files.into_iter()).into_iter();
        let landings = groups.map(|it| Candidate {
            value: Landing::new(wanted, &it.value),
            label: it.label,
            rank: it.rank,
        });
        (landings.collect(), clue)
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

    /// Gives the bucket or the platform's folder in which a path lies a folder in the project.
    fn map(&mut self, path: &str) {
        let parts = if path.contains("://") { 3 } else { 2 };
        let prefix = format!("{}/", path.split('/').take(parts).join("/"));
        let name = prefix
            .split(|c: char| !c.is_alphanumeric())
            .filter(|it| !it.is_empty())
            .join("_");
        if self.found.mapped.insert(prefix.clone()) {
            let reason = "this machine does not have that place".to_owned();
            self.plan.settings.push(Setting::new(
                Some("paths"),
                &prefix,
                format!("volumes/{name}/"),
                reason,
            ));
        }
    }

    async fn run(&mut self, script: Script<'a>, step: usize, gives: String) -> Result<()> {
        Box::pin(self.supply(script.reading, step)).await?;
        let entry = self.found.scripts.entry(script.reading.path());
        let part = entry.or_insert(Part {
            script,
            last_step: step,
            gives: Vec::new(),
        });
        part.last_step = part.last_step.max(step);
        part.gives.push(gives);
        Ok(())
    }

    fn plan_runs(&mut self) {
        let mut statements = Vec::new();
        for Part {
            script,
            last_step,
            gives,
        } in self.found.scripts.values()
        {
            let reading = script.reading;
            let steps = script.steps_up_to(*last_step, &self.found.tables);
            statements.extend(
                reading
                    .statements
                    .iter()
                    .filter(|it| steps.contains(&it.step)),
            );
            self.plan.runs.push(Run {
                document: reading.file.document.clone(),
                steps: steps
                    .iter()
                    .map(|step| reading.steps[*step].clone())
                    .collect(),
                out_of: reading.steps.len(),
                reason: format!("it makes {}", gives.join(", ")),
            });
        }
        self.plan.schemas = self.lacking_schemas(&statements);
    }

    /// The schemas that must be there before the statements run. A catalog comes with its `default`.
    fn lacking_schemas(&self, statements: &[&Statement]) -> Vec<SchemaName> {
        let schemas = |names: &[Vec<String>]| {
            let tables = names
                .iter()
                .map(|name| [name.as_slice(), &["table".to_owned()]].concat())
                .collect_vec();
            self.complete(&tables)
                .into_iter()
                .map(|table| table.schema)
                .collect_vec()
        };
        let mut is_made = BTreeMap::new();
        for statement in statements {
            for catalog in &statement.catalogs_made {
                is_made.insert(
                    SchemaName {
                        catalog: catalog.clone(),
                        schema: "default".into(),
                    },
                    true,
                );
            }
            for schema in schemas(&statement.schemas_made) {
                is_made.entry(schema.sibling("default")).or_insert(false);
                is_made.entry(schema).or_insert(true);
            }
            let objects = [
                &statement.creates,
                &statement.lake_views,
                &statement.volumes_made,
            ];
            let holders = objects
                .into_iter()
                .flat_map(|names| self.complete(names))
                .map(|it| it.schema);
            for schema in holders.chain(schemas(&statement.schemas_used)) {
                is_made.entry(schema).or_insert(false);
            }
        }
        let catalog = self.request.lakehouse.catalog();
        is_made.retain(|schema, is_made| {
            !*is_made && catalog.require_schema(schema, self.default).is_err()
        });
        is_made.into_keys().collect()
    }
}
