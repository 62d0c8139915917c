import { Route } from "lucide-react";
import type { ReactNode } from "react";
import type { Graph, GraphNode } from "../../engine/protocol";
import { columnIndex } from "../../sql/rows";
import { qualifier } from "../../state/datasets";
import { setState, useStore } from "../../state/store";
import { Badge, Scroll } from "../../ui/controls";
import { KINDS } from "../../ui/vocabulary";

export function Schema({ node }: { node: GraphNode }): ReactNode {
  const traced = useStore((state) => state.tracedColumn);
  const graph = useStore((state) => state.graph);
  const sourcesOf = graph && sourceLister(graph, node);
  const keys = node.cdc?.keys.map((key) => columnIndex(node.columns, key));
  return (
    <Scroll label="Schema">
      <p className="row padded dataset-summary">
        <Badge tone={KINDS[node.kind].tone}>{KINDS[node.kind].label}</Badge>
        {node.cdc && <Badge tone="muted">SCD type {node.cdc.scd_type}</Badge>}
        <code>{node.name}</code>
        <span className="muted">{node.comment}</span>
      </p>
      <table className="table" aria-label="Columns">
        <thead>
          <tr>
            <th>Column (select to trace it)</th>
            <th>Type</th>
            <th>Comes from</th>
          </tr>
        </thead>
        <tbody>
          {node.columns.map(({ name, type, sources }, index) => (
            <tr key={name} data-traced={name === traced}>
              <th scope="row">
                <button
                  type="button"
                  className="row link"
                  aria-pressed={name === traced}
                  onClick={() => setState({ tracedColumn: name === traced ? null : name })}
                >
                  <Route />
                  <code>{name}</code>
                  {keys?.includes(index) && <Badge tone="amber">key</Badge>}
                </button>
              </th>
              <td className="mono">{type}</td>
              <td className="mono muted">{sourcesOf?.(sources)}</td>
            </tr>
          ))}
        </tbody>
      </table>
    </Scroll>
  );
}

type Sources = GraphNode["columns"][number]["sources"];

/** Says where a column of the node comes from. For `count(*)` or a constant, that is no column. */
function sourceLister(graph: Graph, { inputs }: GraphNode): (sources: Sources) => string {
  const qualified = qualifier(graph);
  const names = new Map(graph.nodes.map((node) => [node.name, qualified(node)]));
  const nameOf = (node: string): string => names.get(node) ?? node;
  const inputNames = [...new Set(inputs.map(({ node }) => nameOf(node)))];
  return (sources) => {
    if (sources.length === 0 && inputs.length > 0) {
      return `no column, only the rows of ${inputNames.join(", ")}`;
    }
    return sources.map(({ node, column }) => `${nameOf(node)}.${column}`).join(", ");
  };
}
