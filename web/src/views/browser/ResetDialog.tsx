import type { ReactNode } from "react";
import { attempt } from "../../state/notices";
import { resetProject } from "../../state/browser/projects";
import { useStore } from "../../state/store";
import { Dialog } from "../../ui/Dialog";

export function ResetDialog({ onClose }: { onClose: () => void }): ReactNode {
  const isLesson = useStore((state) => state.lessonStart !== null);
  return (
    <Dialog
      title="Start again?"
      action={{ label: "Reset", perform: () => attempt(resetProject) }}
      onClose={onClose}
    >
      <p>
        All tables and updates are removed.{" "}
        {isLesson
          ? "The code and files go back to how the lesson began, so your own edits and uploads are lost."
          : "Your code and files stay."}{" "}
        The console keeps its text.
      </p>
    </Dialog>
  );
}
