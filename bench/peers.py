"""Other writers of Delta tables, which keep an SCD type 1 table with MERGE.

A peer keeps each key's sequence, and keeps a closed account as a row. Otherwise a late event would reopen it.
It runs with its default settings, and is timed in a process that is already running.
"""

from __future__ import annotations

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Protocol

import duckdb
import pyarrow
from deltalake import DeltaTable, QueryBuilder, write_deltalake
from pysail.spark import SparkConnectServer
from pyspark.sql.connect.session import SparkSession

LATEST = """
    SELECT account_id, address, balance, closed, seq
    FROM (SELECT *, row_number() OVER (PARTITION BY account_id ORDER BY seq DESC) AS age FROM {events}) AS ranked
    WHERE age = 1"""
OPEN_ACCOUNTS = "WITH accounts AS (SELECT account_id, address, balance FROM {target} WHERE NOT closed) "
SAME_KEY = "t.account_id = s.account_id"
IS_NEWER = "s.seq > t.seq"


class Peer(Protocol):
    """Each path is a Delta table's."""

    name: str

    def load(self, events: Path, target: Path) -> None:
        """Creates the target. That is less work than a MERGE into an empty one."""

    def merge(self, events: Path, target: Path) -> None:
        """Applies further events."""

    def first_row(self, target: Path, query: str) -> Sequence[Any]:
        """Answers a query in which `accounts` names the target's open accounts."""


class DeltaRs:
    name = "delta-rs"

    def load(self, events: Path, target: Path) -> None:
        write_deltalake(target, self._query(events, LATEST.format(events="t")))

    def merge(self, events: Path, target: Path) -> None:
        latest = self._query(events, LATEST.format(events="t")).read_all()
        merge = DeltaTable(target).merge(latest, SAME_KEY, source_alias="s", target_alias="t")
        merge.when_matched_update_all(IS_NEWER).when_not_matched_insert_all().execute()

    def first_row(self, target: Path, query: str) -> Sequence[Any]:
        rows = self._query(target, OPEN_ACCOUNTS.format(target="t") + query).read_all()
        return [column[0].as_py() for column in pyarrow.table(rows).columns]

    def _query(self, table: Path, query: str) -> Any:
        return QueryBuilder().register("t", DeltaTable(table)).execute(query)


class Sail:
    def __init__(self, name: str, spark: SparkSession, options: dict[str, str]) -> None:
        self.name = name
        self._spark = spark
        self._options = options

    def load(self, events: Path, target: Path) -> None:
        latest = self._spark.sql(LATEST.format(events=f"delta.`{events}`"))
        latest.write.format("delta").options(**self._options).save(str(target))

    def merge(self, events: Path, target: Path) -> None:
        self._spark.sql(f"""
            MERGE INTO delta.`{target}` AS t USING ({LATEST.format(events=f"delta.`{events}`")}) AS s ON {SAME_KEY}
            WHEN MATCHED AND {IS_NEWER} THEN UPDATE SET *
            WHEN NOT MATCHED THEN INSERT *""").collect()

    def first_row(self, target: Path, query: str) -> Sequence[Any]:
        return list(self._spark.sql(OPEN_ACCOUNTS.format(target=f"delta.`{target}`") + query).first())


@contextmanager
def running() -> Iterator[list[Peer]]:
    with sail_session() as spark:
        vectors = {"delta.enableDeletionVectors": "true"}
        yield [DeltaRs(), Sail("Sail", spark, {}), Sail("Sail with deletion vectors", spark, vectors)]


@contextmanager
def sail_session() -> Iterator[SparkSession]:
    """Sail's server runs in this process, and listens on the loopback interface only."""
    os.environ.setdefault("RUST_LOG", "error")
    server = SparkConnectServer(ip="127.0.0.1", port=0)
    server.start()
    try:
        host, port = server.listening_address
        spark = SparkSession.builder.remote(f"sc://{host}:{port}").create()
        yield spark
        spark.stop()
    finally:
        server.stop()


def write_batches(queries: list[str], folder: Path) -> list[Path]:
    """Gives each query's events a Delta table, so that no peer has to find out which events are new."""
    tables = [folder / f"batch-{number}" for number in range(len(queries))]
    with duckdb.connect() as connection:
        connection.execute("SET enable_progress_bar = false")
        for table, query in zip(tables, queries):
            write_deltalake(table, connection.execute(query).to_arrow_reader())
    return tables


def time_last_batch(peer: Peer, batches: list[Path], target: Path) -> float:
    """Applies all batches to a new target, and returns the seconds that the last one took."""
    started = time.perf_counter()
    peer.load(batches[0], target)
    for batch in batches[1:]:
        started = time.perf_counter()
        peer.merge(batch, target)
    return time.perf_counter() - started
