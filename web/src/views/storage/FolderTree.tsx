import { File, Folder } from "lucide-react";
import { type ReactNode, useCallback } from "react";
import { baseName } from "../../project/paths";
import { formatSize } from "../../project/units";
import type { Query } from "../../state/engine";
import { type StoredEntry, listFolder } from "../../state/storedFiles";
import { useLoaded } from "../../state/useLoaded";
import { Branch, Items, Leaf } from "../../ui/Tree";
import { WhenLoaded } from "../../ui/WhenLoaded";

interface Props {
  folder: string;
  /** The path of the file that is open. */
  current: string | undefined;
  onOpen: (path: string) => void;
  startsOpen?: (folderName: string) => boolean;
}

/** What lies in a folder, as LIST gives it. */
export function FolderTree(props: Props): ReactNode {
  const { folder, current, onOpen, startsOpen } = props;
  const loaded = useLoaded(useCallback((ask: Query) => listFolder(ask, folder), [folder]));
  const lineOf = ({ path, size, isFolder }: StoredEntry): ReactNode => {
    const name = baseName(path);
    return isFolder ? (
      <Branch
        key={path}
        name={name}
        icon={<Folder className="muted" />}
        startsOpen={startsOpen?.(name)}
      >
        <FolderTree {...props} folder={path} />
      </Branch>
    ) : (
      <Leaf
        key={path}
        name={name}
        icon={<File className="muted" />}
        note={formatSize(size)}
        isCurrent={path === current}
        onSelect={() => onOpen(path)}
      />
    );
  };
  return (
    <WhenLoaded loaded={loaded}>{(entries) => <Items>{entries.map(lineOf)}</Items>}</WhenLoaded>
  );
}
