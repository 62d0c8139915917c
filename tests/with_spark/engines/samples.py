"""Statements that both engines run. The table that they make is named `t`."""

CHANGE_FEED = "TBLPROPERTIES (delta.enableChangeDataFeed = true)"

TYPES = """
    CREATE TABLE t (yes BOOLEAN, b TINYINT, s SMALLINT, i INT, l BIGINT, f FLOAT, d DOUBLE, d9 DECIMAL(9, 2),
        d18 DECIMAL(18, 0), d38 DECIMAL(38, 10), text STRING, bytes BINARY, day DATE, at TIMESTAMP, local TIMESTAMP_NTZ,
        list ARRAY<ARRAY<INT>>, pairs MAP<STRING, ARRAY<DATE>>,
        nest STRUCT<a: STRUCT<at: TIMESTAMP>, b: ARRAY<STRUCT<n: DECIMAL(5, 1), m: MAP<INT, BOOLEAN>>>>);
    INSERT INTO t VALUES
        (false, -128, -32768, -2147483648, -9223372036854775808, float('-inf'), -1.7976931348623157E308, -9999999.99,
            -999999999999999999, -9999999999999999999999999999.9999999999, '', X'', DATE '0001-01-01',
            TIMESTAMP '1500-02-03 04:05:06.000007', TIMESTAMP_NTZ '1969-12-31 23:59:59.999999', array(), map(),
            struct(struct(NULL), array())),
        (true, 127, 32767, 2147483647, 9223372036854775807, 3.4028234E38F, double('nan'), 9999999.99,
            999999999999999999, 9999999999999999999999999999.9999999999, 'é "😀"\\n', X'00FF80', DATE '9999-12-31',
            TIMESTAMP '9999-12-31 23:59:59.999999', TIMESTAMP_NTZ '9999-12-31 23:59:59.999999',
            array(array(1, NULL), NULL, array()), map('k', array(DATE '1582-10-04', NULL), '', NULL),
            struct(struct(TIMESTAMP '9999-01-31 09:00:00.5'), array(struct(1.5, map(1, true)), NULL)));
    INSERT INTO t (f, d) VALUES (NULL, NULL), (0.1, double('inf'))"""

PARTITIONS = f"""
    CREATE TABLE t (id INT, s STRING, day DATE, at TIMESTAMP, amount DECIMAL(5, 2), yes BOOLEAN, n BIGINT)
        PARTITIONED BY (s, day, at, amount, yes, n) {CHANGE_FEED};
    INSERT INTO t VALUES
        (1, 'a b/c=d%20', DATE '2025-01-31', TIMESTAMP '2025-01-31 09:00:00.000123', 1.5, true, -1),
        (2, 'é+#?:*😀', DATE '1500-01-01', TIMESTAMP '1969-12-31 23:59:59', 0.01, false, 9223372036854775807),
        (3, NULL, NULL, NULL, NULL, NULL, NULL),
        (4, '', NULL, NULL, 0, NULL, 0),
        (5, ' ..', NULL, NULL, NULL, NULL, NULL),
        (6, 'null', NULL, NULL, NULL, NULL, NULL)"""

# These fit `orders`, and each changes the partition 'a'.
CHANGES = """
    DELETE FROM t WHERE id IN (2, 3);
    UPDATE t SET amount = amount + 1 WHERE id = 4;
    MERGE INTO t USING (SELECT explode(array(6, 7, -1)) AS id) AS s ON t.id = s.id
        WHEN MATCHED AND s.id = 6 THEN DELETE
        WHEN MATCHED THEN UPDATE SET part = 'c'
        WHEN NOT MATCHED THEN INSERT (id, amount, part) VALUES (s.id, 5, NULL)"""


def orders(clauses: str = "", rows: int = 12) -> str:
    """Versions 0 and 1 of a table with a file in each of two partitions."""
    return f"""
        CREATE TABLE t (id INT, amount INT, part STRING) PARTITIONED BY (part) {clauses};
        INSERT INTO t SELECT id, id * 10, if(id % 2 = 0, 'a', 'b c') FROM range({rows})"""


def vacuum(table: str) -> str:
    return f"SET spark.databricks.delta.retentionDurationCheck.enabled = false; VACUUM {table} RETAIN 0 HOURS"
