//! Gives each input of a statement its rows, and then has the statement resolved.
//!
//! All reading of the catalog, of logs and of folders happens here.

mod auto_loader;
mod event_log;
mod expectations;
mod files;
mod python_source;
mod stream;
mod table;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use datafusion::logical_expr::LogicalPlan;
pub(crate) use expectations::Check;
pub(crate) use files::FileReader;
use futures::FutureExt;
use futures::future::BoxFuture;
use itertools::Itertools;
use lakeloom_sql::diagnostic::span::{Document, Span};
use lakeloom_sql::diagnostic::{At, Concern, Error, Kind, Platform, Result, bail};
use lakeloom_sql::dialect::Dialect;
use lakeloom_sql::name::{SchemaName, TableName};
use lakeloom_sql::relation::{Column, Delivery, Relation};
use lakeloom_sql::resolve::{Effects, Resolver};
use lakeloom_sql::secrets::Secrets;
use lakeloom_sql::syntax::ast::{
    Create, FlowBody, Input, ObjectKind, Path, Query, Source, Spec, StatementKind,
};
use lakeloom_sql::syntax::{lexer, parser};

use crate::engine::Engine;
use crate::request::Request;
use crate::sources::files::Layout;
use crate::storage::catalog::Entry;
use crate::storage::progress::{InputState, Offset};
use crate::storage::table::{ColumnMeta, Snapshot};

const MAX_VIEW_DEPTH: usize = 64;

/// A query with all that it takes to resolve it.
#[derive(Debug, Clone)]
pub(crate) struct Defined {
    pub query: Query,
    pub inputs: Vec<Input>,
    /// Completes the names in it.
    pub schema: SchemaName,
    pub dialect: Dialect,
}

impl Defined {
    pub(crate) fn new(body: &FlowBody, inputs: &[Input], schema: &SchemaName) -> Self {
        Self {
            query: body.query.clone(),
            inputs: inputs.to_vec(),
            schema: schema.clone(),
            dialect: body.dialect,
        }
    }
}

#[derive(Debug, Clone)]
pub(crate) struct View {
    pub name: TableName,
    pub defined: Defined,
    pub spec: Spec,
}

impl View {
    pub(crate) fn new(
        name: TableName,
        create: &Create,
        inputs: &[Input],
        schema: &SchemaName,
    ) -> Result<Self> {
        let Some(flow) = create
            .flow
            .as_ref()
            .filter(|flow| flow.cdc.is_none() && !flow.once)
        else {
            bail!(Invalid at create.name.span, "a {} needs `AS` and a query", create.kind);
        };
        Ok(Self {
            name,
            defined: Defined::new(flow, inputs, schema),
            spec: create.spec.clone(),
        })
    }

    /// Parses what the catalog keeps of a view or a lake view.
    pub(crate) fn stored(name: &TableName, entry: &Entry) -> Result<Self> {
        let damaged = || Kind::Storage.error(format!("the catalog has no query for `{name}`"));
        let (text, definition) = entry
            .statement(name)
            .zip(entry.definition.as_ref())
            .ok_or_else(damaged)?;
        Secrets::check_opened(&text)?;
        let statement = parser::statement(
            Span::whole(Document::new(name.to_string(), text)),
            definition.dialect,
        )?;
        let StatementKind::Create(create) = &statement.kind else {
            return Err(damaged());
        };
        Self::new(name.clone(), create, &statement.inputs, &definition.schema)
    }
}

/// The names that a session or a pipeline has besides the catalog's, or in place of them.
#[derive(Clone, Default)]
pub(crate) struct Names {
    /// Temporary views and private tables, which a name without periods means first.
    pub local: HashMap<String, TableName>,
    pub views: HashMap<TableName, Arc<View>>,
    /// The catalog's name for each dataset with rows. It differs only for a private one.
    pub stored_as: HashMap<TableName, TableName>,
    /// While a graph is resolved: the columns that its datasets will have.
    pub planned: HashMap<TableName, Vec<ColumnMeta>>,
    /// The rows that `checkpoint` has kept of a DataFrame, by the names that Python was told.
    pub snapshots: HashMap<String, Relation>,
}

