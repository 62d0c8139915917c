//! Random changes under randomly composed views. Each refresh must be incremental, and give what the query gives.
//!
//! `CASES` sets the number of pipelines.

use std::cell::Cell;

use itertools::Itertools;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::json;

use crate::support::{Host, OTHER_DIALECT, Project, items, seeded, text};

/// Every query has the columns `k`, `v` and `s`, so that any can stand for `$1` or `$2` in another.
const STEPS: [&str; 31] = [
    "SELECT hour(t) AS k, int(sum(v)) AS v, string(t) AS s FROM (SELECT date_trunc('hour', timestamp_seconds(k * 700)) AS t, v FROM $1) GROUP BY t",
    "SELECT v % 3 AS k, k + 1 AS v, upper(s) AS s FROM $1",
    "SELECT * FROM $1 WHERE v > 1 OR s IS NULL",
    "SELECT * FROM $1 ORDER BY v DESC",
    "SELECT DISTINCT k, v % 2 AS v, s FROM $1",
    "SELECT k, explode(array(v, k)) AS v, s FROM $1",
    "SELECT k, item AS v, s FROM $1 LATERAL VIEW OUTER explode(filter(array(v, k), it -> it > 2)) AS item",
    "SELECT k, int(sum(v)) AS v, string(count(s)) AS s FROM $1 GROUP BY k",
    "SELECT int(count(*)) AS k, int(avg(v * 1.5) * 10) AS v, s FROM $1 GROUP BY s HAVING sum(v) > 2",
    "SELECT k, min(v) AS v, max(s) AS s FROM $1 GROUP BY k",
    "SELECT k % 2 AS k, int(count(DISTINCT v)) AS v, s FROM $1 GROUP BY k % 2, s",
    "SELECT k, int(sum(double(v)) + median(v)) AS v, string(sort_array(collect_list(s))) AS s FROM $1 GROUP BY k",
    "SELECT k, int(sum(double(v))) AS v, string(sum(v) FILTER (WHERE s = 'a')) AS s FROM $1 GROUP BY k",
    "SELECT int(count(v)) AS k, int(sum(v)) AS v, 'all' AS s FROM $1",
    "SELECT max(k) AS k, int(count(DISTINCT v)) AS v, min(s) AS s FROM $1",
    "SELECT k, int(sum(v) + grouping(s)) AS v, s FROM $1 GROUP BY ROLLUP (k, s)",
    "SELECT k, max(v) AS v, s FROM $1 GROUP BY GROUPING SETS ((k, s), (k))",
    "SELECT k, int(rank() OVER (PARTITION BY s ORDER BY v) + sum(v) OVER (PARTITION BY k)) AS v, s FROM $1",
    "SELECT * FROM $1 QUALIFY row_number() OVER (PARTITION BY k ORDER BY v DESC, s) = 1",
    "SELECT k, lag(v) OVER (PARTITION BY k, s ORDER BY v) AS v, s FROM $1",
    "WITH twice AS (SELECT * FROM $1) SELECT a.k, b.v, a.s FROM twice a JOIN twice b ON a.v = b.k",
    "SELECT * FROM $1 UNION ALL SELECT * FROM $2",
    "SELECT * FROM $1 $SET SELECT * FROM $2",
    "SELECT coalesce(a.k, b.k) AS k, a.v, b.s FROM $1 a $JOIN JOIN $2 b ON $ON",
    "SELECT b.v AS k, a.v, a.s FROM $1 a $JOIN JOIN $2 b ON $ON",
    "SELECT a.k, b.v, b.s FROM $1 a, $2 b WHERE $ON",
    "SELECT * FROM $1 a LEFT $SEMI JOIN $2 b ON $ON",
    "SELECT * FROM $1 a WHERE $NOT EXISTS (SELECT * FROM $2 b WHERE $ON)",
    "SELECT * FROM $1 WHERE k $NOT IN (SELECT v FROM $2 WHERE s = 'a')",
    "SELECT * FROM $1 a WHERE v = 1 OR $NOT EXISTS (SELECT * FROM $2 b WHERE b.k = a.v)",
    "SELECT k, (SELECT max(b.v) FROM $2 b WHERE $ON) AS v, s FROM $1 a WHERE v <= (SELECT avg(v) + 1 FROM $2)",
];

const WORDS: [(&str, &[&str]); 5] = [
    (
        "$SET",
        &[
            "UNION",
            "INTERSECT",
            "EXCEPT",
            "EXCEPT ALL",
            "INTERSECT ALL",
        ],
    ),
    ("$JOIN", &["INNER", "LEFT", "RIGHT", "FULL"]),
    ("$SEMI", &["SEMI", "ANTI"]),
    ("$NOT", &["", "NOT"]),
    (
        "$ON",
        &[
            "a.k = b.k",
            "a.k = b.k AND a.v < b.v",
            "a.k <=> b.v AND a.s = b.s",
            "bigint(a.k) = b.k + 1",
            "a.v BETWEEN b.k + 1 AND b.v",
        ],
    ),
];

