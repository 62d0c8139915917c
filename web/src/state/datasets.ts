// Questions about datasets that several views ask.

import type { DatasetReport, Graph, GraphNode, ListedTable, Report } from "../engine/protocol";
import { baseName, codePath, isWithin } from "../project/paths";
import type { Settings } from "../project/settings";
import { qualifiedName } from "../sql/quote";
import { pathsOf } from "./listing";
import type { Progress, State } from "./store";

export function selectedNode({ graph, selectedNode }: State): GraphNode | undefined {
  return graph?.nodes.find((node) => node.name === selectedNode);
}

/** The selected table, if only the catalog has it. */
export function selectedOutsider(state: State): ListedTable | undefined {
  if (selectedNode(state)) return undefined;
  return state.catalog.tables.find(({ name }) => name === state.selectedNode);
}

/** A table outside the pipeline, as the views of a dataset take it. */
export function asNode({ name, kind, columns }: ListedTable): GraphNode {
  return {
    name,
    kind,
    table: qualifiedName(name),
    columns: columns.map((column) => ({ ...column, sources: [] })),
    comment: null,
    position: null,
    sql: null,
    inputs: [],
    readers: [],
    expectations: [],
    cdc: null,
  };
}

/** Finds a dataset by its full name or by the end of it. */
export function findNode({ graph }: State, name: string): GraphNode | undefined {
  return graph?.nodes.find((node) =>
    `.${node.name}`.toLowerCase().endsWith(`.${name.toLowerCase()}`),
  );
}

export function shortName({ name, kind }: GraphNode): string {
  if (kind !== "files") return lastParts(name, 1);
  // The slash tells the folder orders/ from the table orders.
  const last = baseName(name.replace(/\/$/, ""));
  return /[.*]/.test(last) ? last : `${last}/`;
}

/** Names nodes briefly: a table shows its schema only where the graph has more than one. */
export function labeller(graph: Graph): (node: GraphNode) => string {
  const tables = graph.nodes.filter(hasSchema);
  const schemas = new Set(tables.map(({ name }) => name.split(".").slice(0, -1).join(".")));
  const qualified = qualifier(graph);
  return (node) => (hasSchema(node) && schemas.size === 1 ? shortName(node) : qualified(node));
}

/** Names a table with its schema. A name that two nodes would share is given in full. */
export function qualifier({ nodes }: Graph): (node: GraphNode) => string {
  const usualName = (node: GraphNode): string =>
    hasSchema(node) ? lastParts(node.name, 2) : shortName(node);
  const namesakes = Map.groupBy(nodes, usualName);
  return (node) => (namesakes.get(usualName(node))?.length === 1 ? usualName(node) : node.name);
}

function hasSchema({ kind }: GraphNode): boolean {
  return kind !== "files" && kind !== "temporary_view";
}

/** Such as "silver.orders", the last two parts of "main.silver.orders". */
export function lastParts(name: string, count: number): string {
  return name.split(".").slice(-count).join(".");
}

/** The shortest name that finds a table from the pipeline's own catalog and schema. */
export function relativeName(name: string, settings: Settings | null): string {
  if (name.startsWith(`${settings?.catalog}.${settings?.schema}.`)) return lastParts(name, 1);
  return name.startsWith(`${settings?.catalog}.`) ? lastParts(name, 2) : name;
}

/** Whether updates write it, unlike a view or a source. */
export function isRefreshable({ kind }: GraphNode): boolean {
  return ["streaming_table", "materialized_view", "materialized_lake_view"].includes(kind);
}

export function isBuilt({ catalog }: State, node: GraphNode): boolean {
  return node.table !== null && catalog.tables.some((table) => table.name === node.name);
}

/** False for a source that is no file of the project, such as a bucket or a Python data source. */
export function readsProjectFiles(state: State, { name }: GraphNode): boolean {
  const beforeGlob = name.replace(/\/?[^/]*[*?[{].*/, "");
  return pathsOf(state).some((path) =>
    [path, codePath(path)].some((each) => isWithin(each, beforeGlob)),
  );
}

export interface Refresh {
  /** The update's place in the history, counting from 1. */
  update: number;
  report: DatasetReport;
}

/** Oldest first. */
export function refreshesOf(history: Report[], name: string): Refresh[] {
  return history.flatMap(({ datasets }, index) =>
    datasets
      .filter((report) => report.name === name)
      .map((report) => ({ update: index + 1, report })),
  );
}

/** The update that wrote a version of a table, if an update did. */
export function updateThatWrote(
  history: Report[],
  name: string,
  version: number,
): number | undefined {
  return refreshesOf(history, name).find(({ report }) => report.version === version)?.update;
}

/** How the dataset is doing in the current update, or else how it did in the last one. */
export function progressOf({ progress, history }: State, name: string): Progress | undefined {
  if (progress.size > 0) return progress.get(name);
  const last = lastRefreshOf(history, name);
  return last?.update === history.length ? last.report : undefined;
}

// Every node and edge asks on every event, so the answer is worked out once for each history.
const lastRefreshesCache = new WeakMap<Report[], Map<string, Refresh>>();

/** The dataset's part in the last update that included it. */
export function lastRefreshOf(history: Report[], name: string): Refresh | undefined {
  let refreshes = lastRefreshesCache.get(history);
  if (!refreshes) {
    refreshes = new Map();
    for (const [index, { datasets }] of history.entries()) {
      for (const report of datasets) refreshes.set(report.name, { update: index + 1, report });
    }
    lastRefreshesCache.set(history, refreshes);
  }
  return refreshes.get(name);
}
