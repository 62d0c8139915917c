// The way back to a step's start: the lesson begins again, and the steps before it are done anew.
// Nothing is stored for this, so it also works in a copy, and for a step that was never reached.

import { create } from "zustand";
import { type Step, hasCheck } from "../lesson/lesson";
import { type OwnWork, ownWork } from "../lesson/ownWork";
import { type Files, NO_FILES, withChanges } from "../project/files";
import { resetProject } from "./browser/projects";
import { checkStep } from "./checks";
import { goToStep, takeAction } from "./learning";
import { stepsOf, updateProgress } from "./lesson";
import { runUpdate, setUp } from "./running";
import { type State, getState, setState } from "./store";

/** `target` is the step that a replay is on its way to. */
export const useReplay = create<{ target: number | null }>(() => ({ target: null }));

export function ownWorkOf(state: State): OwnWork {
  return ownWork(stepsOf(state), state.lessonStart ?? NO_FILES, state.files);
}

export async function returnToStep(target: number): Promise<void> {
  const { id } = getState().project;
  const { authored, learned } = ownWorkOf(getState());
  useReplay.setState({ target });
  try {
    await resetProject();
    if (getState().project.id !== id) return;
    write(authored);
    // Code from a link has waited for the user's word, and this was it.
    if (target > 0 && !getState().project.trusted) await setUp();
    if (getState().project.id !== id) return;
    await replayUpTo(target, learned);
  } finally {
    useReplay.setState({ target: null });
  }
}

async function replayUpTo(target: number, learned: Files): Promise<void> {
  const { session } = getState();
  const isCancelled = (): boolean => {
    const now = getState();
    return now.session !== session || now.phase !== "open" || now.activity.state === "stopped";
  };
  for (const [index, step] of stepsOf(getState()).slice(0, target).entries()) {
    if (isCancelled()) return;
    goToStep(index);
    const isDone = await replayStep(step, index, learned, isCancelled);
    if (isCancelled()) return;
    if (!isDone) {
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
