//! One SELECT. Its steps run in this order: WHERE, GROUP BY, HAVING, generators, windows, QUALIFY,
//! the list itself, DISTINCT, ORDER BY.

use std::collections::{HashMap, HashSet};

use datafusion::arrow::datatypes::DataType;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::logical_expr::{Expr as Plain, Operator};
use itertools::Itertools;

use super::Resolver;
use super::generator::Generator;
use super::scope::Scope;
use crate::diagnostic::span::Span;
use crate::diagnostic::{Error, Kind, Result, bail};
use crate::formula::Formula;
use crate::functions::{self, Args};
use crate::name::same;
use crate::plan::correlation;
use crate::plan::row_order::keep_order;
use crate::relation::{Column, Delivery, Relation};
use crate::syntax::ast::{Expr, ExprKind, GroupBy, Node, Select, SelectItem, SortKey};
use crate::syntax::lexer;
use crate::types;
use crate::value::Value;

/// The expressions that are computed after grouping.
#[derive(Default)]
pub(super) struct Outputs {
    pub items: Vec<(String, Value)>,
    /// Hidden columns after the items, for a rule to read.
    pub carried: Vec<(String, Value)>,
    pub generators: Vec<Generator>,
    pub having: Option<Value>,
    pub qualify: Option<Value>,
    pub sort_keys: Vec<(Value, SortKey)>,
}

impl Outputs {
    pub(super) fn exprs(&mut self) -> impl Iterator<Item = &mut Plain> {
        let items = self
            .items
            .iter_mut()
            .chain(&mut self.carried)
            .map(|(_, value)| value);
        let arrays = self
            .generators
            .iter_mut()
            .map(|generator| &mut generator.array);
        items
            .chain(arrays)
            .chain(&mut self.having)
            .chain(&mut self.qualify)
            .chain(self.sort_keys.iter_mut().map(|(value, _)| value))
            .map(|value| &mut value.expr)
    }
}

