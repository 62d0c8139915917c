// A project as text for a link's fragment: "<format version>.<base64url of deflated JSON>".

import { deflateSync, inflateSync, strFromU8, strToU8 } from "fflate";
import * as v from "valibot";
import { bundle, changesToLessonStart, unbundle } from "./bundle";
import { type Copy, tablesOf, withoutFiles, withoutTables } from "./copy";
import { type Files, userFiles } from "./files";
import { isCode, projectPath } from "./paths";
import { type Missing, type Workspace, newWorkspace } from "./project";

/** The files of version 2 are a bundle, which a page that reads only version 1 would misread. */
const FORMAT_VERSION = "2";
/** Keeps a link short enough to paste into a message. Code does not count against it. */
export const SHARED_DATA_BYTES = 64 * 1024;
/** Tables count as they are once deflated, because most of their bytes are repeated metadata. */
export const SHARED_TABLE_BYTES = 64 * 1024;
/** Tables that are larger than this are not even deflated. */
const MAX_RAW_TABLE_BYTES = 2 ** 20;
const MAX_UNPACKED_BYTES = 8 * 2 ** 20;
/** Makes fflate map each byte to one character, so that binary files survive JSON. */
const AS_BYTES = true;

const Payload = v.object({
  name: v.string(),
  clock: v.nullable(v.string()),
  files: v.array(v.tuple([v.string(), v.string()])),
});

type Payload = v.InferOutput<typeof Payload>;

export interface Link {
  packed: string;
  missing: Missing;
}

export function packLink(workspace: Workspace & Partial<Copy>): Link {
  const whole = { irreplaceable: [], ...workspace };
  const trimmed = withoutFiles(whole, dataOverBudget(whole));
  const copy = areSmall(tablesOf(trimmed.files)) ? trimmed : withoutTables(trimmed);

  const { name, clock, missing } = copy.project;
  const payload: Payload = { name, clock, files: asText(bundle(copy)) };
  const json = strToU8(JSON.stringify(payload));
  if (json.length > MAX_UNPACKED_BYTES) {
    throw new Error("This project has too much code for a link. Download it as a zip instead.");
  }
  const base64 = btoa(strFromU8(deflateSync(json, { level: 9 }), AS_BYTES));
  const urlSafe = base64.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
  return { packed: `${FORMAT_VERSION}.${urlSafe}`, missing };
}

export function unpackLink(packed: string): Workspace {
  const [version = "", urlSafe = ""] = packed.split(".");
  if (Number(version) > Number(FORMAT_VERSION)) {
    throw new Error("This link was made by a newer Lakeloom than this page.");
  }
  const { name, clock, files } = readPayload(urlSafe);
  const workspace = unbundle(files) ?? newWorkspace(files, { name, clock });
  return { ...workspace, project: { ...workspace.project, trusted: false } };
}

function readPayload(urlSafe: string): Omit<Payload, "files"> & { files: Files } {
  try {
    const deflated = strToU8(atob(urlSafe.replaceAll("-", "+").replaceAll("_", "/")), AS_BYTES);
    const json = inflateSync(deflated, { out: new Uint8Array(MAX_UNPACKED_BYTES) });
    const { name, clock, files } = v.parse(Payload, JSON.parse(strFromU8(json)));
    const unpacked = files.map(
      ([path, text]) => [projectPath(path), strToU8(text, AS_BYTES)] as const,
    );
    return { name, clock, files: new Map(unpacked) };
  } catch (cause) {
    throw new Error("This link is damaged. It may have been cut short when it was copied.", {
      cause,
    });
  }
}

function asText(files: Files): Payload["files"] {
  return Array.from(files, ([path, bytes]) => [path, strFromU8(bytes, AS_BYTES)]);
}

function areSmall(tables: Files): boolean {
  const rawBytes = [...tables.values()].reduce((sum, bytes) => sum + bytes.length, 0);
  if (rawBytes > MAX_RAW_TABLE_BYTES) return false;
  return deflateSync(strToU8(JSON.stringify(asText(tables)))).length <= SHARED_TABLE_BYTES;
}

/** The smallest data files go in first, so that as many as possible fit. */
function dataOverBudget(workspace: Workspace): string[] {
  const sizes = new Map<string, number>();
  const { written: firstVersions } = changesToLessonStart(workspace);
  for (const [path, bytes] of [...userFiles(workspace.files), ...firstVersions]) {
    if (!isCode(path)) sizes.set(path, (sizes.get(path) ?? 0) + bytes.length);
  }
  let used = 0;
  return [...sizes]
    .sort(([, a], [, b]) => a - b)
    .filter(([, size]) => (used += size) > SHARED_DATA_BYTES)
    .map(([path]) => path);
}
