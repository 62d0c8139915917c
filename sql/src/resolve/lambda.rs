//! Calls of functions that take a lambda. Each comes down to a walk over the items of one array.
//!
//! A lambda is compiled over two input columns, such as an item and its index. Its parameters are
//! names for values that are computed from those.

use datafusion::arrow::datatypes::DataType::{self, Boolean, Int32};
use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::logical_expr::Expr as PlanExpr;
use itertools::Itertools;

use super::Resolver;
use super::columns::ids_read_by;
use super::scope::Scope;
use crate::diagnostic::{At, Result, bail};
use crate::functions::higher_order::{self, Lambda};
use crate::functions::{self, Args, maps, structs};
use crate::plan::correlation;
use crate::relation::Column;
use crate::syntax::ast::{Call, Expr, ExprKind};
use crate::types;
use crate::value::Value;

/// What a lambda's parameters stand for, given its two inputs.
#[derive(Clone, Copy)]
enum Parameters {
    BothInputs,
    FirstInput,
    /// The fields of the first input, such as the key and the value of a map's entry.
    Fields,
}

impl Parameters {
    fn values(self, [first, second]: [Value; 2]) -> Result<Vec<Value>> {
        match self {
            Self::BothInputs => Ok(vec![first, second]),
            Self::FirstInput => Ok(vec![first]),
            Self::Fields => {
                let members = structs::members(&first)?;
                Ok(members.into_iter().map(|(_, value)| value).collect())
            }
        }
    }
}

/// Checks the value of a lambda's body, and makes of it what the function needs.
type AdaptBody<'a> = &'a dyn Fn(Value) -> Result<Value>;

impl Resolver<'_> {
    /// Resolves a call of a function that takes a lambda. None for any other call.
    pub(super) fn higher_order_call(
        &mut self,
        call: &Call,
        scope: &mut Scope,
    ) -> Result<Option<Value>> {
        let name = call.function.name.as_str();
        let first_lambda = match name {
            "transform" | "filter" | "exists" | "forall" | "array_sort" => 1,
            "map_filter" | "transform_keys" | "transform_values" => 1,
            "zip_with" | "map_zip_with" | "aggregate" | "reduce" => 2,
            _ => return Ok(None),
        };
        let Some([lambda, more_lambdas @ ..]) = call.args.get(first_lambda..) else {
            return Ok(None);
        };
        let without_lambdas = Call {
            args: call.args[..first_lambda].to_vec(),
            ..call.clone()
        };
        let args = self.args(&without_lambdas, &(0..=first_lambda), scope)?;
        let mut walk = ArrayWalk {
            resolver: self,
            scope,
            args: &args,
            lambda,
        };
        let value = match (name, more_lambdas) {
            ("transform", []) => walk.transform(args.value(0), Parameters::BothInputs)?,
            ("filter", []) => walk.filter(args.value(0), Parameters::BothInputs)?,
            ("exists", []) => walk.exists()?,
            ("forall", []) => walk.forall()?,
            ("array_sort", []) => walk.sort()?,
            ("zip_with", []) => walk.zip_arrays()?,
            ("map_filter", []) => walk.filter_map_entries()?,
            ("transform_keys", []) => walk.transform_keys()?,
            ("transform_values", []) => walk.transform_values()?,
            ("map_zip_with", []) => walk.zip_maps()?,
            ("aggregate" | "reduce", [] | [_]) => walk.fold(more_lambdas.first())?,
            _ => return Ok(None),
        };
        Ok(Some(value))
    }

    /// Compiles a lambda over two inputs of these types.
    fn lambda(
        &mut self,
        expr: &Expr,
        input_types: [DataType; 2],
        parameters: Parameters,
        scope: &mut Scope,
        adapt: AdaptBody,
    ) -> Result<Lambda> {
        // Any other expression is a lambda that does not use its parameters.
        let (names, body) = match &*expr.kind {
            ExprKind::Lambda(names, body) => (&names[..], body),
            _ => (&[][..], expr),
        };
        let inputs = input_types.map(|ty| Column::new("", ty).value());
        let values = parameters.values(inputs.clone())?;
        if names.len() > values.len() {
            let given = names.len();
            let most = values.len();
            bail!(Invalid at expr.span, "this lambda has {given} parameters, and can have {most}");
        }

        let outer_parameters = scope.parameters.len();
        let outer_inputs = scope.lambda_inputs.len();
        let names = names.iter().map(|name| name.name.clone());
        scope.parameters.extend(names.zip(values));
        scope.lambda_inputs.extend(inputs.clone());
        let value = self.expr(body, scope).and_then(adapt).at(&body.span);
        scope.lambda_inputs.truncate(outer_inputs);
        scope.parameters.truncate(outer_parameters);

        let value = value?;
        if correlation::has_subquery(&value.expr) {
            bail!(
                Invalid at body.span,
                "a lambda cannot hold a subquery; compute it in a column of its own"
            );
        }
        Lambda::new(inputs, captured_by(&value.expr, scope)?, value)
    }
}

