"""Spark and deltalake read the deletion vectors that Lakeloom wrote, and the change feeds beside them."""

from pathlib import Path

import pyarrow
from deltalake import DeltaTable, QueryBuilder
from deltalake.exceptions import DeltaProtocolError
from lake import Difference, Lake, expect
from samples import CHANGE_FEED, CHANGES, orders, vacuum

VECTORS = "TBLPROPERTIES (delta.enableDeletionVectors = true, delta.enableChangeDataFeed = true)"
BOUNDS = "SELECT count(*) AS n, min(id) AS low, max(id) AS high FROM t"


def deleted_rows(lake: Lake, table: str) -> list[int]:
    """How many rows each of the table's present vectors deletes, in ascending order."""
    location = lake.location(table)
    expect(any(Path(location).rglob("deletion_vector_*.bin")), True, f"{table} has a file of deletion vectors")
    vectors = pyarrow.table(DeltaTable(location).deletion_vectors())
    return sorted(kept.count(False) for kept in vectors["selection_vector"].to_pylist())


def all_read(lake: Lake, table: str, version: int | None = None) -> None:
    """As `Lake.all_read`, with the engine of deltalake that knows vectors."""
    lake.all_read(table, version, engine="datafusion")


def all_read_bounds(lake: Lake) -> None:
    """An engine may answer these from statistics, whose bounds still cover the deleted rows."""
    lake.same(BOUNDS)
    found = QueryBuilder().register("t", DeltaTable(lake.location("t"))).execute(BOUNDS)
    lake.deltalake_agrees(pyarrow.table(found.read_all()), BOUNDS)


def check_writes(lake: Lake) -> None:
    """Each statement adds to the vector of the table's one file."""
    lake.ours(f"CREATE TABLE t {VECTORS} AS SELECT id, id * 10 AS amount, 'a' AS part FROM range(40)")
    lake.give("t")
    for statement, deleted in zip(CHANGES.split(";"), [2, 3, 5]):
        lake.ours(statement)
        expect(deleted_rows(lake, "t"), [deleted], f"the vectors after {statement}")
        all_read(lake, "t")
    all_read(lake, "t", version=1)
    lake.all_read_history("t")
    lake.all_read_changes("t", 0)


def check_readers_of_deltalake(lake: Lake) -> None:
    """Its pyarrow engine must refuse the table, and not return the deleted rows."""
    lake.ours(f"{orders(VECTORS, rows=80)}; DELETE FROM t WHERE id = 2")
    table = DeltaTable(lake.location("t"))
    expect(pyarrow.table(table.scan()).num_rows, 79, "the rows of a scan")
    expect(len(table.to_pandas(engine="datafusion")), 79, "the rows in pandas")
    try:
        table.to_pyarrow_dataset()
    except DeltaProtocolError:
        return
    raise Difference("the pyarrow engine of deltalake opens a table with deletion vectors")


def check_partitions_and_checkpoints(lake: Lake) -> None:
    deletes = "; ".join(f"DELETE FROM t WHERE id = {number}" for number in range(20, 30))
    lake.ours(f"{orders(VECTORS, rows=80)}; {CHANGES}; {deletes}")
    lake.give("t")
    expect(deleted_rows(lake, "t"), [7, 8], "the vectors of the two partitions")
    lake.all_read_changes("t", 0)

    lake.remove_commits_before_checkpoint("t")
    all_read(lake, "t")
    all_read_bounds(lake)
    lake.same("SELECT * FROM t WHERE part = 'b c' AND id < 30")


def check_statistics(lake: Lake) -> None:
    lake.ours(f"CREATE TABLE t {VECTORS} AS SELECT id FROM range(40); DELETE FROM t WHERE id IN (0, 1, 39)")
    lake.give("t")
    expect(deleted_rows(lake, "t"), [3], "the vectors")
    commit = Path(lake.location("t")) / f"_delta_log/{1:020}.json"
    expect(r"\"tightBounds\":false" in commit.read_text(), True, "the bounds are marked as wide")
    expect(lake.rows(BOUNDS), [{"n": 37, "low": 2, "high": 38}], BOUNDS)
    all_read_bounds(lake)


def check_feature_taken_unasked(lake: Lake) -> None:
    lake.ours(f"CREATE TABLE t {CHANGE_FEED} AS SELECT id, hash(id) AS h FROM range(200000)")
    lake.give("t")
    expect(DeltaTable(lake.location("t")).protocol().min_reader_version, 1, "the reader version at first")
    lake.ours("DELETE FROM t WHERE id IN (0, 65536, 131073, 199999)")
    expect(sum(deleted_rows(lake, "t")), 4, "the rows in vectors")
    all_read_bounds(lake)
    lake.same("SELECT sum(id) AS ids, sum(h) AS hashes FROM t")
    lake.all_read_changes("t", 1)

    lake.theirs("DELETE FROM t WHERE id = 1")
    lake.ours("DELETE FROM t WHERE id = 2")
    expect(lake.rows(BOUNDS), [{"n": 199994, "low": 3, "high": 199998}], BOUNDS)
    all_read_bounds(lake)


