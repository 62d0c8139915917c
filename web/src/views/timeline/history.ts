// A type 2 table as lanes of versions. Sequence values are ordered by the engine, which knows how
// every type compares, and are only text here.

import type { Column } from "../../engine/protocol";
import { identifier, literal } from "../../sql/quote";
import { rowCondition } from "../../sql/rowCondition";
import { type Row, columnIndex } from "../../sql/rows";
import type { Query } from "../../state/engine";

export const MAX_VERSIONS = 20_000;
const [START, END] = ["__START_AT", "__END_AT"];

export interface Bar {
  start: string;
  /** Null while the version is open. */
  end: string | null;
  row: Row;
  /** The columns that differ from the key's version before. */
  changed: number[];
}

export interface Lane {
  id: string;
  label: string;
  bars: Bar[];
}

export interface History {
  /** Without the two history columns. */
  columns: Column[];
  /** The columns that are not keys. */
  valueColumns: number[];
  lanes: Lane[];
  /** Every start and end, in order. */
  points: string[];
  sequenceType: string;
  truncated: boolean;
}

export async function loadHistory(
  ask: Query,
  source: string,
  keys: string[],
  search: string,
): Promise<History> {
  const keyList = keys.map(identifier);
  const keyText = `lower(concat_ws(' ', ${keyList.map((key) => `CAST(${key} AS STRING)`).join(", ")}))`;
  const filter =
    search === "" ? "" : `WHERE instr(${keyText}, ${literal(search.toLowerCase())}) > 0`;
  const versions = `SELECT * FROM ${source} ${filter} ORDER BY ${keyList.join(", ")}, ${START} LIMIT ${MAX_VERSIONS + 1}`;
  const { columns, rows } = await ask(versions, MAX_VERSIONS + 1);
  const points = await ask(
    `WITH versions AS (${versions})
     SELECT point FROM (SELECT ${START} AS point FROM versions UNION SELECT ${END} FROM versions)
     WHERE point IS NOT NULL ORDER BY point`,
    2 * (MAX_VERSIONS + 1),
  );
  return toHistory(
    columns,
    rows,
    keys,
    points.rows.map(([point]) => point ?? ""),
  );
}

/** `rows` are ordered by key, and then by start. */
export function toHistory(all: Column[], rows: Row[], keys: string[], points: string[]): History {
  const indexOf = (name: string): number => columnIndex(all, name);
  const [start, end, keyColumns] = [indexOf(START), indexOf(END), keys.map(indexOf)];
  const kept = [...all.keys()].filter((column) => column !== start && column !== end);
  const valueColumns = [...kept.keys()].filter((index) => !keyColumns.includes(kept[index]!));

  const keyOf = (row: Row): Row => keyColumns.map((column) => row[column] ?? null);
  const lanes = [...Map.groupBy(rows, (row) => JSON.stringify(keyOf(row)))].map(
    ([id, versions]) => ({
      id,
      label: keyOf(versions[0]!)
        .map((value) => value ?? "NULL")
        .join(" · "),
      bars: versions.map((row, index): Bar => {
        const before = versions[index - 1] ?? row;
        return {
          start: row[start] ?? "",
          end: row[end] ?? null,
          row: kept.map((column) => row[column] ?? null),
          changed: valueColumns.filter((value) => row[kept[value]!] !== before[kept[value]!]),
        };
      }),
    }),
  );

  // The limit may have cut the last key's history short, and half a history would mislead.
  const truncated = rows.length > MAX_VERSIONS;
  if (truncated && lanes.length > 1) lanes.pop();
  return {
    columns: kept.map((column) => all[column]!),
    valueColumns,
    lanes,
    points,
    sequenceType: all[start]?.type ?? "",
    truncated,
  };
}

/** A condition that holds for a bar's row: that of its key and its start. */
export function barCondition({ columns, valueColumns, sequenceType }: History, bar: Bar): string {
  const isKey = (_: unknown, index: number): boolean => !valueColumns.includes(index);
  return rowCondition(
    [...columns.filter(isKey), { name: START, type: sequenceType }],
    [...bar.row.filter(isKey), bar.start],
  );
}

/** Where a key was deleted: from the end of one version to the next, if there is one. */
export function gapsOf({ bars }: Lane): { start: string; end: string | null }[] {
  return bars.flatMap(({ end }, index) => {
    const next = bars[index + 1]?.start ?? null;
    return end !== null && end !== next ? [{ start: end, end: next }] : [];
  });
}

/** Tells whether a bar is the one that held at `point`. */
export function heldAt({ points }: History, point: string): (bar: Bar) => boolean {
  const ranks = new Map(points.map((each, rank) => [each, rank]));
  const rankOf = (value: string | null): number =>
    value === null ? Infinity : (ranks.get(value) ?? NaN);
  return ({ start, end }) => rankOf(start) <= rankOf(point) && rankOf(point) < rankOf(end);
}

/** The bars that an update wrote or cut. */
export function barsTouched(before: History, after: History): Set<Bar> {
  const identify = ({ start, end, row }: Bar): string => JSON.stringify([start, end, row]);
  const known = new Set(before.lanes.flatMap(({ bars }) => bars.map(identify)));
  return new Set(
    after.lanes.flatMap(({ bars }) => bars.filter((bar) => !known.has(identify(bar)))),
  );
}
