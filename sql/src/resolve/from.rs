//! Tables, table functions and joins.

use std::sync::Arc;

use datafusion::arrow::array::{Int64Array, RecordBatch};
use datafusion::arrow::datatypes::{DataType, Schema};
use datafusion::common::JoinType;
use datafusion::logical_expr::Operator;
use futures::StreamExt;
use itertools::Itertools;

use super::query::aliased;
use super::scope::Scope;
use super::{Resolver, generator};
use crate::diagnostic::{At, Kind, Result, bail};
use crate::functions::{self, Args};
use crate::name::same;
use crate::plan::scan::{BATCH_ROWS, Opener, scan_streams};
use crate::plan::{correlation, position};
use crate::relation::{Column, Delivery, Relation};
use crate::syntax::ast::{
    Alias, BinaryOp, Call, Expr, Ident, JoinOn, SampleSize, Table, TableKind,
};
use crate::syntax::parser::READERS;
use crate::types;
use crate::value::{Value, balanced};

impl Resolver<'_> {
    pub fn table(&mut self, table: &Table) -> Result<Relation> {
        match &*table.kind {
            TableKind::Input(index) => {
                let Some(input) = self.inputs.get(*index) else {
                    bail!(Invalid at table.span, "no table can be read here")
                };
                let rows = self.reuse(input, &table.span)?;
                self.effects
                    .origins
                    .extend(rows.columns.iter().map(|column| (column.id.clone(), (*index, column.name.clone()))));
                Ok(rows)
            }
            TableKind::With(name) => match self.with.iter().rfind(|(known, _)| same(known, &name.name)) {
                Some((_, rows)) => self.reuse(&rows.clone(), &table.span),
                None => bail!(NotFound at name.span, "there is no WITH query `{}`", name.name),
            },
            TableKind::Query(query) => Ok(self.query(query)?.qualified(&[])),
            TableKind::Function(call) if call.function.name == "range" => self.range(call),
            TableKind::Function(call) => self.lateral(Relation::one_row()?, call, false, None),
            TableKind::Aliased(inner, alias) => aliased(self.table(inner)?, alias),
            TableKind::Join { left, right, kind, on } => {
                let (left, right) = (self.table(left)?, self.table(right)?);
                self.join(left, right, *kind, on)
            }
            TableKind::Lateral { input, generator, outer, alias } => {
                let input = self.table(input)?;
                self.lateral(input, generator, *outer, alias.as_ref())
            }
            TableKind::Pivot { input, aggregates, column, values } => self.pivot(input, aggregates, column, values),
            TableKind::LateralQuery { left, query, alias, kind, on } => {
                let left = self.table(left)?;
                let right = self.subquery(query, &mut Scope::new(&left.columns, "FROM"))?.qualified(&[]);
                let right = alias.iter().try_fold(right, aliased)?;
                let on = on.as_ref().map(|on| self.condition(on, &[&left.columns[..], &right.columns].concat(), "ON"));
                let on = on.transpose()?.map(|on| on.expr);
                let is_random = position::matters_to(&right.plan)? || on.as_ref().is_some_and(position::is_read_by);
                if is_random && left.plan.max_rows().is_none_or(|rows| rows > 1) {
                    bail!(Invalid at query.span, "a LATERAL join cannot have random values; compute them in the outer SELECT");
                }
                correlation::join(left, right, *kind, on)
            }
            TableKind::Unpivot { input, values, name, columns, keep_nulls } => {
                self.unpivot(input, values, name, columns, *keep_nulls)
            }
            TableKind::Sample { input, size, seed } => self.sample(input, size, seed.as_ref()),
            TableKind::Watermark { input, time, delay } => self.watermark(input, time, delay),
        }
        .at(&table.span)
    }

    fn sample(
        &mut self,
        input: &Table,
        size: &SampleSize,
        seed: Option<&Expr>,
    ) -> Result<Relation> {
        let rows = self.table(input)?;
        match size {
            SampleSize::Rows(count) => {
                let count = self.number_of_rows(count, &rows)?;
                rows.then(|plan| plan.limit(0, Some(count)))
            }
            SampleSize::Fraction(share) => {
                let seed = seed
                    .map(|seed| self.scalar(seed, &[], "REPEATABLE"))
                    .transpose()?;
                let chance =
                    functions::random_fractions(&Args::new("TABLESAMPLE", seed, self.dialect), 0)?;
                rows.filter(chance.expr.lt(Value::literal(*share).expr))
            }
        }
    }

    fn range_argument(&mut self, arg: &Expr) -> Result<i64> {
        let value = self.scalar(arg, &[], "`range`")?;
        Args::new("range", [value], self.dialect)
            .get(0, &DataType::Int64)?
            .constant_integer()
            .at(&arg.span)
    }

    fn range(&mut self, call: &Call) -> Result<Relation> {
        let (start, end, step) = match call
            .args
            .iter()
            .map(|arg| self.range_argument(arg))
            .collect::<Result<Vec<_>>>()?[..]
        {
            [end] => (0, end, 1),
            [start, end] => (start, end, 1),
            [start, end, step] | [start, end, step, _] if step != 0 => (start, end, step),
            _ => bail!(
                Invalid,
                "`range` takes an end, or a start, an end and a step that is not 0"
            ),
        };
        let schema = Arc::new(Schema::new(types::fields([("id", DataType::Int64)])));
        let ids = move || {
            std::iter::successors(Some(start), move |id| id.checked_add(step))
                .take_while(move |id| if step > 0 { *id < end } else { *id > end })
        };
        let batch_schema = schema.clone();
        let open: Opener = Box::new(move || {
            let schema = batch_schema.clone();
            let batch = move |ids| {
                Ok(RecordBatch::try_new(
                    schema.clone(),
                    vec![Arc::new(Int64Array::from(ids))],
                )?)
            };
            futures::stream::iter(ids())
                .chunks(BATCH_ROWS)
                .map(batch)
                .boxed()
        });
        Relation::of(scan_streams(schema, [open])?)
    }

    fn lateral(
        &mut self,
        rows: Relation,
        call: &Call,
        outer: bool,
        alias: Option<&Alias>,
    ) -> Result<Relation> {
        let name = &call.function.name;
        if !generator::is_generator(name) {
            let error = Kind::NotFound
                .error(format!("there is no table function `{name}`"))
                .at(&call.function.span);
            return Err(error.suggest(
                name,
                READERS
                    .into_iter()
                    .chain(["range", "explode", "posexplode", "inline", "stack"]),
            ));
        }
        let mut generator = self.generator_call(call, &mut Scope::new(&rows.columns, "FROM"))?;
        generator.outer |= outer;
        if let Some(alias) = alias {
            generator.columns = aliased(
                Relation {
                    columns: generator.columns,
                    ..Relation::one_row()?
                },
                alias,
            )?
            .columns;
        }
        generator.apply(rows)
    }

    fn join(
        &mut self,
        left: Relation,
        right: Relation,
        kind: JoinType,
        on: &JoinOn,
    ) -> Result<Relation> {
        let delivery = joined_delivery(left.delivery, right.delivery, kind)?;
        let joined = match on {
            JoinOn::Nothing => left.join(right, kind, None),
            JoinOn::Condition(condition) => {
                let condition = self.condition(
                    condition,
                    &[&left.columns[..], &right.columns].concat(),
                    "ON",
                )?;
                left.join(right, kind, Some(condition.expr))
            }
            JoinOn::Using(names) => {
                let key =
                    |name: &Ident| Ok((left.column(name)?.clone(), right.column(name)?.clone()));
                let keys = names.iter().map(key).collect::<Result<_>>()?;
                self.join_using(left, right, kind, keys)
            }
            JoinOn::Natural => {
                let keys = natural_keys(&left, &right);
                self.join_using(left, right, kind, keys)
            }
        };
        Ok(Relation {
            delivery,
            ..joined?
        })
    }

    /// Each key appears once, in front. Both sides' own keys can still be named through their tables.
    fn join_using(
        &self,
        left: Relation,
        right: Relation,
        kind: JoinType,
        keys: Vec<(Column, Column)>,
    ) -> Result<Relation> {
        let mut tests = Vec::new();
        for (left, right) in &keys {
            tests.push(
                self.binary(
                    left.value(),
                    BinaryOp::Equal,
                    right.value(),
                    &[left.clone(), right.clone()],
                )?
                .expr,
            );
        }
        let joined = left.join(right, kind, Some(balanced(tests, Operator::And)))?;
        let mut outputs = Vec::new();
        for (left, right) in &keys {
            let value = match kind {
                JoinType::Right => right.value(),
                JoinType::Full => {
                    let (sides, _) = Value::unify(vec![left.value(), right.value()], self.dialect)?;
                    Value::case(
                        [(left.value().is_null(), sides[1].clone())],
                        sides[0].clone(),
                    )
                }
                _ => left.value(),
            };
            outputs.push((
                Column {
                    padded_length: left.padded_length,
                    ..Column::new(&left.name, value.ty.clone())
                },
                value,
            ));
        }
        let is_key = |column: &Column| {
            keys.iter()
                .any(|(left, right)| [&left.id, &right.id].contains(&&column.id))
        };
        for column in &joined.columns {
            outputs.push((
                Column {
                    hidden: column.hidden || is_key(column),
                    ..column.clone()
                },
                column.value(),
            ));
        }
        joined.project(outputs)
    }
}

