import { Boxes, Database, HardDrive, SquareFunction } from "lucide-react";
import { type ReactNode, useCallback } from "react";
import { useShallow } from "zustand/shallow";
import type { ListedTable } from "../../engine/protocol";
import { codePath, isWithin } from "../../project/paths";
import {
  type Schema,
  type Volume,
  catalogTree,
  describeFunction,
  loadObjects,
  volumeFolders,
} from "../../state/catalog";
import { lastParts } from "../../state/datasets";
import type { Query } from "../../state/engine";
import { showTable, showVolumeFile } from "../../state/focus";
import { pathsOf } from "../../state/listing";
import { useStore } from "../../state/store";
import { useLoaded } from "../../state/useLoaded";
import { Empty } from "../../ui/controls";
import { Branch, Items, Leaf } from "../../ui/Tree";
import { TableIcon } from "../../ui/vocabulary";
import { WhenLoaded } from "../../ui/WhenLoaded";
import { FolderTree } from "../storage/FolderTree";
import "./CatalogTab.css";

export function CatalogTab(): ReactNode {
  const isTrusted = useStore((state) => state.project.trusted);
  return isTrusted ? <Catalogs /> : <Empty>The catalog is read once you press Run.</Empty>;
}

function Catalogs(): ReactNode {
  const tables = useStore((state) => state.catalog.tables);
  const folders = useStore(useShallow((state) => volumeFolders(pathsOf(state))));
  return (
    <WhenLoaded loaded={useLoaded(loadObjects)}>
      {(objects) => (
        <nav className="scroll tree catalog" aria-label="Catalog">
          <Items>
            {catalogTree(objects, tables, folders).map(({ name, schemas }) => (
              <Branch key={name} name={name} icon={<Boxes className="muted" />} startsOpen>
                <Items>
                  {schemas.map((schema) => (
                    <SchemaBranch key={schema.name} schema={schema} />
                  ))}
                </Items>
              </Branch>
            ))}
          </Items>
        </nav>
      )}
    </WhenLoaded>
  );
}

function SchemaBranch({
  schema: { name, tables, functions, volumes },
}: {
  schema: Schema;
}): ReactNode {
  const lines = [
    ...tables.map((table) => <TableBranch key={`table ${table.name}`} table={table} />),
    ...functions.map((each) => <FunctionBranch key={`function ${each}`} name={each} />),
    ...volumes.map((volume) => <VolumeBranch key={`volume ${volume.name}`} volume={volume} />),
  ];
  const line = { name: lastParts(name, 1), icon: <Database className="muted" /> };
  if (lines.length === 0) return <Leaf {...line} note="empty" />;
  return (
    <Branch {...line} startsOpen>
      <Items>{lines}</Items>
    </Branch>
  );
}

function TableBranch({
  table: { name, kind, active, columns },
}: {
  table: ListedTable;
}): ReactNode {
  const isCurrent = useStore((state) => state.selectedNode === name);
  return (
    <Branch
      name={lastParts(name, 1)}
      icon={<TableIcon kind={kind} />}
      note={active ? undefined : "inactive"}
      isCurrent={isCurrent}
      onSelect={() => showTable(name)}
    >
      <Items>
        {columns.map((column, index) => (
          <Leaf key={index} name={column.name} note={column.type} />
        ))}
      </Items>
    </Branch>
  );
}

function FunctionBranch({ name }: { name: string }): ReactNode {
  return (
    <Branch name={lastParts(name, 1)} icon={<SquareFunction className="muted" />} note="function">
      <Definition name={name} />
    </Branch>
  );
}

function Definition({ name }: { name: string }): ReactNode {
  const loaded = useLoaded(useCallback((ask: Query) => describeFunction(ask, name), [name]));
  return <WhenLoaded loaded={loaded}>{(text) => <pre>{text}</pre>}</WhenLoaded>;
}

function VolumeBranch({ volume: { name, isDeclared } }: { volume: Volume }): ReactNode {
  const current = useStore((state) => state.shownFile ?? undefined);
  const folder = `/Volumes/${name.replaceAll(".", "/")}`;
  // A file that is uploaded or deleted changes no table, so nothing else would list them again.
  const ownFiles = useStore((state) =>
    pathsOf(state)
      .filter((path) => isWithin(codePath(path), folder))
      .sort()
      .join(),
  );
  return (
    <Branch
      name={lastParts(name, 1)}
      icon={<HardDrive className="toned" data-tone="amber" />}
      note={isDeclared ? "volume" : "folder"}
    >
      <FolderTree key={ownFiles} folder={folder} current={current} onOpen={showVolumeFile} />
    </Branch>
  );
}
