//! A statement does not read the partitions, files and pages that its condition rules out.
//!
//! Those are hidden or damaged here, so a statement that read one would fail.

use std::fs;
use std::path::{Path, PathBuf};

use crate::support::{Host, Project, Vectors, assert_contains, errors};

/// A condition on `t`, and the positions of the files that may have a row for it.
type Case = (&'static str, &'static [usize]);

/// Four files of a hundred rows. Each is one day, and its names start with a letter of its own.
/// Only the third has a NULL.
fn four_files(host: Host) -> Project {
    let mut project = Project::new(host);
    project.sql("CREATE TABLE t (id INT, name STRING, day DATE, price DECIMAL(9,2), n INT)");
    for (file, letter) in ["a", "b", "c", "d"].into_iter().enumerate() {
        project.sql(&format!(
            "INSERT INTO t
             SELECT id, concat('{letter}', id), date_add('2025-01-01', {file}), id / 4,
                    nullif(id, 250)
             FROM range({file} * 100, {file} * 100 + 100)"
        ));
    }
    project
}

const BY_STATISTICS: [Case; 12] = [
    ("id = 150", &[1]),
    ("id < 100", &[0]),
    ("id >= 299", &[2, 3]),
    ("id BETWEEN 190 AND 210", &[1, 2]),
    ("id IN (5, 305)", &[0, 3]),
    (
        "id IN (1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 399)",
        &[0, 3],
    ),
    ("id = 7 OR name = 'c222'", &[0, 2]),
    ("id > 100 AND price < 50 AND id % 2 = 0", &[1]),
    ("name LIKE 'b1%'", &[1]),
    ("day = '2025-01-04'", &[3]),
    ("n IS NULL", &[2]),
    ("NOT (id > 3)", &[0]),
];

/// Four partitions of a hundred rows, one of which has no day. All have the same range of `n`.
fn four_partitions(host: Host) -> Project {
    let mut project = Project::new(host);
    project.sql("CREATE TABLE t (id INT, n INT, day DATE, shop STRING) PARTITIONED BY (day, shop)");
    let partitions = [
        "'2024-12-31', 'Oslo'",
        "'2025-01-01', 'Oslo'",
        "'2025-02-01', 'Rome'",
        "NULL, 'Riga'",
    ];
    for (file, partition) in partitions.into_iter().enumerate() {
        project.sql(&format!(
            "INSERT INTO t SELECT id * 4 + {file}, id, {partition} FROM range(100)"
        ));
    }
    project
}

const BY_PARTITIONS: [Case; 9] = [
    ("day = '2025-01-01'", &[1]),
    ("day >= '2025-01-01' AND n < 10", &[1, 2]),
    ("shop IN ('Rome', 'Riga')", &[2, 3]),
    ("day IS NULL", &[3]),
    ("year(day) = 2024", &[0]),
    (
        "date_format(day, 'MM') = '02' OR lower(shop) = 'riga'",
        &[2, 3],
    ),
    ("shop LIKE '%o' AND dayofmonth(day) = 1", &[1]),
    ("shop != 'Oslo'", &[2, 3]),
    (
        "(shop = 'Rome' AND n = 1) OR (shop = 'Riga' AND n = 2)",
        &[2, 3],
    ),
];

/// Four files of a hundred rows. Each has one day of a year of its own, and its own shares.
fn four_years(host: Host) -> Project {
    let mut project = Project::new(host);
    project.sql(
        "CREATE TABLE t (id INT, n INT, day DATE, at TIMESTAMP, local TIMESTAMP_NTZ,
                         share DOUBLE, weight FLOAT)",
    );
    for file in 0..4 {
        project.sql(&format!(
            "INSERT INTO t
             SELECT id, 0, at, at, at, id / 100 - 1, id
             FROM (SELECT id, make_timestamp(2021 + {file}, 12, 31, id % 24, 0, 0) AS at
                   FROM range({file} * 100, {file} * 100 + 100))"
        ));
    }
    project
}

