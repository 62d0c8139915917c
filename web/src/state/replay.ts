// The way back to a step's start: the lesson begins again, and the steps before it are done anew.
// Nothing is stored for this, so it also works in a copy, and for a step that was never reached.

import { create } from "zustand";
import { type Step, hasCheck } from "../lesson/lesson";
import { type OwnWork, ownWork } from "../lesson/ownWork";
import { type Files, NO_FILES, withChanges } from "../project/files";
import { keepOwnWork, putOnPage, startEngine, startedOver } from "./browser/starting";
import { checkStep } from "./checks";
import { goToStep, takeAction } from "./learning";
import { stepsOf, updateProgress } from "./lesson";
import { inform } from "./notices";
import { runUpdate, setUp } from "./running";
import { type State, getState, setState, updateProject } from "./store";

/** `target` is the step that a replay is on its way to. */
export const useReplay = create<{ replay: { target: number } | null }>(() => ({ replay: null }));

export function ownWorkOf(state: State): OwnWork {
  return ownWork(stepsOf(state), state.lessonStart ?? NO_FILES, state.files);
}

/** Whether the learner has files of their own, or may have made tables in the console. */
export function mayHoldOwnWork(state: State): boolean {
  const { hasManualChanges, consoleText } = state.project;
  return ownWorkOf(state).learned.size > 0 || (hasManualChanges && consoleText.trim() !== "");
}

/** With `keepsCopy`, the project as it is now is first stored as another, or nothing changes. */
export async function returnToStep(
  target: number,
  { keepsCopy }: { keepsCopy: boolean },
): Promise<void> {
  const replay = { target };
  const { session } = getState();
  useReplay.setState({ replay });
  let copyName: string | null = null;
  try {
    if (keepsCopy) copyName = await keepOwnWork();
    if (isOpen(session)) await startAgainUpTo(target);
  } finally {
    if (useReplay.getState().replay === replay) useReplay.setState({ replay: null });
    if (copyName) inform(`Your own work is kept as “${copyName}”, in the menu beside the logo.`);
  }
}

async function startAgainUpTo(target: number): Promise<void> {
  const before = getState();
  const { authored, learned } = ownWorkOf(before);
  putOnPage(startedOver(before));
  updateProject({ study: before.project.study });
  write(authored);
  const { session, project } = getState();
  // Code from a link has waited for the user's word, and this was it.
  await (target > 0 && !project.trusted ? setUp() : startEngine());
  if (isOpen(session)) await replayUpTo(target, learned);
}

function isOpen(session: number): boolean {
  return getState().session === session && getState().phase === "open";
}

async function replayUpTo(target: number, learned: Files): Promise<void> {
  const { session } = getState();
  const isCancelled = (): boolean => !isOpen(session) || getState().activity.state === "stopped";
  for (const [index, step] of stepsOf(getState()).slice(0, target).entries()) {
    if (isCancelled()) return;
    // The address goes on naming the target, so that a reload leads there too.
    updateProgress((progress) => ({ ...progress, step: index }));
    const isDone = await replayStep(step, index, learned, isCancelled);
    if (isCancelled()) return;
    if (!isDone) {
      goToStep(index);
      const detour = `Step ${index + 1} could not be done for you. Go on from here.`;
      return updateProgress((progress) => ({ ...progress, detour }));
    }
  }
  goToStep(target);
  // They would offer to undo the copies that the steps have made.
  setState(({ notices }) => ({ notices: notices.filter(({ undo }) => !undo) }));
}

/** Presses the step's buttons. Where they are not enough, the step was the learner's to write. */
async function replayStep(
  step: Step,
  index: number,
  learned: Files,
  isCancelled: () => boolean,
): Promise<boolean> {
  const isPassed = (): boolean => getState().project.progress.stepsPassed.includes(index);
  let wentWell = true;
  for (const action of step.actions.keys()) {
    wentWell = await takeAction({ step: index, action });
    if (!wentWell) break;
  }
  if (isCancelled()) return false;
  await checkStep(index);
  if (hasCheck(step) ? isPassed() : wentWell) return true;
  if (learned.size === 0 || isCancelled()) return false;

  write(learned);
  const ending = await runUpdate();
  if (isCancelled()) return false;
  await checkStep(index);
  return hasCheck(step) ? isPassed() : ending === "completed";
}

function write(written: Files): void {
  setState(({ files }) => ({ files: withChanges(files, { written }) }));
}
