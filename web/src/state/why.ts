// Asks the engine why a row is in a dataset, and where a row went.

import type { GraphNode } from "../engine/protocol";
import { call, throwFirstError } from "./engine";
import { messageOf } from "./notices";
import { type Inquiry, type RowPath, type State, getState, setState } from "./store";

/** How many rows of each layer are shown. */
const SHOWN_ROWS = 100;

/** The last question about a row, unless the tables have changed since. */
export function inquiryOf({ inquiry, revision }: State): Inquiry | null {
  return inquiry?.revision === revision ? inquiry : null;
}

/** The path that the lineage lights up, which it does while the answer is in sight. */
export function shownPathOf(state: State): RowPath | null {
  if (state.view !== "why") return null;
  return inquiryOf(state)?.path ?? null;
}

export function askWhy(node: GraphNode, condition: string): Promise<void> {
  return inquire(async () => {
    const question = { dataset: node.table ?? node.name, condition, max_rows: SHOWN_ROWS };
    const { answer, diagnostics } = await call({ type: "why", ...question });
    throwFirstError(diagnostics);
    return { direction: "back", layers: answer?.layers ?? [], gaps: answer?.gaps ?? [] };
  });
}

export function askWhere(node: GraphNode, condition: string): Promise<void> {
  return inquire(async () => {
    const question = { dataset: node.table ?? node.name, condition, max_rows: SHOWN_ROWS };
    const { answer, diagnostics } = await call({ type: "where_to", ...question });
    throwFirstError(diagnostics);
    const fates = answer?.fates ?? [];
    return { direction: "forward", source: node.name, fates, gaps: answer?.gaps ?? [] };
  });
}

async function inquire(trace: () => Promise<RowPath>): Promise<void> {
  const asked: Inquiry = { revision: getState().revision, path: null, error: null };
  setState({ inquiry: asked, view: "why" });
  let answered: Inquiry;
  try {
    answered = { ...asked, path: await trace() };
  } catch (error) {
    answered = { ...asked, error: messageOf(error) };
  }
  if (getState().inquiry === asked) setState({ inquiry: answered });
}
