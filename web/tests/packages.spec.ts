import { expect, test } from "./support/playground";

test("Python loads the site's wheels, and names a package that it lacks", async ({
  playground,
  page,
}) => {
  const wheels: string[] = [];
  page.on("request", (request) => wheels.push(...(request.url().match(/\w+(?=-.*whl$)/) ?? [])));
  await playground.newProject();
  await playground.execute("%python\nprint(1 + 1)");
  expect(wheels).toEqual([]);

  await playground.execute(`%pip install Faker left-pad
from datetime import datetime
from zoneinfo import ZoneInfo
from faker import Faker
print(len(Faker().uuid4()), datetime(2025, 7, 1, tzinfo=ZoneInfo("Europe/Oslo")).utcoffset())`);
  const details = playground.pane("Details");
  await expect(details).toContainText("36 2:00:00");
  await expect(details).toContainText("does not serve the package `left-pad`");
  await expect(details).not.toContainText("the package `Faker`");

  await playground.execute("%python\nimport pandas", "Failed to execute");
  await expect(details).toContainText("No module named 'pandas'");
  await expect(details).toContainText("add its wheel to the folder `packages`");
});

test("a browser without WebAssembly is told so", async ({ page }) => {
  await page.addInitScript("delete globalThis.WebAssembly");
  await page.goto("");
  await expect(page.getByRole("alert")).toContainText("needs WebAssembly, which this browser");
});
