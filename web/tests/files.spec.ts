import type { Locator, Page } from "@playwright/test";
import { parse } from "csv-parse/sync";
import { gzipSync, strToU8, zipSync } from "fflate";
import { mkdirSync, readFileSync, truncateSync, writeFileSync } from "node:fs";
import { expect, file, test, zipOf } from "./support/playground";

const PETS = "id,name\n1,Rex\n2,Tom\n";

/** Makes the page wait for the bytes of any file, as on a slow disk, until the result is called. */
async function holdReading(page: Page): Promise<() => Promise<void>> {
  const release = await page.evaluateHandle(() => {
    const original = Object.getOwnPropertyDescriptor(Blob.prototype, "arrayBuffer")!;
    const { promise, resolve } = Promise.withResolvers<void>();
    Blob.prototype.arrayBuffer = function () {
      return promise.then(() => this.arrayBuffer());
    };
    return () => {
      Object.defineProperty(Blob.prototype, "arrayBuffer", original);
      resolve();
    };
  });
  return () => release.evaluate((call) => call());
}

test("an uploaded file is previewed, streamed, edited and deleted", async ({
  playground,
  page,
}) => {
  await playground.newProject();
  await playground.upload([file("Pet's [2025].csv", PETS)]);
  await playground.expectRows("Rows of Pet's", ["1 | Rex | NULL", "2 | Tom | NULL"]);

  await playground.button("Edit").click();
  await playground.edit(`${PETS}3,Zoë\n`, page.getByRole("textbox", { name: "Pet's [2025].csv" }));
  await playground.button("Create streaming table").click();
  await playground.run();
  await playground.expectQuery("SELECT name FROM bronze_pet_s_2025 ORDER BY id", [
    "Rex",
    "Tom",
    "Zoë",
  ]);

  const files = page.getByRole("navigation", { name: "Files", exact: true });
  await expect(files.getByTitle(/Ingested by .*bronze_pet_s_2025/)).toBeVisible();
  await playground.button("Actions for Pet's [2025].csv").click();
  await page.getByRole("menuitem", { name: "Delete" }).click();
  await expect(files.getByText("Pet's [2025].csv")).toBeHidden();
  await page.getByText("Deleted Pet's").locator("..").getByRole("button", { name: "Undo" }).click();
  await expect(files.getByText("Pet's [2025].csv")).toBeVisible();
});

test("a file dropped on a volume's folder is read by the next update", async ({
  playground,
  page,
}) => {
  await playground.open("#example=auto-loader");
  await playground.run();
  await playground.tab("Files");
  const dataTransfer = await page.evaluateHandle(() => {
    const transfer = new DataTransfer();
    transfer.items.add(new File(["order_id,product,quantity\n40,Kettle,1\n"], "friday.csv"));
    return transfer;
  });
  await page
    .getByTitle("volumes/main/shop/landing/orders", { exact: true })
    .dispatchEvent("drop", { dataTransfer });
  await playground.expectRows("Rows of friday.csv", ["40 | Kettle | 1 | NULL"]);
  await expect(playground.pane("Project").getByText("ingested")).toHaveCount(1);
  await playground.run();
  await expect(playground.pane("Project").getByText("ingested")).toHaveCount(2);
  await expect(playground.node("orders")).toContainText("Incremental · 1 row");
});

test("a folder and a zip of data go into the volume", async ({ playground }, info) => {
  await playground.newProject();
  const folder = info.outputPath("pets");
  mkdirSync(folder, { recursive: true });
  writeFileSync(`${folder}/a.csv`, PETS);
  writeFileSync(`${folder}/b.csv`, "id,name\n3,Zoë\n");
  await playground.choose(() => playground.button("Upload a folder").click(), folder);
  await playground.button("Create streaming table").click();

  await playground.upload([
    file("visits.zip", zipSync({ "visits/1.json": strToU8('{"pet": 3}\n') })),
  ]);
  await playground.expectRows("Rows of 1.json", ["3 | NULL"]);
  await playground.button("Create streaming table").click();
  await playground.run();
  await playground.expectQuery("SELECT name FROM bronze_pets JOIN bronze_visits ON id = pet", [
    "Zoë",
  ]);
});

