"""Spark and deltalake read what Lakeloom wrote."""

from datetime import date, datetime, timezone
from decimal import Decimal
from pathlib import Path

from deltalake import DeltaTable
from lake import Lake, expect, expect_same_rows
from samples import CHANGE_FEED, CHANGES, PARTITIONS, TYPES, orders, vacuum


def check_types(lake: Lake) -> None:
    lake.ours(TYPES)
    lake.give("t")
    lake.all_read("t")


def check_long_columns(lake: Lake) -> None:
    """Integers are stored as differences, in blocks. These differences overflow."""
    lake.ours("""
        CREATE TABLE t AS SELECT id, hash(id) AS i, xxhash64(id) AS l, CAST(hash(id) % 128 AS TINYINT) AS b,
            if(id % 2 = 0, -2147483648, 2147483647) AS ends, if(id % 2 = 0, -9223372036854775808, id) AS long_ends,
            if(id % 7 = 0, NULL, 5) AS gaps, CAST(hash(id) / 100 AS DECIMAL(12, 2)) AS amount,
            date_add(DATE '2000-01-01', hash(id) % 9999) AS day, timestamp_micros(hash(id) * 1000003L) AS at,
            array(id, NULL, xxhash64(id)) AS list, CAST(hash(id) % 50 / 8 AS DECIMAL(19, 4)) AS price,
            CAST(hash(id) / 8 AS DECIMAL(25, 4)) AS total
        FROM range(9000)""")
    lake.give("t")
    lake.all_read("t")
    lake.same("SELECT * FROM t WHERE id BETWEEN 4090 AND 4100 AND gaps = 5")


def check_long_texts(lake: Lake) -> None:
    """Lakeloom encodes these itself, with and without a dictionary. Spark skips pages by their ranges."""
    lake.ours("""
        CREATE TABLE t AS SELECT id, concat('é', id) AS plain, 'same' AS one, concat('', id % 700) AS many,
            if(id < 4096 OR id % 7 = 0, NULL, concat('n', id DIV 100)) AS sparse, if(id % 3 = 0, '', 'x') AS empty,
            CAST(NULL AS STRING) AS none
        FROM range(12345)""")
    lake.give("t")
    lake.all_read("t")
    for condition in ["plain = 'é9999'", "sparse = 'n90'", "sparse IS NULL AND many = '7'"]:
        lake.same(f"SELECT * FROM t WHERE {condition}")


def check_names(lake: Lake) -> None:
    lake.ours(f"""
        CREATE TABLE t (`Unit Price (USD)` INT, `a,b={{c}}[d]` STRING, `größe.x` STRUCT<`post code`: INT>)
            {CHANGE_FEED};
        INSERT INTO t VALUES (1, 'a', struct(7)), (2, NULL, NULL);
        UPDATE t SET `Unit Price (USD)` = 3 WHERE `Unit Price (USD)` = 2""")
    lake.give("t")
    lake.all_read("t")
    lake.same("SELECT * FROM t WHERE `Unit Price (USD)` = 3 OR `größe.x`.`post code` = 7")
    lake.same_changes("t", 1)


def check_partitions(lake: Lake) -> None:
    lake.ours(f"{PARTITIONS}; UPDATE t SET id = -id WHERE id < 4")
    lake.give("t")
    lake.all_read("t")
    lake.same("SELECT id FROM t WHERE s = 'a b/c=d%20' OR s IS NULL OR at = '2025-01-31 09:00:00.000123'")
    lake.all_read_changes("t", 2)


def check_generated_columns(lake: Lake) -> None:
    lake.ours("""
        CREATE TABLE t (id BIGINT GENERATED ALWAYS AS IDENTITY, at TIMESTAMP,
            day DATE GENERATED ALWAYS AS (CAST(at AS DATE))) PARTITIONED BY (day);
        INSERT INTO t (at) VALUES ('2025-01-31 23:59:59'), ('2025-02-01 00:00:00')""")
    lake.give("t")
    lake.theirs("INSERT INTO t (id, at) VALUES (9, TIMESTAMP '2025-03-01 12:00:00')")
    lake.all_read("t")
    lake.same("SELECT * FROM t WHERE at >= '2025-02-01'")


def check_writes(lake: Lake) -> None:
    lake.ours(f"""{orders(CHANGE_FEED)}; {CHANGES};
        ALTER TABLE t ADD COLUMNS (note STRING);
        INSERT INTO t VALUES (20, 1, 'a', 'late')""")
    lake.give("t")
    lake.all_read("t")
    lake.all_read("t", version=3)
    lake.all_read_history("t")
    lake.all_read_changes("t", 0)


def check_checkpoints(lake: Lake) -> None:
    inserts = "; ".join(f"INSERT INTO t VALUES ({100 + n}, {n}, 'a')" for n in range(25))
    lake.ours(f"{orders(CHANGE_FEED)}; DELETE FROM t WHERE id = 1; {inserts}")
    lake.give("t")
    lake.all_read_history("t")
    lake.all_read_changes("t", 0)

    lake.remove_commits_before_checkpoint("t")
    lake.all_read("t")
    lake.same("SELECT count(*) AS n FROM t WHERE id >= 100", in_spark="SELECT 25L AS n")


def check_upkeep(lake: Lake) -> None:
    lake.ours(f"{orders(CHANGE_FEED)}; INSERT INTO t VALUES (20, 1, 'a'); OPTIMIZE t")
    lake.give("t")
    lake.all_read("t")
    lake.ours(f"{CHANGES}; RESTORE TABLE t TO VERSION AS OF 2")
    lake.same("SELECT * FROM t", in_spark="SELECT * FROM t VERSION AS OF 2")
    lake.all_read_changes("t", 2)

    folder = Path(lake.location("t"))
    before = set(folder.glob("part=*/*.parquet"))
    lake.ours(vacuum("t"))
    expect(set(folder.glob("part=*/*.parquet")) < before, True, "VACUUM removes files")
    lake.all_read("t")
    lake.all_read_history("t")


