//! The rows that a question is about.

use datafusion::arrow::array::RecordBatch;
use itertools::Itertools;
use lakeloom_sql::diagnostic::span::{Document, Span};
use lakeloom_sql::diagnostic::{Kind, Result, bail};
use lakeloom_sql::dialect::Dialect;
use lakeloom_sql::name::{TableName, same};
use lakeloom_sql::syntax::parser;
use serde::Deserialize;
use ts_rs::TS;

use super::past::Past;
use super::steps;
use crate::bind::{Binder, Leaf, Purpose, Replay};

/// Asks about the rows that meet a condition.
#[derive(Deserialize, TS)]
#[ts(rename = "RowQuestion")]
pub struct Question {
    pub dataset: String,
    /// In SQL.
    pub condition: String,
    /// How many rows of each kind are shown. The others are only counted.
    #[ts(optional)]
    pub max_rows: Option<usize>,
}

impl Past<'_> {
    /// The dataset that the user means, by its whole name or by the last part alone.
    pub(super) fn dataset_named(&self, text: &str) -> Result<TableName> {
        let path = parser::table_path(text)?;
        let name = self
            .graph
            .names
            .complete(&path, &self.request.settings.schema)?;
        let names = || self.graph.datasets.keys();
        let is_namesake =
            |other: &&TableName| path.parts.len() == 1 && same(&other.table, &name.table);
        let exact = names().find(|other| **other == name);
        let Some(found) = exact.or(names().filter(is_namesake).exactly_one().ok()) else {
            let error = Kind::NotFound.error(format!("the pipeline has no dataset `{text}`"));
            return Err(error.suggest(&name.table, names().map(|other| &other.table)));
        };
        let kind = self.graph.datasets[found].dataset.kind;
        if !kind.has_rows() {
            let error = Kind::Invalid.error(format!("`{text}` is a {kind}, which keeps no rows"));
            return Err(error.help("ask about a dataset that reads it, or one that it reads"));
        }
        Ok(found.clone())
    }

    /// A table as it stands, as far as the user may see it.
    pub(super) async fn table_now(&self, name: &TableName) -> Result<Leaf> {
        let query = Document::new("sql", format!("SELECT * FROM {}", name.quoted()));
        let statement = parser::statement(Span::whole(query), Dialect::default())?;
        let mut binder = Binder::new(self.request, &self.graph.names, Purpose::Statement);
        binder.start_replay(Replay::Everything, Default::default());
        binder.inputs(&statement.inputs, &name.schema).await?;
        match binder.reads.leaves.pop() {
            Some(leaf) => Ok(leaf),
            None => bail!(Invalid, "`{name}` is no table"),
        }
    }

    /// The rows of a leaf that meet the user's condition. There must be some.
    pub(super) async fn rows_where(&self, leaf: &Leaf, condition: &str) -> Result<RecordBatch> {
        let settings = &self.request.settings;
        let written = parser::expression(condition)?;
        let mut binder = Binder::new(self.request, &self.graph.names, Purpose::Statement);
        binder.dialect = Dialect::of(&settings.conf)?;
        let resolved = binder.resolve(&[], &settings.schema, |resolver| {
            resolver.condition(&written, &leaf.rows.columns, "the condition")
        })?;
        let rows = steps::rows_of(&self.request.ordered_engine, leaf, resolved.expr).await?;
        if rows.num_rows() == 0 {
            bail!(
                NotFound,
                "no row of {} meets the condition {condition}",
                leaf.name
            );
        }
        Ok(rows)
    }
}
