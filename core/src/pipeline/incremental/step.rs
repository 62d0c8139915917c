//! A view's query as steps, each with the rule by which a change passes through it.

use std::collections::HashMap;
use std::sync::Arc;

use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::logical_expr::{Expr, LogicalPlan, Sort, Window, WindowFrameUnits};
use itertools::Itertools;
use lakeloom_sql::formula::{Formula, Nature};
use lakeloom_sql::plan::correlation::has_subquery;
use lakeloom_sql::plan::scan::is_scan_of;

use super::plans::columns;
use super::{aggregate, kept};
use crate::bind::{Check, Reads};
use crate::digest::digest;
use crate::engine::Engine;

/// Why a query cannot be refreshed incrementally, as a phrase that can follow "and".
pub(crate) type Obstacle = String;

pub(crate) struct Step {
    pub plan: LogicalPlan,
    pub rule: Rule,
    pub inputs: Vec<Step>,
}

pub(crate) enum Rule {
    /// A table as it stands, by name.
    Table(String),
    /// Rows that do not change, unless the whole view is computed anew.
    Fixed,
    /// Expectations. The input has each rule's verdict after its columns.
    Check(Arc<Check>),
    /// What it makes of a row depends on no other row.
    Rowwise,
    Union,
    Join,
    /// Rows with the same keys are computed together, and always with the same result.
    Keyed(Vec<Expr>),
    /// The same, but the result is stored: to add to it, or because ties and rounding could give another next time.
    Kept(Box<kept::KeptLayout>),
}

impl Step {
    pub(crate) fn of_query(
        plan: &LogicalPlan,
        engine: &Engine,
        reads: &Reads,
    ) -> Result<Self, Obstacle> {
        if let Some(name) = varying_function(plan) {
            return Err(format!("{name} may give other values each time"));
        }
        Self::new(
            &engine
                .with_subqueries_as_joins(plan)
                .map_err(|error| error.message)?,
            engine,
            reads,
        )
    }

    fn new(plan: &LogicalPlan, engine: &Engine, reads: &Reads) -> Result<Self, Obstacle> {
        if plan.expressions().iter().any(has_subquery) {
            return Err("one of its subqueries cannot be written as a join".into());
        }
        let rule = rule(plan, reads)?;
        let inputs = match &rule {
            Rule::Check(check) => vec![Self::of_query(&check.verdicts, engine, reads)?],
            _ => plan
                .inputs()
                .into_iter()
                .map(|input| Self::new(input, engine, reads))
                .try_collect()?,
        };
        Ok(Self {
            plan: plan.clone(),
            rule,
            inputs,
        })
    }

    /// This step and all below it.
    fn all(&self) -> Vec<&Self> {
        [self]
            .into_iter()
            .chain(self.inputs.iter().flat_map(Self::all))
            .collect()
    }

    pub(crate) fn keeps_rows(&self) -> bool {
        self.all()
            .iter()
            .any(|step| matches!(step.rule, Rule::Kept(_)))
    }

    /// The name of the table whose rows these are, if the steps only pass its columns on in their order.
    pub(crate) fn passes_on(&self) -> Option<&str> {
        match (&self.rule, &self.plan, &self.inputs[..]) {
            (Rule::Table(name), ..) => Some(name),
            (_, LogicalPlan::Projection(it), [input]) => {
                let values = it
                    .expr
                    .iter()
                    .map(|value| value.clone().unalias_nested().data);
                input
                    .passes_on()
                    .filter(|_| values.eq(columns(input.plan.schema())))
            }
            _ => None,
        }
    }

    /// Changes when the steps or the source columns that they read do.
    pub(crate) fn signature(&self) -> String {
        let describe = |step: &Self| {
            let types = step
                .plan
                .schema()
                .fields()
                .iter()
                .map(|field| field.data_type())
                .join(" ");
            format!("{} {types}", step.plan.display())
        };
        // Our column ids and the optimizer's own names differ from run to run, so they are numbered as they appear.
        let (text, mut numbers) = (
            self.all().into_iter().map(describe).join("\n"),
            HashMap::new(),
        );
        let ends_word = |c: char| !c.is_ascii_alphanumeric() && c != '_';
        digest(text.split_inclusive(ends_word).map(|word| {
            let (name, next) = (word.trim_end_matches(ends_word), numbers.len());
            match name.trim_end_matches(|c: char| c.is_ascii_digit()) {
                stem if stem == "c" || stem.starts_with("__") => {
                    format!(
                        "{}{}",
                        numbers.entry(name).or_insert(next),
                        &word[name.len()..]
                    )
                }
                _ => word.to_owned(),
            }
        }))
    }
}

