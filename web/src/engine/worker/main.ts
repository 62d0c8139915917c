// Runs inside the sandbox, with no network and no storage. All that it knows comes over one port.

import init, { BrowserEngine } from "../../../wasm/lakeloom_wasm";
import type { FromWorker, LoadPython, ToWorker } from "../messages";
import { wasmFrom } from "./delivery";
import { Interrupt } from "./interrupt";
import { Ledger } from "./ledger";
import { type Python, startPython } from "./python";

const EXIT = '{"type":"exit"}';
/** How Python's question starts when it is about to look at files. */
const ABOUT_FILES = '{"type": "mounts"';

let engine: BrowserEngine;
let ledger: Ledger;
let send: (message: FromWorker) => void;
const interrupt = new Interrupt();
/** Each lasting session has a Python of its own, since checking the pipeline starts one afresh. */
const pythons = new Map<string, Python>();
let sparePython: Promise<Python>;
/** The name of the Python that the request under way uses. */
let pythonName = "";
/** The order that the engine is waiting for Python to carry out. */
let firstOrder: string;
let hasToldPython = false;
/** Whether the engine is in the middle of a query, where it can take no other call. */
let isInEngine = false;

onmessage = ({ ports: [port, interrupts] }) => {
  if (!port || !interrupts) return;
  const helper = interrupt.start(interrupts);
  send = (message) => port.postMessage(message);
  port.onmessage = ({ data }: MessageEvent<ToWorker | LoadPython>) => {
    if (data.type === "load_python") {
      sparePython = startPython(data.code, shouldInterruptPython);
      return;
    }
    Promise.all([answer(data), helper]).then(
      ([reply]) => send(reply),
      (error) => send({ type: "crashed", reason: String(error) }),
    );
  };
};

async function answer(message: ToWorker): Promise<FromWorker> {
  switch (message.type) {
    case "start":
      await init({ module_or_path: wasmFrom(message.wasm) });
      engine = new BrowserEngine();
      ledger = new Ledger(engine);
      return { type: "started" };
    case "request":
      pythonName = message.python;
      if (message.endsPython) pythons.delete(pythonName);
      hasToldPython = false;
      await interrupt.watch(message.number);
      ledger.apply(message.changes);
      firstOrder = inEngine(() =>
        engine.start(
          message.json,
          (json: string) => send({ type: "event", json }),
          (json: string) => python().call(json),
          interrupt.isRequested,
        ),
      );
      return firstOrder === EXIT ? response(undefined) : { type: "needs_python" };
    case "start_python":
      pythons.set(pythonName, await sparePython);
      return { type: "started" };
    case "serve":
      python().files.apply(message.changes);
      for (const wheel of message.wheels) python().install(wheel);
      python().serve(exchange, firstOrder);
      return response(python());
  }
}

function python(): Python {
  const running = pythons.get(pythonName);
  if (!running) throw new Error("Python is not running");
  return running;
}

function exchange(json: string): string {
  ledger.pullFrom(python().files);
  if (json.startsWith(ABOUT_FILES)) ledger.pushTo(python().files);
  return inEngine(() => engine.resume(json));
}

function inEngine(work: () => string): string {
  isInEngine = true;
  try {
    return work();
  } finally {
    isInEngine = false;
  }
}

/** Code that catches the interrupt loses its worker, so what is committed goes to the page first. */
function shouldInterruptPython(): boolean {
  if (hasToldPython || !interrupt.isRequested()) return false;
  hasToldPython = true;
  if (!isInEngine) send({ type: "kept", changes: ledger.take(python().files) });
  return true;
}

function response(used: Python | undefined): FromWorker {
  return { type: "response", json: engine.response(), changes: ledger.take(used?.files) };
}
