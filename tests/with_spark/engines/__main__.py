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
import their_tables
from lake import Lake

from pyspark.sql import SparkSession

CHECKS: dict[str, Callable[[Lake], None]] = {
    f"{module.__name__}_{name.removeprefix('check_')}": check
    for module in (our_tables, our_vectors, their_tables, refusals)
    for name, check in vars(module).items()
    if name.startswith("check_")
}


def start_spark(folder: Path) -> SparkSession:
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", SPARK_LOCAL_HOSTNAME="localhost", PYSPARK_PYTHON=sys.executable)
    settings = {
        "spark.master": "local[1]",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.log.level": "OFF",
        "spark.driver.extraClassPath": f"{os.environ['DELTA_JARS']}/*",
        "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
        "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
        "spark.sql.sources.default": "delta",
        "spark.sql.ansi.enabled": "false",
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.warehouse.dir": str(folder / "warehouse"),
        # The tables are tiny, so Spark's time goes into tasks and compiling.
        "spark.sql.shuffle.partitions": "1",
        "spark.sql.sources.parallelPartitionDiscovery.parallelism": "1",
        "spark.databricks.delta.snapshotPartitions": "1",
        "spark.sql.codegen.wholeStage": "false",
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=256m -XX:+UseSerialGC",
    }
    return SparkSession.builder.config(map=settings).getOrCreate()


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
