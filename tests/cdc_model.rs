//! AUTO CDC against a plain model, over random feeds in random order, split into random updates.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::path::Path;

use itertools::{Itertools, iproduct};
use proptest::collection::vec;
use proptest::option;
use proptest::prelude::{Just, Strategy, prop_assert, prop_assert_eq, prop_oneof};
use proptest::test_runner::TestCaseError;

use crate::support::{Host, OTHER_DIALECT, Project, Vectors, seeded};

/// A row of the feed.
#[derive(Debug, Clone)]
struct Event {
    key: Option<u8>,
    sequence: u8,
    /// `U` for an upsert, `D` for a delete and `T` for a truncate.
    operation: char,
    a: Option<u8>,
    b: Option<u8>,
}

/// A row of a target: the values that a key had from one sequence up to another.
struct Version {
    key: Option<u8>,
    a: Option<u8>,
    b: Option<u8>,
    start: u8,
    end: Option<u8>,
}

/// The columns in which an event's NULL leaves the old value.
#[derive(Debug, Clone, Copy, PartialEq)]
enum IgnoreNulls {
    Nowhere,
    Everywhere,
    OnlyInA,
}

/// The type of `SEQUENCE BY`. Only by a plain one does an update leave old history unread.
#[derive(Debug, Clone, Copy)]
enum Sequence {
    Int,
    Struct,
}

impl Sequence {
    fn clause(self) -> &'static str {
        match self {
            Self::Int => "SEQUENCE BY sequence",
            Self::Struct => "SEQUENCE BY STRUCT(sequence DIV 4, sequence % 4)",
        }
    }

    /// An event's sequence as a target shows it.
    fn shown(self, sequence: Option<u8>) -> String {
        match (self, sequence) {
            (Self::Struct, Some(sequence)) => format!("{{{}, {}}}", sequence / 4, sequence % 4),
            _ => sql(sequence),
        }
    }
}

/// The options of a flow.
#[derive(Debug, Clone, Copy)]
struct Target {
    keeps_history: bool,
    ignore_nulls: IgnoreNulls,
    /// Whether a change to `b` alone starts a new version.
    tracks_b: bool,
    deletes: bool,
    truncates: bool,
    sequence: Sequence,
    vectors: Vectors,
}

/// Every combination of the other options that is allowed.
fn targets(sequence: Sequence, vectors: Vectors) -> Vec<Target> {
    use IgnoreNulls::{Everywhere, Nowhere, OnlyInA};

    let options = iproduct!(
        [false, true],
        [Nowhere, Everywhere, OnlyInA],
        [false, true],
        [true, false]
    );
    let mut targets = Vec::new();
    // Each SCD type has one clause of its own: truncates for type 1, and TRACK HISTORY for type 2.
    for (keeps_history, ignore_nulls, has_own_clause, deletes) in options {
        if deletes || ignore_nulls == Nowhere {
            targets.push(Target {
                keeps_history,
                ignore_nulls,
                tracks_b: !(keeps_history && has_own_clause),
                deletes,
                truncates: !keeps_history && has_own_clause,
                sequence,
                vectors,
            });
        }
    }
    targets
}

impl Target {
    fn definition(&self, name: &str) -> String {
        let mut clauses = vec!["KEYS (key)"];
        match self.ignore_nulls {
            IgnoreNulls::Nowhere => {}
            IgnoreNulls::Everywhere => clauses.push("IGNORE NULL UPDATES"),
            IgnoreNulls::OnlyInA => clauses.push("IGNORE NULL UPDATES ON (a)"),
        }
        if self.deletes {
            clauses.push("APPLY AS DELETE WHEN operation = 'D'");
        }
        if self.truncates {
            clauses.push("APPLY AS TRUNCATE WHEN operation = 'T'");
        }
        clauses.push(self.sequence.clause());
        clauses.push("COLUMNS * EXCEPT (sequence, operation)");
        if self.keeps_history {
            clauses.push("STORED AS SCD TYPE 2");
        }
        if !self.tracks_b {
            clauses.push("TRACK HISTORY ON * EXCEPT (b)");
        }
        format!(
            "CREATE STREAMING TABLE {name} {}; APPLY CHANGES INTO {name} FROM STREAM(feed) {};\n",
            self.vectors.clause(),
            clauses.join(" ")
        )
    }

    /// The model: replay each key's events in the order of their sequence.
    fn expected(&self, feed: &[Event]) -> Vec<String> {
        let mut versions = Vec::new();
        for event in self.events_that_count(feed) {
            self.replay(event, &mut versions);
        }
        if !self.keeps_history {
            versions.retain(|version| version.end.is_none());
        }
        let rows = versions.iter().map(|version| self.row(version));
        rows.sorted().collect()
    }

