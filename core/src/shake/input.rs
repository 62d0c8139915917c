//! All that a project reads, in memory, with its streams cut into pieces that can arrive apart.

use std::collections::{BTreeMap, HashSet};

use bytes::Bytes;
use datafusion::arrow::array::{AsArray, RecordBatch};
use datafusion::logical_expr::lit;
use itertools::Itertools;
use lakeloom_sql::diagnostic::{Kind, Result};
use lakeloom_sql::dialect::Dialect;
use lakeloom_sql::plan::scan::relabel;
use lakeloom_sql::rows;

use crate::bind::{Leaf, Origin};
use crate::explain::{Past, rows_of};
use crate::location::Location;
use crate::request::Request;
use crate::sources::files::{Format, InputFile, ReadOptions, Selector};
use crate::storage::progress::Offset;
use crate::storage::table::Snapshot;

/// The most input that is shaken. Each trial runs the whole pipeline over it.
const MAX_BYTES: u64 = 64 << 20;

#[derive(Default)]
pub(super) struct Input {
    /// The files that are there from the start: code, the catalog, and what is read whole.
    pub fixed: Vec<(Location, Bytes)>,
    /// The source tables, each with the rows that it has from the start.
    pub tables: Vec<(Snapshot, Vec<RecordBatch>)>,
    /// The files that arrive.
    pub files: Vec<ArrivingFile>,
    pub pieces: Vec<Piece>,
    /// The columns of each stream of files, so that no trial infers others from its first batch.
    pub columns: BTreeMap<String, Offset>,
    bytes: u64,
}

/// A file of a stream.
pub(super) struct ArrivingFile {
    pub location: Location,
    /// If its rows can arrive apart: the stream's folder, and the text before the first row.
    pub split: Option<(Location, Bytes)>,
}

/// The least that can arrive.
pub(super) struct Piece {
    /// Where it is from, and what it says.
    pub shown: String,
    pub content: Content,
}

pub(super) enum Content {
    /// A row of the file with this index, or all of that file.
    Text { file: usize, text: Bytes },
    /// A row of the table with this index.
    Row { table: usize, row: RecordBatch },
}

impl Input {
    pub(super) async fn of(past: Past<'_>, code: &[String]) -> Result<Self> {
        let Past { request, graph } = past;
        let mut input = Self::default();
        let mut leaves = Vec::new();
        for vertex in graph
            .datasets
            .values()
            .filter(|vertex| vertex.dataset.kind.has_rows())
        {
            for flow in &vertex.dataset.flows {
                let bound = past.over_sources(&vertex.dataset, flow).await?;
                leaves.extend(bound.reads.leaves);
                let of_files = bound.reads.offsets.into_iter();
                input
                    .columns
                    .extend(of_files.filter(|(_, offset)| matches!(offset, Offset::Files(_))));
            }
        }
        leaves.sort_by_key(|leaf| !leaf.is_stream);
        let mut seen = HashSet::new();
        for leaf in &leaves {
            match &leaf.origin {
                Origin::Table(table) if seen.insert(table.root.to_string()) => {
                    input.add_table(request, leaf, table).await?
                }
                Origin::Files { files, options, .. } => {
                    let new = files
                        .iter()
                        .filter(|file| seen.insert(file.location.to_string()));
                    input
                        .add_files(request, leaf, &new.collect_vec(), options)
                        .await?;
                }
                _ => {}
            }
        }
        if input.pieces.is_empty() {
            return Err(Kind::NotFound.error(
                "the pipeline has no stream with rows, so nothing arrives that could be shaken",
            ));
        }

        let catalog = request.lakehouse.folder.join("_catalog")?;
        let mut files = catalog
            .list()
            .await?
            .into_iter()
            .map(|file| catalog.at(file.location))
            .collect_vec();
        for path in code {
            files.push(request.paths.folder.join(path)?);
        }
        for file in files {
            input.fixed.push((file.clone(), file.read().await?));
        }
        Ok(input)
    }

    fn count(&mut self, bytes: u64) -> Result<()> {
        self.bytes += bytes;
        if self.bytes > MAX_BYTES {
            let error = Kind::Limit
                .error("the pipeline's input is larger than the 64 MB that can be shaken");
            return Err(error.help("let `paths` lead to a sample of it"));
        }
        Ok(())
    }

