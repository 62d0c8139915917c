"""What the user's files have declared so far."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Callable, NamedTuple

from pyspark.sql import SparkSession
from pyspark.sql.streaming._sinks import Sink

from .. import engine, places, problems, remedies
from ..places import Place
from ..problems import Problem
from . import statement
from .statement import Part, Statement


class Declaration(NamedTuple):
    kind: str
    target: Part
    place: Place
    #: Gets the version of the last snapshot, which only a flow of snapshots needs.
    lower: Callable[[Any], list[Statement]]
    conf: Mapping[str, str] = {}
    local: bool = False

    def to_json(self) -> dict[str, object]:
        place = (self.target.place or self.place)._asdict()
        return {"target": self.target.text, "kind": self.kind, "local": self.local, "place": place}

    def define(self, latest: object) -> list[object]:
        for key, value in self.conf.items():
            SparkSession.active().conf.set(key, value)
        return [{"parts": statement.to_json(it, self.place), "conf": self.conf} for it in self.lower(latest)]


declared: list[Declaration] = []
#: Each sink by its name, or the streaming table that stands for it.
sinks: dict[str, Sink | str] = {}
#: The sink of each view that stands for a flow into one.
feeds: dict[str, Sink] = {}
#: Decorators and rules that no dataset has taken yet, each with the warning for when none does.
unclaimed: dict[object, Problem] = {}

# For each statement at the top of a file that has declared something, that file's variables.
_authors: dict[Place, object] = {}
_is_loading = False


def reset() -> None:
    declared.clear()
    sinks.clear()
    feeds.clear()
    _authors.clear()


def add(declaration: Declaration) -> None:
    if engine.mode == "notebook":
        message = f"this only declares `{declaration.target.text}`, and a notebook does not fill it"
        problems.warn("invalid", message, place=declaration.place, remedies=[remedies.run("start the pipeline")])
    elif not _is_loading:
        raise Problem("invalid", "a dataset's function cannot declare another", ["move this out of the function"])
    elif not _is_rerun():
        declared.append(declaration)


def _is_rerun() -> bool:
    """A source file that another one imports runs twice."""
    tops = ((frame, place) for frame, place in places.stack() if frame.f_code.co_name == "<module>")
    return next((_authors.setdefault(place, frame.f_globals) is not frame.f_globals for frame, place in tops), False)


@contextmanager
def loading() -> Iterator[None]:
    global _is_loading
    _is_loading = True
    unclaimed.clear()
    try:
        yield
    except Problem as problem:
        # The engine learns of this file's datasets only when it has been loaded.
        if problem.kind == "not_found" and any(f".{it.target.text.lower()}`" in problem.message for it in declared):
            problem.help = ["it is a dataset of the pipeline, so read it inside the function of a table or view"]
        raise
    finally:
        _is_loading = False
    for it in unclaimed.values():
        problems.warn(it.kind, it.message, it.help, it.place)
