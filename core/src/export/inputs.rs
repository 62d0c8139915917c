//! What a flow reads: the pipeline's own datasets by their names on Spark, and all else through views in sources.py.

use itertools::Itertools;
use lakeloom_sql::diagnostic::Result;
use lakeloom_sql::name::{TableName, quote, same};
use lakeloom_sql::syntax::ast::{AsOf, ExprKind, Input, Node, Source};
use lakeloom_sql::syntax::lexer::escape;

use super::query::{Replacement, mentions_metadata};
use super::text::{enclosed, string};
use super::{Translated, Translator, tables};
use crate::bind::{Binder, Purpose};
use crate::location::Location;
use crate::pipeline::graph::{self, PreparedFlow};
use crate::storage::table::{CHANGE_FEED, Snapshot};

/// Where a flow's text is going to stand.
pub(super) struct Setting<'a> {
    /// The current schema.
    pub schema: &'a str,
    /// A published view cannot read temporary ones.
    pub is_published: bool,
    /// Its streams are read whole.
    pub is_batch: bool,
}

/// What a flow reads, with the views written out.
#[derive(Default)]
pub(super) struct Inputs {
    pub replacements: Vec<Replacement>,
    /// The names or URLs of its streams.
    pub streams: Vec<String>,
    pub datasets: Vec<(TableName, bool)>,
    pub checked: Vec<TableName>,
}

type Options = Vec<(String, String)>;

