//! The FROM clause: inputs, WITH queries, aliases and samples, and the way to all other tables.

use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::logical_expr::LogicalPlan;

use super::Code;
use super::Resolver;
use crate::diagnostic::span::Span;
use crate::diagnostic::{At, Kind, Result, bail, count};
use crate::functions::{self, Args};
use crate::name::same;
use crate::relation::{Column, Relation};
use crate::syntax::ast::{Alias, Expr, Ident, SampleSize, Table, TableKind};
use crate::value::Value;

/// The most steps that a plan can take from its inputs and WITH queries. A view or WITH query is
/// planned again wherever it is used, so a short text can ask for a vast plan.
const MAX_PLAN_STEPS: usize = 20_000;
const MAX_PLAN_DEPTH: usize = 600;

/// A WITH query that can be named.
pub(super) struct WithQuery {
    name: String,
    rows: Relation,
    is_used: bool,
}

impl WithQuery {
    pub(super) fn new(name: &Ident, rows: Relation) -> Self {
        Self {
            name: name.name.clone(),
            rows,
            is_used: false,
        }
    }
}

impl Resolver<'_> {
    /// Resolves anything that can stand in a FROM clause.
    pub fn table(&mut self, table: &Table) -> Result<Relation> {
        let rows = match &*table.kind {
            TableKind::Input(index) => {
                let Some(input) = self.inputs.get(*index) else {
                    bail!(Invalid at table.span, "no table can be read here")
                };
                let rows = self.reuse(input, &table.span)?;
                if !self.frame.is_open() {
                    self.record_origins(*index, &rows.columns);
                }
                Ok(rows)
            }
            TableKind::With(name) => self.with_query(name, &table.span),
            TableKind::Query(query) => Ok(self.as_input(|this| this.query(query))?.qualified(&[])),
            TableKind::Function(call) => self.table_function(call),
            TableKind::Aliased(inner, alias) => aliased(self.table(inner)?, alias),
            TableKind::Join {
                left,
                right,
                kind,
                on,
            } => {
                let left = self.table(left)?;
                let right = self.table(right)?;
                self.join(left, right, *kind, on)
            }
            TableKind::Lateral {
                input,
                generator,
                outer,
                alias,
            } => {
                let input = self.table(input)?;
                self.lateral_view(input, generator, *outer, alias.as_ref())
            }
            TableKind::LateralQuery {
                left,
                query,
                alias,
                kind,
                on,
            } => {
                let left = self.table(left)?;
                self.lateral_join(left, query, alias.as_ref(), *kind, on.as_ref())
            }
            TableKind::Pivot {
                input,
                aggregates,
                column,
                values,
            } => self.pivot(input, aggregates, column, values),
            TableKind::Unpivot {
                input,
                values,
                name,
                columns,
                keep_nulls,
            } => self.unpivot(input, values, name, columns, *keep_nulls),
            TableKind::Sample { input, size, seed } => self.sample(input, size, seed.as_ref()),
            TableKind::Watermark { input, time, delay } => {
                self.effects.watermark = Some(time.value.span.to(&delay.span));
                self.watermark(input, time, delay)
            }
        };
        Ok(self.marked(rows.at(&table.span)?, Code::Query, &table.span))
    }

    /// Notes which input the columns were read from, for lineage.
    fn record_origins(&mut self, input: usize, columns: &[Column]) {
        for column in columns {
            let origin = (input, column.name.clone());
            self.effects.origins.insert(column.id.clone(), origin);
        }
    }

    /// The rows of the innermost WITH query of this name.
    fn with_query(&mut self, name: &Ident, place: &Span) -> Result<Relation> {
        let mut defined = self.with_queries.iter_mut();
        let Some(query) = defined.rfind(|query| same(&query.name, &name.name)) else {
            bail!(NotFound at name.span, "there is no WITH query `{}`", name.name)
        };
        let rows = query.rows.clone();
        if std::mem::replace(&mut query.is_used, true) {
            return self.reuse(&rows, place);
        }
        // The first use adds no step, so a long chain of WITH queries costs what its text does.
        count_steps(&rows.plan, &mut 0).at(place)?;
        Ok(rows)
    }

    /// Copies a relation that is defined elsewhere, and counts its steps against the limit.
    fn reuse(&mut self, relation: &Relation, place: &Span) -> Result<Relation> {
        count_steps(&relation.plan, &mut self.plan_steps).at(place)?;
        relation.copy()
    }

    /// Resolves TABLESAMPLE.
    fn sample(
        &mut self,
        input: &Table,
        size: &SampleSize,
        seed: Option<&Expr>,
    ) -> Result<Relation> {
        let rows = self.table(input)?;
        match size {
            SampleSize::Rows(number) => {
                let number = self.number_of_rows(number, &rows)?;
                rows.then(|plan| plan.limit(0, Some(number)))
            }
            SampleSize::Fraction(fraction) => {
                let seed = match seed {
                    Some(seed) => Some(self.scalar(seed, &[], "REPEATABLE")?),
                    None => None,
                };
                let args = Args::new("TABLESAMPLE", seed, self.dialect);
                let draw = functions::random_fractions(&args, 0)?;
                rows.filter(draw.expr.lt(Value::literal(*fraction).expr))
            }
        }
    }
}

/// Adds the steps of a plan to `steps`, and checks that count and the plan's depth.
fn count_steps(plan: &LogicalPlan, steps: &mut usize) -> Result<()> {
    let mut pending = vec![(plan, 1)];
    while let Some((plan, depth)) = pending.pop() {
        *steps += 1;
        if *steps > MAX_PLAN_STEPS || depth > MAX_PLAN_DEPTH {
            let error = Kind::Limit
                .error("the query is too large once its views and steps are written out");
            return Err(error.help("keep the result of one of them in a table, and read that"));
        }
        pending.extend(plan.inputs().into_iter().map(|input| (input, depth + 1)));
        plan.apply_subqueries(|subquery| {
            subquery.apply_with_subqueries(|_| {
                *steps += 1;
                Ok(TreeNodeRecursion::Continue)
            })
        })?;
    }
    Ok(())
}

/// The same rows under an alias.
pub(super) fn aliased(mut rows: Relation, alias: &Alias) -> Result<Relation> {
    apply_alias(&mut rows.columns, alias)?;
    Ok(rows)
}

/// Qualifies the columns by the alias, and gives the visible ones its column names, if it has any.
pub(super) fn apply_alias(columns: &mut [Column], alias: &Alias) -> Result<()> {
    let table = &alias.name;
    let width = columns.iter().filter(|column| !column.hidden).count();
    if !alias.columns.is_empty() && alias.columns.len() != width {
        let named = count(alias.columns.len() as u64, "column");
        bail!(Invalid at table.span, "`{}` names {named}, but there are {width}", table.name);
    }
    for column in columns.iter_mut() {
        column.qualifier = vec![table.name.clone()];
    }
    let visible = columns.iter_mut().filter(|column| !column.hidden);
    for (column, name) in visible.zip(&alias.columns) {
        column.name = name.name.clone();
    }
    Ok(())
}