const BY_FUNCTIONS: [Case; 14] = [
    ("year(day) = 2022", &[1]),
    ("2022 < year(at)", &[2, 3]),
    ("extract(YEAR FROM local) IN (2021, 2022)", &[0, 1]),
    ("year(day) = 2021 OR id = 399", &[0, 3]),
    ("date(at) = '2023-12-31'", &[2]),
    ("to_date(at) BETWEEN '2022-01-01' AND '2023-12-30'", &[1]),
    ("day > TIMESTAMP '2023-12-31 00:00:01'", &[3]),
    ("trunc(day, 'MM') <= '2021-12-01'", &[0]),
    ("date_trunc('hour', at) = '2022-12-31 23:00:00'", &[1]),
    ("date_trunc('quarter', day) >= '2024-01-01'", &[3]),
    ("share > 2.5", &[3]),
    ("share = -0.0D", &[1]),
    ("share IN (0.5, 1.5)", &[1, 2]),
    ("weight < 50", &[0]),
];

/// Does `work` while only the `needed` ones of `files` are there.
fn with_only<T>(files: &[PathBuf], needed: &[usize], work: impl FnOnce() -> T) -> T {
    let mut hidden = Vec::new();
    for (position, path) in files.iter().enumerate() {
        if !needed.contains(&position) {
            fs::rename(path, path.with_extension("hidden")).unwrap();
            hidden.push(path);
        }
    }
    let result = work();
    for path in hidden {
        fs::rename(path.with_extension("hidden"), path).unwrap();
    }
    result
}

fn fails(project: &mut Project, statement: &str) -> bool {
    errors(&project.sql_response(statement)).next().is_some()
}

fn check_queries(mut project: Project, cases: &[Case]) {
    let files = project.folder_of("t").data_files();
    assert_eq!(files.len(), 4);
    let misses_a_file = with_only(&files, &[0, 1, 2], || {
        fails(&mut project, "SELECT sum(id) FROM t")
    });
    assert!(misses_a_file);

    for (condition, needed) in cases {
        // A condition inside an aggregate skips nothing.
        let expected = project.sql(&format!("SELECT sum(if({condition}, id, NULL)) FROM t"));
        assert_ne!(expected, ["NULL"], "{condition}");
        let query = format!("SELECT sum(id) FROM t WHERE {condition}");
        let found = with_only(&files, needed, || project.sql(&query));
        assert_eq!(found, expected, "{condition}");
    }
}

#[test]
fn a_query_skips_files_by_their_statistics() {
    for host in [Host::Delta, Host::Journal] {
        check_queries(four_files(host), &BY_STATISTICS);
    }
}

#[test]
fn a_query_skips_files_by_parts_of_times_and_by_floats() {
    for host in [Host::Delta, Host::Journal] {
        check_queries(four_years(host), &BY_FUNCTIONS);
    }
}

/// Each comparison of `value` with what it gives for some row finds the rows that it does inside an
/// aggregate, where it skips nothing.
fn check_comparisons(project: &mut Project, settings: &str, value: &str, ty: &str) {
    let constants = project.sql(&format!(
        "{settings}; SELECT DISTINCT CAST({value} AS STRING) FROM t WHERE {value} IS NOT NULL"
    ));
    assert!(constants.len() > 1, "{value}");
    for constant in constants {
        let conditions = ["<", "<=", "=", ">=", ">"]
            .map(|operator| format!("{value} {operator} CAST('{constant}' AS {ty})"));
        let skipping = conditions
            .each_ref()
            .map(|condition| format!("(SELECT count(*) FROM t WHERE {condition})"));
        let reading = conditions.map(|condition| format!("count_if({condition})"));
        assert_eq!(
            project.sql(&format!("{settings}; SELECT {}", skipping.join(", "))),
            project.sql(&format!("{settings}; SELECT {} FROM t", reading.join(", "))),
            "{settings}: {value} against {constant}"
        );
    }
}

