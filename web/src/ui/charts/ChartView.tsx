import { type ReactNode, useCallback, useMemo } from "react";
import type { Source } from "../../sql/source";
import { type Chart, loadMarks } from "../../state/chart";
import type { Query } from "../../state/engine";
import { messageOf } from "../../state/notices";
import { useSummary } from "../../state/useSummary";
import { Empty } from "../controls";
import { type Size, useSize } from "../useSize";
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
  const picture = useMemo(() => size && tryPlot(drawing, size), [drawing, size]);
  const attach = useCallback(
    (canvas: HTMLElement | null) => {
      if (picture instanceof Element) canvas?.replaceChildren(picture);
    },
    [picture],
  );
  if (typeof picture === "string") return <Empty>These values cannot be drawn: {picture}</Empty>;
  return (
    <div ref={measure} className="plotted" role="img" aria-label={alternativeOf(drawing)}>
      <div ref={attach} aria-hidden />
    </div>
  );
}

/** The picture, or why there is none. Plot finds no ticks at the very ends of a double's range. */
function tryPlot(drawing: Drawing, size: Size): Element | string {
  try {
    return plot(drawing, size);
  } catch (error) {
    return messageOf(error);
  }
}
