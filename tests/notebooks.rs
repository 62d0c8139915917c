//! `exec` and the engineer's loop, with the real binary; and interrupts.

use std::sync::Arc;

use itertools::Itertools;
use lakeloom::interrupt::Interrupt;
use lakeloom::machine::{Machine, block_on};
use lakeloom_core::protocol::Sessions;
use lakeloom_core::report::Event;
use serde_json::{Value, json};

use crate::support::binary::Shell;
use crate::support::{assert_contains, entries, errors, items, text};

const ENDLESS: &str = "SELECT sum(a.id * b.id % 7) FROM range(1000000) a, range(1000000) b";

/// A notebook as Databricks exports it.
fn exported(cells: &[&str]) -> String {
    let as_comments = |cell: &&str| match cell.starts_with('%') {
        true => cell
            .lines()
            .map(|line| format!("# MAGIC {line}"))
            .join("\n"),
        false => cell.to_string(),
    };
    let cells = cells
        .iter()
        .map(as_comments)
        .join("\n\n# COMMAND ----------\n\n");
    format!("# Databricks notebook source\n{cells}\n")
}

fn with_lesson() -> Shell {
    let shell = Shell::new();
    let cells = [
        "%md\n# Numbers",
        "limit = 2\nprint('set')",
        "%scala\nprintln(1)",
        "%sql SELEC 1",
        "spark.range(limit).selectExpr(\"'<' || id AS text\")",
        "import matplotlib.pyplot as plt\nplt.plot([1, 2]);",
    ];
    shell.write("lesson.py", &exported(&cells));
    shell
}

fn statuses(report: &Value) -> String {
    items(&report["cells"])
        .map(|cell| text(&cell["status"]))
        .join(" ")
}

#[test]
fn a_cell_fails_at_its_turn_and_the_report_has_each() {
    let shell = with_lesson();
    let stopped = shell.lakeloom(&["exec", "lesson.py", "--json"]);
    stopped.assert_status(1);
    assert_eq!(
        statuses(&stopped.json()),
        "skipped completed failed skipped skipped skipped"
    );

    let output = shell.lakeloom(&["exec", "lesson.py", "--json", "--keep-going"]);
    output.assert_status(1);
    let report = output.json();
    assert_eq!(
        statuses(&report),
        "skipped completed failed failed completed completed"
    );
    assert_eq!(report["cells"][3]["diagnostics"][0]["kind"], "syntax");
    assert_eq!(
        report["cells"][4]["outputs"][0]["rows"],
        json!([["<0"], ["<1"]])
    );
    assert_contains(&output.stderr, &["2 cells failed: 3, 4"]);
}

#[test]
fn a_plain_script_goes_on_with_its_next_statement() {
    let shell = Shell::new();
    shell.write(
        "a.sql",
        "DROP TABLE gone; CREATE TABLE made AS SELECT 1 AS n",
    );
    shell.fails(&["exec", "a.sql", "--keep-going"]);
    assert_eq!(shell.csv("SELECT * FROM made"), "n\n1\n");
}

#[test]
fn a_saved_notebook_is_valid_and_runs_again() {
    let shell = with_lesson();
    shell.fails(&["exec", "lesson.py", "--keep-going", "-o", "out.ipynb"]);
    let validate = "import nbformat; nbformat.validate(nbformat.read('out.ipynb', 4))";
    shell
        .sh(&format!(
            "\"${{PYSPARK_PYTHON:-python3}}\" -c \"{validate}\""
        ))
        .assert_status(0);
    let mut saved: Value = serde_json::from_str(&shell.read("out.ipynb")).unwrap();
    let output = |cell: usize| &saved["cells"][cell]["outputs"][0];
    assert_eq!(saved["cells"][0]["source"], "# Numbers");
    assert_eq!(output(1)["text"], "set\n");
    assert_eq!(output(2)["evalue"], "scala cells are not supported");
    assert_contains(&text(&output(4)["data"]["text/html"]), &["<td>&lt;1</td>"]);
    assert!(text(&output(5)["data"]["image/png"]).starts_with("iVBOR"));

    saved["cells"][1]["metadata"] = json!({"tags": ["mine"]});
    shell.write("out.ipynb", &saved.to_string());
    shell.fails(&["exec", "out.ipynb", "--keep-going", "-o", "out.ipynb"]);
    let again: Value = serde_json::from_str(&shell.read("out.ipynb")).unwrap();
    assert_eq!(again["cells"][1], saved["cells"][1]);
    assert_eq!(again["cells"][4], saved["cells"][4]);
    assert_contains(
        &shell.fails(&["exec", "lesson.py", "-o", "lesson.py"]),
        &["ends in .ipynb"],
    );
}

