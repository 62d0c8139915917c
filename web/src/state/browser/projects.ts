// Opening, resetting and deleting projects.

import { isAhead } from "../../lesson/path";
import { projectInZip } from "../../project/archive";
import { blankProject } from "../../project/examples";
import type { Files } from "../../project/files";
import { stemOf } from "../../project/paths";
import { type Workspace, randomId } from "../../project/project";
import { deleteProject } from "../../project/storage";
import { countOf } from "../../project/units";
import type { Upload } from "../../project/uploads";
import { goToStep } from "../learning";
import { stepsOf } from "../lesson";
import { showInTitle } from "../naming";
import { attempt, inform, messageOf, reportError, warn } from "../notices";
import { mayHoldOwnWork, returnToStep } from "../replay";
import { type Route, currentRoute, isFromLink, linkTo, showRoute } from "../route";
import { isAtWork } from "../running";
import { getState, setState } from "../store";
import { readWithProgress } from "../uploading";
import { courseArrival, downloadLesson, lessonNameOf, useCourse } from "./course";
import { engine } from "./engine";
import {
  type Found,
  type Search,
  find,
  findLast,
  lessonToBeginWith,
  routeTo,
  workspaceOf,
} from "./finding";
import { type Offer, downloadOffered, useOffer } from "./offer";
import { holdsOnlyCopy, save, startSavingFrom } from "./saving";
import { freeName, putOnPage, startEngine, startedOver, storedProjects } from "./starting";

/** Aborted when the page turns to another project, so that a slow download cannot take its place. */
let visit = new AbortController();

/** Opens what the address names. When that fails it says why, and opens the last project. */
export async function openRoute({ evenIfBusy = false } = {}): Promise<void> {
  const route = currentRoute();
  if (!isFromLink()) route.step = undefined;
  const signal = await leave();
  if (!signal) return showInAddress();
  const embed = route.embed ?? false;
  setState({ embedded: embed });
  await open(route, { embed, evenIfBusy, signal });
}

export async function openFiles(files: Files, name: string): Promise<void> {
  const workspace = workspaceOf(files, name);
  if (!(await leave())) return;
  history.pushState(null, "");
  await enter({ type: "new", workspace });
}

export function openNewProject(): Promise<void> {
  return openFiles(blankProject(), "My pipeline");
}

/** Saves what this tab holds of a project that another tab has taken over. */
export async function keepAsNewProject(): Promise<void> {
  const { project, files, lessonStart } = getState();
  const workspace = { project: { ...project, id: randomId() }, files, lessonStart };
  await close();
  await enter({ type: "new", workspace });
}

export async function openZip(zip: Upload): Promise<void> {
  const files = await readWithProgress([zip]);
  if (files.size === 0) throw new Error(`${zip.name} is empty.`);
  await openFiles(projectInZip(files), stemOf(zip.name));
}

export async function acceptOffer(offer: Offer): Promise<void> {
  const workspace = await downloadOffered(offer);
  if (!workspace) return;
  await close();
  await enter({ type: "new", workspace }, currentRoute().step);
}

export function declineOffer(): Promise<void> {
  showRoute({ embed: getState().embedded });
  return openRoute();
}

/** Drops the tables. A lesson also goes back to its first files, as the site has them now. */
export async function resetProject(): Promise<void> {
  const { project, files } = getState();
  let { lessonStart } = getState();
  const lesson = lessonNameOf(project.id);
  if (lesson !== undefined) {
    const signal = await close();
    try {
      lessonStart = (await downloadLesson(lesson, signal)).files;
    } catch (error) {
      if (!signal.aborted) inform(`The lesson starts as you first got it. ${messageOf(error)}`);
    }
    if (signal.aborted) return;
  }
  putOnPage(startedOver({ project, files, lessonStart }));
  showInAddress();
  await startEngine();
}

export async function deleteOpenProject(): Promise<void> {
  const signal = await close();
  await deleteProject(getState().project.id).catch(reportError);
  await open({}, { embed: false, evenIfBusy: false, signal });
}

export async function listStoredProjects(): Promise<void> {
  await save();
  setState({ storedProjects: await storedProjects() });
}

