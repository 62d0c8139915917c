"""The base of `dbutils` and its parts."""

from __future__ import annotations

from importlib import import_module
from typing import NoReturn

from pyspark.errors import PySparkAttributeError

from ..problems import suggest


class Utility:
    """The vendors' have much that needs their cloud, so a missing name gets the list of those that work."""

    def __init__(self, spelt: str) -> None:
        self._spelt = spelt

    def _names(self) -> list[str]:
        return [name for name in dir(self) if not name.startswith("_") and name != "help"]

    def help(self, name: str | None = None) -> None:
        """Prints what it has here, or one of those."""
        signature = import_module("inspect").signature
        for member_name in [name] if name else self._names():
            member = getattr(self, member_name)
            if isinstance(member, Utility):
                print(f"{member._spelt}: {', '.join(member._names())}")
            else:
                parameters = [it.replace(annotation=it.empty) for it in signature(member).parameters.values()]
                print(f"{self._spelt}.{member_name}({', '.join(map(str, parameters))})")

    def __getattr__(self, name: str) -> NoReturn:
        known = self._names()
        help = suggest(name, known) or [f"here it has: {', '.join(known)}"]
        raise PySparkAttributeError("unsupported", f"`{vars(self).get('_spelt')}` has no `{name}`", help)
