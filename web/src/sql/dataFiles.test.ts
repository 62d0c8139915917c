import { expect, test } from "vitest";
import { previewQuery } from "./dataFiles";
import { encodingOf, withOptions } from "./optionList";

test("a file's name is neither SQL, a glob nor a parameter", () => {
  expect(previewQuery("it's *${x}.csv", { format: "csv", options: "" })).toContain(
    String.raw`'it\'s \\*$\\{x\\}.csv'`,
  );
});

test("an option replaces the one of its name, in any spelling", () => {
  const typed = String.raw`schemaHints => 'a INT, b DECIMAL(8, 2)', quote => '\'', CHARSET=>"gbk",`;
  expect(encodingOf(typed)).toBe("gbk");
  expect(withOptions(typed, "encoding => 'big5', sep => ','")).toBe(
    String.raw`schemaHints => 'a INT, b DECIMAL(8, 2)', quote => '\'', encoding => 'big5', sep => ','`,
  );
});
