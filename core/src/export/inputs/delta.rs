//! An input that is a Delta table outside the pipeline. Spark reads it by its URL.

use std::slice;

use lakeloom_sql::diagnostic::Result;
use lakeloom_sql::name::{SchemaName, TableName, quote, same};
use lakeloom_sql::syntax::ast::{AsOf, Expr, ExprKind, Input, Source};

use super::{FlowReads, InputDraft};
use crate::bind::Binder;
use crate::export::text::{INDENT, enclosed, spark_reader, string, table_reference};
use crate::export::{Translator, tables};
use crate::storage::table::{self, CHANGE_FEED, Snapshot};

/// A Delta table that the pipeline reads, and does not write.
pub(super) struct OutsideTable {
    /// The start of the name of its view in sources.py.
    stem: String,
    snapshot: Snapshot,
}

impl Translator<'_> {
    /// Opens the table of an input, by its `name` if it has one and otherwise by its path.
    pub(super) async fn open_delta(
        &self,
        name: Option<&TableName>,
        input: &Input,
    ) -> Result<OutsideTable> {
        let tables = &self.request.tables;
        if let Some(name) = name {
            let stem = format!("{}_{}", name.schema.schema, name.table);
            let snapshot = tables.table(name).await?;
            return Ok(OutsideTable { stem, snapshot });
        }
        if let Source::Delta { path, .. } = &input.source {
            let root = self.request.lakehouse.locate(path)?;
            if let Some(snapshot) = tables.snapshot(&root).await? {
                let stem = root.path.filename().unwrap_or_default().to_owned();
                return Ok(OutsideTable { stem, snapshot });
            }
        }
        // The table was there when the flow was resolved.
        Err(table::conflict())
    }

    /// The options that stand for AS OF and for `table_changes`.
    pub(super) async fn history_options(
        &mut self,
        input: &Input,
        table: &OutsideTable,
        binder: &mut Binder<'_>,
        schema: &SchemaName,
    ) -> Result<Vec<(String, String)>> {
        let mut options = Vec::new();
        match &input.source {
            Source::Table { as_of, .. } | Source::Delta { as_of, .. } => {
                if let Some(as_of @ (AsOf::Version(point) | AsOf::Timestamp(point))) = as_of {
                    let past = binder
                        .travel(table.snapshot.clone(), Some(as_of), schema)
                        .await?;
                    options.push(("versionAsOf".into(), past.version.to_string()));
                    self.check_literal(slice::from_ref(point));
                }
            }
            Source::Function { args, .. } => {
                options.push(("readChangeFeed".into(), "true".into()));
                let points = &args[1..];
                for (bound, point) in ["starting", "ending"].into_iter().zip(points) {
                    let point = binder.text(point, schema)?;
                    let is_version = point.parse::<u64>().is_ok();
                    let unit = if is_version { "Version" } else { "Timestamp" };
                    options.push((format!("{bound}{unit}"), point));
                }
                self.check_literal(points);
            }
        }
        Ok(options)
    }

    /// Refuses the first of these points in a table's history that is computed.
    fn check_literal(&mut self, points: &[Expr]) {
        let is_computed = |point: &&Expr| !matches!(*point.kind, ExprKind::Literal(_));
        if let Some(point) = points.iter().find(is_computed) {
            let reason = "this point in a table's history would be fixed by the export";
            self.refuse(&point.span, reason, "write it as a literal");
        }
    }

    /// The text for an input of a table outside the pipeline.
    pub(super) fn delta_input(
        &mut self,
        table: &OutsideTable,
        draft: &InputDraft,
        reads: &mut FlowReads,
    ) -> String {
        let OutsideTable { stem, snapshot } = table;
        let place = &draft.input.span;
        let url = tables::url(&snapshot.root);
        if draft.is_stream {
            reads.streams.push(url.clone());
        }
        if reads_change_feed(draft) && !snapshot.metadata.is_on(CHANGE_FEED) {
            let reason = "it reads the changes of a table that has no change feed";
            let help = format!("set the table's property `{CHANGE_FEED} = true`");
            self.refuse(place, reason, &help);
        }
        if draft.context.is_published {
            if !draft.options.is_empty() {
                let reason = "there, a published view cannot read a table's history";
                self.refuse(place, reason, "make it a materialized view");
            }
            return format!("delta.{}", quote(&url));
        }

        let mut call = spark_reader(draft.is_stream).to_owned();
        for (key, value) in &draft.options {
            call += &format!(".option({}, {})", string(key), string(value));
        }
        call += ".load(";
        let arguments = [
            self.url_expression(&snapshot.root),
            "format=\"delta\"".into(),
        ];
        let reader = enclosed(&call, arguments, ")", INDENT);
        let suffix = if draft.is_stream { "stream" } else { "table" };
        table_reference(&self.source_view(stem, suffix, reader), draft.is_stream)
    }
}

fn reads_change_feed(draft: &InputDraft) -> bool {
    let mut options = draft.options.iter();
    options.any(|(key, value)| key.to_lowercase().starts_with("readchange") && same(value, "true"))
}
