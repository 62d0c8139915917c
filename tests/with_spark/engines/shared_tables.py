"""One engine makes a table with a feature, and then both write to it in turn."""

from collections.abc import Callable

from lake import Difference, Lake
from py4j.protocol import Py4JJavaError

MAPPED = "delta.columnMapping.mode = 'name', delta.enableChangeDataFeed = true"


def both_ways(lake: Lake, definition: str, *writes: str) -> None:
    """`<t>` is the table. The engine that has not made it does the first write."""
    lake.ours(definition.replace("<t>", "ours"))
    lake.give("ours")
    take_turns(lake, "ours", [lake.theirs, lake.ours], writes)
    lake.theirs(definition.replace("<t>", "theirs"))
    lake.take("theirs")
    take_turns(lake, "theirs", [lake.ours, lake.theirs], writes)


def take_turns(lake: Lake, table: str, engines: list[Callable[[str], None]], writes: tuple[str, ...]) -> None:
    lake.same(f"SELECT * FROM {table}")
    for turn, write in enumerate(writes):
        engines[turn % 2](write.replace("<t>", table))
        lake.forget()
        lake.same(f"SELECT * FROM {table}")
    lake.ours(f"ALTER TABLE {table} SET TBLPROPERTIES (delta.checkpointInterval = 1); OPTIMIZE {table}")
    lake.remove_commits_before_checkpoint(table)
    lake.same(f"SELECT * FROM {table}")


def check_mapped_columns(lake: Lake) -> None:
    both_ways(
        lake,
        f"""CREATE TABLE <t> (id INT, part STRING, gone INT, s STRUCT<a: INT, b: ARRAY<STRUCT<c: INT>>>)
            PARTITIONED BY (part) TBLPROPERTIES ({MAPPED});
        INSERT INTO <t> VALUES (1, 'x', 7, struct(1, array(struct(2)))), (2, NULL, 8, NULL);
        ALTER TABLE <t> RENAME COLUMN id TO `the key`;
        ALTER TABLE <t> RENAME COLUMN part TO area;
        ALTER TABLE <t> DROP COLUMN gone""",
        "ALTER TABLE <t> ADD COLUMN gone STRING; INSERT INTO <t> VALUES (3, 'y', struct(3, NULL), 'new')",
        "ALTER TABLE <t> RENAME COLUMN s.a TO z; UPDATE <t> SET gone = 'set' WHERE `the key` = 1",
        "DELETE FROM <t> WHERE area IS NULL; UPDATE <t> SET s.z = 9 WHERE `the key` > 2",
    )


def check_constraints(lake: Lake) -> None:
    both_ways(
        lake,
        "CREATE TABLE <t> (id INT); INSERT INTO <t> VALUES (1); ALTER TABLE <t> ADD CONSTRAINT small CHECK (id < 5)",
        "INSERT INTO <t> VALUES (2)",
    )
    lake.refuses("INSERT INTO theirs VALUES (5)", "small")
    try:
        lake.theirs("INSERT INTO ours VALUES (5)")
    except Py4JJavaError:
        return
    raise Difference("Spark ignores the constraint")


def check_default_values(lake: Lake) -> None:
    both_ways(
        lake,
        """CREATE TABLE <t> (id INT, unit STRING DEFAULT 'k' || 'g')
            TBLPROPERTIES (delta.feature.allowColumnDefaults = 'supported');
        INSERT INTO <t> (id) VALUES (1)""",
        "INSERT INTO <t> (id) VALUES (2); ALTER TABLE <t> ALTER COLUMN unit SET DEFAULT 'l'",
        "INSERT INTO <t> VALUES (3, DEFAULT)",
    )
    for table in ("ours", "theirs"):
        lake.same(f"SELECT id FROM {table} WHERE unit = if(id < 3, 'kg', 'l')", "SELECT * FROM VALUES 1, 2, 3 t(id)")


def check_variants(lake: Lake) -> None:
    both_ways(
        lake,
        """CREATE TABLE <t> (id INT, v VARIANT, list ARRAY<VARIANT>);
        INSERT INTO <t> VALUES (1, parse_json('{"b": [1, 2.50, null], "a": {"é": 1e300}}'), array(parse_json('7'))),
            (2, NULL, NULL), (3, CAST(DATE '2025-01-31' AS VARIANT), array(parse_json('null'), NULL))""",
        "INSERT INTO <t> SELECT id + 10, v:b, array(v) FROM <t>",
        "UPDATE <t> SET v = to_variant_object(map('k', id)) WHERE v IS NULL",
    )


def check_widened_types(lake: Lake) -> None:
    both_ways(
        lake,
        """CREATE TABLE <t> (id INT, price DECIMAL(4, 1)) TBLPROPERTIES (delta.enableTypeWidening = true);
        INSERT INTO <t> VALUES (1, 1.5);
        ALTER TABLE <t> ALTER COLUMN id TYPE BIGINT;
        ALTER TABLE <t> ALTER COLUMN price TYPE DECIMAL(8, 3)""",
        "INSERT INTO <t> VALUES (5000000000, 2.5)",
        "UPDATE <t> SET price = 12345.678 WHERE id = 1",
    )


def check_clones(lake: Lake) -> None:
    both_ways(
        lake,
        """CREATE TABLE <t>_source (id INT, part STRING) PARTITIONED BY (part)
            TBLPROPERTIES (delta.enableDeletionVectors = true);
        INSERT INTO <t>_source SELECT id, if(id < 20, 'a b', NULL) FROM range(0, 40, 1, 1);
        DELETE FROM <t>_source WHERE id = 1;
        CREATE TABLE <t> SHALLOW CLONE <t>_source""",
        "UPDATE <t> SET id = -id WHERE id IN (2, 30)",
        "DELETE FROM <t> WHERE id = 3",
    )
    lake.take("theirs_source")
    lake.ours("SET spark.databricks.delta.retentionDurationCheck.enabled = false; VACUUM theirs RETAIN 0 HOURS")
    lake.same("SELECT count(id) AS n FROM theirs_source", "SELECT 39L AS n")


def check_vacuum_spares_the_files_of_their_clone(lake: Lake) -> None:
    lake.ours("CREATE TABLE source AS SELECT id FROM range(3)")
    lake.give("source")
    lake.theirs("CREATE TABLE t SHALLOW CLONE source")
    lake.take("t")
    lake.ours("""
        SET spark.databricks.delta.retentionDurationCheck.enabled = false;
        DELETE FROM source; VACUUM source RETAIN 0 HOURS; DROP TABLE source PURGE""")
    lake.same("SELECT * FROM t")


def check_converted_parquet(lake: Lake) -> None:
    query = "SELECT id, timestamp '2025-01-31 09:00' AS at, if(id = 0, NULL, 'a b') AS part FROM range(3)"
    lake.spark.sql(query).write.partitionBy("part").parquet(str(lake.folder / "plain"))
    lake.ours("CONVERT TO DELTA parquet.`plain` PARTITIONED BY (part STRING); CREATE TABLE t LOCATION 'plain'")
    lake.give("t")
    take_turns(lake, "t", [lake.theirs, lake.ours], ("DELETE FROM <t> WHERE id = 1", "UPDATE <t> SET id = id + 5"))
