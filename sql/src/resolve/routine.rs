//! Calls of functions that are written in SQL. A call is replaced by the function's body, in which
//! each parameter stands for its argument.

use std::sync::Arc;

use datafusion::common::tree_node::TreeNode;
use itertools::Itertools;

use super::columns::NamedValue;
use super::scope::{Clause, Scope};
use super::subquery::seen_from_inside;
use super::{Environment, Resolver};
use crate::diagnostic::{At, Kind, Result, bail, count};
use crate::dialect::Dialect;
use crate::name::{SchemaName, same};
use crate::relation::{Column, Relation};
use crate::syntax::ast::{Call, CreateFunction, Expr, ExprKind, FunctionResult, Parameter};
use crate::value::Value;

/// How deep functions may call each other.
pub const MAX_CALL_DEPTH: usize = 32;
/// The most nodes that a call may have once it is written out. A body may use a parameter twice.
const MAX_CALL_SIZE: usize = 50_000;

/// A function, with all that it takes to resolve its body.
pub struct Routine {
    pub definition: Arc<CreateFunction>,
    /// The rows of each input of its body.
    pub inputs: Vec<Relation>,
    /// The schema that completes the names in it.
    pub schema: SchemaName,
    pub dialect: Dialect,
    /// A text that changes when its definition does.
    pub fingerprint: String,
}

/// The call whose body is being resolved.
#[derive(Default)]
pub(super) struct Frame {
    /// The function's own name, which may qualify a parameter.
    function: String,
    arguments: Vec<NamedValue>,
    /// How many calls are open, with this one.
    depth: usize,
}

impl Frame {
    pub(super) fn is_open(&self) -> bool {
        self.depth > 0
    }
}

