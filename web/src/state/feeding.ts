// Gives data files to tables: a new table a folder of its own, and a later file to that folder.

import type { ColumnFit } from "../project/columnFit";
import { forReaderOf } from "../project/encodings";
import { encode, isLakehouse, isSameBytes } from "../project/files";
import {
  baseName,
  isBinaryData,
  folderOf,
  freeName,
  freePath,
  isWithin,
  projectPath,
  stemOf,
  unpackedName,
} from "../project/paths";
import { countOf } from "../project/units";
import { type Reader, plainName, streamingTableSql } from "../sql/dataFiles";
import { encodingOf } from "../sql/optionList";
import { findNode, lastParts } from "./datasets";
import { applyWithUndo, loadFiles, moveWithUndo } from "./editing";
import {
  type FolderFeed,
  feedsCovering,
  isInUse,
  isUnused,
  optionValue,
  readerOptionsOf,
} from "./feeds";
import { openFile, selectOwnDataset } from "./focus";
import { pathsOf } from "./listing";
import { Matcher } from "./matching";
import { type State, getState } from "./store";
import { defaultUploadFolder, uploadFolderOf } from "./uploading";

/** A table that a file could be added to. */
export interface Offer {
  feed: FolderFeed;
  fit: ColumnFit;
  /** A file of that table with the very same content. */
  twin: string | undefined;
}

/** Writes a table that reads a whole folder, so that it takes the next day's file too. */
export async function createStreamingTable(path: string, reader: Reader): Promise<void> {
  const staysInPlace = await isInOwnFolder(path, reader);
  const carried = staysInPlace ? undefined : (await loadFiles([path])).get(path);
  const state = getState();
  const folder = staysInPlace ? folderOf(path) : newFolderFor(state, path);

  const fileFor = (name: string): string => projectPath(sourceFolder(state), `${name}.sql`);
  // The prefix also keeps a name from being a keyword or starting with a digit.
  const name = freeName(
    `bronze_${plainName(baseName(folder))}`,
    (each) => isOccupied(state, fileFor(each)) || findNode(state, each) !== undefined,
  );
  const written = new Map([[fileFor(name), encode(streamingTableSql(name, folder, path, reader))]]);
  const created = `${name} reads every file in ${folder}`;

  const target = projectPath(folder, visibleName(path));
  if (!carried) {
    applyWithUndo({ written }, `${created}.`);
  } else if (isInUse(state, path)) {
    written.set(target, carried);
    applyWithUndo({ written }, `${created}, which has a copy of ${baseName(path)}.`);
  } else {
    written.set(target, carried);
    moveWithUndo(new Map([[path, target]]), written, `${created}. ${baseName(path)} moved there.`);
  }
  openFile(fileFor(name));
  selectOwnDataset(name);
}

export async function findOffers(
  path: string,
  options: string,
  feeds: FolderFeed[],
  signal: AbortSignal,
): Promise<Offer[]> {
  const matcher = new Matcher(signal);
  const offers: Offer[] = [];
  for (const feed of feeds) {
    if (offers.some((offer) => offer.feed.folder === feed.folder)) continue;
    const fit = await matcher.fit(path, feed, options);
    if (fit) offers.push({ feed, fit, twin: twinIn(feed, path) });
  }
  return offers;
}

/** The other files in the file's folder that nothing reads, and that fit the table just as it does. */
export async function findCompanions(
  path: string,
  { feed, fit }: Offer,
  signal: AbortSignal,
): Promise<string[]> {
  const state = getState();
  const matcher = new Matcher(signal);
  const companions: string[] = [];
  for (const other of pathsOf(state)) {
    if (other === path || folderOf(other) !== folderOf(path) || !isUnused(state, other)) continue;
    const fitsAlike = JSON.stringify(await matcher.fit(other, feed)) === JSON.stringify(fit);
    if (fitsAlike && !twinIn(feed, other)) companions.push(other);
  }
  return companions;
}

/** Moves files into a table's folder, under names that the table has not read yet. */
export async function addToTable(paths: string[], feed: FolderFeed): Promise<void> {
  const files = await loadFiles(paths);
  const state = getState();
  const taken = new Set([...pathsOf(state), ...state.ingested.flatMap((each) => each.files)]);
  const expected = optionValue(feed, "encoding") ?? "utf-8";
  const moves = new Map<string, string>();
  const written = new Map<string, Uint8Array>();
  let converted = 0;
  for (const [path, bytes] of files) {
    const target = freePath(projectPath(feed.folder, visibleName(path)), (each) => taken.has(each));
    const actual = encodingOf(readerOptionsOf(state, path)) ?? "utf-8";
    const readable = isBinaryData(path) ? bytes : forReaderOf(expected, bytes, actual);
    if (readable !== bytes) converted++;
    taken.add(target);
    moves.set(path, target);
    written.set(target, readable);
  }
  const [first = ""] = written.keys();
  const what = written.size === 1 ? baseName(first) : countOf(written.size, "file");
  const sentences = [
    `Moved ${what} to ${feed.folder}.`,
    converted > 0 && `Saved ${countOf(converted, "file")} as UTF-8, which the table can read.`,
    `Press Run to update ${lastParts(feed.dataset, 1)}.`,
  ];
  moveWithUndo(moves, written, sentences.filter(Boolean).join(" "));
}

/** Whether the file's folder holds nothing but its like, and is not where all uploads arrive. */
async function isInOwnFolder(path: string, reader: Reader): Promise<boolean> {
  const state = getState();
  const folder = folderOf(path);
  const takesUploads = [uploadFolderOf(state), defaultUploadFolder(state)].some((each) =>
    isWithin(each, folder),
  );
  const isInsideVolume = /^volumes(\/[^/]+){4}/.test(folder);
  if (folder === "" || (takesUploads && !isInsideVolume)) return false;
  if (visibleName(path) !== baseName(path)) return false;
  const contents = pathsOf(state).filter((each) => isWithin(each, folder));
  return contents.length === 1 || new Matcher().areAlike(contents, reader.options);
}

/** A folder named after the file, as near to it as can be without another table reading it. */
function newFolderFor(state: State, path: string): string {
  let parent = folderOf(path);
  while (parent !== "" && feedsCovering(state, parent).length > 0) parent = folderOf(parent);
  const wanted = projectPath(parent, plainName(stemOf(unpackedName(path))));
  return freeName(wanted, (each) => isOccupied(state, each));
}

function sourceFolder({ graph }: State): string {
  // A first transformations/ folder would hide the sources of a project that has none.
  const source = graph?.files[0] ?? "transformations/";
  return source.startsWith("transformations/") ? "transformations" : folderOf(source);
}

function isOccupied(state: State, path: string): boolean {
  return isLakehouse(`${path}/`) || pathsOf(state).some((each) => isWithin(each, path));
}

/** The readers of a folder pass over names that start with `_` or a dot. */
function visibleName(path: string): string {
  return baseName(path).replace(/^[._]+/, "");
}

function twinIn({ folder }: FolderFeed, path: string): string | undefined {
  const { files } = getState();
  const bytes = files.get(path);
  for (const [other, otherBytes] of files) {
    if (isWithin(other, folder) && isSameBytes(otherBytes, bytes)) return other;
  }
  return undefined;
}
