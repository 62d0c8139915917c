// Runs notebooks' cells one at a time, in the order in which they were asked for.

import { create } from "zustand";
import { type Cell, hasCode } from "../project/notebooks/model";
import { baseName } from "../project/paths";
import { call, throwFirstError } from "./engine";
import { host } from "./host";
import { notebookAt, wasClosed } from "./notebooks";
import { attempt, inform } from "./notices";
import { CONSOLE_ROWS, STOPPED, type Send, carryOut, perform } from "./running";
import { closeSession, sessionOf, showWidgets, updateSession, useSessions } from "./sessions";
import { type Activity, type Output, getState, useStore } from "./store";

/** A cell as it was when it was asked for. */
interface Task {
  path: string;
  cell: Cell;
  /** Counts from 1. */
  number: number;
}

export interface Queue {
  running: Task | null;
  waiting: Task[];
}

export const useQueue = create<Queue>(() => ({ running: null, waiting: [] }));
let isWorkingOff = false;

useStore.subscribe((state, before) => {
  if (state.openFiles === before.openFiles) return;
  const { waiting } = useQueue.getState();
  const paths = [...useSessions.getState().sessions.keys(), ...waiting.map(({ path }) => path)];
  for (const path of new Set(paths)) {
    if (!wasClosed(path, state, before)) continue;
    interruptCells(path);
    closeSession(path);
  }
});

/** Runs those of the cells from index `start` up to `end` that have code, until one fails. */
export function runCells(path: string, start: number, end: number): void {
  const tasks = notebookAt(path)
    .cells.map((cell, index) => ({ path, cell, number: index + 1 }))
    .slice(start, end)
    .filter(({ cell }) => hasCode(cell));
  useQueue.setState(({ waiting }) => ({ waiting: [...waiting, ...tasks] }));
  if (!isWorkingOff) attempt(workOff);
}

export function isBusy({ running, waiting }: Queue, path: string): boolean {
  return running?.path === path || waiting.some((task) => task.path === path);
}

export function interruptCells(path: string): void {
  dropWaiting((task) => task.path === path);
  if (useQueue.getState().running?.path === path) host.engine.interrupt();
}

/** The widgets' values are kept, so that the notebook can be run afresh with them. */
export function restartSession(path: string): void {
  const { chosen } = sessionOf(path);
  interruptCells(path);
  closeSession(path);
  updateSession(path, { chosen });
  inform(`Restarted the session of ${baseName(path)}. Its variables and outputs are gone.`);
}

export function dropWaiting(isDropped: (task: Task) => boolean = () => true): void {
  useQueue.setState(({ waiting }) => ({ waiting: waiting.filter((task) => !isDropped(task)) }));
}

async function workOff(): Promise<void> {
  isWorkingOff = true;
  try {
    // More may be asked for while `perform` reads the tables at its end.
    while (useQueue.getState().waiting.length > 0) {
      if (getState().activity.state === "working") await waitForOtherWork();
      else await performWaiting();
    }
  } finally {
    isWorkingOff = false;
  }
}

/** Stop is meant for the cells that wait behind that work, too. */
function waitForOtherWork(): Promise<void> {
  return new Promise((resolve) => {
    const unsubscribe = useStore.subscribe(({ activity }) => {
      if (activity.state === "working") return;
      unsubscribe();
      if (activity.state === "stopped") dropWaiting();
      resolve();
    });
  });
}

async function performWaiting(): Promise<void> {
  let hasStarted = false;
  const work = async (): Promise<Activity> => {
    hasStarted = true;
    let activity = STOPPED;
    for (let task = takeNext(); task; task = takeNext()) {
      activity = await runOrGiveUp(task);
      if (activity.state !== "completed") break;
    }
    return activity;
  };
  await perform({ text: "Running cells…", work });
  // What has to come first, such as setup.sql, has failed.
  if (!hasStarted) dropWaiting();
}

function takeNext(): Task | null {
  const [running = null, ...waiting] = useQueue.getState().waiting;
  useQueue.setState({ running, waiting });
  return running;
}

/** Unless the cell completes, those that wait are not run. */
async function runOrGiveUp(task: Task): Promise<Activity> {
  let activity: Activity | undefined;
  try {
    activity = await run(task);
    return activity;
  } finally {
    useQueue.setState({ running: null });
    if (activity?.state !== "completed") dropWaiting();
  }
}

async function run({ path, cell, number }: Task): Promise<Activity> {
  const isNew = sessionOf(path).name === null;
  // Two tabs of `lakeloom ui` share one engine, and must not share a session.
  const session = sessionOf(path).name ?? `notebook ${Math.random().toString(36).slice(2)}`;
  updateSession(path, { name: session });
  // The session may be restarted or closed while the cell runs.
  const isCurrent = (): boolean => sessionOf(path).name === session;

  const show = (output: Output | null): void => {
    if (!output || !isCurrent()) return;
    updateSession(path, { runs: new Map(sessionOf(path).runs).set(cell.id, { number, output }) });
  };
  const send: Send = async (onEvent) => {
    if (isNew) throwFirstError((await call({ type: "open_session", session, path })).diagnostics);
    const { answer, diagnostics } = await call(
      {
        type: "run_cell",
        session,
        path,
        cell: number,
        code: cell.source,
        language: cell.declared,
        widgets: Object.fromEntries(sessionOf(path).chosen),
        max_rows: CONSOLE_ROWS,
      },
      { onEvent },
    );
    if (answer && isCurrent()) showWidgets(path, answer.widgets);
    if (answer?.exited) dropWaiting((task) => task.path === path);
    return { answer: answer?.outcomes ?? null, diagnostics };
  };
  try {
    return await carryOut(`cell ${number}`, show, send);
  } catch (error) {
    // The engine has ended, so the next cell needs a session that starts in the notebook's schema.
    if (isCurrent()) updateSession(path, { name: null, widgets: [] });
    throw error;
  }
}
