// SQL that compares two versions of a table.

import type { Column } from "../engine/protocol";
import { identifier } from "./quote";
import { columnIndex } from "./rows";

/** One version of a table, as it can stand after FROM. */
export interface TableVersion {
  source: string;
  columns: Column[];
}

/**
 * Selects these columns as `c0`, `c1` and so on, with NULL for those that the version lacks.
 * As text, any two values can be compared: maps too, and a column whose type has changed.
 */
export function rowsAsText(version: TableVersion, columns: Column[]): string {
  const values = columns.map(({ name }, index) => {
    const value = columnIndex(version.columns, name) >= 0 ? identifier(name) : "NULL";
    return `CAST(${value} AS STRING) AS c${index}`;
  });
  return `SELECT ${values.join(", ")} FROM ${version.source}`;
}

/** Selects whether no two of the rows agree in all of these columns. `rows` is from `rowsAsText`. */
export function isUniqueQuery(rows: string, key: number[]): string {
  const keyList = key.map((index) => `c${index}`).join(", ");
  return `SELECT count(*) = 0 FROM (SELECT 1 FROM (${rows}) GROUP BY ${keyList} HAVING count(*) > 1)`;
}

/** Selects one version's rows of every key that gained, lost or changed a row between two. */
export function rowsOfChangedKeys(
  version: TableVersion,
  { older, newer }: { older: TableVersion; newer: TableVersion },
  keys: string[],
): string {
  const before = rowsAsText(older, newer.columns);
  const after = rowsAsText(newer, newer.columns);
  const differences = `(${after} EXCEPT ${before}) UNION ALL (${before} EXCEPT ${after})`;
  const sameKey = keys.map(
    (key) =>
      `CAST(shown.${identifier(key)} AS STRING) <=> differences.c${columnIndex(newer.columns, key)}`,
  );
  return `SELECT * FROM (SELECT * FROM ${version.source}) shown
    LEFT SEMI JOIN (${differences}) differences ON ${sameKey.join(" AND ")}`;
}
