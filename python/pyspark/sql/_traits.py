"""What an expression does beyond computing one value from one row. That decides what may share its SELECT."""

from __future__ import annotations

import re
from enum import Flag, auto

from ._expressions import Expr
from ._tokens import Tokens


class Trait(Flag):
    NONE = 0
    AGGREGATE = auto()
    GENERATOR = auto()
    WINDOW = auto()
    #: Its value depends on which rows came before, or on chance.
    VOLATILE = auto()


_CALLS = {
    Trait.AGGREGATE: re.compile(
        r"any|any_value|approx_(count_distinct|percentile|top_k)|array_agg|(try_)?(avg|sum)|bit_(and|or|xor)"
        r"|bool_(and|or)|collect_(list|set|union)|corr|count(_if)?|covar_(pop|samp)|every|(first|last)(_value)?"
        r"|grouping(_id)?|histogram_numeric|kurtosis|listagg|(max|min)(_by)?|mean|median|mode|product|regr_\w+"
        r"|percentile(_approx|_cont|_disc)?|skewness|some|std|stddev(_pop|_samp)?|string_agg|var_(pop|samp)|variance"
        r"|schema_of_variant_agg"
    ),
    # `window` makes several rows of one when the windows slide.
    Trait.GENERATOR: re.compile(r"((pos|variant_)?explode|inline)(_outer)?|json_tuple|stack|window"),
    Trait.VOLATILE: re.compile(r"rand|randn|random|randstr|uniform|uuid|shuffle|monotonically_increasing_id"),
}


def traits(*exprs: Expr) -> Trait:
    tokens = Tokens(", ".join(expr.plain() for expr in exprs))
    found = Trait.NONE
    index = 0
    while index < len(tokens):
        if tokens.starts_subquery(index):
            index = tokens.closing(index)
        elif tokens[index].word == "over":
            found |= Trait.WINDOW
        elif tokens.at(index + 1).text == "(" and not _is_exempt(tokens, index):
            function = tokens[index].word.strip("`")
            found |= next((it for it, names in _CALLS.items() if names.fullmatch(function)), Trait.NONE)
        index += 1
    return found


def _is_exempt(tokens: Tokens, function: int) -> bool:
    """An aggregate over a window groups nothing, and `LIKE ANY (...)` is no call at all."""
    after = tokens.closing(function + 1) + 1
    if tokens.at(after).word == "filter":
        after = tokens.closing(after + 1) + 1
    if tokens.at(after + 1).word == "nulls":
        after += 2
    return tokens.at(after).word == "over" or tokens.at(function - 1).word in ("like", "ilike")
