import { EditorState } from "@codemirror/state";
import {
  type KeyboardEvent,
  type ReactNode,
  memo,
  useEffect,
  useMemo,
  useRef,
  useState,
} from "react";
import type { Diagnostic, Position } from "../../../engine/protocol";
import { type Cell, languageOf, markdownOf } from "../../../project/notebooks/model";
import { runCells } from "../../../state/cellQueue";
import { editCell, notebookAt } from "../../../state/notebooks";
import { setState } from "../../../state/store";
import { CodeEditor } from "../CodeEditor";
import { useLanguage } from "../languages";
import { CellActions } from "./CellActions";
import { CellMarkdown } from "./CellMarkdown";
import { CellHeader, CellOutput } from "./CellRun";
import { useWasNear } from "./useWasNear";

/** The cell that the user is at. */
export interface Selection {
  id: number;
  /** Whether it is yet to take the keyboard. */
  wantsFocus: boolean;
}

export interface CellProps {
  path: string;
  cell: Cell;
  /** Counts from 0. */
  index: number;
  isLast: boolean;
  isReadOnly: boolean;
  /** Null while the user is at another cell. */
  selection: Selection | null;
  select: (selection: Selection) => void;
  /** Their positions count from the top of the cell, as `reveal` does. */
  diagnostics: Diagnostic[] | undefined;
  reveal: Position | null;
}

const NO_DIAGNOSTICS: Diagnostic[] = [];

export const CellView = memo(function CellView(props: CellProps): ReactNode {
  const { path, cell, index, isReadOnly, selection, select, reveal } = props;
  const element = useRef<HTMLDivElement>(null);
  const wasNear = useWasNear(element);
  const isMarkdown = languageOf(cell) === "markdown";
  const [isEditing, setEditing] = useState(false);
  const wantsFocus = selection?.wantsFocus ?? false;
  const isNewText = isMarkdown && wantsFocus && !isReadOnly && markdownOf(cell).trim() === "";
  if ((isNewText || (isMarkdown && reveal)) && !isEditing) setEditing(true);
  const isRendered = isMarkdown && !isEditing;

  const onFocus = (): void => select({ id: cell.id, wantsFocus: false });
  useEffect(() => {
    if (!wantsFocus) return;
    // Only its top, so that the output of the cell before it stays in sight.
    element.current?.firstElementChild?.scrollIntoView({ block: "nearest" });
    // An editor takes the keyboard by itself.
    if (!isRendered) return;
    element.current?.focus({ preventScroll: true });
    select({ id: cell.id, wantsFocus: false });
  }, [wantsFocus, isRendered, select, cell.id]);

  const edit = (isOn: boolean): void => {
    setEditing(isOn && !isReadOnly);
    select({ id: cell.id, wantsFocus: true });
  };
  const onKeyDown = (event: KeyboardEvent): void => {
    if (event.key !== "Enter") return;
    const runs = event.shiftKey || event.ctrlKey || event.metaKey;
    const edits = isRendered && event.target === element.current;
    if (!runs && !edits) return;
    // The editor would start a line, and the page would run the pipeline.
    event.preventDefault();
    event.stopPropagation();
    if (!runs) return edit(true);
    if (isMarkdown) edit(false);
    else runCells(path, index, index + 1);
    const next = notebookAt(path).cells[index + 1];
    if (event.shiftKey && next) select({ id: next.id, wantsFocus: true });
  };

  const onChange = (source: string): void => {
    // Typing `%md` must not render the cell under the user's hands.
    setEditing(true);
    editCell(path, cell.id, source);
  };
  const isDrawn = wasNear || selection !== null || reveal !== null;
  return (
    <div
      ref={element}
      className="cell"
      role="group"
      aria-label={`Cell ${index + 1}`}
      data-rendered={isRendered}
      tabIndex={isRendered ? 0 : -1}
      onFocus={selection ? undefined : onFocus}
      onKeyDownCapture={onKeyDown}
    >
      {!isRendered && <CellHeader path={path} cell={cell} index={index} />}
      {selection && (
        <CellActions {...props} editing={isMarkdown ? { isOn: isEditing, set: edit } : null} />
      )}
      {!isDrawn && <pre className="cell-outline">{cell.source}</pre>}
      {isDrawn && isRendered && (
        <div className="cell-markdown" onDoubleClick={() => edit(true)}>
          <CellMarkdown text={markdownOf(cell)} />
        </div>
      )}
      {isDrawn && !isRendered && <CellEditor {...props} onChange={onChange} />}
      {isDrawn && !isMarkdown && <CellOutput path={path} id={cell.id} index={index} />}
    </div>
  );
});

function CellEditor(props: CellProps & { onChange: (source: string) => void }): ReactNode {
  const { path, cell, index, isReadOnly, selection, select, diagnostics, reveal, onChange } = props;
  const language = useLanguage(languageOf(cell));
  const extensions = useMemo(
    () => [language, EditorState.readOnly.of(isReadOnly)],
    [language, isReadOnly],
  );
  const onFocusTaken = (): void => select({ id: cell.id, wantsFocus: false });
  return (
    <CodeEditor
      label={`${path}, cell ${index + 1}`}
      text={cell.source}
      onChange={onChange}
      extensions={extensions}
      diagnostics={diagnostics ?? NO_DIAGNOSTICS}
      reveal={
        reveal ? { position: reveal, onRevealed: () => setState({ reveal: null }) } : undefined
      }
      onFocusTaken={selection?.wantsFocus ? onFocusTaken : undefined}
    />
  );
}
