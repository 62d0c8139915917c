"""Queries that generate the rows, in DuckDB's SQL."""

SEED = 1
# Its multiples visit each remainder of a smaller number once, far apart.
PRIME = 2_654_435_761


def scaled(count: int, scale: float, least: int = 1) -> int:
    return max(least, round(count * scale))


def draw(purpose: str, below: int) -> str:
    """A random number for row `i`. Unlike random(), a hash does not depend on how threads share the rows."""
    # DuckDB merely combines the hashes of several values, which would leave two purposes correlated.
    return f"CAST(hash(hash(i, '{purpose}', {SEED})) % {below} AS BIGINT)"


def customers(count: int) -> str:
    return f"""
        SELECT i AS customer_id, 'Customer ' || i AS customer, 'Region ' || {draw("region", 12)} AS region
        FROM range({count}) t(i)"""


def products(count: int) -> str:
    return f"""
        SELECT i AS product_id, 'Category ' || {draw("category", 20)} AS category,
               CAST((100 + {draw("price", 20_000)}) / 100 AS DECIMAL(8, 2)) AS price
        FROM range({count}) t(i)"""


def sales(start: int, stop: int, *, per_day: int, customers: int, products: int) -> str:
    """Sales in their order of arrival. One in fifty repeats the id of a sale shortly before it, and so corrects it."""
    return f"""
        SELECT i AS arrival,
               if({draw("corrects", 50)} = 0, greatest(0, i - 1 - {draw("corrected", 100)}), i) AS sale_id,
               DATE '2020-01-01' + CAST(i // {per_day} AS INT) AS sold_on,
               {draw("customer", customers)} AS customer_id,
               {draw("product", products)} AS product_id,
               CAST(1 + {draw("quantity", 9)} AS INT) AS quantity
        FROM range({start}, {stop}) t(i)"""


def account_events(start: int, stop: int, *, accounts: int) -> str:
    """The first events open one account each. Later ones hit any account, and a tenth of those close it."""
    return f"""
        SELECT if(i < {accounts}, i, {draw("account", accounts)}) AS account_id,
               'Street ' || i AS address,
               CAST({draw("balance", 1_000_000)} / 100 AS DECIMAL(10, 2)) AS balance,
               i >= {accounts} AND {draw("closed", 10)} = 0 AS closed,
               i AS seq
        FROM range({start}, {stop}) t(i)"""


def unordered_events(start: int, stop: int, *, accounts: int) -> str:
    """The first events open one account each, in no order of keys. Later ones hit any account.

    One in twenty of those closes it, and one in ten is late. Late sequences are odd, so no two are equal.
    """
    is_later = f"i >= {accounts}"
    return f"""
        SELECT if({is_later}, {draw("account", accounts)}, i * {PRIME % accounts} % {accounts}) AS account_id,
               'Street ' || i AS address,
               CAST({draw("balance", 1_000_000)} / 100 AS DECIMAL(10, 2)) AS balance,
               {is_later} AND {draw("closed", 20)} = 0 AS closed,
               if({is_later} AND {draw("late", 10)} = 0, 2 * (i - {accounts}) + 1, 2 * i) AS seq
        FROM range({start}, {stop}) t(i)"""
