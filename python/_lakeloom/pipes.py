"""The native host's way to reach Python: one message on each line of standard input and output."""

from __future__ import annotations

import json
import os
import select
import signal
import threading
from contextlib import suppress

from . import orders, udfs

_EXIT = json.dumps({"type": "exit"})


def main() -> None:
    # Ctrl-C reaches the engine too, which says all that needs saying.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    with suppress(BrokenPipeError), open(os.dup(0), "rb") as incoming, open(os.dup(1), "wb") as outgoing:
        _hide_pipes()
        if hasattr(select, "poll"):
            threading.Thread(target=_leave_with_engine, args=[os.dup(outgoing.fileno())], daemon=True).start()

        def exchange(message: str) -> str:
            while True:
                outgoing.write(message.encode() + b"\n")
                outgoing.flush()
                line = incoming.readline().decode() or _EXIT
                # An answer with rows can be large, so it is parsed here only if it may be a call.
                if '"call"' not in line or (order := json.loads(line))["type"] != "call":
                    return line
                message = udfs.call(order)

        orders.serve(exchange, exchange(json.dumps({"type": "done"})))


def _leave_with_engine(pipe: int) -> None:
    """The user's code may be in a long loop when the engine ends, and with it the other end of this pipe."""
    watcher = select.poll()
    watcher.register(pipe, 0)
    watcher.poll()
    os._exit(1)


def _hide_pipes() -> None:
    """`input`, a subprocess or a C library must neither take the engine's messages nor write among ours."""
    with open(os.devnull) as nothing:
        os.dup2(nothing.fileno(), 0)
    os.dup2(2, 1)
