//! A table's columns and properties as Delta's `metaData` and `protocol`, and back.

use std::collections::BTreeSet;

use datafusion::arrow::datatypes::DataType;
use deltalake::kernel::engine::arrow_conversion::{TryFromArrow, TryFromKernel};
use deltalake::kernel::{self, Action, EagerSnapshot, MetadataValue, StructField, StructType};
use lakeloom_core::table_log::{CHANGE_FEED, ColumnMeta, Metadata};
use lakeloom_sql::diagnostic::{Error, Kind, Result};
use lakeloom_sql::restriction::{Part, Requirement, Restrictions};
use lakeloom_sql::syntax::ast::Generated;
use lakeloom_sql::syntax::parser;
use lakeloom_sql::types;
use serde_json::{Value, json};

/// The `delta.` properties that promise other engines nothing that Lakeloom does not do.
const HONOURED: [&str; 9] = [
    "appendOnly",
    "autoOptimize.autoCompact",
    "autoOptimize.optimizeWrite",
    "checkpointInterval",
    "deletedFileRetentionDuration",
    "enableChangeDataFeed",
    "enableExpiredLogCleanup",
    "logRetentionDuration",
    "targetFileSize",
];
/// Any other, such as column mapping, is kept under this prefix, where it binds no reader.
const REQUESTED: &str = "lakeloom.requested.";
const MAPPING: &str = "delta.columnMapping.mode";
const EXPRESSION: &str = "delta.generationExpression";
/// Where Spark keeps a column's type if that has CHAR or VARCHAR in it. The schema itself says STRING.
const DECLARED_TYPE: &str = "__CHAR_VARCHAR_TYPE_STRING";
/// `deltalake` refuses to write a table with Delta's own identity columns. Other engines see a plain column.
const IDENTITY: &str = "lakeloom.identity";
/// What each writer version up to 6 added.
const LEGACY_FEATURES: [&[&str]; 7] = [
    &[],
    &[],
    &["appendOnly", "invariants"],
    &["checkConstraints"],
    &["changeDataFeed", "generatedColumns"],
    &["columnMapping"],
    &["identityColumns"],
];

fn invalid(error: impl std::fmt::Display) -> Error {
    Kind::Storage.error(error.to_string())
}

fn physical_name(field: &StructField) -> String {
    field
        .metadata()
        .get("delta.columnMapping.physicalName")
        .map_or(field.name().clone(), MetadataValue::to_string)
}

fn arrow_type(ty: &kernel::DataType, name: &dyn Fn(&StructField) -> String) -> Result<DataType> {
    Ok(match ty {
        kernel::DataType::Variant(_) => {
            return Err(Kind::Unsupported.error("the type VARIANT is not supported"));
        }
        kernel::DataType::Array(array) => types::array(arrow_type(array.element_type(), name)?),
        kernel::DataType::Map(map) => types::map(
            arrow_type(map.key_type(), name)?,
            arrow_type(map.value_type(), name)?,
        ),
        kernel::DataType::Struct(members) => {
            let members = members
                .fields()
                .map(|member| Ok((name(member), arrow_type(member.data_type(), name)?)));
            DataType::Struct(types::fields(members.collect::<Result<Vec<_>>>()?))
        }
        kernel::DataType::Primitive(_) => {
            types::canonical(&DataType::try_from_kernel(ty).map_err(invalid)?)
        }
    })
}

/// The parts of a type that cannot be NULL.
fn required_parts(ty: &kernel::DataType) -> Restrictions {
    let mut restrictions = Restrictions::default();
    let mut add = |part: Part, ty: &kernel::DataType, is_nullable: bool| {
        let mut inner = required_parts(ty);
        if !is_nullable {
            inner.extend(Restrictions::of(Requirement::NotNull));
        }
        restrictions.nest(part, inner);
    };
    match ty {
        kernel::DataType::Array(array) => {
            add(Part::Item, array.element_type(), array.contains_null())
        }
        kernel::DataType::Map(map) => {
            add(Part::Key, map.key_type(), true);
            add(Part::Value, map.value_type(), map.value_contains_null());
        }
        kernel::DataType::Struct(members) => {
            for member in members.fields() {
                add(
                    Part::Field(member.name().clone()),
                    member.data_type(),
                    member.is_nullable(),
                );
            }
        }
        _ => {}
    }
    restrictions
}