    /// The events after the last truncate, by key and sequence. Of two that tie, the later counts.
    fn events_that_count<'a>(&self, feed: &'a [Event]) -> Vec<&'a Event> {
        let truncated_at = feed
            .iter()
            .filter(|event| self.truncates && event.operation == 'T')
            .map(|event| event.sequence)
            .max();
        let mut in_order = BTreeMap::new();
        for event in feed {
            if truncated_at.is_none_or(|truncated_at| event.sequence > truncated_at) {
                in_order.insert((event.key, event.sequence), event);
            }
        }
        in_order.into_values().collect()
    }

    /// Applies an event to `versions`, which end with the latest of its key if that has any.
    fn replay(&self, event: &Event, versions: &mut Vec<Version>) {
        let Event {
            key,
            sequence,
            mut a,
            mut b,
            ..
        } = *event;
        let is_delete = self.deletes && event.operation == 'D';
        if let Some(open) = versions.last_mut()
            && open.key == key
            && open.end.is_none()
        {
            if self.ignore_nulls != IgnoreNulls::Nowhere {
                a = a.or(open.a);
            }
            if self.ignore_nulls == IgnoreNulls::Everywhere {
                b = b.or(open.b);
            }
            let is_tracked_change = a != open.a || (self.tracks_b && b != open.b);
            if !is_delete && !is_tracked_change {
                open.b = b;
                return;
            }
            open.end = Some(sequence);
        }
        if !is_delete {
            versions.push(Version {
                key,
                a,
                b,
                start: sequence,
                end: None,
            });
        }
    }

    /// A version as [`Project::sql`] gives it.
    fn row(&self, version: &Version) -> String {
        let mut values = vec![sql(version.key), sql(version.a), sql(version.b)];
        if self.keeps_history {
            values.push(self.sequence.shown(Some(version.start)));
            values.push(self.sequence.shown(version.end));
        }
        values.join(", ")
    }
}

fn sql(value: Option<u8>) -> String {
    match value {
        Some(value) => value.to_string(),
        None => "NULL".into(),
    }
}

/// Few keys, sequences and values, so that ties, replays and runs of equal values are common.
fn event() -> impl Strategy<Value = Event> {
    let key = option::weighted(0.8, 0..2u8);
    let operation = prop_oneof![14 => Just('U'), 5 => Just('D'), 1 => Just('T')];
    let value = || option::weighted(0.7, 0..2u8);
    let parts = (key, 0..14u8, operation, [value(), value()]);
    parts.prop_map(|(key, sequence, operation, [a, b])| Event {
        key,
        sequence,
        operation,
        a,
        b,
    })
}

/// The statement that adds events to the feed in one commit.
fn insert(events: &[Event]) -> String {
    let row = |event: &Event| {
        let values = [event.key, event.a, event.b].map(sql).join(", ");
        format!("({values}, {}, '{}')", event.sequence, event.operation)
    };
    let rows = events.iter().map(row).join(", ");
    format!("INSERT INTO feed VALUES {rows};")
}

/// Events of further keys, which no later one changes or truncates. Without their rows, most files
/// would lose too many to be left with a vector.
fn bystanders() -> Vec<Event> {
    let event = |key| Event {
        key: Some(key),
        sequence: 14,
        operation: 'U',
        a: Some(key),
        b: None,
    };
    (2..6).map(event).collect()
}

/// What the targets' folders show of one run of the model.
struct Traces {
    has_vectors: bool,
    /// Whether an update has left a target with fewer files of events.
    has_merged_runs: bool,
}

/// Checks each target after each update.
fn play(
    settings: &[(&str, &str)],
    targets: &[Target],
    mut updates: Vec<Vec<Event>>,
) -> Result<Traces, TestCaseError> {
    let name = |index: usize| format!("t{index}");
    let pipeline = targets
        .iter()
        .enumerate()
        .map(|(index, target)| target.definition(&name(index)))
        .join("");
    let mut project = Project::new(Host::Journal);
    project.configure(settings);
    project.put("transformations/cdc.sql", pipeline);
    project.sql("CREATE TABLE feed (key INT, a INT, b INT, sequence INT, operation STRING)");
    if targets[0].vectors == Vectors::Forced {
        updates[0].extend(bystanders());
    }

    let mut traces = Traces {
        has_vectors: false,
        has_merged_runs: false,
    };
    let mut feed = Vec::new();
    let mut event_files = vec![0; targets.len()];
    for events in updates {
        // Several commits, since ties are decided by commit and then by row.
        project.sql(&events.chunks(5).map(insert).join(""));
        project.run();
        feed.extend(events);
        for (index, target) in targets.iter().enumerate() {
            let rows = project.sorted_rows(&format!("SELECT * FROM {}", name(index)));
            prop_assert_eq!(rows, target.expected(&feed), "{}", target.definition("t"));

            let folder = project.folder_of(&name(index));
            let files = folder.state_files().len();
            traces.has_vectors |= !folder.vector_files().is_empty();
            traces.has_merged_runs |= files < event_files[index];
            event_files[index] = files;
        }
    }
    Ok(traces)
}

