"""A feed of account events, and the CDC targets that it can have."""

from __future__ import annotations

from . import data
from .project import Project
from .race import Race

EVENTS = 5_000_000
ACCOUNTS = 4_000_000
CHANGES = 10_000

# DuckDB's query for a type 1 target.
LATEST = """
    SELECT account_id, address, balance
    FROM events
    QUALIFY row_number() OVER (PARTITION BY account_id ORDER BY seq DESC) = 1 AND NOT closed"""

# The same for type 2. Every event has a new address, so there are no equal neighbours to merge.
HISTORY = """
    SELECT account_id, address, balance, seq AS __START_AT,
           lead(seq) OVER (PARTITION BY account_id ORDER BY seq) AS __END_AT
    FROM events
    QUALIFY NOT closed"""


def target(name: str, *, scd_type: int) -> str:
    """The definition of a table that the events are applied to."""
    return f"""\
CREATE OR REFRESH STREAMING TABLE {name};

CREATE FLOW {name}_changes AS AUTO CDC INTO {name}
FROM STREAM events
KEYS (account_id)
APPLY AS DELETE WHEN closed
SEQUENCE BY seq
COLUMNS * EXCEPT (closed, seq)
STORED AS SCD TYPE {scd_type};
"""


class Feed(Race):
    """A race whose table `events` starts with one large batch, in no order of keys."""

    def __init__(self, project: Project, scale: float, pipeline: str) -> None:
        super().__init__(project)
        self.accounts = data.scaled(ACCOUNTS, scale)
        self.changes = data.scaled(CHANGES, scale)
        self.events = 0
        # The query of each batch so far.
        self.batches: list[str] = []
        self.create("events", self._next_batch(data.scaled(EVENTS, scale)))
        project.define(pipeline)

    def add_changes(self) -> None:
        """Adds a small batch that is scattered over all keys."""
        self.insert("events", self._next_batch(self.changes))

    def _next_batch(self, count: int) -> str:
        batch = data.unordered_events(self.events, self.events + count, accounts=self.accounts)
        self.batches.append(batch)
        self.events += count
        return batch
