import { TriangleAlert } from "lucide-react";
import { type ReactNode, useState } from "react";
import { downloadProject } from "../../state/browser/copies";
import { hideStorageWarning, useStorageWarning } from "../../state/browser/persistence";
import { attempt } from "../../state/notices";
import { Button } from "../../ui/controls";
import { Dialog } from "../../ui/Dialog";
import "./StorageWarning.css";

const LABEL = "Work may be erased";

/** Not a banner, which would move the panes just as the user begins to type. */
export function StorageWarning(): ReactNode {
  const isShown = useStorageWarning((warning) => warning.isShown);
  const [isExplaining, setIsExplaining] = useState(false);
  if (!isShown) return null;
  return (
    <>
      <button
        type="button"
        className="storage-warning badge"
        data-tone="amber"
        aria-label={LABEL}
        title={LABEL}
        onClick={() => setIsExplaining(true)}
      >
        <TriangleAlert />
        <span className="clip">{LABEL}</span>
      </button>
      {isExplaining && (
        <Dialog
          title="The browser may erase your work"
          action={{ label: "Download a copy", perform: () => attempt(downloadProject) }}
          onClose={() => setIsExplaining(false)}
        >
          <p>
            Your projects are saved in this browser, but it has refused to keep them for good. It
            may erase them when the disk is nearly full, or when you have stayed away for a while.
          </p>
          <p>Download a project that you want to keep. To go on with it, drop its zip here.</p>
          <div>
            <Button onClick={() => attempt(hideStorageWarning)}>Do not warn me again</Button>
          </div>
        </Dialog>
      )}
    </>
  );
}
