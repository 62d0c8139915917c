//! A dataset as its definition gives it.

use std::sync::Arc;

use lakeloom_sql::diagnostic::span::Span;
use lakeloom_sql::diagnostic::{Result, bail};
use lakeloom_sql::name::{SchemaName, TableName, same};
use lakeloom_sql::syntax::ast::{Cdc, Create, FlowBody, Input, ObjectKind, Spec};
use lakeloom_sql::syntax::lexer;

use crate::bind::{Defined, Names, View};
use crate::digest::digest;
use crate::storage::catalog::Entry;
use crate::storage::table::properties::RESET_ALLOWED;

/// A table and the flows that write it, or a view and its query.
#[derive(Debug, Clone)]
pub(crate) struct Dataset {
    pub name: TableName,
    pub kind: ObjectKind,
    pub private: bool,
    pub spec: Spec,
    pub flows: Vec<Flow>,
    /// Its one flow again, for each further snapshot that a Python function has given.
    pub later_snapshots: Vec<Flow>,
    /// Completes the names in its rules.
    pub schema: SchemaName,
    /// Its name in its definition.
    pub place: Span,
    /// Its definition after the name. None if that lives in the catalog, and not in the pipeline's files.
    pub body: Option<String>,
}

#[derive(Debug, Clone)]
pub(crate) struct Flow {
    pub name: String,
    pub defined: Defined,
    pub once: bool,
    pub cdc: Option<Box<Cdc>>,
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
            defined: Defined::new(body, inputs, schema),
            once: body.once,
            cdc: body.cdc.clone(),
            place: place.clone(),
        }
    }

    /// A digest of all its text but its name.
    pub(crate) fn text(&self) -> String {
        let clauses = self.cdc.as_ref().map(|cdc| {
            let conditions = [&cdc.delete_when, &cdc.truncate_when]
                .map(|it| it.as_ref().map(|it| lexer::normalize(&it.span)));
            format!("{conditions:?}{:?}", self.sequence())
        });
        digest([
            lexer::normalize(&self.defined.query.span),
            self.once.to_string(),
            clauses.unwrap_or_default(),
        ])
    }

    /// The SEQUENCE BY of a flow of changes, however it is typed.
    pub(crate) fn sequence(&self) -> Option<String> {
        let sequence = self
            .cdc
            .as_ref()
            .filter(|cdc| !cdc.from_snapshot)?
            .sequence_by
            .as_ref()?;
        Some(
            lexer::normalize(&sequence.span)
                .replace('`', "")
                .to_lowercase(),
        )
    }
}

impl Dataset {
    pub(crate) fn new(create: &Create, inputs: &[Input], schema: &SchemaName) -> Result<Self> {
        let name = create.name.table_in(schema)?;
        if create.kind != ObjectKind::StreamingTable {
            View::new(name.clone(), create, inputs, schema)?;
        }
        if let (ObjectKind::View, Some(rule)) = (create.kind, create.spec.rules.first()) {
            bail!(Invalid at rule.name.span, "a published view takes no expectations; make it TEMPORARY");
        }
        Ok(Self {
            flows: create
                .flow
                .iter()
                .map(|body| Flow::new(name.to_string(), body, inputs, schema, &create.name.span))
                .collect(),
            later_snapshots: Vec::new(),
            name,
            kind: create.kind,
            private: create.private,
            spec: create.spec.clone(),
            schema: schema.clone(),
            place: create.name.span.clone(),
            body: Some(create.body.text().to_owned()),
        })
    }

    /// A view or a lake view of the catalog.
    pub(crate) fn stored(name: &TableName, entry: &Entry) -> Result<Self> {
        let View { defined, spec, .. } = View::stored(name, entry)?;
        let (place, schema) = (defined.query.span.clone(), defined.schema.clone());
        let flow = Flow {
            name: name.to_string(),
            defined,
            once: false,
            cdc: None,
            place: place.clone(),
        };
        Ok(Self {
            name: name.clone(),
            kind: entry.kind,
            private: false,
            spec,
            flows: vec![flow],
            later_snapshots: Vec::new(),
            schema,
            place,
            body: None,
        })
    }

    pub(crate) fn as_view(&self) -> Option<View> {
        let flow = self.flows.first().filter(|_| !self.kind.has_rows())?;
        Some(View {
            name: self.name.clone(),
            defined: flow.defined.clone(),
            spec: self.spec.clone(),
        })
    }

    pub(super) fn add_to(&self, names: &mut Names, pipeline: &str) {
        names.local.extend(
            self.is_local()
                .then(|| (self.name.table.clone(), self.name.clone())),
        );
        match self.as_view() {
            Some(view) => names.views.extend([(self.name.clone(), Arc::new(view))]),
            None => names
                .stored_as
                .extend([(self.name.clone(), self.stored_as(pipeline))]),
        }
    }

    /// Of a lake view that a Python function defines.
    pub(crate) fn notebook(&self) -> Option<&String> {
        self.spec
            .properties
            .get("lakeloom.notebook")
            .filter(|_| self.kind == ObjectKind::MaterializedLakeView)
    }

    /// Whether a full refresh is forbidden.
    pub(crate) fn is_shielded(&self) -> bool {
        self.allows_reset() == Some(false)
    }

    /// None if the definition does not say.
    pub(crate) fn allows_reset(&self) -> Option<bool> {
        self.spec
            .properties
            .iter()
            .find(|(key, _)| same(key, RESET_ALLOWED))
            .map(|(_, value)| value != "false")
    }

    pub(crate) fn is_local(&self) -> bool {
        self.private || self.kind == ObjectKind::TemporaryView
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

/// A private table may share its own name with another pipeline's table.
pub(crate) fn private_name(name: &TableName, pipeline: &str) -> TableName {
    let pipeline = pipeline
        .to_lowercase()
        .replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    name.schema.table(&format!("__{pipeline}_{}", name.table))
}
