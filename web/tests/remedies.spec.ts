// Where the terminal prints a command, the page has a button that does the same.

import { type Playground, expect, file, test } from "./support/playground";

/** Presses a remedy's button in the details pane, which must name no command or flag. */
async function remedy(playground: Playground, name: string): Promise<void> {
  const details = playground.pane("Details");
  const button = details.getByRole("button", { name }).first();
  await expect(button).toBeVisible();
  await expect(details).not.toContainText(/lakeloom [a-z]|--[a-z]{3}/);
  await button.click();
}

test("a stream whose source was changed is fully refreshed, and other datasets refreshed or dropped", async ({
  playground,
}) => {
  await playground.newProject("CREATE STREAMING TABLE seen AS SELECT * FROM STREAM visits");
  await playground.execute("CREATE TABLE visits (n INT); INSERT INTO visits VALUES (1)");
  await playground.run();
  await playground.execute("UPDATE visits SET n = 2");
  await playground.run("Failed");
  await remedy(playground, "Fully refresh seen");
  await expect(playground.status).toContainText("Completed");
  await playground.expectQuery("SELECT n FROM seen", ["2"]);

  await playground.execute("INSERT INTO visits VALUES (3); REFRESH STREAMING TABLE seen", "Failed");
  await remedy(playground, "Refresh seen");
  await expect(playground.status).toContainText("Completed");
  await playground.expectQuery("SELECT sum(n) FROM seen", ["5"]);

  await playground.execute("DROP TABLE seen", "Failed");
  await playground.expectAccessible();
  await remedy(playground, "Drop the pipeline’s datasets");
  await playground.button("Drop").click();
  await expect(playground.status).toHaveText("Dropped 1 dataset");
  await playground.expectQuery("SHOW TABLES", ["default | visits | false"]);
});

test("an empty pipeline gets an example, and a parameter its value from the underline", async ({
  playground,
  page,
}) => {
  await playground.openProject({ "pipeline.yml": "name: empty\n" });
  await playground.run("Failed");
  await remedy(playground, "Add an example");
  await playground.run();
  await expect(playground.node("example")).toContainText("10 rows");

  await playground.type("CREATE MATERIALIZED VIEW example AS SELECT '${city}' AS city");
  await expect(playground.underlined).toHaveText("${city}");
  await playground.underlined.hover();
  await page.locator(".cm-tooltip").getByRole("button", { name: "Set city" }).click();
  await expect(page.getByRole("textbox", { name: "city" })).toBeFocused();
  await page.keyboard.type("Oslo\n");
  await expect(playground.underlined).toBeHidden();
  await playground.run();
  await playground.expectQuery("SELECT * FROM example", ["Oslo"]);
});

test("a command among the sources becomes a script, and a notebook's cells are chosen", async ({
  playground,
  page,
}) => {
  const cells = ["SELECT 'one'", "-- MAGIC %scala\n-- MAGIC 2", "SELECT 'three'"];
  await playground.openProject({
    "transformations/make.sql": "CREATE SCHEMA made",
    "notebook.sql": `-- Databricks notebook source\n${cells.join("\n\n-- COMMAND ----------\n\n")}`,
  });
  await playground.tab("Problems");
  await remedy(playground, "Use a script");
  await page.getByLabel("Move transformations/make.sql out of the pipeline").check();
  await playground.button("Go on").click();
  await expect(playground.status).toHaveText("Executed make.sql");
  await expect(playground.output).toContainText("main.made");

  await playground.executeScript("notebook.sql", "Failed to execute");
  await remedy(playground, "Choose cells");
  await page.keyboard.type("3-1\n");
  await expect(page.getByRole("alert")).toContainText("Cells count from 1");
  await page.getByLabel("Cells, such as").fill("1, 3");
  await playground.button("Execute").click();
  await playground.expectRows("Result", ["one", "three"]);
});

const READERS = {
  "prices.sql": `CREATE STREAMING TABLE prices
    AS SELECT * FROM STREAM read_files('/Volumes/main/default/uploads', format => 'csv')`,
  "prices.py": `import dlt

@dlt.table
def prices():
    reader = spark.readStream.format("cloudFiles").option("cloudFiles.format", "csv")
    reader = reader.option("header", True).option("cloudFiles.inferColumnTypes", True)
    return reader.load("/Volumes/main/default/uploads")
`,
};

for (const [name, code] of Object.entries(READERS)) {
  test(`a reader's options are written into ${name}`, async ({ playground }) => {
    const fromExcel = (text: string): Buffer => Buffer.from(text, "latin1");
    await playground.openProject({
      [`transformations/${name}`]: code,
    });
    await playground.upload([file("monday.csv", fromExcel("city,price\r\nTromsø,5\r\n"))]);
    await playground.tab("Problems");
    await remedy(playground, "windows-1252");
    await playground.run();

    await playground.upload([file("tuesday.csv", fromExcel("city,price\r\nBodø,free\r\n"))]);
    await playground.run();
    await playground.tab("Problems");
    await remedy(playground, "Use schemaHints");
    await remedy(playground, "Fully refresh prices");
    await expect(playground.pane("Details")).toContainText("No problems.");
    await playground.expectQuery("SELECT city, price FROM prices ORDER BY 1", [
      "Bodø | free",
      "Tromsø | 5",
    ]);
  });
}
