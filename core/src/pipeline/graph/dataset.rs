//! A dataset as its definition gives it.

use std::sync::Arc;

use lakeloom_sql::diagnostic::span::Span;
use lakeloom_sql::diagnostic::{Result, bail};
use lakeloom_sql::name::{SchemaName, TableName, same};
use lakeloom_sql::syntax::ast::{Cdc, Create, Expr, FlowBody, Input, ObjectKind, Replace, Spec};
use lakeloom_sql::syntax::lexer;

use super::tables_named;
use crate::bind::{DefinedQuery, Names, View, stored_statement};
use crate::digest::digest;
use crate::storage::catalog::Entry;
use crate::storage::table::properties::RESET_ALLOWED;

/// A table and the flows that write it, or a view and its query.
#[derive(Debug, Clone)]
pub(crate) struct Dataset {
    pub name: TableName,
    pub kind: ObjectKind,
    /// Whether only its own pipeline can read it.
    pub private: bool,
    /// Its declared columns, rules and properties.
    pub spec: Spec,
    pub flows: Vec<Flow>,
    /// Its one flow again, for each further snapshot that a Python function has given.
    pub later_snapshots: Vec<Flow>,
    /// The schema that completes the names in its rules.
    pub schema: SchemaName,
    /// The place of its name in its definition.
    pub place: Span,
    /// Its definition after the name, unless that lives in the catalog and not in the pipeline's
    /// files.
    pub body: Option<String>,
}

impl Dataset {
    /// The property that names the notebook whose function defines a lake view.
    pub(crate) const NOTEBOOK_PROPERTY: &str = "lakeloom.notebook";

    /// The dataset that a statement defines.
    pub(crate) fn new(create: &Create, inputs: &[Input], schema: &SchemaName) -> Result<Self> {
        let name = create.name.table_in(schema)?;
        // Any other kind needs a plain query, just as a view does.
        if create.kind != ObjectKind::StreamingTable {
            View::new(name.clone(), create, inputs, schema)?;
        }
        if create.kind == ObjectKind::View
            && let Some(rule) = create.spec.rules.first()
        {
            bail!(
                Invalid at rule.name.span,
                "a published view takes no expectations; make it TEMPORARY"
            );
        }
        let place = create.name.span.clone();
        let mut flows = Vec::new();
        if let Some(body) = &create.flow {
            flows.push(Flow::new(name.to_string(), body, inputs, schema, &place));
        }
        Ok(Self {
            name,
            kind: create.kind,
            private: create.private,
            spec: create.spec.clone(),
            flows,
            later_snapshots: Vec::new(),
            schema: schema.clone(),
            place,
            body: Some(create.body.text().to_owned()),
        })
    }

    /// A dataset whose definition is in the catalog.
    pub(crate) fn stored(name: &TableName, entry: &Entry) -> Result<Self> {
        let (create, inputs, schema) = stored_statement(name, entry)?;
        let mut dataset = Self {
            body: None,
            ..Self::new(&create, &inputs, schema)?
        };
        for flow in &mut dataset.flows {
            flow.place = flow.defined.query.span.clone();
            dataset.place = flow.place.clone();
        }
        Ok(dataset)
    }

    /// Whether its flows take only what is new, as a lake view's does that appends files.
    pub(crate) fn is_streamed(&self) -> bool {
        let mut inputs = self.flows.iter().flat_map(|flow| &flow.defined.inputs);
        match self.kind {
            ObjectKind::MaterializedLakeView => inputs.any(Input::is_lake_stream),
            kind => kind == ObjectKind::StreamingTable,
        }
    }

    /// The name of the sink that its rows go to, if it is a view that stands for such a flow.
    pub(crate) fn sink(&self) -> Option<&String> {
        self.spec
            .properties
            .get("lakeloom.sink")
            .filter(|_| self.kind == ObjectKind::TemporaryView)
    }

    /// The view that it is, if it has no rows of its own.
    pub(crate) fn as_view(&self) -> Option<View> {
        if self.kind.has_rows() {
            return None;
        }
        Some(View {
            is_stored: false,
            name: self.name.clone(),
            defined: self.flows.first()?.defined.clone(),
            spec: self.spec.clone(),
        })
    }

    /// The view that computes its rows anew, if one plain query gives them all.
    pub(crate) fn as_computed(&self) -> Option<View> {
        match &self.flows[..] {
            [flow] if flow.cdc.is_none() && self.spec.columns.is_empty() => Some(View {
                is_stored: false,
                name: self.name.clone(),
                defined: flow.defined.clone(),
                spec: self.spec.clone(),
            }),
            _ => self.as_view(),
        }
    }

    /// Lets the queries that are bound with `names` read it.
    pub(crate) fn add_to(&self, names: &mut Names, pipeline: &str) {
        let name = self.name.clone();
        if self.is_local() {
            names.local.insert(name.table.clone(), name.clone());
        }
        if let Some(view) = self.as_view() {
            names.views.insert(name, Arc::new(view));
        } else {
            names.stored_as.insert(name, self.stored_as(pipeline));
        }
    }

