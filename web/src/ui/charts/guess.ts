// Chooses a chart from the names and types of the columns, and from the first rows.

import { isNumeric } from "../../sql/rows";
import { type Source, isContinuous, isTime } from "../../sql/source";
import type { Chart, Kind } from "../../state/chart";

/** A column with more values than this makes poor bars. */
const FEW_VALUES = 25;
/** Numbers that name something, and make no sense to add up. */
const IDENTIFIER = /(^|[_ ])(id|key|no|number|code|zip)$/i;
const CAMEL_IDENTIFIER = /[a-z](Id|ID|Key)$/;
const PERIOD = /(^|[_ ])(year|quarter|month|week|day|hour)$/i;

type Sample = Pick<Source, "columns" | "rows">;

interface Candidate {
  index: number;
  type: string;
  role: "amount" | "time" | "category" | "other";
  /** How many values the first rows have. */
  distinct: number;
}

export function guessChart(sample: Sample): Chart {
  const candidates = candidatesOf(sample);
  const [amount, secondAmount] = candidates.filter(({ role }) => role === "amount");
  const dimension = bestDimension(candidates);
  const y = amount?.index ?? null;
  if (dimension?.role === "time") return chartOf("line", dimension.index, y);
  if (dimension) return chartOf("bar", dimension.index, y);
  if (amount && secondAmount) return chartOf("scatter", amount.index, secondAmount.index);
  if (amount) return chartOf("histogram", amount.index, null);
  const [first] = candidates;
  if (first && isContinuous(first.type)) return chartOf("histogram", first.index, null);
  return chartOf("bar", first?.index ?? 0, null);
}

/** The chart of another kind, with the same columns where they suit it. Null if no columns do. */
export function withKind(sample: Sample, chart: Chart, kind: Kind): Chart | null {
  const candidates = candidatesOf(sample);
  const amounts = candidates.filter(({ role }) => role === "amount").map(({ index }) => index);
  const times = candidates.filter(({ role }) => role === "time").map(({ index }) => index);
  const all = sample.columns.map((_, index) => index);
  const firstX = (...preferred: (number | null)[]): number | undefined =>
    preferred.find((index): index is number => {
      const column = index === null ? undefined : sample.columns[index];
      return column !== undefined && suitsX(kind, column.type);
    });

  if (kind === "bar") return { ...chart, kind };
  // Only sums are parts of a whole.
  if (kind === "pie") return { ...chart, kind, aggregate: "sum" };
  if (kind === "histogram") {
    const x = firstX(chart.y, chart.x, ...amounts, ...all);
    return x === undefined ? null : chartOf(kind, x, null);
  }
  if (kind === "line") {
    const x = firstX(...times, chart.x, ...all);
    if (x === undefined) return null;
    return { ...chart, kind, x, y: x === chart.y ? null : chart.y };
  }
  const numbers = all.filter((index) => isNumeric(sample.columns[index]?.type ?? ""));
  const y = chart.y ?? amounts[0] ?? numbers[0];
  const others = [chart.x, ...amounts, ...times, ...all].filter((index) => index !== y);
  const x = firstX(...others);
  return x === undefined || y === undefined ? null : chartOf(kind, x, y);
}

export function suitsX(kind: Kind, type: string): boolean {
  return kind === "bar" || kind === "pie" || isContinuous(type);
}

function chartOf(kind: Kind, x: number, y: number | null): Chart {
  return { kind, x, y, aggregate: "sum" };
}

/** A query names what it groups by first, so the first good column wins. */
function bestDimension(candidates: Candidate[]): Candidate | undefined {
  const good = candidates.find(
    ({ role, distinct }) =>
      distinct > 1 && (role === "time" || (role === "category" && distinct <= FEW_VALUES)),
  );
  return good ?? candidates.find(({ role }) => role === "category");
}

/** The columns that have values, without those that the platform adds, such as `_rescued_data`. */
function candidatesOf({ columns, rows }: Sample): Candidate[] {
  const candidates: Candidate[] = [];
  for (const [index, { name, type }] of columns.entries()) {
    const values = rows.map((row) => row[index] ?? null).filter((value) => value !== null);
    if (values.length === 0 || /^_(?!c?\d)/.test(name)) continue;
    candidates.push({ index, type, role: roleOf(name, type), distinct: new Set(values).size });
  }
  return candidates;
}

function roleOf(name: string, type: string): Candidate["role"] {
  if (isTime(type) || (type.endsWith("int") && PERIOD.test(name))) return "time";
  if (IDENTIFIER.test(name) || CAMEL_IDENTIFIER.test(name)) return "other";
  if (isNumeric(type)) return "amount";
  return /^(string|char|varchar|boolean)\b/.test(type) ? "category" : "other";
}
