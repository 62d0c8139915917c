import {
  ChevronDown,
  ChevronRight,
  Download,
  Ellipsis,
  FileCode2,
  FilePlus2,
  FileSpreadsheet,
  FileText,
  Pencil,
  Trash2,
  Upload,
} from "lucide-react";
import { type ReactNode, useState } from "react";
import { dataFormat, folderOf, isRunnable } from "../../project/paths";
import { isError } from "../../state/engine";
import { downloadFile } from "../../state/downloads";
import { remove } from "../../state/editing";
import { openFile } from "../../state/focus";
import { useStore } from "../../state/store";
import { upload } from "../../state/uploading";
import { chooseFiles } from "../../ui/chooseFiles";
import { Badge, Button, IconButton } from "../../ui/controls";
import { Menu, MenuItem } from "../../ui/Menu";
import { FileBadge } from "./FileBadge";
import type { Entry } from "./tree";

const ENTRIES_AT_A_TIME = 200;

interface Actions {
  onCreate: (folder: string) => void;
  onRename: (path: string) => void;
}

export async function chooseAndUpload(
  options: Parameters<typeof chooseFiles>[0],
  folder?: string,
): Promise<void> {
  const uploads = await chooseFiles(options);
  if (uploads.length > 0) await upload(uploads, folder);
}

export function FileTree({ entries, ...actions }: Actions & { entries: Entry[] }): ReactNode {
  const [shown, setShown] = useState(ENTRIES_AT_A_TIME);
  return (
    <ul>
      {entries
        .slice(0, shown)
        .map((entry) =>
          entry.children ? (
            <Folder key={entry.path} {...entry} entries={entry.children} {...actions} />
          ) : (
            <File key={entry.path} {...entry} {...actions} />
          ),
        )}
      {entries.length > shown && (
        <li>
          <Button onClick={() => setShown(shown + ENTRIES_AT_A_TIME)}>
            Show more of the other {entries.length - shown}
          </Button>
        </li>
      )}
    </ul>
  );
}

function Folder({
  path,
  name,
  entries,
  onCreate,
  onRename,
}: Actions & Entry & { entries: Entry[] }): ReactNode {
  // A lesson's later batches are not part of the pipeline yet, so they start out of the way.
  const [open, setOpen] = useState(path !== "batches");
  return (
    <li data-folder={path}>
      <div className="entry">
        <button
          type="button"
          className="row"
          aria-expanded={open}
          title={path}
          onClick={() => setOpen(!open)}
        >
          {open ? <ChevronDown className="muted" /> : <ChevronRight className="muted" />}
          <span className="folder-name">{name.replaceAll("/", "/\u200b")}</span>
        </button>
        <EntryMenu path={path} name={name} onRename={onRename}>
          <MenuItem icon={Upload} onSelect={() => chooseAndUpload({ multiple: true }, path)}>
            Upload here…
          </MenuItem>
          <MenuItem icon={FilePlus2} onSelect={() => onCreate(path)}>
            New file…
          </MenuItem>
        </EntryMenu>
      </div>
      {open && <FileTree entries={entries} onCreate={onCreate} onRename={onRename} />}
    </li>
  );
}

function File({ path, name, onRename }: Actions & Entry): ReactNode {
  const isActive = useStore((state) => state.activeFile === path);
  const errors = useStore(
    (state) =>
      state.diagnostics.filter((each) => isError(each) && each.position?.path === path).length,
  );
  const Icon = isRunnable(path) ? FileCode2 : dataFormat(path) ? FileSpreadsheet : FileText;
  return (
    <li className="entry" data-active={isActive} data-folder={folderOf(path) || undefined}>
      <button
        type="button"
        className="row"
        aria-current={isActive}
        title={path}
        onClick={() => openFile(path)}
      >
        <Icon className="muted" />
        <span className="clip">{name}</span>
      </button>
      {errors > 0 && <Badge tone="red">{errors}</Badge>}
      <FileBadge path={path} />
      <EntryMenu path={path} name={name} onRename={onRename}>
        <MenuItem icon={Download} onSelect={() => downloadFile(path)}>
          Download
        </MenuItem>
      </EntryMenu>
    </li>
  );
}

function EntryMenu({
  path,
  name,
  onRename,
  children,
}: Pick<Actions, "onRename"> & { path: string; name: string; children: ReactNode }): ReactNode {
  return (
    <Menu trigger={<IconButton icon={Ellipsis} label={`Actions for ${name}`} />}>
      {children}
      <MenuItem icon={Pencil} onSelect={() => onRename(path)}>
        Rename or move…
      </MenuItem>
      <MenuItem icon={Trash2} onSelect={() => remove(path)}>
        Delete
      </MenuItem>
    </Menu>
  );
}
