//! The [`Binder`], which hands each input to the code for its kind and then runs the resolver.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use futures::FutureExt;
use futures::future::BoxFuture;
use itertools::Itertools;
use lakeloom_sql::diagnostic::span::Span;
use lakeloom_sql::diagnostic::{At, Concern, Platform, Result, bail};
use lakeloom_sql::dialect::Dialect;
use lakeloom_sql::name::{SchemaName, TableName};
use lakeloom_sql::relation::{Column, Relation};
use lakeloom_sql::resolve::{Effects, Environment, FILE_COLUMN, OutputMode, Resolver};
use lakeloom_sql::syntax::ast::{AsOf, AstNode, Expr, ExprKind, Input, Path, Source, Spec};
use lakeloom_sql::syntax::{lexer, parser};
use lakeloom_sql::user::User;

use super::function::Library;
use super::information_schema::INFORMATION_SCHEMA;
use super::samples::look_alike;
use super::{DefinedQuery, DirectInput, Names, Origin, Reads, Replay, misplaced_stream};
use crate::engine::Engine;
use crate::request::Request;
use crate::storage::about::Object;
use crate::storage::progress::Offset;
use crate::storage::reference::TableRef;
use crate::storage::table::ColumnMeta;

/// The table functions that read the log of a table or of a pipeline.
pub(crate) const LOG_FUNCTIONS: [&str; 5] = [
    "describe_history",
    "describe_detail",
    "table_changes",
    "event_log",
    "expectation_violations",
];

/// Why a query is bound.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    /// A statement of a script, which cannot read streams.
    Statement,
    /// A query whose rows are shown. A stream gives all that it has so far.
    Peek,
    /// Only the columns are wanted.
    Planning,
    /// A flow is about to run, so its streams give their new rows.
    Refresh,
}

/// The state of binding one query, with all the views that it reads.
pub(crate) struct Binder<'a> {
    pub(super) request: &'a Request,
    pub(super) names: &'a Names,
    pub(super) purpose: Purpose,
    /// The engine that is going to run the query.
    pub engine: Engine,
    /// The time that the query takes for now.
    pub(super) now: DateTime<Utc>,
    pub(super) replay: Option<Replay>,
    /// The dialect of the query or view that is being bound.
    pub dialect: Dialect,
    /// Where each stream stopped.
    pub offsets: BTreeMap<String, Offset>,
    pub output_mode: OutputMode,
    /// Whether a stream of files or of a table stops at the limit that its options set.
    pub minds_limits: bool,
    /// Whether the query is bound and run anew if it fails for a file that is unfinished.
    pub may_start_over: bool,
    /// The views that are being written out, outermost first.
    pub(super) open_views: Vec<TableName>,
    /// The same for functions.
    pub(super) open_functions: Vec<TableName>,
    pub(super) library: Library<'a>,
    /// Whether the query is the session's own. One that the catalog keeps sees no temporary name,
    /// and reads with the rights of its owner.
    pub(super) sees_session: bool,
    /// Whether only the columns of a view are wanted, for `information_schema`.
    pub(super) is_listing_columns: bool,
    /// Whether a query so far calls `input_file_name`.
    pub(super) seeks_file: bool,
    /// Whether the view that is being bound passes on its rows' file, for such a query.
    pub(super) passes_file: bool,
    pub user: User,
    pub reads: Reads,
    pub effects: Effects,
}

/// The rows of an input, and the name that it has in reports and in the lineage.
pub(super) struct BoundInput {
    pub name: String,
    pub rows: Relation,
}

impl<'a> Binder<'a> {
    pub(crate) fn new(request: &'a Request, names: &'a Names, purpose: Purpose) -> Self {
        Self {
            request,
            names,
            purpose,
            engine: request.engine.clone(),
            now: request.now,
            replay: None,
            dialect: Dialect::default(),
            offsets: BTreeMap::new(),
            output_mode: OutputMode::default(),
            minds_limits: purpose == Purpose::Refresh,
            may_start_over: false,
            open_views: Vec::new(),
            open_functions: Vec::new(),
            library: Library::new(request.lakehouse.catalog(), names),
            sees_session: true,
            is_listing_columns: false,
            seeks_file: false,
            passes_file: false,
            user: User::of(&request.settings.conf),
            reads: Reads::default(),
            effects: Effects::default(),
        }
    }

    /// Binds the functions that a query calls, and gives the rows of each of its inputs.
    pub(crate) async fn query_inputs(&mut self, defined: &DefinedQuery) -> Result<Vec<Relation>> {
        let parts = [AstNode::Query(&defined.query)];
        self.inputs_of(&parts, &defined.inputs, &defined.schema)
            .await
    }

