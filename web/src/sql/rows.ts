import type { Column } from "../engine/protocol";
import { identifier } from "./quote";

export type Row = (string | null)[];

export interface Sort {
  column: string;
  order: "ascending" | "descending";
}

export function isNumeric(type: string): boolean {
  return /^(tinyint|smallint|int|bigint|float|double|decimal)\b/.test(type);
}

export function isSortable(type: string): boolean {
  return !/\bmap<|^(variant|void)$/.test(type);
}

export function pageQuery(
  query: string,
  columns: Column[],
  sort: Sort | null,
  offset: number,
  limit: number,
): string {
  return `SELECT * FROM (${query}) ${orderBy(columns, sort)} LIMIT ${limit} OFFSET ${offset}`;
}

/** The other columns break ties. Otherwise a row could be on two pages, and another on none. */
function orderBy(columns: Column[], sort: Sort | null): string {
  if (!sort || !columns.some(({ name }) => name === sort.column)) return "";
  const others = columns.filter(({ name, type }) => name !== sort.column && isSortable(type));
  const first = `${identifier(sort.column)} ${sort.order === "ascending" ? "ASC" : "DESC"}`;
  return `ORDER BY ${[first, ...others.map(({ name }) => identifier(name))].join(", ")}`;
}

/** The values of one column, found by name. */
export function valuesOf({ columns, rows }: { columns: Column[]; rows: Row[] }, name: string): Row {
  const index = columns.findIndex((column) => column.name === name);
  return rows.map((row) => row[index] ?? null);
}

/** Finds a column as SQL does, in any letter case. -1 when there is none. */
export function columnIndex(columns: Column[], name: string): number {
  return columns.findIndex((column) => column.name.toLowerCase() === name.toLowerCase());
}
