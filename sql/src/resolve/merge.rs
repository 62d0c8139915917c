//! UPDATE, DELETE and MERGE, as queries that say which rows change, and how.
//!
//! The target is joined with the source, if there is one, and the WHEN clauses become the branches
//! of a CASE for each column. The rows to insert come from an anti join the other way round.

use datafusion::arrow::array::{ArrayRef, AsArray};
use datafusion::arrow::datatypes::{DataType, UInt64Type};
use datafusion::common::JoinType;
use datafusion::logical_expr::{Expr as PlanExpr, lit};
use itertools::Itertools;

use super::lookup::{ColumnPath, find};
use super::order::ascending;
use super::{Resolver, WrittenColumn};
use crate::diagnostic::span::Span;
use crate::diagnostic::{At, Kind, Result, bail};
use crate::dialect::Dialect;
use crate::formula::Uncompared;
use crate::functions::{operators, structs};
use crate::name::same;
use crate::plan::position;
use crate::relation::{Column, Relation};
use crate::syntax::ast::{Expr, Generated, Match, Merge, MergeAction, MergeClause, Path};
use crate::value::Value;

/// What becomes of one row of the target.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RowChange {
    Keep,
    Update,
    Delete,
    /// The same two, for a row that no row of the source matches.
    UpdateUnmatched,
    DeleteUnmatched,
}

impl RowChange {
    /// What a clause does to a row of the target.
    fn by(clause: &MergeClause) -> Self {
        match (&clause.action, clause.when) {
            (MergeAction::Delete, Match::Both) => Self::Delete,
            (MergeAction::Delete, _) => Self::DeleteUnmatched,
            (_, Match::Both) => Self::Update,
            _ => Self::UpdateUnmatched,
        }
    }

    /// The constant that stands for this change in the first column of [`ChangedRows::rows`].
    pub fn value(self) -> Value {
        Value::literal(self as i8)
    }
}

/// The queries whose rows say how a statement changes its target.
pub struct MergeQueries {
    pub changed: ChangedRows,
    /// The rows that the WHEN NOT MATCHED clauses add.
    pub inserts: Option<Relation>,
}

/// Each row of the target that changes, once.
pub struct ChangedRows {
    /// Its [`RowChange`], its old values, its address, and those new values that may differ.
    pub rows: Relation,
    /// For each column of the target, the position of its new value in `rows`.
    pub new_positions: Vec<usize>,
}

impl ChangedRows {
    fn new(rows: Relation, change: Value, target: &Relation, new_row: Vec<Value>) -> Result<Self> {
        let mut outputs = vec![change];
        outputs.extend(target.values());
        let mut new_positions = Vec::new();
        for (old_position, new) in (1..).zip(new_row) {
            if new == outputs[old_position] {
                new_positions.push(old_position);
            } else {
                new_positions.push(outputs.len());
                outputs.push(new);
            }
        }
        Ok(Self {
            rows: rows.select(outputs.into_iter().map(|value| ("", value)))?,
            new_positions,
        })
    }
}

/// A statement's WHEN clauses, and the tables that they read.
struct MergeContext<'a> {
    clauses: &'a [MergeClause],
    target: &'a Relation,
    /// A row of the target that is all NULL.
    blank: &'a [WrittenColumn<'a>],
    source: Option<&'a Relation>,
    /// Whether `*` may leave out the columns that the source lacks, as with schema evolution.
    evolves: bool,
}

/// A resolved WHEN clause.
struct Branch {
    applies: PlanExpr,
    /// The row that the clause makes, with a value for each visible column of the target.
    values: Vec<Value>,
}

