"""A large SCD type 2 table: loaded, and then given a few changes."""

from . import data
from .project import Project
from .race import Race
from .report import Result

ACCOUNTS = 5_000_000

PIPELINE = """\
CREATE OR REFRESH STREAMING TABLE accounts;

CREATE FLOW account_changes AS AUTO CDC INTO accounts
FROM STREAM events
KEYS (account_id)
APPLY AS DELETE WHEN closed
SEQUENCE BY seq
COLUMNS * EXCEPT (closed, seq)
STORED AS SCD TYPE 2;
"""

# Every event has a new address, so there are no equal neighbours to merge.
HISTORY = """
    SELECT account_id, address, balance, seq AS __START_AT,
           lead(seq) OVER (PARTITION BY account_id ORDER BY seq) AS __END_AT
    FROM events
    QUALIFY NOT closed"""


def load(project: Project, scale: float) -> Result:
    accounts = data.scaled(ACCOUNTS, scale)
    return _opened(project, accounts).finish(f"{accounts:,} events in one update", {"accounts": HISTORY})


def apply_changes(project: Project, scale: float) -> Result:
    accounts, changes = data.scaled(ACCOUNTS, scale), data.scaled(10_000, scale)
    race = _opened(project, accounts)
    project.update()
    race.insert("events", data.account_events(accounts, accounts + changes, accounts=accounts))
    return race.finish(f"{changes:,} changes to {accounts:,} rows", {"accounts": HISTORY})


def _opened(project: Project, accounts: int) -> Race:
    race = Race(project)
    project.define(PIPELINE)
    race.create("events", data.account_events(0, accounts, accounts=accounts))
    return race
