// Reads uploads, and puts each file where it belongs.

import { Stopped } from "../engine/engine";
import { asProject } from "../project/archive";
import { type Files, moveFiles } from "../project/files";
import {
  baseName,
  extensionOf,
  folderOf,
  freePath,
  isCode,
  projectPath,
  stemOf,
} from "../project/paths";
import { readSettings } from "../project/settings";
import { countOf } from "../project/units";
import { type Upload, readUploads, usualFolder } from "../project/uploads";
import { lastParts } from "./datasets";
import { apply, applyWithUndo, refuseIfTaken } from "./editing";
import { type FolderFeed, feedsCovering } from "./feeds";
import { openFile } from "./focus";
import { host } from "./host";
import { hasFile } from "./listing";
import { Matcher } from "./matching";
import { reportError } from "./notices";
import { type State, type Uploading, getState, setState, useStore } from "./store";
import { catchUp } from "./validation";

/** A large zip gives files faster than the page can be drawn. */
const REDRAW_MS = 100;

/** A file that was kept out of a table's folder, because it does not belong to that table. */
interface Misfit {
  path: string;
  feed: FolderFeed;
}

export function defaultUploadFolder({ files }: State): string {
  const { catalog = "main", schema = "default" } = readSettings(files) ?? {};
  return `volumes/${catalog}/${schema}/uploads`;
}

export function uploadFolderOf(state: State): string {
  return projectPath(state.project.uploadFolder ?? defaultUploadFolder(state));
}

/**
 * A whole project opens as one. Anything else goes into `folder`, or where such files belong.
 * The uploads may still be on their way, because a dropped folder takes time to list.
 */
export async function upload(listed: Upload[] | Promise<Upload[]>, folder?: string): Promise<void> {
  const project = await whileUploading(async (signal) => {
    const uploads = await listed;
    const read = await readShowingProgress(uploads, signal);
    const [first] = uploads;
    if (!first || read.size === 0) throw new Error("There are no files in that upload.");

    const mayBeProject =
      read.size > 1 || (extensionOf(first.name) === "dbc" && !host.hasOneProject);
    const files = folder === undefined && mayBeProject && asProject(read);
    const [top = ""] = projectPath(first.relativePath ?? first.name).split("/");
    if (files) return { files, name: stemOf(top) };
    await addFiles(read, folder, signal);
    return null;
  });
  if (project) await host.openProject(project.files, project.name);
}

/** Shows how far the reading is. Fails with `Stopped` if it is cancelled or the project is left. */
export function readWithProgress(uploads: Upload[]): Promise<Files> {
  return whileUploading((signal) => readShowingProgress(uploads, signal));
}

/** Ties work to the project that is open now, so that no file can land in another. */
async function whileUploading<T>(work: (signal: AbortSignal) => Promise<T>): Promise<T> {
  const { session, project, uploading: other } = getState();
  if (other) throw new Error(`Wait until ${other.name} has been read, or cancel that upload.`);

  const abort = new AbortController();
  const cancel = (): void => abort.abort(new Stopped());
  const cancelled = new Promise<never>((_, reject) => {
    abort.signal.onabort = () => reject(new Stopped());
  });
  const unsubscribe = useStore.subscribe((state) => {
    if (abort.signal.aborted || (state.session === session && state.phase === "open")) return;
    cancel();
    reportError(`The upload was stopped, because “${project.name}” was closed. Upload it again.`);
  });
  setState({ uploading: { name: "the upload", filesRead: 0, fileCount: null, cancel } });
  try {
    return await Promise.race([work(abort.signal), cancelled]);
  } finally {
    unsubscribe();
    setState({ uploading: null });
  }
}

