import { CheckCheck } from "lucide-react";
import type { ReactNode } from "react";
import { isUnused } from "../../state/feeds";
import { type State, useStore } from "../../state/store";

/** What the pipeline has made of a data file. */
export function FileBadge({ path }: { path: string }): ReactNode {
  const flowsWith = (list: "files" | "changed") => (state: State) =>
    state.ingested
      .filter((each) => each[list].includes(path))
      .map(({ flow }) => flow)
      .join(", ");
  const ingestedBy = useStore(flowsWith("files"));
  const changedFor = useStore(flowsWith("changed"));
  const unused = useStore((state) => isUnused(state, path));
  if (changedFor) {
    return (
      <span className="badge" data-tone="amber" title={`Changed since ${changedFor} read it`}>
        changed
      </span>
    );
  }
  if (ingestedBy) {
    return (
      <span className="badge" data-tone="green" title={`Ingested by ${ingestedBy}`}>
        <CheckCheck /> ingested
      </span>
    );
  }
  if (!unused) return null;
  return (
    <span className="badge" data-tone="amber" title="No dataset reads this file">
      not read
    </span>
  );
}
