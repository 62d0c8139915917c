// The engine gives a place in an export by the file's lines, unless a single cell has run.

import type { Diagnostic, Position } from "../../../engine/protocol";
import { type Cell, type Notebook, linesOf } from "../../../project/notebooks/model";

/** The same place, counted from the top of its cell. Null when it is in no cell. */
export function inCell({ head, cells }: Notebook, position: Position): Position | null {
  if (position.cell !== null) return position.cell <= cells.length ? position : null;
  let linesAbove = countLines(head);
  for (const [index, cell] of cells.entries()) {
    const { gap, before, body, after } = cell.stored;
    linesAbove += countLines(index === 0 ? before : gap + before);
    const line = position.line - linesAbove;
    if (line < 1) return null;
    if (line <= countLines(body)) {
      const endLine = position.end_line - linesAbove;
      return {
        path: position.path,
        cell: index + 1,
        line,
        column: position.column - prefixLength(cell, line),
        end_line: endLine,
        end_column: position.end_column - prefixLength(cell, endLine),
      };
    }
    linesAbove += countLines(body + after);
  }
  return null;
}

/** The diagnostics about a notebook, by the number of the cell that each is in. */
export function diagnosticsByCell(
  path: string,
  notebook: Notebook,
  diagnostics: Diagnostic[],
): Map<number, Diagnostic[]> {
  const byCell = new Map<number, Diagnostic[]>();
  for (const diagnostic of diagnostics) {
    const place = diagnostic.position?.path === path ? inCell(notebook, diagnostic.position) : null;
    if (!place?.cell) continue;
    byCell.set(place.cell, [...(byCell.get(place.cell) ?? []), { ...diagnostic, position: place }]);
  }
  return byCell;
}

/** The length of what the file has before a line of the source, such as `# MAGIC `. */
function prefixLength({ source, stored }: Cell, line: number): number {
  const spelled = linesOf(stored.body)[line - 1]?.replace(/\r?\n$/, "") ?? "";
  return spelled.length - (source.split("\n")[line - 1]?.length ?? 0);
}

function countLines(text: string): number {
  return text.split("\n").length - 1;
}
