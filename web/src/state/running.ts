// Everything that changes tables: updates, scripts and console statements.

import { Stopped } from "../engine/engine";
import type { Options, Report, Response, Selection } from "../engine/protocol";
import { SETUP_FILE } from "../project/files";
import { baseName } from "../project/paths";
import { formatDuration } from "../project/units";
import { findNode } from "./datasets";
import { call, isError } from "./engine";
import { readLakehouse } from "./findings";
import { selectNode, show } from "./focus";
import { host } from "./host";
import { reportError } from "./notices";
import { withProgress } from "./progress";
import { type Activity, FRESH, type Output, getState, setState, updateProject } from "./store";
import { type CheckOptions, catchUp, validate } from "./validation";

export const CONSOLE_ROWS = 10_000;

/** "interrupted" when the engine gave no answer: it was stopped, crashed, or had other work. */
export type Ending = "completed" | "failed" | "interrupted";

export async function runUpdate(options: Options & Selection = {}): Promise<Ending> {
  let report: Report | null = null;
  const update = async (): Promise<Activity> => {
    await catchUp();
    const { answer, diagnostics } = await withProgress((onEvent) =>
      call({ type: "run", ...options }, { onEvent }),
    );
    setState({ lastDiagnostics: diagnostics });
    report = answer;
    if (answer?.status === "completed") {
      return { state: "completed", text: `Completed in ${formatDuration(answer.duration_ms)}` };
    }
    if (!answer?.datasets.some(({ status }) => status === "failed")) show("problems");
    return { state: "failed", text: "Failed" };
  };
  // Python that an update has run to its end is no endless loop, however slow it is.
  const ending = await perform("Updating…", update, { unlimited: true });
  if (report) drawAttention(report);
  return ending;
}

export function executeScript(path: string, options: Options = {}): Promise<Ending> {
  return perform(`Executing ${baseName(path)}…`, () => {
    show("output");
    return execute(path, options);
  });
}

export function executeSql(text: string, options: Options = {}): Promise<Ending> {
  return perform("Executing…", async () => {
    show("console");
    const response = await call({ type: "sql", text, max_rows: CONSOLE_ROWS, ...options });
    setState({ consoleOutput: outputOf(response) });
    return conclude(response, "the SQL");
  });
}

/** Reads a project that was just opened. Run can be pressed meanwhile, and takes its turn. */
export async function startUp(): Promise<void> {
  const starting: Activity = { state: "ready", text: "Starting the engine…" };
  setState({ activity: starting });
  await Promise.all([readLakehouse(), validate()]).catch(reportError);
  if (getState().activity === starting) setState({ activity: FRESH.activity });
}

/** Makes a new project's source tables. */
export function setUp(): Promise<Ending> {
  return perform("Setting up…", () => Promise.resolve(FRESH.activity));
}

/** One piece of work at a time. Its result is announced only once it is shown and stored. */
async function perform(
  text: string,
  work: () => Promise<Activity>,
  checkAfter?: CheckOptions,
): Promise<Ending> {
  const { activity: current, session } = getState();
  if (current.state === "working") return "interrupted";
  setState({ activity: { state: "working", text }, lastDiagnostics: [] });
  updateProject({ trusted: true });

  let activity: Activity;
  let ending: Ending;
  try {
    await host.prepareToRun?.();
    activity = (await failedSetup()) ?? (await work());
    ending = activity.state === "failed" ? "failed" : "completed";
  } catch (error) {
    reportError(error);
    activity =
      error instanceof Stopped
        ? { state: "stopped", text: "Stopped" }
        : { state: "failed", text: "Failed" };
    ending = "interrupted";
  }
  const isStillOpen = (): boolean => getState().session === session && getState().phase === "open";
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

async function failedSetup(): Promise<Activity | null> {
  if (!getState().project.needsSetup) return null;
  const activity = await execute(SETUP_FILE);
  // Also after a failure: its first statements took effect, and must not be repeated unasked.
  updateProject({ needsSetup: false });
  if (activity.state === "failed") {
    show("output");
    return activity;
  }
  setState({ output: null });
  return null;
}

async function execute(path: string, options: Options = {}): Promise<Activity> {
  const response = await withProgress((onEvent) =>
    call({ type: "exec", path, max_rows: CONSOLE_ROWS, ...options }, { onEvent }),
  );
  setState({ output: outputOf(response) });
  return conclude(response, baseName(path));
}

function outputOf({ answer, diagnostics }: Response<"exec" | "sql">): Output {
  return { outcomes: answer ?? [], diagnostics };
}

function conclude({ diagnostics }: Response<"exec" | "sql">, what: string): Activity {
  setState({ lastDiagnostics: diagnostics });
  return diagnostics.some(isError)
    ? { state: "failed", text: `Failed to execute ${what}` }
    : { state: "completed", text: `Executed ${what}` };
}

/** Shows what went wrong, or else some result if the user has not picked one. */
function drawAttention(report: Report): void {
  const state = getState();
  const failed = report.datasets.find(({ status }) => status === "failed");
  if (failed) return show("refresh", findNode(state, failed.name));
  if (state.selectedNode !== null || state.view !== "data") return;

  const nodes = state.graph?.nodes ?? [];
  const history = nodes.find((node) => node.cdc?.scd_type === 2);
  selectNode(history ?? nodes.findLast((node) => node.table !== null) ?? null);
  if (history) setState({ view: "timeline" });
}
