import { Pencil, Zap } from "lucide-react";
import { type ReactNode, useState } from "react";
import { type DataFormat, isBinaryData } from "../../project/paths";
import { formatSize } from "../../project/units";
import type { Reader } from "../../sql/dataFiles";
import { createStreamingTable } from "../../state/feeding";
import { keepReaderOptions, readerOptionsOf } from "../../state/feeds";
import { reportError } from "../../state/notices";
import { useStore } from "../../state/store";
import { Button } from "../../ui/controls";
import { FileBadge } from "../files/FileBadge";
import { ChangedFile, Offers } from "./FileAdvice";
import { Preview } from "./Preview";
import { type FileProps, TextFile } from "./TextFile";

export function DataFile({
  path,
  size,
  format,
  isActive,
}: FileProps & { format: DataFormat; isActive: boolean }): ReactNode {
  const [editing, setEditing] = useState(false);
  const options = useStore((state) => readerOptionsOf(state, path));
  // Only the text has lines to jump to.
  const isJumpedTo = useStore(({ reveal }) => reveal?.path === path);
  if (isJumpedTo && !editing) setEditing(true);
  return (
    <>
      <div className="toolbar file-actions">
        <span className="muted">{formatSize(size)}</span>
        <FileBadge path={path} />
        <OptionsField path={path} options={options} />
        {!isBinaryData(path) && (
          <Button icon={Pencil} aria-pressed={editing} onClick={() => setEditing(!editing)}>
            Edit
          </Button>
        )}
        <CreateTable path={path} reader={{ format, options }} />
      </div>
      <ChangedFile path={path} />
      {editing && <TextFile path={path} size={size} />}
      {/* A preview reads its file after every update, so only the one in sight exists. */}
      {!editing && isActive && (
        <>
          <Offers path={path} options={options} />
          <Preview path={path} format={format} options={options} />
        </>
      )}
    </>
  );
}

function OptionsField({ path, options }: { path: string; options: string }): ReactNode {
  const [draft, setDraft] = useState<string | null>(null);
  const keep = (): void => {
    if (draft !== null) keepReaderOptions(path, draft.trim());
    setDraft(null);
  };
  return (
    <input
      className="spacer mono"
      aria-label="Reader options"
      placeholder="Options"
      title="Options of read_files, such as encoding => 'windows-1252'"
      spellCheck={false}
      value={draft ?? options}
      onChange={({ target }) => setDraft(target.value)}
      onBlur={keep}
      onKeyDown={({ key }) => key === "Enter" && keep()}
    />
  );
}

function CreateTable({ path, reader }: { path: string; reader: Reader }): ReactNode {
  const [creating, setCreating] = useState(false);
  const create = (): void => {
    if (creating) return;
    setCreating(true);
    createStreamingTable(path, reader)
      .catch(reportError)
      .finally(() => setCreating(false));
  };
  return (
    <Button icon={Zap} aria-disabled={creating} onClick={create}>
      Create streaming table
    </Button>
  );
}
