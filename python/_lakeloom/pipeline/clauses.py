"""What stands between a table's name and its query."""

from __future__ import annotations

from typing import Any

from pyspark.sql._text import literal
from pyspark.sql.types import StructField, StructType

from ..places import Place
from .arguments import Arguments, expression
from .statement import Part, Statement, clause

_POLICIES = ("auto", "incremental", "incremental_strict", "full")


def columns(arguments: Arguments) -> list[Part]:
    schema, place = arguments["schema"], arguments.place_of("schema")
    if isinstance(schema, StructType):
        return [Part(_column(field, arguments), place) for field in schema]
    if schema is not None and not isinstance(schema, str):
        raise arguments.wrong_type("schema", 'a StructType, or a string such as "id INT, name STRING"')
    # The line must end, in case it ends in a comment.
    return [Part(schema.strip() + "\n" * ("--" in schema), place.string_equal_to(schema))] if schema else []


def _column(field: StructField, arguments: Arguments) -> str:
    comment = f" COMMENT {literal(field.metadata['comment'])}" if field.metadata.get("comment") else ""
    generated = _generated(field.metadata, arguments.place_of("schema"))
    return f"{field._ddl()}{'' if field.nullable else ' NOT NULL'}{generated}{comment}"


def _generated(metadata: dict[str, Any], place: Place) -> str:
    """From the keys that Delta Lake keeps in a table's schema."""
    if "delta.generationExpression" in metadata:
        computed = expression(metadata["delta.generationExpression"], "`delta.generationExpression`", place)
        return f" GENERATED ALWAYS AS ({computed.text})"
    if "CURRENT_DEFAULT" in metadata:
        return f" DEFAULT {expression(metadata['CURRENT_DEFAULT'], '`CURRENT_DEFAULT`', place).text}"
    if not any(key.startswith("delta.identity.") for key in metadata):
        return ""
    start, step = (int(metadata.get(f"delta.identity.{key}", 1)) for key in ("start", "step"))
    takes_values = str(metadata.get("delta.identity.allowExplicitInsert")).lower() == "true"
    when = "BY DEFAULT" if takes_values else "ALWAYS"
    return f" GENERATED {when} AS IDENTITY (START WITH {start} INCREMENT BY {step})"


def replacement(arguments: Arguments) -> Statement:
    """Which rows of its table a flow replaces, if any."""
    if arguments.one_of("replace_where", "replace_using") == "replace_where":
        if arguments["sequence_by"] is not None:
            raise arguments.error("sequence_by", "`sequence_by` goes with `replace_using`")
        return clause("\nREPLACE WHERE ({})", arguments.expression("replace_where"))
    arguments.require("sequence_by")
    return [
        *clause("\nREPLACE USING {}", arguments.columns("replace_using")),
        *clause(" SEQUENCE BY {}", arguments.expression("sequence_by")),
    ]


def storage(arguments: Arguments, **more_properties: str) -> Statement:
    """`cluster_by` sorts what is written. `cluster_by_auto` is left out: it names no columns to sort by."""
    if (arguments.text("format") or "delta").lower() != "delta":
        raise arguments.error("format", "every table is Delta", "leave out `format`", kind="unsupported")
    policy = arguments.choice("refresh_policy", _POLICIES)
    properties = {**arguments.settings("table_properties"), **more_properties}
    listed = ", ".join(f"{literal(key)} = {literal(value)}" for key, value in properties.items())
    return [
        *clause("\nPARTITIONED BY {}", arguments.columns("partition_cols")),
        *clause("\nCLUSTER BY {}", arguments.columns("cluster_by")),
        *clause("\nLOCATION {}", arguments.string("path")),
        *clause("\nCOMMENT {}", arguments.string("comment")),
        *clause("\nTBLPROPERTIES ({})", arguments.part("table_properties", listed)),
        *clause("\nWITH {}", arguments.part("row_filter", arguments.text("row_filter"))),
        *clause("\nREFRESH POLICY {}", arguments.part("refresh_policy", policy and policy.replace("_", " ").upper())),
    ]
