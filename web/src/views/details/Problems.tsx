import type { ReactNode } from "react";
import type { Diagnostic } from "../../engine/protocol";
import { jumpTo } from "../../state/focus";
import { hasFile } from "../../state/listing";
import { useProblems } from "../../state/problems";
import { useStore } from "../../state/store";
import { Callout, Empty, Scroll } from "../../ui/controls";
import { Remedies } from "../../ui/Remedies";

const TONES = { error: "red", warning: "amber", note: "muted" } as const;

export function Problems(): ReactNode {
  const problems = useProblems();
  if (problems.length === 0) return <Empty>No problems.</Empty>;
  return (
    <Scroll label="Problems">
      <DiagnosticList diagnostics={problems} />
    </Scroll>
  );
}

export function DiagnosticList({ diagnostics }: { diagnostics: Diagnostic[] }): ReactNode {
  const files = useStore((state) => state.files);
  const unread = useStore((state) => state.unread);
  return (
    <ul className="stack padded">
      {diagnostics.map(({ severity, excerpt, remedies, position }, index) => (
        <li key={index}>
          <Callout tone={TONES[severity]}>
            {position && hasFile({ files, unread }, position.path) && (
              <button type="button" className="link jump" onClick={() => jumpTo(position)}>
                Go to {position.cell !== null && `cell ${position.cell}, `}line {position.line}
              </button>
            )}
            <pre>{excerpt.trimEnd()}</pre>
            <Remedies of={{ remedies, position }} />
          </Callout>
        </li>
      ))}
    </ul>
  );
}
