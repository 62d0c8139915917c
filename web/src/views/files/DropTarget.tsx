import { type DragEvent, type ReactNode, useState } from "react";
import { attempt } from "../../state/notices";
import { getState } from "../../state/store";
import { upload } from "../../state/uploading";
import { filesOf } from "../../ui/chooseFiles";
import { UploadProgress } from "./UploadProgress";

/** The whole page takes files. An element with `data-folder` says where they go. */
export function DropTarget({ children }: { children: ReactNode }): ReactNode {
  // Entering a child fires before leaving its parent, so the depth says whether a drag is inside.
  const [depth, setDepth] = useState(0);
  const withFiles = (handle: (event: DragEvent) => void) => (event: DragEvent) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    event.stopPropagation();
    handle(event);
  };
  const onDrop = (event: DragEvent): void => {
    setDepth(0);
    const folder = (event.target as Element).closest<HTMLElement>("[data-folder]")?.dataset.folder;
    if (getState().phase === "open") attempt(() => upload(filesOf(event.nativeEvent), folder));
  };
  return (
    <div
      className="app"
      data-dropping={depth > 0}
      onDragEnterCapture={withFiles(() => setDepth((now) => now + 1))}
      onDragLeaveCapture={withFiles(() => setDepth((now) => now - 1))}
      onDragOverCapture={withFiles(() => {})}
      onDropCapture={withFiles(onDrop)}
    >
      {children}
      <UploadProgress />
    </div>
  );
}
