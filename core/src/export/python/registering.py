"""Gives Spark's catalog the pipeline's schemas and tables, which a pipeline itself can neither create nor place."""

from __future__ import annotations

import re
from typing import NamedTuple
from urllib.parse import unquote

from pyspark.errors import AnalysisException
from pyspark.sql import SparkSession

#: Delta's error depends on which of a deleted table's folders are left.
NO_TABLE = ("PATH_NOT_FOUND", "DELTA_PATH_DOES_NOT_EXIST", "DELTA_MISSING_DELTA_TABLE", "DELTA_TABLE_NOT_FOUND")


class Table(NamedTuple):
    name: str
    location: str
    #: Gives its columns, and the rows that it starts with.
    query: str
    clauses: str = ""


def empty(columns: str) -> str:
    return f"SELECT inline(CAST(NULL AS ARRAY<STRUCT<{columns}>>))"


def require_secret(spark: SparkSession, secret: str, setting: str) -> None:
    """Spark would fill a query with nothing for a missing setting, and with `(redacted)` for one that looks secret."""
    value = spark.conf.get(setting, None)
    if not value:
        raise ValueError(f"The queries use {secret}. Give its value with `--conf {setting}=...`.")
    if re.search(r"""(?i)secret|password|token|access[.]?key|url|['"\\]""", value):
        raise ValueError(f"Spark cannot fill in {secret}: it has a quote, a backslash, or a word such as `password`.")


def register(spark: SparkSession, schemas: list[str], tables: list[Table]) -> None:
    # A pipeline's own session runs no commands.
    session = spark.cloneSession()
    try:
        known = {}
        for schema in schemas:
            session.sql(f"CREATE SCHEMA IF NOT EXISTS `{schema}`")
            for row in session.sql(f"SHOW TABLE EXTENDED IN `{schema}` LIKE '*'").collect():
                location = re.search(r"^Location: (.*)$", row.information, re.MULTILINE)
                known[f"{row.namespace}.{row.tableName}"] = location[1] if location else "no location"
        for table in tables:
            _register(session, table, known.get(table.name.replace("`", "")))
    finally:
        session.client.release_session()
        session.client.close()


def _register(session: SparkSession, table: Table, registered_at: str | None) -> None:
    if registered_at and _comparable(registered_at) != _comparable(table.location):
        raise ValueError(
            f"Spark's catalog has another {table.name}, at {registered_at}. Drop it there, or choose another schema."
        )
    location = "LOCATION '" + re.sub(r"['\\{]", r"\\\g<0>", table.location) + "'"
    if not _exists(session, table.location):
        # Only the name is dropped. It stays behind when the folder is deleted.
        session.sql(f"DROP TABLE IF EXISTS {table.name}")
        # A deleted table leaves empty folders, and Delta takes such a location only in this form.
        session.sql(f"CREATE OR REPLACE TABLE {table.name} USING delta {table.clauses} {location} AS {table.query}")
    elif not registered_at:
        session.sql(f"CREATE TABLE {table.name} USING delta {location}")


def _comparable(url: str) -> str:
    return re.sub(":/+", ":", unquote(url)).rstrip("/")


def _exists(session: SparkSession, location: str) -> bool:
    try:
        return bool(session.read.load(location, format="delta").columns)
    except AnalysisException as error:
        if error.getCondition() in NO_TABLE:
            return False
        raise
