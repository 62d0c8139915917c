"""Settings. The engine keeps them, so that SQL and Python see the same."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from _lakeloom import remedies
from _lakeloom.problems import suggest

from ..errors import PySparkKeyError
from . import _engine, _settings
from ._hints import Helpful
from ._text import option_text


class RuntimeConfig(Helpful):
    @property
    def getAll(self) -> dict[str, str]:
        return _settings.given()

    def get(self, key: str, default: Any = ...) -> str | None:
        settings = self.getAll
        if key in settings or default is not ...:
            return settings.get(key, default)
        if key in _settings.DEFAULTS:
            return _settings.DEFAULTS[key]
        remedy = remedies.set_parameter(f"give `{key}` a value", key)
        raise PySparkKeyError("not_found", f"there is no setting `{key}`", suggest(key, settings), [remedy])

    def set(self, key: str, value: str | int | bool) -> None:
        _engine.ask("set", key=key, value=option_text(value))

    def unset(self, key: str) -> None:
        _engine.ask("set", key=key, value=None)


class SparkConf(Helpful):
    """Settings for `SparkSession.builder.config(conf=...)`."""

    def __init__(self) -> None:
        self._values: dict[str, str] = {}

    def set(self, key: str, value: str) -> SparkConf:
        self._values[key] = value
        return self

    def setAll(self, pairs: Iterable[tuple[str, str]]) -> SparkConf:
        self._values.update(pairs)
        return self

    def setAppName(self, value: str) -> SparkConf:
        return self.set("spark.app.name", value)

    def setMaster(self, value: str) -> SparkConf:
        return self.set("spark.master", value)

    def get(self, key: str, defaultValue: str | None = None) -> str | None:
        return self._values.get(key, defaultValue)

    def getAll(self) -> list[tuple[str, str]]:
        return list(self._values.items())
