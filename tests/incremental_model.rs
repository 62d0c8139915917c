//! Random changes under randomly composed views. Each refresh must be incremental, and give what
//! the query gives.
//!
//! `CASES` sets the number of pipelines. Every second one has deletion vectors in all its tables.

use std::cell::Cell;

use proptest::collection::vec;
use proptest::prelude::{
    BoxedStrategy, Just, Strategy, prop_assert_eq, prop_assert_ne, prop_oneof,
};
use proptest::sample::select;
use proptest::test_runner::TestCaseError;

use crate::support::{Host, OTHER_DIALECT, Project, Vectors, items, seeded, text};

/// The templates of queries. Each has the columns `k`, `v` and `s`, so that any can stand for `$1`
/// or `$2` in another.
const STEPS: [&str; 33] = [
    "SELECT hour(t) AS k, int(sum(v)) AS v, string(t) AS s \
     FROM (SELECT date_trunc('hour', timestamp_seconds(k * 700)) AS t, v FROM $1) GROUP BY t",
    "SELECT v % 3 AS k, k + 1 AS v, upper(s) AS s FROM $1",
    "SELECT * FROM $1 WHERE v > 1 OR s IS NULL",
    "SELECT * FROM $1 ORDER BY v DESC",
    "SELECT DISTINCT k, v % 2 AS v, s FROM $1",
    "SELECT k, explode(array(v, k)) AS v, s FROM $1",
    "SELECT k, item AS v, s \
     FROM $1 LATERAL VIEW OUTER explode(filter(array(v, k), it -> it > 2)) AS item",
    "SELECT k, int(sum(v)) AS v, string(count(s)) AS s FROM $1 GROUP BY k",
    "SELECT int(count(*)) AS k, int(avg(v * 1.5) * 10) AS v, s \
     FROM $1 GROUP BY s HAVING sum(v) > 2",
    "SELECT k, min(v) AS v, max(s) AS s FROM $1 GROUP BY k",
    "SELECT k % 2 AS k, int(count(DISTINCT v)) AS v, s FROM $1 GROUP BY k % 2, s",
    "SELECT k, int(count(DISTINCT s) * 100 + sum(v - 2)) AS v, string(count(*)) AS s \
     FROM $1 GROUP BY k",
    "SELECT int(count(DISTINCT k, v)) AS k, int(sum(v * 1.5)) AS v, 'all' AS s FROM $1",
    "SELECT k, int(sum(double(v)) + median(v)) AS v, string(sort_array(collect_list(s))) AS s \
     FROM $1 GROUP BY k",
    "SELECT k, int(sum(double(v))) AS v, string(sum(v) FILTER (WHERE s = 'a')) AS s \
     FROM $1 GROUP BY k",
    "SELECT int(count(v)) AS k, int(sum(v)) AS v, 'all' AS s FROM $1",
    "SELECT max(k) AS k, int(count(DISTINCT v)) AS v, min(s) AS s FROM $1",
    "SELECT k, int(sum(v) + grouping(s)) AS v, s FROM $1 GROUP BY ROLLUP (k, s)",
    "SELECT k, max(v) AS v, s FROM $1 GROUP BY GROUPING SETS ((k, s), (k))",
    "SELECT k, int(rank() OVER (PARTITION BY s ORDER BY v) + sum(v) OVER (PARTITION BY k)) AS v, \
     s FROM $1",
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
    "SELECT k, (SELECT max(b.v) FROM $2 b WHERE $ON) AS v, s \
     FROM $1 a WHERE v <= (SELECT avg(v) + 1 FROM $2)",
];

/// The other slots of the templates, and what each may be filled with.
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

/// A query of the `sources`, with subqueries down to `depth` levels.
pub fn query(sources: &'static [&'static str], depth: u32) -> BoxedStrategy<String> {
    let table = select(sources).prop_map(str::to_owned);
    let input = if depth == 0 {
        table.boxed()
    } else {
        let subquery = query(sources, depth - 1).prop_map(|query| format!("({query})"));
        prop_oneof![table, subquery].boxed()
    };
    let words = WORDS.map(|(_, words)| select(words));
    (select(&STEPS[..]), input.clone(), input, words)
        .prop_map(|(template, first, second, words)| fill(template, &first, &second, words))
        .boxed()
}

fn fill(template: &str, first: &str, second: &str, words: [&str; 5]) -> String {
    let mut query = template.to_owned();
    for ((slot, _), word) in WORDS.iter().zip(words) {
        query = query.replace(slot, word);
    }
    query.replace("$1", first).replace("$2", second)
}

/// A few rows for `VALUES`, some of which come twice.
pub fn rows() -> impl Strategy<Value = String> {
    let number = || select(&["NULL", "0", "1", "2", "3", "4"][..]);
    let string = select(&["NULL", "'a'", "'b'"][..]);
    let copies_of_row = (number(), number(), string, 1..3usize)
        .prop_map(|(k, v, s, copies)| vec![format!("({k}, {v}, {s})"); copies].join(", "));
    vec(copies_of_row, 1..5).prop_map(|rows| rows.join(", "))
}

/// A test of `k` or `v` for one value, where 5 stands for NULL.
fn condition() -> impl Strategy<Value = String> {
    let column = select(&["k", "v"][..]);
    (column, 0..6).prop_map(|(column, value)| format!("{column} <=> NULLIF({value}, 5)"))
}

