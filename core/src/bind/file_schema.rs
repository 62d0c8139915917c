//! The columns of files: inferred from the first ones, evolved by later ones, and typed by hints.

use datafusion::arrow::datatypes::DataType;
use itertools::Itertools;
use lakeloom_sql::diagnostic::{Kind, Result, bail};
use lakeloom_sql::name::same;
use lakeloom_sql::types;

use super::Purpose;
use super::files::FileSource;
use crate::digest::digest;
use crate::request::Request;
use crate::sources::files::{self, Evolution, Inferred, InputFile, Layout, ReadOptions};
use crate::storage::progress::Ingested;
use crate::storage::table::ColumnMeta;

impl FileSource {
    /// Whether it has columns, which no file can change.
    pub(super) fn has_fixed_columns(&self) -> bool {
        let known = self.known.as_ref().map(|known| &known.columns);
        let columns = self.options.schema.as_ref().or(known);
        columns.is_some_and(|columns| !columns.is_empty())
            && matches!(
                self.options.evolution,
                Evolution::Rescue | Evolution::Ignore
            )
    }

    /// Its schema after these files. The first decide it, and later ones may add to it.
    pub(super) async fn schema_after(
        &self,
        files: &[InputFile],
        request: &Request,
        purpose: Purpose,
    ) -> Result<Ingested> {
        let options = &self.options;
        let mut next = self.known.clone().unwrap_or_default();
        let is_first = next.columns.is_empty() && next.files.is_empty();
        if is_first {
            next.partitions = files::infer_partitions(files, options);
        }
        if let Some(schema) = &options.schema {
            next.columns.clone_from(schema);
        }
        if files.is_empty() || self.has_fixed_columns() {
            return Ok(next);
        }

        let has_columns = !next.columns.is_empty();
        let inferred = self.infer_columns(files, &next, request).await?;
        next.spellings = inferred.spellings;
        let (seen_again, added) = inferred.columns.split_at(next.columns.len());
        let is_undeclared = |column: &&ColumnMeta| declared(&column.name, options).is_none();
        if options.evolution != Evolution::Fail {
            for (column, seen) in next.columns.iter_mut().zip(seen_again) {
                column.ty = evolved(&column.ty, &seen.ty, options.evolution);
            }
        } else if has_columns && let Some(unexpected) = added.iter().find(is_undeclared) {
            // The flow fails when its turn comes, so that the rest of the pipeline goes on.
            if purpose == Purpose::Planning {
                return Ok(next);
            }
            let error = Kind::Data.error(format!(
                "a file at {} has the new column `{}`, and the mode is failOnNewColumns",
                self.key, unexpected.name
            ));
            let help = "add the column to `schemaHints` or `schema`, or remove the file";
            return Err(error.help(help));
        }
        next.columns.extend_from_slice(added);
        Ok(next)
    }

    /// The `known` columns, and then the new ones of `files`. Finding them means reading the
    /// files, so the result is remembered.
    async fn infer_columns(
        &self,
        files: &[InputFile],
        known: &Ingested,
        request: &Request,
    ) -> Result<Inferred> {
        let Self { key, options, .. } = self;
        let so_far = Inferred {
            columns: known.columns.clone(),
            spellings: known.spellings.clone(),
        };
        let reader = format!("{key}{:?}{:?}{so_far:?}", options.reader, options.stated);
        let identities = files.iter().map(InputFile::identity);
        let memo_key = digest([reader].into_iter().chain(identities));
        let infer = files::infer_columns(files, options, &so_far, &request.diagnostics);
        let memo = &request.context.inferred;
        memo.get(memo_key, Box::pin(infer)).await
    }
}

