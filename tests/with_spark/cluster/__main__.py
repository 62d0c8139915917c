"""Runs pipelines locally and on a Spark cluster, and compares every table after every update."""

from __future__ import annotations

import argparse
import shutil
import sys
import tempfile
import textwrap
import time
import warnings
from pathlib import Path

from cluster import cluster
from scripts import SCRIPTS
from twins import Difference, Twins

from pyspark.sql import SparkSession

warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas")


def agrees(name: str, twins: Twins) -> bool:
    started, problem = time.monotonic(), ""
    try:
        twins.follow(SCRIPTS[name])
    except Difference as difference:
        problem = str(difference)
    work = f"{twins.updates} updates, {twins.tables} tables compared, {time.monotonic() - started:.0f} s"
    details = "".join(f"\n{line}" for line in [*twins.refusals, problem.rstrip()] if line)
    print(f"{'FAILED' if problem else 'ok':6} {name} ({work}){textwrap.indent(details, ' ' * 7)}", flush=True)
    return not problem


def empty_catalog(spark: SparkSession) -> None:
    """The scripts use the same names for their tables."""
    for (schema,) in spark.sql("SHOW SCHEMAS").collect():
        for table in spark.sql(f"SHOW TABLES IN {schema}").collect():
            kind = spark.sql(f"SHOW VIEWS IN {schema} LIKE '{table.tableName}'").count()
            spark.sql(f"DROP {'VIEW' if kind else 'TABLE'} {schema}.{table.tableName}")


def failures(names: list[str], binary: Path, folder: Path, address: str) -> list[str]:
    spark, failed = SparkSession.builder.remote(address).getOrCreate(), []
    for name in names:
        empty_catalog(spark)
        if not agrees(name, Twins(folder / name, binary, address)):
            failed.append(name)
    spark.stop()
    return failed


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/with-spark tests/with_spark/cluster", description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("names", nargs="*", help="runs only these scripts")
    arguments = parser.parse_args()
    names = arguments.names or list(SCRIPTS)
    if not set(names) <= set(SCRIPTS):
        parser.error(f"the scripts are {', '.join(SCRIPTS)}")

    folder = Path(tempfile.mkdtemp(prefix="lakeloom-cluster-"))
    with cluster(folder / "logs") as address:
        failed = failures(names, arguments.binary.resolve(), folder, address)
    print(f"{len(names) - len(failed)} passed, {len(failed)} failed")
    if failed:
        print(f"The projects and Spark's logs are kept in {folder}")
        return 1
    shutil.rmtree(folder)
    return 0


if __name__ == "__main__":
    sys.exit(main())
