//! Files as inputs: all of them, or as Auto Loader those that a flow has not read yet.

use std::sync::Arc;

use datafusion::arrow::datatypes::DataType;
use itertools::Itertools;
use lakeloom_sql::diagnostic::span::Span;
use lakeloom_sql::diagnostic::{Kind, Result, bail};
use lakeloom_sql::functions::Args;
use lakeloom_sql::name::{SchemaName, same};
use lakeloom_sql::relation::{Delivery, Relation};
use lakeloom_sql::syntax::ast::{Expr, Input};
use lakeloom_sql::types;

use super::auto_loader::declared;
use super::{Binder, Purpose};
use crate::digest::digest;
use crate::location::Location;
use crate::sources::files::{
    self, Format, InputFile, Layout, ReadOptions, Reader, Selector, StatedOptions,
};
use crate::storage::progress::{InputState, Offset};
use crate::storage::table::ColumnMeta;

/// Which of the project's files a query reads, and how. Paths start at the project's folder.
#[derive(Debug, Clone, serde::Serialize)]
pub struct FileReader {
    /// The path as the code spells it.
    pub source: String,
    /// If any file that is put there gets read.
    pub folder: Option<String>,
    pub files: Vec<String>,
    pub options: Vec<(String, String)>,
}

impl Binder<'_> {
    /// `function` is `read_files`, `cloud_files`, or the format in `` csv.`path` ``.
    pub(super) async fn files(
        &mut self,
        function: &str,
        args: &[Expr],
        input: &Input,
        schema: &SchemaName,
    ) -> Result<(String, Relation)> {
        let (path, given) = self.file_arguments(function, args, input, schema)?;
        let has_format = given.has("format");
        let reader = match function {
            "read_files" => Reader::ReadFiles,
            "cloud_files" => Reader::AutoLoader,
            _ => Reader::Spark,
        };
        let dialect = self.dialect.at(self.request.now);
        let mut options = ReadOptions::new(given, reader, dialect, &input.span)?;
        let files = files::list(&self.request.files, &path, &options).await?;
        let name = path.trim_end_matches('/').to_owned();
        if self.purpose == Purpose::Planning {
            let reader = self.reader(&name, &files, &options).await?;
            self.reads.readers.push(reader);
        }
        let key = self.reader_key(&name, &options);
        let known = match self.offsets.get(&key) {
            Some(Offset::Files(known)) if input.stream => Some(known.clone()),
            _ => None,
        };
        let format = match known.as_ref().and_then(|known| known.format.clone()) {
            _ if has_format => None,
            None => format_of(&files)
                .map_err(|error| error.help("name the format, as in `format => 'csv'`"))?,
            stored => stored,
        };
        if let Some(format) = &format {
            let (_, given) = self.file_arguments(function, args, input, schema)?;
            options = ReadOptions::new(
                given.or("format", format, &input.span),
                reader,
                dialect,
                &input.span,
            )?;
        }
        let options = Arc::new(options);
        if files.is_empty() && known.as_ref().is_none_or(|known| known.files.is_empty()) {
            self.check_empty(&path, &options, input.stream).await?;
        }
        let (files, ingested) = match input.stream {
            true => {
                self.unread_files(&key, &path, files, known, format, &options)
                    .await?
            }
            false => {
                let listing = digest(files.iter().map(InputFile::identity));
                let earlier = self.reads.inputs.remove(&name);
                self.reads.inputs.insert(
                    name.clone(),
                    InputState::Files(digest([format!("{earlier:?}"), listing])),
                );
                let ingested = self.evolve(&key, &files, None, &options).await?;
                (files, ingested)
            }
        };
        let (columns, partitions) = (
            hinted(ingested.columns, &options, &ingested.partitions)?,
            ingested.partitions,
        );
        let partitions = partitions
            .into_iter()
            .map(|it| declared(&it.name, &options).cloned().unwrap_or(it))
            .collect();
        if columns.is_empty() {
            bail!(Data, "the files at {path} have no columns");
        }
        let layout = Arc::new(Layout::new(
            options,
            columns,
            partitions,
            ingested.spellings,
        ));
        self.reads
            .rows
            .insert(name.clone(), layout.rows_read.clone());
        self.reads.files.push((name.clone(), layout.clone()));
        let rows = files::read(
            &files,
            layout,
            self.engine.threads(),
            &self.request.diagnostics,
        )?;
        Ok((
            name,
            Relation {
                delivery: if input.stream {
                    Delivery::Append
                } else {
                    Delivery::Batch
                },
                ..rows
            },
        ))
    }

    /// No files give no rows if the columns are declared, and the folder is there. One that is not is more likely a slip.
    async fn check_empty(&self, path: &str, options: &ReadOptions, is_stream: bool) -> Result<()> {
        let selector = Selector::of(&self.request.files, path).await?;
        let folder = self.request.lakehouse.locate(selector.folder)?;
        let is_declared = options.schema.is_some() || (is_stream && !options.hints.is_empty());
        let is_there =
            self.request.lakehouse.is_volume(path) || self.request.host.has_folder(&folder);
        let is_glob = selector.glob.is_some();
        if is_declared && is_there && (is_stream || (options.reader == Reader::Spark && !is_glob)) {
            self.request.report(
                Kind::NotFound
                    .note(format!("there is no file at {path} yet"))
                    .at(&options.place),
            );
            return Ok(());
        }
        let place = self.request.lakehouse.locate(path)?;
        let shown = self.request.paths.shown(&place);
        let error = Kind::NotFound.error(format!("there is no file with content at {path}"));
        Err(error.help(match (is_stream, is_declared) {
            _ if selector.file.is_some_and(|file| file.size == 0) => {
                "that file is empty".to_owned()
            }
            (true, true) => format!("check the path, or make the folder {shown}"),
            (true, false) => format!("put one in {shown}, or give a `schema`"),
            (false, _) => format!("put one in {shown}"),
        }))
    }

    async fn reader(
        &self,
        path: &str,
        files: &[InputFile],
        options: &ReadOptions,
    ) -> Result<FileReader> {
        let in_project = |found: &Location| {
            self.request
                .paths
                .folder
                .relative(&found.path)
                .map(str::to_owned)
        };
        let selector = Selector::of(&self.request.files, path).await?;
        let is_whole_folder =
            selector.file.is_none() && selector.glob.is_none() && options.name_pattern.is_none();
        Ok(FileReader {
            source: path.to_owned(),
            folder: in_project(&self.request.lakehouse.locate(selector.folder)?)
                .filter(|_| is_whole_folder),
            files: files
                .iter()
                .filter_map(|file| in_project(&file.location))
                .collect(),
            options: options.stated.clone(),
        })
    }

    fn file_arguments(
        &mut self,
        function: &str,
        args: &[Expr],
        input: &Input,
        schema: &SchemaName,
    ) -> Result<(String, StatedOptions)> {
        let mut pairs = self.options(input, schema)?;
        let place = &input.span;
        let given = match (function, args) {
            ("read_files", [_]) => StatedOptions::new(pairs),
            ("read_files", _) => {
                bail!(
                    Invalid,
                    "`read_files` takes a path, and then options such as `format => 'csv'`"
                )
            }
            ("cloud_files", [_, format, more @ ..]) if more.len() < 2 => {
                pairs.push((
                    "format".into(),
                    self.text(format, schema)?,
                    format.span.clone(),
                ));
                pairs.extend(
                    more.first()
                        .map(|map| self.option_map(map, schema))
                        .transpose()?
                        .into_iter()
                        .flatten(),
                );
                StatedOptions::new(pairs)
            }
            ("cloud_files", _) => {
                bail!(
                    Invalid,
                    "`cloud_files` takes a path, a format, and optionally a map of options"
                )
            }
            (format, _) => StatedOptions::new(pairs).or("format", format, place),
        };
        Ok((self.text(&args[0], schema)?, given))
    }

    fn option_map(
        &mut self,
        map: &Expr,
        schema: &SchemaName,
    ) -> Result<Vec<(String, String, Span)>> {
        let value = self.resolve(&[], schema, |resolver| resolver.scalar(map, &[], "options"))?;
        let args = Args {
            spans: vec![map.span.clone()],
            ..Args::new("cloud_files", [value], self.dialect)
        };
        Ok(args
            .options(0)?
            .into_iter()
            .map(|(key, value)| (key, value, map.span.clone()))
            .collect())
    }
}

