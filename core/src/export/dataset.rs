//! One dataset as Spark's statements.

use datafusion::arrow::datatypes::DataType;
use itertools::Itertools;
use lakeloom_sql::diagnostic::Result;
use lakeloom_sql::name::{TableName, quote, same};
use lakeloom_sql::relation::Delivery;
use lakeloom_sql::resolve::{Operator, Stateful};
use lakeloom_sql::syntax::ast::{Action, Generated, Input, ObjectKind, Policy, Source};
use lakeloom_sql::syntax::lexer::escape;
use lakeloom_sql::types;

use super::inputs::{Setting, read};
use super::tables::{Role, Table, schema_name};
use super::text::{comments_above, nested, select};
use super::{Translated, Translator, cdc, rules};
use crate::bind::{Binder, Purpose};
use crate::pipeline::graph::{self, Checkpoint, Dataset, Prepared, PreparedFlow};
use crate::storage::progress::FlowProgress;
use crate::storage::table::{ColumnMeta, Metadata};

const SHIELD: &str = "pipelines.reset.allowed";

/// A flow's query for one of the dataset's tables.
struct Write {
    /// None for the flow that is named after its table.
    flow: Option<String>,
    comments: String,
    query: String,
}

/// A dataset while its flows are translated.
struct Draft<'a> {
    dataset: &'a Dataset,
    /// Its name in Lakeloom's catalog.
    stored: TableName,
    setting: Setting<'a>,
    /// What its flows give: its own columns, or those of its events.
    columns: Vec<ColumnMeta>,
    sequence: Option<DataType>,
    rows: Vec<Write>,
    checks: Vec<Write>,
    result: Translated,
}

