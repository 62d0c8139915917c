import { FilePlus2, FolderUp, Upload } from "lucide-react";
import { type ReactNode, useMemo, useState } from "react";
import { useShallow } from "zustand/shallow";
import { MAX_FILE_BYTES } from "../../project/limits";
import { formatSize } from "../../project/units";
import { createFile, rename } from "../../state/editing";
import { pathsOf } from "../../state/listing";
import { attempt } from "../../state/notices";
import { updateProject, useStore } from "../../state/store";
import { defaultUploadFolder } from "../../state/uploading";
import { Button, Field, IconButton } from "../../ui/controls";
import { Dialog } from "../../ui/Dialog";
import { FileTree, chooseAndUpload } from "./FileTree";
import { fileTree } from "./tree";
import "./Files.css";

interface PathQuestion {
  title: string;
  verb: string;
  path: string;
  perform: (path: string) => void;
}

export function FilesTab(): ReactNode {
  const paths = useStore(useShallow(pathsOf));
  const tree = useMemo(() => fileTree(paths), [paths]);
  const uploadFolder = useStore(
    (state) => state.project.uploadFolder ?? defaultUploadFolder(state),
  );
  const [question, ask] = useState<PathQuestion | null>(null);

  const onCreate = (folder: string): void =>
    ask({ title: "New file", verb: "Create", path: `${folder}/new.sql`, perform: createFile });
  const onRename = (path: string): void =>
    ask({ title: "Rename or move", verb: "Rename", path, perform: (to) => rename(path, to) });

  return (
    <>
      <nav className="scroll files" aria-label="Files">
        <FileTree entries={tree} onCreate={onCreate} onRename={onRename} />
      </nav>
      <div className="uploads stack">
        <Field
          label="Upload data to"
          value={uploadFolder}
          onChange={(event) => updateProject({ uploadFolder: event.target.value })}
        />
        <div className="row">
          <Button icon={Upload} onClick={() => attempt(() => chooseAndUpload({ multiple: true }))}>
            Upload files
          </Button>
          <IconButton
            icon={FolderUp}
            label="Upload a folder"
            onClick={() => attempt(() => chooseAndUpload({ webkitdirectory: true }))}
          />
          <span className="spacer" />
          <Button
            icon={FilePlus2}
            aria-label="New file"
            onClick={() => onCreate("transformations")}
          >
            New
          </Button>
        </div>
        <small>
          Or drop CSV, Excel, JSON, Parquet, a folder or a zip on the page. Up to{" "}
          {formatSize(MAX_FILE_BYTES)} a file. It stays on your computer.
        </small>
      </div>
      {question && <PathDialog {...question} onClose={() => ask(null)} />}
    </>
  );
}

function PathDialog({
  title,
  verb,
  path: suggested,
  perform,
  onClose,
}: PathQuestion & { onClose: () => void }): ReactNode {
  const [path, setPath] = useState(suggested);
  return (
    <Dialog title={title} action={{ label: verb, perform: () => perform(path) }} onClose={onClose}>
      <Field label="Path" required value={path} onChange={(event) => setPath(event.target.value)} />
    </Dialog>
  );
}