/// The reverse of [`arrow_type`] and [`required_parts`].
fn kernel_type(ty: &DataType, restrictions: &Restrictions) -> Result<kernel::DataType> {
    let of_part = |part: Part, ty: &DataType| {
        let inner = restrictions.below(&part);
        kernel_type(ty, &inner).map(|ty| (ty, !inner.forbids_null()))
    };
    Ok(match ty {
        DataType::List(item) => {
            let (item, is_nullable) = of_part(Part::Item, item.data_type())?;
            kernel::ArrayType::new(item, is_nullable).into()
        }
        DataType::Struct(fields) => {
            let mut members = Vec::new();
            for field in fields {
                let (ty, is_nullable) =
                    of_part(Part::Field(field.name().clone()), field.data_type())?;
                members.push(StructField::new(field.name(), ty, is_nullable));
            }
            StructType::try_new(members).map_err(invalid)?.into()
        }
        _ if let Some((key, value)) = types::map_parts(ty) => {
            let (value, is_nullable) = of_part(Part::Value, value)?;
            kernel::MapType::new(of_part(Part::Key, key)?.0, value, is_nullable).into()
        }
        _ => kernel::DataType::try_from_arrow(ty).map_err(invalid)?,
    })
}

fn read_column(field: &StructField, is_mapped: bool) -> Result<ColumnMeta> {
    let physical = is_mapped
        .then(|| arrow_type(field.data_type(), &physical_name))
        .transpose()?;
    let text = |key: &str| field.metadata().get(key).map(MetadataValue::to_string);
    let identity = text(IDENTITY)
        .map(|json| serde_json::from_str(&json))
        .transpose()
        .map_err(invalid)?;
    let mut restrictions = required_parts(field.data_type());
    if let Some(declared) = text(DECLARED_TYPE) {
        restrictions.extend(parser::restrictions(&declared)?);
    }
    Ok(ColumnMeta {
        name: field.name().clone(),
        ty: arrow_type(field.data_type(), &|field| field.name().clone())?,
        not_null: !field.is_nullable(),
        restrictions,
        comment: text("comment"),
        generated: text(EXPRESSION)
            .map(Generated::Expression)
            .or(identity.map(Generated::Identity)),
        physical: physical.map(|ty| (physical_name(field), ty)),
    })
}

fn write_column(column: &ColumnMeta) -> Result<StructField> {
    let mut metadata = Vec::new();
    match &column.generated {
        Some(Generated::Expression(text)) => metadata.push((EXPRESSION, text.clone())),
        Some(Generated::Identity(identity)) => {
            metadata.push((IDENTITY, json!(identity).to_string()))
        }
        None => {}
    }
    if let Some(comment) = &column.comment {
        metadata.push(("comment", comment.clone()));
    }
    if column.restrictions.has_lengths() {
        metadata.push((DECLARED_TYPE, column.restrictions.spell(&column.ty)));
    }
    let ty = kernel_type(&column.ty, &column.restrictions)?;
    Ok(StructField::new(&column.name, ty, !column.not_null).with_metadata(metadata))
}

pub(super) fn read(stored: &kernel::Metadata) -> Result<Metadata> {
    let properties = stored.configuration();
    let is_mapped = match properties
        .get(MAPPING)
        .map(|mode| mode.to_lowercase())
        .as_deref()
    {
        None | Some("none") => false,
        Some("name") => true,
        Some(mode) => {
            return Err(
                Kind::Unsupported.error(format!("column mapping by {mode} is not supported"))
            );
        }
    };
    let column = |field: &StructField| read_column(field, is_mapped);
    Ok(Metadata {
        id: stored.id().to_owned(),
        columns: stored
            .parse_schema()
            .map_err(invalid)?
            .fields()
            .map(column)
            .collect::<Result<_>>()?,
        partitioned_by: stored.partition_columns().to_vec(),
        comment: stored.description().map(str::to_owned),
        properties: properties
            .iter()
            .map(|(key, value)| (key.trim_start_matches(REQUESTED).to_owned(), value.clone()))
            .collect(),
    })
}

