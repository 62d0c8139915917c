"""Records what Apache Spark with Delta Lake answers to the lessons given, or to every .txt file here.

Usage: scripts/with-spark tests/table_answers/record.py [LESSON...]
"""

import sys
import tempfile
from pathlib import Path

from play import play

sys.path.append(str(Path(__file__).parents[1] / "with_spark" / "engines"))

from local_spark import start_spark


def main() -> None:
    paths = [Path(name) for name in sys.argv[1:]] or sorted(Path(__file__).parent.glob("*.txt"))
    with tempfile.TemporaryDirectory() as folder:
        spark = start_spark(Path(folder))
        for path in paths:
            lines = play(spark, path.read_text(encoding="utf-8"), f"{folder}/{path.stem}")
            path.write_text("\n".join(lines) + "\n", encoding="utf-8")
            for table in spark.catalog.listTables("default"):
                spark.sql(f"DROP {'TABLE' if table.tableType in ('MANAGED', 'EXTERNAL') else 'VIEW'} {table.name}")


if __name__ == "__main__":
    main()
