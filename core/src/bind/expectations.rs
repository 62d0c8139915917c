//! Expectations and constraints: every rule sees every row, and NULL breaks a rule.

use std::sync::Arc;

use datafusion::arrow::array::{AsArray, BooleanArray, RecordBatch};
use datafusion::arrow::compute::{and, filter_record_batch, not};
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder, Operator};
use futures::{StreamExt, TryStreamExt, stream};
use itertools::Itertools;
use lakeloom_sql::diagnostic::{Kind, Result, count};
use lakeloom_sql::dialect::Dialect;
use lakeloom_sql::functions::operators::holds;
use lakeloom_sql::name::{SchemaName, TableName, same};
use lakeloom_sql::plan::scan::{Opener, relabel, scan_streams};
use lakeloom_sql::relation::{Column, Relation};
use lakeloom_sql::rows;
use lakeloom_sql::syntax::ast::{Action, Rule};
use lakeloom_sql::syntax::lexer;
use lakeloom_sql::value::{Value, balanced};
use parking_lot::Mutex;

use super::{Binder, Purpose};
use crate::engine::Engine;
use crate::report::{ExpectationReport, word};

/// How many of the rows that break a rule are kept, and how much of each.
const SAMPLES: usize = 20;
const SAMPLE_BYTES: usize = 4096;

/// What the rules of one dataset found in the rows of one flow.
pub struct Tally {
    rules: Vec<Rule>,
    blank: Counts,
    /// Of each time that the rows were read. A query may read them twice, and the engine may start it again.
    readings: Mutex<Vec<Counts>>,
    /// Spells the values of samples.
    dialect: Dialect,
}

#[derive(Clone)]
pub struct Counts {
    pub rules: Vec<ExpectationReport>,
    pub dropped: u64,
}

impl Tally {
    /// Of the reading that has come furthest.
    pub fn counts(&self) -> Counts {
        let rows_seen =
            |counts: &&Counts| counts.rules.first().map(|rule| rule.passed + rule.failed);
        self.readings
            .lock()
            .iter()
            .max_by_key(rows_seen)
            .unwrap_or(&self.blank)
            .clone()
    }

    /// Gives the new reading's index.
    fn start_reading(&self) -> usize {
        let mut readings = self.readings.lock();
        readings.push(self.blank.clone());
        readings.len() - 1
    }

    /// Fails if a rule whose action is to fail was broken.
    pub fn verdict(&self) -> Result<()> {
        let counts = self.counts();
        let mut broken = self
            .rules
            .iter()
            .zip(&counts.rules)
            .filter(|(rule, found)| rule.action == Action::Fail && found.failed > 0);
        let Some((rule, found)) = broken.next() else {
            return Ok(());
        };
        let condition = rule.condition.span.text();
        let message = format!(
            "{} of {} broke the rule `{}` ({condition})",
            count(found.failed, "row"),
            found.dataset,
            found.name
        );
        let error = Kind::Violation.error(message).at(&rule.condition.span);
        let error = found
            .samples
            .iter()
            .take(3)
            .fold(error, |error, row| error.help(format!("the row: {row}")));
        Err(broken.fold(error, |error, (_, found)| {
            error.help(format!(
                "{} broke `{}` as well",
                count(found.failed, "row"),
                found.name
            ))
        }))
    }

    /// `batch` has the columns of `schema`, and then whether each rule holds.
    fn sift(&self, reading: usize, batch: &RecordBatch, schema: &SchemaRef) -> Result<RecordBatch> {
        let width = schema.fields().len();
        let rows = relabel(schema, &batch.project(&(0..width).collect_vec())?)?;
        let mut keep = BooleanArray::from(vec![true; rows.num_rows()]);
        let counts = &mut self.readings.lock()[reading];
        for (found, holds) in counts.rules.iter_mut().zip(&batch.columns()[width..]) {
            let holds = holds.as_boolean();
            found.passed += holds.true_count() as u64;
            found.failed += holds.false_count() as u64;
            if holds.false_count() > 0 && found.samples.len() < SAMPLES {
                let broken = filter_record_batch(&rows, &not(holds)?)?;
                let samples = rows::objects(
                    &broken.slice(0, broken.num_rows().min(SAMPLES - found.samples.len())),
                    true,
                    self.dialect,
                )?;
                found.samples.extend(samples.into_iter().map(shortened));
            }
            if found.action == Action::Drop {
                keep = and(&keep, holds)?;
            }
        }
        counts.dropped += keep.false_count() as u64;
        // The flow is lost. The remaining rows are still counted, but not written.
        let has_failed = counts
            .rules
            .iter()
            .any(|found| found.action == Action::Fail && found.failed > 0);
        Ok(if has_failed {
            rows.slice(0, 0)
        } else {
            filter_record_batch(&rows, &keep)?
        })
    }
}

