//! AUTO CDC against a plain model, over random feeds in random order, split into random updates.

use std::collections::BTreeMap;

use itertools::Itertools;
use proptest::collection::vec;
use proptest::prelude::*;
use serde_json::json;

use crate::support::{Host, OTHER_DIALECT, Project, seeded};

type Payload = [Option<u8>; 2];

#[derive(Debug, Clone)]
struct Event {
    key: Option<u8>,
    sequence: u8,
    operation: char,
    payload: Payload,
}

#[derive(Debug, Clone, Copy)]
struct Target {
    keeps_history: bool,
    /// For the columns `a` and `b`.
    ignores_nulls: [bool; 2],
    tracks_b: bool,
    deletes: bool,
    truncates: bool,
}

/// Every combination of the options that is allowed.
fn targets() -> Vec<Target> {
    let options = itertools::iproduct!(
        [false, true],
        [[false, false], [true, true], [true, false]],
        [false, true],
        [true, false]
    );
    let target = |(keeps_history, ignores_nulls, variant, deletes): (bool, _, bool, _)| Target {
        keeps_history,
        ignores_nulls,
        deletes,
        tracks_b: !(keeps_history && variant),
        truncates: !keeps_history && variant,
    };
    options
        .map(target)
        .filter(|target| target.deletes || target.ignores_nulls == [false, false])
        .collect()
}

impl Target {
    fn definition(&self, name: &str) -> String {
        let clause = |is_on: bool, text: &'static str| if is_on { text } else { "" };
        let clauses = [
            clause(self.ignores_nulls[0], "IGNORE NULL UPDATES"),
            clause(self.ignores_nulls == [true, false], "ON (a)"),
            clause(self.deletes, "APPLY AS DELETE WHEN operation = 'D'"),
            clause(self.truncates, "APPLY AS TRUNCATE WHEN operation = 'T'"),
            "SEQUENCE BY STRUCT(sequence DIV 4, sequence % 4) COLUMNS * EXCEPT (sequence, operation)",
            clause(self.keeps_history, "STORED AS SCD TYPE 2"),
            clause(!self.tracks_b, "TRACK HISTORY ON * EXCEPT (b)"),
        ];
        format!(
            "CREATE STREAMING TABLE {name}; APPLY CHANGES INTO {name} FROM STREAM(feed) KEYS (key) {};\n",
            clauses.join(" ")
        )
    }

    /// The model: replay each key's events in the order of their sequence.
    fn expected(&self, feed: &[Event]) -> Vec<String> {
        let is_truncate = |event: &&Event| self.truncates && event.operation == 'T';
        let truncated_at = feed
            .iter()
            .filter(is_truncate)
            .map(|event| event.sequence)
            .max();
        let survivors = feed
            .iter()
            .filter(|event| Some(event.sequence) > truncated_at);
        let in_order: BTreeMap<_, _> = survivors
            .map(|event| ((event.key, event.sequence), event))
            .collect();

        let mut versions: Vec<(Option<u8>, Payload, u8, Option<u8>)> = Vec::new();
        for event in in_order.values() {
            let open = versions
                .last_mut()
                .filter(|(key, _, _, end)| *key == event.key && end.is_none());
            let before = open.as_ref().map_or([None; 2], |(_, payload, ..)| *payload);
            let payload = [0, 1].map(|column| {
                event.payload[column].or(before[column].filter(|_| self.ignores_nulls[column]))
            });
            let is_delete = self.deletes && event.operation == 'D';
            match open {
                Some(open)
                    if !is_delete
                        && before[0] == payload[0]
                        && (before[1] == payload[1] || !self.tracks_b) =>
                {
                    open.1 = payload
                }
                open => {
                    open.into_iter()
                        .for_each(|open| open.3 = Some(event.sequence));
                    versions.extend((!is_delete).then_some((
                        event.key,
                        payload,
                        event.sequence,
                        None,
                    )));
                }
            }
        }
        let time = |sequence: Option<u8>| {
            sequence.map_or("NULL".into(), |it| format!("{{{}, {}}}", it / 4, it % 4))
        };
        let rows = versions
            .iter()
            .filter(|(.., end)| self.keeps_history || end.is_none())
            .map(|(key, [a, b], start, end)| {
                let history = if self.keeps_history {
                    format!(", {}, {}", time(Some(*start)), time(*end))
                } else {
                    String::new()
                };
                format!("{}, {}, {}{history}", sql(*key), sql(*a), sql(*b))
            });
        rows.sorted().collect()
    }
}

