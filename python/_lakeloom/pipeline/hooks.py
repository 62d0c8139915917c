"""Functions that get the events of an update, when it has ended."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

from .. import places, problems
from ..places import Place
from .expectations import Function

#: The event log's columns.
_KEYS = (
    "id",
    "sequence",
    "origin",
    "timestamp",
    "message",
    "level",
    "maturity_level",
    "error",
    "details",
    "event_type",
)


class Hook(NamedTuple):
    function: Function
    #: After more failures in a row, it is not called again.
    patience: int | None
    place: Place | None


declared: list[Hook] = []


def on_event_hook(
    user_event_hook_fn: Function | None = None, max_allowable_consecutive_failures: int | None = None
) -> Function:
    def declare(function: Function) -> Function:
        declared.append(Hook(function, max_allowable_consecutive_failures, places.here()))
        return function

    return declare(user_event_hook_fn) if user_event_hook_fn else declare


def call(events: Sequence[Sequence[Any]]) -> None:
    """A hook changes no table, so its failure is only a warning."""
    for hook in declared:
        failures = 0
        for values in events:
            event = dict(zip(_KEYS, values))
            event["details"] = json.loads(event["details"] or "{}")
            try:
                hook.function(event)
                failures = 0
            except Exception as error:
                failures += 1
                problems.warn("python", f"an event hook failed: {type(error).__name__}: {error}", place=hook.place)
            if hook.patience is not None and failures > hook.patience:
                break
