import {
  type Changes,
  type Files,
  LESSON_FILE,
  NO_FILES,
  changesBetween,
  userFiles,
  withChanges,
} from "../project/files";
import { queue } from "../project/queue";
import { downloadEngine, downloadPython, once } from "./download";
import { type CallOptions, Crashed, type Engine, Stopped, TimedOut } from "./engine";
import type { FromWorker } from "./messages";
import { keepPythonOffline } from "./offline";
import type { Calls, Event, Request, Response } from "./protocol";
import { Sandbox } from "./sandbox";

/** The page owns the files. The engine has a copy, so it can be thrown away at any moment. */
export interface Host {
  files(): Files;
  commit(changes: Changes): void;
  /** From 0 to 1 while the engine downloads, and null once that is over. */
  onLoading(fraction: number | null): void;
  onStartingPython(starting: boolean): void;
  onBusy(busy: boolean): void;
}

interface Running {
  sandbox: Sandbox;
  /** What the engine in it holds. */
  files: Files;
  /** What Python holds, or null before it is started. */
  pythonFiles: Files | null;
}

/** Quicker requests would only make the Stop button flicker. */
const BUSY_AFTER_MS = 400;

/** Sends requests one at a time, and starts a new engine after a stop or a crash. */
export class EngineClient implements Engine {
  readonly #host: Host;
  #running: Running | null = null;
  readonly #inTurn = queue();
  #stop = new AbortController();

  constructor(host: Host) {
    this.#host = host;
  }

  readonly download = once(() =>
    downloadEngine((fraction) => this.#host.onLoading(fraction)).finally(() =>
      this.#host.onLoading(null),
    ),
  );

  readonly downloadPython = once(downloadPython);

  call<K extends keyof Calls>(
    request: Request<K>,
    options: CallOptions = {},
  ): Promise<Response<K>> {
    const stop = this.#stop.signal;
    return this.#inTurn(async () => {
      stop.throwIfAborted();
      options.signal?.throwIfAborted();
      try {
        const running = this.#running ?? (await this.#start());
        return JSON.parse(
          await this.#exchange(running, JSON.stringify(request), options),
        ) as Response<K>;
      } catch (error) {
        this.#discard();
        throw error;
      }
    });
  }

  /** Ends the current request and those that wait. None of their writes reach the page. */
  stop(): void {
    this.#stop.abort(new Stopped());
    this.#stop = new AbortController();
    this.#discard();
  }

  async #start(): Promise<Running> {
    const running = (this.#running = {
      sandbox: new Sandbox(),
      files: NO_FILES,
      pythonFiles: null,
    });
    await running.sandbox.start(this.download());
    return running;
  }

  async #exchange(running: Running, json: string, options: CallOptions): Promise<string> {
    const busy = setTimeout(() => this.#host.onBusy(true), BUSY_AFTER_MS);
    try {
      const files = this.#host.files();
      const changes = changesBetween(running.files, files);
      let reply = await running.sandbox.ask({ type: "request", json, changes }, listener(options));
      if (reply.type === "needs_python")
        reply = await this.#serve(running, userFiles(files), options);
      if (reply.type !== "response") throw new Crashed("it answered out of turn");
      // Its links are followed without a thought, and could be made to carry the user's data away.
      if (reply.changes.written.has(LESSON_FILE))
        throw new Error(`Code may not write ${LESSON_FILE} in the playground.`);
      running.files = withChanges(files, reply.changes);
      this.#host.commit(reply.changes);
      return reply.json;
    } finally {
      clearTimeout(busy);
      this.#host.onBusy(false);
    }
  }

  /** Lets Python take its part in the request that is under way. */
  async #serve(running: Running, files: Files, options: CallOptions): Promise<FromWorker> {
    const { sandbox, pythonFiles } = running;
    if (!pythonFiles) {
      this.#host.onStartingPython(true);
      await sandbox
        .startPython(this.downloadPython())
        .finally(() => this.#host.onStartingPython(false));
      void keepPythonOffline();
    }
    running.pythonFiles = files;
    const changes = changesBetween(pythonFiles ?? NO_FILES, files);
    const { pythonLimitMs } = options;
    const limit = pythonLimitMs && setTimeout(() => sandbox.destroy(new TimedOut()), pythonLimitMs);
    return sandbox
      .ask({ type: "serve", changes }, listener(options))
      .finally(() => clearTimeout(limit));
  }

  #discard(): void {
    this.#running?.sandbox.destroy(new Stopped());
    this.#running = null;
  }
}

function listener({ onEvent }: CallOptions): (json: string) => void {
  return (json) => onEvent?.(JSON.parse(json) as Event);
}
