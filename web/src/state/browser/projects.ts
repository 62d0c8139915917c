// Opening, resetting and deleting projects.

import { startProject, startTutorial, tutorialOf, tutorials } from "../../lesson/tutorials";
import { asProject, openDownloaded } from "../../project/archive";
import { isBusyElsewhere } from "../../project/busy";
import { tableNamesIn } from "../../project/copy";
import { DEFAULT_EXAMPLE, blankProject } from "../../project/examples";
import type { Files } from "../../project/files";
import { freeProjectName } from "../../project/names";
import { stemOf } from "../../project/paths";
import { type Project, type Workspace, newWorkspace, randomId } from "../../project/project";
import { unpackLink } from "../../project/share";
import {
  type ListedProject,
  claimProject,
  deleteProject,
  listProjects,
} from "../../project/storage";
import type { Upload } from "../../project/uploads";
import { showInTitle } from "../naming";
import { inform, reportError } from "../notices";
import { showWorkspace } from "../opening";
import { type Route, currentRoute, linkTo } from "../route";
import { isAtWork, setUp, startUp } from "../running";
import { getState, setState } from "../store";
import { readWithProgress } from "../uploading";
import { engine } from "./engine";
import { holdsOnlyCopy, save, startSavingFrom } from "./saving";

interface Found {
  workspace: Workspace;
  stored: Workspace | null;
}

interface OpenOptions {
  /** Takes the project over from a tab that is working on it. */
  evenIfBusy?: boolean;
}

/** Opens what the address names. When that fails it says why, and opens the last project. */
export async function openRoute(options: OpenOptions = {}): Promise<void> {
  const route = currentRoute();
  if (!(await leave())) return showInAddress(getState().project);
  setState({ embedded: route.embed });
  const found = await find(route, options).catch((error: unknown) => {
    reportError(error);
    return find({ embed: route.embed });
  });
  await enter(found);
}

export async function openFiles(files: Files, name: string): Promise<void> {
  const workspace = openDownloaded(files) ?? fromPlainFiles(files, name);
  if (!(await leave())) return;
  history.pushState(null, "");
  await enter({ workspace, stored: null });
}

export function openNewProject(): Promise<void> {
  return openFiles(blankProject(), "My pipeline");
}

/** Saves what this tab holds of a project that another tab has taken over. */
export async function keepAsNewProject(): Promise<void> {
  const { project, files, lessonStart } = getState();
  const workspace = { project: { ...project, id: randomId() }, files, lessonStart };
  await close();
  await enter({ workspace, stored: null });
}

export async function openZip(zip: Upload): Promise<void> {
  const files = await readWithProgress([zip]);
  if (files.size === 0) throw new Error(`${zip.name} is empty.`);
  await openFiles(asProject(files) ?? files, stemOf(zip.name));
}

/** A lesson goes back to its first files. Any other project keeps its files and loses its tables. */
export async function resetProject(): Promise<void> {
  const state = getState();
  const { id, name, consoleText, uploadFolder, readerOptions } = state.project;
  const lessonFiles = tutorialOf(id)?.files ?? state.lessonStart;
  const start = lessonFiles
    ? startProject(lessonFiles, name, id)
    : { ...newWorkspace(state.files, state.project), lessonStart: null };
  const project = {
    ...start.project,
    ...(lessonFiles ? {} : { uploadFolder, readerOptions }),
    clock: start.project.clock ?? state.project.clock,
    trusted: state.project.trusted,
    missing: { files: state.project.missing.files, tables: [] },
    consoleText,
  };
  await begin({ ...start, project });
}

export async function deleteOpenProject(): Promise<void> {
  await close();
  await deleteProject(getState().project.id).catch(reportError);
  await enter(await find({}));
}

export async function listStoredProjects(): Promise<void> {
  await save();
  setState({ storedProjects: await storedProjects() });
}

export function routeTo(id: string): Route {
  const tutorial = tutorialOf(id);
  return tutorial ? { example: tutorial.name, python: tutorial.python } : { project: id };
}

