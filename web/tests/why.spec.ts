import type { Locator, Page } from "@playwright/test";
import { test as onDisk } from "./support/native";
import { type Playground, expect, test } from "./support/playground";

const WHY = "Why is this row here?";
const WHERE = "Where did this row go?";

function rowOf(page: Page, dataset: string, text: string): Locator {
  return page.getByRole("table", { name: `Rows of ${dataset}` }).getByRole("row", { name: text });
}

function headings(page: Page): Locator {
  return page.getByRole("group", { name: "The row’s path" }).getByRole("heading");
}

function edgeCounts(playground: Playground): Promise<string[]> {
  const labels = playground.pane("Lineage").locator(".flow-rows");
  return labels.evaluateAll((all) => all.map((label) => label.getAttribute("title") ?? "").sort());
}

async function showData(playground: Playground, dataset: string): Promise<void> {
  await playground.node(dataset).click();
  await playground.tab("Data");
}

test("a total leads back to lines of files, and an order to the join that lost it", async ({
  playground,
  page,
}) => {
  await playground.open("#example=debugging");
  await playground.run();
  await showData(playground, "revenue");
  await rowOf(page, "revenue", "tea").click();
  await expect(playground.button(WHERE)).toBeHidden();
  await playground.button(WHY).click();

  await playground.expectRows("1 row of revenue", ["tea | 15"]);
  await playground.expectRows("2 rows of prices/", [
    "prices.csv:2 | tea | 3 | 2025-01-01 | NULL",
    "prices.csv:5 | tea | 2 | 2024-01-01 | NULL",
  ]);
  await expect(playground.node("sales")).toContainText("4 rows");
  expect(await edgeCounts(playground)).toEqual([
    "2 rows read from /Volumes/main/shop/landing/orders",
    "2 rows read from /Volumes/main/shop/landing/prices",
    "2 rows read from main.shop.orders",
    "2 rows read from main.shop.prices",
    "4 rows read from main.shop.sales",
  ]);
  await playground.node("orders/").click();
  await expect(page.getByRole("table", { name: "2 rows of orders/" })).toBeInViewport();
  await playground.expectAccessible();

  await playground.button("prices.csv:5").click();
  await expect.poll(() => page.evaluate(() => String(getSelection()))).toBe("tea,2,2024-01-01");

  await showData(playground, "orders");
  const rows = page.getByRole("group", { name: "Rows of orders" });
  for (let order = 1; order <= 4; order++) await rows.press("ArrowDown");
  await playground.button(WHERE).click();
  await expect(headings(page)).toHaveText(["1 row lost in sales"]);
  await expect(playground.node("sales")).toContainText("Lost here");
  await expect(playground.node("revenue")).toHaveAttribute("data-involved", "false");
  await playground.button("transformations/shop.sql:11").click();
  await expect(playground.pane("Editor").locator(".cm-activeLine:visible")).toContainText("orders");

  // An update may change the row, so it takes the answer away.
  await playground.run();
  await expect(page.getByRole("tab", { name: "Why" })).toBeHidden();
});

test("any row of a wide table is found again, and its path leads through views", async ({
  playground,
  page,
}) => {
  const padding = Array.from({ length: 300 }, (_, index) => `${index} AS c${index}`);
  await playground.newProject(`
    CREATE MATERIALIZED VIEW odd AS SELECT
      concat('row ', id, ' it\\'s \\\\ <b>') AS \`the text\`, id, if(id = 1, NULL, 0.1D * id) AS share,
      map('k', array(id, NULL)) AS nested, TIMESTAMP '2025-03-30 02:30:00.5' AS at, X'FF00' AS bytes,
      ${padding.join(", ")} FROM range(3);
    CREATE TEMPORARY VIEW kept AS SELECT id FROM odd WHERE id > 0;
    CREATE MATERIALIZED VIEW total AS SELECT sum(id) AS total FROM kept;`);
  await playground.run();
  await showData(playground, "odd");
  await rowOf(page, "odd", "row 1").getByRole("cell").first().click();
  await playground.button(WHERE).click();
  await expect(headings(page)).toHaveText(["1 row arrived in total"]);
  await expect(playground.node("kept")).toHaveAttribute("data-involved", "true");

  await playground.tab("Data");
  await rowOf(page, "odd", "row 0").getByRole("cell").first().click();
  await playground.button(WHERE).click();
  await expect(headings(page)).toHaveText(["1 row lost in total"]);

  await showData(playground, "total");
  await rowOf(page, "total", "3").click();
  await playground.button(WHY).click();
  await expect(headings(page)).toHaveText([
    /^1 row of total/,
    "2 rows of odd at version 0, read by total",
  ]);
  expect(await edgeCounts(playground)).toEqual(["2 rows read from main.default.odd"]);
});

onDisk("a bar of the timeline names its events", async ({ playground, page, server }) => {
  await playground.open(server.address);
  await playground.run();
  await playground.node("customer_history").click();
  await playground.tab("Timeline");
  await page
    .getByRole("listitem", { name: "Key 2", exact: true })
    .getByRole("button")
    .first()
    .click();
  await playground.button(WHY).click();
  await expect(headings(page)).toContainText(["opened the version", "closed the version"]);
  await playground.button("1_first.csv:7").click();
  await expect.poll(() => page.evaluate(() => String(getSelection()))).toMatch(/^2,/);
});
