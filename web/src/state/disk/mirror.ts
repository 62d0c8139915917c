// Keeps the store's files in step with the disk. The page holds few of them, and changes a file only
// if it is still the version that the page last saw.

import {
  type Expected,
  type Listing,
  type Version,
  deleteFile,
  getFile,
  isConflict,
  listFiles,
  putFile,
} from "../../project/disk";
import { type Files, changesBetween, withChanges } from "../../project/files";
import { MAX_EDITED_BYTES, MAX_FILE_BYTES } from "../../project/limits";
import { queue } from "../../project/queue";
import { SETTINGS_FILES } from "../../project/settings";
import { formatSize } from "../../project/units";
import { closeFiles } from "../focus";
import { hasFile } from "../listing";
import { messageOf } from "../notices";
import { type State, getState, setState, useStore } from "../store";
import { validateAfterChange } from "../validation";

const TYPING_PAUSE_MS = 200;

const inTurn = queue();
/** What the disk had of each file that the page holds. Where the store differs, it is unsaved. */
const seen = new Map<string, Version>();
let lastListing: string | undefined;

export function keepSaving(): void {
  let pause: ReturnType<typeof setTimeout> | undefined;
  useStore.subscribe((state, before) => {
    if (state.files === before.files || unsavedPaths().size === 0) return;
    if (state.saving.state === "saved") setState({ saving: { state: "saving" } });
    clearTimeout(pause);
    pause = setTimeout(() => void save(), TYPING_PAUSE_MS);
  });
  addEventListener("beforeunload", (event) => {
    if (unsavedPaths().size > 0) event.preventDefault();
  });
}

/** The paths in `overwrite` are changed whatever the disk holds. */
export function save(overwrite: string[] = []): Promise<void> {
  return inTurn(async () => {
    const { written, removed } = changesBetween(seenFiles(), getState().files);
    const expected = (path: string): Expected =>
      overwrite.includes(path) ? "anything" : (seen.get(path) ?? "nothing");
    const failures = new Map<string, unknown>();
    for (const [path, bytes] of written) {
      await putFile(path, bytes, expected(path)).then(
        (version) => seen.set(path, version),
        (error) => failures.set(path, error),
      );
    }
    // A file that was moved must not leave its old place before it is in the new one.
    for (const path of failures.size === 0 ? removed : []) {
      await deleteFile(path, expected(path)).then(
        () => seen.delete(path),
        (error) => failures.set(path, error),
      );
    }
    setState({ saving: savingAfter(failures) });
  });
}

export function load(paths: string[]): Promise<void> {
  return inTurn(async () => {
    const { unread } = getState();
    const wanted = paths.filter((path) => unread.has(path));
    if (wanted.reduce((sum, path) => sum + (unread.get(path) ?? 0), 0) > MAX_FILE_BYTES) {
      const most = formatSize(MAX_FILE_BYTES);
      throw new Error(`The page handles up to ${most} at a time. Use a terminal or file manager.`);
    }
    const versions = await getFiles(wanted);
    const stillUnread = new Map(unread);
    for (const path of wanted) stillUnread.delete(path);
    adopt(new Map([...seen, ...versions]), stillUnread);
  });
}

/** Saves, and then takes up what has changed on disk. Only the files in use stay in the page. */
export async function refresh(overwrite?: string[]): Promise<Listing> {
  await save(overwrite);
  return inTurn(async () => {
    const listing = await listFiles();
    const { openFiles } = getState();
    const isInUse = (path: string): boolean =>
      SETTINGS_FILES.includes(path) || (openFiles.includes(path) && seen.has(path));
    const kept = listing.files.filter(
      ({ path, size }) => isInUse(path) && size <= MAX_EDITED_BYTES,
    );
    const versions = await getFiles(kept.map(({ path }) => path));
    adopt(versions, new Map(listing.files.map(({ path, size }) => [path, size])));

    const listed = JSON.stringify(listing);
    if (lastListing !== undefined && listed !== lastListing) validateAfterChange();
    lastListing = listed;
    return listing;
  });
}

export async function discardUnsaved(): Promise<void> {
  await inTurn(() => Promise.resolve(setState({ files: seenFiles() })));
  await refresh();
}

/** Makes these the files that the page holds, and the rest of `sizes` unread. Unsaved edits stay. */
function adopt(versions: Map<string, Version>, sizes: Map<string, number>): void {
  const unsaved = unsavedPaths();
  const before = seenFiles();
  for (const path of seen.keys()) if (!versions.has(path) && !unsaved.has(path)) seen.delete(path);
  for (const [path, version] of versions) {
    if (!unsaved.has(path) && seen.get(path)?.etag !== version.etag) seen.set(path, version);
  }
  setState(({ files }) => ({
    files: withChanges(files, changesBetween(before, seenFiles())),
    unread: new Map([...sizes].filter(([path]) => !seen.has(path) && !unsaved.has(path))),
  }));
  closeFiles((path) => !hasFile(getState(), path));
}

async function getFiles(paths: string[]): Promise<Map<string, Version>> {
  const versions = new Map<string, Version>();
  for (const path of paths) {
    const version = await getFile(path);
    if (version) versions.set(path, version);
  }
  return versions;
}

function seenFiles(): Files {
  return new Map([...seen].map(([path, { bytes }]) => [path, bytes]));
}

function unsavedPaths(): Set<string> {
  const { written, removed } = changesBetween(seenFiles(), getState().files);
  return new Set([...written.keys(), ...removed]);
}

function savingAfter(failures: Map<string, unknown>): State["saving"] {
  const [first] = failures;
  if (!first) return { state: unsavedPaths().size > 0 ? "saving" : "saved" };
  const conflicts = [...failures.keys()].filter((path) => isConflict(failures.get(path)));
  const reason =
    conflicts.length > 0
      ? `Another program has changed ${conflicts.join(", ")}, so your change is not saved.`
      : `${first[0]} is not saved: ${messageOf(first[1])}`;
  return { state: "failed", reason, conflicts };
}
