//! Resolves a dataset's flows, and fits their rows to its table.
//!
//! Validation and refresh both go through here, so they cannot disagree.

use itertools::Itertools;
use lakeloom_sql::diagnostic::{At, Error, Kind, Result, bail};
use lakeloom_sql::dialect::Dialect;
use lakeloom_sql::relation::{Delivery, Relation};
use lakeloom_sql::resolve::{Effects, Resolver};
use lakeloom_sql::syntax::ast::ObjectKind;

use super::cdc::{self, Events};
use super::columns::{FlowOutput, table_metadata};
use super::{Checkpoint, Dataset, Flow, Replacement};
use crate::bind::{self, Binder, Names, Purpose, Reads};
use crate::engine::Engine;
use crate::request::Request;
use crate::storage::table::{ColumnMeta, Metadata};

/// A dataset that is ready to be refreshed.
pub(crate) struct Prepared {
    /// The columns and properties that its table is to have.
    pub metadata: Metadata,
    /// Its flows, without those with ONCE that have run.
    pub flows: Vec<PreparedFlow>,
}

/// A flow that is ready to run.
pub(crate) struct PreparedFlow {
    pub flow: Flow,
    /// The columns of its query.
    pub given: Vec<ColumnMeta>,
    /// Rows of the table, after its expectations. For a CDC flow, its source's rows.
    pub rows: Relation,
    /// The same before the expectations, whose step hides the plan below it.
    pub unchecked: Relation,
    /// What the rows mean, for a CDC flow.
    pub events: Option<Events>,
    pub replacement: Option<Replacement>,
    pub reads: Reads,
    pub effects: Effects,
    pub engine: Engine,
    /// The dialect of its definition, at the time of the update.
    pub dialect: Dialect,
}

/// Binds each flow of a dataset, decides the table's columns from all of them, and then fits each
/// flow to those columns.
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
        let progress = checkpoint.progress.flows.get(&flow.name);
        // Its sources may be gone by now.
        if flow.once && progress.is_some() {
            continue;
        }
        let mut binder = Binder::new(request, names, purpose);
        binder.dialect = flow.defined.dialect;
        binder.may_start_over = true;
        if let Some(progress) = progress {
            binder.offsets = progress.offsets.clone();
        }
        if dataset.is_streamed() {
            // Rows keep the order of their arrival, which decides between CDC events that tie,
            // here or further down.
            binder.engine = request.ordered_engine.clone();
        }
        bound.push(BoundFlow::new(binder, dataset, flow).await?);
    }

    let outputs = bound.iter().map(BoundFlow::output).collect();
    let stored = checkpoint.metadata.as_ref();
    let metadata = table_metadata(dataset, outputs, stored).at(&dataset.place)?;

    let mut flows = Vec::new();
    for flow in bound {
        flows.push(flow.fit(request, dataset, &metadata)?);
    }
    cdc::check_flows(dataset)?;
    Ok(Prepared { metadata, flows })
}

/// Binds one flow with a `binder` that is set up for a replay, and fits it to the `table`.
pub(crate) async fn prepare_again(
    request: &Request,
    mut binder: Binder<'_>,
    dataset: &Dataset,
    flow: &Flow,
    table: &Metadata,
) -> Result<PreparedFlow> {
    binder.dialect = flow.defined.dialect;
    BoundFlow::new(binder, dataset, flow)
        .await?
        .fit(request, dataset, table)
}

/// A flow whose query is resolved, before its table's columns are known.
struct BoundFlow<'a> {
    flow: &'a Flow,
    binder: Binder<'a>,
    /// The columns of its query.
    given: Vec<ColumnMeta>,
    rows: Relation,
    events: Option<Events>,
}

impl<'a> BoundFlow<'a> {
    async fn new(mut binder: Binder<'a>, dataset: &Dataset, flow: &'a Flow) -> Result<Self> {
        let Dataset { name, spec, .. } = dataset;
        let defined = &flow.defined;
        let inputs = binder.query_inputs(defined).await?;
        let mut rows = binder.query_over(&inputs, defined, name, spec)?;
        check_delivery(dataset, flow, rows.delivery, &inputs)?;
        let given = ColumnMeta::all_of(&rows);
        let mut events = None;
        if let Some(cdc) = &flow.cdc {
            // The rules of a CDC target judge the events, and not the rows that come of them.
            rows = binder.expect(rows, name, &spec.rules, &dataset.schema)?;
            let resolve = |resolver: &mut Resolver| Events::resolve(resolver, &rows, cdc);
            events = Some(binder.resolve(&inputs, &defined.schema, resolve)?);
        } else if spec.columns.iter().any(|column| column.data_type.is_none()) {
            rows = bind::renamed(rows, spec, binder.dialect)?;
        }
        Ok(Self {
            flow,
            binder,
            given,
            rows,
            events,
        })
    }