impl Names {
    /// Makes a dataset's name known before its definition is.
    pub(crate) fn announce(&mut self, name: &TableName, is_local: bool) {
        self.local
            .extend(is_local.then(|| (name.table.clone(), name.clone())));
        self.stored_as.insert(name.clone(), name.clone());
    }

    pub(crate) fn complete(&self, path: &Path, current: &SchemaName) -> Result<TableName> {
        let name = path.table_in(current)?;
        let is_bare = path.parts.len() == 1
            || (path.parts.len() == 2 && path.parts[0].eq_ignore_ascii_case("live"));
        Ok(self
            .local
            .get(&name.table)
            .filter(|_| is_bare)
            .cloned()
            .unwrap_or(name))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    /// A statement of a script, which cannot read streams.
    Statement,
    /// Only the columns are wanted.
    Planning,
    Refresh,
}

/// What a query reads, with the views in it written out.
#[derive(Default)]
pub struct Reads {
    /// The normalized text of each query and rule, and the full name of each table.
    pub definition: Vec<String>,
    /// The inputs that are read whole.
    pub inputs: BTreeMap<String, InputState>,
    /// Each place where one of those is a table that is read as it stands.
    pub tables: Vec<TableRead>,
    /// Each place where files are read, with their path.
    pub files: Vec<(String, Arc<Layout>)>,
    /// The same places, as the page tells a user of them. Only a plan has them.
    pub readers: Vec<FileReader>,
    /// The tables whose past is read: an earlier version, or their changes.
    pub histories: BTreeSet<String>,
    /// Where each stream stands once its new rows are taken.
    pub offsets: BTreeMap<String, Offset>,
    /// A phrase for each stream that has new rows.
    pub news: Vec<String>,
    /// How many rows each table or path offers. For files, that is known once they are read.
    pub rows: BTreeMap<String, Arc<AtomicU64>>,
    pub checks: Vec<Arc<Check>>,
    /// The inputs of the outermost query.
    pub direct: Vec<Direct>,
}

pub struct TableRead {
    pub name: String,
    pub snapshot: Snapshot,
    pub rows: LogicalPlan,
}

pub struct Direct {
    pub name: String,
    pub columns: Vec<ColumnMeta>,
}

pub(crate) struct Binder<'a> {
    request: &'a Request,
    names: &'a Names,
    purpose: Purpose,
    pub engine: Engine,
    /// Of the query that is being bound.
    pub dialect: Dialect,
    /// Where each stream stopped.
    pub offsets: BTreeMap<String, Offset>,
    /// The views that are being written out, outermost first.
    within: Vec<TableName>,
    pub reads: Reads,
    pub effects: Effects,
}

impl<'a> Binder<'a> {
    pub(crate) fn new(request: &'a Request, names: &'a Names, purpose: Purpose) -> Self {
        let (engine, offsets, within) = (request.engine.clone(), BTreeMap::new(), Vec::new());
        Self {
            request,
            names,
            purpose,
            engine,
            dialect: Dialect::default(),
            offsets,
            within,
            reads: Reads::default(),
            effects: Effects::default(),
        }
    }

    /// Binds a query as that of the view `name`, so that it cannot read itself.
    pub(crate) fn inside(mut self, name: &TableName) -> Self {
        self.within.push(name.clone());
        self
    }

    /// A view's rows before its column names and its rules.
    pub(crate) async fn query(&mut self, view: &View) -> Result<Relation> {
        self.dialect = view.defined.dialect;
        let inputs = self
            .inputs(&view.defined.inputs, &view.defined.schema)
            .await?;
        self.query_over(&inputs, &view.defined, &view.name, &view.spec)
    }

    /// The rows also have hidden columns, if the rules of `spec` name some that the query leaves out.
    pub(crate) fn query_over(
        &mut self,
        inputs: &[Relation],
        defined: &Defined,
        dataset: &TableName,
        spec: &Spec,
    ) -> Result<Relation> {
        self.reads
            .definition
            .push(lexer::normalize(&defined.query.span) + &self.dialect.label());
        let query = |resolver: &mut Resolver| {
            resolver.query_for_rules(&defined.query, &dataset.table, spec)
        };
        let rows = self.resolve(inputs, &defined.schema, query)?;
        if let Some(column) = rows.columns.iter().find(|column| column.hidden) {
            let name = column.qualifier.iter().chain([&column.name]).join(".");
            let note = format!(
                "on Spark, a rule sees only the columns of `{}`, and so not `{name}`",
                dataset.table
            );
            self.request.report(
                Concern::RefusedBy(&[Platform::Spark])
                    .note(note)
                    .at(&spec.rules[0].name.span),
            );
        }
        Ok(rows)
    }

