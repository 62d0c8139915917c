"""Decides when printed text goes to the engine: at once, unless lines come faster than anyone could read them."""

from __future__ import annotations

import sys
import threading
import time
from contextlib import suppress
from types import CodeType
from typing import Callable

from . import sources

#: So many lines in a row are sent one by one.
BURST = 200
#: After those, text is gathered for so many seconds.
INTERVAL = 0.05


class Pacer:
    def __init__(self, send: Callable[[], None]) -> None:
        self._send = send
        self._allowance = float(BURST)
        self._counted_at = time.monotonic()
        self._is_behind = False

    def text_is_ready(self) -> None:
        now = time.monotonic()
        self._allowance = min(BURST, self._allowance + (now - self._counted_at) / INTERVAL)
        self._counted_at = now
        if self._allowance >= 1:
            self._allowance -= 1
            self._send()
        elif not self._is_behind:
            # This may be the last line before a long computation.
            self._is_behind = True
            _call_later(self._catch_up)

    def _catch_up(self) -> None:
        self._is_behind = False
        with suppress(BrokenPipeError):  # The engine has ended, which the user's own thread will find out.
            self._send()


if sys.platform == "emscripten":

    def _call_later(action: Callable[[], None]) -> None:
        """A page has no threads, so this looks at the clock whenever the user's code loops or makes a call."""
        monitoring = sys.monitoring
        tool = monitoring.PROFILER_ID + 1  # The first that is not reserved for a kind of tool.
        due = time.monotonic() + INTERVAL

        def on_step(code: CodeType, offset: int, target: object, *arguments: object) -> object:
            if sources.of(code.co_filename) is None:
                return monitoring.DISABLE
            if target is time.sleep or time.monotonic() >= due:
                monitoring.set_events(tool, monitoring.events.NO_EVENTS)
                action()
            return None

        if monitoring.get_tool(tool) is None:
            monitoring.use_tool_id(tool, "lakeloom")
        monitoring.register_callback(tool, monitoring.events.JUMP, on_step)
        monitoring.register_callback(tool, monitoring.events.CALL, on_step)
        monitoring.set_events(tool, monitoring.events.JUMP | monitoring.events.CALL)

else:

    def _call_later(action: Callable[[], None]) -> None:
        timer = threading.Timer(INTERVAL, action)
        timer.daemon = True
        timer.start()
