import { AxeBuilder } from "@axe-core/playwright";
import {
  type BrowserContext,
  type Locator,
  type Page,
  type Worker,
  test as base,
  expect,
} from "@playwright/test";
import { strToU8, zipSync } from "fflate";
import { readFile } from "node:fs/promises";

/** Runs for longer than any test. */
export const SLOW_QUERY = "SELECT sum(a.id * b.id % 7) FROM range(1000000) a, range(1000000) b";

export interface TestFile {
  name: string;
  mimeType: string;
  buffer: Buffer;
}

export function file(name: string, content: string | Uint8Array): TestFile {
  return { name, mimeType: "application/octet-stream", buffer: Buffer.from(content) };
}

export function zipOf(files: Record<string, string>): TestFile {
  const entries = Object.entries(files).map(([path, text]) => [path, strToU8(text)] as const);
  return file("project.zip", zipSync(Object.fromEntries(entries)));
}

/** Longer than the editor takes to offer completions and to heed keys for them. */
const HESITATION_MS = 400;

/** The page, in the words that a user would use. */
export class Playground {
  constructor(readonly page: Page) {}

  get status(): Locator {
    return this.page.getByRole("status");
  }

  get output(): Locator {
    return this.page.getByRole("group", { name: "Output" });
  }

  get console(): Locator {
    return this.page.getByRole("textbox", { name: "SQL console" });
  }

  get underlined(): Locator {
    return this.page.locator(".cm-lintRange-error");
  }

  pane(name: "Project" | "Editor" | "Lineage" | "Details"): Locator {
    return this.page.getByRole("region", { name, exact: true });
  }

  button(name: string): Locator {
    return this.page.getByRole("button", { name, exact: true });
  }

  node(name: string): Locator {
    return this.pane("Lineage")
      .getByRole("button")
      .filter({ has: this.page.getByText(name, { exact: true }) });
  }

  async open(address: string): Promise<void> {
    await this.page.goto(address);
    await expect(this.status).toHaveText("Ready");
  }

  /** An empty page of the same origin, from which to prepare the browser. */
  async openBlankPage(): Promise<void> {
    const body = '<link rel="icon" href="data:,">';
    await this.page.route("**/blank", (route) => route.fulfill({ contentType: "text/html", body }));
    await this.page.goto("blank");
  }

  async reload(): Promise<void> {
    await expect(this.page.getByText("Saved", { exact: true })).toBeVisible();
    await this.page.reload();
    await expect(this.status).toHaveText("Ready");
  }

  /** Leaves the first tutorial before its engine is up, which saves a start for each test. */
  async newProject(sql?: string): Promise<void> {
    await this.page.goto("");
    await this.projectMenu("New project");
    await expect(this.node("squares")).toBeVisible();
    if (sql) await this.edit(sql);
  }

  /** Opens these files as a new project. */
  async openProject(files: Record<string, string>): Promise<void> {
    await this.page.goto("");
    await this.choose(() => this.projectMenu("Open a zip"), [zipOf(files)]);
    await expect(this.page).toHaveTitle(/^project/);
  }

  async shareLink(): Promise<string> {
    await this.button("Share").click();
    return this.page.getByRole("textbox", { name: "Link" }).inputValue();
  }

  async projectMenu(item: string): Promise<void> {
    await this.page.getByTitle("Tutorials and projects").click();
    await this.page.getByRole("menuitem", { name: item }).click();
  }

  async tab(name: string): Promise<void> {
    await this.page.getByRole("tab", { name }).click();
  }

  async run(outcome = "Completed"): Promise<void> {
    await this.button("Run").click();
    await expect(this.status).toContainText(outcome);
  }

  /** Replaces the text of the file that is in front. */
  async edit(text: string, editor = this.pane("Editor").getByRole("textbox")): Promise<void> {
    await editor.press("ControlOrMeta+a");
    await this.page.keyboard.insertText(text);
  }

  /** Types key by key, and hesitates at the end of each line, so that completions open. */
  async type(text: string, editor = this.pane("Editor").getByRole("textbox")): Promise<void> {
    await editor.press("ControlOrMeta+a");
    await editor.press("Delete");
    for (const [index, line] of text.split("\n").entries()) {
      if (index > 0) {
        await this.hesitate();
        await this.page.keyboard.press("Enter");
      }
      await this.page.keyboard.type(line);
    }
  }

  hesitate(): Promise<void> {
    return this.page.waitForTimeout(HESITATION_MS);
  }

  async execute(sql: string, outcome = "Executed the SQL"): Promise<void> {
    await this.tab("Console");
    await this.edit(sql, this.console);
    await this.button("Execute").click();
    await expect(this.status).toContainText(outcome);
  }

