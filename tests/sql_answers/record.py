"""Records Apache Spark's answer to each line of the files given, or of every .txt file here.

Needs `pip install pyspark` and Java. A line is a query, or expressions that follow SELECT.
A line `SET key = value` has no answer: it changes that setting for the rest of its file.
"""

import sys
from pathlib import Path

from py4j.protocol import Py4JJavaError

from pyspark.errors import PySparkException
from pyspark.sql import SparkSession
from pyspark.sql.functions import col, to_json

ARROW = "  ==>  "
SETTINGS = {
    "spark.sql.ansi.enabled": "false",
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.shuffle.partitions": "1",
    "spark.sql.codegen.wholeStage": "false",
    "spark.ui.enabled": "false",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
}


def name_of(error: Exception) -> str:
    """An error's SQLSTATE and condition. One that has neither goes by its class."""
    if isinstance(error, Py4JJavaError):
        java = error.java_exception
        if "getSqlState" not in dir(java):
            return str(java.getClass().getSimpleName())
        return f"{java.getSqlState()} {java.getCondition()}"
    assert isinstance(error, PySparkException)
    parts = [part for part in (error.getSqlState(), error.getCondition()) if part]
    return " ".join(parts) or type(error).__name__


def answer(spark: SparkSession, question: str) -> str:
    is_query = question.startswith(("SELECT", "WITH"))
    try:
        frame = spark.sql(question if is_query else f"SELECT {question}")
        names = [f"c{index}" for index in range(len(frame.columns))]
        kinds = [kind for _, kind in frame.dtypes]
        # A cast would take the quotes off a variant's string, which Spark shows with them.
        texts = [to_json(name) if kind == "variant" else col(name).cast("string") for name, kind in zip(names, kinds)]
        found = frame.toDF(*names).select(texts).collect()
    except (PySparkException, Py4JJavaError) as error:
        return f"error {name_of(error)}"
    columns = [f"{field.name} " * is_query + field.dataType.simpleString() for field in frame.schema]
    rows = [", ".join("NULL" if value is None else value for value in row) for row in found]
    if "ORDER BY" not in question.rsplit(")", 1)[-1]:
        rows.sort()
    return f"{', '.join(columns)}: [{'; '.join(rows)}]".replace("\n", "\\n").replace("\r", "\\r")


def record(spark: SparkSession, path: Path) -> None:
    spark = spark.newSession()  # One file's settings must not reach the next.
    lines = []
    for line in path.read_text(encoding="utf-8").splitlines():
        line = line.split(ARROW)[0]
        if line.startswith("SET "):
            key, value = line.removeprefix("SET ").split("=", 1)
            spark.conf.set(key.strip(), value.strip())
        elif line and not line.startswith("#"):
            line += ARROW + answer(spark, line)
        lines.append(line)
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")


def main() -> None:
    spark = SparkSession.builder.master("local[1]").config(map=dict(SETTINGS)).getOrCreate()
    spark.sparkContext.setLogLevel("OFF")
    for path in map(Path, sys.argv[1:]) if sys.argv[1:] else sorted(Path(__file__).parent.glob("*.txt")):
        record(spark, path)


if __name__ == "__main__":
    main()
