import type { Page } from "@playwright/test";
import { execFileSync } from "node:child_process";
import { BINARY, test } from "./support/native";
import { expect, file } from "./support/playground";
import { checkConsoleSession, checkInterrupts } from "./support/sessions";

const SOURCE = "transformations/customers.sql";
const LANDING = "volumes/main/shop/landing/customers";

function view(name: string): string {
  return `CREATE MATERIALIZED VIEW ${name} AS SELECT 1 AS n`;
}

function comeBack(page: Page): Promise<boolean> {
  return page.evaluate(() => dispatchEvent(new Event("focus")));
}

async function fileMenu(page: Page, name: string, item: string): Promise<void> {
  await page.getByRole("button", { name: `Actions for ${name}` }).click();
  await page.getByRole("menuitem", { name: item }).click();
}

test("a run on disk shows lineage, rows and history", async ({
  playground,
  page,
  server,
  folder,
}) => {
  await playground.open(server.address);
  await expect(page).toHaveTitle("shop · Lakeloom");
  await expect(playground.node("customer_changes")).toBeVisible();
  await playground.run();
  await folder.write(`${LANDING}/2.csv`, (await folder.read("batches/2_changes.csv")) ?? "");
  await folder.write(`${LANDING}/3.csv`, (await folder.read("batches/3_late.csv")) ?? "");
  await playground.run();

  const ben = page.getByRole("listitem", { name: "Key 2", exact: true }).getByRole("button");
  await expect(ben).toHaveText([/Oslo/, /Tromso/, /Bergen/]);
  await playground.expectAccessible();
  await playground.node("customers").click();
  await expect
    .poll(() => playground.rows("customers"))
    .toContainEqual(expect.stringContaining("Ben | Bergen"));
  expect(String(await playground.download("CSV"))).toContain("Ben,Bergen");
  await playground.expectQuery("SELECT count(*) FROM customer_history WHERE customer_id = 2", [
    "3",
  ]);
});

test("the token leaves the address, and the browser keeps no project", async ({
  playground,
  page,
  server,
}) => {
  await playground.open(server.address);
  expect(page.url()).not.toContain("token");
  await playground.reload();
  await expect(playground.node("customers")).toBeVisible();
  expect(await page.evaluate(() => indexedDB.databases())).toEqual([]);
  await expect(page.getByRole("button", { name: /Share|Reset|Download project/ })).toHaveCount(0);
});

test("the console's session lasts, and Stop interrupts it", async ({ playground, server }) => {
  await playground.open(server.address);
  await checkConsoleSession(playground);
  await checkInterrupts(playground);
});

test("without the token, the page says what to open", async ({ page, server }) => {
  await page.goto("/");
  await expect(page.getByRole("heading", { name: "cannot be opened" })).toBeVisible();
  await page.goto(server.address);
  await expect(page.getByRole("status")).toHaveText("Ready");
});

test("an edit reaches the disk, with the file's line ends", async ({
  playground,
  server,
  folder,
}) => {
  await folder.write(SOURCE, `-- From Windows\r\n${view("first")}`);
  await playground.open(server.address);
  await playground.edit(`-- Edited\n${view("typed")}`);
  await expect.poll(() => folder.read(SOURCE)).toBe(`-- Edited\r\n${view("typed")}`);
  await expect(playground.node("typed")).toBeVisible();
});

test("outside changes show on focus and before a run", async ({
  playground,
  page,
  server,
  folder,
}) => {
  await playground.open(server.address);
  await folder.write(SOURCE, view("outside"));
  execFileSync(BINARY, ["-C", folder.path, "run"], { stdio: "ignore" });
  await comeBack(page);
  await expect(playground.pane("Editor").getByRole("textbox")).toHaveText(view("outside"));
  await playground.node("outside").click();
  await playground.expectRows("outside", ["1"]);

  await folder.remove(SOURCE);
  await folder.write("transformations/new.sql", view("later"));
  await playground.run();
  await expect(playground.node("later")).toContainText("1 row");
  await expect(playground.button("customers.sql")).toHaveCount(0);
});

