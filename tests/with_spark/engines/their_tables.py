"""Lakeloom reads, streams from and keeps views over what Spark wrote."""

from lake import Lake
from samples import CHANGES, PARTITIONS, TYPES, orders, vacuum

VECTORS = "delta.enableDeletionVectors = true"
MAPPING = "delta.columnMapping.mode = 'name'"
FEED = "delta.enableChangeDataFeed = true"
TOTALS = "SELECT part, sum(amount) AS total, count(*) AS n FROM t GROUP BY part"


def follow(lake: Lake, properties: str, changes: str = CHANGES) -> None:
    """A view, a stream and a stream of changes keep up with a table while Spark changes it."""
    lake.theirs(orders(f"TBLPROPERTIES ({properties})", rows=200))
    lake.take("t")
    lake.define(f"""
        CREATE MATERIALIZED VIEW totals AS {TOTALS};
        CREATE STREAMING TABLE appended AS SELECT id FROM STREAM t WITH (skipChangeCommits = true);
        CREATE STREAMING TABLE changed AS SELECT id, amount, part, _change_type AS kind
        FROM STREAM t WITH (readChangeFeed = true)""")
    lake.update(totals="full")
    lake.theirs(f"{changes}; INSERT INTO t VALUES (200, 1, 'a')")
    lake.update(totals="incremental")

    lake.same("SELECT * FROM t")
    lake.same("SELECT * FROM t VERSION AS OF 2")
    lake.same("SELECT * FROM totals", in_spark=TOTALS)
    lake.same("SELECT * FROM appended", in_spark="SELECT CAST(id AS INT) AS id FROM range(201)")
    balance = """SELECT id, amount, part FROM changed GROUP BY ALL
        HAVING sum(if(kind IN ('insert', 'update_postimage'), 1, -1)) != 0"""
    lake.same(balance, in_spark="SELECT * FROM t")
    if FEED in properties:
        lake.same_changes("t", 0)


def check_types(lake: Lake) -> None:
    lake.theirs(TYPES)
    lake.take("t")
    lake.same("SELECT * FROM t")
    lake.same("SELECT i FROM t WHERE d > 1E308 AND at > '9999-12-31 23:59:59.9995'")


def check_partitions(lake: Lake) -> None:
    lake.theirs(PARTITIONS)
    lake.take("t")
    lake.ours("UPDATE t SET id = -id WHERE s = 'a b/c=d%20' OR at < '1970-01-01'")
    lake.same("SELECT * FROM t")
    lake.same_changes("t", 1)


def check_checkpoints(lake: Lake) -> None:
    follow(lake, f"{FEED}, delta.checkpointInterval = 4")


def check_v2_checkpoints(lake: Lake) -> None:
    follow(lake, "delta.checkpointPolicy = 'v2', delta.checkpointInterval = 2", "DELETE FROM t WHERE id = 2")


def check_deletion_vectors(lake: Lake) -> None:
    """Without a change feed, changes are the differences between a file's vectors."""
    follow(lake, f"{VECTORS}, delta.checkpointInterval = 4")
    lake.same("SELECT count(*) AS n FROM t")
    lake.same(
        "SELECT id, _change_type FROM table_changes('t', 2, 2)",
        in_spark="SELECT explode(array(2, 3)) AS id, 'delete' AS _change_type",
    )
    lake.define("CREATE STREAMING TABLE late AS SELECT * FROM STREAM t")
    lake.update()
    lake.same("SELECT * FROM late", in_spark="SELECT * FROM t")


def check_deletion_vectors_with_feed(lake: Lake) -> None:
    follow(lake, f"{VECTORS}, {FEED}", f"{CHANGES}; RESTORE TABLE t TO VERSION AS OF 2; OPTIMIZE t")


def check_deletion_vectors_in_long_files(lake: Lake) -> None:
    """A row's position must hold across row groups, also where a filter skips some."""
    lake.theirs(f"""
        SET parquet.block.size = 65536;
        CREATE TABLE t TBLPROPERTIES ({VECTORS}) AS SELECT id, hash(id) AS h FROM range(150000);
        RESET parquet.block.size;
        DELETE FROM t WHERE id % 3 = 0 AND id < 60000 OR id BETWEEN 70000 AND 90000 OR id IN (140001, 149999)""")
    lake.take("t")
    lake.same("SELECT count(*) AS n, sum(id) AS ids, sum(h) AS hashes, max(id) AS last FROM t")
    lake.same("SELECT * FROM t WHERE id BETWEEN 139998 AND 140003")
    lake.same("SELECT count(*) AS n FROM (SELECT * FROM t LIMIT 50000)")


