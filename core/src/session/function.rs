//! CREATE, DESCRIBE and DROP of functions in SQL.

use datafusion::arrow::array::RecordBatch;
use itertools::Itertools;
use lakeloom_sql::diagnostic::{At, Kind, Result, bail};
use lakeloom_sql::name::TableName;
use lakeloom_sql::syntax::ast::{CreateFunction, FunctionResult, Parameter, Path, Securable};
use lakeloom_sql::{functions, rows, types};
use serde_json::json;

use super::Execution;
use crate::bind::{Function, Names, Purpose};
use crate::storage::about::Object;
use crate::storage::access::MANAGE;
use crate::storage::catalog::{Catalog, Definition};

impl Execution<'_> {
    pub(super) async fn create_function(&mut self, create: &CreateFunction) -> Result<String> {
        let mut name = create.name.table_in(&self.session.schema)?;
        let exists = if create.is_temporary {
            self.check_temporary_name(&create.name, &name.table)?;
            name = self.session.temporary_name(&name.table);
            self.session.names.functions.contains_key(&name.table)
        } else {
            self.request
                .lakehouse
                .require_schema(&name.schema)
                .at(&create.name.span)?;
            self.request
                .lakehouse
                .catalog()
                .functions
                .contains_key(&name)
        };
        if exists && !create.replace {
            if create.if_not_exists {
                return Ok(format!("The function {name} already exists"));
            }
            let error =
                Kind::Duplicate.error(format!("the function `{}` already exists", name.table));
            return Err(error
                .at(&create.name.span)
                .help("write CREATE OR REPLACE, or add IF NOT EXISTS"));
        }
        let function = Function::new(name.clone(), self.statement, &self.session.schema)?;
        if create.is_temporary {
            self.binder().result_of(&function).await?;
            self.session.names.functions.insert(name.table, function);
            return Ok(String::new());
        }
        self.store_function(create, &function, exists).await?;
        Ok(format!("Created function {name}"))
    }

    fn check_temporary_name(&self, path: &Path, name: &str) -> Result<()> {
        if path.parts.len() > 1 {
            bail!(Invalid at path.span, "a temporary function belongs to no schema, so its name has no periods");
        }
        if functions::names().contains(&name) || self.request.context.functions.get(name).is_some()
        {
            bail!(Duplicate at path.span, "`{name}` is built in, or Python has registered it");
        }
        Ok(())
    }

    async fn store_function(
        &self,
        create: &CreateFunction,
        function: &Function,
        exists: bool,
    ) -> Result<()> {
        let name = &function.name;
        let object = Object::Function(name.clone());
        if exists {
            self.authorize(MANAGE, &object)?;
        } else {
            self.authorize("CREATE FUNCTION", &Object::Schema(name.schema.clone()))?;
        }
        self.check_reads_no_temporary_view("function")?;
        // The function is going to read with its creator's rights.
        self.binder()
            .inputs(&self.statement.inputs, &self.session.schema)
            .await?;
        self.binder_over(&Names::default(), Purpose::Statement)
            .result_of(function)
            .await?;
        let definition = Definition {
            body: create.body.text().to_owned(),
            schema: self.session.schema.clone(),
            dialect: self.statement.dialect,
        };
        let store = |catalog: &mut Catalog| {
            if catalog
                .functions
                .insert(name.clone(), definition.clone())
                .is_none()
            {
                catalog.set_creator(&object, &self.session.user());
            }
            Ok(())
        };
        self.request.lakehouse.update_catalog(store).await
    }

    pub(super) async fn drop_function(
        &mut self,
        path: &Path,
        if_exists: bool,
        is_temporary: bool,
    ) -> Result<String> {
        let name = path.table_in(&self.session.schema)?;
        let object = Object::Function(name.clone());
        let found = self.request.lakehouse.require(&object);
        let may_be_temporary = path.parts.len() == 1 && (is_temporary || found.is_err());
        if may_be_temporary && self.session.names.functions.remove(&name.table).is_some() {
            return Ok(String::new());
        }
        if if_exists && (is_temporary || found.is_err()) {
            return Ok(format!("There is no function {}", name.table));
        }
        if is_temporary {
            bail!(NotFound at path.span, "there is no temporary function `{}`", name.table);
        }
        found.at(&path.span)?;
        self.authorize(MANAGE, &object)?;
        let remove = |catalog: &mut Catalog| {
            check_guards_nothing(&name, catalog)?;
            catalog.functions.remove(&name);
            Ok(())
        };
        self.request.lakehouse.update_catalog(remove).await?;
        Ok(format!("Dropped function {name}"))
    }

    pub(super) async fn describe_function(
        &self,
        securable: &Securable,
        is_extended: bool,
    ) -> Result<RecordBatch> {
        let written = securable.name.parts.join(".").to_lowercase();
        let facts = match self.session.names.functions.get(&written) {
            Some(temporary) => {
                self.function_facts(temporary, &written, is_extended)
                    .await?
            }
            None if functions::names().contains(&written.as_str()) => {
                vec![
                    ("Function", vec![written]),
                    ("Type", vec!["BUILT-IN".into()]),
                ]
            }
            None => {
                self.object(securable)?;
                let name = securable.name.table_in(&self.session.schema)?;
                let function =
                    Function::stored(&name, &self.request.lakehouse.catalog().functions[&name])?;
                self.function_facts(&function, &name.to_string(), is_extended)
                    .await?
            }
        };
        let width = if is_extended {
            "Deterministic:"
        } else {
            "Function:"
        }
        .len();
        let mut lines = Vec::new();
        for (label, values) in facts {
            let mut label = format!("{label}:");
            for value in values {
                lines.push(json!([format!("{label:width$} {value}")]));
                label.clear();
            }
        }
        rows::batch("function_desc STRING", lines)
    }

    /// Each label of DESCRIBE FUNCTION, with its lines.
    async fn function_facts(
        &self,
        function: &Function,
        name: &str,
        is_extended: bool,
    ) -> Result<Vec<(&'static str, Vec<String>)>> {
        let definition = &function.definition;
        let result = self.binder().result_of(function).await?;
        let mut returns = Vec::new();
        for column in &result {
            returns.push(
                format!("{} {}", column.name, types::as_schema(&column.ty))
                    .trim()
                    .to_owned(),
            );
        }
        let kind = match definition.result {
            FunctionResult::Scalar { .. } => "SCALAR",
            FunctionResult::Table { .. } => "TABLE",
        };
        let parameters = definition.parameters.iter();
        let mut inputs = parameters
            .map(|parameter| spelled(parameter, is_extended))
            .collect_vec();
        if inputs.is_empty() {
            inputs.push("()".into());
        }
        let mut facts = vec![
            ("Function", vec![name.to_owned()]),
            ("Type", vec![kind.to_owned()]),
            ("Input", inputs),
            ("Returns", returns),
        ];
        if is_extended {
            let about = self
                .request
                .lakehouse
                .catalog()
                .about(&Object::Function(function.name.clone()));
            let comment = about.comment.clone().or(definition.comment.clone());
            let access = if function.reads_data() {
                "READS SQL DATA"
            } else {
                "CONTAINS SQL"
            };
            facts.push(("Comment", Vec::from_iter(comment)));
            facts.push(("Data Access", vec![access.to_owned()]));
            facts.push(("Owner", vec![about.owner().to_owned()]));
            facts.push(("Body", vec![definition.result.span().text().to_owned()]));
        }
        Ok(facts)
    }
}

fn spelled(parameter: &Parameter, is_extended: bool) -> String {
    let mut text = format!(
        "{} {}",
        parameter.name.name,
        types::as_schema(&parameter.data_type)
    );
    if is_extended && let Some(default) = &parameter.default {
        text += &format!(" DEFAULT {}", default.span.text());
    }
    if is_extended && let Some(comment) = &parameter.comment {
        text += &format!(" '{comment}'");
    }
    text
}

/// Fails if a table has the function as its row filter or as a mask, and would become unreadable.
fn check_guards_nothing(function: &TableName, catalog: &Catalog) -> Result<()> {
    for (object, about) in &catalog.about {
        if about.guards().any(|guard| guard.function == *function) {
            let error = Kind::Invalid.error(format!(
                "the {object} has `{function}` as its row filter or as a mask"
            ));
            return Err(error.help("drop that first, with ALTER TABLE"));
        }
    }
    Ok(())
}
