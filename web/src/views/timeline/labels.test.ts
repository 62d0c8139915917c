import { expect, test } from "vitest";
import { abbreviate } from "./labels";

test.each([
  ["at the end", ["customer-account-number-0001", "customer-account-number-0002"]],
  [
    "in the middle",
    ["customer.account.17@mail.example.com", "customer.account.28@mail.example.com"],
  ],
  [
    "in two places",
    [
      "warehouse-in-the-north · article-number-1",
      "warehouse-in-the-north · article-number-2",
      "warehouse-in-the-south · article-number-1",
      "warehouse-in-the-south · article-number-2",
    ],
  ],
  ["in length", ["customer-account-number-1", "customer-account-number-11"]],
])("keys that differ %s stay apart", (_, labels) => {
  const shown = labels.map((label) => abbreviate(label, labels, 16));
  expect(new Set(shown).size).toBe(labels.length);
  expect(Math.max(...shown.map(({ length }) => length))).toBeLessThanOrEqual(16);
});

test("a label keeps its start, and stays whole if it fits", () => {
  const labels = ["customer-account-0001", "customer-account-0002"];
  expect(abbreviate(labels[0]!, labels, 11)).toBe("custo…-0001");
  expect(abbreviate(labels[0]!, labels, 21)).toBe(labels[0]);
});