fn query(sources: &'static [&'static str], depth: u32) -> BoxedStrategy<String> {
    let table = select(sources).prop_map(str::to_owned);
    let input = match depth {
        0 => table.boxed(),
        _ => prop_oneof![
            table,
            query(sources, depth - 1).prop_map(|query| format!("({query})"))
        ]
        .boxed(),
    };
    let words = WORDS.map(|(_, words)| select(words));
    let fill = |(step, first, second, words): (&str, String, String, [&str; 5])| {
        let step = WORDS
            .iter()
            .zip(words)
            .fold(step.to_owned(), |step, ((slot, _), word)| {
                step.replace(slot, word)
            });
        step.replace("$1", &first).replace("$2", &second)
    };
    (select(&STEPS[..]), input.clone(), input, words)
        .prop_map(fill)
        .boxed()
}

fn rows() -> impl Strategy<Value = String> {
    let number = || select(&["NULL", "0", "1", "2", "3", "4"][..]);
    let row = (
        number(),
        number(),
        select(&["NULL", "'a'", "'b'"][..]),
        1..3usize,
    );
    let copies = |(k, v, s, copies)| vec![format!("({k}, {v}, {s})"); copies].join(", ");
    vec(row.prop_map(copies), 1..5).prop_map(|rows| rows.join(", "))
}

fn change() -> impl Strategy<Value = String> {
    let condition = || {
        (select(&["k <=> NULLIF", "v <=> NULLIF"][..]), 0..6)
            .prop_map(|(test, n)| format!("{test}({n}, 5)"))
    };
    let statement = prop_oneof![
        5 => rows().prop_map(|rows| format!("INSERT INTO $T VALUES {rows}")),
        3 => condition().prop_map(|condition| format!("DELETE FROM $T WHERE {condition}")),
        3 => (select(&["k = v", "v = (v + 1) % 5", "s = NULL"][..]), condition())
            .prop_map(|(change, condition)| format!("UPDATE $T SET {change} WHERE {condition}")),
        1 => rows().prop_map(|rows| format!("INSERT OVERWRITE $T VALUES {rows}")),
        1 => Just("TRUNCATE TABLE $T".to_owned()),
    ];
    (statement, select(&["t", "u"][..]))
        .prop_map(|(statement, table)| statement.replace("$T", table))
}

/// The third view reads the other two, the second of them through a rule that drops rows.
const PIPELINE: &str = "
    CREATE MATERIALIZED VIEW first AS $A;
    CREATE MATERIALIZED VIEW second PARTITIONED BY (k) AS $B;
    CREATE TEMPORARY VIEW checked (CONSTRAINT small EXPECT (v < 4) ON VIOLATION DROP ROW) AS SELECT * FROM second;
    CREATE MATERIALIZED VIEW third (CONSTRAINT named EXPECT (s IS NOT NULL)) AS $C";

fn check(host: Host, settings: &[(&str, &str)], cases: u32) {
    let cases = std::env::var("CASES").map_or(cases, |cases| cases.parse().unwrap());
    let refreshes = Cell::new(0);
    let queries = [
        query(&["t", "u"], 2),
        query(&["t", "u"], 1),
        query(&["first", "checked", "t"], 1),
    ];
    let check = |(queries, start, updates): ([String; 3], [String; 2], Vec<Vec<String>>)| {
        let mut project = Project::new(host);
        project.configure(settings);
        let slots = ["$A", "$B", "$C"].iter().zip(&queries);
        project.put(
            "transformations/views.sql",
            slots.fold(PIPELINE.to_owned(), |all, (slot, it)| all.replace(slot, it)),
        );
        project.sql(&format!(
            "CREATE TABLE t (k INT, v INT, s STRING); INSERT INTO t VALUES {};
             CREATE TABLE u (k INT, v INT, s STRING) PARTITIONED BY (s); INSERT INTO u VALUES {}",
            start[0], start[1]
        ));
        project.answer(json!({"type": "run"}));
        for changes in updates {
            project.sql(&changes.join(";"));
            let report = project.answer(json!({"type": "run"}));
            for view in items(&report["datasets"]) {
                prop_assert_ne!(
                    text(&view["refresh"]),
                    "full",
                    "{}: {}",
                    view["name"],
                    view["reason"]
                );
                refreshes.set(refreshes.get() + u32::from(view["refresh"] == "incremental"));
            }
            for (view, query) in ["first", "second", "third"].iter().zip(&queries) {
                let query = format!(
                    "WITH checked AS (SELECT * FROM second WHERE v < 4) SELECT * FROM ({query})"
                );
                let [stored, computed] = [format!("SELECT * FROM {view}"), query]
                    .map(|it| project.sql(&it).into_iter().sorted().collect_vec());
                prop_assert_eq!(stored, computed, "{} after {:?}", view, changes);
            }
        }
        Ok(())
    };
    seeded(cases)
        .run(
            &(queries, [rows(), rows()], vec(vec(change(), 1..4), 4..7)),
            check,
        )
        .unwrap();
    println!("{} incremental refreshes", refreshes.get());
    assert!(refreshes.get() >= 4 * cases);
}

#[test]
fn on_delta() {
    check(Host::Delta, &[], 4);
}

#[test]
fn on_the_journal() {
    check(Host::Journal, &[], 12);
}

#[test]
fn in_another_dialect() {
    check(Host::Journal, &OTHER_DIALECT, 6);
}

#[test]
fn in_wasm() {
    check(Host::Wasm, &[], 6);
}
