import { X } from "lucide-react";
import type { ReactNode } from "react";
import { dismiss } from "../state/notices";
import { useStore } from "../state/store";
import { Button, IconButton } from "../ui/controls";
import { Remedies } from "../ui/Remedies";
import { RemedyDialog } from "./RemedyDialog";

const TONES = { info: "accent", warning: "amber", error: "red" } as const;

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
      {notices.map(({ id, tone, text, undo, diagnostic }) => (
        <div
          key={id}
          className="callout row"
          data-tone={TONES[tone]}
          role={tone === "error" ? "alert" : undefined}
        >
          <div className="spacer">
            {text}
            {diagnostic && <Remedies of={diagnostic} />}
          </div>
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
