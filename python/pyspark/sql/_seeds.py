"""Seeds for random values that the user has not seeded.

Each action runs a DataFrame's query again, and all must see the same values, so the query gets seeds when it is made.
A dataset's definition must not have them: each update would repeat the last one's values. So a seed stands in SQL
text between marks, until it is known which of the two the text becomes.
"""

from __future__ import annotations

import os
import re

from _lakeloom import udfs

#: How many arguments come before the seed.
_FUNCTIONS = {"rand": 0, "randn": 0, "random": 0, "uuid": 0, "randstr": 1, "shuffle": 1, "uniform": 2}
_MARKED = re.compile("\0seed ([^\0]*)\0")


def new_seed(template: str = "{}") -> str:
    """It does not come from `random`, whose seed the user's code may fix."""
    seed = int.from_bytes(os.urandom(8), "big") >> 1
    return f"\0seed {template.format(seed)}\0"


def has_seeds(text: str) -> bool:
    return _MARKED.search(text) is not None


def with_seeds(text: str) -> str:
    return _MARKED.sub(r"\1", text)


def without_seeds(text: str) -> str:
    return _MARKED.sub("", text)


def lacks_seed(function: str, arguments: int) -> bool:
    """Whether this is a call of a random function without its seed. A UDF may have taken the name."""
    return _FUNCTIONS.get(function.lower()) == arguments and not udfs.is_registered(function)
