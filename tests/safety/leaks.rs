//! A secret is never shown or stored, and a person who is erased is gone from the files.

use crate::support::binary::Shell;
use crate::support::{ALLOW_ANY_RETENTION, assert_contains};

#[test]
fn a_secret_is_in_no_output_and_no_file() {
    const SECRET: &str = "made-up-salt";
    let shell = Shell::new();
    let settings = format!("configuration:\n  secrets.shop.salt: {SECRET}");
    shell.write("pipeline.yml", &settings);
    shell.write(
        "transformations/a.sql",
        "CREATE VIEW salted AS SELECT '${secrets.shop.salt}' AS salt;
         CREATE MATERIALIZED VIEW checked
           (CONSTRAINT never EXPECT (salt = '') ON VIOLATION DROP ROW) AS SELECT * FROM salted;
         CREATE MATERIALIZED VIEW broken AS SELECT raise_error(salt) IS NULL AS x FROM salted",
    );
    shell.write(
        "job.py",
        "import sys\n\
         s = dbutils.secrets.get('shop', 'salt')\n\
         print(s)\n\
         print(s, file=sys.stderr)\n\
         raise ValueError(s)",
    );

    let commands: [&[&str]; 4] = [
        &["run", "--json"],
        &["exec", "job.py"],
        &["sql", "SET; SELECT array(salt) FROM salted"],
        &["export", "--to", "spark", "out"],
    ];
    for command in commands {
        let said = shell.lakeloom(command).both_streams();
        assert!(!said.contains(SECRET), "{said}");
        assert!(
            said.contains("[REDACTED]") || said.contains("Wrote"),
            "{said}"
        );
    }
    for folder in ["lakehouse", "out"] {
        assert!(!shell.files(folder).is_empty());
        let leaks = shell.files_with(folder, SECRET);
        assert!(leaks.is_empty(), "{leaks:?}");
    }

    assert_eq!(shell.csv("SELECT length(salt) AS n FROM salted"), "n\n12\n");
    shell.write("pipeline.yml", "");
    let error = shell.fails(&["sql", "SELECT * FROM salted"]);
    assert_contains(&error, &["secrets.shop.salt", "has no value"]);
}

/// Deletes rows, and then the files that held them.
fn erase(shell: &Shell, table: &str, condition: &str) {
    shell.sql(&format!(
        "{ALLOW_ANY_RETENTION};
         DELETE FROM {table} WHERE {condition};
         VACUUM {table} RETAIN 0 HOURS"
    ));
}

/// Finding Ann, who was not erased, shows that the search can find a name.
#[track_caller]
fn assert_zelda_is_only_in_the_log(shell: &Shell) {
    assert!(!shell.files_with("lakehouse", "Ann").is_empty());
    let mut leaks = shell.files_with("lakehouse", "Zelda");
    leaks.retain(|path| !path.to_string_lossy().contains("_delta_log/"));
    assert!(leaks.is_empty(), "{leaks:?}");
}

fn cdc_target(table: &str, scd_type: u8) -> String {
    format!(
        "CREATE STREAMING TABLE {table} (CONSTRAINT adult EXPECT (age >= 18));
         CREATE FLOW into_{table} AS AUTO CDC INTO {table}
         FROM STREAM events WITH (skipChangeCommits = true)
         KEYS (id) APPLY AS DELETE WHEN age = 0 SEQUENCE BY seq STORED AS SCD TYPE {scd_type};"
    )
}

#[test]
fn delete_and_vacuum_erase_a_person_from_all_but_the_log() {
    let shell = Shell::new();
    let targets = cdc_target("people", 1) + &cdc_target("history", 2);
    shell.write("transformations/a.sql", &targets);
    shell.sql(
        "CREATE TABLE events AS SELECT * FROM VALUES
           (1, 'Ann', 30, 1), (2, 'Zelda', 9, 1), (3, 'Zelda II', 9, 1), (3, 'Zelda II', 0, 5)
         AS t(id, name, age, seq)",
    );
    shell.ok(&["run"]);
    shell.sql("INSERT INTO events VALUES (2, 'Zelda', 10, 2)");
    shell.ok(&["run"]);

    shell.sql("DELETE FROM history WHERE age = 10");
    for table in ["events", "people", "history"] {
        erase(&shell, table, "id > 1");
    }
    assert_zelda_is_only_in_the_log(&shell);

    // The delete still holds against a late event.
    shell.sql("INSERT INTO events VALUES (3, 'late', 20, 2), (1, 'Anna', 31, 2)");
    shell.ok(&["run"]);
    assert_eq!(shell.csv("SELECT name FROM people"), "name\nAnna\n");
    let history = shell.csv("SELECT name FROM history WHERE id = 1 ORDER BY __START_AT");
    assert_eq!(history, "name\nAnn\nAnna\n");
}

#[test]
fn delete_and_vacuum_erase_a_person_from_the_state_of_distinct_and_of_an_aggregate() {
    let shell = Shell::new();
    let stream = "FROM STREAM visits WITH (skipChangeCommits = true)";
    let datasets = format!(
        "CREATE STREAMING TABLE people (CONSTRAINT named EXPECT (who IS NOT NULL)) AS
         SELECT DISTINCT name AS who, city {stream};
         CREATE STREAMING TABLE totals AS SELECT name AS who, sum(n) AS n {stream} GROUP BY name"
    );
    shell.write("transformations/a.sql", &datasets);
    let python = "\
import dlt
@dlt.table
def firsts():
    visits = spark.readStream.option('skipChangeCommits', True).table('visits')
    return visits.dropDuplicates(['name']).withColumnRenamed('name', 'who')";
    shell.write("transformations/b.py", python);
    shell.sql(
        "CREATE TABLE visits AS SELECT * FROM VALUES
           ('Ann', 'Oslo', 1), ('Zelda', NULL, 2), ('Zelda', 'Rome', 3)
         AS t(name, city, n)",
    );
    shell.ok(&["run"]);

    erase(&shell, "visits", "name = 'Zelda'");
    for table in ["people", "totals", "firsts"] {
        erase(&shell, table, "who = 'Zelda'");
    }
    assert_zelda_is_only_in_the_log(&shell);

    // The others' state is whole.
    shell.sql("INSERT INTO visits VALUES ('Ann', 'Oslo', 10)");
    shell.ok(&["run"]);
    assert_eq!(shell.csv("SELECT * FROM people"), "who,city\nAnn,Oslo\n");
    assert_eq!(shell.csv("SELECT * FROM totals"), "who,n\nAnn,11\n");
    assert_eq!(
        shell.csv("SELECT * FROM firsts"),
        "who,city,n\nAnn,Oslo,1\n"
    );
}