test("a table downloads as CSV, and as Parquet that can be uploaded", async ({ playground }) => {
  await playground.newProject(
    "CREATE MATERIALIZED VIEW prices AS SELECT 'Mug, large' AS product, 4.50 AS price",
  );
  await playground.run();
  expect(String(await playground.download("CSV"))).toMatch(
    /^product,price\r?\n"Mug, large",4.50\r?\n$/,
  );
  await playground.upload([file("copy.parquet", await playground.download("Parquet"))]);
  await expect
    .poll(() => playground.rows("Rows of copy.parquet"))
    .toEqual([expect.stringContaining("Mug, large | 4.50")]);
});

test("no text in a downloaded CSV is a formula", async ({ playground }) => {
  await playground.newProject(
    `CREATE MATERIALIZED VIEW risky AS SELECT '=1+1' AS \`=a\`, '+1' AS b, '-1+1' AS c, '@SUM(1)' AS d,
      '\\t=1' AS e, CAST('=1' AS VARCHAR(9)) AS f, CAST('=1' AS BINARY) AS g, -1 AS number`,
  );
  await playground.run();
  expect(parse(await playground.download("CSV"))).toEqual([
    ["'=a", "b", "c", "d", "e", "f", "g", "number"],
    ["'=1+1", "'+1", "'-1+1", "'@SUM(1)", "'\t=1", "'=1", "'=1", "-1"],
  ]);
});

test("the preview says how a file was read", async ({ playground, page }) => {
  await playground.newProject();
  const exported = Buffer.from("\ufeffid;name\r\n1;Zoë\r\n2;Tom\r\n", "utf16le");
  await playground.upload([file("pets.csv.gz", gzipSync(exported))]);
  await playground.expectRows("Rows of pets.csv.gz", ["1 | Zoë | NULL", "2 | Tom | NULL"]);
  await expect(page.getByLabel("Detected")).toContainText(/semicolons\s+sep => ';'/);
  await expect(page.getByLabel("Detected")).toContainText("UTF-16");

  const workbook = readFileSync(new URL("../../tests/fixtures/workbook.xlsx", import.meta.url));
  await playground.upload([file("sales.xlsx", workbook)]);
  await playground.expectRows("Rows of sales.xlsx", [
    "1 | Köln | 05067 | 1.5 | NULL",
    "2 | Oslo | 00150 | 20.0 | NULL",
  ]);
});

test("the preview warns of what is ambiguous, and takes the options that it asks for", async ({
  playground,
  page,
}) => {
  await playground.newProject();
  await playground.upload([file("pets.csv", Buffer.from("name,born\nZoë,03/04/2025\n", "latin1"))]);
  await expect(playground.pane("Editor")).toContainText("encoding => 'windows-1252'");
  const options = page.getByLabel("Reader options");
  await options.fill("encoding => 'windows-1252'");
  await options.press("Enter");
  await expect(page.getByLabel("Warnings")).toContainText("`born` is read as text");
  await expect(page.getByRole("button", { name: "Use dateFormat" })).toHaveCount(2);
  await playground.expectAccessible();

  await options.fill("encoding => 'windows-1252', dateFormat => 'dd/MM/yyyy'");
  await playground.button("Create streaming table").click();
  await playground.run();
  await playground.expectQuery("SELECT name, born FROM bronze_pets", ["Zoë | 2025-04-03"]);
});

