//! Randomly composed queries give the same rows in stages as they do in one plain plan.
//!
//! Each runs twice. Stored tables tell their sizes, so those queries run in stages. The model reads
//! the same rows from `range`, which does not, and has each WITH query written out at each use.

use std::cell::RefCell;

use proptest::prelude::{BoxedStrategy, Strategy, prop_assert_eq, prop_oneof};
use proptest::sample::select;

use crate::support::{Host, Project, seeded};

/// Each table's name and rows. Few rows share a key, so that joins stay small. Some keys are NULL.
const TABLES: [(&str, &str); 4] = [
    (
        "facts",
        "SELECT int(nullif(id * 7 % 11000, 14)) AS k, nullif(id * 13 % 9000, 26) AS v, \
         concat('s', nullif(id % 10000, 3)) AS s FROM range(12000)",
    ),
    (
        "returns",
        "SELECT int(nullif(id - 300, 7)) AS k, id * 3 % 10007 AS v, concat('s', id * 2) AS s \
         FROM range(10500)",
    ),
    (
        "items",
        "SELECT int(nullif(id * 21, 42)) AS k, nullif(id % 50, 5) AS v, \
         concat('s', nullif(id, 9)) AS s FROM range(90)",
    ),
    (
        "outliers",
        "SELECT int(id * 7) AS k, (id - 1) * 4294967296 + 7 AS v, concat('s', id) AS s \
         FROM range(6)",
    ),
];

/// The templates of queries. Each has the columns `k`, `v` and `s`, so that any can stand for `$1`,
/// `$2` or `$3` in another. `$TWICE` is `$1` as a WITH query.
const STEPS: [&str; 20] = [
    "SELECT * FROM $1 WHERE v % 5 = 2 OR s IS NULL",
    "SELECT int(v) AS k, bigint(k) AS v, s FROM $1",
    "SELECT k, sum(v) AS v, max(s) AS s FROM $1 GROUP BY k",
    "SELECT k, max(v) AS v, s FROM $1 GROUP BY ROLLUP (k, s)",
    "SELECT k, count(*) OVER (PARTITION BY v) AS v, s FROM $1",
    "SELECT k, sum(v) OVER (PARTITION BY k) AS v, s FROM $1",
    "SELECT * FROM $1 ORDER BY v DESC, k, s LIMIT 40",
    "SELECT * FROM $1 $SET SELECT * FROM $2",
    "SELECT a.k, b.v, a.s FROM $1 a $JOIN JOIN $2 b ON $ON",
    "SELECT b.k, a.v, b.s FROM $1 a $JOIN JOIN $2 b ON $ON",
    "SELECT a.k, b.v, c.s FROM $1 a, $3 c, $2 b WHERE $ON AND c.k = b.k",
    "SELECT c.k, a.v, b.s FROM $1 a JOIN $2 b ON $ON JOIN $3 c ON c.s = a.s AND c.k >= b.k - 99",
    "SELECT c.k, b.v, a.s FROM $1 a JOIN $2 b ON $ON $JOIN JOIN $3 c ON c.k = a.k + b.k",
    "SELECT * FROM $1 a LEFT $SEMI JOIN $2 b ON $ON",
    "SELECT * FROM $1 a WHERE $NOT EXISTS (SELECT * FROM $2 b WHERE $ON)",
    "SELECT * FROM $1 WHERE k $NOT IN (SELECT v FROM $2 WHERE k < 500)",
    "SELECT k, (SELECT count(*) + a.k FROM $2 b WHERE $ON) AS v, s FROM $1 a",
    "SELECT * FROM $1 WHERE k < (SELECT avg(k) FROM $2)",
    "SELECT a.k, b.v, a.s FROM $TWICE a JOIN $TWICE b ON $ON WHERE a.k < 3000 AND b.k % 2 = 0",
    "SELECT * FROM $TWICE WHERE v > 4000 AND k <= (SELECT max(k) / 2 FROM $TWICE WHERE v < 99)",
];

/// The other slots of the templates, and what each may be filled with.
const WORDS: [(&str, &[&str]); 5] = [
    ("$SET", &["UNION ALL", "UNION", "INTERSECT", "EXCEPT"]),
    ("$JOIN", &["INNER", "LEFT", "RIGHT", "FULL"]),
    ("$SEMI", &["SEMI", "ANTI"]),
    ("$NOT", &["", "NOT"]),
    (
        "$ON",
        &[
            "a.k = b.k",
            "a.v = b.k",
            "a.k = b.v",
            "a.s = b.s",
            "a.k = b.k AND a.s = b.s",
            "a.k = b.k AND a.v > b.v",
            "a.k + 7 = b.k",
        ],
    ),
];

/// One query in two spellings.
#[derive(Clone, Debug)]
struct Query {
    staged: String,
    plain: String,
}

fn queries(depth: usize) -> BoxedStrategy<Query> {
    let table = select(&TABLES[..]).prop_map(|(name, rows)| Query {
        staged: name.to_owned(),
        plain: format!("({rows})"),
    });
    if depth == 0 {
        return table.boxed();
    }
    let input = prop_oneof![table, queries(depth - 1)].boxed();
    let inputs = [input.clone(), input.clone(), input];
    let words = WORDS.map(|(_, choices)| select(choices));
    let fill = |(step, words, inputs): (&str, [&str; 5], [Query; 3])| {
        let mut plain = step.to_owned();
        for ((slot, _), word) in WORDS.iter().zip(words) {
            plain = plain.replace(slot, word);
        }
        let mut staged = plain.clone();
        if step.contains("$TWICE") {
            staged = format!("WITH twice AS (SELECT DISTINCT * FROM $1) {staged}");
            staged = staged.replace("$TWICE", "twice");
            plain = plain.replace("$TWICE", "(SELECT DISTINCT * FROM $1)");
        }
        for (slot, input) in ["$1", "$2", "$3"].into_iter().zip(inputs) {
            staged = staged.replace(slot, &input.staged);
            plain = plain.replace(slot, &input.plain);
        }
        Query {
            staged: format!("({staged})"),
            plain: format!("({plain})"),
        }
    };
    (select(&STEPS[..]), words, inputs).prop_map(fill).boxed()
}

#[test]
fn stages_change_no_answer() {
    let mut project = Project::new(Host::Delta);
    for (name, rows) in TABLES {
        project.sql(&format!("CREATE TABLE {name} AS {rows}"));
    }
    let project = RefCell::new(project);
    let digest = |query: &str| {
        let totals = "count(*), count(k), count(v), sum(hash(k, v, s))";
        let statement = format!("SELECT {totals} FROM {query}");
        project.borrow_mut().sql(&statement)
    };
    let check = |query: Query| {
        prop_assert_eq!(digest(&query.staged), digest(&query.plain));
        Ok(())
    };
    seeded(80).run(&queries(3), check).unwrap();
}
