import { type ReactNode, useState } from "react";
import { countOf, formatNumber } from "../project/units";
import type { Source } from "../sql/source";
import type { Chart } from "../state/chart";
import { Empty } from "./controls";
import { MAX_GRID_ROWS } from "./Grid";
import { lazily } from "./lazily";
import { Toggle } from "./Toggle";

const ChartView = lazily(async () => (await import("./charts/ChartView")).ChartView);
const ProfileView = lazily(async () => (await import("./charts/ProfileView")).ProfileView);

const VIEWS = ["Rows", "Chart", "Profile"] as const;
type View = (typeof VIEWS)[number];

interface Props {
  source: Source;
  /** The grid of the rows. */
  children: ReactNode;
  /** More for the footer. */
  actions?: ReactNode;
}

/** A result as rows, as a chart or as a profile of its columns. */
export function ResultViews({ source, children, actions }: Props): ReactNode {
  const [view, setView] = useState<View>("Rows");
  // A chart names columns by their index, so the user's choice holds only for the same columns.
  const [choice, setChoice] = useState<{ chart: Chart; columns: string } | null>(null);
  const columns = JSON.stringify(source.columns);
  return (
    <>
      {view === "Rows" && children}
      {view === "Chart" && source.total === 0 && <Empty>There are no rows to draw.</Empty>}
      {view === "Chart" && source.total > 0 && (
        <ChartView
          source={source}
          chosen={choice?.columns === columns ? choice.chart : null}
          onChoose={(chart) => setChoice({ chart, columns })}
        />
      )}
      {view === "Profile" && <ProfileView key={columns} source={source} />}
      <div className="toolbar grid-footer result-footer">
        <Toggle label="Show as" options={VIEWS} chosen={view} onChoose={setView} />
        <Extent source={source} view={view} />
        {actions}
      </div>
    </>
  );
}

/** Says how many rows there are, and how many of them the view is of. */
function Extent({ source, view }: { source: Source; view: View }): ReactNode {
  const { query, rows, total } = source;
  if (view !== "Rows" && query === null && rows.length < total) {
    return (
      <strong className="spacer toned" data-tone="amber">
        Only the first {formatNumber(rows.length)} of {countOf(total, "row")}
      </strong>
    );
  }
  const shown = query === null ? rows.length : MAX_GRID_ROWS;
  return (
    <span className="spacer">
      {countOf(total, "row")}
      {view === "Rows" && shown < total && `, of which the first ${formatNumber(shown)} are shown`}
    </span>
  );
}
