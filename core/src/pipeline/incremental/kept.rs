//! Steps whose rows are stored beside the view, in files that its progress names.
//!
//! The stored rows `T = f(A)` take the place of computing the old ones again. The rows of one key
//! have no effect on those of another, so with `K = keys(ΔA)`:
//!
//! ```text
//! ΔT = merge(T[K], f(ΔA)) − T[K]    if the step has totals that can take up the change
//! ΔT = f(A'[K]) − T[K]              otherwise
//! ```
//!
//! Between the two lie aggregates that take up the change of their [`super::slices`].

use datafusion::arrow::datatypes::{DataType, Field, Schema};
use datafusion::common::DFSchema;
use datafusion::logical_expr::{Expr, LogicalPlan};
use lakeloom_sql::diagnostic::{Result, bail};
use lakeloom_sql::relation::Relation;
use lakeloom_sql::types;

use super::aggregate::Totals;
use super::derive::Derived;
use super::keys::Keys;
use super::slices::Slices;
use super::{Change, NetChange};
use crate::engine::Engine;
use crate::engine::plans::{named, over, union};
use crate::location::Location;
use crate::storage::table::compaction::due_for_merging;
use crate::storage::table::{ColumnMeta, DataFile, Edit, Metadata, Vectors, Writer, find, scan};

/// How a kept step's rows are computed and stored.
pub(super) struct KeptLayout {
    /// The step, perhaps with further columns after its own.
    plan: LogicalPlan,
    /// The keys, as expressions over the step's input.
    input_keys: Vec<Expr>,
    /// The same keys, as expressions over its result.
    result_keys: Vec<Expr>,
    upkeep: Upkeep,
    /// The columns of the files, which are named by their positions.
    metadata: Metadata,
}

/// How the results of the changed keys are found.
pub(super) enum Upkeep {
    ByTotals(Totals),
    BySlices(Slices),
    Recompute,
}

/// What takes the place of the stored rows of some keys.
struct Replacement {
    /// The rows `T[K]`, which are in memory. Their last column is their address.
    old: LogicalPlan,
    new: LogicalPlan,
}

impl KeptLayout {
    /// Lays out a step's rows. It fails if files cannot hold one of their columns.
    pub(super) fn new(
        plan: LogicalPlan,
        input_keys: Vec<Expr>,
        result_keys: Vec<Expr>,
        upkeep: Upkeep,
    ) -> Result<Self> {
        let mut columns = Vec::new();
        for (index, field) in plan.schema().fields().iter().enumerate() {
            let ty = field.data_type();
            if types::contains(ty, &parquet_lacks) {
                let name = types::name(ty);
                bail!(
                    Unsupported,
                    "a step's values of type {name} cannot be stored"
                );
            }
            columns.push(ColumnMeta::new(index.to_string(), ty.clone()));
        }
        Ok(Self {
            metadata: Metadata::new(columns),
            plan,
            input_keys,
            result_keys,
            upkeep,
        })
    }
}

fn parquet_lacks(ty: &DataType) -> bool {
    *ty == types::CALENDAR_INTERVAL || matches!(ty, DataType::Struct(fields) if fields.is_empty())
}

/// One step's stored rows, while they are brought up to date.
pub(super) struct KeptRows<'a> {
    layout: &'a KeptLayout,
    root: &'a Location,
    pub files: Vec<DataFile>,
    /// The paths of the files that this refresh has written.
    pub written_paths: Vec<String>,
}

impl<'a> KeptRows<'a> {
    pub(super) fn new(layout: &'a KeptLayout, root: &'a Location, files: Vec<DataFile>) -> Self {
        Self {
            layout,
            root,
            files,
            written_paths: Vec::new(),
        }
    }

    /// The rows `T` that the files hold at this moment.
    pub(super) fn rows(&self) -> Result<LogicalPlan> {
        let stored = scan::read(self.root, &self.layout.metadata, &self.files)?;
        named(stored.plan, self.layout.plan.schema())
    }

    /// Computes the step over all of its input, stores the rows, and gives them.
    pub(super) async fn fill(
        &mut self,
        engine: &Engine,
        input: LogicalPlan,
    ) -> Result<LogicalPlan> {
        let batches = engine.run(&over(&self.layout.plan, [input])?).await?;
        let mut writer = Writer::for_state(self.root, &self.layout.metadata);
        let written = writer.write_all(batches).await;
        self.written_paths = writer.written_paths();
        written?;
        self.files = writer.finish().await?;
        self.written_paths = writer.written_paths();
        self.rows()
    }

