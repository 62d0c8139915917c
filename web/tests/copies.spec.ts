// A link or a zip, opened by someone else, has the same tables or says what it lacks.

import { strFromU8, unzipSync } from "fflate";
import { Learner } from "./support/learner";
import { type Playground, expect, file, test } from "./support/playground";

/** Every table of a schema, by name, with a count and a digest of all its rows. */
async function tablesOf(playground: Playground, schema: string): Promise<Record<string, string>> {
  await playground.execute(`SHOW TABLES IN ${schema}`);
  const names = (await playground.rows("Result")).map((row) => row.split(" | ")[1]!);
  const tables: Record<string, string> = {};
  for (const name of names) {
    const digest = "md5(array_join(array_sort(collect_list(to_json(struct(*)))), ''))";
    await playground.execute(`SELECT count(*), ${digest} FROM ${schema}.${name}`);
    tables[name] = (await playground.rows("Result")).join();
  }
  return tables;
}

async function openZip(playground: Playground, zip: Buffer): Promise<void> {
  await playground.page.goto("");
  await playground.choose(() => playground.projectMenu("Open a zip"), [file("copy.zip", zip)]);
  await expect(playground.page).toHaveURL(/#project=/);
  await expect(playground.status).toHaveText("Ready");
}

function rowCounts(tables: Record<string, string>): Record<string, number> {
  return Object.fromEntries(Object.entries(tables).map(([name, rows]) => [name, parseInt(rows)]));
}

test("a link and a zip keep the clock, the console's tables, lake views and history", async ({
  playground,
  page,
  cleanProfile,
}) => {
  await playground.newProject(`
    CREATE MATERIALIZED VIEW today AS SELECT * FROM visits WHERE day = current_date();
    CREATE STREAMING TABLE seen AS SELECT *, current_date() AS seen_on FROM STREAM visits;`);
  const fixClock = async (time: string): Promise<void> => {
    await playground.button("Settings").click();
    await page.getByLabel("Fix the clock").check();
    await page.getByLabel("Time (UTC)").fill(time);
    await playground.button("Save").click();
  };
  await fixClock("2025-03-01T09:00");
  await playground.execute(`CREATE TABLE visits (who STRING, day DATE);
    INSERT INTO visits VALUES ('Ada', DATE '2025-03-01');
    CREATE MATERIALIZED LAKE VIEW people AS SELECT DISTINCT who FROM visits`);
  await playground.run();
  await fixClock("2025-03-02T09:00");
  await playground.execute("INSERT INTO visits VALUES ('Bo', '2025-03-02'), ('Cy', '2025-03-02')");
  await playground.run();
  const sent = await tablesOf(playground, "default");
  expect(rowCounts(sent)).toEqual({ visits: 3, people: 3, seen: 3, today: 2 });

  const zip = await playground.download("Download project");
  await expect(page.getByText("A terminal uses neither its tables nor its clock")).toBeVisible();
  expect(strFromU8(unzipSync(zip)["ABOUT-THIS-COPY.txt"]!)).toMatch(
    /--now "2025-03-02 09:00:00".*default\.people.*default\.seen.*default\.visits\n$/s,
  );
  const link = await playground.shareLink();
  await expect(page.getByRole("dialog")).not.toContainText("lacks");
  await playground.expectAccessible();

  const byLink = await cleanProfile();
  await byLink.open(link);
  await byLink.button("Load code and tables").click();
  await expect(byLink.node("today")).toContainText("2 rows");
  const byZip = await cleanProfile();
  await openZip(byZip, zip);
  await expect(byZip.pane("Project")).not.toContainText(/ABOUT|\.lakeloom/);
  for (const receiver of [byLink, byZip]) {
    await receiver.run();
    expect(await tablesOf(receiver, "default")).toEqual(sent);
    await expect(receiver.page.getByRole("note")).toBeHidden();
  }
});

test("both ends are told of the files and tables that a link has no room for", async ({
  playground,
  page,
  cleanProfile,
}) => {
  const csv = (rows: number): string => `note\n${"a row of twenty-five bytes\n".repeat(rows)}`;
  await playground.openProject({
    "transformations/t.sql":
      "CREATE MATERIALIZED VIEW total AS SELECT count(*) FROM read_files('/Volumes/main/default/in')",
    "volumes/main/default/in/monday.csv": csv(2000),
    "volumes/main/default/in/tuesday.csv": csv(3000),
  });
  await playground.run();
  await playground.execute("CREATE TABLE noise AS SELECT uuid() AS id FROM range(20000)");
  const sent = await tablesOf(playground, "default");
  const link = await playground.shareLink();
  const lacks = /lacks 1 file.*in\/tuesday\.csv.*lacks 1 table.*: main\.default\.noise\./;
  await expect(page.getByRole("dialog")).toContainText(lacks);
  const zip = await playground.download("Download as a zip");

  const receiver = await cleanProfile();
  await receiver.open(link);
  await receiver.run("with 1 file missing");
  await receiver.expectRows("Rows of total", ["2000"]);
  await receiver.reload();
  await expect(receiver.page.getByRole("note")).toContainText(lacks);
  await receiver.shareLink();
  await expect(receiver.page.getByRole("dialog"), "a copy of the copy").toContainText(lacks);
  await receiver.button("Close").click();

  await receiver.choose(
    () => receiver.button("Add the missing files…").click(),
    [file("tuesday.csv", csv(3000))],
  );
  await expect(receiver.page.getByRole("note")).not.toContainText("tuesday.csv");
  await receiver.run();
  await expect(receiver.status).not.toContainText("missing");
  await receiver.expectRows("Rows of total", ["5000"]);

  const byZip = await cleanProfile();
  await openZip(byZip, zip);
  expect(await tablesOf(byZip, "default")).toEqual(sent);
});

/** Presses the step's buttons that are not done yet, and goes on to the next step. */
async function passStep(playground: Playground, step: number): Promise<void> {
  const { page } = playground;
  const actions = page.getByRole("group", { name: "Actions" }).locator("[data-done]");
  for (const action of await actions.all()) {
    await action.click();
    await expect(action).toHaveAttribute("data-done", "true");
  }
  await expect(playground.button(`Step ${step}, passed`)).toBeVisible();
  await playground.button("Next step").click();
}

test("a lesson that is shared midway goes on from there, and from its start after Reset", async ({
  playground,
  page,
  cleanProfile,
}) => {
  await playground.open("#example=auto-loader");
  await passStep(playground, 1);
  await passStep(playground, 2);
  const sent = await tablesOf(playground, "shop");
  const zip = await playground.download("Download project");
  const midway = await playground.shareLink();
  await page.getByLabel("From the start of the lesson").check();
  const fromStart = await page.getByRole("textbox", { name: "Link" }).inputValue();

  const byLink = await cleanProfile();
  await byLink.open(midway);
  const byZip = await cleanProfile();
  await openZip(byZip, zip);
  for (const receiver of [byLink, byZip]) {
    await expect(receiver.button("Step 3")).toHaveAttribute("aria-current", "step");
    expect(await tablesOf(receiver, "shop")).toEqual(sent);
    await passStep(receiver, 3);

    await receiver.reload();
    await receiver.projectMenu("Reset this project");
    await receiver.page.getByRole("dialog").getByRole("button", { name: "Reset" }).click();
    await expect(receiver.button("Step 1")).toHaveAttribute("aria-current", "step");
    await passStep(receiver, 1);
  }

  await byLink.page.goto("about:blank");
  await byLink.open(fromStart);
  await expect(byLink.button("Step 2")).toBeVisible();
  await passStep(byLink, 1);
});

test("the tables that a lesson's scripts made travel, or are said to be missing", async ({
  playground,
  page,
  cleanProfile,
}) => {
  await playground.open("#example=lake-views");
  await passStep(playground, 1);
  await passStep(playground, 2);
  const schemas = ["bronze", "silver", "gold"];
  const sent = [];
  for (const schema of schemas) sent.push(await tablesOf(playground, schema));
  const whole = await playground.shareLink();
  await page.getByLabel("Without the tables").check();
  const lacks = /lacks.*bronze\.orders.*gold\.product_sales/;
  await expect(page.getByRole("dialog")).toContainText(lacks);
  const bare = await page.getByRole("textbox", { name: "Link" }).inputValue();

  const receiver = await cleanProfile();
  await receiver.open(whole);
  const received = [];
  for (const schema of schemas) received.push(await tablesOf(receiver, schema));
  expect(received).toEqual(sent);
  expect(rowCounts(received[2]!)).toEqual({ product_sales: 3 });

  await receiver.page.goto("about:blank");
  await receiver.open(bare);
  await expect(receiver.page.getByText("This is not a whole copy")).toContainText(lacks);
  const learner = new Learner(receiver.page);
  await expect(learner.hint).toContainText("came without the tables");
  await learner.returnToStep(3);
  await expect(receiver.page.getByRole("note")).toBeHidden();
  await passStep(receiver, 3);
});
