//! Wraps a dataset's queries in the statements that define it, its events and its checks.

use std::mem::take;

use itertools::Itertools;
use lakeloom_sql::name::{TableName, quote};
use lakeloom_sql::syntax::ast::ObjectKind;
use lakeloom_sql::syntax::lexer::escape;

use super::{Draft, SparkFlow, cdc_of};
use crate::export::tables::{Role, SparkTable};
use crate::export::{Translated, Translator, cdc, rules};
use crate::pipeline::graph::{Dataset, Vertex};
use crate::storage::table::Metadata;

/// The property that, as `false`, forbids a table's full refresh.
const RESET_ALLOWED: &str = "pipelines.reset.allowed";

/// A table with all that goes into its statements.
struct TableDefinition<'a> {
    table: SparkTable,
    comment: Option<&'a String>,
    properties: Vec<(&'a str, &'a str)>,
    flows: Vec<SparkFlow>,
}

impl Translator<'_> {
    /// Finishes a draft that has all of its flows.
    pub(super) fn define(&mut self, mut draft: Draft, metadata: &Metadata) -> Translated {
        let dataset = draft.dataset;
        let events = self.events_table(&mut draft, metadata);
        // A CDC target's own rows are no stream: they are computed from all of its events.
        let is_appended = draft.is_stream && events.is_none();
        draft.translated.is_rewritten = dataset.kind.has_rows() && !is_appended;

        let mut definitions = Vec::from_iter(events);
        if dataset.kind.has_rows() {
            definitions.push(self.rows_table(&mut draft, metadata));
        } else {
            define_view(&mut draft);
        }
        if !draft.check_flows.is_empty() {
            definitions.push(self.checks_table(&mut draft));
            draft.translated.checked.push(dataset.name.clone());
        }

        let mut translated = draft.translated;
        for mut definition in definitions {
            translated.statements.extend(definition.statements());
            definition.table.flows = definition.flow_names();
            translated.tables.push(definition.table);
        }
        self.note_differences(dataset, &translated);
        translated
    }

    /// The table of a CDC target's events. It takes over the draft's flows, and leaves in their
    /// place the one that folds the events.
    fn events_table<'a>(
        &self,
        draft: &mut Draft,
        target: &Metadata,
    ) -> Option<TableDefinition<'a>> {
        let cdc = cdc_of(draft.dataset)?;
        let columns = cdc::event_columns(&draft.columns, draft.sequence.as_ref()?);
        let mut table = SparkTable::new(Role::Events, &draft.stored, columns, self.request);
        table.is_streaming = true;
        let fold = SparkFlow {
            name: None,
            comments: String::new(),
            query: cdc::fold_query(cdc, &quote(&table.name), &target.columns),
        };
        let mut properties = Vec::new();
        if self.spark_forbids_reset(draft.dataset) {
            properties.push((RESET_ALLOWED, "false"));
        }
        Some(TableDefinition {
            table,
            comment: None,
            properties,
            flows: std::mem::replace(&mut draft.row_flows, vec![fold]),
        })
    }

    fn rows_table<'a, 'd: 'a>(
        &self,
        draft: &mut Draft<'d>,
        metadata: &'a Metadata,
    ) -> TableDefinition<'a> {
        let columns = metadata.columns.clone();
        let mut table = SparkTable::new(Role::Rows, &draft.stored, columns, self.request);
        table.is_streaming = !draft.translated.is_rewritten;
        table.partitioned_by = metadata.partitioned_by.clone();
        let mut properties = Vec::new();
        for (key, value) in &metadata.properties {
            if !key.starts_with("lakeloom.") && key != RESET_ALLOWED {
                properties.push((key.as_str(), value.as_str()));
            }
        }
        if table.is_streaming && self.spark_forbids_reset(draft.dataset) {
            properties.push((RESET_ALLOWED, "false"));
        }
        TableDefinition {
            table,
            comment: draft.dataset.spec.comment.as_ref(),
            properties,
            flows: take(&mut draft.row_flows),
        }
    }

    fn checks_table<'a>(&self, draft: &mut Draft) -> TableDefinition<'a> {
        let columns = rules::check_columns();
        let mut table = SparkTable::new(Role::Checks, &draft.stored, columns, self.request);
        table.is_streaming = draft.is_stream;
        TableDefinition {
            table,
            comment: None,
            properties: Vec::new(),
            flows: take(&mut draft.check_flows),
        }
    }

    /// Whether Spark is told to forbid a dataset's full refresh. It forbids that only if it can
    /// forbid that of the tables above it too.
    fn spark_forbids_reset(&self, dataset: &Dataset) -> bool {
        if !dataset.forbids_full_refresh() {
            return false;
        }
        let is_never_reset = |name: &TableName| {
            self.graph.datasets.get(name).is_some_and(
                |Vertex {
                     dataset: source, ..
                 }| {
                    source.kind == ObjectKind::StreamingTable && self.spark_forbids_reset(source)
                },
            )
        };
        let Vertex {
            upstream: sources, ..
        } = &self.graph.datasets[&dataset.name];
        sources.iter().all(is_never_reset)
    }

    fn note_differences(&mut self, dataset: &Dataset, translated: &Translated) {
        let name = &dataset.name.table;
        if cdc_of(dataset).is_some() {
            let difference = format!(
                "Spark computes `{name}` from all of its events at each update, \
                 and a tie between two files of one update may go either way"
            );
            self.note(&dataset.place, difference);
        } else if translated.is_rewritten && self.done.values().all(|other| !other.is_rewritten) {
            let difference = format!(
                "Spark empties each view such as `{name}` as an update starts, \
                 and computes it in full"
            );
            self.note(&dataset.place, difference);
        }
        if dataset.forbids_full_refresh() && !self.spark_forbids_reset(dataset) {
            let difference =
                format!("only `lakeloom run --remote` forbids a full refresh of `{name}` on Spark");
            self.note(&dataset.place, difference);
        }
    }
}

