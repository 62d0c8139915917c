// All that the catalog holds, as a tree. No part of a name has a period, so full names split safely.

import type { ListedTable } from "../engine/protocol";
import { literal, qualifiedName } from "../sql/quote";
import type { Query } from "./engine";
import { MAX_LISTED } from "./storedFiles";

export interface Catalog {
  name: string;
  schemas: Schema[];
}

/** All names are full ones. */
export interface Schema {
  name: string;
  tables: ListedTable[];
  functions: string[];
  volumes: Volume[];
}

export interface Volume {
  name: string;
  /** False for a folder of the project that code can read as a volume, but no statement created. */
  isDeclared: boolean;
}

/** What the engine's `catalog` call leaves out. */
export interface Objects {
  catalog: string[];
  schema: string[];
  function: string[];
  volume: string[];
}

/** For each kind of object, its view in the information schema and the parts of its name there. */
const LISTINGS: Record<keyof Objects, { view: string; parts: string }> = {
  catalog: { view: "catalogs", parts: "catalog_name" },
  schema: { view: "schemata", parts: "catalog_name, schema_name" },
  function: { view: "routines", parts: "routine_catalog, routine_schema, routine_name" },
  volume: { view: "volumes", parts: "volume_catalog, volume_schema, volume_name" },
};

export async function loadObjects(ask: Query): Promise<Objects> {
  const selects = Object.entries(LISTINGS).map(
    ([kind, { view, parts }]) =>
      `SELECT ${literal(kind)}, concat_ws('.', ${parts}) FROM system.information_schema.${view}`,
  );
  const { rows } = await ask(selects.join(" UNION ALL "), MAX_LISTED);
  const objects: Objects = { catalog: [], schema: [], function: [], volume: [] };
  for (const [kind, name] of rows) objects[kind as keyof Objects].push(name ?? "");
  return objects;
}

/** The names of the volumes in whose folders these files of the project lie. */
export function volumeFolders(paths: string[]): string[] {
  const names = paths.map((path) => /^volumes\/((?:[^/.]+\/){3})/.exec(path)?.[1]);
  const distinct = [...new Set(names)].filter((name) => name !== undefined);
  return distinct.map((name) => name.slice(0, -1).replaceAll("/", "."));
}

export function catalogTree(objects: Objects, tables: ListedTable[], folders: string[]): Catalog[] {
  const declared = new Set(objects.volume);
  const volumes = sorted([...declared, ...folders]).map((name) => ({
    name,
    isDeclared: declared.has(name),
  }));
  const tablesIn = Map.groupBy(tables, ({ name }) => parentOf(name));
  const volumesIn = Map.groupBy(volumes, ({ name }) => parentOf(name));
  const functionsIn = Map.groupBy(sorted(objects.function), parentOf);
  const schemas = sorted([...objects.schema, ...tablesIn.keys(), ...volumesIn.keys()]).map(
    (name) => ({
      name,
      tables: tablesIn.get(name) ?? [],
      functions: functionsIn.get(name) ?? [],
      volumes: volumesIn.get(name) ?? [],
    }),
  );
  const schemasIn = Map.groupBy(schemas, ({ name }) => parentOf(name));
  const catalogs = sorted([...objects.catalog, ...schemasIn.keys()]);
  return catalogs.map((name) => ({ name, schemas: schemasIn.get(name) ?? [] }));
}

/** A function's parameters, result and body. */
export async function describeFunction(ask: Query, name: string): Promise<string> {
  const { rows } = await ask(`DESCRIBE FUNCTION EXTENDED ${qualifiedName(name)}`);
  // Lined up in two columns, they would not fit the sidebar.
  return rows.map(([line]) => line?.replace(/(?<=^|^[\w ]+:) {2,}/, " ")).join("\n");
}

function parentOf(name: string): string {
  return name.slice(0, name.lastIndexOf("."));
}

function sorted(names: string[]): string[] {
  return [...new Set(names)].sort();
}
