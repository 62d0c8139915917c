import { expect, test } from "vitest";
import { parseCommand } from "./commands";
import { parseLesson, solutionFiles } from "./lesson";
import { lessonText } from "./spellings";
import { tutorials } from "./tutorials";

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

const TEACHING = `# Title

## Step

Text.

> **Question:** How many rows
> does \`t\` get?
>
> - [ ] \`NULL\`
> - [x] **Two**, one
>   of each
>
> Because.

> **Hint:** First.

> **Hint:** Second.
>
> > Quoted.

> **Solution:** See \`batches/a.sql\`.
>
> ~~~sh
> lakeloom run --continuous
> ~~~

~~~sh
cp batches/a.sql transformations/
cp batches/b.sql transformations/
~~~
`;

test.each(["\n", "\r\n"])("a step has a question, hints and a solution (%j)", (ending) => {
  const [step] = parseLesson(TEACHING.replaceAll("\n", ending)).steps;
  const lines = (...texts: string[]): string => texts.join(ending);
  expect(step).toMatchObject({
    text: "Text.",
    question: {
      prompt: lines("How many rows", "does `t` get?"),
      choices: [
        { text: "`NULL`", isRight: false },
        { text: lines("**Two**, one", "  of each"), isRight: true },
      ],
      explanation: "Because.",
    },
    hints: ["First.", lines("Second.", "", "> Quoted.")],
    solution: lines("See `batches/a.sql`.", "", "~~~sh", "lakeloom run --continuous", "~~~"),
    actions: [{ type: "copy" }, { type: "copy" }],
  });
  expect(solutionFiles(step!)).toEqual(["batches/a.sql"]);
});

test("other quotes stay text, and a table after a hint is no check", () => {
  const text =
    "> **Note:** Plain.\n\n> **Question:** Why?\n>\n> - [ ] Think\n\n~~~sql\nSELECT 1\n~~~";
  const table = "| n |\n| - |\n| 1 |";
  const [step] = parseLesson(`# T\n\n## S\n\n${text}\n\n> **Hint:** Look.\n\n${table}`).steps;
  expect(step).toMatchObject({ text: `${text}\n\n${table}`, question: null, check: null });
});

test("a second solution adds to the first, and a second question is refused", () => {
  const [step] = parseLesson("# T\n\n## S\n\n> **Solution:** A\n\n> **Solution:** B").steps;
  expect(step?.solution).toBe("A\n\nB");
  expect(() => parseLesson(`${TEACHING}\n> **Question:** More?\n> - [x] Yes`)).toThrow(
    /^Line 33: A step has one question/,
  );
});

test("every tutorial asks or hints, and its solutions find their files in both spellings", () => {
  for (const { name, files } of [...tutorials(), ...tutorials(true)]) {
    const { steps } = parseLesson(lessonText(files));
    expect(
      steps.some(({ question, hints }) => question !== null || hints.length > 0),
      name,
    ).toBe(true);
    for (const step of steps) {
      expect(step.text, name).not.toMatch(/^> \*\*/m);
      const shown = solutionFiles(step).filter((path) => files.has(path));
      expect(shown, name).toHaveLength(step.solution === null ? 0 : 1);
    }
  }
});
