// Changes to the project's files. Whatever replaces or removes a file can be undone.

import { asProject } from "../project/archive";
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
import { baseName, folderOf, isWithin, projectPath, stemOf } from "../project/paths";
import { countOf } from "../project/units";
import { type Upload, readUploads, usualFolder } from "../project/uploads";
import { type Reader, streamingTableFor } from "../sql/dataFiles";
import { findNode } from "./datasets";
import { askAgain } from "./findings";
import { closeFiles, openFile } from "./focus";
import { host } from "./host";
import { hasFile, pathsOf } from "./listing";
import { attempt, inform } from "./notices";
import { getState, setState } from "./store";

export function writeFile(path: string, bytes: Uint8Array): void {
  apply({ written: new Map([[path, bytes]]) });
}

export function createFile(typedPath: string, text = ""): void {
  const path = projectPath(typedPath);
  refuseIfTaken(path);
  writeFile(path, encode(text));
  openFile(path);
}

export function rename(from: string, typedPath: string): void {
  const to = projectPath(typedPath);
  if (to === from) return;
  refuseIfTaken(to);
  attempt(() => moveWithin(from, to));
}

async function moveWithin(from: string, to: string): Promise<void> {
  const moved = await filesWithin(from);
  const move = (path: string): string => (moved.has(path) ? to + path.slice(from.length) : path);
  const written = moveFiles(moved, move);
  setState(({ files, openFiles, activeFile }) => ({
    files: withChanges(files, { written, removed: [...moved.keys()] }),
    openFiles: openFiles.map(move),
    activeFile: activeFile && move(activeFile),
  }));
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

/** A whole project opens as one. Anything else goes into `folder`, or where such files belong. */
export async function upload(uploads: Upload[], folder?: string): Promise<void> {
  const read = await readUploads(uploads);
  const [first] = uploads;
  if (!first || read.size === 0) throw new Error("There are no files in that upload.");

  const project = folder === undefined && read.size > 1 && asProject(read);
  if (project)
    return host.openProject(
      project,
      stemOf(projectPath(first.relativePath ?? first.name).split("/")[0] ?? ""),
    );

  const { uploadFolder } = getState();
  const written = moveFiles(read, (path, bytes) =>
    projectPath(folder ?? usualFolder(path, bytes, uploadFolder), path),
  );
  const paths = [...written.keys()];
  await host.load?.(paths);
  const { files } = getState();
  for (const path of paths) if (!files.has(path)) refuseIfTaken(path);
  const replaced = paths.filter((path) => files.has(path)).length;
  const [shown = ""] = paths;
  const added =
    paths.length === 1
      ? `${baseName(shown)} to ${folderOf(shown) || "the project"}`
      : countOf(paths.length, "file");
  applyWithUndo(
    { written },
    `Added ${added}${replaced > 0 ? `, replacing ${countOf(replaced, "file")}` : ""}.`,
  );
  setState({ sidebarTab: "files" });
  openFile(shown);
}

export function createStreamingTable(path: string, reader: Reader): void {
  const state = getState();
  // A first transformations/ folder would hide the sources of a project that has none.
  const source = state.graph?.files[0] ?? "transformations/";
  const folder = source.startsWith("transformations/") ? "transformations" : folderOf(source);
  const fileFor = (name: string): string => projectPath(folder, `${name}.sql`);
  const isTaken = (name: string): boolean =>
    hasFile(state, fileFor(name)) || findNode(state, name) !== undefined;
  const { name, sql } = streamingTableFor(state.files, path, reader, isTaken, [
    ...state.unread.keys(),
  ]);
  createFile(fileFor(name), sql);
}

async function filesWithin(fileOrFolder: string): Promise<Files> {
  await host.load?.(pathsOf(getState()).filter((path) => isWithin(path, fileOrFolder)));
  return filterFiles(getState().files, (path) => isWithin(path, fileOrFolder));
}

function refuseIfTaken(path: string): void {
  if (path === "") throw new Error("A file needs a name.");
  if (isLakehouse(`${path}/`)) throw new Error("The folder lakehouse/ is kept for tables.");
  const other = pathsOf(getState()).find((known) => isWithin(known, path) || isWithin(path, known));
  if (other) throw new Error(`There is already a file ${other}.`);
}

function apply(changes: Partial<Changes>): void {
  setState(({ files }) => ({ files: withChanges(files, changes) }));
  closeFiles((path) => !hasFile(getState(), path));
}

function applyWithUndo(changes: Partial<Changes>, message: string): void {
  const before = getState().files;
  const applyAndShow = (each: Partial<Changes>): void => {
    apply(each);
    askAgain();
  };
  applyAndShow(changes);
  const reverse = changesBetween(getState().files, before);
  const undo = async (): Promise<void> => {
    await host.load?.([...reverse.written.keys(), ...reverse.removed]);
    applyAndShow(reverse);
  };
  inform(message, () => attempt(undo));
}
