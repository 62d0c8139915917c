//! Function calls: their arguments, and which of the kinds of function a name stands for.

use std::ops::RangeInclusive;
use std::sync::Arc;

use datafusion::arrow::array::{AsArray, BooleanArray};
use datafusion::arrow::datatypes::DataType;

use super::generator::is_generator;
use super::scope::Scope;
use super::time_window::is_time_window;
use super::{Resolver, naming};
use crate::conf::Conf;
use crate::diagnostic::{At, Error, Kind, Result, bail, count};
use crate::functions::{self, Args, Implementation, structs};
use crate::name::same;
use crate::syntax::ast::{Call, Expr, ExprKind};
use crate::types;
use crate::user::User;
use crate::value::Value;

impl Resolver<'_> {
    /// Resolves a call. Python's functions come first, then the special ones, then the other built-in
    /// ones, and last those in SQL.
    pub(super) fn call(&mut self, call: &Call, scope: &mut Scope) -> Result<Value> {
        let name = call.function.name.as_str();
        if let Some(function) = self.environment.python.get(name) {
            let fingerprint = function.fingerprint.clone();
            self.effects.fingerprints.insert(fingerprint);
            return Ok(function.call(self.args(call, &(0..=usize::MAX), scope)?));
        }
        let function = functions::lookup(name);
        match function.map(|function| function.body) {
            Some(Implementation::Scalar(_)) if has_aggregate_clauses(call) => {
                return Err(takes_no_clauses(name));
            }
            Some(Implementation::Aggregate(_)) => {
                if let Some(value) = self.outer_aggregate(call, scope)? {
                    return Ok(value);
                }
            }
            _ => {}
        }
        if let Some(value) = self.special_call(call, scope)? {
            return Ok(value);
        }
        if is_generator(name) {
            let message = format!("`{name}` makes rows, so it cannot be part of an expression");
            let help = "give it a place of its own in the SELECT list, or use LATERAL VIEW";
            return Err(Kind::Invalid.error(message).help(help));
        }
        let Some(function) = function else {
            return match self.routine(call)? {
                Some(_) if has_aggregate_clauses(call) => Err(takes_no_clauses(name)),
                Some(routine) => self.scalar_routine(&routine, call, scope),
                None => self.unknown_function(call),
            };
        };
        match function.body {
            Implementation::Scalar(body) => body(self.args(call, &function.arity, scope)?),
            Implementation::Aggregate(body) => {
                self.aggregate_call(call, &function.arity, body, scope)
            }
            Implementation::Window(body) => self.window_call(call, &function.arity, body, scope),
        }
    }

    /// Resolves a call's arguments, and checks their number.
    pub(super) fn args(
        &mut self,
        call: &Call,
        arity: &RangeInclusive<usize>,
        scope: &mut Scope,
    ) -> Result<Args> {
        let mut args = Args::new(&call.function.name, [], self.dialect);
        for arg in &call.args {
            let values = if counts_rows(call, arg)? {
                vec![Value::literal(1)]
            } else {
                self.list_entry(arg, scope)?
            };
            args.spans.extend(values.iter().map(|_| arg.span.clone()));
            args.values.extend(values);
        }
        check_arity(&args, arity)?;
        Ok(args)
    }

    /// Resolves the functions that need more than their arguments' values. None for the others.
    fn special_call(&mut self, call: &Call, scope: &mut Scope) -> Result<Option<Value>> {
        let name = call.function.name.as_str();
        let value = match (name, &call.args[..]) {
            (_, []) if let Some(value) = self.session_value(name) => value,
            ("is_member" | "is_account_group_member", [group]) => self.is_member(group, scope)?,
            ("unix_timestamp", []) => self.now().cast(&DataType::Int64, self.dialect),
            ("input_file_name", []) if let Some(path) = self.file_path(&scope.columns) => path,
            ("input_file_name", []) => {
                let file_path = ["_metadata".into(), "file_path".into()];
                self.name(&file_path, &call.function.span, scope)?
            }
            ("date" | "to_date", [text]) => return Ok(self.special_time(text, &DataType::Date32)),
            ("timestamp" | "to_timestamp", [text]) => {
                return Ok(self.special_time(text, &types::timestamp()));
            }
            ("struct", members) => self.make_struct(members, scope)?,
            ("grouping", [_]) => {
                let bit = self.grouping_id(&call.args, scope)?;
                bit.cast(&DataType::Int8, self.dialect)
            }
            ("grouping_id", keys) => self.grouping_id(keys, scope)?,
            ("arrays_zip", [_, ..]) => self.arrays_zip(call, scope)?,
            _ if is_time_window(name) => time_window_column(name, scope)?,
            _ => return self.higher_order_call(call, scope),
        };
        Ok(Some(value))
    }

    /// The value of a function that reads the clock or the session. None for any other.
    pub(super) fn session_value(&mut self, function: &str) -> Option<Value> {
        let schema = self.environment.schema;
        let value = match function {
            "current_date" | "curdate" => self.today(),
            "current_timestamp" | "now" => self.now(),
            "localtimestamp" => self.now().cast(&types::TIMESTAMP_NTZ, self.dialect),
            "current_user" | "session_user" | "user" => Value::literal(self.user().name.as_str()),
            "current_catalog" => Value::literal(schema.catalog.as_str()),
            "current_schema" | "current_database" => Value::literal(schema.schema.as_str()),
            _ => return None,
        };
        Some(value)
    }

    /// The current user, on whom the result depends from now on.
    fn user(&mut self) -> &User {
        let user = self.environment.user;
        if *user != User::of(&Conf::new()) {
            self.effects.fingerprints.insert(format!("{user:?}"));
        }
        user
    }

    /// Whether the current user is in a `group`.
    fn is_member(&mut self, group: &Expr, scope: &mut Scope) -> Result<Value> {
        let args = Args::new("is_member", [self.expr(group, scope)?], self.dialect);
        let groups = self.user().groups.clone();
        let test = args.kernel_with(
            groups,
            &[DataType::Utf8],
            DataType::Boolean,
            |groups, columns| {
                let is_among = |name: &str| groups.iter().any(|group| same(group, name));
                let names = columns[0].as_string::<i32>();
                Ok(Arc::new(BooleanArray::from_unary(names, is_among)))
            },
        );
        test.at(&group.span)
    }

    /// Reports a call that no function fits. An unknown name is noted, and stands as NULL.
    fn unknown_function(&mut self, call: &Call) -> Result<Value> {
        let name = call.function.name.as_str();
        let is_special = functions::names().contains(&name);
        if is_special {
            let given = count(call.args.len() as u64, "argument");
            bail!(Invalid, "`{name}` does not take {given}");
        }
        let mut known = self.environment.routines.names(self.environment.schema);
        known.extend(functions::names().iter().map(|name| name.to_string()));
        let error = Kind::NotFound
            .error(format!("there is no function `{name}`"))
            .at(&call.function.span)
            .suggest(name, known);
        self.unknown_names.push(error);
        Ok(Value::null(&DataType::Null))
    }

    fn make_struct(&mut self, args: &[Expr], scope: &mut Scope) -> Result<Value> {
        let mut members = Vec::new();
        for arg in args {
            if matches!(*arg.kind, ExprKind::Star { .. } | ExprKind::Named(..)) {
                members.extend(self.expand(arg, scope)?);
                continue;
            }
            let own_name = self.own_name(arg, scope);
            let name = own_name.unwrap_or_else(|| format!("col{}", members.len() + 1));
            members.push((name, self.expr(arg, scope)?));
        }
        Ok(structs::make(members))
    }

    fn arrays_zip(&mut self, call: &Call, scope: &mut Scope) -> Result<Value> {
        let mut names = Vec::new();
        for (index, arg) in call.args.iter().enumerate() {
            let own_name = self.own_name(arg, scope);
            names.push(own_name.unwrap_or_else(|| index.to_string()));
        }
        functions::zip_arrays(self.args(call, &(1..=usize::MAX), scope)?, names)
    }

    /// The name that a column or a field keeps in a new struct. None for what is computed.
    fn own_name(&self, expr: &Expr, scope: &Scope) -> Option<String> {
        match &*expr.kind {
            ExprKind::Name(_) => Some(naming::column_name(expr, scope, self.dialect)),
            ExprKind::Field(_, field) => Some(field.name.clone()),
            _ => None,
        }
    }
}

