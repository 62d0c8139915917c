//! Function calls.

use datafusion::arrow::datatypes::DataType;

use super::scope::Scope;
use super::{Clock, Resolver, generator, naming};
use crate::diagnostic::{Kind, Result, bail, count};
use crate::functions::{self, Args, Body, structs};
use crate::syntax::ast::{Call, Expr, ExprKind};
use crate::types;
use crate::value::Value;

impl Resolver<'_> {
    pub(super) fn call(&mut self, call: &Call, scope: &mut Scope) -> Result<Value> {
        let name = call.function.name.as_str();
        if let Some(function) = self.functions.get(name) {
            self.effects
                .fingerprints
                .insert(function.fingerprint.clone());
            return Ok(function.call(self.args(call, &(0..=usize::MAX), scope)?));
        }
        let function = functions::lookup(name);
        let is_scalar = function.is_some_and(|function| matches!(function.body, Body::Scalar(_)));
        if is_scalar
            && (call.distinct
                || call.filter.is_some()
                || call.over.is_some()
                || !call.within.is_empty())
        {
            bail!(
                Invalid,
                "`{name}` is not an aggregate, so it takes no DISTINCT, FILTER or OVER"
            );
        }
        if function.is_some_and(|function| matches!(function.body, Body::Aggregate(_)))
            && let Some(value) = self.outer_aggregate(call, scope)?
        {
            return Ok(value);
        }
        if let Some(value) = self.special_call(call, scope)? {
            return Ok(value);
        }
        let Some(function) = function else {
            let error = Kind::NotFound
                .error(format!("there is no function `{name}`"))
                .at(&call.function.span);
            self.unknown.push(error.suggest(name, functions::names()));
            return Ok(Value::null(&DataType::Null));
        };
        match function.body {
            Body::Scalar(body) => body(self.args(call, &function.arity, scope)?),
            Body::Aggregate(body) => self.aggregate_call(call, &function.arity, body, scope),
            Body::Window(body) => self.window_call(call, &function.arity, body, scope),
        }
    }

    pub(super) fn args(
        &mut self,
        call: &Call,
        arity: &std::ops::RangeInclusive<usize>,
        scope: &mut Scope,
    ) -> Result<Args> {
        let mut args = Args::new(&call.function.name, [], self.dialect);
        for arg in &call.args {
            let values = match &*arg.kind {
                ExprKind::Star { qualifier, .. }
                    if args.name == "count"
                        && !qualifier.is_empty()
                        && call.args.len() == 1
                        && !call.distinct =>
                {
                    let error = Kind::Invalid
                        .error(format!("Spark refuses `count({})`", arg.span.text()))
                        .at(&arg.span);
                    return Err(error.help(
                        "write count(*), or count(column) for the rows that have a value in it",
                    ));
                }
                ExprKind::Star { qualifier, .. }
                    if args.name == "count" && qualifier.is_empty() && !call.distinct =>
                {
                    vec![Value::literal(1)]
                }
                ExprKind::Star { .. } => self
                    .expand(arg, scope)?
                    .into_iter()
                    .map(|(_, value)| value)
                    .collect(),
                _ => vec![self.expr(arg, scope)?],
            };
            args.spans.extend(values.iter().map(|_| arg.span.clone()));
            args.values.extend(values);
        }
        let wanted = match (*arity.start(), *arity.end()) {
            _ if arity.contains(&args.count()) => return Ok(args),
            (least, usize::MAX) => format!("at least {}", count(least as u64, "argument")),
            (least, most) if least == most => count(least as u64, "argument"),
            (least, most) => format!("{least} to {most} arguments"),
        };
        bail!(
            Invalid,
            "`{}` takes {wanted}, not {}",
            args.name,
            args.count()
        )
    }

    /// Functions that need more than their arguments' values.
    fn special_call(&mut self, call: &Call, scope: &mut Scope) -> Result<Option<Value>> {
        let name = call.function.name.as_str();
        Ok(Some(match (name, &call.args[..]) {
            (_, []) if let Some(value) = self.environment(name) => value,
            ("unix_timestamp", []) => self
                .read_clock(Clock::Instant)
                .cast(&DataType::Int64, self.dialect),
            ("input_file_name", []) => self.name(
                &["_metadata".into(), "file_path".into()],
                &call.function.span,
                scope,
            )?,
            ("date" | "to_date", [text])
                if let Some(value) = self.special_time(text, &DataType::Date32) =>
            {
                value
            }
            ("timestamp" | "to_timestamp", [text])
                if let Some(value) = self.special_time(text, &types::timestamp()) =>
            {
                value
            }
            ("struct", _) => self.make_struct(&call.args, scope)?,
            ("grouping", [_]) => self
                .grouping_id(&call.args, scope)?
                .cast(&DataType::Int8, self.dialect),
            ("grouping_id", _) => self.grouping_id(&call.args, scope)?,
            ("window" | "session_window", _) => match scope
                .columns
                .iter()
                .rfind(|it| it.hidden && it.name == name)
            {
                Some(window) => window.value(),
                None => bail!(
                    Invalid,
                    "`{name}` must stand by itself in GROUP BY or in the SELECT list"
                ),
            },
            ("arrays_zip", [_, ..]) => {
                let name = |(index, arg): (usize, &Expr)| match &*arg.kind {
                    ExprKind::Name(_) | ExprKind::Field(..) => {
                        member_name(arg, scope, self.dialect)
                    }
                    _ => index.to_string(),
                };
                let names = call.args.iter().enumerate().map(name).collect();
                functions::zip_arrays(self.args(call, &(1..=usize::MAX), scope)?, names)?
            }
            _ if let Some(value) = self.higher_order_call(call, scope)? => value,
            _ if generator::is_generator(name) => {
                let error = Kind::Invalid.error(format!(
                    "`{name}` makes rows, so it cannot be part of an expression"
                ));
                return Err(error
                    .help("give it a place of its own in the SELECT list, or use LATERAL VIEW"));
            }
            _ if functions::lookup(name).is_none() && functions::names().contains(&name) => {
                bail!(
                    Invalid,
                    "`{name}` does not take {}",
                    count(call.args.len() as u64, "argument")
                )
            }
            _ => return Ok(None),
        }))
    }

    pub(super) fn environment(&mut self, function: &str) -> Option<Value> {
        Some(match function {
            "current_date" | "curdate" => self.read_clock(Clock::Date),
            "current_timestamp" | "now" => self.read_clock(Clock::Instant),
            "localtimestamp" => self
                .read_clock(Clock::Instant)
                .cast(&types::TIMESTAMP_NTZ, self.dialect),
            "current_user" | "session_user" | "user" => Value::literal("lakeloom"),
            "current_catalog" => Value::literal(self.schema.catalog.as_str()),
            "current_schema" | "current_database" => Value::literal(self.schema.schema.as_str()),
            _ => return None,
        })
    }

    fn make_struct(&mut self, args: &[Expr], scope: &mut Scope) -> Result<Value> {
        let mut members = Vec::new();
        for arg in args {
            match &*arg.kind {
                ExprKind::Star { .. } | ExprKind::Named(..) => {
                    members.extend(self.expand(arg, scope)?)
                }
                ExprKind::Name(_) | ExprKind::Field(..) => members.push((
                    member_name(arg, scope, self.dialect),
                    self.expr(arg, scope)?,
                )),
                _ => members.push((format!("col{}", members.len() + 1), self.expr(arg, scope)?)),
            }
        }
        Ok(structs::make(members))
    }
}

fn member_name(expr: &Expr, scope: &Scope, dialect: crate::dialect::Dialect) -> String {
    if let ExprKind::Field(_, field) = &*expr.kind {
        field.name.clone()
    } else {
        naming::column_name(expr, scope, dialect)
    }
}
