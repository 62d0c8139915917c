// The files that a request has changed, whether the engine wrote them or Python did.

import type { BrowserEngine } from "../../../wasm/lakeloom_wasm";
import { type Changes, isLakehouse, userFiles } from "../../project/files";
import type { Mirror } from "./mirror";

export class Ledger {
  readonly #engine: BrowserEngine;
  /** Each changed file's bytes, or null if it was removed. */
  readonly #unsent = new Map<string, Uint8Array | null>();

  constructor(engine: BrowserEngine) {
    this.#engine = engine;
  }

  /** Gives the engine changes that are no news to the page. */
  apply({ written, removed }: Changes): void {
    for (const path of removed) this.#engine.remove(path);
    for (const [path, bytes] of written) this.#engine.put(path, bytes);
  }

  /** Gives the engine what Python has written. */
  pullFrom(python: Mirror): void {
    const changes = python.takeChanges();
    this.apply(changes);
    this.#note(changes);
  }

  /** Notes what the engine has written, and gives it to Python if that is running. */
  pushTo(python: Mirror | undefined): void {
    const paths = JSON.parse(this.#engine.changes()) as Record<keyof Changes, string[]>;
    const written = new Map(paths.written.map((path) => [path, this.#engine.get(path)]));
    this.#note({ written, removed: paths.removed });
    const removed = paths.removed.filter((path) => !isLakehouse(path));
    python?.apply({ written: userFiles(written), removed });
  }

  /** All changes since the last call, for the page. */
  take(python: Mirror | undefined): Changes {
    if (python) this.pullFrom(python);
    this.pushTo(python);
    const changes = { written: new Map<string, Uint8Array>(), removed: [] as string[] };
    for (const [path, bytes] of this.#unsent) {
      if (bytes) changes.written.set(path, bytes);
      else changes.removed.push(path);
    }
    this.#unsent.clear();
    return changes;
  }

  #note({ written, removed }: Changes): void {
    for (const path of removed) this.#unsent.set(path, null);
    for (const [path, bytes] of written) this.#unsent.set(path, bytes);
  }
}