impl Resolver<'_> {
    pub(super) fn select(
        &mut self,
        mut rows: Relation,
        select: &Select,
        order_by: &[SortKey],
    ) -> Result<Relation> {
        if rows.delivery == Delivery::Append {
            refuse_row_ids(select)?;
        }
        if let Some(condition) = &select.filter {
            let condition =
                self.filter_condition(condition, &mut Scope::new(&rows.columns, "WHERE"))?;
            rows = rows.filter(condition)?;
        }
        if !select.distinct_on.is_empty() {
            rows = self.distinct_on(rows, &select.distinct_on)?;
        }
        rows = self.add_time_window(rows, select)?;

        let mut scope = Scope::new(&rows.columns, "SELECT");
        (
            scope.allows_aggregates,
            scope.allows_windows,
            scope.named_windows,
        ) = (true, true, select.windows.clone());
        if let Some(GroupBy::Sets { keys, sets }) = &select.group_by {
            let all = keys.iter().chain(sets.iter().flatten());
            scope.grouping_keys = Some(
                all.unique_by(|key| lexer::normalize(&key.span))
                    .cloned()
                    .collect(),
            );
        }
        let mut outputs = Outputs::default();
        select
            .items
            .iter()
            .try_for_each(|item| self.select_item(item, &mut outputs, &mut scope))?;
        let grouping = self.grouping(select, &outputs, &mut scope)?;
        self.later_clauses(select, &grouping.keys, &mut outputs, &mut scope)?;
        self.order_by(select, order_by, &grouping.keys, &mut outputs, &mut scope)?;

        let is_grouped =
            select.group_by.is_some() || select.having.is_some() || !scope.aggregates.is_empty();
        if !select.distinct {
            outputs.carried =
                self.carried_values(&scope.columns, is_grouped.then_some(&grouping.keys));
        }
        if is_grouped {
            check_generators_of_groups(&outputs)?;
            rows = self.aggregate(rows, grouping, &mut outputs, &mut scope)?;
        }
        if let Some(having) = outputs.having.take() {
            rows = rows.filter(having.expr)?;
        }
        if rows.delivery == Delivery::Append && !(scope.windows.is_empty() && order_by.is_empty()) {
            let what = if order_by.is_empty() {
                "a window function"
            } else {
                "ORDER BY"
            };
            bail!(
                Invalid,
                "{what} needs all rows, and a stream has only the new ones; use a materialized view"
            );
        }

        let reads_window = |it: &Generator| {
            it.array.expr.column_refs().iter().any(|read| {
                scope
                    .windows
                    .iter()
                    .any(|(window, _)| window.id == read.name)
            })
        };
        let (late, early): (Vec<_>, Vec<_>) = std::mem::take(&mut outputs.generators)
            .into_iter()
            .partition(|generator| is_grouped || reads_window(generator));
        rows = early
            .into_iter()
            .try_fold(rows, |rows, generator| generator.apply(rows))?;
        rows = rows.with_arguments_of(scope.windows.iter_mut().map(|(_, call)| call))?;
        rows = keep_order(rows, scope.windows.iter_mut().map(|(_, call)| call))?;
        rows = scope
            .windows
            .into_iter()
            .try_fold(rows, |rows, (column, function)| {
                rows.window(column, function)
            })?;
        if let Some(qualify) = outputs.qualify.take() {
            rows = rows.filter(qualify.expr)?;
        }
        rows = late
            .into_iter()
            .try_fold(rows, |rows, generator| generator.apply(rows))?;
        self.project(rows, outputs, select.distinct)
    }

    fn select_item(
        &mut self,
        item: &SelectItem,
        outputs: &mut Outputs,
        scope: &mut Scope,
    ) -> Result<()> {
        self.warnings.extend(forgotten_comma(item, scope));
        let mut named = match self.generator(&item.value, scope)? {
            Some(generator) => {
                let named = generator
                    .columns
                    .iter()
                    .map(|column| (column.name.clone(), column.value()))
                    .collect();
                outputs.generators.push(generator);
                named
            }
            None if item.names.is_empty() => self.expand(&item.value, scope)?,
            None => vec![(String::new(), self.expr(&item.value, scope)?)],
        };
        if let Some(first) = item.names.first() {
            if named.len() != item.names.len() {
                bail!(Invalid at first.span, "there must be one alias for each column, and this has {}", named.len());
            }
            named
                .iter_mut()
                .zip(&item.names)
                .for_each(|((name, _), alias)| name.clone_from(&alias.name));
        }
        // A field is known by its own name, as if that were its alias.
        let is_field = matches!(&*item.value.kind, ExprKind::Name(parts) if parts.len() > 1)
            && !scope
                .columns
                .iter()
                .any(|column| column.value() == named[0].1);
        if is_field || !item.names.is_empty() {
            scope.aliases.extend(named.clone());
        }
        outputs.items.extend(named);
        Ok(())
    }

    fn later_clauses(
        &mut self,
        select: &Select,
        keys: &[Value],
        outputs: &mut Outputs,
        scope: &mut Scope,
    ) -> Result<()> {
        scope.clause = "QUALIFY";
        outputs.qualify = select
            .qualify
            .as_ref()
            .map(|condition| self.boolean(condition, scope))
            .transpose()?;

        if let Some(condition) = select.qualify.as_ref().filter(|_| scope.windows.is_empty()) {
            let error = Kind::Invalid
                .error("QUALIFY needs a window function, in itself or in the SELECT list");
            return Err(error.at(&condition.span).help("use WHERE"));
        }

        // In HAVING, a grouping column comes before an alias, and an alias before any other column.
        let grouped = scope
            .columns
            .iter()
            .filter(|column| keys.contains(&column.value()))
            .map(|it| it.name.to_lowercase())
            .collect_vec();
        scope.aliases = outputs.items.clone();
        scope
            .aliases
            .retain(|(alias, _)| !grouped.contains(&alias.to_lowercase()));
        (scope.clause, scope.aliases_first, scope.allows_windows) = ("HAVING", true, false);
        if let Some(condition) = &select.having {
            // Unlike WHERE, it takes whatever can be cast to a boolean.
            let value = self.expr(condition, scope)?;
            let args = Args {
                spans: vec![condition.span.clone()],
                ..Args::new("HAVING", [value], self.dialect)
            };
            outputs.having = Some(functions::cast(args, DataType::Boolean)?);
        }
        Ok(())
    }

    fn project(&mut self, rows: Relation, outputs: Outputs, distinct: bool) -> Result<Relation> {
        let output = |(name, value): (String, Value)| {
            let source = rows
                .columns
                .iter()
                .find(|column| column.expr() == value.expr);
            let delay = source.and_then(|source| source.delay);
            let padded_length = source.and_then(|source| source.padded_length);
            // It is only told to Python. A query's alias replaces it before any name is looked up.
            let qualifier = source
                .filter(|source| source.name == name)
                .map(|source| source.qualifier.clone());
            let column = Column::new(name, value.ty.clone());
            (
                Column {
                    delay,
                    padded_length,
                    qualifier: qualifier.unwrap_or_default(),
                    ..column
                },
                value,
            )
        };
        let mut listed = outputs.items.into_iter().map(output).collect_vec();
        listed.extend(
            outputs
                .carried
                .into_iter()
                .map(output)
                .map(|(column, value)| {
                    (
                        Column {
                            hidden: true,
                            ..column
                        },
                        value,
                    )
                }),
        );
        mark_repeats(&mut listed, &rows.columns);
        let shown = listed
            .iter()
            .map(|(column, _)| column.clone())
            .collect_vec();
        let mut sort = Vec::new();
        for (value, key) in outputs.sort_keys {
            let mut expr = substitute(value.expr.clone(), &listed)?;
            let is_listed = |id: &String| listed.iter().any(|(column, _)| column.id == *id);
            let needs_a_column =
                correlation::has_subquery(&expr) || (expr.is_volatile() && !distinct);
            if needs_a_column || !expr.column_refs().iter().all(|read| is_listed(&read.name)) {
                if distinct {
                    bail!(Invalid at key.value.span, "with DISTINCT, ORDER BY can use only what the SELECT list has");
                }
                listed.push((Column::new("", value.ty.clone()), value));
                expr = listed[listed.len() - 1].0.expr();
            }
            sort.push(expr.sort(key.ascending, key.nulls_first));
        }
        let has_extras = listed.len() > shown.len();
        let rows = rows.project(listed)?;
        let rows = if distinct { self.distinct(rows)? } else { rows }.sort(sort)?;
        if has_extras {
            rows.keep(&shown)
        } else {
            Ok(rows)
        }
    }
}

