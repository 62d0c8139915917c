//! `why` under the random pipelines of the incremental model, as far as they are monotonic. The rows
//! that it names must make the row again, and each of them must take part.

use itertools::Itertools;
use proptest::prelude::{Strategy, prop_assert, prop_assert_eq};
use proptest::test_runner::TestCaseError;
use serde_json::{Value, json};

use crate::incremental_model::{query, rows};
use crate::support::{Host, Project, assert_contains, items, seeded, text};

/// What makes a query lose rows when its input gains some, or read a row by its absence.
const NOT_MONOTONIC: [&str; 9] = [
    "NOT ",
    "EXCEPT",
    "ANTI",
    "LEFT JOIN",
    "RIGHT JOIN",
    "FULL JOIN",
    "OVER",
    "(SELECT avg",
    "INTERSECT ALL",
];
/// With these, a row that takes part can be left out without a trace in the result.
const ABSORBS: [&str; 9] = [
    "DISTINCT",
    "GROUP",
    "'all'",
    "max(",
    "UNION SELECT",
    "INTERSECT",
    "SEMI",
    "EXISTS",
    " IN (",
];

/// The rows of `t` and `u`, as literals.
type Tables = [Vec<String>; 2];

fn literal(row: &Value) -> String {
    let [k, v, s] = [0, 1, 2].map(|index| &row[index]);
    let string = s.as_str().map_or("NULL".into(), |s| format!("'{s}'"));
    format!("({}, {}, {string})", text(k), text(v))
}

/// How often the pipeline gives the rows that meet the condition, over these tables.
fn copies(project: &mut Project, queries: &[String; 2], tables: &Tables, condition: &str) -> usize {
    let [t, u] = tables.each_ref().map(|rows| {
        let all = rows
            .iter()
            .map(String::as_str)
            .chain(["(-9, 0, '')"])
            .join(", ");
        format!("SELECT * FROM VALUES {all} AS given(k, v, s) WHERE k IS DISTINCT FROM -9")
    });
    let [first, second] = queries;
    let query = format!(
        "WITH t AS ({t}), u AS ({u}), first AS ({first}) SELECT * FROM ({second}) WHERE {condition}"
    );
    project.sql(&query).len()
}

/// Checks the explanation of one row, and says how many rows it has named.
fn check(queries: &[String; 2], given: &[String; 3]) -> Result<usize, TestCaseError> {
    let mut project = Project::new(Host::Journal);
    let [first, second] = queries;
    let [t, u, later] = given;
    project.put(
        "transformations/views.sql",
        format!(
            "CREATE MATERIALIZED VIEW first AS {first}; CREATE MATERIALIZED VIEW second AS {second}"
        ),
    );
    project.sql(&format!(
        "CREATE TABLE t (k INT, v INT, s STRING); INSERT INTO t VALUES {t}, (1, 1, 'a'), (2, 3, 'a');
         CREATE TABLE u (k INT, v INT, s STRING); INSERT INTO u VALUES {u}, (1, 2, 'a')"
    ));
    project.run();
    project.sql(&format!("INSERT INTO t VALUES {later}"));
    project.run();
    let stored = project
        .answer(json!({"type": "sql", "text": "SELECT * FROM second ORDER BY k DESC, v, s"}));
    let Some(row) = items(&stored[0]["rows"]).next() else {
        return Ok(0);
    };
    let condition = format!(
        "struct(k, v, s) <=> CAST({} AS STRUCT<k INT, v INT, s STRING>)",
        literal(row)
    );
    let answer =
        project.answer(json!({"type": "why", "dataset": "second", "condition": condition}));
    prop_assert_eq!(&answer["gaps"], &json!([]));

    // Both views may have read a row, and then it is there as often as either has it.
    let named: Tables = ["main.default.t", "main.default.u"].map(|table| {
        let layers = items(&answer["layers"]).filter(|layer| layer["node"] == table);
        let counts = layers.flat_map(|layer| {
            items(&layer["sample"]["rows"])
                .map(|row| literal(&row["values"]))
                .counts()
        });
        let most = counts.into_grouping_map().max().into_iter().sorted();
        most.flat_map(|(row, copies)| vec![row; copies]).collect()
    });
    let made = copies(&mut project, queries, &named, &condition);
    prop_assert!(made > 0, "{named:?} do not make {condition}");

    let both = queries.join(" ");
    let absorbs = ABSORBS.iter().any(|word| both.contains(word));
    for (table, rows) in named.iter().enumerate() {
        for row in rows.iter().dedup() {
            let mut others = named.clone();
            others[table].retain(|other| other != row);
            let is_needed = if absorbs {
                arrives(&mut project, table, row)
            } else {
                copies(&mut project, queries, &others, &condition) < made
            };
            prop_assert!(is_needed, "{row} is idle in {condition}, among {named:?}");
        }
    }
    Ok(named.concat().len())
}

/// Where rows stand in for each other, or only count, a row takes part if it reaches the result.
/// `why_not` finds that out from the other end.
fn arrives(project: &mut Project, table: usize, row: &str) -> bool {
    let condition = format!("struct(k, v, s) <=> CAST({row} AS STRUCT<k INT, v INT, s STRING>)");
    let source = ["t", "u"][table];
    let answer = project.answer(
        json!({"type": "why_not", "dataset": "second", "source": source, "condition": condition}),
    );
    let is_in_subquery = items(&answer["gaps"]).any(|gap| text(gap).contains("subquery"));
    is_in_subquery || items(&answer["fates"]).any(|fate| fate["has_arrived"] == true)
}

#[test]
fn the_named_rows_make_the_row_and_none_is_idle() {
    let is_monotonic = |query: &String| !NOT_MONOTONIC.iter().any(|word| query.contains(word));
    let monotonic = |sources, depth| query(sources, depth).prop_filter("monotonic", is_monotonic);
    let queries = [monotonic(&["t", "u"], 1), monotonic(&["first", "u"], 0)];
    let cases = std::env::var("CASES").map_or(25, |cases| cases.parse().unwrap());
    let named = std::cell::Cell::new(0);
    let play = |(queries, given)| {
        named.set(named.get() + check(&queries, &given)?);
        Ok(())
    };
    seeded(cases)
        .run(&(queries, [rows(), rows(), rows()]), play)
        .unwrap();
    assert!(named.get() > cases as usize);
}

/// No golden script can have this, since the row has a random value.
#[test]
fn rows_that_differ_only_by_chance_are_traced_together() {
    let mut project = Project::new(Host::Journal);
    project.put(
        "transformations/tickets.sql",
        "CREATE MATERIALIZED VIEW visits AS
         SELECT * FROM VALUES (1, 'north'), (2, 'north'), (3, 'south') AS t(id, shop);
         CREATE MATERIALIZED VIEW tickets AS SELECT shop, id + rand() AS number FROM visits",
    );
    project.run();
    let mut why = |condition| {
        project.answer(json!({"type": "why", "dataset": "tickets", "condition": condition}))
    };

    let one_of_two = why("number < 2");
    assert_eq!(items(&one_of_two["layers"][1]["sample"]["rows"]).count(), 2);
    assert_contains(&text(&one_of_two["gaps"][0]), &["other rows that differ"]);
    assert_eq!(why("shop = 'north'")["gaps"], json!([]));
}
