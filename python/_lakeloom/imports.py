"""Lets the user's files import each other."""

from __future__ import annotations

import importlib
import os
import sys
from importlib.machinery import EXTENSION_SUFFIXES, ExtensionFileLoader, FileFinder, PathFinder, SourceFileLoader
from types import CodeType

from . import sources

_path_at_start = list(sys.path)
#: The setting `root_path`.
root_path: str | None = None


class _Uncached(SourceFileLoader):
    """A `__pycache__` would litter the project, and miss an edit that keeps a file's size within one second."""

    def get_code(self, fullname: str) -> CodeType:
        return self.source_to_code(self.get_data(self.path), self.path)


def _finder(folder: str) -> FileFinder:
    if not sources.is_users_folder(os.path.abspath(folder)) or not os.path.isdir(folder):
        raise ImportError
    return FileFinder(os.path.abspath(folder), (ExtensionFileLoader, EXTENSION_SUFFIXES), (_Uncached, [".py"]))


def reset() -> None:
    """The files may have been edited since they were imported."""
    _forget({name for name, module in list(sys.modules.items()) if sources.is_users_module(module)})
    os.chdir(sources.root)
    sys.path[:] = _path_at_start
    sys.path_hooks[:] = [_finder, *(hook for hook in sys.path_hooks if hook is not _finder)]
    for folder in [it for it in sys.path_importer_cache if sources.is_users_folder(it)]:
        del sys.path_importer_cache[folder]
    importlib.invalidate_caches()


def search_from(path: str) -> None:
    """Imports look in the file's folder, and then in the pipeline's root, and then in each folder above the file.

    They come after the standard library, so that a dataset in `calendar.py` does not break `datetime`.
    """
    parts = path.split("/")
    folders = [os.path.join(sources.root, *parts[:depth]) for depth in reversed(range(len(parts)))]
    if root_path is not None:
        folders.insert(1, os.path.normpath(os.path.join(sources.root, root_path)))
    folders = list(dict.fromkeys(folders))
    others = [it for it in sys.path if it not in folders]
    standard = [it for it in others if it in _path_at_start and not it.endswith(sources.PACKAGE_FOLDERS)]
    wanted = [*standard, *folders, *(it for it in others if it not in standard)]
    if sys.path != wanted:
        sys.path[:] = wanted
        _forget({name for name in list(sys.modules) if _has_nearer_namesake(name, folders)})


def _has_nearer_namesake(name: str, folders: list[str]) -> bool:
    """Two folders may each have a `utils.py`."""
    if "." in name or name == "__main__" or not sources.is_users_module(sys.modules[name]):
        return False
    nearest = PathFinder.find_spec(name, folders)
    return nearest is not None and nearest.origin != getattr(sys.modules[name], "__file__", None)


def _forget(packages: set[str]) -> None:
    for name in [it for it in sys.modules if it.partition(".")[0] in packages - {"__main__"}]:
        del sys.modules[name]