#[test]
fn ctrl_c_ends_a_notebook_and_saves_it() {
    let shell = Shell::new();
    shell.write(
        "slow.py",
        &exported(&["print('ready')\nwhile True: pass", "print('never')"]),
    );
    let mut running = shell.start(&["exec", "slow.py", "--keep-going", "-o", "out.ipynb"]);
    assert_eq!(running.next_line(), "ready");
    assert!(running.interrupt());
    assert_eq!(running.wait(), Some(130));
    let saved: Value = serde_json::from_str(&shell.read("out.ipynb")).unwrap();
    assert_eq!(saved["cells"][0]["outputs"][1]["ename"], "interrupted");
    assert_eq!(saved["cells"][1]["outputs"], json!([]));
}

/// The response to a request, which is interrupted at its first event that passes the test.
fn interrupted_at(
    shell: &Shell,
    sessions: &mut Sessions,
    interrupt: &Interrupt,
    request: Value,
    test: fn(&Event) -> bool,
) -> Value {
    interrupt.clear();
    let mut machine = Machine::default();
    machine.interrupt = interrupt.clone();
    let folder = machine.folder(&shell.path(".")).unwrap();
    let interrupt = interrupt.clone();
    let observer = Arc::new(move |event| {
        let interrupt = interrupt.clone();
        if test(&event) {
            // The work gets under way first. Either order must end it.
            std::thread::spawn(move || {
                std::thread::sleep(std::time::Duration::from_millis(200));
                interrupt.request();
            });
        }
    });
    let request = request.to_string();
    let respond = || sessions.respond(Arc::new(machine), folder, &request, observer);
    serde_json::from_str(&block_on(respond).unwrap()).unwrap()
}

#[test]
fn an_interrupt_ends_any_work_and_keeps_the_session_and_the_commits() {
    let shell = Shell::new();
    let mut sessions = Sessions::default();
    let interrupt = Interrupt::default();
    let mut run = |code: &str| {
        let cell = json!({
            "type": "run_cell", "session": "one", "code": code, "language": "python",
            "path": "console", "cell": 1,
        });
        let is_printed = |event: &Event| matches!(event, Event::Printed { .. });
        interrupted_at(&shell, &mut sessions, &interrupt, cell, is_printed)
    };
    run("import time\nspark.sql('CREATE TABLE log (n INT)')\nrounds = 0");
    let endless = [
        "while True: pass".to_owned(),
        "time.sleep(1000)".to_owned(),
        "while True: spark.conf.get('x', None)".to_owned(),
        "!sleep 1000".to_owned(),
        "spark.range(1).select(udf(lambda n: time.sleep(1000))('id')).collect()".to_owned(),
        format!("spark.sql('CREATE TABLE never AS {ENDLESS}'.replace(') FROM', ') AS n FROM', 1))"),
    ];
    for work in &endless {
        let response = run(&format!(
            "spark.sql('INSERT INTO log VALUES (1)')\nrounds += 1\nprint()\n{work}"
        ));
        let kinds = errors(&response)
            .map(|error| text(&error["kind"]))
            .collect_vec();
        assert_eq!(kinds, ["interrupted"], "{work}\n{response}");
    }
    let last = run(
        "assert rounds == spark.table('log').count() == 6 and not spark.catalog.tableExists('never')",
    );
    assert_eq!(errors(&last).count(), 0, "{last}");
}

