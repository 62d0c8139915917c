import { type ReactNode, useCallback, useLayoutEffect, useMemo, useRef } from "react";
import type { Source } from "../../sql/source";
import { type Chart, loadMarks } from "../../state/chart";
import type { Query } from "../../state/engine";
import { useSummary } from "../../state/useSummary";
import { Empty } from "../controls";
import { useSize } from "../useSize";
import { WhenLoaded } from "../WhenLoaded";
import { ChartControls } from "./ChartControls";
import { guessChart } from "./guess";
import { Pie } from "./Pie";
import { plot } from "./plot";
import { type Drawing, alternativeOf, caveatsOf } from "./words";
import "./ChartView.css";

interface Props {
  source: Source;
  /** Null until the user changes the first guess. */
  chosen: Chart | null;
  onChoose: (chart: Chart) => void;
}

export function ChartView({ source, chosen, onChoose }: Props): ReactNode {
  const chart = useMemo(() => chosen ?? guessChart(source), [chosen, source]);
  const loaded = useSummary(
    source,
    useCallback(
      async (ask: Query) => ({ source, chart, marks: await loadMarks(ask, source, chart) }),
      [source, chart],
    ),
  );
  return (
    <div className="fill chart-view">
      <ChartControls source={source} chart={chart} onChoose={onChoose} />
      <figure className="fill" aria-busy={loaded.loading}>
        <WhenLoaded loaded={loaded}>
          {(drawing) => (
            <>
              <Picture drawing={drawing} />
              <figcaption>{caveatsOf(drawing).join(" ")}</figcaption>
            </>
          )}
        </WhenLoaded>
      </figure>
    </div>
  );
}

function Picture({ drawing }: { drawing: Drawing }): ReactNode {
  const { chart, marks } = drawing;
  if (marks.rows === 0) return <Empty>No row has a value to draw.</Empty>;
  if (chart.kind === "pie" && marks.type === "groups")
    return <Pie drawing={{ ...drawing, marks }} />;
  return <Plotted drawing={drawing} />;
}

function Plotted({ drawing }: { drawing: Drawing }): ReactNode {
  const [measure, size] = useSize();
  const canvas = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    if (size) canvas.current?.replaceChildren(plot(drawing, size));
  }, [drawing, size]);
  return (
    <div ref={measure} className="plotted" role="img" aria-label={alternativeOf(drawing)}>
      <div ref={canvas} aria-hidden />
    </div>
  );
}