/// A generator runs after everything else in a SELECT that aggregates, so nothing there can read its columns.
fn check_generators_of_groups(outputs: &Outputs) -> Result<()> {
    let generator = match &outputs.generators[..] {
        [] => return Ok(()),
        [only] => only,
        _ => bail!(
            Invalid,
            "a SELECT that aggregates can have only one function such as `explode`"
        ),
    };
    for column in &generator.columns {
        let reads = |value: &&Value| correlation::columns_read_by(&value.expr).contains(&column.id);
        if outputs
            .items
            .iter()
            .map(|(_, value)| value)
            .filter(reads)
            .count()
            > 1
        {
            bail!(
                Invalid,
                "in a SELECT that aggregates, a generator's column cannot be used again; use a subquery"
            );
        }
        if outputs.having.as_ref().filter(reads).is_some() {
            bail!(
                Unsupported,
                "a generator's column in HAVING is not supported; filter it in an outer query"
            );
        }
    }
    Ok(())
}

/// Marks each column that the list has had before, under its own name.
fn mark_repeats(listed: &mut [(Column, Value)], inputs: &[Column]) {
    let by_id: HashMap<_, _> = inputs.iter().map(|input| (&input.id, input)).collect();
    let mut seen = HashSet::new();
    for (column, value) in listed {
        if let Plain::Column(read) = &value.expr
            && let Some(input) = by_id
                .get(&read.name)
                .filter(|input| same(&input.name, &column.name))
        {
            column.is_repeat = !seen.insert(&input.id) || input.is_repeat;
        }
    }
}

