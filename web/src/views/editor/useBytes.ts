import { useEffect } from "react";
import { host } from "../../state/host";
import { attempt } from "../../state/notices";
import { useStore } from "../../state/store";

/** A file's content. Undefined while it is read from the disk, and for no path. */
export function useBytes(path: string | null): Uint8Array | undefined {
  const bytes = useStore((state) => (path === null ? undefined : state.files.get(path)));
  const isUnread = !bytes;
  useEffect(() => {
    if (path !== null && isUnread) attempt(() => host.load?.([path]));
  }, [isUnread, path]);
  return bytes;
}
