import { CornerDownRight, SearchCheck } from "lucide-react";
import type { ReactNode } from "react";
import type { GraphNode } from "../../engine/protocol";
import { isRefreshable } from "../../state/datasets";
import { hasDestination } from "../../state/lineage";
import { useStore } from "../../state/store";
import { askWhere, askWhy } from "../../state/why";
import { Button } from "../../ui/controls";

interface Props {
  node: GraphNode;
  /** Holds for the selected row. */
  condition: string;
}

/** What can be asked about a selected row: a source has no past, and the last dataset no future. */
export function RowQuestions({ node, condition }: Props): ReactNode {
  const isMade = isRefreshable(node);
  const graph = useStore((state) => state.graph);
  const isRead = graph !== null && hasDestination(graph, node.name);
  if (!isMade && !isRead) return null;
  return (
    <div className="toolbar grid-footer result-footer">
      {isMade && (
        <Button icon={SearchCheck} onClick={() => void askWhy(node, condition)}>
          Why is this row here?
        </Button>
      )}
      {isRead && (
        <Button icon={CornerDownRight} onClick={() => void askWhere(node, condition)}>
          Where did this row go?
        </Button>
      )}
    </div>
  );
}
