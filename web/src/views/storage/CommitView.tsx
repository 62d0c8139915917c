import { type ReactNode, useMemo } from "react";
import { formatTime } from "../../project/units";
import { type Action, type Commit, type LogFormat, parseCommit } from "../../state/commits";
import { messageOf } from "../../state/notices";
import { Badge, Button, Callout, type Tone } from "../../ui/controls";
import { Items } from "../../ui/Tree";

const TONES = new Map<string, Tone>([
  ["add", "green"],
  ["added", "green"],
  ["remove", "red"],
  ["removed", "red"],
  ["metaData", "violet"],
  ["metadata", "violet"],
]);

interface Props {
  text: string;
  format: LogFormat;
  version: number;
  onOpenDataFile?: (file: string) => void;
}

/** One line for each action of a commit, which opens to its JSON. */
export function CommitView({ text, format, version, onOpenDataFile }: Props): ReactNode {
  const commit = useMemo((): Commit | { error: string } => {
    try {
      return parseCommit(text, format);
    } catch (error) {
      return { error: messageOf(error) };
    }
  }, [text, format]);
  if ("error" in commit)
    return <Callout tone="red">This commit is damaged: {commit.error}</Callout>;
  const { operation, timestamp, actions } = commit;
  return (
    <div className="commit">
      <p>
        <strong>Version {version}</strong>{" "}
        <span className="muted">
          {[operation, timestamp && formatTime(timestamp)].filter(Boolean).join(" · ")}
        </span>
      </p>
      <Items label="Actions">
        {actions.map((action, index) => (
          <ActionLine key={index} action={action} onOpenDataFile={onOpenDataFile} />
        ))}
      </Items>
    </div>
  );
}

function ActionLine({
  action: { name, file, summary, json },
  onOpenDataFile,
}: Pick<Props, "onOpenDataFile"> & { action: Action }): ReactNode {
  return (
    <li>
      <details>
        <summary>
          <Badge tone={TONES.get(name) ?? "muted"}>{name}</Badge> {summary}{" "}
          {file && <code className="muted">{file}</code>}
        </summary>
        {file && onOpenDataFile && (
          <Button onClick={() => onOpenDataFile(file)}>Open this file</Button>
        )}
        <pre>{json}</pre>
      </details>
    </li>
  );
}
