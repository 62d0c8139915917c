// What a cell shows of its running: a button and its state above the code, and its output below.

import { CircleCheck, CircleSlash, CircleX, Clock, LoaderCircle, Play } from "lucide-react";
import { type ReactNode, useMemo } from "react";
import { type Cell, hasCode, languageOf } from "../../../project/notebooks/model";
import { runCells, useQueue } from "../../../state/cellQueue";
import { isError } from "../../../state/engine";
import { type CellRun, useSession } from "../../../state/sessions";
import type { Output } from "../../../state/store";
import { IconButton } from "../../../ui/controls";
import { Transcript } from "../../details/Transcript";

const STATES = {
  Waiting: { tone: "muted", icon: <Clock /> },
  Running: { tone: "accent", icon: <LoaderCircle className="spin" /> },
  Done: { tone: "green", icon: <CircleCheck /> },
  Failed: { tone: "red", icon: <CircleX /> },
  Stopped: { tone: "amber", icon: <CircleSlash /> },
};

type CellState = keyof typeof STATES;

export function CellHeader({
  path,
  cell,
  index,
}: {
  path: string;
  cell: Cell;
  index: number;
}): ReactNode {
  const state = useCellState(path, cell.id);
  const number = index + 1;
  return (
    <div className="cell-header">
      <IconButton
        icon={Play}
        label={`Run cell ${number}`}
        title="Run the cell (Shift+Enter or Ctrl+Enter)"
        disabled={!hasCode(cell)}
        onClick={() => runCells(path, index, index + 1)}
      />
      {state && (
        <span
          className="row toned"
          role="img"
          aria-label={state}
          title={state}
          data-tone={STATES[state].tone}
        >
          {STATES[state].icon}
        </span>
      )}
      <small className="clip">
        {number} · {languageOf(cell)}
        {cell.title && <strong> · {cell.title}</strong>}
      </small>
    </div>
  );
}

function useCellState(path: string, id: number): CellState | null {
  const queued = useQueue(({ running, waiting }) => {
    if (running?.cell.id === id) return "Running";
    return waiting.some(({ cell }) => cell.id === id) ? "Waiting" : null;
  });
  const ended = useSession(path, ({ runs }) => endOf(runs.get(id)?.output));
  return queued ?? ended;
}

function endOf(output: Output | undefined): CellState | null {
  if (!output) return null;
  if (output.unfinished === "failed" || output.diagnostics.some(isError)) return "Failed";
  return output.unfinished ? "Stopped" : "Done";
}

interface OutputProps {
  path: string;
  id: number;
  index: number;
}

export function CellOutput({ path, id, index }: OutputProps): ReactNode {
  const run = useSession(path, ({ runs }) => runs.get(id));
  const output = useMemo(() => run && outputToShow(run, path, index + 1), [run, path, index]);
  if (!output) return null;
  const { outcomes, diagnostics, unfinished } = output;
  if (outcomes.length === 0 && diagnostics.length === 0 && !unfinished) return null;
  return (
    <div className="cell-output">
      <Transcript output={output} />
    </div>
  );
}

function outputToShow(run: CellRun, path: string, number: number): Output {
  // A statement such as CREATE WIDGET has nothing to say.
  const outcomes = run.output.outcomes.filter(({ message }) => message !== "");
  // The links to the cell must stay right when it moves.
  const diagnostics = run.output.diagnostics.map((diagnostic) => {
    const { position } = diagnostic;
    if (position?.path !== path || position.cell !== run.number) return diagnostic;
    return { ...diagnostic, position: { ...position, cell: number } };
  });
  return { ...run.output, outcomes, diagnostics };
}
