import type { Locator, Page } from "@playwright/test";
import { test as onDisk } from "./support/native";
import { type Playground, expect, test } from "./support/playground";

const MARKUP = "<img src=x onerror=alert(1)> `it's`";

const OBJECTS = `CREATE SCHEMA main.depot;
  CREATE TABLE main.depot.stock (item STRING, n INT, bin STRING) PARTITIONED BY (bin)
    TBLPROPERTIES (delta.enableDeletionVectors = true);
  INSERT INTO main.depot.stock SELECT 'item ' || id, id, 'a b:[1]' FROM range(5);
  DELETE FROM main.depot.stock WHERE n = 0;
  CREATE VIEW main.depot.\`<b>it's\` AS SELECT item FROM main.depot.stock WHERE n = 4;
  CREATE FUNCTION main.depot.twice(n INT) RETURNS INT RETURN n * 2;
  CREATE VOLUME main.depot.unused;
  CREATE CATALOG spare`;

function chart(page: Page): Locator {
  return page.getByRole("figure").getByRole("img");
}

async function choose(page: Page, control: string, option: string): Promise<void> {
  await page.getByRole("combobox", { name: control }).selectOption({ label: option });
}

function card(page: Page, column: string): Locator {
  return page
    .getByRole("list", { name: "Profile" })
    .getByRole("listitem", { name: column, exact: true });
}

/** A line of the catalog, by the name that it shows. */
function inCatalog(page: Page, name: string): Locator {
  return page.getByRole("navigation", { name: "Catalog" }).getByTitle(name, { exact: true });
}

