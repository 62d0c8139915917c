// The code that runs in the sandbox, and the page's side of the courier that brings it there.

import loaderUrl from "pyodide/pyodide.mjs?url";
import runtimeUrl from "pyodide/pyodide.asm.mjs?url";
import pyodideUrl from "pyodide/pyodide.asm.wasm?url";
import { libraryUrl, stdlibUrl } from "virtual:python-archives";
import wasmUrl from "../../wasm/lakeloom_wasm_bg.wasm?url";
import type { Errand, Progress } from "./courier";
import CourierWorker from "./courier?worker";
import type { PythonCode } from "./messages";
import workerUrl from "./worker/main?worker&url";

/** Set in vite.config.ts. */
declare const ENGINE_BYTES: number;

export const PYODIDE_URLS = [loaderUrl, runtimeUrl, pyodideUrl, stdlibUrl];

const NO_ENGINE = "The engine could not be downloaded. Check your connection, and try again.";
/** Its files may also be gone, because the site has had a new release since this page loaded. */
const NO_PYTHON = "Python could not be downloaded. Check your connection, and reload the page.";

interface Courier {
  worker: Worker;
  /** Rejects if its own code cannot be fetched. */
  failed: Promise<never>;
}

let courier: Courier | undefined;
let workerCode: string | undefined;

/** The code of the sandbox's worker. */
export async function downloadWorker(): Promise<string> {
  workerCode ??= await fetch(workerUrl)
    .then((response) => (response.ok ? response.text() : undefined))
    .catch(() => undefined);
  if (workerCode === undefined) throw new Error(NO_ENGINE);
  return workerCode;
}

export function downloadEngine(onProgress?: (fraction: number) => void): Promise<void> {
  return download(wasmUrl, NO_ENGINE, (bytes) => onProgress?.(bytes / ENGINE_BYTES));
}

export async function downloadPython(): Promise<void> {
  await Promise.all([...PYODIDE_URLS, libraryUrl].map((url) => download(url, NO_PYTHON)));
}

export function deliverEngine(): MessagePort {
  return deliver(wasmUrl);
}

export function deliverPython(): PythonCode {
  return {
    loader: deliver(loaderUrl),
    runtime: deliver(runtimeUrl),
    wasm: deliver(pyodideUrl),
    stdlib: deliver(stdlibUrl),
    library: deliver(libraryUrl),
  };
}

/** Resolves once the courier has the whole file. */
function download(
  url: string,
  failure: string,
  onProgress?: (bytes: number) => void,
): Promise<void> {
  return new Promise((resolve, reject) => {
    const port = send({ url, wants: "progress" });
    startedCourier().failed.catch(() => reject(new Error(failure)));
    port.onmessage = ({ data }: MessageEvent<Progress>) => {
      if (data === "done") resolve();
      else if (data === "failed") reject(new Error(failure));
      else onProgress?.(data);
    };
  });
}

/** The port at which the file's chunks arrive. Only a `download` begun earlier tells of a failure. */
function deliver(url: string): MessagePort {
  return send({ url, wants: "chunks" });
}

/** Gives the port of the answers. */
function send(errand: Errand): MessagePort {
  const { port1, port2 } = new MessageChannel();
  startedCourier().worker.postMessage(errand, [port2]);
  return port1;
}

/** One that has failed is forgotten, so that the next download tries again. */
function startedCourier(): Courier {
  if (courier) return courier;
  const worker = new CourierWorker();
  const failed = new Promise<never>((_, reject) => (worker.onerror = reject));
  failed.catch(() => (courier = undefined));
  courier = { worker, failed };
  return courier;
}
