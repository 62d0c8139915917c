// Prints the figures in docs/guide/playground.md. It sets no limits, since timings depend on the machine.

import type { Browser } from "@playwright/test";
import { appendFileSync, readFileSync, readdirSync, writeFileSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { brotliCompressSync, constants } from "node:zlib";
import { expect, test } from "../tests/support/playground";
import { serveSite } from "../tests/support/serve";

const SITE = resolve(import.meta.dirname, "../../dist/site");
/** The folder of another build of the site, whose cold starts take turns with ours. */
const { PEER_SITE } = process.env;
const VISITS = 15;

async function timed(what: string, work: () => Promise<unknown>): Promise<void> {
  const start = performance.now();
  await work();
  console.log(`${what}: ${((performance.now() - start) / 1000).toFixed(2)} s`);
}

/** The milliseconds from a new page to its first completed update. */
async function coldStart(browser: Browser, site: string, example: string): Promise<number> {
  const page = await browser.newPage();
  await page.goto(`${site}#example=${example}`, { waitUntil: "commit" });
  await page.getByRole("button", { name: "Run" }).click();
  const completed = await page.waitForFunction(
    () =>
      document.querySelector("[role=status]")?.textContent.includes("Completed") &&
      performance.now(),
  );
  const time = Math.round(Number(await completed.jsonValue()));
  await page.close();
  return time;
}

function median(times: number[]): number {
  return times.toSorted((a, b) => a - b)[Math.floor(times.length / 2)]!;
}

for (const example of ["scd", "python"]) {
  test(`cold start of ${example}`, async ({ browser, baseURL }) => {
    const peer = PEER_SITE ? await serveSite(resolve(PEER_SITE)) : undefined;
    const peerUrl = peer?.resolvedUrls?.local[0];
    const times: number[] = [];
    const peerTimes: number[] = [];
    for (let visit = 0; visit < VISITS; visit++) {
      times.push(await coldStart(browser, baseURL!, example));
      if (peerUrl) peerTimes.push(await coldStart(browser, peerUrl, example));
    }
    await peer?.close();
    console.log(
      `Cold page to "Completed" for ${example}: median ${median(times)} ms, slowest ${Math.max(...times)} ms`,
    );
    if (!peer) return;
    const ratio = median(times) / median(peerTimes);
    console.log(`The peer: median ${median(peerTimes)} ms. Ratio ${ratio.toFixed(2)}`);
  });
}

test("200 datasets", async ({ playground, page }) => {
  const views = Array.from({ length: 200 }, (_, n) => {
    const query =
      n < 20
        ? "SELECT id FROM range(100)"
        : `SELECT a.id FROM t${n - 20} a JOIN t${Math.max(0, n - 21 - (n % 3))} b ON a.id = b.id`;
    return `CREATE MATERIALIZED VIEW t${n} AS ${query};`;
  });
  await playground.newProject();
  await timed("Drawing 200 datasets", async () => {
    await playground.edit(views.join("\n"));
    await page.getByTitle("main.default.t199", { exact: true }).waitFor();
  });
  await timed("Updating them", () => playground.run());

  await playground.button("Enlarge the lineage").click();
  const frames = await page.locator(".react-flow__pane").evaluate(async (pane) => {
    const times: number[] = [];
    for (let frame = 0; frame <= 120; frame++) {
      const deltaY = frame < 60 ? -15 : 15;
      pane.dispatchEvent(
        new WheelEvent("wheel", { deltaY, clientX: 640, clientY: 400, bubbles: true }),
      );
      times.push(await new Promise(requestAnimationFrame));
    }
    return 120_000 / (times.at(-1)! - times[0]!);
  });
  console.log(`Zooming them: ${frames.toFixed(0)} frames a second`);
});

test("a file near the limit", async ({ playground }, info) => {
  const path = info.outputPath("large.csv");
  writeFileSync(path, "id,city,note,amount\n");
  for (let block = 0; block < 39; block++) {
    const rows = Array.from({ length: 100_000 }, (_, row) => {
      const id = 1_000_000 + block * 100_000 + row;
      return `${id},city ${100 + (id % 900)},a note about order ${id},${1000 + (id % 9000)}.25\n`;
    });
    appendFileSync(path, rows.join(""));
  }
  await playground.newProject();
  await timed(
    `Uploading and previewing ${Math.round(readFileSync(path).length / 2 ** 20)} MB`,
    async () => {
      await playground.upload([path]);
      await expect(playground.pane("Editor")).toContainText("3,900,000 rows");
    },
  );
  await playground.button("Create streaming table").click();
  await timed("Ingesting it", () => playground.run());
  await timed("Reloading and counting its rows", async () => {
    await playground.reload();
    await playground.expectQuery("SELECT count(*) FROM bronze_large", ["3900000"]);
  });
});

test("download size", async ({ playground, page, baseURL }) => {
  const params = { [constants.BROTLI_PARAM_LGWIN]: 24 };
  const megabytes = (bytes: number): string => `${(bytes / 1e6).toFixed(2)} MB`;
  const sizes = new Map<string, number>();
  for (const entry of readdirSync(SITE, { recursive: true, withFileTypes: true })) {
    if (!entry.isFile()) continue;
    const bytes = readFileSync(join(entry.parentPath, entry.name));
    const { length } = brotliCompressSync(bytes, { params });
    sizes.set(entry.name, length);
    console.log(`${entry.name}: ${megabytes(bytes.length)}, ${megabytes(length)} as Brotli`);
  }
  const total = (names: Iterable<string>): string =>
    megabytes([...names].reduce((sum, name) => sum + sizes.get(name)!, 0));
  console.log(`The whole site as Brotli: ${total(sizes.keys())}`);

  const fetched = new Set(["index.html"]);
  page.on("request", (request) => {
    if (request.url().startsWith(`${baseURL}assets/`)) fetched.add(basename(request.url()));
  });
  for (const example of ["scd", "python"]) {
    await playground.open(`#example=${example}`);
    await playground.run();
    console.log(`Fetched up to "Completed" for ${example}, as Brotli: ${total(fetched)}`);
    await page.goto("about:blank");
  }
});
