// Text that is not UTF-8, such as what Excel saves as "CSV" on Windows.

import { decode, encode } from "./files";

/** Each by a name that both the engine and the browser know, with where it is usual. */
export const ENCODINGS = new Map([
  ["windows-1252", "Western European"],
  ["windows-1250", "Central European"],
  ["windows-1251", "Cyrillic"],
  ["windows-1253", "Greek"],
  ["windows-1254", "Turkish"],
  ["windows-1255", "Hebrew"],
  ["windows-1256", "Arabic"],
  ["windows-1257", "Baltic"],
  ["windows-874", "Thai"],
  ["macintosh", "Older Macs"],
  ["shift_jis", "Japanese"],
  ["euc-kr", "Korean"],
  ["gbk", "Simplified Chinese"],
  ["big5", "Traditional Chinese"],
  ["utf-16le", "Unicode without a byte order mark"],
]);

const UTF8_MARK = [0xef, 0xbb, 0xbf];
const BYTE_ORDER_MARKS = [UTF8_MARK, [0xff, 0xfe], [0xfe, 0xff]];
const GZIP_MARK = [0x1f, 0x8b];
const SAMPLE_BYTES = 24;

// Views ask on every change of the store, and a file can be large.
const needsEncodingCache = new WeakMap<Uint8Array, boolean>();

/** Whether the text is not UTF-8 and does not say what it is. False for a packed file. */
export function needsEncoding(bytes: Uint8Array): boolean {
  let needs = needsEncodingCache.get(bytes);
  if (needs === undefined) {
    needs = !startsWith(bytes, GZIP_MARK) && !hasByteOrderMark(bytes) && decode(bytes) === null;
    needsEncodingCache.set(bytes, needs);
  }
  return needs;
}

/** The first word that encodings disagree on, as this one reads it. Empty if there is none. */
export function sampleIn(encoding: string, bytes: Uint8Array): string {
  if (!needsEncoding(bytes)) return "";
  const first = bytes.findIndex((byte) => byte >= 0x80);
  const around = bytes.subarray(Math.max(0, first - SAMPLE_BYTES), first + SAMPLE_BYTES);
  const words = new TextDecoder(encoding).decode(around).split(/[\s,;|"]+/);
  return words.find((word) => /\P{ASCII}/u.test(word)) ?? "";
}

/** Whether the file is UTF-8, and a reader that expects this encoding would garble it. */
export function isMisreadAs(encoding: string, bytes: Uint8Array): boolean {
  if (hasByteOrderMark(bytes)) return false;
  const text = decode(bytes);
  return text !== null && text !== new TextDecoder(encoding).decode(bytes);
}

/**
 * The file as a reader that expects another encoding must get it: as UTF-8 with a byte order mark,
 * which overrides a reader's encoding. The same bytes if it would read them rightly anyway.
 */
export function forReaderOf(expected: string, bytes: Uint8Array, actual: string): Uint8Array {
  const decoder = new TextDecoder(actual);
  if (decoder.encoding === new TextDecoder(expected).encoding) return bytes;
  if (startsWith(bytes, GZIP_MARK)) {
    throw new Error(`The table reads ${expected}. Unpack the file, so that it can be converted.`);
  }
  if (hasByteOrderMark(bytes)) return bytes;
  const text = decoder.decode(bytes);
  return text === new TextDecoder(expected).decode(bytes) ? bytes : encode(`\ufeff${text}`);
}

function hasByteOrderMark(bytes: Uint8Array): boolean {
  return BYTE_ORDER_MARKS.some((mark) => startsWith(bytes, mark));
}

function startsWith(bytes: Uint8Array, mark: number[]): boolean {
  return mark.every((byte, index) => bytes[index] === byte);
}
