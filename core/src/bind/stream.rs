//! A table as a stream: the rows that were added since the flow last read it.

use std::collections::HashSet;
use std::sync::Arc;

use lakeloom_sql::diagnostic::span::Span;
use lakeloom_sql::diagnostic::{Error, Kind, Result, bail, count};
use lakeloom_sql::relation::Relation;

use super::{Binder, Purpose};
use crate::sources::files::StatedOptions;
use crate::storage::progress::Offset;
use crate::storage::table::{Commit, Snapshot, changes, row_count, scan};

pub(super) struct StreamOptions {
    place: Span,
    pub change_feed: bool,
    skip_changes: bool,
    ignore_deletes: bool,
    ignore_changes: bool,
    starting_version: Option<String>,
    starting_time: Option<String>,
}

impl StreamOptions {
    pub(super) fn new(mut given: StatedOptions, place: &Span) -> Result<Self> {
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
        given
            .finish("maxFilesPerTrigger maxBytesPerTrigger withEventTimeOrder")
            .map(|()| options)
    }
}

impl Binder<'_> {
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
        self.reads
            .offsets
            .insert(name.to_owned(), Offset::of(&table));
        let (rows, files) = if options.change_feed {
            self.note_missing_feed(name, &table);
            let files = commits.iter().flat_map(|(_, it)| {
                if it.changes.is_empty() {
                    [&it.removed[..], &it.added].concat()
                } else {
                    it.changes.clone()
                }
            });
            (changes::feed(&table, &commits)?, files.collect())
        } else {
            let mut added = Vec::new();
            for (version, commit) in commits {
                // RESTORE brings back rows that the stream has had.
                let only_appends = commit.removed.is_empty() && commit.operation != "RESTORE";
                match (
                    only_appends || options.ignore_changes,
                    commit.added.is_empty(),
                ) {
                    (true, _) => added.extend(commit.added),
                    (false, only_deletes)
                        if options.skip_changes || (only_deletes && options.ignore_deletes) => {}
                    _ => return Err(not_append_only(name, version, &commit, &options.place)),
                }
            }
            (scan::read(&table.root, &table.metadata, &added)?, added)
        };
        // Only a file that the table has let go of can have been vacuumed.
        let current: HashSet<_> = table.files.iter().map(|file| &file.path).collect();
        for file in files.iter().filter(|file| !current.contains(&file.path)) {
            if table.root.join(&file.path)?.metadata().await?.is_none() {
                bail!(
                    Progress,
                    "VACUUM has removed files of `{name}` that this stream had yet to read"
                );
            }
        }
        if !files.is_empty() {
            let news = if options.change_feed {
                "changes".to_owned()
            } else {
                count(row_count(&files), "new row")
            };
            self.reads.news.push(format!("{news} in {name}"));
        }
        self.reads
            .rows
            .insert(name.to_owned(), Arc::new(row_count(&files).into()));
        Ok(rows)
    }

    async fn unread_commits(
        &self,
        name: &str,
        table: &Snapshot,
        options: &StreamOptions,
    ) -> Result<Vec<(u64, Commit)>> {
        let store = self.request.tables.store();
        let first = match (
            self.offsets.get(name),
            options.starting_version.as_deref(),
            &options.starting_time,
        ) {
            (Some(offset @ Offset::Table { id, version, .. }), ..) if *id == table.metadata.id => {
                if *version > table.version {
                    bail!(
                        Progress,
                        "the log of `{name}` has lost version {version}, which this stream has read"
                    );
                }
                let commits = changes::commits(store, table, version + 1..=table.version).await?;
                return offset
                    .check_history(name, table, &commits)
                    .map(|()| commits);
            }
            (Some(_), ..) => bail!(
                Progress,
                "`{name}` was dropped and created again since this stream last read it"
            ),
            (None, Some(version), _) if version.eq_ignore_ascii_case("latest") => table.version + 1,
            (None, Some(version), _) => version
                .parse()
                .map_err(|_| Kind::Type.error("`startingVersion` is a number, or 'latest'"))?,
            (None, None, Some(time)) => self.version_at(table, time, true).await?,
            // A new stream starts with the table as it stands, whatever its history.
            (None, None, None) => {
                let timestamp = store
                    .commit_at(&table.root, table.version)
                    .await?
                    .map_or(self.request.now, |it| it.timestamp);
                return Ok(vec![(
                    table.version,
                    Commit {
                        timestamp,
                        added: table.files.to_vec(),
                        ..Commit::default()
                    },
                )]);
            }
        };
        changes::commits(store, table, first..=table.version).await
    }
}

fn not_append_only(name: &str, version: u64, commit: &Commit, place: &Span) -> Error {
    let culprit = format!("version {version} of `{name}` ({})", commit.operation);
    Kind::Progress
        .error(format!("a stream needs an append-only source, but {culprit} changed or removed rows"))
        .at(place)
        .help_in(
            "to pass over such commits, add WITH (skipChangeCommits = true) after the source",
            r#"to pass over such commits, read it with `.option("skipChangeCommits", True)`"#,
        )
        .help_in(
            "to follow them, use a materialized view, or AUTO CDC from the source WITH (readChangeFeed = true)",
            r#"to follow them, use a materialized view, or a CDC flow with `.option("readChangeFeed", True)`"#,
        )
}
