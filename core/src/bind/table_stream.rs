//! A table as a stream: the rows that were added since the flow last read it.

use std::collections::HashSet;

use async_trait::async_trait;
use lakeloom_sql::diagnostic::span::Span;
use lakeloom_sql::diagnostic::{Error, Kind, Result, bail, count};
use lakeloom_sql::name::SchemaName;
use lakeloom_sql::relation::Relation;
use lakeloom_sql::syntax::ast::{AsOf, Input};

use super::history::TimeBound;
use super::{Binder, Purpose, missing_stream};
use crate::request::Request;
use crate::sources::files::StatedOptions;
use crate::sources::stream::{FileLimit, StreamBatch, StreamSource};
use crate::storage::progress::Offset;
use crate::storage::table::{Commit, DataFile, Snapshot, changes, row_count, scan, statistics};

/// The options of `STREAM(table) WITH (...)`.
pub(super) struct StreamOptions {
    place: Span,
    /// Whether the stream gives the table's changes, and not its rows.
    pub change_feed: bool,
    /// Whether to pass over every commit that does more than append.
    skip_changes: bool,
    /// Whether to pass over the commits that only remove files.
    ignore_deletes: bool,
    /// Whether to read the files that any commit adds, even if their rows have come before.
    ignore_changes: bool,
    starting_version: Option<String>,
    starting_time: Option<String>,
    limit: FileLimit,
}

impl StreamOptions {
    fn new(mut given: StatedOptions, place: &Span) -> Result<Self> {
        let mut options = Self {
            place: place.clone(),
            change_feed: given
                .flag("readChangeFeed readChangeData")?
                .unwrap_or(false),
            skip_changes: given.flag("skipChangeCommits")?.unwrap_or(false),
            ignore_deletes: given.flag("ignoreDeletes")?.unwrap_or(false),
            ignore_changes: given.flag("ignoreChanges")?.unwrap_or(false),
            starting_version: given.text("startingVersion")?,
            starting_time: given.text("startingTimestamp")?,
            limit: FileLimit::take(&mut given)?,
        };
        if given.flag("withEventTimeOrder")? == Some(true) {
            // In one batch, no row is late.
            options.limit = FileLimit::default();
        }
        given.finish("checkpointLocation")?;
        Ok(options)
    }
}

impl Binder<'_> {
    /// The options of a table as an input. Only a stream may have any, and it has no AS OF.
    pub(super) fn stream_options(
        &mut self,
        as_of: Option<&AsOf>,
        input: &Input,
        schema: &SchemaName,
    ) -> Result<StreamOptions> {
        if input.stream && as_of.is_some() {
            bail!(
                Invalid,
                "a stream has no AS OF; to start it at a version, use WITH (startingVersion = ...)"
            );
        }
        if !input.stream && !input.options.is_empty() {
            return Err(missing_stream(input, "these options are for a stream"));
        }
        let given = StatedOptions::new(self.options(input, schema)?);
        StreamOptions::new(given, &input.span)
    }

    /// The rows or changes that the flow has not read yet.
    pub(super) async fn stream(
        &mut self,
        name: &str,
        table: Snapshot,
        options: &StreamOptions,
    ) -> Result<Relation> {
        if options.change_feed {
            self.note_missing_feed(name, &table);
        }
        self.rewind(name, &table)?;
        let mut first_version = None;
        if self.purpose != Purpose::Planning && !self.offsets.contains_key(name) {
            first_version = self.first_version(&table, options).await?;
        }
        let limit = if self.minds_limits {
            options.limit
        } else {
            FileLimit::default()
        };
        let source = TableStream {
            request: self.request,
            name,
            table,
            options,
            first_version,
            limit,
        };
        self.read_stream(name, name.to_owned(), &source).await
    }

    /// The version at which the options have a new stream start.
    async fn first_version(
        &self,
        table: &Snapshot,
        options: &StreamOptions,
    ) -> Result<Option<u64>> {
        Ok(Some(
            match (&options.starting_version, &options.starting_time) {
                (Some(version), _) if version.eq_ignore_ascii_case("latest") => table.version + 1,
                (Some(version), _) => version
                    .parse()
                    .map_err(|_| Kind::Type.error("`startingVersion` is a number, or 'latest'"))?,
                (None, Some(time)) => self.version_at(table, time, TimeBound::Start).await?,
                (None, None) => return Ok(None),
            },
        ))
    }
}

