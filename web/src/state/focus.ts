// Moves the user's attention: to a file, a place in the code, a dataset or a view.

import type { GraphNode, Position } from "../engine/protocol";
import { PROJECT_VIEWS, type View } from "../lesson/lesson";
import { codePath } from "../project/paths";
import { readSettings } from "../project/settings";
import { pathsOf } from "./listing";
import { type PaneName, type State, getState, setState } from "./store";

export function openFile(path: string): void {
  setState((state) => ({
    ...uncover(state, "editor"),
    openFiles: state.openFiles.includes(path) ? state.openFiles : [...state.openFiles, path],
    activeFile: path,
  }));
}

export function closeFiles(isClosed: (path: string) => boolean): void {
  setState((state) => {
    const openFiles = state.openFiles.filter((path) => !isClosed(path));
    const activeFile = openFiles.find((path) => path === state.activeFile) ?? openFiles.at(-1);
    return { openFiles, activeFile: activeFile ?? null };
  });
}

export function jumpTo(position: Position): void {
  openFile(position.path);
  setState({ reveal: position });
}

/** Opens a file with this line selected. */
export function jumpToLine(path: string, line: number): void {
  jumpTo({ path, cell: null, line, column: 1, end_line: line, end_column: Infinity });
}

export function selectNode(node: GraphNode | null): void {
  const { view } = getState();
  const isAboutProject = PROJECT_VIEWS.some((other) => other === view);
  const keepsView = !node || (view === "timeline" ? node.cdc?.scd_type === 2 : !isAboutProject);
  setState({
    selectedNode: node?.name ?? null,
    shownFile: null,
    tracedColumn: null,
    shownRule: null,
    view: keepsView ? view : "data",
  });
}

/** Selects a dataset of the pipeline's own schema, which the graph need not have yet. */
export function selectOwnDataset(name: string): void {
  const { catalog = "main", schema = "default" } = readSettings(getState().files) ?? {};
  const selectedNode = `${catalog}.${schema}.${name}`.toLowerCase();
  setState({ selectedNode, shownFile: null, tracedColumn: null, shownRule: null });
}

export function show(view: View, node?: GraphNode): void {
  if (node) selectNode(node);
  setState((state) => ({ ...uncover(state, "details"), view }));
}

/** Opens the rows of a table or view of the catalog, whether or not the pipeline knows it. */
export function showTable(name: string): void {
  selectNode(null);
  setState({ selectedNode: name });
  show("data");
}

/** One of the project's own files opens in the editor, which knows how the pipeline reads it. */
export function showVolumeFile(path: string): void {
  const own = pathsOf(getState()).find((each) => codePath(each) === path);
  if (own !== undefined) return openFile(own);
  selectNode(null);
  setState({ shownFile: path });
  show("data");
}

/** Makes this the pane that a narrow screen shows. */
export function bringForward(frontPane: PaneName): void {
  setState({ frontPane });
}

export function showSidebar(sidebarTab: State["sidebarTab"]): void {
  setState({ frontPane: "sidebar", sidebarTab });
}

/** The tab that the sidebar shows, which is not the lesson's where there is none. */
export function sidebarTabOf({ sidebarTab }: State, hasLesson: boolean): State["sidebarTab"] {
  return sidebarTab === "lesson" && !hasLesson ? "files" : sidebarTab;
}

/** On a narrow screen the lesson stays in front, or each of a step's buttons would hide the next. */
function uncover(state: State, pane: PaneName): Pick<State, "maximized" | "frontPane"> {
  const { maximized, frontPane, sidebarTab } = state;
  const isInLesson = frontPane === "sidebar" && sidebarTab === "lesson";
  return { maximized: maximized === pane ? pane : null, frontPane: isInLesson ? frontPane : pane };
}
