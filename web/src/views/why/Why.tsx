import { type ReactNode, useEffect, useRef } from "react";
import type { Fate, Layer } from "../../engine/protocol";
import { countOf } from "../../project/units";
import { labeller } from "../../state/datasets";
import { jumpTo } from "../../state/focus";
import { useStore } from "../../state/store";
import { inquiryOf } from "../../state/why";
import { Badge, Callout, Empty, Scroll } from "../../ui/controls";
import { TracedRows } from "./TracedRows";
import "./Why.css";

/** The answer to a question about a row, from the row outwards. */
export function Why(): ReactNode {
  const inquiry = useStore(inquiryOf);
  if (inquiry?.error) {
    return (
      <Empty>
        <Callout tone="red">{inquiry.error}</Callout>
      </Empty>
    );
  }
  const path = inquiry?.path;
  if (!path) return <Empty>Following the row…</Empty>;
  return (
    <Scroll label="The row’s path">
      <div className="why">
        {path.gaps.map((gap) => (
          <Callout key={gap} tone="amber">
            Not known: {gap}
          </Callout>
        ))}
        {path.direction === "back" &&
          path.layers.map((layer, index) => (
            <LayerSection
              key={index}
              layer={layer}
              isFirstOfNode={path.layers.find(({ node }) => node === layer.node) === layer}
            />
          ))}
        {path.direction === "forward" &&
          path.fates.map((fate, index) => <FateSection key={index} fate={fate} />)}
      </div>
    </Scroll>
  );
}

/** A node's name as the lineage shows it. */
function useLabel(name: string | null): string | null {
  return useStore(({ graph }) => {
    const node = graph?.nodes.find((each) => each.name === name);
    return graph && node ? labeller(graph)(node) : name;
  });
}

interface LayerProps {
  layer: Layer;
  isFirstOfNode: boolean;
}

/** Selecting a node in the lineage brings its rows into sight. */
function LayerSection({ layer, isFirstOfNode }: LayerProps): ReactNode {
  const { node, reader, version, role, sample } = layer;
  const section = useRef<HTMLElement>(null);
  const isSelected = useStore((state) => state.selectedNode === node);
  useEffect(() => {
    if (isSelected && isFirstOfNode) section.current?.scrollIntoView({ block: "nearest" });
  }, [isSelected, isFirstOfNode]);

  const heading = `${countOf(sample.total_rows, "row")} of ${useLabel(node)}`;
  const readerLabel = useLabel(reader);
  return (
    <section ref={section} aria-current={isSelected}>
      <h3>
        {heading}{" "}
        {readerLabel !== null && (
          <small>
            {version !== null && `at version ${version}, `}read by {readerLabel}
          </small>
        )}{" "}
        {role !== null && <Badge tone="violet">{role}</Badge>}
      </h3>
      <TracedRows label={heading} sample={sample} />
    </section>
  );
}

function FateSection({ fate }: { fate: Fate }): ReactNode {
  const { has_arrived: hasArrived, dataset, reason, position, sample } = fate;
  const verb = hasArrived ? "arrived" : "lost";
  const heading = `${countOf(sample.total_rows, "row")} ${verb} in ${useLabel(dataset)}`;
  return (
    <section>
      <h3 className="toned" data-tone={hasArrived ? "green" : "red"}>
        {heading}
      </h3>
      {!hasArrived && (
        <p>
          {reason}{" "}
          {position && (
            <button type="button" className="link" onClick={() => jumpTo(position)}>
              {position.path}
              {position.cell !== null && ` (cell ${position.cell})`}:{position.line}
            </button>
          )}
        </p>
      )}
      {!hasArrived && <TracedRows label={heading} sample={sample} />}
    </section>
  );
}
