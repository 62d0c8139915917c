// What the page and the worker say to each other, around the requests of protocol.ts.

import * as v from "valibot";
import { type Changes, isLakehouse } from "../project/files";
import { isProjectPath } from "../project/paths";

/** The ports at which the courier delivers Python's files. `library` is python/. */
export type PythonCode = Record<"loader" | "runtime" | "wasm" | "stdlib" | "library", MessagePort>;

/** Has a Python loaded ahead of its use. Unlike the others, it gets no reply. */
export interface LoadPython {
  type: "load_python";
  code: PythonCode;
}

export type ToWorker =
  | { type: "start"; wasm: MessagePort }
  | {
      type: "request";
      json: string;
      /** The number by which an interrupt names it. */
      number: number;
      /** Brings the engine's files up to date first. */
      changes: Changes;
      /** The name of the Python that it uses, and whether that one is to go. */
      python: string;
      endsPython: boolean;
    }
  /** Makes the Python that has been loaded that of the request under way. */
  | { type: "start_python" }
  /** Goes on with a request that needs Python. `changes` brings Python's files up to date first. */
  | { type: "serve"; changes: Changes; wheels: Uint8Array[] };

/** A path such as `../x` would leave the project's folder when its zip is unpacked. */
const Path = v.pipe(
  v.string(),
  v.check((path) => isLakehouse(path) || isProjectPath(path)),
);

const Bytes = v.custom<Uint8Array>((value) => value instanceof Uint8Array);

const CheckedChanges = v.object({
  written: v.pipe(v.map(Path, Bytes), v.readonly()),
  removed: v.array(Path),
});

/** A pipeline's Python can send anything in the worker's name, so the page checks what it keeps. */
export const FromWorker = v.variant("type", [
  v.object({ type: v.literal("started") }),
  v.object({ type: v.literal("needs_python") }),
  v.object({ type: v.literal("event"), json: v.string() }),
  v.object({ type: v.literal("kept"), changes: CheckedChanges }),
  v.object({ type: v.literal("response"), json: v.string(), changes: CheckedChanges }),
  v.object({ type: v.literal("crashed"), reason: v.string() }),
]);

export type FromWorker = v.InferOutput<typeof FromWorker>;
