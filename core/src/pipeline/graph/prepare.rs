//! Resolves a dataset's flows, and decides its table's columns.
//!
//! Validation and refresh both go through here, so they cannot disagree.

use itertools::Itertools;
use lakeloom_sql::diagnostic::remedy::Fix;
use lakeloom_sql::diagnostic::{At, Error, Kind, Result, bail};
use lakeloom_sql::dialect::Dialect;
use lakeloom_sql::name::{check_distinct_columns, same};
use lakeloom_sql::relation::{Delivery, Relation};
use lakeloom_sql::resolve::{Effects, Resolver};
use lakeloom_sql::syntax::ast::ObjectKind;
use lakeloom_sql::types;

use super::cdc::{self, Events};
use super::dataset::{Dataset, Flow};
use crate::bind::{self, Binder, Names, Purpose, Reads};
use crate::engine::Engine;
use crate::request::Request;
use crate::storage::progress::Progress;
use crate::storage::table::{ColumnMeta, Metadata};

pub(crate) struct Prepared {
    pub metadata: Metadata,
    pub flows: Vec<PreparedFlow>,
}

pub(crate) struct PreparedFlow {
    pub flow: Flow,
    /// The columns of its query.
    pub given: Vec<ColumnMeta>,
    /// Rows of the table, after its expectations. For a CDC flow, its source's rows.
    pub rows: Relation,
    /// The same before the expectations, whose step hides the plan below it.
    pub unchecked: Relation,
    pub events: Option<Events>,
    pub reads: Reads,
    pub effects: Effects,
    pub engine: Engine,
    /// That of its definition, at the time of the update.
    pub dialect: Dialect,
}

/// What a streaming table goes on from. A first or full refresh has the default.
#[derive(Default)]
pub(crate) struct Checkpoint {
    pub metadata: Option<Metadata>,
    pub progress: Progress,
}

pub(crate) async fn prepare(
    request: &Request,
    names: &Names,
    dataset: &Dataset,
    checkpoint: &Checkpoint,
    purpose: Purpose,
) -> Result<Prepared> {
    check_generated(request, names, dataset)?;
    let mut bound = Vec::new();
    for flow in &dataset.flows {
        let done = checkpoint.progress.flows.get(&flow.name);
        // Its sources may be gone by now.
        if flow.once && done.is_some() {
            continue;
        }
        let mut binder = Binder::new(request, names, purpose);
        binder.dialect = flow.defined.dialect;
        binder.offsets = done.map(|done| done.offsets.clone()).unwrap_or_default();
        if dataset.kind == ObjectKind::StreamingTable {
            // Rows keep the order of their arrival, which decides between CDC events that tie, here or further down.
            binder.engine = request.ordered_engine.clone();
        }
        let inputs = binder
            .inputs(&flow.defined.inputs, &flow.defined.schema)
            .await?;
        let rows = binder.query_over(&inputs, &flow.defined, &dataset.name, &dataset.spec)?;
        check_delivery(dataset, flow, rows.delivery, &inputs)?;
        let given = ColumnMeta::all_of(&rows);
        let (rows, events) = match &flow.cdc {
            None if dataset
                .spec
                .columns
                .iter()
                .any(|column| column.data_type.is_none()) =>
            {
                (bind::renamed(rows, &dataset.spec, binder.dialect)?, None)
            }
            None => (rows, None),
            Some(cdc) => {
                let rows =
                    binder.expect(rows, &dataset.name, &dataset.spec.rules, &dataset.schema)?;
                let events = binder.resolve(&inputs, &flow.defined.schema, |resolver| {
                    cdc::events(resolver, &rows, cdc)
                })?;
                (rows, Some(events))
            }
        };
        bound.push((flow, rows, events, (given, binder)));
    }

    let outputs = bound.iter().map(|(flow, rows, events, _)| {
        (
            *flow,
            events
                .as_ref()
                .map_or_else(|| ColumnMeta::all_of(rows), Events::target_columns),
        )
    });
    let metadata =
        metadata(dataset, outputs.collect(), checkpoint.metadata.as_ref()).at(&dataset.place)?;
    let mut flows = Vec::new();
    for (flow, mut rows, events, (given, mut binder)) in bound {
        let mut unchecked = rows.clone();
        if let Some(events) = &events {
            events
                .check_fit(&rows, &metadata, binder.dialect)
                .at(&flow.place)?;
        } else {
            let conformed = binder.resolve(&[], &dataset.schema, |resolver| {
                let rows = metadata.conform(resolver, rows)?;
                check_rules(resolver, dataset, &metadata, &rows).map(|()| rows)
            });
            unchecked = conformed.at(&flow.place)?;
            rows = binder.expect(
                unchecked.clone(),
                &dataset.name,
                &dataset.spec.rules,
                &dataset.schema,
            )?;
        }
        flows.push(PreparedFlow {
            flow: flow.clone(),
            given,
            rows,
            unchecked,
            events,
            reads: binder.reads,
            effects: binder.effects,
            engine: binder.engine,
            dialect: binder.dialect.at(request.now),
        });
    }
    cdc::check_flows(dataset)?;
    Ok(Prepared { metadata, flows })
}