/// What a lambda's body reads from outside: columns, aggregates, and outer lambdas' inputs.
fn captured_by(body: &PlanExpr, scope: &Scope) -> Result<Vec<Value>> {
    let read = ids_read_by([body]);
    let columns = scope.readable_columns().map(Column::value);
    let mut captured = columns
        .chain(scope.lambda_inputs.clone())
        .filter(|column| read.contains(&&column.expr.to_string()))
        .collect_vec();
    body.apply(|part| {
        if let PlanExpr::OuterReferenceColumn(field, _) = part {
            captured.push(Value::new(part.clone(), field.data_type().clone()));
        }
        Ok(TreeNodeRecursion::Continue)
    })?;
    Ok(captured)
}

/// A call whose other arguments are resolved, and whose lambda is yet to be.
struct ArrayWalk<'w, 'r> {
    resolver: &'w mut Resolver<'r>,
    scope: &'w mut Scope,
    /// The arguments before the lambda.
    args: &'w Args,
    lambda: &'w Expr,
}

impl ArrayWalk<'_, '_> {
    fn compile(
        &mut self,
        input_types: [DataType; 2],
        parameters: Parameters,
        adapt: AdaptBody,
    ) -> Result<Lambda> {
        self.resolver
            .lambda(self.lambda, input_types, parameters, self.scope, adapt)
    }

    /// Checks that `array` is one, and compiles the lambda over its items and their indexes.
    fn over_items(
        &mut self,
        array: Value,
        parameters: Parameters,
        adapt: AdaptBody,
    ) -> Result<(Value, Lambda)> {
        let (array, item_type) = self.args.with([array]).array(0)?;
        let lambda = self.compile([item_type, Int32], parameters, adapt)?;
        Ok((array, lambda))
    }

    fn transform(&mut self, array: Value, parameters: Parameters) -> Result<Value> {
        let (array, lambda) = self.over_items(array, parameters, &Ok)?;
        Ok(higher_order::transform(array, lambda))
    }

    fn filter(&mut self, array: Value, parameters: Parameters) -> Result<Value> {
        let args = self.args;
        let to_test = |body| body_as(&Boolean, body, args);
        let (array, test) = self.over_items(array, parameters, &to_test)?;
        Ok(higher_order::filter(array, test))
    }

    fn exists(&mut self) -> Result<Value> {
        let args = self.args;
        let to_test = |body| body_as(&Boolean, body, args);
        let (array, test) = self.over_items(args.value(0), Parameters::FirstInput, &to_test)?;
        Ok(higher_order::exists(array, test))
    }

