//! The views of `information_schema`, with Unity Catalog's names for the columns that have a
//! meaning here. Those in the catalog `system` cover all catalogs.

use lakeloom_sql::diagnostic::span::Span;
use lakeloom_sql::diagnostic::{Kind, Result};
use lakeloom_sql::name::{SchemaName, TableName};
use lakeloom_sql::relation::Relation;
use lakeloom_sql::rows;
use lakeloom_sql::syntax::ast::SecurableKind::{
    Catalog, Function as Routine, Schema, Table, Volume,
};
use lakeloom_sql::syntax::ast::{Input, ObjectKind, Path, SecurableKind};
use serde_json::{Value, json};

use super::{Binder, Function, View};
use crate::digest::digest;
use crate::storage::about::{About, Object};
use crate::storage::catalog::Entry;
use crate::storage::progress::InputState;
use crate::storage::table::ColumnMeta;

pub(crate) const INFORMATION_SCHEMA: &str = "information_schema";

/// What a view has a row for, in each object of its kind.
#[derive(Clone, Copy)]
enum Subject {
    Itself,
    Columns,
    Definition,
    Privileges,
    Tags,
    ColumnTags,
    RowFilter,
    Masks,
}

/// Each view, with the kind of object and the subject that it is about.
const VIEWS: [(&str, SecurableKind, Subject); 19] = [
    ("catalogs", Catalog, Subject::Itself),
    ("schemata", Schema, Subject::Itself),
    ("tables", Table, Subject::Itself),
    ("volumes", Volume, Subject::Itself),
    ("routines", Routine, Subject::Itself),
    ("views", Table, Subject::Definition),
    ("columns", Table, Subject::Columns),
    ("catalog_privileges", Catalog, Subject::Privileges),
    ("schema_privileges", Schema, Subject::Privileges),
    ("table_privileges", Table, Subject::Privileges),
    ("volume_privileges", Volume, Subject::Privileges),
    ("routine_privileges", Routine, Subject::Privileges),
    ("catalog_tags", Catalog, Subject::Tags),
    ("schema_tags", Schema, Subject::Tags),
    ("table_tags", Table, Subject::Tags),
    ("volume_tags", Volume, Subject::Tags),
    ("column_tags", Table, Subject::ColumnTags),
    ("row_filters", Table, Subject::RowFilter),
    ("column_masks", Table, Subject::Masks),
];

