// Fetches a project's zip, within the limits of an upload.

import type { Files } from "./files";
import { MAX_FILE_BYTES } from "./limits";
import { stemOf } from "./paths";
import { formatSize } from "./units";
import { readUploads } from "./uploads";

/** The content security policy in index.html allows the same. */
const LOOPBACK = ["localhost", "127.0.0.1"];
const ZIP_SIGNATURE = "PK";

interface DownloadOptions {
  signal: AbortSignal;
  /** Only the site's own lessons are fetched with the visitor's login for the site. */
  credentials: "omit" | "same-origin";
  onProgress?: (bytes: number) => void;
}

/** The address of a zip, if the page may fetch it. One without a host is relative to the page. */
export function zipAddress(text: string): URL {
  if (text.trim() === "" || !URL.canParse(text, location.href))
    throw new Error(`“${text}” is not the address of a zip.`);
  const url = new URL(text, location.href);
  const isLocal = url.origin === location.origin || LOOPBACK.includes(url.hostname);
  const isSafe = url.protocol === "https:" || (url.protocol === "http:" && isLocal);
  if (!isSafe) throw new Error(`The playground opens a zip over https only, so not “${text}”.`);
  if (url.username || url.password)
    throw new Error("The playground does not open an address with a user name or password in it.");
  return url;
}

/** The name of the zip, without its extension. */
export function zipName(url: URL): string {
  const stem = stemOf(url.pathname) || url.hostname;
  try {
    return decodeURI(stem);
  } catch {
    // A stray percent sign stands for itself.
    return stem;
  }
}

/** The zip's files. Any error says what the cause is. */
export async function downloadZip(url: URL, options: DownloadOptions): Promise<Files> {
  const response = await request(url, options);
  const zip = new File(await readBody(url, response, options), `${zipName(url)}.zip`);
  if ((await zip.slice(0, ZIP_SIGNATURE.length).text()) !== ZIP_SIGNATURE) {
    const isPage = response.headers.get("content-type")?.startsWith("text/html");
    const advice = isPage ? " It is a web page. Use the address of the file itself." : "";
    throw new Error(`What ${url.host} sent is not a zip file.${advice}`);
  }
  const files = await readUploads([zip], () => options.signal.throwIfAborted());
  if (files.size === 0) throw new Error(`${zip.name} is empty.`);
  return files;
}

async function request(url: URL, { signal, credentials }: DownloadOptions): Promise<Response> {
  const init: RequestInit = {
    signal,
    credentials,
    referrerPolicy: "no-referrer",
    cache: "no-cache",
  };
  const response = await fetch(url, init).catch(async (cause: unknown) => {
    signal.throwIfAborted();
    throw new Error(await whyUnreadable(url, init), { cause });
  });
  if (response.status === 404) throw new Error(`${url.host} has no file ${url.pathname} (404).`);
  if (!response.ok) throw new Error(`${url.host} did not send the zip (HTTP ${response.status}).`);
  return response;
}

/** A browser hides why a request failed. One that does without CORS tells whether a server is there. */
async function whyUnreadable(url: URL, init: RequestInit): Promise<string> {
  try {
    await fetch(url, { ...init, method: "HEAD", mode: "no-cors" });
  } catch {
    return `${url.host} could not be reached. Check the address and your connection.`;
  }
  return (
    `${url.host} does not let other sites read this address (CORS). If the address is right, ` +
    "download the zip yourself, and drop it on the playground."
  );
}

/** A server need not say how much it sends, so the bytes are counted as they come. */
async function readBody(
  url: URL,
  response: Response,
  { signal, onProgress }: DownloadOptions,
): Promise<BlobPart[]> {
  if (!response.body) return [];
  const reader = response.body.getReader();
  const declared = Number(response.headers.get("content-length"));
  const chunks: BlobPart[] = [];
  let received = 0;
  while (received <= MAX_FILE_BYTES && declared <= MAX_FILE_BYTES) {
    const { value: chunk } = await reader.read().catch((cause: unknown) => {
      signal.throwIfAborted();
      throw new Error(`The download from ${url.host} broke off.`, { cause });
    });
    if (!chunk) return chunks;
    chunks.push(chunk);
    received += chunk.length;
    onProgress?.(received);
  }
  await reader.cancel();
  const limit = formatSize(MAX_FILE_BYTES);
  throw new Error(`The zip is larger than the ${limit} that the playground takes.`);
}
