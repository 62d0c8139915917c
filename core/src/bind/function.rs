//! Functions in SQL. Those that a query calls are bound with it, since a body may read tables.

use std::collections::HashMap;
use std::sync::Arc;

use futures::FutureExt;
use futures::future::BoxFuture;
use lakeloom_sql::diagnostic::span::{Document, Span};
use lakeloom_sql::diagnostic::{At, Result, bail};
use lakeloom_sql::dialect::Dialect;
use lakeloom_sql::functions;
use lakeloom_sql::name::{SchemaName, TableName};
use lakeloom_sql::relation::{Column, Relation};
use lakeloom_sql::resolve::{Environment, MAX_CALL_DEPTH, Routine, Routines};
use lakeloom_sql::secrets::Secrets;
use lakeloom_sql::syntax::ast::{
    AstNode, CreateFunction, FunctionResult, Input, Statement, StatementKind,
};
use lakeloom_sql::syntax::{lexer, parser};

use super::{Binder, Names};
use crate::storage::about::Object;
use crate::storage::catalog::{Catalog, Definition};

/// A function whose inputs are not bound yet.
#[derive(Debug, Clone)]
pub(crate) struct Function {
    pub name: TableName,
    pub definition: Arc<CreateFunction>,
    inputs: Vec<Input>,
    /// The schema that completes the names in it.
    schema: SchemaName,
    dialect: Dialect,
}

impl Function {
    /// The function that a `statement` defines while `schema` is in use.
    pub(crate) fn new(name: TableName, statement: &Statement, schema: &SchemaName) -> Result<Self> {
        let StatementKind::CreateFunction(definition) = &statement.kind else {
            bail!(Storage, "the catalog has no definition for `{name}`");
        };
        Ok(Self {
            name,
            definition: Arc::new(CreateFunction::clone(definition)),
            inputs: statement.inputs.clone(),
            schema: schema.clone(),
            dialect: statement.dialect,
        })
    }

    /// Parses what the catalog keeps of a function.
    pub(crate) fn stored(name: &TableName, definition: &Definition) -> Result<Self> {
        let text = format!("CREATE FUNCTION {} {}", name.quoted(), definition.body);
        Secrets::check_opened(&text)?;
        let code = Span::whole(Document::new(name.to_string(), text));
        let statement = parser::statement(code, definition.dialect)?;
        Self::new(name.clone(), &statement, &definition.schema)
    }

    pub(crate) fn reads_data(&self) -> bool {
        !self.inputs.is_empty()
    }

    fn body(&self) -> AstNode<'_> {
        match &self.definition.result {
            FunctionResult::Scalar { value, .. } => AstNode::Expr(value),
            FunctionResult::Table { query, .. } => AstNode::Query(query),
        }
    }

    fn over(&self, inputs: Vec<Relation>) -> Arc<Routine> {
        let text = lexer::normalize(&self.definition.body);
        Arc::new(Routine {
            definition: self.definition.clone(),
            inputs,
            schema: self.schema.clone(),
            dialect: self.dialect,
            fingerprint: format!("{} {text}{}", self.name, self.dialect.label()),
        })
    }
}

/// The functions that one query can call.
pub(super) struct Library<'a> {
    catalog: Arc<Catalog>,
    temporary: &'a HashMap<String, Function>,
    /// The functions that have been bound, by their full names.
    bound: HashMap<TableName, Arc<Routine>>,
}

impl<'a> Library<'a> {
    pub(super) fn new(catalog: Arc<Catalog>, names: &'a Names) -> Self {
        Self {
            catalog,
            temporary: &names.functions,
            bound: HashMap::new(),
        }
    }

    fn is_empty(&self) -> bool {
        self.catalog.functions.is_empty() && self.temporary.is_empty()
    }

    /// The full name of the function that a call of `name` means. A temporary one goes first.
    fn full_name(&self, name: &str, schema: &SchemaName, sees_session: bool) -> Option<TableName> {
        if sees_session && let Some(temporary) = self.temporary.get(name) {
            return Some(temporary.name.clone());
        }
        self.catalog.function_called(name, schema)
    }

