import { expect, test } from "vitest";
import type { Source } from "../../sql/source";
import type { Chart } from "../../state/chart";
import { guessChart, withKind } from "./guess";

/** Thirty rows. A column has three values in turn, unless a count follows its type. */
function sample(declaration: string): Pick<Source, "columns" | "rows"> {
  const parts = declaration.split(", ").map((column) => column.split(" "));
  return {
    columns: parts.map(([name = "", type = ""]) => ({ name, type })),
    rows: Array.from({ length: 30 }, (_, row) =>
      parts.map(([, , count = "3"]) => (count === "0" ? null : String(row % Number(count)))),
    ),
  };
}

function spelled(declaration: string, chart: Chart | null): string | null {
  const names = sample(declaration).columns.map(({ name }) => name);
  return (
    chart && `${chart.kind} of ${chart.y === null ? "rows" : names[chart.y]} by ${names[chart.x]}`
  );
}

test.each([
  ["city string, total decimal(9,2)", "bar of total by city"],
  ["day date, city string, total double", "line of total by day"],
  ["year int, total bigint", "line of total by year"],
  ["order_id int, customerId int, email string 30, city string, paid int", "bar of paid by city"],
  ["loaded timestamp 1, city string", "bar of rows by city"],
  ["id int, at timestamp", "line of rows by at"],
  ["name string 30, score int", "bar of score by name"],
  ["width double, height float", "scatter of height by width"],
  ["price double, note string 0, _file string", "histogram of rows by price"],
  ["_c0 string, _c1 int", "bar of _c1 by _c0"],
  ["id bigint", "histogram of rows by id"],
  ["tags array<int>", "bar of rows by tags"],
  ["nothing void 0", "bar of rows by nothing"],
])("%s gives a %s", (columns, expected) => {
  expect(spelled(columns, guessChart(sample(columns)))).toBe(expected);
});

test.each([
  ["city string, day date, n int", "line", "line of n by day"],
  ["city string, n int", "histogram", "histogram of rows by n"],
  ["city string, n int, total double", "scatter", "scatter of n by total"],
  ["city string, n int", "scatter", null],
  ["city string", "line", null],
] as const)("%s as a %s is %s", (columns, kind, expected) => {
  const rows = sample(columns);
  expect(spelled(columns, withKind(rows, guessChart(rows), kind))).toBe(expected);
});

test("a pie is of sums, whatever the bars were of", () => {
  const means: Chart = { kind: "bar", x: 0, y: 1, aggregate: "avg" };
  expect(withKind(sample("city string, n int"), means, "pie")?.aggregate).toBe("sum");
});
