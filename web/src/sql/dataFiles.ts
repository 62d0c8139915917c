// SQL that reads a data file of the project.

import { type DataFormat, codePath, extensionOf, unpackedName } from "../project/paths";
import { exactGlob, literal } from "./quote";
import { splitOptions, withOptions } from "./optionList";

export interface Reader {
  format: DataFormat;
  /** More arguments of `read_files`, as the user typed them. */
  options: string;
}

export function previewQuery(path: string, reader: Reader): string {
  return `SELECT * FROM read_files(${readerArguments(path, reader, path).join(", ")})`;
}

/** Gives the names of a file's columns. Without types to infer, a CSV file is hardly read. */
export function headerQuery(path: string, { format, options }: Reader): string {
  const untyped = withOptions(options, "inferColumnTypes => false");
  return `${previewQuery(path, { format, options: untyped })} LIMIT 0`;
}

/** A streaming table over a folder of files like `sample`. */
export function streamingTableSql(
  name: string,
  folder: string,
  sample: string,
  reader: Reader,
): string {
  return `CREATE OR REFRESH STREAMING TABLE ${name}
AS SELECT *
FROM STREAM read_files(
  ${readerArguments(folder, reader, sample).join(",\n  ")}
);
`;
}

/** Any text as lower-case words with underscores, for the name of a table or a folder. */
export function plainName(text: string): string {
  const words = text
    .normalize("NFKD")
    .replace(/\p{M}/gu, "")
    .toLowerCase()
    .match(/[a-z0-9]+/g);
  return words?.join("_") ?? "data";
}

function readerArguments(source: string, { format, options }: Reader, sample: string): string[] {
  const separator = extensionOf(unpackedName(sample)) === "tsv" ? ", sep => '\\t'" : "";
  const all = withOptions(`format => '${format}'${separator}`, options);
  return [literal(exactGlob(codePath(source))), ...splitOptions(all)];
}
