//! UPDATE, DELETE and MERGE, as queries that say what becomes of each row.

use datafusion::arrow::array::AsArray;
use datafusion::arrow::datatypes::{DataType, Int64Type};
use datafusion::common::JoinType;
use datafusion::functions_aggregate::count::count_udaf;
use datafusion::logical_expr::expr::WindowFunction;
use datafusion::logical_expr::{Expr as Plain, ExprFunctionExt, lit};
use itertools::Itertools;

use super::scope::find;
use super::{Cell, Resolver};
use crate::diagnostic::{At, Kind, Result, bail};
use crate::dialect::Dialect;
use crate::formula::Aside;
use crate::functions::{operators, structs};
use crate::name::same;
use crate::plan::position;
use crate::relation::{Column, Relation};
use crate::syntax::ast::{Generated, Match, Merge, MergeAction, MergeClause};
use crate::value::Value;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RowChange {
    Keep,
    Update,
    Delete,
}

impl RowChange {
    pub fn value(self) -> Value {
        Value::literal(self as i8)
    }
}

pub struct Rewrite {
    /// Each row of the target once: its [`RowChange`], its hidden columns, its old values, and its new values.
    pub rows: Relation,
    /// What the WHEN NOT MATCHED clauses add.
    pub inserts: Option<Relation>,
}

