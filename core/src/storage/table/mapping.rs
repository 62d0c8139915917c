//! Delta's column mapping: each column and field has a name of its own in the files, which stays
//! when it is renamed, and which no later column gets.

use std::slice;
use std::sync::Arc;

use datafusion::arrow::array::ArrayData;
use datafusion::arrow::datatypes::{DataType, Field, FieldRef, Schema, SchemaRef};
use datafusion::parquet::arrow::PARQUET_FIELD_ID_META_KEY;
use itertools::Itertools;
use lakeloom_sql::diagnostic::Result;
use lakeloom_sql::kernels::variant;
use lakeloom_sql::types;
use serde::{Deserialize, Serialize};

use super::{ColumnMeta, Metadata};

/// The property that says how a table's columns are mapped.
pub const MAPPING_MODE: &str = "delta.columnMapping.mode";
/// The property with the greatest id that a column has ever had.
pub const MAX_COLUMN_ID: &str = "delta.columnMapping.maxColumnId";

/// How the files know a column or a field.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Mapping {
    pub name: String,
    pub id: i64,
    /// The same for the fields of the structs next below it, in their order. Those in a map's keys
    /// come before those in its values.
    pub fields: Vec<Mapping>,
}

/// Gives out ids and names to what has none yet.
struct Namer {
    last_id: i64,
    /// Whether files with the present names exist already.
    keeps_names: bool,
}

impl Namer {
    fn map(&mut self, name: &str, ty: &DataType) -> Mapping {
        self.last_id += 1;
        let mut mapping = Mapping {
            name: name.to_owned(),
            id: self.last_id,
            fields: Vec::new(),
        };
        if !self.keeps_names {
            mapping.name = format!("col-{}", uuid::Uuid::new_v4());
        }
        self.complete(&mut mapping, ty);
        mapping
    }

    /// Maps the fields that the structs in `ty` have gained at their ends.
    fn complete(&mut self, mapping: &mut Mapping, ty: &DataType) {
        for (index, field) in fields_below(ty).into_iter().enumerate() {
            match mapping.fields.get_mut(index) {
                Some(known) => self.complete(known, field.data_type()),
                None => mapping
                    .fields
                    .push(self.map(field.name(), field.data_type())),
            }
        }
    }
}

/// The fields that [`Mapping::fields`] stand for.
fn fields_below(ty: &DataType) -> Vec<&FieldRef> {
    match ty {
        DataType::Struct(fields) => fields.iter().collect(),
        DataType::List(item) => fields_below(item.data_type()),
        _ if let Some((key, value)) = types::map_parts(ty) => {
            [fields_below(key), fields_below(value)].concat()
        }
        _ => Vec::new(),
    }
}

impl Metadata {
    pub fn is_mapped(&self) -> bool {
        self.columns.iter().any(|column| column.mapping.is_some())
    }

    pub fn has_variants(&self) -> bool {
        self.columns
            .iter()
            .any(|column| types::has_variant(&column.ty))
    }

    /// Maps each column to the name that it has now, unless the table is mapped already.
    pub(crate) fn start_mapping(&mut self) {
        if !self.is_mapped() {
            self.map_columns(Namer {
                last_id: 0,
                keeps_names: true,
            });
        }
    }

    /// Maps what is new, if this table or its `earlier` version is mapped.
    pub(crate) fn complete_mapping(&mut self, earlier: Option<&Self>) {
        if !self.is_mapped() && !earlier.is_some_and(Self::is_mapped) {
            return;
        }
        let last_id = |table: &Self| table.properties.get(MAX_COLUMN_ID)?.parse().ok();
        let last_id: Option<i64> = last_id(self).max(earlier.and_then(last_id));
        self.map_columns(Namer {
            last_id: last_id.unwrap_or(0),
            keeps_names: false,
        });
    }

    fn map_columns(&mut self, mut namer: Namer) {
        for column in &mut self.columns {
            match &mut column.mapping {
                Some(mapping) => namer.complete(mapping, &column.ty),
                None => column.mapping = Some(namer.map(&column.name, &column.ty)),
            }
        }
        let properties = &mut self.properties;
        properties.insert(MAPPING_MODE.into(), "name".into());
        properties.insert(MAX_COLUMN_ID.into(), namer.last_id.to_string());
    }

    /// The table as its files and its log name its columns.
    pub fn physical(&self) -> Self {
        let stored = |column: &ColumnMeta| {
            let mut stored = match &column.mapping {
                Some(mapping) => ColumnMeta::new(
                    &mapping.name,
                    mapping.field(&column.ty, Ids::Without).data_type().clone(),
                ),
                None => column.clone(),
            };
            stored.ty = types::canonical(&variant::stored_type(&stored.ty));
            stored
        };
        let partitions = self
            .partitioned_by
            .iter()
            .filter_map(|name| Some(self.column(name).ok()?.stored_name().to_owned()));
        Self {
            columns: self.columns.iter().map(stored).collect(),
            partitioned_by: partitions.collect(),
            ..self.clone()
        }
    }

    /// The schema of [`Self::physical`], with the ids that Parquet is to keep.
    pub(super) fn file_schema(&self) -> SchemaRef {
        let field = |column: &ColumnMeta| match &column.mapping {
            Some(mapping) => mapping.field(&column.ty, Ids::With),
            None => Field::new(&column.name, variant::stored_type(&column.ty), true),
        };
        Arc::new(Schema::new(self.columns.iter().map(field).collect_vec()))
    }
}

impl ColumnMeta {
    /// Its name in the files and in the log.
    pub fn stored_name(&self) -> &str {
        match &self.mapping {
            Some(mapping) => &mapping.name,
            None => &self.name,
        }
    }
}

/// Whether fields have their ids.
#[derive(Clone, Copy, PartialEq)]
enum Ids {
    With,
    Without,
}

impl Mapping {
    /// The field in the files, for values of type `ty`.
    fn field(&self, ty: &DataType, ids: Ids) -> Field {
        let ty = stored_type(ty, &mut self.fields.iter(), ids);
        let field = Field::new(&self.name, ty, true);
        if ids == Ids::Without {
            return field;
        }
        field.with_metadata([(PARQUET_FIELD_ID_META_KEY.into(), self.id.to_string())].into())
    }
}

fn stored_type(ty: &DataType, mappings: &mut slice::Iter<Mapping>, ids: Ids) -> DataType {
    match ty {
        DataType::Struct(fields) => {
            let pairs = fields.iter().zip(mappings);
            let stored = pairs.map(|(field, mapping)| mapping.field(field.data_type(), ids));
            DataType::Struct(stored.collect())
        }
        DataType::List(item) => types::array(stored_type(item.data_type(), mappings, ids)),
        _ if let Some((key, value)) = types::map_parts(ty) => {
            let key = stored_type(key, mappings, ids);
            types::map(key, stored_type(value, mappings, ids))
        }
        plain => variant::stored_type(plain),
    }
}

/// The same values, in a type that differs from theirs only in the names and ids of fields.
pub(super) fn retyped(values: ArrayData, ty: &DataType) -> Result<ArrayData> {
    let parts = match ty {
        _ if values.data_type() == ty => return Ok(values),
        DataType::Struct(fields) => &fields[..],
        DataType::List(part) | DataType::Map(part, _) => slice::from_ref(part),
        _ => return Ok(values),
    };
    let children = values.child_data().iter().zip(parts);
    let children = children.map(|(child, part)| retyped(child.clone(), part.data_type()));
    let children = children.try_collect()?;
    let builder = values.into_builder().data_type(ty.clone());
    Ok(builder.child_data(children).build()?)
}
