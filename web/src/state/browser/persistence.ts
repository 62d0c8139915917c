// A browser may erase what a site has stored, unless it has agreed to keep it.

import { create } from "zustand";
import { changesBetween, isLakehouse } from "../../project/files";
import { hasBegun } from "../../project/progress";
import type { Workspace } from "../../project/project";

const HIDDEN_KEY = "lakeloom-storage-warning-hidden";

export const useStorageWarning = create(() => ({ isShown: false }));

let hasAsked = false;

/** Whether the user has done something that would be missed. Opening a project is not that. */
export function isNewWork(before: Workspace, now: Workspace): boolean {
  if (hasBegun(now.project.progress)) return true;
  if (now.project.consoleText !== before.project.consoleText) return true;
  const { written } = changesBetween(before.files, now.files);
  return [...written.keys()].some((path) => !isLakehouse(path));
}

/** Once a visit, because Firefox puts the question to the user. */
export function askToPersist(): void {
  if (hasAsked) return;
  hasAsked = true;
  void isPersistent().then((isGranted) => {
    useStorageWarning.setState({ isShown: !isGranted && !isWarningHidden() });
  });
}

export function hideStorageWarning(): void {
  useStorageWarning.setState({ isShown: false });
  localStorage.setItem(HIDDEN_KEY, "true");
}

async function isPersistent(): Promise<boolean> {
  try {
    return await navigator.storage.persist();
  } catch {
    // Over plain HTTP there is nobody to ask.
    return false;
  }
}

function isWarningHidden(): boolean {
  try {
    return localStorage.getItem(HIDDEN_KEY) !== null;
  } catch {
    return false;
  }
}
