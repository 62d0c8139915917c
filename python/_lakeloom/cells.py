"""Parses and runs the user's code, under the names and line numbers of its files."""

from __future__ import annotations

import ast
import os
import re
import sys
from types import CodeType, ModuleType
from typing import Any, NamedTuple

from . import imports, magics, notebook, sources
from .sources import Source

_FIRST_INDENT = re.compile(r"^([ \t]*)[^\s#]", re.MULTILINE)


class Cell(NamedTuple):
    path: str
    cell: int | None
    line: int
    code: str

    @classmethod
    def of(cls, fields: dict[str, Any]) -> Cell:
        return cls(*(fields[name] for name in cls._fields))

    @property
    def source(self) -> Source:
        return Source(self.path, self.cell)

    def parse(self) -> list[ast.stmt]:
        code = magics.cell_as_python(self.code)
        # Notebooks let a whole cell be indented.
        indent = match[1] if (match := _FIRST_INDENT.search(code)) else ""
        lines = [""] * (self.line - 1) + [line.removeprefix(indent) for line in code.split("\n")]
        while True:
            try:
                tree = ast.parse("\n".join(lines), sources.name(self.source))
                break
            except SyntaxError as error:
                # Only the parser knows that such a line is not inside a string.
                index = min(error.lineno or 1, len(lines)) - 1
                if not magics.replace_line(lines, index):
                    raise
        if indent:
            _shift(tree, len(indent))
        sources.add(self.source, tree)
        return tree.body

    def compile(self, statements: list[ast.stmt]) -> CodeType:
        return compile(ast.Module(statements, []), sources.name(self.source), "exec", dont_inherit=True)


def _shift(tree: ast.AST, columns: int) -> None:
    for fields in map(vars, ast.walk(tree)):
        fields.update({name: fields[name] + columns for name in ("col_offset", "end_col_offset") if name in fields})


class Scope:
    """The global variables of a notebook, or of one file of a pipeline."""

    def __init__(self, variables: dict[str, Any] | None = None) -> None:
        """With `variables`, the code runs among those of a Jupyter kernel."""
        self._module = ModuleType("__main__") if variables is None else None
        self.variables = vars(self._module) if variables is None else variables
        for name, value in {**notebook.predefined(), magics.FUNCTION: magics.run}.items():
            self.variables.setdefault(name, value)

    def enter(self, path: str) -> None:
        # Dataclasses and `pickle` find a class's variables by the name of its module.
        sys.modules["__main__"] = self._module or sys.modules["__main__"]
        self.variables["__file__"] = os.path.join(sources.root, path)
        imports.search_from(path)

    def run(self, code: CodeType) -> None:
        exec(code, self.variables)

    def evaluate(self, cell: Cell, expression: ast.expr) -> object:
        code = compile(ast.Expression(expression), sources.name(cell.source), "eval", dont_inherit=True)
        return eval(code, self.variables)
