import { Panel, ReactFlow, useReactFlow } from "@xyflow/react";
import { LocateFixed, Minus, Plus, Scan } from "lucide-react";
import { type ReactNode, useCallback, useEffect, useMemo, useState } from "react";
import type { Graph } from "../../engine/protocol";
import { selectNode } from "../../state/focus";
import { type Trace, edgeId, traceColumn, traceNode } from "../../state/lineage";
import { litPath } from "../../state/litPath";
import { labeller, selectedNode } from "../../state/datasets";
import { useStore } from "../../state/store";
import { shownPathOf } from "../../state/why";
import { IconButton } from "../../ui/controls";
import type { Size } from "../../ui/useSize";
import { DatasetNode, type DatasetNodeType } from "./DatasetNode";
import { FlowEdge, type FlowEdgeType } from "./FlowEdge";
import { type Layout, NODE_SIZE, type Shape, layOut, zoomToFit } from "./layout";

const NODE_TYPES = { dataset: DatasetNode };
const EDGE_TYPES = { flow: FlowEdge };
const MARGIN = 16;
/** Kept clear for the zoom buttons. */
const GUTTER = 32;
/** A larger graph is not readable whole either way, so one layout will do. */
const MAX_NODES_TO_TURN = 40;
const READABLE_ZOOM = 0.3;
const MAX_FITTED_ZOOM = 1.35;

export function Canvas({ graph, room }: { graph: Graph; room: Size }): ReactNode {
  const { layout, zoom } = useBestLayout(graph, room);
  const selected = useStore((state) => selectedNode(state)?.name);
  const column = useStore((state) => state.tracedColumn);
  const rowPath = useStore(shownPathOf);

  const { nodes, edges } = useMemo(() => {
    const lit = rowPath && litPath(graph, rowPath);
    const trace = lit ? null : traceSelection(graph, selected, column);
    const involved = lit ?? trace;
    const labelOf = labeller(graph);
    const byName = new Map(graph.nodes.map((node) => [node.name, node]));
    const nodes = graph.nodes.map((node): DatasetNodeType => ({
      id: node.name,
      type: "dataset",
      position: layout.nodes.get(node.name)!,
      ...NODE_SIZE,
      measured: NODE_SIZE,

      data: {
        node,
        label: labelOf(node),
        involved: involved?.nodes.has(node.name),
        caption: lit?.nodes.get(node.name) ?? null,
        columns: [...(trace?.nodes.get(node.name) ?? [])],
      },
    }));
    const edges = layout.edges.map(({ from, to, path, label }): FlowEdgeType => ({
      id: edgeId(from, to),
      type: "flow",
      source: from,
      target: to,
      data: {
        from: byName.get(from)!,
        to: byName.get(to)!,
        path,
        label,
        involved: involved?.edges.has(edgeId(from, to)),
        tracedRows: lit ? (lit.edges.get(edgeId(from, to)) ?? null) : undefined,
      },
    }));
    return { nodes, edges };
  }, [graph, layout, selected, column, rowPath]);

  const { setViewport, fitView, zoomIn, zoomOut } = useReactFlow();
  const [isFar, setIsFar] = useState(zoom < READABLE_ZOOM);
  const fitted = useMemo(
    () => ({
      zoom,
      x: (room.width + GUTTER - layout.width * zoom) / 2,
      y: (room.height - layout.height * zoom) / 2,
    }),
    [layout, room, zoom],
  );
  const fit = useCallback(() => void setViewport(fitted), [setViewport, fitted]);
  useEffect(fit, [fit]);

  return (
    <ReactFlow
      className={isFar ? "far" : undefined}
      nodes={nodes}
      edges={edges}
      nodeTypes={NODE_TYPES}
      edgeTypes={EDGE_TYPES}
      defaultViewport={fitted}
      minZoom={Math.min(zoom, READABLE_ZOOM)}
      nodesDraggable={false}
      nodesConnectable={false}
      nodesFocusable={false}
      edgesFocusable={false}
      elementsSelectable={false}
      zoomOnDoubleClick={false}
      panActivationKeyCode={null}
      onViewportChange={(viewport) => setIsFar(viewport.zoom < READABLE_ZOOM)}
      onPaneClick={() => selectNode(null)}
    >
      <Panel position="bottom-left" className="zoom">
        <IconButton icon={Plus} label="Zoom in" onClick={() => void zoomIn()} />
        <IconButton icon={Minus} label="Zoom out" onClick={() => void zoomOut()} />
        <IconButton icon={Scan} label="Fit to the window" onClick={fit} />
        {selected && (
          <IconButton
            icon={LocateFixed}
            label="Zoom to the selection"
            onClick={() => void fitView({ nodes: [{ id: selected }], maxZoom: 0.9 })}
          />
        )}
      </Panel>
    </ReactFlow>
  );
}

function traceSelection(
  graph: Graph,
  node: string | undefined,
  column: string | null,
): Trace | null {
  if (node === undefined) return null;
  return column === null ? traceNode(graph, node) : traceColumn(graph, node, column);
}

/** Left to right, unless top to bottom makes the graph clearly larger in this room. */
function useBestLayout(graph: Graph, room: Size): { layout: Layout; zoom: number } {
  const shape = JSON.stringify(
    graph.nodes.map(({ name, inputs }) => [
      name,
      [...new Set(inputs.map(({ node }) => node))],
    ]) satisfies Shape,
  );
  const [across, down] = useMemo(() => {
    const nodes = JSON.parse(shape) as Shape;
    const across = layOut(nodes, "LR");
    return [across, nodes.length <= MAX_NODES_TO_TURN ? layOut(nodes, "TB") : across];
  }, [shape]);
  const inner = {
    width: Math.max(room.width - GUTTER - 2 * MARGIN, 1),
    height: Math.max(room.height - 2 * MARGIN, 1),
  };
  const zoomOf = (layout: Layout): number => Math.min(zoomToFit(layout, inner), MAX_FITTED_ZOOM);
  const layout = zoomOf(down) > 1.25 * zoomOf(across) ? down : across;
  return { layout, zoom: zoomOf(layout) };
}