impl Translator<'_> {
    pub(super) async fn dataset(
        &mut self,
        dataset: &Dataset,
        is_reset: bool,
    ) -> Result<Translated> {
        let Prepared { metadata, flows } = self.prepare(dataset, is_reset).await?;
        let pipeline = &self.request.settings.name;
        let stored = if dataset.is_local() {
            graph::private_name(&dataset.name, pipeline)
        } else {
            dataset.name.clone()
        };
        let schema = schema_name(&dataset.name.schema, self.request);
        let is_published = dataset.kind == ObjectKind::View && dataset.body.is_some();
        let is_batch = flows.iter().any(remembers_all) && dataset.kind.has_rows();
        let is_temporary = !dataset.kind.has_rows() && !is_published;
        let name = match dataset.kind {
            ObjectKind::TemporaryView => dataset.name.table.clone(),
            _ if is_temporary => self.new_view(&dataset.name.table, "view"),
            _ => stored.table.clone(),
        };
        self.check(
            dataset,
            &metadata,
            (!is_temporary || !dataset.spec.rules.is_empty()).then_some([&schema, &stored.table]),
        );
        let cdc = dataset.flows.iter().find_map(|flow| flow.cdc.as_deref());
        let sequence = match metadata.column(graph::cdc::START_AT) {
            Ok(start) if cdc.is_some_and(|cdc| cdc.keeps_history) => Some(start.ty.clone()),
            _ => flows
                .iter()
                .find_map(|flow| Some(flow.events.as_ref()?.sequence.ty.clone())),
        };
        let mut draft = Draft {
            dataset,
            stored,
            setting: Setting {
                schema: &schema,
                is_published,
                is_batch,
            },
            columns: cdc.map_or_else(
                || metadata.columns.clone(),
                |cdc| cdc::payload(cdc, &metadata.columns),
            ),
            sequence,
            rows: Vec::new(),
            checks: Vec::new(),
            result: Translated {
                schema: (!is_temporary).then(|| schema.clone()),
                name,
                ..Translated::default()
            },
        };
        for flow in &flows {
            self.check_flow(flow, &draft);
            self.flow(flow, &mut draft).await?;
        }
        let is_stream = !is_batch
            && flows
                .iter()
                .any(|flow| flow.flow.once || flow.rows.delivery == Delivery::Append);
        self.define(&mut draft, &metadata, is_stream);
        Ok(draft.result)
    }

    async fn prepare(&mut self, dataset: &Dataset, is_reset: bool) -> Result<Prepared> {
        let (request, names) = (self.request, &self.graph.planned);
        let Some(view) = dataset.as_view() else {
            let mut checkpoint = if is_reset {
                Checkpoint::default()
            } else {
                graph::checkpoint_of(request, dataset).await?
            };
            if checkpoint.metadata.is_some()
                && request
                    .lakehouse
                    .entry(&dataset.stored_as(&request.settings.name))?
                    .spark
                    .is_none()
            {
                let difference = format!(
                    "on Spark, `{}` starts over with what its sources hold then",
                    dataset.name.table
                );
                self.note(&dataset.place, difference);
            }
            // A flow that has run once is still part of the project.
            dataset
                .flows
                .iter()
                .filter(|flow| flow.once)
                .for_each(|flow| _ = checkpoint.progress.flows.remove(&flow.name));
            return graph::prepare(request, names, dataset, &checkpoint, Purpose::Planning).await;
        };
        let mut binder = Binder::new(request, names, Purpose::Planning).inside(&view.name);
        binder.offsets = self.graph.offsets.clone();
        let rows = binder.query(&view).await?;
        let given = ColumnMeta::all_of(&rows);
        let rows = crate::bind::renamed(rows, &view.spec, binder.dialect)?;
        let Binder {
            reads,
            effects,
            engine,
            dialect,
            ..
        } = binder;
        let metadata = Metadata::new(ColumnMeta::all_of(&rows));
        let flow = PreparedFlow {
            flow: dataset.flows[0].clone(),
            given,
            unchecked: rows.clone(),
            rows,
            events: None,
            reads,
            effects,
            engine,
            dialect,
        };
        Ok(Prepared {
            metadata,
            flows: vec![flow],
        })
    }

    /// `names` are the schema and the table that it gets in Spark's catalog.
    fn check(&mut self, dataset: &Dataset, metadata: &Metadata, names: Option<[&String; 2]>) {
        let is_odd = |name: &&String| !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        if let Some(odd) = names.into_iter().flatten().find(is_odd) {
            let reason = format!(
                "its catalog allows only ASCII letters, digits and `_` in a name such as `{odd}`"
            );
            self.refuse(&dataset.place, reason, "");
        }
        if dataset.spec.location.is_some() {
            self.refuse(
                &dataset.place,
                "its pipelines take no LOCATION",
                "leave it out; `storage` says where all tables are",
            );
        }
        if dataset.spec.policy == Policy::Strict {
            self.refuse(
                &dataset.place,
                "it computes every view in full, which INCREMENTAL STRICT forbids",
                "",
            );
        }
        for (column, declared) in metadata.columns.iter().zip(&dataset.spec.columns) {
            if column.identity().is_some() {
                self.refuse(
                    &declared.name.span,
                    "its pipelines have no identity columns",
                    "compute a key, as with xxhash64",
                );
            }
        }
    }

    fn check_flow(&mut self, prepared: &PreparedFlow, draft: &Draft) {
        let (flow, defined) = (&prepared.flow, &prepared.flow.defined);
        if defined.dialect != self.dialect {
            let reason =
                "it has its own ANSI mode or time zone, and Spark has one for the whole pipeline";
            self.refuse(
                &flow.place,
                reason,
                "set it under `configuration` in pipeline.yml",
            );
        }
        if flow.cdc.as_ref().is_some_and(|cdc| cdc.from_snapshot) {
            self.refuse(
                &flow.place,
                "it has no CDC from snapshots",
                "for type 1, a materialized view of the snapshot does the same",
            );
        }
        if draft.setting.is_batch {
            self.check_whole(prepared, draft.dataset);
        }
    }

    /// All rows that tables have gained are those tables, so a view can stand in for a stream that remembers them.
    fn check_whole(&mut self, prepared: &PreparedFlow, dataset: &Dataset) {
        let (flow, names) = (&prepared.flow, &self.graph.names);
        let is_plain = |input: &&Input| match &input.source {
            Source::Table { name, .. } if input.stream && input.options.is_empty() => names
                .complete(name, &flow.defined.schema)
                .is_ok_and(|name| !names.views.contains_key(&name)),
            _ => false,
        };
        let is_selective = |it: &Stateful| {
            it.operator == Operator::Distinct
                && (it.kept < it.input.columns.len() || it.watermark.is_some())
        };
        let (place, limit) = match flow.defined.inputs.iter().find(|input| !is_plain(input)) {
            _ if !remembers_all(prepared) => return,
            _ if prepared.effects.stateful.iter().any(is_selective) => {
                let reason = "its SQL cannot drop a stream's duplicates by a watermark or by some of the columns";
                return self.refuse(
                    &flow.place,
                    reason,
                    "drop them in a materialized view, or with AUTO CDC",
                );
            }
            _ if dataset.flows.len() > 1 || flow.cdc.is_some() => {
                (&flow.place, "must be its table's only query")
            }
            Some(input) => (&input.span, "can read nothing but streams of tables"),
            None => return,
        };
        let reason =
            format!("there, a stream with DISTINCT, or an aggregate without a watermark, {limit}");
        self.refuse(place, reason, "move it to a materialized view");
    }

    async fn flow(&mut self, prepared: &PreparedFlow, draft: &mut Draft<'_>) -> Result<()> {
        let (flow, dataset, defined) = (&prepared.flow, draft.dataset, &prepared.flow.defined);
        let inputs = self.inputs(prepared, &draft.setting).await?;
        let operators = prepared
            .effects
            .stateful
            .iter()
            .map(|operator| operator.signature.clone());
        let shape = inputs
            .streams
            .into_iter()
            .chain(operators)
            .chain(flow.cdc.as_deref().map(graph::cdc::signature));
        let result = &mut draft.result;
        result
            .shapes
            .insert(flow.name.clone(), shape.collect_vec().join("; "));
        result.reads.extend(inputs.datasets);
        result.checked.extend(inputs.checked);
        let progress = FlowProgress {
            offsets: prepared.reads.offsets.clone(),
            ..FlowProgress::default()
        };
        result.progress.flows.insert(flow.name.clone(), progress);

        let own = self.query(
            &defined.query,
            &inputs.replacements,
            &defined.schema,
            draft.setting.is_published,
        );
        let (mut from, mut query) = match flow.cdc {
            Some(_) => (own.clone(), format!("SELECT * FROM {own}")),
            None => (nested(&own), own),
        };
        if flow.once {
            let once = Table::new(Role::Once, &draft.stored, Vec::new(), self.request);
            query = format!(
                "-- The stream has one row for good, so this runs once.\nSELECT batch.*\nFROM {}\nCROSS JOIN {} AS batch",
                read(&quote(&once.name), true),
                nested(&query)
            );
            from = nested(&query);
            draft.result.tables.retain(|table| table.role != Role::Once);
            draft.result.tables.push(once);
        }
        if flow.cdc.is_none() {
            query = self.conformed(query, &prepared.given, draft);
        }

        let name = (flow.name != dataset.name.to_string()).then(|| flow.name.clone());
        let mut comments = if flow.place == dataset.place {
            String::new()
        } else {
            comments_above(&flow.place, "")
        };
        let conditions = dataset
            .spec
            .rules
            .iter()
            .map(|rule| self.expression(&rule.condition, &dataset.schema));
        let conditions = conditions.collect_vec();
        let filter = rules::filter(
            dataset,
            &conditions,
            &[Action::Fail, Action::Drop],
            &draft.columns,
        );
        if !conditions.is_empty() || !filter.is_empty() {
            let view = self.new_view(name.as_ref().unwrap_or(&dataset.name.table), "unchecked");
            draft.result.statements.push(format!(
                "{}CREATE TEMPORARY VIEW {view}\nAS {query}",
                std::mem::take(&mut comments)
            ));
            let is_stream =
                !draft.setting.is_batch && (flow.once || prepared.rows.delivery != Delivery::Batch);
            let unchecked = format!(
                "{} AS {}",
                read(&view, is_stream),
                quote(&dataset.name.table)
            );
            // A stream's checks stop with its rows, or they would keep the verdicts of rules that are then mended.
            let stop = rules::filter(
                dataset,
                &conditions,
                if is_stream { &[Action::Fail] } else { &[] },
                &[],
            );
            draft.checks.extend((!conditions.is_empty()).then(|| Write {
                flow: name.as_ref().map(|name| format!("{name}__checks")),
                comments: String::new(),
                query: rules::checks(&dataset.spec.rules, &conditions, &unchecked) + &stop,
            }));
            from = unchecked + &filter;
            query = format!("SELECT * FROM {from}");
        }
        if let (Some(cdc), Some(events), Some(sequence)) =
            (&flow.cdc, &prepared.events, &draft.sequence)
        {
            let payload = draft
                .columns
                .iter()
                .map(|column| item(column, &events.payload));
            let items = select(payload.chain(self.event_items(cdc, sequence, &defined.schema)));
            query = format!("{items}\nFROM {from}");
        }
        draft.rows.push(Write {
            flow: name,
            comments,
            query,
        });
        Ok(())
    }

    /// The query with the dataset's own names and types. Spark takes a declared schema only if it is the query's.
    fn conformed(&mut self, mut query: String, given: &[ColumnMeta], draft: &Draft) -> String {
        let (dataset, mut given) = (draft.dataset, given.to_vec());
        let declared = &dataset.spec.columns;
        if !declared.is_empty()
            && (!dataset.kind.has_rows() || declared.iter().any(|it| it.data_type.is_none()))
        {
            given
                .iter_mut()
                .zip(declared)
                .for_each(|(column, declared)| column.name.clone_from(&declared.name.name));
            let names = given.iter().map(|column| quote(&column.name)).join(", ");
            query = format!("SELECT * FROM {} AS renamed({names})", nested(&query));
        }
        let is_given = |column: &ColumnMeta| given.iter().any(|it| same(&it.name, &column.name));
        let formula = |column: &ColumnMeta| match &declared
            .iter()
            .find(|it| it.name.name == column.name)?
            .generated
        {
            Some(Generated::Expression(formula)) if !is_given(column) => Some(formula),
            _ => None,
        };
        let stored = draft
            .columns
            .iter()
            .filter(|column| formula(column).is_none());
        if !stored
            .clone()
            .map(|it| (&it.name, &it.ty))
            .eq(given.iter().map(|it| (&it.name, &it.ty)))
        {
            query = format!(
                "{}\nFROM {}",
                select(stored.map(|column| item(column, &given))),
                nested(&query)
            );
        }
        if draft.columns.iter().any(|column| formula(column).is_some()) {
            let items =
                draft
                    .columns
                    .iter()
                    .map(|column| match (formula(column), quote(&column.name)) {
                        (Some(formula), name) => {
                            format!(
                                "CAST({} AS {}) AS {name}",
                                self.expression(formula, &dataset.schema),
                                types::ddl(&column.ty)
                            )
                        }
                        (None, name) => name,
                    });
            query = format!("{}\nFROM {}", select(items), nested(&query));
        }
        query
    }

    /// Adds the statements that define the dataset, and those for its events and its checks.
    fn define(&mut self, draft: &mut Draft, metadata: &Metadata, is_stream: bool) {
        let (dataset, mut rows) = (draft.dataset, std::mem::take(&mut draft.rows));
        let table = |role, columns, is_streaming| Table {
            is_streaming,
            ..Table::new(role, &draft.stored, columns, self.request)
        };
        let cdc = dataset
            .flows
            .iter()
            .find_map(|flow| flow.cdc.as_deref())
            .zip(draft.sequence.as_ref());
        let shield = self.shield(dataset);
        let mut tables = Vec::new();
        if let Some((cdc, sequence)) = cdc {
            let events = table(
                Role::Events,
                cdc::event_columns(&draft.columns, sequence),
                true,
            );
            let query = cdc::fold(cdc, &quote(&events.name), &metadata.columns);
            tables.push((events, clauses(None, shield), rows));
            rows = vec![Write {
                flow: None,
                comments: String::new(),
                query,
            }];
        }
        if dataset.kind.has_rows() {
            let own = Table {
                partitioned_by: metadata.partitioned_by.clone(),
                ..table(
                    Role::Rows,
                    metadata.columns.clone(),
                    is_stream && cdc.is_none(),
                )
            };
            let properties = metadata
                .properties
                .iter()
                .filter(|(key, _)| !key.starts_with("lakeloom.") && *key != SHIELD);
            let properties = properties
                .map(|(key, value)| (&**key, &**value))
                .chain(shield.filter(|_| own.is_streaming));
            draft.result.is_rewritten = !own.is_streaming;
            tables.push((
                own,
                clauses(dataset.spec.comment.as_ref(), properties),
                rows,
            ));
        } else {
            let kind = if draft.setting.is_published {
                "VIEW"
            } else {
                "TEMPORARY VIEW"
            };
            let (name, clauses) = (
                quote(&draft.result.name),
                clauses(dataset.spec.comment.as_ref(), None),
            );
            draft.result.statements.extend(
                rows.iter()
                    .map(|it| format!("CREATE {kind} {name}{clauses}\nAS {}", it.query)),
            );
        }
        if !draft.checks.is_empty() {
            tables.push((
                table(Role::Checks, rules::check_columns(), is_stream),
                String::new(),
                std::mem::take(&mut draft.checks),
            ));
            draft.result.checked.push(dataset.name.clone());
        }
        for (mut table, clauses, writes) in tables {
            draft
                .result
                .statements
                .extend(statements(&mut table, &clauses, &writes));
            draft.result.tables.push(table);
        }
        self.note_differences(dataset, draft.result.is_rewritten, shield.is_some());
    }

    /// Spark forbids a table's full refresh only if it can forbid that of the tables above it too.
    fn shield(&self, dataset: &Dataset) -> Option<(&'static str, &'static str)> {
        let is_safe = |name: &TableName| {
            self.definition(name).is_some_and(|above| {
                above.kind == ObjectKind::StreamingTable && self.shield(above).is_some()
            })
        };
        let is_shielded =
            dataset.is_shielded() && self.graph.datasets[&dataset.name].1.iter().all(is_safe);
        is_shielded.then_some((SHIELD, "false"))
    }

    fn note_differences(&mut self, dataset: &Dataset, is_rewritten: bool, is_shielded: bool) {
        let name = &dataset.name.table;
        if dataset.flows.iter().any(|flow| flow.cdc.is_some()) {
            let difference = format!(
                "Spark computes `{name}` from all of its events at each update, and a tie between two files of one update may go either way"
            );
            self.note(&dataset.place, difference);
        } else if is_rewritten && self.done.values().all(|other| !other.is_rewritten) {
            let difference = format!(
                "Spark empties each view such as `{name}` as an update starts, and computes it in full"
            );
            self.note(&dataset.place, difference);
        }
        if dataset.is_shielded() && !is_shielded {
            self.note(
                &dataset.place,
                format!("only `lakeloom run --remote` forbids a full refresh of `{name}` on Spark"),
            );
        }
    }
}

