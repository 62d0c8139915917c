"""Errors and warnings in the engine's own form: a kind, a message, and lines that name the fix."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from . import output, places
from .places import Place
from .remedies import Remedy


class Problem(Exception):
    """Without a `place`, it is shown at the user's innermost line of the traceback."""

    def __init__(self, kind: str, message: str, help: Iterable[str] = (), remedies: Iterable[Remedy] = ()) -> None:
        super().__init__(message)
        self.kind = kind
        self.message = message
        self.help = list(help)
        self.remedies = list(remedies)
        self.place: Place | None = None
        self.related: list[tuple[Place, str]] = []
        #: The engine's own picture of it, if it lies in a cell of SQL.
        self.excerpt: str | None = None

    @property
    def __notes__(self) -> list[str]:
        """What a traceback shows below the message."""
        return [f"help: {line}" for line in self.help]

    @__notes__.setter
    def __notes__(self, notes: list[str]) -> None:
        self.help = list(notes)

    def at(self, place: Place | None) -> Problem:
        """Places the problem, unless it already has a more exact place."""
        self.place = self.place or place
        return self

    def to_json(self) -> dict[str, Any]:
        return {
            "kind": self.kind,
            "message": self.message,
            "help": self.help,
            "remedies": self.remedies,
            "place": self.place._asdict() if self.place else None,
            "related": [[place._asdict(), label] for place, label in self.related],
        }

    @staticmethod
    def from_json(fields: dict[str, Any]) -> Problem:
        problem = Problem(fields["kind"], fields["message"], fields.get("help") or (), fields.get("remedies") or ())
        problem.excerpt = fields.get("excerpt")
        problem.related = [(Place(**place), label) for place, label in fields.get("related") or ()]
        return problem.at(Place(**fields["place"]) if fields.get("place") else None)


def warn(
    kind: str, message: str, help: Iterable[str] = (), place: Place | None = None, remedies: Iterable[Remedy] = ()
) -> None:
    output.add_warning(Problem(kind, message, help, remedies).at(place or places.here()).to_json())


def suggest(wrong: str, known: Iterable[str]) -> list[str]:
    """A line of help, if one of the `known` names is close to the `wrong` one."""
    from difflib import get_close_matches  # Only errors pay for this import.

    spellings = {name.lower(): name for name in known if wrong.startswith("_") or not name.startswith("_")}
    return [f"did you mean `{spellings[it]}`?" for it in get_close_matches(wrong.lower(), spellings, 1, 0.7)]
