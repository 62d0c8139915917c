"""This process's one session: which project is open, and the engine that serves it."""

from __future__ import annotations

import atexit
import os
import shutil
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from . import _modules
from ._modules import LakeloomError
from ._process import Process

#: What shows that a folder is a project's.
_LANDMARKS = ("pipeline.y*ml", "spark-pipeline.y*ml", "databricks.y*ml", "transformations", "lakehouse/_catalog")


class Project(NamedTuple):
    folder: str
    conf: tuple[tuple[str, str], ...] = ()
    now: str | None = None
    #: Whether its tables go to a lakehouse that is thrown away.
    is_scratch: bool = False

    @classmethod
    def of(cls, folder: str | os.PathLike[str], conf: Mapping[str, object], now: str | None) -> Project:
        texts = {key: str(value).lower() if isinstance(value, bool) else str(value) for key, value in conf.items()}
        return cls(os.path.realpath(folder), tuple(texts.items()), now)

    def arguments(self) -> list[str]:
        settings = [f"--conf={key}={value}" for key, value in self.conf]
        return ["-C", self.folder, *settings, *([f"--now={self.now}"] if self.now else [])]


#: The project that the first question opens, if none is open.
default: Project | None = None
#: Whether to print what statements have done, as a SQL cell does.
shows_messages = False

_project: Project | None = None
_process: Process | None = None
_scratch: str | None = None


def is_project(folder: Path) -> bool:
    return any(next(folder.glob(pattern), None) for pattern in _LANDMARKS)


def project_around(start: str | os.PathLike[str]) -> str:
    """The nearest folder at or above `start` that is a project's, or else `start`. A repository ends the search."""
    folder = Path(start).resolve()
    for candidate in (folder, *folder.parents):
        if is_project(candidate):
            return str(candidate)
        if (candidate / ".git").exists():
            break
    return str(folder)


def is_open() -> bool:
    """Under `lakeloom exec`, the engine has started this process, and has its own project open."""
    engine = sys.modules.get("_lakeloom.engine")
    is_served = engine is not None and engine.is_served
    return is_served or (_process is not None and not _process.has_ended)


def connect(project: Project) -> None:
    global _project, _process, _scratch
    if is_open() and _process is None:
        if project != Project(os.path.realpath(sys.modules["_lakeloom.sources"].root)):
            raise LakeloomError("under `lakeloom exec`, the project and its settings are those of the command")
        return
    if is_open() and project == _project:
        return
    close()
    _modules.prefer()
    from _lakeloom import orders

    _scratch = tempfile.mkdtemp(prefix="lakeloom-") if project.is_scratch else None
    process = Process([*project.arguments(), "attend", *([f"--scratch={_scratch}"] if _scratch else [])])
    order = process.first_order()
    _project = project
    _process = process
    orders.attend(project.folder, order["root_path"])
    if "IPython" in sys.modules:
        from . import _ipython

        _ipython.adapt_jupyter()


@atexit.register
def close() -> None:
    """Lets the streams take what is left, and ends the engine."""
    global _process, _scratch
    try:
        if _process and not _process.has_ended and not _scratch:
            sys.modules["pyspark.sql"].SparkSession.active().streams._catch_up()
    finally:
        if _process:
            _process.close()
        if _scratch:
            shutil.rmtree(_scratch, ignore_errors=True)
        _process = None
        _scratch = None


def exchange(message: str) -> str:
    """The engine's answer to a question of `_lakeloom`."""
    from _lakeloom import udfs

    if _process is None and default:
        connect(default)
    if _process is None:
        raise LakeloomError("there is no session; open one with `lakeloom.session()`")
    return _process.exchange(message, udfs.call, _show)


def _show(shown: dict[str, Any]) -> None:
    if "diagnostic" in shown:
        print(shown["diagnostic"], file=sys.stderr)
    elif "printed" in shown:
        print(shown["printed"], end="")
    elif "bundle" not in shown:
        if shows_messages and shown["message"]:
            print(shown["message"])
    elif "IPython" in sys.modules and sys.modules["IPython"].get_ipython():
        sys.modules["IPython.display"].display(shown["bundle"], raw=True)
    else:
        print(shown["bundle"]["text/plain"])
