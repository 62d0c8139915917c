// Everything that changes tables: updates, scripts and console statements.

import { Crashed, Stopped } from "../engine/engine";
import {
  type Diagnostic,
  type Event,
  type Options,
  type Outcome,
  type Report,
  type ScriptOptions,
  type Selection,
  wasInterrupted,
} from "../engine/protocol";
import { stillMissing } from "../project/copy";
import { SETUP_FILE, changesBetween, isLakehouse } from "../project/files";
import { baseName } from "../project/paths";
import { countOf, formatDuration } from "../project/units";
import { findNode, selectedNode } from "./datasets";
import { call, isError, throwFirstError } from "./engine";
import { readLakehouse } from "./findings";
import { selectNode, show } from "./focus";
import { host } from "./host";
import { hasFile } from "./listing";
import { reportError } from "./notices";
import { type Outlet, outputOf, showIn, withLiveOutput } from "./printed";
import { type Activity, FRESH, type State, getState, setState, updateProject } from "./store";
import { type CheckOptions, catchUp, validate } from "./validation";
import { announceWork } from "./work";

export const CONSOLE_ROWS = 10_000;
const CONSOLE = "console";
export const STOPPED: Activity = { state: "stopped", text: "Stopped" };
const SETTING_UP = "Setting up…";

/** "interrupted" when the work was stopped, or the engine crashed or had other work. */
export type Ending = "completed" | "failed" | "interrupted";

export async function runUpdate(options: Options & Selection = {}): Promise<Ending> {
  let report: Report | null = null;
  const update = async (): Promise<Activity> => {
    await catchUp();
    const { answer, diagnostics } = await withLiveOutput("output", (onEvent) =>
      call({ type: "run", ...options }, { onEvent }),
    );
    if (wasInterrupted(diagnostics)) return STOPPED;
    setState({ lastDiagnostics: diagnostics });
    report = answer;
    if (answer?.status === "completed") {
      return completedAfter(answer.duration_ms);
    }
    if (!answer?.datasets.some(({ status }) => status === "failed")) show("problems");
    return { state: "failed", text: "Failed" };
  };
  // Python that an update has run to its end is no endless loop, however slow it is.
  const checkAfter = { unlimited: true };
  const ending = await perform({ text: "Updating…", work: update, outlet: "output", checkAfter });
  if (report) drawAttention(report);
  announceWork({ type: "run", options }, ending);
  return ending;
}

export async function executeScript(
  path: string,
  options: Options & ScriptOptions = {},
): Promise<Ending> {
  const ending = await perform({
    text: `Executing ${baseName(path)}…`,
    outlet: "output",
    isSetup: path === SETUP_FILE,
    work: () => {
      show("output");
      return path === SETUP_FILE ? executeSetup(options) : execute(path, options);
    },
  });
  announceWork({ type: "exec", path, options }, ending);
  return ending;
}

/** Executes the last script again, with these options on top of those that it had. */
export function executeLastScriptWith(changes: ScriptOptions): void {
  const { lastScript } = getState();
  if (!lastScript) throw new Error("Open the script, and press Execute script first.");
  const { path, options } = lastScript;
  void executeScript(path, { ...options, ...changes, set: { ...options.set, ...changes.set } });
}

/** Executes statements in a session of their own, as `lakeloom sql` does. */
export function executeSql(text: string, options: Options = {}): Promise<Ending> {
  const request = { type: "sql", text, max_rows: CONSOLE_ROWS, ...options } as const;
  return showInConsole((onEvent) => call(request, { onEvent }));
}

let consoleCells = 0;

/** Runs a cell in the console's session, which keeps variables, temporary views, USE and SET. */
export function executeInConsole(code: string): Promise<Ending> {
  const cell = { session: CONSOLE, path: CONSOLE, cell: ++consoleCells, code, language: "sql" };
  return showInConsole(async (onEvent) => {
    const request = { type: "run_cell", ...cell, max_rows: CONSOLE_ROWS } as const;
    const { answer, diagnostics } = await call(request, { onEvent });
    return { answer: answer?.outcomes ?? null, diagnostics };
  });
}

export function restartConsole(): Promise<Ending> {
  return perform({
    text: "Restarting…",
    outlet: "consoleOutput",
    work: async () => {
      throwFirstError((await call({ type: "open_session", session: CONSOLE })).diagnostics);
      return { state: "completed", text: "Restarted the session" };
    },
  });
}

function showInConsole(send: Send): Promise<Ending> {
  return perform({
    text: "Executing…",
    outlet: "consoleOutput",
    work: () => {
      show("console");
      return carryOut("the SQL", "consoleOutput", send);
    },
  });
}

export function destroyDatasets(): Promise<Ending> {
  return perform({
    text: "Dropping the datasets…",
    work: async () => {
      const { answer, diagnostics } = await call({ type: "destroy" });
      throwFirstError(diagnostics);
      return { state: "completed", text: `Dropped ${countOf(answer?.length ?? 0, "dataset")}` };
    },
  });
}

/** Reads a project that was just opened. Run can be pressed meanwhile, and takes its turn. */
export async function startUp(): Promise<void> {
  const starting: Activity = { state: "ready", text: "Starting the engine…" };
  setState({ activity: starting });
  await Promise.all([readLakehouse(), validate()]).catch(reportError);
  if (getState().activity === starting) setState({ activity: FRESH.activity });
}

