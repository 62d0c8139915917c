// Shows what an update, a script, a cell or the console prints, while it is still running.

import { Stopped } from "../engine/engine";
import { type Diagnostic, type Event, type Outcome, wasInterrupted } from "../engine/protocol";
import { withProgress } from "./progress";
import { type Output, getState, setState } from "./store";

/** More would make the page slow to draw. */
const SHOWN_CHARACTERS = 100_000;
const CUT = "[Earlier output is left out.]\n";
/** A loop can print faster than the page can be drawn. */
const REDRAW_MS = 50;

/** As much of what Python printed as the page shows. */
export function lastOf(printed: string): string {
  return printed.length > SHOWN_CHARACTERS
    ? CUT + printed.slice(CUT.length - SHOWN_CHARACTERS)
    : printed;
}

/** What some work has shown. An interrupt is no fault of its code. */
export function outputOf(outcomes: Outcome[], diagnostics: Diagnostic[]): Output {
  if (!wasInterrupted(diagnostics)) return { outcomes, diagnostics };
  const others = diagnostics.filter(({ kind }) => kind !== "interrupted");
  return { outcomes, diagnostics: others, unfinished: "stopped" };
}

/** Where some work shows its output: in a field of the store, or through a function. */
export type Outlet = "output" | "consoleOutput" | ((output: Output | null) => void);

export function showIn(outlet: Outlet, output: Output | null): void {
  if (typeof outlet === "function") outlet(output);
  else setState({ [outlet]: output });
}

/** Shows progress and printed text as they come. If `work` is cut short, the text stays. */
export async function withLiveOutput<T>(
  outlet: Outlet,
  work: (onEvent: (event: Event) => void) => Promise<T>,
): Promise<T> {
  const { session } = getState();
  let printed = "";
  let redraw: ReturnType<typeof setTimeout> | undefined;
  const draw = (unfinished?: Output["unfinished"]): void => {
    clearTimeout(redraw);
    redraw = undefined;
    printed = lastOf(printed);
    if (getState().session === session) showIn(outlet, printedOutput(printed, unfinished));
  };
  const onPrinted = (text: string): void => {
    printed += text;
    redraw ??= setTimeout(() => draw("running"), REDRAW_MS);
  };

  draw("running");
  try {
    const result = await withProgress((onProgress) =>
      work((event) => (event.type === "printed" ? onPrinted(event.text) : onProgress(event))),
    );
    draw();
    return result;
  } catch (error) {
    draw(error instanceof Stopped ? "ended" : "failed");
    throw error;
  }
}

function printedOutput(printed: string, unfinished: Output["unfinished"]): Output | null {
  const outcome = { printed, message: null, columns: [], rows: [], total_rows: 0 };
  if (printed !== "") return { outcomes: [outcome], diagnostics: [], unfinished };
  return unfinished ? { outcomes: [], diagnostics: [], unfinished } : null;
}
