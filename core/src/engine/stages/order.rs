//! Chooses the order of joins, and for each the side from which the hash table is built.
//!
//! The choice is greedy: of all pairs that an equality connects, the one with the smallest result
//! is joined first. DataFusion builds from the left side, so the smaller one goes there.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use datafusion::common::{Column, DFSchema, JoinConstraint, JoinType, NullEquality};
use datafusion::logical_expr::utils::conjunction;
use datafusion::logical_expr::{Aggregate, Expr, Join, LogicalPlan, ident};
use itertools::Itertools;
use lakeloom_sql::diagnostic::Result;
use lakeloom_sql::plan::projection::project;

use super::graph::{JoinGraph, Term};
use super::size::{Estimator, Size};
use crate::engine::plans::columns;

/// Some inputs of a graph that are joined already.
struct Tree {
    plan: LogicalPlan,
    size: Size,
    inputs: BTreeSet<usize>,
}

/// A graph on its way to one tree, with the conditions that no join has taken yet.
struct Forest {
    trees: Vec<Tree>,
    equalities: Vec<(Term, Term)>,
    conditions: Vec<Term>,
}

/// The joins of a graph in a good order, with the columns of `schema`.
pub(super) fn ordered(
    graph: JoinGraph,
    schema: &DFSchema,
    estimator: &Estimator,
) -> Result<LogicalPlan> {
    let tree = |(position, plan)| Tree {
        size: estimator.size_of(&plan),
        plan,
        inputs: BTreeSet::from([position]),
    };
    let mut forest = Forest {
        trees: graph.inputs.into_iter().enumerate().map(tree).collect(),
        equalities: graph.equalities,
        conditions: graph.conditions,
    };
    while let Some((first, second)) = forest.best_pair() {
        let later = forest.trees.remove(second);
        let earlier = forest.trees.remove(first);
        let joined = forest.join(earlier, later)?;
        let joined = forest.pruned(joined, schema)?;
        forest.trees.insert(first, joined);
    }
    project(forest.trees.remove(0).plan, columns(schema))
}

/// A join that keeps its place, with the smaller of its sides on the left.
pub(super) fn oriented(join: Join, estimator: &Estimator) -> Result<LogicalPlan> {
    let join = without_repeated_keys(join)?;
    let has_fixed_sides = join.null_aware || join.join_type == JoinType::LeftMark;
    let rows = |side| estimator.size_of(side).rows;
    if has_fixed_sides || rows(&join.left) <= rows(&join.right) {
        return Ok(LogicalPlan::Join(join));
    }
    let mirrored = Join::try_new(
        join.right,
        join.left,
        join.on
            .into_iter()
            .map(|(left, right)| (right, left))
            .collect(),
        join.filter,
        join.join_type.swap(),
        join.join_constraint,
        join.null_equality,
        join.null_aware,
    )?;
    project(LogicalPlan::Join(mirrored), columns(&join.schema))
}

/// Gives a semi or anti join each key of its right side once. DataFusion would try every pair of
/// rows with equal keys, although the first decides.
fn without_repeated_keys(mut join: Join) -> Result<Join> {
    let asks_for_any = matches!(join.join_type, JoinType::LeftSemi | JoinType::LeftAnti);
    if !asks_for_any || join.on.is_empty() || join.filter.is_some() {
        return Ok(join);
    }
    let mut keys = Vec::new();
    for (position, (_, key)) in join.on.iter_mut().enumerate() {
        let name = format!("__key_{position}");
        keys.push(std::mem::replace(key, ident(&name)).alias(name));
    }
    let keys = project(Arc::unwrap_or_clone(join.right), keys)?;
    let all = columns(keys.schema());
    let distinct = Aggregate::try_new(Arc::new(keys), all, Vec::new())?;
    join.right = Arc::new(LogicalPlan::Aggregate(distinct));
    Ok(join)
}

