import { type ReactNode, useState } from "react";
import { renameProject } from "../../state/naming";
import { getState } from "../../state/store";
import { Field } from "../../ui/controls";
import { Dialog } from "../../ui/Dialog";

export function RenameDialog({ onClose }: { onClose: () => void }): ReactNode {
  const [name, setName] = useState(() => getState().project.name);
  return (
    <Dialog
      title="Rename this project"
      action={{ label: "Rename", perform: () => renameProject(name) }}
      onClose={onClose}
    >
      <Field
        label="Project name"
        value={name}
        onFocus={(event) => event.target.select()}
        onChange={(event) => setName(event.target.value)}
      />
    </Dialog>
  );
}
