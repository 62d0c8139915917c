"""A Lakeloom project, driven through the command line."""

from __future__ import annotations

import json
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from . import measure


class Failure(Exception):
    """Lakeloom failed, or an engine's result is not DuckDB's."""


@dataclass(frozen=True)
class Update:
    seconds: float
    peak_bytes: int
    refreshes: dict[str, str]


class Project:
    def __init__(self, binary: Path, folder: Path, *, keep: bool, memory: str | None) -> None:
        self.folder = folder
        self._command = [str(binary), "-C", str(folder)]
        if memory:
            self._command += ["--conf", f"lakeloom.memory={memory}"]
        self._keep = keep
        (folder / "transformations").mkdir(parents=True)

    def define(self, pipeline: str) -> None:
        (self.folder / "transformations" / "pipeline.sql").write_text(pipeline)

    def sql(self, statements: str) -> str:
        return _output([*self._command, "sql", "--format", "csv", statements])

    def first_row(self, query: str) -> list[str]:
        return self.sql(query).splitlines()[1].split(",")

    def time_query(self, query: str) -> Update:
        measured = self._measure("sql", "--format", "csv", query)
        return Update(measured["seconds"], measured["peak_bytes"], refreshes={})

    def time_why(self, dataset: str, condition: str) -> Update:
        measured = self._measure("why", dataset, "--where", condition)
        if "Not known" in measured["output"]:
            raise Failure(f"the answer has a gap\n{measured['output']}")
        return Update(measured["seconds"], measured["peak_bytes"], refreshes={})

    def update(self) -> Update:
        measured = self._measure("run", "--json")
        datasets = json.loads(measured["output"])["datasets"]
        refreshes = {dataset["name"].split(".")[-1]: dataset["refresh"] for dataset in datasets}
        return Update(measured["seconds"], measured["peak_bytes"], refreshes)

    def last_update(self) -> Update:
        """An update uses up its changes, so to profile it takes a copy from before."""
        if self._keep:
            shutil.copytree(self.folder, self.folder.with_suffix(".before"))
        return self.update()

    def run_notebook(self, path: str) -> tuple[list[dict[str, Any]], int]:
        """The report of each cell, and the peak memory in bytes."""
        measured = self._measure("exec", "--json", path)
        return json.loads(measured["output"])["cells"], measured["peak_bytes"]

    def _measure(self, *arguments: str) -> Any:
        return json.loads(_output([sys.executable, measure.__file__, *self._command, *arguments]))


def _output(command: list[str]) -> str:
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise Failure(f"Lakeloom ended with status {done.returncode}\n{done.stderr}{done.stdout}")
    return done.stdout
