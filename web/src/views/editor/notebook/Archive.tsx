import { type ReactNode, useEffect, useMemo, useState } from "react";
import { type Archived, listArchive } from "../../../project/notebooks/archive";
import { notebookIn } from "../../../state/notebooks";
import { messageOf } from "../../../state/notices";
import { Callout, Empty } from "../../../ui/controls";
import { useBytes } from "../useBytes";
import { Notebook } from "./Notebook";

/** The notebooks of a `.dbc` file, one at a time. They can be run, and not changed. */
export function Archive({ path, firstShown }: { path: string; firstShown: string }): ReactNode {
  const bytes = useBytes(path);
  const listing = useSettled(useMemo(() => bytes && listArchive(path, bytes), [path, bytes]));
  const [chosen, setChosen] = useState(firstShown);
  if (!listing?.value) return <Unready error={listing?.error} />;
  const notebooks = listing.value;
  const shown = notebooks.find((notebook) => notebook.path === chosen) ?? notebooks[0];
  if (!shown) return <Empty>This archive has no notebooks.</Empty>;
  return (
    <>
      <div className="toolbar file-actions archive-choice">
        <select
          aria-label="Notebook"
          value={shown.path}
          onChange={({ target }) => setChosen(target.value)}
        >
          {notebooks.map((notebook) => (
            <option key={notebook.path} value={notebook.path}>
              {notebook.path.slice(path.length + 1)}
            </option>
          ))}
        </select>
        <span className="muted">Read-only</span>
      </div>
      <ArchivedNotebook key={shown.path} archived={shown} />
    </>
  );
}

function ArchivedNotebook({ archived }: { archived: Archived }): ReactNode {
  const read = useSettled(
    useMemo(() => archived.read().then((bytes) => notebookIn(archived.path, bytes)), [archived]),
  );
  if (!read?.value) return <Unready error={read?.error} />;
  return <Notebook path={archived.path} notebook={read.value} />;
}

function Unready({ error }: { error?: string }): ReactNode {
  return <Empty>{error ? <Callout tone="red">{error}</Callout> : "Loading…"}</Empty>;
}

interface Settled<T> {
  value?: T;
  error?: string;
}

/** How the promise has ended. Until it has, how the one before it did. */
function useSettled<T>(promise: Promise<T> | undefined): Settled<T> | undefined {
  const [settled, setSettled] = useState<Settled<T>>();
  useEffect(() => {
    let isWanted = true;
    promise?.then(
      (value) => isWanted && setSettled({ value }),
      (error) => isWanted && setSettled({ error: messageOf(error) }),
    );
    return () => void (isWanted = false);
  }, [promise]);
  return settled;
}
