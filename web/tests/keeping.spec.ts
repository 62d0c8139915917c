import type { Page } from "@playwright/test";
import { strFromU8, unzipSync } from "fflate";
import { randomBytes } from "node:crypto";
import { truncateSync, writeFileSync } from "node:fs";
import { PYODIDE_CACHE } from "../src/engine/cache";
import { Playground, SLOW_QUERY, expect, file, test } from "./support/playground";

const NOTE = "CREATE MATERIALIZED VIEW note AS SELECT 'mine, café' AS text";

test("code, files, tables and progress survive a reload", async ({ playground, page }) => {
  await playground.open("#example=auto-loader");
  await playground.run();
  await expect(page.getByText("Check passed")).toBeVisible();
  await playground.button("Next step").click();
  await playground.pane("Editor").getByRole("textbox").press("ControlOrMeta+Home");
  await page.keyboard.insertText(`${NOTE};\n`);
  await playground.button("Add tuesday.csv").click();

  await playground.reload();
  await expect(playground.button("Step 1, passed")).toBeVisible();
  await expect(playground.node("orders")).toContainText("3 rows");
  await playground.run();
  await expect(playground.node("orders")).toContainText("Incremental · 2 rows");
  await playground.expectQuery("SELECT text, (SELECT count(*) FROM orders) FROM note", [
    "mine, café | 5",
  ]);
});

test("a file as large as the limit survives a reload", async ({ playground, page }, info) => {
  const path = info.outputPath("large.bin");
  writeFileSync(path, "");
  truncateSync(path, 200 * 2 ** 20);
  await playground.open("");
  await playground.upload([path]);
  await expect(page.getByText("Added large.bin")).toBeVisible();
  await playground.reload();
  await playground.tab("Files");
  await expect(playground.button("large.bin")).toBeVisible();
});

test("only one tab works on a project at a time", async ({ playground, page, context }) => {
  await playground.newProject(NOTE);
  await expect(page.getByText("Saved", { exact: true })).toBeVisible();
  const second = new Playground(await context.newPage());
  await second.open(page.url());
  await expect(page.getByText("This project is open in another tab")).toBeVisible();
  await second.run();

  await playground.button("Use it here").click();
  await expect(second.page.getByText("This project is open in another tab")).toBeVisible();
  await playground.expectQuery("SELECT * FROM note", ["mine, café"]);
});

test("a second tab leaves a running statement alone, unless it is told to stop it", async ({
  playground,
  page,
  context,
}) => {
  await playground.newProject(NOTE);
  await playground.tab("Console");
  await playground.edit(SLOW_QUERY, playground.console);
  await playground.button("Execute").click();
  const second = new Playground(await context.newPage());
  await second.page.goto(page.url());
  await expect(second.page.getByText("This project is busy in another tab")).toBeVisible();
  await expect(playground.status).toHaveText("Executing…");

  await second.button("Stop that tab and use it here").click();
  await expect(second.node("note")).toBeVisible();
  await expect(page.getByText("What was running here was stopped")).toBeVisible();

  await second.tab("Console");
  await second.button("Execute").click();
  await second.projectMenu("New project");
  await expect(second.page.getByText("running in “My pipeline” was stopped")).toBeVisible();
});

test("work that could not be saved outlives another tab's takeover", async ({
  playground,
  page,
  context,
}) => {
  await playground.newProject();
  await expect(page.getByText("Saved", { exact: true })).toBeVisible();
  const working = await page.evaluateHandle(() => {
    const descriptor = Object.getOwnPropertyDescriptor(IDBObjectStore.prototype, "put")!;
    IDBObjectStore.prototype.put = () => {
      throw new DOMException("No room", "QuotaExceededError");
    };
    return descriptor;
  });
  await playground.edit(NOTE);
  await expect(page.getByRole("alert")).toContainText("storage is full");
  const second = new Playground(await context.newPage());
  await second.page.goto(page.url());
  await second.button("Stop that tab and use it here").click();
  await expect(second.node("squares")).toBeVisible();
  await working.evaluate((put) => void Object.defineProperty(IDBObjectStore.prototype, "put", put));

  const questions: string[] = [];
  page.once(
    "dialog",
    (dialog) => void dialog.dismiss().then(() => questions.push(dialog.message())),
  );
  await playground.button("Use it here").click();
  await expect.poll(() => questions).toEqual([expect.stringContaining("not saved")]);
  await playground.button("Keep them as a new project").click();
  await expect(page).toHaveTitle(/^My pipeline 2/);
  await playground.reload();
  await expect(playground.node("note")).toBeVisible();
  await expect(second.node("squares")).toBeVisible();
});

test("Reset drops the tables, and keeps the code and the console's text", async ({
  playground,
}) => {
  await playground.newProject(NOTE);
  await playground.run();
  await playground.expectQuery("SELECT * FROM note", ["mine, café"]);
  await playground.projectMenu("Reset this project");
  await playground.button("Reset").click();
  await expect(playground.status).toHaveText("Ready");
  await expect(playground.pane("Editor")).toContainText("mine, café");
  await playground.tab("Console");
  await expect(playground.console).toHaveText("SELECT * FROM note");
  await playground.button("Execute").click();
  await expect(playground.status).toContainText("Failed");
});

