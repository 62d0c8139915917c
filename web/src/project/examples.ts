import { type Files, encode } from "./files";

export const DEFAULT_EXAMPLE = "medallion";

const sources = import.meta.glob<string>(["./**/*", "!**/lakehouse/**", "!**/tests/**"], {
  base: "../../../examples",
  query: "?raw",
  import: "default",
  eager: true,
});

/** The projects under examples/, by the name of their folder. */
export const examples: ReadonlyMap<string, Files> = groupByFolder();

function groupByFolder(): Map<string, Files> {
  const folders = new Map<string, Map<string, Uint8Array>>();
  for (const [source, text] of Object.entries(sources)) {
    const [, name = "", ...path] = source.split("/");
    const files = folders.get(name) ?? new Map<string, Uint8Array>();
    folders.set(name, files.set(path.join("/"), encode(text)));
  }
  return folders;
}

export function blankProject(): Files {
  return new Map([
    ["pipeline.yml", encode("name: my_pipeline\ncatalog: main\nschema: default\n")],
    [
      "transformations/pipeline.sql",
      encode(
        "-- Drop a CSV, JSON or Parquet file on this page, or start from here.\n\n" +
          "CREATE OR REFRESH MATERIALIZED VIEW squares\n" +
          "AS SELECT id, id * id AS square FROM range(10);\n",
      ),
    ],
  ]);
}
