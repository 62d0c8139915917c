"""Reads the expressions that users give as text, as far as is needed to find their columns."""

from __future__ import annotations

from ..errors import ParseException, PySparkTypeError
from ._expressions import Expr, Level, Loose, Name, Piece, Seed, Star
from ._seeds import missing_seeds
from ._text import KEYWORDS, a_type, split_name
from ._tokens import Tokens, without_comments
from ._variables import filled

#: Functions whose first argument is a unit such as `day`.
_TAKE_UNITS = ("extract", "timestampadd", "timestampdiff", "timediff")
_MAY_TAKE_UNITS = ("dateadd", "datediff", "date_add", "date_diff")
#: Keywords that are also likely names of columns, and rare in expressions.
_ALSO_NAMES = {"apply", "cluster", "delay", "group", "keys", "left", "limit", "offset", "order", "partition", "right"}
_ALSO_NAMES |= {"end", "set", "sort", "stream", "table", "values", "watermark", "window"}
_SYNTAX = KEYWORDS - _ALSO_NAMES


def parse(text: str) -> tuple[Expr, tuple[str, ...]]:
    """The expression, and the aliases after it."""
    if not isinstance(text, str):
        raise PySparkTypeError("type", f"SQL is given as a string, and this is {a_type(text)}")
    text = without_comments(filled(text))
    tokens = Tokens(text)
    _check(tokens, text)
    aliases = _take_aliases(tokens)
    parameters = _lambda_parameters(tokens)
    seeds = missing_seeds(tokens)
    pieces: list[Piece] = []
    index = copied = 0
    while index < len(tokens):
        piece, last = _piece(tokens, index, text, parameters)
        if piece is not None:
            pieces += [text[copied : tokens[index].start], piece]
            copied = tokens[last].end
        if last in seeds:
            pieces += [text[copied : tokens[last].end], Seed(seeds[last])]
            copied = tokens[last].end
        index = last + 1
    pieces.append(text[copied : tokens[-1].end])
    is_call = tokens.at(1).text == "(" and tokens[0].word not in KEYWORDS and tokens.closing(1) == len(tokens) - 1
    level = Level.ATOM if len(tokens) == 1 or is_call else Level.UNKNOWN
    return Expr(tuple(piece for piece in pieces if piece != ""), level), aliases


def _check(tokens: Tokens, text: str) -> None:
    """The text becomes part of a query, so it must not reach outside its place."""
    depth = 0
    for token in tokens:
        depth += {"(": 1, "[": 1, ")": -1, "]": -1}.get(token.text, 0)
        if depth < 0 or token.text in ("'", '"', "`", ";"):
            raise ParseException("syntax", f"`{token.text}` is out of place in the expression: {text}")
        if depth == 0 and token.text == "," and "<" not in text:
            raise ParseException("syntax", f"this is several expressions: {text}", ["give each as its own string"])
    if depth or not tokens:
        raise ParseException("syntax", f"`)` is missing in the expression: {text}" if depth else "the SQL is empty")


def _ends_value(tokens: Tokens, index: int) -> bool:
    token = tokens.at(index)
    is_name = token.kind == "name" and (token.word not in _SYNTAX or token.word in ("null", "true", "false"))
    return is_name or token.kind in ("string", "number") or token.text in (")", "]")


def _take_aliases(tokens: Tokens) -> tuple[str, ...]:
    last = len(tokens) - 1
    start = len(tokens)
    if tokens[last].text == ")":
        starts = (at for at in range(last) if tokens[at].word == "as" and tokens[at + 1].text == "(")
        start = next((at for at in starts if tokens.closing(at + 1) == last), start)
    elif tokens[last].kind == "name" and tokens.at(last - 1).word == "as":
        start = last - 1
    elif tokens[last].kind == "name" and _ends_value(tokens, last - 1):
        is_unit = any(token.word == "interval" for token in tokens) and _is_unit(tokens[last].word)
        start = start if is_unit or tokens[last].word in (*_SYNTAX, "end", "nulls", "unknown") else last
    aliases = tuple(split_name(it.text)[-1] for it in tokens[start:] if it.kind == "name" and it.word != "as")
    del tokens[max(start, 1) :]
    return aliases


def _is_unit(word: str) -> bool:
    return word.removesuffix("s").endswith(("year", "quarter", "month", "week", "day", "hour", "minute", "second"))


def _lambda_parameters(tokens: Tokens) -> dict[int, set[str]]:
    """The parameters that are in force at each token."""
    found: dict[int, set[str]] = {}
    for arrow in (index for index, token in enumerate(tokens) if token.text == "->"):
        start = end = arrow - 1
        if tokens[start].text == ")":
            start = max(index for index in range(arrow) if tokens[index].text == "(")
        while tokens.at(end + 1).text not in (",", ")", ""):
            end = tokens.closing(end + 1)
        for index in range(start, end + 1):
            found.setdefault(index, set()).update(token.word for token in tokens[start:arrow])
    return found


def _piece(tokens: Tokens, index: int, text: str, parameters: dict[int, set[str]]) -> tuple[Piece | None, int]:
    """The hole that starts at a token, if one does, and its last token."""
    token, before, after = tokens[index], tokens.at(index - 1), tokens.at(index + 1)
    labels = before.text in ("(", ",") and after.text in (",", ")") and _function_around(tokens, index) == "struct"
    if tokens.starts_subquery(index):
        last = tokens.closing(index)
        return Loose(text[token.start : tokens[last].end]), last
    if token.kind == "star" and before.text in ("", "(", ",") and tokens.at(index - 2).word != "count":
        last = tokens.closing(index + 2) if after.word == "except" else index
        without = tuple(split_name(it.text)[-1] for it in tokens[index + 2 : last] if it.kind == "name")
        return Star(split_name(token.text)[:-1], without, labels=labels), last
    if token.kind == "name" and _may_be_column(tokens, index):
        parts = split_name(token.text)
        if parts[0].lower() not in parameters.get(index, ()):
            return Name(parts, written=token.text, labels=labels), index
    return None, index


def _function_around(tokens: Tokens, index: int) -> str:
    openings = [at for at in range(index) if tokens[at].text == "(" and tokens.closing(at) > index]
    return tokens.at(openings[-1] - 1).word if openings else ""


def _may_be_column(tokens: Tokens, index: int) -> bool:
    word, before, after = tokens[index].word, tokens.at(index - 1), tokens.at(index + 1)
    if word in _SYNTAX or after.text == "(" or after.kind == "string" or after.word == "by":
        return False
    if before.word in ("as", ".", ":", "::", "to") or _ends_value(tokens, index - 1):
        return False
    function = tokens.at(index - 2).word if before.text == "(" else ""
    if function in _MAY_TAKE_UNITS and _is_unit(word):
        return sum(token.text == "," for token in tokens[index : tokens.closing(index - 1)]) < 2
    return function not in _TAKE_UNITS
