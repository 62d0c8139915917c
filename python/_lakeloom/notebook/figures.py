"""Matplotlib in a notebook: a figure is an output of its cell, and opens no window."""

from __future__ import annotations

import base64
import io
import os
import sys
from typing import Any

from .. import engine

BACKEND = f"module://{__package__}.matplotlib_backend"


def become_backend() -> None:
    os.environ.setdefault("MPLBACKEND", BACKEND)


def is_figure(value: object) -> bool:
    return type(value).__module__.startswith("matplotlib") and hasattr(value, "savefig")


def display(figure: Any) -> None:
    picture = io.BytesIO()
    figure.savefig(picture, format="png", bbox_inches="tight")
    engine.ask("show", text=repr(figure), html=None, png=base64.b64encode(picture.getvalue()).decode())
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close(figure)


def show(*arguments: object, **keywords: object) -> None:
    """`plt.show`, and the end of a cell."""
    pyplot = sys.modules.get("matplotlib.pyplot")
    if pyplot and os.environ.get("MPLBACKEND") == BACKEND:
        for number in pyplot.get_fignums():
            display(pyplot.figure(number))
