//! GROUP BY: first its keys, and then the step of the plan that groups by them.

use std::collections::HashMap;
use std::sync::Arc;

use datafusion::arrow::datatypes::DataType;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::functions_aggregate::expr_fn::{count, grouping};
use datafusion::logical_expr::{
    Aggregate, Expr as PlanExpr, LogicalPlan, grouping_set, ident, lit,
};
use itertools::Itertools;

use super::Resolver;
use super::columns::{NamedValue, as_column, reads_only};
use super::order::check_orderable;
use super::scope::{Clause, DeferredCall, Scope};
use super::select::Outputs;
use super::select_list::item_by_position;
use super::stream::Cut;
use super::substitution::{same_meaning, substitute};
use crate::diagnostic::span::Span;
use crate::diagnostic::{Kind, Result, bail};
use crate::dialect::Dialect;
use crate::name::same;
use crate::plan::correlation;
use crate::plan::row_order::keep_order;
use crate::relation::{Column, Relation};
use crate::syntax::ast::{Expr, ExprKind, GroupBy, Select};
use crate::types;
use crate::value::Value;

/// One grouping set, as indexes into all keys.
type KeySet = Vec<usize>;

/// A resolved GROUP BY. A SELECT without one has no keys.
#[derive(Default)]
pub(super) struct Grouping {
    pub keys: Vec<Value>,
    /// The sets of ROLLUP, CUBE or GROUPING SETS.
    sets: Option<Vec<KeySet>>,
}

impl Grouping {
    /// Adds a key unless it is there already, and gives its index.
    fn add(&mut self, key: Value) -> usize {
        let is_same = |known: &Value| same_meaning(&known.expr, &key.expr);
        if let Some(index) = self.keys.iter().position(is_same) {
            return index;
        }
        self.keys.push(key);
        self.keys.len() - 1
    }

    /// Adds the keys of `GROUP BY ALL`: whatever is computed from one row, and is no constant.
    fn add_all(&mut self, outputs: &Outputs, columns: &[Column], place: &Span) -> Result<()> {
        let arrays = outputs.generators.iter().map(|generator| &generator.array);
        for key in outputs.item_values().chain(arrays) {
            let expr = &key.expr;
            if reads_only(expr, columns) && (expr.any_column_refs() || expr.is_volatile()) {
                check_orderable(key, place)?;
                self.add(key.clone());
            }
        }
        Ok(())
    }

    /// Takes the `resolved` sets, which the user has `written` after the `listed` keys.
    fn take_sets(
        &mut self,
        listed: &[usize],
        written: &[Vec<Expr>],
        resolved: Vec<KeySet>,
    ) -> Result<()> {
        for (key, index) in written.iter().flatten().zip(resolved.iter().flatten()) {
            if !listed.is_empty() && !listed.contains(index) {
                bail!(
                    Invalid at key.span,
                    "a grouping set can have only the keys that stand before GROUPING SETS"
                );
            }
        }
        // Only with a key can a set repeat.
        if self.keys.is_empty() && resolved.len() > 1 {
            self.add(Value::literal(0));
        }
        self.sets = Some(resolved);
        Ok(())
    }
}

