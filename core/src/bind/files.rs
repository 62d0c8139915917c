//! Files as inputs: all of them, or as Auto Loader those that a flow has not read yet.

use std::sync::Arc;

use itertools::Itertools;
use lakeloom_sql::diagnostic::span::Span;
use lakeloom_sql::diagnostic::{Kind, Result, bail};
use lakeloom_sql::functions::Args;
use lakeloom_sql::name::SchemaName;
use lakeloom_sql::relation::{Column, Relation};
use lakeloom_sql::syntax::ast::{Expr, Input, Source};
use lakeloom_sql::syntax::parser;

use super::auto_loader::FileStream;
use super::{Binder, BoundInput, FileReader, Purpose, file_schema, supply_samples};
use crate::digest::digest;
use crate::location::Location;
use crate::sources::files::{
    self, Format, InputFile, ReadOptions, Reader, Selector, StatedOptions,
};
use crate::sources::stream::FileLimit;
use crate::storage::progress::{Ingested, InputState, Offset};

/// A place in a query where files are read.
pub(super) struct FileSource {
    /// The path as the code spells it.
    pub path: String,
    /// The path without a slash at its end, which names the input.
    pub name: String,
    /// The key of a stream's offset.
    pub key: String,
    pub options: Arc<ReadOptions>,
    /// The format that the files' names gave, where no option gives it.
    pub inferred_format: Option<String>,
    /// What a stream has read in earlier updates.
    pub known: Option<Ingested>,
}

