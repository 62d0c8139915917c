//! SHOW, and SET without a value, with Spark's columns.

use datafusion::arrow::array::RecordBatch;
use globset::{GlobBuilder, GlobMatcher};
use itertools::Itertools;
use lakeloom_sql::diagnostic::{Result, bail};
use lakeloom_sql::name::{SchemaName, identifier, quote};
use lakeloom_sql::syntax::ast::{FunctionScope, Listing, ObjectKind, Path, Show};
use lakeloom_sql::{functions, rows, secrets};
use serde_json::{Value, json};

use super::Execution;
use crate::bind::supply_samples;
use crate::storage::catalog::Dropped;

const KEYS_AND_VALUES: &str = "key STRING, value STRING";

/// The names that a listing shows: those that match any of the globs after `LIKE`.
struct NameFilter {
    globs: Vec<GlobMatcher>,
}

impl NameFilter {
    /// Parses globs with `|` between them. A malformed one matches nothing.
    fn new(like: Option<&str>) -> Self {
        let mut globs = Vec::new();
        for pattern in like.unwrap_or("*").split('|') {
            if let Ok(glob) = GlobBuilder::new(pattern.trim())
                .case_insensitive(true)
                .build()
            {
                globs.push(glob.compile_matcher());
            }
        }
        Self { globs }
    }

    fn matches(&self, name: &str) -> bool {
        self.globs.iter().any(|glob| glob.is_match(name))
    }

    /// A listing of one column, with those of the `names` that match.
    fn listing(
        &self,
        column: &str,
        names: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<RecordBatch> {
        let matching = names.into_iter().filter(|name| self.matches(name.as_ref()));
        let listed = matching.map(|name| json!([name.as_ref()]));
        rows::batch(&format!("{column} STRING"), listed)
    }
}

impl Execution<'_> {
    pub(super) async fn show(&self, show: &Show) -> Result<RecordBatch> {
        match show {
            Show::List { what, within, like } => {
                self.list(*what, within.as_ref(), &NameFilter::new(like.as_deref()))
            }
            Show::Columns(path) => {
                let columns = self.columns_of(path).await?;
                let names = columns.iter().map(|column| json!([column.name]));
                rows::batch("col_name STRING", names)
            }
            Show::Properties { table, key } => {
                let properties = &self.open(table).await?.metadata.properties;
                let pairs = match key {
                    None => properties.iter().map(|pair| json!(pair)).collect(),
                    Some(key) => {
                        let missing = format!(
                            "Table {} does not have property: {key}",
                            self.reference(table)?
                        );
                        vec![json!([key, properties.get(key).unwrap_or(&missing)])]
                    }
                };
                rows::batch(KEYS_AND_VALUES, pairs)
            }
            Show::Partitions(path) => self.show_partitions(path).await,
            Show::Current => {
                let SchemaName { catalog, schema } = &self.session.schema;
                rows::batch(
                    "catalog STRING, namespace STRING",
                    [json!([catalog, schema])],
                )
            }
            Show::Grants { principal, object } => self.show_grants(principal.as_ref(), object),
            Show::Create(path) => {
                let statement = self.create_statement(path).await?;
                rows::batch("createtab_stmt STRING", [json!([statement])])
            }
        }
    }

    async fn show_partitions(&self, path: &Path) -> Result<RecordBatch> {
        let table = self.open(path).await?;
        let names = &table.metadata.partitioned_by;
        if names.is_empty() {
            bail!(Invalid at path.span, "`{}` has no partitions", path.last());
        }
        let values = table.metadata.partition_rows(&table.files)?;
        let partitions = rows::texts(&values, self.statement.dialect)?
            .into_iter()
            .sorted()
            .dedup();
        let columns = names
            .iter()
            .map(|name| format!("{} STRING", quote(name)))
            .join(", ");
        rows::batch(&columns, partitions.map(|partition| json!(partition)))
    }

    /// LIST, with Databricks' columns.
    pub(super) async fn list_folder(&self, path: &str) -> Result<RecordBatch> {
        let lakehouse = &self.request.lakehouse;
        lakehouse.authorize_path(&self.session.user(), "READ VOLUME", path)?;
        supply_samples(&self.request, path, None).await?;
        let folder = path.trim_end_matches('/');
        let is_file = matches!(lakehouse.locate(path)?.metadata().await, Ok(Some(_)));
        let mut listed = Vec::new();
        for entry in lakehouse.list(path).await? {
            let name = entry.name + if entry.is_folder { "/" } else { "" };
            let whole = if is_file {
                path.to_owned()
            } else {
                format!("{folder}/{name}")
            };
            listed.push(json!([whole, name, entry.size, entry.modified]));
        }
        rows::batch(
            "path STRING, name STRING, size BIGINT, modification_time BIGINT",
            listed,
        )
    }

    /// Lists one of the session's settings, or without a `key` all of them.
    pub(super) fn show_settings(&self, key: Option<&String>) -> Result<RecordBatch> {
        let conf = &self.session.conf;
        let keys = match key {
            Some(key) => vec![key],
            None => conf.keys().collect(),
        };
        let shown_value = |key: &String| match conf.get(key) {
            None => "<undefined>",
            Some(value) if secrets::is_sensitive(key, value) => "*********(redacted)",
            Some(value) => value,
        };
        let pairs = keys.into_iter().map(|key| json!([key, shown_value(key)]));
        rows::batch(KEYS_AND_VALUES, pairs)
    }

