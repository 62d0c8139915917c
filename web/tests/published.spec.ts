// A teacher's site, as the real `lakeloom publish` writes it.

import { execFileSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import { preview } from "vite";
import { BINARY, Folder } from "./support/native";
import { expect, test as base } from "./support/playground";

const SITE = fileURLToPath(new URL("../../dist/site", import.meta.url));

const LESSON = `# Counting birds

## Count them

\`\`\`sh
lakeloom run
\`\`\`

\`\`\`sql
SELECT total FROM birds
\`\`\`

| total |
| ----- |
| 7     |
`;

const test = base.extend({
  // eslint-disable-next-line no-empty-pattern -- Playwright reads a fixture's needs from the pattern.
  baseURL: async ({}, use, info) => {
    const course = new Folder(info.outputPath("course"));
    await course.write("1 Birds/lesson.md", LESSON);
    await course.write("1 Birds/seen/may.csv", "kind,n\nwren,3\nrobin,4\n");
    await course.write(
      "1 Birds/transformations/birds.sql",
      "CREATE MATERIALIZED VIEW birds AS SELECT sum(n) AS total FROM read_files('seen')",
    );
    execFileSync(BINARY, ["-C", course.path, "publish", "site"], {
      env: { ...process.env, LAKELOOM_SITE: SITE },
    });
    const server = await preview({
      configFile: false,
      root: course.path,
      base: "/birds/",
      build: { outDir: "site" },
      preview: { host: "127.0.0.1", port: 0 },
    });
    await use(server.resolvedUrls?.local[0]);
    await server.close();
  },
});

test("a first visit opens the teacher's lesson, with its data", async ({ playground, page }) => {
  await playground.open("");
  await expect(page.getByRole("heading", { name: "Counting birds" })).toBeVisible();
  await playground.run();
  await expect(playground.pane("Project")).toContainText("Check passed");
});
