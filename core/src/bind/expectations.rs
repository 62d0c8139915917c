//! Expectations and constraints: every rule sees every row, and NULL breaks a rule.
//!
//! The query gets one more column for each rule, with its verdict on the row. A [`Check`] runs that
//! plan, counts the verdicts in its [`Tally`], and hands on the rows that pass.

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
use lakeloom_sql::resolve::Code;
use lakeloom_sql::rows;
use lakeloom_sql::syntax::ast::{Action, Rule};
use lakeloom_sql::syntax::lexer;
use lakeloom_sql::value::{Value, balanced};
use parking_lot::Mutex;
use serde_json::json;

use super::{Binder, Purpose};
use crate::engine::Engine;
use crate::report::{ExpectationReport, MAX_SAMPLES, word};

/// How much of each such row is kept.
const MAX_SAMPLE_BYTES: usize = 4096;
/// How many of them an error shows.
const SAMPLES_IN_ERROR: usize = 3;

impl Binder<'_> {
    /// The rows that the rules let through. The check joins [`Reads::checks`](super::Reads).
    pub(crate) fn expect(
        &mut self,
        rows: Relation,
        dataset: &TableName,
        rules: &[Rule],
        schema: &SchemaName,
    ) -> Result<Relation> {
        check_distinct_names(rules, dataset)?;
        // Rules see the columns under the dataset's name, and the hidden ones after those.
        let qualified = |column: &Column| Column {
            qualifier: vec![dataset.table.clone()],
            ..column.clone()
        };
        let own = rows.visible().map(qualified).collect_vec();
        let hidden = &rows.columns[own.len()..];
        let scope = [&own, hidden].concat();
        let conditions: Vec<Value> = self.resolve(&[], schema, |resolver| {
            let condition = |rule: &Rule| resolver.condition(&rule.condition, &scope, "a rule");
            rules.iter().map(condition).collect()
        })?;
        self.reads.definition.extend(rules.iter().map(normalized));

        if self.replay.is_some() {
            let columns = rows.visible().cloned().collect_vec();
            return self
                .filter_by_rules(rows, rules, conditions)?
                .keep(&columns);
        }
        let visible = if hidden.is_empty() {
            rows.clone()
        } else {
            rows.clone().keep(&own)?
        };
        if rules.is_empty() || self.purpose == Purpose::Planning {
            return Ok(visible);
        }
        let verdicts = with_verdicts(rows, &visible, conditions)?;
        let tally = Tally::new(rules, dataset, self.dialect);
        let check = Check::new(tally, verdicts, &visible, self.engine.clone())?;
        let passed = visible.with_rows_of(check.passed.clone());
        self.reads.checks.push(Arc::new(check));
        passed
    }

    /// The rules as plain filters, through which rows can be traced.
    fn filter_by_rules(
        &mut self,
        mut rows: Relation,
        rules: &[Rule],
        conditions: Vec<Value>,
    ) -> Result<Relation> {
        for (rule, condition) in rules.iter().zip(conditions) {
            if rule.action != Action::Warn {
                rows = rows.filter(holds(condition.expr))?;
                let code = Code::Rule(rule.name.name.clone());
                self.effects.mark(&rows, code, &rule.condition.span);
            }
        }
        Ok(rows)
    }
}

fn check_distinct_names(rules: &[Rule], dataset: &TableName) -> Result<()> {
    for (first, second) in rules.iter().map(|rule| &rule.name).tuple_combinations() {
        if same(&first.name, &second.name) {
            let message = format!("`{}` has two rules named `{}`", dataset.table, second.name);
            let error = Kind::Duplicate.error(message).at(&second.span);
            return Err(error.related(&first.span, "the first"));
        }
    }
    Ok(())
}

/// A rule's part of a dataset's definition, however it is typed.
fn normalized(rule: &Rule) -> String {
    let condition = lexer::normalize(&rule.condition.span);
    format!("{} {condition} {}", rule.name.name, word(rule.action))
}

