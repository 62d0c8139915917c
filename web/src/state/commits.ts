// Reads one file of a table's log: Delta's, or the journal that the browser keeps in its place.

import { parse, stringify } from "lossless-json";
import * as v from "valibot";
import { countOf, formatSize } from "../project/units";

export type LogFormat = "delta" | "journal";

export interface Commit {
  operation: string | null;
  /** In UTC, as ISO 8601 spells it. */
  timestamp: string | null;
  actions: Action[];
}

/** One line of Delta's commit, or one part of the journal's. */
export interface Action {
  /** As the file names it, such as `add`. */
  name: string;
  /** The data file that it is about, from the table's folder. */
  file: string | null;
  summary: string;
  /** All of it, indented. */
  json: string;
}

const FOLDERS = new Map<string | undefined, LogFormat>([
  ["_delta_log", "delta"],
  ["_journal", "journal"],
]);
/** Fields whose text is JSON again. */
const NESTED_JSON = ["stats", "schemaString"];

const Count = v.nullish(v.pipe(v.unknown(), v.transform(Number)));
const Vector = v.nullish(v.object({ cardinality: Count }));
const Named = v.array(v.object({ name: v.string() }));
/** What a summary is made of. Each kind of action has some of it. */
const Facts = v.object({
  path: v.nullish(v.string()),
  size: Count,
  stats: v.nullish(v.object({ numRecords: Count })),
  deletionVector: Vector,
  deleted: Vector,
  schemaString: v.nullish(v.object({ fields: Named })),
  columns: v.nullish(Named),
  minReaderVersion: Count,
  minWriterVersion: Count,
  appId: v.nullish(v.string()),
  operation: v.nullish(v.string()),
  timestamp: v.nullish(v.pipe(v.unknown(), v.transform(String))),
});
type Facts = Partial<v.InferOutput<typeof Facts>>;

export function formatOfLog(folderName: string): LogFormat | undefined {
  return FOLDERS.get(folderName);
}

/** The version that a file makes, if it is a commit. */
export function commitAt(path: string): { format: LogFormat; version: number } | null {
  const [, folder, digits] = /([^/]+)\/(\d{20})\.json$/.exec(path) ?? [];
  const format = FOLDERS.get(folder);
  return format ? { format, version: Number(digits) } : null;
}

/** Throws if the text is not JSON. */
export function parseCommit(text: string, format: LogFormat): Commit {
  return format === "delta" ? parseDelta(text) : parseJournal(text);
}

function parseDelta(text: string): Commit {
  const lines = text.split("\n").filter((line) => line.trim() !== "");
  const entries = lines.flatMap((line) => Object.entries(parseObject(line)));
  const { operation, timestamp } = factsOf(entries.find(([name]) => name === "commitInfo")?.[1]);
  const actions = entries.map(([name, content]) => actionOf(name, content));
  return {
    operation: operation ?? null,
    timestamp: timestamp ? new Date(Number(timestamp)).toJSON() : null,
    // Delta's paths are URIs.
    actions: actions.map((action) => ({
      ...action,
      file: action.file && decodeURIComponent(action.file),
    })),
  };
}

function parseJournal(text: string): Commit {
  const { metadata, added, removed, changes, ...own } = parseObject(text);
  const actions = [actionOf("commit", own)];
  if (metadata) actions.push(actionOf("metadata", metadata));
  for (const [name, files] of Object.entries({ removed, added, changes })) {
    if (Array.isArray(files)) actions.push(...files.map((file) => actionOf(name, file)));
  }
  const { operation = null, timestamp = null } = factsOf(own);
  return { operation, timestamp, actions };
}

/** `JSON.parse` would round a long id, or a BIGINT in the statistics. */
function parseObject(json: string): Record<string, unknown> {
  const parsed = parse(json, (key, value) =>
    NESTED_JSON.includes(key) && typeof value === "string" && value.startsWith('{"')
      ? parse(value)
      : value,
  );
  return v.parse(v.record(v.string(), v.unknown()), parsed);
}

/** An action of an unknown shape has no summary, and still shows its JSON. */
function factsOf(content: unknown): Facts {
  const { success, output } = v.safeParse(Facts, content);
  return success ? output : {};
}

function actionOf(name: string, content: unknown): Action {
  const facts = factsOf(content);
  const json = stringify(content, null, 2) ?? "";
  return { name, file: facts.path ?? null, summary: summaryOf(facts), json };
}

function summaryOf(facts: Facts): string {
  const rows = facts.stats?.numRecords;
  const deleted = (facts.deletionVector ?? facts.deleted)?.cardinality;
  const columns = facts.schemaString?.fields ?? facts.columns;
  const parts = [
    facts.operation,
    typeof rows === "number" && countOf(rows, "row"),
    deleted && `a deletion vector hides ${countOf(deleted, "row")}`,
    facts.size && formatSize(facts.size),
    columns?.map(({ name }) => name).join(", "),
    facts.minReaderVersion && `reader version ${facts.minReaderVersion}`,
    facts.minWriterVersion && `writer version ${facts.minWriterVersion}`,
    facts.appId,
  ];
  return parts.filter(Boolean).join(" · ");
}
