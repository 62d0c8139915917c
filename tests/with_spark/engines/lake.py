"""A scratch folder whose tables have the same names in Lakeloom and in Spark, so that both run the same SQL."""

from __future__ import annotations

import json
import re
import subprocess
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pyarrow
from deltalake import DeltaTable

from pyspark.sql import SparkSession


class Difference(Exception):
    pass


def expect(actual: object, expected: object, subject: str) -> None:
    if actual != expected:
        raise Difference(f"{subject}\nexpected {expected}\nfound    {actual}")


def expect_same_rows(subject: str, **engines: Iterable[dict[str, Any]]) -> None:
    """Compares two engines' rows, in any order, with the names and the order of their columns."""
    (one, first), (other, second) = (
        (engine, Counter(json.dumps(row, default=str) for row in rows)) for engine, rows in engines.items()
    )
    surplus = [(one, first - second), (other, second - first)]
    lines = [f"only {engine}: {row}" for engine, rows in surplus for row in list(rows.elements())[:5]]
    if lines:
        raise Difference("\n".join([subject, *lines]))


def as_text(column: str, kind: str) -> str:
    """An expression for a column's type and value, which both engines should print alike."""
    value = f"hex(`{column}`)" if kind == "binary" else f"CAST(`{column}` AS STRING)"
    return f"typeof(`{column}`) || nvl(' = ' || {value}, ' is NULL') AS `{column}`"


def changes_of(table: str, first: int) -> str:
    """Times are left out: Spark takes a commit's from its file."""
    return f"SELECT * EXCEPT (_commit_timestamp) FROM table_changes('{table}', {first})"


class Lake:
    def __init__(self, binary: Path, spark: SparkSession, folder: Path) -> None:
        self.binary, self.spark, self.folder = binary, spark, folder
        (folder / "transformations").mkdir(parents=True)
        self.theirs(f"CREATE SCHEMA {folder.name} LOCATION '{folder}/spark'; USE {folder.name}")

    def call(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        command = [str(self.binary), "-C", str(self.folder), *arguments]
        return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=120)

    def succeed(self, *arguments: str) -> str:
        result = self.call(*arguments)
        if result.returncode != 0:
            raise Difference(f"lakeloom {' '.join(arguments)}\n{result.stderr}")
        return result.stdout

    def ours(self, statements: str) -> None:
        self.succeed("sql", statements)

    def theirs(self, statements: str) -> None:
        for statement in statements.split(";"):
            self.spark.sql(statement)

    def rows(self, query: str) -> list[dict[str, Any]]:
        return json.loads(self.succeed("sql", "--format", "json", query))

    def define(self, datasets: str) -> None:
        (self.folder / "transformations/datasets.sql").write_text(datasets)

    def update(self, *options: str, **refreshes: str) -> None:
        """Runs the pipeline, which must refresh the named datasets in the given ways."""
        report = json.loads(self.succeed("run", "--verify", "--json", *options))
        datasets = {dataset["name"].split(".")[-1]: dataset for dataset in report["datasets"]}
        for name, refresh in refreshes.items():
            expect(datasets[name]["refresh"], refresh, f"the refresh of {name} ({datasets[name]['reason']})")

    def location(self, table: str) -> str:
        return self.rows(f"DESCRIBE DETAIL {table}")[0]["location"]

    def give(self, table: str) -> None:
        """Names a table of ours in Spark."""
        self.theirs(f"CREATE TABLE {table} LOCATION '{self.location(table)}'")

    def take(self, table: str) -> None:
        """Names a table of Spark's in Lakeloom."""
        self.ours(f"CREATE TABLE {table} LOCATION 'spark/{table}'")

    def forget(self) -> None:
        """Makes Spark read each table's log anew, from its last checkpoint."""
        self.spark._jvm.org.apache.spark.sql.delta.DeltaLog.clearCache()

    def remove_commits_before_checkpoint(self, table: str) -> None:
        """Leaves readers only the last checkpoint to go by."""
        log = Path(self.location(table)) / "_delta_log"
        checkpoint = max(log.glob("*.checkpoint.parquet"))
        for commit in log.glob("*.json"):
            if commit.name < checkpoint.name:
                commit.unlink()
        self.forget()

    def same(self, query: str, in_spark: str | None = None) -> None:
        """Lakeloom answers a query as Spark answers it, or as Spark answers `in_spark`. The answer must have rows."""
        theirs = self.spark.sql(in_spark or query)
        texts = [as_text(name, kind) for name, kind in theirs.dtypes]
        ours = self.rows(f"SELECT {', '.join(texts)} FROM ({query})")
        expect_same_rows(query, Lakeloom=ours, Spark=[row.asDict() for row in theirs.selectExpr(*texts).collect()])
        columns = [list(row) for row in self.rows(f"SELECT * FROM ({query}) LIMIT 1")]
        expect(columns, [theirs.columns], f"the columns of the first row of {query}")

    def same_changes(self, table: str, first: int) -> None:
        self.same(changes_of(table, first))

    def all_read(self, table: str, version: int | None = None, engine: str = "pyarrow") -> None:
        """Lakeloom, Spark and an engine of deltalake find the same rows."""
        query = f"SELECT * FROM {table}" + ("" if version is None else f" VERSION AS OF {version}")
        self.same(query)
        found = DeltaTable(self.location(table), version=version).to_pyarrow_table(engine=engine)
        self.deltalake_agrees(found, query)

    def all_read_changes(self, table: str, first: int) -> None:
        query = changes_of(table, first)
        self.same(query)
        changes = pyarrow.table(DeltaTable(self.location(table)).load_cdf(starting_version=first).read_all())
        # deltalake puts a feed's partition columns last.
        self.deltalake_agrees(changes.select(self.spark.sql(query).columns), query)

    def all_read_history(self, table: str) -> None:
        def steps(commits: Iterable[Any]) -> list[tuple[int, str]]:
            return [(commit["version"], commit["operation"]) for commit in commits]

        query = f"DESCRIBE HISTORY {table}"
        ours = steps(self.rows(query))
        expect(steps(self.spark.sql(query).collect()), ours, f"{query} in Spark")
        expect(steps(DeltaTable(self.location(table)).history()), ours, f"{query} in deltalake")

    def deltalake_agrees(self, found: pyarrow.Table, query: str) -> None:
        expect_same_rows(query, deltalake=found.to_pylist(), Spark=self.spark.sql(query).toArrow().to_pylist())

    def refuses(self, statements: str, feature: str) -> None:
        """The statements fail with a message that matches `feature`."""
        result = self.call("sql", statements)
        message = result.stderr.replace(str(self.folder), "")
        if result.returncode != 1 or not re.search(feature, message, re.IGNORECASE):
            raise Difference(f"{statements}\nis not refused for '{feature}':\n{result.stdout}{message}")
