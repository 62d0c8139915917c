"""Runs the scenarios and prints their figures as a Markdown table."""

from __future__ import annotations

import argparse
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from . import both_types, cells, decay, gold, report, scd1, scd2, small_files, star
from .project import Failure, Project

SCENARIOS: dict[str, Callable[[Project, float], report.Result | list[report.Result]]] = {
    "build": star.build,
    "append": star.append,
    "edit-recent": star.edit_recent,
    "edit-scattered": star.edit_scattered,
    "gold": gold.run,
    "scd1-load": scd1.load,
    "scd1": scd1.apply_changes,
    "scd2-load": scd2.load,
    "scd2": scd2.apply_changes,
    "small-files": small_files.load,
    "steady": star.steady,
    "why": star.why,
    "cell": cells.run,
    "both-types-load": both_types.load,
    "both-types": both_types.apply_changes,
    "decay": decay.run,
}
# These are long, or meant for a large scale, so only `--only` runs them.
ON_REQUEST = ["both-types-load", "both-types", "decay"]


def read_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument("--bin", type=Path, required=True, metavar="PATH", help="the lakeloom binary")
    parser.add_argument("--scale", type=float, default=1, help="a multiple of the usual size (default: 1)")
    parser.add_argument("--memory", metavar="SIZE", help="lakeloom.memory, such as 8g (default: Lakeloom's)")
    parser.add_argument(
        "--only",
        type=lambda names: list(dict.fromkeys(names.split(","))),
        default=[name for name in SCENARIOS if name not in ON_REQUEST],
        metavar="NAME,...",
        help=f"some of {', '.join(SCENARIOS)} (default: all but {', '.join(ON_REQUEST)})",
    )
    parser.add_argument(
        "--keep",
        type=Path,
        metavar="DIR",
        help="leave each project in DIR/NAME, and its state before the last timed update in DIR/NAME.before",
    )
    options = parser.parse_args()
    if not options.bin.is_file():
        parser.error(f"there is no binary at {options.bin}")
    if not options.scale > 0:
        parser.error("--scale must be above 0")
    for name in options.only:
        if name not in SCENARIOS:
            parser.error(f"there is no scenario '{name}'; choose from {', '.join(SCENARIOS)}")
        if options.keep and any((options.keep / kept).exists() for kept in (name, f"{name}.before")):
            parser.error(f"{options.keep} already holds the scenario {name}")
    return options


def main() -> None:
    options = read_options()
    print(report.HEADER, flush=True)
    for name in options.only:
        with tempfile.TemporaryDirectory(prefix="lakeloom-bench-") as scratch:
            folder = (options.keep or Path(scratch)).resolve() / name
            project = Project(options.bin.resolve(), folder, keep=bool(options.keep), memory=options.memory)
            try:
                results = SCENARIOS[name](project, options.scale)
            except Failure as failure:
                sys.exit(f"{name}: {failure}")
        for result in results if isinstance(results, list) else [results]:
            print(report.row(name, result), flush=True)


if __name__ == "__main__":
    main()
