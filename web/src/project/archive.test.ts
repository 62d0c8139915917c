import { expect, test } from "vitest";
import { projectInZip } from "./archive";

test.each([
  [["shop-main/pipeline.yml"], ["pipeline.yml"]],
  [
    ["shop-1.0/lesson.md", "shop-1.0/views.sql"],
    ["lesson.md", "views.sql"],
  ],
  [["transformations/views.sql"], ["transformations/views.sql"]],
  [["volumes/main/shop/orders.csv"], ["volumes/main/shop/orders.csv"]],
  [
    ["a/one.sql", "b/two.sql"],
    ["a/one.sql", "b/two.sql"],
  ],
])("a zip of %j gives the project %j", (zipped, expected) => {
  const files = new Map(zipped.map((path) => [path, new Uint8Array()]));
  expect([...projectInZip(files).keys()]).toEqual(expected);
});
