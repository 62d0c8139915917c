import { Learner } from "./support/learner";
import { expect, file, test } from "./support/playground";

test("Run works as the lake-views lesson opens, and passes no step", async ({
  playground,
  page,
}) => {
  const learner = new Learner(page);
  await playground.open("#example=lake-views");
  await playground.run();
  await learner.expectNotPassed();
  await learner.press("Execute views.sql");
  await playground.button("Next step").click();
  await playground.run();
  await learner.expectNotPassed();
});

test("a button shows the options that it runs with", async ({ playground }) => {
  await playground.open("#example=parameters");
  const actions = playground.page.getByRole("group", { name: "Actions" });
  await playground.button("Step 3").click();
  await expect(actions).toContainText("--conf days=30");
  await playground.button("Step 4").click();
  await expect(actions).toContainText('--now "2025-03-14 09:00:00"');
});

test("a check sees how the last update went", async ({ playground, page }) => {
  const learner = new Learner(page);
  await playground.open("#example=refresh-modes");
  await playground.button("Step 6").click();
  await expect(learner.hint).toContainText("builds on step 1");
  await learner.returnToStep(6);

  // These give the right rows, but without the policy.
  await learner.press("Execute last_order.sql");
  await learner.press("Start an update");
  await learner.expectNotPassed();
  await learner.check.click();
  await playground.expectRows("In the last update", [
    "city_totals | full | incremental",
    "sales | incremental | incremental",
  ]);
});

test("a step is passed whatever is on screen when its update ends", async ({
  playground,
  page,
}) => {
  const learner = new Learner(page);
  // The first update waits for the engine, which arrives once the learner has gone on.
  let release = (): void => {};
  const released = new Promise<void>((resolve) => (release = resolve));
  await page.route("**/*.wasm", (route) => released.then(() => route.continue()));
  await page.goto("#example=scd");
  await playground.button("Start an update").click();
  await playground.button("Next step").click();
  release();
  await expect(playground.button("Step 1, passed")).toBeVisible();
  await expect(playground.status).toContainText("Completed");

  await learner.press("Add 2_changes.csv");
  await playground.tab("Files");
  await playground.run();
  await playground.tab("Lesson");
  await learner.expectPassed();
  await expect(playground.button("Start an update")).toHaveAttribute("data-done", "true");
});

test("a script's own button counts once, and after twice there is a way back", async ({
  playground,
  page,
}) => {
  const learner = new Learner(page);
  await playground.open("#example=streaming");
  await learner.press("Start an update");
  await playground.button("Next step").click();
  await learner.press("Execute new_order.sql");
  await playground.button("Execute script").click();
  await expect(learner.hint).toContainText("new_order.sql was executed again");
  await learner.press("Start an update");
  await learner.expectNotPassed();

  await playground.reload();
  await expect(learner.hint).toContainText("new_order.sql was executed again");
  await learner.returnToStep(2);
  await expect(playground.button("Step 1, passed")).toBeVisible();
  await playground.tab("Files");
  await playground.button("batches").click();
  await playground.executeScript("new_order.sql");
  await playground.tab("Lesson");
  await expect(playground.button("Execute new_order.sql")).toBeDisabled();
  await learner.press("Start an update");
  await learner.expectPassed();

  await playground.button("Next step").click();
  await playground.execute("DELETE FROM raw.prices WHERE product = 'Mug'");
  await learner.press("Execute price_rise.sql");
  await learner.press("Start an update");
  await expect(learner.hint).toContainText("its check does not hold");
  await learner.returnToStep(3);
  await learner.press("Execute price_rise.sql");
  await learner.press("Start an update");
  await learner.expectPassed();
});

/** Its steps have no buttons for the learner's code, no action at all, and a check that held before. */
const EXERCISE = `# An exercise

## Write it

Make a view \`doubled\`.

<!-- show: data doubled -->

~~~sql
SELECT n FROM doubled
~~~

| n |
| - |
| 2 |

## Look

<!-- show: data totals -->

~~~sql
SELECT n FROM totals
~~~

| n |
| - |
| 1 |

## Add a row

~~~sh
lakeloom sql "INSERT INTO raw.totals VALUES (5)"
lakeloom run
~~~

~~~sql
SELECT n FROM totals
~~~

| n |
| - |
| 6 |
`;

