// Pyodide with python/'s modules in it, as docs/internals/python-protocol.md describes.
//
// Nothing here confines Python, which can run any JavaScript in this worker. The sandbox does that.

import type { PythonCode } from "../messages";
import { streamFrom } from "./delivery";
import { Mirror } from "./mirror";
import { LIBRARY_PATH } from "./places";
import { startPyodide } from "./pyodide";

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
  const archive = await new Response(streamFrom(code.library)).arrayBuffer();
  pyodide.FS.writeFile(LIBRARY_PATH, new Uint8Array(archive));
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
