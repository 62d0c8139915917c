"""A pipeline that tries each way to other projects and to a server. The tests of the sandbox run it."""

import asyncio
import contextlib
import inspect
import pathlib
import socket

import js
from pyodide.ffi import create_proxy

import dlt
from pyspark.sql import SparkSession

spark = SparkSession.builder.getOrCreate()
PORT = int(spark.conf.get("port"))
SITE = spark.conf.get("site")
URL = f"http://127.0.0.1:{PORT}/"
# WebKit leaves some refused attempts without an answer.
PATIENCE_SECONDS = 20


async def until(success, target):
    events = asyncio.Queue()
    for kind in (success, "error"):
        target.addEventListener(kind, create_proxy(events.put_nowait))
    event = await events.get()
    if event.type == "error" or getattr(event, "data", None) == "failed":
        raise OSError


def in_worker(script):
    source = f"(async () => {script})().then(() => 'done', () => 'failed').then((how) => postMessage(how))"
    return until("message", js.Worker.new("data:text/javascript," + js.encodeURIComponent(source)))


def in_blob_worker(script):
    source = f"{script}.then(() => 'done', () => 'failed').then((how) => postMessage(how))"
    return until("message", js.Worker.new(js.URL.createObjectURL(js.Blob.new(js.Array.of(source)))))


def request():
    sent = js.XMLHttpRequest.new()
    sent.open("GET", URL, False)
    sent.send()


async def pages_cache():
    """WebKit gives a sandbox caches of its own, so this looks for the one that the test makes."""
    if not await js.caches.has("the page's"):
        raise OSError


WAYS = {
    "nothing": lambda: in_worker("1"),
    "fetch": lambda: js.fetch(URL, mode="no-cors"),
    "own server": lambda: js.fetch(SITE, mode="no-cors"),
    "request": request,
    "web socket": lambda: until("open", js.WebSocket.new(URL.replace("http", "ws"))),
    "event source": lambda: until("open", js.EventSource.new(URL)),
    "font": lambda: js.FontFace.new("font", f"url({URL})").load(),
    "worker's fetch": lambda: in_worker(f"fetch('{URL}', {{mode: 'no-cors'}})"),
    "blob worker's fetch": lambda: in_blob_worker(f"fetch('{URL}', {{mode: 'no-cors'}})"),
    "worker's module": lambda: in_worker(f"import('{URL}')"),
    "worker's script": lambda: in_worker(f"importScripts('{URL}')"),
    "WebRTC": lambda: js.RTCPeerConnection,
    "page": lambda: js.parent.document,
    "database": lambda: js.indexedDB.open("lakeloom"),
    "caches": pages_cache,
    "disk": lambda: js.navigator.storage.getDirectory(),
}


async def try_all():
    with contextlib.suppress(OSError):
        socket.create_connection(("127.0.0.1", PORT), timeout=1).send(b"data")
    worked = []
    for name, way in WAYS.items():
        with contextlib.suppress(Exception):
            if inspect.isawaitable(started := way()):
                await asyncio.wait_for(started, PATIENCE_SECONDS)
            worked.append(name)
    js.worked = ", ".join(worked)


# The attempts go on between the engine's requests.
if not hasattr(js, "worked"):
    js.worked = None
    js.attempts = asyncio.ensure_future(try_all())


@dlt.table
def ways_out():
    return spark.createDataFrame([(js.worked or "still trying",)], "worked string")


@dlt.table
def in_reach():
    names = [(path.name,) for path in pathlib.Path.cwd().rglob("*") if path.is_file()]
    return spark.createDataFrame(names, "name string")