impl Resolver<'_> {
    /// `blank` is a row of the target that is all NULL. `source` has the rows of [`Merge::source`].
    pub fn merge(
        &mut self,
        target: Relation,
        blank: &[Cell],
        source: Option<Relation>,
        merge: &Merge,
    ) -> Result<Rewrite> {
        let target = match &merge.alias {
            Some(alias) => target.qualified(std::slice::from_ref(&alias.name)),
            None => target,
        };
        let Some((source, (_, on))) = source.zip(merge.source.as_ref()) else {
            return Ok(Rewrite {
                rows: self.rewrite(target.clone(), &target, blank, None, lit(false), merge)?,
                inserts: None,
            });
        };

        let both = [&target.columns[..], &source.columns].concat();
        for condition in merge
            .clauses
            .iter()
            .filter_map(|clause| clause.condition.as_ref())
            .chain([on])
        {
            // A name in it may be of one side only, and is judged where its clause is resolved.
            let known = self.unknown.len();
            let is_random = self
                .condition(condition, &both, "ON")
                .is_ok_and(|test| position::is_read_by(&test.expr));
            self.unknown.truncate(known);
            if is_random {
                bail!(Invalid at condition.span, "a condition of MERGE cannot be random; compute that in the source");
            }
        }
        let on = self.condition(on, &both, "ON")?.expr;

        let marker = Column {
            hidden: true,
            ..Column::new("", DataType::Boolean)
        };
        let (numbered, _) = target.clone().numbered(&[], Vec::new())?;
        let marked = source
            .clone()
            .extend([(marker.clone(), Value::literal(true))])?;
        let pairs = numbered.join(marked, JoinType::Left, Some(on.clone()))?;
        let rows = self.rewrite(
            pairs,
            &target,
            blank,
            Some(&source),
            marker.expr().is_not_null(),
            merge,
        )?;

        let clauses = merge
            .clauses
            .iter()
            .filter(|clause| clause.when == Match::SourceOnly)
            .collect_vec();
        let mut branches = Vec::new();
        for clause in &clauses {
            branches.push((
                self.applies(clause, &source.columns)?,
                self.assigned(
                    clause,
                    blank.to_vec(),
                    &target,
                    Some(&source),
                    &source.columns,
                )?,
            ));
        }
        let Some(any_applies) = branches
            .iter()
            .map(|(applies, _)| applies.clone())
            .reduce(Plain::or)
        else {
            return Ok(Rewrite {
                rows,
                inserts: None,
            });
        };
        let values = target.visible().enumerate().map(|(index, column)| {
            (
                &column.name,
                first_that_applies(&branches, index, Value::null(&column.ty)),
            )
        });
        let values = values.collect_vec();
        let inserts = source
            .join(target.clone(), JoinType::LeftAnti, Some(on))?
            .filter(any_applies)?
            .select(values)?;
        Ok(Rewrite {
            rows,
            inserts: Some(inserts),
        })
    }

    /// `pairs` holds the target's columns and, if there is a source, a row number and the source's columns.
    fn rewrite(
        &mut self,
        pairs: Relation,
        target: &Relation,
        blank: &[Cell],
        source: Option<&Relation>,
        matched: Plain,
        merge: &Merge,
    ) -> Result<Relation> {
        let old = target.visible().map(Column::value).collect_vec();
        let row = blank
            .iter()
            .zip(&old)
            .map(|(cell, old)| Cell {
                value: old.clone(),
                ..cell.clone()
            })
            .collect_vec();
        let (mut changes, mut branches) = (Vec::new(), Vec::new());
        for clause in merge
            .clauses
            .iter()
            .filter(|clause| clause.when != Match::SourceOnly)
        {
            let (columns, side) = if clause.when == Match::Both {
                (&pairs.columns, matched.clone())
            } else {
                (&target.columns, !matched.clone())
            };
            let applies = side.and(self.applies(clause, columns)?);
            let change = if matches!(clause.action, MergeAction::Delete) {
                RowChange::Delete
            } else {
                RowChange::Update
            };
            changes.push((applies.clone(), change.value()));
            branches.push((
                applies,
                self.assigned(clause, row.clone(), target, source, columns)?,
            ));
        }
        let change = Column::new("change", DataType::Int8);
        let row_number = pairs.columns.get(target.columns.len()).cloned();
        let mut rows = pairs.extend([(
            change.clone(),
            Value::case(changes, RowChange::Keep.value()),
        )])?;
        let mut verdict = change.value();
        if let Some(row_number) = row_number {
            (rows, verdict) = once_each(rows, &row_number, &change, merge)?;
        }
        let hidden = target
            .columns
            .iter()
            .filter(|column| column.hidden)
            .map(Column::value);
        let new = old
            .iter()
            .enumerate()
            .map(|(index, old)| first_that_applies(&branches, index, old.clone()))
            .collect_vec();
        rows.select(
            [verdict]
                .into_iter()
                .chain(hidden)
                .chain(old)
                .chain(new)
                .map(|value| ("", value)),
        )
    }

    fn applies(&mut self, clause: &MergeClause, columns: &[Column]) -> Result<Plain> {
        let Some(condition) = &clause.condition else {
            return Ok(lit(true));
        };
        Ok(operators::holds(
            self.condition(condition, columns, "a condition")?.expr,
        ))
    }

    /// The row that a clause makes of `row`.
    fn assigned(
        &mut self,
        clause: &MergeClause,
        mut row: Vec<Cell>,
        target: &Relation,
        source: Option<&Relation>,
        columns: &[Column],
    ) -> Result<Vec<Value>> {
        let targets = target.visible().cloned().collect_vec();
        match &clause.action {
            MergeAction::Delete => {}
            MergeAction::AssignAll => {
                for (cell, column) in row.iter_mut().zip(&targets) {
                    match source.and_then(|source| source.find(&column.name)) {
                        Some(from) => cell.set(from.value(), self.dialect).at(&clause.span)?,
                        None if cell.generated.is_some() => {}
                        None => {
                            bail!(NotFound at clause.span, "`*` needs the column `{}` in the source too", cell.name)
                        }
                    }
                }
            }
            MergeAction::Assign(assignments) => {
                let mut seen = Vec::new();
                for (path, expr) in assignments {
                    let Some((column, fields)) = find(&targets, &path.parts, &path.span)? else {
                        let error = Kind::NotFound
                            .error(format!(
                                "the table has no column `{}`",
                                path.parts.join(".")
                            ))
                            .at(&path.span);
                        return Err(
                            error.suggest(path.last(), targets.iter().map(|column| &column.name))
                        );
                    };
                    if seen.contains(&(&column.id, fields)) {
                        bail!(Duplicate at path.span, "`{}` is set twice", column.name);
                    }
                    seen.push((&column.id, fields));
                    let index = targets
                        .iter()
                        .position(|it| it.id == column.id)
                        .unwrap_or_default();
                    let new = self.scalar(expr, columns, "an assignment")?;
                    let new = with_field(
                        row[index].value.clone(),
                        fields,
                        new,
                        &column.name,
                        self.dialect,
                    );
                    new.and_then(|new| row[index].set(new, self.dialect))
                        .at(&expr.span)?;
                }
            }
        }
        let is_renumbered =
            |cell: &&Cell| cell.is_given && matches!(cell.generated, Some(Generated::Identity(_)));
        if let Some(cell) = row
            .iter()
            .find(is_renumbered)
            .filter(|_| clause.when != Match::SourceOnly)
        {
            bail!(Invalid at clause.span, "`{}` is an identity column, so it cannot be updated", cell.name);
        }
        self.complete(&row).at(&clause.span)
    }
}