    /// The same for any `parts` of a statement.
    pub(crate) async fn inputs_of(
        &mut self,
        parts: &[AstNode<'_>],
        inputs: &[Input],
        schema: &SchemaName,
    ) -> Result<Vec<Relation>> {
        let mut calls = parts.iter().flat_map(|part| part.calls());
        self.seeks_file |= calls.any(|call| call.function.name == "input_file_name");
        drop(calls);
        self.bind_calls(parts, schema).await?;
        self.inputs(inputs, schema).await
    }

    /// The rows of each input. Of several errors the last is returned, and the others are reported.
    pub(crate) async fn inputs(
        &mut self,
        inputs: &[Input],
        schema: &SchemaName,
    ) -> Result<Vec<Relation>> {
        let mut relations = Vec::new();
        let mut direct = Vec::new();
        let mut last_error = None;
        for input in inputs {
            match self.input(input, schema).await.at(&input.span) {
                Ok(BoundInput { name, rows }) => {
                    let columns = ColumnMeta::all_of(&rows);
                    direct.push(DirectInput { name, columns });
                    relations.push(rows);
                }
                Err(error) => {
                    if let Some(earlier) = last_error.replace(error) {
                        self.request.report(earlier);
                    }
                }
            }
        }
        // Both describe the outermost query, so they lose what the views among the inputs left.
        self.reads.direct = direct;
        self.effects.origins.clear();
        match last_error {
            Some(error) => Err(error),
            None => Ok(relations),
        }
    }

    /// Binds one input. The future is boxed, because a view's inputs are bound in turn.
    fn input<'b>(
        &'b mut self,
        input: &'b Input,
        schema: &'b SchemaName,
    ) -> BoxFuture<'b, Result<BoundInput>> {
        async move {
            if input.stream && self.purpose == Purpose::Statement {
                let message =
                    "only a streaming table or `writeStream` can take the rows of a stream";
                return Err(misplaced_stream(input, message));
            }
            match &input.source {
                Source::Table { name, as_of } => {
                    self.named_input(name, as_of.as_ref(), input, schema).await
                }
                Source::Delta { path, as_of } => {
                    self.delta_path(path, as_of.as_ref(), input, schema).await
                }
                Source::Function { name, args } => {
                    self.table_function(&name.name, args, input, schema).await
                }
            }
        }
        .boxed()
    }

    /// Binds a name: that of a DataFrame's checkpoint, of a view or of a table.
    async fn named_input(
        &mut self,
        path: &Path,
        as_of: Option<&AsOf>,
        input: &Input,
        schema: &SchemaName,
    ) -> Result<BoundInput> {
        if let Some(rows) = self.names.snapshots.get(path.last()) {
            return Ok(BoundInput {
                name: path.last().to_owned(),
                rows: rows.clone().qualified(&path.parts),
            });
        }
        let name = self.complete(path, schema)?;
        if self.request.lakehouse.catalog().tables.contains_key(&name) {
            self.authorize("SELECT", &Object::Table(name.clone()))?;
        }
        let rows = match self.view_named(&name)? {
            None if name.schema.schema == INFORMATION_SCHEMA
                && !input.stream
                && as_of.is_none() =>
            {
                self.information_schema(&name, &input.span).await?
            }
            Some(_) if as_of.is_some() || !input.options.is_empty() => bail!(
                Invalid,
                "`{name}` is a view, so it has no versions and takes no options"
            ),
            Some(view) => self.view_as_input(&view, input).await?,
            None if as_of.is_none()
                && !self.names.defines(&name)
                && !self.request.lakehouse.catalog().tables.contains_key(&name)
                && let Some(view) = look_alike(&name)? =>
            {
                self.sample(&view, input).await?
            }
            None => self.table(&name, as_of, input, schema).await?,
        };
        Ok(BoundInput {
            name: name.to_string(),
            rows: rows.qualified(&[name.schema.catalog, name.schema.schema, name.table]),
        })
    }

    /// The full name that `path` means in the query that is being bound.
    fn complete(&self, path: &Path, schema: &SchemaName) -> Result<TableName> {
        if self.sees_session {
            self.names.complete(path, schema)
        } else {
            path.table_in(schema)
        }
    }

    async fn table_function(
        &mut self,
        function: &str,
        args: &[Expr],
        input: &Input,
        schema: &SchemaName,
    ) -> Result<BoundInput> {
        if input.stream && LOG_FUNCTIONS.contains(&function) {
            let message = format!("`{function}` cannot be read as a stream");
            return Err(misplaced_stream(input, &message));
        }
        let is_live = matches!(function, "python_source" | "read_kafka" | "read_rate");
        if is_live && input.stream && self.replay.is_some() {
            bail!(
                Unsupported,
                "only a stream of files or of a table can be read again"
            );
        }
        let bound = match function {
            "table_changes" => self.table_changes(args, schema).await,
            "event_log" | "expectation_violations" => self.event_log(function, args, schema).await,
            "describe_history" | "describe_detail" if let [table] = args => {
                self.description(function, table, schema).await
            }
            "python_source" => self.python_source(args, input, schema).await,
            "read_kafka" => self.topics(args, input, schema).await,
            "read_rate" => self.rate(args, input, schema).await,
            _ => return self.files(function, args, input, schema).await,
        }?;
        self.note_leaf(&bound.name, &bound.rows, input.stream, Origin::Other);
        Ok(bound)
    }

    /// Resolves a dataset's query over its bound inputs. The rows also have hidden columns, if the
    /// rules of `spec` name some that the query leaves out.
    pub(crate) fn query_over(
        &mut self,
        inputs: &[Relation],
        defined: &DefinedQuery,
        dataset: &TableName,
        spec: &Spec,
    ) -> Result<Relation> {
        let text = lexer::normalize(&defined.query.span) + &self.dialect.label();
        self.reads.definition.push(text);
        let passes_file = self.passes_file;
        let rows = self.resolve(inputs, &defined.schema, |resolver| {
            let work = |resolver: &mut Resolver| {
                resolver.query_for_rules(&defined.query, &dataset.table, spec)
            };
            if passes_file {
                resolver.as_input(work)
            } else {
                work(resolver)
            }
        })?;
        let is_for_a_rule = |column: &&Column| column.hidden && column.name != FILE_COLUMN;
        if let Some(column) = rows.columns.iter().find(is_for_a_rule) {
            let name = column.qualifier.iter().chain([&column.name]).join(".");
            let note = Concern::RefusedBy(&[Platform::Spark]).note(format!(
                "on Spark, a rule sees only the columns of `{}`, and so not `{name}`",
                dataset.table
            ));
            self.request.report(note.at(&spec.rules[0].name.span));
        }
        Ok(rows)
    }

    /// Runs `work` with a resolver that has these inputs, and this binder's dialect and effects.
    pub(crate) fn resolve<T>(
        &mut self,
        inputs: &[Relation],
        schema: &SchemaName,
        work: impl FnOnce(&mut Resolver) -> Result<T>,
    ) -> Result<T> {
        let environment = Environment {
            now: self.now,
            schema,
            user: &self.user,
            python: &self.request.context.functions,
            routines: &self.library,
            variables: &self.names.variables,
            sees_session: self.sees_session,
            output_mode: self.output_mode,
        };
        let mut resolver = Resolver::new(inputs, environment, &mut self.effects, self.dialect);
        resolver.seeks_file = self.seeks_file;
        resolver.run(&self.request.diagnostics, work)
    }

    /// The value of a constant expression, as text.
    pub(crate) fn text(&mut self, expr: &Expr, schema: &SchemaName) -> Result<String> {
        self.resolve(&[], schema, |resolver| resolver.constant_text(expr))
    }

    /// The key, the value and the place of each of an input's options.
    pub(crate) fn options(
        &mut self,
        input: &Input,
        schema: &SchemaName,
    ) -> Result<Vec<(String, String, Span)>> {
        let mut options = Vec::new();
        for (key, value) in &input.options {
            let text = self.text(value, schema)?;
            options.push((key.name.clone(), text, key.span.to(&value.span)));
        }
        Ok(options)
    }

    /// A table that is an argument: `TABLE(t)`, or its name in a string.
    pub(super) fn table_argument(&mut self, expr: &Expr, schema: &SchemaName) -> Result<TableRef> {
        let path = match &*expr.kind {
            ExprKind::Name(parts) => Path {
                parts: parts.clone(),
                span: expr.span.clone(),
            },
            _ => parser::table_path(&self.text(expr, schema)?).at(&expr.span)?,
        };
        self.reference(&path, schema).at(&expr.span)
    }

    /// The table that a name or `` delta.`folder` `` stands for.
    pub(crate) fn reference(&self, path: &Path, schema: &SchemaName) -> Result<TableRef> {
        match path.folder_in("delta") {
            Some(folder) => self.request.lakehouse.table_at(folder),
            None => Ok(TableRef::Named(self.complete(path, schema)?)),
        }
    }
}
