//! What a flow reads: the pipeline's own datasets by their names on Spark, and all else through
//! temporary views in sources.py.

mod dataset;
mod delta;

use std::slice;

use lakeloom_sql::diagnostic::Result;
use lakeloom_sql::name::TableName;
use lakeloom_sql::syntax::ast::{AstNode, Input, Source};

use super::files::FileRead;
use super::query::{Replacement, mentions_metadata};
use super::text::table_reference;
use super::{DatasetRead, Translator};
use crate::bind::{Binder, INFORMATION_SCHEMA, Purpose};
use crate::pipeline::graph::{self, PreparedFlow};
use crate::storage::about::Object;

/// Where on Spark a flow's query is going to stand.
pub(super) struct QueryContext {
    /// The current schema.
    pub schema: String,
    /// Whether it is a published view, which cannot read temporary ones.
    pub is_published: bool,
    /// Whether its streams are read whole.
    pub is_batch: bool,
}

/// A flow's inputs, translated.
#[derive(Default)]
pub(super) struct FlowInputs {
    /// What takes the place of each input in the query.
    pub replacements: Vec<Replacement>,
    pub reads: FlowReads,
}

/// What a flow reads, with the views written out.
#[derive(Default)]
pub(super) struct FlowReads {
    /// The names or URLs of its streams.
    pub streams: Vec<String>,
    /// The pipeline's datasets with rows.
    pub datasets: Vec<DatasetRead>,
    /// The views with rules.
    pub checked: Vec<TableName>,
}

/// One input while it is translated.
struct InputDraft<'a> {
    input: &'a Input,
    context: &'a QueryContext,
    /// Whether it is a stream on Spark.
    is_stream: bool,
    /// The keys and values of its options, unless it reads files.
    options: Vec<(String, String)>,
}

impl Translator<'_> {
    pub(super) async fn translate_inputs(
        &mut self,
        prepared: &PreparedFlow,
        context: &QueryContext,
    ) -> Result<FlowInputs> {
        let mut inputs = FlowInputs::default();
        let wants_metadata = wants_metadata(prepared);
        for input in &prepared.flow.defined.inputs {
            let draft = InputDraft {
                input,
                context,
                is_stream: input.stream && !context.is_batch,
                options: Vec::new(),
            };
            let translated =
                self.translate_input(draft, prepared, wants_metadata, &mut inputs.reads);
            inputs.replacements.push(translated.await?);
        }
        Ok(inputs)
    }

    async fn translate_input(
        &mut self,
        mut draft: InputDraft<'_>,
        prepared: &PreparedFlow,
        wants_metadata: bool,
        reads: &mut FlowReads,
    ) -> Result<Replacement> {
        let input = draft.input;
        let schema = &prepared.flow.defined.schema;
        let mut binder = Binder::new(self.request, &self.graph.planned, Purpose::Planning);
        binder.dialect = prepared.flow.defined.dialect;

        let named = graph::tables_named(slice::from_ref(input), schema, &self.graph.names).next();
        let table = named.map(|(name, _)| name);
        let mut file_reads = prepared.reads.files.iter();
        let obstacle = table.as_ref().and_then(|name| self.obstacle_in(name));
        let files = file_reads.find(|(_, layout)| layout.options.place == input.span);
        if files.is_none() {
            for (key, value, _) in binder.options(input, schema)? {
                draft.options.push((key, value));
            }
        }

        let text = if let Some(name) = &table
            && self.done.contains_key(name)
        {
            self.dataset_input(name, &draft, reads)
        } else if let Some(reason) = obstacle {
            self.refuse_outright(&input.span, reason);
            None
        } else if let Some((path, layout)) = files {
            let is_stream = draft.is_stream;
            let read = FileRead {
                path,
                layout,
                is_stream,
                wants_metadata,
            };
            Some(self.files_input(&read, &draft, reads).await?)
        } else if let (None, Source::Function { name, .. }) = (&table, &input.source) {
            self.refuse_function(&name.name, input);
            None
        } else {
            let delta = self.open_delta(table.as_ref(), input).await?;
            let history = self
                .history_options(input, &delta, &mut binder, schema)
                .await?;
            draft.options.extend(history);
            Some(self.delta_input(&delta, &draft, reads))
        };
        Ok(Replacement {
            text,
            table,
            shows_metadata: files.is_some() && wants_metadata,
        })
    }

    /// The text for an input of files.
    async fn files_input(
        &mut self,
        read: &FileRead<'_>,
        draft: &InputDraft<'_>,
        reads: &mut FlowReads,
    ) -> Result<String> {
        if draft.context.is_published {
            let reason = "there, a published view cannot read files";
            self.refuse(&draft.input.span, reason, "make it a materialized view");
        }
        let reader = self.file_reader(read).await?;
        if draft.is_stream {
            reads.streams.push(reader.url);
        }
        let view = self.source_view(path_stem(read.path), "files", reader.expression);
        Ok(table_reference(&view, draft.is_stream))
    }

    /// Why Spark cannot read a table of the catalog by its URL, if it cannot.
    fn obstacle_in(&self, name: &TableName) -> Option<String> {
        if name.schema.schema == INFORMATION_SCHEMA {
            return Some(format!("it has no `{INFORMATION_SCHEMA}`"));
        }
        let catalog = self.request.lakehouse.catalog();
        if catalog.tables.get(name)?.files.is_some() {
            return Some(format!(
                "`{name}` is no Delta table; read its files with `read_files`"
            ));
        }
        let about = catalog.about(&Object::Table(name.clone()));
        let is_guarded = about.guards().next().is_some();
        is_guarded.then(|| format!("it would read `{name}` without its row filter and masks"))
    }

    /// Refuses a table function that reads neither files nor a table.
    fn refuse_function(&mut self, function: &str, input: &Input) {
        let what = match function {
            "python_source" => "a Python data source",
            "read_kafka" | "read_rate" => {
                return self.refuse_outright(&input.span, format!("its SQL has no `{function}`"));
            }
            "describe_history" | "describe_detail" => "a table's description",
            _ => "the event log",
        };
        let reason = format!("it reads {what}, which only Lakeloom has");
        self.refuse_outright(&input.span, reason);
    }

    /// The name of the view that gives what the Python expression `reader` reads.
    /// Inputs with the same expression share one.
    fn source_view(&mut self, stem: &str, suffix: &str, reader: String) -> String {
        if let Some(name) = self.sources.get(&reader) {
            return name.clone();
        }
        let name = self.new_view_name(stem, suffix);
        self.sources.insert(reader, name.clone());
        name
    }
}

/// Whether a flow uses the `_metadata` of files, in its query or in its CDC clauses.
fn wants_metadata(prepared: &PreparedFlow) -> bool {
    let flow = &prepared.flow;
    let mut nodes = vec![AstNode::Query(&flow.defined.query)];
    if let Some(cdc) = &flow.cdc {
        let clauses = [&cdc.sequence_by, &cdc.delete_when, &cdc.truncate_when];
        nodes.extend(clauses.into_iter().flatten().map(AstNode::Expr));
    }
    nodes.into_iter().any(mentions_metadata)
}

/// The last name in a path before any glob, without extensions: `orders` of `raw/orders/*.csv`.
fn path_stem(path: &str) -> &str {
    let before_glob = path.split(['*', '?', '[', '{']).next().unwrap_or_default();
    let last_name = before_glob
        .trim_end_matches('/')
        .rsplit('/')
        .next()
        .unwrap_or_default();
    last_name.split('.').next().unwrap_or_default()
}
