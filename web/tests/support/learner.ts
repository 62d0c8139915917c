import { type FrameLocator, type Locator, type Page, expect } from "@playwright/test";

/** The lesson of a page, or of a frame that embeds one, in the words that a learner would use. */
export class Learner {
  constructor(readonly page: Page | FrameLocator) {}

  get check(): Locator {
    return this.page.locator(".check summary");
  }

  /** Why the learner is off the path. It is empty while they are on it. */
  get hint(): Locator {
    return this.page.locator(".way-back > p");
  }

  button(name: string): Locator {
    return this.page.getByRole("button", { name, exact: true });
  }

  /** Presses one of the step's buttons, and waits until it is ticked. */
  async press(name: string): Promise<void> {
    const action = this.page.locator(".actions").getByRole("button", { name, includeHidden: true });
    await action.click();
    await expect(action).toHaveAttribute("data-done", "true");
  }

  async expectPassed(): Promise<void> {
    await expect(this.check).toHaveText("Check passed");
  }

  /** Waits until the check has looked at the tables as they now are. */
  async expectNotPassed(): Promise<void> {
    await expect(this.check).toHaveAttribute("aria-busy", "false");
    await expect(this.check).toHaveText("Check: not there yet");
  }

  /** Waits until the page is at the step, with the one before it passed. */
  async expectAtStartOf(number: number): Promise<void> {
    await expect(this.button(`Step ${number - 1}, passed`)).toBeVisible();
    await expect(this.button(`Go to the start of step ${number}`)).toBeVisible();
    await this.expectNotPassed();
    await expect(this.hint).toBeEmpty();
  }

  /** `ownFile` is one that the dialog must name. */
  async returnToStep(number: number, ownFile?: string): Promise<void> {
    const wayBack = this.button(`Go to the start of step ${number}`);
    await wayBack.click();
    if (ownFile) await expect(this.page.getByRole("dialog")).toContainText(ownFile);
    await this.button("Go there").click();
    await expect(this.page.getByRole("dialog")).toBeHidden();
    await expect(wayBack).toBeVisible();
    await this.expectNotPassed();
    await expect(this.hint).toBeEmpty();
  }

  /** On a narrow screen. */
  async switchTo(pane: "Lesson" | "Files" | "Code" | "Lineage" | "Details"): Promise<void> {
    await this.page.getByRole("navigation", { name: "Panes" }).getByText(pane).click();
  }
}
