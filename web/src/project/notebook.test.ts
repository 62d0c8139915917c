import { expect, test } from "vitest";
import {
  readCells,
  readNotebook,
  textOf,
  withCell,
  withCellAt,
  withCellMoved,
  withIdsOf,
  withSource,
  withoutCell,
} from "./notebook";
import type { Notebook } from "./notebooks/model";

const JUPYTER = `{
  "cells": [
    {"cell_type": "markdown", "source": "# Title"},
    {"cell_type": "code", "source": ["SELECT\\n", "1"], "id": "kept"},
    {"cell_type": "code", "source": "%%pyspark\\nprint(1)"}
  ],
  "metadata": {"microsoft": {"language": "sparksql"}, "origin": 12345678901234567890}
}`;

const DATABRICKS = `-- Databricks notebook source
-- MAGIC %md
-- MAGIC # Title

-- COMMAND ----------

-- DBTITLE 1,One
SELECT
1
`;

const FABRIC = `# Fabric notebook source

# METADATA ********************

# META {}

# MARKDOWN ********************

# # Title

# CELL ********************

# MAGIC %%sql
# MAGIC SELECT 1

# METADATA ********************

# META {"language": "sparksql"}
`;

test("a cell has the notebook's language unless it names another", () => {
  expect(readCells(JUPYTER)).toEqual([
    { language: "markdown", source: "# Title" },
    { language: "sql", source: "SELECT\n1" },
    { language: "python", source: "%%pyspark\nprint(1)" },
  ]);
  expect(readCells(DATABRICKS)).toEqual([
    { language: "markdown", source: "%md\n# Title" },
    { language: "sql", source: "SELECT\n1" },
  ]);
  expect(readCells(FABRIC)).toEqual([
    { language: "markdown", source: "# Title" },
    { language: "sql", source: "%%sql\nSELECT 1" },
  ]);
});

test("an edit is spelled as its vendor spells it", () => {
  expect(withCell(DATABRICKS, 1, "%python\n\nn = 1")).toBe(
    DATABRICKS.replace("SELECT\n1", "-- MAGIC %python\n-- MAGIC\n-- MAGIC n = 1"),
  );
  expect(withCell(FABRIC, 0, "# Other")).toBe(FABRIC.replace("Title", "Other"));
  expect(withCell(FABRIC, 1, "%run Other")).toBe(
    FABRIC.replace("# MAGIC %%sql\n# MAGIC SELECT 1", "%run Other"),
  );
});

test.each([4, 5])("a new cell is as Jupyter writes it in format 4.%i", (nbformat_minor) => {
  const first = { cell_type: "raw", metadata: {}, source: [] };
  const read = readNotebook(JSON.stringify({ cells: [first], nbformat_minor }, null, 1), "ipynb")!;
  const cell = read.format.newCell("code");
  const text = textOf(withSource(withCellAt(read, 1, cell), cell.id, "a\nb"));
  const id = /"id": "(\w+)"/.exec(text)?.[1];
  const added = { cell_type: "code", execution_count: null, id, metadata: {}, outputs: [] };
  const cells = [first, { ...added, source: ["a\n", "b"] }];
  expect(text).toBe(JSON.stringify({ cells, nbformat_minor }, null, 1));
  expect(id !== undefined).toBe(nbformat_minor === 5);
});

test("cells keep their ids when another program moves or changes them", () => {
  const read = (...sources: string[]): Notebook => {
    const cells = sources.map((source) => ({ cell_type: "code", source }));
    return readNotebook(JSON.stringify({ cells }), "ipynb")!;
  };
  const older = read("a", "b", "c");
  const [a, b, c] = older.cells.map(({ id }) => id);
  const newer = withIdsOf(older, read("c", "changed", "a", "a")).cells.map(({ id }) => id);
  expect(newer.slice(0, 3)).toEqual([c, b, a]);
  expect(new Set(newer).size).toBe(4);
});

test.each(["", "{", "[]", '{"cells": [1]}', "# a script\n# Databricks notebook source"])(
  "%j is not a notebook",
  (text) => expect(readCells(text)).toBeNull(),
);