test("projects have names of their own, dates, and a mark on the open one", async ({
  playground,
  page,
}) => {
  await page.clock.setFixedTime(new Date(2031, 2, 4, 12));
  await playground.newProject();
  await playground.projectMenu("New project");
  await expect(page).toHaveTitle("My pipeline 2 · Lakeloom");

  const name = page.getByLabel("Project name");
  await playground.button("Settings").click();
  await name.fill("   ");
  await playground.button("Save").click();
  await expect(page.getByRole("alert")).toHaveText("A project needs a name.");
  await playground.button("Cancel").click();

  await playground.projectMenu("Rename this project");
  await expect(name).toBeFocused();
  await page.keyboard.type("  \n");
  await expect(page.getByRole("alert")).toHaveText("A project needs a name.");
  await page.keyboard.type("Shop orders \n");
  await expect(page).toHaveTitle("Shop orders · Lakeloom");

  await page.getByTitle("Tutorials and projects").click();
  const projects = page.getByRole("menuitem", { name: "Mar 4, 2031" });
  await expect(projects).toHaveCount(2);
  await expect(page.getByRole("menu").locator("[aria-current=true]")).toHaveText(/^Shop orders/);
  await playground.expectAccessible();
  await projects.filter({ hasText: "My pipeline" }).click();
  await expect(page).toHaveTitle("My pipeline · Lakeloom");
});

async function allowOneMegabyte(playground: Playground): Promise<void> {
  const { page } = playground;
  const devtools = await page.context().newCDPSession(page);
  await playground.openBlankPage();
  await devtools.send("Storage.overrideQuotaForOrigin", {
    origin: new URL(page.url()).origin,
    quotaSize: 2 ** 20,
  });
}

test("a full store is reported, and saving resumes when there is room", async ({
  playground,
  page,
}) => {
  await allowOneMegabyte(playground);
  await playground.newProject();
  await playground.upload([file("big.bin", randomBytes(4 * 2 ** 20))]);
  await expect(page.getByRole("alert")).toContainText("storage is full");

  await playground.button("pipeline.sql").first().click();
  await playground.edit(NOTE);
  await playground.button("Actions for big.bin").click();
  await page.getByRole("menuitem", { name: "Delete" }).click();
  await playground.reload();
  await expect(playground.node("note")).toBeVisible();
});

test("saving resumes although the browser has counted a write that it refused", async ({
  playground,
  page,
}) => {
  await allowOneMegabyte(playground);
  await playground.newProject();
  await expect(page.getByText("Saved", { exact: true })).toBeVisible();
  expect(await page.evaluate(haveRefusedWriteCounted)).toBeGreaterThan(2 ** 20);

  await playground.upload([file("small.bin", randomBytes(2 ** 16))]);
  await expect(playground.button("Actions for small.bin")).toBeVisible();
  await playground.reload();
  await expect(playground.button("Actions for small.bin")).toBeVisible();
});

/** Has the store measured in the middle of a write that does not fit, and gives its size afterwards. */
async function haveRefusedWriteCounted(): Promise<number | undefined> {
  const create = (name: string): Promise<IDBDatabase> =>
    new Promise((resolve) => {
      const request = indexedDB.open(name, 1);
      request.onupgradeneeded = () => request.result.createObjectStore("values");
      request.onsuccess = () => resolve(request.result);
    });
  const transaction = (await create("refused")).transaction("values", "readwrite");
  const values = transaction.objectStore("values");
  let isMeasured = false;
  const keepOpen = (): void => {
    if (!isMeasured) values.count().onsuccess = keepOpen;
  };
  values.put(Float64Array.from({ length: 2 ** 19 }, Math.random), "big").onsuccess = () => {
    // Chromium measures after each commit, also after one that creates a database.
    void create("meanwhile")
      .then(() => navigator.storage.estimate())
      .then(() => (isMeasured = true));
    keepOpen();
  };
  await new Promise((resolve) => (transaction.onabort = resolve));
  return (await navigator.storage.estimate()).usage;
}

test("a store from a newer release is left alone", async ({ playground, page }) => {
  await playground.openBlankPage();
  await page.evaluate(
    () =>
      new Promise<void>((resolve) => {
        const request = indexedDB.open("lakeloom", 99);
        request.onsuccess = () => resolve(request.result.close());
      }),
  );
  await playground.open("#example=scd");
  await expect(page.getByRole("alert")).toContainText("written by a newer Lakeloom");
  await playground.run();
});