/// A case has four runs, each with a feed of its own: by either sequence, with and without vectors.
fn check(settings: &[(&str, &str)], cases: u32) {
    let has_met_vectors = Cell::new(false);
    let check = |feeds: Vec<Vec<Vec<Event>>>| {
        let variants = iproduct!([Sequence::Int, Sequence::Struct], Vectors::BOTH);
        for ((sequence, vectors), updates) in variants.zip_eq(feeds) {
            let traces = play(settings, &targets(sequence, vectors), updates)?;
            if traces.has_vectors {
                prop_assert_eq!(vectors, Vectors::Forced);
                has_met_vectors.set(true);
            }
        }
        Ok(())
    };
    let updates = vec(vec(event(), 1..10), 2..5);
    seeded(cases).run(&vec(updates, 4), check).unwrap();
    assert!(has_met_vectors.get());
}

#[test]
fn targets_follow_the_model_after_every_update() {
    check(&[], 2);
}

#[test]
fn they_do_in_another_dialect() {
    check(&OTHER_DIALECT, 1);
}

/// Each update adds a run of events, and the ninth merges them. The later ones read what it wrote.
fn check_many_updates(sequence: Sequence, vectors: Vectors) {
    let mut targets = targets(sequence, vectors);
    targets.retain(|target| target.deletes && target.ignore_nulls != IgnoreNulls::OnlyInA);
    let check = |updates: Vec<Vec<Event>>| {
        let traces = play(&[], &targets, updates)?;
        prop_assert!(traces.has_merged_runs);
        prop_assert_eq!(traces.has_vectors, vectors == Vectors::Forced);
        Ok(())
    };
    seeded(1).run(&vec(vec(event(), 2..5), 12), check).unwrap();
}

#[test]
fn they_do_after_their_runs_are_merged() {
    check_many_updates(Sequence::Struct, Vectors::Unasked);
}

#[test]
fn they_do_with_vectors_after_their_runs_are_merged() {
    check_many_updates(Sequence::Int, Vectors::Forced);
}

/// The keys span several batches, so this also covers what the small feeds above cannot. The target
/// is large enough to take vectors by itself.
#[test]
fn a_change_to_one_key_rewrites_no_file() {
    let mut project = Project::new(Host::Journal);
    project.put(
        "transformations/cdc.sql",
        "CREATE STREAMING TABLE t;
         APPLY CHANGES INTO t FROM STREAM(feed) KEYS (id) SEQUENCE BY at STORED AS SCD TYPE 2",
    );
    project.sql("CREATE TABLE feed AS SELECT id DIV 3 AS id, id % 3 * 10 AS at FROM range(105000)");
    project.run();
    let folder = project.folder_of("t");
    let old_events = folder.state_files();
    assert!(!old_events.is_empty());

    project.sql("INSERT INTO feed VALUES (17000, 5)");
    assert_eq!(project.run()["datasets"][0]["rows_written"], 2);
    assert_eq!(
        project.sql("SELECT __START_AT, __END_AT FROM t WHERE id = 17000 ORDER BY 1"),
        ["0, 5", "5, 10", "10, 20", "20, NULL"]
    );
    assert_eq!(
        project.sql("SELECT count(*), count(__END_AT) FROM t"),
        ["105001, 70001"]
    );

    let rows_in = |file: &Path| format!("SELECT id FROM parquet.`{}`", file.display());
    assert_eq!(project.marked_rows("t"), [1, 0]);
    assert_eq!(project.sql(&rows_in(&folder.data_files()[1])), ["17000"; 2]);

    let mut new_events = folder.state_files();
    assert_eq!(new_events.len(), old_events.len() + 1);
    new_events.retain(|file| !old_events.contains(file));
    assert_eq!(new_events.len(), 1, "the earlier run should stay as it is");
    assert_eq!(project.sql(&rows_in(&new_events[0])), ["17000"]);
}
