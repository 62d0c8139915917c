// Runs inside the sandbox, with no network and no storage. All that it knows comes over one port.

import init, { BrowserEngine } from "../../../wasm/lakeloom_wasm";
import type { Changes } from "../../project/files";
import type { FromWorker, ToWorker } from "../messages";
import { type Python, startPython } from "./python";

const EXIT = '{"type":"exit"}';

let engine: BrowserEngine;
let python: Python;
/** The order that the engine is waiting for Python to carry out. */
let firstOrder: string;

onmessage = ({ ports: [port] }) => {
  if (!port) return;
  const send = (message: FromWorker): void => port.postMessage(message);
  port.onmessage = ({ data }: MessageEvent<ToWorker>) => {
    answer(data, send).then(send, (error) => send({ type: "crashed", reason: String(error) }));
  };
};

async function answer(message: ToWorker, send: (event: FromWorker) => void): Promise<FromWorker> {
  switch (message.type) {
    case "start": {
      const headers = { "Content-Type": "application/wasm" };
      await init({ module_or_path: new Response(message.wasm, { headers }) });
      engine = new BrowserEngine();
      return { type: "started" };
    }
    case "request":
      for (const path of message.changes.removed) engine.remove(path);
      for (const [path, bytes] of message.changes.written) engine.put(path, bytes);
      firstOrder = engine.start(
        message.json,
        (json: string) => send({ type: "event", json }),
        (json: string) => python.call(json),
      );
      return firstOrder === EXIT ? response() : { type: "needs_python" };
    case "start_python":
      python = await startPython(message.code);
      return { type: "started" };
    case "serve":
      python.mirror(message.changes);
      python.serve((json) => engine.resume(json), firstOrder);
      return response();
  }
}

function response(): FromWorker {
  const json = engine.response();
  const { written, removed } = JSON.parse(engine.changes()) as Record<keyof Changes, string[]>;
  const changes = { written: new Map(written.map((path) => [path, engine.get(path)])), removed };
  return { type: "response", json, changes };
}
