//! Writes one flow's query: the user's own, inside a layer for each thing that Spark lacks.

use lakeloom_sql::diagnostic::Result;
use lakeloom_sql::name::quote;
use lakeloom_sql::relation::Delivery;
use lakeloom_sql::resolve::Stateful;

use super::conform::conformed_item;
use super::{Draft, SparkFlow};
use crate::export::inputs::FlowReads;
use crate::export::rules::{self, TranslatedRule};
use crate::export::tables::{Role, SparkTable};
use crate::export::text::{comments_above, nested, select, stream_of, table_reference};
use crate::export::{Translated, Translator};
use crate::pipeline::graph::{self, Dataset, PreparedFlow};
use crate::storage::progress::FlowProgress;

/// The SQL for some rows, in whichever form was at hand. The next layer may need the other.
enum RowsSql {
    Query(String),
    /// What follows the word FROM, which may include a WHERE clause.
    From(String),
}

impl RowsSql {
    fn into_query(self) -> String {
        match self {
            Self::Query(query) => query,
            Self::From(from) => format!("SELECT * FROM {from}"),
        }
    }

    fn into_from(self) -> String {
        match self {
            Self::Query(query) => nested(&query),
            Self::From(from) => from,
        }
    }
}

impl Translator<'_> {
    /// Adds a flow to the draft.
    pub(super) async fn translate_flow(
        &mut self,
        prepared: &PreparedFlow,
        draft: &mut Draft<'_>,
    ) -> Result<()> {
        let flow = &prepared.flow;
        let inputs = self.translate_inputs(prepared, &draft.context).await?;
        record_reads(prepared, inputs.reads, &mut draft.translated);

        // A CDC flow's text is only its source.
        let text = self.translate_query(&flow.defined, &inputs.replacements, &draft.context);
        let mut rows = match flow.cdc {
            Some(_) => RowsSql::From(text),
            None => RowsSql::Query(text),
        };
        if flow.once {
            rows = self.run_once(rows, draft);
        }
        if flow.cdc.is_none() {
            rows = RowsSql::Query(self.conform(rows.into_query(), &prepared.given, draft));
        }

        let mut spark_flow = SparkFlow {
            name: None,
            comments: String::new(),
            query: String::new(),
        };
        if flow.name != draft.dataset.name.to_string() {
            spark_flow.name = Some(flow.name.clone());
        }
        if flow.place != draft.dataset.place {
            spark_flow.comments = comments_above(&flow.place, "");
        }
        rows = self.apply_rules(rows, prepared, &mut spark_flow, draft);
        spark_flow.query = self.final_query(rows, prepared, draft);
        draft.row_flows.push(spark_flow);
        Ok(())
    }

    /// Makes a batch of rows into a stream that delivers them once.
    fn run_once(&self, rows: RowsSql, draft: &mut Draft) -> RowsSql {
        let once = SparkTable::new(Role::Once, &draft.stored, Vec::new(), self.request);
        let one_row = stream_of(&quote(&once.name));
        let batch = nested(&rows.into_query());
        let tables = &mut draft.translated.tables;
        tables.retain(|table| table.role != Role::Once);
        tables.push(once);
        RowsSql::Query(format!(
            "-- The stream has one row for good, so this runs once.\n\
             SELECT batch.*\n\
             FROM {one_row}\n\
             CROSS JOIN {batch} AS batch"
        ))
    }

    /// Gives the rows that pass the dataset's rules and NOT NULL. If it has either, the unchecked
    /// rows become a temporary view, which takes the flow's comments and also feeds the checks.
    fn apply_rules(
        &mut self,
        rows: RowsSql,
        prepared: &PreparedFlow,
        flow: &mut SparkFlow,
        draft: &mut Draft,
    ) -> RowsSql {
        let dataset = &draft.dataset.name;
        let rules = self.translate_rules(draft.dataset);
        let filter = rules::enforcing_filter(dataset, &rules, &draft.columns);
        if rules.is_empty() && filter.is_empty() {
            return rows;
        }
        let view = self.new_view_name(flow.name.as_ref().unwrap_or(&dataset.table), "unchecked");
        let comments = std::mem::take(&mut flow.comments);
        let query = rows.into_query();
        let statement = format!("{comments}CREATE TEMPORARY VIEW {view}\nAS {query}");
        draft.translated.statements.push(statement);

        let is_stream = !draft.context.is_batch
            && (prepared.flow.once || prepared.rows.delivery != Delivery::Batch);
        let alias = quote(&dataset.table);
        let unchecked = format!("{} AS {alias}", table_reference(&view, is_stream));
        if !rules.is_empty() {
            let mut query = rules::checks_query(&rules, &unchecked);
            // A stream's checks stop with its rows, or they would keep the verdicts of rules that
            // are then mended.
            if is_stream {
                query += &rules::failing_filter(dataset, &rules);
            }
            draft.check_flows.push(SparkFlow {
                name: flow.name.as_ref().map(|name| format!("{name}__checks")),
                comments: String::new(),
                query,
            });
        }
        RowsSql::From(unchecked + &filter)
    }

    fn translate_rules<'d>(&mut self, dataset: &'d Dataset) -> Vec<TranslatedRule<'d>> {
        let mut rules = Vec::new();
        for rule in &dataset.spec.rules {
            let condition = self.translate_expression(&rule.condition, &dataset.schema);
            rules.push(TranslatedRule { rule, condition });
        }
        rules
    }

    /// The query for what the flow writes: the rows themselves, or for a CDC flow their events.
    fn final_query(&mut self, rows: RowsSql, prepared: &PreparedFlow, draft: &Draft) -> String {
        let flow = &prepared.flow;
        if let Some(cdc) = &flow.cdc
            && let Some(events) = &prepared.events
            && let Some(sequence) = &draft.sequence
        {
            let columns = draft.columns.iter();
            let payload = columns.map(|column| conformed_item(column, &events.payload));
            let bookkeeping = self.event_items(cdc, sequence, &flow.defined.schema);
            let items = select(payload.chain(bookkeeping));
            return format!("{items}\nFROM {}", rows.into_from());
        }
        rows.into_query()
    }
}

/// Notes what a flow reads and remembers, from which a remote update tells whether it can go on.
fn record_reads(prepared: &PreparedFlow, reads: FlowReads, translated: &mut Translated) {
    let flow = &prepared.flow;
    let mut shape = reads.streams;
    for input in prepared.effects.stateful.iter().flat_map(Stateful::inputs) {
        shape.push(input.signature.clone());
    }
    if let Some(cdc) = &flow.cdc {
        shape.push(graph::cdc::signature(cdc));
    }
    translated
        .shapes
        .insert(flow.name.clone(), shape.join("; "));
    translated.reads.extend(reads.datasets);
    translated.checked.extend(reads.checked);
    let progress = FlowProgress {
        offsets: prepared.reads.offsets.clone(),
        ..FlowProgress::default()
    };
    translated
        .progress
        .flows
        .insert(flow.name.clone(), progress);
}
