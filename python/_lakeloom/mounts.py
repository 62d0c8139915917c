"""Lets Python's own `open` and `os`, and so `glob`, `pathlib` and pandas, find the platforms' folders."""

from __future__ import annotations

import builtins
import errno
import functools
import io
import os
import posixpath
import sys
from collections.abc import Callable
from typing import Any

from . import engine, sources

_PLATFORM_FOLDERS = ("/Volumes", "/dbfs", "/lakehouse", "/Workspace")
#: The functions of `os` that take a path, each with the number of paths.
_OF_OS = {
    **dict.fromkeys(["access", "chdir", "chmod", "lstat", "remove", "rmdir", "stat", "truncate", "unlink", "utime"], 1),
    **dict.fromkeys(["listdir", "mkdir", "open", "scandir"], 1),
    **dict.fromkeys(["rename", "replace"], 2),
}
#: Those of `os.path` that on Windows do not go through `os.stat`.
_OF_WINDOWS_PATHS = ("exists", "isdir", "isfile", "islink", "lexists")
#: Those for which a mount's own folder must exist, as it always does on the platform.
_NEED_THE_MOUNT = ("listdir", "mkdir", "open", "rename", "replace", "scandir")
#: The folders that DBFS has from the start.
_IN_NEW_DBFS = ("/dbfs/FileStore", "/dbfs/tmp", "/dbfs/mnt")

_folders: dict[str, str | None] = {}
# How many questions had been asked when the folders were last looked up.
_looked_up_at = -1


def install() -> None:
    global _looked_up_at
    _looked_up_at = -1
    if isinstance(builtins.open, _Redirected):
        return
    for name, paths in _OF_OS.items():
        setattr(os, name, _Redirected(getattr(os, name), paths, name in _NEED_THE_MOUNT))
    if sys.platform == "win32":
        for name in _OF_WINDOWS_PATHS:
            setattr(os.path, name, _Redirected(getattr(os.path, name), 1, needs_mount=False))
    opener = _Redirected(builtins.open, 1, needs_mount=True)
    for module in (builtins, io):
        vars(module)["open"] = opener


class _Redirected:
    """It is no function, so that a class that takes it as an attribute makes no method of it."""

    def __init__(self, function: Callable[..., Any], paths: int, needs_mount: bool) -> None:
        functools.update_wrapper(self, function)
        self._function = function
        self._paths = paths
        self._needs_mount = needs_mount

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        __tracebackhide__ = True
        given = arguments[: self._paths]
        found = [local(path, self._needs_mount) for path in given]
        for name in keywords.keys() & {"file", "path", "src", "dst"}:
            keywords[name] = local(keywords[name], self._needs_mount)
        try:
            return self._function(*found, *arguments[self._paths :], **keywords)
        except OSError as error:
            if found and error.filename == found[0] != given[0]:
                error.filename = os.fspath(given[0])
            raise

    # The standard library asks what a function can do by looking it up in sets such as `os.supports_dir_fd`.
    def __eq__(self, other: object) -> bool:
        return other is self or other is self._function

    def __hash__(self) -> int:
        return hash(self._function)

    def __reduce__(self) -> str:
        return str(self._function.__name__)


def folders() -> dict[str, str | None]:
    """The folder of each mount on this machine, if it has one. A UDF gets those of the last look."""
    global _folders, _looked_up_at
    if engine.can_ask() and _looked_up_at != engine.questions_asked:
        found = engine.ask("mounts")
        _folders = {mount: os.path.join(sources.root, it) if it is not None else None for mount, it in found.items()}
        _looked_up_at = engine.questions_asked
    return _folders


def local(path: Any, needs_mount: bool = False) -> Any:
    """The path on this machine for one of a platform. Anything else is given back."""
    text = os.fspath(path) if isinstance(path, os.PathLike) else path
    if not isinstance(text, str):
        return path
    text = text.replace(os.sep, "/")
    if not text.startswith(_PLATFORM_FOLDERS) or _is_real(text):
        return path
    text = posixpath.normpath(text)
    if text.startswith("/dbfs/Volumes/"):
        text = text.removeprefix("/dbfs")
    mounts = folders()
    mount = max((it for it in mounts if f"{text}/".startswith(f"{it}/")), key=len, default=None)
    if mount is None:
        return path
    folder = mounts[mount]
    if folder is None:
        raise OSError(errno.ENOTSUP, "It lies in an object store, which only `dbutils.fs` and `spark` reach", text)
    lasting = _lasting_part(text, mount)
    if needs_mount or text == mount + lasting:
        os.makedirs(folder + lasting, exist_ok=True)
    return folder + text[len(mount) :]


def _lasting_part(path: str, mount: str) -> str:
    """The folders below a mount that need not be made. A volume need not be created, as in queries."""
    parts = path.split("/")
    if mount == "/Volumes" and len(parts) >= len(["", "Volumes", "catalog", "schema", "volume"]):
        return "/" + "/".join(parts[2:5])
    return f"/{parts[2]}" if mount == "/dbfs" and "/".join(parts[:3]) in _IN_NEW_DBFS else ""


def _is_real(path: str) -> bool:
    """A Mac has its disks in /Volumes, and the project may lie in any of these folders."""
    stat = getattr(os.stat, "__wrapped__", os.stat)
    try:
        stat("/".join(path.split("/")[:3]) if path.startswith("/Volumes/") else "")
    except OSError:
        return f"{path}/".startswith(os.path.join(sources.root, ""))
    return True
