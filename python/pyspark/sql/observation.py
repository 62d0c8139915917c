"""`df.observe`. An observation is a query of its own, which runs just before the first action on its rows."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from ..errors import AnalysisException, IllegalArgumentException
from ._hints import Helpful, unsupported
from ._plan import Plan, below
from .column import Column

if TYPE_CHECKING:
    from .dataframe import DataFrame


class Observation(Helpful):
    def __init__(self, name: str | None = None) -> None:
        self._name = name
        self._query: DataFrame | None = None
        self._metrics: dict[str, Any] | None = None

    def _watch(self, frame: DataFrame, exprs: Sequence[Column]) -> None:
        if self._query is not None:
            raise IllegalArgumentException("invalid", "an Observation watches only one DataFrame")
        if frame.isStreaming:
            raise unsupported("an Observation of a stream", "use an expectation")
        self._query = frame.agg(*exprs)
        frame.sparkSession._observations[frame._plan] = self

    def _take(self) -> dict[str, Any]:
        if self._query is None:
            raise AnalysisException("invalid", "the Observation watches no DataFrame", ["pass it to `df.observe`"])
        if self._metrics is None:
            self._metrics = self._query._rows("observe")[0].asDict()
        return self._metrics

    @property
    def get(self) -> dict[str, Any]:
        return dict(self._take())


def take_observations(plan: Plan, waiting: dict[Plan, Observation]) -> None:
    """Computes those of the `waiting` ones that watch the rows of a plan, or of any below it."""
    for step in below(plan) if waiting else ():
        if observation := waiting.pop(step, None):
            observation._take()