/// The columns of `visible`, and then whether each condition holds.
fn with_verdicts(
    rows: Relation,
    visible: &Relation,
    conditions: Vec<Value>,
) -> Result<LogicalPlan> {
    let columns = visible.columns.iter().cloned();
    let mut outputs = columns.zip(visible.values()).collect_vec();
    for condition in conditions {
        let column = Column::new("", condition.ty);
        outputs.push((column, Value::boolean(holds(condition.expr))));
    }
    Ok(rows.project(outputs)?.plan)
}

/// The place in a query where a dataset's rules are applied.
pub(crate) struct Check {
    pub tally: Arc<Tally>,
    /// The rows, and after their columns whether each rule holds.
    pub verdicts: LogicalPlan,
    /// What the query reads in their place.
    pub passed: LogicalPlan,
    engine: Engine,
    /// The columns without the verdicts, under the names that samples show.
    schema_by_name: SchemaRef,
    /// The same columns under the ids that plans use.
    schema_by_id: SchemaRef,
}

impl Check {
    fn new(tally: Tally, verdicts: LogicalPlan, rows: &Relation, engine: Engine) -> Result<Self> {
        let mut check = Self {
            tally: Arc::new(tally),
            passed: verdicts.clone(),
            verdicts,
            engine,
            schema_by_name: rows.schema(),
            schema_by_id: rows.schema_by_id(),
        };
        check.passed = check.counted(check.verdicts.clone())?;
        Ok(check)
    }

    /// Those of the rows with their `verdicts` that get through. All are counted, whatever is done
    /// with them later.
    pub(crate) fn counted(&self, verdicts: LogicalPlan) -> Result<LogicalPlan> {
        let engine = self.engine.clone();
        let schema = self.schema_by_name.clone();
        let tally = self.tally.clone();
        let open: Opener = Box::new(move || {
            let plan = verdicts.clone();
            let engine = engine.clone();
            let schema = schema.clone();
            let tally = tally.clone();
            let reading = tally.start_reading();
            let batches = stream::once(async move { engine.run(&plan).await }).try_flatten();
            let passed =
                batches.map(move |batch| tally.count_and_filter(reading, &batch?, &schema));
            passed.boxed()
        });
        scan_streams(self.schema_by_id.clone(), [open])
    }

    /// The rows that get through, of those that an earlier refresh has counted. They keep their
    /// verdicts.
    pub(crate) fn passing(&self, verdicts: LogicalPlan) -> Result<LogicalPlan> {
        let width = self.schema_by_id.fields().len();
        let verdict_columns = verdicts.schema().columns().into_iter().skip(width);
        let must_hold = verdict_columns
            .zip(&self.tally.rules)
            .filter(|(_, rule)| rule.action == Action::Drop)
            .map(|(verdict, _)| Expr::Column(verdict));
        let passes = balanced(must_hold.collect(), Operator::And);
        Ok(LogicalPlanBuilder::new(verdicts).filter(passes)?.build()?)
    }
}

/// What the rules of one dataset found in the rows of one flow.
pub(crate) struct Tally {
    rules: Vec<Rule>,
    /// The counts before any row is read.
    zero: RuleCounts,
    /// The counts of each time that the rows were read. A query may read them twice, and the
    /// engine may start it again.
    readings: Mutex<Vec<RuleCounts>>,
    /// The dialect that spells the values of samples.
    dialect: Dialect,
}

/// What the rules found in one reading of the rows.
#[derive(Clone)]
pub(crate) struct RuleCounts {
    pub rules: Vec<ExpectationReport>,
    /// How many rows were dropped, for breaking one rule or several.
    pub dropped: u64,
}

impl Tally {
    fn new(rules: &[Rule], dataset: &TableName, dialect: Dialect) -> Self {
        let empty_report = |rule: &Rule| ExpectationReport {
            name: rule.name.name.clone(),
            dataset: dataset.to_string(),
            action: rule.action,
            passed: 0,
            failed: 0,
            samples: Vec::new(),
        };
        Self {
            rules: rules.to_vec(),
            zero: RuleCounts {
                rules: rules.iter().map(empty_report).collect(),
                dropped: 0,
            },
            readings: Mutex::default(),
            dialect,
        }
    }

