// Generated from core/src/protocol/ by `make types`. Do not edit.

/**
 * What happens to a row that breaks a [`Rule`].
 */
export type Action = "warn" | "drop" | "fail";

/**
 * The answer to the [`Call`] of the same name.
 */
export type Answer = { "type": "validate", "answer": Graph } | { "type": "run", "answer": Report } | { "type": "sql", "answer": Array<Outcome> } | { "type": "exec", "answer": Array<Outcome> } | { "type": "open_session", "answer": null } | { "type": "run_cell", "answer": CellAnswer } | { "type": "close_session", "answer": null } | { "type": "detect", "answer": Array<Detected> } | { "type": "export", "answer": null } | { "type": "catalog", "answer": CatalogListing } | { "type": "history", "answer": Array<Report> } | { "type": "ingested", "answer": Array<Ingested> } | { "type": "destroy", "answer": Array<string> } | { "type": "plan_setup", "answer": SetupPlan } | { "type": "set_up", "answer": Array<Outcome> } | { "type": "land", "answer": Array<SetupLine> } | { "type": "why", "answer": Explanation } | { "type": "why_not", "answer": Fates } | { "type": "where_to", "answer": Fates };

/**
 * What a request asks for.
 */
export type Call = { "type": "validate" } | { "type": "run" } & Selection | { "type": "sql", text: string, max_rows?: number, } | { "type": "exec", path: string, max_rows?: number, 
/**
 * Values that take the place of a notebook's variables and widgets.
 */
set?: { [key in string]: string }, 
/**
 * The first and the last of each run of cells, counted from 1. None stands for all cells.
 */
cells?: Array<[number, number]>, } | { "type": "open_session", session: string, 
/**
 * The notebook whose metadata says in which schema it starts.
 */
path?: string, } | { "type": "run_cell" } & CellCall | { "type": "close_session", session: string, } | { "type": "detect", path: string, } | { "type": "export", query: string, format: ExportFormat, path: string, } | { "type": "catalog" } | { "type": "history" } | { "type": "ingested" } | { "type": "destroy" } | { "type": "plan_setup", answers: { [key in string]: string }, } | { "type": "set_up", answers: { [key in string]: string }, } | { "type": "land" } | { "type": "why" } & RowQuestion | { "type": "why_not", source: string, dataset: string, 
/**
 * In SQL.
 */
condition: string, 
/**
 * How many rows of each kind are shown. The others are only counted.
 */
max_rows?: number, } | { "type": "where_to" } & RowQuestion;

/**
 * The names that a query can use.
 */
export type CatalogListing = { 
/**
 * Every table that exists, and every view that can be resolved.
 */
tables: Array<ListedTable>, functions: Array<string>, };

/**
 * What a cell has shown, up to where it failed.
 */
export type CellAnswer = { outcomes: Array<Outcome>, 
/**
 * All widgets of the session.
 */
widgets: Array<Widget>, 
/**
 * Whether it has asked to end its notebook.
 */
exited: boolean, };

/**
 * Runs one cell in a session, which is opened if need be.
 */
export type CellCall = { session: string, code: string, 
/**
 * The cell's language, unless its first line names another.
 */
language: string, 
/**
 * The name under which messages show the cell. `%run` starts from its folder.
 */
path: string, 
/**
 * The number by which messages tell this cell from the others.
 */
cell: number, max_rows?: number, 
/**
 * The values that the user has chosen for widgets.
 */
widgets?: { [key in string]: string }, };

export type Column = { name: string, 
/**
 * As Spark's `typeof` spells it.
 */
type: string, };

/**
 * A column that values come from, by its node's name and its own.
 */
export type ColumnOrigin = { node: string, column: string, };

/**
 * What an update did to one dataset.
 */
export type DatasetReport = { name: string, kind: ObjectKind, status: Status, refresh: Refresh, reason: string, 
/**
 * The rows that were inserted or updated.
 */
rows_written: number, rows_deleted: number, rows_dropped: number, 
/**
 * The rows that were dropped because they came after the watermark had passed them.
 */
rows_late: number, version: number | null, 
/**
 * When it started, from the start of the update.
 */
started_ms: number, duration_ms: number, flows: Array<FlowReport>, inputs: Array<InputReport>, expectations: Array<ExpectationReport>, error: string | null, remedies: Array<Remedy>, 
/**
 * Whether a view's rows are what its query gives, if that was checked.
 */
verified?: boolean, };

/**
 * Something about a file that no option has said.
 */
export type Detected = { label: string, value: string, 
/**
 * What Databricks would need to read the file in the same way.
 */
option: string | null, };

/**
 * A diagnostic as a front end gets it.
 */
export type Diagnostic = { severity: Severity, kind: Kind, message: string, help: Array<string>, remedies: Array<Remedy>, position: Position | null, 
/**
 * The whole diagnostic as the terminal shows it, without colour.
 */
rendered: string, 
/**
 * `rendered` without the remedies, which the page shows as buttons.
 */
excerpt: string, };

