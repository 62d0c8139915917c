//! AUTO CDC against a plain model, over random feeds in random order, split into random updates.

use std::collections::BTreeMap;

use itertools::{Itertools, iproduct};
use lakeloom::machine::block_on;
use proptest::collection::vec;
use proptest::option;
use proptest::prelude::{Just, Strategy, prop_assert_eq, prop_oneof};

use crate::support::{Host, OTHER_DIALECT, Project, seeded};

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

/// The options of a flow.
#[derive(Debug, Clone, Copy)]
struct Target {
    keeps_history: bool,
    ignore_nulls: IgnoreNulls,
    /// Whether a change to `b` alone starts a new version.
    tracks_b: bool,
    deletes: bool,
    truncates: bool,
}

/// Every combination of the options that is allowed.
fn targets() -> Vec<Target> {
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
        clauses.push("SEQUENCE BY STRUCT(sequence DIV 4, sequence % 4)");
        clauses.push("COLUMNS * EXCEPT (sequence, operation)");
        if self.keeps_history {
            clauses.push("STORED AS SCD TYPE 2");
        }
        if !self.tracks_b {
            clauses.push("TRACK HISTORY ON * EXCEPT (b)");
        }
        format!(
            "CREATE STREAMING TABLE {name}; APPLY CHANGES INTO {name} FROM STREAM(feed) {};\n",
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
            values.push(sequence_struct(Some(version.start)));
            values.push(sequence_struct(version.end));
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

/// A sequence as the struct that `SEQUENCE BY` makes of it.
fn sequence_struct(sequence: Option<u8>) -> String {
    match sequence {
        Some(sequence) => format!("{{{}, {}}}", sequence / 4, sequence % 4),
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

#[test]
fn targets_follow_the_model_after_every_update() {
    check(&[], 10);
}

#[test]
fn they_do_in_another_dialect() {
    check(&OTHER_DIALECT, 3);
}

fn check(settings: &[(&str, &str)], cases: u32) {
    let targets = targets();
    let pipeline = targets
        .iter()
        .enumerate()
        .map(|(index, target)| target.definition(&format!("t{index}")))
        .join("");
    let check = |updates: Vec<Vec<Event>>| {
        let mut project = Project::new(Host::Journal);
        project.configure(settings);
        project.put("transformations/cdc.sql", &pipeline);
        project.sql("CREATE TABLE feed (key INT, a INT, b INT, sequence INT, operation STRING)");
        let mut feed = Vec::new();
        for events in updates {
            // One or two commits, since ties are decided by commit and then by row.
            project.sql(&events.chunks(5).map(insert).join(""));
            project.run();
            feed.extend(events);
            for (index, target) in targets.iter().enumerate() {
                let rows = project.sorted_rows(&format!("SELECT * FROM t{index}"));
                prop_assert_eq!(rows, target.expected(&feed), "{}", target.definition("t"));
            }
        }
        Ok(())
    };
    let updates = vec(vec(event(), 1..10), 1..5);
    seeded(cases).run(&updates, check).unwrap();
}

/// The keys span several batches and files, so this also covers what the small feeds above cannot.
#[test]
fn a_change_to_one_key_rewrites_one_file() {
    let mut project = Project::new(Host::Journal);
    project.put(
        "transformations/cdc.sql",
        "CREATE STREAMING TABLE t;
         APPLY CHANGES INTO t FROM STREAM(feed) KEYS (id) SEQUENCE BY at STORED AS SCD TYPE 2",
    );
    project.sql("CREATE TABLE feed AS SELECT id DIV 3 AS id, id % 3 * 10 AS at FROM range(105000)");
    project.run();
    let before = data_files(&project);
    assert!(
        before.len() >= 6,
        "the rows and the events should each fill several files: {before:?}"
    );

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

    let mut rewritten = data_files(&project);
    rewritten.retain(|file| !before.contains(file) && !file.contains("/changes/"));
    assert!(
        (1..=4).contains(&rewritten.len()),
        "one full file of rows and one of events, each split in two: {rewritten:?}"
    );
}

/// The paths of all Parquet files that the table `t` has ever had.
fn data_files(project: &Project) -> Vec<String> {
    let Project::Native { folder, machine } = project else {
        unreachable!()
    };
    let lakehouse = machine.folder(&folder.path().join("lakehouse")).unwrap();
    let files = block_on(|| lakehouse.list()).unwrap().unwrap();
    files
        .iter()
        .map(|file| file.location.to_string())
        .filter(|path| path.contains("/default/t-") && path.ends_with(".parquet"))
        .collect()
}
