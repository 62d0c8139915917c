// The files of a project on disk.

import { Refused, ask } from "./server";

export interface Listing {
  name: string;
  files: { path: string; size: number; modified: number }[];
}

export interface Version {
  bytes: Uint8Array;
  etag: string;
}

/** What a change expects to find: the version with this ETag, no file, or anything. */
export type Expected = Pick<Version, "etag"> | "nothing" | "anything";

export async function listFiles(): Promise<Listing> {
  return (await (await ask("project")).json()) as Listing;
}

/** Null when there is no such file. */
export async function getFile(path: string): Promise<Version | null> {
  const response = await ask(routeOf(path)).catch(nullIfMissing);
  return response && versionOf(new Uint8Array(await response.arrayBuffer()), response);
}

export async function putFile(
  path: string,
  bytes: Uint8Array,
  expected: Expected,
): Promise<Version> {
  const body = new Blob([bytes as Uint8Array<ArrayBuffer>]);
  const response = await ask(routeOf(path), { method: "PUT", body, headers: condition(expected) });
  return versionOf(bytes, response);
}

export async function deleteFile(path: string, expected: Expected): Promise<void> {
  await ask(routeOf(path), { method: "DELETE", headers: condition(expected) }).catch(nullIfMissing);
}

/** Whether a change failed because the disk did not hold what was expected. */
export function isConflict(error: unknown): boolean {
  return error instanceof Refused && error.status === 412;
}

function routeOf(path: string): string {
  return `files/${path.split("/").map(encodeURIComponent).join("/")}`;
}

function versionOf(bytes: Uint8Array, { headers }: Response): Version {
  return { bytes, etag: headers.get("ETag") ?? "" };
}

function condition(expected: Expected): HeadersInit {
  if (expected === "anything") return {};
  return expected === "nothing" ? { "If-None-Match": "*" } : { "If-Match": expected.etag };
}

function nullIfMissing(error: unknown): null {
  if (error instanceof Refused && error.status === 404) return null;
  throw error;
}
