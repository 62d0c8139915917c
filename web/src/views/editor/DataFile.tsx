import { Pencil, Zap } from "lucide-react";
import { type ReactNode, useState } from "react";
import { type DataFormat, baseName } from "../../project/paths";
import { formatSize } from "../../project/units";
import { previewQuery } from "../../sql/dataFiles";
import { createStreamingTable } from "../../state/editing";
import { attempt } from "../../state/notices";
import { Button } from "../../ui/controls";
import { QueryGrid } from "../../ui/QueryGrid";
import { IngestedBadge } from "../files/IngestedBadge";
import { Detected } from "./Detected";
import { type FileProps, TextFile } from "./TextFile";

export function DataFile({
  path,
  size,
  format,
  isActive,
}: FileProps & { format: DataFormat; isActive: boolean }): ReactNode {
  const [editing, setEditing] = useState(false);
  const [options, setOptions] = useState("");
  const reader = { format, options };
  return (
    <>
      <div className="toolbar file-actions">
        <span className="muted">{formatSize(size)}</span>
        <IngestedBadge path={path} />
        <input
          className="spacer mono"
          aria-label="Reader options"
          placeholder="Options"
          title="Options of read_files, such as encoding => 'windows-1252'"
          spellCheck={false}
          onBlur={({ target }) => setOptions(target.value.trim())}
          onKeyDown={({ key, currentTarget }) =>
            key === "Enter" && setOptions(currentTarget.value.trim())
          }
        />
        {format !== "parquet" && (
          <Button icon={Pencil} aria-pressed={editing} onClick={() => setEditing(!editing)}>
            Edit
          </Button>
        )}
        <Button icon={Zap} onClick={() => attempt(() => createStreamingTable(path, reader))}>
          Create streaming table
        </Button>
      </div>
      {editing && <TextFile path={path} size={size} />}
      {/* A preview reads its file after every update, so only the one in sight exists. */}
      {!editing && isActive && (
        <>
          {options === "" && <Detected path={path} />}
          <QueryGrid name={baseName(path)} query={previewQuery(path, reader)} />
        </>
      )}
    </>
  );
}
