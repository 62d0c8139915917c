"""Finds the `lakeloom` program, and lets this process import the modules that it carries."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from importlib import metadata
from importlib.machinery import ModuleSpec, PathFinder

_NAMES = ("_lakeloom", "delta", "dlt", "fmlv", "notebookutils", "pyspark")


class LakeloomError(RuntimeError):
    """The engine cannot start, or has ended."""


@cache
def program() -> str:
    """The one that was installed with this package, which need not be on the PATH."""
    with suppress(metadata.PackageNotFoundError):
        for file in metadata.files("lakeloom") or ():
            if file.name in ("lakeloom", "lakeloom.exe") and os.path.isfile(str(file.locate())):
                return str(file.locate())
    found = shutil.which("lakeloom")
    if found is None:
        raise LakeloomError("the program `lakeloom` is not on the PATH; install it with `pip install lakeloom`")
    return found


@cache
def _folder() -> str:
    done = subprocess.run([program(), "modules"], capture_output=True, check=False)
    if done.returncode:
        raise LakeloomError(done.stderr.decode(errors="replace"))
    return os.fsdecode(done.stdout.rstrip(b"\r\n"))


class _Finder:
    """Unlike a folder on `sys.path`, it is not passed on to other processes."""

    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None = None, target: object = None) -> ModuleSpec | None:
        return PathFinder.find_spec(name, [_folder()]) if name in _NAMES else None


def offer() -> bool:
    """Makes the modules importable where none of their name is installed. With a real PySpark, it does not."""
    if PathFinder.find_spec("pyspark") is not None:
        return False
    if _Finder not in sys.meta_path:
        sys.meta_path.append(_Finder)
    return True


def prefer() -> None:
    """Makes them come before installed ones."""
    other = sys.modules.get("pyspark")
    if other is not None and "_lakeloom" not in sys.modules:
        raise LakeloomError(
            f"this process has already imported another PySpark, from {os.path.dirname(other.__file__ or '')}\n"
            "call `lakeloom.session()` before the first import of `pyspark`, or run pytest with `--lakeloom`"
        )
    if _Finder in sys.meta_path:
        sys.meta_path.remove(_Finder)
    sys.meta_path.insert(0, _Finder)