fn define_view(draft: &mut Draft) {
    let kind = if draft.context.is_published {
        "VIEW"
    } else {
        "TEMPORARY VIEW"
    };
    let name = quote(&draft.translated.name);
    let comment = comment_clause(draft.dataset.spec.comment.as_ref());
    for SparkFlow { query, .. } in &draft.row_flows {
        let statement = format!("CREATE {kind} {name}{comment}\nAS {query}");
        draft.translated.statements.push(statement);
    }
}

impl TableDefinition<'_> {
    /// The table's CREATE, and then that of each flow that has a name of its own.
    fn statements(&self) -> Vec<String> {
        let table = quote(&self.table.name);
        let mut statements = vec![self.create_statement()];
        for flow in &self.flows {
            if let Some(name) = self.own_name(flow) {
                let name = quote(name);
                let SparkFlow {
                    comments, query, ..
                } = flow;
                statements.push(format!(
                    "{comments}CREATE FLOW {name} AS INSERT INTO {table} BY NAME\n{query}"
                ));
            }
        }
        statements
    }

    /// The table's CREATE. It has no `USING delta`, which Delta refuses once the table exists:
    /// the pipeline's configuration says that.
    fn create_statement(&self) -> String {
        let kind = if self.table.is_streaming {
            "STREAMING TABLE"
        } else {
            "MATERIALIZED VIEW"
        };
        let mut sql = format!("CREATE {kind} {}", quote(&self.table.name));
        if let Some(clause) = self.table.partition_clause() {
            sql += &format!("\n{clause}");
        }
        sql += &comment_clause(self.comment);
        if !self.properties.is_empty() {
            let properties = self.properties.iter();
            let mut pairs =
                properties.map(|(key, value)| format!("{} = {}", escape(key), escape(value)));
            sql += &format!("\nTBLPROPERTIES ({})", pairs.join(", "));
        }
        match self.flows.iter().find(|flow| self.own_name(flow).is_none()) {
            Some(flow) => format!("{}{sql}\nAS {}", flow.comments, flow.query),
            None => sql,
        }
    }

    /// The full names of the flows, as Spark reports them.
    fn flow_names(&self) -> Vec<String> {
        let full_name = |flow| {
            let name = self.own_name(flow).unwrap_or(&self.table.name);
            format!("{}.{name}", self.table.schema)
        };
        self.flows.iter().map(full_name).collect()
    }

    /// A flow's name on Spark, unless it goes by the table's, as any of a materialized view does.
    fn own_name<'f>(&self, flow: &'f SparkFlow) -> Option<&'f String> {
        if self.table.is_streaming {
            flow.name.as_ref()
        } else {
            None
        }
    }
}

fn comment_clause(comment: Option<&String>) -> String {
    match comment {
        Some(text) => format!("\nCOMMENT {}", escape(text)),
        None => String::new(),
    }
}
