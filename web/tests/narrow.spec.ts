import type { Locator, Page } from "@playwright/test";
import { Learner } from "./support/learner";
import { expect, test } from "./support/playground";

async function widthOf(locator: Locator): Promise<number> {
  return (await locator.boundingBox())?.width ?? 0;
}

/** Nothing of the header, the tabs or the switcher lies beyond the window's edge. */
async function expectControlsInSight(page: Page): Promise<void> {
  const controls = page.locator("header :is(button, a), [role=tab], .switcher button");
  for (const control of await controls.filter({ visible: true }).all())
    await expect(control).toBeInViewport({ ratio: 0.99 });
}

for (const [device, viewport] of [
  ["a phone", { width: 390, height: 720 }],
  ["an upright tablet", { width: 820, height: 1100 }],
] as const) {
  test.describe(() => {
    test.use({ viewport, hasTouch: true });

    test(`${device} shows the lesson first, and one pane at a time`, async ({
      playground,
      page,
    }) => {
      const learner = new Learner(page);
      await playground.open("#example=scd");
      expect(await widthOf(playground.pane("Project"))).toBe(viewport.width);
      await expect(playground.pane("Editor")).toBeHidden();
      await expectControlsInSight(page);

      await learner.press("Start an update");
      await expect(page.getByText("Step 1 is passed")).toBeVisible();
      await expect(playground.pane("Project")).toBeHidden();
      expect(await widthOf(page.getByRole("list", { name: "Keys" }))).toBeGreaterThan(360);
      await expect(page.getByRole("listitem", { name: "Key 4" })).toBeInViewport();
      await expect(page.getByRole("table", { name: "Rows at that point" })).toBeInViewport();
      await expectControlsInSight(page);
      await playground.expectAccessible();

      // An action opens its file behind the lesson, whose next button stays in reach.
      await playground.button("Back to the lesson").tap();
      await playground.button("Next step").tap();
      await learner.press("Add 2_changes.csv");
      await expect(playground.button("Start an update")).toBeVisible();
      await learner.switchTo("Code");
      await expect(page.getByRole("table", { name: "Rows of 2_changes" })).toBeVisible();

      await learner.switchTo("Files");
      await playground.button("customers.sql").tap();
      await expect(playground.pane("Editor").getByRole("textbox")).toContainText("AUTO CDC");
      await learner.switchTo("Lineage");
      await playground.node("customers").tap();
      await playground.button("Show its details").tap();
      await expect(page.getByRole("table", { name: "Rows of customers" })).toBeVisible();

      await playground.projectMenu("Expectations");
      await learner.press("Start an update");
      for (const rule of ["has_email", "has_quantity", "fair_price"]) {
        const name = page.getByRole("group", { name: "Expectations" }).getByText(rule);
        await expect(name).toBeInViewport({ ratio: 1 });
        expect(await name.evaluate((text) => text.scrollWidth - text.clientWidth)).toBe(0);
      }
      await expect(page.getByRole("cell", { name: "not an address" })).toBeInViewport();

      await page.setViewportSize({ width: 1180, height: 820 });
      await expect(playground.pane("Editor")).toBeVisible();
      await learner.expectPassed();
    });
  });
}

test("a lesson is finished in a blog post's frame, and the next one stays embedded", async ({
  playground,
  page,
  baseURL,
}) => {
  await playground.openBlankPage();
  await page.setContent(
    `<link rel="icon" href="data:,"><iframe src="${baseURL}#example=event-log&embed" width="680" height="600"></iframe>`,
  );
  const frame = page.frameLocator("iframe");
  const learner = new Learner(frame);
  await learner.press("Start an update");
  await learner.button("Back to the lesson").click();
  await learner.button("Next step").click();
  await learner.press("Add week2.json");
  await learner.press("Start an update");
  await learner.button("Back to the lesson").click();
  await frame.getByRole("link", { name: "Tables in a loop" }).click();

  await expect(frame.getByRole("heading", { name: "One function, two tables" })).toBeVisible();
  await expect(learner.button("Share")).toBeHidden();
  await expect(frame.getByRole("link", { name: "Open in the playground" })).toHaveAttribute(
    "href",
    /#example=python$/,
  );

  await playground.open("#example=event-log");
  await expect(playground.button("Step 1"), "the frame has stored nothing").toBeVisible();
  await expect(playground.node("reviews")).toContainText("Streaming table");
});

test.describe(() => {
  test.use({ viewport: { width: 390, height: 720 }, hasTouch: true });

  test("on a phone, a link's banner and a remedy are in reach", async ({ playground, page }) => {
    const learner = new Learner(page);
    await playground.openProject({
      "transformations/a.sql": "CREATE MATERIALIZED VIEW greeting AS SELECT '${city}' AS city",
      "large.csv": `n\n${"1\n".repeat(50_000)}`,
    });
    const link = await playground.shareLink();
    await page.goto("about:blank");
    await playground.open(link);
    await expect(playground.button("Add the missing files…")).toBeInViewport({ ratio: 1 });
    await expectControlsInSight(page);

    await playground.run("Failed");
    await expect(playground.button("Set city…")).toBeInViewport({ ratio: 1 });
    await playground.button("Set city…").tap();
    await page.getByRole("textbox", { name: "city" }).pressSequentially("Oslo\n");
    await playground.run("with 1 file missing");
    await learner.switchTo("Lineage");
    await playground.node("greeting").tap();
    await playground.button("Show its details").tap();
    await playground.expectRows("Rows of greeting", ["Oslo"]);
    await expectControlsInSight(page);
  });
});
