// A project as a zip, which the playground opens whole and the command line can run.

import { zip } from "fflate";
import { HIDDEN_FOLDER, MANIFEST_FILE, bundle, unbundle } from "./bundle";
import { type Copy, withoutTables } from "./copy";
import { type Files, decode, encode, filterFiles, moveFiles } from "./files";
import { refuseIfTooMuch } from "./limits";
import { extensionOf, isCode, isRunnable } from "./paths";
import type { Missing, Workspace } from "./project";
import { SETTINGS_FILES } from "./settings";

export const NOTE_FILE = "ABOUT-THIS-COPY.txt";
const NOTE_HEADING = "This project was downloaded from the Lakeloom playground.";

export interface Archive {
  bytes: Uint8Array;
  missing: Missing;
  /** Whether the command line would give other tables, which `NOTE_FILE` then explains. */
  hasNote: boolean;
}

export async function zipProject(whole: Copy): Promise<Archive> {
  const copy = canBeUploaded(bundle(whole)) ? whole : withoutTables(whole);
  const note = noteFor(copy);
  const entries = Object.fromEntries(bundle(copy));
  if (note) entries[NOTE_FILE] ??= encode(note);
  const bytes = await new Promise<Uint8Array>((resolve, reject) => {
    zip(entries, (error, zipped) => (error ? reject(error) : resolve(zipped)));
  });
  return { bytes, missing: copy.project.missing, hasNote: note !== null };
}

/** Null unless the files are those of a download that holds more than files. */
export function openDownloaded(files: Files): Workspace | null {
  const isNote = (path: string, bytes: Uint8Array): boolean =>
    path === NOTE_FILE && decode(bytes)?.startsWith(NOTE_HEADING) === true;
  return unbundle(filterFiles(files, (path, bytes) => !isNote(path, bytes)));
}

/** The files with the project's folder as their root, or null when they are not a project. */
export function asProject(files: Files): Files | null {
  const marksProject = (path: string): boolean =>
    SETTINGS_FILES.includes(path) ||
    path === "databricks.yml" ||
    path === MANIFEST_FILE ||
    path.startsWith("transformations/");
  const paths = [...files.keys()];
  if (paths.some(marksProject) || isRepository(paths)) return files;
  if (paths.length === 1 && extensionOf(paths[0]!) === "dbc") return files;

  const top = topFolderOf(files);
  if (!top) return null;
  // GitHub's zip names its one folder after the branch.
  const isFromGitHub = /-(main|master)$/.test(top.name) && paths.some(isRunnable);
  return asProject(top.files) ?? (isFromGitHub ? top.files : null);
}

/** For a zip that is meant to be a project, whether or not it looks like one. */
export function projectInZip(files: Files): Files {
  const hasCode = [...files.keys()].some(isCode);
  const inner = hasCode ? topFolderOf(files)?.files : undefined;
  return asProject(files) ?? inner ?? files;
}

/** The one folder that holds all of the files, if there is one. */
export function topFolderOf(files: Files): { name: string; files: Files } | null {
  const paths = [...files.keys()];
  const name = paths[0]?.split("/")[0];
  if (!name || !paths.every((path) => path.startsWith(`${name}/`))) return null;
  return { name, files: moveFiles(files, (path) => path.slice(name.length + 1)) };
}

function isRepository(paths: string[]): boolean {
  const hasCode = paths.some((path) => isRunnable(path) || extensionOf(path) === "dbc");
  return hasCode && paths.some((path) => path.toLowerCase() === "readme.md");
}

function canBeUploaded(files: Files): boolean {
  const sizes = Array.from(files, ([name, bytes]) => ({ name, size: bytes.length }));
  try {
    refuseIfTooMuch("The zip", sizes);
    return true;
  } catch {
    return false;
  }
}

/** For whoever runs the project in a terminal. The page's tables are not Delta tables. */
function noteFor({ project: { clock, missing }, irreplaceable }: Copy): string | null {
  const list = (heading: string, names: string[]): string[] =>
    names.length === 0 ? [] : [[heading, ...names.map((name) => `  ${name}`)].join("\n")];
  const differences = [
    ...list("Its clock was fixed. To keep that:", clock ? [`lakeloom run --now "${clock}"`] : []),
    ...list(
      "Tables are built anew from setup.sql and the pipeline, so these may be absent or hold other rows:",
      [...new Set([...irreplaceable, ...missing.tables])],
    ),
    ...list("These files were already missing from it:", missing.files),
  ];
  if (differences.length === 0) return null;
  const introduction = `${NOTE_HEADING}
To go on there, drop the zip or this folder on the page.
The command line does not read ${HIDDEN_FOLDER}, where the playground keeps all that is not a file.`;
  return `${[introduction, ...differences].join("\n\n")}\n`;
}
