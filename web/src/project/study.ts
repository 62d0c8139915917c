// What a learner has answered and uncovered in a lesson. No table depends on it.

import * as v from "valibot";

const StepStudy = v.object({
  /** The index of the choice. */
  answer: v.optional(v.number()),
  /** How many hints are shown. The solution counts as the last. */
  hintsShown: v.optional(v.number()),
});

export type StepStudy = v.InferOutput<typeof StepStudy>;

/** By the step's index. */
export const Study = v.record(v.string(), StepStudy);

export type Study = v.InferOutput<typeof Study>;
