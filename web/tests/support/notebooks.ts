// Notebooks for tests, and what the notebooks of both pages must do.

import type { Locator } from "@playwright/test";
import { type Playground, expect } from "./playground";

export function databricks(marker: "#" | "--", ...cells: string[]): string {
  const code = cells.join(`\n\n${marker} COMMAND ----------\n\n`);
  return `${marker} Databricks notebook source\n${code}\n`;
}

/** The cells of the notebook that is in front, by their numbers. */
export class Cells {
  constructor(private readonly playground: Playground) {}

  at(number: number): Locator {
    return this.playground.page.getByRole("group", { name: `Cell ${number}`, exact: true });
  }

  editor(number: number): Locator {
    return this.at(number).getByRole("textbox");
  }

  output(number: number): Locator {
    return this.at(number).getByRole("group", { name: "Output" });
  }

  state(number: number, name: "Waiting" | "Running" | "Done" | "Failed" | "Stopped"): Locator {
    return this.at(number).getByRole("img", { name });
  }

  /** Presses one of the buttons that a cell has once it is clicked. */
  async act(number: number, button: string): Promise<void> {
    await this.at(number).click({ position: { x: 70, y: 14 } });
    await this.playground.button(button).click();
  }
}

const WIDGETS = `dbutils.widgets.text("who", "Ada", "Name")
dbutils.widgets.dropdown("city", "Oslo", ["Oslo", "Bergen"])
dbutils.widgets.combobox("pet", "cat", ["cat", "dog"])
dbutils.widgets.multiselect("days", "Tue", ["Mon", "Tue"])
n = 41`;

/** From Windows, with a byte order mark. */
export const LAB = `\ufeff${databricks(
  "#",
  "# MAGIC %md\n# MAGIC # The lab",
  `# DBTITLE 1,Parameters\n${WIDGETS}`,
  "n += 1\nprint(n)",
  "# MAGIC %sql\n# MAGIC SELECT :who, :city, :pet, :days",
)}`.replaceAll("\n", "\r\n");

/** `LAB` must be in front. `saved` gives the text that its file has. */
export async function checkNotebook(
  playground: Playground,
  saved: () => Promise<string | null>,
): Promise<void> {
  const { page } = playground;
  const cells = new Cells(playground);
  await playground.button("Enlarge the editor").click();
  await expect(cells.at(1).getByRole("heading", { name: "The lab" })).toBeVisible();
  await expect(cells.at(2)).toContainText("Parameters");

  // Keys that are pressed ahead of the engine take their turns.
  await cells.at(1).click();
  for (const number of [2, 3, 4]) {
    await page.keyboard.press("Shift+Enter");
    await expect(cells.editor(number)).toBeFocused();
  }
  await page.keyboard.press("Shift+Enter");
  await expect(cells.output(3)).toHaveText("42");
  await playground.expectRows("Result", ["Ada | Oslo | cat | Tue"]);
  await cells.editor(3).press("ControlOrMeta+Enter");
  await expect(cells.output(3)).toHaveText("43");
  await expect(cells.editor(3)).toBeFocused();

  const widgets = page.getByRole("group", { name: "Widgets" });
  await widgets.getByLabel("Name").fill("Ben");
  await widgets.getByLabel("city").selectOption("Bergen");
  await widgets.getByLabel("pet").fill("eel");
  await widgets.getByLabel("Mon").check();
  await playground.button("Run cell 4").click();
  await playground.expectRows("Result", ["Ben | Bergen | eel | Mon,Tue"]);
  await playground.expectAccessible();

  // An interrupt drops the cells that wait, and keeps the variables.
  await cells.act(3, "Add a cell below");
  await expect(cells.editor(4)).toBeFocused();
  await page.keyboard.insertText('print("looping")\nwhile True: pass');
  await playground.button("Run all").click();
  await expect(cells.output(4)).toContainText("looping");
  await expect(cells.state(5, "Waiting")).toBeVisible();
  await playground.button("Interrupt").click();
  await expect(cells.state(4, "Stopped")).toBeVisible();
  await expect(cells.state(5, "Waiting")).toBeHidden();
  await playground.button("Run cell 3").click();
  await expect(cells.output(3)).toHaveText("43");

  await playground.button("Restart the notebook's session").click();
  await expect(cells.output(3)).toBeHidden();
  await playground.button("Run cell 3").click();
  await expect(cells.output(3)).toContainText("NameError");
  await cells.act(4, "Run the cells above");
  await expect(cells.output(3)).toHaveText("42");
  await expect(playground.status).toHaveText("Executed cell 3");
  await expect(widgets.getByLabel("Name")).toHaveValue("Ben");

  // An output moves with its cell, and undoing a deletion keeps a later edit.
  await cells.act(3, "Move down");
  await expect(cells.output(4)).toHaveText("42");
  await cells.act(3, "Delete the cell");
  await cells.act(2, "Delete the cell");
  await cells.at(1).dblclick();
  await expect(cells.editor(1)).toBeFocused();
  await page.keyboard.insertText(", edited");
  await page.keyboard.press("ControlOrMeta+Enter");
  await expect(cells.at(1).getByRole("heading")).toHaveText("The lab, edited");
  await playground.button("Undo").last().click();
  await playground.button("Restore the editor").click();
  await expect.poll(saved).toBe(LAB.replace("The lab", "The lab, edited"));
}