fn check_generated(request: &Request, names: &Names, dataset: &Dataset) -> Result<()> {
    let columns = &dataset.spec.columns;
    let Some(column) = columns.iter().find(|column| column.generated.is_some()) else {
        return Ok(());
    };
    if dataset.flows.iter().any(|flow| flow.cdc.is_some()) {
        let error = Kind::Unsupported
            .error("the target of a CDC flow cannot have a generated or identity column");
        return Err(error
            .at(&column.name.span)
            .help("compute it in the flow's source, or in a view of the target"));
    }
    if let Some(untyped) = columns.iter().find(|column| column.data_type.is_none()) {
        bail!(Syntax at untyped.name.span, "beside a generated column, `{}` needs a type too", untyped.name.name);
    }
    Binder::new(request, names, Purpose::Statement).resolve(&[], &dataset.schema, |resolver| {
        resolver.check_generated(columns)
    })
}

/// Rules run before the rows are numbered, and would see NULL.
fn check_rules(
    resolver: &mut Resolver,
    dataset: &Dataset,
    metadata: &Metadata,
    rows: &Relation,
) -> Result<()> {
    let identities = rows
        .columns
        .iter()
        .zip(&metadata.columns)
        .filter(|(_, stored)| stored.identity().is_some());
    for ((column, _), rule) in identities.cartesian_product(&dataset.spec.rules) {
        let condition = resolver.condition(&rule.condition, &rows.columns, "a rule")?;
        if condition
            .expr
            .column_refs()
            .iter()
            .any(|read| read.name == column.id)
        {
            bail!(Invalid at rule.condition.span, "`{}` gets its number only after the rules have run", column.name);
        }
    }
    Ok(())
}

/// A streaming table reads streams, and nothing else does.
fn check_delivery(
    dataset: &Dataset,
    flow: &Flow,
    delivery: Delivery,
    bound: &[Relation],
) -> Result<()> {
    let (inputs, name) = (&flow.defined.inputs, &dataset.name.table);
    let from_snapshot = flow.cdc.as_ref().is_some_and(|cdc| cdc.from_snapshot);
    let objection = match (dataset.kind, &flow.cdc) {
        (ObjectKind::StreamingTable, None) if flow.once => {
            Some("a flow with ONCE reads its source whole".to_owned())
        }
        (ObjectKind::StreamingTable, _) => {
            from_snapshot.then(|| "a snapshot is read whole".to_owned())
        }
        (kind, _) => Some(format!(
            "`{name}` is a {kind}, which reads its sources whole"
        )),
    };
    let stream = inputs
        .iter()
        .zip(bound)
        .find(|(_, rows)| rows.delivery != Delivery::Batch);
    match (objection, stream, inputs.first()) {
        (Some(objection), Some((input, _)), _) if dataset.kind == ObjectKind::MaterializedView => {
            Err(bind::misplaced_stream(input, &objection).help("or make it a streaming table"))
        }
        (Some(objection), Some((input, _)), _) => Err(bind::misplaced_stream(input, &objection)),
        (None, _, first) if delivery == Delivery::Batch && !flow.once => {
            let message = format!("`{name}` is a streaming table, so its query must read a stream");
            let error = first.map_or_else(
                || Kind::Invalid.error(&message).at(&flow.place),
                |input| bind::missing_stream(input, &message),
            );
            Err(if flow.cdc.is_none() {
                error.help("or make it a materialized view, which reads all rows each time")
            } else {
                error
            })
        }
        _ if delivery == Delivery::Complete && (dataset.flows.len() > 1 || flow.cdc.is_some()) => {
            let error = Kind::Invalid.error(
                "without a watermark, this aggregate rewrites its whole table, so it must be that table's only query",
            );
            Err(error.at(&flow.place))
        }
        _ => Ok(()),
    }
}