impl Resolver<'_> {
    /// Resolves the keys. They, and QUALIFY after them, can name every item of the list.
    pub(super) fn group_by(
        &mut self,
        select: &Select,
        outputs: &Outputs,
        scope: &mut Scope,
    ) -> Result<Grouping> {
        scope.aliases.clone_from(&outputs.items);
        scope.clause = Clause::plain("GROUP BY");
        let is_named_all = |column: &Column| !column.hidden && same(&column.name, "all");
        let all_is_a_column = scope.columns.iter().any(is_named_all);

        let mut grouping = Grouping::default();
        let mut add_keys = |keys: &[Expr]| -> Result<KeySet> {
            let mut indexes = Vec::new();
            for key in keys {
                let value = self.group_key(key, select, &outputs.items, scope)?;
                indexes.push(grouping.add(value));
            }
            Ok(indexes)
        };
        match &select.group_by {
            None => {}
            Some(GroupBy::Keys(keys)) => {
                add_keys(keys)?;
            }
            Some(GroupBy::Sets { keys, sets }) => {
                let listed = add_keys(keys)?;
                let resolved = sets.iter().map(|set| add_keys(set)).try_collect()?;
                grouping.take_sets(&listed, sets, resolved)?;
            }
            Some(GroupBy::All(word)) if all_is_a_column => {
                add_keys(std::slice::from_ref(word))?;
            }
            Some(GroupBy::All(word)) => grouping.add_all(outputs, &scope.columns, &word.span)?,
        }
        Ok(grouping)
    }

    fn group_key(
        &mut self,
        key: &Expr,
        select: &Select,
        items: &[NamedValue],
        scope: &mut Scope,
    ) -> Result<Value> {
        let place = &key.span;
        let value = match item_by_position(key, items)? {
            Some(_) if has_star(select) => {
                bail!(Invalid at place, "with `*`, GROUP BY takes names, and no positions")
            }
            Some(item) => item,
            None => self.expr(key, scope)?,
        };
        if value.expr.contains_outer() {
            bail!(Invalid at place, "a subquery cannot group by a column of the query around it");
        }
        if !reads_only(&value.expr, &scope.columns) {
            bail!(
                Invalid at place,
                "an aggregate, window function or generator cannot be a key of GROUP BY"
            );
        }
        if types::contains(&value.ty, &|ty| matches!(ty, DataType::Map(..))) {
            let error = Kind::Unsupported
                .error("a map as a key of GROUP BY is not supported")
                .help("group by `sort_array(map_entries(...))`");
            return Err(error.at(place));
        }
        check_orderable(&value, place)?;
        Ok(value)
    }

    /// Groups the rows, and points `outputs` and the scope's windows at the result.
    pub(super) fn aggregate(
        &mut self,
        rows: Relation,
        grouping: Grouping,
        outputs: &mut Outputs,
        scope: &mut Scope,
    ) -> Result<Relation> {
        let mut keys = Vec::new();
        let mut computed_keys = Vec::new();
        for key in grouping.keys {
            // A key that is a plain column keeps its id, for subqueries that read it.
            if let Some(column) = as_column(&key, &rows.columns) {
                keys.push((column.clone(), key));
            } else {
                let column =
                    Column::new(meaning_of(&key.expr, &rows, self.dialect), key.ty.clone());
                computed_keys.push((column.clone(), key.clone()));
                keys.push((column, key));
            }
        }

        let windows = scope.windows.iter_mut().map(|window| &mut window.expr);
        for expr in outputs.exprs_mut().chain(windows) {
            *expr = substitute(expr.clone(), &keys)?;
            check_grouped(expr, &keys, &rows.columns, &scope.mentions)?;
        }
        let mut aggregates = std::mem::take(&mut scope.aggregates);
        for call in &mut aggregates {
            point_grouping_at_keys(&mut call.expr, &keys)?;
        }

        let rows = rows.extend(computed_keys)?;
        let keys = keys.into_iter().map(|(column, _)| column).collect();
        self.group(rows, keys, grouping.sets, aggregates)
    }

    /// Adds the step that groups by some of the columns of `rows`, and computes the aggregates.
    pub(super) fn group(
        &mut self,
        rows: Relation,
        mut keys: Vec<Column>,
        sets: Option<Vec<KeySet>>,
        mut aggregates: Vec<DeferredCall>,
    ) -> Result<Relation> {
        let sets = if keys.is_empty() { None } else { sets };
        let size = Column::new("", DataType::Int64);
        if sets.is_some() || (keys.is_empty() && aggregates.is_empty()) {
            aggregates.push(DeferredCall {
                column: size.clone(),
                expr: count(lit(1)),
            });
        }
        if sets.is_some() {
            // A subtotal spans all times, so no watermark can ever close it.
            for key in &mut keys {
                key.event_time = None;
            }
        }
        let rows = rows.with_arguments_of(aggregates.iter_mut().map(|call| &mut call.expr))?;
        let rows = match self.remember_for_aggregate(rows, &keys, &aggregates, sets.is_some())? {
            Cut::Rows(rows) => rows,
            Cut::Groups(groups) => {
                keys.extend(aggregates.into_iter().map(|call| call.column));
                return groups.keep(&keys);
            }
        };
        let rows = keep_order(rows, aggregates.iter_mut().map(|call| &mut call.expr))?;
        if let Some(sets) = sets {
            return group_by_sets(rows, keys, sets, aggregates, &size);
        }
        let group_by = keys.iter().map(Column::expr).collect();
        aggregate_step(rows, group_by, keys, aggregates)
    }
}

fn has_star(select: &Select) -> bool {
    let mut items = select.items.iter();
    items.any(|item| matches!(*item.value.kind, ExprKind::Star { .. }))
}

