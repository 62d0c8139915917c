"""Carries out the engine's orders."""

from __future__ import annotations

import json
import os
import sys
from contextlib import redirect_stdout

from pyspark.sql import SparkSession

from . import engine, imports, mounts, notebook, notebooks, output, sources, udfs
from .cells import Cell, Scope
from .engine import Message
from .notebook import parameters
from .pacing import Pacer
from .pipeline import declarations, hooks, sinks
from .problems import Problem
from .replay import Replay


def serve(exchange: engine.Exchange, first_order: str) -> None:
    output.on_ready = Pacer(engine.flush).text_is_ready
    engine.is_served = True
    order = json.loads(first_order)
    with engine.connected(exchange), redirect_stdout(output.stream):
        while order["type"] != "exit":
            order = engine.send({"type": "done", **_carry_out(order)})


def attend(project: str, root_path: str | None) -> None:
    """Readies a program of the user's, which has just started an engine for the `project`."""
    sources.root = project
    imports.root_path = root_path
    folder = os.path.normpath(os.path.join(project, root_path or ""))
    if folder not in sys.path:
        sys.path.append(folder)
    _begin_session({})
    udfs.introduce_all()


def _carry_out(order: Message) -> Message:
    done: Message = {}
    try:
        _ORDERS[order["type"]](order, done)
    except BaseException as error:
        is_exit = isinstance(error, notebook.Exit) or (isinstance(error, SystemExit) and not error.code)
        if is_exit and engine.mode == "notebook":
            done["exited"] = True
        elif not engine.is_waiting:
            done["error"] = _explain(error).to_json()
    if engine.is_waiting:
        # The function will run again from its start, and print again.
        engine.is_waiting = False
        output.discard()
        return {"waiting": True}
    return done


def _explain(error: BaseException) -> Problem:
    from . import explain  # Only errors pay for this import.

    return explain.problem(error)


# For each declaration, the file that made it.
_origins: dict[int, tuple[Scope, str]] = {}


def _start(order: Message, done: Message) -> None:
    engine.mode = order["mode"]
    imports.root_path = order["root_path"]
    for reset in (imports.reset, sources.reset, udfs.reset, declarations.reset, _origins.clear, hooks.declared.clear):
        reset()
    _begin_session(order["variables"])


def _begin_session(variables: dict[str, str]) -> None:
    mounts.install()
    SparkSession._reset()
    notebook.reset(variables)
    notebooks.reset()


def _run(order: Message, done: Message) -> None:
    notebooks.main.step(order["cell"])


def _finish(order: Message, done: Message) -> None:
    SparkSession.active().streams._finish()
    parameters.main.check_all_used(order["used"])


def _catch_up(order: Message, done: Message) -> None:
    SparkSession.active().streams._catch_up()


def _load(order: Message, done: Message) -> None:
    cells, scope = [Cell(**it) for it in order["cells"]], Scope()
    scope.enter(order["path"])
    first = len(declarations.declared)
    try:
        with declarations.loading():
            if order.get("lake_view"):
                Replay(order["lake_view"], order["path"], cells).declare()
            else:
                # A syntax error in any cell stops the file before it runs, as in a plain one.
                for code in [cell.compile(cell.parse()) for cell in cells]:
                    scope.run(code)
        udfs.register_again()
    finally:
        new = list(enumerate(declarations.declared))[first:]
        _origins.update({id: (scope, order["path"]) for id, _ in new})
        done["declared"] = [{"id": id, **it.to_json()} for id, it in new]
        done["has_hooks"] = bool(hooks.declared)


def _define(order: Message, done: Message) -> None:
    scope, path = _origins[order["id"]]
    scope.enter(path)
    with output.held():
        done["statements"] = declarations.declared[order["id"]].define(order.get("latest"))


def _feed(order: Message, done: Message) -> None:
    done["rows"] = sinks.feed(order["view"])


def _events(order: Message, done: Message) -> None:
    hooks.call(order["events"])


_ORDERS = {
    "start": _start,
    "run": _run,
    "catch_up": _catch_up,
    "finish": _finish,
    "load": _load,
    "define": _define,
    "feed": _feed,
    "events": _events,
}
