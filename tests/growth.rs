//! Jobs of a size at which a cost that grows too fast would never end, or would meet a limit.

use itertools::Itertools;

use crate::support::binary::Shell;
use crate::support::{Host, Project, refreshes};

/// A chain of WITH queries, each of which computes `step` from the column `id` of the one before.
fn chain(steps: usize, step: &str) -> String {
    let link = |n: usize| format!("t{} AS (SELECT {step} AS id FROM t{n})", n + 1);
    let links = (0..steps).map(link).join(", ");
    format!("WITH t0 AS (SELECT * FROM start), {links} SELECT id FROM t{steps}")
}

#[test]
fn a_filter_after_many_steps_that_each_read_a_column_twice() {
    let query = chain(60, "CASE WHEN id < 70 THEN id + 1 ELSE id END");
    for host in [Host::Delta, Host::Wasm] {
        let mut project = Project::new(host);
        project.sql("CREATE TABLE start AS SELECT id * 8 AS id FROM range(3)");
        let rows = project.sorted_rows(&format!("{query} WHERE id > 60"));
        assert_eq!(rows, ["68", "70"]);
    }
}

#[test]
fn hundreds_of_steps_and_of_terms() {
    for host in [Host::Delta, Host::Wasm] {
        let mut project = Project::new(host);
        project.sql("CREATE TABLE start AS SELECT 2L AS id");
        assert_eq!(project.sql(&chain(300, "-id")), ["2"]);
        let sum = ["id"; 300].join(" + ");
        assert_eq!(project.sql(&format!("SELECT {sum} FROM start")), ["600"]);
    }
}

#[test]
fn tables_in_from_stay_joined_beside_a_subquery() {
    let mut project = Project::new(Host::Delta);
    let tables = "range(100000) a, range(100000) b";
    let conditions = [
        ("a.id NOT IN (SELECT id FROM range(3))", "99997"),
        (
            "a.id < (SELECT count(*) + 4 FROM range(9) c WHERE c.id = b.id)",
            "5",
        ),
        (
            "(a.id = 50 OR EXISTS (SELECT 1 FROM range(9) c WHERE c.id > b.id))",
            "9",
        ),
    ];
    for (condition, rows) in conditions {
        let query = format!("SELECT count(*) FROM {tables} WHERE a.id = b.id AND {condition}");
        assert_eq!(project.sql(&query), [rows], "{condition}");
    }
}

#[test]
fn each_of_many_partitions_gets_one_file() {
    let mut project = Project::new(Host::Journal);
    project.sql("CREATE TABLE t PARTITIONED BY (p) AS SELECT id, id % 600 AS p FROM range(20000)");
    assert_eq!(project.current_files("t").len(), 600);
}

#[test]
fn a_view_starts_over_rather_than_repeat_a_long_chain_of_joins() {
    let mut project = Project::new(Host::Journal);
    project.sql("CREATE TABLE facts AS SELECT id FROM range(3)");
    project.sql("CREATE TABLE names AS SELECT id, id AS name FROM range(3)");
    let names = (0..20).map(|n| format!("n{n}.name AS name{n}")).join(", ");
    let join = |n| format!("LEFT JOIN names n{n} ON n{n}.id = facts.id");
    let joins = (0..20).map(join).join(" ");
    let view = format!("CREATE MATERIALIZED VIEW wide AS SELECT {names} FROM facts {joins}");
    project.put("transformations/wide.sql", view);
    project.run();

    project.sql("INSERT INTO facts VALUES 1");
    assert_eq!(refreshes(&project.run()), ["incremental"]);
    project.sql("UPDATE names SET name = 7 WHERE id = 1");
    assert_eq!(refreshes(&project.run()), ["full"]);
    assert_eq!(project.sql("SELECT sum(name19) FROM wide"), ["16"]);
}

/// What a Python script prints.
fn printed_by(script: &str) -> String {
    let shell = Shell::new();
    let script = format!("from pyspark.sql import functions as F\n{script}");
    shell.write("script.py", &script);
    shell.ok(&["exec", "script.py"])
}

#[test]
fn long_loops_of_dataframe_operations_keep_track_of_types() {
    let script = r#"
df = spark.range(1).select([F.lit(f" {n} ").alias(f"c{n}") for n in range(30)])
for name in df.columns:
    df = df.withColumn(name, F.trim(name).cast("int"))
df = df.withColumn("both", F.array(F.struct("c1", F.col("c2") / 4)))
print(df.dtypes[-2:], df.first().both)

df = spark.range(1)
for n in range(30):
    df = df.unionByName(spark.sql(f"SELECT {n / 2 if n == 25 else n} AS id"))
print(df.dtypes, df.agg(F.sum("id")).first()[0])
"#;
    let expected = "\
[('c29', 'int'), ('both', 'array<struct<c1:int,col2:double>>')] [Row(c1=1, col2=0.5)]
[('id', 'decimal(21,1)')] 422.5
";
    assert_eq!(printed_by(script), expected);
}

#[test]
fn a_with_query_that_is_read_twice_is_computed_once_and_only_for_the_wanted_rows() {
    let script = r#"
seen = []
spark.udf.register("noted", lambda id: seen.append(id) or id, "long")
pairs = spark.sql("""
    WITH totals AS (SELECT id, sum(noted(id)) AS total FROM range(9) GROUP BY id)
    SELECT a.total + b.total FROM totals a, totals b WHERE a.id = 2 AND b.id = 5""")
print(pairs.collect()[0][0], sorted(seen))
"#;
    assert_eq!(printed_by(script), "7 [2, 5]\n");
}

#[test]
fn a_semi_join_does_not_try_each_pair_of_equal_keys() {
    let mut project = Project::new(Host::Delta);
    project.sql("CREATE TABLE t AS SELECT id % 2 AS k FROM range(200000)");
    let rows = project.sorted_rows("SELECT k FROM t INTERSECT SELECT k + 1 FROM t");
    assert_eq!(rows, ["1"]);
}

#[test]
fn a_commit_does_not_write_the_whole_list_of_ingested_files() {
    let shell = Shell::new();
    shell.write(
        "transformations/a.sql",
        "CREATE STREAMING TABLE t AS SELECT * FROM STREAM read_files('in', format => 'csv')",
    );
    for batch in [0..150, 150..300, 300..301] {
        for number in batch {
            shell.write(&format!("in/file{number}.csv"), &format!("n\n{number}\n"));
        }
        shell.ok(&["run"]);
    }
    assert_eq!(shell.refreshes(), ["none"]);
    assert_eq!(shell.csv("SELECT count(*) AS n FROM t"), "n\n301\n");
    let progress = std::fs::read_to_string(shell.file_of("t", "progress-")).unwrap();
    assert!(progress.contains("file300.csv") && !progress.contains("file7.csv"));
}
