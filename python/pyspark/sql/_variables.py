"""`${name}`, which Spark replaces with a setting in all SQL that it parses, and in no other string."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping

from _lakeloom import engine, places, problems, remedies

from ..errors import IllegalArgumentException, UnsupportedOperationException
from . import _settings

_REFERENCE = re.compile(r"\$\{(?:(?P<prefix>\w+?):)?(?P<key>\S+?)\}")
_PREFIXES_OF_SETTINGS = (None, "spark", "sparkconf", "hivevar", "hiveconf")


def filled(text: str) -> str:
    """SQL text or a table's name, with the values of the settings that it refers to. Comments are left alone."""
    if not isinstance(text, str) or "${" not in text:
        return text
    if not _settings.flag("spark.sql.variable.substitute"):
        return text
    settings = _settings.given()
    # Code and comments come in turns.
    parts = engine.ask("outline", of="comments", sql=text)
    parts[::2] = [_REFERENCE.sub(lambda reference: _value(reference, settings, ()), code) for code in parts[::2]]
    return "".join(parts)


def _value(reference: re.Match[str], settings: Mapping[str, str], enclosing: tuple[str, ...]) -> str:
    """A value may hold references too. `enclosing` has the keys whose values led to this one."""
    prefix, key = reference.group("prefix", "key")
    if prefix == "env":
        return os.environ.get(key, reference[0])
    if prefix == "system":
        raise UnsupportedOperationException("unsupported", f"`{reference[0]}` is not supported: there is no JVM")
    if prefix not in _PREFIXES_OF_SETTINGS:
        return reference[0]
    if key in enclosing:
        raise IllegalArgumentException("invalid", f"the value of the parameter `{key}` refers to itself")
    if key not in settings:
        message = f"the parameter `{key}` has no value, so Spark puts nothing in place of `{reference[0]}`"
        remedy = remedies.set_parameter(f"give `{key}` a value", key)
        problems.warn("not_found", message, problems.suggest(key, settings), _place_of(reference), [remedy])
        return ""
    return _REFERENCE.sub(lambda inner: _value(inner, settings, (*enclosing, key)), settings[key])


def warn_if_unfilled(value: object) -> None:
    """For a plain value that looks as if it were meant to be filled."""
    if not isinstance(value, str) or "${" not in value:
        return
    settings = _settings.given()
    for reference in _REFERENCE.finditer(value):
        if reference["key"] in settings:
            message = f"`{reference[0]}` stays as it is here: only SQL text is filled with parameters"
            help = [f'get its value with `spark.conf.get("{reference["key"]}")`']
            problems.warn("python", message, help, _place_of(reference))


def _place_of(reference: re.Match[str]) -> places.Place | None:
    place = places.here()
    return place and place.string_with(reference[0])
