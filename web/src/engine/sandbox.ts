// The page trusts no pipeline. The engine's worker lives in a frame with an opaque origin, which
// keeps it from the page's storage, and with a policy that keeps it from the network. No pipeline's
// code runs in the frame itself, because a document has ways out that no policy covers: WebRTC and
// navigation. A worker has neither.

import * as v from "valibot";
import {
  deliverEngine,
  deliverPython,
  downloadEngine,
  downloadPython,
  downloadWorker,
} from "./download";
import { Crashed, Stopped } from "./engine";
import { FromWorker, type LoadPython, type ToWorker } from "./messages";

const FRAME = `<!doctype html>
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; script-src 'unsafe-inline' 'wasm-unsafe-eval' data: blob:; worker-src data: blob:; connect-src blob:">
<script>
  onmessage = ({ source, data, ports: [toPage, interrupts, failures] }) => {
    if (source !== parent) return;
    const worker = new Worker("data:text/javascript," + encodeURIComponent(data), { type: "module" });
    worker.onerror = (error) => failures.postMessage(error.message ?? "its worker did not start");
    worker.postMessage(null, [toPage, interrupts]);
  };
</script>`;

/** What the worker says before its reply. */
export type News = Extract<FromWorker, { type: "event" | "kept" }>;

/** One that has been started ahead of its first use. */
let prepared: Sandbox | undefined;

export function prepareSandbox(): void {
  prepared = new Sandbox();
}

export function discardPreparedSandbox(): void {
  prepared?.destroy(new Stopped());
  prepared = undefined;
}

/** A sandbox in which no code of a project has run. */
export function freshSandbox(): Sandbox {
  const sandbox = prepared ?? new Sandbox();
  prepared = undefined;
  return sandbox;
}

/** One worker, which answers one message at a time. */
export class Sandbox {
  readonly #frame = document.createElement("iframe");
  readonly #loaded = new Promise((resolve) => (this.#frame.onload = resolve));
  readonly #messages = new MessageChannel();
  readonly #interrupts = new MessageChannel();
  readonly #life = new AbortController();
  /** Resolves once the engine takes requests. */
  readonly started: Promise<unknown>;
  /** The download of a Python that is being loaded, and that no request has taken yet. */
  #sparePython: Promise<void> | undefined;

  constructor() {
    Object.assign(this.#frame, { title: "Engine", hidden: true, srcdoc: FRAME });
    this.#frame.sandbox.add("allow-scripts");
    document.body.append(this.#frame);
    this.started = Promise.all([
      downloadEngine(),
      this.#startWorker(),
      this.ask({ type: "start", wasm: deliverEngine() }),
    ]);
    // The first request is told of a failure.
    this.started.catch(() => {});
  }

  async #startWorker(): Promise<void> {
    const [code] = await Promise.all([downloadWorker(), this.#loaded]);
    const failures = new MessageChannel();
    failures.port1.onmessage = ({ data }) => this.destroy(new Crashed(String(data)));
    this.#frame.contentWindow?.postMessage(code, "*", [
      this.#messages.port2,
      this.#interrupts.port2,
      failures.port2,
    ]);
  }

  /** Begins to load the Python that `startPython` will take. That one is told of a failure. */
  loadPython(): void {
    if (this.#sparePython) return;
    this.#sparePython = downloadPython();
    this.#sparePython.catch(() => {});
    const message: LoadPython = { type: "load_python", code: deliverPython() };
    this.#messages.port1.postMessage(message, Object.values(message.code));
  }

  async startPython(): Promise<void> {
    this.loadPython();
    const downloaded = this.#sparePython;
    this.#sparePython = undefined;
    await Promise.all([downloaded, this.ask({ type: "start_python" })]);
  }

  ask(message: ToWorker, onNews?: (news: News) => void): Promise<FromWorker> {
    const port = this.#messages.port1;
    const replied = new Promise<FromWorker>((resolve, reject) => {
      port.onmessage = ({ data }) => {
        const { success, output: reply } = v.safeParse(FromWorker, data);
        if (!success) reject(new Crashed("it sent a malformed message"));
        else if (reply.type === "event" || reply.type === "kept") onNews?.(reply);
        else if (reply.type === "crashed") reject(new Crashed(reply.reason));
        else resolve(reply);
      };
      port.postMessage(message, message.type === "start" ? [message.wasm] : []);
    });
    return this.#whileAlive(replied);
  }

  /** Asks the worker to stop the request with this number. */
  interrupt(number: number): void {
    this.#interrupts.port1.postMessage(number);
  }

  /** Removing the frame ends its worker, even in the middle of a query. */
  destroy(reason: Error): void {
    this.#messages.port1.close();
    this.#frame.remove();
    this.#life.abort(reason);
  }

  #whileAlive<T>(work: Promise<T>): Promise<T> {
    const { signal } = this.#life;
    return new Promise((resolve, reject) => {
      signal.throwIfAborted();
      signal.onabort = () => reject(signal.reason as Error);
      work.then(resolve, reject);
    });
  }
}
