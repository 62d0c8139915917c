//! Runs a stream's stateful operators. Each keeps what it may still need in files of its own, and
//! fills the slot that the plan above it reads.
//!
//! With `S` for what is kept, and `N` for the new rows that are not late:
//!
//! | Operator | It keeps | Its slot gets |
//! | --- | --- | --- |
//! | DISTINCT | The keys of `S` and `N` | The first row of `N` for each key that `S` lacks |
//! | Aggregate | The totals of `S + N`, or else those rows | The closed, the changed, or all groups |
//! | Session windows | `S + N` | The rows of the closed sessions, or all |
//! | [`join`] | `S + N`, on each side | The pairs that have a row of `N` |
//!
//! A watermark is the greatest event time so far, less a delay. What it has passed is closed: it is
//! kept no longer, and a new row for it is late.

mod erase;
mod join;
mod kept;

use std::collections::HashMap;

use datafusion::functions_aggregate::expr_fn::max;
use datafusion::logical_expr::Expr;
use datafusion::scalar::ScalarValue;

use lakeloom_sql::diagnostic::{Result, bail};
use lakeloom_sql::relation::{Column, Relation};
use lakeloom_sql::resolve::{
    Arrivals, Firsts, Groups, Operator, OutputMode, Sessions, Stateful, Totals,
};

pub(crate) use self::erase::erase_groups;
pub(crate) use self::join::shared_watermark;
use self::kept::KeptRows;
pub(crate) use self::kept::by_position;
use crate::engine::Engine;
use crate::location::Location;
use crate::request::Request;
use crate::storage::progress::OperatorState;

/// One batch of a stream, on its way through the operators.
pub(crate) struct Batch<'a> {
    engine: &'a Engine,
    /// The engine that keeps rows in their order of arrival.
    ordered_engine: &'a Engine,
    /// The folder below which the state lies.
    root: &'a Location,
    /// The watermark of what each join gives, by its index among the operators.
    join_watermarks: HashMap<usize, i64>,
    /// The paths of the files that are needed only until the batch is written.
    pub spare_paths: Vec<String>,
    pub rows_late: u64,
}

/// The new rows that are on time, and the watermark after them.
struct Arrived {
    rows: Relation,
    watermark: Option<i64>,
}

/// Fails if a stream has other operators than those that have kept the `states`.
pub(crate) fn check_fit(operators: &[Stateful], states: &[OperatorState]) -> Result<()> {
    let inputs = operators.iter().flat_map(Stateful::inputs);
    if !inputs
        .map(|input| &input.signature)
        .eq(states.iter().map(|state| &state.signature))
    {
        bail!(
            Progress,
            "the stream's aggregate, DISTINCT or join has changed, so what it has kept does not fit"
        );
    }
    Ok(())
}

impl<'a> Batch<'a> {
    pub(crate) fn new(request: &'a Request, root: &'a Location) -> Self {
        Self {
            engine: &request.engine,
            ordered_engine: &request.ordered_engine,
            root,
            join_watermarks: HashMap::new(),
            spare_paths: Vec::new(),
            rows_late: 0,
        }
    }

    /// Fills the slot of each operator, and gives their new states: one for each of their inputs.
    /// `result` is the stream's rows at its end.
    pub(crate) async fn run(
        &mut self,
        operators: &[Stateful],
        states: &[OperatorState],
        result: &Relation,
    ) -> Result<Vec<OperatorState>> {
        let mut old_states = states.iter().cloned();
        let mut new_states = Vec::new();
        for (index, Stateful { operator, slot }) in operators.iter().enumerate() {
            let mut state = old_states.next().unwrap_or_default();
            let rows = match operator {
                Operator::Aggregate(groups) => self.aggregate(groups, &mut state).await?,
                Operator::Distinct(firsts) => self.distinct(firsts, &mut state).await?,
                Operator::Sessions(sessions) => self.sessions(sessions, &mut state).await?,
                Operator::Join(join) => {
                    let mut left =
                        std::mem::replace(&mut state, old_states.next().unwrap_or_default());
                    let rows = self.join(index, join, [&mut left, &mut state]).await?;
                    new_states.push(left);
                    rows
                }
            };
            slot.fill(rows)?;
            state.layout = erase::group_layout(operator, result)?;
            new_states.push(state);
        }
        Ok(new_states)
    }

    async fn distinct(&mut self, firsts: &Firsts, state: &mut OperatorState) -> Result<Relation> {
        let Firsts { input, keys, .. } = firsts;
        let arrived = self.arrive(input, state.watermark, state.watermark).await?;
        let new = self.spool_in_order(firsts.among(arrived.rows)?).await?;
        let shape = new.clone().keep(&firsts.kept)?;
        let mut kept =
            KeptRows::new(self.engine, self.root, &shape, state.files.clone()).sorted_by(keys);

        let seen = with_keys_of(kept.rows()?, keys, &new)?.keep(keys)?;
        let unseen = new.anti_join(keys, self.spool(seen).await?)?;
        let unseen = self.spool_in_order(unseen).await?;
        kept.add(unseen.clone().keep(&firsts.kept)?).await?;
        kept.take_expired(input, arrived.watermark).await?;
        self.store(kept, input, arrived.watermark, state);
        Ok(unseen)
    }

