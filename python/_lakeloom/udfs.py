"""The user's functions that SQL can call, a batch at a time."""

from __future__ import annotations

from typing import Any, Callable, NamedTuple

from . import engine, mounts, output
from .problems import Problem

# Takes the arguments' types, their columns and the number of rows, and gives a value for each row.
Batch = Callable[[list[Any], list[list[Any]], int], list[Any]]


class _Registered(NamedTuple):
    name: str
    function: Batch
    returns_ddl: str
    digest: str
    title: str | None
    utc: bool


# By their names in lower case.
_registered: dict[str, _Registered] = {}


def reset() -> None:
    _registered.clear()


def register(name: str, function: Batch, returns_ddl: str, title: str | None = None, *, utc: bool) -> None:
    """Errors use the `title` for a function that the user does not know as a UDF."""
    from . import fingerprint

    digest = fingerprint.of((getattr(function, "__wrapped__", function), returns_ddl))
    known = _registered.get(name.lower())
    if known is None or known.digest != digest or known.utc != utc:
        engine.ask("register", name=name, returns=returns_ddl, fingerprint=digest, utc=utc)
        # The function cannot ask for them itself.
        mounts.folders()
    _registered[name.lower()] = _Registered(name, function, returns_ddl, digest, title, utc)


def is_registered(name: str) -> bool:
    return name.lower() in _registered


def spelling(name: str) -> str:
    """The name in the letter case that it was registered with, if it was."""
    known = _registered.get(name.lower())
    return known.name if known else name


def register_again() -> None:
    """A function may read a variable that its file sets only further down."""
    for known in list(_registered.values()):
        register(known.name, known.function, known.returns_ddl, known.title, utc=known.utc)


def introduce_all() -> None:
    """Tells a new engine of the functions that the last one had, which columns may still call."""
    for known in _registered.values():
        engine.ask("register", name=known.name, returns=known.returns_ddl, fingerprint=known.digest, utc=known.utc)


def call(order: engine.Message) -> str:
    """The engine is in the middle of a query, so it can take no question until it has the reply."""
    reply: engine.Message = {"type": "done"}
    title = None
    with output.held(), engine.connected(None):
        try:
            known = _registered[order["name"].lower()]
            title = known.title
            reply["values"] = known.function(order["types"], order["columns"], order["rows"])
        except (Exception, SystemExit, KeyboardInterrupt) as error:
            reply["error"] = _explain(error, title).to_json()
    return engine.encode(reply)


def _explain(error: BaseException, title: str | None) -> Problem:
    from . import explain

    problem = explain.problem(error)
    if problem.kind == "interrupted":
        return problem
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
