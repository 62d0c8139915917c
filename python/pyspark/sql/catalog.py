"""`spark.catalog`, on top of SQL's SHOW and USE."""

from __future__ import annotations

from itertools import dropwhile
from typing import TYPE_CHECKING, NamedTuple

from _lakeloom import udfs

from ..errors import AnalysisException
from . import _engine
from ._context import VIEW_PREFIX
from ._hints import Helpful
from ._text import join_name, literal, split_name, table_name
from ._variables import filled
from .types import Row

if TYPE_CHECKING:
    from .session import SparkSession


class CatalogMetadata(NamedTuple):
    name: str
    description: str | None = None


class Database(NamedTuple):
    name: str
    catalog: str
    description: str | None = None
    #: A schema has no folder of its own.
    locationUri: str | None = None


class Table(NamedTuple):
    name: str
    catalog: str | None
    namespace: list[str]
    description: str | None
    tableType: str
    isTemporary: bool

    @property
    def database(self) -> str | None:
        return self.namespace[0] if self.namespace else None


class Column(NamedTuple):
    name: str
    description: str | None
    dataType: str
    nullable: bool
    isPartition: bool
    isBucket: bool = False
    isCluster: bool = False


class Catalog(Helpful):
    def __init__(self, session: SparkSession) -> None:
        self._session = session

    def currentCatalog(self) -> str:
        return str(_engine.ask("conf")["catalog"])

    def currentDatabase(self) -> str:
        return str(_engine.ask("conf")["schema"])

    def setCurrentCatalog(self, catalogName: str) -> None:
        self._session.sql(f"USE CATALOG {table_name(catalogName)}")

    def setCurrentDatabase(self, dbName: str) -> None:
        self._session.sql(f"USE SCHEMA {table_name(dbName)}")

    def listCatalogs(self, pattern: str | None = None) -> list[CatalogMetadata]:
        return [CatalogMetadata(row[0]) for row in _engine.rows(f"SHOW CATALOGS{_like(pattern)}")]

    def listDatabases(self, pattern: str | None = None) -> list[Database]:
        catalog = self.currentCatalog()
        return [Database(row[0], catalog) for row in _engine.rows(f"SHOW SCHEMAS{_like(pattern)}")]

    def listTables(self, dbName: str | None = None, pattern: str | None = None) -> list[Table]:
        catalog = [self.currentCatalog(), *split_name(dbName or "default")][-2]
        return [
            Table(name, None, [], None, "TEMPORARY", True) if temporary else _stored_table(catalog, schema, name)
            for schema, name, temporary in _shown_tables(dbName, pattern)
            if not name.startswith(VIEW_PREFIX)
        ]

    def listColumns(self, tableName: str, dbName: str | None = None) -> list[Column]:
        name = _within(dbName, tableName)
        schema = self._session.table(name).schema
        described = [] if self._session._views.get(name) else _engine.rows(f"DESCRIBE EXTENDED {table_name(name)}")
        comments = {row.col_name: row.comment for row in described[: len(schema)]}
        partitions = _facts(described).get("Partition Columns", "").split(", ")
        return [
            Column(
                name=field.name,
                description=comments.get(field.name) or field.metadata.get("comment"),
                dataType=field.dataType.simpleString(),
                nullable=field.nullable,
                isPartition=field.name in partitions,
            )
            for field in schema
        ]

    def databaseExists(self, dbName: str) -> bool:
        try:
            _shown_tables(dbName)
        except AnalysisException as error:
            if error.kind != "not_found":
                raise
            return False
        return True

    def tableExists(self, tableName: str, dbName: str | None = None) -> bool:
        name = _within(dbName, tableName)
        return self._session._views.get(name) is not None or _engine.table_schema(table_name(name)) is not None

    def functionExists(self, functionName: str, dbName: str | None = None) -> bool:
        """No function belongs to a schema."""
        return dbName is None and (functionName.lower() in _engine.ask("functions") or udfs.is_registered(functionName))

    def dropTempView(self, viewName: str) -> bool:
        return self._session._views.drop(viewName)

    def cacheTable(self, tableName: str, storageLevel: object = None) -> None:
        self._session.table(tableName).cache()

    def uncacheTable(self, tableName: str) -> None:
        self._session.table(tableName).unpersist()

    refreshTable = uncacheTable

    def _no_cache(self, *args: object, **keywords: object) -> None:
        """There is nothing to forget."""

    clearCache = refreshByPath = _no_cache


def _shown_tables(schema: str | None, pattern: str | None = None) -> list[Row]:
    return _engine.rows(f"SHOW TABLES{f' IN {table_name(schema)}' if schema else ''}{_like(pattern)}")


def _stored_table(catalog: str, schema: str, name: str) -> Table:
    facts = _facts(_engine.rows(f"DESCRIBE EXTENDED {join_name([catalog, schema, name])}"))
    kind = "MANAGED" if facts["Type"] == "TABLE" else facts["Type"]
    return Table(name, catalog, [schema], facts.get("Comment"), kind, isTemporary=False)


def _facts(described: list[Row]) -> dict[str, str]:
    """What DESCRIBE EXTENDED lists after the columns and an empty line."""
    return {row.col_name: row.data_type for row in dropwhile(lambda row: row.col_name, described)}


def _like(pattern: str | None) -> str:
    return f" LIKE {literal(pattern)}" if pattern else ""


def _within(schema: str | None, table: str) -> str:
    return filled(f"{schema}.{table}" if schema else table)