test("a teacher's lesson is done by hand, and the way back keeps the code that it needs", async ({
  playground,
  page,
}) => {
  const learner = new Learner(page);
  const totals = "CREATE MATERIALIZED VIEW totals AS SELECT sum(n) AS n FROM raw.totals;";
  await playground.openProject({
    "lesson.md": EXERCISE,
    "setup.sql": "CREATE SCHEMA raw; CREATE TABLE raw.totals AS SELECT 1 AS n",
    "transformations/views.sql": totals,
  });
  await expect(playground.status).toHaveText("Ready");
  await playground.button("Show the result").click();
  await expect(page.getByText("The pipeline has no dataset doubled yet.")).toBeVisible();
  await playground.edit(
    `${totals} CREATE MATERIALIZED VIEW doubled AS SELECT n * 2 AS n FROM totals`,
  );
  await playground.run();
  await learner.expectPassed();
  await expect(playground.button("Step 2")).toBeVisible();

  await playground.button("Next step").click();
  await learner.expectPassed();
  await playground.button("Show the result").click();
  await expect(page.getByRole("combobox", { name: "Dataset" })).toHaveValue("main.default.totals");

  await playground.button("Next step").click();
  await expect(page.getByText("INSERT INTO raw.totals VALUES (5)")).toBeVisible();
  await playground.execute("INSERT INTO raw.totals VALUES (100)");
  await learner.returnToStep(3, "transformations/views.sql");
  await learner.press("Execute the SQL");
  await learner.press("Start an update");
  await expect(page.getByText("You have finished this lesson.")).toBeVisible();
  await playground.projectMenu("project (my work)");
  await playground.expectQuery("SELECT sum(n) FROM raw.totals", ["101"]);
});

test("a question is judged after the run, and the answer is kept", async ({ playground, page }) => {
  const learner = new Learner(page);
  const question = page.locator(".question");
  const explanation = "A stream remembers how far it has read";
  await playground.open("#example=streaming");
  await learner.press("Start an update");
  await playground.button("Next step").click();
  await page.getByRole("radio", { name: "All four" }).check();
  await playground.expectAccessible();
  await playground.reload();
  await expect(page.getByRole("radio", { name: "All four" })).toBeChecked();
  await learner.press("Execute new_order.sql");
  await expect(question).not.toContainText(explanation);
  await expect(page.getByRole("table", { name: "missing row" })).toBeHidden();

  await learner.press("Start an update");
  await expect(question).toContainText("Not what you expected.");
  await expect(question).toContainText(explanation);
  await expect(page.getByRole("radio")).toHaveCount(0);
  await playground.button("Next step").click();
  await page.getByRole("radio", { name: "Only the materialized view" }).check();
  await learner.press("Execute price_rise.sql");
  await learner.press("Start an update");
  await expect(question).toContainText("You were right.");
});

test("a failed check shows its missing and extra rows, and hints lead to the solution", async ({
  playground,
  page,
}) => {
  const learner = new Learner(page);
  const lesson = playground.pane("Project");
  await playground.open("#example=medallion");
  await learner.press("Start an update");
  await playground.button("Next step").click();
  const runWith = async (query: string): Promise<void> => {
    await playground.edit(`CREATE MATERIALIZED VIEW rejected_orders AS ${query}`);
    await playground.run();
  };
  await playground.upload([file("mine.sql", "CREATE MATERIALIZED VIEW mine AS SELECT 1")]);
  await expect(playground.node("mine")).toBeVisible();
  await playground.tab("Lesson");
  await runWith("SELECT * FROM bronze_orders WHERE order_id IN (1001, 1006)");
  await playground.expectRows("1 missing row", ["1008 | NULL"]);
  await playground.expectRows("1 extra row", ["1001 | 2"]);
  await expect(page.getByRole("table", { name: "1 extra row" })).toBeInViewport({ ratio: 1 });

  await expect(lesson).not.toContainText("find no partner");
  await playground.button("Show hint 1 of 2").click();
  await expect(page.getByRole("region", { name: "Hint 1" })).toContainText("find no partner");
  await expect(lesson).not.toContainText("anti join");
  await page.keyboard.press("Tab");
  await page.keyboard.press("Enter");
  await expect(page.getByRole("region", { name: "Hint 2" })).toBeFocused();
  await expect(lesson).not.toContainText("LEFT ANTI JOIN silver_sales");
  await playground.button("Show the solution").click();
  await expect(lesson).toContainText("LEFT ANTI JOIN silver_sales");
  await playground.expectAccessible();

  await runWith("SELECT * FROM bronze_orders LEFT ANTI JOIN silver_sales USING (order_id)");
  await learner.expectPassed();
  await expect(page.getByRole("table", { name: "missing row" })).toBeHidden();
});

test("a check looks at the learner's own tables, and Reset starts again", async ({
  playground,
  page,
}) => {
  await playground.open("#example=medallion");
  await playground.button("Step 4").click();
  await playground.edit(
    "CREATE MATERIALIZED VIEW gold_city_sales AS SELECT 'Rome' AS city, 1 AS revenue",
  );
  await playground.button("silver.sql").click();
  await playground.edit("");
  await playground.button("gold.sql").click();
  await playground.edit("");
  await playground.run();
  await page.getByText("Check: not there yet").click();
  await playground.expectRows("Your tables now give", ["Rome | 1"]);

  await playground.button("Reset").click();
  await page.getByRole("dialog").getByRole("button", { name: "Reset" }).click();
  await expect(page.getByRole("heading", { name: "Build the tables" })).toBeVisible();
  await expect(playground.node("silver_sales")).toContainText("Materialized view");
  await playground.run();
  await expect(page.getByText("Check passed")).toBeVisible();
  await playground.execute("SELECT * FROM gold_city_sales", "Failed");
});
