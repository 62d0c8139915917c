"""Materialized views over a star schema: built, and then refreshed after each kind of change."""

from __future__ import annotations

from statistics import median

from . import data
from .project import Project, Update
from .race import Race
from .report import Result

SALES = 5_000_000
PRODUCTS = 2_000
# So a day's sales are 0.1% of all.
DAYS = 1_000

# Both engines run this text.
VIEWS = {
    "current_sales": """
        SELECT sale_id, sold_on, customer_id, product_id, quantity
        FROM (SELECT *, row_number() OVER (PARTITION BY sale_id ORDER BY arrival DESC) AS age FROM sales)
        WHERE age = 1""",
    "sale_details": """
        SELECT sale_id, sold_on, s.customer_id, customer, region, category, quantity, quantity * price AS amount
        FROM current_sales s
        JOIN customers c ON s.customer_id = c.customer_id
        JOIN products p ON s.product_id = p.product_id""",
    "revenue": """
        SELECT region, category, count(*) AS sales, CAST(sum(quantity) AS BIGINT) AS units, sum(amount) AS amount
        FROM sale_details
        GROUP BY region, category""",
    "daily_buyers": """
        SELECT sold_on, region, count(DISTINCT customer_id) AS buyers
        FROM sale_details
        GROUP BY sold_on, region""",
}


class Star(Race):
    def __init__(self, project: Project, scale: float) -> None:
        super().__init__(project)
        self.per_day = data.scaled(SALES // DAYS, scale, least=2)
        self.rows = 0
        self._customers = self.per_day * 20
        self.create("customers", data.customers(self._customers))
        self.create("products", data.products(PRODUCTS))
        self.create("sales", self.next_sales(self.per_day * DAYS))
        project.define("".join(f"CREATE MATERIALIZED VIEW {name} AS{query};\n\n" for name, query in VIEWS.items()))

    def next_sales(self, count: int) -> str:
        start, self.rows = self.rows, self.rows + count
        return data.sales(start, self.rows, per_day=self.per_day, customers=self._customers, products=PRODUCTS)

    def edit(self, arrivals: range) -> Result:
        """Updates half of these sales, and deletes the others."""
        updated, deleted = (
            f"arrival >= {half.start} AND (arrival - {half.start}) % {half.step} = 0"
            for half in (arrivals[0::2], arrivals[1::2])
        )
        self.execute(f"UPDATE sales SET quantity = quantity + 1 WHERE {updated}")
        self.execute(f"DELETE FROM sales WHERE {deleted}")
        return self.finish(f"{len(arrivals):,} of {self.rows:,} rows updated or deleted", VIEWS)


def build(project: Project, scale: float) -> Result:
    star = Star(project, scale)
    return star.finish(f"{len(VIEWS)} views on {star.rows:,} rows", VIEWS)


def append(project: Project, scale: float) -> Result:
    star = _built(project, scale)
    work = f"{star.per_day:,} rows added to {star.rows:,}"
    star.insert("sales", star.next_sales(star.per_day))
    return star.finish(work, VIEWS)


def edit_recent(project: Project, scale: float) -> Result:
    star = _built(project, scale)
    return star.edit(range(star.rows - star.per_day, star.rows))


def edit_scattered(project: Project, scale: float) -> Result:
    star = _built(project, scale)
    return star.edit(range(0, star.rows, DAYS))


def steady(project: Project, scale: float) -> Result:
    """Shows whether updates slow down as commits and small files pile up."""
    # A smaller table lets that cost stand out. All appends together add a tenth to it.
    star = _built(project, scale / 10)
    # Twelve rounds keep the early and the late five apart.
    rounds, batch = data.scaled(500, scale, least=12), data.scaled(100, scale)
    work = f"{rounds} appends of {batch:,} to {star.rows:,} rows"
    updates = []
    for _ in range(rounds - 1):
        star.insert("sales", star.next_sales(batch))
        updates.append(project.update())
    star.insert("sales", star.next_sales(batch))
    updates.append(star.finish(work, VIEWS).update)

    early, late = (median(update.seconds for update in five) for five in (updates[2:7], updates[-5:]))
    overall = Update(late, max(update.peak_bytes for update in updates), updates[-1].refreshes)
    return Result(f"{work}: median of the last five updates", overall, early, baseline="updates 3-7")


def why(project: Project, scale: float) -> Result:
    """The rows behind one row of the last view, beside building all views."""
    star = Star(project, scale)
    built = project.update()
    region, category = project.first_row("SELECT region, category FROM revenue ORDER BY ALL")
    answer = project.time_why("revenue", f"region = '{region}' AND category = '{category}'")
    return Result(f"`why` for a sum, on {star.rows:,} rows", answer, built.seconds, baseline="the build")


def _built(project: Project, scale: float) -> Star:
    star = Star(project, scale)
    project.update()
    return star