def check_scd1(lake: Lake) -> None:
    lake.define(f"""
        CREATE STREAMING TABLE customers {VECTORS};
        CREATE FLOW changes AS AUTO CDC INTO customers FROM STREAM events KEYS (id)
        APPLY AS DELETE WHEN city IS NULL SEQUENCE BY seq COLUMNS id, city""")
    lake.ours("CREATE TABLE events (id INT, city STRING, seq INT)")
    for events in [
        "SELECT id, 'Oslo', 1 FROM range(40)",
        "VALUES (1, 'Rome', 6), (2, NULL, 9)",
        "VALUES (1, 'Lima', 4), (2, 'Bern', 5), (3, 'Kyiv', 7)",
    ]:
        lake.ours(f"INSERT INTO events {events}")
        lake.update()
    lake.give("events")
    lake.give("customers")
    expect(deleted_rows(lake, "customers"), [3], "the vectors")
    latest = "SELECT id, max_by(city, seq) AS city FROM events GROUP BY id"
    lake.same("SELECT * FROM customers", in_spark=f"SELECT * FROM ({latest}) WHERE city IS NOT NULL")
    all_read(lake, "customers")
    lake.all_read_changes("customers", 0)


def check_scd2(lake: Lake) -> None:
    lake.define(f"""
        CREATE STREAMING TABLE customers {VECTORS};
        CREATE FLOW changes AS AUTO CDC INTO customers FROM STREAM events KEYS (id)
        APPLY AS DELETE WHEN city IS NULL SEQUENCE BY seq COLUMNS id, city STORED AS SCD TYPE 2""")
    lake.ours("CREATE TABLE events (id INT, city STRING, seq INT)")
    for events in [
        "SELECT id, 'Oslo', 1 FROM range(40)",
        "VALUES (1, 'Rome', 6), (2, NULL, 9)",
        "VALUES (1, 'Lima', 4), (3, 'Kyiv', 7)",
    ]:
        lake.ours(f"INSERT INTO events {events}")
        lake.update()
    lake.give("customers")
    expect(deleted_rows(lake, "customers")[-1], 3, "the vector of the first file")
    all_read(lake, "customers")
    lake.all_read_changes("customers", 0)

    # Spark's upkeep moves every row, and must leave the flow's state alone.
    lake.theirs(f"OPTIMIZE customers; {vacuum('customers')}")
    lake.ours("INSERT INTO events VALUES (2, 'Bern', 5)")
    lake.update(customers="incremental")
    all_read(lake, "customers")
    expect(lake.rows("SELECT __END_AT FROM customers WHERE city = 'Bern'"), [{"__END_AT": 9}], "a late event's end")


def check_materialized_view(lake: Lake) -> None:
    query = "SELECT id % 50 AS bucket, sum(amount) AS total, count(*) AS n FROM t GROUP BY ALL"
    lake.define(f"CREATE MATERIALIZED VIEW v {VECTORS} AS {query}")
    lake.ours(orders(VECTORS, rows=400))
    lake.update(v="full")
    for changes in [CHANGES, "DELETE FROM t WHERE id % 50 = 9"]:
        lake.ours(changes)
        lake.update(v="incremental")
    lake.give("t")
    lake.give("v")
    expect(len(deleted_rows(lake, "v")), 1, "the number of the view's vectors")
    lake.same("SELECT * FROM v", in_spark=query)
    all_read(lake, "v")
    lake.all_read_changes("v", 0)


def take_turns(lake: Lake) -> None:
    """Spark and Lakeloom add to each other's vectors, in a table of 80 orders."""
    lake.theirs("DELETE FROM t WHERE id IN (10, 11); UPDATE t SET amount = 0 WHERE id = 12")
    lake.same("SELECT * FROM t")
    lake.ours(CHANGES)
    expect(deleted_rows(lake, "t"), [4, 6], "the vectors after both engines' changes")
    all_read(lake, "t")
    lake.all_read_changes("t", 0)

    lake.ours(vacuum("t"))
    lake.forget()
    expect(lake.rows(BOUNDS), [{"n": 74, "low": -1, "high": 79}], BOUNDS)
    all_read(lake, "t")


def check_spark_adds_to_ours(lake: Lake) -> None:
    lake.ours(f"{orders(VECTORS, rows=80)}; DELETE FROM t WHERE id IN (0, 1)")
    lake.give("t")
    take_turns(lake)


def check_we_add_to_sparks(lake: Lake) -> None:
    lake.theirs(f"{orders(VECTORS, rows=80)}; DELETE FROM t WHERE id IN (0, 1)")
    lake.take("t")
    take_turns(lake)
