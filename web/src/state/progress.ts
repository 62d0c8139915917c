import type { Event } from "../engine/protocol";
import { type Progress, getState, setState } from "./store";

type ProgressEvent = Exclude<Event, { type: "printed" }>;

/** A large pipeline sends events faster than the lineage can be drawn. */
const REDRAW_MS = 50;

/** Shows the events of one update or script as they come, until `work` is over. */
export async function withProgress<T>(
  work: (onEvent: (event: ProgressEvent) => void) => Promise<T>,
): Promise<T> {
  const { session } = getState();
  const progress = new Map<string, Progress>();
  let redraw: ReturnType<typeof setTimeout> | undefined;
  const draw = (): void => {
    clearTimeout(redraw);
    redraw = undefined;
    if (getState().session === session) setState({ progress: new Map(progress) });
  };
  draw();
  try {
    return await work((event) => {
      record(progress, event);
      redraw ??= setTimeout(draw, REDRAW_MS);
    });
  } finally {
    draw();
  }
}

function record(progress: Map<string, Progress>, event: ProgressEvent): void {
  if (event.type === "update_started") {
    for (const name of event.datasets) progress.set(name, { status: "waiting" });
  } else if (event.type === "dataset_started") {
    progress.set(event.name, { ...event, status: "refreshing", rows_written: 0 });
  } else if (event.type === "rows_written") {
    const before = progress.get(event.name);
    if (before?.status === "refreshing")
      progress.set(event.name, { ...before, rows_written: event.rows });
  } else {
    progress.set(event.name, event);
  }
}
