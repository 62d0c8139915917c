// Databricks' and Fabric's source exports, split as core/src/project/code/notebook.rs splits them.
// Both write a notebook as a script, with its structure in comments.

import {
  type Cell,
  type CellKind,
  type Notebook,
  type Stored,
  lineEndingOf,
  linesOf,
  newCellId,
} from "./model";

export const DATABRICKS_HEADING = "Databricks notebook source";
const FABRIC_HEADINGS = ["Fabric notebook source", "Synapse Analytics notebook source"];
const FABRIC_STARS = "*".repeat(20);

const BANNER = /^(COMMAND|CELL|PARAMETERS CELL|MARKDOWN|METADATA) [-*]+\s*$/;
const MAGIC_MARK = /^MAGIC ?/;
const TITLE = /^DBTITLE (?:\d,)?(.*)/;

export interface Script {
  language: "python" | "sql";
  /** What starts a comment. */
  marker: string;
}

/** By a file's extension. */
export const SCRIPTS = new Map<string, Script>([
  ["py", { language: "python", marker: "#" }],
  ["sql", { language: "sql", marker: "--" }],
]);

interface Style extends Script {
  vendor: "databricks" | "fabric";
  newline: string;
}

/** A cell's lines, from its banner up to the next cell's. */
interface Block {
  banner: string;
  /** With the banner first. That of Databricks' first cell is the file's heading. */
  lines: string[];
  /** Fabric's metadata, with its banner. */
  metadata: string[];
}

/** Null unless the first line says that the script is a notebook. */
export function readExport(text: string, script: Script): Notebook | null {
  const vendor = vendorOf(text, script);
  if (!vendor) return null;
  const style: Style = { ...script, vendor, newline: lineEndingOf(text) };
  const missingEnd = text.endsWith("\n") ? "" : style.newline;
  const { head, blocks } = blocksOf(linesOf(text + missingEnd), style);

  // The blank line before a banner belongs to neither cell, so it goes into the next one's gap.
  const cells: Cell[] = [];
  let blank = "";
  for (const block of blocks) {
    const ending = block.metadata.length > 0 ? block.metadata : block.lines;
    const nextBlank = block === blocks.at(-1) ? "" : takeLastBlank(ending);
    const [banner = "", ...lines] = block.lines;
    const opening = banner + takeFirstBlank(lines);
    const stored = storedOf(lines, block.metadata, style);
    if (cells.length === 0) stored.gap = usualGap(style);
    else stored.gap = blank;

    const isCellsOwn = vendor === "fabric" || block.banner !== "COMMAND";
    if (isCellsOwn) stored.before = opening + stored.before;
    else if (cells.length === 0) head.push(opening);
    else stored.gap += opening;
    cells.push(cellOf(block.banner === "MARKDOWN" ? "markdown" : style.language, stored, style));
    blank = nextBlank;
  }
  return {
    head: head.join(""),
    cells,
    tail: "",
    format: {
      bodyOf: (source, { declared }) => bodyOf(source, declared, style),
      newCell: (kind) => newCell(kind, style),
      missingEnd,
    },
  };
}

function vendorOf(text: string, script: Script): Style["vendor"] | null {
  const firstLine = /^\s*(.*)/.exec(text)?.[1] ?? "";
  const heading = commentIn(firstLine, script).trim();
  if (heading === DATABRICKS_HEADING) return "databricks";
  return FABRIC_HEADINGS.includes(heading) ? "fabric" : null;
}

function blocksOf(lines: string[], style: Style): { head: string[]; blocks: Block[] } {
  const head: string[] = [];
  const blocks: Block[] = [];
  let filled = head;
  for (const line of lines) {
    const last = blocks.at(-1);
    const isHeading = style.vendor === "databricks" && !last && line.includes(DATABRICKS_HEADING);
    const banner = isHeading ? "COMMAND" : BANNER.exec(commentIn(line, style))?.[1];
    if (banner === "METADATA") {
      filled = last?.metadata ?? head;
    } else if (banner) {
      filled = [];
      blocks.push({ banner, lines: filled, metadata: [] });
    }
    filled.push(line);
  }
  return { head, blocks };
}

/** Sets a title and the metadata apart from the lines of the source. */
function storedOf(lines: string[], metadata: string[], style: Style): Stored {
  const after = metadata.length > 0 ? takeLastBlank(lines) + metadata.join("") : "";
  const first = lines.findIndex((line) => line.trim() !== "");
  const hasTitle = TITLE.test(commentIn(lines[first] ?? "", style));
  const before = hasTitle ? lines.splice(0, first + 1).join("") : "";
  return { gap: "", before, body: lines.join(""), after };
}

function cellOf(declared: string, stored: Stored, style: Style): Cell {
  const titleLine = linesOf(stored.before).at(-1) ?? "";
  const lines = linesOf(stored.body).map((line) => line.replace(/\r?\n$/, ""));
  return {
    id: newCellId(),
    declared,
    title: TITLE.exec(commentIn(titleLine, style))?.[1] || null,
    source: lines.map((line) => sourceIn(line, declared, style)).join("\n"),
    stored,
  };
}

/** The end of a line that is source. */
function sourceIn(line: string, declared: string, style: Style): string {
  // Fabric writes each line of Markdown as a comment.
  if (declared === "markdown" && line.startsWith(style.marker)) {
    return line.slice(style.marker.length).replace(/^ /, "");
  }
  const comment = commentIn(line, style);
  return MAGIC_MARK.test(comment) ? comment.replace(MAGIC_MARK, "") : line;
}

function bodyOf(source: string, declared: string, style: Style): string {
  const { vendor, marker, newline } = style;
  // Fabric writes a command such as `%run` as it is.
  const isForeign = source.trimStart().startsWith(vendor === "fabric" ? "%%" : "%");
  const spell = (line: string): string => {
    if (declared === "markdown") {
      // As a comment, it would start another cell.
      return BANNER.test(line.trimStart()) ? line : `${marker} ${line}`;
    }
    const comment = commentIn(line, style);
    const looksLikeStructure = [BANNER, MAGIC_MARK].some((pattern) => pattern.test(comment));
    if (!isForeign && !looksLikeStructure) return line;
    return line === "" ? `${marker} MAGIC` : `${marker} MAGIC ${line}`;
  };
  return source.split("\n").map(spell).join(newline) + newline;
}

function newCell(kind: CellKind, style: Style): Cell {
  const { vendor, marker, newline, language } = style;
  const stored = { gap: usualGap(style), before: "", body: newline, after: "" };
  if (vendor === "databricks") {
    if (kind === "markdown") stored.body = bodyOf("%md\n", language, style);
    return cellOf(language, stored, style);
  }
  const banner = kind === "markdown" ? "MARKDOWN" : "CELL";
  stored.before = `${marker} ${banner} ${FABRIC_STARS}${newline}${newline}`;
  return cellOf(kind === "markdown" ? "markdown" : language, stored, style);
}

function usualGap({ vendor, marker, newline }: Style): string {
  if (vendor === "fabric") return newline;
  return `${newline}${marker} COMMAND ----------${newline}${newline}`;
}

/** Empty unless the line is a comment. */
function commentIn(line: string, { marker }: Script): string {
  return line.startsWith(marker) ? line.slice(marker.length).replace(/^ +/, "") : "";
}

function takeFirstBlank(lines: string[]): string {
  return lines[0]?.trim() === "" ? lines.shift()! : "";
}

function takeLastBlank(lines: string[]): string {
  return lines.at(-1)?.trim() === "" ? lines.pop()! : "";
}
