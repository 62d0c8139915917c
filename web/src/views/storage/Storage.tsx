import { ArrowLeft } from "lucide-react";
import { type ReactNode, useCallback, useState } from "react";
import { baseName } from "../../project/paths";
import { countOf, formatSize } from "../../project/units";
import { type LogFormat, formatOfLog } from "../../state/commits";
import type { Query } from "../../state/engine";
import { type TableDetail, describeTable, listFolder } from "../../state/storedFiles";
import { useLoaded } from "../../state/useLoaded";
import { IconButton, Scroll } from "../../ui/controls";
import { WhenLoaded } from "../../ui/WhenLoaded";
import { FolderTree } from "./FolderTree";
import { StoredFile } from "./StoredFile";
import "./Storage.css";

const LOGS: Record<LogFormat, string> = {
  delta:
    "Each JSON file in _delta_log is one commit. The table’s rows are those of the Parquet files that a commit has added, and no later one has removed.",
  journal:
    "Each JSON file in _journal is one commit, which adds and removes Parquet files. The browser keeps this journal in place of Delta’s _delta_log, which the same project has on your own machine, under lakeloom ui.",
};

interface Stored extends TableDetail {
  log: LogFormat | undefined;
}

/** A table's folder, beside the one of its files that is open. */
export function Storage({ table }: { table: string }): ReactNode {
  const loaded = useLoaded(useCallback((ask: Query) => loadStored(ask, table), [table]));
  return (
    <WhenLoaded loaded={loaded}>
      {(stored) => <Browser key={stored.location} stored={stored} />}
    </WhenLoaded>
  );
}

async function loadStored(ask: Query, table: string): Promise<Stored> {
  const detail = await describeTable(ask, table);
  const entries = await listFolder(ask, detail.location);
  const log = entries.map(({ path }) => formatOfLog(baseName(path))).find(Boolean);
  return { ...detail, log };
}

function Browser({ stored }: { stored: Stored }): ReactNode {
  const { location } = stored;
  const [path, setPath] = useState<string | undefined>();
  // A shallow clone names its source's files in full.
  const openDataFile = (file: string): void =>
    setPath(/^(\/|\w+:\/)/.test(file) ? file : `${location}/${file}`);
  return (
    <div className="storage" data-open={path !== undefined}>
      <nav className="scroll tree" aria-label="The table’s folder">
        <FolderTree
          folder={location}
          current={path}
          onOpen={setPath}
          startsOpen={(name) => formatOfLog(name) !== undefined}
        />
      </nav>
      <div className="fill">
        {path === undefined ? (
          <Overview {...stored} />
        ) : (
          <StoredFile
            key={path}
            path={path}
            onOpenDataFile={openDataFile}
            wayBack={
              <IconButton
                icon={ArrowLeft}
                label="Back to the folder"
                onClick={() => setPath(undefined)}
              />
            }
          />
        )}
      </div>
    </div>
  );
}

function Overview({ location, files, log }: Stored): ReactNode {
  return (
    <Scroll label="About the folder">
      <div className="stack padded">
        <code>{location}</code>
        <p>
          The current version has {countOf(files.count, "data file")}, of {formatSize(files.bytes)}.
        </p>
        {log && <p className="muted">{LOGS[log]}</p>}
      </div>
    </Scroll>
  );
}
