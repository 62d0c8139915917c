"""Checks that Lakeloom reads what Kafka's producer writes, and writes what Kafka's consumer reads.

Usage: python3 tests/with_kafka BINARY FOLDER_FOR_JARS
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from broker import PASSWORD, USER, Broker, fetch_jars, free_address


class Project:
    def __init__(self, binary, folder):
        self.binary = binary
        self.folder = folder
        (folder / "transformations").mkdir(parents=True)

    def put(self, path, text):
        (self.folder / path).write_text(text)

    def call(self, *arguments):
        return subprocess.run([self.binary, *arguments], cwd=self.folder, capture_output=True, text=True, timeout=60)

    def ok(self, *arguments):
        done = self.call(*arguments)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def error(self, query):
        done = self.call("sql", query)
        assert done.returncode != 0, done.stdout
        return done.stderr

    def rows(self, query):
        return self.ok("sql", "--format", "csv", query).splitlines()[1:]


def reading(servers, topic, options=None):
    given = {"bootstrapServers": servers, "subscribe": topic, "startingOffsets": "earliest", **(options or {})}
    return "read_kafka(" + ", ".join(f"`{key}` => '{value}'" for key, value in given.items()) + ")"


def check_a_table_takes_each_message_once(broker, project):
    source = reading(broker.plain, "clicks", {"maxOffsetsPerTrigger": 7})
    project.put(
        "transformations/a.sql", f"CREATE STREAMING TABLE t AS SELECT int(string(value)) n FROM STREAM {source}"
    )
    for round, codec in enumerate(["none", "gzip", "snappy", "lz4", "zstd"], start=1):
        broker.produce("clicks", [f"k{n}:{n}" for n in range(round * 10 - 10, round * 10)], codec)
        project.ok("run")
        project.ok("run")
        assert project.rows("SELECT n FROM t ORDER BY n") == [str(n) for n in range(round * 10)]


def check_a_stream_starts_at_the_end_by_default(broker, project):
    broker.produce("news", ["a:old"])
    source = reading(broker.plain, "news").replace(", `startingOffsets` => 'earliest'", "")
    project.put("transformations/a.sql", f"CREATE STREAMING TABLE t AS SELECT string(value) v FROM STREAM {source}")
    project.ok("run")
    broker.produce("news", ["a:new"])
    project.ok("run")
    assert project.rows("SELECT * FROM t") == ["new"]


def check_a_sink_puts_each_key_where_kafka_does(broker, project):
    lines = [f"k{n}:{n}" for n in range(12)]
    broker.produce("theirs", lines)
    project.put(
        "copy.py",
        f"""
servers = {{"kafka.bootstrap.servers": "{broker.plain}"}}
rows = spark.readStream.format("kafka").load(subscribe="theirs", startingOffsets="earliest", **servers)
writer = rows.select("key", "value").writeStream.format("kafka").trigger(availableNow=True)
writer.start(topic="ours", checkpointLocation="marks", **servers).awaitTermination()
""",
    )
    project.ok("exec", "copy.py")
    project.ok("exec", "copy.py")
    assert broker.consume("ours", len(lines)) == broker.consume("theirs", len(lines))
    assert project.rows(f"SELECT count(*) FROM {reading(broker.plain, 'ours')}") == [str(len(lines))]


def check_tls_and_sasl(broker, project):
    broker.produce("private", ["a:1"])

    def query(mechanism, password=PASSWORD, is_trusted=True):
        trust = {"kafka.ssl.truststore.type": "PEM", "kafka.ssl.truststore.location": "ca.pem"}
        options = {
            "kafka.security.protocol": "SASL_SSL",
            "kafka.sasl.mechanism": mechanism,
            "kafka.sasl.jaas.config": f'LoginModule required username="{USER}" password="{password}";',
            **(trust if is_trusted else {}),
        }
        return f"SELECT string(value) FROM {reading(broker.secure, 'private', options)}"

    project.put("ca.pem", broker.certificate.read_text())
    assert project.rows(query("PLAIN")) == ["1"]
    assert project.rows(query("SCRAM-SHA-512")) == ["1"]
    assert "the password is wrong" in project.error(query("PLAIN", password="wrong"))
    assert "certificate" in project.error(query("PLAIN", is_trusted=False))


def check_an_unreachable_broker_shows_the_line_for_a_folder(broker, project):
    assert '"kafka://clicks": data/' in project.error(f"SELECT * FROM {reading(free_address(), 'clicks')}")


def main():
    binary, jars = (Path(argument).resolve() for argument in sys.argv[1:])
    fetch_jars(jars)
    checks = {name: check for name, check in globals().items() if name.startswith("check_")}
    with tempfile.TemporaryDirectory() as folder, Broker(jars, Path(folder)).running() as broker:
        for name, check in checks.items():
            check(broker, Project(binary, Path(folder) / name))
            print("ok", name, flush=True)


if __name__ == "__main__":
    main()
