import loaderUrl from "pyodide/pyodide.mjs?url";
import runtimeUrl from "pyodide/pyodide.asm.mjs?url";
import pyodideUrl from "pyodide/pyodide.asm.wasm?url";
import { libraryUrl, stdlibUrl } from "virtual:python-archives";
import wasmUrl from "../../wasm/lakeloom_wasm_bg.wasm?url";
import type { EngineCode, PythonCode } from "./messages";
import workerUrl from "./worker/main?worker&url";

/** Set in vite.config.ts. */
declare const ENGINE_BYTES: number;

export const PYODIDE_URLS = [loaderUrl, runtimeUrl, pyodideUrl, stdlibUrl];

export async function downloadEngine(onProgress: (fraction: number) => void): Promise<EngineCode> {
  const [worker, wasm] = await Promise.all([
    download(workerUrl).then((blob) => blob.text()),
    download(wasmUrl, (bytes) => onProgress(bytes / ENGINE_BYTES)),
  ]);
  return { worker, wasm };
}

export async function downloadPython(): Promise<PythonCode> {
  const [loader, runtime, wasm, stdlib, library] = await Promise.all([
    downloadBytes(loaderUrl),
    downloadBytes(runtimeUrl),
    downloadBytes(pyodideUrl),
    downloadBytes(stdlibUrl),
    downloadBytes(libraryUrl),
  ]).catch((cause: unknown) => {
    // Its files may also be gone, because the site has had a new release since this page loaded.
    throw new Error("Python could not be downloaded. Check your connection, and reload the page.", {
      cause,
    });
  });
  return { loader, runtime, wasm, stdlib, library };
}

/** Keeps what `load` gives. After a failure, the next call tries again. */
export function once<T>(load: () => Promise<T>): () => Promise<T> {
  let loading: Promise<T> | null = null;
  return () =>
    (loading ??= load().catch((error: unknown) => {
      loading = null;
      throw error;
    }));
}

async function downloadBytes(url: string): Promise<ArrayBuffer> {
  return (await download(url)).arrayBuffer();
}

/** Not `fetch`, which gives progress only if every byte passes through the page's own thread. */
function download(url: string, onProgress?: (bytes: number) => void): Promise<Blob> {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open("GET", url);
    request.responseType = "blob";
    request.onprogress = ({ loaded }) => onProgress?.(loaded);
    request.onloadend = () => {
      if (request.status === 200) resolve(request.response as Blob);
      else
        reject(
          new Error("The engine could not be downloaded. Check your connection, and try again."),
        );
    };
    request.send();
  });
}
