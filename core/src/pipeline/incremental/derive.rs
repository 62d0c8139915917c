//! Walks a view's steps from its sources up, and derives the rows and the change of each.

use std::collections::BTreeMap;

use datafusion::logical_expr::LogicalPlan;
use futures::FutureExt;
use futures::future::BoxFuture;
use itertools::Itertools;
use lakeloom_sql::diagnostic::{Kind, Result};

use super::kept::Kept;
use super::keys::Keys;
use super::plans::{columns, named, over, project};
use super::step::{Rule, Step};
use super::{Change, SourceChange, join};
use crate::location::Location;
use crate::request::Request;
use crate::storage::table::DataFile;

/// A step's rows at the last refresh and now.
pub(super) struct Derived {
    pub old: LogicalPlan,
    pub new: LogicalPlan,
    pub change: Change,
}

/// One refresh of one view.
pub(crate) struct Derivation<'a> {
    request: &'a Request,
    root: &'a Location,
    /// In the order of the walk, which is the same each time.
    kept: Vec<Kept<'a>>,
}

/// What an incremental refresh goes on from.
struct Since<'a> {
    sources: &'a BTreeMap<String, SourceChange>,
    kept: &'a [Vec<DataFile>],
}

impl<'a> Derivation<'a> {
    pub(crate) fn new(request: &'a Request, root: &'a Location) -> Self {
        Self {
            request,
            root,
            kept: Vec::new(),
        }
    }

    /// The files of each kept step, for the next refresh.
    pub(crate) fn kept(&self) -> Vec<Vec<DataFile>> {
        self.kept.iter().map(|kept| kept.files.clone()).collect()
    }

    /// The files that are of no use if the refresh fails.
    pub(crate) fn written(&self) -> Vec<DataFile> {
        self.kept
            .iter()
            .flat_map(|kept| kept.writer.written.clone())
            .collect()
    }

    /// All rows of a step. Kept steps are stored on the way.
    pub(crate) fn rows(&mut self, step: &'a Step) -> BoxFuture<'_, Result<LogicalPlan>> {
        async move {
            let mut inputs = Vec::new();
            for input in &step.inputs {
                inputs.push(self.rows(input).await?);
            }
            match &step.rule {
                Rule::Check(check) => {
                    as_scanned(&step.plan, check.counted(inputs.remove(0))?, None)
                }
                Rule::Kept(shape) => {
                    let mut kept = Kept::new(shape, self.root, Vec::new());
                    let rows = kept
                        .fill(&self.request.engine, inputs.remove(0))
                        .await
                        .and_then(|()| kept.rows());
                    self.kept.push(kept);
                    named(rows?, step.plan.schema())
                }
                _ => over(&step.plan, inputs),
            }
        }
        .boxed()
    }

    /// The change of a step, from those of its `sources` and from the files that [`Self::kept`] gave last time.
    pub(crate) async fn change(
        &mut self,
        step: &'a Step,
        sources: &BTreeMap<String, SourceChange>,
        kept: &[Vec<DataFile>],
    ) -> Result<Change> {
        Ok(self.derive(step, &Since { sources, kept }).await?.change)
    }

    fn derive<'b>(
        &'b mut self,
        step: &'a Step,
        since: &'b Since<'b>,
    ) -> BoxFuture<'b, Result<Derived>> {
        async move {
            let mut inputs = Vec::new();
            for input in &step.inputs {
                inputs.push(self.derive(input, since).await?);
            }
            let (engine, plan, schema) = (&self.request.engine, &step.plan, step.plan.schema());
            let change = match (&step.rule, plan) {
                (Rule::Table(name), _) if let Some(source) = since.sources.get(name) => {
                    let scanned = |rows| as_scanned(plan, rows, Some(source));
                    let change = source
                        .change()?
                        .map(scanned)?
                        .settled(engine, schema)
                        .await?;
                    return Ok(Derived {
                        old: scanned(source.old()?)?,
                        new: plan.clone(),
                        change,
                    });
                }
                (Rule::Check(check), _) => {
                    let Derived { old, new, change } = inputs.remove(0);
                    let Change { added, removed } = change.settled(engine, new.schema()).await?;
                    let passing = |rows| as_scanned(plan, check.passing(rows)?, None);
                    // Rules count only the rows that arrive.
                    let added = added
                        .map(|rows| as_scanned(plan, check.counted(rows)?, None))
                        .transpose()?;
                    let change = Change {
                        added,
                        removed: removed.map(passing).transpose()?,
                    };
                    return Ok(Derived {
                        old: passing(old)?,
                        new: passing(new)?,
                        change,
                    });
                }
                (Rule::Kept(shape), _) => {
                    let lost = || Kind::Progress.error("its progress does not fit its query");
                    let files = since.kept.get(self.kept.len()).ok_or_else(lost)?.clone();
                    let (mut kept, input) = (Kept::new(shape, self.root, files), inputs.remove(0));
                    let old = kept.rows()?;
                    let (change, new) = (
                        kept.follow(self.request, input.change, &input.new).await,
                        kept.rows(),
                    );
                    self.kept.push(kept);
                    let own = |rows| named(rows, schema);
                    return Ok(Derived {
                        old: own(old)?,
                        new: own(new?)?,
                        change: change?.map(own)?,
                    });
                }
                _ if inputs.iter().all(|input| input.change.is_empty()) => Change::default(),
                (Rule::Union, _) => {
                    Change::sum(inputs.iter().map(|input| input.change.clone()), schema)?
                }
                (Rule::Join, LogicalPlan::Join(it)) => {
                    join::change(engine, it, &inputs[0], &inputs[1]).await?
                }
                (Rule::Keyed(keys), _) => {
                    let Derived { old, new, change } = &inputs[0];
                    match change.clone().net(engine, new.schema()).await? {
                        net if net.is_empty() => Change::default(),
                        net => {
                            let touched = Keys::of(&[(&net, keys)])?;
                            let (old, new) = (
                                touched.select(engine, old, keys).await?,
                                touched.select(engine, new, keys).await?,
                            );
                            Change::between(old, new)
                                .map(|rows| over(plan, [rows]))?
                                .settled(engine, schema)
                                .await?
                        }
                    }
                }
                _ => inputs[0].change.clone().map(|rows| over(plan, [rows]))?,
            };
            let (old, new): (Vec<_>, Vec<_>) = inputs
                .into_iter()
                .map(|input| (input.old, input.new))
                .unzip();
            Ok(Derived {
                old: over(plan, old)?,
                new: over(plan, new)?,
                change,
            })
        }
        .boxed()
    }
}

/// Gives other `rows` the columns that `scan` takes. They have those of the `source`, or else all of the scan's input.
fn as_scanned(
    scan: &LogicalPlan,
    rows: LogicalPlan,
    source: Option<&SourceChange>,
) -> Result<LogicalPlan> {
    let LogicalPlan::TableScan(input) = scan else {
        return Ok(rows);
    };
    let all = source.map_or_else(
        || input.source.schema(),
        |source| source.table.metadata.schema(),
    );
    let (given, fields) = (columns(rows.schema()), scan.schema().fields().iter());
    let taken = fields
        .map(|field| all.index_of(field.name()).map(|index| given[index].clone()))
        .try_collect()?;
    project(rows, taken, scan.schema())
}
