//! Resolves the clauses of `AUTO CDC` against its source.

use datafusion::arrow::datatypes::DataType;
use itertools::Itertools;
use lakeloom_sql::diagnostic::{Kind, Result, bail};
use lakeloom_sql::dialect::Dialect;
use lakeloom_sql::name::same;
use lakeloom_sql::relation::Relation;
use lakeloom_sql::resolve::Resolver;
use lakeloom_sql::syntax::ast::{Cdc, ColumnSet, Expr};
use lakeloom_sql::types;
use lakeloom_sql::value::Value;

use super::dataset::Dataset;
use crate::storage::table::{ColumnMeta, Metadata};

pub(crate) const START_AT: &str = "__START_AT";
pub(crate) const END_AT: &str = "__END_AT";

pub(crate) fn is_history_column(name: &str) -> bool {
    same(name, START_AT) || same(name, END_AT)
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Operation {
    Upsert,
    Delete,
    Truncate,
}

impl Operation {
    pub(crate) fn value(self) -> Value {
        Value::literal(self as i8)
    }
}

/// What the rows of a CDC source mean.
pub(crate) struct Events {
    /// The source's columns that the target keeps.
    pub payload: Vec<ColumnMeta>,
    /// For a snapshot this reads no row: it is the snapshot's version.
    pub sequence: Value,
    pub operation: Value,
    keeps_history: bool,
}

impl Events {
    /// Fails if a column of the source `rows` cannot go into the target's.
    pub(crate) fn check_fit(
        &self,
        rows: &Relation,
        target: &Metadata,
        dialect: Dialect,
    ) -> Result<()> {
        let kept = self
            .payload
            .iter()
            .map(|column| target.column(&column.name).cloned());
        Metadata::new(kept.try_collect()?).values_from(rows, dialect)?;
        if self.keeps_history {
            self.sequence.clone().assign_by_position(
                START_AT,
                &target.column(START_AT)?.ty,
                dialect,
            )?;
        }
        Ok(())
    }

    pub(crate) fn target_columns(&self) -> Vec<ColumnMeta> {
        let history =
            [START_AT, END_AT].map(|name| ColumnMeta::new(name, self.sequence.ty.clone()));
        [
            &self.payload[..],
            if self.keeps_history { &history } else { &[] },
        ]
        .concat()
    }
}

pub(crate) fn events(resolver: &mut Resolver, rows: &Relation, cdc: &Cdc) -> Result<Events> {
    let sets = [&cdc.columns]
        .into_iter()
        .chain(&cdc.track_history)
        .chain(&cdc.ignore_null_updates);
    for name in sets.flat_map(ColumnSet::names).chain(&cdc.keys) {
        rows.column(name)?;
    }
    let payload = match &cdc.columns {
        ColumnSet::Only(names) => names.iter().map(|name| rows.column(name)).try_collect()?,
        except => rows
            .visible()
            .filter(|column| except.contains(&column.name))
            .collect_vec(),
    };
    for key in &cdc.keys {
        if !cdc.columns.contains(&key.name) || !types::is_orderable(&rows.column(key)?.ty) {
            bail!(Invalid at key.span, "a key must be among the target's COLUMNS, and cannot hold a map");
        }
    }
    if let Some(reserved) = payload
        .iter()
        .find(|column| cdc.keeps_history && is_history_column(&column.name))
    {
        let error = Kind::Duplicate.error(format!(
            "the source has a column `{}`, which SCD type 2 fills itself",
            reserved.name
        ));
        return Err(error.at(&cdc.span).help_in(
            format!("leave it out with COLUMNS * EXCEPT ({START_AT}, {END_AT})"),
            "leave it out with `except_column_list`",
        ));
    }
    let sequence = match &cdc.sequence_by {
        Some(expr) => resolver.scalar(
            expr,
            if cdc.from_snapshot {
                &[]
            } else {
                &rows.columns
            },
            "SEQUENCE BY",
        )?,
        None => resolver.now(),
    };
    if !types::is_orderable(&sequence.ty) {
        bail!(
            Type at cdc.span,
            "values of type {} have no order, so they cannot be the sequence",
            types::name(&sequence.ty)
        );
    }
    let mut when = |condition: &Option<Expr>, operation: Operation| {
        condition
            .as_ref()
            .map(|it| {
                Ok::<_, lakeloom_sql::diagnostic::Error>((
                    resolver.condition(it, &rows.columns, "APPLY AS")?.expr,
                    operation.value(),
                ))
            })
            .transpose()
    };
    let branches = [
        when(&cdc.truncate_when, Operation::Truncate)?,
        when(&cdc.delete_when, Operation::Delete)?,
    ];
    Ok(Events {
        payload: payload
            .into_iter()
            .map(|column| ColumnMeta::new(&column.name, column.ty.clone()))
            .collect(),
        sequence,
        operation: Value::case(branches.into_iter().flatten(), Operation::Upsert.value())
            .cast(&DataType::Int8, resolver.dialect),
        keeps_history: cdc.keeps_history,
    })
}

/// What decides how stored events become rows. It cannot change without a full refresh.
pub(crate) fn signature(cdc: &Cdc) -> String {
    let names = |names: &[lakeloom_sql::syntax::ast::Ident]| {
        names
            .iter()
            .map(|name| name.name.to_lowercase())
            .sorted()
            .join(", ")
    };
    let set = |set: &ColumnSet| match set {
        ColumnSet::Only(only) => format!("({})", names(only)),
        ColumnSet::Except(except) if except.is_empty() => "*".into(),
        ColumnSet::Except(except) => format!("* except ({})", names(except)),
    };
    let history = cdc.keeps_history.then(|| {
        format!(
            ", history on {}",
            set(cdc.track_history.as_ref().unwrap_or(&ColumnSet::ALL))
        )
    });
    let nulls = cdc
        .ignore_null_updates
        .as_ref()
        .map(|columns| format!(", nulls ignored on {}", set(columns)));
    format!(
        "keys ({}){}{}",
        names(&cdc.keys),
        history.unwrap_or_default(),
        nulls.unwrap_or_default()
    )
}

/// The flows into one table are all CDC, with the same rules, or none is.
pub(crate) fn check_flows(dataset: &Dataset) -> Result<()> {
    for (first, second) in dataset.flows.iter().tuple_windows() {
        let message = match (&first.cdc, &second.cdc) {
            (Some(a), Some(b)) if signature(a) != signature(b) => {
                "CDC flows into one table need the same keys, SCD type and options"
            }
            (Some(a), Some(b)) if a.from_snapshot || b.from_snapshot => {
                "a snapshot is the whole table, so it must be its only flow"
            }
            (Some(_), None) | (None, Some(_)) => {
                "a table with a CDC flow can have no query or append flow"
            }
            _ => continue,
        };
        return Err(Kind::Invalid
            .error(message)
            .at(&second.place)
            .related(&first.place, "its other flow"));
    }
    match (
        dataset.spec.rules.first(),
        dataset
            .flows
            .iter()
            .any(|flow| flow.cdc.as_ref().is_some_and(|cdc| cdc.from_snapshot)),
    ) {
        (Some(rule), true) => {
            bail!(
                Invalid at rule.name.span,
                "a target of snapshots takes no expectations; put them on a view before it"
            )
        }
        _ => Ok(()),
    }
}
