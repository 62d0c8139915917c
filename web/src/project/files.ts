// A project is a map from paths to bytes. Neither is ever changed in place, so whoever holds an
// older map (the engine, the browser's store) catches up by comparing identities.

export type Files = ReadonlyMap<string, Uint8Array>;

export interface Changes {
  written: Files;
  removed: string[];
}

export const NO_FILES: Files = new Map();
export const SETUP_FILE = "setup.sql";
export const LESSON_FILE = "lesson.md";

export function changesBetween(before: Files, after: Files): Changes {
  return {
    written: filterFiles(after, (path, bytes) => before.get(path) !== bytes),
    removed: [...before.keys()].filter((path) => !after.has(path)),
  };
}

export function withChanges(
  files: Files,
  { written = NO_FILES, removed = [] }: Partial<Changes>,
): Files {
  if (written.size === 0 && removed.length === 0) return files;
  const changed = new Map(files);
  for (const path of removed) changed.delete(path);
  for (const [path, bytes] of written) changed.set(path, bytes);
  return changed;
}

export function filterFiles(
  files: Files,
  keep: (path: string, bytes: Uint8Array) => boolean,
): Files {
  return new Map([...files].filter(([path, bytes]) => keep(path, bytes)));
}

export function moveFiles(files: Files, move: (path: string, bytes: Uint8Array) => string): Files {
  return new Map([...files].map(([path, bytes]) => [move(path, bytes), bytes]));
}

/** Tables, the catalog and the run history, which only the engine reads and writes. */
export function isLakehouse(path: string): boolean {
  return path.startsWith("lakehouse/");
}

export function userFiles(files: Files): Files {
  return filterFiles(files, (path) => !isLakehouse(path));
}

export function isSameBytes(first: Uint8Array, second: Uint8Array | undefined): boolean {
  if (first === second) return true;
  return first.length === second?.length && first.every((byte, index) => byte === second[index]);
}

export function encode(text: string): Uint8Array {
  return new TextEncoder().encode(text);
}

/** Null when the bytes are not UTF-8 text, since saving an edit would then damage them. */
export function decode(bytes: Uint8Array): string | null {
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    return null;
  }
}
