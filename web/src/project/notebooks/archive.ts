// Databricks' `.dbc` archives: zips of notebooks in JSON. As in core/src/project/code/archive.rs,
// an archive counts as a folder, and each notebook is read as if it had been exported as source.

import * as v from "valibot";
import { decode, encode } from "../files";
import { MAX_EDITED_BYTES } from "../limits";
import { extensionOf } from "../paths";
import { formatSize } from "../units";
import { type Entry, listZip } from "../unzip";
import { DATABRICKS_HEADING, SCRIPTS } from "./exports";

export interface Archived {
  /** From the project's folder, such as `course.dbc/intro/views.sql`. */
  path: string;
  /** Its export as source. */
  read(): Promise<Uint8Array>;
}

/** Most of an entry is stored results, which are not shown. */
const MAX_ENTRY_BYTES = 32 * 2 ** 20;
const NOTEBOOK_EXTENSION = /\.(python|sql|scala|r)$/;

const JsonNotebook = v.pipe(
  v.string(),
  v.parseJson(),
  v.object({ commands: v.array(v.object({ position: v.number(), command: v.string() })) }),
);

/** In the order in which a course numbers them. */
export async function listArchive(path: string, bytes: Uint8Array): Promise<Archived[]> {
  const entries = await listZip(new File([new Uint8Array(bytes)], path));
  return entries
    .filter(({ name }) => NOTEBOOK_EXTENSION.test(name))
    .map((entry) => {
      const inside = entry.name.replace(/^\/+/, "").replace(/\.python$/, ".py");
      return { path: `${path}/${inside}`, read: () => exportOf(entry, inside) };
    })
    .sort((left, right) => left.path.localeCompare(right.path, "en", { numeric: true }));
}

async function exportOf(entry: Entry, name: string): Promise<Uint8Array> {
  const marker = SCRIPTS.get(extensionOf(name))?.marker;
  if (!marker) throw new Error(`${name} is in Scala or R, which Lakeloom does not run.`);
  if (entry.size > MAX_ENTRY_BYTES) {
    throw new Error(`${name} is larger than ${formatSize(MAX_ENTRY_BYTES)}.`);
  }
  const { success, output } = v.safeParse(JsonNotebook, decode(await entry.read()));
  if (!success) throw new Error(`${name} is not as Databricks exports it.`);
  const code = output.commands
    .sort((left, right) => left.position - right.position)
    .map(({ command }) => command)
    .join(`\n\n${marker} COMMAND ----------\n\n`);
  if (code.length > MAX_EDITED_BYTES) {
    throw new Error(`${name} has more than ${formatSize(MAX_EDITED_BYTES)} of code.`);
  }
  return encode(`${marker} ${DATABRICKS_HEADING}\n${code}\n`);
}
