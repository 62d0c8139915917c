"""The user's functions that SQL can call, a batch at a time."""

from __future__ import annotations

from typing import Any, Callable

from . import engine, output
from .problems import Problem

# Takes the arguments' types, their columns and the number of rows, and gives a value for each row.
Batch = Callable[[list[Any], list[list[Any]], int], list[Any]]

_registered: dict[str, tuple[Batch, str, str, str | None]] = {}


def reset() -> None:
    _registered.clear()


def register(name: str, function: Batch, returns_ddl: str, title: str | None = None) -> None:
    """Errors use the `title` for a function that the user does not know as a UDF."""
    from . import fingerprint

    digest = fingerprint.of((getattr(function, "__wrapped__", function), returns_ddl))
    known = _registered.get(name.lower())
    if known is None or known[2] != digest:
        engine.ask("register", name=name, returns=returns_ddl, fingerprint=digest)
    _registered[name.lower()] = (function, returns_ddl, digest, title)


def register_again() -> None:
    """A function may read a variable that its file sets only further down."""
    for name, (function, returns_ddl, _, title) in list(_registered.items()):
        register(name, function, returns_ddl, title)


def call(order: engine.Message) -> str:
    """The engine is in the middle of a query, so it can take no question until it has the reply."""
    reply: engine.Message = {"type": "done"}
    title = None
    with output.held(), engine.connected(None):
        try:
            function, _, _, title = _registered[order["name"].lower()]
            reply["values"] = function(order["types"], order["columns"], order["rows"])
        except (Exception, SystemExit) as error:
            reply["error"] = _explain(error, title).to_json()
    return engine.encode(reply)


def _explain(error: BaseException, title: str | None) -> Problem:
    from . import explain

    problem = explain.problem(error)
    if title:
        problem.message = f"{title} failed: {problem.message}"
        return problem
    for frame, _ in explain.frames(error)[:1]:
        code = frame.f_code
        arguments = {name: frame.f_locals.get(name) for name in code.co_varnames[: code.co_argcount]}
        shown = ", ".join(f"{name}={value!r:.80}" for name, value in arguments.items())
        problem.message = f"the UDF `{code.co_name}` failed: {problem.message}"
        problem.help += [f"it had {shown}"] if shown else []
        if any(value is None for value in arguments.values()):
            problem.help.append("a NULL arrives as None, so test for that first")
    return problem
