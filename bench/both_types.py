"""A type 1 and a type 2 table that follow one feed. At a large scale, this shows whether memory grows with the feed."""

from .feed import HISTORY, LATEST, Feed, target
from .project import Project
from .report import Result

PIPELINE = f"{target('accounts', scd_type=1)}\n{target('history', scd_type=2)}"
QUERIES = {"accounts": LATEST, "history": HISTORY}


def load(project: Project, scale: float) -> Result:
    feed = Feed(project, scale, PIPELINE)
    return feed.finish(f"{feed.events:,} events in one update", QUERIES)


def apply_changes(project: Project, scale: float) -> Result:
    feed = Feed(project, scale, PIPELINE)
    project.update()
    feed.add_changes()
    return feed.finish(f"{feed.changes:,} changes to {feed.accounts:,} keys", QUERIES)
