import type { ReactNode } from "react";
import { formatNumber } from "../../project/units";
import { useStore } from "../../state/store";
import { Button } from "../../ui/controls";

export function UploadProgress(): ReactNode {
  const uploading = useStore((state) => state.uploading);
  if (!uploading) return null;
  const { name, filesRead, fileCount, cancel } = uploading;
  const isCounted = fileCount !== null && fileCount > 1;
  return (
    <div className="upload-progress callout row" data-tone="accent">
      <label className="spacer">
        Reading {name}
        {isCounted && `: ${formatNumber(filesRead)} of ${formatNumber(fileCount)} files`}
        <progress max={fileCount ?? 1} value={isCounted ? filesRead : undefined} />
      </label>
      <Button onClick={cancel}>Cancel</Button>
    </div>
  );
}