/// At 00:01 of 2006-10-29, which was 02:31 in UTC, St. John's went back to 23:01 of the day before.
#[test]
fn no_row_is_skipped_where_clocks_go_back_across_midnight() {
    let mut project = Project::new(Host::Journal);
    project.sql("CREATE TABLE t (at TIMESTAMP)");
    for time in ["02:29:00", "02:30:30", "02:32:00", "03:31:00"] {
        project.sql(&format!("INSERT INTO t VALUES ('2006-10-29 {time}')"));
    }
    project.sql("INSERT INTO t VALUES (NULL), ('-0044-03-15'), ('+12000-01-01')");
    for zone in ["America/St_Johns", "-02:30"] {
        let settings = format!("SET TIME ZONE '{zone}'");
        check_comparisons(&mut project, &settings, "date(at)", "DATE");
        check_comparisons(
            &mut project,
            &settings,
            "date_trunc('day', at)",
            "TIMESTAMP",
        );
        check_comparisons(
            &mut project,
            &settings,
            "CAST(at AS TIMESTAMP_NTZ)",
            "TIMESTAMP_NTZ",
        );
    }
}

#[test]
fn no_nan_zero_or_infinity_is_skipped() {
    for ty in ["DOUBLE", "FLOAT"] {
        let mut project = Project::new(Host::Delta);
        project.sql(&format!("CREATE TABLE t (x {ty})"));
        for values in [
            "'NaN', '1'",
            "'-0.0'",
            "'0.0', NULL",
            "'0.1', '2'",
            "'-Infinity', '3'",
        ] {
            project.sql(&format!(
                "INSERT INTO t SELECT CAST(col AS {ty}) FROM explode(array({values}))"
            ));
        }
        check_comparisons(&mut project, "SET TIME ZONE 'UTC'", "x", ty);
    }
}

fn first_commit(project: &Project) -> PathBuf {
    let table = project.folder_of("t").path;
    table.join("_delta_log/00000000000000000000.json")
}

#[test]
fn the_range_of_a_float_holds_for_the_double_that_it_may_be_widened_to() {
    let mut project = Project::new(Host::Delta);
    project.sql("CREATE TABLE t AS SELECT 0.1F AS x");
    let commit = fs::read_to_string(first_commit(&project)).unwrap();
    assert_contains(&commit, &["0.10000000149011612"]);
    assert_eq!(project.sql("SELECT x FROM t WHERE x = 0.1F"), ["0.1"]);
}

#[test]
fn a_log_that_has_the_year_0_as_1_hides_no_row() {
    let mut project = Project::new(Host::Delta);
    project.sql("CREATE TABLE t AS SELECT TIMESTAMP '0001-01-01 00:00:00+01:00' AS at");
    let path = first_commit(&project);
    let commit = fs::read_to_string(&path).unwrap();
    assert_contains(&commit, &["0000-12-31T23"]);
    fs::write(path, commit.replace("0000-12-31", "0001-12-31")).unwrap();
    let query = "SELECT count(*) FROM t WHERE at < '0001-01-01'";
    assert_eq!(project.sql(query), ["1"]);
}

#[test]
fn a_query_skips_partitions_by_any_expression() {
    for host in [Host::Delta, Host::Journal] {
        check_queries(four_partitions(host), &BY_PARTITIONS);
    }
}