  async executeScript(name: string, outcome = "Executed"): Promise<void> {
    await this.pane("Project").getByRole("button", { name, exact: true }).click();
    await this.button("Execute script").click();
    await expect(this.status).toContainText(`${outcome} ${name}`);
  }

  async choose(open: () => Promise<void>, files: string | string[] | TestFile[]): Promise<void> {
    const [chooser] = await Promise.all([this.page.waitForEvent("filechooser"), open()]);
    await chooser.setFiles(files);
  }

  async upload(files: string[] | TestFile[]): Promise<void> {
    await this.tab("Files");
    await this.choose(() => this.button("Upload files").click(), files);
  }

  async download(button: string): Promise<Buffer> {
    const [download] = await Promise.all([
      this.page.waitForEvent("download"),
      this.button(button).click(),
    ]);
    return readFile(await download.path());
  }

  /** The rows in sight, each with its cells joined by " | ". */
  rows(table: string): Promise<string[]> {
    return this.page
      .getByRole("table", { name: table })
      .locator("tbody tr")
      .evaluateAll((rows) =>
        rows.map((row) => Array.from(row.children, (cell) => cell.textContent).join(" | ")),
      );
  }

  async expectRows(table: string, rows: string[]): Promise<void> {
    await expect.poll(() => this.rows(table)).toEqual(rows);
  }

  async expectQuery(sql: string, rows: string[]): Promise<void> {
    await this.execute(sql);
    await this.expectRows("Result", rows);
  }

  async expectAccessible(): Promise<void> {
    // The engine's frame is hidden and has no content.
    const { violations } = await new AxeBuilder({ page: this.page })
      .setLegacyMode()
      .options({ iframes: false })
      .analyze();
    const serious = violations.filter(
      ({ impact }) => impact === "serious" || impact === "critical",
    );
    expect(
      serious.map(({ id, nodes }) => [
        id,
        nodes.map(({ html, failureSummary }) => `${html}\n${failureSummary}`),
      ]),
    ).toEqual([]);
  }
}

interface Fixtures {
  playground: Playground;
  /** Gives the page in another person's browser, which has stored nothing. */
  cleanProfile: () => Promise<Playground>;
  faults: string[];
  offlineCopy: boolean;
}

const NO_SERVICE_WORKER = "delete Navigator.prototype.serviceWorker";

export async function engineWorker(page: Page): Promise<Worker> {
  // A helper passes on interrupts, and Python may start workers too. Only the engine has this word.
  const engines = (): Worker[] =>
    page.workers().filter((worker) => worker.url().includes("needs_python"));
  await expect.poll(engines).toHaveLength(1);
  return engines()[0]!;
}

function collectFaults(context: BrowserContext, baseURL: string, faults: string[]): void {
  context.on("console", (message) => {
    // The engine learns of an interrupt by failing to read a blob.
    const isInterrupt =
      message.location().url.startsWith("blob:") && /FILE_NOT_FOUND/.test(message.text());
    // Offline, the page does without the site's lists of lessons and of wheels.
    const isList =
      /\/(course|index)\.json$/.test(message.location().url) && /net::ERR_/.test(message.text());
    if (message.type() === "error" && !isInterrupt && !isList) faults.push(message.text());
  });
  context.on("weberror", (error) => faults.push(String(error.error())));
  context.on("request", (request) => {
    const url = request.url();
    if (url.startsWith("http") && !url.startsWith(baseURL)) faults.push(`Requested ${url}`);
  });
}

/** Every test also fails on a console error, an uncaught exception or a request to another host. */
export const test = base.extend<Fixtures>({
  // Storing a copy of the whole site takes longer than most tests do.
  offlineCopy: [false, { option: true }],
  faults: async ({ context, baseURL }, use) => {
    const faults: string[] = [];
    collectFaults(context, baseURL!, faults);
    await use(faults);
  },
  playground: async ({ page, faults, offlineCopy }, use) => {
    if (!offlineCopy) await page.context().addInitScript(NO_SERVICE_WORKER);
    await use(new Playground(page));
    expect(faults).toEqual([]);
  },
  cleanProfile: async ({ browser, baseURL, faults }, use) => {
    const contexts: BrowserContext[] = [];
    await use(async () => {
      const context = await browser.newContext();
      contexts.push(context);
      collectFaults(context, baseURL!, faults);
      await context.addInitScript(NO_SERVICE_WORKER);
      return new Playground(await context.newPage());
    });
    for (const context of contexts) await context.close();
  },
});

export { expect };
