// A whole project as nothing but files, which is how links and zips hold it. What is not one of the
// user's own files lies in a hidden folder, where the command line does not look.

import * as v from "valibot";
import { tablesOf } from "./copy";
import {
  type Changes,
  type Files,
  LESSON_FILE,
  NO_FILES,
  decode,
  encode,
  filterFiles,
  isSameBytes,
  moveFiles,
  userFiles,
  withChanges,
} from "./files";
import { isProjectPath } from "./paths";
import { LessonProgress } from "./progress";
import { type Workspace, newWorkspace } from "./project";
import { Study } from "./study";

const FORMAT_VERSION = 1;

export const HIDDEN_FOLDER = ".lakeloom/";
export const MANIFEST_FILE = `${HIDDEN_FOLDER}copy.json`;
/** The first files of a lesson, where they differ from the present ones. */
const LESSON_START_FOLDER = `${HIDDEN_FOLDER}lesson-start/`;

const Names = v.array(v.string());

/** The fields of a `Project` that a copy has too. */
const Details = v.object({
  name: v.string(),
  clock: v.nullable(v.string()),
  needsSetup: v.boolean(),
  setupStopped: v.boolean(),
  missing: v.object({ files: Names, tables: Names }),
  progress: LessonProgress,
  study: v.optional(Study),
});

const Manifest = v.object({
  format: v.literal(FORMAT_VERSION),
  project: Details,
  /** The files that a lesson did not have at its start. */
  addedSinceStart: Names,
});

const Versioned = v.pipe(v.string(), v.parseJson(), v.looseObject({ format: v.number() }));

/** A project that is no more than its files gets no hidden folder. */
export function bundle(workspace: Workspace): Files {
  const { project, files } = workspace;
  if (isOnlyFiles(workspace)) return files;

  const { written, removed } = changesToLessonStart(workspace);
  const manifest: v.InferInput<typeof Manifest> = {
    format: FORMAT_VERSION,
    project: v.parse(Details, project),
    addedSinceStart: removed,
  };
  return new Map([
    ...userFiles(files),
    ...moveFiles(tablesOf(files), (path) => HIDDEN_FOLDER + path),
    ...moveFiles(written, (path) => LESSON_START_FOLDER + path),
    [MANIFEST_FILE, encode(`${JSON.stringify(manifest, null, 2)}\n`)],
  ]);
}

/** Null for plain files, which say nothing more about their project. */
export function unbundle(bundled: Files): Workspace | null {
  const bytes = bundled.get(MANIFEST_FILE);
  if (!bytes) return null;
  const manifest = readManifest(bytes);
  const own = filterFiles(userFiles(bundled), (path) => !isOfBundle(path));
  const tables = tablesOf(filesBelow(bundled, HIDDEN_FOLDER));
  const start = withChanges(own, {
    written: userFiles(filesBelow(bundled, LESSON_START_FOLDER)),
    removed: manifest.addedSinceStart,
  });
  const { project } = newWorkspace(own, manifest.project);
  return {
    project: { ...project, ...manifest.project, hasManualChanges: tables.size > 0 },
    files: new Map([...own, ...tables]),
    lessonStart: start.has(LESSON_FILE) ? start : null,
  };
}

/** Code chooses the paths of tables, and one such as `lakehouse/../../x` must not get into a zip. */
export function canBundleTables(files: Files): boolean {
  return [...tablesOf(files).keys()].every((path) => isProjectPath(path) && !path.includes("\\"));
}

/** What turns the present files into a lesson's first ones. */
export function changesToLessonStart({ files, lessonStart }: Workspace): Changes {
  if (!lessonStart) return { written: NO_FILES, removed: [] };
  return {
    written: filterFiles(lessonStart, (path, bytes) => !isSameBytes(bytes, files.get(path))),
    removed: [...userFiles(files).keys()].filter((path) => !lessonStart.has(path)),
  };
}

function isOfBundle(path: string): boolean {
  const folders = [`${HIDDEN_FOLDER}lakehouse/`, LESSON_START_FOLDER];
  return path === MANIFEST_FILE || folders.some((folder) => path.startsWith(folder));
}

function isOnlyFiles({ project, files, lessonStart }: Workspace): boolean {
  if (lessonStart || files.has(LESSON_FILE) || tablesOf(files).size > 0) return false;
  const fresh = newWorkspace(files, { name: project.name }).project;
  return JSON.stringify(v.parse(Details, project)) === JSON.stringify(v.parse(Details, fresh));
}

function readManifest(bytes: Uint8Array): v.InferOutput<typeof Manifest> {
  const versioned = v.safeParse(Versioned, decode(bytes));
  if (versioned.success && versioned.output.format > FORMAT_VERSION)
    throw new Error("This copy was made by a newer Lakeloom than this page.");
  const manifest = v.safeParse(Manifest, versioned.output);
  if (!manifest.success) throw new Error(`The file ${MANIFEST_FILE} of this copy is damaged.`);
  return manifest.output;
}

function filesBelow(files: Files, folder: string): Files {
  const below = filterFiles(files, (path) => path.startsWith(folder));
  return moveFiles(below, (path) => path.slice(folder.length));
}
