// What the page asks of an engine, whether it runs in this tab or in `lakeloom ui`.

import type { CallName, Event, Request, Response } from "./protocol";

export interface Engine {
  /** Requests are answered one at a time, in order. */
  call<K extends CallName>(request: Request<K>, options?: CallOptions): Promise<Response<K>>;
  /** Ends the request under way, which keeps what it has committed, and drops those that wait. */
  interrupt(): void;
}

export interface CallOptions {
  onEvent?: (event: Event) => void;
  /** Drops the request if it is still waiting for its turn. */
  signal?: AbortSignal;
  /** An engine that can stop does so once Python has run for this long. Starting Python is free. */
  pythonLimitMs?: number;
}

export class Stopped extends Error {
  constructor() {
    super("Stopped.");
  }
}

export class Crashed extends Error {
  constructor(reason: string) {
    super(`The engine crashed (${reason}). Your tables are as they were before.`);
  }
}

export class TimedOut extends Error {}
