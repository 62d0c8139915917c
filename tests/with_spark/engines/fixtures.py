"""Two small tables of Spark's, which are kept for the tests that run without it."""

import csv
import shutil
from pathlib import Path

from lake import Lake

FOLDER = Path(__file__).parents[2] / "fixtures/written_by_spark"

DELETION_VECTORS = """
    CREATE TABLE t (id INT, name STRING, part STRING) PARTITIONED BY (part)
        TBLPROPERTIES (delta.enableDeletionVectors = true);
    INSERT INTO t SELECT id, 'row ' || id, if(id <= 6, 'a', 'b') FROM range(1, 13);
    DELETE FROM t WHERE id IN (2, 8);
    DELETE FROM t WHERE id = 5;
    UPDATE t SET name = 'updated' WHERE id = 3;
    MERGE INTO t USING (SELECT explode(array(9, 10, 13)) AS id) AS s ON t.id = s.id
        WHEN MATCHED AND s.id = 9 THEN DELETE
        WHEN MATCHED THEN UPDATE SET name = 'merged'
        WHEN NOT MATCHED THEN INSERT (id, name, part) VALUES (s.id, 'new', 'b')"""

# In the end `note` is another column than at first, and `name` is the former `label`.
COLUMN_MAPPING = """
    CREATE TABLE t (id INT, label STRING, note STRING, place STRUCT<city: STRING, zip: INT>,
        items ARRAY<STRUCT<sku: STRING>>, part STRING) PARTITIONED BY (part)
        TBLPROPERTIES (delta.columnMapping.mode = 'name');
    INSERT INTO t VALUES (1, 'one', 'dropped', ('Oslo', 150), array(struct('x')), 'a'),
        (2, 'two', 'dropped', NULL, NULL, NULL);
    ALTER TABLE t RENAME COLUMN label TO name;
    ALTER TABLE t RENAME COLUMN place.zip TO `post code`;
    ALTER TABLE t RENAME COLUMN part TO `sales region`;
    ALTER TABLE t DROP COLUMN note;
    ALTER TABLE t ADD COLUMN note STRING;
    INSERT INTO t VALUES (3, 'three', ('Rome', 118), array(struct('y'), struct('z')), 'b c', 'kept')"""


def write(lake: Lake) -> None:
    for name, statements in {"deletion-vectors": DELETION_VECTORS, "column-mapping": COLUMN_MAPPING}.items():
        lake.theirs(statements)
        shutil.rmtree(FOLDER / name, ignore_errors=True)
        shutil.copytree(lake.folder / "spark/t", FOLDER / name, ignore=shutil.ignore_patterns("*.crc"))
        table = lake.spark.read.load(str(FOLDER / name)).orderBy("id")
        rows = table.select([table[column].cast("string") for column in table.columns]).collect()
        with (FOLDER / name / "expected.csv").open("w", newline="") as file:
            csv.writer(file, lineterminator="\n").writerows([table.columns, *rows])
        lake.theirs("DROP TABLE t")
