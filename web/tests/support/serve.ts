import { fileURLToPath } from "node:url";
import { type PreviewServer, preview } from "vite";

/** Serves a site on a free port, and under a sub-path, as a school's server might. */
export function serveSite(folder?: string): Promise<PreviewServer> {
  return preview({
    root: fileURLToPath(new URL("../..", import.meta.url)),
    base: "/class/lakeloom/",
    build: { outDir: folder },
    preview: { host: "127.0.0.1", port: 0 },
  });
}

/** Serves the site that has just been built, for all tests. */
export default async function serve(): Promise<() => Promise<void>> {
  const server = await serveSite();
  process.env.PLAYGROUND_URL = server.resolvedUrls?.local[0];
  return () => server.close();
}
