"""A large SCD type 1 table: loaded, and then given a few changes. delta-rs and Sail do the same."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from . import data
from .feed import LATEST, Feed, target
from .project import Project
from .report import Result

PIPELINE = target("accounts", scd_type=1)


def load(project: Project, scale: float) -> list[Result]:
    feed = Feed(project, scale, PIPELINE)
    return _finish(feed, f"{feed.events:,} events in one update")


def apply_changes(project: Project, scale: float) -> list[Result]:
    feed = Feed(project, scale, PIPELINE)
    project.update()
    feed.add_changes()
    return _finish(feed, f"{feed.changes:,} changes to {feed.accounts:,} keys")


def _finish(feed: Feed, work: str) -> list[Result]:
    """Times the last batch in each engine. Lakeloom's one time stands beside that of each peer."""
    # Only these scenarios need the peers' libraries, which are slow to load.
    from . import peers

    beside_duckdb = feed.finish(work, {"accounts": LATEST})
    results = [beside_duckdb]
    folder = feed.project.folder / "peers"
    batches = peers.write_batches(feed.batches, folder)
    # A peer's first statements pay for its start, which is not timed.
    warm_up = peers.write_batches([data.unordered_events(0, 100, accounts=80)] * 2, folder / "warm-up")
    with peers.running() as running:
        for peer in running:
            table = peer.name.replace(" ", "-")
            peers.time_last_batch(peer, warm_up, folder / "warm-up" / table)
            seconds = peers.time_last_batch(peer, batches, folder / table)
            feed.check("accounts", peer.name, partial(peer.first_row, folder / table))
            results.append(replace(beside_duckdb, baseline_seconds=seconds, baseline=peer.name))
    return results
