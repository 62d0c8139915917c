"""Raises `KeyboardInterrupt` in the user's code, and never in the middle of a message."""

from __future__ import annotations

import threading
import time
from types import CodeType, FrameType

from . import sources

#: Whether the user has asked to stop, and the code has not been told yet.
is_due = False
#: The functions that must not be left half done, unless they have called the user's code in turn.
sheltered: set[CodeType] = set()


def on_signal(number: int, frame: FrameType | None) -> None:
    """Where it cannot raise now, the end of the message does."""
    while frame is not None and frame.f_code not in sheltered:
        if sources.of(frame.f_code.co_filename):
            raise_if_due()
            return
        frame = frame.f_back


def raise_if_due() -> None:
    global is_due
    if is_due and threading.current_thread() is threading.main_thread():
        is_due = False
        raise KeyboardInterrupt


def sleep(seconds: float) -> None:
    """`time.sleep` for a browser, where the real one keeps the processor as busy, and takes no signal."""
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        pass
