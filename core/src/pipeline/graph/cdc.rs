//! Resolves the clauses of `AUTO CDC` against its source.

use datafusion::arrow::datatypes::DataType;
use itertools::Itertools;
use lakeloom_sql::diagnostic::{Kind, Result, bail};
use lakeloom_sql::dialect::Dialect;
use lakeloom_sql::name::same;
use lakeloom_sql::relation::{Column, Relation};
use lakeloom_sql::resolve::Resolver;
use lakeloom_sql::syntax::ast::{Cdc, ColumnSet, Ident};
use lakeloom_sql::types;
use lakeloom_sql::value::Value;

use super::{Dataset, Flow};
use crate::storage::table::{ColumnMeta, Metadata};

/// The column of SCD type 2 with the sequence value from which a row holds.
pub(crate) const START_AT: &str = "__START_AT";
/// The column with the sequence value at which it ceased to hold. It is NULL in a current row.
pub(crate) const END_AT: &str = "__END_AT";

pub(crate) fn is_history_column(name: &str) -> bool {
    same(name, START_AT) || same(name, END_AT)
}

/// What an event does to its target. The numbers are stored.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Operation {
    Upsert,
    Delete,
    Truncate,
    /// An upsert that is stored without its content, because a row of the target has that.
    Shown,
    /// No event, but a row of the target that is sorted among them.
    Row,
}

impl Operation {
    /// The number that stands for it in a column.
    pub(crate) fn value(self) -> Value {
        Value::literal(self as i8)
    }
}

/// What the rows of a CDC source mean.
pub(crate) struct Events {
    /// The source's columns that the target keeps.
    pub payload: Vec<ColumnMeta>,
    /// What orders the events. For a snapshot this reads no row: it is the snapshot's version.
    pub sequence: Value,
    /// Each row's [`Operation`].
    pub operation: Value,
    keeps_history: bool,
}

impl Events {
    /// Resolves a flow's clauses against its source's `rows`.
    pub(super) fn resolve(resolver: &mut Resolver, rows: &Relation, cdc: &Cdc) -> Result<Self> {
        check_names(rows, cdc)?;
        let payload = payload(rows, cdc)?;
        check_keys(rows, cdc)?;
        check_history_columns_are_free(&payload, cdc)?;
        Ok(Self {
            payload,
            sequence: sequence(resolver, rows, cdc)?,
            operation: operation(resolver, rows, cdc)?,
            keeps_history: cdc.keeps_history,
        })
    }

    /// Fails if a column of the source `rows` cannot go into the target's.
    pub(crate) fn check_fit(
        &self,
        rows: &Relation,
        target: &Metadata,
        dialect: Dialect,
    ) -> Result<()> {
        let mut kept = Vec::new();
        for column in &self.payload {
            kept.push(target.column(&column.name)?.clone());
        }
        Metadata::new(kept).values_from(rows, dialect)?;
        if self.keeps_history {
            let ty = &target.column(START_AT)?.ty;
            let sequence = self.sequence.clone();
            sequence.assign_by_position(START_AT, ty, dialect)?;
        }
        Ok(())
    }

    /// The columns that these events give their target.
    pub(crate) fn target_columns(&self) -> Vec<ColumnMeta> {
        let mut columns = self.payload.clone();
        if self.keeps_history {
            columns.push(ColumnMeta::new(START_AT, self.sequence.ty.clone()));
            columns.push(ColumnMeta::new(END_AT, self.sequence.ty.clone()));
        }
        columns
    }
}

/// Checks that the source has every column that a clause names.
fn check_names(rows: &Relation, cdc: &Cdc) -> Result<()> {
    let sets = [&cdc.columns]
        .into_iter()
        .chain(&cdc.track_history)
        .chain(&cdc.ignore_null_updates);
    for name in sets.flat_map(ColumnSet::names).chain(&cdc.keys) {
        rows.column(name)?;
    }
    Ok(())
}

/// The source's columns that COLUMNS selects.
fn payload(rows: &Relation, cdc: &Cdc) -> Result<Vec<ColumnMeta>> {
    let selected: Vec<_> = match &cdc.columns {
        ColumnSet::Only(names) => names.iter().map(|name| rows.column(name)).try_collect()?,
        ColumnSet::Except(_) => {
            let is_selected = |column: &&Column| cdc.columns.contains(&column.name);
            rows.visible().filter(is_selected).collect()
        }
    };
    let stored = |column: &Column| ColumnMeta::new(&column.name, column.ty.clone());
    Ok(selected.into_iter().map(stored).collect())
}

