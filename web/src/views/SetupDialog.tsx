import { type ReactNode, useState } from "react";
import type { SetupLine, SetupPlan } from "../engine/protocol";
import { attempt } from "../state/notices";
import { type Answers, carryOutSetup, planSetup } from "../state/setup";
import { Button } from "../ui/controls";
import { Dialog } from "../ui/Dialog";

interface Props {
  first: SetupPlan;
  onClose: () => void;
}

/** Asks the plan's questions, one at a time, and then for consent. */
export function SetupDialog({ first, onClose }: Props): ReactNode {
  const [{ plan, answers }, setStage] = useState<{ plan: SetupPlan; answers: Answers }>({
    plan: first,
    answers: {},
  });
  const [question] = plan.questions;

  const choose = async (text: string, option: string): Promise<void> => {
    const more = { ...answers, [text]: option };
    setStage({ plan: (await planSetup(more)) ?? plan, answers: more });
  };
  const agree = { label: "Set up and run", perform: () => void carryOutSetup(answers) };
  return (
    <Dialog title="Set up this project" action={question ? undefined : agree} onClose={onClose}>
      {question ? (
        <>
          <p>{question.text}</p>
          {question.options.map((option) => (
            <Button key={option} onClick={() => attempt(() => choose(question.text, option))}>
              {option}
            </Button>
          ))}
        </>
      ) : (
        <>
          <Lines heading="The plan" lines={plan.steps} />
          <Lines heading="Not found, so add these yourself" lines={plan.missing} />
        </>
      )}
    </Dialog>
  );
}

function Lines({ heading, lines }: { heading: string; lines: SetupLine[] }): ReactNode {
  if (lines.length === 0) return null;
  return (
    <>
      <h3>{heading}</h3>
      <ul className="stack" aria-label={heading} style={{ overflowWrap: "anywhere" }}>
        {lines.map(({ text, reason }) => (
          <li key={text}>
            <div>{text}</div>
            <small>{reason}</small>
          </li>
        ))}
      </ul>
    </>
  );
}
