import { expect, test } from "./support/playground";

test("the lineage shows an update, and traces datasets and columns", async ({
  playground,
  page,
}) => {
  await playground.open("#example=medallion");
  await expect(playground.pane("Lineage").locator("path.flow")).toHaveCount(6);
  await playground.run();
  await expect(playground.node("silver_sales")).toContainText("Full · 6 rows");
  await expect(page.getByTitle("8 rows read from main.shop.bronze_orders")).toHaveText("8");

  await playground.node("bronze_products").click();
  await expect(playground.node("gold_daily_sales")).toHaveAttribute("data-involved", "true");
  await expect(playground.node("bronze_orders")).toHaveAttribute("data-involved", "false");

  await playground.node("gold_daily_sales").click();
  await page.getByLabel("Trace a column").selectOption("revenue");
  await expect(playground.pane("Lineage").locator("code")).toHaveCount(6);
  await expect(playground.node("bronze_orders").locator("code")).toHaveText("quantity");
  await expect(playground.node("products.csv").locator("code")).toHaveText("price");

  await playground.button("Go to the code").click();
  await expect(page.getByRole("textbox", { name: "transformations/gold.sql" })).toBeFocused();

  await playground.button("Full refresh of gold_daily_sales").click();
  await expect(playground.status).toContainText("Completed");
  await playground.tab("Updates");
  await expect(page.getByRole("list", { name: "Updates" }).getByRole("listitem")).toHaveCount(2);
  await expect(page.getByRole("table", { name: "Timings" })).toContainText("gold_daily_sales");
  await expect(page.getByRole("table", { name: "Events" })).toContainText("flow_progress");
});

test("a large table scrolls and sorts", async ({ playground, page }) => {
  await playground.newProject(
    "CREATE MATERIALIZED VIEW many AS SELECT id, id % 7 AS `day of week` FROM range(50000)",
  );
  await playground.run();
  await expect(playground.pane("Details")).toContainText("50,000 rows");
  expect((await playground.rows("Rows of many")).length).toBeLessThan(50);

  const heading = page.getByRole("columnheader", { name: "day of week" }).getByRole("button");
  await heading.click();
  await heading.click();
  await expect
    .poll(async () => (await playground.rows("Rows of many")).slice(0, 2))
    .toEqual(["6 | 6", "13 | 6"]);
  await page
    .getByRole("group", { name: "Rows of many" })
    .evaluate((grid) => grid.scrollTo(0, grid.scrollHeight));
  await expect.poll(async () => (await playground.rows("Rows of many")).at(-1)).toBe("49994 | 0");
});

test("versions show what each update added, changed and removed", async ({ playground, page }) => {
  await playground.open("#example=streaming");
  await playground.run();
  await playground.execute(
    "UPDATE raw.prices SET price = 30 WHERE product = 'Teapot'; INSERT INTO raw.orders VALUES (4, 'Mug', 3)",
  );
  await playground.run();
  await playground.node("shop.sales_current").click();
  await playground.tab("Versions");
  await playground.expectRows("Changed rows", [
    "changed | 2 | Teapot | 24 → 30",
    "added | 4 | Mug | 24",
  ]);

  await page.getByRole("list", { name: "Versions" }).getByText("update 1").click();
  await page.getByRole("button", { name: "All rows at version" }).click();
  await expect
    .poll(async () => (await playground.rows("Rows of sales_current")).sort())
    .toEqual(["1 | Mug | 16", "2 | Teapot | 24", "3 | Mug | 8"]);

  await playground.tab("Refreshes");
  await expect(page.getByRole("group", { name: "Refresh", exact: true })).toContainText(
    "Read 1 row from main.raw.orders",
  );

  await playground.execute("DELETE FROM raw.prices WHERE product = 'Teapot'");
  await playground.run();
  await playground.tab("Versions");
  await playground.expectRows("Changed rows", ["removed | 2 | Teapot | 30"]);
});

test("each view shows its refresh mode and the reason", async ({ playground, page }) => {
  await playground.open("#example=refresh-modes");
  await playground.run();
  await playground.execute("INSERT INTO raw.orders VALUES (1001, 1, 30)");
  await playground.run();
  await playground.tab("Refreshes");
  for (const [view, outcome, reason] of [
    ["shop.sales", "Incremental · 1 row", "1 row was added to main.raw.orders"],
    ["shop.best_city", "Full · 1 row", "LIMIT and OFFSET depend on all rows"],
    ["shop.headline", "No refresh", "nothing that it reads has changed"],
  ] as const) {
    await expect(playground.node(view)).toContainText(outcome);
    await playground.node(view).click();
    await expect(page.getByRole("group", { name: "Refresh", exact: true })).toContainText(reason);
  }
});

