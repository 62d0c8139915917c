//! GROUP BY.

use datafusion::arrow::datatypes::DataType;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::functions_aggregate::expr_fn::{count, grouping};
use datafusion::logical_expr::{Expr as Plain, grouping_set, ident, lit};
use itertools::Itertools;

use super::Resolver;
use super::scope::Scope;
use super::select::{Outputs, by_position, orderable, same_meaning, substitute};
use crate::diagnostic::{Kind, Result, bail};
use crate::dialect::Dialect;
use crate::name::same;
use crate::plan::correlation;
use crate::plan::row_order::keep_order;
use crate::relation::{Column, Relation};
use crate::syntax::ast::{Expr, ExprKind, GroupBy, Select};
use crate::types;
use crate::value::Value;

#[derive(Default)]
pub(super) struct Grouping {
    pub keys: Vec<Value>,
    /// Indexes into `keys`, for ROLLUP, CUBE and GROUPING SETS.
    pub sets: Option<Vec<Vec<usize>>>,
}

impl Grouping {
    fn add(&mut self, key: Value) -> usize {
        self.keys
            .iter()
            .position(|known| same_meaning(&known.expr, &key.expr))
            .unwrap_or_else(|| {
                self.keys.push(key);
                self.keys.len() - 1
            })
    }
}