// The property: whatever is done to some cells, the rest of the file stays byte for byte.

/** A generator of choices that its seed repeats. */
class Dice {
  constructor(private state: number) {}

  below(limit: number): number {
    this.state = (Math.imul(this.state, 1664525) + 1013904223) >>> 0;
    return Math.floor((this.state / 2 ** 32) * limit);
  }

  pick<T>(...choices: T[]): T {
    return choices[this.below(choices.length)]!;
  }
}

/** A made-up file, with what the generator knows of it. */
interface Sample {
  extension: string;
  head: string;
  /** `text` is all that the file has of the cell. */
  cells: { source: string; text: string }[];
  gap: string;
  tail: string;
}

const LINES = ["x = 'é🐕'", '  "a\\b", [1]: {2}', "SELECT 1 -- one  ", "\t# two"];
/** What the file would take for its own structure. */
const TRICKY_LINES = ["# COMMAND ----------", "-- CELL ***", "# MAGIC x", "METADATA --", "%sql"];

function someSource(dice: Dice, lines: string[]): string {
  const picked = Array.from({ length: 1 + dice.below(3) }, () => dice.pick(...lines));
  return picked.join(dice.pick("\n", "\n\n"));
}

function jupyterSample(dice: Dice, newline: string): Sample {
  const indent = dice.pick("", " ", "    ", "\t");
  const at = (depth: number): string => (indent === "" ? "" : newline + indent.repeat(depth));
  const cells = Array.from({ length: 1 + dice.below(5) }, (_, index) => {
    const source = someSource(dice, LINES);
    const spelled = JSON.stringify(dice.pick<unknown>(source, source.split(/(?<=\n)/)));
    const members = [
      `"cell_type": "${dice.pick("code", "markdown", "raw")}"`,
      `"metadata" : {"9": 1.0, "1": 12345678901234567890${index}, "source": "\\/"}`,
      `"outputs": [{"text": ["]}\\"", "\\\\"], "n": 1E+400}]`,
    ].toSpliced(dice.below(4), 0, `"source": ${spelled.replaceAll("é", "\\u00e9")}`);
    return { source, text: `{${at(3)}${members.join(`,${at(3)}`)}${at(2)}}` };
  });
  return {
    extension: "ipynb",
    head: `{${at(1)}"metadata": {"cells": [0.10]},${at(1)}"cells": [${at(2)}`,
    cells,
    gap: `,${at(2)}`,
    tail: `${at(1)}],${at(1)}"nbformat_minor": 5${at(0)}}${dice.pick("", newline)}`,
  };
}

function exportSample(dice: Dice, newline: string, vendor: "Databricks" | "Fabric"): Sample {
  const extension = dice.pick("py", "sql");
  const marker = extension === "py" ? "#" : "--";
  const comment = (text: string): string => text.replace(/^/gm, `${marker} `);
  const magic = (text: string): string => comment(text.replace(/^/gm, "MAGIC "));
  const cells = Array.from({ length: 1 + dice.below(5) }, (_, index) => {
    const code = someSource(dice, LINES);
    const isForeign = dice.pick(true, false);
    const source = isForeign ? `%%sql\n${code}` : code;
    const body = isForeign ? magic(source) : source;
    if (vendor === "Databricks") {
      return { source, text: dice.pick("", comment(`DBTITLE 1,Title ${index}`) + "\n") + body };
    }
    const metadata = `\n\n${comment("METADATA ****")}\n\n${comment(`META {"n": ${index}}`)}`;
    const banner = comment(dice.pick("CELL ********", "PARAMETERS CELL **"));
    return dice.pick(
      { source: code, text: `${comment("MARKDOWN ****")}\n\n${comment(code)}` },
      { source, text: `${banner}\n\n${body}${dice.pick("", metadata)}` },
    );
  });
  const ended = (text: string): string => text.replaceAll("\n", newline);
  const preamble =
    vendor === "Fabric" ? `\n${comment("METADATA ****")}\n\n${comment("META {}")}\n\n` : "";
  return {
    extension,
    head: ended(`${comment(`${vendor} notebook source`)}\n${preamble}`),
    cells: cells.map(({ source, text }) => ({ source, text: ended(text) })),
    gap: ended(vendor === "Fabric" ? "\n\n" : `\n\n${comment("COMMAND ----------")}\n\n`),
    tail: dice.pick("", newline),
  };
}

