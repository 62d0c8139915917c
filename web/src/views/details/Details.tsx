import * as Tabs from "@radix-ui/react-tabs";
import type { ReactNode } from "react";
import type { GraphNode } from "../../engine/protocol";
import { DATASET_VIEWS, PROJECT_VIEWS } from "../../lesson/lesson";
import { rowCondition } from "../../sql/rowCondition";
import {
  asNode,
  isBuilt,
  isRefreshable,
  labeller,
  lastParts,
  readsProjectFiles,
  selectedNode,
  selectedOutsider,
  shortName,
} from "../../state/datasets";
import { isError } from "../../state/engine";
import { selectNode } from "../../state/focus";
import { useProblems } from "../../state/problems";
import { type DetailsView, setState, useStore } from "../../state/store";
import { inquiryOf } from "../../state/why";
import { Badge, Empty } from "../../ui/controls";
import { lazily } from "../../ui/lazily";
import { Pane } from "../../ui/Pane";
import { QueryGrid } from "../../ui/QueryGrid";
import { KINDS, KindIcon } from "../../ui/vocabulary";
import { Timeline } from "../timeline/Timeline";
import { RowQuestions } from "../why/RowQuestions";
import { Why } from "../why/Why";
import { Console } from "./Console";
import { DatasetSql } from "./DatasetSql";
import { Problems } from "./Problems";
import { Quality } from "./Quality";
import { Refreshes } from "./Refreshes";
import { Schema } from "./Schema";
import { Transcript } from "./Transcript";
import { Updates } from "./Updates";
import { Versions } from "./Versions";
import "./Details.css";

const Storage = lazily(async () => (await import("../storage/Storage")).Storage);
const StoredFile = lazily(async () => (await import("../storage/StoredFile")).StoredFile);

/** A table outside the pipeline has no lineage, rules or refreshes. */
const OUTSIDER_VIEWS: DetailsView[] = ["data", "versions", "storage"];

const TITLES: Record<DetailsView, string> = {
  data: "Data",
  timeline: "Timeline",
  schema: "Schema",
  versions: "Versions",
  quality: "Quality",
  refresh: "Refreshes",
  sql: "SQL",
  storage: "Storage",
  why: "Why",
  console: "Console",
  output: "Output",
  updates: "Updates",
  problems: "Problems",
};

export function Details(): ReactNode {
  const outsider = useStore(selectedOutsider);
  const node = useStore(selectedNode) ?? (outsider && asNode(outsider));
  const problems = useProblems();
  const hasOutput = useStore(({ output, view }) => output !== null || view === "output");
  const hasInquiry = useStore((state) => inquiryOf(state) !== null);
  const offered: DetailsView[] = [
    ...(outsider ? OUTSIDER_VIEWS : DATASET_VIEWS).filter((each) => suits(each, node)),
    ...(hasInquiry ? (["why"] as const) : []),
    ...PROJECT_VIEWS.filter((each) => each !== "output" || hasOutput),
  ];
  const view = useStore((state) => (offered.includes(state.view) ? state.view : "data"));

  const header = (
    <>
      <DatasetChoice node={node} />
      <Tabs.List className="tabs spacer" aria-label="Details">
        {offered.map((each) => (
          <Tabs.Trigger key={each} className="tab" value={each} data-view={each}>
            {TITLES[each]}
            {each === "problems" && problems.length > 0 && (
              <Badge tone={problems.some(isError) ? "red" : "muted"}>{problems.length}</Badge>
            )}
          </Tabs.Trigger>
        ))}
      </Tabs.List>
    </>
  );
  return (
    <Tabs.Root
      className="details"
      value={view}
      onValueChange={(value) => setState({ view: value as DetailsView })}
    >
      <Pane name="details" label="Details" header={header}>
        <Tabs.Content className="fill" value={view} tabIndex={-1}>
          <Content view={view} node={node} />
        </Tabs.Content>
      </Pane>
    </Tabs.Root>
  );
}

