"""A real Kafka broker on loopback, with a plain listener and one with TLS and SASL."""

import shutil
import socket
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

USER = "ana"
PASSWORD = "a-test-password"
POM = Path(__file__).with_name("pom.xml")


def free_address():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return f"127.0.0.1:{probe.getsockname()[1]}"


def fetch_jars(folder):
    marker = folder / POM.name
    if marker.exists() and marker.read_text() == POM.read_text():
        return
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    shutil.copy(POM, folder / "fetching.xml")
    goal = ["dependency:copy-dependencies", "-DoutputDirectory=."]
    subprocess.run(["mvn", "--batch-mode", "--quiet", "--file", "fetching.xml", *goal], cwd=folder, check=True)
    (folder / "fetching.xml").rename(marker)


class Broker:
    def __init__(self, jars, folder):
        self.java = ["java", "-Xmx512m", "-XX:TieredStopAtLevel=1", "-cp", f"{jars}/*"]
        self.folder = folder
        self.plain = free_address()
        self.secure = free_address()
        self.certificate = folder / "certificate.pem"

    def tool(self, name, *arguments, given=""):
        command = [*self.java, f"org.apache.kafka.tools.{name}", "--bootstrap-server", self.plain, *arguments]
        return subprocess.run(command, input=given, capture_output=True, text=True, check=True, timeout=120).stdout

    def produce(self, topic, lines, codec="none"):
        """Each line is `key:value`."""
        keyed = ["--property", "parse.key=true", "--property", "key.separator=:"]
        self.tool("ConsoleProducer", "--topic", topic, "--compression-codec", codec, *keyed, given="\n".join(lines))

    def consume(self, topic, count):
        whole = ["--from-beginning", "--max-messages", str(count), "--timeout-ms", "30000"]
        keyed = ["--property", "print.key=true", "--property", "key.separator=:", "--property", "print.partition=true"]
        return sorted(self.tool("consumer.ConsoleConsumer", "--topic", topic, *whole, *keyed).splitlines())

    @contextmanager
    def running(self):
        settings = self.folder / "server.properties"
        settings.write_text(self._settings())
        scram = f"SCRAM-SHA-512=[name={USER},password={PASSWORD}]"
        formatting = ["format", "--cluster-id", "lakeloomlakeloomlakelo", "--config", settings, "--add-scram", scram]
        subprocess.run([*self.java, "kafka.tools.StorageTool", *formatting], check=True, capture_output=True)
        process = subprocess.Popen([*self.java, "kafka.Kafka", settings], stdout=subprocess.DEVNULL)
        try:
            self._wait_for(process)
            yield self
        finally:
            process.kill()
            process.wait()

    def _wait_for(self, process):
        host, port = self.secure.split(":")
        while process.poll() is None:
            with socket.socket() as probe:
                if probe.connect_ex((host, int(port))) == 0:
                    return
            time.sleep(0.2)
        raise SystemExit("the broker did not start")

    def _key_store(self):
        key = self.folder / "key.pem"
        extensions = ["-addext", "subjectAltName=IP:127.0.0.1", "-addext", "basicConstraints=critical,CA:FALSE"]
        request = ["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=broker", *extensions]
        subprocess.run(["openssl", *request, "-keyout", key, "-out", self.certificate], check=True, capture_output=True)
        key.write_text(key.read_text() + self.certificate.read_text())
        return key

    def _settings(self):
        controller = free_address()
        modules = "org.apache.kafka.common.security"
        return f"""
process.roles=broker,controller
node.id=1
controller.quorum.voters=1@{controller}
controller.listener.names=CONTROLLER
listeners=PLAINTEXT://{self.plain},SASL_SSL://{self.secure},CONTROLLER://{controller}
advertised.listeners=PLAINTEXT://{self.plain},SASL_SSL://{self.secure}
listener.security.protocol.map=PLAINTEXT:PLAINTEXT,SASL_SSL:SASL_SSL,CONTROLLER:PLAINTEXT
log.dirs={self.folder}/log
num.partitions=3
offsets.topic.replication.factor=1
offsets.topic.num.partitions=1
group.initial.rebalance.delay.ms=0
ssl.keystore.type=PEM
ssl.keystore.location={self._key_store()}
sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-512
listener.name.sasl_ssl.plain.sasl.jaas.config={modules}.plain.PlainLoginModule required user_{USER}="{PASSWORD}";
listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config={modules}.scram.ScramLoginModule required;
"""