struct TableStream<'a> {
    request: &'a Request,
    name: &'a str,
    table: Snapshot,
    options: &'a StreamOptions,
    first_version: Option<u64>,
    limit: FileLimit,
}

#[async_trait]
impl StreamSource for TableStream<'_> {
    async fn preview(&self, _: Option<&Offset>) -> Result<StreamBatch> {
        if self.options.change_feed {
            self.changes(Vec::new()).await
        } else {
            self.rows(Vec::new()).await
        }
    }

    async fn next_batch(&self, from: Option<&Offset>) -> Result<StreamBatch> {
        let commits = self.unread_commits(from).await?;
        if self.options.change_feed {
            return self.changes(commits).await;
        }
        let mut files = match from {
            Some(Offset::Table { backlog, .. }) => backlog.clone(),
            _ => Vec::new(),
        };
        files.extend(appended_files(self.name, commits, self.options)?);
        self.rows(files).await
    }
}

impl TableStream<'_> {
    /// The rows of as many of these unread files as the limit allows.
    async fn rows(&self, mut files: Vec<DataFile>) -> Result<StreamBatch> {
        let table = &self.table;
        let news = (!files.is_empty()).then(|| count(row_count(&files), "new row"));
        let later = files.split_off(self.limit.admits(files.iter().map(|file| file.size)));
        check_not_vacuumed(self.name, table, &files).await?;
        let end = Offset::Table {
            id: table.metadata.id.clone(),
            version: table.version,
            mark: Some(table.mark()),
            backlog: later.iter().map(statistics::without_values).collect(),
        };
        let rows = scan::read(&table.root, &table.metadata, &files)?;
        let batch = StreamBatch::of(rows, row_count(&files), "row", Some(end));
        Ok(StreamBatch {
            news,
            has_more: !later.is_empty(),
            ..batch
        })
    }

    /// The changes of as many of these commits as the limit allows. No commit is split.
    async fn changes(&self, mut commits: Vec<(u64, Commit)>) -> Result<StreamBatch> {
        let table = &self.table;
        let mut admitted = self
            .limit
            .admits(feed_files(&commits).iter().map(|file| file.size));
        let mut taken = 0;
        for commit in &commits {
            let files = feed_files(std::slice::from_ref(commit)).len();
            if admitted == 0 && files > 0 {
                break;
            }
            admitted = admitted.saturating_sub(files);
            taken += 1;
        }
        let later = commits.split_off(taken);
        let end = Offset::Table {
            id: table.metadata.id.clone(),
            version: later
                .first()
                .map_or(table.version, |(version, _)| version.saturating_sub(1)),
            mark: Some(table.mark_before(&later)),
            backlog: Vec::new(),
        };
        commits.retain(|(_, commit)| commit.changes_rows());
        let files = feed_files(&commits);
        check_not_vacuumed(self.name, table, &files).await?;
        let batch = StreamBatch::of(
            changes::feed(table, &commits)?,
            row_count(&files),
            "row",
            Some(end),
        );
        let news = (!files.is_empty()).then(|| "changes".to_owned());
        Ok(StreamBatch {
            news,
            has_more: !later.is_empty(),
            ..batch
        })
    }

    /// The commits after the stream's offset, each with its version.
    async fn unread_commits(&self, from: Option<&Offset>) -> Result<Vec<(u64, Commit)>> {
        let Self { name, table, .. } = self;
        let Some(offset) = from else {
            return self.first_commits().await;
        };
        let version = match offset {
            Offset::Table { id, version, .. } if *id == table.metadata.id => *version,
            _ => bail!(
                Progress,
                "`{name}` was dropped and created again since this stream last read it"
            ),
        };
        if version > table.version {
            bail!(
                Progress,
                "the log of `{name}` has lost version {version}, which this stream has read"
            );
        }
        let store = self.request.tables.store();
        let commits = changes::commits(store, table, version + 1..=table.version).await?;
        offset.check_history(name, table, &commits)?;
        Ok(commits)
    }

    /// The commits that a new stream starts with.
    async fn first_commits(&self) -> Result<Vec<(u64, Commit)>> {
        let table = &self.table;
        match self.first_version {
            Some(first) => {
                changes::commits(self.request.tables.store(), table, first..=table.version).await
            }
            // A new stream starts with the table as it stands, whatever its history.
            None => Ok(vec![(table.version, self.as_one_commit(table).await?)]),
        }
    }

    /// A commit that adds all of a table's files, at the time of its latest version.
    async fn as_one_commit(&self, table: &Snapshot) -> Result<Commit> {
        let store = self.request.tables.store();
        let timestamp = match store.commit_at(&table.root, table.version).await? {
            Some(latest) => latest.timestamp,
            None => self.request.now,
        };
        Ok(Commit {
            timestamp,
            added: table.files.to_vec(),
            ..Commit::default()
        })
    }
}

