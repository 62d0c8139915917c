import { X } from "lucide-react";
import type { ReactNode } from "react";
import { dismiss } from "../state/notices";
import { useStore } from "../state/store";
import { Button, IconButton } from "../ui/controls";
import { useParts } from "./parts";

export function Notices(): ReactNode {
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
  return (
    <>
      {saving.state === "failed" && (
        <div className="banner callout row" data-tone="red" role="alert">
          <span className="spacer">{saving.reason}</span>
          <Rescue />
        </div>
      )}
      {fromLink && (
        <div className="banner callout" data-tone="accent" role="note">
          This project came from a link, and the copy is now yours. None of it runs until you press
          Run.
        </div>
      )}
    </>
  );
}
