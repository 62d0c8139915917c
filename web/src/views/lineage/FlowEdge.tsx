import { type Edge, EdgeLabelRenderer, type EdgeProps } from "@xyflow/react";
import type { ReactNode } from "react";
import type { GraphNode } from "../../engine/protocol";
import { countOf, formatNumber } from "../../project/units";
import { rowsOnEdge } from "../../state/lineage";
import { useStore } from "../../state/store";
import type { Point } from "./layout";

interface Flow extends Record<string, unknown> {
  from: GraphNode;
  to: GraphNode;
  path: string;
  label: Point;
  involved: boolean | undefined;
  /** While a row's path is shown, its rows on this edge take the place of the last update's. */
  tracedRows: number | null | undefined;
}

export type FlowEdgeType = Edge<Flow, "flow"> & { data: Flow };

/** Dashed for a stream, and moving while its rows are read. */
export function FlowEdge({
  data: { from, to, path, label, involved, tracedRows },
}: EdgeProps<FlowEdgeType>): ReactNode {
  const updatedRows = useStore((state) => rowsOnEdge(state, from, to) ?? null);
  const rows = tracedRows === undefined ? updatedRows : tracedRows;
  const flowing = useStore((state) => state.progress.get(to.name)?.status === "refreshing");
  const streaming = to.inputs.some((input) => input.node === from.name && input.streaming);
  return (
    <>
      <path
        className="flow"
        d={path}
        data-streaming={streaming}
        data-flowing={flowing}
        data-involved={involved}
      />
      {rows !== null && (
        <EdgeLabelRenderer>
          <span
            className="flow-rows"
            style={{ left: label.x, top: label.y }}
            title={`${countOf(rows, "row")} read from ${from.name}`}
          >
            {formatNumber(rows)}
          </span>
        </EdgeLabelRenderer>
      )}
    </>
  );
}
