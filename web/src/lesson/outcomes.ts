// What a step's check asks of the last update, such as that a dataset failed or was refreshed in full.

import type { DatasetReport } from "../engine/protocol";

/** Each outcome that a lesson may name, and how the page says it. */
export const OUTCOMES = {
  completed: "completed",
  failed: "failed",
  skipped: "skipped",
  none: "no refresh",
  incremental: "incremental",
  full: "full",
};
export type Outcome = keyof typeof OUTCOMES;

export interface ExpectedOutcome {
  dataset: string;
  outcome: Outcome;
}

/** Reads a list such as "payments failed, takings skipped". */
export function parseOutcomes(list: string): ExpectedOutcome[] {
  return list.split(",").map((item) => {
    const [dataset, outcome, ...rest] = item.trim().split(/\s+/);
    if (dataset && outcome && isOutcome(outcome) && rest.length === 0) return { dataset, outcome };
    const known = Object.keys(OUTCOMES).join(", ");
    throw new Error(`“${item.trim()}” should be a dataset, and then one of ${known}.`);
  });
}

function isOutcome(word: string): word is Outcome {
  return Object.hasOwn(OUTCOMES, word);
}

/** The mode of a refresh that completed, or else its status. */
export function outcomeIn({ status, refresh }: DatasetReport): Outcome {
  return status === "completed" ? refresh : status;
}

export function hasOutcome(report: DatasetReport | undefined, outcome: Outcome): boolean {
  return report !== undefined && (report.status === outcome || outcomeIn(report) === outcome);
}
