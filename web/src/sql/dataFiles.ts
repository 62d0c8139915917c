// SQL that reads a data file of the project.

import { type Files, filterFiles } from "../project/files";
import {
  type DataFormat,
  baseName,
  codePath,
  extensionOf,
  folderOf,
  stemOf,
} from "../project/paths";
import { exactGlob, literal } from "./quote";

export interface Reader {
  format: DataFormat;
  /** More arguments of `read_files`, as the user typed them. */
  options: string;
}

export function previewQuery(path: string, reader: Reader): string {
  return `SELECT * FROM read_files(${readerArguments(path, reader).join(", ")})`;
}

/** A streaming table over the file, or over its whole folder when that is one feed. */
export function streamingTableFor(
  files: Files,
  path: string,
  reader: Reader,
  isTaken: (name: string) => boolean,
  unread: string[] = [],
): { name: string; sql: string } {
  const source = isOneFeed(files, unread, path, reader.format) ? folderOf(path) : path;
  const wanted = tableName(source === path ? stemOf(path) : baseName(source));
  let name = wanted;
  for (let copy = 2; isTaken(name); copy++) name = `${wanted}_${copy}`;
  const sql = `CREATE OR REFRESH STREAMING TABLE ${name}
AS SELECT *
FROM STREAM read_files(
  ${readerArguments(source, reader, path).join(",\n  ")}
);
`;
  return { name, sql };
}

function readerArguments(source: string, { format, options }: Reader, sample = source): string[] {
  const separator = extensionOf(sample) === "tsv" ? ["sep => '\\t'"] : [];
  const typed = options ? [options] : [];
  return [literal(exactGlob(codePath(source))), `format => '${format}'`, ...separator, ...typed];
}

/** A folder inside a volume, whose files have one kind and, as far as read, one CSV header. */
function isOneFeed(files: Files, unread: string[], path: string, format: DataFormat): boolean {
  const folder = folderOf(path);
  if (!/^volumes(\/[^/]+){4}/.test(folder)) return false;
  const isInside = (other: string): boolean => other.startsWith(`${folder}/`);
  const kinds = new Set([...files.keys(), ...unread].filter(isInside).map(extensionOf));
  const headers = new Set([...filterFiles(files, isInside).values()].map(firstLine));
  return kinds.size === 1 && (format !== "csv" || headers.size <= 1);
}

function firstLine(bytes: Uint8Array): string {
  return new TextDecoder().decode(bytes.subarray(0, 4096)).split(/\r?\n/)[0] ?? "";
}

/** The prefix also keeps a name from being a keyword or starting with a digit. */
function tableName(text: string): string {
  const words = text
    .normalize("NFKD")
    .replace(/\p{M}/gu, "")
    .toLowerCase()
    .match(/[a-z0-9]+/g);
  return ["bronze", ...(words ?? ["data"])].join("_");
}
