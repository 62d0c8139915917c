"""The engine as a subprocess, which speaks the protocol of docs/internals/python-protocol.md."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from queue import SimpleQueue
from typing import Any

from . import _modules
from ._modules import LakeloomError

_INTERRUPT = '{"type":"interrupt"}'
#: How long the engine may take to end by itself.
_SECONDS_TO_LEAVE = 5


class Process:
    """Threads do the reading and writing, so that Ctrl-C cannot cut a message in two."""

    def __init__(self, arguments: Sequence[str]) -> None:
        self._child = subprocess.Popen(
            [_modules.program(), *arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={"PYSPARK_PYTHON": sys.executable, **os.environ},
            # Ctrl-C and Jupyter's interrupt go to a whole group of processes, and would end it.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        self._incoming: SimpleQueue[str | None] = SimpleQueue()
        self._outgoing: SimpleQueue[str | None] = SimpleQueue()
        self.has_ended = False
        for work in (self._read, self._write):
            threading.Thread(target=work, name="lakeloom", daemon=True).start()

    def _read(self) -> None:
        assert self._child.stdout
        with self._child.stdout as lines:
            for line in lines:
                self._incoming.put(line.decode())
        self._incoming.put(None)

    def _write(self) -> None:
        assert self._child.stdin
        with suppress(OSError), self._child.stdin as pipe:
            for message in iter(self._outgoing.get, None):
                pipe.write(f"{message}\n".encode())
                pipe.flush()

    def first_order(self) -> dict[str, Any]:
        """Fails with the engine's own words if it cannot open the project."""
        complaints = []
        for line in iter(self._incoming.get, None):
            message: dict[str, Any] = json.loads(line or "")
            if message["type"] != "show":
                return message
            complaints.append(message["diagnostic"])
        self.close()
        raise LakeloomError("\n\n".join(complaints) or "the engine did not start")

    def exchange(self, message: str, call: Callable[[Any], str], show: Callable[[Any], None]) -> str:
        """The answer to a question. An exception from a signal stops the engine's work, and is raised after that."""
        self._outgoing.put(message)
        try:
            return self._answer(call, show)
        except LakeloomError:
            raise
        except BaseException:
            self._outgoing.put(_INTERRUPT)
            try:
                self._answer(call, show)
            except BaseException:
                self._child.kill()
                self.has_ended = True
            raise

    def _answer(self, call: Callable[[Any], str], show: Callable[[Any], None]) -> str:
        while not self.has_ended:
            line = self._incoming.get()
            if line is None:
                self.has_ended = True
            elif line.startswith('{"type":"call"'):
                self._outgoing.put(call(json.loads(line)))
            elif line.startswith('{"type":"show"'):
                show(json.loads(line))
            else:
                return line
        raise LakeloomError("the engine has ended; `lakeloom.session()` starts it again")

    def close(self) -> None:
        self.has_ended = True
        self._outgoing.put(None)
        try:
            self._child.wait(_SECONDS_TO_LEAVE)
        except subprocess.TimeoutExpired:
            self._child.kill()
            self._child.wait()
