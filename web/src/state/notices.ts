import { Stopped } from "../engine/engine";
import { Refusal } from "./engine";
import { type Notice, setState } from "./store";

const INFO_SHOWN_MS = 10_000;
let lastId = 0;

export function inform(text: string, undo?: () => void): void {
  const id = add({ tone: "info", text, undo });
  setTimeout(() => dismiss(id), INFO_SHOWN_MS);
}

/** A warning stays until it is dismissed. */
export function warn(text: string): void {
  add({ tone: "warning", text });
}

/** An error stays until it is dismissed. A stop is no error: the user asked for it. */
export function reportError(error: unknown): void {
  if (error instanceof Stopped) return;
  const diagnostic = error instanceof Refusal ? error.diagnostic : undefined;
  add({ tone: "error", text: messageOf(error), diagnostic });
}

export function dismiss(id: number): void {
  setState(({ notices }) => ({ notices: notices.filter((notice) => notice.id !== id) }));
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Starts work for an event handler, which has nobody else to tell of a failure. */
export function attempt(work: () => unknown): void {
  new Promise((resolve) => resolve(work())).catch(reportError);
}

function add(notice: Omit<Notice, "id">): number {
  const id = ++lastId;
  setState(({ notices }) => ({
    notices: [...notices.filter(({ text }) => text !== notice.text).slice(-2), { ...notice, id }],
  }));
  return id;
}
