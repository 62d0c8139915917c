// A user's own files, as Excel saves them, on the first day and on the days after.

import type { Locator } from "@playwright/test";
import { type Playground, type TestFile, expect, file, test } from "./support/playground";

const UPLOADS = "volumes/main/default/uploads";

/** Excel's "CSV UTF-8" in Germany: a byte order mark, semicolons and CRLF. */
function excelUtf8(name: string, ...lines: string[]): TestFile {
  return file(name, `\ufeff${lines.join("\r\n")}\r\n`);
}

/** Excel's plain "CSV" on Windows. For these letters, Latin-1 is Windows-1252. */
function excelAnsi(name: string, ...lines: string[]): TestFile {
  return file(name, Buffer.from(`${lines.join("\r\n")}\r\n`, "latin1"));
}

function orders(name: string, ...rows: string[]): TestFile {
  return excelUtf8(name, "order_id;customer_id;amount", ...rows);
}

/** A file's line in Files, with its badge. */
function entry({ page }: Playground, path: string): Locator {
  return page
    .getByRole("navigation", { name: "Files", exact: true })
    .getByTitle(`${UPLOADS}/${path}`, { exact: true })
    .locator("..");
}

async function createTable(playground: Playground, table: string): Promise<void> {
  await playground.button("Create streaming table").click();
  await expect(playground.node(table)).toBeVisible();
}

async function runAndExpectTotal(playground: Playground, total: string): Promise<void> {
  await playground.run();
  await playground.expectQuery("SELECT sum(amount) FROM bronze_orders", [total]);
}

test("the next day's file is marked as not read, and offered to the table with its columns", async ({
  playground,
  page,
}) => {
  await playground.newProject();
  await playground.upload([
    orders("orders.csv", "1;1;10", "2;2;20"),
    excelUtf8("customers.csv", "customer_id;name", "1;Zoë", "2;Ben"),
  ]);
  await createTable(playground, "bronze_orders");
  await expect(entry(playground, "customers.csv")).toContainText("not read");
  await entry(playground, "customers.csv").getByRole("button").first().click();
  await createTable(playground, "bronze_customers");
  await runAndExpectTotal(playground, "30");
  await expect(entry(playground, "orders/orders.csv")).toContainText("ingested");

  await playground.reload();
  await playground.upload([orders("orders_day2.csv", "3;1;5")]);
  await expect(entry(playground, "orders_day2.csv")).toContainText("not read");
  const offers = page.getByRole("button", { name: "Add to " });
  await expect(offers).toHaveText(["Add to bronze_orders"]);
  await playground.expectAccessible();
  await offers.click();
  await runAndExpectTotal(playground, "35");
  await expect(playground.node("bronze_orders")).toContainText("Incremental · 1 row");
  await playground.expectQuery("SELECT count(*) FROM bronze_customers", ["2"]);

  await test.step("an export that always has one name is read each time", async () => {
    await playground.upload([orders("orders.csv", "4;2;100"), orders("more.csv", "5;2;1000")]);
    await playground.button("Add all 2 files like it").click();
    await runAndExpectTotal(playground, "1135");
    await expect(entry(playground, "orders/orders_2.csv")).toContainText("ingested");
  });

  await test.step("a file that the table has already is recognized", async () => {
    await playground.upload([orders("again.csv", "3;1;5")]);
    await expect(playground.pane("Editor")).toContainText(
      "bronze_orders already has these very rows, in orders_day2.csv",
    );
  });
});

test("the upload folder is kept, takes only its table's files, and marks a replaced one", async ({
  playground,
  page,
}) => {
  await playground.newProject();
  await playground.upload([orders("orders.csv", "1;1;10")]);
  await createTable(playground, "bronze_orders");
  await page.getByLabel("Upload data to").fill(`${UPLOADS}/orders`);
  await playground.reload();
  await expect(page.getByLabel("Upload data to")).toHaveValue(`${UPLOADS}/orders`);

  await playground.upload([
    orders("orders_day2.csv", "2;1;20"),
    excelUtf8("customers.csv", "customer_id;name", "1;Zoë"),
  ]);
  await expect(page.getByLabel("Notices")).toContainText(
    "customers.csv is unlike the files of bronze_orders",
  );
  await expect(entry(playground, "customers.csv")).toContainText("not read");
  await playground.run();
  await playground.expectQuery("SELECT * FROM bronze_orders ORDER BY 1", [
    "1 | 1 | 10 | NULL",
    "2 | 1 | 20 | NULL",
  ]);

  // The correction leaves the file's size as it was.
  const corrected = orders("orders_day2.csv", "2;1;25");
  const dayTwo = entry(playground, "orders/orders_day2.csv");
  await playground.upload([corrected]);
  await expect(dayTwo).toContainText("changed");
  await page.getByText("replacing 1 file").locator("..").getByText("Undo").click();
  await expect(dayTwo).toContainText("ingested");

  await playground.upload([corrected]);
  await expect(dayTwo).toContainText("changed");
  await playground.button("Read all files again").click();
  await expect(dayTwo).toContainText("ingested");
  await expect(playground.status).toContainText("Completed");
  await playground.expectQuery("SELECT sum(amount) FROM bronze_orders", ["35"]);
});