function suits(view: DetailsView, node: GraphNode | undefined): boolean {
  if (view === "data") return true;
  if (!node) return false;
  if (view === "schema") return true;
  if (view === "sql") return node.sql !== null;
  if (view === "timeline") return node.cdc?.scd_type === 2;
  if (view === "quality") return isRefreshable(node) || node.expectations.length > 0;
  if (view === "refresh") return isRefreshable(node);
  return isRefreshable(node) || node.kind === "table";
}

function DatasetChoice({ node }: { node: GraphNode | undefined }): ReactNode {
  const graph = useStore((state) => state.graph);
  const nodes = graph?.nodes ?? [];
  const labelOf = graph ? labeller(graph) : shortName;
  return (
    <>
      {node && <KindIcon kind={node.kind} />}
      <select
        aria-label="Dataset"
        value={node?.name ?? ""}
        onChange={({ target }) =>
          selectNode(nodes.find(({ name }) => name === target.value) ?? null)
        }
      >
        <option value="">Choose a dataset</option>
        {nodes.map((each) => (
          <option key={each.name} value={each.name}>
            {labelOf(each)}
          </option>
        ))}
        {node && !nodes.includes(node) && (
          <option value={node.name}>{lastParts(node.name, 2)}</option>
        )}
      </select>
    </>
  );
}

function Content({ view, node }: { view: DetailsView; node: GraphNode | undefined }): ReactNode {
  if (view === "console") return <Console />;
  if (view === "output") return <Output />;
  if (view === "updates") return <Updates />;
  if (view === "problems") return <Problems />;
  if (view === "why") return <Why />;
  if (!node) return <NoSelection />;
  return <DatasetContent key={node.name} view={view} node={node} />;
}

/** Says to press Run only where Run has something to build. */
function NoSelection(): ReactNode {
  const shownFile = useStore((state) => state.shownFile);
  const text = useStore(({ graph, history }) => {
    if (graph?.nodes.length === 0) return "A dataset’s rows appear here once there is one.";
    if (history.length > 0) return "Choose a dataset above, or in the lineage, to see its rows.";
    return "Press Run, then choose a dataset to see its rows.";
  });
  if (shownFile !== null) return <StoredFile key={shownFile} path={shownFile} />;
  return <Empty>{text}</Empty>;
}

function Output(): ReactNode {
  const output = useStore((state) => state.output);
  if (!output || (!output.unfinished && output.outcomes.length + output.diagnostics.length === 0))
    return <Empty>Nothing has been printed.</Empty>;
  return <Transcript output={output} />;
}

function OutsideSource({ node }: { node: GraphNode }): ReactNode {
  const canOpen = useStore((state) => readsProjectFiles(state, node));
  return (
    <Empty>
      The pipeline reads {node.name}.{" "}
      {canOpen
        ? "Open a file from Files to preview it."
        : "Select a dataset that reads it to see its rows."}
    </Empty>
  );
}

function DatasetContent({ view, node }: { view: DetailsView; node: GraphNode }): ReactNode {
  const built = useStore((state) => isBuilt(state, node));
  if (view === "schema") return <Schema node={node} />;
  if (view === "sql") return <DatasetSql sql={node.sql ?? ""} />;
  if (view === "quality") return <Quality node={node} />;
  if (view === "refresh") return <Refreshes node={node} />;

  const { table, kind, cdc } = node;
  if (kind === "files") return <OutsideSource node={node} />;
  if (table === null)
    return <Empty>{KINDS[kind].label}s keep no rows. Select a dataset that reads this one.</Empty>;
  if (!built) return <Empty>{shortName(node)} is not built yet. Press Run.</Empty>;
  if (view === "versions") return <Versions node={node} table={table} />;
  if (view === "storage") return <Storage table={table} />;
  if (view === "timeline" && cdc) return <Timeline node={node} table={table} keys={cdc.keys} />;
  return (
    <QueryGrid
      name={shortName(node)}
      query={`SELECT * FROM ${table}`}
      downloadable
      rowActions={(columns, row) => (
        <RowQuestions node={node} condition={rowCondition(columns, row)} />
      )}
    />
  );
}