pub(super) fn is_aggregate(name: &str) -> bool {
    functions::lookup(name)
        .is_some_and(|function| matches!(function.body, Implementation::Aggregate(_)))
}

fn takes_no_clauses(name: &str) -> Error {
    let message = format!("`{name}` is not an aggregate, so it takes no DISTINCT, FILTER or OVER");
    Kind::Invalid.error(message)
}

fn has_aggregate_clauses(call: &Call) -> bool {
    call.distinct || call.filter.is_some() || call.over.is_some() || !call.within.is_empty()
}

/// Whether `arg` is the star of `count(*)`, which stands for no columns. `count(table.*)` fails.
fn counts_rows(call: &Call, arg: &Expr) -> Result<bool> {
    let ExprKind::Star { qualifier, .. } = &*arg.kind else {
        return Ok(false);
    };
    if call.function.name != "count" || call.distinct {
        return Ok(false);
    }
    if !qualifier.is_empty() && call.args.len() == 1 {
        let error = Kind::Invalid
            .error(format!("Spark refuses `count({})`", arg.span.text()))
            .help("write count(*), or count(column) for the rows that have a value in it");
        return Err(error.at(&arg.span));
    }
    Ok(qualifier.is_empty())
}

fn check_arity(args: &Args, arity: &RangeInclusive<usize>) -> Result<()> {
    let given = args.count();
    if arity.contains(&given) {
        return Ok(());
    }
    let least = *arity.start();
    let most = *arity.end();
    let wanted = if most == usize::MAX {
        format!("at least {}", count(least as u64, "argument"))
    } else if least == most {
        count(least as u64, "argument")
    } else {
        format!("{least} to {most} arguments")
    };
    bail!(Invalid, "`{}` takes {wanted}, not {given}", args.name)
}

/// The hidden column that [`Resolver::add_time_window`] has made for a call of this function.
fn time_window_column(name: &str, scope: &Scope) -> Result<Value> {
    let mut columns = scope.columns.iter();
    match columns.rfind(|column| column.hidden && column.name == name) {
        Some(window) => Ok(window.value()),
        None => bail!(
            Invalid,
            "`{name}` must stand by itself in GROUP BY or in the SELECT list"
        ),
    }
}
