import { Download, Undo2 } from "lucide-react";
import { type ReactNode, useState } from "react";
import type { Step } from "../../lesson/lesson";
import { whyOffPath } from "../../lesson/path";
import { downloadProject } from "../../state/browser/copies";
import { useVerdicts } from "../../state/checks";
import { stepsOf } from "../../state/lesson";
import { attempt } from "../../state/notices";
import { ownWorkOf, returnToStep, useReplay } from "../../state/replay";
import { getState, useStore } from "../../state/store";
import { Button } from "../../ui/controls";
import { Dialog } from "../../ui/Dialog";

const NAMED_FILES = 5;

/** Leads to the step's start. It is always there, and speaks up when the learner is off the path. */
export function WayBack({ step, index }: { step: Step; index: number }): ReactNode {
  const [isAsking, setIsAsking] = useState(false);
  const target = useReplay((replay) => replay.target);
  const verdict = useVerdicts(({ verdicts }) => verdicts.get(step));
  const canReturn = useStore((state) => state.lessonStart !== null);
  const reason = useStore((state) => {
    if (state.activity.state === "working") return null;
    const checkFails = verdict?.revision === state.revision && !verdict.holds;
    return whyOffPath(stepsOf(state), state.project.progress, index, checkFails);
  });

  if (target !== null) return <p className="muted">Going to the start of step {target + 1}…</p>;
  return (
    <div className={reason ? "way-back callout" : "way-back"} data-tone="amber">
      <p aria-live="polite">{reason}</p>
      {canReturn && (
        <Button icon={Undo2} onClick={() => setIsAsking(true)}>
          Go to the start of step {index + 1}
        </Button>
      )}
      {isAsking && <ReturnDialog index={index} onClose={() => setIsAsking(false)} />}
    </div>
  );
}

function ReturnDialog({ index, onClose }: { index: number; onClose: () => void }): ReactNode {
  const [own] = useState(() => [...ownWorkOf(getState()).learned.keys()]);
  const more = own.length > NAMED_FILES ? ` and ${own.length - NAMED_FILES} more` : "";
  return (
    <Dialog
      title={`Go to the start of step ${index + 1}?`}
      action={{ label: "Go there", perform: () => attempt(() => returnToStep(index)) }}
      onClose={onClose}
    >
      <p>
        All tables are removed, and the files go back to how the lesson began.
        {index > 0 && " The steps before this one are then done for you."}
      </p>
      {own.length > 0 && (
        <>
          <p>
            You lose your own work in <strong>{own.slice(0, NAMED_FILES).join(", ")}</strong>
            {more}, unless an earlier step cannot be passed without it.
          </p>
          <Button icon={Download} onClick={() => attempt(downloadProject)}>
            Download a copy first
          </Button>
        </>
      )}
    </Dialog>
  );
}