impl Resolver<'_> {
    /// Resolves a statement that changes `target`, whose hidden last column tells its rows apart.
    /// `blank` is a row of the target that is all NULL. `source` has the rows of [`Merge::source`].
    pub fn merge(
        &mut self,
        mut target: Relation,
        blank: &[WrittenColumn],
        source: Option<Relation>,
        merge: &Merge,
    ) -> Result<MergeQueries> {
        if let Some(alias) = &merge.alias {
            target = target.qualified(std::slice::from_ref(&alias.name));
        }
        let mut context = MergeContext {
            clauses: &merge.clauses,
            target: &target,
            blank,
            source: None,
            evolves: merge.evolves,
        };
        let Some((source, (_, on))) = source.as_ref().zip(merge.source.as_ref()) else {
            return Ok(MergeQueries {
                changed: self.chosen_rows(&merge.clauses[0], &context)?,
                inserts: None,
            });
        };
        context.source = Some(source);

        let conditions = merge.clauses.iter().flat_map(|clause| &clause.condition);
        for condition in conditions.chain([on]) {
            self.refuse_random(condition, &target, source)?;
        }
        let on = self.join_condition(on, &target, source)?;

        // After a left join, the marker is NULL where no row of the source matches.
        let marker = Column::new_hidden("", DataType::Boolean);
        let is_matched = marker.expr().is_not_null();
        let marked = source.clone().extend([(marker, Value::literal(true))])?;
        let is_of_unmatched = |clause: &MergeClause| clause.when == Match::TargetOnly;
        let kind = if merge.clauses.iter().any(is_of_unmatched) {
            JoinType::Left
        } else {
            JoinType::Inner
        };
        let pairs = target.clone().join(marked, kind, Some(on.clone()))?;

        let changed = self.changed_rows(pairs, is_matched, &context)?;
        let inserts = self.inserted_rows(source, on, &context)?;
        Ok(MergeQueries { changed, inserts })
    }

    /// Makes [`MergeQueries::changed`] for UPDATE or DELETE. The condition is a plain filter, by
    /// which the scan can skip files.
    fn chosen_rows(&mut self, clause: &MergeClause, context: &MergeContext) -> Result<ChangedRows> {
        let target = context.target;
        let mut rows = target.clone();
        if let Some(condition) = &clause.condition {
            let condition = self.condition(condition, &target.columns, "a condition")?;
            rows = rows.filter(condition.expr)?;
        }
        let old_values = target.visible().map(Column::value).collect_vec();
        let old_row = filled_row(context.blank, &old_values);
        let new_row = self.assigned_row(clause, old_row, &target.columns, context)?;
        ChangedRows::new(rows, RowChange::by(clause).value(), target, new_row)
    }

    fn refuse_random(
        &mut self,
        condition: &Expr,
        target: &Relation,
        source: &Relation,
    ) -> Result<()> {
        // A name in it may be of one side only, and is judged where its clause is resolved.
        let errors_before = self.unknown_names.len();
        let test = self.join_condition(condition, target, source);
        self.unknown_names.truncate(errors_before);
        if test.is_ok_and(|test| position::is_read_by(&test)) {
            bail!(
                Invalid at condition.span,
                "a condition of MERGE cannot be random; compute that in the source"
            );
        }
        Ok(())
    }

    /// Makes [`MergeQueries::changed`] for MERGE. `pairs` holds the columns of both tables.
    fn changed_rows(
        &mut self,
        pairs: Relation,
        is_matched: PlanExpr,
        context: &MergeContext,
    ) -> Result<ChangedRows> {
        let target = context.target;
        let old_values = target.visible().map(Column::value).collect_vec();
        let old_row = filled_row(context.blank, &old_values);
        let mut changes = Vec::new();
        let mut branches = Vec::new();
        for clause in context.clauses {
            let (columns, is_its_case) = match clause.when {
                Match::Both => (&pairs.columns, is_matched.clone()),
                Match::TargetOnly => (&target.columns, !is_matched.clone()),
                Match::SourceOnly => continue,
            };
            let applies = is_its_case.and(self.clause_condition(clause, columns)?);
            changes.push((applies.clone(), RowChange::by(clause).value()));
            let values = self.assigned_row(clause, old_row.clone(), columns, context)?;
            branches.push(Branch { applies, values });
        }

        let change = Column::new("change", DataType::Int8);
        let first_change = Value::case(changes, RowChange::Keep.value());
        let pairs = pairs.extend([(change.clone(), first_change)])?;
        let changing = pairs.filter(change.expr().not_eq(RowChange::Keep.value().expr))?;
        let address = &target.columns[old_values.len()];
        let (rows, checked_change) = once_each(changing, address, &change, context.clauses)?;
        let rows = rows.sort(vec![ascending(address.expr())])?;

        let mut new_row = Vec::new();
        for (index, old) in old_values.into_iter().enumerate() {
            new_row.push(first_that_applies(&branches, index, old));
        }
        ChangedRows::new(rows, checked_change, target, new_row)
    }

    /// Makes [`MergeQueries::inserts`], from the rows of `source` that match none of the target's.
    fn inserted_rows(
        &mut self,
        source: &Relation,
        on: PlanExpr,
        context: &MergeContext,
    ) -> Result<Option<Relation>> {
        let mut branches = Vec::new();
        for clause in context.clauses {
            if clause.when == Match::SourceOnly {
                let applies = self.clause_condition(clause, &source.columns)?;
                let blank = context.blank.to_vec();
                let values = self.assigned_row(clause, blank, &source.columns, context)?;
                branches.push(Branch { applies, values });
            }
        }
        let conditions = branches.iter().map(|branch| branch.applies.clone());
        let Some(any_applies) = conditions.reduce(PlanExpr::or) else {
            return Ok(None);
        };
        let mut outputs = Vec::new();
        for (index, column) in context.target.visible().enumerate() {
            let value = first_that_applies(&branches, index, Value::null(&column.ty));
            outputs.push((&column.name, value));
        }
        let target = context.target.clone();
        let unmatched = source.clone().join(target, JoinType::LeftAnti, Some(on))?;
        Ok(Some(unmatched.filter(any_applies)?.select(outputs)?))
    }

    /// The test that a clause's own condition holds, if it has one.
    fn clause_condition(&mut self, clause: &MergeClause, columns: &[Column]) -> Result<PlanExpr> {
        let Some(condition) = &clause.condition else {
            return Ok(lit(true));
        };
        let condition = self.condition(condition, columns, "a condition")?;
        Ok(operators::holds(condition.expr))
    }

    /// The row that a clause makes of `row`. Its expressions can read `columns`.
    fn assigned_row(
        &mut self,
        clause: &MergeClause,
        mut row: Vec<WrittenColumn>,
        columns: &[Column],
        context: &MergeContext,
    ) -> Result<Vec<Value>> {
        let place = &clause.span;
        match &clause.action {
            MergeAction::Delete => {}
            MergeAction::AssignAll => self.assign_all(&mut row, context, place)?,
            MergeAction::Assign(assignments) => {
                self.assign_each(&mut row, assignments, columns, context.target)?;
            }
        }
        let is_update = clause.when != Match::SourceOnly;
        let is_identity =
            |cell: &WrittenColumn| matches!(cell.generated, Some(Generated::Identity(_)));
        if is_update && let Some(cell) = row.iter().find(|cell| cell.is_given && is_identity(cell))
        {
            let name = cell.name;
            bail!(Invalid at place, "`{name}` is an identity column, so it cannot be updated");
        }
        self.complete(&row).at(place)
    }

    /// Sets each cell to the source's column of its name, for `UPDATE SET *` and `INSERT *`.
    fn assign_all(
        &self,
        row: &mut [WrittenColumn],
        context: &MergeContext,
        place: &Span,
    ) -> Result<()> {
        for (cell, column) in row.iter_mut().zip(context.target.visible()) {
            match context.source.and_then(|source| source.find(&column.name)) {
                Some(from) => cell.set(from.value(), self.dialect).at(place)?,
                None if cell.generated.is_some() || context.evolves => {}
                None if cell.is_new && cell.default.is_some() => {}
                None => {
                    let name = cell.name;
                    bail!(NotFound at place, "`*` needs the column `{name}` in the source too");
                }
            }
        }
        Ok(())
    }

    /// Sets the cells, or the struct fields in them, that `assignments` name.
    fn assign_each(
        &mut self,
        row: &mut [WrittenColumn],
        assignments: &[(Path, Expr)],
        columns: &[Column],
        target: &Relation,
    ) -> Result<()> {
        let targets = target.visible().cloned().collect_vec();
        let mut seen = Vec::new();
        for (path, expr) in assignments {
            let ColumnPath { column, fields } = find_target(&targets, path)?;
            if seen.contains(&(&column.id, fields)) {
                bail!(Duplicate at path.span, "`{}` is set twice", column.name);
            }
            seen.push((&column.id, fields));

            let index = targets.iter().position(|target| target.id == column.id);
            let cell = &mut row[index.unwrap_or_default()];
            let is_default = expr.is_default() && fields.is_empty();
            if is_default && cell.generated.is_some() {
                continue;
            }
            let new = if is_default {
                self.default_of(cell)?
            } else {
                self.scalar(expr, columns, "an assignment")?
            };
            let old = cell.value.clone();
            let new = with_field(old, fields, new, &column.name, self.dialect).at(&expr.span)?;
            cell.set(new, self.dialect).at(&expr.span)?;
        }
        Ok(())
    }
}