fn first_that_applies(branches: &[(Plain, Vec<Value>)], index: usize, otherwise: Value) -> Value {
    if branches
        .iter()
        .all(|(_, values)| values[index] == otherwise)
    {
        return otherwise;
    }
    Value::case(
        branches
            .iter()
            .map(|(applies, values)| (applies.clone(), values[index].clone())),
        otherwise,
    )
}

/// `old` with the struct field at `path` replaced. An empty path replaces all of it.
fn with_field(
    old: Value,
    path: &[String],
    new: Value,
    column: &str,
    dialect: Dialect,
) -> Result<Value> {
    let Some((name, rest)) = path.split_first() else {
        return new.assign(column, &old.ty, dialect);
    };
    let present = structs::member(old.clone(), name, dialect)?;
    if !matches!(old.ty, DataType::Struct(_)) {
        bail!(Unsupported, "only a struct's fields can be set");
    }
    let replaced = with_field(present, rest, new, column, dialect)?;
    let mut members = structs::members(&old)?;
    for (_, member) in members.iter_mut().filter(|(field, _)| same(field, name)) {
        *member = replaced.clone();
    }
    Ok(structs::make(members))
}

/// A target row that matches several source rows is kept once, and may be changed by only one of them.
fn once_each(
    pairs: Relation,
    row_number: &Column,
    change: &Column,
    merge: &Merge,
) -> Result<(Relation, Value)> {
    let changers = Column::new("", DataType::Int64);
    let changing = change
        .value()
        .null_if(change.expr().eq(RowChange::Keep.value().expr));
    let count = Plain::from(WindowFunction::new(count_udaf(), vec![changing.expr]))
        .partition_by(vec![row_number.expr()])
        .build()?;
    let (rows, rank) = pairs.window(changers.clone(), count)?.numbered(
        std::slice::from_ref(row_number),
        vec![change.expr().sort(false, false)],
    )?;
    let rows = rows.filter(rank.expr().eq(lit(1u64)))?;
    let first = merge
        .clauses
        .iter()
        .find(|clause| clause.when == Match::Both);
    let Some(place) = first
        .filter(|it| it.condition.is_some() || !matches!(it.action, MergeAction::Delete))
        .map(|it| it.span.clone())
    else {
        return Ok((rows, change.value()));
    };
    let args = [change.value(), changers.value()];
    let checked = Value::kernel_with(
        "changed_once",
        Aside(place),
        args,
        DataType::Int8,
        |Aside(place), columns| {
            if columns[1]
                .as_primitive::<Int64Type>()
                .iter()
                .flatten()
                .any(|changers| changers > 1)
            {
                let error = Kind::Data
                    .error("several rows of the source match one row of the target")
                    .at(place);
                return Err(error.help(
                    "keep one for each key, such as with QUALIFY row_number() OVER (...) = 1",
                ));
            }
            Ok(columns[0].clone())
        },
    );
    Ok((rows, checked))
}
