// Python's copy of the project. It can write only the folders for data, so that no write is lost.

import type { PyodideInterface } from "pyodide";
import type { Changes } from "../../project/files";
import { folderOf } from "../../project/paths";
import { PROJECT_PATH } from "./places";

type FileSystem = PyodideInterface["FS"];

type Stream = FS.FSStream & { path?: string };

const DATA_FOLDERS = ["volumes", "dbfs", "Files"].map((name) => `${PROJECT_PATH}/${name}`);
/** The bits of a file's flags that are set if it was opened for writing. */
const WRITING = 0b11;

export class Mirror {
  readonly #fs: FileSystem;
  /** The files that Python may have changed. */
  readonly #touched = new Set<string>();

  constructor(fs: FileSystem) {
    this.#fs = fs;
    for (const folder of DATA_FOLDERS) fs.mkdirTree(folder);
    fs.chmod(PROJECT_PATH, 0o555);
    fs.chdir(PROJECT_PATH);
    this.#watch();
  }

  apply({ written, removed }: Changes): void {
    const untaken = [...this.#touched];
    Object.assign(this.#fs, { ignorePermissions: true });
    for (const path of removed) this.#remove(`${PROJECT_PATH}/${path}`);
    for (const [path, bytes] of written) this.#write(`${PROJECT_PATH}/${path}`, bytes);
    Object.assign(this.#fs, { ignorePermissions: false });
    this.#touched.clear();
    for (const path of untaken) this.#touched.add(path);
  }

  /** What Python has changed since the last call. */
  takeChanges(): Changes {
    const changes = { written: new Map<string, Uint8Array>(), removed: [] as string[] };
    for (const path of [...this.#touched].filter(isData)) {
      const inProject = path.slice(`${PROJECT_PATH}/`.length);
      if (this.#isFile(path)) changes.written.set(inProject, this.#fs.readFile(path));
      else changes.removed.push(inProject);
    }
    this.#touched.clear();
    return changes;
  }

  /** Python's calls of the system go through these functions of Emscripten's. */
  #watch(): void {
    const fs = this.#fs;
    const { write, close, unlink, rename } = { ...fs };
    const touch = (stream: Stream): void => {
      if (stream.flags & WRITING) this.#touched.add(stream.path ?? "");
    };
    fs.write = (stream, ...rest) => {
      touch(stream);
      return write(stream, ...rest);
    };
    fs.close = (stream) => {
      touch(stream);
      close(stream);
    };
    fs.unlink = (path) => {
      this.#touchAllIn(path);
      unlink(path);
    };
    fs.rename = (from, to) => {
      this.#touchAllIn(from);
      rename(from, to);
      this.#touchAllIn(to);
    };
  }

  #touchAllIn(path: string): void {
    const found = this.#fs.analyzePath(path);
    if (!found.exists) return;
    if (this.#isFile(found.path)) this.#touched.add(found.path);
    else for (const name of this.#namesIn(found.path)) this.#touchAllIn(`${found.path}/${name}`);
  }

  #isFile(path: string): boolean {
    return this.#fs.analyzePath(path).exists && !this.#fs.isDir(this.#fs.stat(path).mode);
  }

  #namesIn(folder: string): string[] {
    return this.#fs.readdir(folder).filter((name) => name !== "." && name !== "..");
  }

  #write(path: string, bytes: Uint8Array): void {
    this.#fs.mkdirTree(folderOf(path), isData(path) ? 0o755 : 0o555);
    this.#fs.writeFile(path, bytes, { canOwn: !isData(path) });
    this.#fs.chmod(path, isData(path) ? 0o644 : 0o444);
  }

  /** A folder of code goes with its last file. Left empty, it could still be imported. */
  #remove(path: string): void {
    if (!this.#isFile(path)) return;
    this.#fs.unlink(path);
    if (isData(path)) return;
    for (let up = folderOf(path); this.#namesIn(up).length === 0; up = folderOf(up))
      this.#fs.rmdir(up);
  }
}

function isData(path: string): boolean {
  return DATA_FOLDERS.some((folder) => path.startsWith(`${folder}/`));
}
