import { type ReactNode, useMemo, useState } from "react";
import { byteOrderMarkOf } from "../../project/byteOrderMark";
import { decode, encode } from "../../project/files";
import { MAX_EDITED_BYTES } from "../../project/limits";
import { lineEndingOf } from "../../project/notebooks/model";
import { formatSize } from "../../project/units";
import { writeFile } from "../../state/editing";
import { notebookIn } from "../../state/notebooks";
import { Empty } from "../../ui/controls";
import { lazily } from "../../ui/lazily";
import { ScriptActions } from "./ScriptActions";
import { SourceEditor } from "./SourceEditor";
import { useBytes } from "./useBytes";

const Notebook = lazily(async () => (await import("./notebook/Notebook")).Notebook);

export interface FileProps {
  path: string;
  size: number;
}

/** A notebook is edited as its cells, unless it is damaged or the user asks for its text. */
export function TextFile({ path, size }: FileProps): ReactNode {
  const fits = size <= MAX_EDITED_BYTES;
  const bytes = useBytes(fits ? path : null);
  const text = useMemo(() => (bytes ? decode(bytes) : null), [bytes]);
  const notebook = useMemo(() => bytes && notebookIn(path, bytes), [path, bytes]);
  const [showsText, setShowsText] = useState(false);

  if (fits && !bytes) return <Empty>Loading…</Empty>;
  if (!bytes || text === null) {
    return (
      <>
        <ScriptActions path={path} />
        <Empty>Only UTF-8 text of up to {formatSize(MAX_EDITED_BYTES)} can be edited here.</Empty>
      </>
    );
  }

  const onChange = (edited: string): void => {
    // Text that becomes a notebook must not turn into cells under the user's hands.
    setShowsText(true);
    // The editor ends every line with LF, which would change each line of a file from Windows.
    writeFile(path, encode(byteOrderMarkOf(bytes) + edited.replaceAll("\n", lineEndingOf(text))));
  };
  return (
    <>
      {notebook ? (
        <Notebook
          path={path}
          notebook={notebook}
          textView={{ isShown: showsText, setShown: setShowsText }}
        />
      ) : (
        <ScriptActions path={path} />
      )}
      {(!notebook || showsText) && <SourceEditor path={path} text={text} onChange={onChange} />}
    </>
  );
}
