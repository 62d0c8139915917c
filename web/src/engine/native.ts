import { queue } from "../project/queue";
import { ask, unreachable } from "../project/server";
import { type CallOptions, type Engine, Stopped } from "./engine";
import type { CallName, Event, Request, Response } from "./protocol";

type Line<K extends CallName> = { event: Event } | { response: Response<K> };

/** The engine in `lakeloom ui`. Requests wait here, where one that is outdated can be dropped. */
export class NativeEngine implements Engine {
  readonly #inTurn = queue();
  #stop = new AbortController();

  interrupt(): void {
    this.#stop.abort(new Stopped());
    this.#stop = new AbortController();
    // The request under way says so too if the server has gone.
    ask("interrupt", { method: "POST" }).catch(() => {});
  }

  call<K extends CallName>(
    request: Request<K>,
    { onEvent, signal }: CallOptions = {},
  ): Promise<Response<K>> {
    const stop = this.#stop.signal;
    return this.#inTurn(async () => {
      stop.throwIfAborted();
      signal?.throwIfAborted();
      const { body } = await ask("request", {
        method: "POST",
        headers: { "Content-Type": "application/json" },
        body: JSON.stringify(request),
      });
      for await (const json of linesOf(body ?? unreachable())) {
        const line = JSON.parse(json) as Line<K>;
        if ("response" in line) return line.response;
        onEvent?.(line.event);
      }
      return unreachable();
    });
  }
}

async function* linesOf(body: ReadableStream<BufferSource>): AsyncGenerator<string> {
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (;;) {
    const { done, value } = await reader.read().catch(unreachable);
    if (done) break;
    const [first = "", ...others] = value.split("\n");
    const lines = [unfinished + first, ...others];
    unfinished = lines.pop() ?? "";
    yield* lines;
  }
  if (unfinished) yield unfinished;
}
