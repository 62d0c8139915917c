import { defineConfig } from "@playwright/test";
import tests from "../playwright.config";

export default defineConfig(tests, {
  testDir: ".",
  globalSetup: "../tests/support/serve.ts",
  outputDir: "../test-results",
  use: { colorScheme: "light", deviceScaleFactor: 1.5 },
});
