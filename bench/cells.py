"""A small cell in a session that is already running."""

from __future__ import annotations

import json
import statistics
import time

from . import peers
from .project import Failure, Project, Update
from .report import Result

CELL = "spark.range(3).count()"
WARM_UP = 20
TIMED = 200


def run(project: Project, scale: float) -> Result:
    """The median cell. Its size does not depend on the scale."""
    cell = {"cell_type": "code", "source": CELL}
    notebook = {"nbformat": 4, "metadata": {}, "cells": [cell] * (WARM_UP + TIMED)}
    (project.folder / "cells.ipynb").write_text(json.dumps(notebook))
    cells, peak_bytes = project.run_notebook("cells.ipynb")
    if any([output["printed"] for output in cell["outputs"]] != ["3\n"] for cell in cells):
        raise Failure("a cell has not shown 3")
    seconds = statistics.median(cell["duration_ms"] for cell in cells[WARM_UP:]) / 1000
    return Result(f"`{CELL}`", Update(seconds, peak_bytes, refreshes={}), _time_on_sail(), baseline="Sail")


def _time_on_sail() -> float:
    durations = []
    with peers.sail_session() as spark:
        for _ in range(WARM_UP + TIMED):
            started = time.perf_counter()
            spark.range(3).count()
            durations.append(time.perf_counter() - started)
    return statistics.median(durations[WARM_UP:])
