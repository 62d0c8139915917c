// The main flows in Firefox and WebKit.

import { test as base, expect } from "@playwright/test";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { linkTo } from "./support/links";
import { type OtherBrowser, startFirefox, startWebKit } from "./support/otherBrowsers";
import { SLOW_QUERY } from "./support/playground";

const REACH = readFileSync(new URL("support/reach.py", import.meta.url), "utf8");

class Visitor {
  constructor(
    readonly browser: OtherBrowser,
    readonly site: string,
  ) {}

  async open(fragment: string): Promise<void> {
    await this.browser.goto(this.site + fragment);
    await this.expectText("[role=status]", "Ready");
  }

  press(name: string): Promise<void> {
    return this.browser.click(
      `(//button[normalize-space()="${name}" or @aria-label="${name}"])[1]`,
    );
  }

  textOf(selector: string): Promise<unknown> {
    return this.browser.evaluate(`document.querySelector("${selector}")?.textContent ?? ""`);
  }

  expectText(selector: string, text: string): Promise<void> {
    return expect.poll(() => this.textOf(selector)).toContain(text);
  }

  expectDetails(text: string): Promise<void> {
    return this.expectText("section[aria-label=Details]", text);
  }

  async run(): Promise<void> {
    await this.press("Run");
    await this.expectText("[role=status]", "Completed");
  }

  async execute(code: string): Promise<void> {
    await this.press("Console");
    await this.browser.type('//*[@aria-label="SQL console"]', code);
    await this.press("Execute");
  }
}

for (const [name, start] of Object.entries({ Firefox: startFirefox, WebKit: startWebKit })) {
  const test = base.extend<{ visitor: Visitor }>({
    visitor: async ({ baseURL }, use, info) => {
      const browser = await start();
      await use(new Visitor(browser, baseURL!));
      const body = await browser.screenshot().finally(() => browser.close());
      await info.attach("end", { body, contentType: "image/png" });
    },
  });

  test(`${name}: a lesson runs, a query stops, and the tables outlast a reload`, async ({
    visitor,
  }) => {
    await visitor.open("#example=scd");
    await visitor.run();
    await visitor.expectDetails("Oslo");

    await visitor.execute(SLOW_QUERY);
    await visitor.expectText("[role=status]", "Executing");
    await visitor.press("Stop");
    await visitor.expectText("[role=status]", "Stopped");

    await visitor.expectText(".saving", "Saved");
    await visitor.open("?again#example=scd");
    await visitor.execute("SELECT 1000 + sign(count(1)) FROM customer_history");
    await visitor.expectDetails("1001");
  });

  test(`${name}: a notebook runs Python with a package, and draws a chart`, async ({ visitor }) => {
    const cells = [
      "# Databricks notebook source\nfrom faker import Faker\nprint(len(Faker().uuid4()) * 100)",
      "display(spark.range(3).selectExpr('string(id) AS name', 'id * 7 AS value'))",
    ];
    await visitor.open(linkTo({ "lab.py": cells.join("\n\n# COMMAND ----------\n\n") }));
    await visitor.press("Run all");
    await visitor.expectText("section[aria-label=Editor]", "3600");
    await visitor.press("Chart");
    await expect
      .poll(() =>
        visitor.browser.evaluate('document.querySelectorAll("[aria-label=bar] > *").length'),
      )
      .toBe(3);
  });

  test(`${name}: code from a link reaches neither storage nor a server`, async ({ visitor }) => {
    let connections = 0;
    const server = createServer((_, response) => response.end()).listen(0, "127.0.0.1");
    server.on("connection", () => connections++);
    await once(server, "listening");
    const { port } = server.address() as AddressInfo;
    try {
      const settings = `configuration:\n  port: "${port}"\n  site: ${visitor.site}\n`;
      await visitor.open(linkTo({ "pipeline.yml": settings, "transformations/reach.py": REACH }));
      await visitor.browser.evaluate(`caches.open("the page's").then(() => null)`);
      await expect(async () => {
        await visitor.run();
        await visitor.execute("SELECT upper(worked) FROM ways_out");
        await visitor.expectText("[role=status]", "Executed");
        expect(await visitor.textOf("table[aria-label=Result] tbody")).toBe("NOTHING");
      }).toPass({ timeout: 180_000 });
      expect(connections).toBe(0);

      // The server was there to be reached.
      await visitor.browser.goto(`http://127.0.0.1:${port}/`);
      expect(connections).toBeGreaterThan(0);
    } finally {
      server.close().closeAllConnections();
    }
  });
}
