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
  const replay = useReplay((state) => state.replay);
  const verdict = useVerdicts(({ verdicts }) => verdicts.get(step));
  const canReturn = useStore((state) => state.lessonStart !== null);
  const reason = useStore((state) => {
    if (state.activity.state === "working") return null;
    const checkFails = verdict?.revision === state.revision && !verdict.holds;
    return whyOffPath(stepsOf(state), state.project.progress, index, checkFails);
  });

  if (replay) {
    return (
      <p className="way-back callout" data-tone="accent">
        Going to the start of step {replay.target + 1}…
      </p>
    );
  }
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
  const names = (
    <>
      <strong>{own.slice(0, NAMED_FILES).join(", ")}</strong>
      {more}
    </>
  );
  // An embedded page stores nothing.
  const canStore = useStore((state) => !state.embedded && state.saving.state !== "failed");
  const keepsCopy = own.length > 0 && canStore;
  return (
    <Dialog
      title={`Go to the start of step ${index + 1}?`}
      action={{
        label: "Go there",
        perform: () => attempt(() => returnToStep(index, { keepsCopy })),
      }}
      onClose={onClose}
    >
      <p>
        All tables are removed, and the files go back to how the lesson began.
        {index > 0 && " The steps before this one are then done for you."}
      </p>
      {keepsCopy && <p>Your own work in {names} is kept, in a copy of the project as it is now.</p>}
      {own.length > 0 && !keepsCopy && (
        <>
          <p>
            You lose your own work in {names}, unless an earlier step cannot be passed without it.
          </p>
          <Button icon={Download} onClick={() => attempt(downloadProject)}>
            Download a copy first
          </Button>
        </>
      )}
    </Dialog>
  );
}
