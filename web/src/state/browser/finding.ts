// Finds the project that an address names.

import { startProject, startTutorial, tutorialOf, tutorials } from "../../lesson/tutorials";
import { openDownloaded } from "../../project/archive";
import { isBusyElsewhere } from "../../project/busy";
import { tableNamesIn } from "../../project/copy";
import { zipAddress } from "../../project/download";
import { DEFAULT_EXAMPLE } from "../../project/examples";
import type { Files } from "../../project/files";
import type { Workspace } from "../../project/project";
import { unpackLink } from "../../project/share";
import { claimProject } from "../../project/storage";
import type { Route } from "../route";
import { downloadLesson, lessonId, lessonNameOf, useCourse } from "./course";
import { storedProjects } from "./starting";

export type Found =
  | { type: "stored" | "new"; workspace: Workspace }
  /** Another tab is working on it. */
  | { type: "busy" }
  /** A zip, which is not fetched until the visitor agrees. */
  | { type: "offer"; url: URL };

export interface Search {
  embed: boolean;
  /** Takes the project over from a tab that is working on it. */
  evenIfBusy: boolean;
  /** Aborted when the user has gone on to another address. */
  signal: AbortSignal;
}

export async function find(route: Route, search: Search): Promise<Found> {
  const { example, python, lesson, project, share, url } = route;
  if (share !== undefined) return { type: "new", workspace: unpackLink(share) };
  if (url !== undefined) return { type: "offer", url: zipAddress(url) };
  if (example !== undefined) return findTutorial(example, python, search);
  if (lesson !== undefined) return findLesson(lesson, search);
  if (project !== undefined) return findStored(project, search);

  const firstLesson = await lessonToBeginWith();
  return firstLesson === undefined ? findLast(search) : findLesson(firstLesson, search);
}

/** The project that was used last, or else the first tutorial. */
export async function findLast(search: Search): Promise<Found> {
  const [last] = await storedProjects();
  const found = last && (await claim(last.id, search));
  return found ?? findTutorial(DEFAULT_EXAMPLE, false, search);
}

/** The address that finds the project again. */
export function routeTo(id: string): Route {
  const tutorial = tutorialOf(id);
  if (tutorial) return { example: tutorial.name, python: tutorial.python };
  const lesson = lessonNameOf(id);
  return lesson === undefined ? { project: id } : { lesson };
}

export function workspaceOf(files: Files, name: string): Workspace {
  const downloaded = openDownloaded(files);
  if (downloaded) return downloaded;
  const workspace = startProject(files, name);
  // A folder from a terminal may have Delta tables, which the page cannot read.
  const missing = { files: [], tables: tableNamesIn(files) };
  return { ...workspace, project: { ...workspace.project, missing } };
}

/** The course's first lesson, for a visitor who has opened none. It does not wait for the list. */
export async function lessonToBeginWith(): Promise<string | undefined> {
  const stored = await storedProjects();
  if (stored.some(({ id }) => lessonNameOf(id) !== undefined)) return undefined;
  return useCourse.getState().lessons[0]?.name;
}

async function findTutorial(name: string, python: Route["python"], search: Search): Promise<Found> {
  const tutorial = tutorials(python).find((each) => each.name === name);
  if (!tutorial) {
    const names = tutorials().map((each) => each.name);
    throw new Error(`The playground has no example “${name}”. It has ${names.join(", ")}.`);
  }
  const found = await claim(tutorial.projectId, search);
  return found ?? { type: "new", workspace: startTutorial(tutorial) };
}

/** One that is stored needs neither the list nor its zip, and so opens offline. */
async function findLesson(name: string, search: Search): Promise<Found> {
  const found = await claim(lessonId(name), search);
  return found ?? { type: "new", workspace: await downloadLesson(name, search.signal) };
}

async function findStored(id: string, search: Search): Promise<Found> {
  const found = await claim(id, search);
  if (found) return found;
  throw new Error("That project is not in this browser. To pass a project on, use Share.");
}

async function claim(id: string, { embed, evenIfBusy }: Search): Promise<Found | null> {
  if (embed) return null;
  if (!evenIfBusy && (await isBusyElsewhere(id))) return { type: "busy" };
  // A store that cannot be read cannot be written either, and the first save reports that.
  const workspace = await claimProject(id).catch(() => null);
  return workspace && { type: "stored", workspace };
}
