// The page trusts no pipeline. The engine's worker lives in a frame with an opaque origin, which
// keeps it from the page's storage, and with a policy that keeps it from the network. No pipeline's
// code runs in the frame itself, because a document has ways out that no policy covers: WebRTC and
// navigation. A worker has neither.

import * as v from "valibot";
import { Crashed } from "./engine";
import { type EngineCode, FromWorker, type PythonCode, type ToWorker } from "./messages";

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

/** One worker, which answers one message at a time. */
export class Sandbox {
  readonly #frame = document.createElement("iframe");
  readonly #loaded = new Promise((resolve) => (this.#frame.onload = resolve));
  readonly #messages = new MessageChannel();
  readonly #interrupts = new MessageChannel();
  readonly #life = new AbortController();

  constructor() {
    Object.assign(this.#frame, { title: "Engine", hidden: true, srcdoc: FRAME });
    this.#frame.sandbox.add("allow-scripts");
    document.body.append(this.#frame);
  }

  /** The frame loads while the code is still on its way. */
  async start(code: Promise<EngineCode>): Promise<void> {
    const [{ worker, wasm }] = await this.#whileAlive(Promise.all([code, this.#loaded]));
    const failures = new MessageChannel();
    failures.port1.onmessage = ({ data }) => this.destroy(new Crashed(String(data)));
    this.#frame.contentWindow?.postMessage(worker, "*", [
      this.#messages.port2,
      this.#interrupts.port2,
      failures.port2,
    ]);
    await this.ask({ type: "start", wasm: await this.#whileAlive(wasm.arrayBuffer()) });
  }

  async startPython(code: Promise<PythonCode>): Promise<void> {
    await this.ask({ type: "start_python", code: await this.#whileAlive(code) });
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
