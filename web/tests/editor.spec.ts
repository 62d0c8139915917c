import { expect, test } from "./support/playground";

test("errors are underlined and the lineage is drawn while typing", async ({
  playground,
  page,
}) => {
  await playground.newProject();
  const source = "CREATE MATERIALIZED VIEW pets AS SELECT '🐕' AS kind, 4 AS legs;\n";
  await playground.edit(
    `${source}CREATE MATERIALIZED VIEW walks AS SELECT '🐾' AS mark, lgs FROM pets;`,
  );
  await expect(playground.underlined).toHaveText("lgs");
  await expect(playground.node("walks")).toContainText("Has a problem");

  await playground.run("Failed");
  await expect(playground.pane("Details")).toContainText(/did you mean.*legs/i);
  await playground.button("Go to line 2").click();
  await page.keyboard.insertText("legs");
  await expect(playground.underlined).toBeHidden();
  await playground.run();
  await playground.expectQuery("SELECT legs FROM walks", ["4"]);
});

test("tables, columns and functions are completed", async ({ playground, page }) => {
  await playground.open("#example=medallion");
  await expect(playground.node("silver_sales")).toBeVisible();
  await playground.button("gold.sql").click();
  const expectCompletion = async (
    before: string,
    typed: string,
    offered: string,
  ): Promise<void> => {
    await playground.edit(before);
    await page.keyboard.type(typed);
    await expect(
      page.getByRole("listbox", { name: "Completions" }).getByText(offered, { exact: true }),
    ).toBeVisible();
  };
  await expectCompletion("SELECT * FROM ", "silver_s", "silver_sales");
  await expectCompletion("SELECT * FROM silver_sales WHERE ", "amou", "amount");
  await expectCompletion("SELECT * FROM bronze_products p WHERE ", "p.pri", "price");
  await expectCompletion("SELECT ", "date_tr", "date_trunc");
});

test("parameters and a fixed clock reach the pipeline", async ({ playground, page }) => {
  await playground.newProject(
    "CREATE MATERIALIZED VIEW greeting AS SELECT '${who}' AS who, current_date() AS day",
  );
  await playground.button("Settings").click();
  await playground.button("Add a parameter").click();
  await page.getByLabel("Parameter name").fill("who");
  await page.getByLabel("Parameter value").fill("class: 1.10");
  await page.getByLabel("Fix the clock").check();
  await page.getByLabel("Time (UTC)").fill("2024-02-29T08:30");
  await playground.button("Save").click();
  await playground.run();
  await playground.expectRows("Rows of greeting", ["class: 1.10 | 2024-02-29"]);
});

test("Enter gives a new line, and a completion only once it is picked", async ({
  playground,
  page,
}) => {
  await playground.openProject({
    "transformations/a.sql": "",
    "transformations/b.sql": `CREATE MATERIALIZED VIEW bronze_orders AS
      SELECT 'Ada' AS name, 5 AS amount, DATE '2025-01-01' AS order_date`,
  });
  await expect(playground.node("bronze_orders")).toBeVisible();
  const query = "SELECT o.name, sum(o.amount) AS total\nFROM bronze_orders o\nGROUP BY o.name";
  const source = `CREATE MATERIALIZED VIEW totals\nAS ${query}`;
  const editor = playground.pane("Editor").getByRole("textbox");
  await playground.type(source);
  await expect(editor.locator(".cm-line")).toHaveText(source.split("\n"));
  await playground.run();

  await playground.tab("Console");
  await playground.type(query, playground.console);
  await expect(playground.console.locator(".cm-line")).toHaveText(query.split("\n"));
  await page.keyboard.press("ControlOrMeta+Enter");
  await playground.expectRows("Result", ["Ada | 5"]);

  for (const keys of [["ArrowDown", "Enter"], ["Tab"]]) {
    await playground.type("SELECT * FROM bronze_o", playground.console);
    await expect(page.getByRole("option", { name: "bronze_orders" }).last()).toBeVisible();
    await playground.hesitate();
    for (const key of keys) await page.keyboard.press(key);
    await expect(playground.console).toHaveText("SELECT * FROM bronze_orders");
  }
});

test("a missing comma is named at its place", async ({ playground }) => {
  await playground.newProject();
  await playground.tab("Problems");
  const define = "CREATE MATERIALIZED VIEW sums AS\n";
  await playground.type(`${define}SELECT id\nsum(id) AS total\nFROM range(3) GROUP BY id`);
  await expect(playground.pane("Details")).toContainText(/comma.*pipeline\.sql:[23]:/s);
  await playground.type(`${define}SELECT concat(id\n id) AS twice\n\nFROM range(3)`);
  await expect(playground.pane("Details")).toContainText(/comma.* before `id`.*sql:3:/s);

  await playground.tab("Console");
  await playground.type("SELECT round(1.25 1)", playground.console);
  await playground.button("Execute").click();
  await expect(playground.output).toContainText(/comma.*:1:1[89]/s);
});

test("both languages read a parameter as Settings says", async ({ playground, page }) => {
  await playground.openProject({
    "pipeline.yml": "configuration:\n  city: Oslo\n",
    "transformations/a.py": "",
    "transformations/notes": "CREATE MATERIALIZED VIEW forgotten AS SELECT 1 AS n",
  });
  await playground.button("Settings").click();
  const [inSql, inPython] = await page.getByRole("dialog").locator("code").allTextContents();
  await playground.button("Cancel").click();
  const columns = `lit(${inPython}).alias("a"), expr("'${inSql}' AS b")`.replaceAll("name", "city");
  await playground.edit(
    `import dlt\nfrom pyspark.sql.functions import expr, lit\n@dlt.table\ndef cities():\n  return spark.range(1).select(${columns})`,
  );
  await playground.run();
  await playground.expectRows("Rows of cities", ["Oslo | Oslo"]);

  await playground.tab("Problems");
  await expect(playground.pane("Details")).toContainText(/warning.*transformations\/notes/s);
});

test("the console shows every statement's result", async ({ playground }) => {
  await playground.newProject();
  await playground.execute("SELECT 'first'; CREATE TABLE t (n INT); SELECT 'second'");
  await playground.expectRows("Result", ["first", "second"]);
  await expect(playground.output).toContainText(/first.*Created.*second/s);
});

test("Python and YAML are coloured once their grammars have arrived", async ({
  playground,
  page,
}) => {
  const coloured = page.locator(".cm-line span");
  await playground.open("#example=python");
  await expect(coloured.getByText("import", { exact: true }).first()).toBeVisible();
  await playground.tab("Files");
  await playground.button("pipeline.yml").click();
  await expect(coloured.getByText("name", { exact: true })).toBeVisible();
});
