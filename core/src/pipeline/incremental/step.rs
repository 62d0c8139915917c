//! A view's query as steps, each with the rule by which a change passes through it.

use std::collections::{BTreeMap, HashMap};

use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::logical_expr::{Expr, LogicalPlan};
use itertools::Itertools;
use lakeloom_sql::formula::{Formula, Nature};
use lakeloom_sql::plan::correlation::has_subquery;

use super::SourceChange;
use super::rule::ChangeRule;
use crate::bind::Reads;
use crate::digest::digest;
use crate::engine::Engine;
use crate::engine::plans::columns;

/// Why a query cannot be refreshed incrementally, as a phrase that can follow "and".
pub(crate) type Obstacle = String;

/// One node of a view's optimized plan, with those below it.
pub(crate) struct Step {
    pub(super) plan: LogicalPlan,
    pub(super) rule: ChangeRule,
    pub(super) inputs: Vec<Step>,
}

impl Step {
    /// The steps of a query, if there is a rule for each.
    pub(crate) fn of_query(
        plan: &LogicalPlan,
        engine: &Engine,
        reads: &Reads,
    ) -> Result<Self, Obstacle> {
        if let Some(name) = varying_function(plan) {
            return Err(format!("{name} may give other values each time"));
        }
        match engine.with_subqueries_as_joins(plan) {
            Ok(optimized) => Self::of_optimized(&optimized, engine, reads),
            Err(error) => Err(error.message),
        }
    }

    fn of_optimized(plan: &LogicalPlan, engine: &Engine, reads: &Reads) -> Result<Self, Obstacle> {
        if plan.expressions().iter().any(has_subquery) {
            return Err("one of its subqueries cannot be written as a join".into());
        }
        let rule = ChangeRule::of(plan, reads)?;
        let mut inputs = Vec::new();
        if let ChangeRule::Check(check) = &rule {
            // To DataFusion a check is a scan, which hides the query below it.
            inputs.push(Self::of_query(&check.verdicts, engine, reads)?);
        } else {
            for input in plan.inputs() {
                inputs.push(Self::of_optimized(input, engine, reads)?);
            }
        }
        Ok(Self {
            plan: plan.clone(),
            rule,
            inputs,
        })
    }

    /// Whether this step or any below it stores its rows.
    pub(crate) fn keeps_rows(&self) -> bool {
        matches!(self.rule, ChangeRule::Kept(_)) || self.inputs.iter().any(Self::keeps_rows)
    }

    /// How many joins a refresh has to do again, to find the partners of rows that changed in the
    /// `sources`. In a chain of joins, each does all that come before it.
    pub(crate) fn repeated_joins(&self, sources: &BTreeMap<String, SourceChange>) -> usize {
        let below = self.inputs.iter();
        let mut joins = below.map(|input| input.repeated_joins(sources)).sum();
        if let (ChangeRule::Join, [left, right]) = (&self.rule, &self.inputs[..]) {
            for (side, partner) in [(left, right), (right, left)] {
                if side.reads_any(sources) {
                    joins += partner.joins();
                }
            }
        }
        joins
    }

    fn reads_any(&self, sources: &BTreeMap<String, SourceChange>) -> bool {
        matches!(&self.rule, ChangeRule::Table(name) if sources.contains_key(name))
            || self.inputs.iter().any(|input| input.reads_any(sources))
    }

    fn joins(&self) -> usize {
        let below: usize = self.inputs.iter().map(Self::joins).sum();
        below + usize::from(matches!(self.rule, ChangeRule::Join))
    }

    /// The name of the table whose rows these are, if the steps only pass its columns on in their
    /// order.
    pub(crate) fn passes_on(&self) -> Option<&str> {
        if let ChangeRule::Table(name) = &self.rule {
            return Some(name);
        }
        let (LogicalPlan::Projection(projection), [input]) = (&self.plan, &self.inputs[..]) else {
            return None;
        };
        let table = input.passes_on()?;
        let values = projection.expr.iter().cloned();
        let values = values.map(|value| value.unalias_nested().data);
        values.eq(columns(input.plan.schema())).then_some(table)
    }

    /// A digest that changes when the steps or the source columns that they read do.
    pub(crate) fn signature(&self) -> String {
        let mut lines = Vec::new();
        self.describe(&mut lines);
        digest(words_with_stable_names(&lines.join("\n")))
    }

    /// Adds a line for this step, and then for each below it.
    fn describe(&self, lines: &mut Vec<String>) {
        let fields = self.plan.schema().fields().iter();
        let types = fields.map(|field| field.data_type()).join(" ");
        let mut plan = self.plan.clone();
        // The conditions of a scan only skip files, and the filter above it has them all.
        if let LogicalPlan::TableScan(scan) = &mut plan {
            scan.filters.clear();
        }
        lines.push(format!("{} {types}", plan.display()));
        for input in &self.inputs {
            input.describe(lines);
        }
    }
}

/// Cuts a printed plan after each word. Our column ids and the optimizer's own names differ from
/// run to run, so they are numbered as they appear.
fn words_with_stable_names(text: &str) -> Vec<String> {
    let ends_word = |c: char| !c.is_ascii_alphanumeric() && c != '_';
    let mut numbers = HashMap::new();
    let mut words = Vec::new();
    for word in text.split_inclusive(ends_word) {
        let name = word.trim_end_matches(ends_word);
        let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
        if stem == "c" || stem.starts_with("__") {
            let next = numbers.len();
            let number = numbers.entry(name).or_insert(next);
            let ending = &word[name.len()..];
            words.push(format!("{number}{ending}"));
        } else {
            words.push(word.to_owned());
        }
    }
    words
}

/// Names the first function of the plan that need not give the same value twice.
pub(crate) fn varying_function(plan: &LogicalPlan) -> Option<String> {
    let mut found = None;
    let mut look_at = |part: &Expr| {
        if found.is_none() {
            found = name_if_varying(part);
        }
        Ok(TreeNodeRecursion::Continue)
    };
    plan.apply_with_subqueries(|step| step.apply_expressions(|expr| expr.apply(&mut look_at)))
        .ok();
    found
}

fn name_if_varying(expr: &Expr) -> Option<String> {
    let formula = Formula::of(expr)?;
    match formula.nature {
        Nature::Pure | Nature::Fallible | Nature::Assertion => None,
        Nature::Python if formula.name.starts_with("udf_") => Some("a Python function".to_owned()),
        Nature::Python | Nature::Random => Some(format!("`{}`", formula.name)),
    }
}
