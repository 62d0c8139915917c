// Asks the engine what the lakehouse holds, after each change to the tables.

import { call } from "./engine";
import { attempt } from "./notices";
import { getState, setState } from "./store";

const TYPING_PAUSE_MS = 250;

let pause: ReturnType<typeof setTimeout> | undefined;

export async function readLakehouse(): Promise<void> {
  if (!getState().project.trusted) return;
  const [catalog, history, ingested] = await Promise.all([
    call({ type: "catalog" }),
    call({ type: "history" }),
    call({ type: "ingested" }),
  ]);
  // Broken settings fail all of these, and `validate` reports it. What was known still holds.
  setState((state) => ({
    catalog: catalog.answer ?? state.catalog,
    history: history.answer ?? state.history,
    ingested: ingested.answer ?? state.ingested,
    revision: state.revision + 1,
  }));
}

/** Asks again which files differ from what a flow read, if any of these were read. */
export function recheckIngested(written: string[]): void {
  const paths = new Set(written);
  const { ingested, session } = getState();
  if (!ingested.some(({ files }) => files.some((path) => paths.has(path)))) return;
  clearTimeout(pause);
  const recheck = async (): Promise<void> => {
    if (getState().session !== session) return;
    const { answer } = await call({ type: "ingested" });
    if (answer) setState({ ingested: answer });
  };
  pause = setTimeout(() => attempt(recheck), TYPING_PAUSE_MS);
}

/** Makes every view repeat its queries. */
export function askAgain(): void {
  setState(({ revision }) => ({ revision: revision + 1 }));
}