/// The declared columns, or else all that the flows give. A streaming table also keeps those that it had.
fn metadata(
    dataset: &Dataset,
    outputs: Vec<(&Flow, Vec<ColumnMeta>)>,
    checkpoint: Option<&Metadata>,
) -> Result<Metadata> {
    let is_typed = !dataset.spec.columns.is_empty()
        && dataset
            .spec
            .columns
            .iter()
            .all(|column| column.data_type.is_some());
    let declared = dataset
        .spec
        .columns
        .iter()
        .filter(|_| is_typed)
        .map(ColumnMeta::declared);
    let mut wanted = declared.collect::<Result<Vec<_>>>()?;
    if dataset.flows.is_empty() {
        let error = Kind::Invalid.error(format!(
            "nothing writes to the streaming table `{}`",
            dataset.name.table
        ));
        return Err(error.at(&dataset.place).help_in(
            "give it `AS` and a query, or write to it with CREATE FLOW",
            "write to it with `append_flow` or `create_auto_cdc_flow`",
        ));
    }
    for (flow, columns) in outputs {
        check_distinct_columns(columns.iter().map(|column| &column.name)).at(&flow.place)?;
        if is_typed {
            check_declared(dataset, &wanted, &columns).at(&flow.place)?;
            continue;
        }
        for column in &mut wanted {
            if let Some(given) = columns.iter().find(|given| same(&given.name, &column.name)) {
                column.restrictions = column.restrictions.shared_with(&given.restrictions);
            }
        }
        wanted = merged(wanted, columns, |old, new| {
            let message = format!(
                "this flow gives `{}` the type {}, and an earlier one gives it {}",
                new.name,
                types::name(&new.ty),
                types::name(&old.ty)
            );
            Kind::Type
                .error(message)
                .at(&flow.place)
                .help("CAST one of them")
        })?;
    }
    for (column, declared) in wanted.iter_mut().zip(&dataset.spec.columns) {
        column.comment.clone_from(&declared.comment);
        // A delete event has only its keys.
        if dataset.flows.iter().any(|flow| flow.cdc.is_some()) {
            column.not_null = false;
            column.restrictions.allow_nulls();
        }
    }
    let Some(checkpoint) = checkpoint else {
        return Metadata::define(wanted, &dataset.spec);
    };
    let kept = checkpoint.columns.iter().map(|old| {
        let new = wanted.iter().find(|new| same(&new.name, &old.name));
        ColumnMeta {
            not_null: old.not_null && new.is_some_and(|new| new.not_null),
            restrictions: old
                .restrictions
                .shared_with(&new.unwrap_or(old).restrictions),
            comment: new.unwrap_or(old).comment.clone(),
            generated: new.and_then(|new| new.generated.clone()),
            ..old.clone()
        }
    });
    // A new column is NULL in the rows that are there.
    let mut added = wanted.clone();
    for column in &mut added {
        column.not_null = false;
        column.restrictions.allow_nulls();
    }
    let columns = merged(kept.collect(), added, |old, new| {
        let message = format!(
            "the column `{}` has type {}, and its new values have type {}",
            old.name,
            types::name(&old.ty),
            types::name(&new.ty)
        );
        needs_full_refresh(Kind::Type.error(message), dataset)
    })?;
    let metadata = Metadata::define(columns, &dataset.spec)?;
    if metadata.partitioned_by != checkpoint.partitioned_by {
        return Err(needs_full_refresh(
            Kind::Invalid.error("the table's partition columns have changed"),
            dataset,
        ));
    }
    Ok(metadata)
}

fn check_declared(dataset: &Dataset, declared: &[ColumnMeta], given: &[ColumnMeta]) -> Result<()> {
    let is_in = |column: &ColumnMeta, others: &[ColumnMeta]| {
        others.iter().any(|other| same(&other.name, &column.name))
    };
    if let Some(extra) = given.iter().find(|column| !is_in(column, declared)) {
        let error = Kind::NotFound.error(format!(
            "the query gives a column `{}`, which the table does not declare",
            extra.name
        ));
        return Err(error.suggest(&extra.name, declared.iter().map(|column| &column.name)));
    }
    let missing = declared
        .iter()
        .find(|column| column.generated.is_none() && !is_in(column, given));
    match missing.filter(|_| dataset.kind != ObjectKind::StreamingTable) {
        Some(missing) => {
            bail!(
                NotFound,
                "the table declares a column `{}`, which the query does not give",
                missing.name
            )
        }
        None => Ok(()),
    }
}

fn merged(
    mut columns: Vec<ColumnMeta>,
    more: Vec<ColumnMeta>,
    conflict: impl Fn(&ColumnMeta, &ColumnMeta) -> Error,
) -> Result<Vec<ColumnMeta>> {
    for new in more {
        match columns.iter_mut().find(|old| same(&old.name, &new.name)) {
            Some(old) => {
                old.ty = types::evolve(&old.ty, &new.ty).ok_or_else(|| conflict(old, &new))?
            }
            None => columns.push(new),
        }
    }
    Ok(columns)
}

pub(crate) fn needs_full_refresh(error: Error, dataset: &Dataset) -> Error {
    let name = &dataset.name;
    error.remedy(
        format!("build `{}` anew from what its sources hold now", name.table),
        Fix::full_refresh(name),
    )
}
