import { expect, file, test } from "./support/playground";

const PETS = `import dlt
from pyspark.sql import functions as F
from helpers import shout

@dlt.table
def pets():
    print("Defining pets")
    rows = spark.createDataFrame([("🐕 rex", 4)], "name string, legs int")
    return rows.select(F.udf(shout)("name").alias("name"), F.col("legs"))
`;

const PROJECT = {
  "helpers.py": "def shout(text):\n    return text.upper()\n",
  "transformations/pets.py": PETS,
  "transformations/total.sql":
    "CREATE MATERIALIZED VIEW total AS SELECT sum(legs) AS legs FROM pets",
};

test("Python is downloaded only by a project that has some", async ({ playground, page }) => {
  const downloads: string[] = [];
  page.on(
    "request",
    (request) => /pyodide|python/.test(request.url()) && downloads.push(request.url()),
  );
  await playground.open("#example=medallion");
  await playground.run();
  expect(downloads).toEqual([]);

  await page.getByRole("link", { name: "Python" }).click();
  await expect(playground.pane("Editor")).toContainText("bronze.py");
  await expect(playground.node("silver_sales")).toContainText("Materialized view");
  expect(downloads).toHaveLength(5);
  await expect(page).toHaveURL(/#example=medallion&python$/);

  // Each spelling keeps its own tables.
  await page.getByRole("link", { name: "SQL" }).click();
  await expect(playground.node("silver_sales")).toContainText("6 rows");
});

test("a Python pipeline runs, prints, shows its SQL and is checked while typing", async ({
  playground,
  page,
}) => {
  await playground.openProject(PROJECT);
  await playground.run();
  await playground.expectRows("Rows of total", ["4"]);
  await playground.node("pets").click();
  await playground.expectRows("Rows of pets", ["🐕 REX | 4"]);
  await playground.tab("SQL");
  await expect(page.getByRole("textbox", { name: "The SQL behind" })).toContainText(
    /SELECT.*legs/s,
  );
  await playground.tab("Output");
  await expect(playground.output).toContainText("Defining pets");

  const editor = playground.pane("Editor");
  await expect(editor.getByText("def", { exact: true })).toHaveCSS("color", "rgb(106, 59, 199)");
  await playground.edit(PETS.replace('col("legs")', 'col("lgs")'));
  await expect(playground.underlined).toContainText("lgs");
  await playground.edit(PETS.replace("def pets():", "def pets()"));
  await playground.tab("Problems");
  await expect(playground.pane("Details")).toContainText(/expected ':'.*pets\.py:6/s);
  await playground.edit(PETS);
  await expect(playground.pane("Details")).toContainText("No problems.");

  // An imported module is read again when it changes.
  await playground.button("helpers.py").click();
  await playground.edit(PROJECT["helpers.py"].replace("upper", "title"));
  await playground.run();
  await playground.expectQuery("SELECT name FROM pets", ["🐕 Rex"]);
});

test("the lineage stays while a line of Python is half typed", async ({ playground }) => {
  await playground.open("#example=python");
  await expect(playground.node("orders_oslo")).toBeVisible();
  await playground.edit("import dlt\ndef half(");
  await expect(playground.underlined).toBeVisible();
  await expect(playground.node("orders_oslo")).toBeVisible();
  await playground.edit("import dlt");
  await expect(playground.pane("Lineage")).not.toContainText("orders_oslo");
});

test("an endless loop ends by itself while typing, and by Stop in an update", async ({
  playground,
  page,
}) => {
  await page.clock.install();
  await playground.openProject({ "transformations/loop.py": "import dlt\n" });
  await expect(playground.pane("Lineage")).not.toContainText("Reading the pipeline");
  await playground.tab("Problems");
  await playground.edit('while True:\n    print("again")');
  await expect(playground.button("Stop")).toBeEnabled();
  await page.clock.fastForward(10_000);
  await expect(playground.pane("Details")).toContainText("Look for an endless loop");

  await playground.button("Run").click();
  await playground.tab("Output");
  await expect(playground.output).toContainText("again");
  await playground.button("Stop").click();
  await expect(playground.status).toHaveText("Stopped");
  await playground.expectQuery("SELECT 1", ["1"]);
});

test("Python that is too slow for a check has its lineage after an update", async ({
  playground,
}) => {
  await playground.openProject({
    "transformations/slow.py":
      "import dlt, time\ntime.sleep(10.5)\ndlt.table(name='slow')(lambda: spark.range(1))",
  });
  await playground.tab("Problems");
  await expect(playground.pane("Details")).toContainText("Look for an endless loop");
  await playground.button("Run").click();
  await expect(playground.status).toContainText("Completed", { timeout: 120_000 });
  await expect(playground.node("slow")).toContainText("1 row");
  await expect(playground.pane("Details")).toContainText("No problems.");
});

test("a failed download of Python is reported, and tried again", async ({
  playground,
  page,
  faults,
}) => {
  await page.route("**/pyodide*", (route) => route.abort());
  await playground.openProject(PROJECT);
  await expect(page.getByRole("alert")).toContainText("Python could not be downloaded");
  await page.unrouteAll();
  faults.length = 0;
  await playground.run();
});

test("the engine's download is tried again, and serves every later sandbox", async ({
  playground,
  page,
  faults,
}) => {
  await page.route("**/*.wasm", (route) => route.abort());
  await page.goto("#example=scd");
  await expect(page.getByRole("alert").first()).toContainText("The engine could not be downloaded");
  await page.unrouteAll();
  faults.length = 0;
  await playground.run();

  await page.route("**/*.wasm", (route) => route.abort());
  await playground.projectMenu("New project");
  await expect(playground.node("squares")).toBeVisible();
});

const DATABRICKS = `# Databricks notebook source
spark.range(3).write.saveAsTable("numbers")
print("Saved")

# COMMAND ----------

# MAGIC %sql
# MAGIC SELECT sum(id) AS total FROM numbers

# COMMAND ----------

spark.table("numbers").where("id = 2").show()
`;

const FABRIC = `# Fabric notebook source

# CELL ********************

display(spark.table("numbers").where("id = 1"))
`;

function jupyter(...cells: string[]): string {
  return JSON.stringify({ cells: cells.map((source) => ({ cell_type: "code", source })) });
}

test("notebooks are executed, and a cell is edited where its error is", async ({
  playground,
  page,
}) => {
  await playground.newProject();
  await playground.upload([
    file("databricks.py", DATABRICKS),
    file("fabric.py", FABRIC),
    file("jupyter.ipynb", jupyter("count = spark.table('numbers').count()", "\nprint(cuont)")),
  ]);

  await playground.executeScript("databricks.py");
  await expect(playground.output).toContainText(/Saved.*total.*\| {2}2\|/s);
  await playground.expectRows("Result", ["3"]);
  await playground.executeScript("fabric.py");
  await playground.expectRows("Result", ["1"]);

  await playground.executeScript("jupyter.ipynb", "Failed to execute");
  const cell = page.getByRole("textbox", { name: "jupyter.ipynb, cell 2" });
  await expect(cell.locator(playground.underlined)).toHaveText("cuont");
  await playground.expectAccessible();
  await playground.button("Go to cell 2, line 2").click();
  await page.keyboard.insertText("count");
  await playground.button("Add a cell").click();
  await playground.edit("print('rows')", page.getByRole("textbox", { name: "cell 3" }));
  await playground.executeScript("jupyter.ipynb");
  await expect(playground.output).toHaveText(/^3\s+rows\s*$/);

  await playground.upload([file("silent.py", "rows = 3")]);
  await playground.executeScript("silent.py");
  await expect(playground.pane("Details")).toContainText("Nothing has been printed.");
});

const STREAM = `
clicks = spark.readStream.format("kafka").load(subscribe="clicks", bootstrapServers="none:9092")
pages = clicks.selectExpr("string(value) AS page").groupBy("page").count()
pages.writeStream.outputMode("complete").toTable("pages", checkpointLocation="marks")
dbutils.fs.put("topic/2.txt", "home\\n", True)
display(spark.sql("SELECT sum(count) FROM pages"))
`;

test("a notebook's stream reads a folder as a topic, and goes on from its checkpoint", async ({
  playground,
}) => {
  await playground.newProject();
  await playground.upload([
    file("pipeline.yml", 'paths:\n  "kafka://clicks": topic\n'),
    file("seed.py", 'dbutils.fs.put("topic/1.txt", "home\\ncart\\n")'),
    file("stream.py", STREAM),
  ]);
  await playground.executeScript("seed.py");
  for (let round = 0; round < 2; round++) {
    await playground.executeScript("stream.py");
    await playground.expectRows("Result", ["3"]);
  }
});
