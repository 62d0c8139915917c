//! Calls of aggregates and window functions. Each becomes a column, which a later step of the plan
//! computes.

use std::ops::RangeInclusive;
use std::sync::Arc;

use datafusion::arrow::datatypes::DataType;
use datafusion::functions_aggregate::expr_fn::grouping;
use datafusion::functions_window::nth_value::{first_value_udwf, last_value_udwf};
use datafusion::logical_expr::expr::{
    AggregateFunction, NullTreatment, WindowFunction, WindowFunctionParams,
};
use datafusion::logical_expr::{
    AggregateUDF, Expr as PlanExpr, Operator, WindowFunctionDefinition, WindowUDF,
};

use super::Resolver;
use super::scope::{Clause, DeferredCall, Scope};
use crate::diagnostic::{Kind, Result, bail};
use crate::functions::{Aggregator, Args, OrderKey, operators, structs};
use crate::plan::sliding;
use crate::relation::Column;
use crate::syntax::ast::{BinaryOp, Bound, Call, Expr, Frame, Window};
use crate::value::Value;

/// The code of one of Spark's aggregates or window functions, which builds it from DataFusion's.
type AggregateBody = fn(Args, &mut dyn Aggregator) -> Result<Value>;

impl Resolver<'_> {
    /// Resolves a call of an aggregate, with or without OVER.
    pub(super) fn aggregate_call(
        &mut self,
        call: &Call,
        arity: &RangeInclusive<usize>,
        body: AggregateBody,
        scope: &mut Scope,
    ) -> Result<Value> {
        let name = &call.function.name;
        if let Some(window) = &call.over
            && needs_whole_partition(call)
            && !is_whole_partition(scope.window(window)?)
        {
            bail!(
                Invalid,
                "the window of `{name}` takes no ORDER BY and no frame"
            );
        }
        check_allowed(call, scope.clause)?;

        let outside = scope.clause;
        scope.clause = clause_inside(call, outside);
        let args = self.args(call, arity, scope)?;
        let mut site = self.call_site(call, scope)?;
        site.scope.clause = outside;

        let value = body(args, &mut site)?;
        if !site.within.is_empty() {
            bail!(Invalid, "`{name}` takes no WITHIN GROUP");
        }
        Ok(value)
    }

    /// Resolves a call of a function such as `rank`, which works only over a sorted window.
    pub(super) fn window_call(
        &mut self,
        call: &Call,
        arity: &RangeInclusive<usize>,
        body: AggregateBody,
        scope: &mut Scope,
    ) -> Result<Value> {
        let is_sorted = match &call.over {
            Some(window) => !scope.window(window)?.order_by.is_empty(),
            None => false,
        };
        if !is_sorted {
            bail!(
                Invalid,
                "`{}` needs OVER (ORDER BY ...)",
                call.function.name
            );
        }
        self.aggregate_call(call, arity, body, scope)
    }

    /// A number with a bit for each key, which is set where the row is a total over that key.
    /// No keys stand for all of them.
    pub(super) fn grouping_id(&mut self, keys: &[Expr], scope: &mut Scope) -> Result<Value> {
        let all_keys = match &scope.grouping_keys {
            Some(all_keys) if scope.clause.allows_aggregates => all_keys.clone(),
            _ => bail!(
                Invalid,
                "`grouping` and `grouping_id` need ROLLUP, CUBE or GROUPING SETS"
            ),
        };
        if all_keys.is_empty() && !keys.is_empty() {
            bail!(
                Invalid,
                "`grouping` takes a key of the grouping sets, and these have none"
            );
        }
        let keys = if keys.is_empty() { &all_keys } else { keys };
        let mut id = Value::literal(0i64);
        for key in keys {
            let call = grouping(self.expr(key, scope)?.expr);
            let bit = defer(&mut scope.aggregates, call, DataType::Int64);
            let shifted = id.apply(Operator::Multiply, Value::literal(2i64));
            id = operators::binary(shifted, BinaryOp::Add, bit, self.dialect)?;
        }
        Ok(id)
    }

    /// Resolves the clauses that follow a call's arguments.
    fn call_site<'s>(&mut self, call: &Call, scope: &'s mut Scope) -> Result<CallSite<'s>> {
        let filter = match &call.filter {
            Some(filter) => Some(Box::new(self.boolean(filter, scope)?.expr)),
            None => None,
        };
        let over = match &call.over {
            Some(window) => Some(self.window(window, scope)?),
            None => None,
        };
        let mut within = Vec::new();
        for key in &call.within {
            within.push(OrderKey {
                value: self.expr(&key.value, scope)?,
                ascending: key.ascending,
                nulls_first: key.nulls_first,
            });
        }
        Ok(CallSite {
            scope,
            distinct: call.distinct,
            filter,
            nulls: call.ignore_nulls.then_some(NullTreatment::IgnoreNulls),
            over,
            within,
        })
    }
}

