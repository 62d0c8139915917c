// Asks the engine why a row is in a dataset, and where a row went.

import type { Fate, GraphNode } from "../engine/protocol";
import { isRefreshable } from "./datasets";
import { call, throwFirstError } from "./engine";
import { downstreamOf } from "./lineage";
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

/** The datasets that a node's rows can go to. */
export function destinationsOf({ graph }: State, node: GraphNode): GraphNode[] {
  return graph ? downstreamOf(graph, node.name).filter(isRefreshable) : [];
}

/** Asks about every dataset below the node, so that the lineage shows how far the row came. */
export function askWhere(node: GraphNode, condition: string): Promise<void> {
  return inquire(async () => {
    const fates: Fate[] = [];
    const gaps = new Set<string>();
    for (const destination of destinationsOf(getState(), node)) {
      const { answer, diagnostics } = await call({
        type: "why_not",
        source: node.table ?? node.name,
        dataset: destination.table ?? destination.name,
        condition,
        max_rows: SHOWN_ROWS,
      });
      throwFirstError(diagnostics);
      // What happened on the way is in the answers about the datasets on the way.
      fates.push(...(answer?.fates ?? []).filter(({ dataset }) => dataset === destination.name));
      for (const gap of answer?.gaps ?? []) gaps.add(gap);
    }
    return { direction: "forward", source: node.name, fates, gaps: [...gaps] };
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
