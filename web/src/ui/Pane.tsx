import { Maximize2, Minimize2 } from "lucide-react";
import { type ReactNode, useEffect } from "react";
import { type PaneName, setState, useStore } from "../state/store";
import { IconButton } from "./controls";

interface Props {
  name: PaneName;
  label: string;
  header: ReactNode;
  children: ReactNode;
}

/** One of the workbench's three areas. Each can fill the window, for a projector. */
export function Pane({ name, label, header, children }: Props): ReactNode {
  const maximized = useStore((state) => state.maximized);
  const isMaximized = maximized === name;
  useEffect(() => {
    if (!isMaximized) return;
    addEventListener("keydown", restoreOnEscape);
    return () => removeEventListener("keydown", restoreOnEscape);
  }, [isMaximized]);
  return (
    <section
      className="pane"
      aria-label={label}
      data-maximized={isMaximized}
      inert={maximized !== null && !isMaximized}
    >
      <div className="pane-header">
        <div className="toolbar">{header}</div>
        <IconButton
          icon={isMaximized ? Minimize2 : Maximize2}
          label={`${isMaximized ? "Restore" : "Enlarge"} the ${label.toLowerCase()}`}
          onClick={() => setState({ maximized: isMaximized ? null : name })}
        />
      </div>
      {children}
    </section>
  );
}

/** Escape first closes whatever is open above the pane: a list of completions, a menu or a dialog. */
function restoreOnEscape(event: KeyboardEvent): void {
  const isTaken = event.defaultPrevented || document.querySelector("dialog[open]") !== null;
  if (event.key === "Escape" && !isTaken) setState({ maximized: null });
}
