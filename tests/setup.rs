//! `setup` and `land` on untidy projects, as people push them.

use crate::support::assert_contains;
use crate::support::binary::Shell;

fn project(files: &[(&str, &str)]) -> Shell {
    let shell = Shell::new();
    for (path, text) in files {
        shell.write(path, text);
    }
    shell
}

/// Sets the project up and runs it. A second set-up must find nothing to do.
fn set_up_and_run(shell: &Shell) -> String {
    let plan = shell.ok(&["setup", "--yes"]);
    shell.ok(&["run"]);
    let again = shell.lakeloom(&["setup", "--yes"]).both_streams();
    assert_contains(&again, &["nothing to set up"]);
    plan
}

fn rows(shell: &Shell, query: &str) -> String {
    let csv = shell.csv(query);
    csv.lines().skip(1).collect::<Vec<_>>().join(" ")
}

const STREAM_OF_ORDERS: &str = "CREATE OR REFRESH STREAMING TABLE orders AS \
    SELECT * FROM STREAM read_files('/Volumes/shop/raw/in/orders/', format => 'csv');";

#[test]
fn waves_land_in_order_and_decoys_stay_out() {
    let updates = STREAM_OF_ORDERS.replace("orders", "orders_new");
    let shell = project(&[
        (
            "my pipeline/bronze.sql",
            &format!("{STREAM_OF_ORDERS}\n{updates}"),
        ),
        ("Sample Data/day1/Orders.csv", "id\n1\n"),
        ("Sample Data/day2/Orders.csv", "id\n2\n"),
        ("Sample Data/day10/Orders.csv", "id\n10\n"),
        ("Sample Data/orders_new.csv", "id\n500\n"),
        ("Sample Data/order_items.csv", "id\n-1\n"),
        ("Sample Data/orders.json", "{\"id\": -2}"),
        ("tests/orders.csv", "id\n-3\n"),
        ("expected/orders.csv", "id\n-4\n"),
    ]);
    assert_contains(&shell.fails(&["land"]), &["lakeloom setup"]);
    set_up_and_run(&shell);
    assert_eq!(rows(&shell, "SELECT id FROM shop.default.orders"), "1");
    assert_eq!(rows(&shell, "SELECT id FROM orders_new"), "500");

    assert_contains(
        &shell.ok(&["land"]),
        &["Landed Sample Data/day2/", "to come: Sample Data/day10/"],
    );
    assert_contains(
        &shell.ok(&["land"]),
        &["Landed Sample Data/day10/", "last wave"],
    );
    assert_contains(
        &shell.lakeloom(&["land"]).both_streams(),
        &["No files are left"],
    );
    shell.ok(&["run"]);
    assert_eq!(rows(&shell, "SELECT id FROM orders ORDER BY id"), "1 2 10");
}

#[test]
fn a_script_runs_only_as_far_as_the_first_rows() {
    let script = "USE CATALOG uni; CREATE SCHEMA src; USE SCHEMA src;
        CREATE TABLE students (id INT); CREATE TABLE marks (id INT, mark INT);
        INSERT INTO students VALUES (1); INSERT INTO students VALUES (2);
        -- The next day
        INSERT INTO students VALUES (3);
        INSERT INTO marks VALUES (1, 10), (2, 20), (3, 40);
        TRUNCATE TABLE marks; DROP TABLE students;";
    let views = "CREATE MATERIALIZED VIEW total AS WITH known AS (SELECT * FROM students)
        SELECT sum(mark) AS n, max(extract(YEAR FROM current_date)) > 0 AS ok FROM known JOIN src.marks USING (id)";
    let shell = project(&[
        ("sql/01 setup.sql", script),
        (
            "old/01 setup.sql",
            "CREATE TABLE other.x.students AS SELECT 9 AS id",
        ),
        ("views.sql", views),
        (
            "backup/views.sql",
            "CREATE MATERIALIZED VIEW total AS SELECT -1 AS n",
        ),
    ]);
    set_up_and_run(&shell);
    assert_eq!(rows(&shell, "SELECT n FROM uni.src.total"), "30");
}