fn sql(value: Option<u8>) -> String {
    value.map_or("NULL".into(), |value| value.to_string())
}

/// Few keys, sequences and values, so that ties, replays and runs of equal values are common.
fn event() -> impl Strategy<Value = Event> {
    let value = || proptest::option::weighted(0.7, 0..2u8);
    let operation = prop_oneof![14 => Just('U'), 5 => Just('D'), 1 => Just('T')];
    (
        proptest::option::weighted(0.8, 0..2u8),
        0..14u8,
        operation,
        [value(), value()],
    )
        .prop_map(|(key, sequence, operation, payload)| Event {
            key,
            sequence,
            operation,
            payload,
        })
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
            let row = |it: &Event| {
                format!(
                    "({}, {}, {}, {}, '{}')",
                    sql(it.key),
                    sql(it.payload[0]),
                    sql(it.payload[1]),
                    it.sequence,
                    it.operation
                )
            };
            // One or two commits, since ties are decided by commit and then by row.
            project.sql(
                &events
                    .chunks(5)
                    .map(|commit| {
                        format!(
                            "INSERT INTO feed VALUES {};",
                            commit.iter().map(row).join(", ")
                        )
                    })
                    .join(""),
            );
            project.answer(json!({"type": "run"}));
            feed.extend(events);
            for (index, target) in targets.iter().enumerate() {
                let rows = project
                    .sql(&format!("SELECT * FROM t{index}"))
                    .into_iter()
                    .sorted()
                    .collect_vec();
                prop_assert_eq!(rows, target.expected(&feed), "{}", target.definition("t"));
            }
        }
        Ok(())
    };
    seeded(cases)
        .run(&vec(vec(event(), 1..10), 1..5), check)
        .unwrap();
}

/// The keys span several batches and files, so this also covers what the small feeds above cannot.
#[test]
fn a_change_to_one_key_rewrites_one_file() {
    let mut project = Project::new(Host::Journal);
    project.put("transformations/cdc.sql", "CREATE STREAMING TABLE t; APPLY CHANGES INTO t FROM STREAM(feed) KEYS (id) SEQUENCE BY at STORED AS SCD TYPE 2");
    project.sql("CREATE TABLE feed AS SELECT id DIV 3 AS id, id % 3 * 10 AS at FROM range(105000)");
    project.answer(json!({"type": "run"}));
    let before = data_files(&project);
    project.sql("INSERT INTO feed VALUES (17000, 5)");
    let report = project.answer(json!({"type": "run"}));

    assert_eq!(report["datasets"][0]["rows_written"], 2);
    assert_eq!(
        project.sql("SELECT __START_AT, __END_AT FROM t WHERE id = 17000 ORDER BY 1"),
        ["0, 5", "5, 10", "10, 20", "20, NULL"]
    );
    assert_eq!(
        project.sql("SELECT count(*), count(__END_AT) FROM t"),
        ["105001, 70001"]
    );
    let added = data_files(&project)
        .into_iter()
        .filter(|file| !before.contains(file))
        .collect_vec();
    assert!(
        before.len() >= 6,
        "the rows and the events should each fill several files: {before:?}"
    );
    let rewritten = added
        .iter()
        .filter(|file| !file.contains("/changes/"))
        .count();
    assert!(
        rewritten <= 4,
        "one full file of rows and one of events, each split in two: {added:?}"
    );
}

fn data_files(project: &Project) -> Vec<String> {
    let Project::Native { folder, machine } = project else {
        unreachable!()
    };
    let lakehouse = machine.folder(&folder.path().join("lakehouse")).unwrap();
    let files = lakeloom::machine::block_on(|| lakehouse.list())
        .unwrap()
        .unwrap()
        .into_iter()
        .map(|file| file.location.to_string());
    files
        .filter(|path| path.contains("/default/t-") && path.ends_with(".parquet"))
        .collect()
}
