import type { Locator } from "@playwright/test";
import { expect, test } from "./support/playground";

for (const colorScheme of ["light", "dark"] as const) {
  test(`no view has a serious axe finding in the ${colorScheme} theme`, async ({
    playground,
    page,
  }) => {
    await page.emulateMedia({ colorScheme });
    await playground.open("#example=scd");
    await playground.run();
    await expect(page.getByRole("slider", { name: "As of" })).toBeVisible();
    await playground.expectAccessible();

    await playground.projectMenu("Expectations");
    await expect(playground.node("silver_orders")).toBeVisible();
    await playground.run();
    await playground.node("silver_orders").click();
    await playground.tab("Files");
    await playground.execute("SELECT nothing", "Failed");
    for (const view of [
      "Data",
      "Schema",
      "Versions",
      "Quality",
      "Refreshes",
      "Console",
      "Updates",
      "Problems",
    ]) {
      await playground.tab(view);
      await expect(page.getByText("Loading…")).toBeHidden();
      await playground.expectAccessible();
    }
    for (const opener of [
      playground.button("Share"),
      playground.button("Settings"),
      page.getByTitle("Tutorials and projects"),
    ]) {
      await opener.click();
      await playground.expectAccessible();
      await page.keyboard.press("Escape");
    }
  });
}

test("the keyboard alone runs a pipeline and reaches its rows", async ({ playground, page }) => {
  await playground.open("#example=medallion");
  await page.keyboard.press("ControlOrMeta+Enter");
  await expect(playground.status).toContainText("Completed");

  const target = playground.node("gold_category_sales");
  for (let presses = 0; presses < 80; presses++) {
    if (await target.evaluate((node) => node === document.activeElement)) break;
    await page.keyboard.press("Tab");
  }
  await page.keyboard.press("Enter");
  await expect
    .poll(() => playground.rows("Rows of gold_category_sales"))
    .toContain("Tea | 2 | 29.00");
});

test("the focus follows a chosen step, and Escape restores an enlarged pane", async ({
  playground,
  page,
}) => {
  const heading = (name: string): Locator => page.getByRole("heading", { name, exact: true });
  await playground.open("#example=medallion");
  await playground.button("Step 3").press("Enter");
  await expect(heading("Add a day of orders")).toBeFocused();
  await page.keyboard.press("Tab");
  await expect(playground.button("Add 2025-03-02.csv")).toBeFocused();
  await playground.button("Next step").press("Enter");
  await expect(heading("Ask a new question")).toBeFocused();

  await playground.button("Enlarge the editor").click();
  await playground.button("Settings").click();
  await page.keyboard.press("Escape");
  await expect(page.getByRole("dialog")).toBeHidden();
  await playground.pane("Editor").getByRole("textbox").press("ControlOrMeta+f");
  await page.keyboard.press("Escape");
  await expect(playground.button("Restore the editor")).toBeVisible();
  await page.keyboard.press("Escape");
  await expect(playground.button("Enlarge the editor")).toBeVisible();

  await playground.button("Reset").press("Enter");
  await page.getByRole("dialog").getByRole("button", { name: "Reset" }).press("Enter");
  await expect(page.getByRole("main")).toBeFocused();
});
