import { X } from "lucide-react";
import { type ReactNode, useEffect, useRef } from "react";
import { baseName } from "../../project/paths";
import { isError } from "../../state/engine";
import { closeFiles, openFile } from "../../state/focus";
import { useStore } from "../../state/store";
import { Empty, IconButton } from "../../ui/controls";
import { Pane } from "../../ui/Pane";
import { FileView } from "./FileView";
import "./Editor.css";

export function EditorPane(): ReactNode {
  const openFiles = useStore((state) => state.openFiles);
  const activeFile = useStore((state) => state.activeFile);
  const tabs = (
    <nav className="tabs" aria-label="Open files">
      {openFiles.map((path) => (
        <FileTab key={path} path={path} isActive={path === activeFile} />
      ))}
    </nav>
  );
  return (
    <Pane name="editor" label="Editor" header={tabs}>
      {/* Every open file keeps its editor, and so its cursor and undo history. */}
      {openFiles.map((path) => (
        <div key={path} className="fill" hidden={path !== activeFile}>
          <FileView path={path} isActive={path === activeFile} />
        </div>
      ))}
      {activeFile === null && <Empty>Open a file from Files.</Empty>}
    </Pane>
  );
}

function FileTab({ path, isActive }: { path: string; isActive: boolean }): ReactNode {
  const hasError = useStore((state) =>
    state.diagnostics.some((each) => isError(each) && each.position?.path === path),
  );
  // On a narrow screen a file may open behind another pane, where its tab cannot be measured yet.
  const isInFront = useStore((state) => state.frontPane === "editor");
  const tab = useRef<HTMLDivElement>(null);
  useEffect(() => {
    if (isActive) scrollIntoStrip(tab.current);
  }, [isActive, isInFront]);
  return (
    <div ref={tab} className="tab file-tab" data-state={isActive ? "active" : "inactive"}>
      <button
        type="button"
        className={hasError ? "has-error" : undefined}
        title={path}
        aria-current={isActive}
        onClick={() => openFile(path)}
      >
        {baseName(path)}
      </button>
      <IconButton
        icon={X}
        label={`Close ${baseName(path)}`}
        onClick={() => closeFiles((open) => open === path)}
      />
    </div>
  );
}

/** Not `scrollIntoView`, which would also scroll a page that embeds this one. */
function scrollIntoStrip(tab: HTMLElement | null): void {
  const strip = tab?.closest(".toolbar");
  if (!tab || !strip) return;
  const [inner, outer] = [tab.getBoundingClientRect(), strip.getBoundingClientRect()];
  strip.scrollLeft += Math.max(0, inner.right - outer.right) + Math.min(0, inner.left - outer.left);
}
