// Finds the table that a data file belongs to, by the columns that the engine reads in it.

import { type ColumnFit, columnFit, isExactFit } from "../project/columnFit";
import { isMisreadAs, needsEncoding } from "../project/encodings";
import { dataFormat, extensionOf, isWithin } from "../project/paths";
import { headerQuery } from "../sql/dataFiles";
import { withOptions } from "../sql/optionList";
import { call } from "./engine";
import {
  type FolderFeed,
  optionValue,
  optionsText,
  readerOptionsOf,
  withoutRescued,
} from "./feeds";
import { pathsOf } from "./listing";
import { getState } from "./store";

/** The options that decide which columns a reader sees. */
const LAYOUT_OPTIONS = ["sep", "header", "quote", "escape", "comment", "skipRows"];
const MAX_HEADER_BYTES = 4096;

/** Compares files by their columns. It asks the engine once for CSV files with the same header. */
export class Matcher {
  private readonly columnsByHeader = new Map<string, string[]>();
  private readonly kindsByFolder = new Map<string, Set<string>>();

  constructor(private readonly signal?: AbortSignal) {}

  /** How the file fits the feed's table, when it is read as that table reads. Null if it does not. */
  async fit(
    path: string,
    feed: FolderFeed,
    ownOptions = readerOptionsOf(getState(), path),
  ): Promise<ColumnFit | null> {
    if (!this.hasKindOf(path, feed)) return null;
    const options = withOptions(ownOptions, optionsText(feed, LAYOUT_OPTIONS));
    const columns = await this.columnsOf(path, options);
    return columns && columnFit(columns, feed.columns);
  }

  /** Whether the file can go into the feed's folder as it is. */
  async belongsTo(path: string, feed: FolderFeed): Promise<boolean> {
    if (!dataFormat(path) || mayLackHeader(feed)) return this.hasKindOf(path, feed);
    const encoding = optionValue(feed, "encoding");
    const bytes = getState().files.get(path);
    if (encoding && bytes && isMisreadAs(encoding, bytes)) return false;
    return (await this.fit(path, feed, optionsText(feed, ["encoding"]))) !== null;
  }

  /** Whether all of the files have the same columns, when they are read with these options. */
  async areAlike(paths: string[], options: string): Promise<boolean> {
    if (new Set(paths.map(kindOf)).size > 1) return false;
    let first: string[] | undefined;
    for (const path of paths) {
      const columns = await this.columnsOf(path, options);
      if (!columns) return false;
      first ??= columns;
      if (!isExactFit(columnFit(columns, first))) return false;
    }
    return true;
  }

  /** Whether the file has the format of those that the feed reads. */
  private hasKindOf(path: string, { folder }: FolderFeed): boolean {
    let kinds = this.kindsByFolder.get(folder);
    if (!kinds) {
      const present = pathsOf(getState()).filter((each) => isWithin(each, folder));
      kinds = new Set(present.map(kindOf));
      this.kindsByFolder.set(folder, kinds);
    }
    return kinds.size === 0 || kinds.has(kindOf(path));
  }

  /** Null for a file that cannot be read. */
  private async columnsOf(path: string, options: string): Promise<string[] | null> {
    const format = dataFormat(path);
    if (!format) return null;
    const bytes = format === "csv" ? getState().files.get(path) : undefined;
    const header = bytes ? firstLine(bytes) : "";
    const key = JSON.stringify([header, options, bytes && needsEncoding(bytes)]);
    const known = this.columnsByHeader.get(key);
    if (known) return known;

    const text = headerQuery(path, { format, options });
    const { answer } = await call({ type: "sql", text }, { signal: this.signal });
    const outcome = answer?.at(-1);
    if (!outcome) return null;
    const columns = withoutRescued(outcome.columns);
    // Otherwise the first line is a title, or the file has no header.
    if (columns.every((name) => header.includes(name))) this.columnsByHeader.set(key, columns);
    return columns;
  }
}

/** Without a header, a file does not say what its columns are. */
function mayLackHeader(feed: FolderFeed): boolean {
  const header = optionValue(feed, "header");
  if (header !== undefined) return header.toLowerCase() === "false";
  return optionValue(feed, "schema") !== undefined;
}

function kindOf(path: string): string {
  return dataFormat(path) ?? extensionOf(path);
}

function firstLine(bytes: Uint8Array): string {
  return new TextDecoder().decode(bytes.subarray(0, MAX_HEADER_BYTES)).split(/\r?\n/)[0] ?? "";
}
