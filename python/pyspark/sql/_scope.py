"""Which column a name means."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from _lakeloom.problems import suggest

from ..errors import AnalysisException
from ._expressions import Edit, Expr, Loose, Name, Piece, Ref, Seed, Star, listed, named_struct, sql
from ._fields import Field, Reach, visible
from ._outline import seeded, statement
from ._seeds import new_seed
from ._text import join_name
from .types import DataType, StructType

_LISTED_COLUMNS = 12
#: Names that are calls of a function, unless a column has them.
_BARE_CALLS = {
    "current_date": "current_date()",
    "current_timestamp": "current_timestamp()",
    **dict.fromkeys(["current_user", "session_user", "user"], "current_user()"),
}


class Scope:
    def __init__(self, fields: Sequence[Field], reach: Reach = Reach.SIDE, aliases: Collection[str] = ()) -> None:
        self.fields = [field for field in fields if field.reach.value <= reach.value]
        #: Earlier items of the same select, in lower case.
        self.aliases = aliases
        self._by_name: dict[str, list[Field]] = {}
        for field in self.fields:
            self._by_name.setdefault(field.name.lower(), []).append(field)

    def resolve(self, expr: Expr) -> Expr:
        return sql(*map(self._resolve, expr.pieces), level=expr.level)

    def _resolve(self, piece: Piece) -> Piece | Expr:
        if isinstance(piece, Star):
            return listed(sql(ref._replace(labels=piece.labels)) for ref in self.expand(piece))
        if isinstance(piece, Edit):
            return self._edited(self.get(piece.struct), piece.changes)
        if isinstance(piece, Seed):
            return new_seed(piece.template)
        if isinstance(piece, Loose) and not piece.word:
            return Loose(seeded(statement(piece.sql)))
        if not isinstance(piece, Name):
            return piece
        first = piece.parts[0].lower()
        if piece.field is None and (piece.written or first in self.aliases):
            return self.find(piece) or Loose(sql(piece).plain(), first)
        if piece.field is None and len(piece.parts) == 1 and first in _BARE_CALLS:
            return self.find(piece) or _BARE_CALLS[first]
        return self.get(piece)

    def get(self, name: Name) -> Ref:
        found = self.find(name)
        if found is None:
            raise self._unknown(name)
        return found

    def find(self, name: Name) -> Ref | None:
        if name.field:
            field = self._only(self.matching(name.field), name)
            return Ref(field, name.parts, labels=name.labels) if field else None
        # The longest qualifier wins, so `a.b` is a table's column before it is a struct's field.
        for length in reversed(range(min(len(name.parts), 4))):
            if field := self._only(self._named(name.parts[length], name.parts[:length]), name):
                written = "" if length else sql(name).plain()
                return Ref(field, name.parts[length:], written, name.labels)
        return None

    def _named(self, name: str, qualifier: tuple[str, ...]) -> list[Field]:
        named = [field for field in self._by_name.get(name.lower(), []) if field.is_in(qualifier)]
        found = _nearest([field for field in named if qualifier or field.reach is not Reach.SIDE])
        # Dropped columns are listed with the latest first.
        return found[:1] if found and found[0].reach is Reach.DROPPED else found

    def matching(self, wanted: Field) -> list[Field]:
        """The fields that `df.x` may mean here."""
        named = self._by_name.get(wanted.name.lower(), [])
        heirs = [field for field in named if wanted in field.lineage()]
        if len(heirs) > 1:
            # Both sides of a join come from `df`. If one of them is `df` itself, it is meant.
            heirs = [it for it in heirs if any(step.joined and step.parent is wanted for step in it.lineage())] or heirs
        return _nearest(heirs or [field for field in named if field.root is wanted.root])

    def _only(self, found: list[Field], name: Name) -> Field | None:
        # `select("a", "a")` gives one column twice.
        if len(found) > 1 and len(set(map(_origin, found))) > 1:
            help = 'name the sides of the join with `.alias("a")` and `.alias("b")`, and write `col("a.{}")`'
            message = f"the column `{'.'.join(name.parts)}` is ambiguous"
            raise AnalysisException("duplicate", message, [help.format(found[0].name)])
        return found[0] if found else None

    def expand(self, star: Star) -> list[Ref]:
        if star.fields is not None:
            return [self.get(Name((field.name,), field)) for field in star.fields]
        # A side's own key comes first, as it does in the join.
        sides = [field for field in self.fields if field.reach is Reach.SIDE and star.qualifier]
        fields = [field for field in sides + visible(self.fields) if field.is_in(star.qualifier)]
        refs = [Ref(field, (field.name,)) for field in fields] or _members(self.get(Name(star.qualifier)))
        for name in star.without:
            if not any(ref.parts[-1].lower() == name.lower() for ref in refs):
                raise self._unknown(Name((name,)))
        return [ref for ref in refs if ref.parts[-1].lower() not in map(str.lower, star.without)]

    def _edited(self, struct: Ref, changes: Sequence[tuple[tuple[str, ...], Expr | None]]) -> Expr:
        members = {ref.parts[-1].lower(): (ref.parts[-1], sql(ref)) for ref in _members(struct)}
        inner: dict[str, list[tuple[tuple[str, ...], Expr | None]]] = {}
        for (name, *rest), value in changes:
            key = name.lower()
            if rest:
                inner.setdefault(key, []).append((tuple(rest), value))
                members[key] = name, self._edited(Ref(struct.field, (*struct.parts, name)), inner[key])
            elif value is None:
                members.pop(key, None)
            else:
                members[key] = name, self.resolve(value)
        return sql("CASE WHEN ", struct, " IS NOT NULL THEN ", named_struct(members.values()), " END")

    def _unknown(self, name: Name) -> AnalysisException:
        wanted, names = ".".join(name.parts), [field.name for field in visible(self.fields)]
        if name.field:
            help = [f'it belongs to another DataFrame, or was replaced since; `col("{wanted}")` goes by name']
        elif wanted in names:
            help = [f'a dot means a field of a struct; write "`{wanted}`" with the backticks']
        else:
            more = ", ..." * (len(names) > _LISTED_COLUMNS)
            qualified = [
                f"{it.qualifier[-1]}.{it.name}" for it in visible(self.fields) if it.qualifier and "." in wanted
            ]
            help = suggest(wanted, names + qualified)
            help = help or [f"the columns are {', '.join(names[:_LISTED_COLUMNS])}{more}"]
        return AnalysisException("not_found", f"there is no column `{wanted}`", help)


def _members(whole: Ref) -> list[Ref]:
    kind: DataType | None = whole.field.type
    for part in whole.parts[1:]:
        members = kind.fields if isinstance(kind, StructType) else []
        kind = next((member.dataType for member in members if member.name.lower() == part.lower()), None)
    if not isinstance(kind, StructType):
        raise AnalysisException("type", f"`{join_name(whole.parts)}` is no struct, so it has no fields")
    return [Ref(whole.field, (*whole.parts, member.name)) for member in kind]


def _nearest(fields: list[Field]) -> list[Field]:
    return [field for field in fields if field.reach.value == min(other.reach.value for other in fields)]


def _origin(field: Field) -> Field:
    """The field where this one last came through a join, or else where it began."""
    return next((step for step in field.lineage() if step.joined), None) or field.root