/// Refuses to write where another engine has set rules that Lakeloom would not enforce.
pub(super) fn check_writable(table: &EagerSnapshot) -> Result<()> {
    if table
        .metadata()
        .configuration()
        .get(MAPPING)
        .is_some_and(|mode| mode != "none")
    {
        return Err(
            Kind::Unsupported.error("writing to a table with column mapping is not supported")
        );
    }
    let schema = table.schema();
    let mut keys = schema
        .fields()
        .flat_map(|field| field.metadata().keys())
        .chain(table.metadata().configuration().keys());
    let rules = ["delta.constraints.", "delta.invariants", "delta.identity."];
    match keys.find(|key| rules.iter().any(|rule| key.starts_with(rule))) {
        Some(key) => {
            Err(Kind::Unsupported
                .error(format!("writing to a table with `{key}` is not supported")))
        }
        None => Ok(()),
    }
}

pub(super) fn write(metadata: &Metadata, before: Option<&EagerSnapshot>) -> Result<[Action; 2]> {
    let old_schema = before.map(EagerSnapshot::schema);
    // A column that stays as it is keeps all that another engine has noted about it.
    let field = |column: &ColumnMeta| match old_schema
        .as_ref()
        .and_then(|schema| schema.field(&column.name))
    {
        Some(old) if read_column(old, false)? == *column => Ok(old.clone()),
        _ => write_column(column),
    };
    let schema = StructType::try_new(
        metadata
            .columns
            .iter()
            .map(field)
            .collect::<Result<Vec<_>>>()?,
    )
    .map_err(invalid)?;
    let properties = metadata.properties.iter().map(|(key, value)| {
        let was_there =
            before.is_some_and(|before| before.metadata().configuration().get(key) == Some(value));
        let is_honoured = was_there
            || key
                .strip_prefix("delta.")
                .is_none_or(|name| HONOURED.contains(&name));
        (
            format!("{}{key}", if is_honoured { "" } else { REQUESTED }),
            Value::from(value.as_str()),
        )
    });
    let created = before.and_then(|before| before.metadata().created_time());
    let action = json!({
        "id": metadata.id,
        "description": metadata.comment,
        "format": {"provider": "parquet", "options": {}},
        "schemaString": json!(schema).to_string(),
        "partitionColumns": metadata.partitioned_by,
        "configuration": Value::Object(properties.collect()),
        "createdTime": created.unwrap_or_else(|| chrono::Utc::now().timestamp_millis()),
    });
    let protocol = protocol(
        metadata,
        before.map_or(Value::Null, |before| json!(before.protocol())),
    );
    Ok([
        Action::Protocol(serde_json::from_value(protocol).map_err(invalid)?),
        Action::Metadata(serde_json::from_value(action).map_err(invalid)?),
    ])
}

/// The lowest protocol that serves the table, and is not below the one `before`.
fn protocol(metadata: &Metadata, before: Value) -> Value {
    let version = |key: &str| before[key].as_u64().unwrap_or(1) as usize;
    let has_expressions = metadata
        .columns
        .iter()
        .any(|it| matches!(it.generated, Some(Generated::Expression(_))));
    let of_version_4 = [
        ("changeDataFeed", metadata.is_on(CHANGE_FEED)),
        ("generatedColumns", has_expressions),
    ];
    let mut of_version_4 = of_version_4
        .into_iter()
        .filter_map(|(feature, is_used)| is_used.then_some(feature));
    let has_local_times = metadata
        .columns
        .iter()
        .any(|column| types::contains(&column.ty, &|ty| *ty == types::TIMESTAMP_NTZ));
    let (reader, writer) = (
        version("minReaderVersion"),
        version("minWriterVersion").max(2),
    );
    if writer < 7 && !has_local_times {
        let needed = if of_version_4.next().is_some() { 4 } else { 0 };
        return json!({"minReaderVersion": reader, "minWriterVersion": writer.max(needed)});
    }
    let features = |key: &str| {
        let listed = before[key]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(Value::as_str);
        listed
            .chain(has_local_times.then_some("timestampNtz"))
            .collect::<BTreeSet<_>>()
    };
    let (for_readers, mut for_writers) = (features("readerFeatures"), features("writerFeatures"));
    for_writers.extend(LEGACY_FEATURES[..if writer < 7 { writer + 1 } else { 0 }].concat());
    for_writers.extend(of_version_4.chain(metadata.is_append_only().then_some("appendOnly")));
    match for_readers.is_empty() && reader < 3 {
        true => {
            json!({"minReaderVersion": reader, "minWriterVersion": 7, "writerFeatures": for_writers})
        }
        false => {
            json!({
                "minReaderVersion": 3, "minWriterVersion": 7,
                "readerFeatures": for_readers, "writerFeatures": for_writers,
            })
        }
    }
}
