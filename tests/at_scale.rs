//! What shows only with many rows: files that are skipped, and pieces of a CSV file.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use serde_json::json;

use crate::support::{Host, Project, items, text};

/// The data files of a table, oldest first.
fn data_files(project: &mut Project, table: &str) -> Vec<PathBuf> {
    let folder = project.sql(&format!("DESCRIBE DETAIL {table}")).remove(0);
    let folder = Path::new(
        folder
            .split(", ")
            .find(|part| part.starts_with('/'))
            .unwrap(),
    );
    let files = folder
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path());
    files
        .filter(|path| path.extension().is_some_and(|it| it == "parquet"))
        .sorted()
        .collect()
}

fn modes(project: &mut Project) -> Vec<String> {
    items(&project.answer(json!({"type": "run"}))["datasets"])
        .map(|it| text(&it["refresh"]))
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
         CREATE MATERIALIZED VIEW largest AS SELECT part, max(size) AS size FROM joined GROUP BY part;
         CREATE MATERIALIZED VIEW paired AS SELECT part, max(size) AS size FROM a JOIN b USING (id) GROUP BY part",
    );
    project.sql("CREATE TABLE a (id BIGINT, part BIGINT); CREATE TABLE b (id INT, size BIGINT)");
    for start in [0, 20_000, 40_000] {
        let ids = format!("range({start}, {start} + 20000)");
        project.sql(&format!(
            "INSERT INTO a SELECT id, id DIV 20000 FROM {ids}; INSERT INTO b SELECT id, id % 7 FROM {ids}"
        ));
        modes(&mut project);
    }
    let hidden = ["a", "b", "joined"]
        .into_iter()
        .flat_map(|table| data_files(&mut project, table)[..2].to_vec());
    let hidden = hidden.collect_vec();
    project.sql("UPDATE b SET size = 9 WHERE id = 45000; DELETE FROM a WHERE id = 40001");
    hidden
        .iter()
        .for_each(|path| std::fs::rename(path, path.with_extension("hidden")).unwrap());
    assert_eq!(modes(&mut project), ["incremental"; 4]);

    hidden
        .iter()
        .for_each(|path| std::fs::rename(path.with_extension("hidden"), path).unwrap());
    assert_eq!(
        project.sql("SELECT * FROM paired ORDER BY part"),
        ["0, 6", "1, 6", "2, 9"]
    );
    project.answer(json!({"type": "run", "verify": true}));
}

#[test]
fn a_view_starts_over_when_the_changes_of_its_source_are_lost() {
    let mut project = Project::new(Host::Delta);
    project.put(
        "transformations/v.sql",
        "CREATE MATERIALIZED VIEW v AS SELECT sum(id) AS total FROM t",
    );
    project.sql("CREATE TABLE t AS SELECT id FROM range(4)");
    modes(&mut project);
    let first = data_files(&mut project, "t").remove(0);
    project.sql("INSERT OVERWRITE t VALUES 10");
    std::fs::remove_file(first).unwrap();

    assert_eq!(modes(&mut project), ["full"]);
    assert_eq!(project.sql("SELECT * FROM v"), ["10"]);
}

#[test]
fn verify_finds_rows_that_were_changed_behind_the_log() {
    let mut project = Project::new(Host::Delta);
    project.put(
        "transformations/v.sql",
        "CREATE MATERIALIZED VIEW v AS SELECT id + 1 AS n FROM t",
    );
    project.sql("CREATE TABLE t AS SELECT 1 AS id; CREATE TABLE other AS SELECT 6 AS id");
    modes(&mut project);
    std::fs::copy(
        data_files(&mut project, "other").remove(0),
        data_files(&mut project, "t").remove(0),
    )
    .unwrap();

    let response = project.request(json!({"type": "run", "verify": true}));
    let error = text(&response["diagnostics"][0]["rendered"]);
    assert_eq!(response["answer"]["status"], "failed");
    assert!(
        error.contains(r#"{"n":2}"#) && error.contains(r#"{"n":7}"#),
        "{error}"
    );
}

#[test]
fn a_large_csv_file_is_cut_between_its_rows() {
    let note = |id: usize| {
        if id / 20_000 % 3 == 1 && id.is_multiple_of(3) {
            "\"two\r\nlines, é\""
        } else {
            "plain é"
        }
    };
    let rows = (0..150_000)
        .map(|id| format!("{id},{},{}.5\r\n", note(id), id % 100))
        .join("");
    let (lines, mut project) = (rows.lines().count(), Project::new(Host::Journal));
    project.put("big.csv", format!("id,note,price\r\n{rows}"));
    project.put("bad.csv", format!("id,note,price\r\n{rows}x,y,1\r\n"));
    let read = |file| {
        format!(
            "read_files('{file}', schema => 'id INT, note STRING, price DECIMAL(4,1)', mode => 'FAILFAST')"
        )
    };

    project.sql(&format!(
        "CREATE TABLE t AS SELECT * FROM {}",
        read("big.csv")
    ));
    let multiline = lines - 150_000;
    assert_eq!(
        project.sql("SELECT count(DISTINCT id), count_if(note = 'two\r\nlines, é'), count_if(note = 'plain é'), sum(price) FROM t"),
        [format!("150000, {multiline}, {}, 7500000.0", 150_000 - multiline)]
    );
    assert_eq!(
        project.sql("SELECT id FROM t LIMIT 2 OFFSET 123456"),
        ["123456", "123457"]
    );
    let response = project.request(
        json!({"type": "sql", "text": format!("SELECT count(*) FROM {}", read("bad.csv"))}),
    );
    let error = items(&response["diagnostics"])
        .map(|it| text(&it["rendered"]))
        .join("\n");
    assert!(
        error.contains(&format!("bad.csv:{}:", lines + 2)),
        "{error}"
    );
}
