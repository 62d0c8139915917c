// Puts a project on the page, and takes one back to its start.

import { discardPreparedSandbox } from "../../engine/sandbox";
import { startProject, tutorialOf } from "../../lesson/tutorials";
import { freeProjectName } from "../../project/names";
import { type Workspace, newWorkspace, randomId } from "../../project/project";
import { type ListedProject, listProjects, saveProject } from "../../project/storage";
import { showWorkspace } from "../opening";
import { setUp, startUp } from "../running";
import { getState } from "../store";
import { engine } from "./engine";
import { explainStorageError } from "./saving";

/** Shows a workspace in place of the open one. */
export function putOnPage(workspace: Workspace): void {
  // Python may have changed anything in its engine, so none may outlive its project. That goes for
  // one that a late request started after the project was closed, too.
  engine.stop();
  showWorkspace(workspace);
}

/** Resolves once the project's setup.sql has been executed. Code from a link is left alone. */
export async function startEngine(): Promise<void> {
  const { files, project } = getState();
  if (!project.trusted) return discardPreparedSandbox();
  if ([...files.keys()].some((path) => /^transformations\/.*\.py$/.test(path)))
    engine.expectPython();
  await (project.needsSetup ? setUp() : startUp());
}

/** A lesson goes back to its first files. Any other project keeps its files and loses its tables. */
export function startedOver({ project: old, files, lessonStart }: Workspace): Workspace {
  const { id, name, consoleText, uploadFolder, readerOptions } = old;
  const lessonFiles = tutorialOf(id)?.files ?? lessonStart;
  const start = lessonFiles ? startProject(lessonFiles, name, id) : newWorkspace(files, old);
  const project = {
    ...start.project,
    ...(lessonFiles ? {} : { uploadFolder, readerOptions }),
    clock: start.project.clock ?? old.clock,
    trusted: old.trusted,
    missing: { files: old.missing.files, tables: [] },
    consoleText,
  };
  return { project, files: start.files, lessonStart: lessonFiles && start.files };
}

/** Stores the open project as another, and gives that one's name. */
export async function keepOwnWork(): Promise<string> {
  const name = await freeName(`${getState().project.name} (my work)`);
  const { project, files, lessonStart } = getState();
  const copy = { project: { ...project, id: randomId(), name }, files, lessonStart };
  await saveProject(null, copy).catch((cause: unknown) => {
    const outcome = "Your own work could not be kept as a copy, so the lesson stays as it is.";
    throw new Error(`${outcome} ${explainStorageError(cause)}`, { cause });
  });
  return name;
}

/** A name that none of the user's own projects has. */
export async function freeName(wanted: string): Promise<string> {
  const others = getState().embedded ? [] : await storedProjects();
  const taken = others.filter(({ id }) => !tutorialOf(id)).map(({ name }) => name);
  return freeProjectName(wanted, taken);
}

export function storedProjects(): Promise<ListedProject[]> {
  return listProjects().catch(() => []);
}
