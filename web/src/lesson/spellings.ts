// An example's python/ folder holds the same lesson's code in Python. See docs/guide/lessons.md.

import { type Files, LESSON_FILE, decode, encode, filterFiles } from "../project/files";

const FOLDER = "python/";

export function sqlSpelling(example: Files): Files {
  return filterFiles(example, (path) => !path.startsWith(FOLDER));
}

/** Null for an example that has one spelling only. */
export function pythonSpelling(example: Files): Files | null {
  const inPython = filterFiles(example, (path) => path.startsWith(FOLDER));
  if (inPython.size === 0) return null;

  const files = new Map(sqlSpelling(example));
  let lesson = lessonText(files);
  for (const [source, bytes] of inPython) {
    const path = source.slice(FOLDER.length);
    const replaced = path.replace(/\.py$/, ".sql");
    files.delete(replaced);
    files.set(path, bytes);
    lesson = lesson.replaceAll(replaced, path);
  }
  return files.set(LESSON_FILE, encode(lesson));
}

export function lessonText(files: Files): string {
  const bytes = files.get(LESSON_FILE);
  return (bytes && decode(bytes)) ?? "";
}
