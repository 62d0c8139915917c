// Tells listeners of each update and script that has ended, whichever button started it.

import type { Options, Selection } from "../engine/protocol";

export type Work =
  { type: "run"; options: Options & Selection } | { type: "exec"; path: string; options: Options };

type Listener = (work: Work, ending: "completed" | "failed") => void;

const listeners: Listener[] = [];

export function onWorkEnded(listener: Listener): void {
  listeners.push(listener);
}

/** Interrupted work has changed nothing, so nobody is told of it. */
export function announceWork(work: Work, ending: "completed" | "failed" | "interrupted"): void {
  if (ending === "interrupted") return;
  for (const listener of listeners) listener(work, ending);
}
