// `.ipynb` files, split as core/src/project/code/notebook.rs splits them.

import * as v from "valibot";
import { memberOf, partsOf } from "./jsonParts";
import {
  type Cell,
  type CellKind,
  type Format,
  type Notebook,
  type Stored,
  lineEndingOf,
  linesOf,
  newCellId,
} from "./model";

/** Metadata that is not as expected counts as absent. */
function lenient<Entries extends v.ObjectEntries>(
  entries: Entries,
): v.GenericSchema<unknown, v.InferOutput<v.ObjectSchema<Entries, undefined>> | undefined> {
  return v.fallback(v.optional(v.object(entries)), undefined);
}

const Named = lenient({ language: v.string() });

const JsonCell = v.object({
  cell_type: v.string(),
  source: v.union([v.string(), v.array(v.string())]),
  metadata: v.optional(
    lenient({
      microsoft: v.optional(Named),
      vscode: v.optional(lenient({ languageId: v.string() })),
      "application/vnd.databricks.v1+cell": v.optional(lenient({ title: v.string() })),
    }),
  ),
});

const JsonNotebook = v.object({
  cells: v.array(JsonCell),
  metadata: v.optional(
    lenient({
      "application/vnd.databricks.v1+notebook": v.optional(Named),
      microsoft: v.optional(Named),
      language_info: v.optional(lenient({ name: v.string() })),
      kernelspec: v.optional(Named),
    }),
  ),
  nbformat_minor: v.fallback(v.number(), 0),
});

/** From this minor version on a cell must have an id, and before it must not. */
const FIRST_WITH_IDS = 5;

/** What a file's new JSON has to look like. */
interface Style {
  language: string;
  newline: string;
  /** One level of indentation. Empty in a file that is all on one line. */
  indent: string;
  hasIds: boolean;
}

/** Null when the text is not a notebook. */
export function readJupyter(json: string): Notebook | null {
  const schema = v.pipe(v.string(), v.trimStart(), v.parseJson(), JsonNotebook);
  const { success, output } = v.safeParse(schema, json);
  if (!success) return null;
  const style: Style = {
    language: languageOfNotebook(output),
    newline: lineEndingOf(json),
    indent: /^\s*\{\r?\n([ \t]*)/.exec(json)?.[1] ?? "",
    hasIds: output.nbformat_minor >= FIRST_WITH_IDS,
  };

  const list = memberOf(json, 0, "cells");
  const parts = partsOf(json, list.start);
  const cells = parts.map(({ start, end }, index): Cell => {
    const previous = parts[index - 1];
    const gap = previous ? json.slice(previous.end, start) : usualGap(style);
    return cellOf(output.cells[index]!, split(json.slice(start, end), gap), style);
  });
  const inEmptyList = list.start + 1;
  return {
    head: json.slice(0, parts[0]?.start ?? inEmptyList),
    cells,
    tail: json.slice(parts.at(-1)?.end ?? inEmptyList),
    format: formatOf(style),
  };
}

function languageOfNotebook({ metadata }: v.InferOutput<typeof JsonNotebook>): string {
  return (
    metadata?.["application/vnd.databricks.v1+notebook"]?.language ??
    metadata?.microsoft?.language ??
    metadata?.language_info?.name ??
    metadata?.kernelspec?.language ??
    "python"
  );
}

function cellOf(parsed: v.InferOutput<typeof JsonCell>, stored: Stored, style: Style): Cell {
  const { cell_type, source, metadata } = parsed;
  const ofCode = metadata?.microsoft?.language ?? metadata?.vscode?.languageId ?? style.language;
  const ofText = cell_type === "markdown" ? "markdown" : "raw";
  return {
    id: newCellId(),
    declared: cell_type === "code" ? ofCode : ofText,
    title: metadata?.["application/vnd.databricks.v1+cell"]?.title || null,
    source: [source].flat().join(""),
    stored,
  };
}

/** Cuts a cell's object around its source. */
function split(object: string, gap: string): Stored {
  const { start, end } = memberOf(object, 0, "source");
  return {
    gap,
    before: object.slice(0, start),
    body: object.slice(start, end),
    after: object.slice(end),
  };
}

function formatOf(style: Style): Format {
  return {
    bodyOf(source, { stored }) {
      const isList = stored.body.startsWith("[");
      return printed(isList ? linesOf(source) : source, 3, style);
    },
    newCell: (kind) => newCell(kind, style),
    missingEnd: "",
  };
}

function newCell(kind: CellKind, style: Style): Cell {
  const isCode = kind === "code";
  // The keys are in Jupyter's order, and those without a value are not printed.
  const object = {
    cell_type: kind,
    execution_count: isCode ? null : undefined,
    id: style.hasIds ? Math.random().toString(36).slice(2, 10) : undefined,
    metadata: {},
    outputs: isCode ? [] : undefined,
    source: [],
  };
  return cellOf(object, split(printed(object, 2, style), usualGap(style)), style);
}

function usualGap({ newline, indent }: Style): string {
  return indent === "" ? "," : `,${newline}${indent.repeat(2)}`;
}

/** A value as it is written inside `depth` arrays and objects. */
function printed(value: unknown, depth: number, { newline, indent }: Style): string {
  return JSON.stringify(value, null, indent).replaceAll("\n", newline + indent.repeat(depth));
}