#[test]
fn python_is_read_and_not_run_before_consent() {
    let pipeline = r#"
import dlt
open("ran", "w")
base = spark.conf.get("source")

@dlt.table(name="trips")
def load():
    return spark.readStream.format("cloudFiles").option("cloudFiles.format", "json").load(f"{base}/trips")

for name in ["zones"]:
    @dlt.table(name=name)
    def lookup(name=name):
        return spark.read.option("header", True).csv("s3://bucket/lookups/" + name)

@dlt.table
def report():
    return dlt.read("trips").join(dlt.read("zones"), "zone").join(spark.table("cabs.fleet.cars"), "car")
"#;
    let script = r#"# Databricks notebook source
catalog = "cabs"
spark.sql(f"CREATE VOLUME IF NOT EXISTS {catalog}.fleet.drop")

def generate():
    dbutils.fs.put(f"/Volumes/{catalog}/fleet/drop/trips/1.json", '{"zone": "n", "car": "a"}')

# COMMAND ----------

generate()

# COMMAND ----------

dbutils.fs.rm("/Volumes/cabs/fleet/drop", True)
"#;
    let shell = project(&[
        ("etl/pipeline.py", pipeline),
        ("notebooks/generate.py", script),
        ("data/zones.csv", "zone,name\nn,North\n"),
        ("data/cars/1.csv", "car;seats\na;4\n"),
        ("data/cars/2, more [x].csv", "car;seats\na;5\n"),
    ]);
    let refusal = shell.lakeloom(&["setup"]);
    refusal.assert_status(1);
    assert_contains(
        &refusal.both_streams(),
        &["--yes", "Run notebooks/generate.py"],
    );
    for path in ["ran", "pipeline.yml", "lakehouse", "volumes"] {
        assert!(!shell.path(path).exists(), "{path}");
    }
    set_up_and_run(&shell);
    assert_eq!(
        rows(&shell, "SELECT name, sum(seats) FROM report GROUP BY name"),
        "North,9"
    );
    assert_eq!(
        rows(&shell, "SELECT * FROM cabs.fleet.cars WHERE seats = 4"),
        "a,4"
    );
}

#[test]
fn a_script_runs_in_the_schema_that_is_read_and_a_module_gives_a_path() {
    let pipeline = r#"
import dlt
from utilities import config

@dlt.table
def sales():
    shops = spark.read.csv(f"{config.BASE}/shops", header=True)
    return spark.table("tour.source.sales").join(shops, "shop")
"#;
    let shell = project(&[
        ("etl/bronze.py", pipeline),
        (
            "etl/utilities/config.py",
            "BASE = '/Volumes/tour/source/files'",
        ),
        (
            "Query 1.sql",
            "CREATE TABLE sales AS SELECT 'a' AS shop, 5 AS amount",
        ),
        ("dim_shop.csv", "shop,city\na,Oslo\n"),
    ]);
    set_up_and_run(&shell);
    assert_eq!(rows(&shell, "SELECT * FROM sales"), "a,5,Oslo");
}

#[test]
fn tables_that_loops_name_are_found() {
    let script =
        "for name in ['cats', 'dogs']:\n    spark.range(2).write.saveAsTable(f'zoo.raw.{name}')";
    let pipeline = r#"
import dlt

def copy(kind):
    @dlt.table(name=f"clean_{kind}")
    def rows():
        return spark.table(f"zoo.raw.{kind}")

copy("cats")
copy("dogs")
"#;
    let shell = project(&[
        ("seed.py", script),
        ("bronze.py", pipeline),
        (
            "gold.sql",
            "CREATE MATERIALIZED VIEW pairs AS SELECT count(*) FROM clean_cats JOIN clean_dogs",
        ),
        ("data/clean_cats.csv", "id\n1\n"),
    ]);
    set_up_and_run(&shell);
    assert_eq!(rows(&shell, "SELECT * FROM pairs"), "4");
}

#[test]
fn lake_views_are_created_after_their_tables_are_loaded() {
    let heading = "# Fabric notebook source\n\n# METADATA ********************\n\n\
        # META {\"dependencies\": {\"lakehouse\": {\"default_lakehouse_name\": \"Sales\"}}}\n\n\
        # CELL ********************\n\n";
    let load = "df = spark.read.csv('Files/in/sales.csv', header=True, inferSchema=True)\n\
        df.write.saveAsTable('bronze.sales')";
    let views = "# MAGIC %%sql\n# MAGIC CREATE MATERIALIZED LAKE VIEW gold.total AS \
        SELECT sum(amount) AS n FROM bronze.sales";
    let shell = project(&[
        (
            "A views.Notebook/notebook-content.py",
            &format!("{heading}{views}"),
        ),
        (
            "B load.Notebook/notebook-content.py",
            &format!("{heading}{load}"),
        ),
        ("data/sales.csv", "amount\n2\n3\n"),
    ]);
    set_up_and_run(&shell);
    assert_eq!(rows(&shell, "SELECT n FROM sales.gold.total"), "5");
}