test("expectations show pass rates and offending rows", async ({ playground, page }) => {
  await playground.open("#example=expectations");
  await playground.run();
  await expect(playground.node("silver_orders")).toContainText("2 dropped");
  await playground.node("silver_orders").click();
  await playground.tab("Quality");
  await expect(page.getByRole("listitem").filter({ hasText: "has_quantity" })).toContainText("75%");
  await page
    .getByRole("group", { name: "Pass rate of has_quantity" })
    .getByRole("button", { name: "Update 1: 6 passed, 2 failed" })
    .click();
  await playground.expectRows("Offending rows", [
    "3 | ben@example.com | 0 | 8.0",
    "5 | dev@example.com | NULL | 24.0",
  ]);
});

test("versions pair rows by a key in any letter case, and name a dropped column", async ({
  playground,
}) => {
  const pipeline = (columns: string): string => `CREATE STREAMING TABLE people;
    APPLY CHANGES INTO people FROM STREAM(feed) KEYS (PERSON_ID)
    APPLY AS DELETE WHEN name IS NULL SEQUENCE BY n COLUMNS (person_id, name);
    CREATE MATERIALIZED VIEW card AS SELECT ${columns} FROM people;`;
  await playground.newProject(pipeline("person_id, name"));
  await playground.execute(`CREATE TABLE feed (person_id INT, name STRING, n INT);
    INSERT INTO feed VALUES (2, 'Ben', 1), (4, 'Dev', 1)`);
  await playground.run();
  await playground.execute("INSERT INTO feed VALUES (1, 'Ana', 2), (2, 'Benno', 2), (4, NULL, 2)");
  await playground.run();
  await playground.node("people").click();
  await playground.tab("Versions");
  await playground.expectRows("Changed rows", [
    "added | 1 | Ana",
    "changed | 2 | Ben → Benno",
    "removed | 4 | Dev",
  ]);

  await playground.edit(pipeline("person_id"));
  await playground.run();
  await playground.node("card").click();
  await expect(playground.pane("Details")).toContainText("Column name was dropped");
  await expect(playground.pane("Details")).not.toContainText("same rows");
});

test("the lineage keeps a ONCE flow's source, follows count(*), and ticks only what ran", async ({
  playground,
  page,
}) => {
  await playground.newProject(`CREATE STREAMING TABLE orders;
    CREATE FLOW daily AS INSERT INTO orders BY NAME SELECT * FROM STREAM(raw.orders);
    CREATE FLOW backfill AS INSERT INTO ONCE orders BY NAME SELECT * FROM archive.orders;
    CREATE MATERIALIZED VIEW totals AS SELECT count(*) AS n FROM orders;`);
  await playground.execute(`CREATE SCHEMA raw; CREATE SCHEMA archive;
    CREATE TABLE raw.orders AS SELECT 3 AS id;
    CREATE TABLE archive.orders AS SELECT * FROM VALUES (1), (2) AS old(id)`);
  await playground.run();
  await expect(playground.node("default.orders")).toContainText("3 rows");
  await expect(page.getByTitle("2 rows read from main.archive.orders")).toBeVisible();

  await playground.node("default.orders").click();
  await playground.tab("Schema");
  await playground.expectRows("Columns", ["id | int | archive.orders.id, raw.orders.id"]);

  await playground.node("default.totals").click();
  await playground.button("Refresh totals").click();
  await expect(playground.node("default.orders")).toContainText("Last ran in update 1");
  const ticks = playground.pane("Lineage").getByRole("img", { name: "Completed" });
  await expect(ticks).toHaveCount(1);
  await expect(page.getByTitle("read from main.archive.orders")).toBeHidden();

  await playground.expectRows("Columns", [
    "n | bigint | no column, only the rows of default.orders",
  ]);
  await page.getByLabel("Trace a column").selectOption("n");
  for (const name of ["default.orders", "raw.orders", "archive.orders"]) {
    await expect(playground.node(name)).toHaveAttribute("data-involved", "true");
    await expect(playground.node(name).locator("code")).toHaveText("(rows)");
  }
});