/// Each statement starts from version 4, which has the four files.
fn check_changes(mut project: Project, cases: &[Case]) {
    let files = project.folder_of("t").data_files();
    for (condition, needed) in cases {
        let count = project.sql(&format!("SELECT count_if({condition}) FROM t"));
        let rows = &count[0];
        let changes = [
            (
                format!("UPDATE t SET n = -1 WHERE {condition}"),
                format!("Updated {rows} row"),
            ),
            (
                format!("DELETE FROM t WHERE {condition}"),
                format!("Deleted {rows} row"),
            ),
            (
                format!(
                    "MERGE INTO t USING range(-1, 400) AS s(wanted) ON id = wanted AND ({condition})
                     WHEN MATCHED THEN UPDATE SET n = -1
                     WHEN NOT MATCHED AND wanted < 0 THEN INSERT (id) VALUES (wanted)"
                ),
                format!("Merged into main.default.t: 1 inserted, {rows} updated"),
            ),
        ];
        for (statement, expected) in changes {
            let undone = format!("{statement}; RESTORE t VERSION AS OF 4");
            let message = with_only(&files, needed, || project.message(&undone));
            assert!(message.starts_with(&expected), "{statement}: {message}");
        }
    }
}

#[test]
fn update_delete_and_merge_skip_files() {
    check_changes(four_files(Host::Journal), &BY_STATISTICS);
    check_changes(four_years(Host::Journal), &BY_FUNCTIONS);
}

#[test]
fn update_delete_and_merge_skip_partitions() {
    check_changes(four_partitions(Host::Journal), &BY_PARTITIONS);
}

/// A file's statistics keep the values of its deleted rows, so they can only rule files out.
#[test]
fn files_with_vectors_are_skipped_and_their_deleted_rows_do_not_count() {
    for host in [Host::Delta, Host::Journal] {
        let mut project = four_files(host);
        project.sql(
            "ALTER TABLE t SET TBLPROPERTIES (delta.enableDeletionVectors = true);
             DELETE FROM t WHERE id IN (0, 199, 250, 399)",
        );
        assert_eq!(project.marked_rows("t"), [1; 4]);
        let bounds = project.sql("SELECT min(id), max(id), count(*), count(n) FROM t");
        assert_eq!(bounds, ["1, 398, 396, 396"]);

        let files = project.folder_of("t").data_files();
        let query = "SELECT id FROM t WHERE id BETWEEN 198 AND 200 OR n IS NULL";
        let found = with_only(&files, &[1, 2], || project.sorted_rows(query));
        assert_eq!(found, ["198", "200"]);
    }
}

/// A little more than one row group, which has 131,072 rows.
const TWO_ROW_GROUPS: &str = "range(135000)";

/// Overwrites the header of a file's first page, which belongs to its first column.
fn damage_first_row_group(file: &Path) {
    let mut bytes = fs::read(file).unwrap();
    bytes[4..24].fill(0);
    fs::write(file, bytes).unwrap();
}

/// The table has vectors, since a rewrite would have to read the whole file.
#[test]
fn every_statement_skips_row_groups() {
    let mut project = Project::new(Host::Journal);
    let vectors = Vectors::Forced.clause();
    project.sql(&format!(
        "CREATE TABLE t {vectors} AS SELECT id, 0 AS n FROM {TWO_ROW_GROUPS};
         DELETE FROM t WHERE id IN (5, 134001)"
    ));
    damage_first_row_group(&project.folder_of("t").data_files()[0]);
    assert!(fails(&mut project, "SELECT sum(id) FROM t"));

    project.sql(
        "UPDATE t SET n = 1 WHERE id IN (134002, 134003);
         DELETE FROM t WHERE id > 134006;
         MERGE INTO t USING VALUES 134003, 134004 AS s(wanted) ON id = wanted AND id >= 132000
         WHEN MATCHED THEN UPDATE SET n = n + 2",
    );
    let rows = project.sorted_rows("SELECT id - 134000, n FROM t WHERE id >= 134000");
    assert_eq!(rows, ["0, 0", "2, 1", "3, 3", "4, 2", "5, 0", "6, 0"]);
}

