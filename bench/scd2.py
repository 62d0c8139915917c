"""A large SCD type 2 table: loaded, and then given a few changes."""

from . import data
from .feed import HISTORY, target
from .project import Project
from .race import Race
from .report import Result

ACCOUNTS = 5_000_000
PIPELINE = target("accounts", scd_type=2)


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
