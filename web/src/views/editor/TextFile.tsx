import { type ReactNode, useEffect, useMemo } from "react";
import { decode, encode } from "../../project/files";
import { MAX_EDITED_BYTES } from "../../project/limits";
import { readCells } from "../../project/notebook";
import { extensionOf } from "../../project/paths";
import { formatSize } from "../../project/units";
import { writeFile } from "../../state/editing";
import { host } from "../../state/host";
import { attempt } from "../../state/notices";
import { useStore } from "../../state/store";
import { Empty } from "../../ui/controls";
import { Notebook } from "./Notebook";
import { SourceEditor } from "./SourceEditor";

export interface FileProps {
  path: string;
  size: number;
}

/** A notebook is edited as its cells, or as JSON while it is too damaged for that. */
export function TextFile({ path, size }: FileProps): ReactNode {
  const fits = size <= MAX_EDITED_BYTES;
  const bytes = useStore((state) => (fits ? state.files.get(path) : undefined));
  const isUnread = fits && !bytes;
  useEffect(() => {
    if (isUnread) attempt(() => host.load?.([path]));
  }, [isUnread, path]);

  const extension = extensionOf(path);
  const text = useMemo(() => (bytes ? decode(bytes) : null), [bytes]);
  const cells = useMemo(
    () => (extension === "ipynb" && text ? readCells(text) : null),
    [extension, text],
  );
  // The editor ends every line with LF, which would change each line of a file from Windows.
  const onChange = (edited: string): void =>
    writeFile(path, encode(text?.includes("\r\n") ? edited.replaceAll("\n", "\r\n") : edited));

  if (isUnread) return <Empty>Loading…</Empty>;
  if (text === null)
    return (
      <Empty>Only UTF-8 text of up to {formatSize(MAX_EDITED_BYTES)} can be edited here.</Empty>
    );
  if (cells) return <Notebook path={path} json={text} cells={cells} onChange={onChange} />;
  return (
    <SourceEditor
      path={path}
      cell={null}
      languageName={extension}
      text={text}
      onChange={onChange}
    />
  );
}
