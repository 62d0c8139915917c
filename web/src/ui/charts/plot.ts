// Draws marks with Observable Plot, which writes every label as text and never as markup.

import * as Plot from "@observablehq/plot";
import { DAY } from "../../sql/bins";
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
const LONG_TICK_WIDTH = 120;
const Y_AXIS = { label: null, grid: true, nice: true, tickSize: 0 };
/** In ems. A wider tip would not fit beside the middle of a phone's chart. */
const TIP = { lineWidth: 12 };

export function plot(drawing: Drawing, size: Size): Element {
  return Plot.plot({
    ...size,
    marginTop: MARGIN.top,
    marginRight: MARGIN.right,
    marginBottom: MARGIN.bottom,
    marginLeft: MARGIN.left,
    style: { fontFamily: "inherit", fontSize: "11px" },
    y: { ...Y_AXIS, tickFormat: drawing.chart.y === null ? formatWholeTick : formatTick },
    ...optionsOf(drawing, size),
  });
}

function optionsOf({ source, chart, marks }: Drawing, size: Size): Plot.PlotOptions {
  if (marks.type === "groups") return bars({ source, chart, marks }, size);
  if (marks.type === "bins") return histogram({ source, chart, marks });
  const drawing = { source, chart, marks };
  return chart.kind === "line" ? line(drawing) : scatter(drawing);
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
        tip: TIP,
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
    ...xAxis(
      type,
      marks.bins.flatMap(({ from, to }) => [from, to]),
    ),
    marks: [
      Plot.rectY(marks.bins, {
        x1: "from",
        x2: "to",
        y: "rows",
        fill: COLOR,
        insetRight: 1,
        title: (bin: Bin) => describeBin(bin, type),
        tip: TIP,
      }),
      Plot.ruleY([0]),
    ],
  };
}

function line({ source, chart, marks: { points } }: Drawing<"points">): Plot.PlotOptions {
  const type = typeAt(source, chart.x);
  const title = (point: Point): string => describePoint(point, type);
  return {
    ...xAxis(
      type,
      points.map(({ x }) => x),
    ),
    marks: [
      Plot.ruleY([0]),
      Plot.dot(points.length <= MAX_DOTS ? points : [], { x: "x", y: "y", fill: COLOR }),
      Plot.lineY(points, { x: "x", y: "y", stroke: COLOR, strokeWidth: 2, title, tip: TIP }),
    ],
  };
}

function scatter({ source, chart, marks: { points } }: Drawing<"points">): Plot.PlotOptions {
  const type = typeAt(source, chart.x);
  const title = (point: Point): string => describePoint(point, type);
  const mostRows = Math.max(4, ...points.map(({ rows }) => rows));
  const radius = points.length > 500 ? 2 : 4;
  const needsRoom = needsAllDigits(points.map(({ y }) => y));
  return {
    ...xAxis(
      type,
      points.map(({ x }) => x),
    ),
    ...(needsRoom && { marginLeft: LONG_TICK_WIDTH, y: { ...Y_AXIS, tickFormat: String } }),
    r: { domain: [1, mostRows], range: [radius, 2 * radius] },
    marks: [
      Plot.dot(points, { x: "x", y: "y", r: "rows", fill: COLOR, opacity: 0.6, title, tip: TIP }),
    ],
  };
}

/** The axis for these places of a column of numbers or times. */
function xAxis(type: string, places: number[]): Plot.PlotOptions {
  const axis = { label: null, inset: 8 };
  if (isTime(type)) {
    // Among a few dates, Plot would mark the hours.
    const days = (Math.max(...places) - Math.min(...places)) / DAY;
    const ticks = type === "date" && days < 10 ? "day" : undefined;
    // A time's label has two lines.
    return { x: { ...axis, type: "utc", ticks }, marginBottom: MARGIN.bottom + 10 };
  }
  if (needsAllDigits(places)) {
    return { x: { ...axis, tickFormat: String, tickSpacing: 1.5 * LONG_TICK_WIDTH } };
  }
  return { x: { ...axis, tickFormat: type.endsWith("int") ? formatWholeTick : formatTick } };
}

/** Whether short labels would all be the same, as those of long ids would. */
function needsAllDigits(places: number[]): boolean {
  const max = Math.max(...places);
  const span = max - Math.min(...places);
  return span > 0 && span < Math.abs(max) / 500;
}

/** Short enough for an axis. A year keeps its four digits. */
function formatTick(tick: number): string {
  const size = Math.abs(tick);
  if (size < 10_000 || size >= 1e15) return formatAmount(tick).replace(",", "");
  return tick.toLocaleString("en-US", { notation: "compact", maximumSignificantDigits: 6 });
}

function formatWholeTick(tick: number): string {
  return Number.isInteger(tick) ? formatTick(tick) : "";
}

function clipped(label: string, width: number): string {
  const characters = [...label.replace(/\s+/g, " ")];
  const fitting = Math.max(2, Math.round(width / CHARACTER_WIDTH));
  if (characters.length <= fitting) return characters.join("");
  return `${characters.slice(0, fitting - 1).join("")}…`;
}