/**
 * An input of a node: the node that is read, and the flow that reads it.
 */
export type Edge = { node: string, flow: string, streaming: boolean, };

/**
 * A step of an update that is under way.
 */
export type Event = { "type": "update_started", datasets: Array<string>, } | { "type": "dataset_started", name: string, refresh: Refresh, reason: string, } | { "type": "rows_written", name: string, rows: number, } | { "type": "dataset_finished" } & DatasetReport | { "type": "printed", text: string, };

/**
 * A rule of a dataset, with its condition as it is written.
 */
export type Expectation = { name: string, action: Action, condition: string, };

/**
 * How many rows kept and broke one rule.
 */
export type ExpectationReport = { name: string, dataset: string, action: Action, passed: number, failed: number, 
/**
 * The first rows that broke the rule, as JSON objects.
 */
samples: Array<string>, };

/**
 * The rows that have made some rows of a dataset.
 */
export type Explanation = { 
/**
 * The rows in question come first, and each layer before those that it was made from.
 */
layers: Array<Layer>, 
/**
 * What could not be traced, and why.
 */
gaps: Array<string>, };

/**
 * The format of such a file.
 */
export type ExportFormat = "csv" | "parquet";

/**
 * The source rows that have ended in one way. A row that has several paths may have several.
 */
export type Fate = { has_arrived: boolean, 
/**
 * The dataset in which they have arrived, or were lost.
 */
dataset: string, reason: string, 
/**
 * The code that has lost them.
 */
position: Position | null, sample: Sample, };

/**
 * What has become of some source rows on their way to a dataset.
 */
export type Fates = { fates: Array<Fate>, 
/**
 * What could not be traced, and why.
 */
gaps: Array<string>, };

/**
 * Which of the project's files a query reads, and how. Paths start at the project's folder.
 */
export type FileReader = { 
/**
 * The path as the code spells it.
 */
source: string, 
/**
 * The folder that is read, if any file that is put there gets read.
 */
folder: string | null, files: Array<string>, options: Array<[string, string]>, };

/**
 * What one flow of a dataset delivered.
 */
export type FlowReport = { name: string, 
/**
 * The rows that passed the expectations.
 */
rows: number, dropped: number, is_cdc: boolean, 
/**
 * Whether it is an aggregate of a stream that rewrites its table whole.
 */
is_complete: boolean, inputs: Array<string>, 
/**
 * The counts of its expectations, without samples.
 */
expectations: Array<ExpectationReport>, };

/**
 * A pipeline's datasets and their sources, for a front end to draw.
 */
export type Graph = { pipeline: string, 
/**
 * The pipeline's source files.
 */
files: Array<string>, 
/**
 * The datasets and sources, each after those that it reads.
 */
nodes: Array<GraphNode>, };

/**
 * A dataset, or a source outside the pipeline.
 */
export type GraphNode = { name: string, 
/**
 * A dataset's kind, or `table` or `files` for a source.
 */
kind: ObjectKind | "files", comment: string | null, 
/**
 * Where the pipeline's files define it.
 */
position: Position | null, 
/**
 * What its Python code has become.
 */
sql: string | null, 
/**
 * Its name for SQL outside the pipeline.
 */
table: string | null, columns: Array<NodeColumn>, inputs: Array<Edge>, readers: Array<FileReader>, expectations: Array<Expectation>, cdc: Scd | null, };

/**
 * The project's files that one stream has read.
 */
export type Ingested = { dataset: string, flow: string, files: Array<string>, 
/**
 * Those of `files` whose content is no longer what the flow read.
 */
changed: Array<string>, };

/**
 * How many rows a dataset has read from one node of the graph.
 */
export type InputReport = { node: string, rows: number, };

/**
 * What went wrong, sorted by what the user can do about it.
 */
export type Kind = "syntax" | "not_found" | "duplicate" | "type" | "invalid" | "unsupported" | "portability" | "data" | "violation" | "progress" | "conflict" | "unfinished" | "limit" | "memory" | "storage" | "python" | "interrupted" | "engine";

/**
 * The rows that one dataset has taken from one of its inputs.
 */
export type Layer = { 
/**
 * The input's name in the lineage.
 */
node: string, 
/**
 * The dataset. The rows in question have none.
 */
reader: string | null, 
/**
 * The version of a table that was read.
 */
version: number | null, 
/**
 * What they did to a row of a CDC target, such as "opened the version".
 */
role: string | null, sample: Sample, };

export type ListedTable = { name: string, kind: ObjectKind, 
/**
 * Whether its pipeline still defines it, if it has one.
 */
active: boolean, columns: Array<Column>, };

/**
 * HTML or a picture that Python code has displayed.
 */
export type Media = { 
/**
 * What stands for it where only text can be shown.
 */
text: string, html: string | null, 
/**
 * A PNG file, in Base64.
 */
png: string | null, };

/**
 * A column of a [`Node`].
 */
