import { SquareTerminal } from "lucide-react";
import type { ReactNode } from "react";
import { isRunnable } from "../../project/paths";
import { executeScript } from "../../state/running";
import { useStore } from "../../state/store";
import { Button } from "../../ui/controls";

/** Whether the file is code that is not part of the pipeline. */
export function useIsScript(path: string): boolean {
  const isSource = useStore(
    (state) => path.startsWith("transformations/") || state.graph?.files.includes(path),
  );
  return isRunnable(path) && !isSource;
}

export function ScriptActions({ path }: { path: string }): ReactNode {
  if (!useIsScript(path)) return null;
  return (
    <div className="toolbar file-actions">
      <span className="spacer clip muted">A script: not part of the pipeline.</span>
      <ExecuteScript path={path} />
    </div>
  );
}

export function ExecuteScript({ path }: { path: string }): ReactNode {
  const working = useStore((state) => state.activity.state === "working");
  return (
    <Button
      icon={SquareTerminal}
      title="Runs the whole file in a session of its own, and shows the result in Output"
      aria-disabled={working}
      onClick={() => void executeScript(path)}
    >
      Execute script
    </Button>
  );
}
