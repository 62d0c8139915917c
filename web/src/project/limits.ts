import { formatNumber, formatSize } from "./units";

/** A file is held by the page and by the engine, whose whole memory is at most 4 GB. */
export const MAX_FILE_BYTES = 200 * 2 ** 20;
/** The whole file is saved after each keystroke. */
export const MAX_EDITED_BYTES = 5 * 2 ** 20;
const MAX_UPLOAD_BYTES = 1024 * 2 ** 20;
const MAX_UPLOAD_FILES = 50_000;

export interface Sized {
  name: string;
  size: number;
}

export function refuseIfTooMuch(what: string, files: Sized[]): void {
  if (files.length > MAX_UPLOAD_FILES) {
    throw new Error(
      `${what} has more than the ${formatNumber(MAX_UPLOAD_FILES)} files that the playground takes.`,
    );
  }
  for (const { name, size } of files) refuseIfLarger(MAX_FILE_BYTES, name, size);
  refuseIfLarger(
    MAX_UPLOAD_BYTES,
    what,
    files.reduce((sum, { size }) => sum + size, 0),
  );
}

function refuseIfLarger(limit: number, what: string, size: number): void {
  if (size <= limit) return;
  throw new Error(
    `${what} is ${formatSize(size)}, and the playground takes up to ${formatSize(limit)}. ` +
      "Upload it in parts, or use the native binary, which reads data of any size from disk.",
  );
}
