"""Lines of help for the mistakes that Python itself reports."""

from __future__ import annotations

import builtins
import gc
import os
import re
import sys
from importlib import import_module
from types import FrameType, FunctionType

from . import sources
from .problems import suggest

_IMPORTS = {
    "dlt": "import dlt",
    "dp": "from pyspark import pipelines as dp",
    "fmlv": "import fmlv",
    "F": "from pyspark.sql import functions as F",
    "f": "from pyspark.sql import functions as f",
    "T": "from pyspark.sql import types as T",
    "pd": "import pandas as pd",
    "np": "import numpy as np",
    "datetime": "from datetime import datetime",
    "timedelta": "from datetime import timedelta",
    "Decimal": "from decimal import Decimal",
    "reduce": "from functools import reduce",
    "spark": "from databricks.sdk.runtime import spark",
    "dbutils": "from databricks.sdk.runtime import dbutils",
    "display": "from databricks.sdk.runtime import display",
    **{name: f"import {name}" for name in ("json", "math", "os", "random", "re", "sys", "time")},
}
_LIBRARIES = ("pyspark.sql.functions", "pyspark.sql.types", "pyspark.sql")
# Python has these too, so without their import there is no NameError to say what is missing.
_ALSO_BUILT_IN = ("sum", "min", "max", "round", "abs")
_NEED_A_CLUSTER = {
    "pyspark": "Lakeloom has no Spark, and provides only `pyspark.sql`, `.pipelines`, `.testing` and `.errors`",
    "databricks": "without a workspace, there is only: from databricks.sdk.runtime import spark, dbutils",
}
_NO_CODE = ("lakehouse", "volumes", "dbfs", "Files", "node_modules", *sources.PACKAGE_FOLDERS)
_PACKAGES = {"yaml": "pyyaml", "sklearn": "scikit-learn", "dateutil": "python-dateutil", "PIL": "pillow"}
#: The way out for a package that the browser lacks.
ADD_A_WHEEL = "whoever hosts this site can add its wheel to the folder `packages`; or use Lakeloom on your own computer"


def for_error(error: BaseException, frame: FrameType | None) -> list[str]:
    """`frame` is the user's innermost one."""
    text = str(error)
    if isinstance(error, ModuleNotFoundError) and error.name:
        return _missing_module(error.name)
    if isinstance(error, NameError) and frame and (match := re.match(r"name '(\w+)' is not defined", text)):
        return _missing_name(match[1], frame)
    if match := re.match(r"cannot import name '(?P<name>\w+)' from '(?P<module>[\w.]+)'", text) or re.match(
        r"module '(?P<module>[\w.]+)' has no attribute '(?P<name>\w+)'", text
    ):
        return suggest(match["name"], dir(sys.modules.get(match["module"])))
    if isinstance(error, ImportError) and "relative import" in text:
        return ["leave out the dots: imports look in this file's folder, and in each one above it"]
    if isinstance(error, OSError) and str(error.filename).startswith("dbfs:/"):
        return [f"Python's own functions spell it `/dbfs/{str(error.filename)[5:].lstrip('/')}`"]
    if type(error).__name__ == "BdbQuit":
        return ["the debugger has ended the code, or has had no keyboard to read"]
    if isinstance(error, EOFError) and "reading a line" in text:
        return ["there is no line to read; make the value a parameter, and read it with `spark.conf.get`"]
    if isinstance(error, (TypeError, AttributeError)) and frame:
        return _mistaken_built_in(frame)
    return []


def for_syntax_error(error: SyntaxError) -> list[str]:
    if re.match(r"\s*(CREATE|SELECT|INSERT|APPLY|WITH)\s", error.text or "", re.IGNORECASE):
        return ["this looks like SQL, which belongs in a .sql file, a `%sql` cell or `spark.sql(...)`"]
    if (error.text or "").lstrip().startswith("%"):
        return ["a command such as `%sql` or `%run` must start its cell"]
    return []


def for_keyword(function: str, keyword: str) -> list[str]:
    """The call never began, so the traceback has only the function's name. Before Python 3.10 it lacks the class."""
    name = "__qualname__" if sys.version_info >= (3, 10) else "__name__"
    codes = [it.__code__ for it in gc.get_objects() if type(it) is FunctionType and getattr(it, name) == function]
    known = {it: None for code in codes for it in code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]}
    listed = ", ".join(it for it in known if it != "self")
    return suggest(keyword, known) or [f"it takes: {listed}"] * bool(listed)


def _missing_name(name: str, frame: FrameType) -> list[str]:
    if name == "_sqldf":
        return ["it has the rows of the last SQL cell, and none has given any yet"]
    lines = (f"from {it} import {name}" for it in _LIBRARIES if name in _exports(it))
    if line := _IMPORTS.get(name) or next(lines, None):
        return [f"add at the top of the file: {line}"]
    return suggest(name, [*frame.f_locals, *frame.f_globals, *dir(builtins)])


def _exports(library: str) -> list[str]:
    module = import_module(library)
    return list(getattr(module, "__all__", dir(module)))


def _missing_module(name: str) -> list[str]:
    package, _, inner = name.partition(".")
    if package in _NEED_A_CLUSTER:
        return [_NEED_A_CLUSTER[package]]
    parent = sys.modules.get(name.rpartition(".")[0])
    folders = getattr(parent, "__path__", []) if inner else filter(sources.is_users_folder, sys.path)
    files = [file.removesuffix(".py") for folder in folders if os.path.isdir(folder) for file in os.listdir(folder)]
    if (close := suggest(name.rpartition(".")[2], files)) or inner:
        return close
    if folder := _folder_of_own(package):
        return [f"it is the project's own, in {folder}; add to pipeline.yml: root_path: {folder}"]
    if sys.platform == "emscripten":
        return ["if this site serves it under another name, add: %pip install NAME", ADD_A_WHEEL]
    return [f"if it is a package, install it: python3 -m pip install {_PACKAGES.get(package, package)}"]


def _folder_of_own(package: str) -> str | None:
    """The project's folder that has a module of this name."""
    for folder, folders, files in os.walk(sources.root):
        folders[:] = sorted(it for it in folders if it not in _NO_CODE and not it.startswith("."))
        inner = os.path.join(folder, package)
        is_package = package in folders and any(file.endswith(".py") for file in os.listdir(inner))
        if is_package or f"{package}.py" in files:
            return os.path.relpath(folder, sources.root).replace(os.sep, "/")
    return None


def _mistaken_built_in(frame: FrameType) -> list[str]:
    from .bytecode import globals_read

    used = [name for name in _ALSO_BUILT_IN if name in globals_read(frame.f_code) and name not in frame.f_globals]
    return [f"`{it}` is Python's own here; for Spark's, add: from pyspark.sql.functions import {it}" for it in used]
