"""`dbutils.fs` and `notebookutils.fs`. The engine maps their paths, as it does those of a query."""

from __future__ import annotations

from typing import Any, NamedTuple, NoReturn

from pyspark.sql import _engine

from .. import engine
from ..problems import Problem
from .utility import Utility

HEAD_BYTES = 65536

# A store lists only files, so `ls` knows an empty folder only from here.
_made_folders: set[str] = set()


def reset() -> None:
    _made_folders.clear()


class FileNotFound(Problem):
    def __str__(self) -> str:
        """Notebooks look for these words to tell a missing file from other failures."""
        return f"java.io.FileNotFoundException: {self.message}"


class FileInfo(NamedTuple):
    path: str
    name: str
    size: int
    modificationTime: int

    def isDir(self) -> bool:
        return self.name.endswith("/")

    def isFile(self) -> bool:
        return not self.isDir()


class FabricFileInfo(NamedTuple):
    path: str
    name: str
    size: int
    modifyTime: int
    isDir: bool
    isFile: bool


def _ask(question: str, **fields: object) -> Any:
    _engine.before_reading()
    try:
        return engine.ask(question, **fields)
    except Problem as problem:
        if problem.kind == "not_found":
            raise FileNotFound(problem.kind, problem.message, problem.help, problem.remedies) from None
        raise


def _list(path: str) -> list[FabricFileInfo]:
    folder = path.rstrip("/")
    try:
        entries = sorted(_ask("list", path=path), key=lambda it: it["name"])
    except FileNotFound:
        if folder not in _made_folders:
            raise
        entries = []
    is_file = [(it["name"], it["folder"]) for it in entries] == [(path.rpartition("/")[2], False)]
    return [
        FabricFileInfo(
            path if is_file else f"{folder}/{it['name']}",
            it["name"],
            it["size"],
            it["modified"],
            isDir=it["folder"],
            isFile=not it["folder"],
        )
        for it in entries
    ]


class _Files(Utility):
    def head(self, file: str, max_bytes: int = HEAD_BYTES, *, maxBytes: int | None = None) -> str:
        return str(_ask("read", path=file, limit=max_bytes if maxBytes is None else maxBytes))

    def _put(self, file: str, contents: str, overwrite: bool) -> bool:
        if not isinstance(contents, str):
            raise Problem("type", "`put` writes a string", ["convert the value, as with `json.dumps`"])
        _ask("write", path=file, text=contents, overwrite=bool(overwrite))
        return True

    def cp(self, source: str, dest: str, recurse: bool = False) -> bool:
        """A file goes into `dest` if that is a folder that `mkdirs` made."""
        is_into = dest.rstrip("/") in _made_folders and [it.path for it in _list(source)] == [source]
        to = f"{dest.rstrip('/')}/{source.rpartition('/')[2]}" if is_into else dest
        _ask("copy", path=source, to=to, recurse=bool(recurse))
        return True

    def rm(self, dir: str, recurse: bool = False) -> bool:
        made = {it for it in _made_folders if f"{it}/".startswith(f"{dir.rstrip('/')}/")}
        removed = _ask("remove", path=dir, recurse=bool(recurse))
        _made_folders.difference_update(made)
        return bool(removed or made)

    def mkdirs(self, dir: str) -> bool:
        _ask("make_folder", path=dir)
        _made_folders.add(dir.rstrip("/"))
        return True

    def _move(self, source: str, dest: str, recurse: bool) -> bool:
        if f"{dest.rstrip('/')}/".startswith(f"{source.rstrip('/')}/"):
            raise Problem("invalid", f"{source} cannot be moved into itself")
        return self.cp(source, dest, recurse) and self.rm(source, recurse)

    def mount(self, *arguments: object, **keywords: object) -> NoReturn:
        help = ["map the path to a folder, under `paths` in pipeline.yml"]
        raise Problem("unsupported", "mounts are not supported", help)

    unmount = mount

    def mounts(self) -> list[object]:
        """The setting `paths` takes the place of mounts."""
        return []


class DatabricksFiles(_Files):
    def ls(self, path: str) -> list[FileInfo]:
        scheme = "dbfs:" * path.startswith(("/Volumes/", "/FileStore", "/mnt/", "/databricks-datasets"))
        slashed = ((it, "/" * it.isDir) for it in _list(path))
        return [FileInfo(scheme + it.path + slash, it.name + slash, it.size, it.modifyTime) for it, slash in slashed]

    def put(self, file: str, contents: str, overwrite: bool = False) -> bool:
        return self._put(file, contents, overwrite)

    def mv(self, source: str, dest: str, recurse: bool = False) -> bool:
        return self._move(source, dest, recurse)


class FabricFiles(_Files):
    def ls(self, dir: str) -> list[FabricFileInfo]:
        return _list(dir)

    def put(self, file: str, content: str, overwrite: bool = False) -> bool:
        return self._put(file, content, overwrite)

    def exists(self, file: str) -> bool:
        try:
            _list(file)
        except FileNotFound:
            return False
        return True

    def mv(self, src: str, dest: str, create_path: bool = True, overwrite: bool = False) -> bool:
        if not overwrite and self.exists(dest) and [it.path for it in _list(dest)] == [dest]:
            raise Problem("duplicate", f"{dest} already exists", ["add `overwrite=True`"])
        return self._move(src, dest, recurse=True)

    def fastcp(self, src: str, dest: str, recurse: bool = True) -> bool:
        return self.cp(src, dest, recurse)