/// Whether Spark computes this call only over all rows of a partition.
fn needs_whole_partition(call: &Call) -> bool {
    match call.function.name.as_str() {
        "median" | "percentile_cont" | "percentile_disc" => true,
        "listagg" | "string_agg" => !call.within.is_empty(),
        _ => false,
    }
}

fn is_whole_partition(window: &Window) -> bool {
    let is_unbounded = |frame: &Frame| {
        matches!(frame.start, Bound::Preceding(None)) && matches!(frame.end, Bound::Following(None))
    };
    window.order_by.is_empty() && window.frame.as_ref().is_none_or(is_unbounded)
}

/// Checks that a call can stand in `clause`.
fn check_allowed(call: &Call, clause: Clause) -> Result<()> {
    let (what, filtering_clause) = match call.over {
        Some(_) if !clause.allows_windows => ("window function", "QUALIFY"),
        None if !clause.allows_aggregates => ("aggregate", "HAVING"),
        Some(_) if call.distinct => bail!(
            Invalid,
            "Spark has no DISTINCT over a window; try size(collect_set(...) OVER (...))"
        ),
        _ => return Ok(()),
    };
    let name = &call.function.name;
    let message = format!("the {what} `{name}` cannot stand in {}", clause.name);
    let mut error = Kind::Invalid.error(message);
    if clause.name == "WHERE" {
        error = error.help(format!("use {filtering_clause}"));
    }
    Err(error)
}

/// What is allowed inside a call. A window may look at aggregates. Nothing else nests.
fn clause_inside(call: &Call, outside: Clause) -> Clause {
    match call.over {
        Some(_) => Clause {
            name: "a window function",
            allows_windows: false,
            ..outside
        },
        None => Clause::plain("another aggregate"),
    }
}

/// Adds a call to `calls`, and gives the column that stands for it. Equal calls share one column.
fn defer(calls: &mut Vec<DeferredCall>, expr: PlanExpr, ty: DataType) -> Value {
    if let Some(known) = calls.iter().find(|known| known.expr == expr) {
        return Value::retyped(known.column.expr(), ty);
    }
    let column = Column::new_hidden("", ty.clone());
    let value = Value::retyped(column.expr(), ty);
    calls.push(DeferredCall { column, expr });
    value
}

/// The clauses of one call as the user wrote it. They go with each of DataFusion's aggregates that
/// the function's body asks for.
struct CallSite<'a> {
    scope: &'a mut Scope,
    distinct: bool,
    filter: Option<Box<PlanExpr>>,
    nulls: Option<NullTreatment>,
    over: Option<WindowFunctionParams>,
    /// The keys of WITHIN GROUP, until the body takes them.
    within: Vec<OrderKey>,
}

