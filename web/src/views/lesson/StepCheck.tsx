import { CircleCheck, CircleDashed } from "lucide-react";
import type { ReactNode } from "react";
import type { Step } from "../../lesson/lesson";
import { OUTCOMES, outcomeIn } from "../../lesson/outcomes";
import type { Row } from "../../sql/rows";
import { type Verdict, useVerdicts } from "../../state/checks";
import { useStore } from "../../state/store";
import { Value } from "../../ui/controls";

const SHOWN_ROWS = 20;

/** What a step's check expects, and until it is passed, what it finds. */
export function StepCheck({ step, isPassed }: { step: Step; isPassed: boolean }): ReactNode {
  const verdict = useVerdicts(({ verdicts }) => (isPassed ? undefined : verdicts.get(step)));
  const isLooking = useStore((state) => !isPassed && verdict?.revision !== state.revision);
  const { check, outcomes } = step;
  return (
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
