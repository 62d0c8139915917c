import type { Column } from "../engine/protocol";
import { identifier, literal } from "./quote";
import type { Row } from "./rows";

/**
 * A condition that holds for the rows that read like this one. It compares arrays, since a chain
 * of ANDs over a wide table would be nested too deeply. Bytes are left out: their text loses some.
 */
export function rowCondition(columns: Column[], row: Row): string {
  const stored: string[] = [];
  const shown: string[] = [];
  for (const [index, { name, type }] of columns.entries()) {
    if (/\bbinary\b/.test(type)) continue;
    const value = row[index] ?? null;
    stored.push(`CAST(${identifier(name)} AS STRING)`);
    shown.push(value === null ? "CAST(NULL AS STRING)" : literal(value));
  }
  return `array(${stored.join(", ")}) <=> array(${shown.join(", ")})`;
}
