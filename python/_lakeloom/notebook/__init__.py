"""What Databricks and Fabric give a notebook besides Spark."""

from __future__ import annotations

import sys
from types import ModuleType

from pyspark.sql import SparkSession, SQLContext
from pyspark.sql.functions import udf

from . import files, parameters
from .showing import display, displayHTML
from .utilities import Exit, dbutils, notebookutils

__all__ = ["Exit", "display", "predefined", "reset"]


def predefined() -> dict[str, object]:
    """The names that need no import."""
    spark = SparkSession.active()
    return {
        "spark": spark,
        "sqlContext": SQLContext(),
        "sc": spark.sparkContext,
        "sql": spark.sql,
        "table": spark.table,
        "udf": udf,
        "display": display,
        "displayHTML": displayHTML,
        "dbutils": dbutils,
        "getArgument": dbutils.widgets.getArgument,
        "notebookutils": notebookutils,
        "mssparkutils": notebookutils,
    }


def reset(variables: dict[str, str]) -> None:
    parameters.reset(variables)
    files.reset()
    # Imported modules get those names from here. A package of ours would hide the rest of an installed `databricks`.
    runtime = sys.modules["databricks.sdk.runtime"] = ModuleType("databricks.sdk.runtime")
    vars(runtime).update(predefined())
