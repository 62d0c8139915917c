// Draws marks with Observable Plot, which writes every label as text and never as markup.

import * as Plot from "@observablehq/plot";
import { isContinuous, isTime, typeAt } from "../../sql/source";
import type { Group, Point } from "../../state/chart";
import type { Bin } from "../../state/distribution";
import type { Size } from "../useSize";
import {
  type Drawing,
  describeBin,
  describeGroup,
  describePoint,
  formatAmount,
  labelOf,
} from "./words";

const COLOR = "var(--accent)";
const CHARACTER_WIDTH = 6.4;
const MARGIN = { top: 10, right: 20, bottom: 24, left: 52 };
const MAX_BAR_WIDTH = 90;
/** A line of more points has no dots. */
const MAX_DOTS = 60;

export function plot(drawing: Drawing, size: Size): Element {
  const { marks, chart } = drawing;
  const counts = chart.y === null;
  return Plot.plot({
    ...size,
    marginTop: MARGIN.top,
    marginRight: MARGIN.right,
    marginBottom: MARGIN.bottom,
    marginLeft: MARGIN.left,
    style: { fontFamily: "inherit", fontSize: "11px" },
    y: {
      label: null,
      grid: true,
      nice: true,
      tickSize: 0,
      tickFormat: (tick: number) => (counts && !Number.isInteger(tick) ? "" : formatTick(tick)),
    },
    ...(marks.type === "groups" && bars({ ...drawing, marks }, size)),
    ...(marks.type === "bins" && histogram({ ...drawing, marks })),
    ...(marks.type === "points" && points({ ...drawing, marks })),
  });
}

function bars({ source, chart, marks }: Drawing<"groups">, size: Size): Plot.PlotOptions {
  const groups = inReadingOrder(marks.groups, typeAt(source, chart.x));
  const labels = groups.map(labelOf);
  const room = (size.width - MARGIN.left - MARGIN.right) / groups.length;
  const longest = Math.max(...labels.map(({ length }) => length)) * CHARACTER_WIDTH;
  const isTilted = longest > room && room < 80;
  const labelWidth = isTilted ? Math.min(longest, size.height / 3, 70) : room;
  const inset = Math.max(0, (room * 0.8 - MAX_BAR_WIDTH) / 2);
  return {
    marginBottom: MARGIN.bottom + (isTilted ? labelWidth * 0.85 - 8 : 0),
    // A bar is known by its index, since NULL and the text "NULL" have the same label.
    x: {
      type: "band",
      label: null,
      padding: 0.2,
      tickSize: 0,
      tickRotate: isTilted ? -60 : 0,
      tickFormat: (index: number) => clipped(labels[index] ?? "", labelWidth),
    },
    marks: [
      Plot.barY(groups, {
        x: (_, index) => index,
        y: "value",
        fill: COLOR,
        insetLeft: inset,
        insetRight: inset,
        title: describeGroup,
        tip: true,
      }),
      Plot.ruleY([0]),
    ],
  };
}

/** Numbers, times and labels such as "2025-03" stand in their own order, and others by value. */
function inReadingOrder(groups: Group[], type: string): Group[] {
  const hasOrder =
    isContinuous(type) || groups.every(({ label }) => label === null || /^\d/.test(label));
  if (!hasOrder) return groups.toSorted((a, b) => b.value - a.value);
  const asText = new Intl.Collator("en", { numeric: true }).compare;
  return groups.toSorted(
    (a, b) => Number(labelOf(a)) - Number(labelOf(b)) || asText(labelOf(a), labelOf(b)),
  );
}

function histogram({ source, chart, marks }: Drawing<"bins">): Plot.PlotOptions {
  const type = typeAt(source, chart.x);
  return {
    x: continuousAxis(type),
    marks: [
      Plot.rectY(marks.bins, {
        x1: "from",
        x2: "to",
        y: "rows",
        fill: COLOR,
        insetRight: 1,
        title: (bin: Bin) => describeBin(bin, type),
        tip: true,
      }),
      Plot.ruleY([0]),
    ],
  };
}

function points({ source, chart, marks }: Drawing<"points">): Plot.PlotOptions {
  const type = typeAt(source, chart.x);
  const x = { ...continuousAxis(type), inset: 8 };
  const place = { x: "x", y: "y" };
  const tip = { title: (point: Point) => describePoint(point, type), tip: true };
  if (chart.kind === "line") {
    const dots = marks.points.length <= MAX_DOTS ? marks.points : [];
    return {
      x,
      marks: [
        Plot.ruleY([0]),
        Plot.dot(dots, { ...place, fill: COLOR }),
        Plot.lineY(marks.points, { ...place, ...tip, stroke: COLOR, strokeWidth: 2 }),
      ],
    };
  }
  const mostRows = Math.max(4, ...marks.points.map(({ rows }) => rows));
  const radius = marks.points.length > 500 ? 2 : 4;
  return {
    x,
    r: { domain: [1, mostRows], range: [radius, 2 * radius] },
    marks: [Plot.dot(marks.points, { ...place, ...tip, r: "rows", fill: COLOR, opacity: 0.6 })],
  };
}

function continuousAxis(type: string): Plot.ScaleOptions {
  if (isTime(type)) return { type: "utc", label: null };
  const isWhole = type.endsWith("int");
  return {
    type: "linear",
    label: null,
    tickFormat: (tick: number) => (isWhole && !Number.isInteger(tick) ? "" : formatTick(tick)),
  };
}

/** Short enough for an axis. A year keeps its four digits. */
function formatTick(tick: number): string {
  const size = Math.abs(tick);
  if (size < 10_000 || size >= 1e15) return formatAmount(tick).replace(",", "");
  return tick.toLocaleString("en-US", { notation: "compact", maximumSignificantDigits: 6 });
}

function clipped(label: string, width: number): string {
  const characters = [...label.replace(/\s+/g, " ")];
  const fitting = Math.max(2, Math.round(width / CHARACTER_WIDTH));
  if (characters.length <= fitting) return characters.join("");
  return `${characters.slice(0, fitting - 1).join("")}…`;
}
