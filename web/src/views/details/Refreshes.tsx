import type { ReactNode } from "react";
import type { DatasetReport, GraphNode } from "../../engine/protocol";
import { countOf, formatDuration, formatNumber } from "../../project/units";
import { lastParts, refreshesOf, shortName } from "../../state/datasets";
import { useStore } from "../../state/store";
import { Callout, Empty, Scroll } from "../../ui/controls";
import { Picker } from "../../ui/Picker";
import { Remedies } from "../../ui/Remedies";
import { StatusIcon, outcomeOf } from "../../ui/vocabulary";

/** Why the dataset refreshed as it did, in each update. */
export function Refreshes({ node }: { node: GraphNode }): ReactNode {
  const refreshes = refreshesOf(
    useStore((state) => state.history),
    node.name,
  );
  if (refreshes.length === 0) return <Empty>No update has reached {shortName(node)} yet.</Empty>;
  return (
    <Picker
      label="Refreshes"
      items={refreshes}
      summary={({ update, report }) => (
        <>
          <span className="row">
            <StatusIcon status={report.status} /> Update {update}
          </span>
          <small>{outcomeOf(report)}</small>
        </>
      )}
    >
      {({ report }) => <Explanation report={report} />}
    </Picker>
  );
}

function Explanation({ report }: { report: DatasetReport }): ReactNode {
  const figures = [
    ["Rows written", formatNumber(report.rows_written)],
    ["Rows deleted", formatNumber(report.rows_deleted)],
    ["Rows dropped", formatNumber(report.rows_dropped)],
    ...(report.rows_late > 0 ? [["Rows dropped as late", formatNumber(report.rows_late)]] : []),
    ["Time", formatDuration(report.duration_ms)],
    ["Table version", report.version ?? "none"],
  ];
  return (
    <Scroll label="Refresh">
      <div className="stack padded">
        {report.error ? (
          <Callout tone="red">
            <pre>{report.error}</pre>
            <Remedies of={report} />
          </Callout>
        ) : (
          <Callout tone={report.status === "skipped" ? "amber" : "accent"}>
            <strong>{outcomeOf(report)}:</strong> {report.reason}
          </Callout>
        )}
        <dl className="figures">
          {figures.map(([name, value]) => (
            <div key={name}>
              <dt>
                <small>{name}</small>
              </dt>
              <dd>{value}</dd>
            </div>
          ))}
        </dl>
        <ul className="plain muted">
          {report.inputs.map(({ node, rows }) => (
            <li key={node}>
              Read {countOf(rows, "row")} from <code>{node}</code>
            </li>
          ))}
          {report.flows.length > 1 &&
            report.flows.map(({ name, rows }) => (
              <li key={name}>
                The flow <code>{lastParts(name, 1)}</code> gave {countOf(rows, "row")}
              </li>
            ))}
        </ul>
      </div>
    </Scroll>
  );
}
