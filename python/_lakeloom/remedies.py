"""What the user can do about a problem. The terminal shows each as a command, and the page as a button.

A remedy's `text` is a phrase that names neither.
"""

from __future__ import annotations

from typing import Optional

Remedy = dict[str, Optional[str]]


def run(text: str) -> Remedy:
    """An update of the pipeline."""
    return {"type": "run", "text": text}


def execute(text: str, path: str | None = None) -> Remedy:
    """Running a script or notebook by itself."""
    return {"type": "execute", "text": text, "path": path}


def set_parameter(text: str, key: str, example: str | None = None) -> Remedy:
    """Giving a setting a value."""
    return {"type": "set_parameter", "text": text, "key": key, "example": example}
