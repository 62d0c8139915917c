// A table's versions, and the rows that differ between two of them.

import type { Column, GraphNode } from "../engine/protocol";
import { type TableVersion, isUniqueQuery, rowsAsText } from "../sql/differences";
import { atVersion } from "../sql/quote";
import { type Row, columnIndex, valuesOf } from "../sql/rows";
import type { Query } from "./engine";

export const MAX_COMPARED_ROWS = 20_000;

export interface Version {
  version: number;
  timestamp: string;
  operation: string;
}

export type Change =
  { type: "added" | "removed"; row: Row } | { type: "changed"; row: Row; before: Row };

/** How a column differs from the version before. */
export type ColumnChange =
  | { type: "added" | "dropped"; column: Column }
  | { type: "retyped"; column: Column; before: Column };

export interface Difference {
  /** Those of the newer version. Rows are compared in these. */
  columns: Column[];
  columnChanges: ColumnChange[];
  changes: Change[];
  /** Set when there were too many rows to compare. A changed row is in both counts. */
  overflow: { added: number; removed: number } | null;
}

/** Oldest first. */
export async function loadVersions(ask: Query, table: string): Promise<Version[]> {
  const history = await ask(`DESCRIBE HISTORY ${table}`, MAX_COMPARED_ROWS);
  const [timestamps, operations] = [valuesOf(history, "timestamp"), valuesOf(history, "operation")];
  return valuesOf(history, "version")
    .map((version, row) => ({
      version: Number(version),
      timestamp: timestamps[row] ?? "",
      operation: operations[row] ?? "",
    }))
    .sort((a, b) => a.version - b.version);
}

export async function describeVersion(
  ask: Query,
  table: string,
  version: number,
): Promise<TableVersion> {
  const source = atVersion(table, version);
  const { columns } = await ask(`SELECT * FROM ${source} LIMIT 0`);
  return { source, columns };
}

/** Compares contents, since a full refresh rewrites every row whether or not it changed. */
export async function loadDifference(
  ask: Query,
  table: string,
  cdc: GraphNode["cdc"],
  version: number,
  previous: number | undefined,
): Promise<Difference> {
  const newer = await describeVersion(ask, table, version);
  const { columns } = newer;
  const older =
    previous === undefined
      ? { source: `(SELECT * FROM ${newer.source} LIMIT 0)`, columns }
      : await describeVersion(ask, table, previous);
  const columnChanges = compareColumns(older.columns, columns);

  const before = rowsAsText(older, columns);
  const after = rowsAsText(newer, columns);
  const added = await ask(`${after} EXCEPT ALL ${before}`, MAX_COMPARED_ROWS);
  const removed = await ask(`${before} EXCEPT ALL ${after}`, MAX_COMPARED_ROWS);
  if (Math.max(added.total_rows, removed.total_rows) > MAX_COMPARED_ROWS) {
    const overflow = { added: added.total_rows, removed: removed.total_rows };
    return { columns, columnChanges, changes: pairRows(added.rows, removed.rows, []), overflow };
  }

  // The key is today's, and either version may be from a time when it was another.
  const key = likelyKey(columns, cdc);
  const isKey =
    key.every((index) => index >= 0 && columnIndex(older.columns, columns[index]!.name) >= 0) &&
    (await isUnique(ask, before, key)) &&
    (await isUnique(ask, after, key));
  const changes = pairRows(added.rows, removed.rows, isKey ? key : []);
  return { columns, columnChanges, changes, overflow: null };
}

function compareColumns(older: Column[], newer: Column[]): ColumnChange[] {
  const changes: ColumnChange[] = [];
  for (const column of older) {
    if (columnIndex(newer, column.name) < 0) changes.push({ type: "dropped", column });
  }
  for (const column of newer) {
    const before = older[columnIndex(older, column.name)];
    if (!before) changes.push({ type: "added", column });
    else if (before.type !== column.type) changes.push({ type: "retyped", column, before });
  }
  return changes;
}

/** The places of the columns that should tell rows apart: the CDC key, or else the first. */
function likelyKey(columns: Column[], cdc: GraphNode["cdc"]): number[] {
  if (!cdc) return [0];
  const names = cdc.scd_type === 2 ? [...cdc.keys, "__START_AT"] : cdc.keys;
  return names.map((name) => columnIndex(columns, name));
}

async function isUnique(ask: Query, rows: string, key: number[]): Promise<boolean> {
  const answer = await ask(isUniqueQuery(rows, key));
  return answer.rows[0]?.[0] === "true";
}

const inOrder = new Intl.Collator("en", { numeric: true }).compare;

/** An added and a removed row with the same key are one changed row. */
export function pairRows(added: Row[], removed: Row[], key: number[]): Change[] {
  const keyOf = (row: Row): string => JSON.stringify(key.map((column) => row[column]));
  const unpaired = Map.groupBy(removed, keyOf);
  const changes = added.map((row): Change => {
    const before = key.length > 0 ? unpaired.get(keyOf(row))?.pop() : undefined;
    return before ? { type: "changed", row, before } : { type: "added", row };
  });
  const gone = [...unpaired.values()].flat().map((row): Change => ({ type: "removed", row }));
  const sortKey = ({ row }: Change): string => `${keyOf(row)}${row[0]}`;
  return [...changes, ...gone]
    .map((change) => [sortKey(change), change] as const)
    .sort(([a], [b]) => inOrder(a, b))
    .map(([, change]) => change);
}
