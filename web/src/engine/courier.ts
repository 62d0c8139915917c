// A worker of the page's own, which downloads code and hands it to the sandbox as it arrives.
//
// The sandbox can fetch nothing. If the page's thread fetched for it, the download would stand
// still whenever the page is drawn.

/** A request to read a file to its end. It comes with the port that is to be told. */
export interface Errand {
  url: string;
  wants: "chunks" | "progress";
}

/** The bytes so far, and in the end how the download went. */
export type Progress = number | "done" | "failed";

/** Null follows the last one. They are no blobs, because WebKit lets no sandbox read the page's. */
export type Chunk = Uint8Array | null;

const PROGRESS_STEP_BYTES = 250_000;

/** An unread copy of each file. So a new sandbox needs no network, and gets the same release. */
const files = new Map<string, ReadableStream<Uint8Array>>();

onmessage = ({ data: { url, wants }, ports: [port] }: MessageEvent<Errand>) => {
  if (!port) return;
  if (wants === "chunks") {
    // The page learns of a failure by the progress, and then ends the sandbox.
    sendChunks(url, port).catch(() => {});
  } else {
    sendProgress(url, port).catch(() => port.postMessage("failed" satisfies Progress));
  }
};

async function sendChunks(url: string, port: MessagePort): Promise<void> {
  const send = (chunk: Chunk): void => port.postMessage(chunk);
  await read(url, send);
  send(null);
}

async function sendProgress(url: string, port: MessagePort): Promise<void> {
  const send = (progress: Progress): void => port.postMessage(progress);
  let bytes = 0;
  let sentBytes = 0;
  await read(url, (chunk) => {
    bytes += chunk.length;
    if (bytes - sentBytes < PROGRESS_STEP_BYTES) return;
    sentBytes = bytes;
    send(bytes);
  });
  send("done");
}

function read(url: string, onChunk: (chunk: Uint8Array) => void): Promise<void> {
  const [unread, own] = (files.get(url) ?? download(url)).tee();
  files.set(url, unread);
  return own.pipeTo(new WritableStream({ write: onChunk }));
}

/** A failed download is forgotten, so that the next errand tries again. */
function download(url: string): ReadableStream<Uint8Array> {
  const { readable, writable } = new TransformStream<Uint8Array, Uint8Array>();
  fetch(url)
    .then(({ ok, status, body }) => {
      if (!ok || !body) throw new Error(`${url} has the status ${status}`);
      return body.pipeTo(writable, { preventAbort: true });
    })
    .catch((error: unknown) => {
      files.delete(url);
      return writable.abort(error);
    });
  return readable;
}
