"""What the cluster is tried with, as scripts for twins.py."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator
from pathlib import Path

from twins import UPDATE

REPOSITORY = Path(__file__).resolve().parents[3]
SHARED = REPOSITORY.parent / "shared"


def examples() -> Iterator[tuple[str, str]]:
    """Each lesson's commands: all of them in SQL, and two updates' worth in Python."""
    for folder in sorted((REPOSITORY / "examples").iterdir()):
        commands = "".join(re.findall(r"^```sh\n(.*?)^```", (folder / "lesson.md").read_text(), re.M | re.S))
        if "--continuous" in commands:
            commands = commands.replace(" --continuous", "") + "lakeloom run\n"
        yield folder.name, f"lakeloom init --example {folder.name}\n{commands}"
        if (folder / "python").is_dir():
            start = "".join(UPDATE.sub(r"\g<0>\0", commands).split("\0")[:2])
            for file in (it.relative_to(folder / "python") for it in folder.glob("python/**/*.py")):
                start = start.replace(str(file.with_suffix(".sql")), str(file))
            yield f"{folder.name}-in-python", f"lakeloom init --example {folder.name} --python\n{start}"


def walkthrough() -> Iterator[tuple[str, str]]:
    """Fabric's lake views on AdventureWorks, which are not part of this repository."""
    scripts, data = (shlex.quote(str(SHARED / it)) for it in ("acceptance/lake-views", "data/adventure-works"))
    commands = [
        f"mkdir -p Files/raw; cp {data}/*.csv Files/raw; cp {scripts}/*.sql .",
        "lakeloom exec load.sql; lakeloom exec views.sql",
        "lakeloom run",
        "lakeloom exec add_day.sql --conf day=15",
        "lakeloom run\n",
    ]
    if SHARED.is_dir():
        yield "walkthrough", "\n".join(commands)


def cases() -> Iterator[tuple[str, str]]:
    return ((path.stem, path.read_text()) for path in sorted((Path(__file__).parent / "cases").iterdir()))


SCRIPTS = dict([*examples(), *walkthrough(), *cases()])