impl Translator<'_> {
    pub(super) async fn inputs(
        &mut self,
        prepared: &PreparedFlow,
        setting: &Setting<'_>,
    ) -> Result<Inputs> {
        let (defined, graph, mut found) = (&prepared.flow.defined, self.graph, Inputs::default());
        let cdc = prepared
            .flow
            .cdc
            .iter()
            .flat_map(|cdc| [&cdc.sequence_by, &cdc.delete_when, &cdc.truncate_when]);
        let wants_metadata = cdc
            .flatten()
            .map(Node::Expr)
            .chain([Node::Query(&defined.query)])
            .any(mentions_metadata);
        for input in &defined.inputs {
            let mut binder = Binder::new(self.request, &graph.planned, Purpose::Planning);
            binder.dialect = defined.dialect;
            let named =
                graph::tables_named(std::slice::from_ref(input), &defined.schema, &graph.names)
                    .next();
            let table = named.map(|(name, _)| name);
            let files = prepared
                .reads
                .files
                .iter()
                .find(|(_, layout)| layout.options.place == input.span);
            let is_stream = input.stream && !setting.is_batch;
            let mut options: Options = Vec::new();
            if files.is_none() {
                options.extend(
                    binder
                        .options(input, &defined.schema)?
                        .into_iter()
                        .map(|(key, value, _)| (key, value)),
                );
            }
            let text = match (&table, files, &input.source) {
                (Some(name), ..) if self.done.contains_key(name) => {
                    self.own(name, input, &options, setting, &mut found)
                }
                (_, Some((path, layout)), _) => {
                    if setting.is_published {
                        self.refuse(
                            &input.span,
                            "there, a published view cannot read files",
                            "make it a materialized view",
                        );
                    }
                    let (reader, url) = self.files(path, layout, is_stream, wants_metadata).await?;
                    found.streams.extend(is_stream.then_some(url));
                    let stem = path
                        .split(['*', '?', '[', '{'])
                        .next()
                        .unwrap_or_default()
                        .trim_end_matches('/');
                    let stem = stem
                        .rsplit('/')
                        .next()
                        .unwrap_or_default()
                        .split('.')
                        .next()
                        .unwrap_or_default();
                    Some(read(&self.source(stem, "files", reader), is_stream))
                }
                (None, _, Source::Function { name, .. }) => {
                    let what = if name.name == "python_source" {
                        "a Python data source"
                    } else {
                        "the event log"
                    };
                    self.refuse(
                        &input.span,
                        format!("it reads {what}, which only Lakeloom has"),
                        "",
                    );
                    None
                }
                (_, _, source) => {
                    let (stem, snapshot) = match (&table, source) {
                        (Some(name), _) => (
                            format!("{}_{}", name.schema.schema, name.table),
                            Some(self.request.tables.table(name).await?),
                        ),
                        (_, Source::Delta { path, .. }) => {
                            let root = self.request.lakehouse.locate(path)?;
                            (
                                root.path.filename().unwrap_or_default().to_owned(),
                                self.request.tables.snapshot(&root).await?,
                            )
                        }
                        _ => (String::new(), None),
                    };
                    let Some(snapshot) = snapshot else {
                        return Err(crate::storage::table::conflict());
                    };
                    options.extend(
                        self.history(input, &snapshot, &mut binder, prepared)
                            .await?,
                    );
                    found
                        .streams
                        .extend(is_stream.then(|| tables::url(&snapshot.root)));
                    Some(self.outside(&stem, &snapshot, input, &options, setting))
                }
            };
            found.replacements.push(Replacement {
                text,
                table,
                shows_metadata: files.is_some() && wants_metadata,
            });
        }
        Ok(found)
    }

    /// One of the pipeline's datasets. None if the user's text will do.
    fn own(
        &mut self,
        name: &TableName,
        input: &Input,
        options: &Options,
        setting: &Setting,
        found: &mut Inputs,
    ) -> Option<String> {
        let Translated {
            schema,
            name: there,
            is_rewritten,
            shapes,
            reads,
            checked,
            tables,
            ..
        } = &self.done[name];
        let (is_stream, is_rewritten) = (input.stream && !setting.is_batch, *is_rewritten);
        if tables.iter().any(|table| table.role == tables::Role::Rows) {
            found.datasets.push((name.clone(), is_stream));
            found.streams.extend(is_stream.then(|| name.to_string()));
        } else {
            found.datasets.extend_from_slice(reads);
            found.checked.extend_from_slice(checked);
            found
                .streams
                .extend(shapes.values().filter(|shape| !shape.is_empty()).cloned());
        }
        let full = schema.iter().chain([there]).cloned().collect_vec();
        let is_near = schema
            .as_ref()
            .is_none_or(|schema| schema == setting.schema && !self.views.contains(there));
        let (short, is_temporary) = (
            &full[if is_near { full.len() - 1 } else { 0 }..],
            schema.is_none(),
        );

        let reads_history = |key: &String| {
            ["readchange", "starting"]
                .iter()
                .any(|it| key.to_lowercase().starts_with(it))
        };
        let written = match &input.source {
            Source::Table { name, as_of: None }
                if !options.iter().any(|(key, _)| reads_history(key)) =>
            {
                &name.parts
            }
            _ => {
                let reason = format!(
                    "it reads the history of `{}`, which has other versions there",
                    name.table
                );
                self.refuse(&input.span, reason, "");
                return None;
            }
        };
        if is_stream && is_rewritten {
            let reason = format!(
                "it streams from `{}`, whose rows are all replaced at each update there",
                name.table
            );
            self.refuse(&input.span, reason, "read it with a materialized view");
        }
        if setting.is_published && is_temporary {
            self.refuse(
                &input.span,
                format!("there, `{}` exists only inside the pipeline", name.table),
                "make it a materialized view",
            );
        }
        let is_spelt = |parts: &[String]| {
            parts.len() == written.len() && parts.iter().zip(written).all(|(a, b)| same(a, b))
        };
        let is_plain = options.is_empty()
            && is_stream == input.stream
            && !input.span.text().contains("IDENTIFIER");
        if is_plain && (is_spelt(short) || is_spelt(&full)) {
            return None;
        }
        let options = options
            .iter()
            .map(|(key, value)| format!("{} = {}", quote(key), escape(value)))
            .join(", ");
        let clause = if options.is_empty() {
            options
        } else {
            format!(" WITH ({options})")
        };
        Some(read(&short.iter().map(|part| quote(part)).join("."), is_stream) + &clause)
    }

    /// The options that stand for AS OF and for `table_changes`.
    async fn history(
        &mut self,
        input: &Input,
        table: &Snapshot,
        binder: &mut Binder<'_>,
        prepared: &PreparedFlow,
    ) -> Result<Options> {
        let (schema, mut options) = (&prepared.flow.defined.schema, Options::new());
        let points = match &input.source {
            Source::Table { as_of, .. } | Source::Delta { as_of, .. } => {
                let Some(as_of @ (AsOf::Version(point) | AsOf::Timestamp(point))) = as_of else {
                    return Ok(options);
                };
                options.push((
                    "versionAsOf".into(),
                    binder
                        .travel(table.clone(), Some(as_of), schema)
                        .await?
                        .version
                        .to_string(),
                ));
                std::slice::from_ref(point)
            }
            Source::Function { args, .. } => {
                options.push(("readChangeFeed".into(), "true".into()));
                for (end, point) in ["starting", "ending"].into_iter().zip(&args[1..]) {
                    let point = binder.text(point, schema)?;
                    options.push((
                        format!(
                            "{end}{}",
                            if point.parse::<u64>().is_ok() {
                                "Version"
                            } else {
                                "Timestamp"
                            }
                        ),
                        point,
                    ));
                }
                &args[1..]
            }
        };
        if let Some(computed) = points
            .iter()
            .find(|point| !matches!(*point.kind, ExprKind::Literal(_)))
        {
            self.refuse(
                &computed.span,
                "this point in a table's history would be fixed by the export",
                "write it as a literal",
            );
        }
        Ok(options)
    }

    /// A Delta table outside the pipeline.
    fn outside(
        &mut self,
        stem: &str,
        table: &Snapshot,
        input: &Input,
        options: &Options,
        setting: &Setting,
    ) -> String {
        let wants_feed = options.iter().any(|(key, value)| {
            key.to_lowercase().starts_with("readchange") && same(value, "true")
        });
        if wants_feed && !table.metadata.is_on(CHANGE_FEED) {
            let help = format!("set the table's property `{CHANGE_FEED} = true`");
            self.refuse(
                &input.span,
                "it reads the changes of a table that has no change feed",
                &help,
            );
        }
        if setting.is_published {
            if !options.is_empty() {
                self.refuse(
                    &input.span,
                    "there, a published view cannot read a table's history",
                    "make it a materialized view",
                );
            }
            return format!("delta.{}", quote(&tables::url(&table.root)));
        }
        let is_stream = input.stream && !setting.is_batch;
        let options = options
            .iter()
            .map(|(key, value)| format!(".option({}, {})", string(key), string(value)))
            .join("");
        let reader = format!(
            "spark.{}{options}.load(",
            if is_stream { "readStream" } else { "read" }
        );
        let reader = enclosed(
            &reader,
            [self.place(&table.root), "format=\"delta\"".into()],
            ")",
            4,
        );
        read(
            &self.source(stem, if is_stream { "stream" } else { "table" }, reader),
            is_stream,
        )
    }

    /// The view that gives what this Python expression reads.
    fn source(&mut self, stem: &str, suffix: &str, reader: String) -> String {
        if !self.sources.contains_key(&reader) {
            let name = self.new_view(stem, suffix);
            self.sources.insert(reader.clone(), name);
        }
        self.sources[&reader].clone()
    }

    /// A Python expression for a URL, which follows the two roots in the pipeline's configuration.
    pub(super) fn place(&self, location: &Location) -> String {
        let roots = [
            ("LAKEHOUSE", &self.request.lakehouse.folder),
            ("PROJECT", &self.request.paths.folder),
        ];
        let below = |(name, root): &(&str, &Location)| {
            let rest = root
                .relative(&location.path)
                .filter(|_| root.holds(location))?;
            Some(if rest.is_empty() {
                name.to_string()
            } else {
                format!("{name} + {}", string(&format!("/{rest}")))
            })
        };
        roots
            .iter()
            .find_map(below)
            .unwrap_or_else(|| string(&tables::url(location)))
    }
}

pub(super) fn read(name: &str, is_stream: bool) -> String {
    if is_stream {
        format!("STREAM({name})")
    } else {
        name.to_owned()
    }
}
