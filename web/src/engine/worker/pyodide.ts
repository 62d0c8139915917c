// Starts Pyodide from the files that the courier delivers.

import type * as Pyodide from "pyodide";
import { info } from "pyodide/pyodide-lock.json";
import type { PythonCode } from "../messages";
import { streamFrom, wasmFrom } from "./delivery";

export async function startPyodide(code: PythonCode): Promise<Pyodide.PyodideInterface> {
  const [{ loadPyodide }, runtime] = await Promise.all([
    importFrom<typeof Pyodide>("loader", code.loader),
    importFrom<{ default: Pyodide.PyodideConfig["createPyodideModule"] }>("runtime", code.runtime),
  ]);
  // Pyodide takes its two binary files only through `fetch`, which can reach nothing here.
  const { fetch } = globalThis;
  const stdLibURL = "file:///stdlib";
  globalThis.fetch = (url) => {
    const isStdlib = (url as URL).href === stdLibURL;
    return Promise.resolve(isStdlib ? new Response(streamFrom(code.stdlib)) : wasmFrom(code.wasm));
  };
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
async function importFrom<Module>(name: string, port: MessagePort): Promise<Module> {
  const source = await new Response(streamFrom(port)).text();
  // Without a name, each line of a stack trace would have the whole address.
  const url = `data:text/javascript,${encodeURIComponent(`${source}\n//# sourceURL=${name}`)}`;
  return import(/* @vite-ignore */ url) as Promise<Module>;
}