    async fn aggregate(&mut self, groups: &Groups, state: &mut OperatorState) -> Result<Relation> {
        let Groups { input, keys, .. } = groups;
        let Arrived {
            rows: mut new,
            watermark,
        } = self.arrive(input, state.watermark, state.watermark).await?;
        let mut kept;
        let changed;
        if let Some(totals) = &groups.totals {
            kept = self
                .kept_totals(totals, input, state)
                .await?
                .sorted_by(keys);
            new = self.spool_in_order(totals.of(new)?).await?;
            let old = kept.take(|rows| with_keys_of(rows, keys, &new)).await?;
            let parts = new.with_rows_of(old.union([new.clone()])?.plan)?;
            changed = self.spool(totals.merged(parts)?).await?;
            kept.add(changed.clone()).await?;
            state.columns = kept.named_columns();
        } else {
            if !state.columns.is_empty() {
                bail!(
                    Progress,
                    "the stream has kept totals, and its aggregates now need the rows themselves"
                );
            }
            kept = KeptRows::new(
                self.ordered_engine,
                self.root,
                &input.rows,
                state.files.clone(),
            );
            new = self.spool_in_order(new).await?;
            kept.add(new.clone()).await?;
            changed = with_keys_of(kept.rows()?, keys, &new)?;
        }
        let closed = kept.take_expired(input, watermark).await?;
        let result = match groups.mode {
            OutputMode::Append => closed,
            OutputMode::Update => changed,
            OutputMode::Complete => kept.rows()?,
        };
        self.store(kept, input, watermark, state);
        Ok(result)
    }

    /// The totals so far. Where the rows themselves were kept, they become totals now.
    async fn kept_totals(
        &self,
        totals: &Totals,
        input: &Arrivals,
        state: &OperatorState,
    ) -> Result<KeptRows> {
        let shape = totals.of(input.rows.clone())?;
        if state.columns.is_empty() {
            let mut kept = KeptRows::new(self.engine, self.root, &shape, Vec::new());
            if !state.files.is_empty() {
                let rows = KeptRows::new(self.engine, self.root, &input.rows, state.files.clone());
                kept.add(totals.of(rows.rows()?)?).await?;
            }
            return Ok(kept);
        }
        let is_kept = |total: &Column| {
            state
                .columns
                .iter()
                .any(|old| old.name.eq_ignore_ascii_case(&total.name))
        };
        if !shape.columns.iter().all(is_kept) {
            bail!(
                Progress,
                "the stream has a new aggregate, which the totals that it has kept do not give"
            );
        }
        KeptRows::by_name(self.engine, self.root, &shape, state).await
    }

    async fn sessions(
        &mut self,
        sessions: &Sessions,
        state: &mut OperatorState,
    ) -> Result<Relation> {
        let input = &sessions.input;
        let arrived = self.arrive(input, state.watermark, state.watermark).await?;
        let mut kept =
            KeptRows::by_name(self.ordered_engine, self.root, &input.rows, state).await?;
        kept.add(arrived.rows).await?;
        let result = match (&input.watermark, arrived.watermark) {
            (None, _) => kept.rows()?,
            (Some(_), None) => kept.nothing()?,
            (Some(_), Some(time)) => kept.take(|rows| sessions.closed(rows, time)).await?,
        };
        state.columns = kept.named_columns();
        self.store(kept, input, arrived.watermark, state);
        Ok(result)
    }

    /// Drops and counts the rows that are `late_by` a watermark, and moves the input's `own` one on.
    async fn arrive(
        &mut self,
        input: &Arrivals,
        own: Option<i64>,
        late_by: Option<i64>,
    ) -> Result<Arrived> {
        let Some(watermark) = &input.watermark else {
            return Ok(Arrived {
                rows: input.rows.clone(),
                watermark: None,
            });
        };
        // The input must run once, or its rules would count each row twice.
        let mut rows = self.spool_in_order(input.rows.clone()).await?;
        let reached = match watermark.join {
            Some(index) => self.join_watermarks.get(&index).copied(),
            None => {
                let latest = self.greatest(&watermark.event_time, &rows).await?;
                latest.map(|time| time.saturating_sub(watermark.delay))
            }
        };
        if let Some(time) = late_by {
            let is_late = watermark.lateness.is_passed_by(time);
            self.rows_late += self
                .engine
                .count(&rows.clone().filter(is_late.clone())?)
                .await?;
            rows = rows.filter(!is_late)?;
        }
        Ok(Arrived {
            rows,
            watermark: reached.max(own),
        })
    }

    /// The greatest value of a `time`, in microseconds.
    async fn greatest(&self, time: &Column, rows: &Relation) -> Result<Option<i64>> {
        let greatest = rows
            .clone()
            .then(|plan| plan.aggregate(Vec::<Expr>::new(), [max(time.expr())]))?;
        match self.engine.scalar(&greatest.plan).await? {
            ScalarValue::TimestampMicrosecond(time, _) => Ok(time),
            _ => Ok(None),
        }
    }

    fn store(
        &mut self,
        kept: KeptRows,
        input: &Arrivals,
        watermark: Option<i64>,
        state: &mut OperatorState,
    ) {
        self.spare_paths.extend(kept.spare_paths());
        state.signature.clone_from(&input.signature);
        state.files = kept.files;
        state.watermark = watermark;
    }

    async fn spool(&self, rows: Relation) -> Result<Relation> {
        self.engine.computed(&rows).await
    }

    async fn spool_in_order(&self, rows: Relation) -> Result<Relation> {
        self.ordered_engine.computed(&rows).await
    }
}

/// The `rows` that have the `keys` of one of the `others`, which have those columns too.
fn with_keys_of(rows: Relation, keys: &[Column], others: &Relation) -> Result<Relation> {
    if keys.is_empty() {
        return Ok(rows);
    }
    rows.semi_join(keys, others.clone().keep(keys)?)
}