/// The files that the change feed of these commits is read from.
fn feed_files(commits: &[(u64, Commit)]) -> Vec<DataFile> {
    let mut files = Vec::new();
    for (_, commit) in commits.iter().filter(|(_, commit)| commit.changes_rows()) {
        if commit.changes.is_empty() {
            files.extend_from_slice(&commit.removed);
            files.extend_from_slice(&commit.added);
        } else {
            files.extend_from_slice(&commit.changes);
        }
    }
    files
}

/// The files that these commits append. A commit that does more is an error, unless the options
/// say what to do with it.
fn appended_files(
    name: &str,
    commits: Vec<(u64, Commit)>,
    options: &StreamOptions,
) -> Result<Vec<DataFile>> {
    let mut files = Vec::new();
    for (version, commit) in commits
        .into_iter()
        .filter(|(_, commit)| commit.changes_rows())
    {
        // RESTORE brings back rows that the stream has had.
        let only_appends = commit.removed.is_empty() && commit.operation != "RESTORE";
        let only_deletes = commit.added.is_empty();
        let may_skip = options.skip_changes || (only_deletes && options.ignore_deletes);
        if only_appends || options.ignore_changes {
            files.extend(commit.added);
        } else if !may_skip {
            return Err(not_append_only(name, version, &commit, &options.place));
        }
    }
    Ok(files)
}

async fn check_not_vacuumed(name: &str, table: &Snapshot, files: &[DataFile]) -> Result<()> {
    // Only a file that the table has let go of can have been vacuumed.
    let current: HashSet<_> = table.files.iter().flat_map(DataFile::paths).collect();
    for path in files.iter().flat_map(DataFile::paths) {
        if !current.contains(&path) && table.root.join(&path)?.metadata().await?.is_none() {
            bail!(
                Progress,
                "VACUUM has removed files of `{name}` that this stream had yet to read"
            );
        }
    }
    Ok(())
}

fn not_append_only(name: &str, version: u64, commit: &Commit, place: &Span) -> Error {
    let culprit = format!("version {version} of `{name}` ({})", commit.operation);
    let message =
        format!("a stream needs an append-only source, but {culprit} changed or removed rows");
    Kind::Progress
        .error(message)
        .at(place)
        .help_in(
            "to pass over such commits, add WITH (skipChangeCommits = true) after the source",
            r#"to pass over such commits, read it with `.option("skipChangeCommits", True)`"#,
        )
        .help_in(
            "to follow them, use a materialized view, \
             or AUTO CDC from the source WITH (readChangeFeed = true)",
            "to follow them, use a materialized view, \
             or a CDC flow with `.option(\"readChangeFeed\", True)`",
        )
}
