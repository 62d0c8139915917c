import { Folder } from "lucide-react";
import type { ReactNode } from "react";
import { discardUnsaved, refresh } from "../../state/disk/mirror";
import { attempt } from "../../state/notices";
import { useStore } from "../../state/store";
import { Button, Empty } from "../../ui/controls";
import type { Parts } from "../parts";

export const diskParts: Parts = {
  Title,
  Rescue,
  Unavailable,
  whereSaved: "Changes are saved in the project’s folder as you type.",
  canRename: false,
};

function Title(): ReactNode {
  const name = useStore((state) => state.project.name);
  return (
    <strong className="row" title="The project’s folder">
      <Folder className="muted" /> {name}
    </strong>
  );
}

function Rescue(): ReactNode {
  const conflicts = useStore(({ saving }) =>
    saving.state === "failed" ? saving.conflicts : undefined,
  );
  return (
    <>
      <Button onClick={() => attempt(discardUnsaved)}>Discard my change</Button>
      <Button onClick={() => attempt(() => refresh(conflicts))}>
        {conflicts?.length ? "Overwrite with mine" : "Try again"}
      </Button>
    </>
  );
}

function Unavailable(): ReactNode {
  return (
    <Empty>
      <h1>The project cannot be opened</h1>
      <p>
        Open the whole address that <code>lakeloom ui</code> printed, with its token.
      </p>
    </Empty>
  );
}
