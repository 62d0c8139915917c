import { expect, test } from "vitest";
import { differenceBetween } from "./difference";

test("duplicates count, NULL is not text, and order is no difference", () => {
  const expected = [["a"], ["b"], ["b"], [null]];
  expect(differenceBetween(expected, [["b"], ["a"], ["a"], ["null"]])).toEqual({
    missing: [["b"], [null]],
    extra: [["a"], ["null"]],
  });
  expect(differenceBetween(expected, expected.toReversed())).toEqual({ missing: [], extra: [] });
});