    /// The counts of the reading that has come furthest.
    pub(crate) fn counts(&self) -> RuleCounts {
        let rows_seen =
            |counts: &&RuleCounts| counts.rules.first().map(|rule| rule.passed + rule.failed);
        let readings = self.readings.lock();
        let furthest = readings.iter().max_by_key(rows_seen);
        furthest.unwrap_or(&self.zero).clone()
    }

    /// Fails if a rule whose action is to fail was broken.
    pub(crate) fn verdict(&self) -> Result<()> {
        let counts = self.counts();
        let rules = self.rules.iter().zip(&counts.rules);
        let mut broken = rules.filter(|(_, found)| fails_the_flow(found));
        let Some((rule, found)) = broken.next() else {
            return Ok(());
        };
        let message = format!(
            "{} of {} broke the rule `{}` ({})",
            count(found.failed, "row"),
            found.dataset,
            found.name,
            rule.condition.span.text()
        );
        let mut error = Kind::Violation.error(message).at(&rule.condition.span);
        for row in found.samples.iter().take(SAMPLES_IN_ERROR) {
            error = error.help(format!("the row: {row}"));
        }
        for (_, other) in broken {
            let rows = count(other.failed, "row");
            error = error.help(format!("{rows} broke `{}` as well", other.name));
        }
        Err(error)
    }

    /// Starts to count from zero, and gives the new reading's index.
    fn start_reading(&self) -> usize {
        let mut readings = self.readings.lock();
        readings.push(self.zero.clone());
        readings.len() - 1
    }

    /// Counts a batch, and gives its rows that pass. `batch` has the columns of `schema`, and then
    /// whether each rule holds.
    fn count_and_filter(
        &self,
        reading: usize,
        batch: &RecordBatch,
        schema: &SchemaRef,
    ) -> Result<RecordBatch> {
        let width = schema.fields().len();
        let rows = relabel(schema, &batch.project(&(0..width).collect_vec())?)?;
        let mut keep = BooleanArray::from(vec![true; rows.num_rows()]);
        let counts = &mut self.readings.lock()[reading];
        for (found, holds) in counts.rules.iter_mut().zip(&batch.columns()[width..]) {
            let holds = holds.as_boolean();
            found.passed += holds.true_count() as u64;
            found.failed += holds.false_count() as u64;
            if holds.false_count() > 0 && found.samples.len() < MAX_SAMPLES {
                let broken = filter_record_batch(&rows, &not(holds)?)?;
                self.add_samples(&mut found.samples, &broken)?;
            }
            if found.action == Action::Drop {
                keep = and(&keep, holds)?;
            }
        }
        counts.dropped += keep.false_count() as u64;
        // The flow is lost. The remaining rows are still counted, but not written.
        if counts.rules.iter().any(fails_the_flow) {
            return Ok(rows.slice(0, 0));
        }
        Ok(filter_record_batch(&rows, &keep)?)
    }

    /// Adds as many of the `broken` rows as there is room for, each as a JSON object.
    fn add_samples(&self, samples: &mut Vec<String>, broken: &RecordBatch) -> Result<()> {
        let room = MAX_SAMPLES - samples.len();
        let taken = broken.slice(0, broken.num_rows().min(room));
        let keep_nulls = true;
        let objects = rows::objects(&taken, keep_nulls, self.dialect)?;
        samples.extend(objects.into_iter().map(shortened));
        Ok(())
    }
}

fn fails_the_flow(found: &ExpectationReport) -> bool {
    found.action == Action::Fail && found.failed > 0
}

/// A sample of limited size that is still a JSON object.
fn shortened(row: String) -> String {
    if row.len() <= MAX_SAMPLE_BYTES {
        return row;
    }
    let start = &row[..row.floor_char_boundary(MAX_SAMPLE_BYTES)];
    json!({"start_of_row": start}).to_string()
}
