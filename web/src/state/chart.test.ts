import { expect, test } from "vitest";
import { ask, sourcesOf } from "../../tests/support/engine";
import { type Chart, type Marks, loadMarks } from "./chart";

async function marksOf(query: string, chart: Partial<Chart>): Promise<Marks> {
  const { queried } = await sourcesOf(query);
  return loadMarks(ask, queried, { kind: "bar", x: 0, y: 1, aggregate: "sum", ...chart });
}

test("bars keep NULL as a group, leave out NaN, and do not overflow", async () => {
  const rows = "VALUES (NULL, 1D), ('NULL', -5D), ('a', 2D), ('a', double('NaN')), ('a', 1D)";
  expect(await marksOf(rows, {})).toMatchObject({
    rows: 4,
    least: -5,
    groups: [
      { label: "NULL", value: -5 },
      { label: "a", value: 3, rows: 2 },
      { label: null, value: 1 },
    ],
  });
  const large = "SELECT map(1, 2), 9223372036854775807 FROM range(2)";
  expect(await marksOf(large, {})).toMatchObject({ groups: [{ value: 2 ** 64 }] });
});

test.each(["line", "scatter"] as const)("a %s of many rows accounts for each", async (kind) => {
  const marks = await marksOf("SELECT id % 7001, id % 71 FROM range(400000)", { kind });
  const points = marks.type === "points" ? marks.points : [];
  expect(marks).toMatchObject({ rows: 400_000, isBinned: true });
  expect(points.reduce((sum, { rows }) => sum + rows, 0)).toBe(400_000);
});

test.each(["line", "scatter", "histogram"] as const)("a %s may have no place", async (kind) => {
  expect(await marksOf("SELECT double('NaN'), 1", { kind })).toMatchObject({ rows: 0 });
});
