import { SLOW_QUERY, engineWorker, expect, test, zipOf } from "./support/playground";

const KEPT = "CREATE MATERIALIZED VIEW kept AS SELECT 1 AS n;";
const ENDLESS = `CREATE MATERIALIZED VIEW kept AS SELECT 2 AS n;
  CREATE MATERIALIZED VIEW endless AS
  SELECT sum(a.id * b.id % 7) AS total FROM kept, range(1000000) a, range(1000000) b;`;

test("Stop ends an update, and the datasets that it has finished remain", async ({
  playground,
}) => {
  await playground.newProject(KEPT);
  await playground.run();
  await playground.edit(ENDLESS);
  await playground.button("Run").click();
  await expect(playground.node("endless").getByRole("img", { name: "Refreshing" })).toBeVisible();
  await playground.button("Stop").click();
  await expect(playground.status).toHaveText("Stopped");
  await playground.expectQuery("SELECT n FROM kept", ["2"]);
  await playground.edit(KEPT);
  await playground.run();
});

test("output shows as it is printed, and Stop leaves no older result on show", async ({
  playground,
}) => {
  await playground.openProject({
    "loop.py": 'print("Started")\nwhile True:\n    pass',
    "transformations/kept.sql": KEPT,
  });
  await playground.execute("CREATE TABLE t (n BIGINT); INSERT INTO t VALUES (1)");
  await expect(playground.output).toContainText("Inserted 1 row");
  await playground.edit(`INSERT INTO t VALUES (2); ${SLOW_QUERY}`, playground.console);
  await playground.button("Execute").click();
  await expect(playground.output).toHaveText("Running…");
  await playground.button("Stop").click();
  await expect(playground.output).toContainText("Stopped. What had been committed is kept.");
  await expect(playground.status).toHaveText("Stopped");
  await playground.expectQuery("SELECT sum(n) FROM t", ["3"]);

  await playground.button("loop.py").click();
  await playground.button("Execute script").click();
  await expect(playground.output).toHaveText(/^Started\s+Running…$/);
  await playground.button("Stop").click();
  await expect(playground.output).toHaveText(/^Started\s+Stopped/);
});

test("a stopped setup.sql waits until it is asked for", async ({ playground, page }) => {
  const setup = "CREATE OR REPLACE TABLE t (n INT); INSERT INTO t VALUES (1);";
  await playground.openProject({ "setup.sql": setup + SLOW_QUERY, "pipeline.yml": "" });
  await expect(playground.status).toHaveText("Executing setup.sql…");
  await playground.button("Stop").click();
  await expect(playground.status).toHaveText("Stopped");
  await playground.reload();
  await playground.expectQuery("SELECT 1", ["1"]);
  await expect(page.getByRole("note")).toContainText("setup.sql was stopped");

  await playground.edit(setup);
  await playground.button("Execute setup.sql").click();
  await expect(playground.status).toHaveText("Executed setup.sql");
  await expect(page.getByRole("note")).toBeHidden();
  await playground.expectQuery("SELECT n FROM t", ["1"]);
});

test("the page recovers from a crash of the engine", async ({ playground, page }) => {
  await playground.newProject(KEPT);
  await playground.run();
  await playground.expectQuery("SELECT n FROM kept", ["1"]);
  // Every string leaves the engine through this, so the next request fails as a panic would.
  await (
    await engineWorker(page)
  ).evaluate(() => {
    TextDecoder.prototype.decode = () => {
      throw new WebAssembly.RuntimeError("unreachable");
    };
  });
  await playground.button("Execute").click();
  await expect(page.getByRole("alert")).toContainText("The engine crashed");
  await expect(playground.status).toHaveText("Failed");
  await playground.expectQuery("SELECT n + 1 FROM kept", ["2"]);
});

test("deep SQL and Python run on a worker's small stack, or are refused", async ({
  playground,
}) => {
  const nested = (depth: number): string =>
    `SELECT ${"CASE WHEN id > 5 THEN 0 ELSE ".repeat(depth)}1${" END".repeat(depth)} FROM range(1)`;
  await playground.openProject({
    "endless.py": "def again():\n    again()\n\nagain()",
    "transformations/chain.py": `import dlt
from pyspark.sql.functions import udf

@dlt.table
def chain():
    rows, next_id = spark.range(1), udf(lambda id: id + 1, "long")
    for _ in range(60):
        rows = rows.withColumn("id", next_id("id")).where("id > 0")
    return rows`,
  });
  await playground.run();
  await playground.expectRows("Rows of chain", ["60"]);
  await playground.executeScript("endless.py", "Failed to execute");
  await expect(playground.output).toContainText("RecursionError");
  await playground.expectQuery(nested(190), ["1"]);
  await playground.execute(nested(1000), "Failed");
  await expect(playground.pane("Details")).toContainText("nests more than 200 levels deep");
});

test("names, values and lessons are never markup", async ({ playground, page }) => {
  const markup = "<img src=x onerror=alert(1)>";
  const project = {
    "lesson.md": `# ${markup} Title\n\n## Step\n\n${markup}\n\nA [link](javascript:alert(1)) and ![a picture](x.png).`,
    "transformations/t.sql":
      "CREATE MATERIALIZED VIEW t AS SELECT * FROM read_files('/Volumes/main/default/v')",
    [`volumes/main/default/v/${markup}.csv`]: `id,<b>name\n1,${markup}\n`,
  };
  await playground.open("");
  await playground.upload([zipOf(project)]);
  await expect(page.getByText("and a picture.")).toBeVisible();
  await expect(page.getByText("link", { exact: true })).toHaveAttribute("href", "");
  await expect(page.locator("main img")).toHaveCount(0);

  await playground.run();
  await playground.expectRows("Rows of t", [`1 | ${markup} | NULL`]);
  await playground.tab("Files");
  await expect(playground.button(`${markup}.csv`)).toBeVisible();
  await expect(page.locator("main img, main b")).toHaveCount(0);
});