fn check_keys(rows: &Relation, cdc: &Cdc) -> Result<()> {
    for key in &cdc.keys {
        if !cdc.columns.contains(&key.name) || !types::is_orderable(&rows.column(key)?.ty) {
            bail!(
                Invalid at key.span,
                "a key must be among the target's COLUMNS, and cannot hold a map"
            );
        }
    }
    Ok(())
}

fn check_history_columns_are_free(payload: &[ColumnMeta], cdc: &Cdc) -> Result<()> {
    for ColumnMeta { name, .. } in payload {
        if cdc.keeps_history && is_history_column(name) {
            let message =
                format!("the source has a column `{name}`, which SCD type 2 fills itself");
            return Err(Kind::Duplicate.error(message).at(&cdc.span).help_in(
                format!("leave it out with COLUMNS * EXCEPT ({START_AT}, {END_AT})"),
                "leave it out with `except_column_list`",
            ));
        }
    }
    Ok(())
}

/// The value of SEQUENCE BY. A snapshot without one has the time of the update as its version.
fn sequence(resolver: &mut Resolver, rows: &Relation, cdc: &Cdc) -> Result<Value> {
    let scope: &[Column] = if cdc.from_snapshot {
        &[]
    } else {
        &rows.columns
    };
    let sequence = match &cdc.sequence_by {
        Some(expr) => resolver.scalar(expr, scope, "SEQUENCE BY")?,
        None => resolver.now(),
    };
    if !types::is_orderable(&sequence.ty) {
        bail!(
            Type at cdc.span,
            "values of type {} have no order, so they cannot be the sequence",
            types::name(&sequence.ty)
        );
    }
    Ok(sequence)
}

/// The operation of each row: that of the first APPLY AS whose condition holds, or else an upsert.
fn operation(resolver: &mut Resolver, rows: &Relation, cdc: &Cdc) -> Result<Value> {
    let clauses = [
        (&cdc.truncate_when, Operation::Truncate),
        (&cdc.delete_when, Operation::Delete),
    ];
    let mut branches = Vec::new();
    for (condition, operation) in clauses {
        if let Some(condition) = condition {
            let condition = resolver.condition(condition, &rows.columns, "APPLY AS")?;
            branches.push((condition.expr, operation.value()));
        }
    }
    let operation = Value::case(branches, Operation::Upsert.value());
    Ok(operation.cast(&DataType::Int8, resolver.dialect))
}

/// What decides how stored events become rows. It cannot change without a full refresh.
pub(crate) fn signature(cdc: &Cdc) -> String {
    let mut parts = vec![format!("keys ({})", sorted_names(&cdc.keys))];
    if cdc.keeps_history {
        let tracked = spell_set(cdc.track_history.as_ref().unwrap_or(&ColumnSet::ALL));
        parts.push(format!("history on {tracked}"));
    }
    if let Some(columns) = &cdc.ignore_null_updates {
        parts.push(format!("nulls ignored on {}", spell_set(columns)));
    }
    parts.join(", ")
}

fn spell_set(set: &ColumnSet) -> String {
    match set {
        ColumnSet::Only(names) => format!("({})", sorted_names(names)),
        ColumnSet::Except(names) if names.is_empty() => "*".into(),
        ColumnSet::Except(names) => format!("* except ({})", sorted_names(names)),
    }
}

fn sorted_names(names: &[Ident]) -> String {
    let names = names.iter().map(|name| name.name.to_lowercase());
    names.sorted().join(", ")
}

/// Checks that the flows into one table are all CDC, with the same rules, or that none is.
pub(super) fn check_flows(dataset: &Dataset) -> Result<()> {
    for (first, second) in dataset.flows.iter().tuple_windows() {
        if let Some(message) = conflict_between(first, second) {
            let error = Kind::Invalid.error(message).at(&second.place);
            return Err(error.related(&first.place, "its other flow"));
        }
    }
    if let Some(rule) = dataset.spec.rules.first()
        && dataset.flows.iter().any(Flow::is_from_snapshot)
    {
        bail!(
            Invalid at rule.name.span,
            "a target of snapshots takes no expectations; put them on a view before it"
        );
    }
    Ok(())
}

/// The reason that two flows cannot write to one table, if there is one.
fn conflict_between(first: &Flow, second: &Flow) -> Option<&'static str> {
    match (&first.cdc, &second.cdc) {
        (Some(first), Some(second)) if signature(first) != signature(second) => {
            Some("CDC flows into one table need the same keys, SCD type and options")
        }
        (Some(first), Some(second)) if first.from_snapshot || second.from_snapshot => {
            Some("a snapshot is the whole table, so it must be its only flow")
        }
        (Some(_), None) | (None, Some(_)) => {
            Some("a table with a CDC flow can have no query or append flow")
        }
        _ => None,
    }
}
