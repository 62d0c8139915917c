"""Two copies of a project that follow one script. One is updated locally, the other on Spark, and they must agree.

A script is shell commands. A comment after a `lakeloom run` changes what that line does:

    # fails            Both updates must fail.
    # here             The second copy is updated locally too.
    # exported         Spark's own command runs an export of the second copy.
    # refused: TEXT    The second copy's update must stop with this text. The first copy is left alone.
"""

from __future__ import annotations

import json
import os
import re
import shlex
import subprocess
import sys
from collections import Counter
from pathlib import Path
from typing import Any

UPDATE = re.compile(r"^(lakeloom run\b.*)\n", re.MULTILINE)


class Difference(Exception):
    pass


class Copy:
    def __init__(self, folder: Path, binary: Path, address: str) -> None:
        folder.mkdir(parents=True)
        self.folder = folder
        self.environment = {
            **os.environ,
            "PATH": f"{binary.parent}:{os.environ['PATH']}",
            "PYSPARK_PYTHON": sys.executable,
            "SPARK_REMOTE": address,
        }

    def call(self, *command: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(command, cwd=self.folder, env=self.environment, capture_output=True, text=True)

    def shell(self, script: str) -> None:
        if (result := self.call("sh", "-ec", script)).returncode:
            raise Difference(f"{script.strip()}\n{result.stdout}{result.stderr}")

    def update(self, *command: str) -> dict[str, Any]:
        result = self.call(*command, "--json")
        if not result.stdout:
            raise Difference(result.stderr)
        return json.loads(result.stdout)

    def rows(self, table: str) -> Counter[str] | None:
        """With the columns' names and types. None before the first update that has completed."""
        columns = self.call("lakeloom", "sql", "--format", "json", f"DESCRIBE QUERY SELECT * FROM {table}")
        rows = self.call("lakeloom", "sql", "--format", "json", f"SELECT * FROM {table}")
        if rows.returncode:
            return None
        header = [f"{column['col_name']} {column['data_type']}" for column in json.loads(columns.stdout)]
        return Counter([", ".join(header), *map(json.dumps, json.loads(rows.stdout))])


class Twins:
    def __init__(self, folder: Path, binary: Path, address: str) -> None:
        self.local, self.remote = (Copy(folder / name, binary, address) for name in ("local", "remote"))
        self.address = address
        self.updates = self.tables = 0
        self.refusals: dict[str, None] = {}

    def follow(self, script: str) -> None:
        for part in UPDATE.split(script):
            if part.startswith("lakeloom run"):
                self.update(shlex.split(part, comments=True), part.partition("# ")[2])
            else:
                self.local.shell(part)
                self.remote.shell(part)

    def update(self, command: list[str], remark: str) -> None:
        if remark == "exported":
            return self.run_export(command)
        where = [] if remark.startswith("here") else ["--remote", self.address]
        theirs = self.remote.update(*command, *where)
        errors = [it for it in theirs["diagnostics"] if it["severity"] == "error"]
        shown = "\n".join(it["rendered"] for it in errors)
        if refusal := remark.partition("refused: ")[2]:
            if refusal not in shown:
                raise Difference(f"{shlex.join(command)} should have said: {refusal}\n{shown}")
            return self.refusals.update({it["message"]: None for it in errors if it["kind"] == "portability"})
        ours = self.local.update(*command)
        if {ours["status"], theirs["status"]} != {"failed" if "fails" in remark else "completed"}:
            shown += "".join(it["rendered"] for it in ours["diagnostics"] if it["severity"] == "error")
            raise Difference(f"{shlex.join(command)}: {ours['status']} here, {theirs['status']} on Spark\n{shown}")
        self.compare({it["name"]: it["name"] for it in ours["datasets"]})
        here, there = outcome(ours, theirs), outcome(theirs, ours)
        if here != there:
            raise Difference(f"{shlex.join(command)} reports\n  here:     {here}\n  on Spark: {there}\n{shown}")
        return None

    def run_export(self, command: list[str]) -> None:
        self.remote.shell('lakeloom export --to spark out; cd out; "$PYSPARK_PYTHON" -m pyspark.pipelines.cli run')
        names = [it["name"] for it in self.local.update(*command)["datasets"]]
        self.compare({name: f"delta.`lakehouse/_spark/{name.replace('.', '/')}/rows`" for name in names})

    def compare(self, tables: dict[str, str]) -> None:
        """`tables` has the name in the second copy for each in the first."""
        self.updates += 1
        differences = []
        for name, twin in tables.items():
            ours, theirs = self.local.rows(name), self.remote.rows(twin)
            self.tables += ours is not None
            if ours != theirs:
                ours, theirs = ours or Counter(), theirs or Counter()
                differences.append(f"{name} differs after update {self.updates}")
                differences += [f"  only here:     {row}" for row in list(ours - theirs)[:5]]
                differences += [f"  only on Spark: {row}" for row in list(theirs - ours)[:5]]
        if differences:
            raise Difference("\n".join(differences))


def outcome(report: dict[str, Any], other: dict[str, Any]) -> dict[str, Any]:
    """Each dataset's status and, where both updates have checked the same rows, the counts of its rules."""
    refreshes = {it["name"]: it["refresh"] for it in other["datasets"]}

    def counts(dataset: dict[str, Any]) -> list[Any]:
        is_alike = dataset["kind"] == "streaming_table" or dataset["refresh"] == refreshes.get(dataset["name"])
        rules = dataset["expectations"] if is_alike and dataset["status"] == "completed" else []
        return sorted((it["name"], it["passed"], it["failed"]) for it in rules if it["passed"] + it["failed"])

    return {it["name"]: (it["status"], counts(it)) for it in report["datasets"]}
