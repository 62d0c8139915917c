//! Tables of awkward text read back equal, with no option, however they were written.

use itertools::Itertools;
use proptest::collection::vec;
use proptest::option;
use proptest::sample::select;
use proptest::strategy::{Strategy, ValueTree};
use serde_json::{Value, json};

use crate::support::{Host, Project, items, seeded};

/// What the text of a field is put together from.
const PIECES: [&str; 16] = [
    "a", "é", "日", " ", ",", ";", "|", "\t", "\"", "\"\"", "\\", "\\\\", "\\\"", "\n", "\r\n",
    "C:\\new",
];

/// Rows of two nullable strings.
type Table = Vec<Vec<Option<String>>>;

fn tables() -> impl Strategy<Value = Table> {
    let pieces = vec(select(PIECES.to_vec()), 1..5);
    let text = pieces.prop_map(|pieces| pieces.concat().trim().to_owned());
    // An empty field is read as NULL.
    let cell = option::weighted(0.9, text).prop_map(|text| text.filter(|text| !text.is_empty()));
    vec(vec(cell, 2), 1..7)
}

/// How a program writes CSV.
struct Writer {
    separator: &'static str,
    line_end: &'static str,
    /// What it does to text that it puts in quotes.
    escape: fn(&str) -> String,
}

impl Writer {
    /// The table with a header, and with each row's number as its `id`.
    fn write(&self, table: &Table) -> String {
        let Self {
            separator,
            line_end,
            ..
        } = self;
        let mut file = ["id", "a", "b"].join(separator) + line_end;
        for (id, row) in table.iter().enumerate() {
            let fields = row.iter().map(|cell| self.field(cell)).join(separator);
            file += &format!("{id}{separator}{fields}{line_end}");
        }
        file
    }

    fn field(&self, cell: &Option<String>) -> String {
        let text = cell.as_deref().unwrap_or_default();
        if text.contains(['"', '\n', '\r']) || text.contains(self.separator) {
            format!("\"{}\"", (self.escape)(text))
        } else {
            text.to_owned()
        }
    }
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
    let spark = Writer {
        separator: ",",
        line_end: "\n",
        escape: |text| text.replace('\\', r"\\").replace('"', "\\\""),
    };
    check(tables(), |table, project| {
        let file = spark.write(table);
        project.put("a.csv", &file);
        assert_eq!(read_back(project, "a.csv"), json!(table), "{file}");
    });
}

/// A file that Spark could have written too is read as Spark's. One row rules that out.
#[test]
fn as_excel_writes_them() {
    let with_a_quote = tables().prop_map(|mut table| {
        table.push(vec![Some("6\" nail".into()), None]);
        table
    });
    check(with_a_quote, |table, project| {
        for separator in [",", ";"] {
            let excel = Writer {
                separator,
                line_end: "\r\n",
                escape: |text| text.replace('"', "\"\""),
            };
            let file = format!("\u{feff}{}", excel.write(table));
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
        table = json.load(open('rows.json', encoding='utf-8'))\n\
        rows = [(id, *row) for id, row in enumerate(table)]\n\
        frame = spark.createDataFrame(rows, 'id INT, a STRING, b STRING')\n\
        frame.write.csv('Files/out', header=True)";
    project.put("job.py", job);
    project.answer(json!({"type": "exec", "path": "job.py"}));
    assert_eq!(read_back(&mut project, "Files/out"), json!(table));
}
