import { X } from "lucide-react";
import type { ReactNode } from "react";
import { SETUP_FILE } from "../project/files";
import { hasFile } from "../state/listing";
import { dismiss } from "../state/notices";
import { executeScript } from "../state/running";
import { updateProject, useStore } from "../state/store";
import { Button, IconButton } from "../ui/controls";
import { useParts } from "./parts";
import { RemedyDialog } from "./RemedyDialog";

/** What lies over the panes: passing news, and a remedy's question. */
export function Notices(): ReactNode {
  return (
    <>
      <NoticeList />
      <RemedyDialog />
    </>
  );
}

function NoticeList(): ReactNode {
  const notices = useStore((state) => state.notices);
  return (
    <section className="notices stack" aria-label="Notices" aria-live="polite">
      {notices.map(({ id, tone, text, undo }) => (
        <div
          key={id}
          className="callout row"
          data-tone={tone === "error" ? "red" : "accent"}
          role={tone === "error" ? "alert" : undefined}
        >
          <span className="spacer">{text}</span>
          {undo && (
            <Button
              onClick={() => {
                undo();
                dismiss(id);
              }}
            >
              Undo
            </Button>
          )}
          <IconButton icon={X} label="Dismiss" onClick={() => dismiss(id)} />
        </div>
      ))}
    </section>
  );
}

/** What stays true of the project until the user does something about it. */
export function Banners(): ReactNode {
  const { Rescue } = useParts();
  const saving = useStore((state) => state.saving);
  const fromLink = useStore((state) => !state.project.trusted && !state.embedded);
  const setupStopped = useStore(
    (state) => state.project.setupStopped && hasFile(state, SETUP_FILE),
  );
  return (
    <>
      {saving.state === "failed" && (
        <div className="banner callout row" data-tone="red" role="alert">
          <span className="spacer">{saving.reason}</span>
          <Rescue />
        </div>
      )}
      {setupStopped && <StoppedSetup />}
      {fromLink && (
        <div className="banner callout" data-tone="accent" role="note">
          This project came from a link, and the copy is now yours. None of it runs until you press
          Run.
        </div>
      )}
    </>
  );
}

function StoppedSetup(): ReactNode {
  const working = useStore((state) => state.activity.state === "working");
  return (
    <div className="banner callout row" data-tone="amber" role="note">
      <span className="spacer">
        {SETUP_FILE} was stopped, so nothing that it did was kept. It will not start by itself.
      </span>
      <Button aria-disabled={working} onClick={() => void executeScript(SETUP_FILE)}>
        Execute {SETUP_FILE}
      </Button>
      <IconButton icon={X} label="Dismiss" onClick={() => updateProject({ setupStopped: false })} />
    </div>
  );
}
