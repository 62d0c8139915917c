import react from "@vitejs/plugin-react";
import { statSync } from "node:fs";
import type { Plugin } from "vite";
import { VitePWA } from "vite-plugin-pwa";
import { defineConfig } from "vitest/config";
import { pythonArchives } from "./build/pythonArchives.ts";
import { wheels } from "./build/wheels.ts";
import { PYODIDE_CACHE } from "./src/engine/cache.ts";

function engineBytes(): number {
  const engine = statSync(new URL("wasm/lakeloom_wasm_bg.wasm", import.meta.url), {
    throwIfNoEntry: false,
  });
  if (!engine) throw new Error("The engine is not built yet. Run `make wasm` first.");
  return engine.size;
}

/** The preview server would gzip the engine anew for each visit, which takes a second and saves nothing on localhost. */
const plainPreview: Plugin = {
  name: "plain-preview",
  configurePreviewServer({ middlewares }) {
    middlewares.use((request, _, next) => {
      delete request.headers["accept-encoding"];
      next();
    });
  },
};

export default defineConfig(({ command }) => ({
  base: "./",
  // A server that compresses the engine does not say how large it is unpacked.
  define: { ENGINE_BYTES: command === "build" ? engineBytes() : 0 },
  build: {
    outDir: "../dist/site",
    emptyOutDir: true,
    chunkSizeWarningLimit: 2000,
    // React's libraries carry directives for server rendering, which mean nothing here.
    // Compiling Python is slow, as expected.
    rolldownOptions: { checks: { moduleLevelDirective: false, pluginTimings: false } },
  },
  worker: { format: "es" },
  plugins: [
    react(),
    pythonArchives(),
    wheels(),
    plainPreview,
    VitePWA({
      injectRegister: false,
      manifest: false,
      workbox: {
        globPatterns: ["**/*.{html,js,css,svg,woff2,wasm,zip}"],
        // Only visitors who use Python keep it. See src/engine/offline.ts.
        globIgnores: ["**/pyodide*"],
        runtimeCaching: [
          {
            urlPattern: /\/assets\/pyodide[^/]*$/,
            handler: "CacheFirst",
            options: { cacheName: PYODIDE_CACHE, matchOptions: { ignoreVary: true } },
          },
          { urlPattern: /\/packages\/[^/]*$/, handler: "NetworkFirst" },
        ],
        maximumFileSizeToCacheInBytes: 2 ** 30,
        inlineWorkboxRuntime: true,
        navigateFallback: null,
        // The page reads no query, but links gain one from blogs, mail and course sites.
        ignoreURLParametersMatching: [/.*/],
        // A new release takes over at once. An open page that then misses a part asks for a reload.
        skipWaiting: true,
        clientsClaim: true,
      },
    }),
  ],
  server: { fs: { allow: [".", "../examples"] } },
  test: { include: ["src/**/*.test.ts"], testTimeout: 60_000 },
}));