/// The place in a query where a dataset's rules are applied.
pub struct Check {
    pub tally: Arc<Tally>,
    /// The rows, and after their columns whether each rule holds.
    pub verdicts: LogicalPlan,
    /// What the query reads in their place.
    pub passed: LogicalPlan,
    engine: Engine,
    named: SchemaRef,
    ids: SchemaRef,
}

impl Check {
    /// Those of the rows with their `verdicts` that get through. All are counted, whatever is done with them later.
    pub(crate) fn counted(&self, verdicts: LogicalPlan) -> Result<LogicalPlan> {
        let (engine, named, tally) = (self.engine.clone(), self.named.clone(), self.tally.clone());
        let open: Opener = Box::new(move || {
            let (plan, engine, named, tally) = (
                verdicts.clone(),
                engine.clone(),
                named.clone(),
                tally.clone(),
            );
            let reading = tally.start_reading();
            let batches = stream::once(async move { engine.run(&plan).await }).try_flatten();
            batches
                .map(move |batch| tally.sift(reading, &batch?, &named))
                .boxed()
        });
        scan_streams(self.ids.clone(), [open])
    }

    /// The same for rows that an earlier refresh has counted. They keep their verdicts.
    pub(crate) fn passing(&self, verdicts: LogicalPlan) -> Result<LogicalPlan> {
        let holds = verdicts
            .schema()
            .columns()
            .into_iter()
            .skip(self.ids.fields().len())
            .zip(&self.tally.rules);
        let needed = holds
            .filter(|(_, rule)| rule.action == Action::Drop)
            .map(|(holds, _)| Expr::Column(holds));
        Ok(LogicalPlanBuilder::new(verdicts)
            .filter(balanced(needed.collect(), Operator::And))?
            .build()?)
    }
}

fn shortened(row: String) -> String {
    if row.len() <= SAMPLE_BYTES {
        row
    } else {
        serde_json::json!({ "start_of_row": row[..row.floor_char_boundary(SAMPLE_BYTES)] })
            .to_string()
    }
}

impl Binder<'_> {
    /// The rows that the rules let through. The check joins [`super::Reads::checks`].
    pub(crate) fn expect(
        &mut self,
        rows: Relation,
        dataset: &TableName,
        rules: &[Rule],
        schema: &SchemaName,
    ) -> Result<Relation> {
        if let Some((first, second)) = rules
            .iter()
            .tuple_combinations()
            .find(|(a, b)| same(&a.name.name, &b.name.name))
        {
            let error = Kind::Duplicate.error(format!(
                "`{}` has two rules named `{}`",
                dataset.table, second.name.name
            ));
            return Err(error
                .at(&second.name.span)
                .related(&first.name.span, "the first"));
        }
        let own = rows.visible().map(|column| Column {
            qualifier: vec![dataset.table.clone()],
            ..column.clone()
        });
        let own = own.collect_vec();
        let named = own
            .iter()
            .chain(&rows.columns[own.len()..])
            .cloned()
            .collect_vec();
        let conditions = self.resolve(&[], schema, |resolver| {
            rules
                .iter()
                .map(|rule| resolver.condition(&rule.condition, &named, "a rule"))
                .collect::<Result<Vec<_>>>()
        })?;
        self.reads.definition.extend(rules.iter().map(|rule| {
            format!(
                "{} {} {}",
                rule.name.name,
                lexer::normalize(&rule.condition.span),
                word(rule.action)
            )
        }));
        let shown = if own.len() < named.len() {
            rows.clone().keep(&own)?
        } else {
            rows.clone()
        };
        if rules.is_empty() || self.purpose == Purpose::Planning {
            return Ok(shown);
        }
        let blank = |rule: &Rule| ExpectationReport {
            name: rule.name.name.clone(),
            dataset: dataset.to_string(),
            action: rule.action,
            passed: 0,
            failed: 0,
            samples: Vec::new(),
        };
        let tally = Arc::new(Tally {
            rules: rules.to_vec(),
            blank: Counts {
                rules: rules.iter().map(blank).collect(),
                dropped: 0,
            },
            readings: Mutex::default(),
            dialect: self.dialect,
        });
        let verdicts = conditions.into_iter().map(|condition| {
            (
                Column::new("", condition.ty),
                Value::boolean(holds(condition.expr)),
            )
        });
        let verdicts = rows
            .project(
                shown
                    .columns
                    .iter()
                    .cloned()
                    .zip(shown.values())
                    .chain(verdicts),
            )?
            .plan;
        let engine = self.engine.clone();
        let mut check = Check {
            tally,
            engine,
            named: shown.schema(),
            ids: shown.schema_by_id(),
            passed: verdicts.clone(),
            verdicts,
        };
        check.passed = check.counted(check.verdicts.clone())?;
        let passed = shown.with_rows_of(check.passed.clone());
        self.reads.checks.push(Arc::new(check));
        passed
    }
}
