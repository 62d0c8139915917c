import { type Files, LESSON_FILE, SETUP_FILE, userFiles } from "./files";
import { type LessonProgress, NO_PROGRESS } from "./progress";
import type { Study } from "./study";

export type { LessonProgress };

/** What the original of a copy had, and the copy did not get. */
export interface Missing {
  files: string[];
  /** Those that an update may not build as they were. */
  tables: string[];
}

export const NOTHING_MISSING: Missing = { files: [], tables: [] };

/** All that the page remembers about a project, apart from its files. */
export interface Project {
  id: string;
  name: string;
  /** A fixed time, such as "2025-01-31 09:00:00", or null for the real clock. */
  clock: string | null;
  /** False for code from a link, which the engine does not even resolve until it is asked to. */
  trusted: boolean;
  /** Whether setup.sql is to be executed before any other work. */
  needsSetup: boolean;
  /** Whether setup.sql was stopped, and now waits for the user to execute it. */
  setupStopped: boolean;
  /** Whether anything but an update may have changed the lakehouse. */
  hasManualChanges: boolean;
  missing: Missing;
  consoleText: string;
  progress: LessonProgress;
  study?: Study;
  /** Where uploaded data goes, once the user has chosen a folder. */
  uploadFolder?: string;
  /** The arguments of `read_files` that the user chose for a data file's preview, by its path. */
  readerOptions?: [path: string, options: string][];
}

export interface Workspace {
  project: Project;
  files: Files;
  /** The files as a lesson gave them, to go back to. Null for a project with no lesson. */
  lessonStart: Files | null;
}

export function newWorkspace(
  given: Files,
  details: Pick<Project, "name"> & Partial<Pick<Project, "id" | "clock" | "trusted">>,
): Workspace {
  const files = userFiles(given);
  return {
    project: {
      id: details.id ?? randomId(),
      name: details.name,
      clock: details.clock ?? null,
      trusted: details.trusted ?? true,
      needsSetup: files.has(SETUP_FILE),
      setupStopped: false,
      hasManualChanges: false,
      missing: NOTHING_MISSING,
      consoleText: "",
      progress: NO_PROGRESS,
    },
    files,
    lessonStart: files.has(LESSON_FILE) ? files : null,
  };
}

/** Not `randomUUID`, which is missing where a classroom serves the page over plain HTTP. */
export function randomId(): string {
  return Array.from(crypto.getRandomValues(new Uint32Array(2)), (part) => part.toString(36)).join(
    "",
  );
}
