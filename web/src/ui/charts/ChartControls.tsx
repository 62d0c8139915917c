import type { ReactNode } from "react";
import { isNumeric } from "../../sql/rows";
import type { Source } from "../../sql/source";
import type { Aggregate, Chart, Kind } from "../../state/chart";
import { suitsX, withKind } from "./guess";
import { AGGREGATES } from "./words";

const KINDS: Record<Kind, string> = {
  bar: "Bar",
  line: "Line",
  scatter: "Scatter",
  histogram: "Histogram",
  pie: "Pie",
};
const COUNT = "count";

interface Props {
  source: Source;
  chart: Chart;
  onChoose: (chart: Chart) => void;
}

/** Reads as a sentence: Bar, Sum of amount by city. */
export function ChartControls({ source, chart, onChoose }: Props): ReactNode {
  const { kind, x, y, aggregate } = chart;
  const hasAggregate = y !== null && (kind === "bar" || kind === "line");
  return (
    <div className="chart-controls">
      <select
        aria-label="Kind of chart"
        value={kind}
        onChange={({ target }) => onChoose(withKind(source, chart, target.value as Kind) ?? chart)}
      >
        {Object.entries(KINDS).map(([each, title]) => {
          const isPossible = withKind(source, chart, each as Kind) !== null;
          return (
            <option key={each} value={each} disabled={!isPossible}>
              {isPossible ? title : `${title} (needs numbers)`}
            </option>
          );
        })}
      </select>
      {hasAggregate && (
        <select
          aria-label="Aggregate"
          value={aggregate}
          onChange={({ target }) => onChoose({ ...chart, aggregate: target.value as Aggregate })}
        >
          {Object.entries(AGGREGATES).map(([each, title]) => (
            <option key={each} value={each}>
              {title} of
            </option>
          ))}
        </select>
      )}
      {kind === "pie" && y !== null && <span className="muted">Sum of</span>}
      {kind !== "histogram" && (
        <select
          aria-label="Y column"
          value={y ?? COUNT}
          onChange={({ target }) =>
            onChoose({ ...chart, y: target.value === COUNT ? null : Number(target.value) })
          }
        >
          {kind !== "scatter" && <option value={COUNT}>Count of rows</option>}
          <ColumnOptions source={source} suits={isNumeric} />
        </select>
      )}
      <span className="row">
        <span className="muted">{kind === "histogram" ? "of" : "by"}</span>
        <select
          aria-label="X column"
          value={x}
          onChange={({ target }) => onChoose({ ...chart, x: Number(target.value) })}
        >
          <ColumnOptions source={source} suits={(type) => suitsX(kind, type)} />
        </select>
      </span>
    </div>
  );
}

/** Columns that share a name are told apart by their place. */
function ColumnOptions({
  source: { columns },
  suits,
}: {
  source: Source;
  suits: (type: string) => boolean;
}): ReactNode {
  const namesakes = Map.groupBy(columns, ({ name }) => name);
  return columns.map(
    ({ name, type }, index) =>
      suits(type) && (
        <option key={index} value={index}>
          {namesakes.get(name)?.length === 1 ? name : `${name} (column ${index + 1})`}
        </option>
      ),
  );
}
