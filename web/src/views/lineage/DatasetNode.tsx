import { Handle, type Node, type NodeProps, Position, useReactFlow } from "@xyflow/react";
import type { FocusEvent, ReactNode } from "react";
import type { GraphNode } from "../../engine/protocol";
import { formatNumber } from "../../project/units";
import { type Refresh, lastRefreshOf, progressOf } from "../../state/datasets";
import { jumpTo, selectNode } from "../../state/focus";
import { useStore } from "../../state/store";
import { KINDS, KindIcon, StatusIcon, outcomeOf } from "../../ui/vocabulary";
import { NODE_SIZE } from "./layout";

export type DatasetNodeType = Node<
  {
    node: GraphNode;
    label: string;
    /** Whether the selection reaches it. Undefined when nothing is selected. */
    involved: boolean | undefined;
    /** Those on the path of a traced column. */
    columns: string[];
    /** What it has to say of a row whose path is shown. */
    caption: string | null;
  },
  "dataset"
>;

export function DatasetNode({
  data,
  positionAbsoluteX: x,
  positionAbsoluteY: y,
}: NodeProps<DatasetNodeType>): ReactNode {
  const { node, label, involved, columns, caption } = data;
  const progress = useStore((state) => progressOf(state, node.name));
  const isSelected = useStore((state) => state.selectedNode === node.name);
  const isBroken = node.position !== null && node.columns.length === 0;
  const dropped = progress && "rows_dropped" in progress ? progress.rows_dropped : 0;

  // The keyboard can reach a node that is too small to read or out of sight, so the view follows.
  const { setCenter, getZoom } = useReactFlow();
  const onFocus = ({ currentTarget }: FocusEvent<HTMLElement>): void => {
    if (!currentTarget.matches(":focus-visible") || (getZoom() > 0.5 && isInSight(currentTarget)))
      return;
    void setCenter(x + NODE_SIZE.width / 2, y + NODE_SIZE.height / 2, { zoom: 1 });
  };

  return (
    <button
      type="button"
      className="dataset"
      title={[node.name, node.comment].filter(Boolean).join("\n")}
      aria-pressed={isSelected}
      data-tone={KINDS[node.kind].tone}
      data-status={isBroken ? "failed" : progress?.status}
      data-involved={involved}
      onClick={() => selectNode(node)}
      onDoubleClick={() => node.position && jumpTo(node.position)}
      onFocus={onFocus}
    >
      {/* Edges bring their own paths, but React Flow draws none between nodes without handles. */}
      <Handle type="target" position={Position.Left} isConnectable={false} />
      <Handle type="source" position={Position.Right} isConnectable={false} />
      <span className="kind">
        <KindIcon kind={node.kind} />
      </span>
      <strong className="clip">{label}</strong>
      <small className="row">
        {caption === null ? (
          <Condition node={node} columns={columns} isBroken={isBroken} />
        ) : (
          <b className="clip">{caption}</b>
        )}
      </small>
      {dropped > 0 && caption === null && (
        <span className="badge" data-tone="amber">
          {formatNumber(dropped)} dropped
        </span>
      )}
    </button>
  );
}

interface ConditionProps {
  node: GraphNode;
  columns: string[];
  isBroken: boolean;
}

function Condition({ node, columns, isBroken }: ConditionProps): ReactNode {
  const progress = useStore((state) => progressOf(state, node.name));
  const lastRefresh = useStore((state) => lastRefreshOf(state.history, node.name));
  if (columns.length > 0) return <code className="clip">{columns.join(", ")}</code>;
  if (isBroken) {
    return (
      <span className="toned" data-tone="red">
        Has a problem
      </span>
    );
  }
  if (progress) {
    return (
      <>
        <StatusIcon status={progress.status} />
        <span className="clip">{outcomeOf(progress)}</span>
      </>
    );
  }
  return (
    <span className="clip">{lastRefresh ? earlier(lastRefresh) : KINDS[node.kind].label}</span>
  );
}

/** What is said of a dataset that the latest update left out. */
function earlier({ update, report }: Refresh): string {
  const verbs = { completed: "Last ran", failed: "Failed", skipped: "Skipped" };
  return `${verbs[report.status]} in update ${update}`;
}

function isInSight(element: HTMLElement): boolean {
  const inner = element.getBoundingClientRect();
  const outer = element.closest(".lineage")?.getBoundingClientRect() ?? inner;
  return (
    inner.left >= outer.left &&
    inner.right <= outer.right &&
    inner.top >= outer.top &&
    inner.bottom <= outer.bottom
  );
}
