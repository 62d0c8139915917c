import { CircleCheck, CircleDashed } from "lucide-react";
import type { ReactNode } from "react";
import { differenceBetween } from "../../lesson/difference";
import type { Check, Step } from "../../lesson/lesson";
import { OUTCOMES, outcomeIn } from "../../lesson/outcomes";
import { countOf, formatNumber } from "../../project/units";
import type { Row } from "../../sql/rows";
import { type Verdict, useVerdicts } from "../../state/checks";
import type { Rows } from "../../state/engine";
import { useStore } from "../../state/store";
import { Callout, Value } from "../../ui/controls";

const SHOWN_ROWS = 20;

interface Props {
  step: Step;
  isPassed: boolean;
  /** Whether all of the step's actions are done. */
  isRun: boolean;
}

/** What a step's check expects, and until it is passed, what it finds. */
export function StepCheck({ step, isPassed, isRun }: Props): ReactNode {
  const verdict = useVerdicts(({ verdicts }) => (isPassed ? undefined : verdicts.get(step)));
  const isLooking = useStore((state) => !isPassed && verdict?.revision !== state.revision);
  const isWorking = useStore((state) => state.activity.state === "working");
  const isTried = useVerdicts(({ tried }) => tried.has(step));
  // Before an attempt, the missing rows would only give the result away.
  const hasFailed = (isRun || isTried) && !isLooking && !isWorking;
  const { check, outcomes } = step;
  return (
    <>
      <details className="check callout" data-tone={isPassed ? "green" : "muted"}>
        <summary className="row toned" aria-live="polite" aria-busy={isLooking}>
          {isPassed ? <CircleCheck /> : <CircleDashed />}
          <span className="spacer">{isPassed ? "Check passed" : "Check: not there yet"}</span>
        </summary>
        <div className="stack">
          {check && (
            <>
              <pre>{check.query}</pre>
              <SmallTable caption="It should give" columns={check.columns} rows={check.rows} />
            </>
          )}
          {verdict?.otherRows && (
            <SmallTable
              caption="Your tables now give"
              columns={verdict.otherRows.columns.map(({ name }) => name)}
              rows={verdict.otherRows.rows.slice(0, SHOWN_ROWS)}
            />
          )}
          {verdict?.error && <small>{verdict.error}</small>}
          {outcomes.length > 0 && <Outcomes outcomes={outcomes} verdict={verdict} />}
        </div>
      </details>
      {hasFailed && check && verdict?.otherRows && (
        <div ref={bringIntoSight} className="differences stack">
          <DifferentRows check={check} found={verdict.otherRows} />
        </div>
      )}
    </>
  );
}

/** Beneath a long step, nobody would notice it. */
function bringIntoSight(element: HTMLElement | null): void {
  element?.scrollIntoView({ block: "nearest" });
}

function DifferentRows({ check, found }: { check: Check; found: Rows }): ReactNode {
  const { missing, extra } = differenceBetween(check.rows, found.rows);
  if (missing.length === 0 && extra.length === 0)
    return <Callout tone="amber">The rows are right, but in another order.</Callout>;
  const names = found.columns.map(({ name }) => name);
  return (
    <>
      {missing.length > 0 && (
        <div className="callout" data-tone="amber">
          <SmallTable
            caption={countOf(missing.length, "missing row")}
            columns={check.columns}
            rows={missing}
          />
        </div>
      )}
      {extra.length > 0 && (
        <div className="callout" data-tone="red">
          <SmallTable
            caption={countOf(extra.length, "extra row")}
            columns={names}
            rows={extra.slice(0, SHOWN_ROWS)}
          />
          {extra.length > SHOWN_ROWS && <small>These are the first {SHOWN_ROWS}.</small>}
        </div>
      )}
      {found.total_rows > found.rows.length && (
        <small>Only the first {formatNumber(found.rows.length)} of your rows were compared.</small>
      )}
    </>
  );
}

function Outcomes({
  outcomes,
  verdict,
}: Pick<Step, "outcomes"> & { verdict: Verdict | undefined }): ReactNode {
  const rows = outcomes.map(({ dataset, outcome }, index) => {
    const report = verdict?.reports[index];
    const found = report ? OUTCOMES[outcomeIn(report)] : "not in it";
    return [dataset, OUTCOMES[outcome], ...(verdict ? [found] : [])];
  });
  const columns = ["dataset", "should be", ...(verdict ? ["was"] : [])];
  return <SmallTable caption="In the last update" columns={columns} rows={rows} />;
}

function SmallTable({
  caption,
  columns,
  rows,
}: {
  caption: string;
  columns: string[];
  rows: Row[];
}): ReactNode {
  return (
    <table className="table">
      <caption>{caption}</caption>
      <thead>
        <tr>
          {columns.map((name, index) => (
            <th key={index}>{name}</th>
          ))}
        </tr>
      </thead>
      <tbody>
        {rows.map((row, index) => (
          <tr key={index}>
            {row.map((value, column) => (
              <td key={column}>
                <Value value={value} />
              </td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}
