import { create } from "zustand";
import type {
  CatalogListing,
  DatasetReport,
  Diagnostic,
  Fate,
  Graph,
  Ingested,
  Layer,
  Options,
  Outcome,
  Position,
  Remedy,
  Report,
  ScriptOptions,
} from "../engine/protocol";
import type { View } from "../lesson/lesson";
import { NO_FILES } from "../project/files";
import { type Project, type Workspace, newWorkspace } from "../project/project";
import type { ListedProject } from "../project/storage";

/** A dataset's part in the update that is under way. */
export type Progress =
  | { status: "waiting" }
  | ({ status: "refreshing" } & Pick<DatasetReport, "refresh" | "reason" | "rows_written">)
  | DatasetReport;

export interface Activity {
  state: "ready" | "working" | "completed" | "incomplete" | "failed" | "stopped";
  text: string;
}

export interface Notice {
  id: number;
  tone: "info" | "warning" | "error";
  text: string;
  undo?: () => void;
  /** Set for an error of the engine's, which may have remedies. */
  diagnostic?: Diagnostic;
}

/** What statements, a script or an update had to show. */
export interface Output {
  outcomes: Outcome[];
  diagnostics: Diagnostic[];
  /** Set when this is only what has been printed so far, or was before the work was cut short. */
  unfinished?: "running" | "stopped" | "ended" | "failed";
}

export interface Uploading {
  name: string;
  filesRead: number;
  /** Null until the zips are listed. */
  fileCount: number | null;
  cancel: () => void;
}

/** A remedy that waits for an answer from the user, with the place of its diagnostic. */
export interface Question {
  remedy: Extract<
    Remedy,
    { type: "destroy" | "execute" | "set_parameter" | "set_variable" | "choose_cells" }
  >;
  position: Position | null;
}

/** Where a row has come from, or where it has gone. */
export type RowPath = { gaps: string[] } & (
  { direction: "back"; layers: Layer[] } | { direction: "forward"; source: string; fates: Fate[] }
);

/** A question about a row. It has neither a path nor an error until the engine has answered. */
export interface Inquiry {
  /** That of the tables when it was asked. */
  revision: number;
  path: RowPath | null;
  error: string | null;
}

export type DetailsView = View | "why";

export type PaneName = "editor" | "lineage" | "details";

/** What the engine last said about the project. */
interface Findings {
  graph: Graph | null;
  /** Those of the code as it stands. */
  diagnostics: Diagnostic[];
  /** Those of the last update or script. */
  lastDiagnostics: Diagnostic[];
  catalog: CatalogListing;
  history: Report[];
  ingested: Ingested[];
  /** Rises whenever tables may have changed, so that views ask again. */
  revision: number;
  activity: Activity;
  progress: ReadonlyMap<string, Progress>;
  consoleOutput: Output | null;
  /** That of the last script, or what the last update printed. */
  output: Output | null;
  /** The script that was executed last, which a remedy may execute again. */
  lastScript: { path: string; options: Options & ScriptOptions } | null;
}

/** Where the user is looking. */
interface Focus {
  openFiles: string[];
  activeFile: string | null;
  /** A place that the editor is yet to jump to. */
  reveal: Position | null;
  /** The name of a node of the graph, or of a table that only the catalog has. */
  selectedNode: string | null;
  /** A volume's file that is not one of the project's. It is shown while no node is selected. */
  shownFile: string | null;
  tracedColumn: string | null;
  view: DetailsView;
  sidebarTab: "lesson" | "files" | "catalog";
  maximized: PaneName | null;
  /** The one pane that a narrow screen shows. */
  frontPane: PaneName | "sidebar";
  /** The expectation whose offending rows Quality opens on. */
  shownRule: string | null;
  question: Question | null;
  inquiry: Inquiry | null;
}

export interface State extends Workspace, Findings, Focus {
  phase: "opening" | "open" | "unavailable";
  /** Why the phase is "unavailable", where that is because of another tab. */
  otherTab: { type: "busy" } | { type: "took_over"; stoppedWork: boolean } | null;
  /** The sizes of the files on disk that are not in `files`, because nothing has needed their bytes. */
  unread: ReadonlyMap<string, number>;
  /** Rises each time that a project is opened or reset. */
  session: number;
  embedded: boolean;
  engineLoading: number | null;
  startingPython: boolean;
  engineBusy: boolean;
  saving: { state: "saved" | "saving" } | { state: "failed"; reason: string; conflicts?: string[] };
  storedProjects: ListedProject[];
  /** The upload that is being read. */
  uploading: Uploading | null;
  notices: Notice[];
}

export const FRESH: Findings & Focus = {
  graph: null,
  diagnostics: [],
  lastDiagnostics: [],
  catalog: { tables: [], functions: [] },
  history: [],
  ingested: [],
  revision: 0,
  activity: { state: "ready", text: "Ready" },
  progress: new Map(),
  consoleOutput: null,
  output: null,
  lastScript: null,
  openFiles: [],
  activeFile: null,
  reveal: null,
  selectedNode: null,
  shownFile: null,
  tracedColumn: null,
  view: "data",
  sidebarTab: "files",
  maximized: null,
  frontPane: "sidebar",
  shownRule: null,
  question: null,
  inquiry: null,
};

export const useStore = create<State>(() => ({
  ...newWorkspace(NO_FILES, { name: "" }),
  ...FRESH,
  phase: "opening",
  otherTab: null,
  unread: new Map(),
  session: 0,
  embedded: false,
  engineLoading: null,
  startingPython: false,
  engineBusy: false,
  saving: { state: "saved" },
  storedProjects: [],
  uploading: null,
  notices: [],
}));

export const { getState, setState } = useStore;

export function updateProject(changes: Partial<Project>): void {
  setState(({ project }) => ({ project: { ...project, ...changes } }));
}