/// `SELECT name city` is valid, and gives the names under the heading `city`. It is seldom meant where there is such a column.
fn forgotten_comma(item: &SelectItem, scope: &Scope) -> Option<Error> {
    let (ExprKind::Name(parts), [alias]) = (&*item.value.kind, &item.names[..]) else {
        return None;
    };
    let own = parts.last()?;
    let is_bare = lexer::tokens(item.value.span.to(&alias.span).text()).count() == 2 * parts.len();
    let is_another_column =
        !same(own, &alias.name) && scope.columns.iter().any(|it| same(&it.name, &alias.name));
    if !is_bare || !is_another_column {
        return None;
    }
    let warning = Kind::Syntax.warning(format!(
        "a comma may be missing: this gives `{own}` the name `{}`",
        alias.name
    ));
    Some(warning.at(&alias.span).help(format!(
        "add a comma after `{own}`, or write AS if the name is meant"
    )))
}

/// A stream's rows would be numbered from 0 in each update.
fn refuse_row_ids(select: &Select) -> Result<()> {
    for node in
        Node::Select(select).all_where(|node| !matches!(node, Node::Table(_) | Node::Query(_)))
    {
        if let Node::Expr(expr) = node
            && matches!(&*expr.kind, ExprKind::Call(call) if call.function.name == "monotonically_increasing_id")
        {
            let error = Kind::Invalid.error(
                "`monotonically_increasing_id` needs all rows, and a stream has only the new ones",
            );
            return Err(error
                .at(&expr.span)
                .help("declare an identity column, or use `uuid()`"));
        }
    }
    Ok(())
}

/// Whether two expressions are equal, but perhaps for the order of a sum's or a product's operands.
pub(crate) fn same_meaning(a: &Plain, b: &Plain) -> bool {
    let (first, second) = match (a, b) {
        (Plain::ScalarFunction(first), Plain::ScalarFunction(second)) => (first, second),
        (Plain::Cast(first), Plain::Cast(second)) => {
            return first.field == second.field && same_meaning(&first.expr, &second.expr);
        }
        (Plain::BinaryExpr(first), Plain::BinaryExpr(second)) => {
            let are_alike =
                |left, right| same_meaning(&first.left, left) && same_meaning(&first.right, right);
            let commutes = matches!(first.op, Operator::Plus | Operator::Multiply | Operator::Eq);
            return first.op == second.op
                && (are_alike(&second.left, &second.right)
                    || (commutes && are_alike(&second.right, &second.left)));
        }
        _ => return a == b,
    };
    let are_alike =
        |args: Vec<&Plain>| first.args.iter().zip(args).all(|(a, b)| same_meaning(a, b));
    let commutes =
        Formula::of(a).is_some_and(|formula| ["+", "*"].contains(&formula.name.as_str()));
    first.func == second.func
        && first.args.len() == second.args.len()
        && (are_alike(second.args.iter().collect())
            || (commutes && are_alike(second.args.iter().rev().collect())))
}

/// `ORDER BY 2` and `GROUP BY 2` mean the second item of the list.
pub(super) fn by_position(expr: &Expr, items: &[(String, Value)]) -> Result<Option<Value>> {
    let ExprKind::Literal(datafusion::scalar::ScalarValue::Int32(Some(position))) = *expr.kind
    else {
        return Ok(None);
    };
    match usize::try_from(position)
        .ok()
        .and_then(|position| items.get(position.checked_sub(1)?))
    {
        Some((_, value)) => Ok(Some(value.clone())),
        None => {
            bail!(Invalid at expr.span, "there is no column {position}: the SELECT list has {}", items.len())
        }
    }
}

pub(crate) fn orderable(value: Value, place: &Span) -> Result<Value> {
    if !types::is_orderable(&value.ty) {
        bail!(Type at place, "values of type {} cannot be compared", types::name(&value.ty));
    }
    Ok(value)
}

/// Reads from its column each part of `expr` that an earlier step has computed.
pub(crate) fn substitute(expr: Plain, computed: &[(Column, Value)]) -> Result<Plain> {
    let replace = |part: Plain| match computed
        .iter()
        .find(|(_, value)| same_meaning(&value.expr, &part))
    {
        Some((column, _)) if !matches!(part, Plain::Literal(..)) => {
            Ok(Transformed::yes(column.expr()))
        }
        _ => Ok(Transformed::no(part)),
    };
    Ok(expr.transform_down(replace)?.data)
}
