// Pyodide with python/'s modules in it, as docs/internals/python-protocol.md describes.
//
// Nothing here confines Python, which can run any JavaScript in this worker. The sandbox does that.

import type * as Pyodide from "pyodide";
import { info } from "pyodide/pyodide-lock.json";
import type { PythonCode } from "../messages";
import { Mirror } from "./mirror";
import { LIBRARY_PATH } from "./places";

const SIGINT = 2;

type Exchange = (json: string) => string;

/** python/_lakeloom */
interface Library {
  /** Carries out the engine's orders until its request is over. */
  serve(exchange: Exchange, firstOrder: string): void;
  call(json: string): string;
}

export interface Python extends Library {
  files: Mirror;
  install(wheel: Uint8Array): void;
}

export async function startPython(
  code: PythonCode,
  shouldInterrupt: () => boolean,
): Promise<Python> {
  const pyodide = await startPyodide(code);
  pyodide.FS.writeFile(LIBRARY_PATH, new Uint8Array(code.library));
  const files = new Mirror(pyodide.FS);
  pyodide.runPython(`import sys; sys.path[0] = "${LIBRARY_PATH}"`);
  const library = pyodide.pyimport("_lakeloom") as Library;
  pyodide.setInterruptBuffer(signalOf(shouldInterrupt));
  return {
    files,
    install(wheel) {
      const extractDir = String(pyodide.runPython("import site; site.getsitepackages()[0]"));
      pyodide.unpackArchive(wheel, "wheel", { extractDir });
      pyodide.runPython("import importlib; importlib.invalidate_caches()");
    },
    call: (json) => library.call(json),
    serve: (exchange, firstOrder) => serve(library, exchange, firstOrder),
  };
}

/** Pyodide reads the number of a signal from a buffer now and then, and sets that to 0. */
function signalOf(shouldInterrupt: () => boolean): Int32Array {
  const get = (): number => (shouldInterrupt() ? SIGINT : 0);
  return Object.defineProperty({}, 0, { get, set() {} }) as Int32Array;
}

/** Python may catch the engine's panic as one more exception, but the engine is broken for good. */
function serve(library: Library, exchange: Exchange, firstOrder: string): void {
  const panics: unknown[] = [];
  try {
    library.serve((json) => {
      try {
        return exchange(json);
      } catch (panic) {
        panics.push(panic);
        throw panic;
      }
    }, firstOrder);
  } catch (error) {
    if (panics.length === 0) throw error;
  }
  if (panics.length > 0) throw panics[0];
}

async function startPyodide(code: PythonCode): Promise<Pyodide.PyodideInterface> {
  const [{ loadPyodide }, runtime] = await Promise.all([
    importBytes<typeof Pyodide>("loader", code.loader),
    importBytes<{ default: Pyodide.PyodideConfig["createPyodideModule"] }>("runtime", code.runtime),
  ]);
  // Pyodide takes its two binary files only through `fetch`, which can reach nothing here.
  const { fetch } = globalThis;
  const stdLibURL = "file:///stdlib";
  globalThis.fetch = (url) =>
    Promise.resolve(
      (url as URL).href === stdLibURL
        ? new Response(code.stdlib)
        : new Response(code.wasm, { headers: { "Content-Type": "application/wasm" } }),
    );
  try {
    return await loadPyodide({
      indexURL: "file:///",
      stdLibURL,
      createPyodideModule: runtime.default,
      lockFileContents: { info, packages: {} } as Pyodide.Lockfile,
      stdin: () => null,
    });
  } finally {
    globalThis.fetch = fetch;
  }
}

/** From a data: address, because WebKit takes a sandbox's own blobs for another origin's. */
function importBytes<Module>(name: string, source: ArrayBuffer): Promise<Module> {
  // Without a name, each line of a stack trace would have the whole address.
  const text = `${new TextDecoder().decode(source)}\n//# sourceURL=${name}`;
  const url = `data:text/javascript,${encodeURIComponent(text)}`;
  return import(/* @vite-ignore */ url) as Promise<Module>;
}
