"""The table of figures."""

from __future__ import annotations

from dataclasses import dataclass

from .project import Update

COLUMNS = ["Scenario", "Work", "Lakeloom", "DuckDB", "Ratio", "Peak memory", "Refresh"]
HEADER = f"| {' | '.join(COLUMNS)} |\n|{' --- |' * len(COLUMNS)}"


@dataclass(frozen=True)
class Result:
    work: str
    update: Update
    # The time that the update's is divided by.
    baseline_seconds: float
    # What that is the time of, unless it is DuckDB's.
    baseline: str | None = None


def row(scenario: str, result: Result) -> str:
    update = result.update
    ours, baseline = f"{update.seconds:.3f} s", f"{result.baseline_seconds:.3f} s"
    times = [f"{ours}, against {baseline} for {result.baseline}", ""] if result.baseline else [ours, baseline]
    cells = [
        scenario,
        result.work,
        *times,
        f"{update.seconds / result.baseline_seconds:.2f}",
        f"{update.peak_bytes / 1e6:,.0f} MB",
        ", ".join(f"{dataset}: {mode}" for dataset, mode in update.refreshes.items()),
    ]
    return f"| {' | '.join(cells)} |"
