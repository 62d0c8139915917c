"""Spark's settings, as far as Python needs to know them. The engine keeps their values."""

from __future__ import annotations

from _lakeloom import engine

from ..errors import IllegalArgumentException

#: Of the settings that Python follows, and of those that code often reads without having set them.
DEFAULTS = {
    "spark.databricks.delta.schema.autoMerge.enabled": "false",
    "spark.sql.adaptive.enabled": "true",
    "spark.sql.ansi.enabled": "false",
    "spark.sql.autoBroadcastJoinThreshold": "10485760b",
    "spark.sql.caseSensitive": "false",
    "spark.sql.execution.arrow.enabled": "true",
    "spark.sql.execution.arrow.maxRecordsPerBatch": "10000",
    "spark.sql.execution.arrow.pyspark.enabled": "true",
    "spark.sql.execution.pandas.inferPandasDictAsMap": "false",
    "spark.sql.execution.pythonUDF.arrow.enabled": "true",
    "spark.sql.files.maxPartitionBytes": "134217728b",
    "spark.sql.legacy.timeParserPolicy": "CORRECTED",
    "spark.sql.mapKeyDedupPolicy": "EXCEPTION",
    "spark.sql.pivotMaxValues": "10000",
    "spark.sql.pyspark.inferNestedDictAsStruct.enabled": "false",
    "spark.sql.retainGroupColumns": "true",
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.shuffle.partitions": "200",
    "spark.sql.sources.default": "delta",
    "spark.sql.sources.partitionOverwriteMode": "STATIC",
    "spark.sql.storeAssignmentPolicy": "ANSI",
    "spark.sql.timestampType": "TIMESTAMP_LTZ",
    "spark.sql.variable.substitute": "true",
    "spark.sql.warehouse.dir": "dbfs:/user/hive/warehouse",
}


def given() -> dict[str, str]:
    return dict(engine.ask("conf")["conf"])


def text(key: str, *older_keys: str) -> str:
    settings = given()
    return next((settings[it].strip() for it in (key, *older_keys) if it in settings), DEFAULTS[key])


def flag(key: str, *older_keys: str) -> bool:
    value = text(key, *older_keys)
    if value.lower() not in ("true", "false"):
        raise IllegalArgumentException("invalid", f"`{key}` is true or false, and not {value!r}")
    return value.lower() == "true"


def number(key: str) -> int:
    value = text(key)
    if not value.removeprefix("-").isdecimal():
        raise IllegalArgumentException("invalid", f"`{key}` is a whole number, and not {value!r}")
    return int(value)
