// A notebook as the pieces of its file. Joined, they give the file again, so a change to one cell
// cannot touch another.

export interface Notebook {
  /** The text before the first cell. */
  head: string;
  cells: Cell[];
  /** The text after the last cell. */
  tail: string;
  format: Format;
}

export interface Cell {
  /** Stays the same while the cell is edited and moved. It is not in the file. */
  id: number;
  /** Its language unless its first line names another: "python", "sql", "markdown", "raw"… */
  declared: string;
  title: string | null;
  source: string;
  stored: Stored;
}

/** A cell's text in the file. */
export interface Stored {
  /** What parts it from the cell before. It is left out while the cell is the first. */
  gap: string;
  before: string;
  /** The source, as the format spells it. */
  body: string;
  after: string;
}

export type CellKind = "code" | "markdown";

/** How to write more in the manner of one file. */
export interface Format {
  /** The body that gives `cell` this source. */
  bodyOf(source: string, cell: Cell): string;
  newCell(kind: CellKind): Cell;
  /** What every line of the pieces ends with, and the file's last line lacks. Mostly nothing. */
  missingEnd: string;
}

/** A first line such as `%sql` or `%%pyspark`, up to the end of its name. */
export const MAGIC_COMMAND = /^\s*%+(\w\S*)/;

const ALIASES = new Map([
  ["py", "python"],
  ["python3", "python"],
  ["pyspark", "python"],
  ["sparksql", "sql"],
  ["md", "markdown"],
  ["md-sandbox", "markdown"],
]);
/** The commands whose cell goes on in Python. */
const BEFORE_PYTHON = ["autoreload", "load_ext", "matplotlib", "pip", "reload_ext", "time"];

let lastId = 0;

export function newCellId(): number {
  return ++lastId;
}

/** Such as "python", "sql" or "markdown", or a command such as "run". */
export function languageOf({ declared, source }: Cell): string {
  if (declared === "markdown" || declared === "raw") return declared;
  const name = (MAGIC_COMMAND.exec(source)?.[1] ?? declared).toLowerCase();
  if (BEFORE_PYTHON.includes(name)) return "python";
  return ALIASES.get(name) ?? name;
}

/** Whether it is there to be run, and not only to be read. */
export function hasCode(cell: Cell): boolean {
  return !["markdown", "raw"].includes(languageOf(cell)) && cell.source.trim() !== "";
}

/** What a cell of Markdown shows: its source without `%md`. */
export function markdownOf({ declared, source }: Cell): string {
  return declared === "markdown" ? source : source.replace(MAGIC_COMMAND, "");
}

/** Each line with its ending. */
export function linesOf(text: string): string[] {
  return text === "" ? [] : text.split(/(?<=\n)/);
}

export function lineEndingOf(text: string): string {
  return text.includes("\r\n") ? "\r\n" : "\n";
}