/// Spark's pipelines only append to a table, and their SQL takes DISTINCT for an aggregate that is never complete.
fn remembers_all(flow: &PreparedFlow) -> bool {
    flow.rows.delivery == Delivery::Complete
        || flow
            .effects
            .stateful
            .iter()
            .any(|it| it.operator == Operator::Distinct)
}

/// A column of a table, from the `given` ones. As in any write, a value that does not fit is an error.
fn item(column: &ColumnMeta, given: &[ColumnMeta]) -> String {
    let (name, ty) = (quote(&column.name), types::ddl(&column.ty));
    match given.iter().find(|it| same(&it.name, &column.name)) {
        None => format!("CAST(NULL AS {ty}) AS {name}"),
        Some(it) if it.ty == column.ty => name,
        Some(it) if types::widens(&it.ty, &column.ty) || column.ty == DataType::Utf8 => {
            format!("CAST({name} AS {ty}) AS {name}")
        }
        Some(_) => {
            let message = escape(&format!(
                "a value does not fit the column `{}`, of type {ty}: ",
                column.name
            ));
            let fail = format!("raise_error({message} || CAST({name} AS STRING))");
            format!(
                "if({name} IS NULL, NULL, coalesce(try_cast({name} AS {ty}), {fail})) AS {name}"
            )
        }
    }
}

