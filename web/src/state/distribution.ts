// How positions spread along an axis, for charts and profiles alike.

import { type Extent, binOf, binWidth } from "../sql/bins";
import type { Query } from "./engine";

export interface Bin {
  from: number;
  /** The first position beyond the bin. */
  to: number;
  rows: number;
}

/** Counts the column `x` of `positions` into about `count` bins, with the empty ones between. */
export async function loadBins(
  ask: Query,
  positions: string,
  axis: { extent: Extent; type: string; count: number },
): Promise<Bin[]> {
  const width = binWidth(axis.extent, axis.type, axis.count);
  const { rows } = await ask(
    `SELECT ${binOf("x", width)}, count(*) FROM (${positions}) WHERE x IS NOT NULL GROUP BY 1`,
  );
  const counts = new Map(rows.map(([bin, count]) => [Number(bin), Number(count)]));
  const last = Math.max(...counts.keys());
  const bins: Bin[] = [];
  for (let bin = Math.min(...counts.keys()); bin <= last; bin++) {
    bins.push({ from: bin * width, to: (bin + 1) * width, rows: counts.get(bin) ?? 0 });
  }
  return bins;
}

/** Gives the one row of these aggregates, each under its key. */
export async function loadAggregates<Key extends string>(
  ask: Query,
  from: string,
  aggregates: Record<Key, string>,
): Promise<Record<Key, string | null>> {
  const { rows } = await ask(`SELECT ${Object.values(aggregates).join(", ")} FROM (${from})`);
  const entries = Object.keys(aggregates).map((key, index) => [key, rows[0]?.[index] ?? null]);
  return Object.fromEntries(entries) as Record<Key, string | null>;
}