def check_writes_over_deletion_vectors(lake: Lake) -> None:
    lake.theirs(f"{orders(f'TBLPROPERTIES ({VECTORS}, {FEED})')}; DELETE FROM t WHERE id IN (0, 1)")
    lake.take("t")
    lake.ours("INSERT INTO t VALUES (12, 120, 'a'); DELETE FROM t WHERE id = 2")
    lake.same("SELECT id FROM t", in_spark="SELECT explode(sequence(3, 12)) AS id")
    lake.same("SELECT * FROM t")
    # Enough commits for a checkpoint of ours, which must keep the vectors.
    lake.ours("; ".join(f"INSERT INTO t VALUES ({n}, 0, 'z')" for n in range(13, 21)))
    lake.forget()
    lake.same("SELECT * FROM t")
    lake.ours("INSERT INTO t VALUES (21, 0, 'b c'); OPTIMIZE t; RESTORE TABLE t TO VERSION AS OF 2")
    lake.same_changes("t", 2)
    lake.ours(vacuum("t"))
    lake.same("SELECT id FROM t", in_spark="SELECT explode(sequence(2, 11)) AS id")
    lake.same("SELECT * FROM t")


def check_column_mapping(lake: Lake) -> None:
    follow(lake, f"{MAPPING}, {VECTORS}, {FEED}")


def check_renamed_columns(lake: Lake) -> None:
    """The table is mapped only after its first rows, whose files keep the names of that time."""
    lake.theirs(f"""
        CREATE TABLE t (a INT, b INT, gone STRING, nest STRUCT<x: INT, y: ARRAY<STRUCT<z: INT>>>,
            pairs MAP<STRING, STRUCT<v: INT>>, part STRING) PARTITIONED BY (part);
        INSERT INTO t VALUES (1, 100, 'old', (2, array(struct(3))), map('k', struct(4)), 'p');
        ALTER TABLE t SET TBLPROPERTIES ({MAPPING})""")
    lake.take("t")
    lake.define("CREATE MATERIALIZED VIEW v AS SELECT a, b, gone FROM t")
    lake.update()
    lake.theirs("""
        ALTER TABLE t RENAME COLUMN a TO swap;
        ALTER TABLE t RENAME COLUMN b TO a;
        ALTER TABLE t RENAME COLUMN swap TO b;
        ALTER TABLE t RENAME COLUMN nest.y.element.z TO `z (new)`;
        ALTER TABLE t RENAME COLUMN pairs.value.v TO w;
        ALTER TABLE t RENAME COLUMN part TO `the part`;
        ALTER TABLE t DROP COLUMNS (gone, nest.x);
        ALTER TABLE t ADD COLUMNS (gone STRING, nest.x INT);
        INSERT INTO t VALUES (5, 500, (array(struct(6)), 7), map('k', struct(8)), 'q r', 'new')""")
    lake.same("SELECT * FROM t")
    lake.same("SELECT * FROM t VERSION AS OF 1")
    lake.same("SELECT nest.x, b FROM t WHERE a = 100 AND `the part` = 'p' AND gone IS NULL")
    lake.update()
    lake.same("SELECT * FROM v", in_spark="SELECT a, b, gone FROM t")


def check_added_fields(lake: Lake) -> None:
    lake.theirs("""
        CREATE TABLE t AS SELECT struct(1 AS a) AS nest, array(struct(2 AS a)) AS list, map(3, struct(4 AS a)) AS pairs;
        ALTER TABLE t ADD COLUMNS (nest.b INT FIRST, list.element.b INT FIRST, pairs.value.b INT FIRST);
        INSERT INTO t VALUES ((5, 6), array((7, 8)), map(9, (10, 11)))""")
    lake.take("t")
    lake.same("SELECT nest, list FROM t")
    lake.same("SELECT pairs FROM t")


def check_widened_types(lake: Lake) -> None:
    lake.theirs("""
        CREATE TABLE t (i INT, n INT, f FLOAT, d DECIMAL(5, 2), day DATE, list ARRAY<SMALLINT>)
            TBLPROPERTIES (delta.enableTypeWidening = true, delta.feature.timestampNtz = 'supported');
        INSERT INTO t VALUES (1, 2147483647, 0.1, 999.99, DATE '9999-12-31', array(7))""")
    lake.take("t")
    lake.define("CREATE MATERIALIZED VIEW v AS SELECT * FROM t")
    lake.update()
    wider = {
        "i": "BIGINT",
        "n": "DECIMAL(20, 2)",
        "f": "DOUBLE",
        "d": "DECIMAL(25, 4)",
        "day": "TIMESTAMP_NTZ",
        "list.element": "INT",
    }
    lake.theirs("; ".join(f"ALTER TABLE t ALTER COLUMN {name} TYPE {kind}" for name, kind in wider.items()))
    lake.theirs("INSERT INTO t (i, list) VALUES (5000000000, array(70000))")
    lake.same("SELECT * FROM t")
    lake.same("SELECT i FROM t WHERE n = 2147483647 AND d = 999.99 AND day = TIMESTAMP_NTZ '9999-12-31'")
    lake.update()
    lake.same("SELECT * FROM v", in_spark="SELECT * FROM t")
