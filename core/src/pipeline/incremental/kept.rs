//! Steps whose rows are stored beside the view, in files that its progress names.

use datafusion::arrow::datatypes::DataType;
use datafusion::logical_expr::{Expr, LogicalPlan};
use lakeloom_sql::diagnostic::{Result, bail};
use lakeloom_sql::types;

use super::aggregate::Totals;
use super::keys::Keys;
use super::plans::{named, over};
use super::{Change, Net};
use crate::engine::Engine;
use crate::location::Location;
use crate::request::Request;
use crate::storage::table::rewrite::{Rewriter, due_for_merging};
use crate::storage::table::{ColumnMeta, DataFile, Metadata, PRIVATE_FOLDER, Writer, scan};

pub(crate) struct KeptLayout {
    /// The step, perhaps with further columns after its own.
    pub plan: LogicalPlan,
    /// Rows with different keys have no effect on each other. They are given for the input, and for the result.
    input_keys: Vec<Expr>,
    keys: Vec<Expr>,
    totals: Option<Totals>,
    metadata: Metadata,
}

impl KeptLayout {
    pub(crate) fn new(
        plan: LogicalPlan,
        input_keys: Vec<Expr>,
        keys: Vec<Expr>,
        totals: Option<Totals>,
    ) -> Result<Self> {
        let types = plan.schema().fields().iter().map(|field| field.data_type());
        let parquet_lacks = |ty: &DataType| {
            *ty == types::CALENDAR_INTERVAL || matches!(ty, DataType::Struct(it) if it.is_empty())
        };
        if let Some(ty) = types.clone().find(|ty| types::contains(ty, &parquet_lacks)) {
            bail!(
                Unsupported,
                "a step's values of type {} cannot be stored",
                types::name(ty)
            );
        }
        let columns = types
            .enumerate()
            .map(|(index, ty)| ColumnMeta::new(index.to_string(), ty.clone()))
            .collect();
        Ok(Self {
            metadata: Metadata::new(columns),
            plan,
            input_keys,
            keys,
            totals,
        })
    }
}

/// One step's stored rows, while they are brought up to date.
pub(super) struct Kept<'a> {
    shape: &'a KeptLayout,
    pub files: Vec<DataFile>,
    pub writer: Writer,
}

impl<'a> Kept<'a> {
    pub(super) fn new(shape: &'a KeptLayout, root: &Location, files: Vec<DataFile>) -> Self {
        let writer = Writer::new(
            root,
            &format!("{PRIVATE_FOLDER}state/"),
            0,
            shape.metadata.schema(),
            &[],
        );
        Self {
            shape,
            files,
            writer,
        }
    }

    pub(super) fn rows(&self) -> Result<LogicalPlan> {
        named(
            scan::read(&self.writer.root, &self.shape.metadata, &self.files)?.plan,
            self.shape.plan.schema(),
        )
    }

    pub(super) async fn fill(&mut self, engine: &Engine, input: LogicalPlan) -> Result<()> {
        self.writer
            .write_all(engine.run(&over(&self.shape.plan, [input])?).await?)
            .await?;
        self.files = self.writer.finish().await?;
        Ok(())
    }

    /// Follows a change of the input, which now has the rows `input`. Gives the change of the stored rows.
    pub(super) async fn follow(
        &mut self,
        request: &Request,
        change: Change,
        input: &LogicalPlan,
    ) -> Result<Change> {
        let (
            engine,
            KeptLayout {
                plan,
                input_keys,
                keys,
                totals,
                ..
            },
        ) = (&request.engine, self.shape);
        let change = change.settled(engine, input.schema()).await?;
        let totals = totals
            .as_ref()
            .filter(|totals| change.removed.is_none() || totals.can_subtract());
        let net = match totals {
            Some(_) => {
                change
                    .map(|rows| over(plan, [rows]))?
                    .net(engine, plan.schema())
                    .await?
            }
            None => change.net(engine, input.schema()).await?,
        };
        if net.is_empty() {
            return Ok(Change::default());
        }
        let (old, new) = match totals {
            Some(totals) => {
                let old = Keys::of(&[(&net, &totals.keys)])?
                    .select(engine, &self.rows()?, &totals.keys)
                    .await?;
                (old.clone(), totals.add(old, net.change()?)?)
            }
            None => {
                let touched = Keys::of(&[(&net, input_keys)])?;
                let old = touched.select(engine, &self.rows()?, keys).await?;
                (
                    old,
                    over(plan, [touched.select(engine, input, input_keys).await?])?,
                )
            }
        };
        let net = Change::between(old, new).net(engine, plan.schema()).await?;
        self.store(request, &net).await.and_then(|()| net.change())
    }

    async fn store(&mut self, request: &Request, net: &Net) -> Result<()> {
        let mut rewriter = Rewriter {
            engine: &request.ordered_engine,
            metadata: &self.shape.metadata,
            writer: &mut self.writer,
        };
        let replaced = rewriter.without(&self.files, &net.removed).await?;
        self.files.retain(|file| !replaced.contains(file));
        let small = due_for_merging(&self.files, rewriter.writer);
        if !small.is_empty() {
            rewriter.merge(&small).await?;
            self.files.retain(|file| !small.contains(file));
        }
        for batch in &net.added {
            self.writer.write(batch).await?;
        }
        self.files.extend(self.writer.finish().await?);
        Ok(())
    }
}
