// The cells of the open notebooks, and changes to them. The file stays the one truth: each change
// is written to it, and it is read again if anything else has changed it.

import { byteOrderMarkOf } from "../project/byteOrderMark";
import { decode, encode } from "../project/files";
import {
  readNotebook,
  textOf,
  withCellAt,
  withCellMoved,
  withIdsOf,
  withSource,
  withoutCell,
} from "../project/notebook";
import type { CellKind, Notebook } from "../project/notebooks/model";
import { archiveOf, extensionOf, isWithin } from "../project/paths";
import { loadFiles, writeFile } from "./editing";
import { openFile } from "./focus";
import { attempt, inform } from "./notices";
import { type State, getState, useStore } from "./store";

/** By their paths, with the bytes that they stand for. */
const known = new Map<string, { bytes: Uint8Array; notebook: Notebook }>();

useStore.subscribe((state, before) => {
  for (const path of known.keys()) if (wasClosed(path, state, before)) known.delete(path);
});

/** Whether this change of the store leaves no tab with the notebook or its archive. */
export function wasClosed(path: string, state: State, before: State): boolean {
  const file = archiveOf(path) ?? path;
  return state.session !== before.session || !state.openFiles.some((tab) => isWithin(tab, file));
}

/** Null when the file is no notebook. A cell has the same id for as long as its tab is open. */
export function notebookIn(path: string, bytes: Uint8Array): Notebook | null {
  const last = known.get(path);
  if (last?.bytes === bytes) return last.notebook;
  const text = byteOrderMarkOf(bytes) + (decode(bytes) ?? "");
  const read = readNotebook(text, extensionOf(path));
  if (!read) return null;
  const notebook = last ? withIdsOf(last.notebook, read) : read;
  known.set(path, { bytes, notebook });
  return notebook;
}

export function editCell(path: string, id: number, source: string): void {
  save(path, withSource(notebookAt(path), id, source));
}

/** Gives the new cell's id. */
export function addCell(path: string, index: number, kind: CellKind): number {
  const notebook = notebookAt(path);
  const cell = notebook.format.newCell(kind);
  save(path, withCellAt(notebook, index, cell));
  return cell.id;
}

export function moveCell(path: string, id: number, distance: number): void {
  save(path, withCellMoved(notebookAt(path), id, distance));
}

/** Undoing it puts the cell back, and keeps whatever has been changed since. */
export function deleteCell(path: string, index: number): void {
  const notebook = notebookAt(path);
  const cell = notebook.cells[index];
  if (!cell) return;
  save(path, withoutCell(notebook, cell.id));
  const undo = async (): Promise<void> => {
    await loadFiles([path]);
    save(path, withCellAt(notebookAt(path), index, cell));
    openFile(path);
  };
  inform(`Deleted cell ${index + 1}.`, () => attempt(undo));
}

/** The notebook as it was last shown, or as its file has changed since. */
export function notebookAt(path: string): Notebook {
  const bytes = getState().files.get(path) ?? known.get(path)?.bytes;
  const notebook = bytes && notebookIn(path, bytes);
  if (!notebook) throw new Error(`This project has no notebook ${path}.`);
  return notebook;
}

function save(path: string, notebook: Notebook): void {
  const bytes = encode(textOf(notebook));
  known.set(path, { bytes, notebook });
  writeFile(path, bytes);
}
