"""Holds Spark's own client for `lakeloom run --remote`. Each line of input is an order, and gets one reply."""

from __future__ import annotations

import contextlib
import io
import json
import logging
import os
import select
import socket
import sys
import tempfile
import threading
import warnings
from pathlib import Path
from typing import Any

CONNECT_SECONDS = 10
REPLIES = sys.stdout


class Refusal(Exception):
    """A message, and lines of help."""


def reply(**message: object) -> None:
    print(json.dumps(message), file=REPLIES, flush=True)


class Printed(io.TextIOBase):
    """Passes on what Spark's client prints, which is one write for each event."""

    def write(self, text: str) -> int:
        if text.strip():
            reply(printed=text)
            if not sys.stdin.readline():
                sys.exit()
        return len(text)


def session() -> Any:
    from pyspark.sql import SparkSession

    return SparkSession.builder.config("spark.sql.connect.serverStacktrace.enabled", "false").getOrCreate()


def connect() -> None:
    try:
        import pyspark.pipelines.cli  # noqa: F401
        from pyspark.sql.connect.client import DefaultChannelBuilder
    except ImportError as error:
        raise Refusal(
            f"`--remote` needs Spark's client, which {sys.executable} cannot import: {error}",
            'install it with: pip install "pyspark[pipelines]==4.2.0"',
            "or name a Python that has it in the environment variable PYSPARK_PYTHON",
        ) from error
    address = DefaultChannelBuilder(os.environ["SPARK_REMOTE"])
    port = int(address.endpoint.split(":")[-1])
    # The client itself would try for ten minutes.
    try:
        socket.create_connection((address.host.strip("[]"), port), CONNECT_SECONDS).close()
    except OSError as error:
        raise Refusal(f"Spark Connect does not answer at {address.endpoint}: {error}") from error
    spark = session()
    if [int(part) for part in spark.version.split(".")[:2]] < [4, 2]:
        raise Refusal(f"this needs Spark 4.2, and {address.endpoint} runs {spark.version}")
    if "DeltaSparkSessionExtension" not in spark.conf.get("spark.sql.extensions", ""):
        raise Refusal(
            f"the Spark at {address.endpoint} has no Delta Lake",
            "start it with Delta's jars, and with these settings:\n"
            "spark.sql.extensions=io.delta.sql.DeltaSparkSessionExtension\n"
            "spark.sql.catalog.spark_catalog=org.apache.spark.sql.delta.catalog.DeltaCatalog",
        )


def sql(text: str) -> list[int | None]:
    return [number for row in session().sql(text).collect() for number in row]


def run(files: dict[str, str], refresh: list[str], full_refresh: list[str]) -> None:
    from pyspark.pipelines import cli

    with tempfile.TemporaryDirectory(prefix="lakeloom-") as folder:
        for path, text in files.items():
            Path(folder, path).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, path).write_text(text)
        with contextlib.redirect_stdout(Printed()):
            spec = Path(folder, "spark-pipeline.yml")
            cli.run(spec, full_refresh=full_refresh, full_refresh_all=False, refresh=refresh, dry=False)


def leave_with_engine() -> None:
    """The client may be waiting for Spark when the engine ends, and with it the other end of its replies."""
    watcher = select.poll()
    watcher.register(REPLIES, 0)
    watcher.poll()
    os._exit(1)


def main() -> None:
    if hasattr(select, "poll"):
        threading.Thread(target=leave_with_engine, daemon=True).start()
    # Every error reaches the user as a reply.
    logging.disable()
    warnings.simplefilter("ignore")
    orders: dict[str, Any] = {"connect": connect, "sql": sql, "run": run}
    reply(done=[])
    for line in iter(sys.stdin.readline, ""):
        order = json.loads(line)
        try:
            reply(done=orders[order.pop("type")](**order) or [])
        except Refusal as refusal:
            reply(failed={"message": refusal.args[0], "help": refusal.args[1:]})
        except Exception as error:
            reply(failed={"message": f"on Spark: {str(error).strip()}", "help": []})


if __name__ == "__main__":
    with contextlib.suppress(KeyboardInterrupt):
        main()
