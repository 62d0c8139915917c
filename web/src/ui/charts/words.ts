// What a chart says in words: its numbers, its title, and what it leaves out.

import { countOf, formatNumber } from "../../project/units";
import { type Source, isTime, typeAt } from "../../sql/source";
import type { Aggregate, Chart, Group, Marks, Point } from "../../state/chart";
import type { Bin } from "../../state/distribution";

export const AGGREGATES: Record<Aggregate, string> = {
  sum: "Sum",
  avg: "Mean",
  min: "Minimum",
  max: "Maximum",
};

/** A chart with what it was drawn from. */
export interface Drawing<Type extends Marks["type"] = Marks["type"]> {
  source: Source;
  chart: Chart;
  marks: Marks & { type: Type };
}

/** A double has 15 good digits, so a longer number is not written out as if it were exact. */
export function formatAmount(amount: number): string {
  const size = Math.abs(amount);
  if (size >= 1e15 || (size > 0 && size < 1e-4)) {
    return amount.toLocaleString("en-US", { notation: "scientific", maximumFractionDigits: 5 });
  }
  const digits = size < 1 ? { maximumSignificantDigits: 4 } : { maximumFractionDigits: 4 };
  return amount.toLocaleString("en-US", digits);
}

/** A place on the axis of a column of this type. */
export function formatPosition(position: number, type: string): string {
  if (!isTime(type)) return String(Number(position.toPrecision(15)));
  const date = new Date(position);
  if (Number.isNaN(date.getTime())) return "beyond the calendar";
  return date
    .toISOString()
    .replace("T", " ")
    .replace(/( 00:00:00)?\.000Z$|Z$/, "");
}

export function formatShare(part: number, whole: number): string {
  const share = part / whole;
  if (share > 0 && share < 0.001) return "<0.1%";
  if (share > 0.999 && share < 1) return ">99.9%";
  return share.toLocaleString("en-US", { style: "percent", maximumFractionDigits: 1 });
}

export function labelOf({ label }: Pick<Group, "label">): string {
  return label === "" ? "(empty)" : (label ?? "NULL");
}

export function describeGroup(group: Group): string {
  return `${labelOf(group)}: ${formatAmount(group.value)}`;
}

export function describeBin({ from, to, rows }: Bin, type: string): string {
  const isOneNumber = type.endsWith("int") && to - from === 1;
  const end = isOneNumber ? "" : ` to under ${formatPosition(to, type)}`;
  return `${formatPosition(from, type)}${end}: ${countOf(rows, "row")}`;
}

export function describePoint({ x, y, rows }: Point, type: string): string {
  const place = `${formatPosition(x, type)}: ${formatAmount(y)}`;
  return rows === 1 ? place : `${place} (${countOf(rows, "row")})`;
}

export function xTitle({ source, chart }: Drawing): string {
  return source.columns[chart.x]?.name ?? "";
}

export function yTitle({ source, chart }: Drawing): string {
  if (chart.y === null) return "Rows";
  const name = source.columns[chart.y]?.name ?? "";
  return chart.kind === "scatter" ? name : `${AGGREGATES[chart.aggregate]} of ${name}`;
}

export function titleOf(drawing: Drawing): string {
  return `${yTitle(drawing)} by ${xTitle(drawing)}`;
}

const SPOKEN_MARKS = 40;

/** The chart for someone who cannot see it. */
export function alternativeOf(drawing: Drawing): string {
  const all = descriptionsOf(drawing);
  const spoken = all.slice(0, SPOKEN_MARKS);
  if (all.length > spoken.length) spoken.push(`${formatNumber(all.length - spoken.length)} more`);
  return `${titleOf(drawing)}. ${spoken.join("; ")}`;
}

function descriptionsOf({ source, chart, marks }: Drawing): string[] {
  const type = typeAt(source, chart.x);
  if (marks.type === "groups") return marks.groups.map(describeGroup);
  if (marks.type === "points") return marks.points.map((point) => describePoint(point, type));
  return marks.bins.filter(({ rows }) => rows > 0).map((bin) => describeBin(bin, type));
}

/** Each way in which the marks are less than all the rows. */
export function caveatsOf(drawing: Drawing): string[] {
  const { source, chart, marks } = drawing;
  const caveats: string[] = [];
  if (chart.kind === "bar" && marks.type === "groups" && marks.groupCount > marks.groups.length) {
    const drawn = marks.groups.reduce((sum, { rows }) => sum + rows, 0);
    caveats.push(
      `The ${marks.groups.length} largest of ${formatNumber(marks.groupCount)} bars, with ${countOf(drawn, "row")}.`,
    );
  }
  if (marks.type === "points" && marks.isBinned) {
    caveats.push(
      chart.kind === "line"
        ? `Each point stands for an equal range of ${xTitle(drawing)}.`
        : "Rows that lie close together are one dot.",
    );
  }
  const leftOut = (source.query === null ? source.rows.length : source.total) - marks.rows;
  if (leftOut > 0) {
    caveats.push(`Leaves out ${countOf(leftOut, "row")} with NULL, NaN or infinity.`);
  }
  return caveats;
}
