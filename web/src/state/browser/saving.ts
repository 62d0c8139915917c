// Keeps the browser's store in step with the open project.

import { markBusy } from "../../project/busy";
import type { Workspace } from "../../project/project";
import {
  OpenElsewhere,
  onClaimByAnotherTab,
  recountUsedSpace,
  saveProject,
} from "../../project/storage";
import { engine } from "./engine";
import { askToPersist, isNewWork } from "./persistence";
import { messageOf } from "../notices";
import { isAtWork } from "../running";
import { type State, getState, setState, useStore } from "../store";

const RETRY_MS = 10_000;
const ADVICE =
  "Your latest changes are not saved. Download the project to keep them, or delete files to make room.";

/** What the store holds of the open project. A failed save leaves it, so the next makes up for it. */
let saved: Workspace | null = null;
let queue = Promise.resolve();

export function startSavingFrom(stored: Workspace | null): void {
  saved = stored;
}

/** Resolves once the present state is stored, or the user has been told why it is not. */
export function save(): Promise<void> {
  return (queue = queue.then(saveChanges));
}

export function keepSaving(): void {
  useStore.subscribe((state, before) => {
    if (state.files === before.files && state.project === before.project) return;
    if (state.saving.state === "saved" && isUnsaved()) setState({ saving: { state: "saving" } });
    setTimeout(() => void save());
  });
  showOtherTabsWhenBusy();
  onClaimByAnotherTab((id) => {
    if (id === getState().project.id && !getState().embedded) yieldToOtherTab();
  });
  // Room can appear with no change to the project.
  setInterval(() => getState().saving.state === "failed" && void save(), RETRY_MS);
  addEventListener("beforeunload", (event) => {
    if (isBusy(getState()) || holdsOnlyCopy()) event.preventDefault();
  });
}

/** Whether this tab has changes that it cannot store, and that would go with it. */
export function holdsOnlyCopy(): boolean {
  const { phase, saving, otherTab } = getState();
  if (phase === "open") return saving.state === "failed";
  return otherTab?.type === "took_over" && saving.state !== "saved";
}

export function explainStorageError(error: unknown): string {
  const name = error instanceof DOMException ? error.name : "";
  if (name === "QuotaExceededError") return "This browser’s storage is full.";
  if (name === "VersionError") return "This browser’s storage was written by a newer Lakeloom.";
  return `This browser’s storage cannot be used: ${messageOf(error)}`;
}

function showOtherTabsWhenBusy(): void {
  let release: (() => void) | undefined;
  useStore.subscribe((state) => {
    if (isBusy(state)) {
      release ??= markBusy(state.project.id);
    } else {
      release?.();
      release = undefined;
    }
  });
}

function isBusy(state: State): boolean {
  const { phase, embedded, saving, uploading } = state;
  if (phase !== "open" || embedded) return false;
  return isAtWork(state) || uploading !== null || saving.state !== "saved";
}

/** An embedded page stores nothing, so that a blog post always shows what its author wrote. */
function isUnsaved(): boolean {
  const { phase, embedded } = getState();
  return phase === "open" && !embedded && differsFromStored();
}

function differsFromStored(): boolean {
  const { files, project } = getState();
  return saved?.files !== files || saved.project !== project;
}

async function saveChanges(): Promise<void> {
  if (!isUnsaved()) return;
  const { project, files, lessonStart } = getState();
  const current = { project, files, lessonStart };
  try {
    await saveProject(saved, current);
    if (saved && isNewWork(saved, current)) askToPersist();
    saved = current;
    setState({ saving: { state: differsFromStored() ? "saving" : "saved" } });
  } catch (error) {
    if (error instanceof OpenElsewhere) return yieldToOtherTab();
    setState({ saving: { state: "failed", reason: `${explainStorageError(error)} ${ADVICE}` } });
    // If this fails too, the user has already been told that the store is of no use.
    await recountUsedSpace().catch(() => undefined);
  }
}

function yieldToOtherTab(): void {
  const state = getState();
  if (state.phase !== "open") return;
  setState({ phase: "unavailable", otherTab: { type: "took_over", stoppedWork: isAtWork(state) } });
  engine.stop();
}
