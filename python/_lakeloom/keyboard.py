"""Standard input for `breakpoint()` and `input`. The real one carries the engine's messages, so the engine reads."""

from __future__ import annotations

import io

from . import engine, output


class Keyboard(io.StringIO):
    def readline(self, size: int | None = -1) -> str:  # type: ignore[override]
        if not engine.can_ask():
            return ""
        # What a dataset's function prints is held back, but a prompt cannot wait.
        line = engine.ask("input", prompt=output.take_held())
        return "" if line is None else f"{line}\n"
