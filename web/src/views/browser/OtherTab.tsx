import type { ReactNode } from "react";
import { downloadProject } from "../../state/browser/copies";
import { keepAsNewProject, openNewProject, openRoute } from "../../state/browser/projects";
import { attempt } from "../../state/notices";
import { useStore } from "../../state/store";
import { Button, Callout, Empty } from "../../ui/controls";

/** Fills the page while another tab has the project. */
export function OtherTab(): ReactNode {
  const otherTab = useStore((state) => state.otherTab);
  if (otherTab?.type === "busy") return <Busy />;
  return <TakenOver stoppedWork={otherTab?.stoppedWork ?? false} />;
}

function Busy(): ReactNode {
  return (
    <Empty>
      <h1>This project is busy in another tab</h1>
      <p>
        That tab is running something, or has changes that are not saved. It has been left alone.
      </p>
      <Button primary onClick={() => attempt(() => openRoute())}>
        Try again
      </Button>
      <Button onClick={() => attempt(() => openRoute({ evenIfBusy: true }))}>
        Stop that tab and use it here
      </Button>
      <Button onClick={() => attempt(openNewProject)}>New project</Button>
    </Empty>
  );
}

function TakenOver({ stoppedWork }: { stoppedWork: boolean }): ReactNode {
  const unsaved = useStore((state) => state.saving.state !== "saved");
  return (
    <Empty>
      <h1>This project is open in another tab</h1>
      <p>Only one tab works on a project at a time, so that neither overwrites the other.</p>
      {stoppedWork && (
        <Callout tone="amber">What was running here was stopped, and none of it was kept.</Callout>
      )}
      {unsaved && (
        <>
          <Callout tone="amber">This tab has changes that the other one does not have.</Callout>
          <Button primary onClick={() => attempt(keepAsNewProject)}>
            Keep them as a new project
          </Button>
          <Button onClick={() => attempt(downloadProject)}>Download this tab’s unsaved copy</Button>
        </>
      )}
      <Button primary={!unsaved} onClick={() => attempt(() => openRoute())}>
        Use it here
      </Button>
    </Empty>
  );
}
