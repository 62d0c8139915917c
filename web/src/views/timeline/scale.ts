import { isNumeric } from "../../sql/rows";

/** The share of the width that is left after the last point, for open versions to run on into. */
const OPEN_SHARE = 0.18;

/** From a sequence value to a place between 0 and 1. NULL, an open end, is at 1. */
export type Scale = (point: string | null) => number;

/** Structs and strings have an order but no distance, so they can only be spaced evenly. */
export function hasDistance(type: string): boolean {
  return isNumeric(type) || /^(date|timestamp)/.test(type);
}

export function evenScale(points: string[]): Scale {
  const ranks = new Map(points.map((point, rank) => [point, rank]));
  return linear((point) => ranks.get(point) ?? 0, 0, points.length - 1);
}

/** Null when the values cannot be told apart as numbers, such as NaN or a year past 9999. */
export function proportionalScale(points: string[], type: string): Scale | null {
  const measure = isNumeric(type) ? Number : toMilliseconds;
  const values = points.map(measure).sort((a, b) => a - b);
  const distinct = new Set(values).size === new Set(points).size;
  return distinct && values.every(Number.isFinite)
    ? linear(measure, values[0] ?? 0, values.at(-1) ?? 0)
    : null;
}

export interface Tick {
  point: string;
  /** Where its label is. One that would run over the axis's end lies to the left. */
  side: "left" | "right";
}

/** As many points as there is room to label. `labelWidth` is a share of the axis. */
export function ticksOf(points: string[], scale: Scale, labelWidth: number): Tick[] {
  let free = 0;
  return points.flatMap((point): Tick[] => {
    const place = scale(point);
    const side = place > 0 && place + labelWidth > 1 ? "left" : "right";
    const start = side === "left" ? place - labelWidth : place;
    if (start < free) return [];
    free = start + labelWidth;
    return [{ point, side }];
  });
}

export function nearestPoint(points: string[], scale: Scale, place: number): string | undefined {
  const distance = (point: string): number => Math.abs(scale(point) - place);
  return points.reduce<string | undefined>(
    (best, point) => (best === undefined || distance(point) < distance(best) ? point : best),
    undefined,
  );
}

function linear(measure: (point: string) => number, first: number, last: number): Scale {
  return (point) =>
    point === null ? 1 : ((measure(point) - first) / (last - first || 1)) * (1 - OPEN_SHARE);
}

function toMilliseconds(point: string): number {
  const [date, time = "00:00:00"] = point.split(" ");
  const [whole, fraction = "0"] = time.split(".");
  return Date.parse(`${date}T${whole}Z`) + 1000 * Number(`0.${fraction}`);
}
