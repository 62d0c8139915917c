//! Tables of awkward text read back equal, with no option, however they were written.

use itertools::Itertools;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::ValueTree;
use serde_json::{Value, json};

use crate::support::{Host, Project, items, seeded};

const PIECES: [&str; 16] = [
    "a", "é", "日", " ", ",", ";", "|", "\t", "\"", "\"\"", "\\", "\\\\", "\\\"", "\n", "\r\n",
    "C:\\new",
];

type Table = Vec<Vec<Option<String>>>;

fn tables() -> impl Strategy<Value = Table> {
    let text =
        vec(select(PIECES.to_vec()), 1..5).prop_map(|pieces| pieces.concat().trim().to_owned());
    let cell =
        proptest::option::weighted(0.9, text).prop_map(|text| text.filter(|text| !text.is_empty()));
    vec(vec(cell, 2), 1..7)
}

fn written(table: &Table, separator: &str, line_end: &str, escape: fn(&str) -> String) -> String {
    let field = |cell: &Option<String>| match cell.as_deref().unwrap_or_default() {
        text if text.contains(['"', '\n', '\r']) || text.contains(separator) => {
            format!("\"{}\"", escape(text))
        }
        text => text.to_owned(),
    };
    let rows = table
        .iter()
        .enumerate()
        .map(|(id, row)| format!("{id}{separator}{}", row.iter().map(field).join(separator)));
    [["id", "a", "b"].join(separator)]
        .into_iter()
        .chain(rows)
        .map(|line| line + line_end)
        .collect()
}

fn read_back(project: &mut Project, path: &str) -> Value {
    let query = format!("SELECT a, b FROM read_files('{path}', format => 'csv') ORDER BY id");
    let outcomes = project.answer(json!({"type": "sql", "text": query}));
    items(&outcomes).next().unwrap()["rows"].clone()
}

fn check(strategy: impl Strategy<Value = Table>, test: impl Fn(&Table, &mut Project)) {
    let run = |table: Table| {
        test(&table, &mut Project::new(Host::Journal));
        Ok(())
    };
    seeded(150).run(&strategy, run).unwrap();
}

#[test]
fn as_spark_writes_them() {
    check(tables(), |table, project| {
        let file = written(table, ",", "\n", |text| {
            text.replace('\\', r"\\").replace('"', "\\\"")
        });
        project.put("a.csv", &file);
        assert_eq!(read_back(project, "a.csv"), json!(table), "{file}");
    });
}

/// A file that Spark could have written too is read as Spark's. One row rules that out.
#[test]
fn as_excel_writes_them() {
    let with_a_quote =
        tables().prop_map(|table| [table, vec![vec![Some("6\" nail".into()), None]]].concat());
    check(with_a_quote, |table, project| {
        for separator in [",", ";"] {
            let file = format!(
                "\u{feff}{}",
                written(table, separator, "\r\n", |text| text.replace('"', "\"\""))
            );
            project.put("a.csv", &file);
            assert_eq!(read_back(project, "a.csv"), json!(table), "{file}");
        }
    });
}

#[test]
fn as_our_own_writer_does() {
    let mut runner = seeded(1);
    let table: Table = (0..100)
        .flat_map(|_| tables().new_tree(&mut runner).unwrap().current())
        .collect();
    let mut project = Project::new(Host::Journal);
    project.put("rows.json", json!(table).to_string());
    let job = "import json\n\
        rows = [(id, *row) for id, row in enumerate(json.load(open('rows.json', encoding='utf-8')))]\n\
        spark.createDataFrame(rows, 'id INT, a STRING, b STRING').write.csv('Files/out', header=True)";
    project.put("job.py", job);
    project.answer(json!({"type": "exec", "path": "job.py"}));
    assert_eq!(read_back(&mut project, "Files/out"), json!(table));
}