    fn list(&self, what: Listing, within: Option<&Path>, like: &NameFilter) -> Result<RecordBatch> {
        match what {
            Listing::Catalogs => {
                let catalog = self.request.lakehouse.catalog();
                like.listing(
                    "catalog",
                    catalog.catalog_names(&self.request.settings.schema),
                )
            }
            Listing::Functions(scope) => {
                self.list_functions(scope, &self.listed_schema(within)?, like)
            }
            Listing::DroppedTables => self.list_dropped(&self.listed_schema(within)?, like),
            Listing::Schemas => like.listing("databaseName", self.schemas_in(within)?),
            Listing::Volumes => self.list_volumes(&self.listed_schema(within)?, like),
            Listing::LakeViews => {
                let schema = self.listed_schema(within)?;
                let is_lake_view = |kind| kind == ObjectKind::MaterializedLakeView;
                let names = self.stored_names(&schema, like, is_lake_view);
                let views = names.iter().map(|name| json!([schema.to_string(), name]));
                rows::batch("namespace STRING, name STRING", views)
            }
            Listing::Views => {
                let views =
                    self.stored_and_temporary(within, like, |kind| kind == ObjectKind::View)?;
                rows::batch(
                    "namespace STRING, viewName STRING, isTemporary BOOLEAN",
                    views,
                )
            }
            Listing::Tables => {
                let tables = self.stored_and_temporary(within, like, |_| true)?;
                rows::batch(
                    "database STRING, tableName STRING, isTemporary BOOLEAN",
                    tables,
                )
            }
        }
    }

    /// The names of the schemas in the catalog after `IN`, or else in the current one.
    fn schemas_in(&self, within: Option<&Path>) -> Result<Vec<String>> {
        let catalog = self.request.lakehouse.catalog();
        let default = &self.request.settings.schema;
        let chosen = match within {
            Some(name) => identifier(name.last())?,
            None => self.session.schema.catalog.clone(),
        };
        catalog.require_catalog(&chosen, default)?;
        let schemas = catalog.schema_names(default).into_iter();
        let in_chosen = schemas.filter(|name| name.catalog == chosen);
        Ok(in_chosen.map(|name| name.schema).collect())
    }

    /// The schema after `IN`, or else the current one.
    fn listed_schema(&self, within: Option<&Path>) -> Result<SchemaName> {
        let schema = match within {
            Some(name) => name.schema_in(&self.session.schema)?,
            None => self.session.schema.clone(),
        };
        self.request.lakehouse.require_schema(&schema)?;
        Ok(schema)
    }

    fn list_functions(
        &self,
        scope: FunctionScope,
        schema: &SchemaName,
        like: &NameFilter,
    ) -> Result<RecordBatch> {
        let mut names = Vec::new();
        if scope != FunctionScope::User {
            names.extend(functions::names().iter().map(|name| name.to_string()));
        }
        if scope != FunctionScope::System {
            names.extend(self.session.names.functions.keys().sorted().cloned());
        }
        names.retain(|name| like.matches(name));
        for name in self.request.lakehouse.catalog().functions.keys() {
            if scope != FunctionScope::System && name.schema == *schema && like.matches(&name.table)
            {
                names.push(name.to_string());
            }
        }
        rows::batch("function STRING", names.iter().map(|name| json!([name])))
    }

    fn list_dropped(&self, schema: &SchemaName, like: &NameFilter) -> Result<RecordBatch> {
        let mut listed = Vec::new();
        for Dropped {
            name,
            entry,
            about,
            at,
        } in &self.request.lakehouse.catalog().dropped
        {
            if name.schema == *schema && like.matches(&name.table) {
                listed.push(json!([
                    schema.catalog,
                    schema.schema,
                    name.table,
                    entry.table_type(),
                    at,
                    about.owner()
                ]));
            }
        }
        let columns = "catalogName STRING, schemaName STRING, tableName STRING, tableType STRING, \
            deletedAt TIMESTAMP, owner STRING";
        rows::batch(columns, listed)
    }

    fn list_volumes(&self, schema: &SchemaName, like: &NameFilter) -> Result<RecordBatch> {
        let catalog = self.request.lakehouse.catalog();
        let volumes = catalog
            .volumes
            .keys()
            .filter(|name| name.schema == *schema && like.matches(&name.table))
            .map(|name| json!([schema.schema, name.table]));
        rows::batch("database STRING, volume_name STRING", volumes)
    }

    /// The names of a schema's tables and views of some kinds, without the private ones.
    fn stored_names(
        &self,
        schema: &SchemaName,
        like: &NameFilter,
        is_listed: impl Fn(ObjectKind) -> bool,
    ) -> Vec<String> {
        let catalog = self.request.lakehouse.catalog();
        catalog
            .tables
            .iter()
            .filter(|(name, _)| name.schema == *schema && like.matches(&name.table))
            .filter(|(_, entry)| !entry.private && is_listed(entry.kind))
            .map(|(name, _)| name.table.clone())
            .collect()
    }

    /// The rows of SHOW TABLES and SHOW VIEWS: a schema, a name, and whether it is temporary.
    fn stored_and_temporary(
        &self,
        within: Option<&Path>,
        like: &NameFilter,
        is_listed: impl Fn(ObjectKind) -> bool,
    ) -> Result<Vec<Value>> {
        let schema = self.listed_schema(within)?;
        let mut listed = Vec::new();
        for name in self.stored_names(&schema, like, is_listed) {
            listed.push(json!([
                schema.schema,
                name,
                schema == SchemaName::global_temp()
            ]));
        }
        let temporary = self.session.names.local.keys();
        for name in temporary.filter(|name| like.matches(name)).sorted() {
            listed.push(json!(["", name, true]));
        }
        Ok(listed)
    }
}