test("a share link carries code and small files, and runs nothing until Run", async ({
  playground,
  page,
}) => {
  await playground.open("#example=streaming");
  await playground.upload([
    file("large.csv", `n\n${"1\n".repeat(50_000)}`),
    file("small.csv", "n\n7\n"),
  ]);
  await expect(page.getByText("Added 2 files")).toBeVisible();
  const link = await playground.shareLink();
  await expect(page.getByRole("dialog")).toContainText("large.csv");

  await page.goto("about:blank");
  await playground.open(link);
  await expect(page.getByText("None of it runs until you press Run")).toBeVisible();
  await expect(playground.pane("Editor")).toContainText("sales_streamed");
  await expect(page.getByText("Saved", { exact: true })).toBeVisible();
  await expect(page.locator("iframe"), "no engine is started").toHaveCount(0);

  await playground.run();
  await playground.expectQuery(
    "SELECT sum(amount) FROM sales_streamed UNION ALL SELECT n FROM read_files('/Volumes/main/shop/uploads/small.csv') ORDER BY 1",
    ["7", "48"],
  );
});

test("a damaged link says so, and the page still opens", async ({ playground, page }) => {
  await playground.open("");
  const link = await playground.shareLink();
  await page.goto(link.slice(0, -40));
  await expect(page.getByRole("alert")).toContainText("This link is damaged");
  await playground.run();
});

test("a downloaded project opens again", async ({ playground, page }) => {
  await playground.newProject(
    "CREATE MATERIALIZED VIEW pets AS SELECT name FROM read_files('/Volumes/main/default/uploads')",
  );
  await playground.upload([file("pets.csv", "id,name\n1,Zoë\n")]);
  await expect(page.getByText("Added pets.csv")).toBeVisible();
  await playground.run();
  const zip = await playground.download("Download project");
  expect(Object.keys(unzipSync(zip)).sort()).toEqual([
    "pipeline.yml",
    "transformations/pipeline.sql",
    "volumes/main/default/uploads/pets.csv",
  ]);

  await playground.projectMenu("Delete this project");
  await playground.button("Delete").click();
  await expect(playground.node("silver_sales")).toBeVisible();
  await playground.choose(
    () => playground.projectMenu("Open a zip"),
    [file("from a friend.zip", zip)],
  );
  await expect(page).toHaveTitle(/from a friend/);
  await playground.run();
  await playground.expectRows("Rows of pets", ["Zoë"]);
});

/** Gives the browser's answers to the page's requests for persistent storage, as they come. */
async function watchPersistence(page: Page): Promise<boolean[]> {
  const answers: boolean[] = [];
  await page.exposeFunction("onAnswer", (answer: boolean) => answers.push(answer));
  await page.addInitScript(`
    const persist = navigator.storage?.persist.bind(navigator.storage);
    if (persist) navigator.storage.persist = () => persist().then((answer) => (onAnswer(answer), answer));
  `);
  return answers;
}

test("lasting storage is asked for once there is work, and a refusal is told", async ({
  playground,
  page,
}) => {
  const warning = playground.button("Work may be erased");
  const answers = await watchPersistence(page);
  await playground.open("#example=streaming");
  await expect(page.getByText("Saved", { exact: true })).toBeVisible();
  expect(answers).toEqual([]);

  await playground.edit(NOTE);
  await warning.click();
  await playground.expectAccessible();
  const zip = unzipSync(await playground.download("Download a copy"));
  expect(strFromU8(zip["transformations/sales.sql"]!)).toBe(NOTE);
  await playground.run();
  expect(answers).toEqual([false]);

  await warning.click();
  await playground.button("Do not warn me again").click();
  await playground.reload();
  await playground.edit(`${NOTE};`);
  await expect.poll(() => answers).toEqual([false, false]);
  await playground.run();
  await expect(warning).toBeHidden();
});

test("there is no warning where the browser agrees to keep the work", async ({
  playground,
  page,
}) => {
  await page.addInitScript("if (isSecureContext) navigator.storage.persist = async () => true");
  const answers = await watchPersistence(page);
  await playground.newProject(NOTE);
  await expect.poll(() => answers).toEqual([true]);
  await playground.run();
  await expect(playground.button("Work may be erased")).toBeHidden();
});

test.describe(() => {
  test.use({ offlineCopy: true });

  test("after one visit the page works offline, also at an address with a query", async ({
    playground,
    page,
    context,
  }) => {
    await playground.open("");
    await page.waitForFunction(() => navigator.serviceWorker.controller !== null);
    await context.setOffline(true);
    for (const address of ["#example=scd", "?from=blog&week=2#example=streaming"]) {
      await page.goto("about:blank");
      await playground.open(address);
      await playground.run();
    }
  });

  test("Python works offline once it has been used", async ({ playground, page, context }) => {
    const kept = (): Promise<number> =>
      page.evaluate(async (name) => (await (await caches.open(name)).keys()).length, PYODIDE_CACHE);
    await playground.open("#example=python");
    await expect.poll(kept).toBe(4);
    await (await context.newCDPSession(page)).send("Network.clearBrowserCache");
    await context.setOffline(true);
    await playground.reload();
    await playground.run();
  });
});
