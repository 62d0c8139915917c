// The rows behind a chart or a profile, as SQL. The engine does all the counting, also for rows
// that only the page still has, so BIGINTs and decimals compare as they do in a query.

import type { Column } from "../engine/protocol";
import { literal } from "./quote";
import { type Row, isNumeric, isSortable } from "./rows";

export interface Source {
  columns: Column[];
  /** The first rows. */
  rows: Row[];
  total: number;
  /** Gives all the rows. Null for the result of code, which must not run a second time. */
  query: string | null;
}

export function isTime(type: string): boolean {
  return /^(date|timestamp(_ntz)?)$/.test(type);
}

/** Whether its values have places on an axis. */
export function isContinuous(type: string): boolean {
  return isNumeric(type) || isTime(type);
}

/** Selects columns by their index, since names can repeat. Each gets its key in `picks` as a name. */
export function selectColumns(source: Source, picks: Record<string, number>): string {
  if (source.query === null) return selectHeld(source, picks);
  const values = Object.entries(picks).map(([alias, index]) => {
    const canGroup = isSortable(typeAt(source, index));
    return canGroup ? `c${index} AS ${alias}` : `CAST(c${index} AS STRING) AS ${alias}`;
  });
  const names = source.columns.map((_, index) => `c${index}`);
  return `SELECT ${values.join(", ")} FROM (${source.query}) AS source(${names.join(", ")})`;
}

/** Sends the rows along as one JSON text, which is quicker to parse than a VALUES list. */
function selectHeld(source: Source, picks: Record<string, number>): string {
  const indexes = Object.values(picks);
  const json = JSON.stringify(source.rows.map((row) => indexes.map((index) => row[index])));
  const values = Object.entries(picks).map(
    ([alias, index], place) =>
      `CAST(texts[${place}] AS ${heldType(typeAt(source, index))}) AS ${alias}`,
  );
  const rows = `SELECT explode(from_json(${literal(json)}, 'array<array<string>>')) AS texts`;
  return `SELECT ${values.join(", ")} FROM (${rows})`;
}

/** The type that a value's text is read back as. A timestamp's text has lost its time zone. */
function heldType(type: string): string {
  if (type === "timestamp") return "timestamp_ntz";
  return isContinuous(type) ? type : "string";
}

export function typeAt({ columns }: Source, index: number): string {
  return columns[index]?.type ?? "";
}

/**
 * A value's place on an axis, as a DOUBLE. It is NULL for NaN and the infinities. A time is in
 * milliseconds of the clock that the rows show, so an axis in UTC reads as they do.
 */
export function position(value: string, type: string): string {
  if (isTime(type)) {
    const epoch = "TIMESTAMP_NTZ '1970-01-01 00:00:00'";
    return `double(timestampdiff(MILLISECOND, ${epoch}, CAST(${value} AS timestamp_ntz)))`;
  }
  // By way of its text, the FLOAT 0.1 does not become 0.10000000149.
  const double = type === "float" ? `double(string(${value}))` : `double(${value})`;
  // NaN is greater than every other number.
  return `if(abs(${double}) < double('Infinity'), ${double}, NULL)`;
}