    /// Makes the stored rows follow a change of the input, and gives their own change.
    pub(super) async fn follow(
        &mut self,
        engine: &Engine,
        input: Derived,
        vectors: Vectors,
    ) -> Result<Change> {
        let input_change = input.change.settled(engine, input.new.schema()).await?;
        let only_adds = input_change.removed.is_none();
        let replacement = match &self.layout.upkeep {
            Upkeep::ByTotals(totals) if only_adds || totals.can_subtract() => {
                self.by_totals(engine, totals, input_change).await?
            }
            upkeep => {
                let net = input_change.net(engine, input.new.schema()).await?;
                match upkeep {
                    _ if net.is_empty() => None,
                    Upkeep::BySlices(slices) => {
                        self.by_slices(engine, slices, &net, &input.new).await?
                    }
                    _ => Some(self.by_recomputing(engine, &net, &input.new).await?),
                }
            }
        };
        let Some(Replacement { old, new }) = replacement else {
            return Ok(Change::default());
        };
        let schema = self.layout.plan.schema();
        let change = Change::between(named(old.clone(), schema)?, new);
        let net = change.net(engine, schema).await?;
        self.store(engine, Relation::of(old)?, &net, vectors)
            .await?;
        net.to_plans()
    }

    /// Reads the rows `T[K]` with their addresses, so that those that go need no second search.
    async fn recall(&self, engine: &Engine, touched: &Keys, keys: &[Expr]) -> Result<LogicalPlan> {
        let files = self.files.iter().enumerate();
        let stored = scan::read_with_addresses(self.root, &self.layout.metadata, files)?;
        let address = Field::new("_lakeloom_address", DataType::Int64, true);
        let address = DFSchema::try_from(Schema::new(vec![address]))?;
        let stored = named(stored.plan, &self.layout.plan.schema().join(&address)?)?;
        let selected = touched.select(engine, &stored, keys).await?;
        NetChange::of_rows(engine, selected).await?.added_rows()
    }

    /// The rows `merge(T[K], f(ΔA))`, which take reading no unchanged row of the input.
    async fn by_totals(
        &self,
        engine: &Engine,
        totals: &Totals,
        input_change: Change,
    ) -> Result<Option<Replacement>> {
        let step = &self.layout.plan;
        let subtotals = input_change.map(|rows| over(step, [rows]))?;
        let subtotals = subtotals.net(engine, step.schema()).await?;
        if subtotals.is_empty() {
            return Ok(None);
        }
        let touched = Keys::of(&subtotals, &totals.keys)?;
        let old = self.recall(engine, &touched, &totals.keys).await?;
        let new = totals.merge(named(old.clone(), step.schema())?, subtotals.to_plans()?)?;
        Ok(Some(Replacement { old, new }))
    }

    /// The rows `T[K] + f(A'[S]) − f(A[S])`, but for groups in which that leaves a doubt.
    async fn by_slices(
        &self,
        engine: &Engine,
        slices: &Slices,
        input_change: &NetChange,
        input: &LogicalPlan,
    ) -> Result<Option<Replacement>> {
        let Some(change) = slices.touched_by(engine, input_change, input).await? else {
            return Ok(Some(
                self.by_recomputing(engine, input_change, input).await?,
            ));
        };
        let merged = self.by_totals(engine, &slices.totals, change).await?;
        let Some(Replacement { old, new }) = merged else {
            return Ok(None);
        };
        let layout = self.layout;
        let doubtful = NetChange::of_rows(engine, slices.doubtful(new.clone())?).await?;
        if doubtful.is_empty() {
            return Ok(Some(Replacement { old, new }));
        }
        let doubtful = Keys::of(&doubtful, &layout.result_keys)?;
        let parts = [
            slices.certain(new.clone())?,
            self.recomputed(engine, &doubtful, input).await?,
        ];
        let new = union(parts.map(Some), layout.plan.schema())?.unwrap_or(new);
        Ok(Some(Replacement { old, new }))
    }

    /// The rows `f(A'[K])`, where `input` has the rows `A'`.
    async fn by_recomputing(
        &self,
        engine: &Engine,
        input_change: &NetChange,
        input: &LogicalPlan,
    ) -> Result<Replacement> {
        let touched = Keys::of(input_change, &self.layout.input_keys)?;
        Ok(Replacement {
            old: self
                .recall(engine, &touched, &self.layout.result_keys)
                .await?,
            new: self.recomputed(engine, &touched, input).await?,
        })
    }

    async fn recomputed(
        &self,
        engine: &Engine,
        keys: &Keys,
        input: &LogicalPlan,
    ) -> Result<LogicalPlan> {
        let rows = keys.select(engine, input, &self.layout.input_keys).await?;
        over(&self.layout.plan, [rows])
    }

    /// Makes `T' = T + ΔT` in the files, and merges small ones once they are many. The rows that go
    /// are among the `recalled` ones.
    async fn store(
        &mut self,
        engine: &Engine,
        recalled: Relation,
        net: &NetChange,
        vectors: Vectors,
    ) -> Result<()> {
        let metadata = &self.layout.metadata;
        let writer = Writer::for_state(self.root, metadata);
        let mut edit = Edit::new(engine, metadata, self.files.clone(), writer);
        let apply = async {
            for rows in find::rows_like(engine, recalled, &net.removed).await? {
                edit.delete(&rows.addresses);
            }
            for batch in &net.added {
                edit.insert(batch).await?;
            }
            edit.rewrite(&due_for_merging(&self.files));
            edit.settle(vectors).await
        };
        let files = apply.await;
        self.written_paths = edit.written_paths();
        self.files = files?;
        Ok(())
    }
}
