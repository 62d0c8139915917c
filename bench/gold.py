"""Reports on a star schema, written as people write them: tables after commas, subqueries, a WITH query read twice."""

from __future__ import annotations

from .project import Project
from .report import Result
from .star import Star

# Both engines run this text.
REPORTS = {
    "spring_in_one_region": """
        SELECT category, count(*) AS sales, sum(quantity * price) AS amount
        FROM products p, customers c, sales s
        WHERE s.customer_id = c.customer_id AND s.product_id = p.product_id AND region = 'Region 3'
          AND sold_on BETWEEN DATE '2021-03-01' AND DATE '2021-05-31'
        GROUP BY category""",
    "bulk_sales": """
        SELECT p.product_id, count(*) AS sales
        FROM sales s, products p
        WHERE s.product_id = p.product_id AND price < 5
          AND quantity > (SELECT 1.5 * avg(quantity) FROM sales other WHERE other.product_id = p.product_id)
        GROUP BY p.product_id""",
    "growing_customers": """
        WITH yearly AS (
          SELECT customer_id, year(sold_on) AS sold_in, sum(quantity * price) AS amount
          FROM sales s, products p
          WHERE s.product_id = p.product_id
          GROUP BY customer_id, year(sold_on))
        SELECT region, count(*) AS customers
        FROM yearly earlier, yearly later, customers c
        WHERE earlier.customer_id = later.customer_id AND later.customer_id = c.customer_id
          AND earlier.sold_in = 2020 AND later.sold_in = 2021 AND later.amount > earlier.amount
        GROUP BY region""",
    "lapsed_customers": """
        SELECT region, count(*) AS customers
        FROM customers c
        WHERE customer_id IN (SELECT customer_id FROM sales WHERE sold_on < DATE '2020-01-08')
          AND NOT EXISTS (SELECT * FROM sales s WHERE s.customer_id = c.customer_id AND sold_on > DATE '2022-09-01')
        GROUP BY region""",
    "last_day": """
        SELECT category, count(*) AS sales
        FROM sales s, products p
        WHERE s.product_id = p.product_id AND sold_on = (SELECT max(sold_on) FROM sales)
        GROUP BY category""",
}


def run(project: Project, scale: float) -> Result:
    star = Star(project, scale)
    # A full refresh stores no totals, so this times the queries alone.
    views = (f"CREATE MATERIALIZED VIEW {name} REFRESH POLICY FULL AS{query};\n\n" for name, query in REPORTS.items())
    project.define("".join(views))
    return star.finish(f"{len(REPORTS)} queries on {star.rows:,} rows", REPORTS)
