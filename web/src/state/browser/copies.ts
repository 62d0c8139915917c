// Makes copies of the open project, for links and zips.

import type { GraphNode } from "../../engine/protocol";
import { startProject } from "../../lesson/tutorials";
import { NOTE_FILE, zipProject } from "../../project/archive";
import { canBundleTables } from "../../project/bundle";
import { type Copy, stillMissing, tableNamesIn, tablesOf, withoutTables } from "../../project/copy";
import { userFiles } from "../../project/files";
import { hasBegun } from "../../project/progress";
import { download } from "../downloads";
import { describeMissing } from "../missing";
import { inform, warn } from "../notices";
import { type State, getState } from "../store";

/** How much of the project a copy is to have. */
export type Extent = "everything" | "files" | "lesson_start";

/** The kinds of node whose rows follow from the project's files alone. */
const COMPUTED: GraphNode["kind"][] = ["materialized_view", "view", "temporary_view", "files"];

export function copyOfProject(extent: Extent): Copy {
  const state = getState();
  const { project, files, lessonStart } = state;
  const missing = stillMissing(state);
  if (extent === "lesson_start" && lessonStart) {
    const start = startProject(lessonStart, project.name);
    const startMissing = { files: missing.files, tables: [] };
    return { ...start, project: { ...start.project, missing: startMissing }, irreplaceable: [] };
  }
  const copy: Copy = {
    project: { ...project, missing },
    files,
    // Until its first step is taken, a lesson begins with the files as its author has edited them.
    lessonStart: lessonStart && !hasBegun(project.progress) ? userFiles(files) : lessonStart,
    irreplaceable: irreplaceableTables(state),
  };
  const keepsTables = extent === "everything" && needsItsTables(state) && canBundleTables(files);
  return keepsTables ? copy : withoutTables(copy);
}

/** False where one update is sure to build them again, which keeps links short and zips plain. */
export function needsItsTables(state: State): boolean {
  const { project, files, graph, history } = state;
  if (tablesOf(files).size === 0) return false;
  if (project.hasManualChanges || hasBegun(project.progress)) return true;
  const isComputed = graph?.nodes.every(({ kind }) => COMPUTED.includes(kind)) ?? false;
  return !isComputed || history.length === 0 || irreplaceableTables(state).length > 0;
}

export async function downloadProject(extent: Extent = "everything"): Promise<void> {
  const copy = copyOfProject(extent);
  const words = copy.project.name.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? ["project"];
  const { bytes, missing, hasNote } = await zipProject(copy);
  download(`${words.join("-")}.zip`, bytes);

  const lacks = describeMissing(missing);
  if (lacks.length > 0) warn(["The zip is not a whole copy.", ...lacks].join("\n"));
  else if (hasNote) {
    inform(
      "The zip opens in the playground as the project is now. A terminal uses neither its tables " +
        `nor its clock, as ${NOTE_FILE} in it explains.`,
    );
  }
}

/** Those that depend on what happened earlier: on statements, on old files and code, or on a failure. */
function irreplaceableTables({ catalog, graph, history, files }: State): string[] {
  const isUnread = catalog.tables.length === 0 && history.length === 0;
  if (isUnread) return tableNamesIn(files);

  const reports = new Map(
    history.flatMap(({ datasets }) => datasets.map((each) => [each.name, each])),
  );
  const isRebuilt = (name: string): boolean => {
    const node = graph?.nodes.find((each) => each.name === name);
    const status = reports.get(name)?.status ?? "completed";
    return !!node?.position && COMPUTED.includes(node.kind) && status === "completed";
  };
  // The catalog leaves out private tables.
  const built = graph?.nodes.filter(({ name, table }) => table === null && reports.has(name)) ?? [];
  return [...catalog.tables, ...built].map(({ name }) => name).filter((name) => !isRebuilt(name));
}
