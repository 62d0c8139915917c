import type { Locator, Page } from "@playwright/test";
import { expect, test } from "./support/playground";

function lane(page: Page, key: string): Locator {
  return page.getByRole("listitem", { name: `Key ${key}`, exact: true });
}

test("#example=scd has one Run button, and ends on the timeline", async ({ playground, page }) => {
  await page.goto("#example=scd");
  await page.getByRole("button", { name: "Run" }).click();
  await expect(playground.status).toContainText("Completed");
  await expect(page.getByRole("button", { name: "Run" })).toHaveCount(1);
  await expect(lane(page, "2").locator("mark")).toHaveText("Bergen");
  await expect(lane(page, "2").getByRole("button").last()).toHaveAccessibleName(
    /From 2025-05-01, still open/,
  );
});

test("a late event splits a bar, and the slider shows any point", async ({ playground, page }) => {
  await playground.open("#example=scd");
  await playground.run();
  for (const batch of ["2_changes.csv", "3_late.csv"]) {
    await playground.button("Next step").click();
    await playground.button(`Add ${batch}`).click();
    await playground.run();
  }
  const ben = lane(page, "2").getByRole("button");
  await expect(ben).toHaveText([/Oslo/, /Tromso/, /Bergen/]);
  await expect(page.locator(".version[data-touched=true]")).toHaveText([/Oslo/, /Tromso/]);
  await expect(lane(page, "3").getByText("deleted")).toBeVisible();

  await ben.nth(1).click();
  await page.getByRole("slider", { name: "As of" }).press("ArrowRight");
  await expect(page.getByRole("heading", { name: "As of 2025-03-15" })).toBeVisible();
  await playground.expectRows("Rows at that point", [
    "1 | Ana | Lisbon | plus",
    "2 | Ben | Tromso | basic",
    "4 | Dev | Porto | basic",
  ]);

  await playground.button("Earlier update").click();
  await expect(ben).toHaveText([/Oslo/, /Bergen/]);
  await page.getByRole("searchbox", { name: "Search by key" }).fill("5");
  await expect(page.getByRole("list", { name: "Keys" }).getByRole("listitem")).toHaveText([/Emil/]);
});

test("numbers, timestamps and structs all order the timeline", async ({ playground, page }) => {
  const sequences = { by_number: "n", by_timestamp: "ts", by_struct: "STRUCT(day, n)" };
  await playground.newProject(
    Object.entries(sequences)
      .map(
        ([table, sequence]) => `CREATE STREAMING TABLE ${table};
          APPLY CHANGES INTO ${table} FROM STREAM(feed) KEYS (shop, id) SEQUENCE BY ${sequence}
          COLUMNS (shop, id, size) STORED AS SCD TYPE 2;`,
      )
      .join("\n"),
  );
  await playground.execute(`CREATE TABLE feed (shop STRING, id INT, size STRING, n INT, day INT, ts TIMESTAMP);
    INSERT INTO feed VALUES
      ('a', 1, 'large', 100, 1, '2025-01-01 10:00:00.5'),
      ('a', 1, 'small', 9, 1, '2025-01-01 09:00:00'),
      ('a', 1, 'medium', 20, 1, '2025-01-01 09:30:00')`);
  await playground.run();

  for (const table of Object.keys(sequences)) {
    await page.getByLabel("Dataset", { exact: true }).selectOption({ label: table });
    await playground.tab("Timeline");
    const bars = lane(page, "a · 1").getByRole("button");
    await expect(bars).toHaveText(["small", "medium", "large"]);
    const lefts = await bars.evaluateAll((all) =>
      all.map((bar) => bar.getBoundingClientRect().left),
    );
    expect(lefts).toEqual([...new Set(lefts)].sort((a, b) => a - b));
    await page.getByRole("slider", { name: "As of" }).press("ArrowLeft");
    await playground.expectRows("Rows at that point", ["a | 1 | medium"]);
  }
});

test("long keys can be told apart, and the keys that an update changed can be found", async ({
  playground,
  page,
}) => {
  await playground.newProject(`CREATE STREAMING TABLE customers;
    APPLY CHANGES INTO customers FROM STREAM(feed) KEYS (id) APPLY AS DELETE WHEN city IS NULL
    SEQUENCE BY n COLUMNS (id, city) STORED AS SCD TYPE 2;`);
  const key = "concat('customer-of-the-northern-region-', 100000 + id, '@accounts.example.com')";
  // More keys than the timeline holds at a time, so that the changed ones are not among them.
  await playground.execute(
    `CREATE TABLE feed AS SELECT ${key} AS id, 'Oslo' AS city, 1 AS n FROM range(21000)`,
  );
  await playground.run();
  await playground.execute(`INSERT INTO feed
    SELECT ${key}, city, 2 FROM VALUES (20500, 'Bergen'), (20900, NULL) AS changes(id, city)`);
  await playground.run();
  await playground.node("customers").click();
  await playground.tab("Timeline");

  const labels = page.getByRole("list", { name: "Keys" }).locator("strong");
  for (const width of [1280, 1000]) {
    await page.setViewportSize({ width, height: 720 });
    await expect(labels.nth(1)).toContainText("100001");
    const overflows = (label: Element): boolean =>
      label.scrollWidth > label.clientWidth ||
      label.clientHeight > label.parentElement!.clientHeight;
    await expect.poll(() => labels.nth(1).evaluate(overflows)).toBe(false);
  }

  await page.getByLabel("Changed keys only").check();
  await expect(labels).toHaveText([/120500/, /120900/]);
  await expect(page.locator(".version[data-touched=true]")).toHaveText(["Oslo", "Bergen", "Oslo"]);
});
