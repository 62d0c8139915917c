//! Calls of functions that take a lambda. Each comes down to a walk over the items of one array.

use datafusion::arrow::datatypes::DataType::{self, Boolean, Int32};
use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::logical_expr::Expr as Plain;
use itertools::Itertools;

use super::Resolver;
use super::scope::Scope;
use crate::diagnostic::{At, Result, bail};
use crate::functions::higher_order::{self, Lambda};
use crate::functions::{self, Args, maps, structs};
use crate::plan::correlation;
use crate::relation::Column;
use crate::syntax::ast::{Call, Expr, ExprKind};
use crate::types;
use crate::value::Value;

/// What a lambda's parameters stand for, given the two columns that its compiled body reads.
type Parameters = fn([Value; 2]) -> Result<Vec<Value>>;

const BOTH: Parameters = |both| Ok(both.to_vec());
const FIRST: Parameters = |[first, _]| Ok(vec![first]);
const MEMBERS: Parameters = |[item, _]| {
    Ok(structs::members(&item)?
        .into_iter()
        .map(|(_, member)| member)
        .collect())
};

impl Resolver<'_> {
    /// None for any other function.
    pub(super) fn higher_order_call(
        &mut self,
        call: &Call,
        scope: &mut Scope,
    ) -> Result<Option<Value>> {
        let name = call.function.name.as_str();
        let plain = match name {
            "transform" | "filter" | "exists" | "forall" | "array_sort" => 1,
            "map_filter" | "transform_keys" | "transform_values" => 1,
            "zip_with" | "map_zip_with" | "aggregate" | "reduce" => 2,
            _ => return Ok(None),
        };
        let dialect = self.dialect;
        let lambdas = call.args.get(plain..).unwrap_or_default();
        let test = |body| Args::new(name, [body], dialect).get(0, &Boolean);
        if lambdas.is_empty() {
            return Ok(None);
        }
        let args = self.args(
            &Call {
                args: call.args[..plain].to_vec(),
                ..call.clone()
            },
            &(0..=plain),
            scope,
        )?;
        let mut over =
            |array: Value, parameters: Parameters, adapt: &dyn Fn(Value) -> Result<Value>| {
                let (array, item) = args.with([array]).array(0)?;
                Ok::<_, crate::diagnostic::Error>((
                    array,
                    self.lambda(&lambdas[0], [item, Int32], parameters, scope, adapt)?,
                ))
            };
        let transform = |(array, lambda)| higher_order::transform(array, lambda);
        let filter = |(array, lambda)| higher_order::filter(array, lambda);
        let exists = |(array, lambda)| higher_order::exists(array, lambda);
        Ok(Some(match (name, plain, lambdas.len()) {
            ("transform", 1, 1) => transform(over(args.value(0), BOTH, &Ok)?),
            ("filter", 1, 1) => filter(over(args.value(0), BOTH, &test)?),
            ("exists", 1, 1) => exists(over(args.value(0), FIRST, &test)?),
            ("forall", 1, 1) => Value::boolean(
                !exists(over(args.value(0), FIRST, &|body| {
                    Ok(Value::boolean(!test(body)?.expr))
                })?)
                .expr,
            ),
            ("zip_with", 2, 1) => transform(over(
                functions::zip_arrays(args.clone(), vec!["0".into(), "1".into()])?,
                MEMBERS,
                &Ok,
            )?),
            ("map_filter", 1, 1) => maps::from_entries(Args::new(
                name,
                [filter(over(maps::entries(args.clone())?, MEMBERS, &test)?)],
                dialect,
            ))?,
            ("transform_keys" | "transform_values", 1, 1) => {
                let changed = transform(over(maps::entries(args.clone())?, MEMBERS, &Ok)?);
                let sides = if name == "transform_keys" {
                    [changed, maps::values(args.clone())?]
                } else {
                    [maps::keys(args.clone())?, changed]
                };
                maps::from_arrays(Args::new(name, sides, dialect))?
            }
            ("map_zip_with", 2, 1) => {
                let triples = maps::zip(args.clone())?;
                let values = transform(over(triples.clone(), MEMBERS, &Ok)?);
                maps::from_arrays(Args::new(
                    name,
                    [structs::member(triples, "key", dialect)?, values],
                    dialect,
                ))?
            }
            ("array_sort", 1, 1) => {
                let (array, item) = args.array(0)?;
                let compare =
                    self.lambda(&lambdas[0], [item.clone(), item], BOTH, scope, &|body| {
                        Args::new(name, [body], dialect).get(0, &Int32)
                    })?;
                higher_order::sort(array, compare)
            }
            ("aggregate" | "reduce", 2, 1 | 2) => self.fold(args, lambdas, scope)?,
            _ => return Ok(None),
        }))
    }

    fn fold(&mut self, args: Args, lambdas: &[Expr], scope: &mut Scope) -> Result<Value> {
        let ((array, item), start) = (args.array(0)?, args.value(1));
        let step = self.lambda(
            &lambdas[0],
            [start.ty.clone(), item],
            BOTH,
            scope,
            &|body| {
                if types::without_names(&body.ty) != types::without_names(&start.ty) {
                    let (step, start) = (types::name(&body.ty), types::name(&start.ty));
                    bail!(
                        Type,
                        "each step gives {step}, but the start is {start}; cast the start"
                    );
                }
                Ok(body.cast(&start.ty, args.dialect))
            },
        )?;
        let (is_null, folded) = (array.is_null(), higher_order::fold(array, start, step));
        let Some(finish) = lambdas.get(1) else {
            return Ok(folded.null_if(is_null));
        };
        let finish = self.lambda(finish, [folded.ty.clone(), Int32], FIRST, scope, &Ok)?;
        let finished =
            higher_order::transform(functions::make_array(vec![folded], self.dialect)?, finish);
        Ok(functions::element(Args::new(
            "get",
            [finished, Value::literal(0)],
            self.dialect,
        ))?
        .null_if(is_null))
    }

    fn lambda(
        &mut self,
        expr: &Expr,
        types: [DataType; 2],
        parameters: Parameters,
        scope: &mut Scope,
        adapt: &dyn Fn(Value) -> Result<Value>,
    ) -> Result<Lambda> {
        // Any other expression is a lambda that does not use its parameters.
        let (names, body) = match &*expr.kind {
            ExprKind::Lambda(names, body) => (&names[..], body),
            _ => (&[][..], expr),
        };
        let inputs = types.map(|ty| Column::new("", ty).value());
        let (values, outer) = (parameters(inputs.clone())?, scope.parameters.len());
        if names.len() > values.len() {
            bail!(Invalid at expr.span, "this lambda has {} parameters, and can have {}", names.len(), values.len());
        }
        scope
            .parameters
            .extend(names.iter().map(|name| name.name.clone()).zip(values));
        scope.lambda_inputs.extend(inputs.clone());
        let value = self.expr(body, scope).and_then(adapt).at(&body.span);
        scope
            .lambda_inputs
            .truncate(scope.lambda_inputs.len() - inputs.len());
        scope.parameters.truncate(outer);
        let value = value?;
        if correlation::has_subquery(&value.expr) {
            bail!(Invalid at body.span, "a lambda cannot hold a subquery; compute it in a column of its own");
        }
        // Whatever else the body reads comes from outside: a column, an aggregate, or an outer lambda's input.
        let computed = scope
            .aggregates
            .iter()
            .chain(&scope.windows)
            .map(|(column, _)| column);
        let outside = scope
            .columns
            .iter()
            .chain(computed)
            .map(Column::value)
            .chain(scope.lambda_inputs.clone());
        let read = value
            .expr
            .column_refs()
            .into_iter()
            .map(|column| column.name.clone())
            .collect_vec();
        let mut captured = outside
            .filter(|column| read.contains(&column.expr.to_string()))
            .collect_vec();
        value.expr.apply(|part| {
            if let Plain::OuterReferenceColumn(field, _) = part {
                captured.push(Value::new(part.clone(), field.data_type().clone()));
            }
            Ok(TreeNodeRecursion::Continue)
        })?;
        Lambda::new(inputs, captured, value)
    }
}
