// Holds a lesson's checks against the learner's tables after each change, whatever is on screen.

import { create } from "zustand";
import type { DatasetReport } from "../engine/protocol";
import { type Check, type Step, hasCheck } from "../lesson/lesson";
import { findByName } from "../lesson/names";
import { hasOutcome } from "../lesson/outcomes";
import { currentStep, stepsToCheck, withStepPassed } from "../lesson/path";
import { readSettings } from "../project/settings";
import { type Rows, queryUntil } from "./engine";
import { stepsOf, updateProgress } from "./lesson";
import { messageOf } from "./notices";
import { type State, getState, useStore } from "./store";
import { onWorkEnded } from "./work";

/** What a step's check found when it last looked. */
export interface Verdict {
  /** Of the tables that it looked at. */
  revision: number;
  holds: boolean;
  /** The query's rows, where they are not the expected ones. */
  otherRows: Rows | null;
  error: string | null;
  /** How each dataset of the step's `outcomes` did in the last update. */
  reports: (DatasetReport | undefined)[];
}

const NO_VERDICTS: ReadonlyMap<Step, Verdict> = new Map();
const NO_STEPS: ReadonlySet<Step> = new Set();

/** A step is `tried` once an update has ended while it was on screen. */
export const useVerdicts = create(() => ({ verdicts: NO_VERDICTS, tried: NO_STEPS }));

/** Aborted when another project opens. */
let session = new AbortController();

export function checkWhileLearning(): void {
  onWorkEnded((work) => {
    const step = stepShown(getState());
    if (step && work.type === "run")
      useVerdicts.setState(({ tried }) => ({ tried: new Set(tried).add(step) }));
  });
  useStore.subscribe((state, before) => {
    if (state.session !== before.session) {
      session.abort();
      session = new AbortController();
      useVerdicts.setState({ verdicts: NO_VERDICTS, tried: NO_STEPS });
    } else if (state.revision !== before.revision) {
      // Asked at once, so that the engine answers before any further work changes the tables.
      for (const index of stepsToCheck(stepsOf(state), state.project.progress))
        void checkStep(index);
    } else if (isAtRest(state) && (!isAtRest(before) || stepShown(state) !== stepShown(before))) {
      void checkStep(currentStep(stepsOf(state), state.project.progress));
    }
  });
}

/** During an update, the tables may be ahead of the history that the page has. */
function isAtRest({ activity, revision }: State): boolean {
  return activity.state !== "working" && revision > 0;
}

function stepShown(state: State): Step | undefined {
  const steps = stepsOf(state);
  return steps[currentStep(steps, state.project.progress)];
}

/** Passes the step if its check holds now. A step that is passed stays so. */
export async function checkStep(index: number): Promise<void> {
  const state = getState();
  const { trusted, progress } = state.project;
  const step = stepsOf(state)[index];
  if (!step || !hasCheck(step) || !trusted || progress.stepsPassed.includes(index)) return;

  const { signal } = session;
  const verdict = await judge(step, state, signal);
  if (signal.aborted) return;
  useVerdicts.setState(({ verdicts }) => ({ verdicts: new Map(verdicts).set(step, verdict) }));
  if (verdict.holds) updateProgress((now) => withStepPassed(now, index));
}

async function judge(step: Step, state: State, signal: AbortSignal): Promise<Verdict> {
  const { revision, history, files } = state;
  const datasets = history.at(-1)?.datasets ?? [];
  const settings = readSettings(files);
  const reports = step.outcomes.map(({ dataset }) => findByName(datasets, dataset, settings));
  const updateHolds = step.outcomes.every(({ outcome }, at) => hasOutcome(reports[at], outcome));
  try {
    const otherRows = step.check && (await rowsUnlessExpected(step.check, signal));
    return { revision, holds: updateHolds && !otherRows, otherRows, error: null, reports };
  } catch (error) {
    return { revision, holds: false, otherRows: null, error: messageOf(error), reports };
  }
}

async function rowsUnlessExpected(check: Check, signal: AbortSignal): Promise<Rows | null> {
  const found = await queryUntil(signal)(check.query);
  return JSON.stringify(found.rows) === JSON.stringify(check.rows) ? null : found;
}
