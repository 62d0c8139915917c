// Serves the wasm build to the Rust tests: one JSON message a line in, one out.
import { readFileSync } from "node:fs";
import process from "node:process";
import { createInterface } from "node:readline";
import { URL } from "node:url";
import { BrowserEngine, initSync } from "../../wasm/lakeloom_wasm.js";

initSync({ module: readFileSync(new URL("../../wasm/lakeloom_wasm_bg.wasm", import.meta.url)) });
const engine = new BrowserEngine();

for await (const line of createInterface({ input: process.stdin })) {
  const { put, bytes, remove, request } = JSON.parse(line);
  if (put) engine.put(put, Uint8Array.from(bytes));
  if (remove) engine.remove(remove);
  process.stdout.write(`${request ? respond(request) : "null"}\n`);
}

function respond(request) {
  const ignore = () => "";
  const first = engine.start(JSON.stringify(request), ignore, ignore, () => false);
  if (first !== '{"type":"exit"}') throw new Error("This bridge runs no Python.");
  return engine.response();
}
