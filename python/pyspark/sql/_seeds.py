"""Seeds for random values that the user has not seeded.

Each action runs a DataFrame's query again, and all must see the same values, so the query gets seeds when it is made.
A dataset's definition must not have them: each update would repeat the last one's values. So a seed stands in SQL
text between marks, until it is known which of the two the text becomes.
"""

from __future__ import annotations

import os
import re

from _lakeloom import udfs

from ._tokens import Tokens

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


def seeded(text: str) -> str:
    """SQL that the user wrote, with a new seed wherever one is missing."""
    tokens = Tokens(text)
    for index, template in sorted(missing_seeds(tokens).items(), reverse=True):
        end = tokens[index].end
        text = text[:end] + new_seed(template) + text[end:]
    return text


def missing_seeds(tokens: Tokens) -> dict[int, str]:
    """The tokens that a seed belongs after, each with the text around that seed."""
    found = {}
    for index, token in enumerate(tokens):
        name = token.word.strip("`")
        if name not in (*_FUNCTIONS, "tablesample") or tokens.at(index + 1).text != "(":
            continue
        closing = tokens.closing(index + 1)
        if name == "tablesample":
            if tokens.at(closing + 1).word != "repeatable" and tokens[closing - 1].word != "rows":
                found[closing] = " REPEATABLE ({})"
        elif _is_call(tokens, index) and lacks_seed(name, len(tokens.items(index + 1))):
            found[closing - 1] = ", {}" if _FUNCTIONS[name] else "{}"
    return found


def lacks_seed(function: str, arguments: int) -> bool:
    """Whether this is a call of a random function without its seed. A UDF may have taken the name."""
    return _FUNCTIONS.get(function.lower()) == arguments and not udfs.is_registered(function)


def _is_call(tokens: Tokens, name: int) -> bool:
    """A table's alias or a WITH query may have a function's name too, before the list of its columns."""
    after = tokens.closing(name + 1) + 1
    is_alias = tokens.at(name - 1).text.lower() in ("as", ")")
    is_with_query = tokens.at(after).word == "as" and tokens.starts_subquery(after + 1)
    return not (is_alias or is_with_query)
