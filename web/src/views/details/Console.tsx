import { EditorView, keymap, placeholder } from "@codemirror/view";
import { Play, RotateCcw } from "lucide-react";
import type { ReactNode } from "react";
import { executeInConsole, restartConsole } from "../../state/running";
import { getState, updateProject, useStore } from "../../state/store";
import { Button, Empty, IconButton } from "../../ui/controls";
import { CodeEditor } from "../editor/CodeEditor";
import { sparkSql } from "../editor/sparkSql";
import { Result, Transcript } from "./Transcript";

let selectedText = "";

function execute(): boolean {
  const text = selectedText || getState().project.consoleText;
  if (text.trim() !== "") void executeInConsole(text);
  return true;
}

const extensions = [
  sparkSql,
  placeholder("SELECT, INSERT, UPDATE, DELETE, CREATE TABLE… or %python"),
  keymap.of([{ key: "Mod-Enter", run: execute }]),
  EditorView.updateListener.of(({ state }) => {
    selectedText = state.sliceDoc(state.selection.main.from, state.selection.main.to);
  }),
];

export function Console(): ReactNode {
  const text = useStore((state) => state.project.consoleText);
  const working = useStore((state) => state.activity.state === "working");
  return (
    <div className="console">
      <div className="fill">
        <CodeEditor
          label="SQL console"
          text={text}
          onChange={(consoleText) => updateProject({ consoleText })}
          extensions={extensions}
        />
        <div className="toolbar grid-footer">
          <small className="spacer clip">Ctrl+Enter executes the selection, or everything.</small>
          <IconButton
            icon={RotateCcw}
            label="Restart the console's session"
            disabled={working}
            onClick={() => void restartConsole()}
          />
          <Button primary icon={Play} aria-disabled={working} onClick={execute}>
            Execute
          </Button>
        </div>
      </div>
      <div className="fill">
        <Output />
      </div>
    </div>
  );
}

/** A lone result has the whole pane. Anything more is listed in order. */
function Output(): ReactNode {
  const output = useStore((state) => state.consoleOutput);
  if (!output) return <Empty>Query any table, or change a source between updates.</Empty>;
  const [first, ...others] = output.outcomes;
  const hasRows = first?.message === null && first.printed === undefined && !first.media;
  const isAlone = others.length === 0 && output.diagnostics.length === 0 && !output.unfinished;
  return hasRows && isAlone ? <Result outcome={first} /> : <Transcript output={output} />;
}