    pub(crate) fn resolve<T>(
        &mut self,
        inputs: &[Relation],
        schema: &SchemaName,
        work: impl FnOnce(&mut Resolver) -> Result<T>,
    ) -> Result<T> {
        let resolver = Resolver::new(
            inputs,
            self.request.now,
            schema,
            &self.request.context.functions,
            &mut self.effects,
            self.dialect,
        );
        resolver.run(&self.request.diagnostics, work)
    }

    /// Of several errors the last is returned, and the others are reported.
    pub(crate) async fn inputs(
        &mut self,
        inputs: &[Input],
        schema: &SchemaName,
    ) -> Result<Vec<Relation>> {
        let (mut bound, mut names, mut failure) = (Vec::new(), Vec::new(), None);
        for input in inputs {
            match self.input(input, schema).await.at(&input.span) {
                Ok((name, rows)) => {
                    names.push(Direct {
                        name,
                        columns: ColumnMeta::all_of(&rows),
                    });
                    bound.push(rows);
                }
                Err(error) => failure
                    .replace(error)
                    .into_iter()
                    .for_each(|earlier| self.request.report(earlier)),
            }
        }
        self.reads.direct = names;
        self.effects.origins.clear();
        failure.map_or(Ok(bound), Err)
    }

    /// Boxed, because a view's inputs are bound in turn.
    fn input<'b>(
        &'b mut self,
        input: &'b Input,
        schema: &'b SchemaName,
    ) -> BoxFuture<'b, Result<(String, Relation)>> {
        async move {
            if input.stream && self.purpose == Purpose::Statement {
                return Err(misplaced_stream(
                    input,
                    "only a pipeline's streaming tables can read a stream",
                ));
            }
            match &input.source {
                Source::Table { name, .. }
                    if let Some(rows) = self.names.snapshots.get(name.last()) =>
                {
                    Ok((name.last().to_owned(), rows.clone().qualified(&name.parts)))
                }
                Source::Table { name, as_of } => {
                    let name = self.names.complete(name, schema)?;
                    let rows = match self.view_named(&name)? {
                        Some(_) if as_of.is_some() || !input.options.is_empty() => {
                            bail!(
                                Invalid,
                                "`{name}` is a view, so it has no versions and takes no options"
                            )
                        }
                        Some(view) => self.view_as_input(&view, input).await?,
                        None => self.table(&name, as_of.as_ref(), input, schema).await?,
                    };
                    let TableName {
                        schema: SchemaName { catalog, schema },
                        table,
                    } = name.clone();
                    Ok((name.to_string(), rows.qualified(&[catalog, schema, table])))
                }
                Source::Delta { path, as_of } => {
                    self.delta_path(path, as_of.as_ref(), input, schema).await
                }
                Source::Function { name, args } => match name.name.as_str() {
                    "table_changes" | "event_log" | "expectation_violations" if input.stream => {
                        Err(misplaced_stream(
                            input,
                            &format!("`{}` cannot be read as a stream", name.name),
                        ))
                    }
                    "table_changes" => self.table_changes(args, schema).await,
                    "event_log" | "expectation_violations" => {
                        self.event_log(&name.name, args, schema).await
                    }
                    "python_source" => self.python_source(args, input, schema),
                    function => self.files(function, args, input, schema).await,
                },
            }
        }
        .boxed()
    }

    /// Names a reader's progress. Two readers of one source in one flow each have their own.
    fn unused_key(&self, source: &str) -> String {
        let mut candidates = [source.to_owned()]
            .into_iter()
            .chain((2..).map(|number| format!("{source} #{number}")));
        candidates
            .find(|key| !self.reads.offsets.contains_key(key))
            .unwrap_or_default()
    }

    fn view_named(&self, name: &TableName) -> Result<Option<Arc<View>>> {
        if self.names.views.contains_key(name) || self.names.stored_as.contains_key(name) {
            return Ok(self.names.views.get(name).cloned());
        }
        let catalog = self.request.lakehouse.catalog();
        let entry = catalog
            .tables
            .get(name)
            .filter(|entry| entry.kind == ObjectKind::View);
        entry
            .map(|entry| View::stored(name, entry).map(Arc::new))
            .transpose()
    }

    async fn view_as_input(&mut self, view: &View, input: &Input) -> Result<Relation> {
        if self.within.contains(&view.name) {
            bail!(Invalid, "the view `{}` reads itself, in a cycle", view.name);
        }
        if self.within.len() == MAX_VIEW_DEPTH {
            bail!(
                Limit,
                "views nest more than {MAX_VIEW_DEPTH} deep; materialize one of them"
            );
        }
        self.within.push(view.name.clone());
        let reader = self.dialect;
        let rows = self.view(view).await;
        self.dialect = reader;
        self.within.pop();
        match (rows?, input.stream) {
            (rows, true) if rows.delivery == Delivery::Batch => {
                let message = format!(
                    "`{}` is not a streaming view, so STREAM cannot read it",
                    view.name.table
                );
                let mend_view = view.defined.inputs.first().map(|source| {
                    missing_stream(source, &message).related(&input.span, "read as a stream here")
                });
                Err(mend_view.unwrap_or_else(|| misplaced_stream(input, &message)))
            }
            (rows, false) if rows.delivery != Delivery::Batch => Err(missing_stream(
                input,
                &format!(
                    "`{}` is a streaming view, so only STREAM can read it",
                    view.name.table
                ),
            )),
            (rows, _) => Ok(rows),
        }
    }

    /// A view's rows under its column names, after its expectations.
    pub(crate) async fn view(&mut self, view: &View) -> Result<Relation> {
        let rows = self.query(view).await?;
        let rows = renamed(rows, &view.spec, self.dialect)?;
        self.expect(rows, &view.name, &view.spec.rules, &view.defined.schema)
    }
}