    fn output(&self) -> FlowOutput<'a> {
        let columns = match &self.events {
            Some(events) => events.target_columns(),
            None => ColumnMeta::all_of(&self.rows),
        };
        let flow = self.flow;
        FlowOutput { flow, columns }
    }

    /// Gives the rows the `table`'s columns and applies its rules. The events of a CDC flow stay as
    /// they are, and are only checked.
    fn fit(self, request: &Request, dataset: &Dataset, table: &Metadata) -> Result<PreparedFlow> {
        let mut binder = self.binder;
        let place = &self.flow.place;
        let unchecked;
        let rows;
        let mut replacement = None;
        if let Some(events) = &self.events {
            events
                .check_fit(&self.rows, table, binder.dialect)
                .at(place)?;
            unchecked = self.rows.clone();
            rows = self.rows;
        } else {
            let conformed = binder.resolve(&[], &dataset.schema, |resolver| {
                let mut conformed = table.conform(resolver, self.rows)?;
                if let Some(clause) = &self.flow.replace {
                    replacement = Some(Replacement::resolve(resolver, clause, &conformed)?);
                }
                if let Some(Replacement::Where(condition)) = &replacement {
                    conformed = conformed.filter(condition.clone())?;
                }
                check_rules_read_no_identity(resolver, dataset, table, &conformed)?;
                Ok(conformed)
            });
            unchecked = conformed.at(place)?;
            let rules = &dataset.spec.rules;
            rows = binder.expect(unchecked.clone(), &dataset.name, rules, &dataset.schema)?;
        }
        Ok(PreparedFlow {
            flow: self.flow.clone(),
            given: self.given,
            rows,
            unchecked,
            events: self.events,
            replacement,
            reads: binder.reads,
            effects: binder.effects,
            engine: binder.engine,
            dialect: binder.dialect.at(request.now),
        })
    }
}

/// Checks the declaration of a dataset that has generated or identity columns.
fn check_generated(request: &Request, names: &Names, dataset: &Dataset) -> Result<()> {
    let columns = &dataset.spec.columns;
    let Some(column) = columns.iter().find(|column| column.generated.is_some()) else {
        return Ok(());
    };
    if dataset.is_cdc_target() {
        return Err(Kind::Unsupported
            .error("the target of a CDC flow cannot have a generated or identity column")
            .at(&column.name.span)
            .help("compute it in the flow's source, or in a view of the target"));
    }
    if let Some(untyped) = columns.iter().find(|column| column.data_type.is_none()) {
        bail!(
            Syntax at untyped.name.span,
            "beside a generated column, `{}` needs a type too",
            untyped.name.name
        );
    }
    let mut binder = Binder::new(request, names, Purpose::Statement);
    binder.resolve(&[], &dataset.schema, |resolver| {
        resolver.check_generated(columns)
    })
}

/// Refuses a rule on an identity column. Rules run before rows are numbered, and would see NULL.
fn check_rules_read_no_identity(
    resolver: &mut Resolver,
    dataset: &Dataset,
    table: &Metadata,
    rows: &Relation,
) -> Result<()> {
    let columns = rows.columns.iter().zip(&table.columns);
    let identities = columns.filter(|(_, stored)| stored.identity().is_some());
    for ((identity, _), rule) in identities.cartesian_product(&dataset.spec.rules) {
        let condition = resolver.condition(&rule.condition, &rows.columns, "a rule")?;
        let read = condition.expr.column_refs();
        if read.iter().any(|column| column.name == identity.id) {
            bail!(
                Invalid at rule.condition.span,
                "`{}` gets its number only after the rules have run",
                identity.name
            );
        }
    }
    Ok(())
}

/// Checks that a streaming table reads streams, and that nothing else does. `delivery` is that of
/// the flow's query.
fn check_delivery(
    dataset: &Dataset,
    flow: &Flow,
    delivery: Delivery,
    inputs: &[Relation],
) -> Result<()> {
    if let Some(reason) = reason_to_read_whole(dataset, flow) {
        let mut inputs = flow.defined.inputs.iter().zip(inputs);
        if let Some((stream, _)) = inputs.find(|(_, rows)| rows.delivery != Delivery::Batch) {
            let mut error = bind::misplaced_stream(stream, &reason);
            if dataset.kind == ObjectKind::MaterializedView {
                error = error.help("or make it a streaming table");
            }
            return Err(error);
        }
    } else if delivery == Delivery::Batch && !flow.once {
        return Err(needs_stream(dataset, flow));
    }
    if flow.replace.is_some() && (dataset.flows.len() > 1 || delivery == Delivery::Complete) {
        bail!(Invalid at flow.place, "a REPLACE flow must be its table's only one, and cannot rewrite a stream's groups");
    }
    if delivery == Delivery::Complete && (dataset.flows.len() > 1 || flow.cdc.is_some()) {
        bail!(
            Invalid at flow.place,
            "without a watermark, this aggregate rewrites its whole table, \
             so it must be that table's only query"
        );
    }
    Ok(())
}

/// The reason that a flow cannot read a stream, if there is one.
fn reason_to_read_whole(dataset: &Dataset, flow: &Flow) -> Option<String> {
    let name = &dataset.name.table;
    let kind = dataset.kind;
    if !dataset.is_streamed() {
        Some(format!(
            "`{name}` is a {kind}, which reads its sources whole"
        ))
    } else if flow.once && flow.cdc.is_none() {
        Some("a flow with ONCE reads its source whole".to_owned())
    } else if flow.replaced().is_some() {
        Some("a flow with REPLACE WHERE reads its sources whole".to_owned())
    } else if flow.is_from_snapshot() {
        Some("a snapshot is read whole".to_owned())
    } else {
        None
    }
}

fn needs_stream(dataset: &Dataset, flow: &Flow) -> Error {
    let name = &dataset.name.table;
    let message = format!("`{name}` is a streaming table, so its query must read a stream");
    let error = match flow.defined.inputs.first() {
        Some(input) => bind::missing_stream(input, &message),
        None => Kind::Invalid.error(message).at(&flow.place),
    };
    if flow.cdc.is_some() {
        return error;
    }
    error.help("or make it a materialized view, which reads all rows each time")
}
