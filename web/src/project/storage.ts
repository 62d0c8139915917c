// Projects in IndexedDB. Each save is one transaction, so the store always holds a state that the
// project really had. Only the tab that opened a project last may save it.

import { type DBSchema, type IDBPDatabase, openDB } from "idb";
import * as v from "valibot";
import { type Files, NO_FILES, changesBetween } from "./files";
import { UNTITLED, tidyName } from "./names";
import { LessonProgress } from "./progress";
import { NOTHING_MISSING, type Project, type Workspace, randomId } from "./project";

const FORMAT_VERSION = 1;
const THIS_TAB = randomId();
const NO_PROJECT = "";

/** Chromium refuses a value of over 127 MB, but not one that refers to a blob. */
const BLOB_FROM_BYTES = 32 * 2 ** 20;

interface StoredFile {
  path: string;
  content: Uint8Array | Blob;
}

/** A project that was stored without these fields gets them when it is read. */
const DEFAULTS = { setupStopped: false, hasManualChanges: true, missing: NOTHING_MISSING };

type StoredProject = Omit<Project, keyof typeof DEFAULTS>;

interface Schema extends DBSchema {
  projects: { key: string; value: { project: StoredProject; owner: string; usedAt: number } };
  files: { key: [project: string, path: string]; value: StoredFile };
  lessonStarts: { key: string; value: StoredFile[] };
}

const STORES = ["projects", "files", "lessonStarts"] as const;

export interface ListedProject extends Pick<Project, "id" | "name"> {
  /** When it was last opened or changed, in milliseconds. */
  usedAt: number;
}

export class OpenElsewhere extends Error {}

const claims = new BroadcastChannel("lakeloom-claims");
let connection: Promise<IDBPDatabase<Schema>> | undefined;

function database(): Promise<IDBPDatabase<Schema>> {
  return (connection ??= openDB<Schema>("lakeloom", FORMAT_VERSION, {
    upgrade(created) {
      for (const store of STORES) created.createObjectStore(store);
    },
    // A newer release of the page, in another tab, is waiting to upgrade the store.
    blocking: () => void connection?.then((open) => open.close()),
  }));
}

/** Arrays sort after strings, so this spans every path. */
function filesOf(id: string): IDBKeyRange {
  return IDBKeyRange.bound([id], [id, []]);
}

/** The most recently used comes first. */
export async function listProjects(): Promise<ListedProject[]> {
  const records = await (await database()).getAll("projects");
  return records
    .sort((a, b) => b.usedAt - a.usedAt)
    .map(({ project, usedAt }) => ({ id: project.id, name: nameOf(project), usedAt }));
}

/** Reads a project, and takes the right to save it away from any other tab. */
export async function claimProject(id: string): Promise<Workspace | null> {
  const transaction = (await database()).transaction(STORES, "readwrite");
  const projects = transaction.objectStore("projects");
  const record = await projects.get(id);
  if (!record) return null;
  const [files, lessonStart] = await Promise.all([
    transaction.objectStore("files").getAll(filesOf(id)),
    transaction.objectStore("lessonStarts").get(id),
    projects.put({ ...record, owner: THIS_TAB, usedAt: Date.now() }, id),
    transaction.done,
  ]);
  claims.postMessage(id);
  return {
    project: completed(record.project),
    files: await fromStored(files),
    lessonStart: lessonStart ? await fromStored(lessonStart) : null,
  };
}

export function onClaimByAnotherTab(listener: (id: string) => void): void {
  claims.addEventListener("message", (event: MessageEvent<string>) => listener(event.data));
}

/** Writes what differs from `saved`, which is null for a project that was never stored. */
export async function saveProject(saved: Workspace | null, current: Workspace): Promise<void> {
  const { project, lessonStart } = current;
  const { id } = project;
  const transaction = (await database()).transaction(STORES, "readwrite");
  const projects = transaction.objectStore("projects");
  const files = transaction.objectStore("files");

  // The owner is checked inside the transaction, because a claim's broadcast may come too late.
  const owner = (await projects.get(id))?.owner;
  if (owner !== (saved ? THIS_TAB : undefined)) throw new OpenElsewhere();

  const { written, removed } = changesBetween(saved?.files ?? NO_FILES, current.files);
  await Promise.all([
    projects.put({ project, owner: THIS_TAB, usedAt: Date.now() }, id),
    ...removed.map((path) => files.delete([id, path])),
    ...toStored(written).map((file) => files.put(file, [id, file.path])),
    lessonStart &&
      lessonStart !== saved?.lessonStart &&
      transaction.objectStore("lessonStarts").put(toStored(lessonStart), id),
    transaction.done,
  ]);
}

/**
 * Chromium may count a write that it then refuses, and counts again only after a commit, for which
 * there now seems to be no room. A commit that only deletes needs none.
 */
export async function recountUsedSpace(): Promise<void> {
  await (await database()).delete("projects", NO_PROJECT);
}

export async function deleteProject(id: string): Promise<void> {
  const transaction = (await database()).transaction(STORES, "readwrite");
  await Promise.all([
    transaction.objectStore("projects").delete(id),
    transaction.objectStore("files").delete(filesOf(id)),
    transaction.objectStore("lessonStarts").delete(id),
    transaction.done,
  ]);
}

function completed(stored: StoredProject): Project {
  const progress = v.parse(LessonProgress, stored.progress);
  return { ...DEFAULTS, ...stored, name: nameOf(stored), progress };
}

function nameOf({ name }: StoredProject): string {
  return tidyName(name) || UNTITLED;
}

function toStored(files: Files): StoredFile[] {
  return Array.from(files, ([path, bytes]) => ({
    path,
    content: bytes.length < BLOB_FROM_BYTES ? bytes : new Blob([bytes as Uint8Array<ArrayBuffer>]),
  }));
}

async function fromStored(stored: StoredFile[]): Promise<Files> {
  const files = new Map<string, Uint8Array>();
  for (const { path, content } of stored) {
    files.set(
      path,
      content instanceof Blob ? new Uint8Array(await content.arrayBuffer()) : content,
    );
  }
  return files;
}
