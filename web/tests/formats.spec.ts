// What users stored or sent in version 1 must open whole. The files in fixtures/ are never made anew.

import { unzipSync } from "fflate";
import { readFileSync } from "node:fs";
import { Learner } from "./support/learner";
import { expect, test } from "./support/playground";

const LATER_FILE = "volumes/main/shop/landing/customers/2_changes.csv";

function fixture(name: string): Buffer {
  return readFileSync(new URL(`fixtures/${name}`, import.meta.url));
}

interface Stored {
  files: [path: string, bytes: number[]][];
  /** The one file that a step has added. */
  later: string;
}

/** Runs in the page. Writes the records of version 1 for a lesson that is two steps along. */
async function storeInVersion1(given: Stored): Promise<void> {
  const files = given.files.map(([path, bytes]) => ({ path, content: Uint8Array.from(bytes) }));
  const start = files.filter(({ path }) => !path.startsWith("lakehouse/") && path !== given.later);
  const project = {
    id: "old",
    name: "  ",
    clock: "2025-01-31 09:00:00",
    trusted: true,
    needsSetup: false,
    consoleText: "SELECT city FROM customer_history WHERE customer_id = 2 ORDER BY __START_AT",
    progress: { step: 2, actionsDone: ["0.0", "1.0", "1.1"], stepsPassed: [0, 1] },
  };
  const request = indexedDB.open("lakeloom", 1);
  request.onupgradeneeded = () => {
    request.result.createObjectStore("projects").put({ project, owner: "a", usedAt: 1 }, "old");
    request.result.createObjectStore("lessonStarts").put(start, "old");
    const store = request.result.createObjectStore("files");
    for (const file of files) store.put(file, ["old", file.path]);
  };
  await new Promise((resolve) => (request.onsuccess = resolve));
  request.result.close();
}

test("a stored project keeps its tables, history, clock and lesson, and goes on", async ({
  playground,
  page,
}) => {
  const learner = new Learner(page);
  const stored = Object.entries(unzipSync(fixture("storage-1.zip")));
  const files = stored.map(([path, bytes]): [string, number[]] => [path, [...bytes]]);
  await playground.openBlankPage();
  await page.evaluate(storeInVersion1, { files, later: LATER_FILE });

  await playground.open("./");
  await expect(page).toHaveTitle("Untitled · Lakeloom");
  await expect(page.getByRole("banner")).toContainText("2025-01-31 09:00:00");
  await expect(playground.button("Step 2, passed")).toBeVisible();
  await playground.tab("Updates");
  await expect(page.getByRole("list", { name: "Updates" }).getByRole("listitem")).toHaveCount(2);
  await playground.tab("Console");
  await playground.button("Execute").click();
  await playground.expectRows("Result", ["Oslo", "Bergen"]);

  await learner.press("Add 3_late.csv");
  await learner.press("Start an update");
  await learner.expectPassed();
  await expect(playground.node("customer_changes")).toContainText("Incremental · 1 row");
  await learner.returnToStep(3);
});

test("a link opens with its name, clock, setup and lesson", async ({ playground, page }) => {
  const learner = new Learner(page);
  await playground.open(String(fixture("link-1.txt")).trim());
  await expect(page).toHaveTitle("Streaming · Lakeloom");
  await expect(page.getByRole("banner")).toContainText("2025-01-31 09:00:00");
  await playground.button("Show the result").click();
  await expect(page.getByText("shows its tables once you have pressed Run")).toBeVisible();
  await learner.press("Start an update");
  await learner.expectPassed();
  await playground.expectQuery("SELECT sum(amount) FROM sales_streamed", ["48"]);
});
