"""The native host's way to reach Python: one message on each line of standard input and output."""

from __future__ import annotations

import json
import os
import select
import signal
import sys
import threading
import time
from contextlib import suppress
from queue import SimpleQueue

from . import interrupts, keyboard, orders, udfs

_EXIT = json.dumps({"type": "exit"})
_INTERRUPT = '{"type":"interrupt"}'
_CALL = '{"type":"call"'
_ANSWER = '{"type":"answer"'
#: How long the user's code may go on once the engine has closed our input.
_SECONDS_TO_LEAVE = 2


def main() -> None:
    # Ctrl-C reaches the engine too, which says when it is to take effect here.
    signal.signal(signal.SIGINT, interrupts.on_signal)
    incoming: SimpleQueue[str] = SimpleQueue()
    pipe = os.dup(0)
    with suppress(BrokenPipeError), open(os.dup(1), "wb") as outgoing:
        # On Windows, whatever touches a pipe waits for a read of it that is under way.
        _hide_pipes()
        threading.Thread(target=_read, args=[pipe, incoming], daemon=True).start()
        sys.stdin = keyboard.Keyboard()
        if hasattr(select, "poll"):
            threading.Thread(target=_leave_with_engine, args=[os.dup(outgoing.fileno())], daemon=True).start()

        def exchange(message: str) -> str:
            while True:
                outgoing.write(message.encode() + b"\n")
                outgoing.flush()
                line = incoming.get()
                if line is _EXIT:
                    incoming.put(_EXIT)
                if not line.startswith(_CALL):
                    return line
                message = udfs.call(json.loads(line))

        orders.serve(exchange, exchange(json.dumps({"type": "done"})))


def _read(pipe: int, incoming: SimpleQueue[str]) -> None:
    """An interrupt comes while the user's code runs, so a thread must wait for it."""
    with open(pipe, encoding="utf-8", newline="\n") as lines:
        for line in lines:
            if line.startswith(_INTERRUPT):
                interrupts.is_due = True
                _wake_main_thread()
                continue
            # One that has come too late for the last order is not meant for the next.
            if not line.startswith((_CALL, _ANSWER)):
                interrupts.is_due = False
            incoming.put(line)
    incoming.put(_EXIT)
    # Windows cannot watch a pipe, so only the end of the input tells that the engine may be gone.
    if not hasattr(select, "poll"):
        time.sleep(_SECONDS_TO_LEAVE)
        os._exit(1)


def _wake_main_thread() -> None:
    """Only a signal ends its sleep."""
    if hasattr(signal, "pthread_kill"):
        signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)
    else:
        signal.raise_signal(signal.SIGINT)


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
