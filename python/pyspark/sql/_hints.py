"""Errors that name the fix for a misspelt or unsupported name."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING, NoReturn

from _lakeloom.problems import suggest

from ..errors import PySparkAttributeError, UnsupportedOperationException

_INSTEAD = {
    "foreachPartition": "use DataFrame methods, or loop over `df.collect()`",
    "wholeTextFiles saveAsTextFile": "use `spark.read` or `df.write`",
    "accumulator _jvm _jsc _jsparkSession": "there is no JVM or cluster; use plain Python",
    "mapInArrow applyInArrow cogroup apply pandas_api": "use `mapInPandas`, `applyInPandas` or `df.toPandas()`",
    "transformWithStateInPandas": "use `applyInPandasWithState`",
    "getCurrentWatermarkMs setTimeoutTimestamp": "use `ProcessingTimeTimeout` and `setTimeoutDuration`",
    "arrow_udf": "use `udf` or `pandas_udf`",
    "udtf arrow_udtf": "return an array from a `udf`, and `explode` it",
    "newSession": "use `spark`, the one session",
    "bucketBy sortBy": "leave it out; it changes no rows",
    "jdbc orc xml excel": "the formats to write are csv, json, parquet, text and delta",
    "inputFiles": 'select "_metadata.file_path"',
    "freqItems": "use `groupBy(...).count()`",
    "transpose": "use `unpivot` and `pivot`",
    "lateralJoin": "use `explode`, or a join",
    "scalar exists asTable outer": "write the subquery in `spark.sql`, or use a join",
    "plot": "use `df.toPandas()`",
    "groupingSets": "use `rollup`, `cube`, or GROUPING SETS in `spark.sql`",
    "zipWithIndex": "use `row_number()` over a window",
    "metadataColumn": 'use `col("_metadata")`',
    "emptyDataFrame": "use `spark.createDataFrame([], schema)`",
    "tvf": "call the function in `spark.sql`, or in `select`",
    "changes": 'use `.option("readChangeFeed", "true")`',
    "map flatMap": "use DataFrame methods, or loop over what `collect()` gives",
}
#: The other names of PySpark that are missing here.
_LACKING = re.compile(
    r"executionInfo|isLocal|nearestByJoin|repartitionById|sameSemantics|semanticHash|storageLevel|transformWithState"
    r"|addArtifacts?|(add|remove|get|clear)Tags?|interrupt(All|Operation|Tag)|\w+ProgressHandlers?|client|profile"
    r"|copyFromLocalToFs|isModifiable|registerJava(Function|UDAF)"
)
_LACKING_FUNCTIONS = re.compile(
    r"(bitmap|hll|kll|theta|tuple|st)_\w+|\w+_xml|count_min_sketch|collat(e|ion)|current_path"
    r"|(current|make|to|try_to)_time|time_(diff|trunc|from_\w+|to_\w+)|years|months|days|hours|bucket|unwrap_udt"
    r"|(try_)?reflect|java_method|input_file_block_(length|start)"
)


def _instead(name: str) -> list[str]:
    return [fix for names, fix in _INSTEAD.items() if name in names.split()]


def unsupported(what: str, *help: str) -> UnsupportedOperationException:
    return UnsupportedOperationException("unsupported", f"{what} is not supported", help)


def no_attribute(owner: str, name: str, known: Iterable[str], what: str = "attribute") -> PySparkAttributeError:
    lacking = _LACKING_FUNCTIONS if what == "function" else _LACKING
    if _instead(name) or lacking.fullmatch(name):
        return PySparkAttributeError("unsupported", f"`{owner}.{name}` is not supported", _instead(name))
    # Python's own protocols probe for private names all the time.
    help = [] if name.startswith("_") else suggest(name, known)
    return PySparkAttributeError("not_found", f"`{owner}` has no {what} `{name}`", help)


class Helpful:
    """A class that explains the attributes it lacks."""

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> NoReturn:
            raise no_attribute(type(self).__name__, name, dir(type(self)))


class Refused:
    """A name that can be imported, as much code does without using it, and fails when it is used."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __call__(self, *args: object, **keywords: object) -> NoReturn:
        raise unsupported(f"`{self._name}`", *_instead(self._name))

    def __getattr__(self, name: str) -> NoReturn:
        raise PySparkAttributeError("unsupported", f"`{self._name}` is not supported", _instead(self._name))