    /// The tables and views that its flows name, each with its input.
    pub(super) fn tables_read<'a>(
        &'a self,
        names: &'a Names,
    ) -> impl Iterator<Item = (TableName, &'a Input)> {
        self.flows.iter().flat_map(|flow| flow.tables_read(names))
    }

    /// The notebook of a lake view that a Python function defines.
    pub(crate) fn notebook(&self) -> Option<&String> {
        if self.kind != ObjectKind::MaterializedLakeView {
            return None;
        }
        self.spec.properties.get(Self::NOTEBOOK_PROPERTY)
    }

    /// Whether a full refresh is forbidden.
    pub(crate) fn forbids_full_refresh(&self) -> bool {
        self.allows_reset() == Some(false)
    }

    /// Whether a full refresh is allowed, if the definition says.
    pub(crate) fn allows_reset(&self) -> Option<bool> {
        let mut properties = self.spec.properties.iter();
        let (_, value) = properties.find(|(key, _)| same(key, RESET_ALLOWED))?;
        Some(value != "false")
    }

    /// Whether its name means something only inside its pipeline.
    pub(crate) fn is_local(&self) -> bool {
        self.private || self.kind == ObjectKind::TemporaryView
    }

    /// Whether the pipeline's files define it, and not the catalog.
    pub(super) fn is_in_files(&self) -> bool {
        self.body.is_some()
    }

    pub(super) fn is_cdc_target(&self) -> bool {
        self.flows.iter().any(|flow| flow.cdc.is_some())
    }

    /// Its name in the catalog.
    pub(crate) fn stored_as(&self, pipeline: &str) -> TableName {
        if self.private {
            private_name(&self.name, pipeline)
        } else {
            self.name.clone()
        }
    }
}

/// A private table's name in the catalog. It may share its own name with another pipeline's table.
pub(crate) fn private_name(name: &TableName, pipeline: &str) -> TableName {
    let pipeline = pipeline
        .to_lowercase()
        .replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    name.schema.table(&format!("__{pipeline}_{}", name.table))
}

/// A query that gives a dataset rows.
#[derive(Debug, Clone)]
pub(crate) struct Flow {
    /// The name under which its progress is stored.
    pub name: String,
    pub defined: DefinedQuery,
    /// Whether it runs only once, and again only after a full refresh.
    pub once: bool,
    /// The clauses of `AUTO CDC`, if its rows are changes to apply and not rows to append.
    pub cdc: Option<Box<Cdc>>,
    pub replace: Option<Replace>,
    /// The place of its name in its definition.
    pub place: Span,
}

impl Flow {
    pub(super) fn new(
        name: String,
        body: &FlowBody,
        inputs: &[Input],
        schema: &SchemaName,
        place: &Span,
    ) -> Self {
        Self {
            name,
            defined: DefinedQuery::new(body, inputs, schema),
            once: body.once,
            cdc: body.cdc.clone(),
            replace: body.replace.clone(),
            place: place.clone(),
        }
    }

    /// The tables and views that it names, each with its input.
    pub(super) fn tables_read<'a>(
        &'a self,
        names: &'a Names,
    ) -> impl Iterator<Item = (TableName, &'a Input)> {
        tables_named(&self.defined.inputs, &self.defined.schema, names)
    }

    /// Whether it is a CDC flow whose source is a whole table each time.
    pub(super) fn is_from_snapshot(&self) -> bool {
        self.cdc.as_ref().is_some_and(|cdc| cdc.from_snapshot)
    }

    /// The condition of REPLACE WHERE.
    pub(crate) fn replaced(&self) -> Option<&Expr> {
        match &self.replace {
            Some(Replace::Where(condition)) => Some(condition),
            _ => None,
        }
    }

    /// A digest of all its text but its name.
    pub(crate) fn text(&self) -> String {
        let query = lexer::normalize(&self.defined.query.span);
        let clauses = match &self.cdc {
            Some(cdc) => {
                let normalized = |condition: &Expr| lexer::normalize(&condition.span);
                let delete_when = cdc.delete_when.as_ref().map(normalized);
                let truncate_when = cdc.truncate_when.as_ref().map(normalized);
                format!("{:?}{:?}", [delete_when, truncate_when], self.sequence())
            }
            None => String::new(),
        };
        digest([query, self.once.to_string(), clauses])
    }

    /// The SEQUENCE BY of a flow of changes, however it is typed.
    pub(crate) fn sequence(&self) -> Option<String> {
        if self.is_from_snapshot() {
            return None;
        }
        let sequence = self.cdc.as_ref()?.sequence_by.as_ref()?;
        let text = lexer::normalize(&sequence.span);
        Some(text.replace('`', "").to_lowercase())
    }
}
