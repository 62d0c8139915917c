import { expect, test } from "vitest";
import { parseCommand } from "./commands";
import { parseLesson } from "./lesson";

const LESSON = `---
order: 1
---
# Title

Why.

## Step

Some *prose*.

~~~sh
cp "batches/day 2.csv" volumes/v/
lakeloom run --conf a="b c=d" --full-refresh x,y # fails
~~~

<!-- show: data x -->

~~~sql
SELECT 1, NULL
~~~

| a | b    |
| - | ---- |
| 1 | NULL |

<!-- check-update: x failed, a.y full -->

<!-- update: a comment -->
`;

test.each(["\n", "\r\n"])(
  "a step has text, actions, a result and a check (lines end in %j)",
  (ending) => {
    expect(parseLesson(LESSON.replaceAll("\n", ending))).toMatchObject({
      title: "Title",
      introduction: "Why.",
      steps: [
        {
          text: "Some *prose*.\n\n<!-- update: a comment -->",
          actions: [
            {
              type: "copy",
              from: "batches/day 2.csv",
              to: "volumes/v/day 2.csv",
              shouldFail: false,
            },
            {
              type: "run",
              options: { conf: { a: "b c=d" }, full_refresh: ["x", "y"] },
              shouldFail: true,
            },
          ],
          show: { view: "data", dataset: "x" },
          check: { query: "SELECT 1, NULL", rows: [["1", null]] },
          outcomes: [
            { dataset: "x", outcome: "failed" },
            { dataset: "a.y", outcome: "full" },
          ],
        },
      ],
    });
  },
);

test("a mistake is reported with its line", () => {
  expect(() => parseLesson(LESSON.replace("cp ", "mv "))).toThrow(
    /^Line 12: The page cannot do “mv/,
  );
  expect(() => parseLesson(LESSON.replace("show: data", "show: dta"))).toThrow(
    /^Line 17: There is no view “dta”/,
  );
  expect(() => parseLesson(LESSON.replace("x failed", "x broke"))).toThrow(
    /^Line 27: “x broke” should be a dataset/,
  );
  expect(() => parseLesson("Just text")).toThrow("starts with its title");
  expect(() => parseCommand("lakeloom run --continuous")).toThrow("--continuous");
  expect(() => parseCommand("lakeloom run --refresh")).toThrow("needs a value");
});
