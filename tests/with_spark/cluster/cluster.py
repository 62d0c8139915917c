"""A standalone Spark cluster on loopback: a master, two workers, and Spark Connect with Delta Lake."""

from __future__ import annotations

import contextlib
import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import pyspark

HOST = "127.0.0.1"
WORKERS = 2
#: The tables are tiny, so the JVM's time goes into compiling.
QUICK_START = "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=256m -XX:+UseSerialGC"


def free_port() -> int:
    with socket.create_server((HOST, 0)) as server:
        return server.getsockname()[1]


@contextlib.contextmanager
def serving(log: Path, port: int, *command: str) -> Iterator[None]:
    """Runs one of Spark's programs, from when it listens on `port`."""
    home = Path(pyspark.__file__).parent
    environment = {
        **os.environ,
        "SPARK_HOME": str(home),
        "SPARK_LOCAL_IP": HOST,
        "SPARK_LOCAL_HOSTNAME": HOST,
        "SPARK_DAEMON_JAVA_OPTS": f"{QUICK_START} -Dspark.master.rest.enabled=false",
        "PYSPARK_PYTHON": sys.executable,
    }
    with log.open("w") as output:
        process = subprocess.Popen(
            [home / "bin" / command[0], *command[1:]],
            cwd=log.parent,
            env=environment,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    try:
        while not listens(port):
            if process.poll() is not None:
                raise RuntimeError(f"Spark did not start; see {log}")
            time.sleep(0.5)
        yield
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


def daemon(folder: Path, name: str, port: int, *arguments: str) -> contextlib.AbstractContextManager[None]:
    """A master or a worker."""
    program = f"org.apache.spark.deploy.{name}.{name.capitalize()}"
    places = ["--host", HOST, "--port", str(port), "--webui-port", str(free_port())]
    return serving(folder / f"{name}-{port}.log", port, "spark-class", program, *places, *arguments)


def connect_server(folder: Path, port: int, master: str) -> contextlib.AbstractContextManager[None]:
    jars = f"{os.environ['DELTA_JARS']}/*"
    settings = {
        "spark.connect.grpc.binding.address": HOST,
        "spark.connect.grpc.binding.port": port,
        "spark.ui.enabled": "false",
        "spark.driver.memory": "3g",
        "spark.driver.extraClassPath": jars,
        "spark.executor.extraClassPath": jars,
        "spark.driver.extraJavaOptions": QUICK_START,
        "spark.executor.extraJavaOptions": QUICK_START,
        "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
        "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
        "spark.sql.shuffle.partitions": WORKERS,
        "spark.sql.sources.parallelPartitionDiscovery.parallelism": WORKERS,
        "spark.databricks.delta.snapshotPartitions": 1,
        "spark.sql.codegen.wholeStage": "false",
        "spark.sql.codegen.factoryMode": "NO_CODEGEN",
        "spark.sql.artifact.isolation.enabled": "false",
        "spark.log.level": "WARN",
        "spark.scheduler.minRegisteredResourcesRatio": 1,
        "spark.cores.max": WORKERS,
    }
    options = [f"--conf={key}={value}" for key, value in settings.items()]
    program = ["--class", "org.apache.spark.sql.connect.service.SparkConnectServer", "spark-internal"]
    return serving(folder / "connect.log", port, "spark-submit", "--master", master, *options, *program)


@contextlib.contextmanager
def cluster(folder: Path) -> Iterator[str]:
    """Gives the address of Spark Connect. The logs go to `folder`."""
    folder.mkdir(parents=True)
    with contextlib.ExitStack() as running:
        running.enter_context(daemon(folder, "master", port := free_port()))
        master = f"spark://{HOST}:{port}"
        for worker in range(WORKERS):
            resources = ["--cores", "1", "--memory", "1g", "--work-dir", str(folder / f"work-{worker}")]
            running.enter_context(daemon(folder, "worker", free_port(), *resources, master))
        running.enter_context(connect_server(folder, port := free_port(), master))
        yield f"sc://{HOST}:{port}"
