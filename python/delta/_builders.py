"""The builders that the methods of `DeltaTable` give."""

from __future__ import annotations

import copy
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql._changes import Assignments, Expression, Merge
from pyspark.sql._hints import Helpful
from pyspark.sql._text import backticks, literal, quote, table_name, with_properties
from pyspark.sql._variables import filled
from pyspark.sql.column import unpacked
from pyspark.sql.types import DataType, StructField, StructType

if TYPE_CHECKING:
    from .tables import DeltaTable


class DeltaMergeBuilder(Helpful):
    """Each method gives a new builder, and leaves this one as it is."""

    def __init__(self, merge: Merge) -> None:
        self._merge = merge

    def _with(self, when: str, condition: Expression | None, action: str) -> DeltaMergeBuilder:
        merge = copy.copy(self._merge)
        merge.clauses += (merge.clause(when, condition, action),)
        return DeltaMergeBuilder(merge)

    def whenMatchedUpdate(
        self, condition: Expression | None = None, set: Assignments | None = None
    ) -> DeltaMergeBuilder:
        return self._with("MATCHED", condition, self._merge.update("MATCHED", set))

    def whenMatchedUpdateAll(self, condition: Expression | None = None) -> DeltaMergeBuilder:
        return self._with("MATCHED", condition, "UPDATE SET *")

    def whenMatchedDelete(self, condition: Expression | None = None) -> DeltaMergeBuilder:
        return self._with("MATCHED", condition, "DELETE")

    def whenNotMatchedInsert(
        self, condition: Expression | None = None, values: Assignments | None = None
    ) -> DeltaMergeBuilder:
        return self._with("NOT MATCHED", condition, self._merge.insert(values))

    def whenNotMatchedInsertAll(self, condition: Expression | None = None) -> DeltaMergeBuilder:
        return self._with("NOT MATCHED", condition, "INSERT *")

    def whenNotMatchedBySourceUpdate(
        self, condition: Expression | None = None, set: Assignments | None = None
    ) -> DeltaMergeBuilder:
        return self._with("NOT MATCHED BY SOURCE", condition, self._merge.update("NOT MATCHED BY SOURCE", set))

    def whenNotMatchedBySourceDelete(self, condition: Expression | None = None) -> DeltaMergeBuilder:
        return self._with("NOT MATCHED BY SOURCE", condition, "DELETE")

    def withSchemaEvolution(self) -> DeltaMergeBuilder:
        merge = copy.copy(self._merge)
        merge.evolves = True
        return DeltaMergeBuilder(merge)

    def execute(self) -> DataFrame:
        return self._merge.run()


class DeltaOptimizeBuilder(Helpful):
    def __init__(self, table: str, filters: tuple[str, ...] = ()) -> None:
        self._table = table
        self._filters = filters

    def where(self, partitionFilter: str) -> DeltaOptimizeBuilder:
        return DeltaOptimizeBuilder(self._table, (*self._filters, f"({filled(partitionFilter)})"))

    def executeCompaction(self) -> DataFrame:
        return self._run("")

    def executeZOrderBy(self, *cols: str | Sequence[str]) -> DataFrame:
        return self._run(f" ZORDER BY ({', '.join(map(quote, unpacked(cols)))})")

    def _run(self, order: str) -> DataFrame:
        where = f" WHERE {' AND '.join(self._filters)}" if self._filters else ""
        return SparkSession.active()._command(f"OPTIMIZE {self._table}{where}{order}")


class IdentityGenerator(NamedTuple):
    start: int = 1
    step: int = 1


class DeltaTableBuilder(Helpful):
    def __init__(self, keywords: str, opened: Callable[[str], DeltaTable], must_exist: bool = False) -> None:
        self._keywords = keywords
        self._opened = opened
        self._must_exist = must_exist
        self._name: str | None = None
        self._location: str | None = None
        self._columns: list[str] = []
        self._properties: dict[str, str] = {}
        #: The text after each keyword, such as COMMENT.
        self._clauses: dict[str, str] = {}

    def tableName(self, identifier: str) -> DeltaTableBuilder:
        self._name = table_name(filled(identifier))
        return self

    def location(self, location: str) -> DeltaTableBuilder:
        self._location = filled(location)
        return self

    def comment(self, comment: str) -> DeltaTableBuilder:
        self._clauses["COMMENT"] = literal(comment)
        return self

    def addColumn(
        self,
        colName: str,
        dataType: DataType | str,
        nullable: bool = True,
        generatedAlwaysAs: str | IdentityGenerator | None = None,
        generatedByDefaultAs: IdentityGenerator | None = None,
        comment: str | None = None,
    ) -> DeltaTableBuilder:
        parts = [quote(colName), dataType._ddl() if isinstance(dataType, DataType) else dataType]
        if not nullable:
            parts.append("NOT NULL")
        for when, generator in [("ALWAYS", generatedAlwaysAs), ("BY DEFAULT", generatedByDefaultAs)]:
            if isinstance(generator, IdentityGenerator):
                numbers = f"START WITH {generator.start:d} INCREMENT BY {generator.step:d}"
                parts.append(f"GENERATED {when} AS IDENTITY ({numbers})")
            elif generator is not None:
                parts.append(f"GENERATED {when} AS ({generator})")
        if comment is not None:
            parts.append(f"COMMENT {literal(comment)}")
        self._columns.append(" ".join(parts))
        return self

    def addColumns(self, cols: StructType | Sequence[StructField]) -> DeltaTableBuilder:
        for field in cols:
            self.addColumn(field.name, field.dataType, field.nullable, comment=field.metadata.get("comment"))
        return self

    def partitionedBy(self, *cols: str | Sequence[str]) -> DeltaTableBuilder:
        return self._listing("PARTITIONED BY", unpacked(cols))

    def clusterBy(self, *cols: str | Sequence[str]) -> DeltaTableBuilder:
        return self._listing("CLUSTER BY", unpacked(cols))

    def _listing(self, keywords: str, names: Sequence[str]) -> DeltaTableBuilder:
        if names:
            self._clauses[keywords] = f"({', '.join(map(quote, names))})"
        return self

    def property(self, key: str, value: str) -> DeltaTableBuilder:
        self._properties[key] = value
        return self

    def execute(self) -> DeltaTable:
        clauses = dict(self._clauses)
        if self._name is not None:
            table = self._name
            if self._location is not None:
                clauses["LOCATION"] = literal(self._location)
        elif self._location is not None:
            table = f"delta.{backticks(self._location)}"
        else:
            raise AnalysisException("invalid", "a table needs a `tableName`, a `location`, or both")
        if self._must_exist:
            self._opened(table)
        columns = f" ({', '.join(self._columns)})" if self._columns else ""
        rest = "".join(f" {keywords} {text}" for keywords, text in clauses.items())
        SparkSession.active()._command(f"{self._keywords} {table}{columns}{rest}{with_properties(self._properties)}")
        return self._opened(table)
