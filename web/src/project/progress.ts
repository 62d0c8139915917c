// How far a learner is in a lesson. Storage, links and zips all read it through this schema.

import * as v from "valibot";

export const LessonProgress = v.object({
  step: v.pipe(v.number(), v.integer(), v.minValue(0)),
  /** Each as "step.action", counting from 0. */
  actionsDone: v.array(v.string()),
  stepsPassed: v.array(v.number()),
  /** Why the tables may not be what the lesson expects, as a sentence for the learner. */
  detour: v.optional(v.string()),
});

export type LessonProgress = v.InferOutput<typeof LessonProgress>;

export const NO_PROGRESS: LessonProgress = { step: 0, actionsDone: [], stepsPassed: [] };

/** Whether the project may have left the lesson's start. Reading ahead changes nothing. */
export function hasBegun({ actionsDone, stepsPassed }: LessonProgress): boolean {
  return actionsDone.length > 0 || stepsPassed.length > 0;
}
