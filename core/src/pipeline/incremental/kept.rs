//! Steps whose rows are stored beside the view, in files that its progress names.
//!
//! The stored rows `T = f(A)` take the place of computing the old ones again. The rows of one key
//! have no effect on those of another, so with `K = keys(ΔA)`:
//!
//! ```text
//! ΔT = merge(T[K], f(ΔA)) − T[K]    if the step has totals that can take up the change
//! ΔT = f(A'[K]) − T[K]              otherwise
//! ```

use datafusion::arrow::datatypes::DataType;
use datafusion::logical_expr::{Expr, LogicalPlan};
use lakeloom_sql::diagnostic::{Result, bail};
use lakeloom_sql::types;

use super::aggregate::Totals;
use super::derive::Derived;
use super::keys::Keys;
use super::plans::{named, over};
use super::{Change, NetChange};
use crate::engine::Engine;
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
    /// How the results go on from their stored values, for an aggregate that allows it.
    totals: Option<Totals>,
    /// The columns of the files, which are named by their positions.
    metadata: Metadata,
}

impl KeptLayout {
    /// Lays out a step's rows. It fails if files cannot hold one of their columns.
    pub(super) fn new(
        plan: LogicalPlan,
        input_keys: Vec<Expr>,
        result_keys: Vec<Expr>,
        totals: Option<Totals>,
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
            totals,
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
        let change = match &self.layout.totals {
            Some(totals) if only_adds || totals.can_subtract() => {
                self.change_by_totals(engine, totals, input_change).await?
            }
            _ => {
                self.change_by_recomputing(engine, input_change, &input.new)
                    .await?
            }
        };
        if change.is_empty() {
            return Ok(change);
        }
        let net = change.net(engine, self.layout.plan.schema()).await?;
        self.store(engine, &net, vectors).await?;
        net.to_plans()
    }

    /// The change `merge(T[K], f(ΔA)) − T[K]`, which reads no unchanged row of the input.
    async fn change_by_totals(
        &self,
        engine: &Engine,
        totals: &Totals,
        input_change: Change,
    ) -> Result<Change> {
        let step = &self.layout.plan;
        let subtotals = input_change.map(|rows| over(step, [rows]))?;
        let subtotals = subtotals.net(engine, step.schema()).await?;
        if subtotals.is_empty() {
            return Ok(Change::default());
        }
        let touched = Keys::of(&subtotals, &totals.keys)?;
        let old = touched.select(engine, &self.rows()?, &totals.keys).await?;
        let new = totals.merge(old.clone(), subtotals.to_plans()?)?;
        Ok(Change::between(old, new))
    }

    /// The change `f(A'[K]) − T[K]`, where `input` has the rows `A'`.
    async fn change_by_recomputing(
        &self,
        engine: &Engine,
        input_change: Change,
        input: &LogicalPlan,
    ) -> Result<Change> {
        let layout = self.layout;
        let net = input_change.net(engine, input.schema()).await?;
        if net.is_empty() {
            return Ok(Change::default());
        }
        let touched = Keys::of(&net, &layout.input_keys)?;
        let old = touched
            .select(engine, &self.rows()?, &layout.result_keys)
            .await?;
        let new_input = touched.select(engine, input, &layout.input_keys).await?;
        Ok(Change::between(old, over(&layout.plan, [new_input])?))
    }

    /// Makes `T' = T + ΔT` in the files, and merges small ones once they are many.
    async fn store(&mut self, engine: &Engine, net: &NetChange, vectors: Vectors) -> Result<()> {
        let metadata = &self.layout.metadata;
        let writer = Writer::for_state(self.root, metadata);
        let mut edit = Edit::new(engine, metadata, self.files.clone(), writer);
        let apply = async {
            for rows in find::rows_like(engine, edit.rows_with_addresses()?, &net.removed).await? {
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
