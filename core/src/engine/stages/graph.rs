//! A tree of inner joins as a graph: its inputs, and the conditions between them.

use std::collections::{BTreeSet, HashMap};

use datafusion::common::{Column, JoinType, NullEquality};
use datafusion::logical_expr::utils::split_conjunction;
use datafusion::logical_expr::{Expr, Join, LogicalPlan};
use lakeloom_sql::formula::Nature;

pub(super) struct JoinGraph {
    pub inputs: Vec<LogicalPlan>,
    /// The pairs of keys that must be equal.
    pub equalities: Vec<(Term, Term)>,
    pub conditions: Vec<Term>,
}

/// An expression, with the positions of the inputs that it reads.
pub(super) struct Term {
    pub expr: Expr,
    pub inputs: BTreeSet<usize>,
}

impl JoinGraph {
    /// The graph of a join and of those directly below it, if they may be done in any order.
    pub(super) fn of(join: &Join) -> Option<Self> {
        if !is_free_to_move(join) {
            return None;
        }
        let mut joins = Vec::new();
        let mut inputs = Vec::new();
        gather(join, &mut joins, &mut inputs);

        let mut owners = HashMap::<Column, usize>::new();
        for (position, input) in inputs.iter().enumerate() {
            for column in input.schema().columns() {
                // A projection between the joins has kept two columns of one name apart.
                if owners.insert(column, position).is_some() {
                    return None;
                }
            }
        }
        let term = |expr: &Expr| {
            let columns = expr.column_refs().into_iter();
            let inputs = columns.map(|column| owners.get(column).copied());
            let inputs = inputs.collect::<Option<_>>()?;
            let expr = expr.clone();
            Some(Term { expr, inputs })
        };
        let mut equalities = Vec::new();
        let mut conditions = Vec::new();
        for join in joins {
            for (left, right) in &join.on {
                equalities.push((term(left)?, term(right)?));
            }
            for condition in join.filter.iter().flat_map(split_conjunction) {
                conditions.push(term(condition)?);
            }
        }
        Some(Self {
            inputs: inputs.into_iter().cloned().collect(),
            equalities,
            conditions,
        })
    }
}

/// Whether a join may trade places with others. One that can fail may rely on those before it.
fn is_free_to_move(join: &Join) -> bool {
    let keys = join.on.iter().flat_map(|(left, right)| [left, right]);
    let mut exprs = keys.chain(&join.filter);
    join.join_type == JoinType::Inner
        && join.null_equality == NullEquality::NullEqualsNothing
        && exprs.all(|expr| Nature::of(expr) == Nature::Pure)
}

/// Lists a join and those below it, and the inputs that are no such joins, from left to right.
fn gather<'a>(join: &'a Join, joins: &mut Vec<&'a Join>, inputs: &mut Vec<&'a LogicalPlan>) {
    for side in [&join.left, &join.right] {
        match below_selections(side) {
            LogicalPlan::Join(below) if is_free_to_move(below) => gather(below, joins, inputs),
            _ => inputs.push(side),
        }
    }
    joins.push(join);
}

/// The first step that does more than leave out columns.
fn below_selections(mut step: &LogicalPlan) -> &LogicalPlan {
    while let LogicalPlan::Projection(list) = step
        && list.expr.iter().all(|expr| matches!(expr, Expr::Column(_)))
    {
        step = &list.input;
    }
    step
}
