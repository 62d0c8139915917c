//! Finds what Spark cannot do in the definition of a dataset or a flow.

use lakeloom_sql::name::SchemaName;
use lakeloom_sql::resolve::{Operator, Stateful};
use lakeloom_sql::syntax::ast::{Input, ObjectKind, Policy, Source};

use super::{Draft, remembers_all_rows};
use crate::export::Translator;
use crate::pipeline::graph::{Dataset, PreparedFlow};
use crate::storage::table::Metadata;

impl Translator<'_> {
    pub(super) fn check_dataset(&mut self, draft: &Draft, metadata: &Metadata) {
        let Dataset { spec, place, .. } = draft.dataset;
        // Even a temporary view has a table in Spark's catalog if it has rules to count.
        let is_in_catalog = draft.translated.schema.is_some() || !spec.rules.is_empty();
        let names = [&draft.context.schema, &draft.stored.table];
        if is_in_catalog && let Some(odd) = names.into_iter().find(|name| !is_ascii_word(name)) {
            let reason = format!(
                "its catalog allows only ASCII letters, digits and `_` in a name such as `{odd}`"
            );
            self.refuse_outright(place, reason);
        }
        if let Some(sink) = draft.dataset.sink() {
            self.refuse_outright(
                place,
                format!("the sink `{sink}` is fed by Lakeloom's own Python"),
            );
        }
        if draft.dataset.kind == ObjectKind::MaterializedLakeView
            && draft
                .dataset
                .flows
                .iter()
                .flat_map(|flow| &flow.defined.inputs)
                .any(Input::is_lake_files)
        {
            self.refuse(
                place,
                "it has no `USING OneLake_Files`",
                "use `read_files` in a pipeline",
            );
        }
        if spec.location.is_some() {
            let help = "leave it out; `storage` says where all tables are";
            self.refuse(place, "its pipelines take no LOCATION", help);
        }
        if spec.policy == Policy::Strict {
            let reason = "it computes every view in full, which INCREMENTAL STRICT forbids";
            self.refuse_outright(place, reason);
        }
        for (column, declared) in metadata.columns.iter().zip(&spec.columns) {
            if column.identity().is_some() {
                let reason = "its pipelines have no identity columns";
                let help = "compute a key, as with xxhash64";
                self.refuse(&declared.name.span, reason, help);
            }
            if let Some(default) = &declared.default {
                let reason = "its pipelines have no default values";
                self.refuse(&default.span, reason, "select the value in the query");
            }
        }
        let masks = spec
            .columns
            .iter()
            .filter_map(|column| column.mask.as_ref());
        if spec.row_filter.iter().chain(masks).next().is_some() {
            self.refuse_outright(place, "it has no row filters and no masks");
        }
    }

    pub(super) fn check_flow(&mut self, prepared: &PreparedFlow, draft: &Draft) {
        let flow = &prepared.flow;
        if flow.defined.dialect != self.dialect {
            let reason =
                "it has its own ANSI mode or time zone, and Spark has one for the whole pipeline";
            let help = "set it under `configuration` in pipeline.yml";
            self.refuse(&flow.place, reason, help);
        }
        if flow.cdc.as_ref().is_some_and(|cdc| cdc.from_snapshot) {
            let help = "for type 1, a materialized view of the snapshot does the same";
            self.refuse(&flow.place, "it has no CDC from snapshots", help);
        }
        if flow.replace.is_some() {
            self.refuse_outright(&flow.place, "it has no REPLACE flows");
        }
        for stateful in &prepared.effects.stateful {
            match stateful.operator {
                Operator::Join(_) => self.refuse(
                    &flow.place,
                    "a join of two streams is not translated",
                    "join the two in a materialized view",
                ),
                Operator::Sessions(_) => self.refuse(
                    &flow.place,
                    "`session_window` on a stream is not translated",
                    "use a materialized view",
                ),
                Operator::Aggregate(_) | Operator::Distinct(_) => {}
            }
        }
        if draft.context.is_batch && remembers_all_rows(prepared) {
            self.check_stream_as_view(prepared, draft.dataset);
        }
    }

    /// Checks that a materialized view can stand in for a stream that remembers all of its rows.
    /// It can if the stream reads only tables, because all rows that a table has gained are that
    /// table.
    fn check_stream_as_view(&mut self, prepared: &PreparedFlow, dataset: &Dataset) {
        let flow = &prepared.flow;
        if prepared.effects.stateful.iter().any(is_partial_distinct) {
            let reason = "its SQL cannot drop a stream's duplicates \
                          by a watermark or by some of the columns";
            let help = "drop them in a materialized view, or with AUTO CDC";
            self.refuse(&flow.place, reason, help);
            return;
        }
        let subject = "there, a stream with DISTINCT, or an aggregate without a watermark,";
        let help = "move it to a materialized view";
        let is_other = |input: &&Input| !self.is_stream_of_table(input, &flow.defined.schema);
        if dataset.flows.len() > 1 || flow.cdc.is_some() {
            let reason = format!("{subject} must be its table's only query");
            self.refuse(&flow.place, reason, help);
        } else if let Some(input) = flow.defined.inputs.iter().find(is_other) {
            let reason = format!("{subject} can read nothing but streams of tables");
            self.refuse(&input.span, reason, help);
        }
    }

    /// Whether an input is the stream of a table, not of a view, and has no options.
    fn is_stream_of_table(&self, input: &Input, schema: &SchemaName) -> bool {
        let Source::Table { name, .. } = &input.source else {
            return false;
        };
        let names = &self.graph.names;
        let is_table = |name| !names.views.contains_key(&name);
        input.stream && input.options.is_empty() && names.complete(name, schema).is_ok_and(is_table)
    }
}

fn is_ascii_word(name: &str) -> bool {
    name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

/// Whether an operator drops duplicates by only some columns, or only within a watermark.
fn is_partial_distinct(stateful: &Stateful) -> bool {
    let Operator::Distinct(firsts) = &stateful.operator else {
        return false;
    };
    firsts.keys.len() < firsts.input.rows.columns.len() || firsts.input.watermark.is_some()
}