/// Names a function of the plan that need not give the same value twice.
pub(crate) fn varying_function(plan: &LogicalPlan) -> Option<String> {
    let mut found = None;
    let mut look_at = |part: &Expr| {
        let name = Formula::of(part).and_then(|formula| match formula.nature {
            Nature::Pure | Nature::Fallible | Nature::Assertion => None,
            Nature::Python if formula.name.starts_with("udf_") => {
                Some("a Python function".to_owned())
            }
            Nature::Python | Nature::Random => Some(format!("`{}`", formula.name)),
        });
        found = found.take().or(name);
        Ok(TreeNodeRecursion::Continue)
    };
    plan.apply_with_subqueries(|step| step.apply_expressions(|expr| expr.apply(&mut look_at)))
        .ok();
    found
}

fn rule(plan: &LogicalPlan, reads: &Reads) -> Result<Rule, Obstacle> {
    use LogicalPlan as Plan;
    Ok(match plan {
        Plan::TableScan(scan) => {
            let table = reads
                .tables
                .iter()
                .find(|table| is_scan_of(scan, &table.rows));
            let check = reads
                .checks
                .iter()
                .find(|check| is_scan_of(scan, &check.passed));
            let table = table.map(|table| Rule::Table(table.name.clone()));
            table
                .or(check.cloned().map(Rule::Check))
                .unwrap_or(Rule::Fixed)
        }
        Plan::EmptyRelation(_) | Plan::Values(_) => Rule::Fixed,
        Plan::Limit(_) | Plan::Sort(Sort { fetch: Some(_), .. }) => {
            return Err("LIMIT and OFFSET depend on all rows".into());
        }
        Plan::Projection(_)
        | Plan::Filter(_)
        | Plan::Unnest(_)
        | Plan::SubqueryAlias(_)
        | Plan::Sort(_) => Rule::Rowwise,
        Plan::Union(_) => Rule::Union,
        Plan::Join(_) => Rule::Join,
        Plan::Aggregate(groups) if groups.aggr_expr.is_empty() => {
            Rule::Keyed(aggregate::common_keys(groups))
        }
        Plan::Aggregate(groups) => Rule::Kept(
            aggregate::shape(groups)
                .map_err(|error| error.message)?
                .into(),
        ),
        Plan::Window(window) => window_rule(plan, window)?,
        other => {
            return Err(format!(
                "it has a step without an incremental rule ({})",
                other.display()
            ));
        }
    })
}

fn window_rule(plan: &LogicalPlan, window: &Window) -> Result<Rule, Obstacle> {
    let call = |expr: &Expr| {
        if let Expr::WindowFunction(call) = expr.clone().unalias() {
            Some(call)
        } else {
            None
        }
    };
    let calls = window.window_expr.iter().filter_map(call).collect_vec();
    let mut keys = calls
        .first()
        .map(|call| call.params.partition_by.clone())
        .unwrap_or_default();
    keys.retain(|key| {
        calls
            .iter()
            .all(|call| call.params.partition_by.contains(key))
    });
    if keys.is_empty() {
        return Err("a window without PARTITION BY depends on all rows".into());
    }
    let results = &window.schema.fields()[window.input.schema().fields().len()..];
    let repeats = calls.iter().zip(results).all(|(call, result)| {
        let frame = &call.params.window_frame;
        let ignores_ties = frame.units != WindowFrameUnits::Rows
            || (frame.start_bound.is_unbounded() && frame.end_bound.is_unbounded());
        match call.fun.name() {
            "rank" | "dense_rank" | "percent_rank" | "cume_dist" => true,
            "count" | "sum" | "min" | "max" => ignores_ties && !result.data_type().is_floating(),
            _ => false,
        }
    });
    if repeats {
        return Ok(Rule::Keyed(keys));
    }
    kept::KeptLayout::new(plan.clone(), keys.clone(), keys, None)
        .map(|shape| Rule::Kept(shape.into()))
        .map_err(|error| error.message)
}
