// Which files the project has, whether or not the page holds their bytes.

import { userFiles } from "../project/files";
import type { State } from "./store";

type Listed = Pick<State, "files" | "unread">;

export function pathsOf({ files, unread }: Listed): string[] {
  return [...new Set([...userFiles(files).keys(), ...unread.keys()])];
}

/** Undefined when there is no such file. */
export function sizeOf({ files, unread }: Listed, path: string): number | undefined {
  return files.get(path)?.length ?? unread.get(path);
}

export function hasFile(listed: Listed, path: string): boolean {
  return sizeOf(listed, path) !== undefined;
}