#[test]
fn row_groups_are_skipped_by_parts_of_times_and_by_floats() {
    let mut project = Project::new(Host::Journal);
    project.sql(&format!(
        "CREATE TABLE t AS SELECT id, timestamp_seconds(id * 3600) AS at, id / 2 AS half
         FROM {TWO_ROW_GROUPS}"
    ));
    damage_first_row_group(&project.folder_of("t").data_files()[0]);
    assert!(fails(&mut project, "SELECT sum(id) FROM t"));

    for (condition, first) in [("year(at) = 1985", "131496"), ("half > 66000", "132001")] {
        let query = format!("SELECT min(id) FROM t WHERE {condition}");
        assert_eq!(project.sql(&query), [first], "{condition}");
    }
}

/// Five pages of 4,096 rows, in the order of each of these keys.
const KEYS: [&str; 5] = [
    "id",
    "CAST(id - 9000 AS INT)",
    "lpad(id, 5, '0')",
    "timestamp_seconds(id)",
    "CAST(id AS DECIMAL(9, 2))",
];

#[test]
fn a_search_for_many_keys_reads_only_their_pages() {
    // The first and the last row of the second page and of the fourth, and some between.
    let mut wanted = vec![4096, 8191, 12288, 16383];
    wanted.extend(5000..5030);
    for key in KEYS {
        let mut project = Project::new(Host::Journal);
        project.sql(&format!(
            "CREATE TABLE t AS SELECT id AS n, {key} AS k FROM range(20480)"
        ));
        damage_first_row_group(&project.folder_of("t").data_files()[0]);
        assert!(fails(&mut project, "SELECT sum(n) FROM t"));

        let keys = wanted.iter().map(|id| key.replace("id", &format!("{id}L")));
        let keys = keys.collect::<Vec<_>>().join(", ");
        let found = project.sorted_rows(&format!("SELECT sum(n) FROM t WHERE k IN ({keys})"));
        assert_eq!(found, [wanted.iter().sum::<i32>().to_string()], "{key}");
    }
}

#[test]
fn a_search_finds_the_page_of_a_null_key() {
    let mut project = Project::new(Host::Journal);
    project.sql(
        "CREATE TABLE events AS SELECT nullif(id, 0) AS k, 1 AS seq, 'old' AS v FROM range(9000)",
    );
    project.put(
        "transformations/latest.sql",
        "CREATE STREAMING TABLE latest;
         CREATE FLOW f AS AUTO CDC INTO latest FROM STREAM events KEYS (k) SEQUENCE BY seq",
    );
    project.run();
    project.sql("INSERT INTO events VALUES (NULL, 2, 'new'), (8999, 2, 'new')");
    project.run();
    let counts = project.sorted_rows("SELECT v, count(*) FROM latest GROUP BY v");
    assert_eq!(counts, ["new, 2", "old, 8998"]);
}

#[test]
fn cluster_by_lets_a_query_skip_where_rows_arrive_in_no_order() {
    let mut project = Project::new(Host::Journal);
    let shuffled = format!("SELECT id * 7919 % 135000 AS k FROM {TWO_ROW_GROUPS}");
    for (table, clause) in [("plain", ""), ("clustered", "CLUSTER BY (k)")] {
        project.sql(&format!("CREATE TABLE {table} {clause} AS {shuffled}"));
        damage_first_row_group(&project.folder_of(table).data_files()[0]);
    }
    assert!(fails(&mut project, "SELECT k FROM plain WHERE k = 134000"));
    assert!(fails(&mut project, "SELECT k FROM clustered WHERE k = 1"));
    let found = project.sql("SELECT k FROM clustered WHERE k = 134000");
    assert_eq!(found, ["134000"]);
}

/// The values of `k` in a table's newest file, as they are stored.
fn stored_order(project: &mut Project, table: &str) -> String {
    let newest = project.folder_of(table).data_files().pop().unwrap();
    let query = format!("SELECT k FROM parquet.`{}`", newest.display());
    project.sql(&query).join(" ")
}

