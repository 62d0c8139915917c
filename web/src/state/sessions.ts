// Each open notebook's session in the engine: what its cells have shown, and its widgets.

import { create } from "zustand";
import type { Widget } from "../engine/protocol";
import { call } from "./engine";
import { attempt } from "./notices";
import type { Output } from "./store";

export interface Session {
  /** The engine's name for it. Null until it is opened, and once the engine has lost it. */
  name: string | null;
  /** By the ids of their cells. */
  runs: ReadonlyMap<number, CellRun>;
  widgets: Widget[];
  /** The values that the user has chosen, by their widgets' names. */
  chosen: ReadonlyMap<string, string>;
}

/** The last time that a cell ran. */
export interface CellRun {
  /** The number that the cell had then, which its diagnostics use. */
  number: number;
  output: Output;
}

export const NO_SESSION: Session = { name: null, runs: new Map(), widgets: [], chosen: new Map() };

/** By the paths of their notebooks. */
export const useSessions = create<{ sessions: ReadonlyMap<string, Session> }>(() => ({
  sessions: new Map(),
}));

export function useSession<T>(path: string, select: (session: Session) => T): T {
  return useSessions(({ sessions }) => select(sessions.get(path) ?? NO_SESSION));
}

export function sessionOf(path: string): Session {
  return useSessions.getState().sessions.get(path) ?? NO_SESSION;
}

export function updateSession(path: string, changes: Partial<Session>): void {
  const session = { ...sessionOf(path), ...changes };
  useSessions.setState(({ sessions }) => ({ sessions: new Map(sessions).set(path, session) }));
}

export function chooseValue(path: string, widget: string, value: string): void {
  updateSession(path, { chosen: new Map(sessionOf(path).chosen).set(widget, value) });
}

/** A widget that the notebook has removed takes its value along. */
export function showWidgets(path: string, widgets: Widget[]): void {
  const session = sessionOf(path);
  const chosen = new Map(session.chosen);
  for (const { name } of session.widgets) {
    if (!widgets.some((widget) => widget.name === name)) chosen.delete(name);
  }
  updateSession(path, { widgets, chosen });
}

/** Frees what the engine holds for the session, and forgets it. */
export function closeSession(path: string): void {
  const { name } = sessionOf(path);
  if (name !== null) attempt(() => call({ type: "close_session", session: name }));
  const sessions = new Map(useSessions.getState().sessions);
  sessions.delete(path);
  useSessions.setState({ sessions });
}