fn clauses<'a>(
    comment: Option<&String>,
    properties: impl IntoIterator<Item = (&'a str, &'a str)>,
) -> String {
    let pairs = properties
        .into_iter()
        .map(|(key, value)| format!("{} = {}", escape(key), escape(value)))
        .join(", ");
    let comment = comment.map(|text| format!("\nCOMMENT {}", escape(text)));
    comment
        .into_iter()
        .chain((!pairs.is_empty()).then(|| format!("\nTBLPROPERTIES ({pairs})")))
        .collect()
}

/// There is no `USING delta`, which Delta refuses once the table exists. The pipeline's configuration says it.
fn statements(table: &mut Table, clauses: &str, writes: &[Write]) -> Vec<String> {
    let (kind, name) = (
        if table.is_streaming {
            "STREAMING TABLE"
        } else {
            "MATERIALIZED VIEW"
        },
        quote(&table.name),
    );
    let flow_of = |write: &Write| write.flow.clone().filter(|_| table.is_streaming);
    let own = writes.iter().find(|write| flow_of(write).is_none());
    let (comments, query) = own.map_or_else(Default::default, |it| {
        (it.comments.as_str(), format!("\nAS {}", it.query))
    });
    let create = format!(
        "{comments}CREATE {kind} {name}{}{clauses}{query}",
        table.partitioning("\n")
    );
    let flows = writes.iter().filter_map(|write| {
        Some(format!(
            "{}CREATE FLOW {} AS INSERT INTO {name} BY NAME\n{}",
            write.comments,
            quote(&flow_of(write)?),
            write.query
        ))
    });
    let statements = [create].into_iter().chain(flows).collect();
    let names = writes.iter().map(|write| {
        format!(
            "{}.{}",
            table.schema,
            flow_of(write).unwrap_or(table.name.clone())
        )
    });
    table.flows = names.collect();
    statements
}
