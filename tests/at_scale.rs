//! What shows only with many rows: files that are skipped, and pieces of a CSV file.

use std::fs;
use std::path::PathBuf;

use itertools::Itertools;
use serde_json::json;

use crate::support::{Host, Project, assert_contains, has_extension, refreshes, rendered};

/// The data files of a table, oldest first.
fn data_files(project: &mut Project, table: &str) -> Vec<PathBuf> {
    let detail = project.sql(&format!("DESCRIBE DETAIL {table}")).remove(0);
    let folder = detail.split(", ").find(|value| value.starts_with('/'));
    fs::read_dir(folder.unwrap())
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .filter(|path| has_extension(path, "parquet"))
        .sorted()
        .collect()
}

/// A refresh that opened one of the hidden files would fail, and one that rewrote it too.
#[test]
fn a_refresh_touches_only_the_files_of_the_changed_keys() {
    let mut project = Project::new(Host::Delta);
    project.put(
        "transformations/views.sql",
        "CREATE MATERIALIZED VIEW joined AS SELECT id, a.part, b.size FROM a JOIN b USING (id);
         CREATE MATERIALIZED VIEW kinds AS SELECT DISTINCT part, size FROM joined;
         CREATE MATERIALIZED VIEW largest AS
           SELECT part, max(size) AS size FROM joined GROUP BY part;
         CREATE MATERIALIZED VIEW paired AS
           SELECT part, max(size) AS size FROM a JOIN b USING (id) GROUP BY part",
    );
    project.sql("CREATE TABLE a (id BIGINT, part BIGINT); CREATE TABLE b (id INT, size BIGINT)");
    for start in [0, 20_000, 40_000] {
        let ids = format!("range({start}, {start} + 20000)");
        project.sql(&format!(
            "INSERT INTO a SELECT id, id DIV 20000 FROM {ids};
             INSERT INTO b SELECT id, id % 7 FROM {ids}"
        ));
        project.run();
    }
    let mut hidden = Vec::new();
    for table in ["a", "b", "joined"] {
        hidden.extend_from_slice(&data_files(&mut project, table)[..2]);
    }

    project.sql("UPDATE b SET size = 9 WHERE id = 45000; DELETE FROM a WHERE id = 40001");
    for path in &hidden {
        fs::rename(path, path.with_extension("hidden")).unwrap();
    }
    assert_eq!(refreshes(&project.run()), ["incremental"; 4]);

    for path in &hidden {
        fs::rename(path.with_extension("hidden"), path).unwrap();
    }
    let paired = project.sql("SELECT * FROM paired ORDER BY part");
    assert_eq!(paired, ["0, 6", "1, 6", "2, 9"]);
    project.answer(json!({"type": "run", "verify": true}));
}

#[test]
fn a_view_starts_over_when_the_changes_of_its_source_are_lost() {
    let mut project = Project::new(Host::Delta);
    let view = "CREATE MATERIALIZED VIEW v AS SELECT sum(id) AS total FROM t";
    project.put("transformations/v.sql", view);
    project.sql("CREATE TABLE t AS SELECT id FROM range(4)");
    project.run();
    let first = data_files(&mut project, "t").remove(0);
    project.sql("INSERT OVERWRITE t VALUES 10");
    fs::remove_file(first).unwrap();

    assert_eq!(refreshes(&project.run()), ["full"]);
    assert_eq!(project.sql("SELECT * FROM v"), ["10"]);
}

#[test]
fn verify_finds_rows_that_were_changed_behind_the_log() {
    let mut project = Project::new(Host::Delta);
    let view = "CREATE MATERIALIZED VIEW v AS SELECT id + 1 AS n FROM t";
    project.put("transformations/v.sql", view);
    project.sql("CREATE TABLE t AS SELECT 1 AS id; CREATE TABLE other AS SELECT 6 AS id");
    project.run();
    let other_file = data_files(&mut project, "other").remove(0);
    let own_file = data_files(&mut project, "t").remove(0);
    fs::copy(other_file, own_file).unwrap();

    let response = project.request(json!({"type": "run", "verify": true}));
    assert_eq!(response["answer"]["status"], "failed");
    assert_contains(&rendered(&response)[0], &[r#"{"n":2}"#, r#"{"n":7}"#]);
}

/// A row of a large CSV file. In some stretches of the file, every third row takes two lines.
fn csv_row(id: usize) -> String {
    let takes_two_lines = id / 20_000 % 3 == 1 && id.is_multiple_of(3);
    let note = if takes_two_lines {
        "\"two\r\nlines, é\""
    } else {
        "plain é"
    };
    format!("{id},{note},{}.5\r\n", id % 100)
}

#[test]
fn a_large_csv_file_is_cut_between_its_rows() {
    const ROWS: usize = 150_000;
    const OPTIONS: &str = "schema => 'id INT, note STRING, price DECIMAL(4,1)', mode => 'FAILFAST'";
    let rows = (0..ROWS).map(csv_row).join("");
    let lines = rows.lines().count();
    let multiline = lines - ROWS;
    let plain = ROWS - multiline;
    let mut project = Project::new(Host::Journal);
    project.put("big.csv", format!("id,note,price\r\n{rows}"));
    project.put("bad.csv", format!("id,note,price\r\n{rows}x,y,1\r\n"));

    project.sql(&format!(
        "CREATE TABLE t AS SELECT * FROM read_files('big.csv', {OPTIONS})"
    ));
    let totals = project.sql(
        "SELECT count(DISTINCT id), count_if(note = 'two\r\nlines, é'), count_if(note = 'plain é'),
                sum(price)
         FROM t",
    );
    assert_eq!(totals, [format!("{ROWS}, {multiline}, {plain}, 7500000.0")]);
    let in_order = project.sql("SELECT id FROM t LIMIT 2 OFFSET 123456");
    assert_eq!(in_order, ["123456", "123457"]);

    let query = format!("SELECT count(*) FROM read_files('bad.csv', {OPTIONS})");
    let said = rendered(&project.sql_response(&query)).join("\n");
    assert_contains(&said, &[&format!("bad.csv:{}:", lines + 2)]);
}
