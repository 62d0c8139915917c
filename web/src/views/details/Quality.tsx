import { type ReactNode, useState } from "react";
import type { Action, ExpectationReport, GraphNode, Report } from "../../engine/protocol";
import { countOf, formatNumber } from "../../project/units";
import { shortName } from "../../state/datasets";
import { setState, useStore } from "../../state/store";
import { Badge, Empty, Scroll, type Tone } from "../../ui/controls";
import { Grid } from "../../ui/Grid";
import { samplesAsTable } from "./samples";

const TONES: Record<Action, Tone> = { warn: "blue", drop: "amber", fail: "red" };
const CHARTED_UPDATES = 10;

type Rule = GraphNode["expectations"][number];
type Measurement = ExpectationReport & { update: number };

export function Quality({ node }: { node: GraphNode }): ReactNode {
  const history = useStore((state) => state.history);
  const shownRule = useStore((state) => state.shownRule);
  const [pick, setPick] = useState<{ rule: string; update: number; history: Report[] } | null>(
    null,
  );
  const rules = node.expectations.map((rule) => ({
    rule,
    measurements: measurementsOf(history, node, rule),
  }));
  if (rules.length === 0) {
    const example =
      node.kind === "materialized_lake_view" ? "CHECK (id IS NOT NULL)" : "EXPECT (id IS NOT NULL)";
    return (
      <Empty>
        <p>{shortName(node)} has no rules. Add one in brackets after its name:</p>
        <code>(CONSTRAINT has_id {example})</code>
      </Empty>
    );
  }

  const all = rules.flatMap(({ measurements }) => measurements);
  const breaches = all.filter(({ failed }) => failed > 0).sort((a, b) => b.update - a.update);
  const isAsked = ({ name }: Measurement): boolean =>
    name.toLowerCase() === shownRule?.toLowerCase();
  const isPicked = ({ name, update }: Measurement): boolean =>
    pick?.history === history && name === pick.rule && update === pick.update;
  const picked =
    breaches.find(isAsked) ?? all.findLast(isAsked) ?? all.find(isPicked) ?? breaches[0];
  return (
    <div className="quality">
      <Scroll label="Expectations">
        <ul className="plain">
          {rules.map(({ rule, measurements }) => (
            <RuleChart
              key={rule.name}
              rule={rule}
              measurements={measurements}
              picked={picked}
              onPick={(update) => {
                setPick({ rule: rule.name, update, history });
                setState({ shownRule: null });
              }}
            />
          ))}
        </ul>
      </Scroll>
      <div className="fill">
        {picked ? <Offenders measurement={picked} /> : <Empty>No row has broken a rule.</Empty>}
      </div>
    </div>
  );
}

/** One for each update that tested rows. A view's rules are counted by the first dataset that reads it. */
function measurementsOf(history: Report[], node: GraphNode, rule: Rule): Measurement[] {
  return history.flatMap(({ datasets }, index) => {
    const found = datasets
      .flatMap(({ expectations }) => expectations)
      .find(
        ({ name, dataset, passed, failed }) =>
          name === rule.name && dataset === node.name && passed + failed > 0,
      );
    return found ? [{ ...found, update: index + 1 }] : [];
  });
}

/** Rounded down, so that 100% means that every row passed. */
function passRate({ passed, failed }: ExpectationReport): number {
  return Math.floor((1000 * passed) / (passed + failed)) / 10;
}

interface ChartProps {
  rule: Rule;
  measurements: Measurement[];
  picked: Measurement | undefined;
  onPick: (update: number) => void;
}

function RuleChart({ rule, measurements, picked, onPick }: ChartProps): ReactNode {
  const last = measurements.at(-1);
  return (
    <li className="rule" data-picked={picked?.name === rule.name} data-tone={TONES[rule.action]}>
      <div>
        <div className="row">
          <strong className="clip">{rule.name}</strong>
          <Badge tone={TONES[rule.action]}>{rule.action}</Badge>
        </div>
        <code className="muted">{rule.condition}</code>
      </div>
      <div className="chart" role="group" aria-label={`Pass rate of ${rule.name}`}>
        {measurements.slice(-CHARTED_UPDATES).map((each) => {
          const label = `Update ${each.update}: ${formatNumber(each.passed)} passed, ${formatNumber(each.failed)} failed`;
          return (
            <button
              key={each.update}
              type="button"
              aria-label={label}
              title={label}
              aria-pressed={each === picked}
              onClick={() => onPick(each.update)}
            >
              <span className="bar">
                <span style={{ height: `${passRate(each)}%` }} />
              </span>
              <small>{each.update}</small>
            </button>
          );
        })}
      </div>
      <div className="rate">
        <strong>{last ? `${passRate(last)}%` : "–"}</strong>
        <small>
          {last
            ? `${formatNumber(last.passed)} of ${formatNumber(last.passed + last.failed)} passed`
            : "not tested yet"}
        </small>
      </div>
    </li>
  );
}

function Offenders({
  measurement: { name, update, failed, samples },
}: {
  measurement: Measurement;
}): ReactNode {
  if (failed === 0)
    return (
      <Empty>
        Every row passed {name} in update {update}.
      </Empty>
    );
  return (
    <>
      <div className="toolbar">
        <span>
          {countOf(failed, "row")} broke <strong>{name}</strong> in update {update}
          {samples.length < failed && ` (showing ${formatNumber(samples.length)})`}
        </span>
      </div>
      <Grid label="Offending rows" {...samplesAsTable(samples)} />
    </>
  );
}
