import type { Row } from "../sql/rows";

/** Both are empty where the rows differ in their order only. */
export interface Difference {
  missing: Row[];
  extra: Row[];
}

/** A row counts as often as it occurs, so a duplicate is an extra row. */
export function differenceBetween(expected: Row[], found: Row[]): Difference {
  return { missing: exceptAll(expected, found), extra: exceptAll(found, expected) };
}

function exceptAll(rows: Row[], others: Row[]): Row[] {
  const unmatched = others.map((row) => JSON.stringify(row));
  const kept: Row[] = [];
  for (const row of rows) {
    const match = unmatched.indexOf(JSON.stringify(row));
    if (match === -1) kept.push(row);
    else unmatched.splice(match, 1);
  }
  return kept;
}
