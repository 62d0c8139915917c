import { FastForward, FileCode2, RotateCcw, Square } from "lucide-react";
import { type ReactNode, useEffect } from "react";
import type { Notebook as Content } from "../../../project/notebooks/model";
import {
  interruptCells,
  isBusy,
  restartSession,
  runCells,
  useQueue,
} from "../../../state/cellQueue";
import { setState, useStore } from "../../../state/store";
import { Button, IconButton } from "../../../ui/controls";
import { ExecuteScript, useIsScript } from "../ScriptActions";
import { Cells } from "./Cells";
import { inCell } from "./positions";
import { Widgets } from "./Widgets";
import "./Notebook.css";

interface Props {
  path: string;
  notebook: Content;
  /** Whether the file's text takes the cells' place. A notebook that has none is read-only. */
  textView?: { isShown: boolean; setShown: (isShown: boolean) => void };
}

export function Notebook({ path, notebook, textView }: Props): ReactNode {
  const isScript = useIsScript(path);
  const busy = useQueue((queue) => isBusy(queue, path));

  // A place in a cell needs the cells, and one between cells needs the text.
  const reveal = useStore((state) => (state.reveal?.path === path ? state.reveal : null));
  useEffect(() => {
    if (!reveal) return;
    const isInCell = inCell(notebook, reveal) !== null;
    if (isInCell && reveal.cell !== null) textView?.setShown(false);
    if (isInCell) return;
    if (textView && reveal.cell === null) textView.setShown(true);
    else setState({ reveal: null });
  }, [reveal, notebook, textView]);

  const runAll = (): void => {
    if (busy) return;
    textView?.setShown(false);
    runCells(path, 0, notebook.cells.length);
  };
  return (
    <>
      <div className="toolbar file-actions notebook-actions">
        <Button icon={FastForward} aria-disabled={busy} onClick={runAll}>
          Run all
        </Button>
        <IconButton
          icon={Square}
          label="Interrupt"
          aria-disabled={!busy}
          onClick={() => interruptCells(path)}
        />
        <IconButton
          icon={RotateCcw}
          label="Restart the notebook's session"
          onClick={() => restartSession(path)}
        />
        <span className="spacer clip muted">{!isScript && "Part of the pipeline"}</span>
        {isScript && <ExecuteScript path={path} />}
        {textView && (
          <IconButton
            icon={FileCode2}
            label="Show as text"
            aria-pressed={textView.isShown}
            onClick={() => textView.setShown(!textView.isShown)}
          />
        )}
      </div>
      {!textView?.isShown && (
        <>
          <Widgets path={path} />
          <Cells path={path} notebook={notebook} isReadOnly={!textView} />
        </>
      )}
    </>
  );
}