test("a dataset's charts and profile are of all its rows", async ({ playground, page }) => {
  const scripts: string[] = [];
  page.on("request", (request) => scripts.push(request.url()));
  await playground.newProject(`CREATE MATERIALIZED VIEW sales AS SELECT
    id AS sale_id, array('Oslo', 'Bergen', NULL)[id % 3] AS city, CAST(id % 100 / 10 AS DECIMAL(5, 2)) AS price,
    date_add(DATE '2025-01-01', int(id % 30)) AS day, if(id < 10, double('NaN'), id - 20) AS weight
    FROM range(30000)`);
  await playground.run();
  await expect(page.getByRole("table", { name: "Rows of sales" })).toBeVisible();
  expect(scripts.join()).not.toContain("ChartView");

  await playground.button("Chart").click();
  await expect(chart(page)).toHaveAccessibleName(
    "Sum of price by city. Bergen: 49,500; Oslo: 49,500; NULL: 49,500",
  );
  expect(scripts.join()).toContain("ChartView");
  await expect(chart(page).locator("rect")).toHaveCount(3);
  await playground.expectAccessible();

  const caption = page.locator("figcaption");
  await choose(page, "X column", "sale_id");
  await expect(caption).toHaveText("The 25 largest of 30,000 bars, with 25 rows.");
  await choose(page, "Kind of chart", "Line");
  await choose(page, "Aggregate", "Maximum of");
  await expect(chart(page)).toHaveAccessibleName(/^Maximum of price by day. 2025-01-01: 9 \(1,000/);
  await expect(chart(page).locator("circle")).toHaveCount(30);
  await choose(page, "Kind of chart", "Scatter");
  await choose(page, "Y column", "weight");
  await expect(caption).toHaveText(/are one dot. Leaves out 10 rows with NULL, NaN or infinity/);
  await choose(page, "Kind of chart", "Histogram");
  await choose(page, "X column", "price");
  await expect(chart(page)).toHaveAccessibleName(/^Rows by price. 0 to under 0.5: 1,500 rows;/);
  await expect(chart(page).locator("rect")).toHaveCount(20);
  await choose(page, "Kind of chart", "Pie");
  await choose(page, "X column", "day");
  await expect(page.getByRole("figure").getByRole("listitem").last()).toHaveText(
    "23 others 23,000 76.7%",
  );
  await playground.expectAccessible();
  await choose(page, "X column", "sale_id");
  await choose(page, "Y column", "weight");
  await expect(page.getByRole("figure")).toContainText("A pie cannot show negative values");

  await playground.button("Profile").click();
  await expect(card(page, "city")).toContainText(
    "Bergen10,000Oslo10,000NULLs10,000 (33.3%)Distinct2",
  );
  await expect(card(page, "price")).toContainText("Distinct100Min0.00Max9.90Mean4.95");
  await expect(card(page, "weight")).toContainText("NaN or ∞10");
  await expect(card(page, "day").getByRole("img")).toHaveAccessibleName(/2,000 rows/);
  await playground.expectAccessible();
  await playground.button("Chart").click();
  await expect(page.getByRole("combobox", { name: "Kind of chart" })).toHaveValue("pie");
});

test("the console's results may be awkward, partial, empty or wide", async ({
  playground,
  page,
}) => {
  await page.emulateMedia({ colorScheme: "dark" });
  await playground.newProject();
  const name = `\`${MARKUP.replaceAll("`", "``")}\``;
  await playground.execute(`CREATE TEMPORARY VIEW own AS SELECT * FROM range(12000);
    SELECT "${MARKUP}" AS ${name}, 1 AS n, 2 AS n FROM own;
    SELECT 1 AS n WHERE false`);
  const [partial, empty] = [0, 1].map((index) => page.locator(".result").nth(index));
  await partial!.getByRole("button", { name: "Chart" }).click();
  await choose(page, "Y column", "n (column 3)");
  await expect(chart(page)).toHaveAccessibleName(`Sum of n by ${MARKUP}. ${MARKUP}: 20,000`);
  await expect(chart(page)).toContainText(MARKUP);
  await expect(playground.output.locator("img")).toHaveCount(0);
  await expect(partial!).toContainText("Only the first 10,000 of 12,000 rows");
  await playground.expectAccessible();
  await empty!.getByRole("button", { name: "Chart" }).click();
  await expect(empty!).toContainText("There are no rows to draw.");

  await playground.execute("VALUES (1e-320), (2e-320)");
  await playground.button("Chart").click();
  await expect(page.getByRole("figure")).toContainText("These values cannot be drawn");

  const columns = Array.from({ length: 300 }, (_, index) => `id * ${index} AS c${index}`);
  await playground.execute(`CREATE TABLE wide AS SELECT ${columns.join()} FROM range(9)`);
  await playground.tab("Catalog");
  await inCatalog(page, "wide").click();
  await playground.button("Profile").click();
  await expect(card(page, "c1")).toContainText("Max8");
  await expect(card(page, "c299")).not.toContainText("Max");
  await card(page, "c299").scrollIntoViewIfNeeded();
  await expect(card(page, "c299")).toContainText("Max2392");
});

/** `added` is the log's word for a file that a commit adds. */
async function checkCatalogAndLog(
  playground: Playground,
  log: { folder: string; added: string; stored: string },
): Promise<void> {
  const { page } = playground;
  const catalog = page.getByRole("navigation", { name: "Catalog" });
  await playground.tab("Catalog");
  await playground.execute(OBJECTS);
  await expect(inCatalog(page, "spare")).toBeVisible();
  await inCatalog(page, "twice").click();
  await expect(catalog).toContainText(/Body: +n \* 2/);
  await inCatalog(page, "unused").click();
  await expect(catalog).toContainText("unusedvolumeEmpty");
  await inCatalog(page, "<b>it's").click();
  await playground.expectRows("Rows of <b>it's", ["item 4"]);
  await playground.button("Inside stock").click();
  await expect(catalog).toContainText("itemstringnintbinstring");
  await inCatalog(page, "stock").click();
  await playground.button("Chart").click();
  await expect(chart(page).locator("rect")).toHaveCount(4);

  await playground.tab("Storage");
  const details = playground.pane("Details");
  const actions = page.getByRole("list", { name: "Actions" });
  await expect(details).toContainText(`Each JSON file in ${log.folder} is one commit`);
  await playground.button("00000000000000000002.json").click();
  await expect(details).toContainText("Version 2 DELETE");
  await actions.getByText("a deletion vector hides 1 row").click();
  await expect(actions.locator("details[open]")).toContainText(
    new RegExp(`^${log.added} 5 rows.*"numRecords": 5`, "s"),
  );
  await playground.expectAccessible();
  await playground.button("As stored").click();
  await expect(details).toContainText(log.stored);
  await playground.button("Actions").click();
  await actions.getByText("a deletion vector hides 1 row").click();
  await playground.button("Open this file").click();
  // The file still has the deleted row, and its folder has the partition's value.
  await playground.expectRows(
    "Rows of part-",
    [0, 1, 2, 3, 4].map((n) => `item ${n} | ${n}`),
  );
  await details.getByTitle(/^deletion_vector/).click();
  await expect(details).toContainText("A deletion vector is a bitmap");

  await inCatalog(page, "landing").click();
  await inCatalog(page, "customers").last().click();
  await catalog.getByTitle(/\.csv$/).click();
  await expect(playground.pane("Editor").getByRole("table")).toContainText("Oslo");
}

test("the catalog opens tables, and a table its journal and files", async ({ playground }) => {
  await playground.open("#example=scd");
  await checkCatalogAndLog(playground, { folder: "_journal", added: "added", stored: '"format"' });
});

onDisk("on disk, the log is Delta's", async ({ playground, page, server, folder }) => {
  await folder.write(".outside/notes.txt", "<i>Hello</i>");
  await playground.open(server.address);
  await checkCatalogAndLog(playground, { folder: "_delta_log", added: "add", stored: '{"add":{' });

  await playground.execute("CREATE EXTERNAL VOLUME main.depot.outside LOCATION '.outside'");
  await inCatalog(page, "outside").click();
  await inCatalog(page, "notes.txt").click();
  await expect(page.getByRole("group", { name: "Content" })).toHaveText("<i>Hello</i>");
});

test.describe(() => {
  test.use({ viewport: { width: 375, height: 720 }, hasTouch: true, colorScheme: "dark" });

  test("a phone reaches the catalog, a chart and a commit", async ({ playground, page }) => {
    const panes = page.getByRole("navigation", { name: "Panes" });
    await playground.open("#example=medallion");
    await playground.run();
    await panes.getByText("Catalog").tap();
    await expect(inCatalog(page, "gold_category_sales")).toBeVisible();
    await playground.expectAccessible();
    await inCatalog(page, "gold_category_sales").tap();
    await playground.button("Chart").tap();
    await expect(chart(page).locator("rect").last()).toBeInViewport({ ratio: 1 });
    await expect(playground.button("Parquet")).toBeInViewport({ ratio: 1 });
    await playground.button("Profile").tap();
    await expect(card(page, "category")).toContainText("Distinct");
    await playground.expectAccessible();
    await playground.tab("Storage");
    await playground.button("00000000000000000000.json").tap();
    await expect(page.getByText("Version 0")).toBeInViewport();
    await playground.button("Back to the folder").tap();
    await expect(playground.button("_journal")).toBeInViewport();
  });
});
