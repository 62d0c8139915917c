// Walks the graph: what a dataset or a column comes from, and what comes from it.

import type { Graph, GraphNode } from "../engine/protocol";
import { isRefreshable, progressOf } from "./datasets";
import type { State } from "./store";

/** The nodes that a selection involves, each with its involved columns, and the edges between. */
export interface Trace {
  nodes: Map<string, Set<string>>;
  edges: Set<string>;
}

export function edgeId(from: string, to: string): string {
  return JSON.stringify([from, to]);
}

/** Everything upstream and downstream of a node. */
export function traceNode(graph: Graph, name: string): Trace {
  const links = graph.nodes.flatMap((node) =>
    node.inputs.map((input) => ({ from: input.node, to: node.name })),
  );
  const trace: Trace = { nodes: new Map([[name, new Set()]]), edges: new Set() };
  for (const [near, far] of [
    ["to", "from"],
    ["from", "to"],
  ] as const) {
    const linksAt = Map.groupBy(links, (link) => link[near]);
    // A set's iterator also visits what is added on the way.
    const reached = new Set([name]);
    for (const node of reached) {
      for (const link of linksAt.get(node) ?? []) {
        reached.add(link[far]);
        trace.nodes.set(link[far], new Set());
        trace.edges.add(edgeId(link.from, link.to));
      }
    }
  }
  return trace;
}

/** Whether a node's rows go on to a dataset that stores rows, perhaps through views. */
export function hasDestination(graph: Graph, name: string): boolean {
  const reached = new Set([name]);
  // Each node comes after those that it reads.
  for (const node of graph.nodes) {
    if (!node.inputs.some((input) => reached.has(input.node))) continue;
    if (isRefreshable(node)) return true;
    reached.add(node.name);
  }
  return false;
}

/** Stands for a node's rows as a whole, where a trace involves no column of it. */
const ALL_ROWS = "(rows)";

/**
 * Every column that a column is computed from, back to the sources. One that reads no column,
 * such as `count(*)`, still depends on which rows there are, so its trace follows those.
 */
export function traceColumn(graph: Graph, name: string, column: string): Trace {
  const nodes = new Map(graph.nodes.map((node) => [node.name, node]));
  const trace: Trace = { nodes: new Map(), edges: new Set() };
  const visit = (current: string, wanted: string): void => {
    const seen = trace.nodes.get(current) ?? new Set();
    if (seen.has(wanted)) return;
    trace.nodes.set(current, seen.add(wanted));
    const node = nodes.get(current);
    const columns = node?.columns.find((each) => each.name === wanted)?.sources ?? [];
    const rows = node?.inputs.map((input) => ({ node: input.node, column: ALL_ROWS })) ?? [];
    for (const source of columns.length > 0 ? columns : rows) {
      trace.edges.add(edgeId(source.node, current));
      visit(source.node, source.column);
    }
  };
  visit(name, column);
  return trace;
}

/** The rows that last passed from one node to the next, where the engine counted them. */
export function rowsOnEdge(state: State, from: GraphNode, to: GraphNode): number | undefined {
  // A view is computed as part of each dataset that reads it, and is counted there.
  if (isView(to)) {
    const reader = state.graph?.nodes.find(({ inputs }) =>
      inputs.some(({ node }) => node === to.name),
    );
    return reader && !isView(from) && !isView(reader) ? rowsOnEdge(state, from, reader) : undefined;
  }
  const report = progressOf(state, to.name);
  if (!report || !("inputs" in report)) return undefined;
  if (!isView(from)) return report.inputs.find(({ node }) => node === from.name)?.rows;
  const flow = to.inputs.find(({ node }) => node === from.name)?.flow;
  return report.flows.find(({ name }) => name === flow)?.rows;
}

export function isView({ kind }: GraphNode): boolean {
  return kind === "view" || kind === "temporary_view";
}
