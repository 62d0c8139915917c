//! Decides a table's columns, from its declaration, its flows and what it has stored.

use lakeloom_sql::diagnostic::{At, Error, Kind, Result, bail};
use lakeloom_sql::name::{check_distinct_columns, same};
use lakeloom_sql::types;

use super::{Dataset, Flow, needs_full_refresh};
use crate::storage::table::{ColumnMeta, Metadata};

/// The columns that one flow gives its table.
pub(super) struct FlowOutput<'a> {
    pub flow: &'a Flow,
    pub columns: Vec<ColumnMeta>,
}

/// A table's metadata, with the declared columns or else all that its flows give. A streaming table
/// also keeps those that it has `stored`.
pub(super) fn table_metadata(
    dataset: &Dataset,
    outputs: Vec<FlowOutput>,
    stored: Option<&Metadata>,
) -> Result<Metadata> {
    let wanted = wanted_columns(dataset, outputs)?;
    let Some(stored) = stored else {
        return Metadata::define(wanted, &dataset.spec);
    };
    let columns = evolved(dataset, &stored.columns, wanted)?;
    let metadata = Metadata::define(columns, &dataset.spec)?;
    if metadata.partitioned_by != stored.partitioned_by {
        let error = Kind::Invalid.error("the table's partition columns have changed");
        return Err(needs_full_refresh(error, dataset));
    }
    Ok(metadata)
}

/// The columns that the table would have if it were new.
fn wanted_columns(dataset: &Dataset, outputs: Vec<FlowOutput>) -> Result<Vec<ColumnMeta>> {
    let listed = &dataset.spec.columns;
    let is_declared = !listed.is_empty() && listed.iter().all(|column| column.data_type.is_some());
    let mut wanted = Vec::new();
    if is_declared {
        wanted = listed
            .iter()
            .map(ColumnMeta::declared)
            .collect::<Result<_>>()?;
    }
    if dataset.flows.is_empty() {
        return Err(no_flows(dataset));
    }
    for FlowOutput { flow, columns } in outputs {
        check_distinct_columns(columns.iter().map(|column| &column.name)).at(&flow.place)?;
        if is_declared {
            check_declared(dataset, &wanted, &columns).at(&flow.place)?;
        } else {
            add_flow(&mut wanted, flow, columns)?;
        }
    }
    for (column, listed) in wanted.iter_mut().zip(listed) {
        column.comment.clone_from(&listed.comment);
        // A delete event has only its keys.
        if dataset.is_cdc_target() {
            allow_nulls(column);
        }
    }
    Ok(wanted)
}

fn no_flows(dataset: &Dataset) -> Error {
    let name = &dataset.name.table;
    let error = Kind::Invalid.error(format!("nothing writes to the streaming table `{name}`"));
    error.at(&dataset.place).help_in(
        "give it `AS` and a query, or write to it with CREATE FLOW",
        "write to it with `append_flow` or `create_auto_cdc_flow`",
    )
}

/// Checks the columns that a flow gives against the declared ones. Only the flows of a streaming
/// table may leave some out.
fn check_declared(dataset: &Dataset, declared: &[ColumnMeta], given: &[ColumnMeta]) -> Result<()> {
    for column in given {
        if namesake(column, declared).is_none() {
            let error = Kind::NotFound.error(format!(
                "the query gives a column `{}`, which the table does not declare",
                column.name
            ));
            return Err(error.suggest(&column.name, declared.iter().map(|known| &known.name)));
        }
    }
    if dataset.is_streamed() {
        return Ok(());
    }
    for column in declared {
        let fills_itself = column.generated.is_some() || column.default.is_some();
        if !fills_itself && namesake(column, given).is_none() {
            bail!(
                NotFound,
                "the table declares a column `{}`, which the query does not give",
                column.name
            );
        }
    }
    Ok(())
}

/// Widens the `columns` of the earlier flows, so that they also hold what this one gives.
fn add_flow(columns: &mut Vec<ColumnMeta>, flow: &Flow, given: Vec<ColumnMeta>) -> Result<()> {
    for column in columns.iter_mut() {
        if let Some(given) = namesake(column, &given) {
            column.restrictions = column.restrictions.shared_with(&given.restrictions);
        }
    }
    merge(columns, given, |old, new| {
        let error = Kind::Type.error(format!(
            "this flow gives `{}` the type {}, and an earlier one gives it {}",
            new.name,
            types::name(&new.ty),
            types::name(&old.ty)
        ));
        error.at(&flow.place).help("CAST one of them")
    })
}

/// The columns of a table that has rows: the `stored` ones, and then the new ones of `wanted`.
fn evolved(
    dataset: &Dataset,
    stored: &[ColumnMeta],
    mut wanted: Vec<ColumnMeta>,
) -> Result<Vec<ColumnMeta>> {
    let mut columns = stored
        .iter()
        .map(|old| kept(old, namesake(old, &wanted)))
        .collect();
    // A new column is NULL in the rows that are there.
    for column in &mut wanted {
        allow_nulls(column);
    }
    merge(&mut columns, wanted, |old, new| {
        let error = Kind::Type.error(format!(
            "the column `{}` has type {}, and its new values have type {}",
            old.name,
            types::name(&old.ty),
            types::name(&new.ty)
        ));
        needs_full_refresh(error, dataset)
    })?;
    Ok(columns)
}

/// A stored column as it goes on. It promises only what holds for both its old rows and its new.
fn kept(old: &ColumnMeta, new: Option<&ColumnMeta>) -> ColumnMeta {
    let latest = new.unwrap_or(old);
    ColumnMeta {
        not_null: old.not_null && new.is_some_and(|new| new.not_null),
        restrictions: old.restrictions.shared_with(&latest.restrictions),
        comment: latest.comment.clone(),
        generated: new.and_then(|new| new.generated.clone()),
        default: new.and_then(|new| new.default.clone()),
        ..old.clone()
    }
}

/// Adds `more` columns, by name. One that is there already gets a type that holds both.
fn merge(
    columns: &mut Vec<ColumnMeta>,
    more: Vec<ColumnMeta>,
    conflict: impl Fn(&ColumnMeta, &ColumnMeta) -> Error,
) -> Result<()> {
    for new in more {
        let Some(old) = columns.iter_mut().find(|old| same(&old.name, &new.name)) else {
            columns.push(new);
            continue;
        };
        old.ty = types::evolve(&old.ty, &new.ty).ok_or_else(|| conflict(old, &new))?;
    }
    Ok(())
}

/// The one among `others` that has the name of `column`.
fn namesake<'a>(column: &ColumnMeta, others: &'a [ColumnMeta]) -> Option<&'a ColumnMeta> {
    others.iter().find(|other| same(&other.name, &column.name))
}

fn allow_nulls(column: &mut ColumnMeta) {
    column.not_null = false;
    column.restrictions.allow_nulls();
}
