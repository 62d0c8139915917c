//! SHOW, with Spark's columns.

use datafusion::arrow::array::RecordBatch;
use globset::GlobBuilder;
use itertools::Itertools;
use lakeloom_sql::diagnostic::{At, Result, bail};
use lakeloom_sql::name::{identifier, quote};
use lakeloom_sql::syntax::ast::{Listing, ObjectKind, Path, Show};
use lakeloom_sql::syntax::lexer;
use lakeloom_sql::{functions, rows, secrets};
use serde_json::json;

use super::Command;
use crate::storage::table::Metadata;

impl Command<'_> {
    pub(super) async fn show(&self, show: &Show) -> Result<RecordBatch> {
        match show {
            Show::List { what, within, like } => self.list(*what, within.as_ref(), like.as_deref()),
            Show::Columns(name) => rows::batch(
                "col_name STRING",
                self.columns(name)
                    .await?
                    .iter()
                    .map(|column| json!([column.name])),
            ),
            Show::Properties(name) => {
                let table = self
                    .request
                    .tables
                    .table(&self.name(name)?)
                    .await
                    .at(&name.span)?;
                rows::batch(
                    "key STRING, value STRING",
                    table
                        .metadata
                        .properties
                        .iter()
                        .map(|(key, value)| json!([key, value])),
                )
            }
            Show::Create(path) => {
                let name = self.name(path)?;
                if let Some(view) = self.session.names.views.get(&name) {
                    let statement = format!(
                        "CREATE TEMPORARY VIEW {} AS {}",
                        quote(&name.table),
                        view.defined.query.span.text()
                    );
                    return rows::batch("createtab_stmt STRING", [json!([statement])]);
                }
                let entry = self.request.lakehouse.entry(&name).at(&path.span)?;
                let statement = match entry.statement(&name) {
                    Some(statement) => statement,
                    None if entry.owner.is_some() => {
                        bail!(Invalid at path.span, "`{name}` is defined in its pipeline's files")
                    }
                    None => format!(
                        "CREATE TABLE {} {}",
                        name.quoted(),
                        table_clauses(&self.request.tables.table(&name).await?.metadata)
                    ),
                };
                rows::batch("createtab_stmt STRING", [json!([statement])])
            }
        }
    }

    pub(super) fn show_settings(&self, key: Option<&String>) -> Result<RecordBatch> {
        let keys = key.map_or_else(|| self.session.conf.keys().collect(), |key| vec![key]);
        let shown = |key: &String| match self.session.conf.get(key) {
            None => "<undefined>",
            Some(value) if secrets::is_telling(key, value) => "*********(redacted)",
            Some(value) => value,
        };
        rows::batch(
            "key STRING, value STRING",
            keys.into_iter().map(|key| json!([key, shown(key)])),
        )
    }

    fn list(
        &self,
        what: Listing,
        within: Option<&Path>,
        like: Option<&str>,
    ) -> Result<RecordBatch> {
        let glob = |pattern: &str| {
            Some(
                GlobBuilder::new(pattern.trim())
                    .case_insensitive(true)
                    .build()
                    .ok()?
                    .compile_matcher(),
            )
        };
        let patterns = like
            .unwrap_or("*")
            .split('|')
            .filter_map(glob)
            .collect_vec();
        let shown = |name: &str| patterns.iter().any(|pattern| pattern.is_match(name));
        let names = |column: &str, names: Vec<String>| {
            rows::batch(
                &format!("{column} STRING"),
                names
                    .iter()
                    .filter(|name| shown(name))
                    .map(|name| json!([name])),
            )
        };
        let (catalog, default) = (
            self.request.lakehouse.catalog(),
            &self.request.settings.schema,
        );
        let schema = match what {
            Listing::Catalogs => {
                return names(
                    "catalog",
                    catalog.catalog_names(default).into_iter().collect(),
                );
            }
            Listing::Functions => {
                return names(
                    "function",
                    functions::names()
                        .iter()
                        .map(|name| name.to_string())
                        .collect(),
                );
            }
            Listing::Schemas => {
                let chosen = within.map_or_else(
                    || Ok(self.session.schema.catalog.clone()),
                    |name| identifier(name.last()),
                )?;
                catalog.require_catalog(&chosen, default)?;
                return names(
                    "databaseName",
                    catalog
                        .schema_names(default)
                        .into_iter()
                        .filter(|it| it.catalog == chosen)
                        .map(|it| it.schema)
                        .collect(),
                );
            }
            _ => within.map_or_else(
                || Ok(self.session.schema.clone()),
                |name| name.schema_in(&self.session.schema),
            )?,
        };
        self.request.lakehouse.require_schema(&schema)?;
        let stored = catalog
            .tables
            .iter()
            .filter(|(name, entry)| name.schema == schema && !entry.private && shown(&name.table));
        let temporary = self
            .session
            .names
            .local
            .keys()
            .filter(|name| shown(name))
            .sorted()
            .map(|name| json!(["", name, true]));
        match what {
            Listing::Volumes => {
                let volumes = catalog
                    .volumes
                    .keys()
                    .filter(|name| name.schema == schema && shown(&name.table));
                rows::batch(
                    "database STRING, volume_name STRING",
                    volumes.map(|name| json!([schema.schema, name.table])),
                )
            }
            Listing::LakeViews => {
                let views =
                    stored.filter(|(_, entry)| entry.kind == ObjectKind::MaterializedLakeView);
                rows::batch(
                    "namespace STRING, name STRING",
                    views.map(|(name, _)| json!([schema.to_string(), name.table])),
                )
            }
            Listing::Views => {
                let views = stored
                    .filter(|(_, entry)| !entry.kind.has_rows())
                    .map(|(name, _)| json!([schema.schema, name.table, false]));
                rows::batch(
                    "namespace STRING, viewName STRING, isTemporary BOOLEAN",
                    views.chain(temporary),
                )
            }
            _ => {
                let tables = stored.map(|(name, _)| json!([schema.schema, name.table, false]));
                rows::batch(
                    "database STRING, tableName STRING, isTemporary BOOLEAN",
                    tables.chain(temporary),
                )
            }
        }
    }
}

fn table_clauses(table: &Metadata) -> String {
    let string = |text: &String| lexer::escape(text);
    let comment = |comment: &Option<String>, gap: &str| {
        comment
            .as_ref()
            .map(|text| format!("{gap}COMMENT {}", string(text)))
            .unwrap_or_default()
    };
    let list = |clause: &str, items: Vec<String>| {
        if items.is_empty() {
            String::new()
        } else {
            format!("\n{clause} ({})", items.join(", "))
        }
    };
    let mut columns = table.columns.iter().map(|column| {
        format!(
            "  {} {}{}{}{}",
            quote(&column.name),
            column.restrictions.spell(&column.ty),
            if column.not_null { " NOT NULL" } else { "" },
            column
                .generated
                .as_ref()
                .map(|rule| format!(" {rule}"))
                .unwrap_or_default(),
            comment(&column.comment, " ")
        )
    });
    format!(
        "(\n{})\nUSING DELTA{}{}{}",
        columns.join(",\n"),
        list(
            "PARTITIONED BY",
            table
                .partitioned_by
                .iter()
                .map(|name| quote(name))
                .collect()
        ),
        comment(&table.comment, "\n"),
        list(
            "TBLPROPERTIES",
            table
                .properties
                .iter()
                .map(|(key, value)| format!("{} = {}", string(key), string(value)))
                .collect()
        ),
    )
}