#[test]
fn an_export_gives_the_settings_and_a_header_the_files() {
    let export = r#"{"name": "p", "libraries": [], "catalog": "hr", "target": "core",
        "configuration": {"input": "/mnt/hr", "least": "2"}}"#;
    let pipeline = "CREATE STREAMING TABLE bronze AS SELECT * FROM STREAM read_files('${input}/staff', format => 'csv');
        CREATE MATERIALIZED VIEW paid AS SELECT person FROM hr.core.bronze WHERE salary >= ${least};";
    let shell = project(&[
        ("settings.json", export),
        ("p.sql", pipeline),
        (
            "export (3).csv",
            "Staff list\r\rPerson,Salary\rAda,2\rBo,1\r",
        ),
        ("rooms.csv", "person,room,floor\nAda,1,1\n"),
    ]);
    assert_contains(&set_up_and_run(&shell), &["the header has its columns"]);
    assert_eq!(rows(&shell, "SELECT * FROM hr.core.paid"), "Ada");
}

#[test]
fn two_likely_readings_stop_it_and_what_is_missing_is_listed() {
    let shell = project(&[
        ("p.sql", STREAM_OF_ORDERS),
        ("data/north/orders.csv", "id\n1\n"),
        ("data/south/orders.csv", "id\n2\n"),
    ]);
    let refusal = shell.fails(&["setup", "--yes"]);
    assert_contains(
        &refusal,
        &["data/north/orders.csv and data/south/orders.csv"],
    );
    assert!(!shell.path("pipeline.yml").exists());

    let view =
        "CREATE MATERIALIZED VIEW v AS SELECT city, sum(amount) FROM a.b.sales GROUP BY city";
    let plan = project(&[("p.sql", view)]).ok(&["setup", "--yes"]);
    assert_contains(&plan, &["The table a.b.sales", "city, amount"]);
}

#[test]
fn the_users_files_and_git_status_stay_as_they_are() {
    let shell = project(&[("p.sql", STREAM_OF_ORDERS), ("data/orders.csv", "id\n1\n")]);
    shell.sh("git init -q . && git add .").assert_status(0);
    set_up_and_run(&shell);
    assert_eq!(
        shell.sh("git status --short").stdout,
        "A  data/orders.csv\nA  p.sql\n"
    );

    let shell = project(&[
        ("p.sql", STREAM_OF_ORDERS),
        ("pipeline.yml", "name: mine\n"),
        ("data/orders.csv", "id\n1\n"),
        ("volumes/shop/raw/in/orders/mine.csv", "id\n7\n"),
    ]);
    set_up_and_run(&shell);
    assert_eq!(rows(&shell, "SELECT id FROM main.default.orders"), "7");
}

#[test]
fn the_pipelines_of_a_bundle_run_in_the_order_of_their_tables() {
    let bundle = "bundle: {name: b}\nresources:\n  pipelines:
    a_gold: {schema: gold, libraries: [{file: {path: gold.sql}}]}
    b_silver: {schema: silver, libraries: [{file: {path: silver.sql}}]}\n";
    let shell = project(&[
        ("databricks.yml", bundle),
        (
            "gold.sql",
            "CREATE MATERIALIZED VIEW twice AS SELECT 2 * n AS n FROM silver.once",
        ),
        (
            "silver.sql",
            "CREATE MATERIALIZED VIEW once AS SELECT 21 AS n",
        ),
    ]);
    assert_contains(
        &shell.lakeloom(&["setup"]).both_streams(),
        &["nothing to set up"],
    );
    shell.ok(&["run"]);
    assert_eq!(rows(&shell, "SELECT n FROM gold.twice"), "42");
    assert_contains(
        &shell.fails(&["sql", "SELECT * FROM thrice"]),
        &["no table"],
    );
    assert_contains(&shell.fails(&["destroy", "--yes"]), &["several pipelines"]);
}

#[test]
fn an_archive_is_a_folder_of_notebooks() {
    let make = r#"
import json, zipfile
def notebook(*cells):
    commands = [{"position": position, "command": code} for position, code in enumerate(cells)]
    return json.dumps({"commands": commands[::-1]})
with zipfile.ZipFile("my course.dbc", "w", zipfile.ZIP_DEFLATED) as archive:
    archive.writestr("c/values.python", notebook("n = 21"))
    archive.writestr("c/setup.python", notebook("%run ./values", "spark.range(n).write.saveAsTable('raw')"))
    archive.writestr("c/views.sql", notebook("%md Views", "CREATE MATERIALIZED VIEW v AS SELECT count(*) FROM raw"))
"#;
    let shell = project(&[(".make.py", make)]);
    shell.ok(&["exec", ".make.py"]);
    assert_contains(
        &shell.fails(&["exec", "my course.dbc"]),
        &["my course.dbc/c/setup.py"],
    );
    set_up_and_run(&shell);
    assert_eq!(rows(&shell, "SELECT * FROM v"), "21");

    shell.write("broken.dbc", "no zip");
    assert_contains(
        &shell.fails(&["exec", "broken.dbc"]),
        &["broken.dbc is not as Databricks exports it"],
    );
}