impl Forest {
    /// The positions of the trees to join next, in their order. A cross join comes last.
    fn best_pair(&self) -> Option<(usize, usize)> {
        let owner = |term: &Term| self.trees.iter().position(|tree| tree.has(term));
        let mut pairs = BTreeSet::new();
        for (left, right) in &self.equalities {
            if let (Some(left), Some(right)) = (owner(left), owner(right))
                && left != right
            {
                pairs.insert((left.min(right), left.max(right)));
            }
        }
        if pairs.is_empty() {
            pairs.extend((0..self.trees.len()).tuple_combinations::<(_, _)>());
        }
        let rows = |(first, second): (usize, usize)| {
            self.joined_size(&self.trees[first], &self.trees[second])
                .rows
        };
        let sized = pairs.into_iter().map(|pair| (pair, rows(pair)));
        let (best, _) = sized.min_by(|(_, one), (_, other)| one.total_cmp(other))?;
        Some(best)
    }

    fn joined_size(&self, left: &Tree, right: &Tree) -> Size {
        let mut keys = Vec::new();
        for equality in &self.equalities {
            if let Some((left_key, right_key)) = as_keys(equality, left, right) {
                let left_values = left.size.values(left_key, left.plan.schema());
                let right_values = right.size.values(right_key, right.plan.schema());
                keys.push((left_values, right_values));
            }
        }
        Size::joined(&left.size, &right.size, &keys)
    }

    /// Joins two trees, on all conditions that need no third.
    fn join(&mut self, mut left: Tree, mut right: Tree) -> Result<Tree> {
        if left.size.rows > right.size.rows {
            std::mem::swap(&mut left, &mut right);
        }
        let size = self.joined_size(&left, &right);
        let inputs = &left.inputs | &right.inputs;
        let is_ready = |term: &Term| term.inputs.is_subset(&inputs);

        let conditions = self.conditions.extract_if(.., |term| is_ready(term));
        let mut conditions = conditions.map(|term| term.expr).collect_vec();
        let mut on = Vec::new();
        let both_are_ready = |(one, other): &mut (Term, Term)| is_ready(one) && is_ready(other);
        for equality in self.equalities.extract_if(.., both_are_ready) {
            match as_keys(&equality, &left, &right) {
                Some((left, right)) => on.push((left.clone(), right.clone())),
                None => conditions.push(equality.0.expr.eq(equality.1.expr)),
            }
        }
        let null_aware = false;
        let join = Join::try_new(
            Arc::new(left.plan),
            Arc::new(right.plan),
            on,
            conjunction(conditions),
            JoinType::Inner,
            JoinConstraint::On,
            NullEquality::NullEqualsNothing,
            null_aware,
        )?;
        let plan = LogicalPlan::Join(join);
        Ok(Tree { plan, size, inputs })
    }

    /// A tree with only the columns that a later join reads, or that the `result` has.
    fn pruned(&self, tree: Tree, result: &DFSchema) -> Result<Tree> {
        let keys = self.equalities.iter().flat_map(|(one, other)| [one, other]);
        let terms = keys.chain(&self.conditions);
        let read: HashSet<&Column> = terms.flat_map(|term| term.expr.column_refs()).collect();
        let mut kept = Vec::new();
        let mut columns = Vec::new();
        for (column, values) in tree
            .plan
            .schema()
            .columns()
            .into_iter()
            .zip(tree.size.columns)
        {
            if read.contains(&column) || result.has_column(&column) {
                kept.push(Expr::Column(column));
                columns.push(values);
            }
        }
        Ok(Tree {
            plan: project(tree.plan, kept)?,
            size: Size {
                columns,
                ..tree.size
            },
            inputs: tree.inputs,
        })
    }
}

impl Tree {
    fn has(&self, term: &Term) -> bool {
        !term.inputs.is_empty() && term.inputs.is_subset(&self.inputs)
    }
}

/// An equality's key of the `left` tree and its key of the `right` one, if it has one of each.
fn as_keys<'a>(
    (one, other): &'a (Term, Term),
    left: &Tree,
    right: &Tree,
) -> Option<(&'a Expr, &'a Expr)> {
    if left.has(one) && right.has(other) {
        Some((&one.expr, &other.expr))
    } else if left.has(other) && right.has(one) {
        Some((&other.expr, &one.expr))
    } else {
        None
    }
}
