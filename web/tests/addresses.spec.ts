// What an address opens: a step of a lesson, a zip from elsewhere, or a lesson of the site's course.

import { cpSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { type IncomingMessage, type ServerResponse, createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join, resolve } from "node:path";
import { Readable } from "node:stream";
import { preview } from "vite";
import { Learner } from "./support/learner";
import { expect, test, zipOf } from "./support/playground";

const NOTE = "CREATE MATERIALIZED VIEW note AS SELECT 'mine' AS text";

function countingStep(title: string, total: number): string {
  const actions = `~~~sh\nlakeloom sql "INSERT INTO numbers VALUES (1)"\nlakeloom run\n~~~`;
  return `## ${title}\n\n${actions}\n\n~~~sql\nSELECT n FROM total\n~~~\n\n| n |\n| - |\n| ${total} |\n\n`;
}

const COUNTING = {
  "lesson.md": `# Counting\n\n${countingStep("One", 1)}${countingStep("Two", 2)}`,
  "setup.sql": "CREATE TABLE numbers (n INT)",
  "transformations/total.sql":
    "CREATE MATERIALIZED VIEW total AS SELECT count(*) AS n FROM numbers",
};

/** The faults that are not the browser's own notes of a request to, or a failure at, `host`. */
function forgetRequests(faults: string[], host: string): void {
  const isExpected = (fault: string): boolean =>
    fault.includes(host) || fault.startsWith("Failed to load resource");
  faults.splice(0, faults.length, ...faults.filter((fault) => !isExpected(fault)));
}

test("a step's address does the steps before it, and keeps the learner's work", async ({
  playground,
  page,
}) => {
  const learner = new Learner(page);
  await page.goto("#example=streaming&step=2");
  await learner.expectAtStartOf(2);
  await playground.edit(NOTE);

  // Reading ahead changes the address, and a reload of it does no step.
  await playground.button("Step 4").click();
  await expect(page).toHaveURL(/#example=streaming&step=4$/);
  await playground.reload();
  await expect(learner.hint).toContainText("builds on step 2");
  await expect(playground.node("note")).toBeVisible();

  // Nor does a link to a step that the learner has come to.
  await playground.open("#example=streaming&step=2");
  await learner.expectAtStartOf(2);
  await expect(playground.node("note")).toBeVisible();

  await page.goto("#example=streaming&step=3");
  await learner.expectAtStartOf(3);
  await expect(page.getByLabel("Notices")).toContainText("Your own work is kept as");
  await playground.expectQuery("SELECT count(*) FROM sales_streamed", ["4"]);
  await playground.projectMenu("(my work)");
  await expect(playground.node("note")).toBeVisible();

  await page.goto("#example=streaming&step=9");
  await expect(page.getByLabel("Notices")).toContainText("There is no step “9”");
  await expect(page).toHaveURL(/#example=streaming&step=3$/);
});

test.describe("#url=", () => {
  const requests: IncomingMessage[] = [];
  const server = createServer(respond);
  let host: string;

  function respond(request: IncomingMessage, response: ServerResponse): void {
    requests.push(request);
    if (request.url !== "/closed.zip") response.setHeader("Access-Control-Allow-Origin", "*");
    const picture = `![A picture](http://${host}/picture.png)`;
    const files = { ...COUNTING, "lesson.md": COUNTING["lesson.md"] + picture };
    const inFolder = Object.entries(files).map(([path, text]) => [`counting-1.0/${path}`, text]);
    switch (request.url) {
      case "/v1.0.zip":
      case "/closed.zip":
        response.end(zipOf(Object.fromEntries(inFolder) as typeof files).buffer);
        break;
      case "/page":
        response.setHeader("Content-Type", "text/html").end("<p>Download</p>");
        break;
      case "/endless.zip":
        Readable.from(megabytes()).pipe(response);
        break;
      case "/stalled.zip":
        response.write("PK");
        break;
      case "/gone.zip":
        response.destroy();
        break;
      default:
        response.writeHead(404).end();
    }
  }

  function* megabytes(): Generator<Buffer> {
    for (;;) yield Buffer.alloc(2 ** 20);
  }

  test.beforeAll(async () => {
    await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));
    host = `127.0.0.1:${(server.address() as AddressInfo).port}`;
  });
  test.beforeEach(() => void requests.splice(0));
  test.afterAll(() => void server.close().closeAllConnections());

  test("a zip is fetched once the visitor agrees, and runs once they ask", async ({
    playground,
    page,
    context,
    faults,
  }) => {
    const learner = new Learner(page);
    const address = `#url=http://${host}/v1.0.zip&step=2`;
    await context.addCookies([{ name: "login", value: "secret", url: `http://${host}/` }]);
    await page.goto(address);
    await expect(page.getByRole("dialog", { name: `Open a project from ${host}?` })).toBeVisible();
    await playground.expectAccessible();
    await playground.button("Cancel").click();
    await expect(playground.node("silver_sales")).toBeVisible();
    expect(requests).toEqual([]);

    await page.goto(address);
    await playground.button("Download and open").click();
    await expect(page).toHaveTitle("counting-1.0 · Lakeloom");
    await expect(page).toHaveURL(/#project=\w+&step=2$/);
    await expect(page.getByRole("note")).toContainText("None of it runs until you press Run");
    await expect(playground.pane("Project")).toContainText("A picture");
    await expect(page.locator("iframe"), "no engine is started").toHaveCount(0);
    await learner.returnToStep(2);
    await playground.expectQuery("SELECT n FROM total", ["1"]);

    expect(requests.map(({ url }) => url)).toEqual(["/v1.0.zip"]);
    expect(requests[0]?.headers).not.toHaveProperty("cookie");
    expect(requests[0]?.headers).not.toHaveProperty("referer");
    forgetRequests(faults, host);
  });

  test("a zip that cannot be opened is refused with the cause", async ({
    playground,
    page,
    faults,
  }) => {
    const causes = {
      "closed.zip": "does not let other sites read this address (CORS)",
      "missing.zip": "has no file /missing.zip (404)",
      "gone.zip": "could not be reached",
      page: "is not a zip file. It is a web page.",
      "endless.zip": "larger than the 200 MB",
    };
    for (const [path, cause] of Object.entries(causes)) {
      await page.goto(`#url=http://${host}/${path}`);
      await playground.button("Download and open").click();
      await expect(page.getByRole("alert")).toContainText(cause);
    }
    await playground.expectAccessible();

    await page.goto(`#url=http://${host}/stalled.zip`);
    await playground.button("Download and open").click();
    await expect(page.getByText("2 B so far")).toBeVisible();
    await playground.button("Cancel").click();
    await expect(page).toHaveURL(/#example=medallion$/);
    await expect.poll(() => requests.at(-1)?.socket.destroyed).toBe(true);

    const refusals = {
      "http://files.invalid/a.zip": "over https only",
      "data:application/zip,PK": "over https only",
      [`http://ada:secret@${host}/v1.0.zip`]: "user name or password",
    };
    for (const [url, refusal] of Object.entries(refusals)) {
      await page.goto(`#url=${url}`);
      await expect(page).toHaveURL(/#example=medallion$/);
      await expect(page.getByRole("alert")).toContainText(refusal);
    }
    forgetRequests(faults, host);
  });
});

/** The built site with a teacher's files added, as `lakeloom publish` leaves it. */
const withCourse = test.extend<{ site: string }>({
  // eslint-disable-next-line no-empty-pattern -- Playwright reads a fixture's needs from this pattern.
  site: async ({}, use, info) => {
    const site = info.outputPath("site");
    cpSync(resolve(import.meta.dirname, "../../dist/site"), site, { recursive: true });
    const lessons = [
      { name: "counting", title: "Learn to count", zip: "course/counting.zip" },
      { name: "notes", title: "Take notes", zip: "course/notes.zip" },
    ];
    writeFileSync(join(site, "course.json"), JSON.stringify({ title: "Data 101", lessons }));
    mkdirSync(join(site, "course"));
    writeFileSync(join(site, "course/counting.zip"), zipOf(COUNTING).buffer);
    writeFileSync(join(site, "course/notes.zip"), zipOf({ "transformations/n.sql": NOTE }).buffer);
    await use(site);
    rmSync(site, { recursive: true });
  },
  baseURL: async ({ site }, use) => {
    const server = await preview({
      root: resolve(import.meta.dirname, ".."),
      base: "/data-101/",
      build: { outDir: site },
      preview: { host: "127.0.0.1", port: 0 },
    });
    await use(server.resolvedUrls?.local[0]);
    await server.close();
  },
});

withCourse(
  "a published course opens, lists and resets its lessons",
  async ({ playground, page, site, faults }) => {
    const learner = new Learner(page);
    await page.goto("");
    await expect(page).toHaveURL(/#lesson=counting$/);
    await page.goto("#lesson=counting&step=2");
    await learner.expectAtStartOf(2);
    await learner.press("Execute the SQL");
    await learner.press("Start an update");
    await page.getByRole("link", { name: "Take notes" }).click();
    await expect(playground.node("note")).toBeVisible();
    await page.getByTitle("Tutorials and projects").click();
    const listed = page.getByRole("group", { name: "Data 101" }).getByRole("menuitem");
    await expect(listed).toHaveText(["Learn to count", "Take notes"]);
    await expect(page.getByRole("menuitem", { name: "Take notes" })).toHaveCount(1);
    await page.keyboard.press("Escape");

    const editAndReset = async (): Promise<void> => {
      await playground.edit("-- Spoilt");
      await playground.projectMenu("Reset this project");
      await playground.button("Reset").click();
      await expect(playground.pane("Editor")).toContainText("corrected");
    };
    const corrected = zipOf({ "transformations/n.sql": NOTE.replace("mine", "corrected") });
    writeFileSync(join(site, "course/notes.zip"), corrected.buffer);
    await editAndReset();

    await page.goto("#lesson=nothing");
    await expect(page.getByRole("alert")).toContainText("It has counting, notes.");

    // What has been opened needs neither the list nor its zip again.
    await page.route("**/course{.json,/*}", (route) => route.abort());
    await playground.reload();
    await expect(page).toHaveURL(/#lesson=notes$/);
    await editAndReset();
    await expect(page.getByLabel("Notices")).toContainText("starts as you first got it");
    forgetRequests(faults, "course.json");
  },
);

withCourse("no start waits for the list of lessons", async ({ playground, page }) => {
  let release = (): void => {};
  const released = new Promise<void>((resolve) => (release = resolve));
  await page.route("**/course.json", (route) => released.then(() => route.continue()));
  await playground.open("");
  await expect(page).toHaveURL(/#example=medallion$/);
  release();
  await expect(page).toHaveTitle("Learn to count · Lakeloom");
});
