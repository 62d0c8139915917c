import { LESSON_FILE } from "../project/files";
import { isRunnable } from "../project/paths";
import type { Workspace } from "../project/project";
import { pathsOf } from "./listing";
import { FRESH, getState, setState } from "./store";

const FIRST_TABS = 6;

/** Puts a project on the page, with its first sources open and nothing known about its tables. */
export function showWorkspace(workspace: Workspace): void {
  const { files } = workspace;
  const scripts = pathsOf({ ...getState(), files }).filter(
    (path) => isRunnable(path) && !path.startsWith("batches/"),
  );
  const sources = scripts.filter((path) => path.startsWith("transformations/"));
  const openFiles = (sources.length > 0 ? sources.sort() : scripts.sort().reverse()).slice(
    0,
    FIRST_TABS,
  );
  setState(({ session }) => ({
    ...FRESH,
    ...workspace,
    phase: "open",
    session: session + 1,
    openFiles,
    activeFile: openFiles[0] ?? null,
    sidebarTab: files.has(LESSON_FILE) ? "lesson" : "files",
    frontPane: files.has(LESSON_FILE) ? "sidebar" : "editor",
  }));
}