def check_clustering(lake: Lake) -> None:
    """CLUSTER BY sorts the rows, and asks nothing of other engines."""
    lake.ours(f"CREATE TABLE t CLUSTER BY (k) {CHANGE_FEED} AS SELECT id, id * 7 % 40 AS k FROM range(40)")
    lake.give("t")
    expect([row.k for row in lake.spark.table("t").collect()], list(range(40)), "the order of the rows in Spark")
    lake.theirs("INSERT INTO t VALUES (40, -1)")
    lake.ours("UPDATE t SET k = 99 WHERE id = 3; OPTIMIZE t")
    lake.all_read("t")
    lake.same("SELECT * FROM t WHERE k < 5")
    lake.all_read_changes("t", 0)
    expect(lake.rows("DESCRIBE DETAIL t")[0]["clusteringColumns"], ["k"], "the clustering columns")


def check_statistics(lake: Lake) -> None:
    """Each row has a file of its own, so each value is a bound, and a wrong bound hides its row."""
    rows = {
        "n": [-(2**63), 2**53 + 1, 2**63 - 1],
        "amount": [Decimal("-0.000000000000000001"), Decimal("0.1"), Decimal("9" * 20 + "." + "9" * 18)],
        "text": ["", "z" * 200 + "a", "é" * 31 + "\U0010ffff" * 40],
        "day": [date(1, 1, 1), date(1969, 12, 31), date(9999, 12, 31)],
        "at": [datetime(year, 12, 31, 23, 59, 59, 999123, timezone.utc) for year in (1500, 1969, 2025)],
        "local": [datetime(year, 12, 31, 23, 59, 59, 999123) for year in (1500, 1969, 2025)],
        "share": [-1.7976931348623157e308, 5e-324, 0.1 + 0.2],
        "weight": [-0.0, 0.10000000149011612, 16777216.0],
    }
    types = ["BIGINT", "DECIMAL(38, 18)", "STRING", "DATE", "TIMESTAMP", "TIMESTAMP_NTZ", "DOUBLE", "FLOAT"]
    literals = {name: [f"CAST('{value}' AS {kind})" for value in rows[name]] for name, kind in zip(rows, types)}
    lake.ours(f"CREATE TABLE t (id INT, {', '.join(map(' '.join, zip(rows, types)))}); INSERT INTO t (id) VALUES (-1)")
    for number, row in enumerate(zip(*literals.values())):
        lake.ours(f"INSERT INTO t VALUES ({number}, {', '.join(row)})")
    lake.give("t")

    for number in range(3):
        condition = " AND ".join(f"{name} = {values[number]}" for name, values in literals.items())
        lake.same(f"SELECT * FROM t WHERE {condition}")
    lake.same(f"SELECT id FROM t WHERE {' AND '.join(f'{name} IS NULL' for name in rows)}")
    lake.same("SELECT count(*) AS total, min(n) AS low, max(n) AS high, min(day) AS first, max(day) AS last FROM t")

    table = DeltaTable(lake.location("t"))
    found = [
        {"column": name, "id": row["id"]}
        for name, values in rows.items()
        for value in values
        for row in table.to_pyarrow_table(filters=[(name, "=", value)]).to_pylist()
    ]
    written = [{"column": name, "id": number} for name in rows for number in range(3)]
    expect_same_rows("filters for each value", deltalake=found, written=written)


def check_scd2(lake: Lake) -> None:
    lake.define(f"""
        CREATE STREAMING TABLE customers {CHANGE_FEED};
        CREATE FLOW changes AS AUTO CDC INTO customers FROM STREAM events KEYS (id)
        APPLY AS DELETE WHEN city IS NULL SEQUENCE BY seq COLUMNS id, city STORED AS SCD TYPE 2""")
    lake.ours("CREATE TABLE events (id INT, city STRING, seq INT)")
    for events in ["(1, 'Oslo', 1), (1, 'Rome', 6), (2, 'Kyiv', 2)", "(1, 'Lima', 4), (2, NULL, 9)"]:
        lake.ours(f"INSERT INTO events VALUES {events}")
        lake.update()
    lake.give("customers")
    lake.all_read("customers")
    lake.all_read_changes("customers", 0)

    # Spark's upkeep must leave the flow's state alone.
    lake.theirs(f"OPTIMIZE customers; {vacuum('customers')}")
    lake.ours("INSERT INTO events VALUES (2, 'Bern', 5)")
    lake.update(customers="incremental")
    lake.same("SELECT * FROM customers WHERE id = 2")
    expect(lake.rows("SELECT __END_AT FROM customers WHERE city = 'Bern'"), [{"__END_AT": 9}], "a late event's end")


def check_materialized_view(lake: Lake) -> None:
    query = "SELECT part, sum(amount) AS total, count(*) AS n FROM t GROUP BY part"
    lake.define(f"CREATE MATERIALIZED VIEW v {CHANGE_FEED} AS {query}")
    lake.ours(orders(CHANGE_FEED, rows=200))
    lake.update(v="full")
    lake.ours(CHANGES)
    lake.update(v="incremental")
    lake.give("t")
    lake.give("v")
    lake.same(query, in_spark="SELECT * FROM v")
    lake.ours("DELETE FROM t WHERE part = 'a'")
    lake.update("--full-refresh", "v", v="full")
    lake.all_read("v")
    lake.all_read_history("v")
    lake.all_read_changes("v", 0)
