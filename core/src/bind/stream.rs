//! A table as a stream: the rows that were added since the flow last read it.

use std::collections::HashSet;

use lakeloom_sql::diagnostic::span::Span;
use lakeloom_sql::diagnostic::{Error, Kind, Result, bail, count};
use lakeloom_sql::name::SchemaName;
use lakeloom_sql::relation::{Delivery, Relation};
use lakeloom_sql::syntax::ast::{AsOf, Input, Source};

use super::history::TimeBound;
use super::{Binder, Purpose};
use crate::sources::files::StatedOptions;
use crate::storage::progress::Offset;
use crate::storage::table::{Commit, DataFile, Snapshot, changes, row_count, scan};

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
}

impl StreamOptions {
    fn new(mut given: StatedOptions, place: &Span) -> Result<Self> {
        let options = Self {
            place: place.clone(),
            change_feed: given
                .flag("readChangeFeed readChangeData")?
                .unwrap_or(false),
            skip_changes: given.flag("skipChangeCommits")?.unwrap_or(false),
            ignore_deletes: given.flag("ignoreDeletes")?.unwrap_or(false),
            ignore_changes: given.flag("ignoreChanges")?.unwrap_or(false),
            starting_version: given.text("startingVersion")?,
            starting_time: given.text("startingTimestamp")?,
        };
        given.finish("maxFilesPerTrigger maxBytesPerTrigger withEventTimeOrder")?;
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

    /// The rows or changes that the flow has not read yet. Only a refresh gets any.
    pub(super) async fn stream(
        &mut self,
        name: &str,
        table: Snapshot,
        options: &StreamOptions,
    ) -> Result<Relation> {
        let mut commits = if self.purpose == Purpose::Refresh {
            self.unread_commits(name, &table, options).await?
        } else {
            Vec::new()
        };
        commits.retain(|(_, commit)| commit.changes_rows());
        let offset = Offset::of(&table);
        self.reads.offsets.insert(name.to_owned(), offset);

        let (rows, files) = if options.change_feed {
            self.note_missing_feed(name, &table);
            (changes::feed(&table, &commits)?, feed_files(&commits))
        } else {
            let added = appended_files(name, commits, options)?;
            (scan::read(&table.root, &table.metadata, &added)?, added)
        };
        check_not_vacuumed(name, &table, &files).await?;

        let new_rows = row_count(&files);
        if !files.is_empty() {
            let what = if options.change_feed {
                "changes".to_owned()
            } else {
                count(new_rows, "new row")
            };
            self.reads.arrivals.push(format!("{what} in {name}"));
        }
        self.reads.set_row_count(name, new_rows);
        Ok(rows)
    }

    /// The commits after the stream's offset, each with its version.
    async fn unread_commits(
        &self,
        name: &str,
        table: &Snapshot,
        options: &StreamOptions,
    ) -> Result<Vec<(u64, Commit)>> {
        let Some(offset) = self.offsets.get(name) else {
            return self.first_commits(table, options).await;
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
    async fn first_commits(
        &self,
        table: &Snapshot,
        options: &StreamOptions,
    ) -> Result<Vec<(u64, Commit)>> {
        let first = match (&options.starting_version, &options.starting_time) {
            (Some(version), _) if version.eq_ignore_ascii_case("latest") => table.version + 1,
            (Some(version), _) => version
                .parse()
                .map_err(|_| Kind::Type.error("`startingVersion` is a number, or 'latest'"))?,
            (None, Some(time)) => self.version_at(table, time, TimeBound::Start).await?,
            // A new stream starts with the table as it stands, whatever its history.
            (None, None) => return Ok(vec![(table.version, self.as_one_commit(table).await?)]),
        };
        changes::commits(self.request.tables.store(), table, first..=table.version).await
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
    for (_, commit) in commits {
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
    for (version, commit) in commits {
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

/// How the rows of a table or of files arrive, when `input` reads them.
pub(super) fn delivery_of(input: &Input) -> Delivery {
    if input.stream {
        Delivery::Append
    } else {
        Delivery::Batch
    }
}

/// The error for an input that needs STREAM. Its help shows the line with that word.
pub(crate) fn missing_stream(input: &Input, message: &str) -> Error {
    let corrected = match input.source {
        Source::Table { .. } | Source::Delta { .. } => format!("STREAM({})", input.span.text()),
        Source::Function { .. } => format!("STREAM {}", input.span.text()),
    };
    let help = format!("write: {}", input.span.line_with(&corrected));
    let error = Kind::Invalid.error(message).at(&input.span);
    error.help_in(help, "read it with `spark.readStream`")
}

/// The error for an input that cannot be a stream. Its help shows the line without STREAM.
pub(crate) fn misplaced_stream(input: &Input, message: &str) -> Error {
    let help = match &input.source {
        Source::Function { name, .. } if name.name == "cloud_files" => {
            "`cloud_files` always streams; `read_files` reads all files".into()
        }
        _ => {
            let corrected = without_stream(input.span.text());
            format!("write: {}", input.span.line_with(corrected))
        }
    };
    let error = Kind::Invalid.error(message).at(&input.span);
    error.help_in(help, "read it with `spark.read`")
}

/// The `x` in `STREAM x` or `STREAM(x)`.
fn without_stream(text: &str) -> &str {
    let source = match text.split_at_checked("stream".len()) {
        Some((word, rest)) if word.eq_ignore_ascii_case("stream") => rest.trim(),
        _ => text,
    };
    let enclosed = source
        .strip_prefix('(')
        .and_then(|rest| rest.strip_suffix(')'));
    enclosed.unwrap_or(source).trim()
}
