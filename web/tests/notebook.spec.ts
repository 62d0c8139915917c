import { strToU8, zipSync } from "fflate";
import { readFile } from "node:fs/promises";
import { test as nativeTest } from "./support/native";
import { Cells, LAB, checkNotebook, databricks } from "./support/notebooks";
import { type Playground, expect, file, test } from "./support/playground";

async function downloaded({ page }: Playground, name: string): Promise<string> {
  await page.getByRole("button", { name: `Actions for ${name}` }).click();
  const [download] = await Promise.all([
    page.waitForEvent("download"),
    page.getByRole("menuitem", { name: "Download" }).click(),
  ]);
  return readFile(await download.path(), "utf8");
}

test("a notebook is run and edited cell by cell", async ({ playground }) => {
  await playground.openProject({ "pipeline.yml": "", "lab.py": LAB });
  await checkNotebook(playground, () => downloaded(playground, "lab.py"));
});

nativeTest(
  "a notebook on disk is run and edited cell by cell",
  async ({ playground, server, folder }) => {
    await folder.write("lab.py", LAB);
    await playground.open(server.address);
    await playground.button("lab.py").click();
    await checkNotebook(playground, () => folder.read("lab.py"));
  },
);

const FABRIC = `-- Fabric notebook source

-- METADATA ********************

-- META {"dependencies": {"lakehouse": {"default_lakehouse_name": "works"}}}

-- MARKDOWN ********************

-- # Products

-- CELL ********************

SELECT current_catalog()

-- METADATA ********************

-- META {"language": "sparksql"}

-- CELL ********************

SELECT missing

-- CELL ********************

SELECT 'after the failure'
`;

const SOURCE = databricks(
  "--",
  "-- MAGIC %md\n-- MAGIC # Pets",
  "-- DBTITLE 1,The view\n-- MAGIC %sql\n-- MAGIC CREATE MATERIALIZED VIEW pets AS\n-- MAGIC SELECT lgs FROM VALUES (4) AS t(legs)",
);

test("an export's problems are shown in its cells, and in its text", async ({
  playground,
  page,
}) => {
  await playground.openProject({
    "transformations/pets.sql": SOURCE,
    "notebook-content.sql": FABRIC,
  });
  const cells = new Cells(playground);
  await expect(cells.editor(2).locator(playground.underlined)).toHaveText("lgs");
  await playground.button("Show as text").click();
  await expect(playground.pane("Editor")).toContainText("-- COMMAND ----------");
  await expect(playground.underlined).toHaveText("lgs");
  await playground.button("Show as text").click();
  await playground.tab("Problems");
  await playground.button("Go to line 10").click();
  await page.keyboard.insertText("legs");
  await playground.run();
  expect(await downloaded(playground, "pets.sql")).toBe(SOURCE.replace("lgs", "legs"));

  await playground.button("notebook-content.sql").click();
  await playground.button("Enlarge the editor").click();
  await expect(cells.at(1).getByRole("heading")).toHaveText("Products");
  await playground.button("Run all").click();
  await expect(playground.status).toHaveText("Failed to execute cell 3");
  await playground.expectRows("Result", ["works"]);
  await cells.act(3, "Move down");
  await cells.output(4).getByRole("button", { name: "Go to cell 4, line 1" }).click();
  await page.keyboard.insertText("'found'");
  await page.keyboard.press("Shift+Enter");
  await playground.expectRows("Result", ["works", "found"]);
});

test("a long .ipynb file draws the cells in sight, and keeps all that is not edited", async ({
  playground,
  page,
}) => {
  const many = Array.from({ length: 200 }, (_, index) => ({
    source: [`SELECT ${index + 1} AS n`],
    outputs: [{ output_type: "stream", text: "stored" }],
    cell_type: "code",
  }));
  const metadata = { language_info: { name: "sql" }, origin: "BIG" };
  const json = JSON.stringify({ metadata, cells: many }, null, "\t").replace(
    '"BIG"',
    "12345678901234567890",
  );
  await playground.openProject({ "pipeline.yml": "", "long.ipynb": json });
  const cells = new Cells(playground);
  await expect(cells.editor(1)).toBeVisible();
  await cells.at(200).scrollIntoViewIfNeeded();
  await playground.edit("SELECT last", cells.editor(200));
  expect(await page.locator(".cm-editor").count()).toBeLessThan(50);

  await playground.button("Run all").click();
  await expect(playground.status).toHaveText("Failed to execute cell 200");
  await expect(cells.output(199).getByRole("cell")).toHaveText("199");
  expect(await downloaded(playground, "long.ipynb")).toBe(json.replace("200 AS n", "last"));
});

