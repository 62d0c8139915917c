// The lessons that a teacher has published with this site. `lakeloom publish` lists them.

import * as v from "valibot";
import { create } from "zustand";
import { startProject } from "../../lesson/tutorials";
import { downloadZip } from "../../project/download";
import type { Workspace } from "../../project/project";

/** What course.json holds, or null if it could not be fetched. Set in index.html. */
declare const courseJson: Promise<unknown>;

const Course = v.object({
  title: v.string(),
  lessons: v.array(v.object({ name: v.string(), title: v.string(), zip: v.string() })),
});

export type CourseLesson = v.InferOutput<typeof Course>["lessons"][number];

/** Several sites may share a host, and so the browser's store. Each has lessons of its own. */
const ID_PREFIX = `lesson:${new URL(".", location.href).pathname}:`;

/** It has no lessons until the list has arrived. */
export const useCourse = create<v.InferOutput<typeof Course>>(() => ({ title: "", lessons: [] }));

/** Resolves once the list is in `useCourse`, or with false if it cannot be read. */
export const courseArrival: Promise<boolean> = courseJson.then((json) => {
  const course = v.safeParse(Course, json);
  if (course.success) useCourse.setState(course.output);
  return course.success;
});

export function lessonId(name: string): string {
  return ID_PREFIX + name;
}

/** Undefined for a project that is not one of this site's lessons. */
export function lessonNameOf(projectId: string): string | undefined {
  return projectId.startsWith(ID_PREFIX) ? projectId.slice(ID_PREFIX.length) : undefined;
}

/** A new project of the lesson, as the site has it now. */
export async function downloadLesson(name: string, signal: AbortSignal): Promise<Workspace> {
  const { title, zip } = await listedLesson(name);
  const url = new URL(zip, location.href);
  // Nobody is asked before a lesson is fetched and run.
  if (url.origin !== location.origin) throw new Error(`The zip of “${title}” is not on this site.`);
  const files = await downloadZip(url, { signal, credentials: "same-origin" });
  const workspace = startProject(files, title, lessonId(name));
  // With or without lesson.md, Reset leads back to the teacher's files.
  return { ...workspace, lessonStart: workspace.files };
}

async function listedLesson(name: string): Promise<CourseLesson> {
  if (!(await courseArrival)) {
    throw new Error(
      "This site’s list of lessons, course.json, could not be read. Check your connection, and reload the page.",
    );
  }
  const { lessons } = useCourse.getState();
  const lesson = lessons.find((each) => each.name === name);
  if (lesson) return lesson;
  const names = lessons.map((each) => each.name).join(", ");
  throw new Error(`This site has no lesson “${name}”. It has ${names || "none"}.`);
}
