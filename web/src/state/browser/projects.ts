// Opening, resetting and deleting projects.

import { startProject, startTutorial, tutorialOf, tutorials } from "../../lesson/tutorials";
import { asProject } from "../../project/archive";
import { DEFAULT_EXAMPLE } from "../../project/examples";
import type { Files } from "../../project/files";
import { stemOf } from "../../project/paths";
import { type Project, type Workspace, newWorkspace } from "../../project/project";
import { unpackLink } from "../../project/share";
import {
  type ListedProject,
  claimProject,
  deleteProject,
  listProjects,
} from "../../project/storage";
import { type Upload, readUploads } from "../../project/uploads";
import { reportError } from "../notices";
import { showWorkspace } from "../opening";
import { type Route, currentRoute, linkTo } from "../route";
import { setUp, startUp } from "../running";
import { getState, setState } from "../store";
import { engine } from "./engine";
import { save, startSavingFrom } from "./saving";

interface Found {
  workspace: Workspace;
  stored: Workspace | null;
}

/** Opens what the address names. When that fails it says why, and opens the last project. */
export async function openRoute(): Promise<void> {
  const route = currentRoute();
  if (!(await leave())) return showInAddress(getState().project);
  setState({ embedded: route.embed });
  const found = await find(route).catch((error: unknown) => {
    reportError(error);
    return find({ embed: route.embed });
  });
  await enter(found);
}

export async function openFiles(files: Files, name: string): Promise<void> {
  const workspace = startProject(files, name);
  if (!(await leave())) return;
  history.pushState(null, "");
  await enter({ workspace, stored: null });
}

export async function openZip(zip: Upload): Promise<void> {
  const files = await readUploads([zip]);
  if (files.size === 0) throw new Error(`${zip.name} is empty.`);
  await openFiles(asProject(files) ?? files, stemOf(zip.name));
}

/** A lesson goes back to its first files. Any other project keeps its files and loses its tables. */
export async function resetProject(): Promise<void> {
  const { project, files, lessonStart } = getState();
  const tutorial = tutorialOf(project.id);
  await begin(
    tutorial
      ? startTutorial(tutorial)
      : { ...newWorkspace(lessonStart ?? files, project), lessonStart },
  );
}

export async function deleteOpenProject(): Promise<void> {
  await close();
  await deleteProject(getState().project.id).catch(reportError);
  await enter(await find({}));
}

export async function listStoredProjects(): Promise<void> {
  setState({ storedProjects: await storedProjects() });
}

export function routeTo(id: string): Route {
  const tutorial = tutorialOf(id);
  return tutorial ? { example: tutorial.name, python: tutorial.python } : { project: id };
}

async function find({ example, python, project, share, embed }: Route): Promise<Found> {
  if (share !== undefined) return { workspace: unpackLink(share), stored: null };
  // A store that cannot be read cannot be written either, and the first save reports that.
  const claim = (id: string): Promise<Workspace | null> =>
    embed ? Promise.resolve(null) : claimProject(id).catch(() => null);

  if (example !== undefined) {
    const tutorial = tutorials(python).find(({ name }) => name === example);
    if (!tutorial) {
      const names = tutorials()
        .map(({ name }) => name)
        .join(", ");
      throw new Error(`The playground has no example “${example}”. It has ${names}.`);
    }
    const stored = await claim(tutorial.projectId);
    return { workspace: stored ?? startTutorial(tutorial), stored };
  }

  const id = project ?? (await storedProjects())[0]?.id;
  const stored = id === undefined ? null : await claim(id);
  if (stored) return { workspace: stored, stored };
  if (project === undefined) return find({ example: DEFAULT_EXAMPLE, embed });
  throw new Error("That project is not in this browser. To pass a project on, use Share.");
}

function storedProjects(): Promise<ListedProject[]> {
  return listProjects().catch(() => []);
}

/** False when the user would rather stay with work that could not be saved. */
async function leave(): Promise<boolean> {
  await save();
  const { phase, saving } = getState();
  const losesWork = phase === "open" && saving.state === "failed";
  if (losesWork && !confirm("This project could not be saved. Leave it, and lose the changes?"))
    return false;
  await close();
  return true;
}

async function close(): Promise<void> {
  setState({ phase: "opening", notices: [] });
  engine.stop();
  await save();
}

function enter({ workspace, stored }: Found): Promise<void> {
  startSavingFrom(stored);
  showInAddress(workspace.project);
  setState({ saving: { state: "saved" } });
  return begin(workspace);
}

function showInAddress({ id, name }: Project): void {
  document.title = `${name} · Lakeloom`;
  if (!getState().embedded) history.replaceState(null, "", linkTo(routeTo(id)));
}

/** Shows a workspace in place of the open one. Resolves once its setup.sql has been executed. */
export async function begin(workspace: Workspace): Promise<void> {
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