function readShowingProgress(uploads: Upload[], signal: AbortSignal): Promise<Files> {
  const show = (changes: Partial<Uploading>): void => {
    signal.throwIfAborted();
    setState(({ uploading }) => ({ uploading: uploading && { ...uploading, ...changes } }));
  };
  if (uploads.length === 1) show({ name: uploads[0]!.name });
  let lastShown = -Infinity;
  return readUploads(uploads, (filesRead, fileCount) => {
    if (performance.now() - lastShown < REDRAW_MS) return;
    lastShown = performance.now();
    show({ filesRead, fileCount });
  });
}

async function addFiles(
  read: Files,
  folder: string | undefined,
  signal: AbortSignal,
): Promise<void> {
  const dataFolder = folder ?? uploadFolderOf(getState());
  const aimed = moveFiles(read, (path, bytes) =>
    projectPath(folder ?? usualFolder(path, bytes, dataFolder), path),
  );
  await host.load?.([...aimed.keys()]);
  signal.throwIfAborted();
  refuseIfTaken([...aimed.keys()].filter((path) => !hasFile(getState(), path)));

  // Dropping a file on a folder says where it goes. The upload folder may have been long forgotten.
  const misfits =
    folder === undefined ? await findMisfits(aimed, signal) : new Map<string, Misfit>();
  signal.throwIfAborted();
  const written = moveFiles(aimed, (path) => misfits.get(path)?.path ?? path);
  const [misfit] = misfits.values();
  applyWithUndo({ written }, describeAdded(written) + describeMisfits(misfit, misfits.size));
  const [first = ""] = written.keys();
  setState({ sidebarTab: "files" });
  openFile(misfit?.path ?? first);
}

/** The new files that would be read by a table which they do not fit, by where they were to go. */
async function findMisfits(aimed: Files, signal: AbortSignal): Promise<Map<string, Misfit>> {
  const data = [...aimed].filter(([path]) => !isCode(path) && !hasFile(getState(), path));
  if (data.length > 0 && getState().graph === null) await catchUp();
  signal.throwIfAborted();
  const state = getState();
  const aside = unreadFolder(state);
  const suspects = new Map<string, Misfit>();
  const staged = new Map<string, Uint8Array>();
  for (const [path, bytes] of data) {
    const [feed] = feedsCovering(state, path);
    if (!feed || aside === undefined) continue;
    const isTaken = (each: string): boolean =>
      hasFile(state, each) || aimed.has(each) || staged.has(each);
    const place = freePath(projectPath(aside, baseName(path)), isTaken);
    suspects.set(path, { path: place, feed });
    staged.set(place, bytes);
  }

  // The engine reads only the project's files, so they wait where no table will see them.
  apply({ written: staged });
  try {
    const matcher = new Matcher(signal);
    for (const [target, { path, feed }] of suspects) {
      if (await matcher.belongsTo(path, feed)) suspects.delete(target);
    }
    return suspects;
  } finally {
    if (getState().session === state.session) apply({ removed: [...staged.keys()] });
  }
}

/** A folder for uploads that no table reads. */
function unreadFolder(state: State): string | undefined {
  const usual = defaultUploadFolder(state);
  const candidates = [usual, `${folderOf(usual)}/unsorted`, "unsorted"];
  return candidates.find((folder) => feedsCovering(state, folder).length === 0);
}

function describeAdded(written: Files): string {
  const paths = [...written.keys()];
  const [first = ""] = paths;
  const added =
    paths.length === 1
      ? `${baseName(first)} to ${folderOf(first) || "the project"}`
      : countOf(paths.length, "file");
  const replaced = paths.filter((path) => hasFile(getState(), path)).length;
  return `Added ${added}${replaced > 0 ? `, replacing ${countOf(replaced, "file")}` : ""}.`;
}

function describeMisfits(first: Misfit | undefined, count: number): string {
  if (!first) return "";
  const what = count === 1 ? `${baseName(first.path)} is` : `${countOf(count, "file")} are`;
  const table = lastParts(first.feed.dataset, 1);
  return ` ${what} unlike the files of ${table}, and stayed out of ${first.feed.folder}.`;
}