/// The extension that all files share.
fn format_of(files: &[InputFile]) -> Result<Option<String>> {
    match files
        .iter()
        .map(|file| files::extension(&file.name))
        .unique()
        .at_most_one()
    {
        Ok(only) => only
            .map(|format| Format::parse(&format).map(|_| format))
            .transpose(),
        Err(mut several) => bail!(
            Data,
            "the files are of several kinds: {}",
            several.join(", ")
        ),
    }
}

/// A hint gives its type to the column of its name, or adds that column.
fn hinted(
    mut columns: Vec<ColumnMeta>,
    options: &ReadOptions,
    partitions: &[ColumnMeta],
) -> Result<Vec<ColumnMeta>> {
    for hint in options.hints.iter().filter(|hint| {
        options.schema.is_none() && !partitions.iter().any(|it| same(&it.name, &hint.name))
    }) {
        match columns
            .iter_mut()
            .find(|column| same(&column.name, &hint.name))
        {
            Some(column) => column.ty = hint.ty.clone(),
            None => columns.push(hint.clone()),
        }
    }
    for (path, ty) in &options.field_hints {
        let column = columns
            .iter_mut()
            .find(|column| same(&column.name, &path[0]));
        let Some((hinted, column)) =
            column.and_then(|column| Some((with_field(&column.ty, &path[1..], ty)?, column)))
        else {
            bail!(
                NotFound,
                "the hint `{}` names no field of a struct; JSON has structs only with `inferColumnTypes`",
                path.join(".")
            );
        };
        column.ty = hinted;
    }
    Ok(columns)
}

fn with_field(whole: &DataType, path: &[String], ty: &DataType) -> Option<DataType> {
    match (path.split_first(), whole) {
        (None, _) => Some(ty.clone()),
        (Some((name, rest)), DataType::List(item)) if name == "element" => {
            with_field(item.data_type(), rest, ty).map(types::array)
        }
        (Some((name, rest)), DataType::Struct(fields)) => {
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