    fn function(&self, name: &TableName) -> Result<Function> {
        if let Some(definition) = self.catalog.functions.get(name) {
            return Function::stored(name, definition);
        }
        match self.temporary.get(&name.table) {
            Some(temporary) => Ok(temporary.clone()),
            None => bail!(NotFound, "there is no function `{name}`"),
        }
    }
}

impl Routines for Library<'_> {
    fn find(&self, name: &str, caller: &Environment) -> Result<Option<Arc<Routine>>> {
        let Some(name) = self.full_name(name, caller.schema, caller.sees_session) else {
            return Ok(None);
        };
        if let Some(bound) = self.bound.get(&name) {
            return Ok(Some(bound.clone()));
        }
        // Only the calls in queries are bound, and not those in rules or options.
        let function = self.function(&name)?;
        if function.reads_data() {
            bail!(
                Unsupported,
                "`{name}` reads a table, so only a query can call it"
            );
        }
        Ok(Some(function.over(Vec::new())))
    }

    fn names(&self, schema: &SchemaName) -> Vec<String> {
        let spelled = |name: &TableName| {
            if name.schema == *schema {
                name.table.clone()
            } else {
                name.to_string()
            }
        };
        let stored = self.catalog.functions.keys().map(spelled);
        stored.chain(self.temporary.keys().cloned()).collect()
    }
}

impl Binder<'_> {
    /// Binds the functions in SQL that these parts of a statement call.
    pub(crate) async fn bind_calls(
        &mut self,
        parts: &[AstNode<'_>],
        schema: &SchemaName,
    ) -> Result<()> {
        if self.library.is_empty() {
            return Ok(());
        }
        let calls = parts.iter().flat_map(|part| part.calls());
        for called in calls.map(|call| &call.function).collect::<Vec<_>>() {
            if let Some(name) = self
                .library
                .full_name(&called.name, schema, self.sees_session)
                && !functions::names().contains(&called.name.as_str())
            {
                self.bind_call(name).await.at(&called.span)?;
            }
        }
        Ok(())
    }

    async fn bind_call(&mut self, name: TableName) -> Result<()> {
        if self.library.catalog.functions.contains_key(&name) {
            self.authorize("EXECUTE", &Object::Function(name.clone()))?;
        }
        if !self.library.bound.contains_key(&name) {
            let routine = self.routine(&self.library.function(&name)?).await?;
            self.library.bound.insert(name, routine);
        }
        Ok(())
    }

    /// Checks a function's body, and gives the columns of its result.
    pub(crate) async fn result_of(&mut self, function: &Function) -> Result<Vec<Column>> {
        let routine = self.routine(function).await?;
        self.resolve(&[], &function.schema, |resolver| {
            resolver.result_of(&routine)
        })
    }

    /// Binds all that a function reads and calls. The future is boxed, as those are bound in turn.
    fn routine<'b>(&'b mut self, function: &'b Function) -> BoxFuture<'b, Result<Arc<Routine>>> {
        async move {
            let name = &function.name;
            if self.open_functions.contains(name) {
                bail!(
                    Invalid,
                    "the function `{}` calls itself, in a cycle",
                    name.table
                );
            }
            if self.open_functions.len() == MAX_CALL_DEPTH {
                bail!(Limit, "functions nest more than {MAX_CALL_DEPTH} deep");
            }
            self.open_functions.push(name.clone());
            let saw_session = self.sees_session;
            self.sees_session &= function.definition.is_temporary;
            let dialect = std::mem::replace(&mut self.dialect, function.dialect);
            let body = [function.body()];
            let inputs = self.inputs_of(&body, &function.inputs, &function.schema);
            let inputs = inputs.await;
            self.dialect = dialect;
            self.sees_session = saw_session;
            self.open_functions.pop();
            Ok(function.over(inputs?))
        }
        .boxed()
    }
}