impl Binder<'_> {
    pub(super) async fn information_schema(
        &mut self,
        name: &TableName,
        place: &Span,
    ) -> Result<Relation> {
        let Some((_, kind, subject)) = VIEWS.iter().find(|(view, ..)| *view == name.table) else {
            let message = format!(
                "the view `{}` of {INFORMATION_SCHEMA} is not supported",
                name.table
            );
            let known = VIEWS.iter().map(|(view, ..)| view);
            return Err(Kind::Unsupported.error(message).suggest(&name.table, known));
        };
        let lakehouse = &self.request.lakehouse;
        let within = Object::Catalog(name.schema.catalog.clone());
        let covers_all = name.schema.catalog == "system";
        if !covers_all {
            lakehouse.require(&within)?;
        }
        let catalog = lakehouse.catalog();
        let mut listed = Vec::new();
        for object in catalog.objects(*kind, lakehouse.default_schema()) {
            if !covers_all && object.lineage().all(|holder| holder != within) {
                continue;
            }
            let about = catalog.about(&object);
            let full_name = object.name();
            for facts in self.facts(&object, &about, *subject, place).await? {
                let mut row: Vec<_> = full_name.split('.').map(Value::from).collect();
                row.extend(facts.as_array().into_iter().flatten().cloned());
                listed.push(Value::Array(row));
            }
        }
        let state = InputState::Files(digest(listed.iter().map(Value::to_string)));
        self.reads.inputs.insert(name.to_string(), state);
        let columns = [name_columns(*kind, *subject), fact_columns(*kind, *subject)].join(" ");
        let declared: Vec<_> = columns.split(' ').map(declaration).collect();
        rows::relation(&declared.join(", "), listed)
    }

    /// The rows that a view has for one object, without the object's name.
    async fn facts(
        &self,
        object: &Object,
        about: &About,
        subject: Subject,
        place: &Span,
    ) -> Result<Vec<Value>> {
        let mut facts = Vec::new();
        match (subject, object) {
            (Subject::Itself, _) => facts.push(self.summary(object, about).await?),
            (Subject::Columns, Object::Table(name)) => {
                facts = self.column_facts(name, place).await?
            }
            (Subject::Definition, Object::Table(name)) => {
                let entry = self.request.lakehouse.entry(name)?;
                if entry.definition.is_some() {
                    facts.push(json!([View::stored(name, &entry)?
                        .defined
                        .query
                        .span
                        .text()]));
                }
            }
            (Subject::Columns | Subject::Definition, _) => {}
            (Subject::Privileges, _) => {
                for (grantee, privileges) in &about.grants {
                    let spelled = privileges.iter().map(|name| name.replace(' ', "_"));
                    facts.extend(spelled.map(|privilege| json!([grantee, privilege])));
                }
            }
            (Subject::Tags, _) => facts.extend(about.tags.iter().map(|tag| json!(tag))),
            (Subject::ColumnTags, _) => {
                for (name, column) in &about.columns {
                    facts.extend(
                        column
                            .tags
                            .iter()
                            .map(|(key, value)| json!([name, key, value])),
                    );
                }
            }
            (Subject::RowFilter, _) => {
                if let Some(filter) = &about.row_filter {
                    facts.push(json!([filter.function, filter.arguments.join(", ")]));
                }
            }
            (Subject::Masks, _) => {
                for (column, mask) in about.masks() {
                    facts.push(json!([column, mask.function, mask.arguments.join(", ")]));
                }
            }
        }
        Ok(facts)
    }

    async fn summary(&self, object: &Object, about: &About) -> Result<Value> {
        let catalog = self.request.lakehouse.catalog();
        let owner = about.owner();
        Ok(match object {
            Object::Catalog(_) | Object::Schema(_) => json!([owner, about.comment]),
            Object::Table(name) => {
                let entry = self.request.lakehouse.entry(name)?;
                let table = self.request.tables.rows_of(&entry).await.ok().flatten();
                let comment = table.and_then(|table| table.metadata.comment.clone());
                let format = entry.format().map(str::to_uppercase);
                json!([
                    entry.table_type(),
                    owner,
                    comment.or(about.comment.clone()),
                    format
                ])
            }
            Object::Volume(name) => {
                let location = catalog.volumes.get(name).cloned().flatten();
                let kind = catalog.volume_type(name);
                json!([kind, owner, about.comment, location])
            }
            Object::Function(name) => {
                let function = Function::stored(name, &catalog.functions[name])?.definition;
                json!([
                    owner,
                    "FUNCTION",
                    function.result.span().text(),
                    function.comment
                ])
            }
        })
    }

    async fn column_facts(&self, name: &TableName, place: &Span) -> Result<Vec<Value>> {
        let entry = self.request.lakehouse.entry(name)?;
        let table = self.request.tables.rows_of(&entry).await.ok().flatten();
        let stored = table.as_ref().map(|table| &*table.metadata);
        let (columns, partitions) =
            match stored.or(entry.files.as_ref().map(|files| &files.metadata)) {
                Some(metadata) => (metadata.columns.clone(), &metadata.partitioned_by[..]),
                None => (self.view_columns(name, &entry, place).await, &[][..]),
            };
        let mut facts = Vec::new();
        for (position, column) in columns.iter().enumerate() {
            let full_type = column.type_name();
            let family = full_type.split(['(', '<']).next().map(str::to_uppercase);
            facts.push(json!([
                column.name,
                position,
                column.default,
                if column.not_null { "NO" } else { "YES" },
                full_type,
                family,
                partitions.iter().position(|name| *name == column.name),
                column.comment,
            ]));
        }
        Ok(facts)
    }

    /// The columns of a view, or none if it is broken or reads these very columns.
    async fn view_columns(&self, name: &TableName, entry: &Entry, place: &Span) -> Vec<ColumnMeta> {
        if entry.kind != ObjectKind::View || self.is_listing_columns {
            return Vec::new();
        }
        let SchemaName { catalog, schema } = name.schema.clone();
        let path = Path {
            parts: vec![catalog, schema, name.table.clone()],
            span: place.clone(),
        };
        let mut binder = Binder::new(self.request, self.names, self.purpose);
        binder.is_listing_columns = true;
        let bound = binder.inputs(&[Input::of_table(&path)], &name.schema).await;
        bound
            .iter()
            .flatten()
            .flat_map(ColumnMeta::all_of)
            .collect()
    }
}

/// The first columns of a view, which have the parts of an object's name.
fn name_columns(kind: SecurableKind, subject: Subject) -> &'static str {
    let is_of_tags = matches!(subject, Subject::Tags | Subject::ColumnTags);
    match kind {
        Catalog => "catalog_name",
        Schema => "catalog_name schema_name",
        Table if is_of_tags => "catalog_name schema_name table_name",
        Table => "table_catalog table_schema table_name",
        Volume if is_of_tags => "catalog_name schema_name volume_name",
        Volume => "volume_catalog volume_schema volume_name",
        Routine => "routine_catalog routine_schema routine_name",
    }
}

/// The columns that follow those.
fn fact_columns(kind: SecurableKind, subject: Subject) -> &'static str {
    match (subject, kind) {
        (Subject::Itself, Catalog) => "catalog_owner comment",
        (Subject::Itself, Schema) => "schema_owner comment",
        (Subject::Itself, Table) => "table_type table_owner comment data_source_format",
        (Subject::Itself, Volume) => "volume_type volume_owner comment storage_location",
        (Subject::Itself, Routine) => "routine_owner routine_type routine_definition comment",
        (Subject::Columns, _) => {
            "column_name ordinal_position column_default is_nullable full_data_type data_type \
             partition_index comment"
        }
        (Subject::Definition, _) => "view_definition",
        (Subject::Privileges, _) => "grantee privilege_type",
        (Subject::Tags, _) => "tag_name tag_value",
        (Subject::ColumnTags, _) => "column_name tag_name tag_value",
        (Subject::RowFilter, _) => "filter_name target_columns",
        (Subject::Masks, _) => "column_name mask_name using_columns",
    }
}

fn declaration(column: &str) -> String {
    match column {
        "ordinal_position" | "partition_index" => format!("{column} INT"),
        _ => format!("{column} STRING"),
    }
}
