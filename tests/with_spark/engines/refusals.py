"""A feature of Spark's tables is either honoured or refused by name."""

from lake import Lake


def create(lake: Lake, definition: str) -> None:
    lake.theirs(f"CREATE TABLE t {definition}; INSERT INTO t (id) VALUES (1)")


def unreadable(lake: Lake, feature: str, table: str = "t") -> None:
    lake.refuses(f"SELECT * FROM delta.`spark/{table}`", feature)


def read_only(lake: Lake, feature: str) -> None:
    lake.take("t")
    lake.same("SELECT * FROM t")
    for statement in ["INSERT INTO t (id) VALUES (2)", "UPDATE t SET id = 2", "DELETE FROM t"]:
        lake.refuses(statement, feature)


def check_mapping_by_id(lake: Lake) -> None:
    create(lake, "(id INT) TBLPROPERTIES (delta.columnMapping.mode = 'id')")
    unreadable(lake, "column ?mapping")


def check_writing_mapped_columns(lake: Lake) -> None:
    create(lake, "(id INT) TBLPROPERTIES (delta.columnMapping.mode = 'name')")
    read_only(lake, "column ?mapping")


def check_variant(lake: Lake) -> None:
    lake.theirs("CREATE TABLE t AS SELECT parse_json('[1]') AS v")
    unreadable(lake, "variant")


def check_shallow_clone(lake: Lake) -> None:
    create(lake, "(id INT)")
    lake.theirs("CREATE TABLE copy SHALLOW CLONE t")
    unreadable(lake, "shallow clone", "copy")


def check_writing_widened_types(lake: Lake) -> None:
    create(lake, "(id INT) TBLPROPERTIES (delta.enableTypeWidening = true)")
    read_only(lake, "type ?widening")


def check_row_tracking(lake: Lake) -> None:
    create(lake, "(id INT) TBLPROPERTIES (delta.enableRowTracking = true)")
    read_only(lake, "row ?tracking")


def check_constraints(lake: Lake) -> None:
    create(lake, "(id INT)")
    lake.theirs("ALTER TABLE t ADD CONSTRAINT small CHECK (id < 2)")
    read_only(lake, "constraint")


def check_identity(lake: Lake) -> None:
    create(lake, "(id INT, n BIGINT GENERATED ALWAYS AS IDENTITY)")
    read_only(lake, "identity")


def check_default_values(lake: Lake) -> None:
    create(lake, "(id INT, n INT DEFAULT 7) TBLPROPERTIES (delta.feature.allowColumnDefaults = 'supported')")
    read_only(lake, "column ?default")


def check_clustering(lake: Lake) -> None:
    create(lake, "(id INT) CLUSTER BY (id)")
    read_only(lake, "cluster")


def check_commit_timestamps(lake: Lake) -> None:
    create(lake, "(id INT) TBLPROPERTIES (delta.enableInCommitTimestamps = true)")
    read_only(lake, "commit ?timestamp")