/// A column's type after files with the type `seen`. A struct gains fields at its end. Any other
/// type stays, unless the mode lets a number grow.
fn evolved(old: &DataType, seen: &DataType, mode: Evolution) -> DataType {
    match (old, seen) {
        (DataType::List(old), DataType::List(seen)) => {
            types::array(evolved(old.data_type(), seen.data_type(), mode))
        }
        (DataType::Struct(old), DataType::Struct(seen)) => {
            let mut fields = Vec::new();
            for field in old {
                let seen = match seen.find(field.name()) {
                    Some((_, seen)) => seen,
                    None => field,
                };
                let ty = evolved(field.data_type(), seen.data_type(), mode);
                fields.push((field.name(), ty));
            }
            for field in seen {
                if !old.iter().any(|known| same(known.name(), field.name())) {
                    fields.push((field.name(), field.data_type().clone()));
                }
            }
            types::structure(fields)
        }
        _ if mode == Evolution::AddAndWiden && types::widens(old, seen) => seen.clone(),
        _ => old.clone(),
    }
}

/// How a source's files become rows: the columns that were found, with the types that the user
/// has declared.
pub(super) fn layout(source: &FileSource, found: Ingested) -> Result<Layout> {
    let options = &source.options;
    let mut columns = found.columns;
    let mut partitions = found.partitions;
    if options.schema.is_none() {
        apply_hints(&mut columns, &options.hints, &partitions);
    }
    for (path, ty) in &options.field_hints {
        apply_field_hint(&mut columns, path, ty)?;
    }
    for partition in &mut partitions {
        if let Some(declared) = declared(&partition.name, options) {
            partition.clone_from(declared);
        }
    }
    if columns.is_empty() {
        bail!(Data, "the files at {} have no columns", source.path);
    }
    Ok(Layout::new(
        options.clone(),
        columns,
        partitions,
        found.spellings,
    ))
}

/// The column of this name in the option `schema`, or without that in `schemaHints`.
fn declared<'a>(name: &str, options: &'a ReadOptions) -> Option<&'a ColumnMeta> {
    let columns = options.schema.as_ref().unwrap_or(&options.hints);
    columns.iter().find(|column| same(&column.name, name))
}

/// Gives each hint's type to the column of its name, or adds that column.
fn apply_hints(columns: &mut Vec<ColumnMeta>, hints: &[ColumnMeta], partitions: &[ColumnMeta]) {
    for hint in hints {
        let is_hinted = |column: &ColumnMeta| same(&column.name, &hint.name);
        if partitions.iter().any(is_hinted) {
            continue;
        }
        match columns.iter_mut().find(|column| is_hinted(column)) {
            Some(column) => column.ty = hint.ty.clone(),
            None => columns.push(hint.clone()),
        }
    }
}

/// Applies a hint such as `address.zip STRING`, whose `path` starts with a column's name.
fn apply_field_hint(columns: &mut [ColumnMeta], path: &[String], ty: &DataType) -> Result<()> {
    if let Some((name, fields)) = path.split_first()
        && let Some(column) = columns.iter_mut().find(|column| same(&column.name, name))
        && let Some(hinted) = with_field(&column.ty, fields, ty)
    {
        column.ty = hinted;
        return Ok(());
    }
    bail!(
        NotFound,
        "the hint `{}` names no field of a struct; JSON has structs only with `inferColumnTypes`",
        path.join(".")
    )
}

/// The type `whole` with `ty` at `path`, if the path leads through structs and arrays.
fn with_field(whole: &DataType, path: &[String], ty: &DataType) -> Option<DataType> {
    let Some((name, rest)) = path.split_first() else {
        return Some(ty.clone());
    };
    match whole {
        DataType::List(item) if name == "element" => {
            with_field(item.data_type(), rest, ty).map(types::array)
        }
        DataType::Struct(fields) => {
            let mut members = fields
                .iter()
                .map(|field| (field.name(), field.data_type().clone()))
                .collect_vec();
            match members.iter_mut().find(|(known, _)| same(known, name)) {
                Some((_, member)) => *member = with_field(member, rest, ty)?,
                None => members.push((name, with_field(&DataType::Null, rest, ty)?)),
            }
            Some(types::structure(members))
        }
        _ => None,
    }
}
