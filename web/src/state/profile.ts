// What one column of a result holds.

import { isNumeric } from "../sql/rows";
import { type Source, isContinuous, position, selectColumns, typeAt } from "../sql/source";
import { type Bin, loadAggregates, loadBins } from "./distribution";
import type { Query } from "./engine";

const TOP_VALUES = 4;
const BINS = 20;

export interface Profile {
  rows: number;
  nulls: number;
  /** NULL does not count as a value. */
  distinct: number;
  /** NaN and the infinities, which are no part of `min`, `max`, `mean` and the bins. */
  notFinite: number;
  /** As the rows spell them. Null for a type without a useful order. */
  min: string | null;
  max: string | null;
  mean: number | null;
  distribution: { bins: Bin[] } | { top: Frequency[] };
}

export interface Frequency {
  value: string;
  rows: number;
}

export async function loadProfile(ask: Query, source: Source, index: number): Promise<Profile> {
  const type = typeAt(source, index);
  const x = isContinuous(type) ? position("v", type) : "double(NULL)";
  const values = `SELECT v, ${x} AS x FROM (${selectColumns(source, { v: index })})`;
  const found = await loadAggregates(ask, values, {
    rows: "count(*)",
    present: "count(v)",
    distinct: "count(DISTINCT v)",
    placed: "count(x)",
    min: `min(${ordered(type)})`,
    max: `max(${ordered(type)})`,
    mean: "avg(x)",
    first: "min(x)",
    last: "max(x)",
  });
  const present = Number(found.present);
  const distinct = Number(found.distinct);
  const placed = Number(found.placed);
  const extent = { min: Number(found.first), max: Number(found.last) };
  return {
    rows: Number(found.rows),
    nulls: Number(found.rows) - present,
    distinct,
    notFinite: isNumeric(type) ? present - placed : 0,
    min: found.min,
    max: found.max,
    mean: isNumeric(type) && placed > 0 ? Number(found.mean) : null,
    distribution:
      placed > 0 && distinct > TOP_VALUES
        ? { bins: await loadBins(ask, values, { extent, type, count: BINS }) }
        : { top: await loadTopValues(ask, values) },
  };
}

/** The values among which to find the least and the greatest. */
function ordered(type: string): string {
  if (isContinuous(type)) return "if(x IS NULL, NULL, v)";
  return /^(string|char|varchar)\b/.test(type) ? "v" : "string(NULL)";
}

async function loadTopValues(ask: Query, values: string): Promise<Frequency[]> {
  const counted = `SELECT string(v) AS value, count(*) AS n FROM (${values}) WHERE v IS NOT NULL GROUP BY v`;
  const { rows } = await ask(`${counted} ORDER BY n DESC, value LIMIT ${TOP_VALUES}`);
  return rows.map(([value, count]) => ({ value: value ?? "", rows: Number(count) }));
}
