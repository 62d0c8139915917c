"""`spark.catalog`, on top of SQL's SHOW and USE."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from ..errors import AnalysisException
from . import _engine
from ._hints import Helpful
from ._text import literal, split_name, table_name
from ._variables import filled

if TYPE_CHECKING:
    from .session import SparkSession


class CatalogMetadata(NamedTuple):
    name: str


class Database(NamedTuple):
    name: str
    catalog: str


class Table(NamedTuple):
    name: str
    catalog: str | None
    namespace: list[str]
    isTemporary: bool

    @property
    def database(self) -> str | None:
        return self.namespace[0] if self.namespace else None


class Column(NamedTuple):
    name: str
    dataType: str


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
        rows = _engine.rows(f"SHOW TABLES{f' IN {table_name(dbName)}' if dbName else ''}{_like(pattern)}")
        return [
            Table(name, None, [], True) if temporary else Table(name, catalog, [schema], False)
            for schema, name, temporary in rows
        ]

    def listColumns(self, tableName: str, dbName: str | None = None) -> list[Column]:
        return [Column(*pair) for pair in self._session.table(_within(dbName, tableName)).dtypes]

    def databaseExists(self, dbName: str) -> bool:
        try:
            self.listTables(dbName)
        except AnalysisException as error:
            if error.kind != "not_found":
                raise
            return False
        return True

    def tableExists(self, tableName: str, dbName: str | None = None) -> bool:
        name = _within(dbName, tableName)
        return self._session._views.get(name) is not None or _engine.table_schema(table_name(name)) is not None

    def functionExists(self, functionName: str) -> bool:
        return functionName.lower() in _engine.ask("functions")

    def dropTempView(self, viewName: str) -> bool:
        return self._session._views.drop(viewName)

    def _no_cache(self, *args: object, **keywords: object) -> None:
        """Nothing is cached, so nothing can be stale."""

    cacheTable = uncacheTable = clearCache = refreshTable = refreshByPath = _no_cache


def _like(pattern: str | None) -> str:
    return f" LIKE {literal(pattern)}" if pattern else ""


def _within(schema: str | None, table: str) -> str:
    return filled(f"{schema}.{table}" if schema else table)
