/** Cells count from 1, and both ends belong to a range. */
export type CellRange = [first: number, last: number];

/** Reads a choice such as "1-3, 5". */
export function parseCellRanges(text: string): CellRange[] {
  return text.split(",").map((part) => {
    const match = /^\s*(\d+)\s*(?:-\s*(\d+)\s*)?$/.exec(part);
    const first = Number(match?.[1]);
    const last = Number(match?.[2] ?? first);
    if (!match || first < 1 || last < first) throw new Error("Cells count from 1, as in 1-3, 5.");
    return [first, last];
  });
}