#[test]
fn an_interrupted_update_keeps_the_datasets_that_it_has_finished() {
    let shell = Shell::new();
    let slow = ENDLESS.replace(") FROM", ") AS n FROM quick,");
    let code = format!(
        "CREATE MATERIALIZED VIEW quick AS SELECT 1 AS one; CREATE MATERIALIZED VIEW slow AS {slow};
         CREATE MATERIALIZED VIEW last AS SELECT * FROM slow"
    );
    shell.write("transformations/a.sql", &code);
    let starts_slow = |event: &Event| matches!(event, Event::DatasetStarted { name, .. } if name.ends_with("slow"));
    let request = json!({"type": "run"});
    let response = interrupted_at(
        &shell,
        &mut Sessions::default(),
        &Interrupt::default(),
        request,
        starts_slow,
    );
    let datasets = items(&response["answer"]["datasets"]);
    assert_eq!(
        datasets.map(|dataset| text(&dataset["status"])).join(" "),
        "completed failed skipped"
    );
    assert_eq!(shell.csv("SELECT * FROM quick"), "one\n1\n");
}

#[test]
fn a_dataset_in_python_can_be_debugged_and_its_sql_printed() {
    let shell = Shell::new();
    let code = "import dlt\n@dlt.table\ndef squares():\n    rows = spark.range(3)\n    breakpoint()\n    return rows\n";
    shell.write("transformations/a.py", code);
    let output = shell.sh("printf 'p rows.count() * 111\\nc\\n' | lakeloom run");
    output.assert_status(0);
    assert_contains(&output.stderr, &["(Pdb) 333"]);

    shell.write("transformations/a.py", &code.replace("breakpoint()", ""));
    assert_contains(
        &shell.ok(&["validate", "--sql", "squares"]),
        &["FROM range(0, 3)"],
    );
    assert_contains(
        &shell.fails(&["validate", "--sql", "square"]),
        &["did you mean `squares`"],
    );
    assert_eq!(
        shell.json(&["validate", "--json"])["datasets"][0]["name"],
        "main.default.squares"
    );
    shell.write(
        "transformations/b.sql",
        "CREATE MATERIALIZED VIEW b AS SELECT idd FROM squares",
    );
    let report = shell.lakeloom(&["validate", "--json"]).json();
    assert_eq!(report["status"], "failed");
    assert_eq!(
        report["diagnostics"][0]["position"]["path"],
        "transformations/b.sql"
    );
}

#[test]
fn a_test_gives_a_datasets_rows_and_runs_only_what_it_looks_at() {
    let shell = Shell::new();
    shell.copy("tests/any_python/project", ".");
    let given = "updates:\n  - given:\n      raw: |\n        city, amount\n        Oslo, 2\n        NULL, 0\n";
    shell.write(
        "tests/totals.yml",
        &format!("{given}    expect:\n      totals: |\n        total\n        2\n"),
    );
    let failing = given.replace("NULL, 0", "NULL, 9");
    shell.write(
        "tests/rule.yml",
        &format!("datasets: [orders]\n{failing}    fails: has_city\n"),
    );
    let output = shell.lakeloom(&["test"]);
    output.assert_status(0);
    assert_contains(
        &output.both_streams(),
        &["2 tests, 0 failed", "tests/test_shop.py", "pytest"],
    );
}

#[test]
fn every_new_project_has_a_test_that_passes_and_keeps_its_tables_out_of_git() {
    for example in entries("examples") {
        let name = example.file_name().unwrap().to_str().unwrap();
        let shell = Shell::new();
        shell.ok(&["init", "--example", name]);
        assert_contains(&shell.ok(&["test"]), &["1 test, 0 failed"]);
        assert_contains(&shell.read(".gitignore"), &["lakehouse/"]);
    }
}

/// Each lab asserts what its cells should give.
#[test]
fn labs_in_the_manner_of_courses_run_to_their_ends() {
    for lab in ["delta.py", "engineering.sql", "Lakehouse.Notebook"] {
        let shell = Shell::new();
        shell.copy("tests/labs", ".");
        assert_contains(&shell.ok(&["exec", lab]), &["the lab is done"]);
    }
}
