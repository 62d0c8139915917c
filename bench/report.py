"""The table of figures."""

from __future__ import annotations

from dataclasses import dataclass

from .project import Update

COLUMNS = ["Scenario", "Work", "Lakeloom", "Baseline", "Its time", "Ratio", "Peak memory", "Refresh"]
HEADER = f"| {' | '.join(COLUMNS)} |\n|{' --- |' * len(COLUMNS)}"


@dataclass(frozen=True)
class Result:
    work: str
    update: Update
    # The time that the update's is divided by, so a ratio above 1 is a loss.
    baseline_seconds: float
    # What that is the time of.
    baseline: str = "DuckDB"


def row(scenario: str, result: Result) -> str:
    update = result.update
    cells = [
        scenario,
        result.work,
        f"{update.seconds:.3f} s",
        result.baseline,
        f"{result.baseline_seconds:.3f} s",
        f"{update.seconds / result.baseline_seconds:.2f}",
        f"{update.peak_bytes / 1e6:,.0f} MB",
        ", ".join(f"{dataset}: {mode}" for dataset, mode in update.refreshes.items()),
    ]
    return f"| {' | '.join(cells)} |"
