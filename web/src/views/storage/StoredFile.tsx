import { type ReactNode, useCallback, useState } from "react";
import { baseName, dataFormat } from "../../project/paths";
import { formatSize } from "../../project/units";
import { commitAt } from "../../state/commits";
import type { Query } from "../../state/engine";
import { listFolder, readText, rowsOfFile } from "../../state/storedFiles";
import { useLoaded } from "../../state/useLoaded";
import { Empty, Scroll } from "../../ui/controls";
import { QueryGrid } from "../../ui/QueryGrid";
import { Toggle } from "../../ui/Toggle";
import { WhenLoaded } from "../../ui/WhenLoaded";
import { CommitView } from "./CommitView";
import "./Storage.css";

const MAX_TEXT_BYTES = 4 * 2 ** 20;
const FORMS = ["Actions", "As stored"] as const;

interface Props {
  path: string;
  wayBack?: ReactNode;
  /** Takes a path from a commit, which starts at the table's folder. */
  onOpenDataFile?: (file: string) => void;
}

/** A file of a table or a volume: a commit's actions, a data file's rows, or else its text. */
export function StoredFile({ path, wayBack, onOpenDataFile }: Props): ReactNode {
  const [form, setForm] = useState<(typeof FORMS)[number]>("Actions");
  const name = baseName(path);
  const commit = commitAt(path);
  const format = dataFormat(path);
  // The JSON in a table's own folders is one document, and not rows.
  const hasRows = format !== undefined && !(format === "json" && path.includes("/_"));
  return (
    <>
      <div className="toolbar stored-file">
        {wayBack}
        <code className="clip spacer" title={path}>
          {name}
        </code>
        {commit && <Toggle label="Commit" options={FORMS} chosen={form} onChoose={setForm} />}
      </div>
      {hasRows ? (
        <QueryGrid name={name} query={rowsOfFile(path)} />
      ) : (
        <WithText path={path}>
          {(text) => (
            <Scroll label="Content">
              {commit && form === "Actions" ? (
                <CommitView text={text} {...commit} onOpenDataFile={onOpenDataFile} />
              ) : (
                <pre className="padded">{text}</pre>
              )}
            </Scroll>
          )}
        </WithText>
      )}
    </>
  );
}

type Content = { text: string } | { refusal: string };

function WithText({
  path,
  children,
}: {
  path: string;
  children: (text: string) => ReactNode;
}): ReactNode {
  const loaded = useLoaded(useCallback((ask: Query) => loadContent(ask, path), [path]));
  return (
    <WhenLoaded loaded={loaded}>
      {(content) => ("text" in content ? children(content.text) : <Empty>{content.refusal}</Empty>)}
    </WhenLoaded>
  );
}

async function loadContent(ask: Query, path: string): Promise<Content> {
  if (/\/deletion_vector_[^/]*\.bin$/.test(path)) {
    return {
      refusal:
        "A deletion vector is a bitmap of the rows of a Parquet file that no longer count. The commit that added it says of which file, and how many.",
    };
  }
  const [file] = await listFolder(ask, path);
  if (!file || file.size === 0) return { refusal: "This file is empty." };
  if (file.size > MAX_TEXT_BYTES) {
    return { refusal: `Only files of up to ${formatSize(MAX_TEXT_BYTES)} are shown as text.` };
  }
  const text = await readText(ask, path);
  return text === null ? { refusal: "This file is not text." } : { text };
}
