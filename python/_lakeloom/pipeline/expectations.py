"""Rules for a dataset's rows, and how they travel from one decorator to the next."""

from __future__ import annotations

from functools import wraps
from typing import Any, Callable, NamedTuple, Union

from pyspark.sql import Column
from pyspark.sql._expressions import Expr
from pyspark.sql._text import quote

from ..places import Place
from ..problems import Problem
from . import declarations
from .arguments import Arguments, as_column
from .statement import Part

Function = Callable[..., Any]
Decorator = Callable[[Function], Function]
Condition = Union[str, Column]

WARN, DROP, FAIL = "", " ON VIOLATION DROP ROW", " ON VIOLATION FAIL UPDATE"


class Rule(NamedTuple):
    #: What stands before the condition, and after it.
    heading: str
    action: str
    condition: Expr
    place: Place

    def part(self, condition: str) -> Part:
        """How the condition is spelt depends on the dataset's query."""
        return Part(f"{self.heading} ({condition}){self.action}", self.place)


def expect(name: str, inv: Condition) -> Decorator:
    """Counts the rows that break the rule, and keeps them."""
    return _one(Arguments(locals()), WARN)


def expect_or_drop(name: str, inv: Condition) -> Decorator:
    """Leaves out the rows that break the rule."""
    return _one(Arguments(locals()), DROP)


def expect_or_fail(name: str, inv: Condition) -> Decorator:
    """Fails the dataset if a row breaks the rule."""
    return _one(Arguments(locals()), FAIL)


def expect_all(expectations: dict[str, Condition]) -> Decorator:
    return _all(Arguments(locals()), WARN)


def expect_all_or_drop(expectations: dict[str, Condition]) -> Decorator:
    return _all(Arguments(locals()), DROP)


def expect_all_or_fail(expectations: dict[str, Condition]) -> Decorator:
    return _all(Arguments(locals()), FAIL)


def _one(arguments: Arguments, action: str) -> Decorator:
    return attach([rule(arguments["name"], arguments["inv"], "EXPECT", action, arguments.place_of("inv"))], arguments)


def _all(arguments: Arguments, action: str) -> Decorator:
    return attach(rules_in(arguments, "expectations", action), arguments)


def rules_in(arguments: Arguments, name: str, action: str) -> list[Rule]:
    return [rule(key, it, "EXPECT", action, arguments.place_of(name)) for key, it in arguments.mapping(name).items()]


def rule(name: object, condition: object, keyword: str, action: str, place: Place) -> Rule:
    if not isinstance(name, str) or not name:
        raise Problem("type", "a rule's name must be a string", ["give the name first, and then the condition"])
    column, exact_place = as_column(condition, "a rule", place)
    return Rule(f"CONSTRAINT {quote(name)} {keyword}", action, column._expr, exact_place)


def attach(rules: list[Rule], arguments: Arguments) -> Decorator:
    """Rules below a dataset's decorator ride up on the function. Those above it find the dataset's list there."""
    token = object()
    help = ["these decorators go together, directly above one `def`"]
    declarations.unclaimed[token] = Problem("invalid", "this rule belongs to no dataset", help).at(arguments.place)

    def decorate(function: Function) -> Function:
        if hasattr(function, "_add_rules"):
            declarations.unclaimed.pop(token, None)
            function._add_rules(rules)
            return function
        return marked(function, _rules=[(token, rules), *getattr(function, "_rules", [])])

    return decorate


def claim(function: Function) -> list[Rule]:
    """The rules that have ridden up on a function."""
    carried = getattr(function, "_rules", [])
    for token, _ in carried:
        declarations.unclaimed.pop(token, None)
    return [it for _, rules in carried for it in rules]


def marked(function: Function, **attributes: object) -> Function:
    """A copy, because one function may serve several datasets. `wraps` carries the marks through other decorators."""

    @wraps(function)
    def copy(*arguments: object, **keywords: object) -> object:
        return function(*arguments, **keywords)

    vars(copy).update(attributes)
    return copy
