"""The conversation with the engine."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from threading import RLock
from typing import Any, Callable

from . import interrupts, output, places
from .problems import Problem

Message = dict[str, Any]
# Sends a message, and gives the engine's next one.
Exchange = Callable[[str], str]

mode = "notebook"
# Whether a question was answered with `waiting`. The exception alone would not do: a bare `except:` swallows it.
is_waiting = False

#: Whether the engine has started this Python, and not the other way round.
is_served = False
questions_asked = 0


def _with_own_engine(message: str) -> str:
    return str(import_module("lakeloom._connection").exchange(message))


_exchange: Exchange | None = _with_own_engine
# The user's threads take turns.
turn = RLock()


class Waiting(BaseException):
    """Unwinds a dataset's function that reads a dataset which is not defined yet."""


@contextmanager
def connected(exchange: Exchange | None) -> Iterator[Exchange | None]:
    """Gives the exchange that this one takes the place of."""
    global _exchange
    before, _exchange = _exchange, exchange
    try:
        yield before
    finally:
        _exchange = before


def can_ask() -> bool:
    return _exchange is not None


def encode(message: Message) -> str:
    """A lone surrogate, as in a file name that is not UTF-8, has no place in the engine's strings."""
    return json.dumps({**message, **output.take()}, ensure_ascii=False).encode(errors="replace").decode()


def send(message: Message) -> Message:
    with turn:
        if _exchange is None:
            raise Problem(
                "invalid",
                "a UDF or a stream's reader works on plain values, and cannot use `spark`, a DataFrame or `dbutils`",
                ["read what it needs before it is called, or use a join"],
            )
        reply: Message = json.loads(_exchange(encode(message)))
        return reply


interrupts.sheltered.add(send.__code__)


def flush() -> None:
    """Sends what has been printed, unless another message has taken it along meanwhile."""
    with turn:
        if _exchange and output.has_text() and send({"type": "flush"})["type"] == "exit":
            raise SystemExit
    interrupts.raise_if_due()


def ask(type: str, **fields: Any) -> Any:
    global is_waiting, questions_asked
    if is_waiting:
        raise Waiting
    questions_asked += 1
    place = places.here()
    answer = send({"type": type, "place": place and place.last_method()._asdict(), **fields})
    if answer["type"] == "exit":
        raise SystemExit
    interrupts.raise_if_due()
    if answer.get("error"):
        if answer["error"]["kind"] == "interrupted":
            raise KeyboardInterrupt
        raise Problem.from_json(answer["error"])
    value = answer.get("value")
    if type == "describe" and value and value.get("waiting"):
        is_waiting = True
        raise Waiting
    return value
