import { type ReactNode, useCallback, useState } from "react";
import type { GraphNode } from "../../engine/protocol";
import { countOf, formatNumber, formatTime } from "../../project/units";
import { atVersion } from "../../sql/quote";
import { shortName, updateThatWrote } from "../../state/datasets";
import type { Query } from "../../state/engine";
import { useStore } from "../../state/store";
import { useLoaded } from "../../state/useLoaded";
import {
  type Change,
  type ColumnChange,
  type Difference,
  MAX_COMPARED_ROWS,
  loadDifference,
  loadVersions,
} from "../../state/versions";
import { Badge, Button, Empty, type Tone } from "../../ui/controls";
import { Grid } from "../../ui/Grid";
import { Picker } from "../../ui/Picker";
import { QueryGrid } from "../../ui/QueryGrid";
import { WhenLoaded } from "../../ui/WhenLoaded";
import "./Versions.css";

const TONES: Record<Change["type"], Tone> = { added: "green", changed: "amber", removed: "red" };
const COLUMN_TONES: Record<ColumnChange["type"], Tone> = {
  added: "green",
  retyped: "amber",
  dropped: "red",
};

interface Props {
  node: GraphNode;
  table: string;
}

export function Versions({ node, table }: Props): ReactNode {
  const loaded = useLoaded(useCallback((ask: Query) => loadVersions(ask, table), [table]));
  const history = useStore((state) => state.history);
  const [showsAll, setShowsAll] = useState(false);
  return (
    <WhenLoaded loaded={loaded}>
      {(versions) => (
        <Picker
          label="Versions"
          items={versions}
          summary={({ version, timestamp, operation }) => {
            const update = updateThatWrote(history, node.name, version);
            return (
              <>
                <span className="row">
                  Version {version}
                  <span className="spacer" />
                  {update && <small>update {update}</small>}
                </span>
                <small className="clip">
                  {formatTime(timestamp)} · {operation}
                </small>
              </>
            );
          }}
        >
          {({ version }, index) => (
            <>
              <div className="toolbar">
                <Button aria-pressed={!showsAll} onClick={() => setShowsAll(false)}>
                  What changed
                </Button>
                <Button aria-pressed={showsAll} onClick={() => setShowsAll(true)}>
                  All rows at version {version}
                </Button>
              </div>
              {showsAll ? (
                <QueryGrid
                  name={`${shortName(node)}_v${version}`}
                  query={`SELECT * FROM ${atVersion(table, version)}`}
                  downloadable
                />
              ) : (
                <Changes
                  node={node}
                  table={table}
                  version={version}
                  previous={versions[index - 1]?.version}
                />
              )}
            </>
          )}
        </Picker>
      )}
    </WhenLoaded>
  );
}

function Changes({
  node,
  table,
  version,
  previous,
}: Props & { version: number; previous: number | undefined }): ReactNode {
  // The graph is a new object after every keystroke, and comparing tables is not cheap.
  const cdc = JSON.stringify(node.cdc);
  const load = useCallback(
    (ask: Query) =>
      loadDifference(ask, table, JSON.parse(cdc) as GraphNode["cdc"], version, previous),
    [table, cdc, version, previous],
  );
  return (
    <WhenLoaded loaded={useLoaded(load)}>
      {(difference) => (
        <>
          <ColumnChanges changes={difference.columnChanges} />
          {difference.changes.length > 0 ? (
            <ChangeGrid {...difference} />
          ) : (
            <Empty>{withoutChangedRows(difference, previous)}</Empty>
          )}
        </>
      )}
    </WhenLoaded>
  );
}

function withoutChangedRows({ columnChanges }: Difference, previous: number | undefined): string {
  if (previous === undefined) return "The table began with no rows.";
  if (columnChanges.length > 0) return "Nothing else differs from the version before.";
  return "This version has the same rows as the one before.";
}

function ColumnChanges({ changes }: { changes: ColumnChange[] }): ReactNode {
  if (changes.length === 0) return null;
  return (
    <ul className="column-changes" aria-label="Changed columns">
      {changes.map((change) => (
        <li key={change.column.name} className="badge" data-tone={COLUMN_TONES[change.type]}>
          {change.type === "retyped"
            ? `Column ${change.column.name}: ${change.before.type} → ${change.column.type}`
            : `Column ${change.column.name} was ${change.type}`}
        </li>
      ))}
    </ul>
  );
}

function ChangeGrid({ columns, changes, overflow }: Difference): ReactNode {
  const differs = (change: Change, column: number): boolean =>
    change.type !== "changed" || change.before[column] !== change.row[column];
  const rows = changes.map((change) => [
    change.type,
    ...change.row.map((value, column) =>
      change.type === "changed" && differs(change, column)
        ? `${change.before[column] ?? "NULL"} → ${value ?? "NULL"}`
        : value,
    ),
  ]);
  const toneOf = (row: number, column: number): Tone | undefined => {
    const change = changes[row];
    return change && (column === 0 || differs(change, column - 1)) ? TONES[change.type] : undefined;
  };
  return (
    <>
      <Grid
        label="Changed rows"
        columns={[{ name: "change", type: "" }, ...columns]}
        rows={rows}
        toneOf={toneOf}
      />
      <div className="toolbar grid-footer">
        {overflow
          ? `${countOf(overflow.added, "row")} came and ${formatNumber(overflow.removed)} went. Up to ${formatNumber(MAX_COMPARED_ROWS)} of each are shown.`
          : (["added", "changed", "removed"] as const).map((type) => (
              <Badge key={type} tone={TONES[type]}>
                {formatNumber(changes.filter((change) => change.type === type).length)} {type}
              </Badge>
            ))}
      </div>
    </>
  );
}
