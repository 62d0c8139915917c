// Each lesson in examples/ can be finished with its own buttons, in SQL and in Python.

import { readFileSync, readdirSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import { describeCommand } from "../src/lesson/commands";
import { type Step, type View, frontMatter, parseLesson } from "../src/lesson/lesson";
import { lessonText, pythonSpelling } from "../src/lesson/spellings";
import type { Files } from "../src/project/files";
import { readSettings } from "../src/project/settings";
import { Learner } from "./support/learner";
import { type Playground, expect, test } from "./support/playground";

const EXAMPLES = resolve(import.meta.dirname, "../../examples");

function readExample(name: string): Files {
  const folder = join(EXAMPLES, name);
  const paths = readdirSync(folder, { recursive: true, encoding: "utf8" });
  const files = paths.filter((path) => statSync(join(folder, path)).isFile());
  return new Map(files.map((path) => [path, readFileSync(join(folder, path))]));
}

const lessons = readdirSync(EXAMPLES).flatMap((name) => {
  const files = readExample(name);
  return [
    { example: name, files },
    { example: `${name}&python`, files: pythonSpelling(files) },
  ];
});

const TABS: Partial<Record<View, string>> = { refresh: "Refreshes" };

/** A lesson's bare name means the dataset in the pipeline's own schema. */
function fullName(dataset: string, files: Files): string {
  const { catalog, schema } = readSettings(files)!;
  return dataset.includes(".") ? `${catalog}.${dataset}` : `${catalog}.${schema}.${dataset}`;
}

async function expectShown(playground: Playground, step: Step, files: Files): Promise<void> {
  const { view, dataset, rule } = step.show!;
  const details = playground.pane("Details");
  await expect(details.getByRole("tab", { selected: true })).toContainText(TABS[view] ?? view, {
    ignoreCase: true,
  });
  if (dataset) {
    const choice = details.getByRole("combobox", { name: "Dataset" });
    await expect(choice).toHaveValue(fullName(dataset, files));
  }
  if (rule) await expect(details).toContainText(`broke ${rule} in update`);
  await expect(details.getByText("Loading…")).toBeHidden();
  await expect(playground.button("Try again")).toBeHidden();
}

for (const { example, files } of lessons) {
  if (!files || frontMatter(lessonText(files)).order === undefined) continue;

  test(`each step of ${example} passes with its last action, and shows its result`, async ({
    playground,
    page,
  }) => {
    const learner = new Learner(page);
    await playground.open(`#example=${example}`);
    for (const [index, step] of parseLesson(lessonText(files)).steps.entries()) {
      if (index > 0) await playground.button("Next step").click();
      await expect(page.getByRole("heading", { name: step.title, exact: true })).toBeVisible();
      expect(step.actions).not.toEqual([]);
      for (const action of step.actions) {
        await learner.expectNotPassed();
        await expect(learner.hint).toBeEmpty();
        await learner.press(describeCommand(action));
      }
      await learner.expectPassed();
      await expectShown(playground, step, files);
    }
    await expect(page.getByText("You have finished this lesson.")).toBeVisible();
  });
}