/// The cells of `blank` with these values, none of which counts as given.
fn filled_row<'a>(blank: &[WrittenColumn<'a>], values: &[Value]) -> Vec<WrittenColumn<'a>> {
    let fill = |(cell, value): (&WrittenColumn<'a>, &Value)| WrittenColumn {
        value: value.clone(),
        is_new: false,
        ..cell.clone()
    };
    blank.iter().zip(values).map(fill).collect()
}

/// The column, and the field in it, that the left side of an assignment names.
fn find_target<'c, 'p>(targets: &'c [Column], path: &'p Path) -> Result<ColumnPath<'c, 'p>> {
    if let Some(found) = find(targets, &path.parts, &path.span)? {
        return Ok(found);
    }
    let message = format!("the table has no column `{}`", path.parts.join("."));
    let error = Kind::NotFound.error(message).at(&path.span);
    Err(error.suggest(path.last(), targets.iter().map(|column| &column.name)))
}

/// The value that the first branch which applies has for the column at `index`. Only rows to which
/// some branch applies are left, so the last needs no test. `otherwise` is for want of any branch.
fn first_that_applies(branches: &[Branch], index: usize, otherwise: Value) -> Value {
    let Some((last, earlier)) = branches.split_last() else {
        return otherwise;
    };
    let last = last.values[index].clone();
    if earlier.iter().all(|branch| branch.values[index] == last) {
        return last;
    }
    let when_then = |branch: &Branch| (branch.applies.clone(), branch.values[index].clone());
    Value::case(earlier.iter().map(when_then), last)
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

/// Leaves one of the `changing` pairs for each row of the target, and gives the row's change. A
/// target row that matches several source rows may be changed by only one of them.
fn once_each(
    changing: Relation,
    address: &Column,
    change: &Column,
    clauses: &[MergeClause],
) -> Result<(Relation, Value)> {
    let (ranked, rank) = changing.numbered(std::slice::from_ref(address), Vec::new())?;
    let first_matched = clauses.iter().find(|clause| clause.when == Match::Both);
    match first_matched {
        Some(clause) if !always_deletes(clause) => {
            let place = Uncompared(clause.span.clone());
            let args = [change.value(), rank.value()];
            let checked =
                Value::kernel_with("changed_once", place, args, DataType::Int8, changed_once);
            Ok((ranked, checked))
        }
        // If every match deletes the row, it does not matter which of them does.
        _ => Ok((ranked.filter(rank.expr().eq(lit(1u64)))?, change.value())),
    }
}

fn always_deletes(clause: &MergeClause) -> bool {
    clause.condition.is_none() && matches!(clause.action, MergeAction::Delete)
}

/// The kernel that passes on each row's change, and fails if it is not that row's first.
fn changed_once(Uncompared(place): &Uncompared<Span>, columns: &[ArrayRef]) -> Result<ArrayRef> {
    let changes = &columns[0];
    let ranks = columns[1].as_primitive::<UInt64Type>();
    if ranks.iter().flatten().any(|rank| rank > 1) {
        let error = Kind::Data
            .error("several rows of the source match one row of the target")
            .help("keep one for each key, such as with QUALIFY row_number() OVER (...) = 1");
        return Err(error.at(place));
    }
    Ok(changes.clone())
}
