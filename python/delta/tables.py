"""`DeltaTable`, each of whose methods is one statement in SQL."""

from __future__ import annotations

import os
from collections.abc import Mapping

from pyspark.errors import AnalysisException
from pyspark.sql import Column, DataFrame, SparkSession, _engine, functions
from pyspark.sql._changes import Assignments, Expression, Merge, assigned, in_sql, set_clause
from pyspark.sql._hints import Helpful, unsupported
from pyspark.sql._options import fabric_table
from pyspark.sql._text import backticks, literal, table_name, with_properties
from pyspark.sql._variables import filled
from pyspark.sql.types import DataType, StructField, StructType

from ._builders import DeltaMergeBuilder, DeltaOptimizeBuilder, DeltaTableBuilder, IdentityGenerator

# Much code takes PySpark's names from `from delta.tables import *`.
__all__ = [
    "Column",
    "DataFrame",
    "DataType",
    "DeltaMergeBuilder",
    "DeltaOptimizeBuilder",
    "DeltaTable",
    "DeltaTableBuilder",
    "IdentityGenerator",
    "SparkSession",
    "StructField",
    "StructType",
    "functions",
]

Properties = Mapping[str, str]


def _at_path(path: str | os.PathLike[str]) -> str:
    folder = filled(os.fspath(path))
    return fabric_table(folder) or f"delta.{backticks(folder)}"


class DeltaTable(Helpful):
    def __init__(self, table: str, frame: DataFrame | None = None) -> None:
        """`table` is its name in SQL."""
        self._table = table
        self._session = SparkSession.active()
        if frame is None:
            self.detail()
            frame = self._session.table(table)
        self._frame = frame

    # Finding and making tables

    @classmethod
    def forName(cls, sparkSession: SparkSession, tableOrViewName: str) -> DeltaTable:
        return cls(table_name(filled(tableOrViewName)))

    @classmethod
    def forPath(cls, sparkSession: SparkSession, path: str, hadoopConf: Properties | None = None) -> DeltaTable:
        if hadoopConf:
            raise unsupported("`hadoopConf`", "put a store's credentials in environment variables")
        return cls(_at_path(path))

    @classmethod
    def isDeltaTable(cls, sparkSession: SparkSession, identifier: str) -> bool:
        try:
            _engine.rows(f"DESCRIBE DETAIL {_at_path(identifier)}")
        except AnalysisException as error:
            if error.kind != "not_found" or not error.message.startswith(("there is no Delta", "there is no table")):
                raise
            return False
        return True

    @classmethod
    def convertToDelta(
        cls, sparkSession: SparkSession, identifier: str, partitionSchema: StructType | str | None = None
    ) -> DeltaTable:
        table = table_name(filled(identifier))
        columns = partitionSchema.toDDL() if isinstance(partitionSchema, StructType) else partitionSchema
        sparkSession._command(f"CONVERT TO DELTA {table}" + (f" PARTITIONED BY ({columns})" if columns else ""))
        is_folder = identifier.strip().lower().startswith("parquet.`")
        return cls("delta" + identifier.strip()[len("parquet") :] if is_folder else table)

    @classmethod
    def create(cls, sparkSession: SparkSession | None = None) -> DeltaTableBuilder:
        return DeltaTableBuilder("CREATE TABLE", cls)

    @classmethod
    def createIfNotExists(cls, sparkSession: SparkSession | None = None) -> DeltaTableBuilder:
        return DeltaTableBuilder("CREATE TABLE IF NOT EXISTS", cls)

    @classmethod
    def replace(cls, sparkSession: SparkSession | None = None) -> DeltaTableBuilder:
        return DeltaTableBuilder("CREATE OR REPLACE TABLE", cls, must_exist=True)

    @classmethod
    def createOrReplace(cls, sparkSession: SparkSession | None = None) -> DeltaTableBuilder:
        return DeltaTableBuilder("CREATE OR REPLACE TABLE", cls)

    def clone(
        self, target: str, isShallow: bool = False, replace: bool = False, properties: Properties | None = None
    ) -> DeltaTable:
        return self._clone("", target, isShallow, replace, properties)

    def cloneAtVersion(
        self,
        version: int,
        target: str,
        isShallow: bool = False,
        replace: bool = False,
        properties: Properties | None = None,
    ) -> DeltaTable:
        return self._clone(f" VERSION AS OF {literal(version)}", target, isShallow, replace, properties)

    def cloneAtTimestamp(
        self,
        timestamp: str,
        target: str,
        isShallow: bool = False,
        replace: bool = False,
        properties: Properties | None = None,
    ) -> DeltaTable:
        return self._clone(f" TIMESTAMP AS OF {literal(timestamp)}", target, isShallow, replace, properties)

    def _clone(
        self, version: str, target: str, is_shallow: bool, replace: bool, properties: Properties | None
    ) -> DeltaTable:
        clone = _at_path(target) if "/" in target and "`" not in target else table_name(filled(target))
        self._session._command(
            f"CREATE {'OR REPLACE ' * replace}TABLE {clone} {'SHALLOW' if is_shallow else 'DEEP'} CLONE "
            f"{self._table}{version}{with_properties(properties or {})}"
        )
        return DeltaTable(clone)

    # Reading

    def toDF(self) -> DataFrame:
        return self._frame

    def alias(self, aliasName: str) -> DeltaTable:
        return DeltaTable(self._table, self._frame.alias(aliasName))

    def history(self, limit: int | None = None) -> DataFrame:
        limited = "" if limit is None else f" LIMIT {literal(limit)}"
        return self._session._command(f"DESCRIBE HISTORY {self._table}{limited}")

    def detail(self) -> DataFrame:
        return self._session._command(f"DESCRIBE DETAIL {self._table}")

    # Changing rows

    def delete(self, condition: Expression | None = None) -> None:
        self._session._command(f"DELETE FROM {self._table}{self._where(condition)}")

    def update(self, condition: Expression | None = None, set: Assignments | None = None) -> None:
        if values := assigned(set, dict.fromkeys(self._frame._fields, ())):
            self._session._command(f"UPDATE {self._table} {set_clause(values)}{self._where(condition)}")

    def _where(self, condition: Expression | None) -> str:
        return "" if condition is None else f" WHERE {in_sql(condition, dict.fromkeys(self._frame._fields, ()))}"

    def merge(self, source: DataFrame, condition: Expression) -> DeltaMergeBuilder:
        return DeltaMergeBuilder(Merge(self._table, self._frame, source, condition))

    # Upkeep

    def restoreToVersion(self, version: int) -> DataFrame:
        return self._session._command(f"RESTORE TABLE {self._table} TO VERSION AS OF {literal(version)}")

    def restoreToTimestamp(self, timestamp: str) -> DataFrame:
        return self._session._command(f"RESTORE TABLE {self._table} TO TIMESTAMP AS OF {literal(timestamp)}")

    def optimize(self) -> DeltaOptimizeBuilder:
        return DeltaOptimizeBuilder(self._table)

    def vacuum(self, retentionHours: float | None = None) -> DataFrame:
        retained = "" if retentionHours is None else f" RETAIN {float(retentionHours):f} HOURS"
        self._session._command(f"VACUUM {self._table}{retained}")
        return self._session._of_rows([], StructType())

    def generate(self, mode: str) -> None:
        raise unsupported("a manifest of a table's files")

    def _set_protocol(self, *args: object, **keywords: object) -> None:
        raise unsupported("setting a table's protocol", "a table takes each feature when it first needs it")

    upgradeTableProtocol = addFeatureSupport = dropFeatureSupport = _set_protocol