impl Resolver<'_> {
    /// The function in SQL that a call names, if it names one.
    pub(super) fn routine(&self, call: &Call) -> Result<Option<Arc<Routine>>> {
        let environment = &self.environment;
        let found = environment.routines.find(&call.function.name, environment);
        found.at(&call.function.span)
    }

    /// Resolves a call of a scalar function.
    pub(super) fn scalar_routine(
        &mut self,
        routine: &Routine,
        call: &Call,
        scope: &mut Scope,
    ) -> Result<Value> {
        let arguments = self.routine_arguments(routine, call, scope)?;
        self.scalar_body(routine, arguments, scope)
    }

    /// Resolves a call of a table function.
    pub(super) fn table_routine(&mut self, routine: &Routine, call: &Call) -> Result<Relation> {
        let arguments = self.routine_arguments(routine, call, &mut Scope::new(&[], "FROM"))?;
        self.table_body(routine, arguments)
    }

    /// Resolves a function's body by itself, and gives the columns of its result. A scalar
    /// function has one.
    pub fn result_of(&mut self, routine: &Routine) -> Result<Vec<Column>> {
        let mut columns = Vec::new();
        let mut nulls = Vec::new();
        for parameter in &routine.definition.parameters {
            if let Some(default) = &parameter.default {
                let value = self.scalar(default, &[], "DEFAULT")?;
                self.as_parameter(value, parameter).at(&default.span)?;
            }
            columns.push(Column::new("", parameter.data_type.clone()));
            nulls.push(Value::null(&parameter.data_type));
        }
        if let FunctionResult::Table { .. } = routine.definition.result {
            return Ok(self.table_body(routine, nulls)?.columns);
        }
        let arguments = columns.iter().map(Column::value).collect();
        let value = self.scalar_body(routine, arguments, &Scope::new(&columns, "RETURN"))?;
        Ok(vec![Column::new("", value.ty)])
    }

    /// The value of each parameter: by position, by name, or else its default.
    fn routine_arguments(
        &mut self,
        routine: &Routine,
        call: &Call,
        scope: &mut Scope,
    ) -> Result<Vec<Value>> {
        let parameters = &routine.definition.parameters;
        let mut values = Vec::new();
        for (parameter, given) in parameters.iter().zip(match_arguments(call, parameters)?) {
            let value = match (given, &parameter.default) {
                (Some(expr), _) => {
                    let value = self.expr(expr, scope)?;
                    self.as_parameter(value, parameter).at(&expr.span)?
                }
                (None, Some(default)) => {
                    let value = self.scalar(default, &[], "DEFAULT")?;
                    self.as_parameter(value, parameter)?
                }
                (None, None) => bail!(
                    Invalid,
                    "`{}` needs a value for its parameter `{}`",
                    call.function.name,
                    parameter.name.name
                ),
            };
            values.push(value);
        }
        Ok(values)
    }

    fn as_parameter(&self, value: Value, parameter: &Parameter) -> Result<Value> {
        let what = format!("`{}`", parameter.name.name);
        value.convert_for(&what, &parameter.data_type, self.dialect)
    }

    fn scalar_body(
        &mut self,
        routine: &Routine,
        arguments: Vec<Value>,
        caller: &Scope,
    ) -> Result<Value> {
        let name = routine.definition.name.last();
        let FunctionResult::Scalar { data_type, value } = &routine.definition.result else {
            bail!(Invalid, "`{name}` gives a table, so it stands after FROM");
        };
        // The arguments read the caller's columns, which the body itself cannot name.
        let unnamed = |column: &Column| Column {
            name: String::new(),
            hidden: true,
            ..column.clone()
        };
        let mut scope = Scope {
            columns: caller.readable_columns().map(unnamed).collect(),
            clause: Clause::plain("a function's body"),
            lambda_inputs: caller.lambda_inputs.clone(),
            ..Scope::default()
        };
        let result = self.inside(routine, arguments, |body| body.expr(value, &mut scope))?;
        let mut size = 0;
        let is_too_large = result.expr.exists(|_| {
            size += 1;
            Ok(size > MAX_CALL_SIZE)
        })?;
        if is_too_large {
            bail!(
                Limit,
                "`{name}` is too large once its calls are written out"
            );
        }
        match data_type {
            Some(ty) => result
                .convert_for("the result", ty, routine.dialect)
                .at(&value.span),
            None => Ok(result),
        }
    }

    fn table_body(&mut self, routine: &Routine, arguments: Vec<Value>) -> Result<Relation> {
        let name = routine.definition.name.last();
        let FunctionResult::Table { columns, query } = &routine.definition.result else {
            bail!(
                Invalid,
                "`{name}` gives one value, so it cannot stand after FROM"
            );
        };
        let mut rows = self.inside(routine, arguments, |body| body.query(query))?;
        if !columns.is_empty() {
            if columns.len() != rows.columns.len() {
                let declared = count(columns.len() as u64, "column");
                let found = rows.columns.len();
                bail!(Invalid at query.span, "`{name}` returns {declared}, and this has {found}");
            }
            let mut outputs = Vec::new();
            for (column, value) in columns.iter().zip(rows.values()) {
                let value = self.as_parameter(value, column).at(&column.name.span)?;
                outputs.push((&column.name.name, value));
            }
            rows = rows.select(outputs)?;
        }
        Ok(rows.qualified(&[name.to_owned()]))
    }

    /// Runs `work` with a resolver for the function's body.
    fn inside<T>(
        &mut self,
        routine: &Routine,
        arguments: Vec<Value>,
        work: impl FnOnce(&mut Resolver) -> Result<T>,
    ) -> Result<T> {
        let function = routine.definition.name.last().to_owned();
        if self.frame.depth == MAX_CALL_DEPTH {
            bail!(
                Limit,
                "`{function}` calls itself, or functions nest more than {MAX_CALL_DEPTH} deep"
            );
        }
        self.effects
            .fingerprints
            .insert(routine.fingerprint.clone());
        let environment = Environment {
            schema: &routine.schema,
            sees_session: self.environment.sees_session && routine.definition.is_temporary,
            ..self.environment
        };
        let parameters = routine.definition.parameters.iter();
        let names = parameters.map(|parameter| parameter.name.name.clone());
        let mut body = Resolver::new(&routine.inputs, environment, self.effects, routine.dialect);
        body.frame = Frame {
            function,
            arguments: names.zip(arguments).collect(),
            depth: self.frame.depth + 1,
        };
        let result = work(&mut body);
        self.unknown_names.append(&mut body.unknown_names);
        self.warnings.append(&mut body.warnings);
        result
    }

    /// The argument that a name starts with, and the fields that follow it.
    pub(super) fn argument<'p>(
        &self,
        parts: &'p [String],
    ) -> Result<Option<(Value, &'p [String])>> {
        let named = |name: &str| {
            let mut arguments = self.frame.arguments.iter();
            arguments.find(|(own, _)| same(own, name))
        };
        let (value, fields) = match parts {
            [function, name, fields @ ..]
                if same(function, &self.frame.function)
                    && let Some((_, value)) = named(name) =>
            {
                (value.clone(), fields)
            }
            [name, fields @ ..] if let Some((_, value)) = named(name) => (value.clone(), fields),
            _ => return Ok(None),
        };
        let is_of_outer_row = value.expr.contains_outer();
        let is_constant = !is_of_outer_row && !value.expr.any_column_refs();
        match &self.outer_scopes[..] {
            _ if is_constant => Ok(Some((value, fields))),
            [] => Ok(Some((value, fields))),
            [caller] if !is_of_outer_row => Ok(Some((seen_from_inside(value, caller)?, fields))),
            _ => bail!(
                Unsupported,
                "a parameter inside a subquery of a subquery is not supported"
            ),
        }
    }
}

/// For each parameter, the argument that a call gives it.
fn match_arguments<'c>(call: &'c Call, parameters: &[Parameter]) -> Result<Vec<Option<&'c Expr>>> {
    let function = &call.function.name;
    let mut given = vec![None; parameters.len()];
    let mut has_named = false;
    for (position, argument) in call.args.iter().enumerate() {
        let ExprKind::Keyword(name, value) = &*argument.kind else {
            if has_named {
                bail!(Invalid at argument.span, "after a named argument, each needs its name");
            }
            let Some(slot) = given.get_mut(position) else {
                let most = count(parameters.len() as u64, "argument");
                bail!(
                    Invalid,
                    "`{function}` takes {most}, not {}",
                    call.args.len()
                );
            };
            *slot = Some(argument);
            continue;
        };
        has_named = true;
        let names = parameters.iter().map(|parameter| &parameter.name.name);
        let Some((index, _)) = names.clone().find_position(|own| same(own, &name.name)) else {
            let message = format!("`{function}` has no parameter `{}`", name.name);
            let error = Kind::NotFound.error(message).at(&name.span);
            return Err(error.suggest(&name.name, names));
        };
        if given[index].replace(value).is_some() {
            bail!(Duplicate at name.span, "`{}` is given twice", name.name);
        }
    }
    Ok(given)
}