/// Applies a view's column list, which goes by position.
pub(crate) fn renamed(rows: Relation, spec: &Spec, dialect: Dialect) -> Result<Relation> {
    let Some(first) = spec.columns.first() else {
        return Ok(rows);
    };
    if spec.columns.len() != rows.visible().count() {
        bail!(
            Invalid at first.name.span,
            "the list has {} columns, and the query has {}",
            spec.columns.len(), rows.visible().count()
        );
    }
    let outputs = spec
        .columns
        .iter()
        .zip(&rows.columns)
        .map(|(declared, column)| {
            let value = column.value().assign(
                &declared.name.name,
                declared.data_type.as_ref().unwrap_or(&column.ty),
                dialect,
            );
            Ok((
                Column {
                    name: declared.name.name.clone(),
                    ..column.copy()
                },
                value.at(&declared.name.span)?,
            ))
        });
    let outputs = [outputs.collect::<Result<Vec<_>>>()?, rows.hidden_outputs()].concat();
    rows.project(outputs)
}

pub(crate) fn missing_stream(input: &Input, message: &str) -> Error {
    let corrected = match input.source {
        Source::Table { .. } | Source::Delta { .. } => format!("STREAM({})", input.span.text()),
        Source::Function { .. } => format!("STREAM {}", input.span.text()),
    };
    Kind::Invalid.error(message).at(&input.span).help_in(
        format!("write: {}", input.span.line_with(&corrected)),
        "read it with `spark.readStream`",
    )
}

pub(crate) fn misplaced_stream(input: &Input, message: &str) -> Error {
    let text = input.span.text();
    let rest = text
        .get(..6)
        .filter(|word| word.eq_ignore_ascii_case("stream"))
        .map_or(text, |_| text[6..].trim());
    let corrected = rest
        .strip_prefix('(')
        .and_then(|rest| rest.strip_suffix(')'))
        .unwrap_or(rest);
    let error = Kind::Invalid.error(message).at(&input.span);
    let help = match &input.source {
        Source::Function { name, .. } if name.name == "cloud_files" => {
            "`cloud_files` always streams; `read_files` reads all files".into()
        }
        _ => format!("write: {}", input.span.line_with(corrected.trim())),
    };
    error.help_in(help, "read it with `spark.read`")
}
