// Changes to the project's files. Whatever replaces or removes a file can be undone.

import {
  type Changes,
  type Files,
  changesBetween,
  encode,
  filterFiles,
  isLakehouse,
  moveFiles,
  withChanges,
} from "../project/files";
import { baseName, isWithin, projectPath } from "../project/paths";
import { askAgain, recheckIngested } from "./findings";
import { closeFiles, openFile } from "./focus";
import { host } from "./host";
import { hasFile, pathsOf } from "./listing";
import { attempt, inform } from "./notices";
import { getState, setState, updateProject } from "./store";

/** Each file's new path, by its old one. */
type Moves = ReadonlyMap<string, string>;

export function writeFile(path: string, bytes: Uint8Array): void {
  apply({ written: new Map([[path, bytes]]) });
}

export function createFile(typedPath: string, text = ""): void {
  if (endsInSlash(typedPath)) throw new Error("A file needs a name after its folder.");
  const path = projectPath(typedPath);
  refuseIfTaken([path]);
  writeFile(path, encode(text));
  openFile(path);
}

/** As with `mv`, a path that ends in a slash or names a folder is the folder to move into. */
export function rename(from: string, typedPath: string): void {
  const typed = projectPath(typedPath);
  const isFolder =
    typed !== from && pathsOf(getState()).some((path) => path.startsWith(`${typed}/`));
  const staysPut = typed === from && !hasFile(getState(), from);
  const to = isFolder || endsInSlash(typedPath) ? projectPath(typed, baseName(from)) : typed;
  if (staysPut || to === from) return;
  refuseIfTaken([to]);
  attempt(() => moveWithin(from, to));
}

function endsInSlash(typedPath: string): boolean {
  return /[/\\]$/.test(typedPath);
}

async function moveWithin(from: string, to: string): Promise<void> {
  const moved = await filesWithin(from);
  const move = (path: string): string => to + path.slice(from.length);
  const moves = new Map([...moved.keys()].map((path) => [path, move(path)]));
  apply({ written: moveFiles(moved, move), removed: [...moved.keys()] }, moves);
}

export async function remove(path: string): Promise<void> {
  applyWithUndo({ removed: [...(await filesWithin(path)).keys()] }, `Deleted ${baseName(path)}.`);
}

export function copyFile(from: string, to: string): void {
  const bytes = getState().files.get(from);
  if (!bytes) throw new Error(`This project has no file ${from}.`);
  const written = new Map([[to, bytes]]);
  if (getState().files.has(to)) applyWithUndo({ written }, `Replaced ${to}.`);
  else apply({ written });
}

/** The bytes of these files, which the page may first have to read from the disk. */
export async function loadFiles(paths: string[]): Promise<Files> {
  await host.load?.(paths);
  const wanted = new Set(paths);
  return filterFiles(getState().files, (path) => wanted.has(path));
}

function filesWithin(fileOrFolder: string): Promise<Files> {
  return loadFiles(pathsOf(getState()).filter((path) => isWithin(path, fileOrFolder)));
}

export function refuseIfTaken(paths: string[]): void {
  const existing = pathsOf(getState());
  for (const path of paths) {
    if (path === "") throw new Error("A file needs a name.");
    if (isLakehouse(`${path}/`)) throw new Error("The folder lakehouse/ is kept for tables.");
    const other = existing.find((known) => isWithin(known, path) || isWithin(path, known));
    if (other) throw new Error(`There is already a file ${other}.`);
  }
}

/** A file that `moves` names takes its tab and its reader's options along. */
export function apply(changes: Partial<Changes>, moves: Moves = new Map()): void {
  const move = (path: string): string => moves.get(path) ?? path;
  setState(({ files, openFiles, activeFile }) => ({
    files: withChanges(files, changes),
    openFiles: openFiles.map(move),
    activeFile: activeFile && move(activeFile),
  }));
  closeFiles((path) => !hasFile(getState(), path));

  const { readerOptions = [] } = getState().project;
  if (readerOptions.some(([path]) => moves.has(path))) {
    const moved = readerOptions.map(([path, options]) => [move(path), options] as const);
    updateProject({ readerOptions: [...new Map(moved)] });
  }
  recheckIngested([...(changes.written?.keys() ?? [])]);
}

export function applyWithUndo(
  changes: Partial<Changes>,
  message: string,
  moves: Moves = new Map(),
): void {
  const before = getState().files;
  apply(changes, moves);
  askAgain();
  const reverse = changesBetween(getState().files, before);
  const undo = async (): Promise<void> => {
    await host.load?.([...reverse.written.keys(), ...reverse.removed]);
    apply(reverse, new Map([...moves].map(([from, to]) => [to, from])));
    askAgain();
  };
  inform(message, () => attempt(undo));
}

/** `written` holds the moved files at their new paths, and whatever else is new with them. */
export function moveWithUndo(moves: Moves, written: Files, message: string): void {
  applyWithUndo({ written, removed: [...moves.keys()] }, message, moves);
}
