// Takes a file from the courier.

import type { Chunk } from "../courier";

export function streamFrom(port: MessagePort): ReadableStream<Uint8Array<ArrayBuffer>> {
  return new ReadableStream({
    start(stream) {
      port.onmessage = ({ data: chunk }: MessageEvent<Chunk>) => {
        if (chunk) return stream.enqueue(chunk as Uint8Array<ArrayBuffer>);
        stream.close();
        port.close();
      };
    },
  });
}

/** WebAssembly in this form is compiled while it arrives. */
export function wasmFrom(port: MessagePort): Response {
  return new Response(streamFrom(port), { headers: { "Content-Type": "application/wasm" } });
}
