import { type ReactNode, useMemo } from "react";
import type { Position } from "../../engine/protocol";
import { extensionOf } from "../../project/paths";
import { useProblems } from "../../state/problems";
import { setState, useStore } from "../../state/store";
import { CodeEditor } from "./CodeEditor";
import { useLanguage } from "./languages";

interface Props {
  path: string;
  text: string;
  onChange: (text: string) => void;
}

/** Edits a whole file, with the engine's findings about it. */
export function SourceEditor({ path, text, onChange }: Props): ReactNode {
  const problems = useProblems();
  const diagnostics = useMemo(
    () => problems.filter(({ position }) => isIn(position, path)),
    [problems, path],
  );
  const language = useLanguage(extensionOf(path));
  const position = useStore(({ reveal }) => (isIn(reveal, path) ? reveal : null));
  return (
    <CodeEditor
      label={path}
      text={text}
      onChange={onChange}
      extensions={language}
      diagnostics={diagnostics}
      reveal={position ? { position, onRevealed: () => setState({ reveal: null }) } : undefined}
    />
  );
}

/** A position with a cell counts its lines from that cell's top, and not from the file's. */
function isIn(position: Position | null, path: string): boolean {
  return position?.path === path && position.cell === null;
}
