// Firefox and WebKit behind one small interface. Playwright can drive neither of Debian's builds,
// so Puppeteer drives Firefox, and WebKit is driven through WebDriver.

import { expect } from "@playwright/test";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import puppeteer from "puppeteer-core";
import { findProgram } from "./programs";

export interface OtherBrowser {
  goto(url: string): Promise<void>;
  /** The value of an expression in the page. */
  evaluate(expression: string): Promise<unknown>;
  /** Clicks the element at an XPath, with the real pointer. */
  click(xpath: string): Promise<void>;
  /** Replaces the text of the editor at an XPath, with the real keyboard. */
  type(xpath: string, text: string): Promise<void>;
  screenshot(): Promise<Buffer>;
  close(): Promise<void>;
}

export async function startFirefox(): Promise<OtherBrowser> {
  const browser = await puppeteer.launch({
    browser: "firefox",
    executablePath: findProgram(["firefox-esr", "firefox"]),
    defaultViewport: { width: 1280, height: 800 },
  });
  const page = await browser.newPage();
  const click = (xpath: string): Promise<void> => page.locator(`xpath/${xpath}`).click();
  return {
    goto: async (url) => void (await page.goto(url)),
    evaluate: (expression) => page.evaluate(expression),
    click,
    async type(xpath, text) {
      await click(xpath);
      await page.keyboard.down("Control");
      await page.keyboard.press("a");
      await page.keyboard.up("Control");
      await page.keyboard.type(text);
    },
    screenshot: async () => Buffer.from(await page.screenshot()),
    close: () => browser.close(),
  };
}

/** WebDriver's key for an element's id, and its code for Control with an A. */
const ELEMENT = "element-6066-11e4-a52e-4f735466cecf";
const SELECT_ALL = "\uE009a";

/** It needs a display, such as that of `xvfb-run`. */
export async function startWebKit(): Promise<OtherBrowser> {
  const port = await freePort();
  const driver = spawn("WebKitWebDriver", [`--port=${port}`], { stdio: "ignore" });
  const send = async (method: string, path: string, body?: object): Promise<unknown> => {
    const url = `http://127.0.0.1:${port}${path}`;
    const response = await fetch(url, { method, body: body && JSON.stringify(body) });
    const { value } = (await response.json()) as { value: unknown };
    if (!response.ok) throw new Error(`${path}: ${JSON.stringify(value)}`);
    return value;
  };
  await expect(() => send("GET", "/status")).toPass({ timeout: 10_000 });
  const capabilities = { alwaysMatch: { timeouts: { implicit: 60_000 } } };
  const { sessionId } = (await send("POST", "/session", { capabilities })) as { sessionId: string };
  const session = `/session/${sessionId}`;
  const post = (path: string, body = {}): Promise<unknown> => send("POST", session + path, body);
  const find = async (xpath: string): Promise<string> => {
    const found = await post("/element", { using: "xpath", value: xpath });
    return `/element/${(found as Record<string, string>)[ELEMENT]}`;
  };
  await post("/window/rect", { width: 1280, height: 800 });
  return {
    goto: async (url) => void (await post("/url", { url })),
    evaluate: (expression) => post("/execute/sync", { script: `return ${expression}`, args: [] }),
    click: async (xpath) => void (await post(`${await find(xpath)}/click`)),
    async type(xpath, text) {
      const element = await find(xpath);
      await post(`${element}/click`);
      await post(`${element}/value`, { text: SELECT_ALL });
      await post(`${element}/value`, { text });
    },
    screenshot: async () =>
      Buffer.from(String(await send("GET", `${session}/screenshot`)), "base64"),
    async close() {
      await send("DELETE", session).finally(() => driver.kill());
    },
  };
}

async function freePort(): Promise<number> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}
