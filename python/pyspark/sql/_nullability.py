"""Whether Spark would call a computed column nullable. Where these rules cannot tell, it is."""

from __future__ import annotations

import re
from collections.abc import Sequence

from ._expressions import Expr, Loose, Piece, Ref, sql
from ._seeds import without_seeds
from ._tokens import Tokens
from .types import BooleanType, DoubleType, FloatType, IntegralType

# An expression is reduced, from the inside out, to one of these.
_NULLABLE = "null"
_PRESENT = "present"
#: Present, and a number or a boolean that an operator can take without a cast that might fail.
_NUMBER = "0"

_NUMBER_FUNCTIONS = re.compile(
    r"count(_if)?|approx_count_distinct|row_number|(dense_|percent_)?rank|ntile|cume_dist|randn?|hash|xxhash64"
    r"|monotonically_increasing_id|is(nan|null|notnull)"
)
_PRESENT_FUNCTIONS = re.compile(
    r"array|map|(named_)?struct|collect_(list|set)|(session_)?window|uuid|typeof|now|current_(date|timestamp|user)"
    r"|input_file_name"
)
#: NULL only if all arguments are.
_FIRST_PRESENT = ("coalesce", "nvl", "ifnull", "greatest", "least")
#: NULL only if an argument is.
_TOTAL = ("concat", "upper", "lower", "length", "trim", "ltrim", "rtrim")
_OPERATORS = frozenset([*"+-*<>=!", "and", "or", "not", "between", "in"])


def is_nullable(expr: Expr) -> bool:
    if isinstance(expr.only, Ref):
        return _stand_in(expr.only) == _NULLABLE
    tokens = Tokens(without_seeds(sql(*map(_stand_in, expr.pieces)).plain()))
    return _reduced(tokens, range(len(tokens))) == _NULLABLE


def _stand_in(piece: Piece) -> Piece:
    if isinstance(piece, Loose):
        return _NULLABLE
    if not isinstance(piece, Ref):
        return piece
    if piece.field.nullable or len(piece.parts) > 1:
        return _NULLABLE
    return _NUMBER if isinstance(piece.field.type, (IntegralType, FloatType, DoubleType, BooleanType)) else _PRESENT


def _reduced(tokens: Tokens, span: range) -> str:
    words: list[str] = []
    index = span.start
    while index < span.stop:
        token = tokens[index]
        if token.text == "(":
            function = words.pop() if index > span.start and tokens[index - 1].end == token.start else ""
            if words[-1:] == ["over"]:
                words.pop()
            else:
                words.append(_of_call(function, tokens, tokens.items(index)))
            index = tokens.closing(index)
        elif token.word == "end" and "case" in words:
            start = len(words) - words[::-1].index("case")
            words[start - 1 :] = [_of_case(words[start:])]
        elif token.word in ("true", "false") or re.fullmatch(r"\d+[LSY]?|[\d.]+D", token.text):
            words.append(_NUMBER)
        else:
            words.append(_PRESENT if token.kind in ("string", "number") else token.word)
        index += 1
    return _of_words(words)


def _of_call(function: str, tokens: Tokens, arguments: Sequence[range]) -> str:
    if _NUMBER_FUNCTIONS.fullmatch(function):
        return _NUMBER
    if _PRESENT_FUNCTIONS.fullmatch(function):
        return _PRESENT
    if function == "cast" and tokens[arguments[0][-1]].word == "string":
        return _all_present([_reduced(tokens, arguments[0][:-2])])
    values = [_reduced(tokens, argument) for argument in arguments]
    if function in _FIRST_PRESENT:
        return _NULLABLE if set(values) == {_NULLABLE} else _PRESENT
    if function in ("", "abs", "negative") and set(values) == {_NUMBER}:
        return _NUMBER
    deciding = {"if": values[1:], "concat_ws": values[:1], **dict.fromkeys(("", *_TOTAL), values)}
    return _all_present(deciding[function]) if function in deciding else _NULLABLE


def _of_case(words: list[str]) -> str:
    results = re.findall(r"\b(?:then|else) (.*?)(?= when | else |$)", " ".join(words))
    return _all_present([_of_words(result.split()) for result in results]) if "else" in words else _NULLABLE


def _all_present(values: Sequence[str]) -> str:
    return _NULLABLE if _NULLABLE in values else _PRESENT


def _of_words(words: list[str]) -> str:
    text = re.sub(r"\w+ is (not )?null\b|\w+ < = > \w+", _NUMBER, " ".join(words))
    if re.fullmatch(rf"(date |timestamp )?{_PRESENT}", text):
        return _PRESENT
    return _NUMBER if set(text.split()) - _OPERATORS == {_NUMBER} else _NULLABLE
