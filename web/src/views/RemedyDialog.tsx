// What a remedy has to ask before it can be carried out.

import { type ReactNode, useState } from "react";
import type { Position, Remedy } from "../engine/protocol";
import { parseCellRanges } from "../project/cellRanges";
import { extensionOf } from "../project/paths";
import { createFile } from "../state/editing";
import { attempt } from "../state/notices";
import { executeAsScript, scriptPaths, setParameter, unusedPath } from "../state/remedies";
import { destroyDatasets, executeLastScriptWith } from "../state/running";
import { setState, useStore } from "../state/store";
import { Field } from "../ui/controls";
import { Dialog } from "../ui/Dialog";
import { Choice } from "./Choice";

const onClose = (): void => setState({ question: null });

export function RemedyDialog(): ReactNode {
  const question = useStore((state) => state.question);
  if (!question) return null;
  const { remedy, position } = question;
  if (remedy.type === "destroy") return <DestroyDialog />;
  if (remedy.type === "execute") return <ScriptDialog position={position} />;
  return <ValueDialog {...valueQuestion(remedy)} />;
}

interface ValueQuestion {
  title: string;
  label: string;
  example?: string;
  action: string;
  onAnswer: (value: string) => void;
}

function valueQuestion(
  remedy: Extract<Remedy, { type: "set_parameter" | "set_variable" | "choose_cells" }>,
): ValueQuestion {
  switch (remedy.type) {
    case "set_parameter":
      return {
        title: "Set a parameter",
        label: remedy.key,
        example: remedy.example ?? undefined,
        action: "Save",
        onAnswer: (value) => setParameter(remedy.key, value),
      };
    case "set_variable":
      return {
        title: "Execute the script with a value",
        label: remedy.name,
        action: "Execute",
        onAnswer: (value) => executeLastScriptWith({ set: { [remedy.name]: value } }),
      };
    case "choose_cells":
      return {
        title: "Execute some of the cells",
        label: "Cells, such as 1-3, 5",
        action: "Execute",
        onAnswer: (value) => executeLastScriptWith({ cells: parseCellRanges(value) }),
      };
  }
}

function ValueDialog({ title, label, example = "", action, onAnswer }: ValueQuestion): ReactNode {
  const [value, setValue] = useState(example);
  const perform = (): void => onAnswer(value);
  return (
    <Dialog title={title} action={{ label: action, perform }} onClose={onClose}>
      <Field label={label} value={value} onChange={(event) => setValue(event.target.value)} />
    </Dialog>
  );
}

function DestroyDialog(): ReactNode {
  return (
    <Dialog
      title="Drop the pipeline’s datasets?"
      action={{ label: "Drop", perform: () => attempt(destroyDatasets) }}
      onClose={onClose}
    >
      <p>
        Their rows and the event log are removed, which cannot be undone. Code, files, plain tables
        and lake views stay.
      </p>
    </Dialog>
  );
}

function ScriptDialog({ position }: { position: Position | null }): ReactNode {
  const [choices] = useState(() => scriptChoices(position?.path));
  const [chosen, setChosen] = useState(0);
  const perform = (): void => attempt(() => choices[chosen]?.perform());
  return (
    <Dialog title="Use a script" action={{ label: "Go on", perform }} onClose={onClose}>
      <p>A script lies outside transformations/. It runs by itself, and may write to tables.</p>
      {choices.map(({ label }, index) => (
        <Choice key={label} checked={index === chosen} onChoose={() => setChosen(index)}>
          {label}
        </Choice>
      ))}
    </Dialog>
  );
}

function scriptChoices(source = ""): { label: string; perform: () => unknown }[] {
  const fresh = unusedPath(extensionOf(source) === "py" ? "script.py" : "script.sql");
  const move = {
    label: `Move ${source} out of the pipeline, and execute it`,
    perform: () => executeAsScript(source),
  };
  return [
    { label: `Start a new script, ${fresh}`, perform: () => createFile(fresh) },
    ...(source.startsWith("transformations/") ? [move] : []),
    ...scriptPaths().map((path) => ({
      label: `Execute ${path}`,
      perform: () => executeAsScript(path),
    })),
  ];
}