impl Resolver<'_> {
    pub(super) fn grouping(
        &mut self,
        select: &Select,
        outputs: &Outputs,
        scope: &mut Scope,
    ) -> Result<Grouping> {
        let items = &outputs.items;
        let has_star = select
            .items
            .iter()
            .any(|item| matches!(*item.value.kind, ExprKind::Star { .. }));
        scope.aliases.clone_from(items);
        let mut grouping = Grouping::default();
        (scope.clause, scope.allows_aggregates, scope.allows_windows) = ("GROUP BY", false, false);
        let is_plain = |value: &Value, scope: &Scope| {
            value
                .expr
                .column_refs()
                .iter()
                .all(|read| scope.columns.iter().any(|column| column.id == read.name))
        };
        let names_a_column = scope
            .columns
            .iter()
            .any(|column| !column.hidden && same(&column.name, "all"));
        let mut add_keys = |keys: &[Expr]| {
            let resolved = keys.iter().map(|key| {
                let value = match by_position(key, items)? {
                    Some(_) if has_star => {
                        bail!(Invalid at key.span, "with `*`, GROUP BY takes names, and no positions")
                    }
                    Some(item) => item,
                    None => self.expr(key, scope)?,
                };
                if value.expr.contains_outer() {
                    bail!(Invalid at key.span, "a subquery cannot group by a column of the query around it");
                }
                if !is_plain(&value, scope) {
                    bail!(
                        Invalid at key.span,
                        "an aggregate, window function or generator cannot be a key of GROUP BY"
                    );
                }
                if types::contains(&value.ty, &|ty| matches!(ty, DataType::Map(..))) {
                    let error = Kind::Unsupported.error("a map as a key of GROUP BY is not supported").at(&key.span);
                    return Err(error.help("group by `sort_array(map_entries(...))`"));
                }
                Ok(grouping.add(orderable(value, &key.span)?))
            });
            resolved.collect::<Result<Vec<_>>>()
        };
        match &select.group_by {
            None => {}
            Some(GroupBy::Keys(keys)) => drop(add_keys(keys)?),
            Some(GroupBy::Sets { keys, sets }) => {
                let listed = add_keys(keys)?;
                let indexes: Vec<_> = sets.iter().map(|keys| add_keys(keys)).try_collect()?;
                let mut used = sets.iter().flatten().zip(indexes.iter().flatten());
                if let Some((key, _)) =
                    used.find(|(_, index)| !listed.is_empty() && !listed.contains(index))
                {
                    bail!(Invalid at key.span, "a grouping set can have only the keys that stand before GROUPING SETS");
                }
                // Only with a key can a set repeat.
                if grouping.keys.is_empty() && indexes.len() > 1 {
                    grouping.add(Value::literal(0));
                }
                grouping.sets = Some(indexes);
            }
            Some(GroupBy::All(word)) if names_a_column => {
                drop(add_keys(std::slice::from_ref(word))?)
            }
            Some(GroupBy::All(word)) => {
                let arrays = outputs.generators.iter().map(|generator| &generator.array);
                for key in items
                    .iter()
                    .map(|(_, value)| value)
                    .chain(arrays)
                    .filter(|value| is_plain(value, scope))
                {
                    if key.expr.any_column_refs() || key.expr.is_volatile() {
                        grouping.add(orderable(key.clone(), &word.span)?);
                    }
                }
            }
        }
        (scope.allows_aggregates, scope.allows_windows) = (true, true);
        Ok(grouping)
    }

    /// Groups the rows, and points `outputs` and the scope's windows at the result.
    pub(super) fn aggregate(
        &mut self,
        rows: Relation,
        grouping: Grouping,
        outputs: &mut Outputs,
        scope: &mut Scope,
    ) -> Result<Relation> {
        // A key that is a plain column keeps its id, for subqueries that read it.
        let column_for = |key: &Value| {
            rows.columns
                .iter()
                .find(|column| column.value() == *key)
                .cloned()
        };
        let keys = grouping
            .keys
            .into_iter()
            .map(|key| {
                (
                    column_for(&key).unwrap_or_else(|| {
                        Column::new(describe(&key, &rows, self.dialect), key.ty.clone())
                    }),
                    key,
                )
            })
            .collect_vec();
        for expr in outputs
            .exprs()
            .chain(scope.windows.iter_mut().map(|(_, window)| window))
        {
            *expr = substitute(expr.clone(), &keys)?;
            let is_loose = |column: &&Column| !keys.iter().any(|(key, _)| key.id == column.id);
            let read = correlation::columns_read_by(expr);
            if let Some(loose) = rows
                .columns
                .iter()
                .filter(is_loose)
                .find(|column| read.contains(&column.id))
            {
                if correlation::has_subquery(expr)
                    && keys
                        .iter()
                        .any(|(_, key)| correlation::has_subquery(&key.expr))
                {
                    let error = Kind::Unsupported
                        .error("a subquery that is written again in GROUP BY is not supported");
                    return Err(error.help("group by its alias or its position"));
                }
                let mut error = Kind::Invalid.error(format!(
                    "`{}` is neither in GROUP BY nor inside an aggregate",
                    loose.name
                ));
                error.span = scope.mentions.get(&loose.id).cloned();
                return Err(error.help(format!(
                    "add it to GROUP BY, or take one value with any_value({})",
                    loose.name
                )));
            }
        }
        let mut aggregates = std::mem::take(&mut scope.aggregates);
        for (_, call) in &mut aggregates {
            if matches!(call, Plain::AggregateFunction(it) if it.func.name() == "grouping") {
                *call = call
                    .clone()
                    .map_children(|key| Ok(Transformed::yes(substitute(key, &keys)?)))?
                    .data;
            }
        }
        let computed = keys
            .iter()
            .filter(|(column, key)| column.value() != *key)
            .cloned()
            .collect_vec();
        let keys = keys.into_iter().map(|(column, _)| column).collect_vec();
        self.group(rows.extend(computed)?, keys, grouping.sets, aggregates)
    }

    pub(super) fn group(
        &mut self,
        rows: Relation,
        keys: Vec<Column>,
        mut sets: Option<Vec<Vec<usize>>>,
        mut aggregates: Vec<(Column, Plain)>,
    ) -> Result<Relation> {
        // In Spark, no rows give no grand total.
        let (size, drops_empty) = (
            Column::new("", DataType::Int64),
            sets.is_some() && !keys.is_empty(),
        );
        if drops_empty || (keys.is_empty() && aggregates.is_empty()) {
            aggregates.push((size.clone(), count(lit(1))));
        }
        // A subtotal spans all times, so no watermark can ever close it.
        let keys = keys
            .into_iter()
            .map(|key| Column {
                delay: key.delay.filter(|_| sets.is_none()),
                ..key
            })
            .collect_vec();
        let rows = rows.with_arguments_of(aggregates.iter_mut().map(|(_, call)| call))?;
        let rows = self.remember_for_aggregate(rows, &keys, &aggregates)?;
        let rows = keep_order(rows, aggregates.iter_mut().map(|(_, call)| call))?;
        // A key that no set has is NULL in all rows. A set of all keys, whose rows are dropped, makes it a column.
        let is_unused = |key: usize| {
            sets.as_ref()
                .is_some_and(|sets| !sets.iter().flatten().contains(&key))
        };
        let unused = (0..keys.len()).find(|key| is_unused(*key));
        let mut is_wanted = if drops_empty {
            size.expr().gt(lit(0i64))
        } else {
            lit(true)
        };
        if let Some((unused, sets)) = unused.zip(sets.as_mut()) {
            let is_total = Column::new("", DataType::Int32);
            is_wanted = is_wanted.and(is_total.expr().eq(lit(1)));
            aggregates.push((is_total, grouping(keys[unused].expr())));
            sets.push((0..keys.len()).collect());
        }
        let group_by = match sets.filter(|_| !keys.is_empty()) {
            Some(sets) => vec![grouping_set(
                sets.iter()
                    .map(|set| set.iter().unique().map(|key| keys[*key].expr()).collect())
                    .collect(),
            )],
            None => keys.iter().map(Column::expr).collect(),
        };
        let calls = aggregates
            .iter()
            .map(|(column, call)| call.clone().alias(&column.id))
            .collect_vec();
        let columns = keys
            .into_iter()
            .chain(aggregates.into_iter().map(|(column, _)| column))
            .collect_vec();
        let rows = rows
            .then(|plan| plan.aggregate(group_by, calls))?
            .keep(&columns)?;
        if drops_empty {
            rows.filter(is_wanted)
        } else {
            Ok(rows)
        }
    }
}

/// A computed key with its columns by name, so that a stream can tell when its keys have changed.
fn describe(key: &Value, rows: &Relation, dialect: Dialect) -> String {
    let by_name = |part: Plain| match rows.columns.iter().find(|column| column.expr() == part) {
        Some(column) => Ok(Transformed::yes(ident(&column.name))),
        None => Ok(Transformed::no(part)),
    };
    let text = key
        .expr
        .clone()
        .transform_up(by_name)
        .map(|named| named.data.to_string())
        .unwrap_or_default();
    // Each formula's name ends with its type in angles, and the dialect follows that.
    text.replace(">(", &format!(">{}(", dialect.label()))
}
