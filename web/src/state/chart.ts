// What a chart draws. The engine aggregates every row into at most a few thousand marks.

import { type Extent, binOf, binWidth } from "../sql/bins";
import { type Source, position, selectColumns, typeAt } from "../sql/source";
import { type Bin, loadAggregates, loadBins } from "./distribution";
import type { Query } from "./engine";

const MAX_GROUPS = { bar: 25, pie: 7 };
const HISTOGRAM_BINS = 40;
const MAX_POINTS = { line: 1000, scatter: 5000 };
/** A scatter plot of more points is counted on a grid of about this many cells each way. */
const SCATTER_CELLS = 70;

export type Kind = "bar" | "line" | "scatter" | "histogram" | "pie";
export type Aggregate = "sum" | "avg" | "min" | "max";

/** What to draw. Columns are given by their index. */
export interface Chart {
  kind: Kind;
  x: number;
  /** Null counts the rows. */
  y: number | null;
  /** How the rows with one x make one y. A scatter plot and a histogram have no use for it. */
  aggregate: Aggregate;
}

export interface Group {
  label: string | null;
  value: number;
  rows: number;
}

export interface Point {
  x: number;
  y: number;
  rows: number;
}

export type Marks = {
  /** The rows that have a place in the chart. The others have a NULL, NaN or infinity. */
  rows: number;
} & (
  | { type: "groups"; groups: Group[]; groupCount: number; sum: number; least: number }
  | { type: "points"; points: Point[]; isBinned: boolean }
  | { type: "bins"; bins: Bin[] }
);

export function loadMarks(ask: Query, source: Source, chart: Chart): Promise<Marks> {
  const { kind } = chart;
  if (kind === "bar" || kind === "pie") return loadGroups(ask, source, chart, MAX_GROUPS[kind]);
  if (kind === "histogram") return loadHistogram(ask, source, chart);
  return kind === "line" ? loadLine(ask, source, chart) : loadScatter(ask, source, chart);
}

/** The groups with the largest values, whatever their sign. */
async function loadGroups(ask: Query, source: Source, chart: Chart, limit: number): Promise<Marks> {
  const grouped = `SELECT string(x) AS label, ${valueOf(chart)} AS value, count(*) AS n
    FROM (${pairs(source, chart, "x")}) WHERE y IS NOT NULL GROUP BY x`;
  const all = await loadAggregates(ask, grouped, {
    rows: "sum(n)",
    groups: "count(*)",
    sum: "sum(value)",
    least: "min(value)",
  });
  const largest = await ask(
    `SELECT * FROM (${grouped}) ORDER BY abs(value) DESC, label NULLS LAST LIMIT ${limit}`,
  );
  return {
    type: "groups",
    groups: largest.rows.map(([label = null, value, rows]) => ({
      label,
      value: Number(value),
      rows: Number(rows),
    })),
    rows: Number(all.rows),
    groupCount: Number(all.groups),
    sum: Number(all.sum),
    least: Number(all.least),
  };
}

async function loadHistogram(ask: Query, source: Source, chart: Chart): Promise<Marks> {
  const placed = positions(source, chart);
  const { rows, x: extent } = await loadSpread(ask, placed);
  const axis = { extent, type: typeAt(source, chart.x), count: HISTOGRAM_BINS };
  return { type: "bins", bins: await loadBins(ask, placed, axis), rows };
}

async function loadLine(ask: Query, source: Source, chart: Chart): Promise<Marks> {
  const placed = positions(source, chart);
  const spread = await loadSpread(ask, placed);
  const isBinned = spread.distinctX > MAX_POINTS.line;
  const width = binWidth(spread.x, typeAt(source, chart.x), MAX_POINTS.line);
  const x = isBinned ? `${binOf("x", width)} * double('${width}')` : "x";
  const points = await loadPoints(
    ask,
    `SELECT ${x} AS place, ${valueOf(chart)}, count(*) FROM (${placed}) GROUP BY 1 ORDER BY 1`,
  );
  return { type: "points", points, isBinned, rows: spread.rows };
}

async function loadScatter(ask: Query, source: Source, chart: Chart): Promise<Marks> {
  const placed = positions(source, chart);
  const spread = await loadSpread(ask, placed);
  const isBinned = spread.rows > MAX_POINTS.scatter;
  const column = binOf("x", binWidth(spread.x, typeAt(source, chart.x), SCATTER_CELLS));
  const row = binOf("y", binWidth(spread.y, "double", SCATTER_CELLS));
  // One row, as good as random, stands for each cell. Their means would line up in stripes.
  const points = await loadPoints(
    ask,
    `SELECT min_by(x, xxhash64(x, y)), min_by(y, xxhash64(x, y)), count(*) FROM (${placed})
      GROUP BY ${isBinned ? `${column}, ${row}` : "x, y"} ORDER BY 1, 2`,
  );
  return { type: "points", points, isBinned, rows: spread.rows };
}

async function loadPoints(ask: Query, query: string): Promise<Point[]> {
  // Bins start at round numbers, so there can be one more each way than was asked for.
  const { rows } = await ask(query, 2 * MAX_POINTS.scatter);
  return rows.map(([x, y, count]) => ({ x: Number(x), y: Number(y), rows: Number(count) }));
}

interface Spread {
  rows: number;
  distinctX: number;
  x: Extent;
  y: Extent;
}

async function loadSpread(ask: Query, placed: string): Promise<Spread> {
  const found = await loadAggregates(ask, placed, {
    rows: "count(*)",
    distinctX: "count(DISTINCT x)",
    left: "min(x)",
    right: "max(x)",
    bottom: "min(y)",
    top: "max(y)",
  });
  return {
    rows: Number(found.rows),
    distinctX: Number(found.distinctX),
    x: { min: Number(found.left), max: Number(found.right) },
    y: { min: Number(found.bottom), max: Number(found.top) },
  };
}

/** Selects the places `x` and `y` of the rows that have both. */
function positions(source: Source, chart: Chart): string {
  const x = position("x", typeAt(source, chart.x));
  return `SELECT * FROM (${pairs(source, chart, x)}) WHERE x IS NOT NULL AND y IS NOT NULL`;
}

/** Selects an expression of the chart's `x`, and the place `y`. Where rows are counted, that is 1. */
function pairs(source: Source, { x, y }: Chart, ofX: string): string {
  if (y === null) return `SELECT ${ofX} AS x, 1D AS y FROM (${selectColumns(source, { x })})`;
  const ofY = position("y", typeAt(source, y));
  return `SELECT ${ofX} AS x, ${ofY} AS y FROM (${selectColumns(source, { x, y })})`;
}

function valueOf({ y, aggregate }: Chart): string {
  return y === null ? "count(*)" : `${aggregate}(y)`;
}
