import { Wrench } from "lucide-react";
import type { ReactNode } from "react";
import type { Position, Remedy } from "../engine/protocol";
import { attempt } from "../state/notices";
import { applyRemedy, labelOf } from "../state/remedies";
import { useStore } from "../state/store";
import { Button } from "./controls";
import "./Remedies.css";

interface Props {
  /** A diagnostic, or a dataset's report. */
  of: { remedies: Remedy[]; position?: Position | null };
  /** Takes a `read_option`, which otherwise goes into the code at the diagnostic's place. */
  onReadOption?: (option: string) => void;
}

/** The ways out of a problem, each with a button that takes it. */
export function Remedies({ of: { remedies, position = null }, onReadOption }: Props): ReactNode {
  const working = useStore((state) => state.activity.state === "working");
  if (remedies.length === 0) return null;

  const apply = (remedy: Remedy): void => {
    if (remedy.type === "read_option" && onReadOption) onReadOption(remedy.option);
    else if (!working) attempt(() => applyRemedy(remedy, position));
  };
  return (
    <ul className="remedies" aria-label="Remedies">
      {remedies.map((remedy, index) => (
        <li key={index}>
          <span>{remedy.text}</span>
          <Button icon={Wrench} aria-disabled={working} onClick={() => apply(remedy)}>
            {labelOf(remedy)}
          </Button>
        </li>
      ))}
    </ul>
  );
}
