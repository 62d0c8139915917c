import { SquareTerminal } from "lucide-react";
import type { ReactNode } from "react";
import { dataFormat, isRunnable } from "../../project/paths";
import { sizeOf } from "../../state/listing";
import { executeScript } from "../../state/running";
import { useStore } from "../../state/store";
import { Button } from "../../ui/controls";
import { DataFile } from "./DataFile";
import { TextFile } from "./TextFile";

export function FileView({ path, isActive }: { path: string; isActive: boolean }): ReactNode {
  const size = useStore((state) => sizeOf(state, path));
  const format = dataFormat(path);
  if (size === undefined) return null;
  if (format) return <DataFile path={path} size={size} format={format} isActive={isActive} />;
  return (
    <>
      {isRunnable(path) && <ScriptActions path={path} />}
      <TextFile path={path} size={size} />
    </>
  );
}

function ScriptActions({ path }: { path: string }): ReactNode {
  const isSource = useStore(
    (state) => path.startsWith("transformations/") || state.graph?.files.includes(path),
  );
  const working = useStore((state) => state.activity.state === "working");
  if (isSource) return null;
  return (
    <div className="toolbar file-actions">
      <span className="spacer clip muted">A script: not part of the pipeline.</span>
      <Button
        icon={SquareTerminal}
        aria-disabled={working}
        onClick={() => void executeScript(path)}
      >
        Execute script
      </Button>
    </div>
  );
}
