// Checks the code as the user types. For Python, that means running it.

import { TimedOut } from "../engine/engine";
import type { Diagnostic, Graph } from "../engine/protocol";
import { changesBetween, isLakehouse } from "../project/files";
import { call, isError } from "./engine";
import { reportError } from "./notices";
import { getState, setState, useStore } from "./store";

const TYPING_PAUSE_MS = 250;
/** Half-typed code may loop for ever, and every other request would wait behind it. */
const PYTHON_LIMIT_MS = 10_000;

const SLOW = `Checking stopped, because Python ran for more than ${PYTHON_LIMIT_MS / 1000} s. Look for an endless loop. Run has no such limit.`;
const TOO_SLOW: Diagnostic = {
  severity: "warning",
  kind: "python",
  message: SLOW,
  help: [],
  remedies: [],
  position: null,
  rendered: SLOW,
  excerpt: SLOW,
};

export interface CheckOptions {
  /** Waits for Python however long it takes. */
  unlimited?: boolean;
}

let pause: ReturnType<typeof setTimeout> | undefined;
let latest: { checked: Promise<void>; abort: AbortController } | undefined;

export function validateWhileTyping(): void {
  useStore.subscribe((state, before) => {
    if (state.session !== before.session) latest = undefined;
    if (state.files === before.files || state.session !== before.session) return;
    const { written, removed } = changesBetween(before.files, state.files);
    // A file that is read from the disk, or forgotten again, has not changed.
    const isEdit = (path: string): boolean =>
      !isLakehouse(path) && !before.unread.has(path) && !state.unread.has(path);
    if ([...written.keys(), ...removed].some(isEdit)) validateAfterChange();
  });
}

export function validateAfterChange(): void {
  // They were about code that has now changed.
  if (getState().lastDiagnostics.length > 0) setState({ lastDiagnostics: [] });
  clearTimeout(pause);
  pause = setTimeout(() => void validate().catch(reportError), TYPING_PAUSE_MS);
}

/** Does not wait for a pause in the typing, so that an update is watched on the graph that it runs. */
export function catchUp(): Promise<void> {
  return pause === undefined && latest ? latest.checked : validate();
}

/** Takes the place of any check that is still waiting for its turn. */
export function validate({ unlimited }: CheckOptions = {}): Promise<void> {
  clearTimeout(pause);
  pause = undefined;
  if (!getState().project.trusted) return Promise.resolve();
  latest?.abort.abort();
  const abort = new AbortController();
  latest = { checked: check(abort.signal, unlimited ? undefined : PYTHON_LIMIT_MS), abort };
  return latest.checked;
}

async function check(signal: AbortSignal, pythonLimitMs?: number): Promise<void> {
  try {
    const { answer, diagnostics } = await call({ type: "validate" }, { signal, pythonLimitMs });
    setState(({ graph }) => ({ graph: graphToShow(graph, answer, diagnostics), diagnostics }));
  } catch (error) {
    if (error instanceof TimedOut) setState({ diagnostics: [TOO_SLOW] });
    else if (error !== signal.reason) {
      if (latest?.abort.signal === signal) latest = undefined;
      throw error;
    }
  }
}

/** One half-typed line of Python can hide every dataset. The last lineage then stays. */
function graphToShow(
  last: Graph | null,
  next: Graph | null,
  diagnostics: Diagnostic[],
): Graph | null {
  const isBlanked = next?.nodes.length === 0 && diagnostics.some(isError);
  return isBlanked && last ? { ...next, nodes: last.nodes } : (next ?? last);
}
