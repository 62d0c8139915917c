// Reads a notebook of any format as cells, and changes them. All else in the file is kept as it is.

import { SCRIPTS, readExport } from "./notebooks/exports";
import { readJupyter } from "./notebooks/jupyter";
import { type Cell, type Notebook, languageOf } from "./notebooks/model";

/** Null when the text is not a notebook of the kind that files with this extension are. */
export function readNotebook(text: string, extension: string): Notebook | null {
  if (extension === "ipynb") return readJupyter(text);
  const script = SCRIPTS.get(extension);
  return script ? readExport(text, script) : null;
}

export function textOf({ head, cells, tail, format }: Notebook): string {
  const pieces = cells.map(({ stored: { gap, before, body, after } }, index) =>
    (index === 0 ? "" : gap).concat(before, body, after),
  );
  const text = head + pieces.join("") + tail;
  const { missingEnd } = format;
  return text.endsWith(missingEnd) ? text.slice(0, text.length - missingEnd.length) : text;
}

export function withSource(notebook: Notebook, id: number, source: string): Notebook {
  const edit = (cell: Cell): Cell => {
    const body = notebook.format.bodyOf(source, cell);
    return { ...cell, source, stored: { ...cell.stored, body } };
  };
  return { ...notebook, cells: notebook.cells.map((cell) => (cell.id === id ? edit(cell) : cell)) };
}

/** `index` counts from 0. One beyond the last cell stands for the end. */
export function withCellAt(notebook: Notebook, index: number, cell: Cell): Notebook {
  return { ...notebook, cells: notebook.cells.toSpliced(index, 0, cell) };
}

export function withoutCell(notebook: Notebook, id: number): Notebook {
  return { ...notebook, cells: notebook.cells.filter((cell) => cell.id !== id) };
}

/** Moves a cell down by `distance`, or up if that is negative, as far as there is room. */
export function withCellMoved(notebook: Notebook, id: number, distance: number): Notebook {
  const index = notebook.cells.findIndex((cell) => cell.id === id);
  const cell = notebook.cells[index];
  if (!cell) return notebook;
  return withCellAt(withoutCell(notebook, id), Math.max(0, index + distance), cell);
}

/** Gives cells that were read anew the ids that they had, by their source or else their place. */
export function withIdsOf(older: Notebook, notebook: Notebook): Notebook {
  const unclaimed = new Set(older.cells);
  const claim = (cell: Cell | undefined): number | undefined =>
    cell && unclaimed.delete(cell) ? cell.id : undefined;
  const unchanged = notebook.cells.map(({ source }) =>
    claim(older.cells.find((old) => old.source === source && unclaimed.has(old))),
  );
  const cells = notebook.cells.map((cell, index) => ({
    ...cell,
    id: unchanged[index] ?? claim(older.cells[index]) ?? cell.id,
  }));
  return { ...notebook, cells };
}

/** The cells of a notebook in any format. Null when the text is none. */
export function readCells(text: string): { language: string; source: string }[] | null {
  const cells = readAnyNotebook(text)?.cells;
  return cells?.map((cell) => ({ language: languageOf(cell), source: cell.source })) ?? null;
}

/** Replaces the source of one of the cells that `readCells` gives, counting from 0. */
export function withCell(text: string, index: number, source: string): string {
  const notebook = readAnyNotebook(text);
  const cell = notebook?.cells[index];
  if (!cell) throw new Error(`The notebook has no cell ${index + 1}.`);
  return textOf(withSource(notebook, cell.id, source));
}

function readAnyNotebook(text: string): Notebook | null {
  return readNotebook(text, "ipynb") ?? readNotebook(text, "py") ?? readNotebook(text, "sql");
}
