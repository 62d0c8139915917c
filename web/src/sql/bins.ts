// Cuts an axis into ranges of one round width. Bin n holds the positions from n * width up to the
// start of the next.

import { isTime } from "./source";

export interface Extent {
  min: number;
  max: number;
}

const SECOND = 1000;
const MINUTE = 60 * SECOND;
const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;
const CLOCK_WIDTHS = [
  ...[1, 2, 5, 15, 30].map((count) => count * SECOND),
  ...[1, 2, 5, 15, 30].map((count) => count * MINUTE),
  ...[1, 2, 3, 6, 12].map((count) => count * HOUR),
];
/** A narrower bin, as a share of its position, would be lost in a double's rounding. */
const PRECISION = 1e-14;

/** The least round width at which about `count` bins cover the extent. */
export function binWidth({ min, max }: Extent, type: string, count: number): number {
  // Dividing first keeps the span of the largest doubles finite.
  const even = max / count - min / count;
  const least = Math.max(even, Math.max(Math.abs(min), Math.abs(max)) * PRECISION);
  if (isTime(type)) return timeWidth(type === "date" ? Math.max(least, DAY) : least);
  if (even === 0 || type.endsWith("int")) return roundUp(Math.max(least, 1));
  return roundUp(least);
}

function timeWidth(least: number): number {
  if (least < SECOND) return roundUp(Math.max(least, 1));
  return CLOCK_WIDTHS.find((width) => width >= least) ?? roundUp(Math.max(least / DAY, 1)) * DAY;
}

/** The next of 1, 2, 5, 10, 20 and so on, in either direction. */
function roundUp(least: number): number {
  const exponent = Math.floor(Math.log10(least));
  const candidates = [1, 2, 5, 10].map((digit) => Number(`${digit}e${exponent}`));
  return candidates.find((width) => width >= least) ?? least;
}

/** SQL for the bin of a position. Without the rounding, 0.3 would fall just short of 3 * 0.1. */
export function binOf(position: string, width: number): string {
  return `floor(round(${position} / double('${width}'), 9))`;
}