    /// The test that no item exists which fails the lambda.
    fn forall(&mut self) -> Result<Value> {
        let args = self.args;
        let negate = |body| Ok(Value::boolean(!body_as(&Boolean, body, args)?.expr));
        let (array, fails) = self.over_items(args.value(0), Parameters::FirstInput, &negate)?;
        Ok(Value::boolean(!higher_order::exists(array, fails).expr))
    }

    fn sort(&mut self) -> Result<Value> {
        let args = self.args;
        let (array, item_type) = args.array(0)?;
        let two_items = [item_type.clone(), item_type];
        let to_order = |body| body_as(&Int32, body, args);
        let compare = self.compile(two_items, Parameters::BothInputs, &to_order)?;
        Ok(higher_order::sort(array, compare))
    }

    fn zip_arrays(&mut self) -> Result<Value> {
        let pairs = functions::zip_arrays(self.args.clone(), vec!["0".into(), "1".into()])?;
        self.transform(pairs, Parameters::Fields)
    }

    fn filter_map_entries(&mut self) -> Result<Value> {
        let entries = maps::entries(self.args.clone())?;
        let kept = self.filter(entries, Parameters::Fields)?;
        maps::from_entries(self.args.call(&self.args.name, [kept]))
    }

    fn transform_keys(&mut self) -> Result<Value> {
        let entries = maps::entries(self.args.clone())?;
        let keys = self.transform(entries, Parameters::Fields)?;
        self.make_map(keys, maps::values(self.args.clone())?)
    }

    fn transform_values(&mut self) -> Result<Value> {
        let entries = maps::entries(self.args.clone())?;
        let values = self.transform(entries, Parameters::Fields)?;
        self.make_map(maps::keys(self.args.clone())?, values)
    }

    fn zip_maps(&mut self) -> Result<Value> {
        let triples = maps::zip(self.args.clone())?;
        let values = self.transform(triples.clone(), Parameters::Fields)?;
        let keys = structs::member(triples, "key", self.args.dialect)?;
        self.make_map(keys, values)
    }

    fn make_map(&self, keys: Value, values: Value) -> Result<Value> {
        maps::from_arrays(self.args.call(&self.args.name, [keys, values]))
    }

    /// Resolves `aggregate(array, start, step, finish)`, whose `step` is the walk's lambda.
    fn fold(&mut self, finish: Option<&Expr>) -> Result<Value> {
        let dialect = self.args.dialect;
        let (array, item_type) = self.args.array(0)?;
        let start = self.args.value(1);
        let to_start_type = |body: Value| {
            check_step_type(&body.ty, &start.ty)?;
            Ok(body.cast(&start.ty, dialect))
        };
        let input_types = [start.ty.clone(), item_type];
        let step = self.compile(input_types, Parameters::BothInputs, &to_start_type)?;
        let is_null = array.is_null();
        let folded = higher_order::fold(array, start, step);
        let Some(finish) = finish else {
            return Ok(folded.null_if(is_null));
        };

        // A lambda runs only over an array, so `finish` gets one with a single item.
        let input_types = [folded.ty.clone(), Int32];
        let first = Parameters::FirstInput;
        let finish = self
            .resolver
            .lambda(finish, input_types, first, self.scope, &Ok)?;
        let single = functions::make_array(vec![folded], dialect)?;
        let finished = higher_order::transform(single, finish);
        let result = functions::element(Args::new("get", [finished, Value::literal(0)], dialect))?;
        Ok(result.null_if(is_null))
    }
}

/// A lambda's body as a `ty`, as if it were an argument of the function that `args` are for.
fn body_as(ty: &DataType, body: Value, args: &Args) -> Result<Value> {
    args.call(&args.name, [body]).get(0, ty)
}

fn check_step_type(step: &DataType, start: &DataType) -> Result<()> {
    if types::without_names(step) != types::without_names(start) {
        let step = types::name(step);
        let start = types::name(start);
        bail!(
            Type,
            "each step gives {step}, but the start is {start}; cast the start"
        );
    }
    Ok(())
}
