//! Views as inputs. A view has no rows of its own: its query is bound anew for each reader.

use std::sync::Arc;

use lakeloom_sql::diagnostic::span::{Document, Span};
use lakeloom_sql::diagnostic::{At, Kind, Result, bail};
use lakeloom_sql::dialect::Dialect;
use lakeloom_sql::name::{SchemaName, TableName};
use lakeloom_sql::relation::{Column, Delivery, Relation};
use lakeloom_sql::secrets::Secrets;
use lakeloom_sql::syntax::ast::{Create, FlowBody, Input, ObjectKind, Query, Spec, StatementKind};
use lakeloom_sql::syntax::parser;

use super::{Binder, Purpose, misplaced_stream, missing_stream};
use crate::storage::catalog::Entry;

const MAX_VIEW_DEPTH: usize = 64;

/// A query with all that it takes to resolve it.
#[derive(Debug, Clone)]
pub(crate) struct DefinedQuery {
    pub query: Query,
    pub inputs: Vec<Input>,
    /// The schema that completes the names in it.
    pub schema: SchemaName,
    pub dialect: Dialect,
}

impl DefinedQuery {
    pub(crate) fn new(body: &FlowBody, inputs: &[Input], schema: &SchemaName) -> Self {
        Self {
            query: body.query.clone(),
            inputs: inputs.to_vec(),
            schema: schema.clone(),
            dialect: body.dialect,
        }
    }
}

/// A named query, with its column list and its rules.
#[derive(Debug, Clone)]
pub(crate) struct View {
    pub name: TableName,
    pub defined: DefinedQuery,
    pub spec: Spec,
    /// Whether it comes from the catalog, and outlasts every session.
    pub is_stored: bool,
}

impl View {
    /// The view that `create` defines, which must have a plain query.
    pub(crate) fn new(
        name: TableName,
        create: &Create,
        inputs: &[Input],
        schema: &SchemaName,
    ) -> Result<Self> {
        match &create.flow {
            Some(flow) if flow.cdc.is_none() && flow.replace.is_none() && !flow.once => Ok(Self {
                name,
                defined: DefinedQuery::new(flow, inputs, schema),
                spec: create.spec.clone(),
                is_stored: false,
            }),
            _ => bail!(Invalid at create.name.span, "a {} needs `AS` and a query", create.kind),
        }
    }

    /// Parses what the catalog keeps of a view or a lake view.
    pub(crate) fn stored(name: &TableName, entry: &Entry) -> Result<Self> {
        let (create, inputs, schema) = stored_statement(name, entry)?;
        Ok(Self {
            is_stored: name.schema != SchemaName::global_temp(),
            ..Self::new(name.clone(), &create, &inputs, schema)?
        })
    }
}

/// The statement that the catalog keeps of an entry, with its inputs and its schema.
pub(crate) fn stored_statement<'e>(
    name: &TableName,
    entry: &'e Entry,
) -> Result<(Create, Vec<Input>, &'e SchemaName)> {
    let damaged = || Kind::Storage.error(format!("the catalog has no query for `{name}`"));
    let text = entry.statement(name).ok_or_else(damaged)?;
    let definition = entry.definition.as_ref().ok_or_else(damaged)?;
    Secrets::check_opened(&text)?;
    let code = Span::whole(Document::new(name.to_string(), text));
    let statement = parser::statement(code, definition.dialect)?;
    let StatementKind::Create(create) = statement.kind else {
        return Err(damaged());
    };
    Ok((*create, statement.inputs, &definition.schema))
}

