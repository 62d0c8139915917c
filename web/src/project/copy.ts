// What a copy of a project keeps. Whatever it has to do without is noted in its `missing`.

import { type Files, SETUP_FILE, filterFiles, isLakehouse, userFiles } from "./files";
import { hasBegun } from "./progress";
import type { Missing, Workspace } from "./project";

/** A project on its way into a link or a zip. */
export interface Copy extends Workspace {
  /** The tables that an update may not build again as they are. */
  irreplaceable: string[];
}

const DETOUR = "This copy came without the tables that its steps had made.";

export function tablesOf(files: Files): Files {
  return filterFiles(files, isLakehouse);
}

export function withoutTables({ project, files, lessonStart, irreplaceable }: Copy): Copy {
  const { missing, progress } = project;
  return {
    project: {
      ...project,
      needsSetup: files.has(SETUP_FILE) && !project.setupStopped,
      hasManualChanges: false,
      missing: { ...missing, tables: union(missing.tables, irreplaceable) },
      progress: hasBegun(progress) ? { ...progress, detour: DETOUR } : progress,
    },
    files: userFiles(files),
    lessonStart,
    irreplaceable: [],
  };
}

export function withoutFiles(copy: Copy, paths: string[]): Copy {
  const { project, files, lessonStart } = copy;
  const leftOut = new Set(paths);
  const isKept = (path: string): boolean => !leftOut.has(path);
  const missing = { ...project.missing, files: union(project.missing.files, paths) };
  return {
    ...copy,
    project: { ...project, missing },
    files: filterFiles(files, isKept),
    lessonStart: lessonStart && filterFiles(lessonStart, isKept),
  };
}

/** A file stops being missing once the project has one at its path. */
export function stillMissing({ project, files }: Pick<Workspace, "project" | "files">): Missing {
  return { ...project.missing, files: project.missing.files.filter((path) => !files.has(path)) };
}

/** Tells by the folders, for a lakehouse that no engine has read. */
export function tableNamesIn(files: Files): string[] {
  const names = [...files.keys()].flatMap((path) => {
    const folder = /^lakehouse\/([^/]+\/[^/]+\/[^/]+)-[0-9a-f]{8}\//.exec(path)?.[1];
    return folder?.replaceAll("/", ".") ?? [];
  });
  return [...new Set(names)];
}

function union(first: string[], second: string[]): string[] {
  return [...new Set([...first, ...second])];
}
