"""`sqlContext`, the session's name before Spark 2, which older courses still use."""

from __future__ import annotations

from typing import Any

from .session import SparkSession


class SQLContext:
    def __init__(self, sparkContext: object = None, sparkSession: object = None) -> None:
        self.sparkSession = SparkSession.active()

    @classmethod
    def getOrCreate(cls, sc: object = None) -> SQLContext:
        return cls()

    def setConf(self, key: str, value: str | int | bool) -> None:
        self.sparkSession.conf.set(key, value)

    def getConf(self, key: str, defaultValue: Any = ...) -> str | None:
        return self.sparkSession.conf.get(key, defaultValue)

    def tables(self, dbName: str | None = None) -> Any:
        return self.sparkSession.sql(f"SHOW TABLES IN {dbName}" if dbName else "SHOW TABLES")

    def tableNames(self, dbName: str | None = None) -> list[str]:
        return [table.name for table in self.sparkSession.catalog.listTables(dbName)]

    def registerDataFrameAsTable(self, df: Any, tableName: str) -> None:
        df.createOrReplaceTempView(tableName)

    def dropTempTable(self, tableName: str) -> None:
        self.sparkSession.catalog.dropTempView(tableName)

    def __getattr__(self, name: str) -> Any:
        """The rest is the session's, or its catalog's."""
        session = SparkSession.active()
        return getattr(session.catalog if name in ("cacheTable", "uncacheTable", "clearCache") else session, name)