/** Like `close`, or null when the user would rather stay with work that could not be saved. */
async function leave(): Promise<AbortSignal | null> {
  await save();
  if (holdsOnlyCopy() && !confirm("This tab has changes that are not saved. Go on, and lose them?"))
    return null;
  const state = getState();
  const signal = await close();
  if (state.phase === "open" && isAtWork(state))
    inform(`What was running in “${state.project.name}” was stopped when you left it.`);
  return signal;
}

/** Gives the signal of the visit that begins. */
async function close(): Promise<AbortSignal> {
  visit.abort();
  visit = new AbortController();
  const { signal } = visit;
  setState({ phase: "opening", otherTab: null, notices: [] });
  useOffer.setState({ offer: null });
  engine.stop();
  await save();
  return signal;
}

async function open(route: Route, search: Search): Promise<void> {
  const isCourseListed = useCourse.getState().lessons.length > 0;
  let found: Found;
  try {
    found = await find(route, search);
  } catch (error) {
    if (search.signal.aborted) return;
    reportError(error);
    return enter(await findLast(search));
  }
  if (search.signal.aborted) return;
  const namesNothing = Object.values(route).every((value) => !value);
  if (namesNothing && !isCourseListed && "workspace" in found) {
    const { workspace } = found;
    attempt(() => turnToLateCourse(workspace));
  }
  await enter(found, route.step);
}

/** No start waits for the list of lessons. If it comes late, its first lesson opens after all. */
async function turnToLateCourse(opened: Workspace): Promise<void> {
  await courseArrival;
  const lesson = await lessonToBeginWith();
  const { project, files } = getState();
  const isUntouched = project === opened.project && files === opened.files;
  if (lesson !== undefined && isUntouched && lessonNameOf(project.id) === undefined)
    location.replace(linkTo({ lesson }));
}

/** Resolves once the project is ready for work, at the step that the address names. */
async function enter(found: Found, stepNumber?: string): Promise<void> {
  if (found.type === "busy") return setState({ phase: "unavailable", otherTab: { type: "busy" } });
  if (found.type === "offer") {
    const offer: Offer = { url: found.url, signal: visit.signal, stage: { type: "asking" } };
    useOffer.setState({ offer });
    return setState({ phase: "unavailable" });
  }
  const isStored = found.type === "stored";
  const workspace = isStored ? found.workspace : await withFreeName(found.workspace);
  startSavingFrom(isStored ? workspace : null);
  setState({ saving: { state: "saved" } });
  showInTitle(workspace.project.name);
  putOnPage(workspace);

  const step = stepNamed(stepNumber);
  if (step !== undefined && canBeDoneUpTo(step)) return skipTo(step);
  showInAddress();
  if (step !== undefined) goToStep(step);
  await startEngine();
}

/** The step's index. For one that the lesson lacks, the user is told so. */
function stepNamed(stepNumber: string | undefined): number | undefined {
  if (stepNumber === undefined) return undefined;
  const steps = stepsOf(getState());
  const index = Number(stepNumber) - 1;
  if (steps[index]) return index;
  warn(`There is no step “${stepNumber}”. This project has ${countOf(steps.length, "step")}.`);
  return undefined;
}

/** Whether steps before this one are left to do, and the page may do them unasked. */
function canBeDoneUpTo(step: number): boolean {
  const state = getState();
  const { trusted, progress } = state.project;
  return trusted && state.lessonStart !== null && isAhead(stepsOf(state), progress, step);
}

async function skipTo(step: number): Promise<void> {
  const state = getState();
  try {
    await returnToStep(step, { keepsCopy: !state.embedded && mayHoldOwnWork(state) });
  } catch (error) {
    reportError(error);
    if (getState().session === state.session) await startEngine();
  }
}

/** A tutorial and a lesson of the course keep their titles. */
async function withFreeName(workspace: Workspace): Promise<Workspace> {
  const { project } = workspace;
  if (routeTo(project.id).project === undefined) return workspace;
  return { ...workspace, project: { ...project, name: await freeName(project.name) } };
}

function showInAddress(): void {
  const { project, embedded } = getState();
  const { step } = project.progress;
  if (!embedded) showRoute({ ...routeTo(project.id), step: step > 0 ? `${step + 1}` : undefined });
}
