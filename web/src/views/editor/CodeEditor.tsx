import { type Diagnostic as Mark, setDiagnostics } from "@codemirror/lint";
import { Annotation, Compartment, type Extension, type Text } from "@codemirror/state";
import { EditorView } from "@codemirror/view";
import { type ReactNode, useEffect, useEffectEvent, useRef } from "react";
import type { Diagnostic, Position } from "../../engine/protocol";
import { attempt } from "../../state/notices";
import { applyRemedy, labelOf } from "../../state/remedies";
import { editorSetup } from "./setup";

interface Props {
  label: string;
  text: string;
  onChange?: (text: string) => void;
  extensions: Extension;
  diagnostics?: Diagnostic[];
  /** Moves the cursor here, and then calls `onRevealed`. */
  reveal?: { position: Position; onRevealed: () => void };
  /** Given while the editor is to take the keyboard, with the cursor at the end. */
  onFocusTaken?: () => void;
}

const fromProps = Annotation.define<true>();
const given = new Compartment();

export function CodeEditor({
  label,
  text,
  onChange,
  extensions,
  diagnostics,
  reveal,
  onFocusTaken,
}: Props): ReactNode {
  const holder = useRef<HTMLDivElement>(null);
  const editor = useRef<EditorView>(null);

  const onEdit = useEffectEvent((edited: string) => onChange?.(edited));
  const create = useEffectEvent(
    () =>
      new EditorView({
        parent: holder.current!,
        doc: text,
        extensions: [
          given.of(extensions),
          editorSetup,
          EditorView.contentAttributes.of({ "aria-label": label, tabindex: "0" }),
          EditorView.updateListener.of(({ docChanged, transactions, state }) => {
            if (docChanged && !transactions.some((each) => each.annotation(fromProps)))
              onEdit(state.doc.toString());
          }),
        ],
      }),
  );
  useEffect(() => {
    const created = create();
    editor.current = created;
    return () => created.destroy();
  }, []);

  useEffect(
    () => editor.current?.dispatch({ effects: given.reconfigure(extensions) }),
    [extensions],
  );

  useEffect(() => {
    const view = editor.current;
    if (!view || view.state.doc.eq(view.state.toText(text))) return;
    view.dispatch({
      changes: { from: 0, to: view.state.doc.length, insert: text },
      annotations: fromProps.of(true),
    });
  }, [text]);

  useEffect(() => {
    const view = editor.current;
    if (!view || !diagnostics) return;
    const marks = diagnostics.flatMap((diagnostic) => markOf(diagnostic, view.state.doc) ?? []);
    view.dispatch(setDiagnostics(view.state, marks));
  }, [diagnostics]);

  useEffect(() => {
    const view = editor.current;
    if (!view || !reveal) return;
    const { from, to } = rangeOf(reveal.position, view.state.doc);
    view.dispatch({
      selection: { anchor: to, head: from },
      effects: EditorView.scrollIntoView(from, { y: "center" }),
    });
    view.focus();
    reveal.onRevealed();
  }, [reveal]);

  useEffect(() => {
    const view = editor.current;
    if (!view || !onFocusTaken) return;
    view.dispatch({ selection: { anchor: view.state.doc.length } });
    view.focus();
    onFocusTaken();
  }, [onFocusTaken]);

  return <div ref={holder} className="fill" />;
}

/** An underline, with a tooltip that has the message and the remedies' buttons. */
function markOf(diagnostic: Diagnostic, doc: Text): Mark | null {
  const { position, severity, message, help, remedies } = diagnostic;
  if (!position) return null;
  return {
    ...rangeOf(position, doc),
    severity: severity === "note" ? "info" : severity,
    message: [message, ...help, ...remedies.map(({ text }) => text)].join("\n"),
    actions: remedies.map((remedy) => ({
      name: labelOf(remedy),
      apply: () => attempt(() => applyRemedy(remedy, position)),
    })),
  };
}

/** The text may have changed since the engine saw it, so the range is kept inside it. */
function rangeOf(position: Position, doc: Text): { from: number; to: number } {
  const offset = (line: number, column: number): number => {
    const { from, to } = doc.line(Math.min(Math.max(line, 1), doc.lines));
    return Math.min(from + Math.max(column, 1) - 1, to);
  };
  const from = offset(position.line, position.column);
  return { from, to: Math.max(from, offset(position.end_line, position.end_column)) };
}
