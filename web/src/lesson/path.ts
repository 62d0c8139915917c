// Where a learner is on a lesson's path: what is done, what is due, and whether they have left it.

import type { LessonProgress } from "../project/progress";
import type { Command } from "./commands";
import { type Step, hasCheck } from "./lesson";

/** An action's place in its lesson. Both count from 0. */
export interface Place {
  step: number;
  action: number;
}

export function isDone({ actionsDone }: LessonProgress, { step, action }: Place): boolean {
  return actionsDone.includes(`${step}.${action}`);
}

/** The index of a step's first action that is not done, or -1. */
export function nextAction(steps: Step[], progress: LessonProgress, step: number): number {
  const actions = steps[step]?.actions ?? [];
  return actions.findIndex((_, action) => !isDone(progress, { step, action }));
}

/** The step on screen. An edit to lesson.md may have removed the one that was. */
export function currentStep(steps: Step[], progress: LessonProgress): number {
  return Math.min(progress.step, steps.length - 1);
}

function lastPassed({ stepsPassed }: LessonProgress): number {
  return Math.max(-1, ...stepsPassed);
}

/** The first step with a check that the learner has yet to reach, or -1. */
function dueStep(steps: Step[], progress: LessonProgress): number {
  return steps.findIndex((step, index) => index > lastPassed(progress) && hasCheck(step));
}

/** Whether the step has actions, and all of them are done. */
export function areActionsDone(steps: Step[], progress: LessonProgress, step: number): boolean {
  const actions = steps[step]?.actions ?? [];
  return actions.length > 0 && nextAction(steps, progress, step) === -1;
}

/** Whether steps with work in them lie between the learner and this one. */
export function isAhead(steps: Step[], progress: LessonProgress, target: number): boolean {
  const hasWorkLeft = (step: Step, index: number): boolean =>
    hasCheck(step) || nextAction(steps, progress, index) !== -1;
  return steps.some(
    (step, index) => index > lastPassed(progress) && index < target && hasWorkLeft(step, index),
  );
}

/** The open checks as far as the learner has come. One further on could only hold by chance. */
export function stepsToCheck(steps: Step[], progress: LessonProgress): number[] {
  const begun = progress.actionsDone.map((place) => parseInt(place));
  const furthest = Math.max(progress.step, dueStep(steps, progress), ...begun);
  return steps.flatMap((step, index) =>
    index <= furthest && hasCheck(step) && !progress.stepsPassed.includes(index) ? [index] : [],
  );
}

export function withStepPassed(progress: LessonProgress, step: number): LessonProgress {
  if (progress.stepsPassed.includes(step)) return progress;
  return { ...progress, stepsPassed: [...progress.stepsPassed, step], detour: undefined };
}

/** Records that an action was carried out, and whether it ended as the lesson says it does. */
export function withActionEnded(
  steps: Step[],
  progress: LessonProgress,
  place: Place,
  hasFailed: boolean,
): LessonProgress {
  const { step, action } = place;
  const actions = steps[step]?.actions ?? [];
  const isInTurn = nextAction(steps, progress, step) === action;
  if (hasFailed !== actions[action]?.shouldFail) {
    if (!isInTurn) return progress;
    return { ...progress, detour: hasFailed ? UNEXPECTED_FAILURE : UNEXPECTED_SUCCESS };
  }
  // An update that came too early has not seen this action's change, so it is due again.
  const dueAgain = actions.flatMap(({ type }, index) =>
    index > action && type === "run" ? [`${step}.${index}`] : [],
  );
  const kept = progress.actionsDone.filter((done) => !dueAgain.includes(done));
  const isMended = progress.detour === UNEXPECTED_FAILURE || progress.detour === UNEXPECTED_SUCCESS;
  return {
    ...progress,
    actionsDone: [...new Set([...kept, `${step}.${action}`])],
    detour: isMended ? undefined : progress.detour,
  };
}

const UNEXPECTED_FAILURE = "That failed, and should not have. Mend the problem and try again.";
const UNEXPECTED_SUCCESS = "That was meant to fail, and did not.";

/** Records an update that was started outside the lesson, if it is the action that was due. */
export function withUpdateEnded(
  steps: Step[],
  progress: LessonProgress,
  isSame: (command: Command) => boolean,
  hasFailed: boolean,
): LessonProgress {
  // The last passed step is among them, because this very update may have passed it.
  for (let step = Math.max(0, lastPassed(progress)); step < steps.length; step++) {
    const action = nextAction(steps, progress, step);
    const command = steps[step]?.actions[action];
    if (command && isSame(command))
      return withActionEnded(steps, progress, { step, action }, hasFailed);
    if (step === dueStep(steps, progress)) break;
  }
  return progress;
}

/** Records a script that was executed outside the lesson. Too early or twice, it spoils the tables. */
export function withScriptEnded(
  steps: Step[],
  progress: LessonProgress,
  path: string,
  hasFailed: boolean,
): LessonProgress {
  const places = steps.flatMap(({ actions }, step) =>
    actions.flatMap((command, action) =>
      command.type === "exec" && command.path === path ? [{ step, action }] : [],
    ),
  );
  const place = places.find((each) => !isDone(progress, each));
  if (!place) {
    if (places.length === 0 || hasFailed) return progress;
    return { ...progress, detour: `${path} was executed again, and the lesson expects it once.` };
  }
  const recorded = withActionEnded(steps, progress, place, hasFailed);
  const due = dueStep(steps, progress);
  if (hasFailed || due === -1 || place.step <= due) return recorded;
  return { ...recorded, detour: `${path} was executed before its turn in step ${place.step + 1}.` };
}

/** Why the step's buttons may no longer lead to its check, or null while all is well. */
export function whyOffPath(
  steps: Step[],
  progress: LessonProgress,
  index: number,
  checkFails: boolean,
): string | null {
  if (progress.detour !== undefined) return progress.detour;
  const step = steps[index];
  if (!step || !hasCheck(step) || progress.stepsPassed.includes(index)) return null;
  if (index < lastPassed(progress)) return "Your tables have moved on past this step.";
  const due = dueStep(steps, progress);
  if (due < index) return `This step builds on step ${due + 1}, which is not passed yet.`;
  if (checkFails && areActionsDone(steps, progress, index))
    return "The step’s actions are done, but its check does not hold.";
  return null;
}
