"""What a Python data source's stream may say of how much to read at once."""

from __future__ import annotations

from dataclasses import dataclass

from .._hints import unsupported


class ReadLimit:
    pass


@dataclass
class ReadAllAvailable(ReadLimit):
    pass


@dataclass
class ReadMinRows(ReadLimit):
    min_rows: int


@dataclass
class ReadMaxRows(ReadLimit):
    max_rows: int


@dataclass
class ReadMaxFiles(ReadLimit):
    max_files: int


@dataclass
class ReadMaxBytes(ReadLimit):
    max_bytes: int


class SupportsTriggerAvailableNow:
    """A reader that fixes where an update ends, and is then read batch after batch until it stands still."""

    def prepareForTriggerAvailableNow(self) -> None:
        name = type(self).__name__
        raise unsupported(f"`{name}` without `prepareForTriggerAvailableNow`", "define it, to note the latest offset")
