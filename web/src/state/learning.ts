// Following a lesson.

import type { Options, Selection } from "../engine/protocol";
import type { Command } from "../lesson/commands";
import type { Step } from "../lesson/lesson";
import { findByName } from "../lesson/names";
import { type Place, withActionEnded, withScriptEnded, withUpdateEnded } from "../lesson/path";
import { readSettings } from "../project/settings";
import { checkStep } from "./checks";
import { copyFile } from "./editing";
import { bringForward, openFile, show } from "./focus";
import { stepsOf, updateProgress } from "./lesson";
import { inform } from "./notices";
import { currentRoute, showRoute } from "./route";
import { type Ending, executeScript, executeSql, runUpdate } from "./running";
import { getState, setState } from "./store";
import { onWorkEnded } from "./work";

/** The options of work that a lesson's own button started, which `takeAction` records itself. */
const startedByLesson = new WeakSet<Options>();

export function goToStep(step: number): void {
  updateProgress((progress) => ({ ...progress, step }));
  if (!getState().embedded) showRoute({ ...currentRoute(), step: String(step + 1) });
}

/** Carries out an action and checks its step. True when it ended as the lesson says it does. */
export async function takeAction(place: Place): Promise<boolean> {
  const state = getState();
  const steps = stepsOf(state);
  const command = steps[place.step]?.actions[place.action];
  if (!command) return false;
  const ending = await carryOut(command);
  if (ending === "interrupted" || getState().session !== state.session) return false;

  const hasFailed = ending === "failed";
  updateProgress((progress) => withActionEnded(steps, progress, place, hasFailed));
  void checkStep(place.step);
  return hasFailed === command.shouldFail;
}

/** What a step's button does. After the last, it shows the result, unless the learner has gone on. */
export async function pressAction(step: Step, place: Place): Promise<void> {
  const wentWell = await takeAction(place);
  const isLast = place.action === step.actions.length - 1;
  if (wentWell && isLast && getState().project.progress.step === place.step) showResult(step);
}

export function showResult(step: Step): void {
  if (!step.show) return;
  const { view, dataset, rule } = step.show;
  const { graph, files, project } = getState();
  if (!project.trusted) return inform("This copy shows its tables once you have pressed Run.");
  const node = dataset && findByName(graph?.nodes ?? [], dataset, readSettings(files));
  if (dataset && !node) return inform(`The pipeline has no dataset ${dataset} yet.`);
  show(view, node || undefined);
  setState({ shownRule: rule ?? null });
  bringForward("details");
}

/** Lets the header's Run and a script's own button stand in for the lesson's buttons. */
export function followOtherButtons(): void {
  onWorkEnded((work, ending) => {
    if (startedByLesson.has(work.options)) return;
    const steps = stepsOf(getState());
    const hasFailed = ending === "failed";
    const isSame = (command: Command): boolean =>
      command.type === "run" && meaningOf(command.options) === meaningOf(work.options);
    updateProgress((progress) =>
      work.type === "exec"
        ? withScriptEnded(steps, progress, work.path, hasFailed)
        : withUpdateEnded(steps, progress, isSame, hasFailed),
    );
  });
}

/** Equal for two updates that do the same. */
function meaningOf(options: Options & Selection): string {
  const { now = getState().project.clock, conf, refresh, full_refresh, full_refresh_all } = options;
  return JSON.stringify([now, conf, refresh, full_refresh, full_refresh_all]);
}

async function carryOut(command: Command): Promise<Ending> {
  if (command.type !== "copy") startedByLesson.add(command.options);
  switch (command.type) {
    case "copy":
      copyFile(command.from, command.to);
      openFile(command.to);
      return "completed";
    case "run":
      return runUpdate(command.options);
    case "exec":
      if (getState().files.has(command.path)) openFile(command.path);
      return executeScript(command.path, command.options);
    case "sql":
      return executeSql(command.statements, command.options);
  }
}