test("bad uploads are refused, and change nothing", async ({ playground, page }, info) => {
  await playground.newProject();
  const [huge, small] = [info.outputPath("huge.csv"), info.outputPath("small.csv")];
  writeFileSync(small, PETS);
  writeFileSync(huge, "");
  truncateSync(huge, 201 * 2 ** 20);
  await playground.upload([small, huge]);
  await expect(page.getByRole("alert")).toContainText(
    /huge.csv is 201 MB.*up to 200 MB.*native binary/,
  );
  await playground.button("Dismiss").click();

  await playground.upload([file("broken.zip", "not a zip")]);
  await expect(page.getByRole("alert")).toContainText("broken.zip is damaged");
  await expect(page.getByRole("navigation", { name: "Files", exact: true })).not.toContainText(
    /small|huge|broken/,
  );
});

test("a large zip shows its progress, and never lands in another project", async ({
  playground,
  page,
}) => {
  const days = Array.from({ length: 1000 }, (_, day) => [
    `days/${day}.csv`,
    `day,n\r\n${day},1\r\n`,
  ]);
  const zip = { ...zipOf(Object.fromEntries(days) as Record<string, string>), name: "days.zip" };
  const files = page.getByRole("navigation", { name: "Files", exact: true });
  const progress = page.getByRole("progressbar", { name: "Reading days.zip" });
  await playground.newProject();

  let release = await holdReading(page);
  await playground.upload([zip]);
  await expect(progress).toBeVisible();
  await playground.button("Cancel").click();
  await release();
  await expect(progress).toBeHidden();

  release = await holdReading(page);
  await playground.upload([zip]);
  await expect(progress).toBeVisible();
  await playground.projectMenu("New project");
  await expect(page.getByRole("alert")).toContainText("The upload was stopped");
  await release();

  // Had either of those gone on, it would have ended first, and this would replace its files.
  await expect(playground.node("squares")).toBeVisible();
  await playground.upload([zip]);
  await expect(page.getByText("Added 1,000 files.")).toBeVisible();
  await expect(page.getByText("replacing")).toBeHidden();
  await expect(files).toContainText("days");
  await playground.button("Create streaming table").click();
  await expect(playground.node("bronze_days")).toBeVisible();
});

test("a notebook is filed by its code, and a file moves into a folder", async ({
  playground,
  page,
}) => {
  const prose = "Create materialized view objects in a pipeline, not in this notebook.";
  const cells = [
    { cell_type: "markdown", metadata: {}, source: [prose] },
    { cell_type: "code", metadata: {}, outputs: [], source: ["print('no streaming table')"] },
  ];
  const exported = (...lines: string[]): string =>
    [
      "-- Databricks notebook source",
      "-- MAGIC %md",
      `-- MAGIC ${prose}`,
      "",
      "-- COMMAND ----------",
      "",
      ...lines,
    ].join("\r\n");
  await playground.newProject();
  await playground.upload([
    file("notes.ipynb", JSON.stringify({ cells, metadata: {}, nbformat: 4 })),
    file("explore.sql", exported("SELECT 1")),
    file("gold.sql", exported("CREATE OR REFRESH MATERIALIZED VIEW gold AS SELECT 1 AS n")),
  ]);
  const at = (path: string): Locator =>
    playground.pane("Project").getByTitle(path, { exact: true });
  await expect(at("notes.ipynb")).toBeVisible();
  await expect(at("explore.sql")).toBeVisible();
  await expect(at("transformations/gold.sql")).toBeVisible();

  for (const [name, typed, path] of [
    ["notes.ipynb", "scratch/", "scratch/notes.ipynb"],
    ["explore.sql", "scratch", "scratch/explore.sql"],
    ["scratch", "old/", "old/scratch/notes.ipynb"],
    ["notes.ipynb", "/", "notes.ipynb"],
  ] as const) {
    await playground.button(`Actions for ${name}`).click();
    await page.getByRole("menuitem", { name: "Rename or move" }).click();
    await page.getByLabel("Path").fill(typed);
    await page.keyboard.press("Enter");
    await expect(at(path)).toBeVisible();
  }
});