#[test]
fn every_writer_sorts_by_the_clustering_columns() {
    let mut project = Project::new(Host::Delta);
    project.sql("CREATE TABLE t (id INT, k INT) CLUSTER BY (k)");
    let steps = [
        ("INSERT INTO t VALUES (1, 5), (2, NULL), (3, 2)", "NULL 2 5"),
        ("UPDATE t SET k = 9 WHERE id = 2", "2 5 9"),
        (
            "MERGE INTO t USING VALUES (3, 7), (4, 1) AS s(id, k) ON t.id = s.id
             WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *",
            "1 5 7 9",
        ),
        ("INSERT INTO t VALUES (5, 8), (6, 3)", "3 8"),
        ("OPTIMIZE t", "1 3 5 7 8 9"),
    ];
    for (statement, order) in steps {
        project.sql(statement);
        assert_eq!(stored_order(&mut project, "t"), order, "{statement}");
    }

    project.put(
        "transformations/below.sql",
        "CREATE MATERIALIZED VIEW viewed CLUSTER BY (k) AS SELECT 10 - k AS k FROM t;
         CREATE STREAMING TABLE streamed CLUSTER BY (k) AS SELECT 10 - k AS k FROM STREAM t;
         CREATE STREAMING TABLE applied CLUSTER BY (k);
         APPLY CHANGES INTO applied FROM (SELECT id, 10 - k AS k FROM STREAM t)
         KEYS (id) SEQUENCE BY k",
    );
    project.run();
    for table in ["viewed", "streamed", "applied"] {
        assert_eq!(stored_order(&mut project, table), "1 2 3 5 7 9", "{table}");
    }
}

#[test]
fn a_merge_skips_files_by_the_keys_of_its_source() {
    for host in [Host::Delta, Host::Journal] {
        for on in ["id = wanted", "bigint(wanted) <=> id AND n > 0"] {
            let mut project = four_files(host);
            let files = project.folder_of("t").data_files();
            let merge = format!(
                "MERGE INTO t USING VALUES 150, 151, 999, NULL AS s(wanted) ON {on}
                 WHEN MATCHED THEN UPDATE SET n = -1
                 WHEN NOT MATCHED THEN INSERT (id, n) VALUES (wanted, -1)"
            );
            with_only(&files, &[1], || project.sql(&merge));
            let changed = project.sql("SELECT id FROM t WHERE n = -1 ORDER BY id");
            assert_eq!(changed, ["NULL", "150", "151", "999"], "{on}");
        }
    }
}

#[test]
fn a_join_skips_files_by_the_keys_of_its_small_side() {
    let queries = [
        "SELECT sum(n) FROM sales JOIN VALUES 2, NULL AS wanted(day) USING (day)",
        "SELECT sum(n) FROM sales, days WHERE sales.day = days.day AND is_holiday",
        "SELECT sum(n) FROM sales WHERE day IN (SELECT day FROM days WHERE is_holiday)",
        "SELECT sum(n) FROM sales WHERE day = (SELECT max(day) FROM days WHERE is_holiday)",
        "SELECT sum((SELECT sum(n) FROM sales WHERE sales.day = days.day)) FROM days \
         WHERE is_holiday",
        "SELECT sum(n) FROM days LEFT JOIN (SELECT day, sum(n) AS n FROM sales GROUP BY day) \
         USING (day) WHERE is_holiday",
    ];
    for host in [Host::Delta, Host::Journal] {
        for layout in ["", "PARTITIONED BY (day)"] {
            let mut project = Project::new(host);
            project.sql(&format!("CREATE TABLE sales (day INT, n INT) {layout}"));
            for day in 0..4 {
                project.sql(&format!(
                    "INSERT INTO sales SELECT {day}, 2 FROM range(3000)"
                ));
            }
            project
                .sql("CREATE TABLE days AS SELECT id AS day, id = 2 AS is_holiday FROM range(4)");
            let files = project.folder_of("sales").data_files();
            for query in queries {
                let total = with_only(&files, &[2], || project.sql(query));
                assert_eq!(total, ["6000"], "{query}");
            }
        }
    }
}