impl Binder<'_> {
    /// Binds a query as that of the view `name`, so that it cannot read itself.
    pub(crate) fn inside(mut self, name: &TableName) -> Self {
        self.open_views.push(name.clone());
        self
    }

    /// A view's rows under its column names, after its expectations.
    pub(crate) async fn view(&mut self, view: &View) -> Result<Relation> {
        let rows = self.query(view).await?;
        let rows = renamed(rows, &view.spec, self.dialect)?;
        // Rules end the hidden columns, among which a reader may seek the file's.
        if self.passes_file && view.spec.rules.is_empty() {
            return Ok(rows);
        }
        self.expect(rows, &view.name, &view.spec.rules, &view.defined.schema)
    }

    /// A view's rows before its column names and its rules.
    pub(crate) async fn query(&mut self, view: &View) -> Result<Relation> {
        let defined = &view.defined;
        self.dialect = defined.dialect;
        let inputs = self.query_inputs(defined).await?;
        self.query_over(&inputs, defined, &view.name, &view.spec)
    }

    /// The view of this name, if it is a view's. The binder's names hide those of the catalog.
    pub(super) fn view_named(&self, name: &TableName) -> Result<Option<Arc<View>>> {
        if self.names.defines(name) {
            return Ok(self.names.views.get(name).cloned());
        }
        match self.request.lakehouse.catalog().tables.get(name) {
            Some(entry) if entry.kind == ObjectKind::View => {
                Ok(Some(Arc::new(View::stored(name, entry)?)))
            }
            _ => Ok(None),
        }
    }

    /// Binds a view in the middle of the query that reads it as `input`.
    pub(super) async fn view_as_input(&mut self, view: &View, input: &Input) -> Result<Relation> {
        if self.open_views.contains(&view.name) {
            bail!(Invalid, "the view `{}` reads itself, in a cycle", view.name);
        }
        if self.open_views.len() == MAX_VIEW_DEPTH {
            bail!(
                Limit,
                "views nest more than {MAX_VIEW_DEPTH} deep; materialize one of them"
            );
        }
        self.open_views.push(view.name.clone());
        let outer_dialect = self.dialect;
        let saw_session = self.sees_session;
        self.sees_session &= !view.is_stored;
        let passed_file = std::mem::replace(&mut self.passes_file, self.seeks_file);
        let rows = self.view(view).await;
        self.passes_file = passed_file;
        self.sees_session = saw_session;
        self.dialect = outer_dialect;
        self.open_views.pop();

        let rows = rows?;
        // In a session, as in Spark, a view of a stream is one wherever it is read.
        let passes_stream = view.name.schema.is_temporary() && !input.stream;
        if !passes_stream && self.purpose != Purpose::Peek {
            check_delivery(view, rows.delivery, input)?;
        }
        Ok(rows)
    }
}

/// Checks that `input` reads a view with STREAM exactly if the view is a stream.
fn check_delivery(view: &View, delivery: Delivery, input: &Input) -> Result<()> {
    let name = &view.name.table;
    let is_streaming_view = delivery != Delivery::Batch;
    if input.stream && !is_streaming_view {
        let message = format!("`{name}` is not a streaming view, so STREAM cannot read it");
        let Some(source) = view.defined.inputs.first() else {
            return Err(misplaced_stream(input, &message));
        };
        return Err(missing_stream(source, &message).related(&input.span, "read as a stream here"));
    }
    if !input.stream && is_streaming_view {
        let message = format!("`{name}` is a streaming view, so only STREAM can read it");
        return Err(missing_stream(input, &message));
    }
    Ok(())
}

/// Applies a view's column list, which goes by position.
pub(crate) fn renamed(rows: Relation, spec: &Spec, dialect: Dialect) -> Result<Relation> {
    let Some(first) = spec.columns.first() else {
        return Ok(rows);
    };
    let width = rows.visible().count();
    if spec.columns.len() != width {
        bail!(
            Invalid at first.name.span,
            "the list has {} columns, and the query has {width}",
            spec.columns.len()
        );
    }
    let mut outputs = Vec::new();
    for (declared, column) in spec.columns.iter().zip(&rows.columns) {
        let name = &declared.name.name;
        let ty = declared.data_type.as_ref().unwrap_or(&column.ty);
        let value = column.value().assign(name, ty, dialect);
        let output = Column {
            name: name.clone(),
            ..column.copy()
        };
        outputs.push((output, value.at(&declared.name.span)?));
    }
    outputs.extend(rows.hidden_outputs());
    rows.project(outputs)
}
