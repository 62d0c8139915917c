import { defineConfig } from "@playwright/test";
import { findProgram } from "./tests/support/programs";

const BROWSERS = ["chromium", "chromium-browser", "google-chrome"];

/** The files of `npm run test:slow`, whose tests each go through many updates. */
const SLOW = ["accessibility", "copies", "examples", "feeds", "narrow", "walkthrough"].map(
  (name) => `${name}.spec.ts`,
);

/** The file of `npm run test:browsers`, which starts Firefox and WebKit itself. */
const OTHER_BROWSERS = "browsers.spec.ts";

/** Undefined leaves it to Playwright, which then needs `npx playwright install chromium`. */
function findChromium(): string | undefined {
  return process.env.CHROMIUM ?? findProgram(BROWSERS);
}

export default defineConfig({
  testDir: "tests",
  globalSetup: "./tests/support/serve.ts",
  projects: [
    { name: "quick", testIgnore: [...SLOW, OTHER_BROWSERS] },
    { name: "slow", testMatch: SLOW },
    { name: "others", testMatch: OTHER_BROWSERS },
  ],
  workers: 1,
  forbidOnly: true,
  reporter: "list",
  // Generous, because a busy machine must not fail a test. Speed is the benchmark's concern.
  timeout: 240_000,
  expect: { timeout: 60_000 },
  use: {
    baseURL: process.env.PLAYGROUND_URL,
    viewport: { width: 1280, height: 720 },
    actionTimeout: 60_000,
    reducedMotion: "reduce",
    screenshot: "only-on-failure",
    launchOptions: { executablePath: findChromium(), args: ["--disable-gpu", "--disable-quic"] },
  },
});