/** A folder from a terminal may have Delta tables, which the page cannot read. */
function fromPlainFiles(files: Files, name: string): Workspace {
  const workspace = startProject(files, name);
  const missing = { files: [], tables: tableNamesIn(files) };
  return { ...workspace, project: { ...workspace.project, missing } };
}

async function find(route: Route, { evenIfBusy }: OpenOptions = {}): Promise<Found | "busy"> {
  const { example, python, project, share, embed } = route;
  if (share !== undefined) return { workspace: unpackLink(share), stored: null };
  const claim = async (id: string): Promise<Workspace | "busy" | null> => {
    if (embed) return null;
    if (!evenIfBusy && (await isBusyElsewhere(id))) return "busy";
    // A store that cannot be read cannot be written either, and the first save reports that.
    return claimProject(id).catch(() => null);
  };

  if (example !== undefined) {
    const tutorial = tutorials(python).find(({ name }) => name === example);
    if (!tutorial) {
      const names = tutorials()
        .map(({ name }) => name)
        .join(", ");
      throw new Error(`The playground has no example “${example}”. It has ${names}.`);
    }
    const stored = await claim(tutorial.projectId);
    if (stored === "busy") return stored;
    return { workspace: stored ?? startTutorial(tutorial), stored };
  }

  const id = project ?? (await storedProjects())[0]?.id;
  const stored = id === undefined ? null : await claim(id);
  if (stored === "busy") return stored;
  if (stored) return { workspace: stored, stored };
  if (project === undefined) return find({ example: DEFAULT_EXAMPLE, embed }, { evenIfBusy });
  throw new Error("That project is not in this browser. To pass a project on, use Share.");
}

function storedProjects(): Promise<ListedProject[]> {
  return listProjects().catch(() => []);
}

/** False when the user would rather stay with work that could not be saved. */
async function leave(): Promise<boolean> {
  await save();
  if (holdsOnlyCopy() && !confirm("This tab has changes that are not saved. Go on, and lose them?"))
    return false;
  const state = getState();
  await close();
  if (state.phase === "open" && isAtWork(state))
    inform(`What was running in “${state.project.name}” was stopped when you left it.`);
  return true;
}

async function close(): Promise<void> {
  setState({ phase: "opening", otherTab: null, notices: [] });
  engine.stop();
  await save();
}

async function enter(found: Found | "busy"): Promise<void> {
  if (found === "busy") return setState({ phase: "unavailable", otherTab: { type: "busy" } });
  const workspace = found.stored ?? (await withFreeName(found.workspace));
  startSavingFrom(found.stored);
  showInAddress(workspace.project);
  setState({ saving: { state: "saved" } });
  return begin(workspace);
}

async function withFreeName(workspace: Workspace): Promise<Workspace> {
  const { project } = workspace;
  if (tutorialOf(project.id)) return workspace;
  const others = getState().embedded ? [] : await storedProjects();
  const taken = others.filter(({ id }) => !tutorialOf(id)).map(({ name }) => name);
  return { ...workspace, project: { ...project, name: freeProjectName(project.name, taken) } };
}

function showInAddress({ id, name }: Project): void {
  showInTitle(name);
  if (!getState().embedded) history.replaceState(null, "", linkTo(routeTo(id)));
}

/** Shows a workspace in place of the open one. Resolves once its setup.sql has been executed. */
async function begin(workspace: Workspace): Promise<void> {
  const { files, project } = workspace;
  // Python may have changed anything in its engine, so none may outlive its project. That goes for
  // one that a late request started after `close`, too.
  engine.stop();
  showWorkspace(workspace);
  if (!project.trusted) return;
  // Fetched while the engine starts. A failure is reported when Python is needed.
  if ([...files.keys()].some((path) => /^transformations\/.*\.py$/.test(path)))
    engine.downloadPython().catch(() => {});
  await (project.needsSetup ? setUp() : startUp());
}
