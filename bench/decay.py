"""Shows whether CDC targets get slower to update or to read as scattered changes pile up."""

from __future__ import annotations

from statistics import median

from .both_types import PIPELINE, QUERIES
from .feed import Feed
from .project import Project, Update
from .report import Result

# Batches count from 1.
BATCHES = 200
EARLY = range(3, 8)
LATE = range(BATCHES - 9, BATCHES + 1)
# A scan is slowest just before files are rewritten, which may be long before the end.
SCANNED = {*EARLY, *range(10, BATCHES, 10), *LATE}

# Statistics cannot answer a sum, so each column is read.
SUMS = "sum(account_id), sum(length(address)), sum(balance)"
SCANS = {
    "A scan of the type 1 table": f"SELECT {SUMS} FROM accounts",
    "A scan of the type 2 table": f"SELECT {SUMS}, sum(__START_AT), sum(__END_AT) FROM history",
}


def run(project: Project, scale: float) -> list[Result]:
    feed = Feed(project, scale, PIPELINE)
    project.update()

    work = f"An update of {feed.changes:,} changes to {feed.accounts:,} keys"
    updates: dict[int, Update] = {}
    scans: dict[str, dict[int, Update]] = {name: {} for name in SCANS}
    for batch in range(1, BATCHES + 1):
        feed.add_changes()
        updates[batch] = feed.finish(work, QUERIES).update if batch == BATCHES else project.update()
        if batch in SCANNED:
            for name, query in SCANS.items():
                scans[name][batch] = project.time_query(query)

    results = _compare(work, updates)
    for name, runs in scans.items():
        results += _compare(name, runs)
    return results


def _compare(work: str, runs: dict[int, Update]) -> list[Result]:
    """The late runs beside the early ones, and the slowest run too, since a median hides what compaction costs."""
    early = _typical(runs, EARLY)
    baseline = _describe(EARLY)
    slowest = max(runs, key=lambda batch: runs[batch].seconds)
    return [
        Result(f"{work}: {_describe(LATE)}", _typical(runs, LATE), early.seconds, baseline),
        Result(f"{work}: the slowest, at batch {slowest}", runs[slowest], early.seconds, baseline),
    ]


def _typical(runs: dict[int, Update], batches: range) -> Update:
    seconds = median(runs[batch].seconds for batch in batches)
    peak_bytes = max(runs[batch].peak_bytes for batch in batches)
    return Update(seconds, peak_bytes, runs[batches[-1]].refreshes)


def _describe(batches: range) -> str:
    return f"median of batches {batches[0]}-{batches[-1]}"