test("a file that a script names is copied to its table, and unlike JSON files stay apart", async ({
  playground,
}) => {
  await playground.openProject({
    "pipeline.yml": "name: shop\n",
    "transformations/one.sql": "CREATE MATERIALIZED VIEW one AS SELECT 1 AS n",
    "look.sql": "SELECT count(*) AS n FROM read_files('Files/export/pets.json')",
    "Files/export/pets.json": '{"id": 1, "name": "Rex"}\n',
    "Files/export/visits.json": '{"pet": 1, "day": "2025-01-01"}\n',
  });
  await playground.button("pets.json").click();
  await createTable(playground, "bronze_pets");
  await playground.run();
  await playground.expectQuery("SELECT * FROM bronze_pets", ["1 | Rex | NULL"]);
  await playground.expectQuery("SELECT name FROM read_files('Files/export/pets.json')", ["Rex"]);
  await expect(playground.pane("Project").getByText("not read")).toHaveCount(1);
});

test("the encoding is offered as a choice, and kept for the file, its table and later files", async ({
  playground,
  page,
}) => {
  await playground.newProject();
  await playground.upload([excelAnsi("cities.csv", "id;city", "1;Köln")]);
  const encoding = page.getByRole("combobox", { name: "Encoding" });
  await encoding.selectOption({ label: "Cyrillic (windows-1251): Kцln" });
  await playground.expectRows("Rows of cities.csv", ["1 | Kцln | NULL"]);
  await encoding.selectOption("UTF-8");
  await playground.expectAccessible();
  await playground.button("Use encoding => 'windows-1252'").click();
  await playground.expectRows("Rows of cities.csv", ["1 | Köln | NULL"]);

  await playground.reload();
  await playground.button("cities.csv").click();
  await playground.expectRows("Rows of cities.csv", ["1 | Köln | NULL"]);
  await createTable(playground, "bronze_cities");

  await playground.upload([excelAnsi("tuesday.csv", "id;city", "2;Zürich")]);
  await playground.expectRows("Rows of tuesday.csv", ["2 | Zürich | NULL"]);
  await playground.button("Add to bronze_cities").click();
  // A colleague's tool writes UTF-8 with no mark, which the table would read as "MÃ¡laga".
  await playground.upload([file("wednesday.csv", "id;city\n3;Málaga\n")]);
  await playground.button("Add to bronze_cities").click();
  await playground.run();
  await playground.expectQuery("SELECT city FROM bronze_cities ORDER BY id", [
    "Köln",
    "Zürich",
    "Málaga",
  ]);
});

test("each suggested fix works on the value that it quotes", async ({ playground, page }) => {
  await playground.newProject();
  const warnings = page.getByLabel("Warnings");

  for (const [name, written, remedy, value] of [
    ["dots", "01.03.2025", /Use dateFormat => 'd+\.M+\.yyyy'/, "2025-03-01"],
    ["slashes", "3/4/2025", /Use dateFormat => 'M+\/d+\/yyyy'/, "2025-03-04"],
    ["thousands", "1,234", /Use locale => 'en-US'/, "1234"],
    ["fraction", "1,234", /Use locale => 'de-DE'/, "1.234"],
  ] as const) {
    await playground.upload([excelUtf8(`${name}.csv`, `id;of_${name}`, `1;${written}`)]);
    await expect(warnings).toContainText(`of_${name}`);
    await page.getByRole("button", { name: remedy }).click();
    await playground.expectRows(`Rows of ${name}.csv`, [`1 | ${value} | NULL`]);
    await createTable(playground, `bronze_${name}`);
    await playground.run();
    await playground.expectQuery(`SELECT of_${name} FROM bronze_${name}`, [value]);
  }

  // This can be read in only one way, so it needs no fix.
  await playground.upload([excelUtf8("german.csv", "id;price;day", "1;1.234,56;14.03.2025")]);
  await playground.expectRows("Rows of german.csv", ["1 | 1234.56 | 2025-03-14 | NULL"]);
});

test("a value that did not fit stays a problem, until its remedy is taken", async ({
  playground,
  page,
}) => {
  await playground.newProject();
  await playground.upload([orders("orders.csv", "1;1;10")]);
  await createTable(playground, "bronze_orders");
  await playground.run();
  await playground.expectRows("Rows of bronze_orders", ["1 | 1 | 10 | NULL"]);
  await playground.upload([orders("orders_day2.csv", "2;1;12.5")]);
  await playground.button("Add to bronze_orders").click();
  await runAndExpectTotal(playground, "10");

  await playground.run();
  await playground.reload();
  await playground.tab("Problems");
  const remedy = playground.button("Fully refresh bronze_orders");
  const problem = page
    .getByRole("group", { name: "Problems" })
    .locator(".callout", { has: remedy });
  await expect(problem).toContainText("amount");
  await remedy.click();
  await expect(playground.status).toContainText("Completed");
  await expect(problem).toBeHidden();
  await playground.expectQuery("SELECT sum(amount) FROM bronze_orders", ["22.5"]);
});
