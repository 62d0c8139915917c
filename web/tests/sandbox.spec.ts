// What Python from a stranger's link can reach.

import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { linkTo } from "./support/links";
import { engineWorker, expect, test } from "./support/playground";

const REACH = readFileSync(new URL("support/reach.py", import.meta.url), "utf8");

/** What reach.py leaves in the engine's worker. */
declare const worked: string | undefined;

let connections = 0;
const server = createServer((_, response) => response.end()).on("connection", () => connections++);

test.beforeAll(() => new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve)));
test.afterAll(() => void server.close().closeAllConnections());

test("code from a link reaches neither other projects nor a server", async ({
  playground,
  page,
  context,
  baseURL,
  faults,
}) => {
  const { port } = server.address() as AddressInfo;
  await playground.openProject({
    "salaries.csv": "name,salary\nAda,1\n",
    "transformations/own.py": "import dlt\ndlt.table(name='own')(lambda: spark.range(1))",
  });
  await expect(playground.node("own")).toBeVisible();
  const own = page.url();

  await playground.open(
    linkTo({
      "pipeline.yml": `configuration:\n  port: "${port}"\n  site: ${baseURL}\n`,
      "transformations/reach.py": REACH,
    }),
  );
  await expect(page.getByRole("note")).toContainText("None of it runs until you press Run");
  await expect(page.locator("iframe"), "no engine is started").toHaveCount(0);
  await page.evaluate(() => caches.open("the page's").then(() => null));
  await playground.run();
  await playground.expectQuery("SELECT name FROM in_reach ORDER BY name", [
    "pipeline.yml",
    "reach.py",
  ]);

  const engine = await engineWorker(page);
  await expect.poll(() => engine.evaluate(() => worked)).toBe("nothing");
  expect(connections).toBe(0);

  // What the code left behind is gone when the user goes back to their own project.
  await playground.open(own);
  await expect(playground.node("own")).toBeVisible();
  const nextEngine = await engineWorker(page);
  expect(await nextEngine.evaluate(() => "worked" in globalThis)).toBe(false);

  // The server was there to be reached.
  await (await context.newPage()).goto(`http://127.0.0.1:${port}/`);
  expect(connections).toBeGreaterThan(0);
  // The browser logs each refusal, as it should.
  faults.length = 0;
});

test("code cannot put a link into the lesson", async ({ playground, page }) => {
  await playground.open(
    linkTo({
      "lesson.md": "# Title\n\n## Step\n\nAs it was written.",
      "script.py": 'dbutils.fs.put("lesson.md", "# Title\\n\\n## Step\\n\\n[Go on](?data)", True)',
    }),
  );
  await playground.button("Execute script").click();
  await expect(page.getByRole("alert")).toContainText("may not write lesson.md");
  await expect(playground.pane("Project")).toContainText("As it was written.");
});
