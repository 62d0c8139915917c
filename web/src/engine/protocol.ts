// The messages of the engine, as core/src/protocol/ reads and writes them.

import type { CellRange } from "../project/cellRanges";

/** What every request may carry. */
export interface Options {
  /** Overrides `configuration` in pipeline.yml. */
  conf?: Record<string, string>;
  /** Fixes the clock, such as "2025-01-31 09:00:00". */
  now?: string;
}

/** Each request's fields and its answer. Paths are relative to the project. */
export interface Calls {
  /** Resolves the graph and writes nothing. With errors, it still holds what could be resolved. */
  validate: { request: object; answer: Graph };
  /** One update. Events arrive while it runs. */
  run: { request: Selection; answer: Report };
  /** Runs statements in a new session, and stops at the first that fails. */
  sql: { request: { text: string; max_rows?: number }; answer: Outcome[] };
  /** Runs a script or notebook, in SQL or Python. */
  exec: { request: { path: string; max_rows?: number } & ScriptOptions; answer: Outcome[] };
  /** Writes a query's rows to a file of the project. No text in a CSV is a spreadsheet formula. */
  export: { request: { query: string; format: "csv" | "parquet"; path: string }; answer: null };
  /** How a data file is read. The diagnostics are those that reading it gives. */
  detect: { request: { path: string }; answer: Detected[] };
  catalog: { request: object; answer: CatalogListing };
  /** Every update, oldest first. */
  history: { request: object; answer: Report[] };
  ingested: { request: object; answer: Ingested[] };
  /** Drops the pipeline's datasets, and names them. */
  destroy: { request: object; answer: string[] };
}

export type Request<K extends keyof Calls> = { type: K } & Options & Calls[K]["request"];

/** `answer` is null when the request failed before it had one. */
export interface Response<K extends keyof Calls> {
  answer: Calls[K]["answer"] | null;
  diagnostics: Diagnostic[];
}

export interface Selection {
  refresh?: string[];
  full_refresh?: string[];
  full_refresh_all?: boolean;
}

export interface ScriptOptions {
  /** Values that take the place of a notebook's variables and widgets. */
  set?: Record<string, string>;
  /** Executes only these. */
  cells?: CellRange[];
}

/** Lines and columns count from 1, and columns count UTF-16 code units. The end is exclusive. */
export interface Position {
  path: string;
  /** In an .ipynb file, lines count from the top of this cell. */
  cell: number | null;
  line: number;
  column: number;
  end_line: number;
  end_column: number;
}

export interface Diagnostic {
  severity: "error" | "warning" | "note";
  /** Such as "syntax", or "python" for an exception. */
  kind: string;
  message: string;
  help: string[];
  remedies: Remedy[];
  position: Position | null;
  /** The whole diagnostic as the terminal shows it, without colour. */
  rendered: string;
  /** `rendered` without the remedies, which the page shows as buttons. */
  excerpt: string;
}

/** A way out of a problem. `text` is a phrase that names neither a command nor a button. */
export type Remedy = { text: string } & (
  | { type: "full_refresh"; dataset: string }
  | { type: "refresh"; dataset: string }
  | { type: "run" }
  | { type: "destroy" }
  | { type: "start_from_example" }
  /** With no `path`, the user has yet to choose or write the script. */
  | { type: "execute"; path: string | null }
  | { type: "set_parameter"; key: string; example: string | null }
  | { type: "set_variable"; name: string }
  | { type: "choose_cells" }
  /** An argument of `read_files`, such as "encoding => 'windows-1252'". */
  | { type: "read_option"; option: string }
);

export interface Column {
  name: string;
  /** As Spark's `typeof` spells it. */
  type: string;
}

export interface Outcome {
  /** What a statement without rows did, such as "Inserted 3 rows into main.raw.orders". */
  message: string | null;
  columns: Column[];
  /** Values as `CAST(x AS STRING)` gives them, up to `max_rows`. */
  rows: (string | null)[][];
  total_rows: number;
  /** Text that a Python cell printed. Such an outcome has nothing else to show. */
  printed?: string;
}

