// Editors on Windows start a UTF-8 file with a byte order mark, which `decode` drops.

/** What to put before a file's decoded text so that it encodes to the same bytes. */
export function byteOrderMarkOf(bytes: Uint8Array): string {
  const start = new TextDecoder("utf-8", { ignoreBOM: true }).decode(bytes.subarray(0, 3));
  return start === "\ufeff" ? start : "";
}