/** A cell as the test expects it. Its text is null once it has been edited. */
interface Expected {
  source: string;
  text: string | null;
}

/** Makes one change to the notebook, and the same change to `expected`. */
function changed(dice: Dice, notebook: Notebook, expected: Expected[]): Notebook {
  const index = dice.below(expected.length);
  const { id } = notebook.cells[index]!;
  const source = someSource(dice, [...LINES, ...TRICKY_LINES]);
  const change = dice.pick("edit", "add", "move", "delete");
  if (change === "edit") {
    expected[index] = { source, text: null };
    return withSource(notebook, id, source);
  }
  if (change === "move") {
    const target = dice.below(expected.length);
    expected.splice(target, 0, ...expected.splice(index, 1));
    return withCellMoved(notebook, id, target - index);
  }
  if (change === "delete" && expected.length > 1) {
    expected.splice(index, 1);
    return withoutCell(notebook, id);
  }
  const place = dice.below(expected.length + 1);
  const cell = notebook.format.newCell(dice.pick("code", "markdown"));
  expected.splice(place, 0, { source, text: null });
  return withSource(withCellAt(notebook, place, cell), cell.id, source);
}

/** Matches a whole file that has these cells, with anything in the place of an edited one. */
function patternOf({ head, gap, tail }: Sample, cells: Expected[]): RegExp {
  const literal = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  const middle = cells.map(({ text }) => (text === null ? "[^]+?" : literal(text)));
  return new RegExp(`^${literal(head)}${middle.join(literal(gap))}${literal(tail)}$`);
}

test.each(["Jupyter", "Databricks", "Fabric"] as const)(
  "changes to a file from %s leave all else byte for byte",
  (vendor) => {
    const dice = new Dice(2026);
    for (let round = 0; round < 400; round++) {
      const newline = dice.pick("\n", "\r\n");
      const sample =
        vendor === "Jupyter" ? jupyterSample(dice, newline) : exportSample(dice, newline, vendor);
      sample.head = dice.pick("", "\ufeff") + sample.head;
      const { head, cells, gap, tail, extension } = sample;
      const original = head + cells.map(({ text }) => text).join(gap) + tail;
      let notebook = readNotebook(original, extension)!;
      expect(textOf(notebook)).toBe(original);

      const expected: Expected[] = [...cells];
      for (let step = 0; step < 5; step++) {
        notebook = changed(dice, notebook, expected);
        const text = textOf(notebook);
        expect(text).toMatch(patternOf(sample, expected));
        const reread = readNotebook(text, extension)!.cells.map(({ source }) => source);
        expect(reread, text).toEqual(expected.map(({ source }) => source));
        if (original.includes("\r\n")) expect(text).not.toMatch(/(?<!\r)\n/);
      }
    }
  },
);

test("an export is read without loss, however untidy it is", () => {
  const dice = new Dice(7);
  const structure = [
    "# MARKDOWN *",
    "# CELL -",
    "# METADATA *",
    "# DBTITLE 1,a",
    "#MAGIC",
    "",
    " ",
  ];
  for (let round = 0; round < 2000; round++) {
    const lines = Array.from({ length: dice.below(9) }, () =>
      dice.pick(...LINES, ...TRICKY_LINES, ...structure, ...structure),
    );
    const heading = `${dice.pick("", "\n")}# ${dice.pick("Databricks", "Fabric")} notebook source`;
    const text = heading + lines.map((line) => dice.pick("\n", "\r\n") + line).join("");
    expect(textOf(readNotebook(text, "py")!)).toBe(text);
  }
});
