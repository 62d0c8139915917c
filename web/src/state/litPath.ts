// A row's path, as the nodes and edges of the lineage that it lights up.

import type { Fate, Graph, GraphNode, Layer } from "../engine/protocol";
import { countOf } from "../project/units";
import { edgeId, isView } from "./lineage";
import type { RowPath } from "./store";

export interface LitPath {
  /** The nodes on the path, each with what it says of the row. A view says nothing. */
  nodes: Map<string, string | null>;
  /** The edges on the path, each with its rows. Those that leave a view are not counted. */
  edges: Map<string, number | null>;
}

/** Some rows that a dataset has taken from a table or from files, perhaps through views. */
interface Hop {
  from: string;
  to: string;
  rows: number;
}

export function litPath(graph: Graph, path: RowPath): LitPath {
  const isBack = path.direction === "back";
  const hops = isBack ? hopsBack(path.layers) : hopsForward(path.source, path.fates);
  const captions = isBack ? rowCounts(path.layers) : outcomes(path.source, path.fates);
  const lit: LitPath = { nodes: new Map(captions), edges: new Map() };
  const nodes = new Map(graph.nodes.map((node) => [node.name, node]));
  for (const hop of hops) light(lit, nodes, hop);
  return lit;
}

function hopsBack(layers: Layer[]): Hop[] {
  return layers.flatMap(({ node, reader, sample }) =>
    reader === null ? [] : [{ from: node, to: reader, rows: sample.total_rows }],
  );
}

/** From wherever the row has arrived to wherever it has a fate. Only neighbours get an edge. */
function hopsForward(source: string, fates: Fate[]): Hop[] {
  const arrivals = fates.filter(({ has_arrived }) => has_arrived).map(({ dataset }) => dataset);
  return [source, ...arrivals].flatMap((from) =>
    fates.map(({ dataset, sample }) => ({ from, to: dataset, rows: sample.total_rows })),
  );
}

/** Two readers may have taken the same rows, so their counts are not added up. */
function rowCounts(layers: Layer[]): [string, string][] {
  return [...Map.groupBy(layers, ({ node }) => node)].map(([node, ofNode]) => {
    const byReader = [...Map.groupBy(ofNode, ({ reader }) => reader).values()];
    const counts = byReader.map((taken) =>
      taken.reduce((sum, { sample }) => sum + sample.total_rows, 0),
    );
    return [node, counts.map((count) => countOf(count, "row")).join(", ")];
  });
}

function outcomes(source: string, fates: Fate[]): [string, string][] {
  const byDataset = [...Map.groupBy(fates, ({ dataset }) => dataset)];
  const captions = byDataset.map(([dataset, ofDataset]): [string, string] => [
    dataset,
    ofDataset.some(({ has_arrived }) => has_arrived) ? "Arrived" : "Lost here",
  ]);
  return [[source, "The row"], ...captions];
}

/** Lights the edges of a hop, and tells whether there are any. */
function light(lit: LitPath, nodes: Map<string, GraphNode>, hop: Hop): boolean {
  const inputs = new Set(nodes.get(hop.to)?.inputs.map(({ node }) => node));
  let isLit = false;
  for (const input of inputs) {
    const edge = edgeId(input, hop.to);
    const node = nodes.get(input);
    if (input === hop.from) {
      lit.edges.set(edge, (lit.edges.get(edge) ?? 0) + hop.rows);
      isLit = true;
    } else if (node && isView(node) && light(lit, nodes, { ...hop, to: input })) {
      if (!lit.edges.has(edge)) lit.edges.set(edge, null);
      if (!lit.nodes.has(input)) lit.nodes.set(input, null);
      isLit = true;
    }
  }
  return isLit;
}
