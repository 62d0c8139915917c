"""Databricks' module for unit tests of a pipeline. See docs/guide/any-python.md."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from typing import Any, NamedTuple

from lakeloom.pytest_plugin import test_spark

from ..errors import PySparkTypeError
from ..sql import SparkSession, _engine
from ..sql._text import literal

__all__ = ["TestPipeline", "test_spark"]

_EVENT_LOG = "__event_log"


class FlowInfo(NamedTuple):
    records_written: int


class PipelineStatus(NamedTuple):
    is_success: bool
    error_message: str | None
    #: A temporary view. There is none if the update could not start.
    event_log_table_name: str | None
    #: For each dataset, by its full name and by its own.
    flow_info: dict[str, FlowInfo]


class TestPipeline:
    """The project's pipeline."""

    # Its name would make pytest look for tests in it.
    __test__ = False

    @classmethod
    def active(cls) -> TestPipeline:
        return cls()

    def run(self, session: SparkSession, tables: Iterable[str] = ()) -> PipelineStatus:
        """Refreshes the datasets, and those that they read unless the test has made a table of that name."""
        if not isinstance(session, SparkSession) or isinstance(tables, str):
            help = ['write: test_pipeline.run(test_spark, {"catalog.schema.table"})']
            raise PySparkTypeError("type", "`run` takes the fixture `test_spark`, and a set of names", help)
        answer = _engine.ask("update", datasets=sorted(tables))
        error_message = "\n\n".join(answer["errors"]) or None
        if error_message:
            # A test that does not look at the status fails later, and pytest then shows this.
            print(error_message, file=sys.stderr)
        report = answer["report"]
        if report is None:
            return PipelineStatus(False, error_message, None, {})
        events = f"SELECT * FROM event_log({literal(report['pipeline'])})"
        session.sql(f"CREATE OR REPLACE TEMPORARY VIEW {_EVENT_LOG} AS {events}")
        return PipelineStatus(error_message is None, error_message, _EVENT_LOG, _flow_info(report))


def _flow_info(report: dict[str, Any]) -> dict[str, FlowInfo]:
    by_name = {}
    for dataset in report["datasets"]:
        name = dataset["name"]
        by_name[name] = by_name[name.rpartition(".")[2]] = FlowInfo(dataset["rows_written"])
    return by_name
