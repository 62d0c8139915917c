import type { ReactNode } from "react";
import { archiveOf, dataFormat } from "../../project/paths";
import { sizeOf } from "../../state/listing";
import { useStore } from "../../state/store";
import { lazily } from "../../ui/lazily";
import { DataFile } from "./DataFile";
import { TextFile } from "./TextFile";

const Archive = lazily(async () => (await import("./notebook/Archive")).Archive);

export function FileView({ path, isActive }: { path: string; isActive: boolean }): ReactNode {
  // A dataset's definition may be in a notebook inside an archive.
  const archive = archiveOf(path);
  const isInArchive = useStore((state) => !!archive && sizeOf(state, archive) !== undefined);
  const size = useStore((state) => sizeOf(state, path));
  const format = dataFormat(path);
  if (archive && isInArchive) return <Archive path={archive} firstShown={path} />;
  if (size === undefined) return null;
  if (format) return <DataFile path={path} size={size} format={format} isActive={isActive} />;
  return <TextFile path={path} size={size} />;
}
