"""`spark.catalog`, on top of statements in SQL."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from itertools import dropwhile
from typing import TYPE_CHECKING, Any, NamedTuple

from _lakeloom import udfs

from ..errors import AnalysisException
from . import _engine
from ._context import VIEW_PREFIX
from ._hints import Helpful, unsupported
from ._text import join_name, literal, quote, split_name, table_name, with_properties
from ._variables import filled
from .types import DataType, Row, StructType

if TYPE_CHECKING:
    from .dataframe import DataFrame
    from .session import SparkSession


class CatalogMetadata(NamedTuple):
    name: str
    description: str | None = None


class Database(NamedTuple):
    name: str
    catalog: str
    description: str | None = None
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


class Function(NamedTuple):
    name: str
    catalog: str | None
    namespace: list[str] | None
    description: str | None
    className: str
    isTemporary: bool


class TablePartition(NamedTuple):
    partition: str


class Catalog(Helpful):
    def __init__(self, session: SparkSession) -> None:
        self._session = session
        self._cached: set[str] = set()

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
        return [self.getDatabase(quote(row[0])) for row in _engine.rows(f"SHOW SCHEMAS{_like(pattern)}")]

    def listTables(self, dbName: str | None = None, pattern: str | None = None) -> list[Table]:
        catalog = [self.currentCatalog(), *split_name(dbName or "default")][-2]
        return [
            _temporary_view(name, schema) if temporary else _described_table([catalog, schema, name])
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
        return _exists(lambda: _shown_tables(dbName))

    def tableExists(self, tableName: str, dbName: str | None = None) -> bool:
        name = _within(dbName, tableName)
        return self._session._views.get(name) is not None or _engine.table_schema(table_name(name)) is not None

    def getDatabase(self, dbName: str) -> Database:
        facts = {row.info_name: row.info_value for row in _engine.rows(f"DESCRIBE SCHEMA {table_name(dbName)}")}
        return Database(facts["Namespace Name"], facts["Catalog Name"], facts["Comment"], facts["Location"] or None)

    def getTable(self, tableName: str) -> Table:
        if self._session._views.get(tableName) is not None:
            return _temporary_view(tableName)
        return _described_table(split_name(filled(tableName)))

    def listViews(self, dbName: str | None = None, pattern: str | None = None) -> list[Table]:
        return [table for table in self.listTables(dbName, pattern) if table.tableType in ("VIEW", "TEMPORARY")]

    def listPartitions(self, tableName: str) -> list[TablePartition]:
        rows = _engine.rows(f"SHOW PARTITIONS {_table(tableName)}")
        return [TablePartition("/".join(f"{name}={value}" for name, value in row.asDict().items())) for row in rows]

    def getTableProperties(self, tableName: str) -> dict[str, str]:
        return {row.key: row.value for row in _engine.rows(f"SHOW TBLPROPERTIES {_table(tableName)}")}

    def getCreateTableString(self, tableName: str, asSerde: bool = False) -> str:
        if asSerde:
            raise unsupported("a definition for Hive")
        return str(_engine.rows(f"SHOW CREATE TABLE {_table(tableName)}")[0][0])

    # Functions

    def listFunctions(self, dbName: str | None = None, pattern: str | None = None) -> list[Function]:
        within = f" IN {table_name(dbName)}" if dbName else ""
        return [_function(row[0]) for row in _engine.rows(f"SHOW FUNCTIONS{within}{_like(pattern)}")]

    def getFunction(self, functionName: str) -> Function:
        if udfs.is_registered(functionName):
            return _function(functionName)
        first_line = _engine.rows(f"DESCRIBE FUNCTION {table_name(functionName)}")[0][0]
        return _function(first_line.split()[-1])

    def functionExists(self, functionName: str, dbName: str | None = None) -> bool:
        return _exists(lambda: self.getFunction(_within(dbName, functionName)))

    def registerFunction(self, name: str, f: Callable[..., Any], returnType: DataType | str | None = None) -> Any:
        return self._session.udf.register(name, f, returnType)

    # Making and dropping

    def createTable(
        self,
        tableName: str,
        path: str | None = None,
        source: str | None = None,
        schema: StructType | None = None,
        description: str | None = None,
        **options: object,
    ) -> DataFrame:
        columns = "" if schema is None else f" ({schema.toDDL()})"
        format = quote(source or str(self._session.conf.get("spark.sql.sources.default")))
        listed = with_properties(options if path is None else {**options, "path": path}, "OPTIONS")
        comment = "" if description is None else f" COMMENT {literal(description)}"
        self._session._command(f"CREATE TABLE {_table(tableName)}{columns} USING {format}{listed}{comment}")
        return self._session.table(tableName)

    createExternalTable = createTable

    def createDatabase(
        self, dbName: str, ifNotExists: bool = False, properties: Mapping[str, str] | None = None
    ) -> None:
        listed = with_properties(properties or {}, "WITH DBPROPERTIES")
        self._session._command(f"CREATE SCHEMA {'IF NOT EXISTS ' * ifNotExists}{table_name(dbName)}{listed}")

    def dropDatabase(self, dbName: str, ifExists: bool = False, cascade: bool = False) -> None:
        self._session._command(f"DROP SCHEMA {'IF EXISTS ' * ifExists}{table_name(dbName)}{' CASCADE' * cascade}")

    def dropTable(self, tableName: str, ifExists: bool = False, purge: bool = False) -> None:
        self._session._command(f"DROP TABLE {'IF EXISTS ' * ifExists}{_table(tableName)}{' PURGE' * purge}")

    def dropView(self, viewName: str, ifExists: bool = False) -> None:
        self._session._command(f"DROP VIEW {'IF EXISTS ' * ifExists}{_table(viewName)}")

    def dropTempView(self, viewName: str) -> bool:
        return self._session._views.drop(viewName)

    def dropGlobalTempView(self, viewName: str) -> bool:
        return _exists(lambda: self.dropView(f"global_temp.{quote(viewName)}"))

    def truncateTable(self, tableName: str) -> None:
        self._session._command(f"TRUNCATE TABLE {_table(tableName)}")

    # Caches and statistics. Each query reads what is there now, so these only check the name.

    def cacheTable(self, tableName: str, storageLevel: object = None) -> None:
        self._session.table(tableName).cache()
        self._cached.add(tableName.lower())

    def uncacheTable(self, tableName: str) -> None:
        self._session.table(tableName).unpersist()
        self._cached.discard(tableName.lower())

    def isCached(self, tableName: str) -> bool:
        self._session.table(tableName)
        return tableName.lower() in self._cached

    def clearCache(self) -> None:
        self._cached.clear()

    def refreshTable(self, tableName: str) -> None:
        self._session.table(tableName).unpersist()

    recoverPartitions = refreshTable

    def analyzeTable(self, tableName: str, noScan: bool = False) -> None:
        self._session.table(tableName)

    def refreshByPath(self, path: str) -> None:
        """There is nothing to forget."""


def _exists(look: Callable[[], object]) -> bool:
    try:
        look()
    except AnalysisException as error:
        if error.kind != "not_found":
            raise
        return False
    return True


def _table(name: str) -> str:
    return table_name(filled(name))


def _function(full_name: str) -> Function:
    *holders, name = full_name.split(".")
    if not holders:
        return Function(name, None, None, None, "", isTemporary=True)
    return Function(name, holders[0], holders[1:], None, "", isTemporary=False)


def _shown_tables(schema: str | None, pattern: str | None = None) -> list[Row]:
    return _engine.rows(f"SHOW TABLES{f' IN {table_name(schema)}' if schema else ''}{_like(pattern)}")


def _temporary_view(name: str, schema: str = "") -> Table:
    return Table(name, None, [schema] if schema else [], None, "TEMPORARY", isTemporary=True)


def _described_table(parts: Sequence[str]) -> Table:
    facts = _facts(_engine.rows(f"DESCRIBE EXTENDED {join_name(parts)}"))
    if not facts:
        return _temporary_view(parts[-1])
    catalog, schema, name = facts["Name"].split(".")
    return Table(name, catalog, [schema], facts.get("Comment"), facts["Type"], isTemporary=False)


def _facts(described: list[Row]) -> dict[str, str]:
    """What DESCRIBE EXTENDED lists after the columns and an empty line."""
    return {row.col_name: row.data_type for row in dropwhile(lambda row: row.col_name, described)}


def _like(pattern: str | None) -> str:
    return f" LIKE {literal(pattern)}" if pattern else ""


def _within(schema: str | None, table: str) -> str:
    return filled(f"{schema}.{table}" if schema else table)
