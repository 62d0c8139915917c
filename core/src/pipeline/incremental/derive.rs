//! Walks a view's steps from its sources up, and derives the rows and the change of each.

use std::collections::BTreeMap;

use datafusion::common::DFSchema;
use datafusion::logical_expr::{Expr, LogicalPlan};
use futures::FutureExt;
use futures::future::BoxFuture;
use lakeloom_sql::diagnostic::{Result, bail};

use super::kept::{KeptLayout, KeptRows};
use super::keys::Keys;
use super::rule::ChangeRule;
use super::{Change, SourceChange, Step, join};
use crate::bind::Check;
use crate::engine::Engine;
use crate::engine::plans::{columns, named, over, project};
use crate::location::Location;
use crate::storage::table::{DataFile, Vectors};

/// How many columns of a key the changed rows are found by. DISTINCT's key is a whole row. Its
/// first columns find more rows than needed, and those cancel.
const MAX_SEARCHED_KEYS: usize = 64;

/// What is known of one step: `A`, `A'` and `ΔA`.
pub(super) struct Derived {
    /// Its rows at the last refresh.
    pub old: LogicalPlan,
    /// Its rows now.
    pub new: LogicalPlan,
    pub change: Change,
}

/// The walk over the steps of one view, in one refresh.
pub(crate) struct Derivation<'a> {
    engine: &'a Engine,
    /// When the files of kept steps get deletion vectors.
    vectors: Vectors,
    /// The view's folder.
    root: &'a Location,
    /// The stored rows of each kept step, in the order of the walk, which is the same each time.
    kept: Vec<KeptRows<'a>>,
}

/// What an incremental refresh goes on from.
struct SinceLastRefresh<'a> {
    /// The change of each source table that has one, by its name.
    sources: &'a BTreeMap<String, SourceChange>,
    /// The files of each kept step, in the order of the walk.
    kept_files: &'a [Vec<DataFile>],
}

impl<'a> Derivation<'a> {
    pub(crate) fn new(engine: &'a Engine, root: &'a Location, vectors: Vectors) -> Self {
        Self {
            engine,
            vectors,
            root,
            kept: Vec::new(),
        }
    }

    /// The files of each kept step, for the next refresh.
    pub(crate) fn kept_files(&self) -> Vec<Vec<DataFile>> {
        self.kept.iter().map(|kept| kept.files.clone()).collect()
    }

    /// The paths of the files written so far, which are of no use if the refresh fails.
    pub(crate) fn written_paths(&self) -> Vec<String> {
        let paths = self.kept.iter().flat_map(|kept| &kept.written_paths);
        paths.cloned().collect()
    }

    /// All rows of a step, for a full refresh. Kept steps are stored on the way.
    pub(crate) fn rows(&mut self, step: &'a Step) -> BoxFuture<'_, Result<LogicalPlan>> {
        async move {
            let mut inputs = Vec::new();
            for input in &step.inputs {
                inputs.push(self.rows(input).await?);
            }
            match &step.rule {
                ChangeRule::Check(check) => {
                    as_scanned(&step.plan, check.counted(inputs.remove(0))?, None)
                }
                ChangeRule::Kept(layout) => {
                    let mut kept = KeptRows::new(layout, self.root, Vec::new());
                    let rows = kept.fill(self.engine, inputs.remove(0)).await;
                    // Even after an error, so that its files can be discarded.
                    self.kept.push(kept);
                    named(rows?, step.plan.schema())
                }
                _ => over(&step.plan, inputs),
            }
        }
        .boxed()
    }

    /// The change of a step, from those of its `sources` and from what [`Self::kept_files`] gave
    /// last time.
    pub(crate) async fn change(
        &mut self,
        step: &'a Step,
        sources: &BTreeMap<String, SourceChange>,
        kept_files: &[Vec<DataFile>],
    ) -> Result<Change> {
        let since = SinceLastRefresh {
            sources,
            kept_files,
        };
        Ok(self.derive(step, &since).await?.change)
    }

    fn derive<'b>(
        &'b mut self,
        step: &'a Step,
        since: &'b SinceLastRefresh<'b>,
    ) -> BoxFuture<'b, Result<Derived>> {
        async move {
            let mut inputs = Vec::new();
            for input in &step.inputs {
                inputs.push(self.derive(input, since).await?);
            }
            match &step.rule {
                ChangeRule::Table(name) if let Some(source) = since.sources.get(name) => {
                    derive_table(self.engine, &step.plan, source).await
                }
                ChangeRule::Check(check) => {
                    derive_check(self.engine, &step.plan, check, inputs.remove(0)).await
                }
                ChangeRule::Kept(layout) => {
                    let input = inputs.remove(0);
                    self.derive_kept(step.plan.schema(), layout, input, since)
                        .await
                }
                _ => derive_from_inputs(self.engine, step, inputs).await,
            }
        }
        .boxed()
    }

    /// Derives a kept step. Its old rows are read from its files, and so are its new ones, once the
    /// change is stored.
    async fn derive_kept(
        &mut self,
        schema: &DFSchema,
        layout: &'a KeptLayout,
        input: Derived,
        since: &SinceLastRefresh<'_>,
    ) -> Result<Derived> {
        let Some(files) = since.kept_files.get(self.kept.len()) else {
            bail!(Progress, "its progress does not fit its query");
        };
        let mut kept = KeptRows::new(layout, self.root, files.clone());
        let old = kept.rows()?;
        let change = kept.follow(self.engine, input, self.vectors).await;
        let new = kept.rows();
        // Even after an error, so that its files can be discarded.
        self.kept.push(kept);

        let own_columns = |rows| named(rows, schema);
        Ok(Derived {
            old: own_columns(old)?,
            new: own_columns(new?)?,
            change: change?.map(own_columns)?,
        })
    }
}

