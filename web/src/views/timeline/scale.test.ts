import { expect, test } from "vitest";
import { evenScale, nearestPoint, proportionalScale, ticksOf } from "./scale";

test.each([
  ["int", ["-10", "0", "30"]],
  ["date", ["2024-02-28", "2024-02-29", "2024-03-03"]],
  ["timestamp", ["2025-01-01 09:00:00", "2025-01-01 09:00:00.25", "2025-01-01 09:00:01"]],
])("%s values are placed by their distance", (type, points) => {
  const [first, middle, last] = points.map(proportionalScale(points, type)!);
  expect(first).toBe(0);
  expect(middle! / last!).toBeCloseTo(0.25);
});

test("values that JavaScript's numbers cannot tell apart get no proportional scale", () => {
  expect(proportionalScale(["9007199254740992", "9007199254740993"], "bigint")).toBeNull();
  expect(proportionalScale(["1.0", "NaN"], "double")).toBeNull();
});

test("an open end lies beyond the last point, even when there is only one", () => {
  const scale = evenScale(["{1, 9}"]);
  expect([scale("{1, 9}"), scale(null)]).toEqual([0, 1]);
});

test("labels do not overlap, and the slider snaps to a point", () => {
  const points = ["0", "1", "50", "100"];
  const scale = proportionalScale(points, "int")!;
  expect(ticksOf(points, scale, 0.1).map(({ point }) => point)).toEqual(["0", "50", "100"]);
  expect(ticksOf(points, scale, 0.42), "the last label stays on the axis").toEqual([
    { point: "0", side: "right" },
  ]);
  expect(ticksOf(points, scale, 0.2).at(-1)).toEqual({ point: "100", side: "left" });
  expect(nearestPoint(points, scale, 0.5)).toBe("50");
});