/// A statement that changes one of the two tables.
fn change() -> impl Strategy<Value = String> {
    let assignment = select(&["k = v", "v = (v + 1) % 5", "s = NULL"][..]);
    let update = (assignment, condition()).prop_map(|(assignment, condition)| {
        format!("UPDATE $T SET {assignment} WHERE {condition}")
    });
    let statement = prop_oneof![
        5 => rows().prop_map(|rows| format!("INSERT INTO $T VALUES {rows}")),
        3 => condition().prop_map(|condition| format!("DELETE FROM $T WHERE {condition}")),
        3 => update,
        1 => rows().prop_map(|rows| format!("INSERT OVERWRITE $T VALUES {rows}")),
        1 => Just("TRUNCATE TABLE $T".to_owned()),
    ];
    (statement, select(&["t", "u"][..]))
        .prop_map(|(statement, table)| statement.replace("$T", table))
}

const VIEWS: [&str; 3] = ["first", "second", "third"];

/// A pipeline over the tables `t` and `u`, and what happens to those.
#[derive(Debug)]
struct Scenario {
    /// The query of each of the [`VIEWS`].
    queries: [String; 3],
    /// The rows that `t` and `u` start with.
    first_rows: [String; 2],
    /// The statements that come before each update but the first.
    updates: Vec<Vec<String>>,
    vectors: Vectors,
}

fn scenario(vectors: Vectors) -> impl Strategy<Value = Scenario> {
    let queries = [
        query(&["t", "u"], 2),
        query(&["t", "u"], 1),
        query(&["first", "checked", "t"], 1),
    ];
    let updates = vec(vec(change(), 1..4), 4..7);
    let parts = (queries, [rows(), rows()], updates);
    parts.prop_map(move |(queries, mut first_rows, mut updates)| {
        // Random changes often take too much of a file to leave a vector, and this one never does.
        if vectors == Vectors::Forced {
            first_rows[0] += ", (0, 1, 'a'), (1, 2, 'b'), (2, 3, 'a'), (5, 2, 'a')";
            updates[0].insert(0, "DELETE FROM t WHERE k = 5".to_owned());
        }
        Scenario {
            queries,
            first_rows,
            updates,
            vectors,
        }
    })
}

impl Scenario {
    /// The views. The third reads the other two, the second of them through a rule that drops rows.
    fn pipeline(&self) -> String {
        let [first, second, third] = &self.queries;
        let vectors = self.vectors.clause();
        format!(
            "CREATE MATERIALIZED VIEW first {vectors} AS {first};
             CREATE MATERIALIZED VIEW second PARTITIONED BY (k) {vectors} AS {second};
             CREATE TEMPORARY VIEW checked (CONSTRAINT small EXPECT (v < 4) ON VIOLATION DROP ROW)
             AS SELECT * FROM second;
             CREATE MATERIALIZED VIEW third (CONSTRAINT named EXPECT (s IS NOT NULL)) {vectors}
             AS {third}"
        )
    }

    /// Checks each update, and gives the number of incremental refreshes.
    fn play(&self, project: &mut Project) -> Result<u32, TestCaseError> {
        project.put("transformations/views.sql", self.pipeline());
        let [rows_of_t, rows_of_u] = &self.first_rows;
        let vectors = self.vectors.clause();
        project.sql(&format!(
            "CREATE TABLE t (k INT, v INT, s STRING) {vectors};
             INSERT INTO t VALUES {rows_of_t};
             CREATE TABLE u (k INT, v INT, s STRING) PARTITIONED BY (s) {vectors};
             INSERT INTO u VALUES {rows_of_u}"
        ));
        project.run();

        let mut incremental = 0;
        for changes in &self.updates {
            project.sql(&changes.join(";"));
            for view in items(&project.run()["datasets"]) {
                let refresh = text(&view["refresh"]);
                prop_assert_ne!(&refresh, "full", "{}: {}", view["name"], view["reason"]);
                if refresh == "incremental" {
                    incremental += 1;
                }
            }
            for (view, query) in VIEWS.iter().zip(&self.queries) {
                let stored = project.sorted_rows(&format!("SELECT * FROM {view}"));
                let computed = project.sorted_rows(&format!(
                    "WITH checked AS (SELECT * FROM second WHERE v < 4) SELECT * FROM ({query})"
                ));
                prop_assert_eq!(stored, computed, "{} after {:?}", view, changes);
            }
        }
        Ok(incremental)
    }
}

fn check(host: Host, settings: &[(&str, &str)], default_cases: u32) {
    let cases: u32 = match std::env::var("CASES") {
        Ok(cases) => cases.parse().unwrap(),
        Err(_) => default_cases,
    };
    let has_disk = host != Host::Wasm;
    let refreshes = Cell::new(0);
    let views_with_vectors = Cell::new(0);
    let play = |scenarios: [Scenario; 2]| {
        for scenario in scenarios {
            let mut project = Project::new(host);
            project.configure(settings);
            let incremental = scenario.play(&mut project)?;
            refreshes.set(refreshes.get() + incremental);
            if has_disk {
                let has_vectors = |table: &str| !project.folder_of(table).vector_files().is_empty();
                prop_assert_eq!(has_vectors("t"), scenario.vectors == Vectors::Forced);
                let views = VIEWS.into_iter().filter(|view| has_vectors(view));
                views_with_vectors.set(views_with_vectors.get() + views.count());
            }
        }
        Ok(())
    };
    let pair = Vectors::BOTH.map(scenario);
    seeded(cases.div_ceil(2)).run(&pair, play).unwrap();
    println!("{} incremental refreshes", refreshes.get());
    assert!(refreshes.get() >= 4 * cases);
    if has_disk {
        assert!(views_with_vectors.get() > 0);
    }
}

#[test]
fn on_delta() {
    check(Host::Delta, &[], 6);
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