/** Such as "Separator", "its values are separated by semicolons", "sep => ';'". */
export interface Detected {
  label: string;
  value: string;
  /** What Databricks would need to read the file in the same way. */
  option: string | null;
}

export type DatasetKind =
  "streaming_table" | "materialized_view" | "materialized_lake_view" | "temporary_view" | "view";

export interface Graph {
  pipeline: string;
  /** The source files that were read. */
  files: string[];
  /** Every node comes after the nodes that it reads. */
  nodes: GraphNode[];
}

export interface GraphNode {
  /** `catalog.schema.name`, or the path of files as the code spells it. */
  name: string;
  /** "table" and "files" are sources outside the pipeline. */
  kind: DatasetKind | "table" | "files";
  comment: string | null;
  /** Null for a source, and for a lake view, whose definition lives in the catalog. */
  position: Position | null;
  /** The SQL behind a dataset that is defined in Python. */
  sql: string | null;
  /** The name that SQL outside the pipeline reads it by. Null for temporary views and files. */
  table: string | null;
  /** Empty when the node has an error. `sources` are columns of the nodes that it reads directly. */
  columns: (Column & { sources: { node: string; column: string }[] })[];
  inputs: { node: string; flow: string; streaming: boolean }[];
  expectations: { name: string; action: Action; condition: string }[];
  /** Type 2 tables also have the columns `__START_AT` and `__END_AT`. */
  cdc: { scd_type: 1 | 2; keys: string[] } | null;
  /** Each place where its code reads files. */
  readers: FileReader[];
}

/** One call of `read_files`, or the like. Paths are relative to the project. */
export interface FileReader {
  /** The name of the node that stands for the files. */
  source: string;
  /** Set when every file below a folder is read, also those that come later. */
  folder: string | null;
  /** The files that are read, when there is no `folder`. */
  files: string[];
  options: [name: string, value: string][];
}

export type Action = "warn" | "drop" | "fail";
export type Refresh = "none" | "incremental" | "full";

export interface Report {
  id: string;
  pipeline: string;
  status: "completed" | "failed";
  /** RFC 3339. */
  started_at: string;
  duration_ms: number;
  /** The datasets that hold rows. Views have no entry. */
  datasets: DatasetReport[];
  /** Datasets that the code once defined. They stay queryable. */
  inactive: string[];
}

export interface DatasetReport {
  name: string;
  kind: DatasetKind;
  status: "completed" | "failed" | "skipped";
  refresh: Refresh;
  reason: string;
  rows_written: number;
  rows_deleted: number;
  rows_dropped: number;
  rows_late: number;
  /** The table's version afterwards. */
  version: number | null;
  /** Counted from the start of the update. */
  started_ms: number;
  duration_ms: number;
  /** `rows` is what the flow produced, before expectations. */
  flows: { name: string; rows: number }[];
  /** The rows that each table or path offered: new rows to a stream, all rows otherwise. */
  inputs: { node: string; rows: number }[];
  expectations: ExpectationReport[];
  error: string | null;
  /** Those of `error`. */
  remedies: Remedy[];
}

export interface ExpectationReport {
  name: string;
  /** The table or view that declares the rule. */
  dataset: string;
  action: Action;
  passed: number;
  failed: number;
  /** Some of the rows that broke it, each a JSON object as text. */
  samples: string[];
}

export type Event =
  | { type: "update_started"; datasets: string[] }
  | { type: "dataset_started"; name: string; refresh: Refresh; reason: string }
  | { type: "rows_written"; name: string; rows: number }
  | ({ type: "dataset_finished" } & DatasetReport)
  /** What Python printed. It also comes during `validate`, `exec` and `sql`. */
  | { type: "printed"; text: string };

export interface CatalogListing {
  tables: { name: string; kind: DatasetKind | "table"; active: boolean; columns: Column[] }[];
  functions: string[];
}

export interface Ingested {
  dataset: string;
  flow: string;
  files: string[];
  /** Those of `files` whose content is no longer what the flow read. */
  changed: string[];
}