impl Binder<'_> {
    /// Binds files. `function` is `read_files`, `cloud_files`, or the format in `` csv.`path` ``.
    pub(super) async fn files(
        &mut self,
        function: &str,
        args: &[Expr],
        input: &Input,
        schema: &SchemaName,
    ) -> Result<BoundInput> {
        let (source, listed) = self.list_files(function, args, input, schema).await?;
        let known = source.known.as_ref();
        let is_settled = self
            .request
            .context
            .settled_sources
            .contains_key(&source.key);
        if listed.is_empty() && !is_settled && known.is_none_or(|known| known.files.is_empty()) {
            self.check_may_be_empty(&source, input).await?;
        }
        let mut rows = if self.replay.is_some() {
            self.replay_files(&source, listed, input.stream).await?
        } else if input.stream {
            let limit = if self.minds_limits {
                source.options.limit
            } else {
                FileLimit::default()
            };
            let stream = FileStream {
                request: self.request,
                purpose: self.purpose,
                source: &source,
                listed,
                limit,
                may_start_over: self.may_start_over,
            };
            self.read_stream(&source.name, source.key.clone(), &stream)
                .await?
        } else {
            self.depend_on_files(&source.name, &listed);
            self.read_files(&source, &listed).await?
        };
        if let Some(name) = &source.options.path_column {
            rows = self.with_path_column(rows, name, schema)?;
        }
        let name = source.name;
        Ok(BoundInput { name, rows })
    }

    /// Those files of an `input` that are wanted, and their rows, unless there are none.
    pub(crate) async fn chosen_files(
        &mut self,
        input: &Input,
        schema: &SchemaName,
        is_wanted: impl Fn(&InputFile) -> bool,
    ) -> Result<Option<(Vec<InputFile>, Relation)>> {
        let Source::Function { name, args } = &input.source else {
            bail!(Invalid at input.span, "this takes a path of files");
        };
        let (source, mut files) = self.list_files(&name.name, args, input, schema).await?;
        files.retain(is_wanted);
        self.depend_on_files(&source.name, &files);
        if files.is_empty() {
            return Ok(None);
        }
        let rows = self.read_files(&source, &files).await?;
        Ok(Some((files, rows)))
    }

    async fn read_files(&mut self, source: &FileSource, files: &[InputFile]) -> Result<Relation> {
        let ingested = source
            .schema_after(files, self.request, self.purpose)
            .await?;
        let layout = Arc::new(file_schema::layout(source, ingested)?);
        self.reads.add_files(&source.name, layout.clone());
        files::read(
            files,
            layout,
            self.engine.threads(),
            &self.request.diagnostics,
        )
    }

    /// The rows with one more visible column, which has the path of their file.
    fn with_path_column(
        &mut self,
        rows: Relation,
        name: &str,
        schema: &SchemaName,
    ) -> Result<Relation> {
        let path = parser::expression("_metadata.file_path")?;
        let path = self.resolve(&[], schema, |resolver| {
            resolver.scalar(&path, &rows.columns, "a path")
        })?;
        let mut outputs = rows
            .visible()
            .map(|column| (column.clone(), column.value()))
            .collect_vec();
        outputs.push((Column::new(name, path.ty.clone()), path));
        outputs.extend(rows.hidden_outputs());
        rows.project(outputs)
    }

    /// Lists the files that a call names, and settles how they are to be read.
    async fn list_files(
        &mut self,
        function: &str,
        args: &[Expr],
        input: &Input,
        schema: &SchemaName,
    ) -> Result<(FileSource, Vec<InputFile>)> {
        let (path, given) = self.file_arguments(function, args, input, schema)?;
        let path = self.request.paths.with_slashes(&path).into_owned();
        self.authorize_path(&path)?;
        supply_samples(self.request, &path, Some(&input.span)).await?;
        let has_format = given.has("format");
        let reader = reader_of(function);
        let dialect = self.dialect.at(self.request.now);
        let mut options = ReadOptions::new(given, reader, dialect, &input.span)?;
        let files = files::list(&self.request.files, &path, &options).await?;
        let name = path.trim_end_matches('/').to_owned();
        if self.purpose == Purpose::Planning {
            let description = self.describe_reader(&name, &files, &options).await?;
            self.reads.readers.push(description);
        }
        let key = self.offset_key(&name, &options);
        let settled = self.request.context.settled_sources.get(&key);
        let known = match self.offsets.get(&key).or(settled) {
            Some(Offset::Files(known)) if input.stream => Some(known.clone()),
            _ => None,
        };
        let inferred_format = if has_format {
            None
        } else {
            infer_format(&files, known.as_ref())?
        };
        // What the options mean depends on the format, so they are read once more.
        if let Some(format) = &inferred_format {
            let (_, given) = self.file_arguments(function, args, input, schema)?;
            let given = given.or("format", format, &input.span);
            options = ReadOptions::new(given, reader, dialect, &input.span)?;
        }
        let source = FileSource {
            path,
            name,
            key,
            options: Arc::new(options),
            inferred_format,
            known,
        };
        Ok((source, files))
    }

    /// The path and the options of a call.
    fn file_arguments(
        &mut self,
        function: &str,
        args: &[Expr],
        input: &Input,
        schema: &SchemaName,
    ) -> Result<(String, StatedOptions)> {
        let mut options = self.options(input, schema)?;
        let given = match (function, args) {
            ("read_files", [_]) => StatedOptions::new(options),
            ("read_files", _) => bail!(
                Invalid,
                "`read_files` takes a path, and then options such as `format => 'csv'`"
            ),
            ("cloud_files", [_, format] | [_, format, _]) => {
                let name = self.text(format, schema)?;
                options.push(("format".into(), name, format.span.clone()));
                if let [_, _, map] = args {
                    options.extend(self.option_map(map, schema)?);
                }
                StatedOptions::new(options)
            }
            ("cloud_files", _) => bail!(
                Invalid,
                "`cloud_files` takes a path, a format, and optionally a map of options"
            ),
            (format, _) => StatedOptions::new(options).or("format", format, &input.span),
        };
        Ok((self.text(&args[0], schema)?, given))
    }

    /// The key, the value and the place of each option in the map that `cloud_files` takes.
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
        let options = args.options(0)?.into_iter();
        let placed = options.map(|(key, value)| (key, value, map.span.clone()));
        Ok(placed.collect())
    }

    fn offset_key(&self, name: &str, options: &ReadOptions) -> String {
        match &options.name_pattern {
            Some(pattern) => self.reads.unused_offset_key(&format!("{name} ({pattern})")),
            None => self.reads.unused_offset_key(name),
        }
    }

    /// Notes that the query's result depends on these files, and on any that it has read before
    /// under the same name.
    pub(super) fn depend_on_files(&mut self, name: &str, files: &[InputFile]) {
        let listing = digest(files.iter().map(InputFile::identity));
        let earlier = self.reads.inputs.remove(name);
        let state = InputState::Files(digest([format!("{earlier:?}"), listing]));
        self.reads.inputs.insert(name.to_owned(), state);
    }

    /// Checks a source without files. It gives no rows if its columns are declared and its folder
    /// is there. A folder that is not there is more likely a slip.
    async fn check_may_be_empty(&self, source: &FileSource, input: &Input) -> Result<()> {
        let FileSource { path, options, .. } = source;
        let request = self.request;
        let selector = Selector::of(&request.files, path).await?;
        let folder = request.lakehouse.locate(selector.folder)?;
        let is_declared = options.schema.is_some() || (input.stream && !options.hints.is_empty());
        let is_there = request.lakehouse.is_volume(path) || request.host.has_folder(&folder);
        let reader_allows_it =
            input.stream || (options.reader == Reader::Spark && selector.glob.is_none());
        if is_declared && is_there && reader_allows_it {
            let note = Kind::NotFound.note(format!("there is no file at {path} yet"));
            request.report(note.at(&options.place));
            return Ok(());
        }

        let shown = request.paths.shown(&request.lakehouse.locate(path)?);
        let help = if selector.file.is_some_and(|file| file.size == 0) {
            "that file is empty".to_owned()
        } else if !input.stream {
            format!("put one in {shown}")
        } else if is_declared {
            format!("check the path, or make the folder {shown}")
        } else {
            format!("put one in {shown}, or give a `schema`")
        };
        let error = Kind::NotFound.error(format!("there is no file with content at {path}"));
        Err(request.paths.advise_mapping(path, error.help(help)))
    }

    async fn describe_reader(
        &self,
        path: &str,
        files: &[InputFile],
        options: &ReadOptions,
    ) -> Result<FileReader> {
        let project = &self.request.paths.folder;
        let in_project = |place: &Location| project.relative(&place.path).map(str::to_owned);
        let selector = Selector::of(&self.request.files, path).await?;
        let folder = self.request.lakehouse.locate(selector.folder)?;
        let is_whole_folder =
            selector.file.is_none() && selector.glob.is_none() && options.name_pattern.is_none();
        let files = files.iter().filter_map(|file| in_project(&file.location));
        Ok(FileReader {
            source: path.to_owned(),
            folder: if is_whole_folder {
                in_project(&folder)
            } else {
                None
            },
            files: files.collect(),
            options: options.stated.clone(),
        })
    }
}

fn reader_of(function: &str) -> Reader {
    match function {
        "read_files" => Reader::ReadFiles,
        "cloud_files" => Reader::AutoLoader,
        _ => Reader::Spark,
    }
}

/// The format that a stream has settled on, or else the extension that all files share.
fn infer_format(files: &[InputFile], known: Option<&Ingested>) -> Result<Option<String>> {
    if let Some(known) = known
        && known.format.is_some()
    {
        return Ok(known.format.clone());
    }
    shared_format(files).map_err(|error| error.help("name the format, as in `format => 'csv'`"))
}

fn shared_format(files: &[InputFile]) -> Result<Option<String>> {
    let extensions = files.iter().map(|file| files::extension(&file.name));
    match &extensions.unique().collect_vec()[..] {
        [] => Ok(None),
        [extension] => {
            Format::parse(extension)?;
            Ok(Some(extension.clone()))
        }
        several => bail!(
            Data,
            "the files are of several kinds: {}",
            several.join(", ")
        ),
    }
}
