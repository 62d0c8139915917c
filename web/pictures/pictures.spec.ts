// Writes the pictures in docs/images, by following lessons as a learner would.

import type { Page } from "@playwright/test";
import { resolve } from "node:path";
import { Learner } from "../tests/support/learner";
import { type Playground, expect, test } from "../tests/support/playground";

const IMAGES = resolve(import.meta.dirname, "../../docs/images");

// A browser under test grants no persistent storage, and the notice of that is not the subject.
test.beforeEach(({ page }) =>
  page.addInitScript(() => {
    if (window === top) localStorage.setItem("lakeloom-storage-warning-hidden", "true");
  }),
);

/** Runs a lesson's first step, and then one further step for each of the files that they add. */
async function followLesson(
  playground: Playground,
  example: string,
  addedFiles: string[],
): Promise<void> {
  const learner = new Learner(playground.page);
  await playground.open(`#example=${example}`);
  await playground.run();
  await learner.expectPassed();
  for (const name of addedFiles) {
    await learner.button("Next step").click();
    await learner.press(`Add ${name}`);
    await learner.press("Start an update");
    await learner.expectPassed();
  }
}

async function showCode(playground: Playground, name: string): Promise<void> {
  await playground.tab("Files");
  await playground.pane("Project").getByRole("button", { name, exact: true }).click();
  await playground.tab("Lesson");
}

async function savePicture(page: Page, name: string): Promise<void> {
  await expect(page.getByText("Saved", { exact: true })).toBeVisible();
  // A click on the logo's corner leaves no control hovered or focused.
  await page.mouse.click(1, 1);
  await page.screenshot({ path: resolve(IMAGES, name), animations: "disabled" });
}

test("lineage.png", async ({ playground, page }) => {
  await followLesson(playground, "medallion", ["rejects.sql", "2025-03-02.csv"]);
  await showCode(playground, "silver.sql");
  await playground.node("silver_sales").click();
  await playground.tab("Data");
  await expect(playground.pane("Details")).toContainText("Green tea");
  await savePicture(page, "lineage.png");
});

test("why.png", async ({ playground, page }) => {
  await followLesson(playground, "debugging", []);
  await new Learner(page).button("Next step").click();
  await page.getByRole("row", { name: "tea" }).last().click();
  await playground.button("Why is this row here?").click();
  await playground.button("prices.csv:5").click();
  // The editor shows its selection only while it has the keyboard.
  await page.mouse.move(1, 1);
  await page.screenshot({ path: resolve(IMAGES, "why.png"), animations: "disabled" });
});

test("timeline.png", async ({ playground, page }) => {
  await followLesson(playground, "scd", ["2_changes.csv", "3_late.csv"]);
  await showCode(playground, "customers.sql");
  await page.getByRole("listitem", { name: "Key 2", exact: true }).getByText("Tromso").click();
  await expect(page.getByRole("table", { name: "Rows at that point" })).toContainText("Tromso");
  await savePicture(page, "timeline.png");
});