/// A name counts as often as both sides have it, and each time stands for their first column of that name.
fn natural_keys(left: &Relation, right: &Relation) -> Vec<(Column, Column)> {
    let mut unmatched = right.visible().collect_vec();
    let mut keys = Vec::new();
    for name in left.visible().map(|column| &column.name) {
        if let Some(index) = unmatched.iter().position(|other| same(&other.name, name)) {
            unmatched.remove(index);
            keys.extend(left.find(name).cloned().zip(right.find(name).cloned()));
        }
    }
    keys
}

/// A stream joins a table as it stands now, so the stream must be the side whose rows are kept.
fn joined_delivery(left: Delivery, right: Delivery, kind: JoinType) -> Result<Delivery> {
    match (left, right, kind) {
        (Delivery::Batch, Delivery::Batch, _) => Ok(Delivery::Batch),
        (Delivery::Complete, Delivery::Batch, _) | (Delivery::Batch, Delivery::Complete, _) => {
            Ok(Delivery::Complete)
        }
        (
            _,
            Delivery::Batch,
            JoinType::Inner | JoinType::Left | JoinType::LeftSemi | JoinType::LeftAnti,
        ) => Ok(left),
        (Delivery::Batch, _, JoinType::Inner | JoinType::Right) => Ok(right),
        (Delivery::Batch, ..) | (_, Delivery::Batch, _) => {
            let error = Kind::Invalid
                .error("this join keeps rows of the table, which every update would add again");
            Err(error.help("put the stream on the left of a LEFT JOIN, or use a materialized view"))
        }
        _ => {
            let error = Kind::Unsupported.error("a join of two streams is not supported");
            Err(error.help("remove STREAM from one side, or join the two in a materialized view"))
        }
    }
}
