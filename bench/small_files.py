"""Many small CSV files through Auto Loader. Both engines infer the types."""

import time

from . import data
from .project import Project
from .race import Race, literal
from .report import Result

ROWS_PER_FILE = 100
PIPELINE = "CREATE OR REFRESH STREAMING TABLE sales AS SELECT * FROM STREAM read_files('landing', format => 'csv');\n"


def load(project: Project, scale: float) -> Result:
    files = data.scaled(1_000, scale)
    race = Race(project)
    project.define(PIPELINE)
    landing = project.folder / "landing"
    landing.mkdir()
    for file in range(files):
        start = file * ROWS_PER_FILE
        rows = data.sales(start, start + ROWS_PER_FILE, per_day=1_000, customers=10_000, products=2_000)
        race.export(rows, landing / f"sales-{file:05}.csv")
    # A stream would wait for the last file to stand still, which is no work.
    time.sleep(1)
    query = f"FROM read_csv({literal(landing / '*.csv')})"
    return race.finish(f"{files:,} CSV files of {ROWS_PER_FILE} rows", {"sales": query})
