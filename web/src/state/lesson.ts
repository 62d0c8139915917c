// The open project's lesson, and the learner's progress through it.

import { type Lesson, type Step, parseLesson } from "../lesson/lesson";
import { LESSON_FILE, decode } from "../project/files";
import type { LessonProgress } from "../project/progress";
import type { StepStudy } from "../project/study";
import { messageOf } from "./notices";
import { type State, getState, updateProject } from "./store";

const NO_STEPS: Step[] = [];
const parsed = new WeakMap<Uint8Array, Lesson | string>();

/** The lesson, or why it cannot be read. The same bytes always give the same object. */
export function readLesson(source: Uint8Array): Lesson | string {
  let lesson = parsed.get(source);
  if (lesson === undefined) {
    try {
      lesson = parseLesson(decode(source) ?? "");
    } catch (error) {
      lesson = messageOf(error);
    }
    parsed.set(source, lesson);
  }
  return lesson;
}

/** Empty for a project with no lesson that can be read. */
export function stepsOf({ files }: Pick<State, "files">): Step[] {
  const source = files.get(LESSON_FILE);
  const lesson = source && readLesson(source);
  return typeof lesson === "object" ? lesson.steps : NO_STEPS;
}

export function updateProgress(change: (progress: LessonProgress) => LessonProgress): void {
  const { progress } = getState().project;
  const changed = change(progress);
  if (changed !== progress) updateProject({ progress: changed });
}

export function updateStudy(step: number, changes: StepStudy): void {
  const { study } = getState().project;
  updateProject({ study: { ...study, [step]: { ...study?.[step], ...changes } } });
}
