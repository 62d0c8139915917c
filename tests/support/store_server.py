#!/usr/bin/env python3
"""Serves an object store on loopback until standard input closes: MinIO for `s3`, Azurite for `azure`.

Once it is ready, one line of JSON gives the `url` of its bucket and the `env` with which a client reaches it.
"""

from __future__ import annotations

import argparse
import base64
import fcntl
import hmac
import json
import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from email.utils import formatdate
from http.client import HTTPConnection
from pathlib import Path

MINIO = "minio-server=2025.01.20.14.49.07"
AZURITE = "azurite@3.35.0"  # Later ones need Node.js 22.
CACHE = Path(os.environ.get("LAKELOOM_CACHE") or Path.home() / ".cache/lakeloom")
HOST = "127.0.0.1"
BUCKET = "lake"
STARTUP_SECONDS = 120


@dataclass
class Store:
    command: list[str]
    server_env: dict[str, str]
    prepare: Callable[[], bool]  # Tried until it says that the bucket is ready.
    url: str
    client_env: dict[str, str]


def minio(folder: Path, port: int) -> Store:
    user, password = "lakeloom-test-key", "lakeloom-test-secret"
    prefix = install(MINIO, ["micromamba", "create", "--yes", "--quiet", "--channel", "conda-forge"])
    # MinIO takes each folder for a bucket.
    (folder / BUCKET).mkdir(exist_ok=True)
    return Store(
        command=[f"{prefix}/bin/minio", "server", "--address", f"{HOST}:{port}", "--config-dir", ".config", "."],
        server_env={
            "MINIO_ROOT_USER": user,
            "MINIO_ROOT_PASSWORD": password,
            "MINIO_BROWSER": "off",
            "MINIO_CALLHOME_ENABLE": "off",
            "MINIO_UPDATE": "off",
        },
        prepare=lambda: status(port, "GET", "/minio/health/cluster", {}) == 200,
        url=f"s3://{BUCKET}",
        client_env={
            "AWS_ACCESS_KEY_ID": user,
            "AWS_SECRET_ACCESS_KEY": password,
            "AWS_REGION": "us-east-1",
            "AWS_ENDPOINT_URL": f"http://{HOST}:{port}",
            "AWS_ALLOW_HTTP": "true",
        },
    )


def azurite(folder: Path, port: int) -> Store:
    account, key = "devstoreaccount1", b"lakeloom-test-secret"
    encoded_key = base64.b64encode(key).decode()
    prefix = install(AZURITE, ["npm", "install", "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error"])

    def create_container() -> bool:
        path = f"/{account}/{BUCKET}"
        headers = {"x-ms-date": formatdate(usegmt=True), "x-ms-version": "2023-11-03"}
        # Shared Key signs the verb, eleven standard headers, Azure's own headers and the resource.
        signed = ["PUT", *[""] * 11, *map(":".join, headers.items()), f"/{account}{path}", "restype:container"]
        signature = base64.b64encode(hmac.digest(key, "\n".join(signed).encode(), "sha256")).decode()
        headers["Authorization"] = f"SharedKey {account}:{signature}"
        return status(port, "PUT", f"{path}?restype=container", headers) in (201, 409)

    return Store(
        command=[
            f"{prefix}/node_modules/.bin/azurite-blob",
            *["--blobHost", HOST, "--blobPort", str(port), "--location", str(folder)],
            *["--disableTelemetry", "--skipApiVersionCheck"],
        ],
        server_env={"AZURITE_ACCOUNTS": f"{account}:{encoded_key}"},
        prepare=create_container,
        url=f"abfss://{BUCKET}@{account}.dfs.core.windows.net",
        client_env={
            "AZURE_STORAGE_ACCOUNT_NAME": account,
            "AZURE_STORAGE_ACCOUNT_KEY": encoded_key,
            "AZURE_STORAGE_ENDPOINT": f"http://{HOST}:{port}/{account}",
            "AZURE_ALLOW_HTTP": "true",
            # Azurite ignores where a listing should start, and only a client that expects an emulator makes up for it.
            "AZURE_STORAGE_USE_EMULATOR": "true",
            "AZURITE_BLOB_STORAGE_URL": f"http://{HOST}:{port}",
        },
    )


def install(package: str, installer: list[str]) -> Path:
    """The package's folder in the cache. Of several tests that start at once, one installs it."""
    prefix = CACHE / package.replace("=", "-").replace("@", "-")
    CACHE.mkdir(parents=True, exist_ok=True)
    with open(f"{prefix}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (prefix / "installed").exists():
            command = [*installer, "--prefix", str(prefix), package]
            subprocess.run(command, stdin=subprocess.DEVNULL, stdout=sys.stderr, check=True)
            (prefix / "installed").touch()
    return prefix


def free_port() -> int:
    with socket.create_server((HOST, 0)) as listener:
        return int(listener.getsockname()[1])


def status(port: int, method: str, path: str, headers: dict[str, str]) -> int | None:
    """The server's answer, or None while it does not listen."""
    connection = HTTPConnection(HOST, port, timeout=5)
    try:
        connection.request(method, path, headers=headers)
        return connection.getresponse().status
    except OSError:
        return None
    finally:
        connection.close()


def serve(store: Store, folder: Path) -> None:
    log = folder / "server.log"
    env = {"PATH": os.environ["PATH"], "HOME": str(folder), **store.server_env}
    with log.open("w") as output:
        server = subprocess.Popen(
            store.command, cwd=folder, env=env, stdin=subprocess.DEVNULL, stdout=output, stderr=output
        )
    try:
        deadline = time.monotonic() + STARTUP_SECONDS
        while not store.prepare():
            if server.poll() is not None or time.monotonic() > deadline:
                sys.exit(f"{store.command[0]} did not start:\n{log.read_text()}")
            time.sleep(0.05)
        print(json.dumps({"url": store.url, "env": store.client_env}), flush=True)
        sys.stdin.read()
    finally:
        server.kill()
        server.wait()


def main() -> None:
    stores = {"s3": minio, "azure": azurite}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=stores)
    parser.add_argument("folder", type=Path, help="for the server's data and its server.log")
    arguments = parser.parse_args()
    folder = arguments.folder.resolve()
    folder.mkdir(parents=True, exist_ok=True)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    serve(stores[arguments.kind](folder, free_port()), folder)


if __name__ == "__main__":
    main()
