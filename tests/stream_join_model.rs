//! However two streams are split into updates, their join has the rows of the join of two tables.

use std::cell::RefCell;

use itertools::Itertools;
use proptest::collection::vec;
use proptest::option::weighted;
use proptest::prelude::{Strategy, prop_assert_eq};

use crate::support::{Host, Project, seeded};

const NEAR: &str =
    "l.k = r.k AND r.t BETWEEN l.t - INTERVAL 2 MINUTES AND l.t + INTERVAL 3 MINUTES";
/// Each update's rows are so many minutes after those of the one before, give or take.
const STEP: usize = 4;
/// The rows of one update lie within so many minutes. It is the watermarks' delay, so none is late.
const SPREAD: usize = 10;

/// Each table's name and query. `$L` and `$R` have watermarks.
const JOINS: [(&str, &str); 6] = [
    (
        "unbounded",
        "SELECT l.id AS a, r.id AS b FROM $l l JOIN $r r ON l.k = r.k",
    ),
    (
        "bounded",
        "SELECT l.id AS a, r.id AS b FROM $L l JOIN $R r ON $NEAR",
    ),
    (
        "left_outer",
        "SELECT l.id AS a, r.id AS b FROM $L l LEFT JOIN $R r ON $NEAR",
    ),
    (
        "right_outer",
        "SELECT l.id AS a, r.id AS b FROM $L l RIGHT JOIN $R r ON $NEAR",
    ),
    (
        "full_outer",
        "SELECT l.id AS a, r.id AS b FROM $L l FULL JOIN $R r ON $NEAR",
    ),
    (
        "semi",
        "SELECT l.id AS a, 0 AS b FROM $L l LEFT SEMI JOIN $R r ON $NEAR",
    ),
];

#[derive(Debug, Clone)]
struct Event {
    key: Option<u8>,
    minute: usize,
}

/// What each of the two tables gets before one update.
fn arrivals() -> impl Strategy<Value = [Vec<Event>; 2]> {
    let event =
        || (weighted(0.9, 0..3u8), 0..SPREAD).prop_map(|(key, minute)| Event { key, minute });
    [vec(event(), 0..5), vec(event(), 0..5)]
}

fn filled(query: &str, word: &str, watermark: &str) -> String {
    query
        .replace("$NEAR", NEAR)
        .replace("$L", &format!("$l{watermark}"))
        .replace("$R", &format!("$r{watermark}"))
        .replace("$l", &format!("{word}lefts"))
        .replace("$r", &format!("{word}rights"))
}

fn project() -> Project {
    let mut project = Project::new(Host::Journal);
    let watermark = format!(" WATERMARK t DELAY OF INTERVAL {SPREAD} MINUTES");
    for (name, query) in JOINS {
        let query = filled(query, "STREAM ", &watermark);
        let definition = format!("CREATE STREAMING TABLE {name} AS {query}");
        project.put(&format!("transformations/{name}.sql"), definition);
    }
    for table in ["lefts", "rights"] {
        project.sql(&format!(
            "CREATE TABLE {table} (id INT, k INT, t TIMESTAMP)"
        ));
    }
    project
}

fn insert(project: &mut Project, table: &str, update: usize, events: &[Event]) {
    let row = |(index, event): (usize, &Event)| {
        let key = event.key.map_or("NULL".to_owned(), |key| key.to_string());
        let seconds = (update * STEP + event.minute) * 60;
        format!(
            "({}, {key}, timestamp_seconds({seconds}))",
            update * 10 + index
        )
    };
    if !events.is_empty() {
        let rows = events.iter().enumerate().map(row).join(", ");
        project.sql(&format!("INSERT INTO {table} VALUES {rows}"));
    }
}

#[test]
fn each_pair_is_written_once() {
    /// An update so much later that the watermark passes all rows before it.
    const LAST: usize = 100;
    let unmatched = RefCell::new(0);
    let check = |updates: Vec<[Vec<Event>; 2]>| {
        let mut project = project();
        for (update, [lefts, rights]) in updates.iter().enumerate() {
            insert(&mut project, "lefts", update, lefts);
            insert(&mut project, "rights", update, rights);
            project.run();
        }
        let last = [Event {
            key: Some(9),
            minute: 0,
        }];
        insert(&mut project, "lefts", LAST, &last);
        insert(&mut project, "rights", LAST, &last);
        project.run();
        for (name, query) in JOINS {
            let streamed = project.sorted_rows(&format!("SELECT * FROM {name}"));
            prop_assert_eq!(
                streamed,
                project.sorted_rows(&filled(query, "", "")),
                "{}",
                name
            );
        }
        *unmatched.borrow_mut() += project
            .sql("SELECT * FROM full_outer WHERE a IS NULL")
            .len();
        Ok(())
    };
    seeded(8).run(&vec(arrivals(), 2..7), check).unwrap();
    assert!(unmatched.into_inner() > 0);
}
