"""Checks that Lakeloom, Spark with Delta Lake, and Python's deltalake read each other's tables."""

from __future__ import annotations

import argparse
import os
import shutil
import sys
import tempfile
import textwrap
import time
from collections.abc import Callable
from pathlib import Path

import fixtures
import our_tables
import our_vectors
import refusals
import shared_tables
import their_tables
from lake import Lake
from local_spark import start_spark

CHECKS: dict[str, Callable[[Lake], None]] = {
    f"{module.__name__}_{name.removeprefix('check_')}": check
    for module in (our_tables, our_vectors, their_tables, shared_tables, refusals)
    for name, check in vars(module).items()
    if name.startswith("check_")
}


def passes(name: str, lake: Lake) -> bool:
    started, problem = time.monotonic(), None
    try:
        CHECKS[name](lake)
    except Exception as error:
        problem = f"{type(error).__name__}: {error}".split("\n\tat ")[0]  # Without Java's stack.
    print(f"{'FAILED' if problem else 'ok':6} {name} ({time.monotonic() - started:.0f} s)", flush=True)
    if problem:
        print(textwrap.indent(problem.rstrip(), " " * 7), flush=True)
    return not problem


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/with-spark tests/with_spark/engines", description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("names", nargs="*", help="runs only the checks with one of these in their names")
    parser.add_argument("--fixtures", action="store_true", help="rewrites tests/fixtures/written_by_spark instead")
    arguments = parser.parse_args()
    names = [name for name in CHECKS if any(part in name for part in arguments.names or [""])]
    if not names:
        parser.error(f"the checks are {', '.join(CHECKS)}")

    binary, folder = arguments.binary.resolve(), Path(tempfile.mkdtemp(prefix="lakeloom-engines-"))
    spark = start_spark(folder)
    failed = []
    if arguments.fixtures:
        fixtures.write(Lake(binary, spark, folder / "fixtures"))
    else:
        failed = [name for name in names if not passes(name, Lake(binary, spark, folder / name))]
        print(f"{len(names) - len(failed)} passed, {len(failed)} failed")
    spark.stop()
    if failed:
        print(f"Each check's project is kept in {folder}")
        return 1
    shutil.rmtree(folder)
    return 0


if __name__ == "__main__":
    status = main()
    # deltalake can abort while the interpreter shuts down, after its work is done.
    sys.stdout.flush()
    os._exit(status)
