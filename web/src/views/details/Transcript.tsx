import { type ReactNode, type RefObject, useLayoutEffect, useMemo, useRef } from "react";
import type { Outcome } from "../../engine/protocol";
import { lastOf } from "../../state/printed";
import type { Output } from "../../state/store";
import { Callout, Scroll } from "../../ui/controls";
import { Grid } from "../../ui/Grid";
import { ResultViews } from "../../ui/ResultViews";
import { MediaView } from "./Media";
import { DiagnosticList } from "./Problems";

const UNFINISHED = {
  running: "Running…",
  stopped: "Stopped. What had been committed is kept.",
  ended:
    "Stopped by force. Variables are gone, and so may be its last changes to tables and files.",
  failed: "The engine gave no answer.",
};

/** What each statement or cell did, printed or displayed, in order. */
export function Transcript({ output }: { output: Output }): ReactNode {
  const { outcomes, diagnostics, unfinished } = output;
  const end = useRef<HTMLLIElement>(null);
  useFollowing(end, output);
  return (
    <Scroll label="Output">
      {diagnostics.length > 0 && <DiagnosticList diagnostics={diagnostics} />}
      <ol className="transcript stack padded">
        {outcomes.map((outcome, index) => (
          <li key={index}>
            <Item outcome={outcome} />
          </li>
        ))}
        {unfinished && (
          <li ref={end}>
            <Callout tone={unfinished === "running" ? "muted" : "amber"}>
              {UNFINISHED[unfinished]}
            </Callout>
          </li>
        )}
      </ol>
    </Scroll>
  );
}

/** Keeps the end of unfinished output in sight, unless the user has scrolled away from it. */
function useFollowing(end: RefObject<HTMLElement | null>, output: Output): void {
  const followedTo = useRef(0);
  useLayoutEffect(() => {
    const area = end.current?.closest(".scroll");
    if (!area) return;
    const bottom = area.scrollHeight - area.clientHeight;
    if (area.scrollTop + 1 < Math.min(followedTo.current, bottom)) return;
    area.scrollTop = bottom;
    followedTo.current = area.scrollTop;
  }, [end, output]);
}

function Item({ outcome }: { outcome: Outcome }): ReactNode {
  if (outcome.printed !== undefined) return <pre>{lastOf(outcome.printed)}</pre>;
  if (outcome.media) return <MediaView media={outcome.media} />;
  if (outcome.message !== null) return outcome.message;
  return (
    <div className="fill result">
      <Result outcome={outcome} />
    </div>
  );
}

export function Result({ outcome }: { outcome: Outcome }): ReactNode {
  const { columns, rows, total_rows: total } = outcome;
  const source = useMemo(() => ({ columns, rows, total, query: null }), [columns, rows, total]);
  return (
    <ResultViews source={source}>
      <Grid label="Result" columns={columns} rows={rows} />
    </ResultViews>
  );
}