export type NodeColumn = { name: string, type: string, 
/**
 * The columns of the node's inputs that it is computed from.
 */
sources: Array<ColumnOrigin>, };

/**
 * The kinds of table and view.
 */
export type ObjectKind = "table" | "file_table" | "view" | "temporary_view" | "materialized_view" | "materialized_lake_view" | "streaming_table";

/**
 * What a front end can set, beyond the project's own settings.
 */
export type Options = { 
/**
 * Values that override `configuration` in the settings.
 */
conf?: { [key in string]: string }, 
/**
 * The time at which the clock is fixed, such as "2025-01-31 09:00:00".
 */
now?: string, };

/**
 * One thing that a statement or a cell has shown: a message, printed text, media, or else rows.
 */
export type Outcome = { 
/**
 * What a statement without rows did, such as "Inserted 3 rows into main.raw.orders".
 */
message: string | null, columns: Array<Column>, 
/**
 * Values as `CAST(x AS STRING)` gives them, up to `max_rows`.
 */
rows: Array<Array<string | null>>, total_rows: number, 
/**
 * Text that Python has printed.
 */
printed?: string, media?: Media, };

/**
 * A span's place for an editor. Lines and columns count from 1, and columns count UTF-16 code
 * units, as editors do.
 */
export type Position = { path: string, 
/**
 * In an `.ipynb` file, lines count from the top of this cell.
 */
cell: number | null, line: number, column: number, end_line: number, end_column: number, };

/**
 * How a dataset is brought up to date.
 */
export type Refresh = "none" | "incremental" | "full";

/**
 * A fix, with the words that offer it.
 */
export type Remedy = { 
/**
 * What it does, as a phrase that names no command.
 */
text: string, } & ({ "type": "full_refresh", dataset: string, } | { "type": "refresh", dataset: string, } | { "type": "run" } | { "type": "destroy" } | { "type": "start_from_example" } | { "type": "execute", path: string | null, } | { "type": "set_parameter", key: string, example: string | null, } | { "type": "set_variable", name: string, } | { "type": "choose_cells" } | { "type": "read_option", option: string, });

/**
 * The record of one update.
 */
export type Report = { id: string, pipeline: string, status: Status, started_at: string, duration_ms: number, datasets: Array<DatasetReport>, 
/**
 * The datasets that the pipeline has stopped defining.
 */
inactive: Array<string>, 
/**
 * The source files, where they were found by their content and not by the settings.
 */
files: Array<string>, };

/**
 * Asks about the rows that meet a condition.
 */
export type RowQuestion = { dataset: string, 
/**
 * In SQL.
 */
condition: string, 
/**
 * How many rows of each kind are shown. The others are only counted.
 */
max_rows?: number, };

/**
 * The first of some rows, and their number.
 */
export type Sample = { columns: Array<string>, rows: Array<TracedRow>, total_rows: number, };

/**
 * How a CDC target keeps its rows: as a slowly changing dimension of type 1 or 2.
 */
export type Scd = { scd_type: 1 | 2, keys: Array<string>, };

/**
 * What the user asks of an update. With no names, every dataset is refreshed.
 */
export type Selection = { 
/**
 * The datasets to bring up to date, by their names or selectors as the user typed them.
 */
refresh?: Array<string>, 
/**
 * The datasets to compute from scratch.
 */
full_refresh?: Array<string>, 
/**
 * Whether every dataset that allows it is computed from scratch.
 */
full_refresh_all?: boolean, 
/**
 * Whether each refreshed view is compared with what its query gives.
 */
verify?: boolean, };

/**
 * A step or a lack, as the user is told of it.
 */
export type SetupLine = { text: string, reason: string, };

export type SetupPlan = { 
/**
 * Empty unless the pipeline lacks something that a set-up can supply.
 */
steps: Array<SetupLine>, missing: Array<SetupLine>, 
/**
 * Those that have no answer yet. The steps go by the first option of each.
 */
questions: Array<SetupQuestion>, has_later_waves: boolean, };

/**
 * A choice between readings that are as likely.
 */
export type SetupQuestion = { text: string, options: Array<string>, };

/**
 * How grave a diagnostic is.
 */
export type Severity = "error" | "warning" | "note";

/**
 * How an update, or one dataset's part in it, has ended.
 */
export type Status = "completed" | "failed" | "skipped";

export type TracedRow = { 
/**
 * As `CAST(x AS STRING)` gives them.
 */
values: Array<string | null>, 
/**
 * The file, from the project's folder if it lies there.
 */
file: string | null, 
/**
 * The line on which the row starts. Parquet counts rows instead.
 */
line: number | null, };

/**
 * A parameter of a notebook, which a page shows as a control.
 */
export type Widget = { name: string, kind: WidgetKind, label: string | null, default: string, choices: Array<string>, };

/**
 * The control by which a widget gets its value.
 */
export type WidgetKind = "text" | "dropdown" | "combobox" | "multiselect";
