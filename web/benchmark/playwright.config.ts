import { defineConfig } from "@playwright/test";
import tests from "../playwright.config";

export default defineConfig(tests, {
  testDir: ".",
  globalSetup: "../tests/support/serve.ts",
  outputDir: "../test-results",
  timeout: 900_000,
  expect: { timeout: 300_000 },
});
