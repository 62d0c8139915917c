//! The addresses that the Hive metastore gives to managed tables: `TABLE` for one of the schema
//! `default`, and `SCHEMA.db/TABLE` for any other, below `dbfs:/user/hive/warehouse`.

use lakeloom_sql::name::SchemaName;

use super::catalog::Storage;
use super::lakehouse::Lakehouse;
use crate::location::Location;

pub(crate) const HIVE_CATALOG: &str = "hive_metastore";
const WAREHOUSE: &str = "/user/hive/warehouse";

/// The part of `path` below the warehouse, if it lies there.
pub(super) fn below_warehouse(path: &str) -> Option<&str> {
    let rest = path.trim_start_matches("dbfs:").strip_prefix(WAREHOUSE)?;
    (rest.is_empty() || rest.starts_with('/')).then(|| rest.trim_matches('/'))
}

impl Lakehouse {
    /// The schema of this name whose tables the warehouse shows.
    fn warehouse_schema(&self, schema: &str) -> SchemaName {
        let has_hive = self
            .catalog()
            .catalog_names(self.default_schema())
            .contains(HIVE_CATALOG);
        let catalog = if has_hive {
            HIVE_CATALOG
        } else {
            &self.default_schema().catalog
        };
        SchemaName {
            catalog: catalog.to_owned(),
            schema: schema.to_lowercase(),
        }
    }

    /// The address of a schema's tables, if the warehouse shows them.
    pub(crate) fn warehouse_address(&self, name: &SchemaName) -> Option<String> {
        if self.warehouse_schema(&name.schema) != *name {
            return None;
        }
        Some(match name.schema.as_str() {
            "default" => format!("dbfs:{WAREHOUSE}"),
            schema => format!("dbfs:{WAREHOUSE}/{schema}.db"),
        })
    }

    /// Finds what lies at `rest` below the warehouse, if that is in a managed table.
    pub(super) fn locate_in_warehouse(&self, rest: &str) -> Option<Location> {
        let (schema, rest) = rest.split_once(".db/").unwrap_or(("default", rest));
        let (table, inner) = rest.split_once('/').unwrap_or((rest, ""));
        let name = self.warehouse_schema(schema).table(&table.to_lowercase());
        let storage @ Storage::Managed(_) = self.entry(&name).ok()?.storage? else {
            return None;
        };
        self.root(&storage).ok()?.join(inner).ok()
    }

    /// The names of the folders at `path`, if that is the warehouse or a schema in it.
    pub(crate) fn warehouse_folders(&self, path: &str) -> Option<Vec<String>> {
        let rest = below_warehouse(path)?;
        let schema = match rest {
            "" => self.warehouse_schema("default"),
            _ => self.warehouse_schema(rest.strip_suffix(".db")?),
        };
        self.require_schema(&schema).ok()?;
        let catalog = self.catalog();
        let mut folders = Vec::new();
        for (name, entry) in &catalog.tables {
            if name.schema == schema && matches!(entry.storage, Some(Storage::Managed(_))) {
                folders.push(name.table.clone());
            }
        }
        for other in &catalog.schemas {
            if rest.is_empty() && other.catalog == schema.catalog && *other != schema {
                folders.push(format!("{}.db", other.schema));
            }
        }
        Some(folders)
    }
}
