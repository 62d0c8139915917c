"""Gives both engines the same source tables, and times them to the same result."""

from __future__ import annotations

import time
import uuid
from pathlib import Path

import duckdb

from .check import FirstRow, check
from .project import Project
from .report import Result


class Race:
    def __init__(self, project: Project) -> None:
        self.project = project
        self._folder = project.folder / "duckdb"
        self._folder.mkdir()
        # DuckDB applies each change to tables of its own, so that the check does not rest on Lakeloom's DML.
        self._sources = _connect()

    def create(self, table: str, rows: str) -> None:
        self._load(f"CREATE TABLE {table} AS", rows)

    def insert(self, table: str, rows: str) -> None:
        self._load(f"INSERT INTO {table}", rows)

    def execute(self, statement: str) -> None:
        self._sources.execute(statement)
        self.project.sql(statement)

    def export(self, rows: str, path: Path) -> None:
        """The file's extension chooses the format."""
        self._sources.execute(f"COPY ({rows}) TO {literal(path)}")

    def finish(self, work: str, queries: dict[str, str]) -> Result:
        """Times an update, and then DuckDB computing `queries` in order, from Parquet to Parquet."""
        tables = [table for (table,) in self._sources.execute("SHOW TABLES").fetchall()]
        for table in tables:
            self.export(f"FROM {table}", self._file(table))
        self._sources.close()

        update = self.project.last_update()

        with _connect() as peer:
            for table in tables:
                peer.read_parquet(str(self._file(table))).create_view(table)
            started = time.perf_counter()
            for name, query in queries.items():
                peer.execute(f"COPY ({query}) TO {literal(self._file(name))}")
                peer.read_parquet(str(self._file(name))).create_view(name)
            peer_seconds = time.perf_counter() - started
        for name in queries:
            self.check(name, "Lakeloom", self.project.first_row)
        return Result(work, update, peer_seconds)

    def check(self, table: str, engine: str, first_row: FirstRow) -> None:
        """Compares an engine's table with the one that DuckDB computed in `finish`."""
        with _connect() as reference:
            reference.read_parquet(str(self._file(table))).create_view(table)
            check(reference, table, engine, first_row)

    def _load(self, statement: str, rows: str) -> None:
        # DuckDB caches a file by its name, and can miss that it was replaced.
        batch = self.project.folder / f"batch-{uuid.uuid4().hex}.parquet"
        self.export(rows, batch)
        self._sources.execute(f"{statement} FROM {literal(batch)}")
        self.project.sql(f"{statement} SELECT * FROM parquet.`{batch.name}`")
        batch.unlink()

    def _file(self, table: str) -> Path:
        return self._folder / f"{table}.parquet"


def literal(path: Path) -> str:
    return "'" + str(path).replace("'", "''") + "'"


def _connect() -> duckdb.DuckDBPyConnection:
    connection = duckdb.connect()
    # The bar would land in the middle of the table.
    connection.execute("SET enable_progress_bar = false")
    return connection
