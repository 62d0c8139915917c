// Tells pipeline code from scripts, by what a file's code does and never by its prose.

import { readCells } from "./notebook";
import { extensionOf } from "./paths";

/** Comments, and quoted text. Whichever starts first hides the other's marks. */
const SQL_PROSE = /--.*|\/\*[^]*?\*\/|'(?:\\[^]|[^'\\])*'|"(?:\\[^]|[^"\\])*"|`[^`]*`/g;
const PYTHON_PROSE = /#.*|("""|''')[^]*?\1|'(?:\\.|[^'\\\n])*'|"(?:\\.|[^"\\\n])*"/g;

const SQL_DEFINITION =
  /^[ \t]*(CREATE\s+((OR|REFRESH|REPLACE|PRIVATE|TEMP|TEMPORARY)\s+)*(MATERIALIZED\s+VIEW|STREAMING|LIVE|INCREMENTAL|FLOW)|APPLY\s+CHANGES|AUTO\s+CDC)\b/im;
const PYTHON_DEFINITION =
  /^[ \t]*(@(dlt|dp)\.|(import|from)\s+(dlt|pyspark\.pipelines)\b|from\s+pyspark\s+import\b.*\bpipelines\b)/m;

/** How Databricks and Fabric part the cells of a notebook that they export as a script. */
const CELL_BANNER = /^(?:#|--) (?:COMMAND|CELL|PARAMETERS CELL|MARKDOWN|METADATA) [-*]+\s*$/m;
/** In such a script, it starts each line of a cell in another language. */
const MAGIC_MARK = /^(?:#|--) MAGIC ?/gm;
const MAGIC_COMMAND = /^\s*%%?(\w+)/;

export function definesDatasets(path: string, bytes: Uint8Array): boolean {
  const text = new TextDecoder().decode(bytes);
  const extension = extensionOf(path);
  if (extension === "ipynb") {
    return (readCells(text) ?? []).some(({ language, source }) => defines(language, source));
  }
  return text.split(CELL_BANNER).some((cell) => {
    const foreign = foreignCode(cell);
    const command = MAGIC_COMMAND.exec(foreign)?.[1];
    return command ? defines(command, foreign) : defines(extension, cell);
  });
}

function foreignCode(cell: string): string {
  const lines = cell.split("\n").filter((line) => line.search(MAGIC_MARK) === 0);
  return lines.join("\n").replace(MAGIC_MARK, "");
}

function defines(language: string, source: string): boolean {
  const code = source.replace(MAGIC_COMMAND, "");
  if (["sql", "sparksql"].includes(language)) {
    return SQL_DEFINITION.test(code.replace(SQL_PROSE, " ").replaceAll(";", "\n"));
  }
  if (["py", "python", "pyspark"].includes(language)) {
    return PYTHON_DEFINITION.test(code.replace(PYTHON_PROSE, " "));
  }
  return false;
}
