"""`display`, for the values that notebooks give it."""

from __future__ import annotations

from typing import Any

from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame, Row, SparkSession, _pandas

from .. import engine
from . import figures


def display(value: Any, *options: object, streamName: str | None = None, **more_options: object) -> None:
    """Shows a DataFrame, or a list of records, as the rows of a SQL cell are. The options only style a web page."""
    if _is_records(value):
        value = SparkSession.active().createDataFrame(value)
    if isinstance(value, DataFrame):
        value.display()
        if value.isStreaming and streamName:
            _keep_running(value, streamName)
    elif figures.is_figure(value):
        figures.display(value)
    elif hasattr(type(value), "_repr_html_") and (html := value._repr_html_()):
        displayHTML(html)
    elif value is not None:
        print(repr(value))


def has_rows(value: object) -> bool:
    """Whether `display` shows it as a table, and Jupyter by itself would not."""
    return isinstance(value, DataFrame) or (_is_records(value) and not _pandas.is_frame(value))


def _keep_running(stream: DataFrame, name: str) -> None:
    """Lessons look for a named display in `spark.streams.active`, to wait for it and to stop it."""
    writer = stream.writeStream.format("noop").queryName(name)
    try:
        writer.start()
    except AnalysisException:  # It is an aggregate.
        writer.outputMode("complete").start()


def _is_records(value: object) -> bool:
    """As `collect`, `toPandas` and `dbutils.fs.ls` give them."""
    if _pandas.is_frame(value):
        return True
    return (
        isinstance(value, list) and bool(value) and all(isinstance(it, Row) or hasattr(it, "_fields") for it in value)
    )


def displayHTML(html: str) -> None:
    from . import html_text  # Few cells pay for this import.

    engine.ask("show", text=html_text.of(str(html)), html=str(html), png=None)