/// Derives the scan of a table that has changed. Its log has the change and the old rows.
async fn derive_table(
    engine: &Engine,
    scan: &LogicalPlan,
    source: &SourceChange,
) -> Result<Derived> {
    let scanned = |rows| as_scanned(scan, rows, Some(source));
    let change = source.change()?.map(scanned)?;
    let change = change.settled(engine, scan.schema()).await?;
    Ok(Derived {
        old: scanned(source.old_rows()?)?,
        new: scan.clone(),
        change,
    })
}

/// Derives the rows that pass their expectations. That is a filter, so `Δf(A) = f(ΔA)`, but the
/// rules count only the rows that arrive.
async fn derive_check(
    engine: &Engine,
    scan: &LogicalPlan,
    check: &Check,
    input: Derived,
) -> Result<Derived> {
    let counted = |rows| as_scanned(scan, check.counted(rows)?, None);
    let passing = |rows| as_scanned(scan, check.passing(rows)?, None);
    let change = input.change.settled(engine, input.new.schema()).await?;
    let change = Change {
        added: change.added.map(counted).transpose()?,
        removed: change.removed.map(passing).transpose()?,
    };
    Ok(Derived {
        old: passing(input.old)?,
        new: passing(input.new)?,
        change,
    })
}

/// Derives a step that stores nothing: its old rows are `f(A)`, and its new ones `f(A')`.
async fn derive_from_inputs(engine: &Engine, step: &Step, inputs: Vec<Derived>) -> Result<Derived> {
    let change = change_from_inputs(engine, step, &inputs).await?;
    let rows = inputs.into_iter().map(|input| (input.old, input.new));
    let (old, new): (Vec<_>, Vec<_>) = rows.unzip();
    Ok(Derived {
        old: over(&step.plan, old)?,
        new: over(&step.plan, new)?,
        change,
    })
}

async fn change_from_inputs(engine: &Engine, step: &Step, inputs: &[Derived]) -> Result<Change> {
    // This also holds for constants and unchanged tables, which have no inputs.
    if inputs.iter().all(|input| input.change.is_empty()) {
        return Ok(Change::default());
    }
    let plan = &step.plan;
    match (&step.rule, plan) {
        // Δ(A + B) = ΔA + ΔB
        (ChangeRule::Union, _) => {
            let terms = inputs.iter().map(|input| input.change.clone());
            Change::sum(terms, plan.schema())
        }
        (ChangeRule::Join, LogicalPlan::Join(join)) => {
            join::change(engine, join, &inputs[0], &inputs[1]).await
        }
        (ChangeRule::Keyed(keys), _) => keyed_change(engine, plan, keys, &inputs[0]).await,
        // Δf(A) = f(ΔA), because a row-wise step has f(A + B) = f(A) + f(B).
        _ => inputs[0].change.clone().map(|rows| over(plan, [rows])),
    }
}

/// The change of DISTINCT or of a window. The rows of one key have no effect on those of another,
/// so only the changed keys are computed, as they were and as they are:
///
/// ```text
/// Δf(A) = f(A'[K]) − f(A[K])    where K = keys(ΔA)
/// ```
async fn keyed_change(
    engine: &Engine,
    step: &LogicalPlan,
    keys: &[Expr],
    input: &Derived,
) -> Result<Change> {
    let net = input.change.clone().net(engine, input.new.schema()).await?;
    if net.is_empty() {
        return Ok(Change::default());
    }
    let keys = &keys[..keys.len().min(MAX_SEARCHED_KEYS)];
    let touched = Keys::of(&net, keys)?;
    let old = touched.select(engine, &input.old, keys).await?;
    let new = touched.select(engine, &input.new, keys).await?;
    let change = Change::between(old, new).map(|rows| over(step, [rows]))?;
    change.settled(engine, step.schema()).await
}

/// Gives other `rows` the columns that `scan` takes. They have those of the `source`, or else all
/// of the scan's input.
fn as_scanned(
    scan: &LogicalPlan,
    rows: LogicalPlan,
    source: Option<&SourceChange>,
) -> Result<LogicalPlan> {
    let LogicalPlan::TableScan(table_scan) = scan else {
        return Ok(rows);
    };
    let offered = match source {
        Some(source) => source.table.metadata.schema(),
        None => table_scan.source.schema(),
    };
    let values = columns(rows.schema());
    let mut taken = Vec::new();
    for field in scan.schema().fields() {
        taken.push(values[offered.index_of(field.name())?].clone());
    }
    project(rows, taken, scan.schema())
}
