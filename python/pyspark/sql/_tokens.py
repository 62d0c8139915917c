"""Enough of SQL's lexical rules to find names in text that users wrote."""

from __future__ import annotations

import re
from typing import NamedTuple

_WORD = r"(?:[^\W\d]\w*|`(?:[^`]|``)*`)"
_TOKEN = re.compile(
    rf"""(?P<space>\s+)
    |(?P<comment>--[^\n]*|/\*.*?\*/)
    |(?P<string>[rR]'[^']*'|[rR]"[^"]*"|[xX]?'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")
    |(?P<number>\d+\.?\d*(?:[eE][-+]?\d+)?\w*)
    |(?P<star>(?:{_WORD}\.)*\*)
    |(?P<name>{_WORD}(?:\.{_WORD})*)
    |(?P<symbol>->|::|.)""",
    re.VERBOSE | re.DOTALL,
)


class Token(NamedTuple):
    kind: str
    text: str
    start: int
    end: int

    @property
    def word(self) -> str:
        return self.text.lower()


class Tokens(list[Token]):
    """The tokens of a text, without spaces and comments."""

    def __init__(self, text: str) -> None:
        super().__init__(token for token in all_tokens(text) if token.kind not in ("space", "comment"))

    def at(self, index: int) -> Token:
        return self[index] if 0 <= index < len(self) else Token("end", "", 0, 0)

    def closing(self, opening: int) -> int:
        """Where the parenthesis at `opening` is closed, or the last token."""
        depth = 0
        for index in range(opening, len(self)):
            depth += {"(": 1, ")": -1}.get(self[index].text, 0)
            if depth == 0:
                return index
        return len(self) - 1

    def items(self, opening: int) -> list[range]:
        """Where each item lies, of the list in the parenthesis at `opening`."""
        closing = self.closing(opening)
        starts = [opening + 1]
        index = opening + 1
        while index < closing:
            if self[index].text == ",":
                starts.append(index + 1)
            index = self.closing(index) + 1
        ends = [*(start - 1 for start in starts[1:]), closing]
        return [range(start, end) for start, end in zip(starts, ends) if start < end]

    def starts_subquery(self, index: int) -> bool:
        return self.at(index).text == "(" and self.at(index + 1).word in ("select", "with")


def all_tokens(text: str) -> list[Token]:
    return [Token(found.lastgroup or "", found[0], *found.span()) for found in _TOKEN.finditer(text)]


def without_comments(text: str) -> str:
    return "".join(" " if token.kind == "comment" else token.text for token in all_tokens(text)).strip()
