"""The words of some HTML, for where only text can be shown."""

from __future__ import annotations

from html.parser import HTMLParser

_UNSEEN = ("script", "style")
_ON_OWN_LINE = frozenset(["br", "div", "h1", "h2", "h3", "h4", "h5", "h6", "li", "p", "pre", "tr"])


def of(html: str) -> str:
    reader = _Reader()
    reader.feed(html)
    reader.close()
    lines = (" ".join(line.split()) for line in reader.lines)
    return "\n".join(line for line in lines if line)


class _Reader(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.lines = [""]
        self._is_seen = True

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.handle_endtag(tag)
        self._is_seen = tag not in _UNSEEN
        # Courses show a value to copy in a field.
        if tag == "input":
            self.lines[-1] += f" {dict(attrs).get('value') or ''} "

    def handle_endtag(self, tag: str) -> None:
        self._is_seen = True
        if tag in _ON_OWN_LINE:
            self.lines.append("")
        elif tag in ("td", "th"):
            self.lines[-1] += " "

    def handle_data(self, data: str) -> None:
        if self._is_seen:
            self.lines[-1] += data