/// An expression with its columns by name, so that a stream can tell when a key or a total has
/// changed.
pub(super) fn meaning_of(expr: &PlanExpr, rows: &Relation, dialect: Dialect) -> String {
    let by_name = |part: PlanExpr| match rows.columns.iter().find(|column| column.is(&part)) {
        Some(column) => Ok(Transformed::yes(ident(&column.name))),
        None => Ok(Transformed::no(part)),
    };
    let Ok(named) = expr.clone().transform_up(by_name) else {
        return String::new();
    };
    // Each formula's name ends with its type in angles, and the dialect follows that.
    let text = named.data.to_string();
    text.replace(">(", &format!(">{}(", dialect.label()))
}

/// Checks that `expr`, which is computed after grouping, reads none of `inputs` but the keys.
fn check_grouped(
    expr: &PlanExpr,
    keys: &[(Column, Value)],
    inputs: &[Column],
    mentions: &HashMap<String, Span>,
) -> Result<()> {
    let read = correlation::columns_read_by(expr);
    let is_key = |column: &Column| keys.iter().any(|(key, _)| key.id == column.id);
    let mut others = inputs.iter().filter(|column| !is_key(column));
    let Some(ungrouped) = others.find(|column| read.contains(&column.id)) else {
        return Ok(());
    };
    if correlation::has_subquery(expr)
        && keys
            .iter()
            .any(|(_, key)| correlation::has_subquery(&key.expr))
    {
        let error = Kind::Unsupported
            .error("a subquery that is written again in GROUP BY is not supported");
        return Err(error.help("group by its alias or its position"));
    }
    let name = &ungrouped.name;
    let message = format!("`{name}` is neither in GROUP BY nor inside an aggregate");
    let help = format!("add it to GROUP BY, or take one value with any_value({name})");
    let mut error = Kind::Invalid.error(message).help(help);
    error.span = mentions.get(&ungrouped.id).cloned();
    Err(error)
}

/// Makes a call of `grouping` read its key's column. Other aggregates read the ungrouped rows.
fn point_grouping_at_keys(call: &mut PlanExpr, keys: &[(Column, Value)]) -> Result<()> {
    if let PlanExpr::AggregateFunction(aggregate) = &*call
        && aggregate.func.name() == "grouping"
    {
        let point_at_key = |key| Ok(Transformed::yes(substitute(key, keys)?));
        *call = call.clone().map_children(point_at_key)?.data;
    }
    Ok(())
}

/// Groups by each of `sets`. `size` is the column of the aggregate that counts a group's rows.
fn group_by_sets(
    rows: Relation,
    keys: Vec<Column>,
    mut sets: Vec<KeySet>,
    mut aggregates: Vec<DeferredCall>,
    size: &Column,
) -> Result<Relation> {
    // In Spark, no rows give no grand total.
    let mut is_wanted = size.expr().gt(lit(0i64));
    // A key that no set has is NULL in all rows. A set of all keys, whose rows are dropped, makes
    // it a column.
    if let Some(unused) = (0..keys.len()).find(|key| !sets.iter().flatten().contains(key)) {
        let is_total = Column::new("", DataType::Int32);
        is_wanted = is_wanted.and(is_total.expr().eq(lit(1)));
        aggregates.push(DeferredCall {
            column: is_total,
            expr: grouping(keys[unused].expr()),
        });
        sets.push((0..keys.len()).collect());
    }
    let exprs_of = |set: &KeySet| set.iter().unique().map(|key| keys[*key].expr()).collect();
    let group_by = vec![grouping_set(sets.iter().map(exprs_of).collect())];
    aggregate_step(rows, group_by, keys, aggregates)?.filter(is_wanted)
}

/// Adds DataFusion's aggregate to the plan. The result has the keys, and then the aggregates.
pub(super) fn aggregate_step(
    rows: Relation,
    group_by: Vec<PlanExpr>,
    keys: Vec<Column>,
    aggregates: Vec<DeferredCall>,
) -> Result<Relation> {
    let mut columns = keys;
    let mut calls = Vec::new();
    for DeferredCall { column, expr } in aggregates {
        calls.push(expr.alias(&column.id));
        columns.push(column);
    }
    let groups = Aggregate::try_new(Arc::new(rows.plan), group_by, calls)?;
    let plan = LogicalPlan::Aggregate(groups);
    Relation { plan, ..rows }.keep(&columns)
}