test("an outside edit is overwritten only on request", async ({
  playground,
  page,
  server,
  folder,
  faults,
}) => {
  await playground.open(server.address);
  const banner = page
    .getByRole("alert")
    .filter({ hasText: `Another program has changed ${SOURCE}` });
  await folder.write(SOURCE, view("theirs"));
  await playground.edit(view("mine"));
  await expect(banner).toBeVisible();
  await playground.run("Failed");
  expect(await folder.read(SOURCE)).toBe(view("theirs"));
  await playground.button("Discard my change").click();
  await expect(playground.pane("Editor").getByRole("textbox")).toHaveText(view("theirs"));

  await folder.write(SOURCE, view("theirs_again"));
  await playground.edit(view("mine"));
  await playground.button("Overwrite with mine").click();
  await expect(banner).toBeHidden();
  expect(await folder.read(SOURCE)).toBe(view("mine"));
  await expect(playground.node("mine")).toBeVisible();
  for (const fault of faults.splice(0)) expect(fault).toContain("412");
});

test("data is previewed without a download, and survives a move and an undo", async ({
  playground,
  page,
  server,
  folder,
}) => {
  const rows = "id,city\n1,Oslo\n";
  await folder.write("data/a #1.csv", rows);
  const fetched: string[] = [];
  page.on("request", (request) => fetched.push(request.url()));
  await playground.open(server.address);
  await playground.button("a #1.csv").click();
  await expect.poll(() => playground.rows("a #1.csv")).toEqual([expect.stringContaining("Oslo")]);
  expect(fetched.filter((url) => url.endsWith(".csv"))).toEqual([]);

  await fileMenu(page, "data", "Rename or move");
  await page.getByRole("textbox", { name: "Path" }).fill("moved");
  await playground.button("Rename").click();
  await expect.poll(() => folder.read("data/a #1.csv")).toBeNull();
  expect(await folder.read("moved/a #1.csv")).toBe(rows);

  await comeBack(page);
  await fileMenu(page, "moved", "Delete");
  await expect.poll(() => folder.read("moved/a #1.csv")).toBeNull();
  await playground.button("Undo").click();
  await expect.poll(() => folder.read("moved/a #1.csv")).toBe(rows);

  await playground.upload([file("b.csv", rows)]);
  await expect.poll(() => folder.read("volumes/main/shop/uploads/b.csv")).toBe(rows);
});

test("a move that the server refuses loses nothing", async ({
  playground,
  page,
  server,
  folder,
  faults,
}) => {
  const text = await folder.read(SOURCE);
  await playground.open(server.address);
  await fileMenu(page, "customers.sql", "Rename or move");
  await page.getByRole("textbox", { name: "Path" }).fill(".hidden.sql");
  await playground.button("Rename").click();
  await playground.button("Discard my change").click();
  await expect(playground.button("Actions for customers.sql")).toBeVisible();
  expect(await folder.read(SOURCE)).toBe(text);
  for (const fault of faults.splice(0)) expect(fault).toContain("403");
});

test("Python runs natively, and a data source is not taken for files", async ({
  playground,
  server,
  folder,
}) => {
  await folder.write(
    "transformations/ticks.py",
    `from pyspark import pipelines as dp
from pyspark.sql.datasource import DataSource, SimpleDataSourceStreamReader
class Counter(DataSource):
    def schema(self): return "n INT"
    def simpleStreamReader(self, schema): return Reader()
class Reader(SimpleDataSourceStreamReader):
    def initialOffset(self): return {"n": 0}
    def read(self, start):
        open("written.txt", "w").close()
        return iter([(start["n"],)]), {"n": start["n"] + 1}
spark.dataSource.register(Counter)
@dp.table
def ticks(): return spark.readStream.format("Counter").load()
`,
  );
  await playground.open(server.address);
  await playground.run();
  await expect(playground.button("written.txt")).toBeVisible();
  const dataset = playground.pane("Details").getByLabel("Dataset", { exact: true });
  await dataset.selectOption({ label: "counter/" });
  await expect(playground.pane("Details")).toContainText("Select a dataset that reads it");
  await dataset.selectOption({ label: "customers/" });
  await expect(playground.pane("Details")).toContainText("Open a file from Files");
});

test("an edit that cannot reach the server is marked as not saved", async ({
  playground,
  page,
  server,
  faults,
}) => {
  await playground.open(server.address);
  await server.stop();
  await playground.edit(view("late"));
  await expect(page.getByText(`${SOURCE} is not saved: lakeloom ui does not answer`)).toBeVisible();
  await page.close();
  faults.length = 0;
});
