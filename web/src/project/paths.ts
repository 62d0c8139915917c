export type DataFormat = "csv" | "json" | "parquet" | "excel";

const DATA_FORMATS = new Map<string, DataFormat>([
  ["csv", "csv"],
  ["tsv", "csv"],
  ["json", "json"],
  ["jsonl", "json"],
  ["ndjson", "json"],
  ["parquet", "parquet"],
  ["xlsx", "excel"],
  ["xls", "excel"],
]);

export function baseName(path: string): string {
  return path.slice(path.lastIndexOf("/") + 1);
}

export function folderOf(path: string): string {
  return path.slice(0, Math.max(0, path.lastIndexOf("/")));
}

export function stemOf(path: string): string {
  return baseName(path).replace(/\.[^.]*$/, "");
}

export function extensionOf(path: string): string {
  return baseName(path)
    .slice(stemOf(path).length + 1)
    .toLowerCase();
}

/** The name that a gzipped file has inside. */
export function unpackedName(path: string): string {
  return path.replace(/\.gz$/i, "");
}

export function dataFormat(path: string): DataFormat | undefined {
  return DATA_FORMATS.get(extensionOf(unpackedName(path)));
}

/** Whether a data file's bytes are no text, and so have no encoding. */
export function isBinaryData(path: string): boolean {
  const format = dataFormat(path);
  return format === "parquet" || format === "excel";
}

/** A script, a notebook, or an archive of notebooks. */
export function isRunnable(path: string): boolean {
  return ["sql", "py", "ipynb", "dbc"].includes(extensionOf(path));
}

export function isCode(path: string): boolean {
  return ["sql", "py", "ipynb", "yml", "yaml", "md"].includes(extensionOf(path));
}

/** The `.dbc` archive that a path names or leads into. */
export function archiveOf(path: string): string | undefined {
  return /^.*?\.dbc(?=\/|$)/i.exec(path)?.[0];
}

export function isWithin(path: string, fileOrFolder: string): boolean {
  return path === fileOrFolder || path.startsWith(`${fileOrFolder}/`);
}

/** The name itself, or the first of `name_2`, `name_3` and so on that is not taken. */
export function freeName(wanted: string, isTaken: (name: string) => boolean): string {
  let name = wanted;
  for (let copy = 2; isTaken(name); copy++) name = `${wanted}_${copy}`;
  return name;
}

/** Likewise for a file, whose number goes before its extension. */
export function freePath(wanted: string, isTaken: (path: string) => boolean): string {
  const extension = /(\.[^./]*)?(\.gz)?$/i.exec(wanted)?.[0] ?? "";
  const stem = wanted.slice(0, wanted.length - extension.length);
  return freeName(stem, (name) => isTaken(name + extension)) + extension;
}

/** Joins and tidies parts that came from outside. The result cannot leave the project. */
export function projectPath(...parts: string[]): string {
  const path = parts.join("/");
  const names = path.split(/[/\\]/).filter((name) => name !== "" && name !== ".");
  if (names.includes("..") || /\p{Cc}/u.test(path)) {
    throw new Error(`“${path}” is not a path inside the project.`);
  }
  return names.join("/").replace(/^Volumes\//, "volumes/");
}

/** Whether it names a file inside the project, on any operating system. */
export function isProjectPath(path: string): boolean {
  return path.split(/[/\\]/).every((name) => !/^\.{0,2}$|\p{Cc}/u.test(name));
}

/** The path by which pipeline code reads a file of the project. */
export function codePath(path: string): string {
  return path.replace(/^volumes\//, "/Volumes/");
}
