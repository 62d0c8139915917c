// Reads zips from anywhere.

import type { FileEntry } from "@zip.js/zip.js/lib/zip-core-custom.js";
import type { Sized } from "./limits";

export interface Entry extends Sized {
  read(): Promise<Uint8Array>;
}

const CLUTTER = /[/\\]$|(^|\/)(__MACOSX\/|\.git\/|\.DS_Store$)/;

/** Unpacks nothing yet. No entry will give more bytes than its `size`. */
export async function listZip(zip: File): Promise<Entry[]> {
  const unreadable = (cause: unknown): never => {
    throw new Error(`${zip.name} is damaged, has a password, or is not a zip file.`, { cause });
  };
  const { BlobReader, ZipReader } = await import("./zipReader").catch((cause: unknown) => {
    throw new Error("The reader of zips could not be fetched. Reload the page.", { cause });
  });
  const reader = new ZipReader(new BlobReader(zip), {
    useWebWorkers: false,
    checkCrc32: true,
    // The caller checks the paths, and can say which one is wrong.
    filenameValidation: "tolerant",
  });
  return (await reader.getEntries().catch(unreadable))
    .filter((entry): entry is FileEntry => !entry.directory && !CLUTTER.test(entry.filename))
    .map((entry) => ({
      name: entry.filename,
      size: entry.uncompressedSize,
      read: async () => new Uint8Array(await entry.arrayBuffer().catch(unreadable)),
    }));
}