    async fn add_table(&mut self, request: &Request, leaf: &Leaf, table: &Snapshot) -> Result<()> {
        self.count(table.files.iter().map(|file| file.size).sum())?;
        let schema = table.metadata.schema();
        let batches = request.ordered_engine.collect(&table.read()?.plan).await?;
        let mut batches: Vec<_> = batches
            .iter()
            .map(|batch| relabel(&schema, batch))
            .try_collect()?;
        if leaf.is_stream {
            for batch in batches.drain(..) {
                let keep_nulls = true;
                for (index, object) in rows::objects(&batch, keep_nulls, Dialect::STORAGE)?
                    .iter()
                    .enumerate()
                {
                    self.pieces.push(Piece {
                        shown: format!("{}: {object}", leaf.name),
                        content: Content::Row {
                            table: self.tables.len(),
                            row: batch.slice(index, 1),
                        },
                    });
                }
            }
        }
        self.tables.push((table.clone(), batches));
        Ok(())
    }

    async fn add_files(
        &mut self,
        request: &Request,
        leaf: &Leaf,
        files: &[&InputFile],
        options: &ReadOptions,
    ) -> Result<()> {
        self.count(files.iter().map(|file| file.size).sum())?;
        if !leaf.is_stream {
            for file in files {
                self.fixed
                    .push((file.location.clone(), file.location.read().await?));
            }
            return Ok(());
        }
        // Parts keep their file's name, each in a folder of its batch, so the stream must read folders.
        let selector = Selector::of(&request.files, &leaf.name).await?;
        let reads_folders =
            options.is_recursive && selector.file.is_none() && selector.glob.is_none();
        let has_lines = matches!(options.format, Format::Csv | Format::Json | Format::Text);
        let mut starts = BTreeMap::new();
        if reads_folders && has_lines {
            starts = first_lines(request, leaf).await?;
        }
        let folder = request.lakehouse.locate(selector.folder)?;
        for file in files {
            let bytes = file.location.read().await?;
            let shown = request.paths.shown(&file.location);
            let lines = starts.remove(&file.shown).unwrap_or_default();
            let index = self.files.len();
            let mut split = None;
            if let Some((header, records)) = cut(&bytes, &lines, options.format) {
                split = Some((folder.clone(), header.into()));
                for (line, record) in lines.iter().zip(records) {
                    let shown = format!("{shown}:{line}: {}", record.trim_end());
                    self.pieces.push(Piece {
                        shown,
                        content: Content::Text {
                            file: index,
                            text: record.into(),
                        },
                    });
                }
            } else {
                self.pieces.push(Piece {
                    shown,
                    content: Content::Text {
                        file: index,
                        text: bytes,
                    },
                });
            }
            self.files.push(ArrivingFile {
                location: file.location.clone(),
                split,
            });
        }
        Ok(())
    }
}

/// The line on which each row of a leaf's files starts, by file.
async fn first_lines(request: &Request, leaf: &Leaf) -> Result<BTreeMap<String, Vec<usize>>> {
    let rows = rows_of(&request.ordered_engine, leaf, lit(true)).await?;
    let mut lines = BTreeMap::<_, Vec<_>>::new();
    let places = rows
        .columns()
        .last()
        .into_iter()
        .flat_map(|column| column.as_string::<i32>());
    for (file, line) in places.filter_map(|place| place?.rsplit_once(':')) {
        lines
            .entry(file.to_owned())
            .or_default()
            .extend(line.parse::<usize>());
    }
    Ok(lines)
}

/// The text before a file's first row, and that of each row, if each has lines of its own.
fn cut(bytes: &[u8], starts: &[usize], format: Format) -> Option<(String, Vec<String>)> {
    let text = str::from_utf8(bytes).ok()?;
    if text.replace("\r\n", "").contains('\r') || !starts.is_sorted_by(|one, next| one < next) {
        return None;
    }
    let lines = text.split_inclusive('\n').collect_vec();
    let header = lines.get(..starts.first()?.checked_sub(1)?)?.concat();
    let mut records = Vec::new();
    for (start, end) in starts
        .iter()
        .copied()
        .chain([lines.len() + 1])
        .tuple_windows()
    {
        let mut record = lines.get(start - 1..end - 1)?.concat();
        if !record.ends_with('\n') {
            record.push('\n');
        }
        records.push(record);
    }
    let is_object =
        |record: &String| record.trim().starts_with('{') && record.trim().ends_with('}');
    let is_array =
        format == Format::Json && !(header.trim().is_empty() && records.iter().all(is_object));
    (!is_array).then_some((header, records))
}
