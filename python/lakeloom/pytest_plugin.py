"""The fixtures `spark`, `test_spark` and `dbutils`, on a lakehouse that is thrown away.

pytest loads this wherever Lakeloom is installed, so it starts nothing that no test asks for.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from . import _connection, _modules

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

#: The fixtures that outlast a test and use ours. Their tables stay for as long as they do.
_holders: set[object] = set()
_OURS = {"spark", "test_spark", "dbutils"}
_is_in_use = False


def pytest_addoption(parser: Any) -> None:
    parser.addoption("--lakeloom", action="store_true", help="import Lakeloom's pyspark even if another is installed")
    parser.addini("lakeloom_project", "the folder of the Lakeloom project; it implies --lakeloom")


def pytest_load_initial_conftests(early_config: Any) -> None:
    """A conftest.py may import `pyspark`, and the project's own modules."""
    stated = early_config.getini("lakeloom_project")
    if stated:
        folder = str((early_config.rootpath / stated).resolve())
    else:
        folder = _connection.project_around(early_config.rootpath)
    _connection.default = _connection.Project(folder, is_scratch=True)
    is_wanted = stated or early_config.known_args_namespace.lakeloom
    if is_wanted:
        _modules.prefer()
    # Only the engine knows the project's `root_path`. A test that needs the engine shows what is wrong with it.
    if (is_wanted or _modules.offer()) and _connection.is_project(Path(folder)):
        with suppress(_modules.LakeloomError):
            _open()


def _open() -> SparkSession:
    assert _connection.default
    _connection.connect(_connection.default)
    from pyspark.sql import SparkSession

    return SparkSession.active()


@pytest.fixture(scope="session")
def spark() -> SparkSession:
    """A session on the project, whose tables are gone after each test."""
    global _is_in_use
    _is_in_use = True
    return _open()


@pytest.fixture(scope="session")
def test_spark() -> SparkSession:
    """`spark` under the name that Databricks' tests of pipelines use."""
    global _is_in_use
    _is_in_use = True
    return _open()


@pytest.fixture(scope="session")
def dbutils() -> Any:
    _open()
    from _lakeloom.notebook.utilities import dbutils

    return dbutils


def pytest_fixture_setup(fixturedef: Any) -> None:
    is_ours = getattr(fixturedef.func, "__module__", None) == __name__
    uses_session = _OURS & {fixturedef.argname, *fixturedef.argnames}
    if fixturedef.scope != "function" and uses_session and not is_ours:
        _holders.add(fixturedef)


def pytest_fixture_post_finalizer(fixturedef: Any) -> None:
    _holders.discard(fixturedef)


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_teardown(item: Any) -> Iterator[None]:
    yield
    if _is_in_use and not _holders and _OURS.intersection(getattr(item, "fixturenames", ())):
        _connection.close()
