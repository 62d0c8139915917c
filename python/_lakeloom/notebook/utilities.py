"""Databricks' `dbutils` and Fabric's `notebookutils`."""

from __future__ import annotations

import builtins
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql._engine import ask, in_pipeline
from pyspark.sql._text import a_type, table_name

from .. import remedies
from ..problems import Problem
from . import parameters
from .context import EntryPoint
from .files import DatabricksFiles, FabricFiles
from .parameters import Parameters, Widgets
from .utility import Utility

if TYPE_CHECKING:
    from .. import notebooks


class Exit(BaseException):
    """Ends the notebook without an error. Its text is the notebook's result."""


class Notebook(Utility):
    def exit(self, value: object = "") -> NoReturn:
        if parameters.current() is parameters.main:
            print(f"Notebook exited: {value}")
        raise Exit(str(value))

    def run(self, path: str, timeout_seconds: float = 0, arguments: Mapping[str, object] | None = None) -> str | None:
        """The arguments fill widgets."""
        given = Parameters(_checked(path, timeout_seconds, arguments), sets_variables=False)
        return _caller().run_child(path, given, timeout_seconds, per_cell=False)

    entry_point = EntryPoint("dbutils.notebook.entry_point")


class FabricNotebook(Notebook):
    def run(self, path: str, timeout_seconds: float = 0, arguments: Mapping[str, object] | None = None) -> str:
        """The arguments take the place of variables, and keep their types."""
        given = _checked(path, timeout_seconds, arguments)
        for name, value in given.items():
            if type(value) not in (str, int, float, bool, type(None)):
                message = f"an argument is a string, a number or a boolean, and `{name}` is {a_type(value)}"
                raise Problem("type", message, ["pass it as `json.dumps(...)`"])
        return _caller().run_child(path, Parameters(given), timeout_seconds, per_cell=True) or ""


def _checked(path: object, seconds: object, arguments: Mapping[str, object] | None) -> Mapping[str, object]:
    given = {} if arguments is None else arguments
    is_named = isinstance(given, Mapping) and all(isinstance(name, str) for name in given)
    if not (isinstance(path, str) and isinstance(seconds, (int, float)) and is_named):
        help = ['write: run("./other", 600, {"name": "value"})']
        raise Problem("type", "`run` takes a path, a timeout in seconds, and a dict of arguments by name", help)
    return given


def _caller() -> notebooks.Notebook:
    from .. import notebooks  # It runs code that has these utilities, and so imports them.

    if in_pipeline():
        help = ["include it with a `%run` cell"]
        remedy = remedies.execute("or run the notebook by itself")
        raise Problem("unsupported", "a pipeline's code cannot start a notebook", help, [remedy])
    return notebooks.current()


class SecretScope(NamedTuple):
    name: str


class SecretMetadata(NamedTuple):
    key: str


class Secrets(Utility):
    def get(self, scope: str, key: str) -> str:
        setting = f"secrets.{scope}.{key}"
        value = SparkSession.active().conf.get(setting, None)
        if value is None:
            remedy = remedies.set_parameter("give it as a parameter", setting)
            raise Problem("not_found", f"there is no secret `{key}` in `{scope}`", remedies=[remedy])
        return value

    def listScopes(self) -> list[SecretScope]:
        return [SecretScope(scope) for scope in dict.fromkeys(scope for scope, _ in self._all())]

    def list(self, scope: str) -> builtins.list[SecretMetadata]:
        return [SecretMetadata(key) for own, key in self._all() if own == scope]

    def _all(self) -> builtins.list[builtins.list[str]]:
        """The scope and the key of each."""
        names = (setting.split(".", 2) for setting in SparkSession.active().conf.getAll)
        return [parts[1:] for parts in names if len(parts) == 3 and parts[0] == "secrets"]


class Data(Utility):
    def summarize(self, df: Any, precise: bool = False) -> None:
        frame = df if isinstance(df, DataFrame) else SparkSession.active().createDataFrame(df)
        frame.summary().display()


class Library(Utility):
    def restartPython(self) -> None:
        """It follows `%pip install`, which installs nothing here."""


class TaskValues(Utility):
    """As on Databricks when a notebook runs outside a job."""

    def set(self, key: str, value: object) -> None:
        """No later task could read it."""

    def get(self, taskKey: str, key: str, default: object = None, debugValue: object = None) -> object:
        if debugValue is None:
            raise Problem("not_found", f"there is no job, and so no task `{taskKey}`", ["give a `debugValue`"])
        return debugValue


class Jobs(Utility):
    taskValues = TaskValues("dbutils.jobs.taskValues")


class DBUtils(Utility):
    data = Data("dbutils.data")
    entry_point = Notebook.entry_point
    fs = DatabricksFiles("dbutils.fs")
    jobs = Jobs("dbutils.jobs")
    library = Library("dbutils.library")
    notebook = Notebook("dbutils.notebook")
    secrets = Secrets("dbutils.secrets")
    widgets = Widgets("dbutils.widgets")

    def __init__(self, spark: object = None) -> None:
        super().__init__("dbutils")


class Refresh:
    def status(self) -> str:
        """A refresh has ended by the time that its call returns, and a failure is an exception."""
        return "Completed"


class Lakehouse(Utility):
    def refreshMlv(self, name: str, refreshMode: str = "optimal") -> Refresh:
        if refreshMode.lower() not in ("optimal", "full"):
            raise Problem("invalid", f"`refreshMode` is optimal or full, and not {refreshMode!r}")
        full = " FULL" * (refreshMode.lower() == "full")
        ask("execute", sql=f"REFRESH MATERIALIZED LAKE VIEW {table_name(name)}{full}")
        return Refresh()


class Environment(Utility):
    def getUserName(self) -> str:
        return Notebook.entry_point.userName().get()


class NotebookUtils(Utility):
    env = Environment("notebookutils.env")
    fs = FabricFiles("notebookutils.fs")
    lakehouse = Lakehouse("notebookutils.lakehouse")
    notebook = FabricNotebook("notebookutils.notebook")


dbutils = DBUtils()
notebookutils = NotebookUtils("notebookutils")