test("a stranger's notebook runs nothing unasked, and its HTML only shows", async ({
  playground,
  page,
  faults,
}) => {
  await playground.newProject();
  // The page may load from its own site, so only the notebook's guards keep these from being fetched.
  const beacon = new URL("beacon", page.url()).href;
  const fetched: string[] = [];
  await page.context().route("**/beacon*", (route) => {
    fetched.push(route.request().url());
    return route.fulfill({ body: "" });
  });
  const html = [
    `<div style="position: fixed; inset: 0; z-index: 99; background: url(${beacon})" class="notices">`,
    `<b>Cover</b><img src="${beacon}" alt="logo" onerror="document.title = 'ran'"></div>`,
    `<script>document.title = 'ran'</script><style>@import "${beacon}"; .app { display: none }</style>`,
    `<iframe src="${beacon}"></iframe><meta http-equiv="refresh" content="0; url=${beacon}">`,
  ].join("");
  const links = `![](${beacon}) [bad](javascript:alert(1)) <a href="${beacon}?rows">A *site*</a>`;
  const cellsOfFile = [
    { cell_type: "markdown", source: `${html}\n\n${links}` },
    { cell_type: "code", source: `print("unasked")\ndisplayHTML("""${html}<p>Text</p>""")` },
    { cell_type: "code", source: 'dbutils.notebook.exit("enough")' },
    { cell_type: "code", source: 'print("beyond the exit")' },
  ];
  await playground.upload([file("gift.ipynb", JSON.stringify({ cells: cellsOfFile }))]);
  const cells = new Cells(playground);
  await expect(cells.at(1)).toHaveText(
    /^Cover\[Picture not shown: logo\]\s*\[Picture not shown\] bad A site$/,
  );
  await expect(cells.at(1).locator("[style], [src], [href], .notices, script, style")).toHaveCount(
    0,
  );
  await expect(playground.output).toHaveCount(0);
  await playground.button("A site").click();
  await expect(page.getByRole("dialog")).toContainText(`${beacon}?rows`);
  await playground.button("Cancel").click();

  await playground.button("Run all").click();
  // The frame gets its height although it comes while another file is in front.
  const tabs = page.getByRole("navigation", { name: "Open files" });
  await tabs.getByRole("button", { name: "pipeline.sql", exact: true }).click();
  await expect(playground.status).toHaveText("Executed cell 3");
  await tabs.getByRole("button", { name: "gift.ipynb", exact: true }).click();
  await expect(cells.output(2).getByTitle("HTML output")).toBeVisible();
  await playground.tab("Console");
  await expect(page).not.toHaveTitle("ran");
  expect(fetched).toEqual([]);
  // The browser reports each load that the frame's policy has refused.
  faults.splice(0, Infinity, ...faults.filter((fault) => !/Content Security Policy/.test(fault)));

  await playground.button("A site").click();
  await playground.button("Open").click();
  await expect.poll(() => fetched).toEqual([`${beacon}?rows`]);
});

test("a dropped .dbc archive shows its notebooks, which can be run", async ({
  playground,
  page,
}) => {
  const notebook = (...commands: string[]): Uint8Array => {
    const listed = commands.map((command, position) => ({ command, position }));
    return strToU8(JSON.stringify({ commands: listed.reverse() }));
  };
  const archive = zipSync({
    "manifest.mf": strToU8("{}"),
    "course/10 setup.sql": notebook("CREATE TEMPORARY VIEW seven AS SELECT 7 AS n"),
    "course/2 intro.sql": notebook("%md # Welcome", '%run "./10 setup"', "SELECT n FROM seven"),
    "course/other.scala": notebook("1"),
  });
  await playground.open("");
  const dataTransfer = await page.evaluateHandle(
    (bytes) => {
      const transfer = new DataTransfer();
      transfer.items.add(new File([new Uint8Array(bytes)], "course.dbc"));
      return transfer;
    },
    [...archive],
  );
  await playground.pane("Editor").dispatchEvent("drop", { dataTransfer });

  const cells = new Cells(playground);
  await expect(cells.at(1).getByRole("heading")).toHaveText("Welcome");
  await cells.editor(3).press("x");
  await playground.button("Run all").click();
  await expect(cells.output(3).getByRole("cell")).toHaveText("7");
  await playground.expectAccessible();
  const choice = page.getByRole("combobox", { name: "Notebook" });
  await choice.selectOption("course/other.scala");
  await expect(playground.pane("Editor")).toContainText("in Scala or R");
  await choice.selectOption("course/2 intro.sql");
  await expect(cells.state(3, "Done")).toBeVisible();
});