/** Makes a new project's source tables, and reads the project even if it came from a link. */
export function setUp(): Promise<Ending> {
  return perform({ text: SETTING_UP, work: () => Promise.resolve(FRESH.activity) });
}

/** Whether a stop would lose work. A project's setup is not lost: it starts again when it is opened. */
export function isAtWork({ activity, project }: State): boolean {
  return activity.state === "working" && activity.text !== SETTING_UP && !project.needsSetup;
}

interface Job {
  /** What the status says meanwhile. */
  text: string;
  work: () => Promise<Activity>;
  outlet?: Outlet;
  /** Whether the work is setup.sql itself, which then need not be executed first. */
  isSetup?: boolean;
  checkAfter?: CheckOptions;
}

/** One piece of work at a time. Its result is announced only once it is shown and stored. */
export async function perform({ text, work, outlet, isSetup, checkAfter }: Job): Promise<Ending> {
  const { activity: current, session } = getState();
  if (current.state === "working") return "interrupted";
  const isStillOpen = (): boolean => getState().session === session && getState().phase === "open";
  setState({ activity: { state: "working", text }, lastDiagnostics: [] });
  if (outlet) showIn(outlet, null);
  updateProject({ trusted: true });

  let activity: Activity;
  let ending: Ending;
  try {
    await host.prepareToRun?.();
    const failure = isSetup ? null : await failedSetup();
    activity = failure ?? (await work());
    ending = activity.state === "failed" ? "failed" : "completed";
    if (activity === STOPPED) ending = "interrupted";
  } catch (error) {
    reportError(error);
    activity = error instanceof Stopped ? STOPPED : { state: "failed", text: "Failed" };
    ending = "interrupted";
  }
  if (isStillOpen()) {
    // A check would run the very Python that was just stopped.
    await Promise.all([readLakehouse(), ending !== "interrupted" && validate(checkAfter)]).catch(
      reportError,
    );
    await host.save();
  }
  if (!isStillOpen()) return "interrupted";
  setState({ activity, progress: new Map() });
  return ending;
}

/** Executes setup.sql if it is due. Null unless that fails. */
async function failedSetup(): Promise<Activity | null> {
  const state = getState();
  if (!state.project.needsSetup || !hasFile(state, SETUP_FILE)) return null;
  setState({ activity: { state: "working", text: `Executing ${SETUP_FILE}…` } });
  const activity = await executeSetup();
  if (activity.state === "failed" || activity === STOPPED) {
    show("output");
    return activity;
  }
  setState({ activity: state.activity, output: null });
  return null;
}

/** Whatever the outcome, it never starts again unasked. */
async function executeSetup(options?: Options & ScriptOptions): Promise<Activity> {
  const { session } = getState();
  try {
    const activity = await execute(SETUP_FILE, options);
    // Also after a failure: its first statements took effect, and must not be repeated.
    updateProject({ needsSetup: false, setupStopped: activity === STOPPED });
    return activity;
  } catch (error) {
    // Leaving the project also stops the engine, and the setup is then still due.
    const isStillOpen = getState().session === session && getState().phase === "open";
    if (isStillOpen && (error instanceof Stopped || error instanceof Crashed))
      updateProject({ needsSetup: false, setupStopped: true });
    throw error;
  }
}

function execute(path: string, options: Options & ScriptOptions = {}): Promise<Activity> {
  setState({ lastScript: { path, options } });
  const request = { type: "exec", path, max_rows: CONSOLE_ROWS, ...options } as const;
  return carryOut(baseName(path), "output", (onEvent) => call(request, { onEvent }));
}

export type Send = (
  onEvent: (event: Event) => void,
) => Promise<{ answer: Outcome[] | null; diagnostics: Diagnostic[] }>;

/** Sends statements or a script to the engine, and shows what they have to show. */
export async function carryOut(what: string, outlet: Outlet, send: Send): Promise<Activity> {
  const before = getState().files;
  const response = await withLiveOutput(outlet, send);
  const output = outputOf(response.answer ?? [], response.diagnostics);
  const { diagnostics } = output;
  showIn(outlet, output);
  setState({ lastDiagnostics: diagnostics });
  const { written } = changesBetween(before, getState().files);
  if ([...written.keys()].some(isLakehouse)) updateProject({ hasManualChanges: true });
  if (output.unfinished) return STOPPED;
  return diagnostics.some(isError)
    ? { state: "failed", text: `Failed to execute ${what}` }
    : { state: "completed", text: `Executed ${what}` };
}

/** An update of a copy that lacks files must not pass for a whole one. */
function completedAfter(milliseconds: number): Activity {
  const text = `Completed in ${formatDuration(milliseconds)}`;
  const { length } = stillMissing(getState()).files;
  if (length === 0) return { state: "completed", text };
  return { state: "incomplete", text: `${text}, with ${countOf(length, "file")} missing` };
}

/** Shows what went wrong, or else some result if the user has not picked one. */
function drawAttention(report: Report): void {
  const state = getState();
  const failed = report.datasets.find(({ status }) => status === "failed");
  if (failed) return show("refresh", findNode(state, failed.name));
  if (selectedNode(state) || state.view !== "data") return;

  const nodes = state.graph?.nodes ?? [];
  const history = nodes.find((node) => node.cdc?.scd_type === 2);
  selectNode(history ?? nodes.findLast((node) => node.table !== null) ?? null);
  if (history) setState({ view: "timeline" });
}
