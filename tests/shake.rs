//! `lakeloom test --shake`.

use crate::support::binary::Shell;

const SHAKE: [&str; 4] = ["test", "--shake", "--seed", "7"];

fn assert_has(text: &str, phrases: &[&str]) {
    for phrase in phrases {
        assert!(text.contains(phrase), "no {phrase:?} in:\n{text}");
    }
}

#[test]
fn a_duplicate_that_differs_is_found_with_the_two_rows_that_show_it() {
    let shell = Shell::new();
    shell.write(
        "in/a.json",
        "{\"id\": 1, \"v\": \"old\"}\n{\"id\": 2, \"v\": \"idle\"}\n{\"id\": 1, \"v\": \"new\"}",
    );
    shell.write(
        "transformations/t.sql",
        "CREATE STREAMING TABLE raw AS SELECT * FROM STREAM read_files('in', format => 'json');
         CREATE STREAMING TABLE clean AS SELECT DISTINCT ON (id) id, v FROM STREAM raw;
         CREATE MATERIALIZED VIEW below AS SELECT v FROM clean",
    );
    let report = shell.fails(&SHAKE);
    assert_has(
        &report,
        &[
            "`main.default.clean` depends",
            "t.sql:2",
            "2 pieces",
            "in/a.json:1",
            "in/a.json:3",
            "the first to arrive",
        ],
    );
    assert!(!report.contains("idle"), "{report}");
    assert!(!shell.path("lakehouse").exists());
}

#[test]
fn the_rows_of_a_streamed_table_are_shaken_and_the_stored_tables_stay() {
    let shell = Shell::new();
    shell.sql("CREATE TABLE clicks AS SELECT timestamp_seconds(id * 3600) AS at FROM range(4)");
    shell.write(
        "transformations/t.sql",
        "CREATE STREAMING TABLE hourly AS SELECT window(at, '1 hour') AS hour, count(*) AS n
         FROM STREAM clicks WATERMARK at DELAY OF INTERVAL 1 MINUTE GROUP BY 1",
    );
    shell.ok(&["run"]);
    let before = shell.files("lakehouse");
    assert_has(
        &shell.fails(&SHAKE),
        &[
            "hourly` depends",
            "a watermark drops",
            "main.default.clicks: {",
        ],
    );
    assert_eq!(shell.files("lakehouse"), before);
}

#[test]
fn what_only_records_the_arrival_is_no_finding_and_neither_are_a_first_batchs_types() {
    let shell = Shell::new();
    shell.write("in/day=1/a.csv", "id,price\n1,2\n2,0.1\n3,0.7\n");
    shell.write("in/day=2/b.csv", "id,price\n4,0.2\n");
    shell.write(
        "transformations/t.sql",
        "CREATE STREAMING TABLE raw AS
         SELECT *, current_timestamp() AS at, uuid() AS tag, _metadata.file_path, _metadata.file_name, _metadata.file_size
         FROM STREAM read_files('in', format => 'csv');
         CREATE MATERIALIZED VIEW total AS SELECT sum(price) AS total, max(at) AS at FROM raw",
    );
    assert_has(
        &shell.ok(&SHAKE),
        &[
            "--seed 7",
            "2 datasets ended with the same rows",
            "4 pieces",
        ],
    );
}
