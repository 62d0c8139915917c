"""A feature of Spark's tables is either honoured or refused by name."""

from lake import Lake


def create(lake: Lake, definition: str) -> None:
    lake.theirs(f"CREATE TABLE t {definition}; INSERT INTO t (id) VALUES (1)")


def unreadable(lake: Lake, feature: str) -> None:
    lake.refuses("SELECT * FROM delta.`spark/t`", feature)


def read_only(lake: Lake, feature: str) -> None:
    lake.take("t")
    lake.same("SELECT * FROM t")
    for statement in ["INSERT INTO t (id) VALUES (2)", "UPDATE t SET id = 2", "DELETE FROM t"]:
        lake.refuses(statement, feature)


def check_mapping_by_id(lake: Lake) -> None:
    create(lake, "(id INT) TBLPROPERTIES (delta.columnMapping.mode = 'id')")
    unreadable(lake, "column ?mapping")


def check_shredded_variants(lake: Lake) -> None:
    create(lake, "(id INT, v VARIANT) TBLPROPERTIES (delta.enableVariantShredding = true)")
    unreadable(lake, "shredding")


def check_row_tracking(lake: Lake) -> None:
    create(lake, "(id INT) TBLPROPERTIES (delta.enableRowTracking = true)")
    read_only(lake, "row ?tracking")


def check_identity(lake: Lake) -> None:
    create(lake, "(id INT, n BIGINT GENERATED ALWAYS AS IDENTITY)")
    read_only(lake, "identity")


def check_clustering(lake: Lake) -> None:
    create(lake, "(id INT) CLUSTER BY (id)")
    read_only(lake, "cluster")


def check_commit_timestamps(lake: Lake) -> None:
    create(lake, "(id INT) TBLPROPERTIES (delta.enableInCommitTimestamps = true)")
    read_only(lake, "commit ?timestamp")
