import {
  type Changes,
  type Files,
  LESSON_FILE,
  NO_FILES,
  changesBetween,
  decode,
  userFiles,
  withChanges,
} from "../project/files";
import { queue } from "../project/queue";
import { type CallOptions, Crashed, type Engine, Stopped, TimedOut } from "./engine";
import type { FromWorker } from "./messages";
import { keepPythonOffline } from "./offline";
import { Packages } from "./packages";
import type { Call, CallName, Event, Request, Response } from "./protocol";
import { type News, type Sandbox, freshSandbox } from "./sandbox";

/** The page owns the files. The engine has a copy, so it can be thrown away at any moment. */
export interface Host {
  files(): Files;
  commit(changes: Changes): void;
  onStartingPython(starting: boolean): void;
  onBusy(busy: boolean): void;
}

interface Running {
  sandbox: Sandbox;
  /** What the engine in it holds. */
  files: Files;
  /** What each Python that has been started holds, by its name. */
  pythons: Map<string, Holdings>;
}

interface Holdings {
  files: Files;
  packages: Packages;
}

/** Quicker requests would only make the Stop button flicker. */
const BUSY_AFTER_MS = 400;
/** After so long, work that has not heeded an interrupt loses its worker. */
const PATIENCE_MS = 3000;

/** Sends requests one at a time, and starts a new engine after a stop or a crash. */
export class EngineClient implements Engine {
  readonly #host: Host;
  #running: Running | null = null;
  readonly #inTurn = queue();
  #stop = new AbortController();
  #requests = 0;
  /** The number of the request that the worker has, if it has one. */
  #underWay: number | null = null;

  constructor(host: Host) {
    this.#host = host;
  }

  call<K extends CallName>(request: Request<K>, options: CallOptions = {}): Promise<Response<K>> {
    const stop = this.#stop.signal;
    return this.#inTurn(async () => {
      stop.throwIfAborted();
      options.signal?.throwIfAborted();
      try {
        this.#underWay = ++this.#requests;
        const running = this.#start();
        await running.sandbox.started;
        return JSON.parse(await this.#exchange(running, request, options)) as Response<K>;
      } catch (error) {
        this.#discard();
        throw error;
      } finally {
        this.#underWay = null;
      }
    });
  }

  /** Lets Python load while the page is still being drawn. */
  expectPython(): void {
    const { sandbox, pythons } = this.#start();
    if (pythons.size === 0) sandbox.loadPython();
  }

  interrupt(): void {
    this.#dropWaiting();
    const number = this.#underWay;
    if (number === null) return;
    this.#running?.sandbox.interrupt(number);
    setTimeout(() => this.#underWay === number && this.#discard(), PATIENCE_MS);
  }

  /** Ends the engine with its sessions. No write of the current request reaches the page. */
  stop(): void {
    this.#dropWaiting();
    this.#discard();
  }

  #dropWaiting(): void {
    this.#stop.abort(new Stopped());
    this.#stop = new AbortController();
  }

  #start(): Running {
    return (this.#running ??= { sandbox: freshSandbox(), files: NO_FILES, pythons: new Map() });
  }

  async #exchange(running: Running, request: Call, options: CallOptions): Promise<string> {
    const busy = setTimeout(() => this.#host.onBusy(true), BUSY_AFTER_MS);
    const onNews = (news: News): void => {
      if (news.type === "event") options.onEvent?.(JSON.parse(news.json) as Event);
      else if (!news.changes.written.has(LESSON_FILE)) this.#keep(running, news.changes);
    };
    const python = pythonOf(request);
    const endsPython = request.type === "open_session" || request.type === "close_session";
    if (endsPython) running.pythons.delete(python);
    try {
      const changes = changesBetween(running.files, this.#host.files());
      running.files = this.#host.files();
      const json = JSON.stringify(request);
      const number = this.#requests;
      let reply = await running.sandbox.ask(
        { type: "request", json, number, changes, python, endsPython },
        onNews,
      );
      const needsPython = reply.type === "needs_python";
      if (needsPython) reply = await this.#serve(running, request, onNews, options.pythonLimitMs);
      if (reply.type !== "response") throw new Crashed("it answered out of turn");
      // Its links are followed without a thought, and could be made to carry the user's data away.
      if (reply.changes.written.has(LESSON_FILE))
        throw new Error(`Code may not write ${LESSON_FILE} in the playground.`);
      this.#keep(running, reply.changes);
      const holdings = running.pythons.get(python);
      if (needsPython && holdings) holdings.files = userFiles(running.files);
      return reply.json;
    } finally {
      clearTimeout(busy);
      this.#host.onBusy(false);
    }
  }

  #keep(running: Running, changes: Changes): void {
    running.files = withChanges(running.files, changes);
    this.#host.commit(changes);
  }

  /** Lets Python take its part in the request that is under way. */
  async #serve(
    running: Running,
    request: Call,
    onNews: (news: News) => void,
    limitMs: number | undefined,
  ): Promise<FromWorker> {
    const { sandbox, files, pythons } = running;
    const held = pythons.get(pythonOf(request));
    const holdings = held ?? { files: NO_FILES, packages: new Packages() };
    const changes = changesBetween(holdings.files, userFiles(files));
    const [wheels] = await Promise.all([
      holdings.packages.newFor(codeOf(request, changes.written)),
      held ?? this.#startPython(sandbox),
    ]);
    pythons.set(pythonOf(request), holdings);
    const limit = limitMs && setTimeout(() => sandbox.destroy(new TimedOut()), limitMs);
    return sandbox
      .ask({ type: "serve", changes, wheels }, onNews)
      .finally(() => clearTimeout(limit));
  }

  async #startPython(sandbox: Sandbox): Promise<void> {
    this.#host.onStartingPython(true);
    await sandbox.startPython().finally(() => this.#host.onStartingPython(false));
    void keepPythonOffline();
  }

  #discard(): void {
    this.#running?.sandbox.destroy(new Stopped());
    this.#running = null;
  }
}

/** The name of the Python that a request uses. */
function pythonOf(request: Call): string {
  return "session" in request ? request.session : "";
}

/** The code that Python may run for a request, among the files that are new to it. */
function codeOf(request: Call, files: Files): string[] {
  const scripts = [...files].filter(([path]) => /\.(py|ipynb|sql)$/i.test(path));
  const code = scripts.map(([, bytes]) => decode(bytes) ?? "");
  return "code" in request ? [request.code, ...code] : code;
}
