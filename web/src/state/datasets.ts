// Questions about datasets that several views ask.

import type { DatasetReport, Graph, GraphNode, Report } from "../engine/protocol";
import { baseName, codePath, isWithin } from "../project/paths";
import type { Settings } from "../project/settings";
import { pathsOf } from "./listing";
import type { Progress, State } from "./store";

export function selectedNode({ graph, selectedNode }: State): GraphNode | undefined {
  return graph?.nodes.find((node) => node.name === selectedNode);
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
export function labeller({ nodes }: Graph): (node: GraphNode) => string {
  const tables = nodes.filter(({ kind }) => kind !== "files" && kind !== "temporary_view");
  const schemas = new Set(tables.map(({ name }) => name.split(".").at(-2)));
  return (node) =>
    schemas.size > 1 && tables.includes(node) ? lastParts(node.name, 2) : shortName(node);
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

/** The flows that have read a file, and will not read it again. */
export function flowsThatIngested({ ingested }: State, path: string): string[] {
  const spellings = [path, codePath(path)];
  return ingested
    .filter(({ files }) => spellings.some((each) => files.includes(each)))
    .map(({ flow }) => flow);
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

/** How the dataset is doing in the current update, or else how it did in its last. */
export function progressOf({ progress, history }: State, name: string): Progress | undefined {
  return progress.get(name) ?? lastReports(history).get(name);
}

// Every node and edge asks on every event, so the answer is worked out once for each history.
const lastReportsCache = new WeakMap<Report[], Map<string, DatasetReport>>();

function lastReports(history: Report[]): Map<string, DatasetReport> {
  const reports =
    lastReportsCache.get(history) ??
    new Map(history.flatMap(({ datasets }) => datasets.map((report) => [report.name, report])));
  lastReportsCache.set(history, reports);
  return reports;
}
