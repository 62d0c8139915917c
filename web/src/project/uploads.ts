import type { Files } from "./files";
import { definesDatasets } from "./filing";
import { refuseIfTooMuch } from "./limits";
import { extensionOf, folderOf, isRunnable, projectPath } from "./paths";
import { type Entry, listZip } from "./unzip";

/** A dropped folder gives each of its files a `relativePath`. */
export type Upload = File & { relativePath?: string };

/**
 * Reads every upload, with zips unpacked, or refuses them all before reading any.
 * `onProgress` is called before each file, and can end the reading by throwing.
 */
export async function readUploads(
  uploads: Upload[],
  onProgress?: (filesRead: number, fileCount: number) => void,
): Promise<Files> {
  refuseIfTooMuch("This upload", uploads);
  const entries = (await Promise.all(uploads.map(entriesOf))).flat();
  refuseIfTooMuch("This upload, unpacked,", entries);

  const files = new Map<string, Uint8Array>();
  for (const [index, entry] of entries.entries()) {
    onProgress?.(index, entries.length);
    files.set(entry.name, await entry.read());
  }
  return files;
}

async function entriesOf(upload: Upload): Promise<Entry[]> {
  const name = projectPath(upload.relativePath ?? upload.name);
  if (extensionOf(name) !== "zip") {
    return [
      { name, size: upload.size, read: async () => new Uint8Array(await upload.arrayBuffer()) },
    ];
  }
  const entries = await listZip(upload);
  return entries.map((entry) => ({ ...entry, name: projectPath(folderOf(name), entry.name) }));
}

/** Where a file belongs when it was not dropped on a folder. */
export function usualFolder(path: string, bytes: Uint8Array, dataFolder: string): string {
  if (!isRunnable(path)) return dataFolder;
  return definesDatasets(path, bytes) ? "transformations" : "";
}
