"""Carries out the engine's orders."""

from __future__ import annotations

import json
from contextlib import redirect_stdout

from pyspark.sql import SparkSession

from . import engine, imports, notebook, notebooks, output, sources, udfs
from .cells import Cell, Scope
from .engine import Message
from .notebook import parameters
from .pacing import Pacer
from .pipeline import declarations, hooks, sinks
from .problems import Problem
from .replay import Replay


def serve(exchange: engine.Exchange, first_order: str) -> None:
    output.on_ready = Pacer(engine.flush).text_is_ready
    order = json.loads(first_order)
    with engine.connected(exchange), redirect_stdout(output.stream):
        while order["type"] != "exit":
            order = engine.send({"type": "done", **_carry_out(order)})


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
    for reset in (imports.reset, sources.reset, udfs.reset, declarations.reset, SparkSession._reset, _origins.clear):
        reset()
    notebook.reset(order.get("variables") or {})
    notebooks.reset()
    hooks.declared.clear()


def _run(order: Message, done: Message) -> None:
    notebooks.main.run_cell(Cell(**order["cell"]), bool(order.get("interactive")))


def _finish(order: Message, done: Message) -> None:
    SparkSession.active().streams._finish()
    parameters.main.check_all_used()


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
