"""What the user's code prints and is warned of, on its way to the engine."""

from __future__ import annotations

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Callable

_printed = bytearray()
_warnings: list[dict[str, Any]] = []
_holds = 0

#: Is called when a line has ended, or the user has flushed the stream.
on_ready: Callable[[], object] = lambda: None  # noqa: E731


class _Sink(io.RawIOBase):
    name = "<stdout>"

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        _printed.extend(data)
        if b"\n" in bytes(data):
            self.flush()
        return len(data)

    def flush(self) -> None:
        if has_text():
            on_ready()

    def close(self) -> None:
        """Scripts wrap `sys.stdout.buffer` anew, and a wrapper closes it when it is dropped."""


stream = io.TextIOWrapper(_Sink(), "utf-8", "replace", "\n", write_through=True)


def has_text() -> bool:
    """Whether there is printed text that may be sent."""
    return bool(_printed) and not _holds


def add_warning(warning: dict[str, Any]) -> None:
    if warning not in _warnings:
        _warnings.append(warning)


@contextmanager
def held() -> Iterator[None]:
    """Keeps all output back for a while."""
    global _holds
    _holds += 1
    try:
        yield
    finally:
        _holds -= 1


def discard() -> None:
    _printed.clear()
    _warnings.clear()


def take_held() -> str:
    """The printed text that is being kept back, for once."""
    if not _holds:
        return ""
    printed = _printed.decode(errors="replace")
    _printed.clear()
    return printed


def take() -> dict[str, Any]:
    """The fields that go with the next message."""
    if _holds:
        return {}
    printed = bytes(_printed)
    warnings = list(_warnings)
    # Another thread may have added more since.
    del _printed[: len(printed)]
    del _warnings[: len(warnings)]
    fields = {"printed": printed.decode(errors="replace"), "warnings": warnings}
    return {key: value for key, value in fields.items() if value}