impl Aggregator for CallSite<'_> {
    fn add(
        &mut self,
        function: Arc<AggregateUDF>,
        args: Vec<Value>,
        ty: DataType,
    ) -> Result<Value> {
        let Some(over) = &self.over else {
            return self.over_group(function, args, ty);
        };
        let slides = !over.window_frame.start_bound.is_unbounded();
        match function.name() {
            "first_value" => self.at_end_of_frame(first_value_udwf(), args, ty),
            "last_value" => self.at_end_of_frame(last_value_udwf(), args, ty),
            "count" | "min" | "max" => Ok(self.over_window(function.into(), args, ty)),
            "sum" if !ty.is_floating() => Ok(self.over_window(function.into(), args, ty)),
            _ if slides => Ok(self.over_each_frame(function, args, ty)),
            _ => Ok(self.over_window(function.into(), args, ty)),
        }
    }

    fn ignore_nulls(&mut self) {
        self.nulls = Some(NullTreatment::IgnoreNulls);
    }

    fn is_distinct(&self) -> bool {
        self.distinct
    }

    fn add_window(&mut self, function: Arc<WindowUDF>, args: Vec<Value>, ty: DataType) -> Value {
        self.over_window(function.into(), args, ty)
    }

    fn take_order(&mut self) -> Vec<OrderKey> {
        std::mem::take(&mut self.within)
    }
}

impl CallSite<'_> {
    /// Leaves an aggregate for the grouping step to compute.
    fn over_group(
        &mut self,
        function: Arc<AggregateUDF>,
        args: Vec<Value>,
        ty: DataType,
    ) -> Result<Value> {
        let distinct = match function.name() {
            // Duplicates make no difference to these.
            "min" | "max" | "first_value" | "last_value" => false,
            "bool_and" | "bool_or" | "bit_and" | "bit_or" => false,
            "count" | "sum" | "array_agg" => self.distinct,
            _ if self.distinct => bail!(
                Unsupported,
                "DISTINCT is not supported here; use SELECT DISTINCT in a subquery"
            ),
            _ => false,
        };
        let args = args.into_iter().map(|arg| arg.expr).collect();
        let filter = self.filter.clone();
        let order = Vec::new();
        let call = AggregateFunction::new_udf(function, args, distinct, filter, order, self.nulls);
        let call = PlanExpr::AggregateFunction(call);
        Ok(defer(&mut self.scope.aggregates, call, ty))
    }

    /// Leaves a function for a window step to compute.
    fn over_window(
        &mut self,
        function: WindowFunctionDefinition,
        args: Vec<Value>,
        ty: DataType,
    ) -> Value {
        let args = args.into_iter().map(|arg| arg.expr).collect();
        let mut call = WindowFunction::new(function, args);
        if let Some(over) = self.over.clone() {
            call.params = WindowFunctionParams {
                args: call.params.args,
                filter: self.filter.clone(),
                null_treatment: self.nulls,
                ..over
            };
        }
        defer(&mut self.scope.windows, call.into(), ty)
    }

    /// Computes an aggregate anew for each position of a sliding frame.
    fn over_each_frame(
        &mut self,
        function: Arc<AggregateUDF>,
        mut args: Vec<Value>,
        ty: DataType,
    ) -> Value {
        // These aggregates pass over NULLs, which so stand in for a FILTER.
        if let Some(filter) = &self.filter {
            let fails = !operators::holds(*filter.clone());
            let null_if_fails = |arg: Value| arg.null_if(fails.clone());
            args = args.into_iter().map(null_if_fails).collect();
        }
        self.over_window(sliding::for_each_frame(function).into(), args, ty)
    }

    /// Computes `first_value` or `last_value` over a window.
    ///
    /// In DataFusion these ignore a FILTER. So a row that fails it becomes a NULL, which they are
    /// told to pass over, and every other value is wrapped, so that its own NULL still counts.
    fn at_end_of_frame(
        &mut self,
        function: Arc<WindowUDF>,
        mut args: Vec<Value>,
        ty: DataType,
    ) -> Result<Value> {
        let Some(filter) = self.filter.take() else {
            return Ok(self.over_window(function.into(), args, ty));
        };
        let value = args.remove(0);
        let mut fails = !operators::holds(*filter);
        if self.nulls.is_some() {
            fails = fails.or(value.is_null());
        }
        self.ignore_nulls();
        let wrapped = structs::make(vec![("value".into(), value)]).null_if(fails);
        let found = self.over_window(function.into(), vec![wrapped.clone()], wrapped.ty);
        let (_, unwrapped) = structs::members(&found)?.remove(0);
        Ok(unwrapped)
    }
}
