// The files of tables and volumes, read through the engine, which alone knows where a path leads.
// A path that names a file is taken as it is, and not as a glob.

import { literal } from "../sql/quote";
import { valuesOf } from "../sql/rows";
import type { Query } from "./engine";

/** As good as no limit. A tree draws a few hundred entries at a time. */
export const MAX_LISTED = 1_000_000;

export interface StoredEntry {
  /** As SQL spells it, without a slash at the end. */
  path: string;
  size: number;
  isFolder: boolean;
}

export interface TableDetail {
  location: string;
  /** The data files of the current version. */
  files: { count: number; bytes: number };
}

/** Folders first, then files, each by name. */
export async function listFolder(ask: Query, folder: string): Promise<StoredEntry[]> {
  const { rows } = await ask(`LIST ${literal(folder)}`, MAX_LISTED);
  const entries = rows.map(([path, , size]) => ({
    path: (path ?? "").replace(/\/$/, ""),
    size: Number(size),
    isFolder: path?.endsWith("/") ?? false,
  }));
  return entries.sort((a, b) => Number(b.isFolder) - Number(a.isFolder));
}

export async function describeTable(ask: Query, table: string): Promise<TableDetail> {
  const detail = await ask(`DESCRIBE DETAIL ${table}`);
  const [location] = valuesOf(detail, "location");
  const [count] = valuesOf(detail, "numFiles");
  const [bytes] = valuesOf(detail, "sizeInBytes");
  return {
    location: location ?? "",
    files: { count: Number(count), bytes: Number(bytes) },
  };
}

/** The text of a file, or null if it is not UTF-8. */
export async function readText(ask: Query, path: string): Promise<string | null> {
  const file = `read_files(${literal(path)}, format => 'binaryFile')`;
  const { rows } = await ask(`SELECT try_validate_utf8(content) FROM ${file}`);
  return rows[0]?.[0] ?? null;
}

/** Selects a data file's own columns, without the `_rescued_data` that `read_files` adds. */
export function rowsOfFile(path: string): string {
  return `SELECT * FROM read_files(${literal(path)}, schemaEvolutionMode => 'none')`;
}
